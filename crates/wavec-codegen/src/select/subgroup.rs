//! Votes, ballots, and moving data between lanes.

use super::Selector;
use crate::WaveKind;
use crate::mir::{Arg, Draft, File, Kind, Program, Temp, Traits};
use smallvec::SmallVec;
use wavec_ir::{Op as Ir, Value};
use wavec_isa::{
    Dpp16, DppControl, Ds, Encoding, Feature, Fields, Generation, InstFormat, Modifiers, Op,
};

/// `s_getreg_b32`'s name for the 20 bits of the shader cycle counter.
const SHADER_CYCLES: u16 = 19 << 11 | 29;

const GET_REAL_TIME: u16 = 0x83;

const LANE_MOVES_KEPT: usize = 16;

/// The latest `v_mov_b32`s with DPP that their one user could do itself: the value that each gives,
/// and its index.
#[derive(Default)]
pub(super) struct LaneMoves(SmallVec<[(Value, u32); 4]>);

impl LaneMoves {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Selector<'_> {
    pub(super) fn subgroup(&mut self, value: Value) {
        let inst = self.ir(value);
        let [a, b, _] = inst.args;
        match inst.op {
            Ir::LaneId => {
                let lane = self.bits_below_lane([Arg::int(-1); 2], Arg::ZERO);
                self.alias(value, lane);
            }
            Ir::BitsBelowLane => {
                let count = self.bits_below_lane([0, 1].map(|half| self.dword(a, half)), Arg::ZERO);
                self.alias(value, count);
            }
            Ir::InverseBallot => {
                let result = self.define(value);
                (0..self.mask.dwords)
                    .for_each(|half| self.copy(result.dword(half), self.dword(a, half)));
            }
            Ir::FirstLanes => {
                let op = if self.mask.dwords == 1 { Op::s_bfe_u32 } else { Op::s_bfe_u64 };
                let lanes = self.mask_op(op, &[Arg::int(-1), self.dword(a, 0)]);
                self.alias(value, lanes);
            }
            Ir::Ballot => {
                let lanes = match self.lanes_where(a) {
                    Arg::EXEC => self.mask_op(self.mask.mov, &[Arg::EXEC]),
                    lanes => lanes,
                };
                let result = self.define(value);
                self.copy_mask(result.slice(0, self.mask.dwords), lanes);
                if self.mask.dwords == 1 {
                    self.copy(result.dword(1), Arg::ZERO);
                }
            }
            Ir::VoteAny => self.mask_from_scc(value),
            Ir::Elect if self.request.kind == WaveKind::Compute && !self.lanes_wait_from(0) => {
                let first = self.mask_op(self.mask.mov, &[Arg::int(1)]);
                self.alias(value, first);
            }
            Ir::Elect => {
                let first = self.salu(self.mask.first_one, &[Arg::EXEC]);
                let elected = self.mask_op(self.mask.shift_left, &[Arg::int(1), first]);
                self.alias(value, elected);
            }
            Ir::Clock => self.clock(value),
            Ir::ReadFirstLane => self.copy_unchanged(value, a),
            _ if !self.divergence.is_divergent(a) => self.copy_unchanged(value, a),
            Ir::ReadLane => self.read_lane(value, a, b),
            Ir::Shuffle if !self.divergence.is_divergent(b) => self.read_lane(value, a, b),
            Ir::Shuffle => {
                let lane = self.in_vgprs(b);
                self.shuffle(value, lane);
            }
            Ir::ShuffleXor => self.shuffle_xor(
                value,
                inst.imm as u8 & (self.request.target.wave_size.lanes() - 1) as u8,
            ),
            _ => self.permute(value, DppControl::QuadPerm(inst.imm as u8)),
        }
    }

    fn copy_unchanged(&mut self, value: Value, source: Value) {
        let result = self.define(value);
        self.copy_value(result, source);
    }

    pub(super) fn bits_below_lane(&mut self, mask: [Arg; 2], addend: Arg) -> Arg {
        let low = self.valu(Op::v_mbcnt_lo_u32_b32, &[mask[0], addend]);
        if self.mask.dwords == 1 { low } else { self.valu(Op::v_mbcnt_hi_u32_b32, &[mask[1], low]) }
    }

    fn clock(&mut self, value: Value) {
        let (result, generation) = (self.define(value), self.gpu.generation());
        let read = match self.ir(value).imm {
            0 if generation >= Generation::Gfx10_3 => {
                self.copy(result.dword(1), Arg::ZERO);
                Draft::new(Op::s_getreg_b32, result.dword(0), &[])
                    .with_fields(Fields::Imm(SHADER_CYCLES))
            }
            1 if generation >= Generation::Gfx11 => Draft::new(Op::s_sendmsg_rtn_b64, result, &[])
                .with_fields(Fields::Imm(GET_REAL_TIME)),
            1 if generation >= Generation::Gfx8 => Draft::new(Op::s_memrealtime, result, &[]),
            _ => Draft::new(Op::s_memtime, result, &[]),
        };
        self.push(read.with_traits(Traits::EFFECT | Traits::BOUNDARY));
    }

    fn read_lane(&mut self, value: Value, data: Value, lane: Value) {
        let lane = self
            .constant_of(lane)
            .map_or_else(|| self.in_sgprs(lane), |lane| Arg::int(lane as i32 & 63));
        let (data, result) = (self.in_vgprs(data), self.define_in(value, File::Scalar));
        for index in 0..data.dwords.into() {
            self.push(Draft::new(
                Op::v_readlane_b32,
                result.dword(index),
                &[data.dword(index).into(), lane],
            ));
        }
    }

    fn permute(&mut self, value: Value, control: DppControl) {
        let (data, result) =
            (self.in_vgprs(self.ir(value).args[0]), self.define_in(value, File::Vector));
        self.move_between_lanes(result, data, control);
        let last = self.out.insts.len() - 1;
        let is_dpp = self.out.details(&self.out.insts[last]).encoding == Encoding::Dpp16;
        if is_dpp && result.dwords == 1 && self.uses.count(value) == 1 {
            if self.lane_moves.0.len() == LANE_MOVES_KEPT {
                self.lane_moves.0.remove(0);
            }
            self.lane_moves.0.push((value, last as u32));
        }
    }

    /// Lets an instruction read another lane's operand itself. The lanes that run must be those of
    /// the move, as an idle lane reads as 0.
    pub(super) fn absorb_lane_move(&mut self, inst: &mut Draft) {
        let (block_start, reusable) = (self.block().start, &self.reusable);
        let moves = &mut self.lane_moves.0;
        moves.retain(|&mut (value, index)| reusable.has_same_lanes(value) && index >= block_start);
        let [first, second, third, _] = inst.srcs;
        let moves = self.lane_moves.0.iter().map(|&(_, index)| self.selected(index as usize));
        let Some(moved) = moves.rev().find(|moved| [first, second].contains(&moved.defs[0])) else {
            return;
        };
        let (op, other) = match moved.defs[0] == first {
            true => (Some(inst.op), second),
            false => (inst.op.swapped(), first),
        };
        let is_short = |op: &Op| {
            op.exists_on(self.gpu)
                && op.has_encoding(Encoding::Dpp16, self.gpu)
                && !op.misplaces_dpp(self.gpu)
                && op.format(self.gpu.generation()) == InstFormat::Vop2
        };
        let is_plain = inst.encoding == Encoding::Native && inst.mods == Modifiers::NONE;
        let has_two_vgprs = other.is_vector() && third == Arg::None && inst.defs[1] == Arg::None;
        if let Some(op) = op.filter(is_short).filter(|_| is_plain && has_two_vgprs) {
            (inst.op, inst.srcs[0], inst.srcs[1]) = (op, moved.srcs[0], other);
            (inst.encoding, inst.fields) = (moved.encoding, moved.fields);
        }
    }

    /// A permutation within quads or, for `RowXmask`, within 32 lanes.
    pub(super) fn move_between_lanes(&mut self, to: Temp, from: Temp, control: DppControl) {
        let swizzle = match control {
            DppControl::QuadPerm(lanes) if !self.gpu.has(Feature::Dpp16) => {
                Some(1 << 15 | u16::from(lanes))
            }
            DppControl::RowXmask(bits) if bits >= 16 || !self.gpu.has(Feature::DppRowShare) => {
                Some(u16::from(bits) << 10 | 31)
            }
            _ => None,
        };
        for index in 0..to.dwords.into() {
            let step = Draft::new(Op::v_mov_b32, to.dword(index), &[from.dword(index).into()]);
            match swizzle {
                Some(offset0) => self.push(
                    Draft { op: Op::ds_swizzle_b32, ..step }
                        .with_fields(Fields::Ds(Ds { offset0, ..Ds::default() })),
                ),
                None => self.push_dpp(step, control),
            }
        }
    }

    fn shuffle_xor(&mut self, value: Value, bits: u8) {
        match bits {
            0..4 => {
                self.permute(value, DppControl::quad_perm([0, 1, 2, 3].map(|lane| lane ^ bits)))
            }
            4..32 => self.permute(value, DppControl::RowXmask(bits)),
            _ => {
                let own = self.bits_below_lane([Arg::int(-1); 2], Arg::ZERO);
                let lane = self.valu(Op::v_xor_b32, &[Arg::int(bits.into()), own]);
                let lane = self.dword_in_vgpr(lane);
                self.shuffle(value, lane);
            }
        }
    }

    fn shuffle(&mut self, value: Value, lane: Temp) {
        let data = self.in_vgprs(self.ir(value).args[0]);
        let result = self.define_in(value, File::Vector);
        let waiting = self.mask_temp();
        if !Op::ds_bpermute_b32.exists_on(self.gpu) {
            self.push(Draft::pseudo(Kind::Define, result, Arg::None));
            self.push(Draft::new(self.mask.mov, waiting, &[Arg::EXEC]));
            return self.shuffle_lane_by_lane(result, data, lane, waiting);
        }
        let address = self.valu(Op::v_lshlrev_b32, &[Arg::int(2), lane.into()]);
        for index in 0..data.dwords.into() {
            self.push(Draft::new(
                Op::ds_bpermute_b32,
                result.dword(index),
                &[address, data.dword(index).into()],
            ));
        }
        // On GFX10 and GFX11 the instruction stays within 32 lanes.
        if self.mask.dwords == 2 && self.gpu.is_between(Generation::Gfx10, Generation::Gfx11_5) {
            let own = self.bits_below_lane([Arg::int(-1); 2], Arg::ZERO);
            let distance = self.valu(Op::v_xor_b32, &[own, lane.into()]);
            self.push(Draft::new(Op::v_cmp_le_u32, waiting, &[Arg::int(32), distance]));
            // Linking parts would move the shared VGPRs, and only compute shaders have none.
            if Op::v_permlane64_b32.exists_on(self.gpu) || self.request.kind == WaveKind::Compute {
                return self.shuffle_across_halves(result, data, address, waiting);
            }
            self.shuffle_lane_by_lane(result, data, lane, waiting);
        }
    }

    /// Serves the `waiting` lanes from a copy of the data whose halves are exchanged.
    fn shuffle_across_halves(&mut self, result: Temp, data: Temp, address: Arg, waiting: Temp) {
        for index in 0..data.dwords.into() {
            let (held, exchanged) = (
                [0; 2].map(|_| self.out.unspillable_temp(File::Vector, 1)),
                self.whole_wave_temp(0, 1),
            );
            self.copy(held[0], data.dword(index).into());
            self.copy(held[1], address);
            let active = self.save_exec(self.mask.or_save_exec, Arg::int(-1));
            self.exchange_halves(exchanged, held[0]);
            self.push(Draft::new(
                Op::ds_bpermute_b32,
                exchanged,
                &[held[1].into(), exchanged.into()],
            ));
            self.set_exec(self.mask.mov, &[active.into()]);
            let into = result.dword(index);
            self.push(Draft::new(
                Op::v_cndmask_b32,
                into,
                &[into.into(), exchanged.into(), waiting.into()],
            ));
        }
    }

    /// All lanes must be active. GFX10 has no instruction for it, but VGPRs that both halves see.
    fn exchange_halves(&mut self, to: Temp, from: Temp) {
        if Op::v_permlane64_b32.exists_on(self.gpu) {
            return self.push(Draft::new(Op::v_permlane64_b32, to, &[from.into()]));
        }
        self.out.has_shared_vgprs = true;
        let [low, high] = [0, 1].map(|half| Arg::Reg(Program::SHARED_VGPRS.offset(half)));
        for (shared, row_mask) in [(low, 0b0011), (high, 0b1100)] {
            let dpp = Dpp16 { row_mask, ..Dpp16::new(DppControl::quad_perm([0, 1, 2, 3])) };
            let write =
                Draft::new(Op::v_mov_b32, shared, &[from.into()]).with_fields(Fields::Dpp16(dpp));
            self.push(Draft { encoding: Encoding::Dpp16, ..write.with_traits(Traits::EFFECT) });
        }
        let is_high = self.mask_op(Op::s_bfm_b64, &[Arg::int(32), Arg::int(32)]);
        self.push(
            Draft::new(Op::v_cndmask_b32, to, &[high, low, is_high]).with_traits(Traits::EFFECT),
        );
    }

    /// Serves the `waiting` lanes by a loop, one source lane at a time.
    fn shuffle_lane_by_lane(&mut self, result: Temp, data: Temp, lane: Temp, waiting: Temp) {
        let [header, end] = [self.label(), self.label()];
        self.push(Draft::new(self.mask.differs, Arg::None, &[waiting.into(), Arg::ZERO]));
        self.branch(Kind::Branch, Op::s_cbranch_scc0, end);
        self.block().lane_successors[1] = Some(end);
        self.fall_into(header);
        self.block().loop_end = Some(end);

        let (first, source, served) =
            (self.salu(self.mask.first_one, &[waiting.into()]), self.sgpr(), self.mask_temp());
        self.push(Draft::new(Op::v_readlane_b32, source, &[lane.into(), first]));
        self.push(Draft::new(Op::v_cmp_eq_u32, served, &[source.into(), lane.into()]));
        for index in 0..data.dwords.into() {
            let (dword, into) = (self.sgpr(), result.dword(index));
            self.push(Draft::new(
                Op::v_readlane_b32,
                dword,
                &[data.dword(index).into(), source.into()],
            ));
            self.push_valu(Draft::new(
                Op::v_cndmask_b32,
                into,
                &[into.into(), dword.into(), served.into()],
            ));
        }
        self.push(
            Draft::new(self.mask.and_not, waiting, &[waiting.into(), served.into()])
                .with_traits(Traits::EFFECT),
        );
        self.branch(Kind::Branch, Op::s_cbranch_scc1, header);
        self.block().lane_successors[1] = Some(header);
        self.fall_into(end);
    }
}
