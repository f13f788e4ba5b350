//! SPIR-V to IR.

mod error;
mod lines;
mod summary;
mod words;

pub use error::{Error, ErrorKind};
pub use lines::{LineTable, SourceLine};
pub use summary::{ConstantKind, EntryPoint, SpecConstant, Summary, summarize};

use wavec_ir::{Builder, Function, Interface, Stage};

/// Which entry point to read, and how to specialise it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request<'a> {
    /// Considers only the entry points of this stage.
    pub stage: Option<Stage>,
    /// Without a name: the only entry point, or else the one named `main`.
    pub entry_point: Option<&'a str>,
    /// Each `SpecId` with the bits of its value.
    pub specialization: &'a [(u32, u64)],
}

/// Reads one module at a time and keeps its buffers in between.
#[derive(Default)]
pub struct Reader {}

impl Reader {
    /// Overwrites `function` and `interface` with one entry point of the module in `words`.
    pub fn read(
        &mut self,
        words: &[u32],
        _request: &Request,
        _builder: &mut Builder,
        _function: &mut Function,
        _interface: &mut Interface,
    ) -> Result<(), Error> {
        Err(error::unsupported("translation").locate(words))
    }
}
