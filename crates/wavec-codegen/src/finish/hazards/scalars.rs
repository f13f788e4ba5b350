//! Sets of scalar registers.

use wavec_isa::{Fields, Inst, OpFlags, Operand, Reg, Target};

/// The scalar registers that an instruction reads and writes, a bit each.
#[derive(Clone, Copy)]
pub struct Scalars {
    pub read: u128,
    pub written: u128,
}

pub const EXEC: u128 = 3 << Reg::EXEC.0;
pub const VCC: u128 = 3 << Reg::VCC.0;
pub const M0: u128 = 1 << Reg::M0.0;

pub fn scalar_bits(register: Reg, dwords: u32) -> u128 {
    if register.is_scalar() && register != Reg::NULL {
        ((1 << dwords) - 1) << register.0
    } else {
        0
    }
}

impl Scalars {
    #[inline(always)]
    pub fn of(inst: &Inst, target: Target) -> Scalars {
        let implied = |flag: OpFlags, bits: u128| if inst.op.has(flag) { bits } else { 0 };
        let mut read = implied(OpFlags::READS_EXEC, EXEC)
            | implied(OpFlags::READS_VCC, VCC)
            | implied(OpFlags::READS_M0, M0);
        let mut written = implied(OpFlags::WRITES_EXEC, EXEC);
        // Most operands are VGPRs, whose width is then not looked up.
        let scalar = |operand: &Operand| operand.reg().filter(|register| register.is_scalar());
        for (index, source) in inst.srcs.iter().enumerate() {
            read |= scalar(source).map_or(0, |at| scalar_bits(at, inst.src_dwords(index, target)));
        }
        for (index, result) in inst.defs.iter().enumerate() {
            written |=
                scalar(result).map_or(0, |at| scalar_bits(at, inst.def_dwords(index, target)));
        }
        if let Fields::Dual(second) = &inst.fields {
            second.srcs.iter().filter_map(scalar).for_each(|at| read |= scalar_bits(at, 1));
        }
        Scalars { read, written }
    }
}

/// Adds bits to a set. Returns whether any was new.
pub fn include(set: &mut u128, more: u128) -> bool {
    let before = *set;
    *set |= more;
    *set != before
}
