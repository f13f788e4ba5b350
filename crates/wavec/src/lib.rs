//! A shader compiler for AMD GPUs.
//!
//! ```
//! use wavec::{Compiler, Error, Options, PipelineState, StageInput};
//!
//! fn print_cost(spirv: &[u32]) -> Result<(), Error> {
//!     let stages = [StageInput::new(spirv)];
//!     let pipeline =
//!         Compiler::new().compile(&stages, &PipelineState::default(), &Options::default())?;
//!     for shader in &pipeline.shaders {
//!         println!("{}: {} VGPRs\n{}", shader.name(), shader.statistics.vgprs, shader.listing());
//!     }
//!     Ok(())
//! }
//! assert!(print_cost(&[]).is_err());
//! ```

mod backend;
mod compiler;
mod error;
mod infer;
mod input;
mod join;
mod output;
mod package;
mod program;
pub mod source;
mod stages;

/// What a driver needs to bring a binding model of its own to [`Compiler::compile_with_abi`].
pub mod abi {
    pub use wavec_abi::{
        AbiBuilder, DescriptorKind, DescriptorRequest, Handle, Needs, Parameter, PipelineInfo,
        Ring, ShaderAbi, VertexIds, VertexSource,
    };
}

/// Where [`Abi::OpenGl`] expects its resources.
pub mod opengl {
    pub use wavec_abi::SlotKind;
    pub use wavec_front::spirv::opengl::{
        Attribute, Block, NumberType, Program, ScalarType, Texture, Uniform,
    };
}

pub use backend::{Backend, Llc};
pub use compiler::Compiler;
pub use error::{Error, ErrorKind};
pub use input::{Options, ShaderCode, Specialization, StageInput};
pub use output::{HardwareStage, Pass, Pipeline, PipelineForm, Shader, Statistics};
pub use wavec_abi::Stage;
pub use wavec_abi::vulkan::{BindingLayout, DescriptorLayout};
pub use wavec_abi::{
    Abi, CULLING_WORDS, ColorTarget, ConstantOutput, Culling, DescriptorBinding, DescriptorType,
    Format, InterfaceSlot, MESH_SCRATCH_BYTES, MESH_SCRATCH_ENTRIES, PipelineState, Reflection,
    Resource, ScalarKind, StateVersion, TASK_DRAW_BYTES, TASK_PAYLOAD_BYTES, TASK_RING_ENTRIES,
    TessellationDomain, TessellationLayout, Topology, UserData, UserSgpr, Varying, VaryingName,
    VertexAttribute, VertexBinding, VertexInput,
};
pub use wavec_isa::Gpu;
pub use wavec_isa::registers::{Register, RegisterValues};
