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
    /// In a ray pipeline, as wavec names its own, or `inlined` if it is the only one.
    pub ray_name: Option<String>,
    pub statistics: Statistics,
}

const INLINED: &str = "inlined";

/// RADV lists the stages that have code of their own in order. The traversal follows, as an
/// intersection shader.
pub fn name_rays(shaders: &mut [ShaderFigures]) {
    if let [only] = shaders
        && only.stages == [Stage::RayGeneration]
    {
        only.ray_name = Some(INLINED.into());
        return;
    }
    if let Some(last) = shaders.last_mut().filter(|it| it.stages == [Stage::Intersection]) {
        last.stages.clear();
    }
    for at in 0..shaders.len() {
        let earlier = shaders[..at].iter().filter(|it| it.stages == shaders[at].stages).count();
        let name = shaders[at].stages.first().map_or("traversal", |stage| stage.short_name());
        shaders[at].ray_name =
            Some(if earlier == 0 { name.into() } else { format!("{name}-{}", earlier + 1) });
    }
}

impl Figures {
    /// The shader that ends in the same stage as `ours`, or else has the same name among the rays'.
    /// Where either compiler has inlined a ray pipeline, only their first shaders correspond.
    pub fn beside(&self, ours: &wavec::Shader) -> Option<&ShaderFigures> {
        if let Some(first @ ShaderFigures { ray_name: Some(name), .. }) = self.shaders.first() {
            let is_bound = !ours.user_sgprs.is_empty();
            return match name == INLINED || is_bound && !ours.stages.is_empty() {
                true => is_bound.then_some(first),
                false => self.shaders.iter().find(|it| it.ray_name == Some(ours.name())),
            };
        }
        self.shaders.iter().find(|it| {
            it.is_copy_shader == ours.is_copy_shader && it.stages.last() == ours.stages.last()
        })
    }
}
