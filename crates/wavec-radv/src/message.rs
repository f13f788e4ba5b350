//! What passes between the command and a worker.

use borsh::{BorshDeserialize, BorshSerialize};
use wavec::{DescriptorLayout, PipelineForm, PipelineState, Stage, Statistics};

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Request {
    pub shaders: Vec<Shader>,
    pub form: PipelineForm,
    pub state: PipelineState,
    pub layout: DescriptorLayout,
    pub push_constant_bytes: u32,
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct Shader {
    pub stage: Stage,
    pub spirv: Vec<u32>,
    pub entry_point: String,
    pub constants: Vec<(u32, u64)>,
    pub subgroup_size: Option<u32>,
}

/// What RADV reports of a pipeline.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct Figures {
    /// Such as `RADV Mesa 25.0.7`.
    pub compiler: String,
    pub shaders: Vec<ShaderFigures>,
}

/// One hardware shader, counted as wavec counts its own.
#[derive(BorshSerialize, BorshDeserialize)]
pub struct ShaderFigures {
    pub stages: Vec<Stage>,
    pub is_copy_shader: bool,
    pub statistics: Statistics,
}

impl Figures {
    /// The shader that ends in the same stage as `ours`.
    pub fn beside(&self, ours: &wavec::Shader) -> Option<&ShaderFigures> {
        self.shaders.iter().find(|it| {
            it.is_copy_shader == ours.is_copy_shader && it.stages.last() == ours.stages.last()
        })
    }
}
