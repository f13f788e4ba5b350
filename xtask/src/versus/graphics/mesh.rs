//! The command processor's part in a draw of meshes.

use wavec::{HardwareStage, TASK_DRAW_BYTES, UserData};
use wavec_sim::raster::Geometry;
use wavec_sim::{Device, Fault};

use super::rings::Rings;
use crate::versus::side::{Shader, Side};

/// Both compilers' task rings start a pass here.
const FIRST_ENTRY: u32 = 1024;

/// Runs `grid` workgroups of the first shader, and whatever meshes they launch.
pub fn shade(
    device: &mut Device,
    side: &Side,
    rings: &Rings,
    grid: [u32; 3],
) -> Result<Geometry, Fault> {
    let (mut grids, mut mesh) = (vec![grid], &side.shaders[0]);
    if mesh.stage == HardwareStage::Compute {
        give_work(device, mesh, grid, FIRST_ENTRY);
        device.dispatch_direct(grid, mesh.dispatch_initiator())?;
        let bytes = grid.iter().product::<u32>() * TASK_DRAW_BYTES;
        let (words, _) = device.memory.read(rings.task_draws, bytes as usize)?.as_chunks();
        let asked = |entry: &[[u8; 4]]| [0, 1, 2].map(|axis| u32::from_le_bytes(entry[axis]));
        grids = words.chunks(TASK_DRAW_BYTES as usize / 4).map(asked).collect();
        mesh = &side.shaders[1];
    }
    let mut all = Geometry::new(3);
    for (entry, grid) in (FIRST_ENTRY..).zip(grids) {
        give_work(device, mesh, grid, entry);
        all.append(device.shade_meshes(grid)?);
    }
    // RADV keeps a place for a distance that is declared but never written, and we do not.
    all.vertices.iter_mut().for_each(|vertex| vertex.distances.sort_by(f32::total_cmp));
    Ok(all)
}

fn give_work(device: &mut Device, shader: &Shader, grid: [u32; 3], entry: u32) {
    for &(data, register) in &shader.user_data {
        match data {
            UserData::WorkgroupCount(axis) => device.write_register(register, grid[axis as usize]),
            UserData::TaskRingEntry => device.write_register(register, entry),
            _ => {}
        }
    }
}
