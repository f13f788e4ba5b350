//! A Vulkan driver on the simulator. `docs/vulkan.md` says how to use it.
//!
//! `entry` has the table of commands, each a plain function in the module of its objects. Command
//! buffers record closures, which a queue's thread runs on a `command::Executor`.
//!
//! # Safety
//!
//! Every `unsafe fn` here relies on one thing: that the application keeps Vulkan's rules of valid
//! usage for the handles and pointers that it passes.

#![allow(unsafe_op_in_unsafe_fn, reason = "all rest on the one contract above")]
#![allow(clippy::too_many_arguments, reason = "Vulkan fixes the signatures")]

mod buffer;
mod command;
mod descriptor;
mod device;
mod entry;
mod ffi;
mod format;
mod image;
mod instance;
mod memory;
mod object;
mod physical;
mod pipeline;
mod query;
mod queue;
mod render_pass;
mod report;
mod sampler;
mod settings;
mod shading_rate;
mod simulator;
mod structure;
mod sync;
mod wsi;

use std::ffi::{CStr, c_char};

use ash::vk;

/// That of the loader's interface, in which the driver makes its own surfaces.
const INTERFACE_VERSION: u32 = 5;

/// # Safety
///
/// `version` must point to the newest version that the loader has.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdNegotiateLoaderICDInterfaceVersion(
    version: *mut u32,
) -> vk::Result {
    *version = INTERFACE_VERSION.min(*version);
    vk::Result::SUCCESS
}

/// # Safety
///
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetInstanceProcAddr(
    _: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    entry::find(CStr::from_ptr(name)).map(|command| command.function)
}

/// # Safety
///
/// `name` must be a C string.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn vk_icdGetPhysicalDeviceProcAddr(
    _: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let command = entry::find(CStr::from_ptr(name))?;
    (command.level == entry::Level::PhysicalDevice).then_some(command.function)
}
