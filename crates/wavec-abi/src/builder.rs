//! What a [`ShaderAbi`](crate::ShaderAbi) may emit. It hides the IR, which is free to change.

use smallvec::SmallVec;
use wavec_ir::{Access, Argument, Builder, Flags, Inst, Op, Type, Value};
use wavec_isa::Gpu;
use wavec_isa::descriptor::{BufferDescriptor, BufferFields};

use crate::{PipelineState, UserData};

/// A value in the shader: a word, a 64-bit address, or several words such as a descriptor.
///
/// It is valid only in the call of a [`ShaderAbi`](crate::ShaderAbi) method that made or received
/// it. Ask again in each call: the compiler merges what is repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle(#[doc(hidden)] pub Value);

/// What a driver has asked for in one hardware shader.
#[derive(Default)]
pub struct UserArguments {
    /// Each, and whether it takes a second SGPR. They get their registers when all are known; until
    /// then an argument's register is its index here.
    pub requested: SmallVec<[(UserData, bool); 32]>,
    /// The driver's first mistake or refusal, which fails the compilation.
    pub refusal: Option<String>,
}

/// Emits code on behalf of a driver.
///
/// Arithmetic is on unsigned words, and wraps. An operand of the wrong kind fails the compilation
/// with an error that says so.
pub struct AbiBuilder<'a> {
    gpu: Gpu,
    state: &'a PipelineState,
    b: &'a mut Builder,
    arguments: &'a mut UserArguments,
}

impl<'a> AbiBuilder<'a> {
    #[doc(hidden)]
    pub fn new(
        gpu: Gpu,
        state: &'a PipelineState,
        b: &'a mut Builder,
        arguments: &'a mut UserArguments,
    ) -> Self {
        Self { gpu, state, b, arguments }
    }

    /// The GPU that the code is for.
    pub fn gpu(&self) -> Gpu {
        self.gpu
    }

    /// The pipeline's state, with the inferred parts filled in.
    pub fn state(&self) -> &'a PipelineState {
        self.state
    }

    pub fn constant(&mut self, word: u32) -> Handle {
        Handle(self.b.u32(word))
    }

    pub fn add(&mut self, a: Handle, b: Handle) -> Handle {
        self.binary(Op::IAdd, a, b)
    }

    pub fn minimum(&mut self, a: Handle, b: Handle) -> Handle {
        self.binary(Op::UMin, a, b)
    }

    pub fn and(&mut self, a: Handle, b: Handle) -> Handle {
        self.binary(Op::And, a, b)
    }

    pub fn or(&mut self, a: Handle, b: Handle) -> Handle {
        self.binary(Op::Or, a, b)
    }

    pub fn multiply(&mut self, a: Handle, factor: u32) -> Handle {
        let factor = self.constant(factor);
        self.binary(Op::IMul, a, factor)
    }

    /// Rounds down, so that a power of two makes it a shift.
    pub fn divide(&mut self, a: Handle, divisor: u32) -> Handle {
        if divisor == 0 {
            return self.misuse(Type::B32, "divides by zero".into());
        }
        let divisor = self.constant(divisor);
        self.binary(Op::UDiv, a, divisor)
    }

    /// One word of several, or a half of an address.
    pub fn extract(&mut self, whole: Handle, index: u32) -> Handle {
        let ty = self.b.ty(whole.0);
        if index as usize >= ty.dword_count() {
            return self.misuse(Type::B32, format!("takes word {index} of {}", kind(ty)));
        }
        Handle(self.b.extract(whole.0, index as usize))
    }

    /// Joins 2 to 16 words, such as those of a descriptor.
    pub fn vector(&mut self, words: &[Handle]) -> Handle {
        if !(2..=Type::MAX_DWORDS).contains(&words.len()) {
            return self.misuse(Type::B32, format!("makes a vector of {} words", words.len()));
        }
        let words: SmallVec<[Value; 8]> = words.iter().map(|&word| self.word(word)).collect();
        Handle(self.b.vec(&words))
    }

    /// A word that the driver passes in one user SGPR.
    pub fn user_word(&mut self, data: UserData) -> Handle {
        if data.sgprs() != 1 {
            return self.misuse(Type::B32, format!("takes {data:?} for one word"));
        }
        self.user_argument(data, Type::B32)
    }

    /// An address that the driver passes in two user SGPRs. Where `data` takes only one, the second
    /// is [`UserData::AddressHigh`].
    pub fn user_address(&mut self, data: UserData) -> Handle {
        self.user_argument(data, Type::B64)
    }

    /// The address whose halves are `low` and [`Gpu::address_high`].
    pub fn address(&mut self, low: Handle) -> Handle {
        let high = self.constant(self.gpu.address_high());
        self.far_address(low, high)
    }

    /// The address with these halves.
    pub fn far_address(&mut self, low: Handle, high: Handle) -> Handle {
        let (low, high) = (self.word(low), self.word(high));
        Handle(self.b.pack64(low, high))
    }

    /// The address `bytes` after `address`.
    pub fn advance(&mut self, address: Handle, bytes: u32) -> Handle {
        let address = self.accept(Ok(address), Type::B64);
        Handle(self.b.int_op_by(Op::IAdd, address, bytes.into()))
    }

    /// 1 to 16 words from `address + offset + constant_offset`, which is a multiple of 4. The
    /// offsets add up to less than 2 GiB, and the memory does not change while the shader runs.
    pub fn load(
        &mut self,
        address: Handle,
        offset: Option<Handle>,
        constant_offset: u32,
        words: u32,
    ) -> Handle {
        let fits = (1..=Type::MAX_DWORDS as u32).contains(&words);
        if !fits || !constant_offset.is_multiple_of(4) || constant_offset > i32::MAX as u32 {
            return self.misuse(Type::B32, format!("loads {words} words at {constant_offset}"));
        }
        let access = Access {
            offset: constant_offset as i32,
            bytes: 4 * words as u8,
            align_log2: 2,
            object: Access::UNKNOWN_OBJECT,
            ..Access::default()
        };
        let offset = offset.unwrap_or_else(|| self.constant(0));
        let operands = [self.accept(Ok(address), Type::B64), self.word(offset)];
        Handle(self.b.load(Op::LoadGlobal, &operands, access, Flags::INVARIANT | Flags::NO_WRAP))
    }

    /// The descriptor of a uniform or storage buffer with `bytes` bytes at `address`.
    pub fn buffer_descriptor(&mut self, address: Handle, bytes: Handle) -> Handle {
        let generation = self.gpu.generation();
        let address = Handle(self.accept(Ok(address), Type::B64));
        let [low, high] = [0, 1].map(|half| self.extract(address, half));
        // The stride lies above the address, where its sign extension would be.
        let mask = self.constant((1 << (BufferFields::of(generation).address.width - 32)) - 1);
        let high = self.and(high, mask);
        let format = self.constant(BufferDescriptor::raw(0, 0).encode(generation)[3]);
        self.vector(&[low, high, bytes, format])
    }

    /// The value of a driver's answer, which must have the type `ty`. If it is wrong or a refusal,
    /// a stand-in lets the lowering go on to its end.
    #[doc(hidden)]
    #[inline]
    pub fn accept(&mut self, answer: Result<Handle, String>, ty: Type) -> Value {
        match answer {
            Ok(Handle(value)) if self.b.ty(value) == ty => value,
            Ok(Handle(value)) => {
                let given = kind(self.b.ty(value));
                self.misuse(ty, format!("gives {given} in place of {}", kind(ty))).0
            }
            Err(refusal) => self.refuse(ty, refusal).0,
        }
    }

    fn word(&mut self, handle: Handle) -> Value {
        self.accept(Ok(handle), Type::B32)
    }

    fn binary(&mut self, op: Op, a: Handle, b: Handle) -> Handle {
        let operands = [self.word(a), self.word(b)];
        Handle(self.b.int_op(op, &operands))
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

    #[cold]
    fn misuse(&mut self, ty: Type, what: String) -> Handle {
        self.refuse(ty, format!("the driver's ABI {what}"))
    }

    #[cold]
    fn refuse(&mut self, ty: Type, cause: String) -> Handle {
        self.arguments.refusal.get_or_insert(cause);
        Handle(self.b.undef(ty))
    }
}

fn kind(ty: Type) -> String {
    match ty {
        Type::B32 => "a word".into(),
        Type::B64 => "an address".into(),
        _ => format!("{} words", ty.dword_count()),
    }
}
