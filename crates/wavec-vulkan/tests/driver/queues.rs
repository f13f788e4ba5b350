//! Synchronisation and presentation.

use std::thread;

use ash::{ext, khr, vk};

use crate::client::RGBA8;
use crate::{ADD, client};

#[test]
fn a_submission_waits_for_a_timeline_that_another_thread_signals() {
    unsafe {
        let client = client();
        let (device, words) = (&client.device, client.storage(0, &[0; 64]));
        let pipeline = client.compute(ADD);
        let commands = [client.record(|commands| {
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, pipeline);
            device.cmd_dispatch(commands, 1, 1, 1);
        })];
        let mut kind =
            vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut kind);
        let timeline = [device.create_semaphore(&info, None).unwrap()];
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&[1])
            .signal_semaphore_values(&[2]);
        let submission = vk::SubmitInfo::default()
            .wait_semaphores(&timeline)
            .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS])
            .command_buffers(&commands)
            .signal_semaphores(&timeline)
            .push_next(&mut values);
        device.queue_submit(client.queue, &[submission], vk::Fence::null()).unwrap();

        let done = vk::SemaphoreWaitInfo::default().semaphores(&timeline).values(&[2]);
        assert_eq!(device.wait_semaphores(&done, 10_000_000), Err(vk::Result::TIMEOUT));
        assert_eq!(words.words(), [0; 64]);
        thread::scope(|scope| {
            scope.spawn(|| {
                let start = vk::SemaphoreSignalInfo::default().semaphore(timeline[0]).value(1);
                device.signal_semaphore(&start).unwrap();
            });
            device.wait_semaphores(&done, u64::MAX).unwrap();
        });
        assert_eq!(words.words(), Vec::from_iter(0..64));
    }
}

#[test]
fn a_headless_swapchain_lends_each_image_once_until_it_is_presented() {
    unsafe {
        let client = client();
        let surface = ext::headless_surface::Instance::new(&client.entry, &client.instance)
            .create_headless_surface(&Default::default(), None);
        let swapchains = khr::swapchain::Device::new(&client.instance, &client.device);
        let info = vk::SwapchainCreateInfoKHR::default()
            .surface(surface.unwrap())
            .min_image_count(2)
            .image_format(RGBA8)
            .image_extent(vk::Extent2D { width: 8, height: 8 })
            .image_array_layers(1)
            .image_usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let swapchain = [swapchains.create_swapchain(&info, None).unwrap()];
        let acquire = |timeout| {
            let fence = client.device.create_fence(&Default::default(), None).unwrap();
            let image =
                swapchains.acquire_next_image(swapchain[0], timeout, Default::default(), fence);
            image.map(|(index, _)| index)
        };
        assert_eq!([0; 3].map(acquire), [Ok(0), Ok(1), Err(vk::Result::NOT_READY)]);
        let present = vk::PresentInfoKHR::default().swapchains(&swapchain).image_indices(&[1]);
        swapchains.queue_present(client.queue, &present).unwrap();
        assert_eq!(acquire(u64::MAX), Ok(1));
    }
}
