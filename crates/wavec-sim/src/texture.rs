//! The texture unit.

pub mod codec;
mod layout;

pub use layout::{ImageLayout, expand_fmask};

use wavec_isa::Inst;

use crate::coherence::Port;
use crate::fault::FaultKind;
use crate::wave::Wave;

/// Executes an image instruction for the lanes of `exec`. Its waits are already checked, and its
/// registers are within the allocation.
pub(crate) fn execute(inst: &Inst, _wave: &mut Wave, _port: &mut Port) -> Result<(), FaultKind> {
    Err(FaultKind::Unsupported(inst.op.to_string()))
}
