//! Puts registers in place of temporaries, turns copies into moves, and picks short encodings.

use super::line::{Line, Role};
use crate::allocate::Allocation;
use crate::mir::{self, Arg, Details, Kind, PackedArg, Program};
use wavec_isa::{
    Encoding, Fields, Generation, Inst, InstFormat, Modifiers, Op, OpFlags, Operand, Reg, Target,
};

pub fn lower(
    program: &Program,
    allocation: &Allocation,
    target: Target,
    block_starts: &mut Vec<u32>,
    lines: &mut Vec<Line>,
) {
    block_starts.clear();
    for block in 0..program.block_count() {
        let start = lines.len();
        block_starts.push(start as u32);
        for inst in &program.insts[program.block_range(block)] {
            if let Some((to, from)) = inst.copied()
                && allocation.register(to) == allocation.register(from)
            {
                continue;
            }
            let operand = |packed: PackedArg| match packed.temp() {
                Some(temp) => Operand::Reg(allocation.register(temp)),
                None if packed.is_none() => Operand::None,
                None => constant_or_register(program.arg(packed)),
            };
            let &Details { position, encoding, mods, .. } = program.details(inst);
            let ([first, second], [a, b, c, d]) = (inst.defs, inst.srcs);
            let mut placed = Inst {
                op: inst.op,
                encoding,
                defs: [operand(first), operand(second)],
                srcs: [operand(a), operand(b), operand(c), operand(d)],
                mods,
                fields: *program.fields(inst),
            };
            let target_block = || match program.arg(a) {
                Arg::Label(label) => program.block_of(label) as u32,
                _ => block as u32 + 1,
            };
            let role = match inst.kind {
                Kind::Machine => {
                    lines.push(Line::new(placed, Role::Plain, position));
                    let last = lines.len() - 1;
                    adapt(&mut lines[last].inst, inst, program, allocation, target);
                    continue;
                }
                Kind::Copy => {
                    placed.op =
                        if placed.defs[0].is_vgpr() { Op::v_mov_b32 } else { Op::s_mov_b32 };
                    if lines[start..].last_mut().is_some_and(|last| widen_move(last, &placed)) {
                        continue;
                    }
                    Role::Copy
                }
                Kind::Branch => Role::Branch(target_block()),
                Kind::Skip => Role::Skip(target_block()),
                Kind::Fence => Role::Fence(inst.traits),
                Kind::Handover => Role::Handover,
                Kind::ConstantAddress => {
                    let [low, high] = [0, 1].map(|half| {
                        placed.defs[0]
                            .reg()
                            .map_or(Operand::None, |first| first.offset(half).into())
                    });
                    lines.push(Line::new(
                        Inst::new(Op::s_getpc_b64, &[low], &[]),
                        Role::Plain,
                        position,
                    ));
                    lines.push(Line::new(
                        Inst::new(Op::s_add_u32, &[low], &[low, Operand::Literal(0)]),
                        Role::ConstantOffset,
                        position,
                    ));
                    if target.generation() >= Generation::Gfx12 {
                        // The program counter comes without its sign.
                        lines.push(Line::new(
                            Inst::new(Op::s_sext_i32_i16, &[high], &[high]),
                            Role::Plain,
                            position,
                        ));
                    }
                    placed = Inst::new(Op::s_addc_u32, &[high], &[high, Operand::ZERO]);
                    Role::Plain
                }
                _ => continue,
            };
            lines.push(Line::new(placed, role, position));
        }
    }
    for line in lines {
        if let Role::Branch(target) | Role::Skip(target) = &mut line.role {
            *target = block_starts[*target as usize];
        }
    }
}

#[inline(never)]
fn constant_or_register(arg: Arg) -> Operand {
    match arg {
        Arg::Reg(register) => Operand::Reg(register),
        Arg::Inline(inline) => Operand::Inline(inline),
        Arg::Literal(bits) => Operand::Literal(bits),
        _ => Operand::None,
    }
}

/// Turns a scalar move into one of 64 bits, if `next` moves the other half.
fn widen_move(last: &mut Line, next: &Inst) -> bool {
    let continues = |first: Operand, second: Operand| match (first, second) {
        (Operand::Reg(first), Operand::Reg(second)) => {
            first.0 % 2 == 0 && first.offset(1) == second
        }
        (Operand::Inline(low), Operand::Inline(high)) => {
            low.as_int().is_some_and(|low| Some(low >> 32) == high.as_int())
        }
        _ => false,
    };
    let first = &mut last.inst;
    let widens = last.role == Role::Copy
        && [first.op, next.op] == [Op::s_mov_b32; 2]
        && continues(first.defs[0], next.defs[0])
        && continues(first.srcs[0], next.srcs[0]);
    if widens {
        first.op = Op::s_mov_b64;
    }
    widens
}

#[inline]
fn adapt(
    placed: &mut Inst,
    inst: &mir::Inst,
    program: &Program,
    allocation: &Allocation,
    target: Target,
) {
    let info = placed.op.info();
    // A source that only kept the old result alive.
    if placed.srcs[3] == placed.defs[0] && !info.has(OpFlags::ATOMIC) {
        placed.srcs[3] = Operand::None;
    }
    if matches!(placed.fields, Fields::Buffer(_))
        && placed.srcs[2] == Operand::ZERO
        && target.generation() >= Generation::Gfx12
    {
        placed.srcs[2] = Operand::NULL;
    }
    if placed.encoding == Encoding::Dpp16
        && target.generation() >= Generation::Gfx11
        && !wavec_isa::can_encode(target, placed)
    {
        placed.encoding = Encoding::Vop3Dpp16;
    }
    if let (Some(list), Fields::Image(image)) = (inst.srcs[1].list(), &mut placed.fields) {
        let mut registers = program.lists[list].iter().map(|&temp| allocation.register(temp));
        let first = registers.next().unwrap_or(Reg::V0);
        placed.srcs[1] = first.into();
        if !registers.clone().zip(1..).all(|(register, offset)| register == first.offset(offset)) {
            image.nsa = registers.collect();
        }
    } else if info.format.is_valu()
        && placed.encoding == Encoding::Native
        && info.format != InstFormat::Vintrp
    {
        shorten(placed, target);
    }
}

fn swap_sources(inst: &mut Inst) {
    let swap_bits = |bits: u8| bits & !3 | (bits & 1) << 1 | (bits & 2) >> 1;
    inst.srcs.swap(0, 1);
    inst.mods =
        Modifiers { neg: swap_bits(inst.mods.neg), abs: swap_bits(inst.mods.abs), ..inst.mods };
}

/// A multiply-add, and its short forms: accumulating, with a literal addend, with a literal factor.
const MULTIPLY_ADDS: [[Op; 4]; 2] = [
    [Op::v_fma_f32, Op::v_fmac_f32, Op::v_fmaak_f32, Op::v_fmamk_f32],
    [Op::v_mad_f32, Op::v_mac_f32, Op::v_madak_f32, Op::v_madmk_f32],
];

fn shorten(inst: &mut Inst, target: Target) {
    if inst.mods == (Modifiers { neg: inst.mods.neg, ..Modifiers::NONE }) {
        if !inst.srcs[1].is_vgpr()
            && inst.srcs[0].is_vgpr()
            && let Some(op) = inst.op.swapped().filter(|op| op.exists_on(target.gpu))
        {
            inst.op = op;
            swap_sources(inst);
        }
        if let Some(&[_, accumulates, adds_literal, scales]) =
            MULTIPLY_ADDS.iter().find(|forms| forms[0] == inst.op)
            && inst.mods.neg == 0
            && inst.srcs[1].is_vgpr()
        {
            let is_literal = |source: Operand| matches!(source, Operand::Literal(_));
            if inst.defs[0] == inst.srcs[2] && accumulates.exists_on(target.gpu) {
                inst.op = accumulates;
            } else if is_literal(inst.srcs[2]) && !is_literal(inst.srcs[0]) {
                inst.op = adds_literal;
            } else if is_literal(inst.srcs[0]) && inst.srcs[2].is_vgpr() {
                inst.op = scales;
                swap_sources(inst);
            }
        }
    }
    inst.encoding = inst.shortest(target).encoding;
}
