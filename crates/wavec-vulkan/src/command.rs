//! Command pools and buffers. A command is a closure, with copies of all that it was given.
//!
//! Commands run one after another and to their end, so barriers have nothing to do.

pub mod bind;
pub mod capture;
pub mod dispatch;
pub mod draw;
pub mod dynamic;
mod executor;
mod fixed_function;
mod geometry;
pub mod query;
pub mod rendering;
pub mod structure;
pub mod trace;
pub mod transfer;

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use executor::Executor;
pub use executor::execute;

use crate::device::Device;
use crate::entry::Unused;
use crate::ffi::{self, Allocator, Out, Result};
use crate::object::{Handle, Owned, Shared, created};
use crate::sync::{Event, FOREVER};

/// Of running a command. An error loses the device.
type Outcome<T = ()> = wavec_driver::Result<T>;

pub type Recording = Vec<Arc<dyn Fn(&mut Executor) -> Outcome + Send + Sync>>;

pub struct CommandBuffer {
    gpu: wavec::Gpu,
    commands: Mutex<Recording>,
    /// The render pass that is being recorded.
    pass: Mutex<Option<rendering::Pass>>,
}

impl CommandBuffer {
    fn record(&self, command: impl Fn(&mut Executor) -> Outcome + Send + Sync + 'static) {
        self.commands.lock().push(Arc::new(command));
    }

    /// For a command that cannot fail.
    fn record_change(&self, change: impl Fn(&mut Executor) + Send + Sync + 'static) {
        self.record(move |executor| {
            change(executor);
            Ok(())
        });
    }

    pub fn recording(&self) -> Recording {
        self.commands.lock().clone()
    }

    fn clear(&self) {
        self.commands.lock().clear();
        *self.pass.lock() = None;
    }
}

#[derive(Default)]
pub struct CommandPool(Mutex<HashMap<vk::CommandBuffer, Owned<vk::CommandBuffer>>>);

pub fn create_pool(
    _: &Device,
    _: &vk::CommandPoolCreateInfo,
    _: Allocator,
    out: Out<vk::CommandPool>,
) -> Result {
    created(out, CommandPool::default())
}

pub fn reset_pool(_: &Device, pool: &CommandPool, _: vk::CommandPoolResetFlags) -> Result {
    pool.0.lock().values().for_each(|buffer| buffer.clear());
    Ok(())
}

pub unsafe fn allocate(
    device: &Device,
    info: &vk::CommandBufferAllocateInfo,
    out: *mut vk::CommandBuffer,
) -> Result {
    for index in 0..info.command_buffer_count as usize {
        let buffer = Owned::new(CommandBuffer {
            gpu: device.gpu,
            commands: Mutex::default(),
            pass: Mutex::default(),
        });
        out.add(index).write(buffer.0);
        info.command_pool.get().0.lock().insert(buffer.0, buffer);
    }
    Ok(())
}

pub unsafe fn free(_: &Device, pool: &CommandPool, count: u32, buffers: *const vk::CommandBuffer) {
    ffi::slice(buffers, count).iter().for_each(|buffer| drop(pool.0.lock().remove(buffer)));
}

/// Begins or resets a command buffer.
pub fn reset(buffer: &CommandBuffer, _: Unused) -> Result {
    buffer.clear();
    Ok(())
}

pub unsafe fn execute_commands(
    buffer: &CommandBuffer,
    count: u32,
    secondaries: *const vk::CommandBuffer,
) {
    let commands =
        Vec::from_iter(ffi::slice(secondaries, count).iter().flat_map(|it| it.get().recording()));
    buffer.commands.lock().extend(commands);
}

pub fn set_event<const VALUE: bool>(buffer: &CommandBuffer, event: Shared<Event>, _: Unused) {
    buffer.record_change(move |executor| event.0.set(&executor.context.signals, VALUE));
}

pub unsafe fn wait_for_events2(
    buffer: &CommandBuffer,
    count: u32,
    events: *const vk::Event,
    _: Unused,
) {
    let events = Vec::from_iter(ffi::slice(events, count).iter().map(|event| event.share()));
    // The wait ends early only if the device is lost, which the executor checks next.
    buffer.record_change(move |executor| {
        let _ =
            executor.context.signals.wait(FOREVER, || events.iter().all(|event| event.0.is_set()));
    });
}

pub unsafe fn wait_for_events(
    buffer: &CommandBuffer,
    count: u32,
    events: *const vk::Event,
    _: vk::PipelineStageFlags,
    _: vk::PipelineStageFlags,
    _: u32,
    _: *const vk::MemoryBarrier,
    _: u32,
    _: *const vk::BufferMemoryBarrier,
    _: u32,
    _: *const vk::ImageMemoryBarrier,
) {
    wait_for_events2(buffer, count, events, Unused);
}

pub unsafe fn begin_conditional_rendering(
    buffer: &CommandBuffer,
    info: &vk::ConditionalRenderingBeginInfoEXT,
) {
    let address = info.buffer.get().address(info.offset);
    let is_inverted = info.flags.contains(vk::ConditionalRenderingFlagsEXT::INVERTED);
    buffer.record(move |executor| {
        executor.skips_work = (executor.read(address)? == [0]) != is_inverted;
        Ok(())
    });
}

pub fn end_conditional_rendering(buffer: &CommandBuffer) {
    buffer.record_change(|executor| executor.skips_work = false);
}
