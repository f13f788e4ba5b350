//! Draws of meshes. With a task shader, the driver also does the command processor's part: it reads
//! the ring that the task workgroups fill, and launches the mesh workgroups that each asks for.

use wavec::{Stage, TASK_DRAW_BYTES, TASK_PAYLOAD_BYTES, TASK_RING_ENTRIES};
use wavec_sim::raster;

use super::launch::CommandData;
use super::{Bindings, Driver, Pipeline};
use crate::{Error, Result};

/// Vulkan's least limit on the workgroups of one launch.
const MAX_WORKGROUPS: u64 = 1 << 22;
/// The ring's second pass, in which "ready" is 1, is the first that is used.
const FIRST_ENTRY: u32 = TASK_RING_ENTRIES;

fn workgroups(grid: [u32; 3], most: u64, stage: &str) -> Result<u32> {
    let count = grid.into_iter().fold(1u64, |count, side| count.saturating_mul(side.into()));
    if count > most {
        return Err(Error::invalid(format!(
            "a draw is limited to {most} {stage} workgroups, not {count}"
        )));
    }
    Ok(count as u32)
}

impl Driver {
    pub(super) fn draw_meshes(
        &mut self,
        pipeline: &Pipeline,
        bindings: &Bindings,
        command: &CommandData,
        work: &raster::Draw,
    ) -> Result<()> {
        let rings = [TASK_DRAW_BYTES, TASK_PAYLOAD_BYTES]
            .map(|bytes| self.create_buffer(&vec![0; (bytes * TASK_RING_ENTRIES) as usize]));
        let mut command = CommandData {
            task_rings: Some(rings),
            task_ring_entry: FIRST_ENTRY,
            ..command.clone()
        };
        let grids = match pipeline.compiled.shader(Stage::Task) {
            Some(_) => self.run_tasks(pipeline, bindings, &command)?,
            None => vec![command.groups],
        };
        for grid in grids {
            workgroups(grid, MAX_WORKGROUPS, "mesh")?;
            command.groups = grid;
            self.set_up(pipeline, bindings, &command)?;
            self.device.draw_meshes(work, grid)?;
            command.task_ring_entry += 1;
        }
        rings.into_iter().try_for_each(|ring| self.destroy_buffer(ring))
    }

    /// Gives the grid that each task workgroup asks for.
    fn run_tasks(
        &mut self,
        pipeline: &Pipeline,
        bindings: &Bindings,
        command: &CommandData,
    ) -> Result<Vec<[u32; 3]>> {
        let count = workgroups(command.groups, TASK_RING_ENTRIES.into(), "task")?;
        self.set_up(pipeline, bindings, command)?;
        self.device.dispatch(command.groups)?;
        let Some([draws, _]) = command.task_rings else { return Ok(Vec::new()) };
        let entries =
            self.read_buffer(draws)?.chunks(TASK_DRAW_BYTES as usize).take(count as usize);
        let grid = |entry: &[u8]| {
            let words = entry.as_chunks().0;
            let is_ready = entry[12] & 1 != 0;
            let grid =
                is_ready.then(|| std::array::from_fn(|axis| u32::from_le_bytes(words[axis])));
            grid.ok_or(Error::invalid("the draw would hang: a task workgroup never became ready"))
        };
        entries.map(grid).collect()
    }
}
