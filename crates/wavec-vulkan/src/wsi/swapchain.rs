//! Swapchains. A queue presents an image in its turn, by copying it out.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU32, Ordering};

use ash::vk;
use parking_lot::Mutex;

use super::surface::{Surface, lost};
use crate::device::{Context, Device};
use crate::ffi::{self, Allocator, Out, Result};
use crate::image::Image;
use crate::memory::DeviceMemory;
use crate::object::{Handle, Owned, Shared, created};
use crate::queue::Queue;
use crate::sync::{FOREVER, Fence, Semaphore};

const PIXEL_BYTES: usize = 4;

pub struct Swapchain {
    surface: Shared<Surface>,
    size: vk::Extent2D,
    images: Vec<(Owned<vk::Image>, DeviceMemory)>,
    /// The images that can be acquired, oldest first.
    free: Mutex<VecDeque<u32>>,
    /// The frames that queues have yet to show.
    presenting: AtomicU32,
}

impl Swapchain {
    pub fn image(&self, index: u32) -> &Image {
        &self.images[index as usize].0
    }

    fn status(&self) -> Result {
        let fits = self.surface.size()?.is_none_or(|size| size == self.size);
        fits.then_some(()).ok_or(vk::Result::SUBOPTIMAL_KHR)
    }

    /// A window that has gone shows in the status of the next call.
    fn present(&self, context: &Context, index: u32) {
        if let Some(window) = &self.surface.0 {
            let bytes = self.size.width as usize * self.size.height as usize * PIXEL_BYTES;
            let pixels =
                unsafe { ffi::slice(self.images[index as usize].1.allocation.host.0, bytes) };
            let _ = window.show(self.size, pixels.into()).map_err(lost);
        }
        self.free.lock().push_back(index);
        self.presenting.fetch_sub(1, Ordering::SeqCst);
        context.signals.notify();
    }
}

pub unsafe fn create(
    device: &Device,
    info: &vk::SwapchainCreateInfoKHR,
    _: Allocator,
    out: Out<vk::SwapchainKHR>,
) -> Result {
    let description = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(info.image_format)
        .extent(info.image_extent.into())
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1);
    let image = |_| {
        let image = Image::new(device.gpu.generation(), &description);
        let memory = DeviceMemory::new(&device.context, image.bytes)?;
        image.bind(memory.allocation.address);
        Ok((Owned::new(image), memory))
    };
    let indices = 0..info.min_image_count;
    let images = indices.clone().map(image).collect::<Result<_>>()?;
    created(
        out,
        Swapchain {
            surface: info.surface.share(),
            size: info.image_extent,
            images,
            free: Mutex::new(indices.collect()),
            presenting: AtomicU32::new(0),
        },
    )
}

pub unsafe fn images(
    _: &Device,
    swapchain: &Swapchain,
    count: &mut u32,
    array: *mut vk::Image,
) -> Result {
    ffi::enumerate_with(&swapchain.images, count, array, |(image, _), out| out.write(image.0))
}

pub fn acquire(
    device: &Device,
    swapchain: &Swapchain,
    timeout: u64,
    semaphore: Option<&Semaphore>,
    fence: Option<&Fence>,
    out: Out<u32>,
) -> Result {
    let status = swapchain.status();
    if status == Err(vk::Result::ERROR_SURFACE_LOST_KHR) {
        return status;
    }
    match device
        .signals
        .wait(timeout, || swapchain.free.lock().pop_front().map(|index| out.write(index)).is_some())
    {
        Err(vk::Result::TIMEOUT) if timeout == 0 => return Err(vk::Result::NOT_READY),
        waited => waited?,
    }
    semaphore.inspect(|semaphore| semaphore.signal(&device.signals, 1));
    fence.inspect(|fence| fence.0.set(&device.signals, true));
    status
}

pub unsafe fn acquire2(
    device: &Device,
    info: &vk::AcquireNextImageInfoKHR,
    out: Out<u32>,
) -> Result {
    let (semaphore, fence) =
        (info.semaphore.find().map(|it| &**it), info.fence.find().map(|it| &**it));
    acquire(device, info.swapchain.get(), info.timeout, semaphore, fence, out)
}

pub unsafe fn present(queue: &Queue, info: &vk::PresentInfoKHR) -> Result {
    let waits = Vec::from_iter(
        ffi::slice(info.p_wait_semaphores, info.wait_semaphore_count).iter().map(|it| it.share()),
    );
    let swapchains = ffi::slice(info.p_swapchains, info.swapchain_count);
    let frames = Vec::from_iter(
        swapchains
            .iter()
            .map(|it| it.share())
            .zip(ffi::slice(info.p_image_indices, info.swapchain_count).iter().copied()),
    );
    for (swapchain, _) in &frames {
        swapchain.presenting.fetch_add(1, Ordering::SeqCst);
    }
    queue.push(move |context| {
        waits.iter().try_for_each(|semaphore| semaphore.wait(&context.signals, 1))?;
        frames.iter().for_each(|(swapchain, index)| swapchain.present(context, *index));
        Ok(())
    })?;
    let statuses = Vec::from_iter(swapchains.iter().map(|it| it.get().status().err()));
    for (at, status) in statuses.iter().enumerate().filter(|_| !info.p_results.is_null()) {
        info.p_results.add(at).write(status.unwrap_or(vk::Result::SUCCESS));
    }
    statuses.into_iter().flatten().min().map_or(Ok(()), Err)
}

/// The window's connection is the application's, which may close it once this returns.
pub unsafe fn destroy(device: &Device, swapchain: vk::SwapchainKHR, _: Allocator) {
    if let Some(slot) = swapchain.find() {
        let _ = device.signals.wait(FOREVER, || slot.presenting.load(Ordering::SeqCst) == 0);
    }
    swapchain.destroy();
}
