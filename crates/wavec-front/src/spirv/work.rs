//! The limits on what reading one module may cost.

use super::error::{Fault, Result, past_limit};
use wavec_ir::limits;

/// The operations so far, with calls inlined.
#[derive(Default)]
pub(super) struct Work(u32);

impl Work {
    #[inline]
    pub fn spend(&mut self, operations: u32) -> Result<()> {
        self.0 = self.0.saturating_add(operations);
        if self.0 > limits::READING_WORK { Err(too_much_work()) } else { Ok(()) }
    }
}

#[cold]
pub(super) fn too_much_work() -> Fault {
    past_limit(format_args!(
        "with its calls inlined, the shader is past the limit of {} operations",
        limits::READING_WORK
    ))
}

pub(super) fn too_deep() -> Fault {
    past_limit(format_args!("constructs and calls are nested more than {} deep", limits::NESTING))
}
