//! Lowered IR to AMD machine code.

mod interface;

pub use interface::{Code, Error, Request, ScratchSetup, Statistics, WaveKind};

use wavec_ir::Function;

/// Generates code for one function at a time and keeps its buffers in between.
#[derive(Default)]
pub struct Generator {}

impl Generator {
    /// `function` must be lowered and have closed loops. It may hold dead instructions.
    pub fn generate(&mut self, _function: &Function, _request: &Request) -> Result<Code, Error> {
        Err(Error::Unsupported { what: "code generation".into(), position: Default::default() })
    }
}
