//! Logical devices.

use std::ffi::{CStr, c_char};
use std::ops::Deref;
use std::sync::Arc;
use std::time::Instant;

use ash::{ext, vk};
use parking_lot::Mutex;
use wavec::{Gpu, PipelineState};

use crate::entry::{self, Level};
use crate::ffi::{self, Allocator, Out, Result};
use crate::memory::HeapUsage;
use crate::object::{Owned, created};
use crate::physical::{self, PhysicalDevice, QUEUES};
use crate::queue::Queue;
use crate::sampler::BorderColors;
use crate::simulator::Simulator;
use crate::sync::Signals;

/// What a device's objects and queues share.
pub struct Context {
    pub gpu: Gpu,
    pub options: wavec::Options,
    pub simulator: Arc<Simulator>,
    pub signals: Signals,
    pub heap: Mutex<HeapUsage>,
    pub border_colors: BorderColors,
    robust_buffer_access: bool,
    null_descriptors: bool,
    pub unrestricted_depth: bool,
    /// Where timestamps start.
    pub epoch: Instant,
}

impl Context {
    /// `state` with what follows from the device's features.
    pub fn completed(&self, state: &PipelineState) -> PipelineState {
        let mut state = state.clone();
        (state.robust_buffer_access, state.null_descriptors) =
            (self.robust_buffer_access, self.null_descriptors);
        state
    }
}

pub struct Device {
    pub context: Arc<Context>,
    extensions: Vec<&'static CStr>,
    /// By family and index.
    queues: [Vec<Owned<vk::Queue>>; QUEUES.len()],
}

impl Deref for Device {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.context
    }
}

impl Drop for Device {
    /// Frees queues that wait for what will never come, so that their threads end.
    fn drop(&mut self) {
        self.signals.lose();
    }
}

pub unsafe fn create(
    physical: &PhysicalDevice,
    info: &vk::DeviceCreateInfo,
    _: Allocator,
    out: Out<vk::Device>,
) -> Result {
    let extensions = physical::requested_extensions(
        &physical.extensions,
        info.pp_enabled_extension_names,
        info.enabled_extension_count,
    )?;
    if !physical.has_features(info) {
        return Err(vk::Result::ERROR_FEATURE_NOT_PRESENT);
    }
    let mut options = wavec::Options::new(physical.gpu);
    (options.source_lines, options.verify) = (true, physical.settings.verifies);
    let simulator = Simulator::new(&options, &physical.settings);
    let context = Arc::new(Context {
        gpu: physical.gpu,
        options,
        border_colors: BorderColors::new(&simulator)?,
        simulator,
        signals: Signals::default(),
        heap: Mutex::default(),
        robust_buffer_access: physical::enabled_core(info)
            .is_some_and(|it| it.robust_buffer_access != 0),
        null_descriptors: ffi::extension::<vk::PhysicalDeviceRobustness2FeaturesEXT>(info.p_next)
            .is_some_and(|it| it.null_descriptor != 0),
        unrestricted_depth: extensions.contains(&ext::depth_range_unrestricted::NAME),
        epoch: Instant::now(),
    });
    let mut queues = QUEUES.map(|_| Vec::new());
    for family in ffi::slice(info.p_queue_create_infos, info.queue_create_info_count) {
        for _ in 0..family.queue_count {
            queues[family.queue_family_index as usize].push(Owned::new(Queue::new(&context)?));
        }
    }
    created(out, Device { context, extensions, queues })
}

pub unsafe fn proc_addr(device: &Device, name: *const c_char) -> vk::PFN_vkVoidFunction {
    let command = entry::find(CStr::from_ptr(name))?;
    let is_enabled = command.extensions.is_empty()
        || command.extensions.iter().any(|it| device.extensions.contains(it));
    (command.level == Level::Device && is_enabled).then_some(command.function)
}

pub fn queue(device: &Device, family: u32, index: u32, out: Out<vk::Queue>) {
    out.write(device.queues[family as usize][index as usize].0);
}

pub fn queue2(device: &Device, info: &vk::DeviceQueueInfo2, out: Out<vk::Queue>) {
    if info.flags.is_empty() {
        queue(device, info.queue_family_index, info.queue_index, out);
    } else {
        out.write(vk::Queue::null());
    }
}

pub fn wait_idle(device: &Device) -> Result {
    device.queues.iter().flatten().try_for_each(|queue| queue.wait_idle())
}
