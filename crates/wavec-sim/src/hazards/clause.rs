//! What may stand in an `s_clause`.

use wavec_isa::{Generation, InstFormat, Op, OpFlags, Quirk, Target};

use super::{forbid, separate_addresses};
use crate::device::Options;
use crate::fault::FaultKind;
use crate::program::Step;
use crate::scoreboard::Event;

/// The instructions that may share a clause.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Valu,
    Smem,
    Lds,
    Flat(Option<OpFlags>),
    /// From GFX11 on, with its direction.
    Vmem(Option<OpFlags>),
    Image(OpFlags),
    Sample,
}

impl Type {
    fn of(step: &Step, generation: Generation) -> Option<Self> {
        let kinds = OpFlags::LOAD | OpFlags::STORE | OpFlags::ATOMIC;
        let direction =
            (generation >= Generation::Gfx11).then(|| step.inst.op.info().flags & kinds);
        Some(match (step.format, direction) {
            (InstFormat::Smem, _) => Self::Smem,
            (InstFormat::Ds, _) => Self::Lds,
            (InstFormat::Flat, _) => Self::Flat(direction),
            // GFX12 tells images from other memory no longer.
            (InstFormat::Mimg, _) if generation >= Generation::Gfx12 => {
                let samples = step.event == Some(Event::Sample);
                Self::Vmem(if samples { Some(OpFlags::LOAD) } else { direction })
            }
            (InstFormat::Mimg, Some(_)) if step.event == Some(Event::Sample) => Self::Sample,
            (InstFormat::Mimg, Some(direction)) => Self::Image(direction),
            (format, _) if format.is_vmem() => Self::Vmem(direction),
            (format, _) if format.is_valu() => Self::Valu,
            _ => return None,
        })
    }
}

pub(super) struct Clause {
    left: u16,
    ty: Option<Type>,
    checks_point_samples: bool,
}

impl Clause {
    pub fn new(options: &Options) -> Self {
        let checks_point_samples = !options.llvm_rules && !options.mesa_25_rules;
        Self { left: 0, ty: None, checks_point_samples }
    }

    #[inline]
    pub fn check(&mut self, step: &Step, target: Target) -> Result<(), FaultKind> {
        let inst = &step.inst;
        if self.left == 0 {
            if inst.op == Op::s_clause {
                (self.left, self.ty) = ((inst.imm() & 63) + 1, None);
            }
            return Ok(());
        }
        self.left -= 1;
        let own = Type::of(step, target.generation());
        let fits = own.is_some_and(|own| *self.ty.get_or_insert(own) == own);
        forbid(!fits && inst.op != Op::s_nop, "an instruction of another type inside a clause")?;
        forbid(
            self.checks_point_samples && inst.op.may_skip_sampler(target.gpu),
            "a sample that may run as a load inside a clause",
        )?;
        forbid(
            target.gpu.has_quirk(Quirk::NsaInClause) && separate_addresses(inst) != 0,
            "an image instruction with separate addresses inside a clause",
        )
    }
}
