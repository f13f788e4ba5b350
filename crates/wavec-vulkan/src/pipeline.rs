//! Pipelines and shader objects.
//!
//! Both lead to an `Executable`: a set of stages, which has code for each state that it has met.

pub mod cache;
mod executable;
mod graphics;
pub mod properties;
pub mod rays;
pub mod shader_object;
pub mod stage;

use std::ffi::c_void;
use std::sync::Arc;
use std::time::Instant;

use ash::vk;
use wavec::PipelineState;

pub use cache::Cache;
pub use executable::{Code, Executable, Failure, Linking, Request, variant_state};
pub use shader_object::ShaderObject;
pub use stage::{ShaderModule, StageCode};

use crate::device::Device;
use crate::ffi::{self, Allocator, Result};
use crate::object::Handle;

pub type Graphics = wavec_vulkan_state::Graphics<Arc<StageCode>>;

#[derive(Default)]
pub struct Pipeline {
    /// With the code that was compiled at its creation. A graphics library has none.
    pub executable: Option<(Arc<Executable>, Arc<Code>)>,
    pub graphics: Option<Graphics>,
    ray_groups: rays::Groups,
}

impl Pipeline {
    pub fn rename(&self, name: Option<String>) {
        self.executable.iter().for_each(|(executable, _)| executable.rename(name.clone()));
    }

    unsafe fn compute(request: &Request, info: &vk::ComputePipelineCreateInfo) -> Result<Self> {
        let stages = vec![StageCode::of_pipeline(&info.stage)];
        let executable = Executable::new(stages, info.layout.get().compiled(), Linking::Whole);
        let code = executable.code(request, &PipelineState::default()).map_err(Failure::report)?;
        Ok(Self { executable: Some((executable, code)), ..Self::default() })
    }
}

/// Creates each pipeline that it can. `header` gives the flags and the chain of an `Info`.
unsafe fn create_all<Info>(
    device: &Device,
    cache: Option<&Cache>,
    infos: &[Info],
    out: *mut vk::Pipeline,
    header: fn(&Info) -> (vk::PipelineCreateFlags, *const c_void),
    create: unsafe fn(&Request, &Info) -> Result<Pipeline>,
) -> Result {
    use vk::PipelineCreateFlags as Flags;
    out.write_bytes(0, infos.len());
    let mut outcome = Ok(());
    for (index, info) in infos.iter().enumerate() {
        let ((flags, next), start) = (header(info), Instant::now());
        let request = Request {
            cache,
            may_compile: !flags.contains(Flags::FAIL_ON_PIPELINE_COMPILE_REQUIRED),
            ..Request::new(device)
        };
        match create(&request, info) {
            Ok(pipeline) => out.add(index).write(vk::Pipeline::create(pipeline)),
            Err(status) => {
                // An error counts for more than a compilation that is required.
                outcome =
                    Err(outcome.err().map_or(status, |earlier: vk::Result| earlier.min(status)));
                if flags.contains(Flags::EARLY_RETURN_ON_FAILURE) {
                    break;
                }
            }
        }
        if let Some(feedback) = ffi::extension::<vk::PipelineCreationFeedbackCreateInfo>(next) {
            give_feedback(feedback, &request, start);
        }
    }
    outcome
}

unsafe fn give_feedback(
    out: &vk::PipelineCreationFeedbackCreateInfo,
    request: &Request,
    start: Instant,
) {
    use vk::PipelineCreationFeedbackFlags as Flags;
    let hit = if request.was_all_cached() {
        Flags::APPLICATION_PIPELINE_CACHE_HIT
    } else {
        Flags::empty()
    };
    let duration = start.elapsed().as_nanos() as u64;
    out.p_pipeline_creation_feedback
        .write(vk::PipelineCreationFeedback { flags: Flags::VALID | hit, duration });
    // Stages are not timed apart.
    for stage in 0..out.pipeline_stage_creation_feedback_count as usize {
        out.p_pipeline_stage_creation_feedbacks.add(stage).write(Default::default());
    }
}

pub unsafe fn create_compute(
    device: &Device,
    cache: Option<&Cache>,
    count: u32,
    infos: *const vk::ComputePipelineCreateInfo,
    _: Allocator,
    out: *mut vk::Pipeline,
) -> Result {
    create_all(
        device,
        cache,
        ffi::slice(infos, count),
        out,
        |it| (it.flags, it.p_next),
        Pipeline::compute,
    )
}

pub unsafe fn create_graphics(
    device: &Device,
    cache: Option<&Cache>,
    count: u32,
    infos: *const vk::GraphicsPipelineCreateInfo,
    _: Allocator,
    out: *mut vk::Pipeline,
) -> Result {
    create_all(
        device,
        cache,
        ffi::slice(infos, count),
        out,
        |it| (it.flags, it.p_next),
        graphics::create,
    )
}
