//! Numbers the lanes of a workgroup that have something to export, without gaps and in order.
//!
//! Each wave counts its own from a ballot and tells the others in one byte of LDS. One
//! multiplication then gives every sum of the first so many bytes.

use wavec_ir::{Access, Builder, Flags, Inst, Op, Type, Value};

use crate::hardware_stage::SystemSgpr;
use crate::lowering::Lowering;
use crate::stage::handover::{dword, meet};

pub struct Compacted {
    /// The survivors before this lane.
    pub index: Value,
    /// All survivors; uniform.
    pub count: Value,
}

impl Lowering<'_> {
    /// Every lane of the workgroup, which has at most `most_lanes` and never more than 256, must
    /// get here. It is also a barrier for LDS.
    pub fn compact(&mut self, b: &mut Builder, survives: Value, most_lanes: u32) -> Compacted {
        let mask = b.emit(Inst::new(Op::Ballot, Type::B64, &[survives]));
        let [own, below] =
            [Op::BitCount, Op::BitsBelowLane].map(|op| b.emit(Inst::new(op, Type::B32, &[mask])));
        let most_waves = most_lanes.div_ceil(self.target.wave_size.lanes());
        if most_waves == 1 {
            meet(b);
            return Compacted { index: below, count: own };
        }
        let start = self.reserve_lds(most_waves.next_multiple_of(4));
        let info = self.arguments.sgpr(b, SystemSgpr::MergedWaveInfo);
        let (wave, waves) = (b.bit_field(info, 24, 4, false), b.bit_field(info, 28, 4, false));
        let is_first = b.emit(Inst::new(Op::Elect, Type::BOOL, &[]));
        b.begin_if(is_first, Flags::KEEP);
        let byte = Access { bytes: 1, align_log2: 0, ..dword(start) };
        b.store(Op::StoreShared, &[wave, own], byte, Flags::NO_WRAP);
        b.end_if();
        meet(b);

        let load = |b: &mut Builder, offset: u32| {
            let zero = b.u32(0);
            let word = b.load(Op::LoadShared, &[zero], dword(start + offset), Flags::NO_WRAP);
            b.emit(Inst::new(Op::ReadFirstLane, Type::B32, &[word]))
        };
        let mut counts = load(b, 0);
        if most_waves > 4 {
            let high = load(b, 4);
            counts = b.pack64(counts, high);
        }
        // Byte n is the sum of those before it. The junk of waves that were not launched lies
        // above, and only the sum of all can overflow a byte.
        let factor = 0x0101_0101_0101_0100 & b.ty(counts).mask();
        let sums = b.int_op_by(Op::IMul, counts, factor);
        let last = b.int_op_by(Op::ISub, waves, 1);
        let [before, before_last, in_last] =
            [(sums, wave), (sums, last), (counts, last)].map(|(bytes, number)| {
                let bit = b.int_op_by(Op::Shl, number, 3);
                let moved = b.ushr(bytes, bit);
                let low = b.extract(moved, 0);
                b.int_op_by(Op::And, low, 0xff)
            });
        Compacted { index: b.iadd(below, before), count: b.iadd(before_last, in_last) }
    }

    /// Sets LDS aside after all that is in use, and returns where it starts.
    pub fn reserve_lds(&mut self, bytes: u32) -> u32 {
        let start = self.lds_bytes.next_multiple_of(4);
        self.lds_bytes = start + bytes;
        start
    }
}
