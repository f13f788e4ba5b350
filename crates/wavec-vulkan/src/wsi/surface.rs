//! Surfaces, and what they can show.

use std::error::Error;

use ash::vk;

use super::x11::Window;
use crate::device::Device;
use crate::entry::Unused;
use crate::ffi::{self, Allocator, Out, Result};
use crate::instance::Instance;
use crate::object::{Handle, created};
use crate::physical::{MAX_SIDE, PhysicalDevice};
use crate::report;

const FORMATS: [vk::Format; 2] = [vk::Format::B8G8R8A8_SRGB, vk::Format::B8G8R8A8_UNORM];

/// A headless one has no window.
pub struct Surface(pub Option<Window>);

pub fn lost(cause: Box<dyn Error>) -> vk::Result {
    report::error(format_args!("the surface is lost: {cause}"));
    vk::Result::ERROR_SURFACE_LOST_KHR
}

impl Surface {
    /// `None` if it takes any size.
    pub fn size(&self) -> Result<Option<vk::Extent2D>> {
        self.0.as_ref().map(Window::size).transpose().map_err(lost)
    }

    fn capabilities(&self) -> Result<vk::SurfaceCapabilitiesKHR> {
        use vk::ImageUsageFlags as Usage;
        let size = self.size()?;
        let size_or = |side| size.unwrap_or(vk::Extent2D { width: side, height: side });
        Ok(vk::SurfaceCapabilitiesKHR {
            min_image_count: 2,
            max_image_count: 0,
            current_extent: size_or(u32::MAX),
            min_image_extent: size_or(1),
            max_image_extent: size_or(MAX_SIDE),
            max_image_array_layers: 1,
            supported_transforms: vk::SurfaceTransformFlagsKHR::IDENTITY,
            current_transform: vk::SurfaceTransformFlagsKHR::IDENTITY,
            supported_composite_alpha: vk::CompositeAlphaFlagsKHR::OPAQUE,
            supported_usage_flags: Usage::TRANSFER_SRC
                | Usage::TRANSFER_DST
                | Usage::SAMPLED
                | Usage::STORAGE
                | Usage::COLOR_ATTACHMENT
                | Usage::INPUT_ATTACHMENT,
        })
    }
}

pub fn create_headless(
    _: &Instance,
    _: &vk::HeadlessSurfaceCreateInfoEXT,
    _: Allocator,
    out: Out<vk::SurfaceKHR>,
) -> Result {
    created(out, Surface(None))
}

pub unsafe fn create_xcb(
    _: &Instance,
    info: &vk::XcbSurfaceCreateInfoKHR,
    _: Allocator,
    out: Out<vk::SurfaceKHR>,
) -> Result {
    created(out, Surface(Some(Window::of_xcb(info.connection, info.window).map_err(lost)?)))
}

pub unsafe fn create_xlib(
    _: &Instance,
    info: &vk::XlibSurfaceCreateInfoKHR,
    _: Allocator,
    out: Out<vk::SurfaceKHR>,
) -> Result {
    created(out, Surface(Some(Window::of_xlib(info.dpy, info.window as u32).map_err(lost)?)))
}

pub fn support(_: &PhysicalDevice, _: u32, _: vk::SurfaceKHR, out: Out<vk::Bool32>) -> Result {
    out.write(vk::TRUE);
    Ok(())
}

pub fn capabilities(
    _: &PhysicalDevice,
    surface: &Surface,
    out: Out<vk::SurfaceCapabilitiesKHR>,
) -> Result {
    out.write(surface.capabilities()?);
    Ok(())
}

pub unsafe fn capabilities2(
    _: &PhysicalDevice,
    info: &vk::PhysicalDeviceSurfaceInfo2KHR,
    out: &mut vk::SurfaceCapabilities2KHR,
) -> Result {
    out.surface_capabilities = info.surface.get().capabilities()?;
    if let Some(out) = ffi::extension_mut::<vk::SurfaceProtectedCapabilitiesKHR>(out.p_next) {
        out.supports_protected = vk::FALSE;
    }
    Ok(())
}

fn surface_formats() -> [vk::SurfaceFormatKHR; FORMATS.len()] {
    FORMATS.map(|format| vk::SurfaceFormatKHR {
        format,
        color_space: vk::ColorSpaceKHR::SRGB_NONLINEAR,
    })
}

pub unsafe fn formats(
    _: &PhysicalDevice,
    _: vk::SurfaceKHR,
    count: &mut u32,
    array: *mut vk::SurfaceFormatKHR,
) -> Result {
    ffi::enumerate(&surface_formats(), count, array)
}

pub unsafe fn formats2(
    _: &PhysicalDevice,
    _: &vk::PhysicalDeviceSurfaceInfo2KHR,
    count: &mut u32,
    array: *mut vk::SurfaceFormat2KHR,
) -> Result {
    ffi::enumerate_with(&surface_formats(), count, array, |format, out| {
        (*out).surface_format = *format
    })
}

/// Each shows every frame as soon as it is finished.
pub unsafe fn present_modes(
    _: &PhysicalDevice,
    _: vk::SurfaceKHR,
    count: &mut u32,
    array: *mut vk::PresentModeKHR,
) -> Result {
    use vk::PresentModeKHR as Mode;
    ffi::enumerate(&[Mode::FIFO, Mode::IMMEDIATE, Mode::MAILBOX], count, array)
}

pub unsafe fn present_rectangles(
    _: &PhysicalDevice,
    surface: &Surface,
    count: &mut u32,
    array: *mut vk::Rect2D,
) -> Result {
    ffi::enumerate(&[surface.capabilities()?.max_image_extent.into()], count, array)
}

pub fn group_capabilities(_: &Device, out: &mut vk::DeviceGroupPresentCapabilitiesKHR) -> Result {
    out.present_mask = std::array::from_fn(|device| (device == 0).into());
    out.modes = vk::DeviceGroupPresentModeFlagsKHR::LOCAL;
    Ok(())
}

pub fn group_modes(
    _: &Device,
    _: vk::SurfaceKHR,
    out: Out<vk::DeviceGroupPresentModeFlagsKHR>,
) -> Result {
    out.write(vk::DeviceGroupPresentModeFlagsKHR::LOCAL);
    Ok(())
}

pub fn x11_support(_: &PhysicalDevice, _: u32, _: Unused, _: Unused) -> vk::Bool32 {
    vk::TRUE
}
