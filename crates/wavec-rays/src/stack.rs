//! The short stack of nodes that a ray has yet to visit.
//!
//! It is a ring, whose oldest entries a deep tree overwrites. A pop leaves `NO_NODE` behind, so a
//! lost entry reads as that, and the ray then finds its way by the nodes' parents. For the same
//! reason all the rays of an invocation can share one stack.

use wavec_ir::{Access, AtomicOp, Builder, Flags, Inst, Local, Op, SystemValue, SystemValueKind};
use wavec_ir::{Type, Value, Var};
use wavec_isa::bvh::{END_OF_STACK, NO_NODE, STACK_ENTRIES};
use wavec_isa::{Feature, Gpu};

use crate::shorthand::{Shorthand, dwords};

/// In LDS, each 32 lanes have their entries side by side.
const LANES: u32 = 32;
const GROUP_BYTES: u32 = 4 * LANES * STACK_ENTRIES;
/// The stack instruction's register holds a lane's first dword from this bit on.
const START_SHIFT: u64 = 18;

#[derive(Clone, Copy)]
pub enum Stack {
    Shared {
        offset: u32,
        /// The workgroup is one wave.
        by_lane: bool,
        has_instruction: bool,
    },
    Local(u16),
}

impl Stack {
    /// The LDS that a workgroup of this size needs.
    pub fn shared_bytes(invocations: u32) -> u32 {
        invocations.div_ceil(LANES) * GROUP_BYTES
    }

    pub fn in_workgroup(gpu: Gpu, offset: u32) -> Self {
        Self::Shared { offset, by_lane: false, has_instruction: gpu.has(Feature::RayStack) }
    }

    /// That of a ray pipeline.
    pub fn in_wave(gpu: Gpu) -> Self {
        Self::Shared { offset: 0, by_lane: true, has_instruction: gpu.has(Feature::RayStack) }
    }

    /// What [`Stack::Local`] names.
    pub fn local() -> Local {
        Local { bytes: 4 * STACK_ENTRIES, ..Local::default() }
    }

    pub(crate) fn has_instruction(self) -> bool {
        matches!(self, Self::Shared { has_instruction: true, .. })
    }

    /// The top of a stack without entries. Each entry adds one.
    pub(crate) fn empty(self, b: &mut Builder) -> Value {
        let Self::Shared { offset, by_lane, has_instruction: true } = self else { return b.u32(0) };
        let start = lane_start(b, by_lane);
        let start = b.int_op_by(Op::IAdd, start, offset.into());
        b.int_op_by(Op::Shl, start, START_SHIFT - 2)
    }

    pub(crate) fn of_lane(self, b: &mut Builder) -> LaneStack {
        let start = match self {
            Self::Shared { by_lane, .. } => lane_start(b, by_lane),
            Self::Local(_) => Value::NONE,
        };
        LaneStack { stack: self, start }
    }
}

/// A stack that is stepped by loads and stores.
#[derive(Clone, Copy)]
pub(crate) struct LaneStack {
    stack: Stack,
    /// In LDS, the offset of the invocation's first entry.
    start: Value,
}

impl LaneStack {
    /// Makes all entries count as lost, with the one above `top`: if the last pop found that lost, the
    /// ray takes it back.
    pub(crate) fn forget(self, b: &mut Builder, top: Value) {
        let (newest, none) = (b.int_op_by(Op::ISub, top, 1), b.u32(NO_NODE));
        self.store(b, newest, none);
        self.store(b, top, none);
    }

    /// Pushes `node` unless it is `NO_NODE`. That is written too, since it can only mark the oldest
    /// entry as lost.
    pub(crate) fn push(self, b: &mut Builder, top: Var, node: Value) {
        self.store(b, b.get(top), node);
        // No other ID is negative, and this needs no lane mask.
        let absence = b.int_op_by(Op::SShr, node, 31);
        let sum = b.iadd(b.get(top), absence);
        let sum = b.int_op_by(Op::IAdd, sum, 1);
        b.set(top, sum);
    }

    /// Pops into `node` where that is `NO_NODE`. It gets `END_OF_STACK` if there is no entry, and
    /// stays as it is for one that is lost.
    pub(crate) fn pop(self, b: &mut Builder, top: Var, node: Var) {
        let (end, none) = (b.u32(END_OF_STACK), b.u32(NO_NODE));
        let (needs_node, has_entries) = (b.is(b.get(node), NO_NODE), b.is_not(b.get(top), 0));
        let unless_popped = b.int_op(Op::UMin, &[b.get(node), end]);
        b.set(node, unless_popped);
        let pops = b.and(needs_node, has_entries);
        b.when(pops, |b| {
            let newest = b.int_op_by(Op::ISub, b.get(top), 1);
            b.set(top, newest);
            let (offset, access) = self.place(b, newest);
            let entry = match self.stack {
                Stack::Shared { .. } => {
                    let swap = Access { atomic: AtomicOp::Exchange, ..access };
                    let inst = Inst::new(Op::AtomicShared, Type::B32, &[]).with_imm(swap);
                    b.emit_many(inst.with_flags(Flags::NO_WRAP), &[offset, none])
                }
                Stack::Local(_) => {
                    let entry =
                        b.load(Op::LoadLocal, &[offset], access, Flags::NO_WRAP | Flags::KEEP);
                    self.store(b, newest, none);
                    entry
                }
            };
            b.set(node, entry);
        });
    }

    fn store(self, b: &mut Builder, index: Value, node: Value) {
        let op =
            if matches!(self.stack, Stack::Local(_)) { Op::StoreLocal } else { Op::StoreShared };
        let (offset, access) = self.place(b, index);
        b.store(op, &[offset, node], access, Flags::NO_WRAP);
    }

    fn place(self, b: &mut Builder, index: Value) -> (Value, Access) {
        let entry = b.int_op_by(Op::And, index, (STACK_ENTRIES - 1).into());
        match self.stack {
            Stack::Shared { offset, .. } => {
                let row = b.int_op_by(Op::IMul, entry, (4 * LANES).into());
                (b.iadd(row, self.start), dwords(offset as i32, 1))
            }
            Stack::Local(object) => {
                (b.int_op_by(Op::Shl, entry, 2), Access { object, ..dwords(0, 1) })
            }
        }
    }
}

/// The offset of the invocation's first entry.
fn lane_start(b: &mut Builder, by_lane: bool) -> Value {
    let index = SystemValue { kind: SystemValueKind::LocalInvocationIndex, ..Default::default() };
    let index = b.emit(match by_lane {
        true => Inst::new(Op::LaneId, Type::B32, &[]),
        false => Inst::new(Op::LoadSystemValue, Type::B32, &[]).with_imm(index),
    });
    let in_first_group = b.int_op_by(Op::Shl, index, 2);
    let (group, lane) =
        (b.int_op_by(Op::UDiv, index, LANES.into()), b.int_op_by(Op::URem, index, LANES.into()));
    let (group, lane) =
        (b.int_op_by(Op::IMul, group, GROUP_BYTES.into()), b.int_op_by(Op::Shl, lane, 2));
    let start = b.or(group, lane);
    if !by_lane {
        return start;
    }
    // Lowering folds this choice.
    let lanes = SystemValue { kind: SystemValueKind::SubgroupSize, ..Default::default() };
    let lanes = b.emit(Inst::new(Op::LoadSystemValue, Type::B32, &[]).with_imm(lanes));
    let is_one_group = b.is(lanes, LANES);
    b.select(is_one_group, in_first_group, start)
}
