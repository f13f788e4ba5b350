//! The two code generators, behind one call.

use std::path::Path;

use wavec_codegen::{Code, Generator, Request, ScratchSetup, Statistics, WaveKind};
use wavec_ir::Function;
use wavec_isa::{Feature, Op, OpFlags, Target};
use wavec_llvm::Convention;
use wavec_lower::{HardwareStage, Lowered};

use crate::piece::lds_limits_waves;
use crate::{Error, Options};

/// What turns the lowered shader into machine code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// wavec's own code generator.
    #[default]
    Native,
    /// LLVM's, run once for each hardware shader.
    Llvm(Llc),
}

/// LLVM's code generator, as a program that is known to be new enough.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Llc(wavec_llvm::Llc);

impl Llc {
    /// The program that the environment variable `WAVEC_LLC` names, or else `llc-22` or `llc` on
    /// the `PATH`. This starts it once, so keep the result.
    pub fn find() -> Result<Self, Error> {
        Ok(Self(wavec_llvm::Llc::find()?))
    }

    /// Likewise, for the program at `path`.
    pub fn at(path: impl AsRef<Path>) -> Result<Self, Error> {
        Ok(Self(wavec_llvm::Llc::at(path.as_ref())?))
    }

    /// LLVM's major version.
    pub fn version(&self) -> u32 {
        self.0.version()
    }
}

pub(crate) struct Generated {
    pub code: Code,
    /// If the options ask for it.
    pub llvm_ir: Option<String>,
}

pub(crate) fn generate(
    generator: &mut Generator,
    function: &Function,
    lowered: &Lowered,
    target: Target,
    options: &Options,
) -> Result<Generated, Error> {
    let request = &request(target, lowered, options);
    let mir = options.keep_mir.then(|| generator.machine_ir(function, request)).transpose()?;
    if options.backend == Backend::Native && !options.keep_llvm_ir {
        return Ok(Generated {
            code: Code { mir, ..generator.generate(function, request)? },
            llvm_ir: None,
        });
    }
    let llvm_request = llvm_request(lowered, request);
    let module = wavec_llvm::translate(function, &llvm_request)?;
    let code = match &options.backend {
        Backend::Native => generator.generate(function, request)?,
        Backend::Llvm(llc) => adopt(llc.0.compile(&module, &llvm_request)?, request.target),
    };
    Ok(Generated { code: Code { mir, ..code }, llvm_ir: options.keep_llvm_ir.then_some(module) })
}

fn request(target: Target, lowered: &Lowered, options: &Options) -> Request {
    let wave_offset_sgpr = lowered.launch.scratch_offset_sgpr as u8;
    Request {
        target,
        kind: match lowered.stage {
            HardwareStage::Compute => WaveKind::Compute,
            HardwareStage::Pixel => WaveKind::Pixel,
            stage if stage.is_merged(target.gpu) => WaveKind::Geometry,
            _ => WaveKind::Vertex,
        },
        workgroup_size: lowered.workgroup_size,
        lds_bytes: if lds_limits_waves(lowered) { lowered.lds_bytes } else { 0 },
        scratch_bytes: lowered.scratch_bytes,
        scratch: ScratchSetup { base_sgpr: 0, indirect: false, wave_offset_sgpr },
        argument_sgprs: lowered.arguments[0],
        argument_vgprs: lowered.arguments[1],
        preserves_denormals: lowered.preserves_denormals(),
        workgroup_processor_mode: lowered.workgroup_processor_mode(target),
        register_limits: options.register_limits,
        falls_through: lowered.falls_through,
        verify: options.verify,
    }
}

fn llvm_request(lowered: &Lowered, request: &Request) -> wavec_llvm::Request {
    let is_merged = request.kind == WaveKind::Geometry;
    wavec_llvm::Request {
        target: request.target,
        convention: match lowered.stage {
            HardwareStage::Compute => Convention::Compute,
            HardwareStage::Local => Convention::Local,
            HardwareStage::Hull => Convention::Hull,
            HardwareStage::Export => Convention::Export,
            HardwareStage::Vertex => Convention::Vertex,
            HardwareStage::Pixel => Convention::Pixel(lowered.launch.enabled_vgprs),
            _ => Convention::Geometry,
        },
        is_merged,
        workgroup_size: request.workgroup_size,
        lds_bytes: lowered.lds_bytes,
        scratch_bytes: request.scratch_bytes,
        scratch_sgpr: request.scratch.base_sgpr,
        argument_sgprs: match is_merged {
            true => request.argument_sgprs,
            false => request.scratch.wave_offset_sgpr.into(),
        },
        argument_vgprs: request.argument_vgprs,
        keeps_denormals: [lowered.preserves_denormals(), lowered.preserves_other_denormals()],
        workgroup_processor_mode: request.workgroup_processor_mode,
        register_limits: request.register_limits,
    }
}

/// LLVM's code, counted as ours is.
fn adopt(code: wavec_llvm::Code, target: Target) -> Code {
    let wavec_llvm::Code { spilled_sgprs, spilled_vgprs, scratch_bytes, .. } = code;
    let mut statistics = Statistics { spilled_sgprs, spilled_vgprs, ..Statistics::default() };
    let mut rest = &code.words[..code.code_words];
    while !rest.is_empty() {
        let decoded = wavec_isa::decode(target, rest).map(|(inst, words)| (inst.op, words));
        let (op, words) = decoded.unwrap_or((Op::s_nop, 1));
        statistics.count(op.info().format);
        statistics.branches += u32::from(op.has(OpFlags::BRANCH));
        rest = &rest[words..];
    }
    let has_flat_scratch = scratch_bytes != 0 && target.gpu.has(Feature::GlobalAddressing);
    Code {
        sgprs: code.sgprs.saturating_sub(target.gpu.extra_sgprs(true, has_flat_scratch)),
        vgprs: code.vgprs,
        code_words: code.code_words,
        words: code.words,
        scratch_bytes,
        statistics,
        ..Code::default()
    }
}
