//! Votes, ballots, shuffles and clocks.

use wavec_ir::{Op, Value};
use wavec_isa::{Generation, Op as Instruction};

use super::Translator;
use super::lanes::Move;
use crate::operand::{I32, I64, Operand, flag, int};

const GET_REAL_TIME: u32 = 0x83;

impl Translator<'_> {
    pub(super) fn subgroup(&mut self, value: Value) -> Option<Operand> {
        let inst = self.function[value];
        let mut operands = [Operand::VOID; 2];
        for (operand, &source) in operands.iter_mut().zip(self.function.args(value)) {
            *operand = self.bits(source);
        }
        let [data, lane] = operands;
        let is_uniform = |index: usize| !self.divergence.is_divergent(inst.args[index]);
        Some(match inst.op {
            Op::LaneId => self.lane_id(),
            Op::BitsBelowLane => self.bits_below_lane(data),
            Op::InverseBallot => self.own_bit(data),
            Op::FirstLanes => {
                let count = self.b.binary_by("lshr", data, 16);
                let (count, own) = (self.b.binary_by("and", count, 0x7f), self.lane_id());
                self.b.compare("icmp ult", own, count)
            }
            Op::Ballot => {
                let mask = self.ballot(data);
                self.b.resize(mask, I64)
            }
            Op::VoteAny => {
                let mask = self.ballot(data);
                self.b.is_nonzero(mask)
            }
            Op::Elect => {
                let active = self.ballot(flag(true));
                let before = self.bits_below_lane(active);
                self.b.compare("icmp eq", before, int(0u8))
            }
            Op::Clock => self.clock(inst.imm == 1),
            Op::ReadFirstLane => {
                self.b.map_dwords(data, |b, dword| b.apply("amdgcn.readfirstlane", &[dword]))
            }
            Op::ReadLane | Op::Shuffle | Op::ShuffleXor | Op::QuadSwizzle if is_uniform(0) => data,
            Op::ReadLane => self.read_lane(data, lane),
            Op::Shuffle if is_uniform(1) => self.read_lane(data, lane),
            Op::Shuffle => self.shuffle(data, lane),
            Op::ShuffleXor => match inst.imm as u32 & (self.lanes() - 1) {
                bits @ 0..32 => self.moved_apart(data, Move::Xor(bits)),
                bits => {
                    let own = self.lane_id();
                    let lane = self.b.binary("xor", own, int(bits));
                    self.shuffle(data, lane)
                }
            },
            Op::QuadSwizzle => self.moved_apart(data, Move::Quad(inst.imm as u8)),
            _ => return None,
        })
    }

    /// LLVM 22 would fold the move into opcodes on which DPP takes the wrong source.
    fn moved_apart(&mut self, data: Operand, how: Move) -> Operand {
        let moved = self.moved(data, how);
        self.b.pin(moved)
    }

    fn clock(&mut self, of_device: bool) -> Operand {
        match self.gpu.generation() {
            generation if !of_device || generation < Generation::Gfx8 => {
                self.b.call("readcyclecounter", &[], I64, &[])
            }
            generation if generation < Generation::Gfx11 => {
                self.b.call("amdgcn.s.memrealtime", &[], I64, &[])
            }
            _ => self.b.call("amdgcn.s.sendmsg.rtn", &[I64], I64, &[int(GET_REAL_TIME)]),
        }
    }

    fn shuffle(&mut self, data: Operand, lane: Operand) -> Operand {
        if !Instruction::ds_bpermute_b32.exists_on(self.gpu) {
            return self.shuffle_lane_by_lane(data, lane, flag(true), data);
        }
        let address = self.b.binary_by("shl", lane, 2);
        let near = self.permute(data, address);
        // On GFX10 and GFX11 the instruction stays within 32 lanes.
        if self.lanes() == 32 || !self.gpu.is_between(Generation::Gfx10, Generation::Gfx11_5) {
            return near;
        }
        let own = self.lane_id();
        let distance = self.b.binary("xor", own, lane);
        let is_far = self.b.compare("icmp uge", distance, int(32u8));
        if !Instruction::v_permlane64_b32.exists_on(self.gpu) {
            return self.shuffle_lane_by_lane(data, lane, is_far, near);
        }
        let [data, address] = [data, address]
            .map(|value| self.enter_whole_wave(value, Operand::constant(value.ty, 0)));
        let exchanged = self.b.map_dwords(data, |b, dword| b.apply("amdgcn.permlane64", &[dword]));
        let far = self.permute(exchanged, address);
        let far = self.leave_whole_wave(far);
        self.b.select(is_far, far, near)
    }

    fn permute(&mut self, data: Operand, address: Operand) -> Operand {
        self.b
            .map_dwords(data, |b, dword| b.call("amdgcn.ds.bpermute", &[], I32, &[address, dword]))
    }

    /// Serves the lanes where `waits` holds by a uniform loop, one source lane at a time. The others
    /// keep `known`.
    fn shuffle_lane_by_lane(
        &mut self,
        data: Operand,
        lane: Operand,
        waits: Operand,
        known: Operand,
    ) -> Operand {
        let all_waiting = self.ballot(waits);
        let [header, body, end] = [(); 3].map(|()| self.b.label());
        let [waiting, result] = [all_waiting.ty, data.ty].map(|ty| self.b.phi(header, ty));
        self.b.feed(header, &[all_waiting, known]);
        self.b.jump(header);
        self.b.start(header);
        let goes_on = self.b.is_nonzero(waiting);
        self.b.branch(goes_on, body, end);

        self.b.start(body);
        let first = self.b.apply("cttz", &[waiting, flag(true)]);
        let first = self.b.resize(first, I32);
        let source = self.read_lane(lane, first);
        let (read, is_served) =
            (self.read_lane(data, source), self.b.compare("icmp eq", lane, source));
        let served = self.ballot(is_served);
        let others = self.b.not(served);
        let next = [self.b.binary("and", waiting, others), self.b.select(is_served, read, result)];
        self.b.feed(header, &next);
        self.b.jump(header);
        self.b.start(end);
        result
    }
}
