//! Drops a move of a constant into a register that holds it already, as before nested `if`s.
//!
//! What is known ends at labels and, for VGPRs, where lanes may be turned on.

use super::branches::is_narrowing;
use super::line::{Footprint, Line, Role};
use smallvec::SmallVec;
use wavec_isa::{Op, OpFlags, Operand, Reg, Target};

/// The most constants that are remembered, and for how many instructions after the last.
const KNOWN: usize = 32;
const REACH: usize = 64;

fn may_add_lanes(line: &Line) -> bool {
    let inst = &line.inst;
    let narrows =
        matches!(inst.op, Op::s_and_b32 | Op::s_and_b64 | Op::s_andn2_b32 | Op::s_andn2_b64)
            && inst.srcs[0] == Operand::EXEC;
    inst.defs[0] == Operand::EXEC && !narrows
        || inst.op.has(OpFlags::WRITES_EXEC) && !is_narrowing(inst.op)
}

/// The lines' targets must be marked.
pub fn drop_repeated(lines: &mut [Line], target: Target) {
    let (mut known, mut until) = (SmallVec::<[(Reg, Operand); KNOWN]>::new(), 0);
    let mut holders = Footprint::default();
    for (at, line) in lines.iter_mut().enumerate() {
        if line.role != Role::Copy && at >= until {
            continue;
        }
        if line.is_target || at >= until {
            known.clear();
            holders = Footprint::default();
        }
        let is_move = line.role == Role::Copy && line.inst.op != Op::s_mov_b64;
        let moved = line.inst.defs[0].reg().filter(|_| is_move && line.inst.srcs[0].is_constant());
        let moved = moved.map(|register| (register, line.inst.srcs[0]));
        if moved.is_some_and(|moved| known.contains(&moved)) {
            line.role = Role::Removed;
            continue;
        }
        if line.footprint.meets(holders) {
            line.for_each_write(target, |first, dwords| {
                known.retain(|(register, _)| !(first..first.offset(dwords)).contains(register))
            });
        }
        if !line.is_plain && may_add_lanes(line) {
            known.retain(|(register, _)| !register.is_vgpr());
        }
        if let Some(moved) = moved.filter(|_| known.len() < KNOWN) {
            known.push(moved);
            holders.add(moved.0, 1);
            until = at + REACH;
        } else if known.is_empty() {
            until = 0;
        }
    }
}
