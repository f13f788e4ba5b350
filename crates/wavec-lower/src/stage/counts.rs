//! Counts of generated primitives, for queries. The hardware sees only what an NGG shader exports,
//! which lacks the culled primitives and all streams but the first.
//!
//! They are the last thing that a wave does, so that no export waits for them.

use wavec_abi::Ring;
use wavec_ir::{Access, AtomicOp, Builder, Compare, Flags, Inst, Op, Type, Value};

use super::end_if;
use crate::hardware_stage::SystemSgpr;
use crate::lowering::Lowering;

const COUNT_BYTES: u8 = 8;

impl Lowering<'_> {
    /// Without a geometry shader, they are those that the wave started with.
    #[cold]
    pub fn count_given_primitives(&mut self, b: &mut Builder) {
        let wave = self.arguments.sgpr(b, SystemSgpr::MergedWaveInfo);
        let count = b.bit_field(wave, 8, 8, false);
        self.add_to_count(b, 0, count);
    }

    /// One for each lane where `exists` holds.
    #[cold]
    pub(super) fn count_primitives(&mut self, b: &mut Builder, stream: u8, exists: Value) {
        let lanes = b.emit(Inst::new(Op::Ballot, Type::B64, &[exists]));
        let count = b.emit(Inst::new(Op::BitCount, Type::B32, &[lanes]));
        self.add_to_count(b, stream, count);
    }

    fn add_to_count(&mut self, b: &mut Builder, stream: u8, count: Value) {
        let lane = b.emit(Inst::new(Op::LaneId, Type::B32, &[]));
        let is_first = b.compare_with(Compare::EQ, lane, 0);
        b.begin_if(is_first, Flags::KEEP);
        let (counts, zero) = (self.ring(b, Ring::PrimitiveCounts), b.u32(0));
        let access = Access {
            offset: (stream * COUNT_BYTES).into(),
            bytes: COUNT_BYTES,
            align_log2: COUNT_BYTES.ilog2() as u8,
            atomic: AtomicOp::Add,
            object: Access::UNKNOWN_OBJECT,
        };
        let operands = [counts, zero, b.pack64(count, zero)];
        let add = Inst::new(Op::AtomicBuffer, Type::B64, &[]).with_flags(Flags::NO_WRAP);
        b.emit_many(add.with_imm(access), &operands);
        end_if(b);
    }
}
