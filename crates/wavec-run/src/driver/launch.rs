//! Sets a hardware shader up: its registers, its user data and its scratch memory. Dispatches.

use wavec::{HardwareStage, Shader, Stage, UserData};
use wavec_isa::descriptor::BufferDescriptor;
use wavec_isa::registers::{
    Register, compute_dispatch_initiator, compute_dispatch_scratch_base_lo, compute_pgm_lo,
    compute_tmpring_size, spi_gfx_scratch_base_lo, spi_shader_pgm_lo_es, spi_shader_pgm_lo_ps,
    spi_shader_pgm_lo_vs, spi_tmpring_size,
};

use super::{Bindings, Buffer, Driver, Pipeline};
use crate::{Error, Result};

/// Enough for the largest workgroup.
const SCRATCH_WAVES: u32 = 32;
/// Vulkan's drivers offer this much; what the application has not set reads as zero here.
const PUSH_CONSTANT_BYTES: usize = 256;

/// The user data that comes from the command rather than from the bindings.
#[derive(Clone, Default)]
pub(super) struct CommandData {
    pub groups: [u32; 3],
    /// Descriptors, by binding number.
    pub vertex_buffers: Vec<u32>,
    pub base_vertex: u32,
    pub base_instance: u32,
    pub draw_index: u32,
    pub view_index: u32,
    /// Of draws and of payloads.
    pub task_rings: Option<[Buffer; 2]>,
    pub task_ring_entry: u32,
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
        self.set_up(pipeline, bindings, &CommandData { groups, ..CommandData::default() })?;
        let is_wave32 = shader.statistics.wave_size == 32;
        self.device.registers.set(compute_dispatch_initiator::CS_W32_EN, is_wave32.into());
        Ok(self.device.dispatch(groups)?)
    }

    /// Replaces all register values with those that the pipeline's shaders need.
    pub(super) fn set_up(
        &mut self,
        pipeline: &Pipeline,
        bindings: &Bindings,
        command: &CommandData,
    ) -> Result<()> {
        for address in self.transient.drain(..) {
            self.device.memory.free(address)?;
        }
        bindings.storage_views().try_for_each(|view| self.expand_samples(&view.image))?;
        let shaders = &pipeline.compiled.shaders;
        self.device.registers = Default::default();
        self.device.registers.extend(shaders.iter().flat_map(|shader| shader.registers.iter()));
        let scratch = self.allocate_scratch(shaders);
        for (shader, &address) in shaders.iter().zip(&pipeline.code_addresses) {
            let address_register = match shader.hardware_stage {
                HardwareStage::Compute => compute_pgm_lo::REGISTER,
                HardwareStage::Vertex => spi_shader_pgm_lo_vs::REGISTER,
                HardwareStage::Ngg => spi_shader_pgm_lo_es::REGISTER,
                HardwareStage::Pixel => spi_shader_pgm_lo_ps::REGISTER,
                other => return Err(Error::invalid(format!("the driver cannot launch {other:?}"))),
            };
            let address = [(address >> 8) as u32, (address >> 40) as u32 & 0xff];
            self.device.write_registers(address_register, &address);
            for user in &shader.user_sgprs {
                let register = Register(user.register);
                if user.data == UserData::Scratch {
                    self.device.write_registers(register, &scratch[..2]);
                } else {
                    let word = self.user_word(user.data, pipeline, bindings, command)?;
                    self.device.write_register(register, word);
                }
            }
        }
        Ok(())
    }

    /// Returns the descriptor of a ring that serves all of `shaders`.
    fn allocate_scratch(&mut self, shaders: &[Shader]) -> [u32; 4] {
        let most = shaders.iter().map(|shader| shader.statistics.scratch_bytes).max().unwrap_or(0);
        let step = self.device.gpu().scratch_step();
        let granules = most.div_ceil(step);
        if granules == 0 {
            return [0; 4];
        }
        let bytes = (granules * step) as usize * SCRATCH_WAVES as usize;
        let address = self.device.memory.allocate(bytes);
        self.transient.push(address);
        let registers = &mut self.device.registers;
        registers.set(compute_tmpring_size::WAVES, SCRATCH_WAVES);
        registers.set(compute_tmpring_size::WAVESIZE, granules);
        registers.set(spi_tmpring_size::WAVES, SCRATCH_WAVES);
        registers.set(spi_tmpring_size::WAVESIZE, granules);
        let base = [(address >> 8) as u32, (address >> 40) as u32];
        self.device.write_registers(compute_dispatch_scratch_base_lo::REGISTER, &base);
        self.device.write_registers(spi_gfx_scratch_base_lo::REGISTER, &base);
        let ring = BufferDescriptor::raw(address, u32::MAX);
        BufferDescriptor { swizzle_element_bytes: Some(4), ..ring }
            .encode(self.device.gpu().generation())
    }

    fn user_word(
        &mut self,
        data: UserData,
        pipeline: &Pipeline,
        bindings: &Bindings,
        command: &CommandData,
    ) -> Result<u32> {
        let (gpu, layout) = (self.device.gpu(), &pipeline.compiled.layout);
        let table = match data {
            UserData::WorkgroupCount(axis) => return Ok(command.groups[axis as usize]),
            UserData::AddressHigh => return Ok(gpu.address_high()),
            UserData::BaseVertex => return Ok(command.base_vertex),
            UserData::BaseInstance => return Ok(command.base_instance),
            UserData::DrawIndex => return Ok(command.draw_index),
            UserData::ViewIndex => return Ok(command.view_index),
            UserData::InlinePushConstant(index) => {
                return Ok(push_constants(pipeline, bindings)
                    .get(index as usize)
                    .copied()
                    .unwrap_or(0));
            }
            UserData::AttributeRing => {
                let ring = self.device.allocate_attribute_ring();
                self.transient.push(BufferDescriptor::decode(gpu.generation(), &ring).address);
                ring.to_vec()
            }
            UserData::TaskRingEntry => return Ok(command.task_ring_entry),
            UserData::TaskDrawRing | UserData::TaskPayloadRing => {
                let rings = command.task_rings.ok_or(Error::invalid("only meshes have rings"))?;
                let Buffer { address, size } =
                    rings[usize::from(data == UserData::TaskPayloadRing)];
                BufferDescriptor::raw(address, size as u32).encode(gpu.generation()).to_vec()
            }
            UserData::PushConstants => push_constants(pipeline, bindings),
            UserData::VertexBuffers => command.vertex_buffers.clone(),
            UserData::DynamicBuffers => bindings.encode(gpu, layout, None)?,
            UserData::DescriptorSet(set) => bindings.encode(gpu, layout, Some(set))?,
            UserData::DescriptorSetTable => {
                let sets = layout.bindings().last().map_or(0, |binding| binding.set + 1);
                let address =
                    |set| self.user_word(UserData::DescriptorSet(set), pipeline, bindings, command);
                (0..sets).map(address).collect::<Result<_>>()?
            }
            other => return Err(Error::invalid(format!("the driver cannot supply {other:?}"))),
        };
        let bytes: Vec<u8> = table.into_iter().flat_map(u32::to_le_bytes).collect();
        let address = self.upload_near(&bytes);
        self.transient.push(address);
        Ok(address as u32)
    }
}

fn push_constants(pipeline: &Pipeline, bindings: &Bindings) -> Vec<u32> {
    let declared = pipeline.compiled.reflection.push_constant_bytes as usize;
    let mut bytes = bindings.push_constants.clone();
    bytes.resize(bytes.len().max(declared).max(PUSH_CONSTANT_BYTES).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
