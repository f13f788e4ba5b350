//! Lowered IR to AMDGPU LLVM IR text, and that text through `llc` to machine code.
//!
//! [`translate`] needs no LLVM. [`Llc`] runs it as a program and reads its object file.

mod builder;
mod llc;
mod object_file;
mod operand;
mod translate;

pub use llc::Llc;
pub use object_file::Code;
pub use translate::translate;

use wavec_ir::Position;
use wavec_isa::Target;

/// The calling convention of a hardware stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    Compute,
    Local,
    Hull,
    Export,
    /// Legacy or NGG.
    Geometry,
    Vertex,
    /// With the value of `SPI_PS_INPUT_ADDR`, which says what the VGPRs hold.
    Pixel(u16),
}

/// What the main function must say about its shader.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub target: Target,
    pub convention: Convention,
    /// An NGG or merged wave. Its code turns all lanes on, and the IR picks those that have work.
    pub is_merged: bool,
    /// The invocations that share LDS and barriers; one wave's lanes where there is no such group.
    pub workgroup_size: u32,
    pub lds_bytes: u32,
    /// Per lane, for `LoadScratch` and `StoreScratch`.
    pub scratch_bytes: u32,
    /// The first of the two SGPRs that hold the first half of the scratch buffer's descriptor.
    pub scratch_sgpr: u8,
    /// The SGPRs that the main function takes. Unless the wave is merged, its scratch offset follows.
    pub argument_sgprs: u32,
    pub argument_vgprs: u32,
    /// Whether the float mode keeps denormals of 32 bits, and of the other sizes.
    pub keeps_denormals: [bool; 2],
    /// Whether a workgroup may spread over both compute units of a workgroup processor.
    pub workgroup_processor_mode: bool,
    /// Lower register limits than the hardware's, as (SGPRs, VGPRs), to test spilling.
    pub register_limits: Option<(u32, u32)>,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{what} is not supported by the LLVM back end")]
    Unsupported { what: String, position: Position },
    /// There is no `llc` that will do.
    #[error(
        "{0}; the LLVM back end needs `llc` from LLVM {version} or later: install it (on Debian and \
         Ubuntu, the package llvm-{version}), or set {variable} to its path",
        version = Llc::OLDEST_VERSION,
        variable = Llc::VARIABLE
    )]
    MissingTool(String),
    #[error("llc failed: {0}")]
    Failed(String),
    #[error("cannot use the object file from llc: {0}")]
    Object(String),
}
