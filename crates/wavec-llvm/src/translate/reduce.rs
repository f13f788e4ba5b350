//! Reductions and scans. They run in all lanes, with the identity in those that were inactive.

use wavec_ir::{Flags, Op, Reduction, Scan, Value};
use wavec_isa::Feature;

use super::lanes::Move;
use super::{Translator, float, integer};
use crate::operand::{I64, Operand, int};

const ROW: u32 = 16;

impl Translator<'_> {
    pub(super) fn reduce(&mut self, value: Value) -> Option<Operand> {
        let inst = self.function[value];
        let reduction @ Reduction { op, scan, cluster } = inst.imm.into();
        let data =
            if op.reads_floats() { self.as_float(inst.args[0]) } else { self.bits(inst.args[0]) };
        let identity = Operand::constant(data.ty, reduction.identity(inst.ty)?);
        let data = self.enter_whole_wave(data, identity);
        let result = match scan {
            Scan::Total if cluster == 0 => self.total(op, data, self.lanes())?,
            Scan::Total => self.total(op, data, self.lanes().min(cluster.into()))?,
            scan => self.scan(op, data, identity, scan == Scan::Exclusive)?,
        };
        Some(self.leave_whole_wave(result))
    }

    fn combine(&mut self, op: Op, x: Operand, y: Operand) -> Option<Operand> {
        float::combine(&mut self.b, op, Flags::EXACT, [x, y])
            .or_else(|| integer::combine(&mut self.b, op, x, y))
    }

    fn total(&mut self, op: Op, mut sum: Operand, cluster: u32) -> Option<Operand> {
        for step in 0..cluster.min(2 * ROW).ilog2() {
            let other = self.moved(sum, Move::Xor(1 << step));
            sum = self.combine(op, sum, other)?;
        }
        if cluster < self.lanes() {
            return Some(sum);
        }
        let low = self.read_lane(sum, int(0u8));
        if cluster == 2 * ROW {
            return Some(low);
        }
        let high = self.read_lane(sum, int(2 * ROW));
        self.combine(op, low, high)
    }

    /// Groups of lanes double in size, and the upper half of each takes in the sum of the lower.
    fn scan(
        &mut self,
        op: Op,
        mut sum: Operand,
        identity: Operand,
        excludes: bool,
    ) -> Option<Operand> {
        let (mut half, mut before) = (1, excludes.then_some(identity));
        if self.gpu.has(Feature::Dpp16) {
            while half < ROW {
                let other = self.shifted_in_row(sum, half, identity);
                sum = self.combine(op, other, sum)?;
                half *= 2;
            }
            before = before.map(|_| self.shifted_in_row(sum, 1, identity));
        }
        while half < self.lanes() {
            let lower = match half {
                ..=ROW => self.moved(sum, Move::LastOfLower(half)),
                _ => self.read_lane(sum, int(half - 1)),
            };
            let is_upper = self.own_bit(Operand::constant(I64, !(u64::MAX / ((1 << half) + 1))));
            let taken = self.b.select(is_upper, lower, identity);
            for partial in [&mut sum].into_iter().chain(&mut before) {
                *partial = self.combine(op, taken, *partial)?;
            }
            half *= 2;
        }
        Some(before.unwrap_or(sum))
    }
}
