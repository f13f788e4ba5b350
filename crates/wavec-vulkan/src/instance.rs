//! Instances, each with the one GPU that the environment names.

use std::ffi::{CStr, c_char};

use ash::{ext, khr, vk};

use crate::ffi::{self, Allocator, Out, Result};
use crate::object::{Owned, created};
use crate::physical::{API_VERSION, PhysicalDevice, extension, requested_extensions};
use crate::report;
use crate::settings::Settings;

const EXTENSIONS: &[(&CStr, u32)] = &[
    extension!(khr::device_group_creation),
    extension!(khr::external_fence_capabilities),
    extension!(khr::external_memory_capabilities),
    extension!(khr::external_semaphore_capabilities),
    extension!(khr::get_physical_device_properties2),
    extension!(khr::get_surface_capabilities2),
    extension!(khr::surface),
    extension!(khr::xcb_surface),
    extension!(khr::xlib_surface),
    extension!(ext::debug_utils),
    extension!(ext::headless_surface),
];

pub struct Instance {
    physical_device: Owned<vk::PhysicalDevice>,
}

pub unsafe fn create(
    info: &vk::InstanceCreateInfo,
    _: Allocator,
    out: Out<vk::Instance>,
) -> Result {
    requested_extensions(
        EXTENSIONS,
        info.pp_enabled_extension_names,
        info.enabled_extension_count,
    )?;
    let settings = Settings::from_environment().map_err(|cause| {
        report::error(cause);
        vk::Result::ERROR_INITIALIZATION_FAILED
    })?;
    created(out, Instance { physical_device: Owned::new(PhysicalDevice::new(settings)) })
}

pub fn version(out: Out<u32>) -> Result {
    out.write(API_VERSION);
    Ok(())
}

pub unsafe fn extensions(
    layer: *const c_char,
    count: &mut u32,
    array: *mut vk::ExtensionProperties,
) -> Result {
    crate::physical::list_extensions(EXTENSIONS, layer, count, array)
}

pub unsafe fn layers(count: &mut u32, array: *mut vk::LayerProperties) -> Result {
    ffi::enumerate(&[], count, array)
}

pub unsafe fn physical_devices(
    instance: &Instance,
    count: &mut u32,
    array: *mut vk::PhysicalDevice,
) -> Result {
    ffi::enumerate(&[instance.physical_device.0], count, array)
}

pub unsafe fn physical_device_groups(
    instance: &Instance,
    count: &mut u32,
    array: *mut vk::PhysicalDeviceGroupProperties,
) -> Result {
    ffi::enumerate_with(&[instance.physical_device.0], count, array, |&device, group| {
        (*group).physical_device_count = 1;
        (*group).physical_devices.fill(vk::PhysicalDevice::null());
        (*group).physical_devices[0] = device;
        (*group).subset_allocation = vk::FALSE;
    })
}
