//! `VK_KHR_pipeline_executable_properties`: the statistics and the listing of each hardware shader.

use ash::vk;
use wavec::{Shader, Statistics};
use wavec_vulkan_state::stage_flags;

use crate::device::Device;
use crate::ffi::{self, HostPointer, Result, fixed_text};
use crate::object::Handle;

/// A name, a description and a value.
type Figure = (&'static str, &'static str, fn(&Statistics) -> u32);

const FIGURES: [Figure; 14] = [
    ("Instructions", "All instructions, with waits and hazard padding", |it| it.instructions),
    ("Code size", "The bytes of the instructions", |it| it.code_bytes),
    ("VGPRs", "Allocated vector registers", |it| it.vgprs),
    ("SGPRs", "Allocated scalar registers", |it| it.sgprs),
    ("Spilled VGPRs", "Vector registers that wait in scratch memory", |it| it.spilled_vgprs),
    ("Spilled SGPRs", "Scalar registers that wait in the lanes of a VGPR", |it| it.spilled_sgprs),
    ("Scratch size", "The bytes of scratch memory for one wave", |it| it.scratch_bytes),
    ("LDS size", "The bytes of LDS for one workgroup", |it| it.lds_bytes),
    ("Subgroups per SIMD", "The waves that one SIMD holds", |it| it.waves_per_simd),
    ("VALU", "Vector ALU instructions", |it| it.valu),
    ("SALU", "Scalar ALU instructions", |it| it.salu),
    ("VMEM", "Vector memory instructions", |it| it.vmem),
    ("SMEM", "Scalar memory instructions", |it| it.smem),
    ("Branches", "Branch instructions", |it| it.branches),
];

unsafe fn shaders<'a>(pipeline: vk::Pipeline) -> &'a [Shader] {
    pipeline.get().executable.as_ref().map_or(&[], |(_, code)| &code.compiled.shaders)
}

pub unsafe fn executables(
    _: &Device,
    info: &vk::PipelineInfoKHR,
    count: &mut u32,
    array: *mut vk::PipelineExecutablePropertiesKHR,
) -> Result {
    ffi::enumerate_with(shaders(info.pipeline), count, array, |shader, out| {
        (*out).stages = stage_flags(shader.stages);
        (*out).name = fixed_text(&shader.name());
        (*out).description =
            fixed_text(&format!("Runs as the hardware stage {:?}", shader.hardware_stage));
        (*out).subgroup_size = shader.statistics.wave_size;
    })
}

pub unsafe fn statistics(
    _: &Device,
    info: &vk::PipelineExecutableInfoKHR,
    count: &mut u32,
    array: *mut vk::PipelineExecutableStatisticKHR,
) -> Result {
    let statistics = &shaders(info.pipeline)[info.executable_index as usize].statistics;
    ffi::enumerate_with(&FIGURES, count, array, |(name, description, value), out| {
        ((*out).name, (*out).description) = (fixed_text(name), fixed_text(description));
        (*out).format = vk::PipelineExecutableStatisticFormatKHR::UINT64;
        (*out).value.u64 = value(statistics).into();
    })
}

pub unsafe fn listings(
    _: &Device,
    info: &vk::PipelineExecutableInfoKHR,
    count: &mut u32,
    array: *mut vk::PipelineExecutableInternalRepresentationKHR,
) -> Result {
    let listing = shaders(info.pipeline)[info.executable_index as usize].listing();
    let mut outcome = Ok(());
    ffi::enumerate_with(&[listing], count, array, |listing, out| {
        let out = &mut *out;
        (out.name, out.description) = (
            fixed_text("Assembly"),
            fixed_text("The machine code, as text that llvm-mc assembles"),
        );
        out.is_text = vk::TRUE;
        if !out.p_data.is_null() && out.data_size <= listing.len() {
            outcome = Err(vk::Result::INCOMPLETE);
        } else {
            out.data_size = listing.len() + 1;
        }
        if let Some(length) = out.data_size.checked_sub(1).filter(|_| !out.p_data.is_null()) {
            HostPointer(out.p_data.cast()).write(&[&listing.as_bytes()[..length], &[0]].concat());
        }
    })?;
    outcome
}
