//! What a [`ShaderAbi`](crate::ShaderAbi) may emit. It hides the IR, which is free to change.

use smallvec::SmallVec;
use wavec_ir::{Access, Argument, Builder, Flags, Inst, Op, Type, Value};
use wavec_isa::Gpu;

use crate::UserData;

/// A value in the shader: a 32-bit word, an address or a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle(#[doc(hidden)] pub Value);

/// The user SGPRs that a shader has asked for. They get their registers when all are known.
#[doc(hidden)]
#[derive(Default)]
pub struct UserArguments {
    /// Each, and whether it takes a second SGPR. Until then an argument's register is its index here.
    pub requested: SmallVec<[(UserData, bool); 32]>,
}

/// Emits code on behalf of a driver.
pub struct AbiBuilder<'a> {
    gpu: Gpu,
    b: &'a mut Builder,
    arguments: &'a mut UserArguments,
}

impl<'a> AbiBuilder<'a> {
    #[doc(hidden)]
    pub fn new(gpu: Gpu, b: &'a mut Builder, arguments: &'a mut UserArguments) -> Self {
        Self { gpu, b, arguments }
    }

    pub fn gpu(&self) -> Gpu {
        self.gpu
    }

    pub fn constant(&mut self, word: u32) -> Handle {
        Handle(self.b.u32(word))
    }

    pub fn add(&mut self, a: Handle, b: Handle) -> Handle {
        Handle(self.b.iadd(a.0, b.0))
    }

    pub fn multiply(&mut self, a: Handle, factor: u32) -> Handle {
        Handle(self.b.int_op_by(Op::IMul, a.0, factor.into()))
    }

    /// An unsigned division. `divisor` is not zero.
    pub fn divide(&mut self, a: Handle, divisor: u32) -> Handle {
        Handle(self.b.int_op_by(Op::UDiv, a.0, divisor.into()))
    }

    /// A word that the driver passes in one user SGPR.
    pub fn user_word(&mut self, data: UserData) -> Handle {
        self.user_argument(data, Type::B32)
    }

    /// An address that the driver passes in two user SGPRs, the second [`UserData::AddressHigh`].
    pub fn user_address(&mut self, data: UserData) -> Handle {
        self.user_argument(data, Type::B64)
    }

    /// The address whose halves are `low` and [`Gpu::address_high`].
    pub fn address(&mut self, low: Handle) -> Handle {
        let high = self.b.u32(self.gpu.address_high());
        Handle(self.b.pack64(low.0, high))
    }

    /// Up to 16 words from `address + offset + constant_offset`, which is a multiple of 4. The
    /// memory must not change while the shader runs.
    pub fn load(
        &mut self,
        address: Handle,
        offset: Option<Handle>,
        constant_offset: u32,
        words: u32,
    ) -> Handle {
        let access = Access {
            offset: constant_offset as i32,
            bytes: 4 * words as u8,
            align_log2: 2,
            object: Access::UNKNOWN_OBJECT,
            ..Access::default()
        };
        let offset = offset.unwrap_or_else(|| self.constant(0));
        let flags = Flags::INVARIANT | Flags::NO_WRAP;
        Handle(self.b.load(Op::LoadGlobal, &[address.0, offset.0], access, flags))
    }

    fn user_argument(&mut self, data: UserData, ty: Type) -> Handle {
        let (requested, request) = (&mut self.arguments.requested, (data, ty == Type::B64));
        let index = requested.iter().position(|&known| known == request).unwrap_or_else(|| {
            requested.push(request);
            requested.len() - 1
        });
        let argument = Argument { register: index.min(127) as u8, ..Argument::default() };
        Handle(self.b.emit(Inst::new(Op::Argument, ty, &[]).with_imm(argument)))
    }
}
