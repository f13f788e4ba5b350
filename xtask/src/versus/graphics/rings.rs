//! The memory that a draw's stages share, and how each compiler's code finds it.

use wavec::{HardwareStage, TASK_DRAW_BYTES, TASK_PAYLOAD_BYTES, UserData};
use wavec_isa::Feature;
use wavec_isa::descriptor::BufferDescriptor;
use wavec_isa::registers::vgt_shader_stages_en as stages;
use wavec_run::driver::ring_words;
use wavec_sim::Device;
use wavec_sim::raster::{StageRings, sample_locations};

use crate::versus::side::{Shader, Side, upload_words};

/// The most task workgroups of a draw.
const TASKS: u32 = 4;
/// Room for the first dozens of mesh workgroups whose outputs do not fit LDS.
const MESH_SCRATCH_BYTES: u32 = 8 << 20;

pub struct Rings {
    attributes: [u32; 4],
    stages: Option<StageRings>,
    /// Of draws and of payloads.
    tasks: [[u32; 4]; 2],
    mesh_scratch: Option<[u32; 4]>,
    pub task_draws: u64,
    /// Where our code finds each descriptor.
    addresses: Vec<(UserData, u32)>,
}

impl Rings {
    pub fn new(device: &mut Device, side: &Side) -> Self {
        let has_ring = device.gpu().has(Feature::AttributeRing);
        let attributes = if has_ring { device.allocate_attribute_ring() } else { [0; 4] };
        let has_stages = side.shaders.iter().any(|shader| {
            [stages::HS_EN, stages::GS_EN].iter().any(|&stage| shader.registers.flag(stage))
        });
        let stages = (has_stages && !side.has_meshes()).then(|| device.allocate_stage_rings());
        let entries = if side.shaders[0].stage == HardwareStage::Compute { TASKS } else { 0 };
        let tasks = [TASK_DRAW_BYTES, TASK_PAYLOAD_BYTES].map(|bytes| {
            let address = device.memory.allocate((bytes * entries) as usize);
            BufferDescriptor::raw(address, bytes * entries)
        });
        let task_draws = tasks[0].address;
        let tasks = tasks.map(|ring| ring.encode(device.gpu().generation()));
        let needs_scratch = side.shaders.iter().any(|shader| {
            shader.user_data.iter().any(|(data, _)| *data == UserData::MeshScratchRing)
                || shader.dumped.as_ref().is_some_and(|dumped| dumped.needs_mesh_scratch)
        });
        let mesh_scratch = needs_scratch.then(|| {
            let address = device.memory.allocate(MESH_SCRATCH_BYTES as usize);
            BufferDescriptor::raw(address, MESH_SCRATCH_BYTES).encode(device.gpu().generation())
        });
        let descriptor = |data| match data {
            UserData::MeshScratchRing => Some(mesh_scratch?.to_vec()),
            UserData::AttributeRing => Some(attributes.to_vec()),
            UserData::TaskDrawRing => Some(tasks[0].to_vec()),
            UserData::TaskPayloadRing => Some(tasks[1].to_vec()),
            _ => ring_words(&stages?, data),
        };
        let asked = side.shaders.iter().flat_map(|shader| &shader.user_data);
        let addresses = asked
            .filter_map(|&(data, _)| Some((data, upload_words(device, &descriptor(data)?))))
            .collect();
        Self { attributes, stages, tasks, mesh_scratch, task_draws, addresses }
    }

    pub fn address_of(&self, data: UserData) -> Option<u32> {
        self.addresses.iter().find(|entry| entry.0 == data).map(|entry| entry.1)
    }

    /// RADV's shaders get one table with all descriptors: a task shader in place of our draw ring,
    /// and the others in place of our scratch descriptor, which the table then has too.
    pub fn point_to_table(&self, device: &mut Device, shader: &Shader, scratch: [u32; 2]) {
        let is_task = shader.stage == HardwareStage::Compute;
        let replaced = if is_task { UserData::TaskDrawRing } else { UserData::Scratch };
        let entry = shader.user_data.iter().find(|(data, _)| *data == replaced);
        let (Some(dumped), Some(&(_, register))) = (&shader.dumped, entry) else { return };
        let table = &dumped.ring_table;
        let mut parts = vec![(table.attributes, self.attributes.to_vec())];
        if let Some(StageRings { factors, patches, geometry_input, geometry_output, .. }) =
            self.stages
        {
            parts.extend([
                (table.factors, factors.to_vec()),
                (table.patches, patches.to_vec()),
                (table.geometry_input, geometry_input.concat()),
                (table.geometry_output, [geometry_output[1], geometry_output[0]].concat()),
            ]);
        }
        parts.extend(self.mesh_scratch.map(|ring| (table.mesh_scratch, ring.to_vec())));
        parts.extend([
            (table.task_draws, self.tasks[0].to_vec()),
            (table.task_payloads, self.tasks[1].to_vec()),
            (table.scratch, scratch.to_vec()),
        ]);
        let mut words = vec![0; table.sample_positions / 4];
        for (offset, part) in parts {
            words[offset / 4..][..part.len()].copy_from_slice(&part);
        }
        let locations = [1, 2, 4, 8].into_iter().filter_map(sample_locations).flatten().flatten();
        words.extend(locations.map(|&sixteenths| (f32::from(sixteenths) / 16.0).to_bits()));
        let address = upload_words(device, &words);
        device.write_registers(register, &[address, device.gpu().address_high()]);
    }
}
