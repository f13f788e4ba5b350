//! Transform feedback: the checks of its layout, the stores of one vertex, and the legacy way.
//!
//! In the hardware vertex stage, each corner of each primitive has a lane of its own, and the
//! hardware says how many of those fit the buffers and where they go. GFX10 takes this way too.

mod ngg;

pub use ngg::Batch;

use wavec_abi::Ring;
use wavec_ir::{
    Builder, CAPTURE_BUFFERS, Capture, Compare, Flags, Inst, Interface, Io, Op, Stage, Type, Value,
};
use wavec_isa::registers::{
    spi_shader_pgm_rsrc2_vs as rsrc2, vgt_strmout_buffer_config, vgt_strmout_vtx_stride_0,
};

use super::geometry::is_same_output;
use super::handover::{dword, offset};
use super::{end_if, widen_float};
use crate::hardware_stage::SystemSgpr;
use crate::lowering::Lowering;
use crate::{ErrorKind, Result};

/// What `VGT_STRMOUT_VTX_STRIDE` can hold.
const MAX_STRIDE: u32 = 4 * 1023;
/// From one buffer's registers to the next one's.
const REGISTERS_PER_BUFFER: u32 = 4;

/// One of the buffers that a shader writes.
#[derive(Clone, Copy)]
struct Target {
    buffer: u32,
    stream: u8,
    stride: u32,
}

fn targets(interface: &Interface) -> impl Iterator<Item = Target> {
    (0..).zip(interface.capture_strides).filter_map(|(buffer, stride)| {
        let first =
            interface.captures.iter().find(|capture| u32::from(capture.buffer) == buffer)?;
        Some(Target { buffer, stream: first.io.stream, stride })
    })
}

pub fn is_captured(interface: &Interface, io: Io) -> bool {
    interface.captures.iter().any(|capture| is_same_output(capture.io, io))
}

/// `interface` is that of the last stage before the rasteriser.
pub fn check_captures(interface: &Interface) -> Result<()> {
    for &Capture { io, buffer, offset } in &interface.captures {
        let Some(target) = targets(interface).find(|target| target.buffer == buffer.into()) else {
            let message = format!("transform feedback has {CAPTURE_BUFFERS} buffers");
            return Err(ErrorKind::InvalidShader.because(message));
        };
        let stride = target.stride;
        let flaw = match () {
            _ if (offset | stride) % 4 != 0 => "an offset or a stride that is no multiple of 4",
            _ if offset >= stride => "an output past its stride",
            _ if io.stream != target.stream => "outputs of two streams",
            _ if io.stream != 0 && interface.stage != Stage::Geometry => {
                "a stream that only a geometry shader has"
            }
            _ if stride > MAX_STRIDE => {
                let message = format!(
                    "a transform feedback stride of {stride} is past the hardware's {MAX_STRIDE}"
                );
                return Err(ErrorKind::MissingHardware.because(message));
            }
            _ => continue,
        };
        let message = format!("transform feedback buffer {buffer} has {flaw}");
        return Err(ErrorKind::InvalidShader.because(message));
    }
    Ok(())
}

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
