//! Which of a graphics pipeline's description counts, and how libraries add up.

use ash::vk::{self, DynamicState, GraphicsPipelineLibraryFlagsEXT as Parts};
use wavec::{PipelineState, Stage};

use crate::{Sets, State, Targets, complete_sets};

const ALL_PARTS: Parts = Parts::from_raw(0xf);

/// A structure that `VkGraphicsPipelineCreateInfo` points to.
#[derive(Clone, Copy)]
pub enum Section {
    InputAssembly,
    VertexInput,
    Tessellation,
    Rasterization,
    Viewport,
    Multisample,
    DepthStencil,
    ColorBlend,
}

/// A `VkGraphicsPipelineCreateInfo`, in memory or in a file. It is asked only for what Vulkan
/// says must be valid.
pub trait GraphicsInfo {
    type Shader: Clone;

    fn is_library(&self) -> bool;
    /// Those of `VkGraphicsPipelineLibraryCreateInfoEXT`.
    fn library_parts(&self) -> Option<Parts>;
    fn sets(&self) -> Sets;
    fn dynamic_states(&self) -> Vec<DynamicState>;
    fn stages(&self, is_wanted: impl Fn(Stage) -> bool) -> Vec<(Stage, Self::Shader)>;
    /// The view mask and, if it `has_outputs`, the colour formats.
    fn targets(&self, has_outputs: bool) -> Targets;
    /// Copies the section into `state`, if it is there.
    fn read(&self, section: Section, dynamic: &[DynamicState], state: &mut State);
}

/// A graphics pipeline or library.
pub struct Graphics<Shader> {
    parts: Parts,
    /// In the order that they run.
    pub stages: Vec<(Stage, Shader)>,
    pub sets: Sets,
    pub state: State,
    dynamic: Vec<DynamicState>,
    pub targets: Targets,
}

impl<Shader: Clone> Graphics<Shader> {
    fn empty() -> Self {
        let (parts, stages, sets, state, dynamic, targets) = Default::default();
        Self { parts, stages, sets, state, dynamic, targets }
    }

    /// What `info` and its `libraries` describe together.
    pub fn new(info: &impl GraphicsInfo<Shader = Shader>, libraries: &[&Self]) -> Self {
        let is_whole = !info.is_library() && libraries.is_empty();
        let parts = info.library_parts().or(is_whole.then_some(ALL_PARTS)).unwrap_or_default();
        let mut graphics = Self::empty();
        libraries.iter().for_each(|library| graphics.join(library));
        let own = graphics.read(info, parts);
        graphics.join(&own);
        if !info.is_library() && graphics.state.rasterizer_discard {
            graphics.stages.retain(|stage| stage.0 != Stage::Fragment);
        }
        graphics
    }

    pub fn has(&self, stage: Stage) -> bool {
        self.stages.iter().any(|own| own.0 == stage)
    }

    pub fn has_parts(&self, parts: Parts) -> bool {
        self.parts.contains(parts)
    }

    pub fn is_dynamic(&self, state: DynamicState) -> bool {
        self.dynamic.contains(&state)
    }

    /// Sets what is not dynamic.
    pub fn apply(&self, state: &mut State) {
        let unset =
            if self.has(Stage::Mesh) { Parts::VERTEX_INPUT_INTERFACE } else { Parts::empty() };
        state.take(&self.state, ALL_PARTS & !unset, &self.dynamic);
    }

    /// The state to compile for before any draw, without the descriptor sets.
    pub fn likely_state(&self) -> PipelineState {
        let mut state = self.state.for_stages(|stage| self.has(stage), &self.targets);
        if self.is_dynamic(DynamicState::PRIMITIVE_TOPOLOGY) && self.has(Stage::Geometry) {
            state.topology = None;
        }
        state
    }

    fn join(&mut self, other: &Self) {
        self.parts |= other.parts;
        self.stages.extend(other.stages.iter().cloned());
        self.stages.sort_by_key(|stage| stage.0);
        complete_sets(&mut self.sets, &other.sets);
        self.state.take(&other.state, other.parts, &[]);
        self.dynamic.extend(other.dynamic.iter().filter(|&&it| State::is_set_by(other.parts, it)));
        self.targets.view_mask |= other.targets.view_mask;
        self.targets.samples_own_depth |= other.targets.samples_own_depth;
        if other.parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE) {
            self.targets.color_formats.clone_from(&other.targets.color_formats);
        }
    }

    /// The `parts` that `info` itself describes, beside the libraries in `self`.
    fn read(&self, info: &impl GraphicsInfo<Shader = Shader>, mut parts: Parts) -> Self {
        let dynamic = with_implied(info.dynamic_states());
        let is_dynamic = |state| dynamic.contains(&state);
        let mut own = Self { sets: info.sets(), ..Self::empty() };
        if parts.intersects(Parts::PRE_RASTERIZATION_SHADERS | Parts::FRAGMENT_SHADER) {
            own.stages = info.stages(|stage| match stage {
                Stage::Fragment => parts.contains(Parts::FRAGMENT_SHADER),
                _ => parts.contains(Parts::PRE_RASTERIZATION_SHADERS),
            });
        }
        let mut given = State::default();
        let read = |section, given: &mut State| info.read(section, &dynamic, given);
        if parts.contains(Parts::VERTEX_INPUT_INTERFACE)
            && !own.has(Stage::Mesh)
            && !self.has(Stage::Mesh)
        {
            read(Section::InputAssembly, &mut given);
            if !is_dynamic(DynamicState::VERTEX_INPUT_EXT) {
                given.attributes = Some(Vec::new());
                read(Section::VertexInput, &mut given);
            }
        }
        if parts.contains(Parts::PRE_RASTERIZATION_SHADERS) {
            if own.has(Stage::TessellationControl) {
                read(Section::Tessellation, &mut given);
            }
            read(Section::Rasterization, &mut given);
            given.rasterizer_discard &= !is_dynamic(DynamicState::RASTERIZER_DISCARD_ENABLE);
            if !given.rasterizer_discard {
                read(Section::Viewport, &mut given);
            }
        }
        if given.rasterizer_discard || self.state.rasterizer_discard {
            parts &= Parts::VERTEX_INPUT_INTERFACE | Parts::PRE_RASTERIZATION_SHADERS;
        }
        if parts.intersects(!Parts::VERTEX_INPUT_INTERFACE) {
            own.targets = info.targets(parts.contains(Parts::FRAGMENT_OUTPUT_INTERFACE));
        }
        if parts.intersects(Parts::FRAGMENT_SHADER | Parts::FRAGMENT_OUTPUT_INTERFACE) {
            read(Section::Multisample, &mut given);
        }
        if parts.contains(Parts::FRAGMENT_SHADER) && own.targets.may_have_depth_stencil {
            read(Section::DepthStencil, &mut given);
        }
        if own.targets.color_formats.iter().any(|&format| format != vk::Format::UNDEFINED) {
            read(Section::ColorBlend, &mut given);
        }
        own.state.take(&given, ALL_PARTS, &dynamic);
        // Even if it is dynamic, this is the best guess at what will be drawn.
        own.state.topology = given.topology.filter(|&it| {
            it != vk::PrimitiveTopology::PATCH_LIST || !is_dynamic(DynamicState::PRIMITIVE_TOPOLOGY)
        });
        Self { parts, dynamic, ..own }
    }
}

/// With the narrower states that some imply.
fn with_implied(given: Vec<DynamicState>) -> Vec<DynamicState> {
    let implied = given.iter().filter_map(|&state| match state {
        DynamicState::VIEWPORT_WITH_COUNT => Some(DynamicState::VIEWPORT),
        DynamicState::SCISSOR_WITH_COUNT => Some(DynamicState::SCISSOR),
        DynamicState::VERTEX_INPUT_EXT => Some(DynamicState::VERTEX_INPUT_BINDING_STRIDE),
        _ => None,
    });
    given.iter().copied().chain(implied).collect()
}
