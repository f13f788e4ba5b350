//! What a compilation is given.

use wavec_abi::{Abi, Stage};
use wavec_isa::Gpu;

/// The value of a specialisation constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Specialization {
    /// The constant's `SpecId`.
    pub id: u32,
    /// Its bits, of which a narrower type takes the lowest. Any but zero is `true`.
    pub bits: u64,
}

impl Specialization {
    pub fn new(id: u32, bits: u64) -> Self {
        Self { id, bits }
    }
}

/// A shader, in one of the forms that the compiler reads.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ShaderCode<'a> {
    /// The words of a SPIR-V module.
    Spirv(&'a [u32]),
    /// The text of a TGSI shader. It makes [`Options::abi`] OpenGL's.
    Tgsi(&'a str),
}

impl<'a> ShaderCode<'a> {
    /// The module, if this is SPIR-V.
    pub fn spirv(self) -> Option<&'a [u32]> {
        match self {
            Self::Spirv(words) => Some(words),
            Self::Tgsi(_) => None,
        }
    }

    /// The text, if this is TGSI.
    pub fn tgsi(self) -> Option<&'a str> {
        match self {
            Self::Tgsi(text) => Some(text),
            Self::Spirv(_) => None,
        }
    }

    /// The stage that a TGSI text starts with.
    pub fn tgsi_stage(self) -> Option<Stage> {
        wavec_front::tgsi::stage_of(self.tgsi()?)
    }
}

/// One shader of a pipeline.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct StageInput<'a> {
    /// The shader itself.
    pub code: ShaderCode<'a>,
    /// The entry point's stage; needed only where the module has several.
    pub stage: Option<Stage>,
    /// The entry point's name; needed only where the module has several.
    pub entry_point: Option<&'a str>,
    /// Values for specialisation constants. The others keep their defaults.
    pub specializations: &'a [Specialization],
    /// The subgroup size that the shader must run with; it overrides [`Options::wave_size`].
    pub required_subgroup_size: Option<u32>,
    /// The shared memory of a TGSI compute shader, whose text does not give it. Inferred: as far as
    /// its offsets can reach, but for variable ones at most 32 KiB.
    pub shared_bytes: Option<u32>,
}

impl<'a> StageInput<'a> {
    /// The only entry point of `spirv`.
    pub fn new(spirv: &'a [u32]) -> Self {
        Self::of(ShaderCode::Spirv(spirv))
    }

    /// The TGSI shader in `text`.
    pub fn tgsi(text: &'a str) -> Self {
        Self::of(ShaderCode::Tgsi(text))
    }

    /// The only entry point of `code`.
    pub fn of(code: ShaderCode<'a>) -> Self {
        Self {
            code,
            stage: None,
            entry_point: None,
            specializations: &[],
            required_subgroup_size: None,
            shared_bytes: None,
        }
    }
}

/// How to compile.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The GPU to compile for; gfx1030 by default.
    pub gpu: Gpu,
    /// The binding model, and the API that the shaders were written for; Vulkan by default.
    pub abi: Abi,
    /// 32 or 64. By default 64, but 32 for a workgroup of at most 32 invocations where the GPU
    /// has that size.
    pub wave_size: Option<u32>,
    /// On GFX10, which has both, use the legacy geometry stages instead of NGG. A geometry shader
    /// then runs in wave64.
    pub no_ngg: bool,
    /// Let an NGG vertex or evaluation shader drop hidden triangles, and shade only the vertices of
    /// the others. A shader that does has [`UserData::Culling`](crate::UserData::Culling) SGPRs.
    pub ngg_culling: bool,
    /// From GFX11 on: the kernel reports `AMDGPU_IDS_FLAGS_CONFORMANT_TRUNC_COORD`, so array layers
    /// and gathers need no extra instructions. The code without this is right either way.
    pub conformant_truncation: bool,
    /// Make each ray tracing stage a shader of its own, with its own statistics, even where they
    /// could be inlined.
    pub rays_apart: bool,
    /// The code generator; wavec's own by default.
    pub backend: crate::Backend,
    /// Check the compiler's own work after every pass.
    pub verify: bool,
    /// Keep the text of the lowered IR, for [`Shader::ir`](crate::Shader::ir).
    pub keep_ir: bool,
    /// Write the lowered IR as LLVM IR, for [`Shader::llvm_ir`](crate::Shader::llvm_ir). This
    /// needs no LLVM.
    pub keep_llvm_ir: bool,
    /// Keep the machine IR as text, in [`Shader::mir`](crate::Shader::mir). Its form may change.
    pub keep_mir: bool,
    /// Fill in [`Shader::source_map`](crate::Shader::source_map). The code stays the same.
    pub source_lines: bool,
    /// Keep the text of the IR after every pass, in [`Pass::ir`](crate::Pass::ir).
    pub dump_passes: bool,
    /// Time every pass, for [`Pipeline::passes`](crate::Pipeline::passes).
    pub time_passes: bool,
    /// Adds the [`probes`](crate::probes) of the simulator's checks, and leaves out source lines. No
    /// GPU can run such code. Not a stable interface.
    #[doc(hidden)]
    pub probes: bool,
    /// Fewer SGPRs and VGPRs than the hardware has, to test spilling. Not a stable interface.
    #[doc(hidden)]
    pub register_limits: Option<(u32, u32)>,
    /// A quirk whose workaround is left out, to show that a test needs it. Not a stable interface.
    #[doc(hidden)]
    pub ignored_quirk: Option<wavec_isa::Quirk>,
}

impl Options {
    /// The default options for `gpu`.
    pub fn new(gpu: Gpu) -> Self {
        Self { gpu, ..Self::default() }
    }

    pub(crate) fn maps_source(&self) -> bool {
        self.source_lines && !self.probes
    }

    pub(crate) fn platform(&self) -> wavec_lower::Platform {
        wavec_lower::Platform {
            conformant_truncation: self.conformant_truncation,
            is_hsa: self.abi == Abi::Hsa,
            ignored_quirk: self.ignored_quirk,
        }
    }
}
