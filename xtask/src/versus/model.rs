//! The binding model of both sides: Vulkan's, with the few values that only RADV's code takes.

use wavec::{HardwareStage, UserData};
use wavec_driver::{BindingModel, Command, Driver, Error, Result, Ring};
use wavec_isa::Feature;
use wavec_sim::raster::sample_locations;

use super::inputs::Scene;
use super::side::Side;

/// The sample count and the kind of primitive, which RADV's pixel shaders may read.
pub const FRAGMENT_STATE: UserData = UserData::Driver(0);
/// RADV takes the address of GFX12's counters, and we that of their descriptor.
pub const CAPTURE_COUNTERS: UserData = UserData::Driver(1);
/// For what RADV's code reads of features that no draw here uses.
pub const ZERO: UserData = UserData::Driver(2);
/// RADV's graphics and task shaders get one table with the descriptors of all rings.
pub const RING_TABLE: UserData = UserData::DriverAddress(0);
/// Before GFX10.3, RADV takes the address of the workgroup counts.
pub const GRID_POINTER: UserData = UserData::DriverAddress(1);

pub struct Model<'a> {
    pub side: &'a Side,
    pub scene: &'a Scene<'a>,
    pub fragment_state: u32,
}

impl BindingModel for Model<'_> {
    fn user_data(&self, data: UserData, driver: &mut Driver, command: &Command) -> Result<u64> {
        let push_constants = &self.scene.push_constants;
        let table = match data {
            UserData::InlinePushConstant(index) => return Ok(push_constants[index as usize].into()),
            UserData::PushConstants => push_constants.clone(),
            UserData::DescriptorSet(set) => self.set_words(set),
            UserData::DescriptorSetTable => {
                let sets = self.side.bindings.iter().map(|binding| binding.set + 1).max();
                let address = |set| driver.upload_table(&self.set_words(set)) as u32;
                (0..sets.unwrap_or(0)).map(address).collect()
            }
            ZERO => return Ok(0),
            FRAGMENT_STATE => return Ok(self.fragment_state.into()),
            CAPTURE_COUNTERS => return Ok(driver.capture_counters()),
            RING_TABLE => self.ring_table(driver),
            GRID_POINTER => command.workgroups.unwrap_or_default().to_vec(),
            other => return Err(Error::invalid(format!("no input gives {other:?}"))),
        };
        Ok(driver.upload_table(&table))
    }
}

impl Model<'_> {
    fn set_words(&self, set: u32) -> Vec<u32> {
        let mut words = Vec::new();
        for binding in self.side.bindings.iter().filter(|binding| binding.set == set) {
            let end = (binding.offset + binding.count * binding.stride) as usize / 4;
            words.resize(words.len().max(end), 0);
            let slots =
                words[binding.offset as usize / 4..end].chunks_mut(binding.stride as usize / 4);
            for (index, slot) in slots.enumerate() {
                self.scene.write_descriptor(binding, index, slot);
            }
        }
        words
    }

    fn ring_table(&self, driver: &mut Driver) -> Vec<u32> {
        use Ring::*;
        let dumps = || self.side.shaders.iter().flat_map(|shader| &shader.dumped);
        let Some(table) = dumps().next().map(|dumped| dumped.ring_table) else { return Vec::new() };
        let has = |stage| self.side.has(stage);
        let rings: [(bool, usize, &[Ring]); 8] = [
            (driver.device.gpu().has(Feature::AttributeRing), table.attributes, &[Attributes]),
            (has(HardwareStage::Hull), table.factors, &[TessellationFactors]),
            (has(HardwareStage::Hull), table.patches, &[Patches]),
            (
                has(HardwareStage::Geometry),
                table.geometry_input,
                &[SwizzledGeometryInput, GeometryInput],
            ),
            (
                has(HardwareStage::Geometry),
                table.geometry_output,
                &[GeometryOutput, SwizzledGeometryOutput],
            ),
            (has(HardwareStage::Compute), table.task_draws, &[TaskDraws]),
            (has(HardwareStage::Compute), table.task_payloads, &[TaskPayloads]),
            (dumps().any(|dumped| dumped.needs_mesh_scratch), table.mesh_scratch, &[MeshScratch]),
        ];
        let mut words = vec![0; table.sample_positions / 4];
        for (_, offset, rings) in rings.into_iter().filter(|&(is_needed, ..)| is_needed) {
            let descriptors: Vec<u32> = rings.iter().flat_map(|&ring| driver.ring(ring)).collect();
            words[offset / 4..][..descriptors.len()].copy_from_slice(&descriptors);
        }
        words[table.scratch / 4..][..2].copy_from_slice(&driver.scratch_ring());
        let locations = [1, 2, 4, 8].into_iter().filter_map(sample_locations).flatten().flatten();
        words.extend(locations.map(|&sixteenths| (f32::from(sixteenths) / 16.0).to_bits()));
        words
    }
}
