//! The passes, in order.

use crate::{Error, ErrorKind, Options, Pipeline, PipelineState, StageInput};

/// Compiles pipelines. It keeps its buffers from one to the next, never its results, so make one
/// for each thread and reuse it.
#[derive(Default)]
pub struct Compiler {
    _buffers: (),
}

impl Compiler {
    pub fn new() -> Self {
        Self::default()
    }

    /// Compiles the shaders of one pipeline, given in any order.
    pub fn compile(
        &mut self,
        _stages: &[StageInput<'_>],
        _state: &PipelineState,
        _options: &Options,
    ) -> Result<Pipeline, Error> {
        Err(Error::new(ErrorKind::Unimplemented, "this build has no code generator"))
    }
}
