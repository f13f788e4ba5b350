//! Draws of meshes. With a task shader, the driver also does the command processor's part: it reads
//! the ring that the task workgroups fill, and launches the mesh workgroups that each asks for.
//! Task workgroups run only while the ring has room.

use std::ops::Range;

use wavec::{HardwareStage, TASK_DRAW_BYTES};

use crate::launch::{Launch, Start};
use crate::{Command, Driver, Error, ErrorKind, Result, Ring};

/// Vulkan's least limit on the workgroups of one launch.
const MAX_WORKGROUPS: u64 = 1 << 22;

fn workgroups(grid: [u32; 3], stage: &str) -> Result<u32> {
    let count = grid.into_iter().fold(1u64, |count, side| count.saturating_mul(side.into()));
    if count > MAX_WORKGROUPS {
        let message =
            format!("a draw is limited to {MAX_WORKGROUPS} {stage} workgroups, not {count}");
        return Err(Error { kind: ErrorKind::TooManyWorkgroups, message });
    }
    Ok(count as u32)
}

impl Driver {
    pub(crate) fn draw_meshes(
        &mut self,
        launch: Launch,
        grid: [u32; 3],
        start: Start,
    ) -> Result<()> {
        let entries = launch.program.task_ring_entries;
        // The ring's second pass, in which "ready" is 1, is the first that is used.
        let launch = Launch { task_ring_entry: entries, ..launch };
        let has_tasks = launch.program.has(HardwareStage::Compute);
        let tasks = if has_tasks { workgroups(grid, "task")? } else { 1 };
        self.rings.task_entries = tasks.min(entries);
        for first in (0..tasks).step_by(entries as usize) {
            let batch = first..tasks.min(first + entries);
            let grids =
                if has_tasks { self.run_tasks(launch, grid, batch.clone())? } else { vec![grid] };
            for (task, grid) in batch.zip(grids) {
                if workgroups(grid, "mesh")? != 0 {
                    let command = &Command { workgroups: Some(grid), ..launch.command.clone() };
                    self.bind(Launch { command, task_ring_entry: entries + task, ..launch })?;
                    start(&mut self.device, Some(grid))?;
                }
            }
        }
        Ok(())
    }

    /// Gives the grid that each task workgroup of one pass through the ring asks for.
    fn run_tasks(
        &mut self,
        launch: Launch,
        grid: [u32; 3],
        batch: Range<u32>,
    ) -> Result<Vec<[u32; 3]>> {
        let entries = launch.program.task_ring_entries;
        let pass = (launch.task_ring_entry + batch.start) / entries;
        let (draws, bytes) =
            (self.ring_address(Ring::TaskDraws), self.rings.task_entries * TASK_DRAW_BYTES);
        self.device.memory.give_to_front_end(draws, bytes as usize)?;
        self.bind(launch)?;
        let initiator = launch.program.shaders[0].dispatch_initiator;
        self.device.dispatch_part(grid, initiator, batch.start.into()..batch.end.into())?;
        let ring = self.device.memory.read(draws, bytes as usize)?;
        let entries = ring.chunks(TASK_DRAW_BYTES as usize).take(batch.len());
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
