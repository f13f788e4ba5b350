//! A dispatch.

use anyhow::{Context, Result};
use wavec::Gpu;
use wavec_driver::Driver;
use wavec_sim::registers::compute_num_thread_x;

use super::compare::Output;
use super::inputs::{Inputs, Recipe, Scene};
use super::model::Model;
use super::run::Workload;
use super::side::Side;

const GRIDS: [[u32; 3]; 4] = [[2, 1, 1], [2, 2, 1], [2, 2, 2], [1, 1, 1]];

pub struct Compute {
    pub inputs: Inputs,
    pub workgroup_size: [u32; 3],
}

impl Compute {
    pub fn new(gpu: Gpu, modules: &[rspirv::dr::Module], peer: &Side) -> Result<Self> {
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
        driver: &mut Driver,
        scene: &Scene,
        recipe: &Recipe,
    ) -> wavec_driver::Result<Vec<Output>> {
        let grid = GRIDS[recipe.shape % GRIDS.len()];
        // Our compiler states the workgroup's size itself, which then replaces this.
        driver.device.registers.set_words(compute_num_thread_x::REGISTER, &self.workgroup_size);
        let program = side.load(driver, 0);
        driver.dispatch_program(&program, &Model { side, scene, fragment_state: 0 }, grid)?;
        Ok(Vec::new())
    }
}
