//! Binds a program: its registers and its user data. Dispatches and draws.

use std::collections::hash_map::{Entry, HashMap};

use wavec::{Register, UserData};
use wavec_sim::registers::vgt_primitive_type;
use wavec_sim::{Device, Fault};

use crate::{Buffer, Driver, Program, Result, Ring};

/// The user data that comes from a draw or a dispatch rather than from the bindings.
#[derive(Clone, Debug, Default)]
pub struct Command {
    /// Of a dispatch, or of the first stage of a draw of meshes.
    pub workgroups: Option<[u32; 3]>,
    /// Descriptors, by binding number.
    pub vertex_buffers: Vec<[u32; 4]>,
    pub base_vertex: u32,
    pub is_indexed: bool,
    pub framebuffer_height: u32,
    pub base_instance: u32,
    pub draw_index: u32,
    pub view_index: u32,
    /// The buffers of transform feedback, each filled from its start.
    pub captures: [Option<Buffer>; 4],
    pub culling: [u32; wavec::CULLING_WORDS],
    /// The address of the tables and the size of a launch of rays.
    pub ray_launch: u64,
}

/// Where a program finds its descriptors and push constants.
pub trait BindingModel {
    /// The value of user data that is not common to all binding models. One SGPR takes its low
    /// half. [`Driver::upload_table`] gives memory for what it points to.
    fn user_data(&self, data: UserData, driver: &mut Driver, command: &Command) -> Result<u64>;
}

/// One launch of a program.
#[derive(Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub program: &'a Program,
    pub model: &'a dyn BindingModel,
    pub command: &'a Command,
    pub task_ring_entry: u32,
}

/// Starts the hardware once all is bound; for a mesh shader, on a grid of workgroups.
pub(crate) type Start<'a> =
    &'a mut dyn FnMut(&mut Device, Option<[u32; 3]>) -> std::result::Result<(), Fault>;

impl Driver {
    /// Runs a compute shader on a grid of workgroups.
    pub fn dispatch_program(
        &mut self,
        program: &Program,
        model: &dyn BindingModel,
        workgroups: [u32; 3],
    ) -> Result<()> {
        self.dispatch_program_from(program, model, [0; 3], workgroups)
    }

    /// Likewise, with IDs that start at `base`.
    pub fn dispatch_program_from(
        &mut self,
        program: &Program,
        model: &dyn BindingModel,
        base: [u32; 3],
        workgroups: [u32; 3],
    ) -> Result<()> {
        let command = &Command { workgroups: Some(workgroups), ..Command::default() };
        self.dispatch_command(program, model, command, base)
    }

    pub(crate) fn dispatch_command(
        &mut self,
        program: &Program,
        model: &dyn BindingModel,
        command: &Command,
        base: [u32; 3],
    ) -> Result<()> {
        let workgroups = command.workgroups.unwrap_or_default();
        self.renew_rings(program)?;
        self.bind(Launch { program, model, command, task_ring_entry: 0 })?;
        Ok(self.device.dispatch_from(base, workgroups, program.shaders[0].dispatch_initiator)?)
    }

    /// Binds a graphics program, and calls `start` to run it: once for vertices, or with each grid
    /// of mesh workgroups. The program stays bound.
    pub fn draw_program(
        &mut self,
        program: &Program,
        model: &dyn BindingModel,
        command: &Command,
        mut start: impl FnMut(&mut Device, Option<[u32; 3]>) -> std::result::Result<(), Fault>,
    ) -> Result<()> {
        let launch = Launch { program, model, command, task_ring_entry: 0 };
        self.renew_rings(program)?;
        if let Some(grid) = command.workgroups {
            self.begin_captures(program, &[None; 4]);
            self.draw_meshes(launch, grid, &mut start)?;
        } else {
            self.bind(launch)?;
            self.begin_captures(program, &command.captures);
            start(&mut self.device, None)?;
        }
        self.end_captures()
    }

    /// Writes the registers that the shaders need. The others keep their values.
    pub(crate) fn bind(&mut self, launch: Launch) -> Result<()> {
        self.free_tables()?;
        for &(offset, value) in &launch.program.register_writes {
            self.device.write_register(Register(offset), value);
        }
        self.device.registers.set(vgt_primitive_type::NUM_INPUT_CP, launch.program.patch_size);
        // Shaders share a table, and so its lines in the cache.
        let mut known = HashMap::new();
        for &(data, register) in launch.program.shaders.iter().flat_map(|it| &it.user_data) {
            let value = match known.entry(data) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => *entry.insert(self.user_data(data, launch)?),
            };
            let words = [value as u32, (value >> 32) as u32];
            self.device.write_registers(register, &words[..data.sgprs() as usize]);
        }
        Ok(())
    }

    /// Those of the launch before.
    pub(crate) fn free_tables(&mut self) -> Result<()> {
        self.primitive_counts = None;
        Ok(self.tables.drain(..).try_for_each(|address| self.device.memory.free(address))?)
    }

    fn user_data(&mut self, data: UserData, launch: Launch) -> Result<u64> {
        let command = launch.command;
        let table = match data {
            _ if let Some(word) = self.user_word(data, launch) => return Ok(word.into()),
            _ if let Some(ring) = Ring::of(data) => self.ring(ring).to_vec(),
            UserData::Scratch => {
                let [low, high] = self.scratch_ring().map(u64::from);
                return Ok(high << 32 | low);
            }
            UserData::VertexBuffers => command.vertex_buffers.concat(),
            UserData::CaptureBuffers => self.capture_descriptors(&command.captures),
            UserData::PrimitiveCounts => self.new_primitive_counts().to_vec(),
            UserData::CaptureState => self.capture_counters_descriptor().to_vec(),
            _ => return launch.model.user_data(data, self, command),
        };
        Ok(self.upload_table(&table))
    }

    fn user_word(&self, data: UserData, launch: Launch) -> Option<u32> {
        let command = launch.command;
        Some(match data {
            UserData::Unused(_) => 0,
            UserData::AddressHigh => self.device.gpu().address_high(),
            UserData::WorkgroupCount(axis) => command.workgroups.unwrap_or_default()[axis as usize],
            UserData::BaseVertex => command.base_vertex,
            UserData::IndexedBaseVertex => command.base_vertex * u32::from(command.is_indexed),
            UserData::FramebufferHeight => command.framebuffer_height,
            UserData::BaseInstance => command.base_instance,
            UserData::DrawIndex => command.draw_index,
            UserData::ViewIndex => command.view_index,
            UserData::Culling(word) => command.culling[word as usize],
            UserData::RayLaunch(half) => (command.ray_launch >> (32 * half)) as u32,
            UserData::TaskRingEntry => launch.task_ring_entry,
            _ => return None,
        })
    }
}
