//! Ray pipelines and their libraries. Nothing is ever deferred.

use std::ffi::c_void;

use ash::vk::{self, PipelineCreateFlags as Flags};
use wavec::{PipelineState, RayPipeline, Stage};

use super::{Cache, Executable, Failure, Linking, Pipeline, Request, StageCode, create_all};
use crate::device::Device;
use crate::entry::Unused;
use crate::ffi::{self, Allocator, HostPointer, Out, Result};
use crate::object::{Handle, created};
use crate::report;

/// The stages of each group, by their places in the executable.
pub type Groups = Vec<Vec<usize>>;

fn group(info: &vk::RayTracingShaderGroupCreateInfoKHR) -> Vec<usize> {
    let stages = match info.ty {
        vk::RayTracingShaderGroupTypeKHR::GENERAL => &[info.general_shader][..],
        _ => &[info.closest_hit_shader, info.any_hit_shader, info.intersection_shader],
    };
    stages.iter().filter(|&&it| it != vk::SHADER_UNUSED_KHR).map(|&it| it as usize).collect()
}

unsafe fn create_one(
    request: &Request,
    info: &vk::RayTracingPipelineCreateInfoKHR,
) -> Result<Pipeline> {
    let stages = ffi::slice(info.p_stages, info.stage_count).iter();
    let mut stages = Vec::from_iter(stages.map(|it| StageCode::of_pipeline(it)));
    let mut groups = Vec::from_iter(ffi::slice(info.p_groups, info.group_count).iter().map(group));
    let libraries = info.p_library_info.as_ref();
    let libraries = libraries.map_or(&[][..], |it| ffi::slice(it.p_libraries, it.library_count));
    for library in libraries.iter().map(|it| it.get()) {
        let moved = |group: &Vec<usize>| group.iter().map(|it| it + stages.len()).collect();
        groups.extend(library.ray_groups.iter().map(moved));
        stages.extend(library.executable.iter().flat_map(|it| it.0.stages.iter().cloned()));
    }
    if stages.is_empty() {
        return Ok(Pipeline { ray_groups: groups, ..Pipeline::default() });
    }

    let mut state = PipelineState::default();
    state.ray_recursion_depth = Some(info.max_pipeline_ray_recursion_depth);
    state.rays_skip_triangles = info.flags.contains(Flags::RAY_TRACING_SKIP_TRIANGLES_KHR);
    state.rays_skip_boxes = info.flags.contains(Flags::RAY_TRACING_SKIP_AABBS_KHR);
    let is_whole = libraries.is_empty() && !info.flags.contains(Flags::LIBRARY_KHR);
    let linking = if is_whole { Linking::Whole } else { Linking::Parts };
    let executable = Executable::new(stages, info.layout.get().compiled(), linking);
    let code = executable.code(request, &state).map_err(Failure::report)?;
    Ok(Pipeline { executable: Some((executable, code)), graphics: None, ray_groups: groups })
}

pub unsafe fn create(
    device: &Device,
    deferred: Option<&DeferredOperation>,
    cache: Option<&Cache>,
    count: u32,
    infos: *const vk::RayTracingPipelineCreateInfoKHR,
    _: Allocator,
    out: *mut vk::Pipeline,
) -> Result {
    let infos = ffi::slice(infos, count);
    create_all(device, cache, infos, out, |it| (it.flags, it.p_next), create_one)?;
    deferred.map_or(Ok(()), |_| Err(vk::Result::OPERATION_NOT_DEFERRED_KHR))
}

fn rays(pipeline: &Pipeline) -> Option<&RayPipeline> {
    pipeline.executable.as_ref()?.1.compiled.rays.as_ref()
}

pub unsafe fn group_handles(
    _: &Device,
    pipeline: &Pipeline,
    first: u32,
    count: u32,
    _: usize,
    data: *mut c_void,
) -> Result {
    let rays = rays(pipeline).ok_or(vk::Result::ERROR_UNKNOWN)?;
    let groups = &pipeline.ray_groups[first as usize..][..count as usize];
    let handles: std::result::Result<Vec<_>, _> = groups.iter().map(|it| rays.handle(it)).collect();
    let handles = handles.inspect_err(|it| report::error(it)).or(Err(vk::Result::ERROR_UNKNOWN))?;
    HostPointer(data.cast()).write(handles.as_flattened());
    Ok(())
}

pub fn stack_size(
    _: &Device,
    pipeline: &Pipeline,
    group: u32,
    shader: vk::ShaderGroupShaderKHR,
) -> u64 {
    let is_asked = |stage| match stage {
        Stage::ClosestHit => shader == vk::ShaderGroupShaderKHR::CLOSEST_HIT,
        Stage::AnyHit => shader == vk::ShaderGroupShaderKHR::ANY_HIT,
        Stage::Intersection => shader == vk::ShaderGroupShaderKHR::INTERSECTION,
        _ => shader == vk::ShaderGroupShaderKHR::GENERAL,
    };
    let group = pipeline.ray_groups[group as usize].iter();
    let mut stages = group.filter_map(|&index| rays(pipeline)?.stages.get(index));
    stages.find(|it| is_asked(it.stage)).map_or(0, |it| it.stack_bytes.into())
}

pub struct DeferredOperation;

pub fn create_deferred_operation(
    _: &Device,
    _: Unused,
    out: Out<vk::DeferredOperationKHR>,
) -> Result {
    created(out, DeferredOperation)
}
