//! Sets a hardware shader up: its registers, its user data and its scratch memory. Dispatches.

use wavec::{Register, Shader, Stage, UserData};
use wavec_isa::descriptor::BufferDescriptor;
use wavec_sim::raster::StageRings;
use wavec_sim::registers::{ta_bc_base_addr, ta_cs_bc_base_addr, vgt_primitive_type};

use super::capture::Captures;
use super::{Bindings, Buffer, Driver, Pipeline};
use crate::{Error, Result};

/// Vulkan's drivers offer this much; what the application has not set reads as zero here.
const PUSH_CONSTANT_BYTES: usize = 256;

/// The user data that comes from the command rather than from the bindings.
#[derive(Clone, Default)]
pub(super) struct CommandData {
    pub groups: [u32; 3],
    /// Descriptors, by binding number.
    pub vertex_buffers: Vec<u32>,
    pub base_vertex: u32,
    pub is_indexed: bool,
    pub framebuffer_height: u32,
    pub base_instance: u32,
    pub draw_index: u32,
    pub view_index: u32,
    pub captures: Captures,
    /// Of draws and of payloads.
    pub task_rings: Option<[Buffer; 2]>,
    pub task_ring_entry: u32,
    pub culling: [u32; wavec::CULLING_WORDS],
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
            return self.dispatch_kernel(&pipeline.compiled, shader, bindings, groups);
        }
        self.set_up(pipeline, bindings, &CommandData { groups, ..CommandData::default() })?;
        Ok(self.device.dispatch_direct(groups, shader.dispatch_initiator())?)
    }

    /// Writes the registers that the pipeline's shaders need. The others keep their values.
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
        self.write_registers(pipeline.compiled.register_writes());
        let patch_size = pipeline.compiled.state.patch_control_points.unwrap_or(0);
        self.device.registers.set(vgt_primitive_type::NUM_INPUT_CP, patch_size);
        self.upload_border_colors(&bindings.border_colors);
        let scratch = self.allocate_scratch(shaders);
        let has = |stage| pipeline.compiled.shader(stage).is_some();
        let has_rings = has(Stage::TessellationControl) || has(Stage::Geometry);
        let rings = has_rings.then(|| self.device.allocate_stage_rings());
        self.transient.extend(rings.map(|rings| rings.address));
        for (shader, &address) in shaders.iter().zip(&pipeline.code_addresses) {
            self.write_registers(shader.address_writes(address));
            for user in &shader.user_sgprs {
                let register = Register(user.register);
                if user.data == UserData::Scratch {
                    self.device.write_registers(register, &scratch);
                } else if let Some(words) = rings.and_then(|rings| ring_words(&rings, user.data)) {
                    let address = self.upload_table(words);
                    self.device.write_register(register, address);
                } else {
                    let word = self.user_word(user.data, pipeline, bindings, command)?;
                    self.device.write_register(register, word);
                }
            }
        }
        Ok(())
    }

    fn write_registers(&mut self, writes: impl IntoIterator<Item = (u32, u32)>) {
        for (offset, value) in writes {
            self.device.write_register(Register(offset), value);
        }
    }

    fn upload_border_colors(&mut self, colors: &[[u32; 4]]) {
        if colors.is_empty() {
            return;
        }
        let bytes: Vec<u8> =
            colors.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect();
        let address = self.device.memory.upload(&bytes);
        self.transient.push(address);
        for register in [ta_bc_base_addr::REGISTER, ta_cs_bc_base_addr::REGISTER] {
            self.device.registers.set_address(register, address);
        }
    }

    /// Returns the start of the descriptor of a ring that serves all of `shaders`.
    fn allocate_scratch(&mut self, shaders: &[Shader]) -> [u32; 2] {
        let most = shaders.iter().map(|shader| shader.statistics.scratch_bytes).max().unwrap_or(0);
        if most == 0 {
            return [0; 2];
        }
        let (address, descriptor) = self.device.allocate_scratch_ring(most);
        self.transient.push(address);
        descriptor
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
            UserData::IndexedBaseVertex => {
                return Ok(command.base_vertex * u32::from(command.is_indexed));
            }
            UserData::FramebufferHeight => return Ok(command.framebuffer_height),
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
            UserData::Culling(word) => return Ok(command.culling[word as usize]),
            UserData::MeshScratchRing => {
                let bytes = wavec::MESH_SCRATCH_ENTRIES * wavec::MESH_SCRATCH_BYTES;
                let address = self.device.memory.allocate(bytes as usize);
                self.transient.push(address);
                BufferDescriptor::raw(address, bytes).encode(gpu.generation()).to_vec()
            }
            UserData::TaskRingEntry => return Ok(command.task_ring_entry),
            UserData::TaskDrawRing | UserData::TaskPayloadRing => {
                let rings = command.task_rings.ok_or(Error::invalid("only meshes have rings"))?;
                let Buffer { address, size } =
                    rings[usize::from(data == UserData::TaskPayloadRing)];
                BufferDescriptor::raw(address, size as u32).encode(gpu.generation()).to_vec()
            }
            UserData::BufferList(_)
            | UserData::ImageList(_)
            | UserData::BindlessTable
            | UserData::FramebufferImage => bindings.encode_list(gpu, data)?,
            UserData::CaptureBuffers => command.captures.buffer_descriptors(gpu.generation()),
            UserData::CaptureState => command.captures.state_descriptor(gpu.generation()),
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
        Ok(self.upload_table(table))
    }

    /// Returns the low half of its address.
    fn upload_table(&mut self, table: Vec<u32>) -> u32 {
        let bytes: Vec<u8> = table.into_iter().flat_map(u32::to_le_bytes).collect();
        let address = self.upload_near(&bytes);
        self.transient.push(address);
        address as u32
    }
}

/// The descriptor that `data` points to, if it names one of the rings.
pub fn ring_words(rings: &StageRings, data: UserData) -> Option<Vec<u32>> {
    match data {
        UserData::TessellationFactorRing => Some(rings.factors.to_vec()),
        UserData::PatchRing => Some(rings.patches.to_vec()),
        UserData::GeometryInputRing => Some(rings.geometry_input[1].to_vec()),
        UserData::GeometryOutputRing => Some(rings.geometry_output[1].to_vec()),
        _ => None,
    }
}

fn push_constants(pipeline: &Pipeline, bindings: &Bindings) -> Vec<u32> {
    let declared = pipeline.compiled.reflection.push_constant_bytes as usize;
    let mut bytes = bindings.push_constants.clone();
    bytes.resize(bytes.len().max(declared).max(PUSH_CONSTANT_BYTES).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}
