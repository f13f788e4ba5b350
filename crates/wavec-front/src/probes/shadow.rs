//! Which values are undefined. Beside each dword of a value goes its *shadow*: 0 if it is defined,
//! or else the site that it comes from. As in Memcheck (Seward and Nethercote, 2005), an undefined
//! value may be copied and computed with, and only a use that matters is a bug.

use smallvec::{SmallVec, smallvec};
use wavec_ir::{Builder, Compare, Function, Inst, Op, Type, Value};

/// One for each dword of a vector, or one for any other value. Empty if it is never undefined.
pub(super) type Shadow = SmallVec<[Value; 4]>;

pub(super) fn width(ty: Type) -> usize {
    if ty.is_vector() { ty.dword_count() } else { 1 }
}

/// By value: whether it may depend on an instruction for which `is_source` holds.
pub(super) fn suspects(function: &Function, is_source: impl Fn(&Inst) -> bool) -> Vec<bool> {
    let mut suspects = Vec::from_iter(function.insts.iter().map(is_source));
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for at in function.values() {
            let is_suspect = |operand: &Value| suspects.get(operand.index()) == Some(&true);
            if !suspects[at.index()] && function.args(at).iter().any(is_suspect) {
                (suspects[at.index()], changed) = (true, true);
            }
        }
    }
    suspects
}

/// The origin of any dword that is undefined.
pub(super) fn any<'a>(b: &mut Builder, dwords: impl IntoIterator<Item = &'a Value>) -> Value {
    let defined = b.u32(0);
    dwords.into_iter().fold(defined, |all, &dword| match () {
        () if all == defined || all == dword => dword,
        () if dword == defined => all,
        () => b.int_op(Op::UMax, &[all, dword]),
    })
}

/// The shadow of what `inst` computes from `operands`, which have `shadows`.
pub(super) fn of_result(
    b: &mut Builder,
    inst: &Inst,
    operands: &[Value],
    shadows: &[Shadow],
) -> Shadow {
    let defined = b.u32(0);
    let dword = |operand: usize, index: usize| {
        let shadow = &shadows[operand];
        shadow.get(index).or(shadow.first()).copied().unwrap_or(defined)
    };
    let each = 0..width(inst.ty);
    match inst.op {
        Op::Vec => each.map(|index| dword(index, 0)).collect(),
        Op::Extract => smallvec![dword(0, inst.imm as usize)],
        Op::Select => each
            .map(|index| {
                let chosen = b.select(operands[0], dword(1, index), dword(2, index));
                any(b, &[chosen, dword(0, 0)])
            })
            .collect(),
        // A dword that is filled piece by piece counts as defined from its first piece on.
        Op::PackHalves => smallvec![b.int_op(Op::UMin, &[dword(0, 0), dword(1, 0)])],
        Op::BitSelect => smallvec![b.int_op(Op::UMin, &[dword(1, 0), dword(2, 0)])],
        // One defined operand may settle the result.
        Op::And | Op::Or if inst.ty == Type::BOOL => {
            let [first, second] = [0, 1].map(|side| {
                let settles =
                    if inst.op == Op::Or { operands[side] } else { b.not(operands[side]) };
                let is_defined = b.icmp(Compare::EQ, dword(side, 0), defined);
                b.and(settles, is_defined)
            });
            let (is_settled, either) = (b.or(first, second), any(b, &[dword(0, 0), dword(1, 0)]));
            smallvec![b.select(is_settled, defined, either)]
        }
        Op::ReadFirstLane | Op::ReadLane | Op::Shuffle | Op::ShuffleXor | Op::QuadSwizzle => each
            .map(|index| {
                let [_, lane, _] = Inst::new(inst.op, inst.ty, operands).args;
                b.emit(Inst { ty: Type::B32, args: [dword(0, index), lane, Value::NONE], ..*inst })
            })
            .collect(),
        _ => smallvec![any(b, shadows.iter().flatten()); each.len()],
    }
}
