//! From allocated instructions to bytes.

mod assemble;
mod branches;
mod constants;
mod delays;
mod dual;
mod flow;
mod hazards;
mod physical;
mod waits;

pub use assemble::{CODE_END, CODE_END_WORDS, long_branch_sgprs, may_need_long_branches};

use crate::allocate::Allocation;
use crate::mir::{Program, Traits};
use crate::{Code, Error, Request};
use hazards::Padding;
use waits::Wait;
use wavec_ir::Position;
use wavec_isa::{Feature, Generation, Inst, Target, Usage, WaveSize};

/// What a line is besides an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Plain,
    Copy,
    /// Makes no code.
    Removed,
    /// To the line with this index.
    Branch(u32),
    Skip(u32),
    /// Makes no code but the waits for the memory that it names.
    Fence(Traits),
    /// The sum whose literal is the distance to the constant data.
    ConstantOffset,
    /// Makes no code but the waits and the padding after which any code may follow.
    Handover,
}

#[derive(Clone, Copy, Debug)]
struct Line {
    inst: Inst,
    role: Role,
    /// A branch leads here.
    is_target: bool,
    position: Position,
    wait: Wait,
    padding: Padding,
    /// The immediate of an `s_delay_alu` before it, or 0.
    delay: u16,
}

impl Line {
    #[inline]
    fn new(inst: Inst, role: Role, position: Position) -> Line {
        Line {
            inst,
            role,
            is_target: false,
            position,
            wait: Wait::NONE,
            padding: Padding::NONE,
            delay: 0,
        }
    }

    /// Whether no instruction is put before it.
    #[inline]
    fn is_bare(&self) -> bool {
        self.wait == Wait::NONE && self.padding == Padding::NONE && self.delay == 0
    }

    #[inline]
    fn target(&self) -> Option<usize> {
        match self.role {
            Role::Branch(target) | Role::Skip(target) => Some(target as usize),
            _ => None,
        }
    }

    #[inline]
    fn makes_code(&self) -> bool {
        !matches!(self.role, Role::Removed | Role::Fence(_) | Role::Handover)
    }
}

/// From GFX11 on, a wave can free its VGPRs for the next while its last stores finish. That helps
/// only where VGPRs limit the waves, and it would free scratch memory too.
fn may_release_vgprs(code: &Code, target: Target) -> bool {
    let waves = |vgprs: u32| {
        let usage = Usage { vgprs, sgprs: code.sgprs, lds_bytes_per_wave: 0 };
        target.gpu.waves_per_simd(target.wave_size, usage)
    };
    target.generation() >= Generation::Gfx11
        && code.scratch_bytes == 0
        && waves(code.vgprs) < waves(1)
}

#[derive(Default)]
pub struct Finisher {
    lines: Vec<Line>,
    block_starts: Vec<u32>,
    waits: waits::Waits,
    hazards: hazards::Hazards,
    assembler: assemble::Assembler,
}

impl Finisher {
    /// Fills in the words, positions and instruction counts of `code`, and may add to its SGPRs.
    pub fn run(
        &mut self,
        program: &Program,
        allocation: &Allocation,
        request: &Request,
        constant_data: &[u8],
        code: &mut Code,
    ) -> Result<(), Error> {
        let (lines, target) = (&mut self.lines, request.target);
        lines.clear();
        if code.scratch_bytes > 0 {
            let descriptor = program.scratch_descriptor.map(|temp| allocation.register(temp));
            let sgprs = crate::scratch::set_up(request, descriptor, |inst| {
                lines.push(Line::new(inst, Role::Plain, Position::default()))
            });
            code.sgprs = code.sgprs.max(sgprs);
        }
        physical::lower(program, allocation, target, &mut self.block_starts, lines);
        branches::mark_targets(lines);
        constants::drop_repeated(lines, target);
        branches::simplify(lines, target);
        if target.gpu.has(Feature::DualIssue) && target.wave_size == WaveSize::Wave32 {
            dual::pair(lines, target);
        }
        self.waits.insert(lines, target, may_release_vgprs(code, target));
        self.hazards.pad(lines, target);
        if target.gpu.has(Feature::DelayAlu) {
            delays::insert(lines, target);
        }
        self.assembler.run(lines, target, constant_data, code)
    }
}
