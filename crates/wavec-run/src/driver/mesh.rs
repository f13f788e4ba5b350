//! Draws of meshes. With a task shader, the driver also does the command processor's part: it reads
//! the ring that the task workgroups fill, and launches the mesh workgroups that each asks for.
//! Task workgroups run only while the ring has room.

use std::ops::Range;

use wavec::{Stage, TASK_DRAW_BYTES, TASK_PAYLOAD_BYTES, TASK_RING_ENTRIES};
use wavec_sim::raster;

use super::launch::CommandData;
use super::{Bindings, Driver, Pipeline};
use crate::{Error, Result};

/// Vulkan's least limit on the workgroups of one launch.
const MAX_WORKGROUPS: u64 = 1 << 22;
/// The ring's second pass, in which "ready" is 1, is the first that is used.
const FIRST_ENTRY: u32 = TASK_RING_ENTRIES;

fn workgroups(grid: [u32; 3], stage: &str) -> Result<u32> {
    let count = grid.into_iter().fold(1u64, |count, side| count.saturating_mul(side.into()));
    if count > MAX_WORKGROUPS {
        return Err(Error::invalid(format!(
            "a draw is limited to {MAX_WORKGROUPS} {stage} workgroups, not {count}"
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
        self.device.memory.give_to_front_end(rings[0].address, rings[0].size as usize)?;
        let command = CommandData {
            task_rings: Some(rings),
            task_ring_entry: FIRST_ENTRY,
            ..command.clone()
        };
        let has_tasks = pipeline.compiled.shader(Stage::Task).is_some();
        let tasks = if has_tasks { workgroups(command.groups, "task")? } else { 1 };
        for first in (0..tasks).step_by(TASK_RING_ENTRIES as usize) {
            let batch = first..tasks.min(first + TASK_RING_ENTRIES);
            let grids = if has_tasks {
                self.run_tasks(pipeline, bindings, &command, batch.clone())?
            } else {
                vec![command.groups]
            };
            for (task, groups) in batch.zip(grids) {
                if workgroups(groups, "mesh")? != 0 {
                    let task_ring_entry = FIRST_ENTRY + task;
                    let command = CommandData { groups, task_ring_entry, ..command.clone() };
                    self.set_up(pipeline, bindings, &command)?;
                    self.device.draw_meshes(work, groups)?;
                }
            }
        }
        rings.into_iter().try_for_each(|ring| self.destroy_buffer(ring))
    }

    /// Gives the grid that each task workgroup of one pass through the ring asks for.
    fn run_tasks(
        &mut self,
        pipeline: &Pipeline,
        bindings: &Bindings,
        command: &CommandData,
        batch: Range<u32>,
    ) -> Result<Vec<[u32; 3]>> {
        let pass = (FIRST_ENTRY + batch.start) / TASK_RING_ENTRIES;
        self.set_up(pipeline, bindings, command)?;
        let initiator = pipeline.compiled.shaders[0].dispatch_initiator();
        self.device.dispatch_part(
            command.groups,
            initiator,
            batch.start.into()..batch.end.into(),
        )?;
        let Some([draws, _]) = command.task_rings else { return Ok(Vec::new()) };
        let entries = self.read_buffer(draws)?.chunks(TASK_DRAW_BYTES as usize).take(batch.len());
        let grid = |entry: &[u8]| {
            let words = entry.as_chunks().0;
            let is_ready = u32::from(entry[12] & 1) == pass & 1;
            let grid =
                is_ready.then(|| std::array::from_fn(|axis| u32::from_le_bytes(words[axis])));
            grid.ok_or(Error::invalid("the draw would hang: a task workgroup never became ready"))
        };
        entries.map(grid).collect()
    }
}
