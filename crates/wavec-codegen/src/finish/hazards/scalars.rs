//! Sets of scalar registers.

use crate::finish::line::Line;
use wavec_isa::{OpFlags, Reg, Target};

/// The scalar registers that an instruction reads and writes, a bit each.
#[derive(Clone, Copy)]
pub struct Scalars {
    pub read: u128,
    pub written: u128,
}

pub const EXEC: u128 = 3 << Reg::EXEC.0;
pub const VCC: u128 = 3 << Reg::VCC.0;
pub const M0: u128 = 1 << Reg::M0.0;

#[inline(always)]
pub fn scalar_bits(register: Reg, dwords: u32) -> u128 {
    if register.is_scalar() && register != Reg::NULL {
        ((1 << dwords) - 1) << register.0
    } else {
        0
    }
}

impl Scalars {
    #[inline(always)]
    pub fn of(line: &Line, target: Target) -> Scalars {
        let inst = &line.inst;
        let implied = |flag: OpFlags, bits: u128| if inst.op.has(flag) { bits } else { 0 };
        let mut read = implied(OpFlags::READS_EXEC, EXEC)
            | implied(OpFlags::READS_VCC, VCC)
            | implied(OpFlags::READS_M0, M0);
        let mut written = implied(OpFlags::WRITES_EXEC, EXEC);
        line.for_each_read(target, |register, dwords| read |= scalar_bits(register, dwords));
        line.for_each_write(target, |register, dwords| written |= scalar_bits(register, dwords));
        Scalars { read, written }
    }
}

/// Adds bits to a set. Returns whether any was new.
pub fn include(set: &mut u128, more: u128) -> bool {
    let before = *set;
    *set |= more;
    *set != before
}
