//! The steps into and out of a pixel wave's ordered section.

use super::Selector;
use crate::mir::{Arg, Draft, File, Kind, Traits};
use wavec_ir::{InterlockStep, Value};
use wavec_isa::{Feature, Fields, Generation, Op, Reg};

/// For `s_setreg_b32`: bits 24 and 25 of `MODE`, and the three bits of `POPS_PACKER`.
const PACKER_OF_GFX9: u16 = 1 | 24 << 6 | 1 << 11;
const PACKER: u16 = 25 | 2 << 11;
/// GFX11 waits for the event unless it is told not to.
const AWAIT_EXPORT_READY_GFX12: u16 = 2;
const ORDERED_PS_DONE: u16 = 7;

impl Selector<'_> {
    #[cold]
    pub(super) fn interlock(&mut self, value: Value) {
        let (inst, generation) = (self.ir(value), self.gpu.generation());
        let is_gfx9 = generation == Generation::Gfx9;
        match inst.imm.into() {
            InterlockStep::Await => {
                let event =
                    if generation >= Generation::Gfx12 { AWAIT_EXPORT_READY_GFX12 } else { 0 };
                self.push_in_order(Op::s_wait_event, &[], event);
            }
            InterlockStep::SetPacker => {
                let bits = self.in_sgprs(inst.args[0]);
                self.push_in_order(
                    Op::s_setreg_b32,
                    &[bits],
                    if is_gfx9 { PACKER_OF_GFX9 } else { PACKER },
                );
            }
            InterlockStep::ReadExitingWave => {
                let id = self.define_in(value, File::Scalar);
                let read = Draft::new(Op::s_mov_b32, id, &[Arg::Reg(Reg::POPS_EXITING_WAVE_ID)]);
                self.push(read.with_traits(Traits::EFFECT | Traits::BOUNDARY));
            }
            // After GFX9, a wave that leaves its section wakes those that wait.
            InterlockStep::Sleep => {
                self.push_in_order(Op::s_sleep, &[], if is_gfx9 { 3 } else { u16::MAX })
            }
            InterlockStep::Release if self.nesting.is_outermost() => {
                self.release_later_waves();
                self.split_early_exit();
            }
            InterlockStep::Begin | InterlockStep::End | InterlockStep::Release => {
                self.unsupported(value)
            }
        }
    }

    /// From GFX11 on, the last export completes this.
    pub(super) fn release_later_waves(&mut self) {
        let fence = Draft::pseudo(Kind::Fence, Arg::None, Arg::None);
        self.push(fence.with_traits(Traits::EFFECT | Traits::BOUNDARY | Traits::DEVICE));
        if !self.gpu.has(Feature::ExportReadyEvent) {
            self.push_in_order(Op::s_sendmsg, &[], ORDERED_PS_DONE);
        }
    }

    fn push_in_order(&mut self, op: Op, sources: &[Arg], immediate: u16) {
        let inst = Draft::new(op, Arg::None, sources).with_fields(Fields::Imm(immediate));
        self.push(inst.with_traits(Traits::EFFECT | Traits::BOUNDARY));
    }
}
