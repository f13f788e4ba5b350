//! Builds a script's acceleration structures, and launches its ray pipelines.

use wavec::{PipelineState, RayPipeline, Split};
use wavec_driver::{Contents, Driver, Instance, RayLaunch, Table};

use super::Executor;
use crate::error::{Error, Result};
use crate::script::Script;
use crate::script::rays::Level;

/// Gives the address of each.
pub(super) fn build_structures(driver: &mut Driver, script: &Script) -> Result<Vec<u64>> {
    let mut addresses = Vec::<u64>::new();
    for structure in &script.structures {
        let placed =
            |own: &Instance| Instance { structure: addresses[own.structure as usize], ..*own };
        let contents = match &structure.level {
            Level::Bottom(geometries) => Contents::Geometries(geometries.clone()),
            Level::Top(instances) => Contents::Instances(instances.iter().map(placed).collect()),
        };
        addresses.push(driver.create_structure(&contents)?.address);
    }
    Ok(addresses)
}

impl Executor<'_> {
    /// `tables` are those for ray generation, misses, hits and callable shaders.
    pub(super) fn trace(
        &mut self,
        index: usize,
        tables: [Option<usize>; 4],
        size: [u32; 3],
    ) -> Result<()> {
        let own = self.script.pipelines[index].rays.clone().unwrap_or_default();
        let bindings = self.resources.bindings(&mut self.driver, &self.script, index)?;
        let mut state = PipelineState::default();
        state.ray_recursion_depth = Some(own.recursion_depth.unwrap_or(1));
        let split = self.driver.split;
        self.driver.split = split.or(own.uses_libraries.then_some(Split::Stages));
        let pipeline = self.compile(index, false, &bindings, state);
        self.driver.split = split;
        let pipeline = pipeline?;

        let rays =
            pipeline.compiled.rays.as_ref().ok_or(Error::invalid("it is no ray pipeline"))?;
        let mut launch = RayLaunch { size, ..RayLaunch::default() };
        let places =
            [&mut launch.generation, &mut launch.miss, &mut launch.hit, &mut launch.callable];
        for (place, table) in places.into_iter().zip(tables) {
            let groups = table.map_or(&[][..], |table| &own.tables[table].1);
            let handles = groups.iter().map(|&group| rays.handle(&own.groups[group].1));
            let handles = handles
                .collect::<std::result::Result<Vec<_>, _>>()
                .map_err(wavec_driver::Error::from)?;
            // A table that is left out names no shader.
            let handles = if handles.is_empty() { vec![Default::default()] } else { handles };
            let buffer = self.resources.temporary(&mut self.driver, handles.as_flattened());
            let stride = if groups.is_empty() { 0 } else { RayPipeline::HANDLE_BYTES as u64 };
            *place = Table { address: buffer.address, size: buffer.size, stride };
        }
        self.driver.trace_rays(&pipeline, &bindings, &launch)?;
        self.finish_dispatch(index)
    }
}
