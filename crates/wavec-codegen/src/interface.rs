//! What the code generator is told, and what it gives back.

use wavec_ir::Position;
use wavec_isa::{InstFormat, Target};

/// `s_code_end`, which pads a program.
pub const CODE_END: u32 = 0xbf9f_0000;
/// Debuggers find the end of the instructions by this many.
pub const CODE_END_WORDS: usize = 5;

/// How a wave starts and ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaveKind {
    Compute,
    /// A wave of the hardware vertex stage.
    Vertex,
    /// An NGG or merged wave. Its code turns all lanes on, and the IR picks those that have work.
    Geometry,
    /// Has helper lanes. The IR ends with the exports, of which the last is `done`.
    Pixel,
}

/// The arguments from which the code finds its scratch memory, if it turns out to need any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ScratchSetup {
    /// The first of two SGPRs. They hold the first half of the scratch buffer's descriptor, or with
    /// `indirect` the address of that descriptor.
    pub base_sgpr: u8,
    pub indirect: bool,
    /// The system SGPR with this wave's byte offset.
    pub wave_offset_sgpr: u8,
}

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub target: Target,
    pub kind: WaveKind,
    /// The invocations that share LDS and barriers; one wave's lanes where there is no such group.
    pub workgroup_size: u32,
    pub lds_bytes: u32,
    /// Per lane, for `LoadScratch` and `StoreScratch`. Spills go after it.
    pub scratch_bytes: u32,
    pub scratch: ScratchSetup,
    /// The registers that the hardware writes at launch, used or not.
    pub argument_sgprs: u32,
    pub argument_vgprs: u32,
    /// Whether the float mode keeps 32-bit denormals.
    pub preserves_denormals: bool,
    /// Whether a workgroup may spread over both compute units of a workgroup processor.
    pub workgroup_processor_mode: bool,
    /// Lower register limits than the hardware's, as (SGPRs, VGPRs), to test spilling.
    pub register_limits: Option<(u32, u32)>,
    /// The code is a part that does not end, but runs on into the words after its `code_words`.
    ///
    /// There, the operand of each [`wavec_ir::Op::Leave`] is in its register, no memory access or
    /// export is in flight and no hazard is open, so the next part can start as a fresh wave does.
    /// `exec` is as at the start, less the pixels that were dropped; a [`WaveKind::Geometry`] wave
    /// has all lanes on. A pixel wave that loses all its lanes ends by itself. Other registers,
    /// `m0` included, hold nothing. No part depends on its alignment.
    pub falls_through: bool,
    /// Runs the register allocation checker.
    pub verify: bool,
}

impl Request {
    /// One wave of a compute shader without arguments, LDS or scratch memory, with the checkers on.
    pub fn compute(target: Target) -> Request {
        Request {
            target,
            kind: WaveKind::Compute,
            workgroup_size: target.wave_size.lanes(),
            lds_bytes: 0,
            scratch_bytes: 0,
            scratch: ScratchSetup { base_sgpr: 0, indirect: false, wave_offset_sgpr: 0 },
            argument_sgprs: 0,
            argument_vgprs: 0,
            preserves_denormals: false,
            workgroup_processor_mode: false,
            register_limits: None,
            falls_through: false,
            verify: true,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    pub instructions: u32,
    pub valu: u32,
    pub salu: u32,
    pub vmem: u32,
    pub smem: u32,
    pub branches: u32,
    pub copies: u32,
    pub spilled_sgprs: u32,
    pub spilled_vgprs: u32,
}

impl Statistics {
    /// Counts one instruction.
    #[inline]
    pub fn count(&mut self, format: InstFormat) {
        self.instructions += 1;
        match format {
            InstFormat::Smem => self.smem += 1,
            InstFormat::Sopp | InstFormat::Ds | InstFormat::Ldsdir | InstFormat::Exp => {}
            format if format.is_salu() => self.salu += 1,
            format if format.is_vmem() => self.vmem += 1,
            _ => self.valu += 1,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    /// The instructions, then `s_code_end` padding, then any constant data.
    pub words: Vec<u32>,
    /// How many of the words are instructions.
    pub code_words: usize,
    /// The words that hold a distance in bytes to the constant data. A linker that moves the data
    /// `n` words further from the code adds `4 * n` to each. The data must stay after the code.
    pub constant_references: Vec<u32>,
    /// The word at which each run of instructions with one source position starts.
    pub positions: Vec<(u32, Position)>,
    /// The registers in use, not rounded, and without VCC.
    pub sgprs: u32,
    pub vgprs: u32,
    /// It needs one block of GFX10's shared VGPRs after those that are allocated.
    pub has_shared_vgprs: bool,
    /// Per lane, spills included.
    pub scratch_bytes: u32,
    pub statistics: Statistics,
    /// The text of [`Generator::machine_ir`](crate::Generator::machine_ir), for a caller that keeps it.
    pub mir: Option<String>,
}

impl Code {
    /// The word at which the constant data starts.
    pub fn constant_data_start(&self) -> usize {
        self.code_words + CODE_END_WORDS
    }
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{what} is not supported")]
    Unsupported { what: String, position: Position },
    #[error("the shader needs more {0} at one place than the hardware has")]
    OutOfRegisters(&'static str),
    /// The shader is past one of [`wavec_ir::limits`].
    #[error("{0}")]
    TooLarge(&'static str),
    /// The text of machine IR is malformed.
    #[error("{0}")]
    Text(String),
    /// A fault of the compiler, not of the shader.
    #[error("internal error in code generation: {0}")]
    Internal(String),
}
