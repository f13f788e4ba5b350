//! Launches ray pipelines.

use wavec::PipelineForm;

use crate::{BindingModel, Bindings, Command, Driver, Error, Pipeline, Program, Result};

/// A shader binding table, as `VkStridedDeviceAddressRegionKHR`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Table {
    pub address: u64,
    pub size: u64,
    pub stride: u64,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RayLaunch {
    pub generation: Table,
    pub miss: Table,
    pub hit: Table,
    pub callable: Table,
    pub size: [u32; 3],
}

impl RayLaunch {
    /// As `VkTraceRaysIndirectCommand2KHR`.
    fn bytes(&self) -> Vec<u8> {
        let tables =
            [self.miss, self.hit, self.callable].map(|it| [it.address, it.size, it.stride]);
        let fields = [self.generation.address, self.generation.size]
            .into_iter()
            .chain(tables.into_iter().flatten());
        let size = self.size.into_iter().chain([0]).flat_map(u32::to_le_bytes);
        fields.flat_map(u64::to_le_bytes).chain(size).collect()
    }
}

impl Driver {
    pub fn trace_rays(
        &mut self,
        pipeline: &Pipeline,
        bindings: &Bindings,
        launch: &RayLaunch,
    ) -> Result<()> {
        let model = self.builtin_model(pipeline, bindings)?;
        self.trace_program(&pipeline.compiled, &pipeline.program(), &model, launch, 0)
    }

    /// Each invocation gets a stack of `stack_bytes`, or the pipeline's default if that is larger.
    pub fn trace_program(
        &mut self,
        compiled: &wavec::Pipeline,
        program: &Program,
        model: &dyn BindingModel,
        launch: &RayLaunch,
        stack_bytes: u32,
    ) -> Result<()> {
        let rays = compiled.rays.as_ref().filter(|_| compiled.form == PipelineForm::Complete);
        let rays = rays.ok_or(Error::invalid("the pipeline has no ray generation shader"))?;
        let mut program = program.clone();
        let more = stack_bytes.saturating_sub(rays.stack_bytes).next_multiple_of(16);
        program.shaders[0].scratch_bytes += more * compiled.shaders[0].statistics.wave_size;

        let launch_bytes = self.create_buffer(&launch.bytes());
        let (workgroups, ray_launch) = (Some(rays.workgroups(launch.size)), launch_bytes.address);
        let command = Command { workgroups, ray_launch, ..Command::default() };
        let outcome = self.dispatch_command(&program, model, &command, [0; 3]);
        self.destroy_buffer(launch_bytes)?;
        outcome
    }
}
