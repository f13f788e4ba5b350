//! Lane masks, and fixed moves of data between lanes.

use wavec_isa::{Feature, Op as Instruction};

use super::Translator;
use crate::operand::{I1, I32, Operand, Ty, flag, int};

const DPP_ROW_SHR: u32 = 0x110;
const DPP_ROW_XMASK: u32 = 0x160;
const SWIZZLE_QUAD: u32 = 1 << 15;

/// Which lane each lane reads, among its 32.
#[derive(Clone, Copy)]
pub(super) enum Move {
    /// Two bits for each lane of a quad.
    Quad(u8),
    /// The lane whose number differs by these bits.
    Xor(u32),
    /// In each group of twice this many lanes, the upper half reads the last of the lower half.
    LastOfLower(u32),
}

impl Move {
    pub(super) fn quad(lanes: [u8; 4]) -> Self {
        Self::Quad(lanes.iter().rev().fold(0, |bits, lane| bits << 2 | lane))
    }
}

impl Translator<'_> {
    pub(super) fn mask_type(&self) -> Ty {
        Ty::int(self.lanes())
    }

    pub(super) fn ballot(&mut self, condition: Operand) -> Operand {
        let ty = self.mask_type();
        self.b.call("amdgcn.ballot", &[ty], ty, &[condition])
    }

    /// This lane's bit of a uniform mask.
    pub(super) fn own_bit(&mut self, mask: Operand) -> Operand {
        let mask = self.b.resize(mask, self.mask_type());
        self.b.call("amdgcn.inverse.ballot", &[mask.ty], I1, &[mask])
    }

    pub(super) fn bits_below_lane(&mut self, mask: Operand) -> Operand {
        let (halves, count) = (self.b.dwords(mask), self.lanes() as usize / 32);
        let steps = halves.into_iter().zip(["amdgcn.mbcnt.lo", "amdgcn.mbcnt.hi"]).take(count);
        steps.fold(int(0u8), |sum, (half, name)| self.b.call(name, &[], I32, &[half, sum]))
    }

    pub(super) fn lane_id(&mut self) -> Operand {
        self.bits_below_lane(Operand::constant(self.mask_type(), u64::MAX))
    }

    pub(super) fn read_lane(&mut self, data: Operand, lane: Operand) -> Operand {
        self.b.map_dwords(data, |b, dword| b.apply("amdgcn.readlane", &[dword, lane]))
    }

    pub(super) fn moved(&mut self, data: Operand, how: Move) -> Operand {
        let gpu = self.gpu;
        let swizzle = match how {
            Move::Xor(bits @ 0..4) => {
                return self.moved(data, Move::quad([0, 1, 2, 3].map(|lane| lane ^ bits as u8)));
            }
            Move::Quad(lanes) if gpu.has(Feature::Dpp16) => {
                return self.dpp(data, lanes.into(), None);
            }
            Move::Xor(bits @ 0..16) if gpu.has(Feature::DppRowShare) => {
                return self.dpp(data, DPP_ROW_XMASK + bits, None);
            }
            Move::LastOfLower(16) if Instruction::v_permlanex16_b32.exists_on(gpu) => {
                return self.b.map_dwords(data, |b, dword| {
                    let last = int(u32::MAX);
                    b.apply(
                        "amdgcn.permlanex16",
                        &[dword, dword, last, last, flag(false), flag(false)],
                    )
                });
            }
            Move::Quad(lanes) => SWIZZLE_QUAD | u32::from(lanes),
            // The fields are the bits to keep, to set and to flip.
            Move::Xor(bits) => 31 | bits << 10,
            Move::LastOfLower(half) => 31 & !(2 * half - 1) | (half - 1) << 5,
        };
        self.b.map_dwords(data, |b, dword| {
            b.call("amdgcn.ds.swizzle", &[], I32, &[dword, int(swizzle)])
        })
    }

    /// The data of the lane `distance` below in the same row of 16, or else `filler`.
    pub(super) fn shifted_in_row(
        &mut self,
        data: Operand,
        distance: u32,
        filler: Operand,
    ) -> Operand {
        self.dpp(data, DPP_ROW_SHR + distance, Some(filler))
    }

    fn dpp(&mut self, data: Operand, control: u32, filler: Option<Operand>) -> Operand {
        let mut fillers =
            filler.map(|filler| self.b.dwords(filler)).unwrap_or_default().into_iter();
        self.b.map_dwords(data, |b, dword| {
            let old = fillers.next().unwrap_or(Operand::undef(I32));
            let (all, zero_fills) = (int(15u8), flag(filler.is_none()));
            b.apply("amdgcn.update.dpp", &[old, dword, int(control), all, all, zero_fills])
        })
    }

    /// `data` in the active lanes and `filler` in the others, for work in all lanes.
    pub(super) fn enter_whole_wave(&mut self, data: Operand, filler: Operand) -> Operand {
        let mut fillers = self.b.dwords(filler).into_iter();
        self.b.map_dwords(data, |b, dword| {
            b.apply("amdgcn.set.inactive", &[dword, fillers.next().unwrap_or(dword)])
        })
    }

    pub(super) fn leave_whole_wave(&mut self, data: Operand) -> Operand {
        self.b.map_dwords(data, |b, dword| b.apply("amdgcn.strict.wwm", &[dword]))
    }
}
