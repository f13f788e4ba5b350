//! A dispatch.

use anyhow::{Context, Result};
use wavec::{Gpu, UserData};
use wavec_sim::registers::compute_num_thread_x;
use wavec_sim::{Device, Fault};

use super::compare::Output;
use super::inputs::{Inputs, Recipe, Scene};
use super::run::Workload;
use super::side::Side;

const GRIDS: [[u32; 3]; 4] = [[2, 1, 1], [2, 2, 1], [2, 2, 2], [1, 1, 1]];

pub struct Compute {
    pub inputs: Inputs,
    pub workgroup_size: [u32; 3],
}

impl Compute {
    pub fn new(gpu: Gpu, modules: &[&[u32]], peer: &Side) -> Result<Self> {
        let size = peer.shaders[0].workgroup_size;
        let workgroup_size = size.context("the dump has no workgroup size: make it anew")?;
        Ok(Self { inputs: Inputs::new(gpu, modules, &peer.bindings), workgroup_size })
    }
}

impl Workload for Compute {
    fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    fn shapes(&self) -> usize {
        GRIDS.len()
    }

    fn launch(
        &self,
        side: &Side,
        device: &mut Device,
        scene: &Scene,
        recipe: &Recipe,
    ) -> Result<Vec<Output>, Fault> {
        let grid = GRIDS[recipe.shape % GRIDS.len()];
        side.bind(device, scene, |data| match data {
            UserData::WorkgroupCount(axis) => grid[axis as usize],
            _ => 0,
        });
        // Like a driver, take the workgroup's size from our compiler where it states one.
        if device.registers.written(compute_num_thread_x::REGISTER).is_none() {
            device.registers.set_words(compute_num_thread_x::REGISTER, &self.workgroup_size);
        }
        device.dispatch_direct(grid, side.shaders[0].dispatch_initiator())?;
        Ok(Vec::new())
    }
}
