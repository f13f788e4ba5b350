//! The ordered section of a fragment shader (POPS).
//!
//! A wave may wait any number of times, but releases later waves exactly once, and after its last
//! wait. Before GFX11 it polls for the wave that it overlaps. The rasteriser is not allowed to put
//! overlapping quads into one wave, so the code needs no loop over them.

use wavec_ir::{
    Builder, Compare, Flags, Function, Inst, Interlock, InterlockStep as Step, Op, Rebuild, Type,
    Value,
};
use wavec_isa::registers::{db_shader_control, pa_sc_shader_control};
use wavec_isa::{Feature, Generation, Quirk};

use super::end_if;
use crate::hardware_stage::SystemSgpr;
use crate::lowering::Lowering;

const WAVE_ID_BITS: u32 = 10;
/// Places in the collision SGPR, whose sign says whether there is an overlap.
const OVERLAPPED_ID_BIT: u32 = 16;
const PACKER_BIT: u32 = 28;

fn step(b: &mut Builder, step: Step, operand: Option<Value>) -> Value {
    let ty = if step == Step::ReadExitingWave { Type::B32 } else { Type::VOID };
    let operand = operand.unwrap_or_else(|| b.u32(0));
    b.emit(Inst::new(Op::Interlock, ty, &[operand]).with_imm(step))
}

impl Lowering<'_> {
    #[cold]
    pub fn interlock(&mut self, r: &mut Rebuild, old: Value) -> Value {
        match Step::from(r.source[old].imm) {
            Step::Begin if self.has(Feature::ExportReadyEvent) => _ = step(r.b, Step::Await, None),
            Step::Begin => self.poll(r.b),
            _ if self.early_release(r.source) == Some(old) => _ = step(r.b, Step::Release, None),
            _ => {}
        }
        Value::NONE
    }

    /// After the shader's own code.
    #[cold]
    pub(super) fn finish_interlock(&mut self, r: &mut Rebuild) {
        if !self.has(Feature::ExportReadyEvent) {
            self.arguments.enable(SystemSgpr::Collision);
        }
        if self.early_release(r.source).is_none() {
            step(r.b, Step::Release, None);
        }
    }

    /// The section's end, if the whole wave passes it after all its waits, and can release there.
    fn early_release(&self, source: &Function) -> Option<Value> {
        let last = source.values().rfind(|&at| source[at].op == Op::Interlock)?;
        let encloses = |at: Value| {
            matches!(source[at].op, Op::If | Op::Block | Op::Loop) && source.end_of(at) > last
        };
        let is_early = !self.has(Feature::ExportReadyEvent)
            && Step::from(source[last].imm) == Step::End
            && !(0..last.0).map(Value).any(encloses);
        is_early.then_some(last)
    }

    fn poll(&mut self, b: &mut Builder) {
        let collision = self.arguments.sgpr(b, SystemSgpr::Collision);
        let overlaps = b.compare_with(Compare::LT.signed(), collision, 0);
        b.begin_if(overlaps, Flags::KEEP);
        // GFX9 has a bit for each of its two packers; later, one bit enables and two choose.
        let is_gfx9 = self.target.generation() == Generation::Gfx9;
        let packer = b.bit_field(collision, PACKER_BIT, if is_gfx9 { 1 } else { 2 }, false);
        let packer = b.int_op_by(Op::Shl, packer, (!is_gfx9).into());
        let packer = b.int_op_by(Op::IAdd, packer, 1);
        step(b, Step::SetPacker, Some(packer));

        let own = b.bit_field(collision, 0, WAVE_ID_BITS, false);
        let mut overlapped = b.bit_field(collision, OVERLAPPED_ID_BIT, WAVE_ID_BITS, false);
        if self.has_quirk(Quirk::OverlappedWaveIdOffByOne) {
            let (has_wrapped, next) =
                (b.icmp(Compare::GT, overlapped, own), b.int_op_by(Op::IAdd, overlapped, 1));
            overlapped = b.select(has_wrapped, next, overlapped);
        }
        // IDs wrap, but none is ahead of this wave's, so count them from just after it.
        let origin = b.not(own);
        let overlapped = b.iadd(overlapped, origin);
        let done = b.begin_loop(&[], Flags::KEEP);
        let exiting = step(b, Step::ReadExitingWave, None);
        let exiting = b.iadd(exiting, origin);
        let has_left = b.icmp(Compare::GT, exiting, overlapped);
        b.break_if(has_left, done);
        step(b, Step::Sleep, None);
        b.end_loop();
        end_if(b);
    }

    pub(super) fn set_interlock_registers(&mut self, interlock: Interlock) {
        use db_shader_control::*;
        let samples = self.state.samples.filter(|_| interlock == Interlock::Sample).unwrap_or(1);
        self.registers.set_flag(PRIMITIVE_ORDERED_PIXEL_SHADER, true);
        if self.has(Feature::ExportReadyEvent) {
            self.registers.set_flag(OVERRIDE_INTRINSIC_RATE_ENABLE, true);
            self.registers.set(OVERRIDE_INTRINSIC_RATE, samples.ilog2());
        } else {
            self.registers.set(POPS_OVERLAP_NUM_SAMPLES, samples.ilog2());
            self.registers.set_flag(pa_sc_shader_control::LOAD_COLLISION_WAVEID, true);
        }
    }
}
