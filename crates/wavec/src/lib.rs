//! A shader compiler for AMD GPUs.
//!
//! ```
//! # #[cfg(feature = "glsl")] {
//! use wavec::source::{Language, SourceOptions, to_spirv};
//! use wavec::{Compiler, Options, PipelineState, Stage, StageInput};
//!
//! // Any SPIR-V will do. Translating GLSL takes the cargo feature `glsl`.
//! let glsl = "#version 450
//!     layout(local_size_x = 64) in;
//!     layout(binding = 0) buffer Data { float x[]; };
//!     void main() { x[gl_GlobalInvocationID.x] *= 3.0; }";
//! let spirv = to_spirv(glsl, &SourceOptions::new(Language::Glsl, Stage::Compute, "triple.comp"))?;
//!
//! let (state, options) = (PipelineState::default(), Options::new("steamdeck".parse()?));
//! let pipeline = Compiler::new().compile(&[StageInput::new(&spirv)], &state, &options)?;
//!
//! let shader = &pipeline.shaders[0];
//! assert_eq!(shader.statistics.waves_per_simd, 16);
//! assert!(shader.listing().contains("v_mul_f32"));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! What this documentation shows keeps working in later releases, which may add fields, variants
//! and provided methods. Hidden items, and the crates that this one is built from, may change.

mod backend;
mod binding;
mod compiler;
mod elf;
mod error;
mod infer;
mod input;
mod join;
mod key;
mod link;
mod output;
mod part;
mod passes;
mod piece;
mod program;
mod rays;
mod source_map;
mod split;
mod stages;
mod stored;
mod writes;

/// What a driver needs to bring a binding model of its own to [`Compiler::compile_with_abi`].
pub mod abi {
    pub use wavec_abi::{
        AbiBuilder, DescriptorKind, DescriptorRequest, Handle, Needs, Parameter, PipelineInfo,
        Ring, ShaderAbi, VertexIds, VertexSource,
    };
}

/// The layout of acceleration structures, for a driver that builds them.
pub use wavec_isa::bvh;

/// Where [`Abi::OpenGl`] expects its resources.
pub mod opengl {
    pub use wavec_abi::SlotKind;
    pub use wavec_front::spirv::opengl::{
        Attribute, Block, NumberType, Program, ScalarType, Texture, Uniform,
    };
}

/// What code with [`Options::probes`] tells the simulator's host. Not a stable interface.
#[doc(hidden)]
pub mod probes {
    pub use wavec_front::probes::*;
    pub use wavec_front::spirv::{LineTable, Names, OriginKind, embedded_texts};
}

pub use backend::{Backend, Llc};
pub use compiler::Compiler;
pub use error::{Error, ErrorKind};
pub use input::{Options, ShaderCode, Specialization, StageInput};
pub use key::Key;
pub use output::{Pass, Pipeline, PipelineForm, Shader, Statistics};
pub use part::{Part, PartInput};
pub use rays::{RayPipeline, RayStage};
pub use source_map::{Origin, SourceCall, SourceFile, SourceLine, SourceMap, SourceVariable};
pub use split::Split;
pub use wavec_abi::Stage;
pub use wavec_abi::vulkan::{BindingLayout, DescriptorLayout};
pub use wavec_abi::{
    Abi, CULLING_WORDS, CaptureBuffer, ColorTarget, ConstantOutput, Culling, DescriptorBinding,
    DescriptorType, Format, Heap, HeapDescriptor, InterfaceSlot, KernelArgument, KernelValue,
    MESH_SCRATCH_BYTES, MESH_SCRATCH_ENTRIES, PipelineState, Reflection, Resource, ScalarKind,
    StateVersion, TASK_DRAW_BYTES, TASK_PAYLOAD_BYTES, TASK_RING_ENTRIES, TessellationDomain,
    TessellationLayout, Topology, UserData, UserSgpr, Varying, VaryingName, VertexAttribute,
    VertexBinding, VertexInput,
};
pub use wavec_front::spirv::SpirvFeature;
pub use wavec_isa::registers::{Register, RegisterValues};
pub use wavec_isa::{Gpu, UnknownGpu};
pub use wavec_lower::HardwareStage;
#[doc(inline)]
pub use wavec_source as source;
