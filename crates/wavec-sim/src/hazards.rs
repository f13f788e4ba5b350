//! Instructions and sequences that the hardware does not execute reliably.

use wavec_isa::{Fields, Inst, InstFormat, Op, OpFlags, Quirk, Reg, Target};

use crate::fault::FaultKind;

/// Checks what an instruction shows by itself.
pub(crate) fn check_instruction(inst: &Inst, target: Target) -> Result<(), FaultKind> {
    let mut misaligned = false;
    let mut check_alignment = |reg: Reg, dwords: u32| {
        let aligned = reg.index().is_multiple_of(dwords.next_power_of_two().min(4));
        misaligned |= reg.is_scalar() && reg != Reg::NULL && !aligned;
    };
    inst.for_each_read(target, &mut check_alignment);
    inst.for_each_write(target, &mut check_alignment);
    if misaligned {
        return Err(FaultKind::Illegal("a misaligned SGPR tuple".into()));
    }
    let format = inst.op.info().format;
    if format.is_valu() && inst.constant_bus_reads(target) > inst.op.constant_bus_limit(target.gpu)
    {
        return Err(FaultKind::Illegal("more scalar sources than the constant bus carries".into()));
    }
    if let (InstFormat::Scratch, Fields::Flat(flat)) = (format, inst.fields)
        && target.gpu.has_quirk(Quirk::NegativeUnalignedScratchOffset)
        && inst.srcs[0].is_vgpr()
        && flat.offset < 0
        && flat.offset % 4 != 0
    {
        return Err(FaultKind::Hazard("a negative, unaligned scratch offset with a VGPR address"));
    }
    Ok(())
}

/// The instructions that may share a clause.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ClauseType {
    Valu,
    Smem,
    Lds,
    Flat,
    Vmem,
}

fn clause_type(format: InstFormat) -> Option<ClauseType> {
    match format {
        InstFormat::Smem => Some(ClauseType::Smem),
        InstFormat::Ds => Some(ClauseType::Lds),
        InstFormat::Flat => Some(ClauseType::Flat),
        _ if format.is_vmem() => Some(ClauseType::Vmem),
        _ => format.is_valu().then_some(ClauseType::Valu),
    }
}

/// What the last instructions of a wave forbid.
#[derive(Default)]
pub(crate) struct Hazards {
    clause_left: u16,
    clause_type: Option<ClauseType>,
    after_cmpx: bool,
}

impl Hazards {
    /// Checks the next instruction of the wave.
    #[inline]
    pub fn check(&mut self, inst: &Inst) -> Result<(), FaultKind> {
        let info = inst.op.info();
        if self.clause_left > 0 {
            self.clause_left -= 1;
            let own = clause_type(info.format);
            let fits = own.is_some_and(|own| *self.clause_type.get_or_insert(own) == own);
            if !fits && inst.op != Op::s_nop {
                return Err(FaultKind::Hazard("an instruction of another type inside a clause"));
            }
        } else if inst.op == Op::s_clause {
            (self.clause_left, self.clause_type) = ((inst.imm() & 63) + 1, None);
        }
        if self.after_cmpx && matches!(inst.op, Op::v_permlane16_b32 | Op::v_permlanex16_b32) {
            return Err(FaultKind::Hazard("v_permlane directly after v_cmpx"));
        }
        self.after_cmpx = info.format == InstFormat::Vopc && info.has(OpFlags::WRITES_EXEC);
        Ok(())
    }
}
