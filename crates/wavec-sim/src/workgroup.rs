//! Runs the waves of a workgroup.

use crate::device::{Coverage, Device};
use crate::fault::{Fault, FaultKind};
use crate::stage::Stage;
use crate::wave::{Junk, Shader, Wave};

/// What a device keeps from one workgroup to the next.
#[derive(Default)]
pub(crate) struct Launches {}

impl Launches {
    pub fn coverage(&self) -> Vec<Coverage> {
        Vec::new()
    }
}

impl Device {
    /// Starts a dispatch or a draw, with clean caches and a whole step budget.
    pub(crate) fn begin_launch(&mut self) {}

    /// The waves of one workgroup, for the caller to give their first SGPRs, VGPRs and `exec`.
    pub(crate) fn new_waves(&mut self, shader: &Shader, count: usize) -> Result<Vec<Wave>, Fault> {
        let mut junk = Junk(self.options.junk_seed);
        Ok((0..count)
            .map(|index| Wave::new(self.gpu, shader, index, index as u32, &mut junk))
            .collect())
    }

    /// Runs waves that share LDS and barriers to their end.
    pub(crate) fn run_workgroup(
        &mut self,
        _shader: &Shader,
        _waves: &mut [Wave],
        _stage: &mut dyn Stage,
    ) -> Result<(), Fault> {
        Err(FaultKind::Unsupported("instructions".into()).into())
    }
}
