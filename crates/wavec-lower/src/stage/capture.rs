//! Transform feedback: the stores of one vertex, and the legacy way.
//!
//! In the hardware vertex stage, each corner of each primitive has a lane of its own, and the
//! hardware says how many of those fit the buffers and where they go. GFX10 takes this way too.

mod ngg;

pub use ngg::Batch;

use wavec_abi::Ring;
use wavec_ir::{Builder, Compare, Flags, Inst, Io, Op, Type, Value};
use wavec_isa::registers::{
    spi_shader_pgm_rsrc2_vs as rsrc2, vgt_strmout_buffer_config, vgt_strmout_vtx_stride_0,
};

use super::handover::{dword, offset};
use super::{end_if, widen_float};
use crate::capture_layout::{Target, targets};
use crate::hardware_stage::SystemSgpr;
use crate::lowering::Lowering;
use crate::shader::is_same_output;

/// From one buffer's registers to the next one's.
const REGISTERS_PER_BUFFER: u32 = 4;

impl Lowering<'_> {
    /// Writes the `outputs` that belong in a buffer, to the vertex number `vertex` from `start` on.
    fn write_vertex(
        &mut self,
        b: &mut Builder,
        target: Target,
        (start, vertex): (Value, u32),
        outputs: &[(Io, Value)],
    ) {
        let buffer = self.ring(b, Ring::Capture(target.buffer));
        for capture in &self.interface.captures {
            let output = outputs.iter().rfind(|(io, _)| is_same_output(*io, capture.io));
            if let Some(&(_, value)) = output.filter(|_| u32::from(capture.buffer) == target.buffer)
            {
                let (value, access) =
                    (widen_float(b, value), dword(vertex * target.stride + capture.offset));
                let flags = Flags::NON_TEMPORAL | Flags::NO_WRAP;
                b.store(Op::StoreBuffer, &[buffer, start, value], access, flags);
            }
        }
    }

    /// The stream whose vertices a copy shader's wave has.
    pub(super) fn given_stream(&mut self, b: &mut Builder) -> Value {
        let config = self.arguments.sgpr(b, SystemSgpr::CaptureConfig);
        b.bit_field(config, 24, 2, false)
    }

    /// In the hardware vertex stage, writes the outputs that have been stored.
    pub(super) fn capture_vertices(&mut self, b: &mut Builder, stream: u8) {
        let own = || targets(self.interface).filter(|target| target.stream == stream);
        let own: Vec<Target> = own().collect();
        if own.is_empty() {
            return;
        }
        let [config, written] = [SystemSgpr::CaptureConfig, SystemSgpr::CapturedVertices]
            .map(|sgpr| self.arguments.sgpr(b, sgpr));
        let (lane, fitting) =
            (b.emit(Inst::new(Op::LaneId, Type::B32, &[])), b.bit_field(config, 16, 7, false));
        let fits = b.icmp(Compare::LT, lane, fitting);
        b.begin_if(fits, Flags::KEEP);
        let outputs = self.outputs.clone();
        for target in own {
            let sgpr = SystemSgpr::CAPTURE_OFFSETS[target.buffer as usize];
            let dwords = self.arguments.sgpr(b, sgpr);
            let [first, passed] = [(dwords, 4), (written, target.stride)]
                .map(|(count, bytes)| b.int_op_by(Op::IMul, count, bytes.into()));
            let wave_start = b.iadd(first, passed);
            let start = offset(b, Some(wave_start), &[(lane, target.stride)]);
            self.write_vertex(b, target, (start, 0), &outputs);

            let registers = &mut self.registers;
            let config = vgt_strmout_buffer_config::STREAM_0_BUFFER_EN.nibble(stream.into());
            for field in [rsrc2::SO_BASE_EN, config] {
                registers.set(field, registers.get(field) | 1 << target.buffer);
            }
            let stride = vgt_strmout_vtx_stride_0::STRIDE.at(REGISTERS_PER_BUFFER * target.buffer);
            registers.set(stride, target.stride / 4);
        }
        end_if(b);
        self.registers.set_flag(rsrc2::SO_EN, true);
    }
}
