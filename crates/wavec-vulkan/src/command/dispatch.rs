//! Dispatches.

use ash::vk;
use wavec::PipelineState;

use super::{CommandBuffer, Executor, Outcome};
use crate::buffer::Buffer;

impl Executor<'_> {
    fn dispatch(&mut self, base: [u32; 3], groups: [u32; 3]) -> Outcome {
        if self.skips_work || groups.contains(&0) {
            return Ok(());
        }
        let point = vk::PipelineBindPoint::COMPUTE;
        let executable = self.executable(point, vk::ShaderStageFlags::COMPUTE)?;
        let code = self.code(&executable, &PipelineState::default())?;
        let ((), tallies) =
            self.launch(point, (&executable, &code), |driver, program, model| {
                driver.dispatch_program_from(program, model, base, groups)
            })?;
        self.count_dispatch(&tallies);
        Ok(())
    }
}

pub fn direct(buffer: &CommandBuffer, x: u32, y: u32, z: u32) {
    from_base(buffer, 0, 0, 0, x, y, z);
}

pub fn from_base(
    buffer: &CommandBuffer,
    base_x: u32,
    base_y: u32,
    base_z: u32,
    x: u32,
    y: u32,
    z: u32,
) {
    buffer.record(move |executor| executor.dispatch([base_x, base_y, base_z], [x, y, z]));
}

pub fn indirect(buffer: &CommandBuffer, arguments: &Buffer, offset: u64) {
    let address = arguments.address(offset);
    buffer.record(move |executor| executor.dispatch([0; 3], executor.read(address)?));
}
