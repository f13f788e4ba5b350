//! The binding models that come with the compiler, on [`Bindings`]. Dispatches of a [`Pipeline`].

use wavec::{Heap, Stage, UserData};
use wavec_sim::registers::{ta_bc_base_addr, ta_cs_bc_base_addr};

use crate::bindings::MAX_SETS;
use crate::{BindingModel, Bindings, Command, Driver, Error, Pipeline, Result};

/// Vulkan's drivers offer this much; what the application has not set reads as zero here.
const PUSH_CONSTANT_BYTES: usize = 256;

pub(crate) struct BuiltinModel<'a> {
    pipeline: &'a wavec::Pipeline,
    bindings: &'a Bindings,
}

impl BindingModel for BuiltinModel<'_> {
    fn user_data(&self, data: UserData, driver: &mut Driver, _: &Command) -> Result<u64> {
        let (gpu, layout, bindings) = (self.pipeline.gpu, &self.pipeline.layout, self.bindings);
        let table = match data {
            UserData::InlinePushConstant(index) => {
                return Ok(self.push_constants().get(index as usize).map_or(0, |&it| it.into()));
            }
            UserData::PushConstants => self.push_constants(),
            UserData::BufferList(_)
            | UserData::ImageList(_)
            | UserData::BindlessTable
            | UserData::FramebufferImage => bindings.encode_list(gpu, data)?,
            UserData::DynamicBuffers => bindings.encode(gpu, layout, None)?,
            UserData::DescriptorSet(set) => bindings.encode(gpu, layout, Some(set))?,
            UserData::ResourceHeap => bindings.encode_heap(gpu, Heap::Resources)?,
            UserData::SamplerHeap => bindings.encode_heap(gpu, Heap::Samplers)?,
            UserData::DescriptorSetTable => {
                let sets = layout.bindings().last().map_or(0, |binding| binding.set + 1);
                let address =
                    |set| Ok(driver.upload_table(&bindings.encode(gpu, layout, Some(set))?) as u32);
                let mut table = (0..sets).map(address).collect::<Result<Vec<_>>>()?;
                if !bindings.heaps.is_empty() {
                    table.resize(MAX_SETS as usize, 0);
                    for heap in [Heap::Resources, Heap::Samplers] {
                        table.push(driver.upload_table(&bindings.encode_heap(gpu, heap)?) as u32);
                    }
                }
                table
            }
            other => return Err(Error::invalid(format!("the driver cannot supply {other:?}"))),
        };
        Ok(driver.upload_table(&table))
    }
}

impl BuiltinModel<'_> {
    fn push_constants(&self) -> Vec<u32> {
        let declared = self.pipeline.reflection.push_constant_bytes as usize;
        let mut bytes = self.bindings.push_constants.clone();
        bytes.resize(bytes.len().max(declared).max(PUSH_CONSTANT_BYTES).next_multiple_of(4), 0);
        bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
    }
}

impl Driver {
    /// Runs a compute pipeline on a grid of workgroups.
    pub fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        bindings: &Bindings,
        groups: [u32; 3],
    ) -> Result<()> {
        let shader = pipeline.compiled.shader(Stage::Compute);
        let shader = shader.ok_or(Error::invalid("the pipeline has no compute shader"))?;
        if pipeline.compiled.kernel_arguments.is_some() {
            return self.dispatch_kernel(pipeline, shader, bindings, groups);
        }
        let model = self.builtin_model(pipeline, bindings)?;
        self.dispatch_program(&pipeline.program(), &model, groups)
    }

    /// Also readies what the descriptors rely on.
    pub(crate) fn builtin_model<'a>(
        &mut self,
        pipeline: &'a Pipeline,
        bindings: &'a Bindings,
    ) -> Result<BuiltinModel<'a>> {
        self.ready_images(bindings)?;
        Ok(BuiltinModel { pipeline: &pipeline.compiled, bindings })
    }

    pub(crate) fn ready_images(&mut self, bindings: &Bindings) -> Result<()> {
        bindings.storage_views().try_for_each(|view| self.expand_samples(&view.image))?;
        self.border_colors.take().map_or(Ok(()), |table| self.destroy_buffer(table))?;
        if !bindings.border_colors.is_empty() {
            let words = bindings.border_colors.as_flattened().iter();
            let table = self.create_buffer(&Vec::from_iter(words.flat_map(|it| it.to_le_bytes())));
            self.border_colors = Some(table);
            for register in [ta_bc_base_addr::REGISTER, ta_cs_bc_base_addr::REGISTER] {
                self.device.registers.set_address(register, table.address);
            }
        }
        Ok(())
    }
}
