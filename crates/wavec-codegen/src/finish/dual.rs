//! VOPD, in wave32 from GFX11 on: an instruction takes a later, independent one as its second half.
//!
//! Both halves run in the same lanes and neither reads the other's result, so every result stays the same.

use super::line::{Line, Role};
use wavec_isa::{Encoding, Inst, Op, OpFlags, Operand, Reg, Target};

/// How many instructions ahead a partner is looked for.
const REACH: usize = 8;

/// A bit for each register.
#[derive(Default)]
struct Registers([u64; Reg::COUNT.div_ceil(64)]);

impl Registers {
    fn add(&mut self, first: Reg, dwords: u32) {
        let indices = usize::from(first.0)..usize::from(first.0) + dwords as usize;
        indices.for_each(|index| self.0[index / 64] |= 1 << (index % 64));
    }

    fn has(&self, operand: Operand) -> bool {
        operand
            .reg()
            .is_some_and(|Reg(index)| self.0[usize::from(index) / 64] >> (index % 64) & 1 != 0)
    }
}

pub fn pair(lines: &mut [Line], target: Target) {
    for at in 0..lines.len() {
        if can_be_half(&lines[at], target)
            && let Some((partner, both)) = find_partner(&lines[at..], target)
        {
            let footprint = lines[at].footprint.union(lines[at + partner].footprint);
            lines[at] = Line { inst: both, is_plain: false, footprint, ..lines[at] };
            lines[at + partner].role = Role::Removed;
        }
    }
}

fn can_be_half(line: &Line, target: Target) -> bool {
    matches!(line.role, Role::Plain | Role::Copy)
        && line.inst.encoding == Encoding::Native
        && line.inst.mods.is_none()
        && line.inst.op.has_encoding(Encoding::Dual, target.gpu)
}

/// The line that can join the first, and the instruction that does both.
fn find_partner(lines: &[Line], target: Target) -> Option<(usize, Inst)> {
    let first = &lines[0].inst;
    let (mut read, mut written) = (Registers::default(), Registers::default());
    let result = first.defs[0].reg()?;
    written.add(result, 1);
    // The registers of the lines in between are looked at only for a candidate.
    let mut noted = 1;
    for (at, line) in lines.iter().enumerate().skip(1).take(REACH) {
        let (inst, info) = (&line.inst, line.inst.op.info());
        if line.role == Role::Removed && !line.is_target {
            continue;
        }
        let is_arithmetic = matches!(line.role, Role::Plain | Role::Copy)
            && (info.format.is_valu() || info.format.is_salu());
        let changes_lanes = info.has(OpFlags::WRITES_EXEC) || inst.defs[0] == Operand::EXEC;
        if line.is_target || !is_arithmetic || changes_lanes || inst.defs[0].is_none() {
            return None;
        }
        // One result must be even and the other odd.
        let is_opposite = inst.defs[0].reg().is_some_and(|other| (other.0 ^ result.0) & 1 != 0);
        if !is_opposite || !can_be_half(line, target) {
            continue;
        }
        for passed in lines[noted..at].iter().filter(|line| line.role != Role::Removed) {
            passed.for_each_read(target, |register, dwords| read.add(register, dwords));
            passed.for_each_write(target, |register, dwords| written.add(register, dwords));
        }
        noted = at;
        let is_free = !read.has(inst.defs[0])
            && !written.has(inst.defs[0])
            && !inst.srcs.iter().any(|&source| written.has(source));
        if is_free && let Some(both) = join(first, inst, target) {
            return Some((at, both));
        }
    }
    None
}

/// Swapping sources may avoid a shared bank.
fn join(first: &Inst, second: &Inst, target: Target) -> Option<Inst> {
    let swapped = |inst: &Inst| {
        let [a, b, c, d] = inst.srcs;
        let op = inst.op.swapped().filter(|_| a.is_vgpr() && inst.op != Op::v_fmamk_f32)?;
        Some(Inst { op, srcs: [b, a, c, d], ..*inst })
    };
    in_either_order(first, second, target)
        .or_else(|| in_either_order(first, &swapped(second)?, target))
        .or_else(|| in_either_order(&swapped(first)?, second, target))
}

/// Some opcodes can only be the second half.
fn in_either_order(first: &Inst, second: &Inst, target: Target) -> Option<Inst> {
    let has_its_vgpr = |half: &Inst| {
        half.srcs[1].is_none() || half.srcs[1].is_vgpr() || half.op == Op::v_fmamk_f32
    };
    if !has_its_vgpr(first)
        || !has_its_vgpr(second)
        || first.shares_bank_with(second, target.generation())
    {
        return None;
    }
    [(first, second), (second, first)]
        .into_iter()
        // GFX12 does not let the first half overwrite a source of the second.
        .filter(|(x, y)| !y.srcs.contains(&x.defs[0]))
        .map(|(x, y)| Inst::dual(*x, *y))
        .find(|both| wavec_isa::can_encode(target, both))
}
