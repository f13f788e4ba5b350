//! A lane's scratch memory: how instructions reach it, and the code that makes it reachable.
//!
//! Before GFX9 it is a swizzled buffer, whose descriptor keeps four SGPRs for the whole shader.
//! Then `scratch_*` instructions take a base that the shader sets, and from GFX11 the hardware does.

use crate::Request;
use crate::mir::{Arg, File, Pin, Program, Temp};
use wavec_isa::descriptor::{BufferDescriptor, BufferFields};
use wavec_isa::{Feature, Fields, Generation, Gpu, Inst, Op, Operand, Reg, Smem};

/// `s_setreg_b32`'s names for the two halves of the scratch base.
const FLAT_SCRATCH: [u16; 2] = [31 << 11 | 20, 31 << 11 | 21];

/// Whether a `scratch_*` instruction needs an address register even for a constant address.
pub fn needs_address_register(gpu: Gpu) -> bool {
    gpu.generation() < Generation::Gfx10_3
}

impl Program {
    /// The scratch buffer's descriptor, where there are no `scratch_*` instructions.
    pub fn scratch_buffer(&mut self, gpu: Gpu) -> Option<Arg> {
        if self.scratch_descriptor.is_none() && !gpu.has(Feature::GlobalAddressing) {
            let temp = self.unspillable_temp(File::Scalar, 4);
            self.pins.push(Pin { temp, from: Program::ENTRY, until: Program::END });
            self.scratch_descriptor = Some(temp);
        }
        self.scratch_descriptor.map(Temp::into)
    }
}

/// The first code of a shader. Only arguments are live then, so the SGPRs after them are free.
/// Returns the SGPRs that it needs.
pub fn set_up(request: &Request, descriptor: Option<Reg>, mut push: impl FnMut(Inst)) -> u32 {
    let (gpu, generation) = (request.target.gpu, request.target.generation());
    // A ray stage has scratch memory even if only others use it.
    let lacks_buffer = descriptor.is_none() && !gpu.has(Feature::GlobalAddressing);
    if gpu.has(Feature::ArchitectedScratch) || lacks_buffer {
        return 0;
    }
    let free = descriptor.unwrap_or(Reg::sgpr(request.argument_sgprs.next_multiple_of(2)));
    let [low, high] = [0, 1].map(|half| Operand::from(free.offset(half)));
    let mut base = [0, 1].map(|half| Operand::sgpr(u32::from(request.scratch.base_sgpr) + half));
    if request.scratch.indirect {
        push(
            Inst::new(Op::s_load_dwordx2, &[low], &base[..1])
                .with_fields(Fields::Smem(Smem::default())),
        );
        base = [low, high];
    }
    let wave_offset = Operand::sgpr(request.scratch.wave_offset_sgpr.into());
    push(Inst::new(Op::s_add_u32, &[low], &[base[0], wave_offset]));
    push(Inst::new(Op::s_addc_u32, &[high], &[base[1], Operand::ZERO]));
    if descriptor.is_some() {
        let swizzled = BufferDescriptor {
            swizzle_element_bytes: Some(4),
            index_stride: request.target.wave_size.lanes(),
            add_lane: true,
            ..BufferDescriptor::raw(0, u32::MAX)
        };
        let mut words = swizzled.encode(generation);
        if generation == Generation::Gfx8 {
            // With the lane added, these bits extend the stride.
            BufferFields::of(generation).format.set(&mut words, 0u32);
        }
        for word in 2..4 {
            push(Inst::new(
                Op::s_mov_b32,
                &[free.offset(word).into()],
                &[Operand::int(words[word as usize] as i32)],
            ));
        }
        return 0;
    }
    // Above the 48 address bits lie descriptor fields.
    push(Inst::new(Op::s_sext_i32_i16, &[high], &[high]));
    match Reg::flat_scratch(generation) {
        Some(register) => push(Inst::new(Op::s_mov_b64, &[register.into()], &[low])),
        None => {
            for (half, name) in [low, high].into_iter().zip(FLAT_SCRATCH) {
                push(Inst::new(Op::s_setreg_b32, &[], &[half]).with_fields(Fields::Imm(name)));
            }
        }
    }
    free.index() + 2
}
