//! Integer atomics whose lanes all name one address. Memory would serve them one lane after
//! another, so a single lane applies the wave's total, and each lane's result comes from a scan.
//!
//! That is one of the orders that the lanes could have had. Helper lanes take no part.

use smallvec::SmallVec;
use wavec_ir::{
    Access, AtomicOp, Builder, Compare, Flags, Inst, Op, Reduction, Scan, Stage, Type, Value,
};

use super::Atomics;

/// How deep a condition is searched for a test that picks one invocation.
const DEPTH: u32 = 5;

impl Atomics<'_> {
    /// The atomic's result, if it is worth making once for the wave.
    pub fn uniform_atomic(&self, b: &mut Builder, inst: Inst, operands: &[Value]) -> Option<Value> {
        let (&data, address) = operands.split_last()?;
        let atomic = Access::from(inst.imm).atomic;
        let op = combining_op(atomic).filter(|_| b.ty(data) == Type::B32)?;
        // LDS is faster than a scan over values that differ.
        let pays = inst.op != Op::AtomicShared || b.is_uniform(data) && op == Op::IAdd;
        let is_alone = self.interface.stage == Stage::Compute
            && self.interface.workgroup_size == [1; 3]
            || b.open_conditions().any(|condition| picks_one_lane(b, condition, DEPTH));
        if !pays || is_alone || !address.iter().all(|&part| b.is_uniform(part)) {
            return None;
        }

        let (result, held) = (b.declare(Type::B32), b.declare(Type::B32));
        let is_helper = match self.interface.stage {
            Stage::Fragment => b.emit(Inst::new(Op::IsHelper, Type::BOOL, &[])),
            _ => b.bool(false),
        };
        let takes_part = b.not(is_helper);
        b.begin_if(takes_part, Flags::KEEP);
        let reduce = |b: &mut Builder, scan: Scan| {
            b.emit(Inst::new(Op::Reduce, Type::B32, &[data]).with_imm(Reduction {
                op,
                scan,
                cluster: 0,
            }))
        };
        let mut operands = SmallVec::<[Value; 4]>::from_slice(address);
        operands.push(reduce(b, Scan::Total));
        let elected = b.emit(Inst::new(Op::Elect, Type::BOOL, &[]));
        b.begin_if(elected, Flags::KEEP);
        let before = b.emit_many(inst, &operands);
        b.set(held, before);
        b.end_if();
        let before = b.emit(Inst::new(Op::ReadFirstLane, Type::B32, &[b.get(held)]));
        let earlier = reduce(b, Scan::Exclusive);
        let own = b.int_op(if atomic == AtomicOp::Sub { Op::ISub } else { op }, &[before, earlier]);
        b.set(result, own);
        b.end_if();
        Some(b.get(result))
    }
}

/// The operation that joins two lanes' data into one operand.
fn combining_op(atomic: AtomicOp) -> Option<Op> {
    Some(match atomic {
        AtomicOp::Add | AtomicOp::Sub => Op::IAdd,
        AtomicOp::SMin => Op::SMin,
        AtomicOp::UMin => Op::UMin,
        AtomicOp::SMax => Op::SMax,
        AtomicOp::UMax => Op::UMax,
        AtomicOp::And => Op::And,
        AtomicOp::Or => Op::Or,
        AtomicOp::Xor => Op::Xor,
        _ => return None,
    })
}

/// A guess, which decides only the cost.
fn picks_one_lane(b: &Builder, condition: Value, depth: u32) -> bool {
    let inst = &b.function[condition];
    let mut operands = b.function.args(condition).iter();
    match inst.op {
        Op::Elect => true,
        Op::And if depth > 0 => operands.any(|&part| picks_one_lane(b, part, depth - 1)),
        Op::ICmp if Compare::from(inst.imm) == Compare::EQ => {
            !b.is_uniform(condition) && operands.all(|&side| is_made_of_ids(b, side, DEPTH))
        }
        _ => false,
    }
}

fn is_made_of_ids(b: &Builder, value: Value, depth: u32) -> bool {
    let is_part = |&operand: &Value| is_made_of_ids(b, operand, depth - 1);
    b.is_uniform(value)
        || depth > 0 && b.function[value].is_pure() && b.function.args(value).iter().all(is_part)
}
