//! Dispatches an HSA kernel as an application would: from its code object and its arguments alone.

use wavec::{KernelArgument, KernelValue, Shader};
use wavec_sim::hsa::Grid;

use crate::{Bindings, Driver, Error, Pipeline, Result};

impl Driver {
    pub(crate) fn dispatch_kernel(
        &mut self,
        pipeline: &Pipeline,
        shader: &Shader,
        bindings: &Bindings,
        groups: [u32; 3],
    ) -> Result<()> {
        let arguments = pipeline.compiled.kernel_arguments.iter().flatten();
        self.ready_images(bindings)?;
        self.free_tables()?;
        let values = arguments.filter_map(|argument| value(self, argument, bindings).transpose());
        let values = values.collect::<Result<Vec<_>>>()?;
        let object = self.device.load_code_object(&pipeline.compiled.elf(shader))?;
        let kernel = object.kernel("main")?;
        self.remember(kernel.entry, shader);
        let grid = Grid { groups, group_size: kernel.workgroup_size.unwrap_or([1; 3]) };
        self.device.launch_kernel(kernel, grid, &values)?;
        self.credit_copy(pipeline, kernel.entry);
        Ok(self.device.memory.free(object.address)?)
    }
}

/// `None` for what the runtime fills in.
fn value(
    driver: &mut Driver,
    argument: &KernelArgument,
    bindings: &Bindings,
) -> Result<Option<Vec<u8>>> {
    let mut bytes = match argument.value {
        KernelValue::BufferAddress { set, binding, element } => {
            bindings.buffer(set, binding, element).map_or(0, |b| b.address).to_le_bytes().into()
        }
        KernelValue::BufferSize { set, binding, element } => {
            let size = bindings.buffer(set, binding, element).map_or(0, |buffer| buffer.size);
            size.next_multiple_of(4).to_le_bytes().into()
        }
        KernelValue::Image { set, binding, element, .. }
        | KernelValue::Sampler { set, binding, element } => {
            let is_sampler = matches!(argument.value, KernelValue::Sampler { .. });
            let words = bindings.image_or_sampler(
                driver.device.gpu(),
                (set, binding),
                element,
                is_sampler,
            )?;
            driver.upload_table(&words).to_le_bytes().into()
        }
        KernelValue::PushConstants => bindings.push_constants.clone(),
        KernelValue::WorkgroupCount(_) => return Ok(None),
        other => return Err(Error::invalid(format!("the driver cannot supply {other:?}"))),
    };
    bytes.resize(argument.bytes as usize, 0);
    Ok(Some(bytes))
}
