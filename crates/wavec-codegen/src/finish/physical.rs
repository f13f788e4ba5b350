//! Puts registers in place of temporaries, turns copies into moves, and picks short encodings.

use super::line::{Footprint, Line, Role};
use crate::allocate::Allocation;
use crate::mir::{self, Arg, Details, Kind, PackedArg, Program};
use wavec_ir::Position;
use wavec_isa::{
    Encoding, Fields, Generation, Inst, InstFormat, Modifiers, Op, OpFlags, Operand, Reg, Target,
};

const BLANK: Inst = Inst {
    op: Op::s_nop,
    encoding: Encoding::Native,
    defs: [Operand::None; 2],
    srcs: [Operand::None; 4],
    mods: Modifiers::NONE,
    fields: Fields::None,
};

/// Appends to `lines`, and lists in `controls` those that branch, end the program or move to `exec`.
pub fn lower(
    program: &Program,
    allocation: &Allocation,
    target: Target,
    block_starts: &mut Vec<u32>,
    lines: &mut Vec<Line>,
    controls: &mut Vec<usize>,
) {
    block_starts.clear();
    controls.clear();
    lines.reserve(program.insts.len());
    for block in 0..program.block_count() {
        let start = lines.len();
        block_starts.push(start as u32);
        for inst in &program.insts[program.block_range(block)] {
            let role = match inst.kind {
                Kind::Machine => Role::Plain,
                Kind::Copy => match inst.copied() {
                    Some((to, from)) if allocation.register(to) == allocation.register(from) => {
                        continue;
                    }
                    _ => Role::Copy,
                },
                Kind::Define | Kind::Keep => continue,
                Kind::Branch | Kind::Skip => {
                    let to = match program.arg(inst.srcs[0]) {
                        Arg::Label(label) => program.block_of(label) as u32,
                        _ => block as u32 + 1,
                    };
                    if inst.kind == Kind::Branch { Role::Branch(to) } else { Role::Skip(to) }
                }
                Kind::Fence => Role::Fence(inst.traits),
                Kind::Handover => Role::Handover,
                Kind::ConstantAddress => {
                    let address = inst.defs[0].temp().map(|temp| allocation.register(temp));
                    let position = program.details(inst).position;
                    address
                        .into_iter()
                        .for_each(|address| find_constants(address, position, target, lines));
                    continue;
                }
            };
            let at = lines.len();
            // Filled in place: copying a line that has just been put together stalls the host.
            let line = lines.push_mut(Line::new(BLANK, Role::Plain, Position(0)));
            place(line, inst, role, program, allocation);
            match role {
                Role::Plain => adapt(&mut line.inst, inst, program, allocation, target),
                Role::Copy if line.inst.defs[0].is_vgpr() => line.inst.op = Op::v_mov_b32,
                Role::Copy => {
                    line.inst.op = Op::s_mov_b32;
                    if let [.., last, next] = &mut lines[start..]
                        && widen_move(last, &next.inst)
                    {
                        lines.pop();
                    }
                    continue;
                }
                _ => {}
            }
            if !line.is_plain
                && (line.target().is_some()
                    || line.inst.op == Op::s_endpgm
                    || line.inst.defs[0] == Operand::EXEC)
            {
                controls.push(at);
            }
        }
    }
    for &at in &*controls {
        if let Role::Branch(target) | Role::Skip(target) = &mut lines[at].role {
            *target = block_starts[*target as usize];
        }
    }
}

#[inline(always)]
fn place(
    line: &mut Line,
    inst: &mir::Inst,
    role: Role,
    program: &Program,
    allocation: &Allocation,
) {
    let &Details { position, encoding, mods, .. } = program.details(inst);
    let (placed, mut footprint) = (&mut line.inst, Footprint::default());
    (placed.op, placed.encoding, placed.mods) = (inst.op, encoding, mods);
    placed.defs[0] = operand(inst.defs[0], program, allocation, &mut footprint);
    placed.srcs[0] = operand(inst.srcs[0], program, allocation, &mut footprint);
    placed.srcs[1] = operand(inst.srcs[1], program, allocation, &mut footprint);
    placed.srcs[2] = operand(inst.srcs[2], program, allocation, &mut footprint);
    if !inst.is_plain() {
        placed.defs[1] = operand(inst.defs[1], program, allocation, &mut footprint);
        placed.srcs[3] = operand(inst.srcs[3], program, allocation, &mut footprint);
    }
    placed.fields = *program.fields(inst);
    let info = inst.op.info();
    line.is_plain = inst.is_plain()
        && (info.format.is_valu() || info.format.is_salu())
        && !info.has(OpFlags::READS_EXEC | OpFlags::WRITES_EXEC | OpFlags::READS_VCC);
    line.footprint = if line.is_plain { footprint } else { Footprint::ALL };
    (line.role, line.position) = (role, position);
}

#[inline(always)]
fn operand(
    packed: PackedArg,
    program: &Program,
    allocation: &Allocation,
    used: &mut Footprint,
) -> Operand {
    match packed.temp() {
        Some(temp) => {
            let register = allocation.register(temp);
            used.add(register, 1);
            Operand::Reg(register)
        }
        None if packed.is_none() => Operand::None,
        None => match program.arg(packed) {
            Arg::Reg(register) => Operand::Reg(register),
            Arg::Inline(inline) => Operand::Inline(inline),
            Arg::Literal(bits) => Operand::Literal(bits),
            _ => Operand::None,
        },
    }
}

pub fn place_shared_vgprs(lines: &mut [Line], first: u32) {
    for Line { inst, .. } in lines {
        for operand in inst.defs.iter_mut().chain(&mut inst.srcs) {
            if let Some(number) =
                operand.reg().and_then(|reg| reg.0.checked_sub(Program::SHARED_VGPRS.0))
            {
                *operand = Reg::vgpr(first + u32::from(number)).into();
            }
        }
    }
}

/// Puts the address of the constant data in two SGPRs.
fn find_constants(address: Reg, position: Position, target: Target, lines: &mut Vec<Line>) {
    let [low, high] = [0, 1].map(|half| Operand::from(address.offset(half)));
    let mut push = |inst: Inst, role: Role| lines.push(Line::new(inst, role, position));
    push(Inst::new(Op::s_getpc_b64, &[low], &[]), Role::Plain);
    push(Inst::new(Op::s_add_u32, &[low], &[low, Operand::Literal(0)]), Role::ConstantOffset);
    if target.generation() >= Generation::Gfx12 {
        // The program counter comes without its sign.
        push(Inst::new(Op::s_sext_i32_i16, &[high], &[high]), Role::Plain);
    }
    push(Inst::new(Op::s_addc_u32, &[high], &[high, Operand::ZERO]), Role::Plain);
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
        (last.is_plain, last.footprint) = (false, Footprint::ALL);
    }
    widens
}

#[inline(always)]
fn adapt(
    placed: &mut Inst,
    inst: &mir::Inst,
    program: &Program,
    allocation: &Allocation,
    target: Target,
) {
    let info = placed.op.info();
    if inst.is_plain() && info.format.is_valu() && placed.encoding == Encoding::Native {
        return shorten(placed, target);
    }
    // A source that only kept the old result alive.
    if placed.srcs[3] == placed.defs[0] && !info.has(OpFlags::ATOMIC) {
        placed.srcs[3] = Operand::None;
    }
    // The encoding implies this result.
    if placed.op == Op::ds_bvh_stack_rtn_b32 {
        placed.defs[1] = Operand::None;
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
    } else if info.format.is_valu() && placed.encoding == Encoding::Native {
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
    if inst.op.info().format == InstFormat::Vintrp {
        return;
    }
    if (Modifiers { neg: 0, ..inst.mods }).is_none() {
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
    inst.encoding = inst.shortest_encoding(target);
}
