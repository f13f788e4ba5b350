//! The buffers that transform feedback writes, and the checks of their layout.

use wavec_ir::{CAPTURE_BUFFERS, Capture, Interface, Io, Stage};

use crate::shader::is_same_output;
use crate::{ErrorKind, Result};

/// What `VGT_STRMOUT_VTX_STRIDE` can hold.
const MAX_STRIDE: u32 = 4 * 1023;

/// One of the buffers that a shader writes.
#[derive(Clone, Copy)]
pub struct Target {
    pub buffer: u32,
    pub stream: u8,
    pub stride: u32,
}

pub fn targets(interface: &Interface) -> impl Iterator<Item = Target> {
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
