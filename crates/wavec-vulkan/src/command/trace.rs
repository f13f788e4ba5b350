//! Launches of ray pipelines.

use ash::vk;
use wavec_driver::{RayLaunch, Table};

use super::{CommandBuffer, Executor, Outcome};

type Region = vk::StridedDeviceAddressRegionKHR;

const POINT: vk::PipelineBindPoint = vk::PipelineBindPoint::RAY_TRACING_KHR;

impl Executor<'_> {
    fn trace(&mut self, launch: &RayLaunch) -> Outcome {
        if launch.size.contains(&0) {
            return Ok(());
        }
        let pipeline = self.bind_point(POINT).pipeline.clone();
        let Some((executable, code)) = pipeline.as_ref().and_then(|it| it.executable.as_ref())
        else {
            return Err(wavec_driver::Error::invalid("no ray pipeline is bound"));
        };
        let stack_bytes = self.ray_stack_bytes;
        self.launch(POINT, (executable, code), |driver, program, model| {
            driver.trace_program(&code.compiled, program, model, launch, stack_bytes)
        })?;
        Ok(())
    }
}

fn launch(regions: [&Region; 4], size: [u32; 3]) -> RayLaunch {
    let [generation, miss, hit, callable] =
        regions.map(|it| Table { address: it.device_address, size: it.size, stride: it.stride });
    RayLaunch { generation, miss, hit, callable, size }
}

pub fn direct(
    buffer: &CommandBuffer,
    generation: &Region,
    miss: &Region,
    hit: &Region,
    callable: &Region,
    width: u32,
    height: u32,
    depth: u32,
) {
    let launch = launch([generation, miss, hit, callable], [width, height, depth]);
    buffer.record(move |executor| executor.trace(&launch));
}

pub fn indirect(
    buffer: &CommandBuffer,
    generation: &Region,
    miss: &Region,
    hit: &Region,
    callable: &Region,
    size: u64,
) {
    let launch = launch([generation, miss, hit, callable], [0; 3]);
    buffer.record(move |executor| {
        executor.trace(&RayLaunch { size: executor.read(size)?, ..launch })
    });
}

pub fn indirect2(buffer: &CommandBuffer, command: u64) {
    buffer.record(move |executor| {
        let fields: [u64; 11] = bytemuck::cast(executor.read::<22>(command)?);
        let table =
            |at: usize| Table { address: fields[at], size: fields[at + 1], stride: fields[at + 2] };
        let [generation, miss, hit, callable] = [0, 2, 5, 8].map(table);
        let size = executor.read(command + size_of_val(&fields) as u64)?;
        executor.trace(&RayLaunch { generation, miss, hit, callable, size })
    });
}

pub fn set_stack_size(buffer: &CommandBuffer, bytes: u32) {
    buffer.record_change(move |executor| executor.ray_stack_bytes = bytes);
}
