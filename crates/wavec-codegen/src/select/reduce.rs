//! Reductions and scans. They run in all lanes, with the identity in those that were inactive.

use super::Selector;
use super::float::float_opcode;
use super::integer::vector_opcode;
use crate::mir::{Arg, Draft, File, Temp};
use wavec_ir::{Op as Ir, Reduction, Scan, Type, Value};
use wavec_isa::{Dpp16, DppControl, Ds, Encoding, Feature, Fields, Op, Reg};

const ROW: u32 = 16;

/// A reduction under way.
#[derive(Clone, Copy)]
struct Work {
    op: Ir,
    ty: Type,
    identity: u64,
    /// Each lane's result so far.
    sum: Temp,
}

impl Selector<'_> {
    pub(super) fn reduce(&mut self, value: Value) {
        let inst = self.ir(value);
        let reduction @ Reduction { op, scan, cluster } = inst.imm.into();
        let Some(identity) = reduction.identity(inst.ty) else { return self.unsupported(value) };
        let lanes = self.request.target.wave_size.lanes();
        let cluster = if cluster == 0 { lanes } else { lanes.min(cluster.into()) };
        let dwords = inst.ty.dword_count();
        let source = self.held_in_vgprs(inst.args[0]);
        let work = Work { op, ty: inst.ty, identity, sum: self.whole_wave_temp(0, dwords) };

        let active = self.save_exec(self.mask.or_save_exec, Arg::int(-1));
        for index in 0..dwords {
            let (sum, mut identity) = (work.sum.dword(index), self.identity_dword(work, index));
            if matches!(identity, Arg::Literal(_)) && !self.gpu.has(Feature::Vop3Literal) {
                self.push(Draft::new(Op::v_mov_b32, sum, &[identity]));
                identity = sum.into();
            }
            self.push(Draft::new(
                Op::v_cndmask_b32,
                sum,
                &[identity, source.dword(index).into(), active.into()],
            ));
        }
        let total = match scan {
            Scan::Total => self.total(work, cluster),
            Scan::Inclusive => self.inclusive_scan(work),
            Scan::Exclusive => self.exclusive_scan(work),
        };
        self.set_exec(self.mask.mov, &[active.into()]);
        let result = self.define_in(value, total.file);
        self.copy_temp(result, total);
    }

    fn identity_dword(&self, work: Work, index: usize) -> Arg {
        self.constant32((work.identity >> (32 * index)) as u32)
    }

    fn total(&mut self, work: Work, cluster: u32) -> Temp {
        let lanes = self.request.target.wave_size.lanes();
        let butterflies = [
            DppControl::quad_perm([1, 0, 3, 2]),
            DppControl::quad_perm([2, 3, 0, 1]),
            DppControl::RowHalfMirror,
            DppControl::RowMirror,
        ];
        for step in 0..cluster.min(2 * ROW).ilog2() {
            let other = match butterflies.get(step as usize) {
                Some(&control) if self.gpu.has(Feature::Dpp16) => {
                    self.combine_within_rows(work, control);
                    continue;
                }
                None if Op::v_permlanex16_b32.exists_on(self.gpu) => self.end_of_other_row(work),
                _ => self.swizzled(work, 31, 0, 1 << step),
            };
            self.combine(work, other);
        }
        if cluster > 2 * ROW {
            self.combine_lane(work, 0);
        }
        if cluster == lanes { self.lane_of(work.sum, lanes - 1) } else { work.sum }
    }

    /// The sum of lane `(own & keep | set) ^ flip` among each 32 lanes.
    fn swizzled(&mut self, work: Work, keep: u16, set: u16, flip: u16) -> Temp {
        let other = self.whole_wave_temp(1, work.sum.dwords.into());
        let pattern = Fields::Ds(Ds { offset0: keep | set << 5 | flip << 10, ..Ds::default() });
        for index in 0..other.dwords.into() {
            self.push(
                Draft::new(Op::ds_swizzle_b32, other.dword(index), &[work.sum.dword(index).into()])
                    .with_fields(pattern),
            );
        }
        other
    }

    /// Combines one lane's sum into those of all active lanes.
    fn combine_lane(&mut self, work: Work, lane: u32) {
        let mut other = self.lane_of(work.sum, lane);
        if other.dwords > 1 && self.gpu.constant_bus_limit() < 2 {
            let in_vgprs = self.whole_wave_temp(1, other.dwords.into());
            self.copy_temp(in_vgprs, other);
            other = in_vgprs;
        }
        self.combine(work, other);
    }

    fn inclusive_scan(&mut self, work: Work) -> Temp {
        for distance in [1, 2, 4, 8, 16] {
            if distance < 16 && self.gpu.has(Feature::Dpp16) {
                self.combine_within_rows(work, DppControl::RowShr(distance));
                continue;
            }
            // The upper half of each group of lanes takes in the last sum of the lower half.
            let other = match Op::v_permlanex16_b32.exists_on(self.gpu) {
                true => self.end_of_other_row(work),
                false => self.swizzled(
                    work,
                    31 & !(2 * u16::from(distance) - 1),
                    u16::from(distance) - 1,
                    0,
                ),
            };
            self.activate_halves([!(u32::MAX / ((1 << distance) + 1)); 2]);
            self.combine(work, other);
            if distance < 16 {
                self.set_exec(self.mask.mov, &[Arg::int(-1)]);
            }
        }
        if self.mask.dwords == 2 {
            self.activate_halves([0, u32::MAX]);
            self.combine_lane(work, 2 * ROW - 1);
        }
        work.sum
    }

    /// Without DPP: each lane gets the sum of the one before it, by the number of its trailing zeros.
    fn swizzled_down(&mut self, work: Work) -> Temp {
        let shifted = self.whole_wave_temp(2, work.sum.dwords.into());
        (0..shifted.dwords.into())
            .for_each(|index| self.copy(shifted.dword(index), self.identity_dword(work, index)));
        for zeros in 0..4 {
            let other = self.swizzled(work, 31, 0, (2 << zeros) - 1);
            self.activate_halves([(u32::MAX / ((1 << (2 << zeros)) - 1)) << (1 << zeros); 2]);
            for index in 0..shifted.dwords.into() {
                let (into, from) = (shifted.dword(index), other.dword(index));
                self.push(Draft::new(
                    Op::v_mov_b32,
                    into,
                    &[from.into(), Arg::None, Arg::None, into.into()],
                ));
            }
            self.set_exec(self.mask.mov, &[Arg::int(-1)]);
        }
        shifted
    }

    fn exclusive_scan(&mut self, work: Work) -> Temp {
        self.inclusive_scan(work);
        self.set_exec(self.mask.mov, &[Arg::int(-1)]);
        let shifted = if self.gpu.has(Feature::Dpp16) {
            self.moved_within_rows(work, DppControl::RowShr(1))
        } else {
            self.swizzled_down(work)
        };
        for first in (ROW..self.request.target.wave_size.lanes()).step_by(ROW as usize) {
            let carried = self.lane_of(work.sum, first - 1);
            for index in 0..shifted.dwords.into() {
                let into = shifted.dword(index);
                self.push(Draft::new(
                    Op::v_writelane_b32,
                    into,
                    &[carried.dword(index).into(), Arg::int(first as i32), into.into()],
                ));
            }
        }
        shifted
    }

    fn activate_halves(&mut self, halves: [u32; 2]) {
        for (index, bits) in halves.into_iter().enumerate().take(self.mask.dwords) {
            self.push_exec_change(Draft::new(
                Op::s_mov_b32,
                Arg::Reg(Reg::EXEC.offset(index as u32)),
                &[self.constant32(bits)],
            ));
        }
    }

    fn lane_of(&mut self, data: Temp, lane: u32) -> Temp {
        let result = self.out.temp(File::Scalar, data.dwords.into());
        for index in 0..data.dwords.into() {
            self.push(Draft::new(
                Op::v_readlane_b32,
                result.dword(index),
                &[data.dword(index).into(), Arg::int(lane as i32)],
            ));
        }
        result
    }

    /// In each lane, the sum of the last lane of the other row among its 32 lanes.
    fn end_of_other_row(&mut self, work: Work) -> Temp {
        let other = self.whole_wave_temp(1, work.sum.dwords.into());
        for index in 0..other.dwords.into() {
            self.push(Draft::new(
                Op::v_permlanex16_b32,
                other.dword(index),
                &[work.sum.dword(index).into(), Arg::int(-1), Arg::int(-1)],
            ));
        }
        other
    }

    /// Lanes without a source keep the old value of the result, which the last operand keeps alive.
    fn push_keeping_dpp(&mut self, mut inst: Draft, control: DppControl) {
        inst.srcs[3] = inst.defs[0];
        let dpp = Dpp16 { bound_ctrl: false, ..Dpp16::new(control) };
        self.push(Draft { encoding: Encoding::Dpp16, fields: Fields::Dpp16(dpp), ..inst });
    }

    /// Another lane's sum, or the identity where there is no such lane.
    fn moved_within_rows(&mut self, work: Work, control: DppControl) -> Temp {
        let moved = self.whole_wave_temp(1, work.sum.dwords.into());
        for index in 0..moved.dwords.into() {
            let step =
                Draft::new(Op::v_mov_b32, moved.dword(index), &[work.sum.dword(index).into()]);
            let identity = self.identity_dword(work, index);
            if matches!(control, DppControl::RowShr(_)) && identity != Arg::ZERO {
                self.push(Draft::new(Op::v_mov_b32, moved.dword(index), &[identity]));
                self.push_keeping_dpp(step, control);
            } else {
                self.push_dpp(step, control);
            }
        }
        moved
    }

    fn opcode(work: Work) -> Option<Op> {
        float_opcode(work.op, work.ty)
            .or_else(|| vector_opcode(work.op).filter(|_| work.ty == Type::B32))
    }

    fn combine_within_rows(&mut self, work: Work, control: DppControl) {
        match Self::opcode(work).filter(|op| {
            op.exists_on(self.gpu)
                && work.sum.dwords == 1
                && op.format(self.gpu.generation()).is_short_valu()
                && op.has_encoding(Encoding::Dpp16, self.gpu)
        }) {
            Some(op) => {
                self.push_keeping_dpp(Draft::new(op, work.sum, &[work.sum.into(); 2]), control)
            }
            None => {
                let moved = self.moved_within_rows(work, control);
                self.combine(work, moved);
            }
        }
    }

    /// Combines `other` into the sum, touching no VGPRs but whole-wave ones.
    fn combine(&mut self, work: Work, other: Temp) {
        let sum = work.sum;
        if let Some(op) = Self::opcode(work) {
            return self.push(Draft::new(op, sum, &[other.into(), sum.into()]));
        }
        let [a, b] = [other, sum].map(|temp| [0, 1].map(|half| Arg::from(temp.dword(half))));
        let keeps_other = match work.op {
            Ir::UMin => Op::v_cmp_lt_u64,
            Ir::UMax => Op::v_cmp_gt_u64,
            Ir::SMin => Op::v_cmp_lt_i64,
            Ir::SMax => Op::v_cmp_gt_i64,
            Ir::IMul => {
                let cross = self.whole_wave_temp(2, 2);
                self.push(Draft::new(Op::v_mul_hi_u32, cross.dword(0), &[a[0], b[0]]));
                self.push(Draft::new(Op::v_mul_lo_u32, cross.dword(1), &[a[1], b[0]]));
                self.push(Draft::new(Op::v_mul_lo_u32, b[1], &[a[0], b[1]]));
                for part in 0..2 {
                    self.push(Draft::new(
                        Op::v_add_nc_u32,
                        b[1],
                        &[b[1], cross.dword(part).into()],
                    ));
                }
                return self.push(Draft::new(Op::v_mul_lo_u32, b[0], &[a[0], b[0]]));
            }
            op => return self.vector_wide(op, sum, a, b),
        };
        let mask = self.mask_temp();
        self.push(Draft::new(keeps_other, mask, &[other.into(), sum.into()]));
        for half in 0..2 {
            self.push(Draft::new(Op::v_cndmask_b32, b[half], &[b[half], a[half], mask.into()]));
        }
    }
}
