//! What a compilation gives.

use std::time::Duration;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;
use wavec_abi::vulkan::DescriptorLayout;
use wavec_abi::{Abi, ConstantOutput, KernelArgument, PipelineState, UserSgpr, Varying};
use wavec_isa::registers::RegisterValues;
use wavec_isa::{Gpu, Target};

use crate::{HardwareStage, Reflection, Stage, stored};

/// Everything that a driver needs to run a pipeline.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Pipeline {
    pub gpu: Gpu,
    /// The binding model; `None` for a driver's own.
    pub abi: Option<Abi>,
    pub form: PipelineForm,
    /// The hardware shaders, in the order that they run.
    pub shaders: Vec<Shader>,
    /// Where the code expects each descriptor, if the binding model has descriptor sets.
    pub layout: DescriptorLayout,
    /// If the shader is an HSA kernel, its arguments in order.
    pub kernel_arguments: Option<Vec<KernelArgument>>,
    /// The state that the code was compiled for, with the parts that its stages depend on filled
    /// in. The descriptor sets are in `layout` instead.
    pub state: PipelineState,
    /// What the shaders declare.
    pub reflection: Reflection,
    /// Where linking has put what OpenGL shaders declare by name; `None` for another API.
    pub program: Option<crate::opengl::Program>,
    /// For a ray pipeline, its stages. Its first shader is the one that a driver binds.
    pub rays: Option<crate::RayPipeline>,
    /// The passes that ran, if the options ask for their times or their IR.
    #[borsh(skip)]
    pub passes: Vec<Pass>,
}

impl Pipeline {
    /// The hardware shader that runs `stage`.
    pub fn shader(&self, stage: Stage) -> Option<&Shader> {
        self.shaders.iter().find(|shader| shader.stages.contains(&stage))
    }

    /// The shaders that have registers and user SGPRs: all, or the first of a ray pipeline.
    pub fn bound_shaders(&self) -> &[Shader] {
        &self.shaders[..if self.rays.is_some() { 1 } else { self.shaders.len() }]
    }

    /// The byte offset of each shader in [`Self::ray_code`].
    pub fn ray_offsets(&self) -> impl Iterator<Item = usize> {
        self.shaders
            .iter()
            .scan(0, |end, it| Some(std::mem::replace(end, *end + it.placed_bytes())))
    }

    /// What a driver uploads for a ray pipeline: all its shaders, which jump to each other.
    pub fn ray_code(&self) -> Vec<u32> {
        let mut words = Vec::new();
        for shader in &self.shaders {
            let end = words.len() + shader.placed_bytes() / 4;
            words.extend(&shader.code);
            words.resize(end, wavec_codegen::CODE_END);
        }
        words
    }
}

/// Which parts of a pipeline were given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PipelineForm {
    /// A compute shader, a ray pipeline, or geometry stages linked with a fragment shader.
    Complete,
    /// A fragment shader alone.
    FragmentLibrary,
    /// Geometry stages alone, with all their outputs.
    PreRasterLibrary,
    /// Stages from one side of the tessellator, which follow the state's `tessellation_layout`.
    TessellationPart,
    /// Ray tracing stages without a launch.
    RayLibrary,
}

/// One hardware shader.
#[derive(Clone, Debug, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Shader {
    /// The API stages that it runs; none for the launch and the traversal of a ray pipeline.
    #[borsh(serialize_with = "stored::write_stages", deserialize_with = "stored::read_stages")]
    pub stages: &'static [Stage],
    pub hardware_stage: HardwareStage,
    /// Whether it only copies what a legacy geometry shader emitted to the rasteriser.
    pub is_copy_shader: bool,
    /// What the driver uploads, at a multiple of 256 bytes: `statistics.code_bytes` of
    /// instructions, then constant data and the padding that the instruction prefetcher reads.
    pub code: Vec<u32>,
    /// The values of hardware registers that describe it, by their names on GFX10.3. A driver takes
    /// them from [`register_writes`](Self::register_writes).
    pub registers: RegisterValues,
    /// What the driver passes in SGPRs.
    pub user_sgprs: Vec<UserSgpr>,
    /// Where its outputs go (before the rasteriser), or where its inputs come from (after it).
    pub varyings: Vec<Varying>,
    /// The outputs that it does not export because they are constant.
    pub constant_outputs: Vec<ConstantOutput>,
    /// Its size and cost, with the wave size and the LDS and scratch memory that it needs.
    pub statistics: Statistics,
    /// The lowered IR as text, if [`Options::keep_ir`](crate::Options::keep_ir) is set. Its form
    /// may change in any release.
    pub ir: Option<String>,
    /// The shader as a module of AMDGPU LLVM IR, if
    /// [`Options::keep_llvm_ir`](crate::Options::keep_llvm_ir) is set.
    pub llvm_ir: Option<String>,
    /// The machine IR before scheduling, if [`Options::keep_mir`](crate::Options::keep_mir) is set.
    pub mir: Option<String>,
    /// Empty without [`Options::source_lines`](crate::Options::source_lines), or without debug
    /// information in the inputs.
    pub source_map: crate::SourceMap,
    pub(crate) target: Target,
    /// The shaders of its ray stage that come before it in the pipeline.
    pub(crate) earlier_namesakes: u32,
}

impl Shader {
    /// The short names of the stages, joined with `+`; or `geom-copy`, `launch` or `traversal`. No
    /// other shader of the pipeline has it: a second miss shader is `rmiss-2`.
    pub fn name(&self) -> String {
        if self.is_copy_shader {
            return "geom-copy".into();
        }
        if self.stages.is_empty() {
            return if self.user_sgprs.is_empty() { "traversal" } else { "launch" }.into();
        }
        let name = self.stages.iter().map(|stage| stage.short_name()).collect::<Vec<_>>().join("+");
        match self.earlier_namesakes {
            0 => name,
            earlier => format!("{name}-{}", earlier + 1),
        }
    }

    /// As a shader of a ray pipeline that others jump to, and no driver binds.
    pub(crate) fn called(self, earlier_namesakes: u32) -> Self {
        let (registers, user_sgprs) = Default::default();
        Self { registers, user_sgprs, earlier_namesakes, ..self }
    }

    pub(crate) fn placed_bytes(&self) -> usize {
        (4 * self.code.len()).next_multiple_of(wavec_rays::pipeline::ID_STEP as usize)
    }

    /// The bytes of [`code`](Self::code).
    pub fn bytes(&self) -> Vec<u8> {
        self.code.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    /// Assembly text that `llvm-mc` turns into the code.
    pub fn listing(&self) -> String {
        wavec_isa::listing(self.target, &self.code, self.statistics.code_bytes as usize / 4)
    }
}

/// The size and cost of a hardware shader.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize,
)]
#[non_exhaustive]
pub struct Statistics {
    /// 32 or 64.
    pub wave_size: u32,
    /// All instructions, with waits and hazard padding.
    pub instructions: u32,
    /// The bytes of those instructions.
    pub code_bytes: u32,
    /// Allocated VGPRs, rounded up as the hardware does.
    pub vgprs: u32,
    /// Allocated SGPRs, rounded up as the hardware does.
    pub sgprs: u32,
    pub spilled_vgprs: u32,
    pub spilled_sgprs: u32,
    /// Scratch memory for one wave, rounded up.
    pub scratch_bytes: u32,
    /// LDS for one workgroup, rounded up.
    pub lds_bytes: u32,
    /// The waves that one SIMD holds, as their registers and, in a compute or pixel shader, LDS allow.
    pub waves_per_simd: u32,
    /// Vector ALU instructions.
    pub valu: u32,
    /// Scalar ALU instructions.
    pub salu: u32,
    /// Vector memory instructions.
    pub vmem: u32,
    /// Scalar memory instructions.
    pub smem: u32,
    pub branches: u32,
    /// What a ray tracing stage takes of each lane's stack. A launch has the whole stack.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_bytes: Option<u32>,
}

/// One run of a pass.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pass {
    /// The pass's name, which may change in any release.
    pub name: &'static str,
    pub stage: Stage,
    pub time: Duration,
    /// The IR that it left, if [`Options::dump_passes`](crate::Options::dump_passes) is set.
    pub ir: Option<String>,
}
