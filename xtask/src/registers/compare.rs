//! Finds where our registers for a pipeline are not RADV's.

use std::collections::{BTreeMap, BTreeSet};

use wavec::{Gpu, HardwareStage, Pipeline, Shader};
use wavec_isa::Generation;

use super::stream::Stream;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Difference {
    /// Mesa's name, or the offset if RADV never writes it.
    pub register: String,
    pub ours: Option<u32>,
    pub radv: Option<u32>,
}

/// What all the streams of one setting say about the chip's registers.
pub struct Survey<'a> {
    names: BTreeMap<u32, &'a str>,
    /// Those that RADV writes with a pipeline, and not alike for all shaders.
    varying: BTreeSet<u32>,
}

impl<'a> Survey<'a> {
    /// The streams in each of the `groups` differ by their shaders alone.
    pub fn new(all: &'a [Stream], groups: &[Vec<&Stream>]) -> Self {
        let names: BTreeMap<u32, &str> =
            all.iter().flatten().map(|(offset, write)| (*offset, &*write.name)).collect();
        let varies_in = |group: &[&Stream], offset: &u32| {
            let mut values = group.iter().map(|stream| {
                stream.get(offset).filter(|write| !write.is_preamble).map(|write| write.value)
            });
            values.next().is_some_and(|first| values.any(|value| value != first))
        };
        let varies = |offset: &u32| groups.iter().any(|group| varies_in(group, offset));
        Self { varying: names.keys().copied().filter(varies).collect(), names }
    }

    fn name(&self, offset: u32) -> String {
        self.names.get(&offset).map_or_else(|| format!("{offset:#x}"), |name| (*name).into())
    }

    /// What is wrong with the registers that take a shader's address and its user data.
    fn misplaced(&self, gpu: Gpu, shader: &Shader, stream: &Stream) -> Vec<String> {
        let mut misplaced = Vec::new();
        let [(low, _), (high, _)] = shader.address_writes(0);
        let (low_name, high_name) = (self.name(low), self.name(high));
        let has_code = stream.get(&low).is_some_and(|write| !write.is_preamble);
        if !has_code || !low_name.contains("_PGM_LO") || high_name != low_name.replace("_LO", "_HI")
        {
            misplaced.push(format!("the address in {low_name} and {high_name}"));
        }
        let (bank, first_sgpr) = user_data_bank(gpu, shader.hardware_stage);
        // The first register of the bank, from any that RADV writes.
        let first = self.names.iter().find_map(|(offset, name)| {
            Some(offset - 4 * name.strip_prefix(bank)?.parse::<u32>().ok()?)
        });
        for user in &shader.user_sgprs {
            let is_right = match user.sgpr.checked_sub(first_sgpr) {
                Some(index) => first.map(|first| first + 4 * index) == Some(user.register),
                // RADV passes its rings in the first two SGPRs of a merged wave.
                None => self.name(user.register) == low_scratch_register(shader.hardware_stage),
            };
            if !is_right {
                misplaced.push(format!("s{} in {}", user.sgpr, self.name(user.register)));
            }
        }
        misplaced
    }

    pub fn differences(&self, pipeline: &Pipeline, stream: &Stream) -> Vec<Difference> {
        let ours = BTreeMap::from_iter(pipeline.register_writes());
        let shaders = || pipeline.shaders.iter();
        let addresses = BTreeMap::from_iter(shaders().flat_map(|shader| shader.address_writes(0)));
        let is_derived = |offset: &u32| {
            let write = &stream[offset];
            self.varying.contains(offset)
                && !write.is_preamble
                && !write.name.contains("USER_DATA")
                && !addresses.contains_key(offset)
        };
        let derived = stream.keys().copied().filter(is_derived);
        let offsets: BTreeSet<u32> = derived.chain(ours.keys().copied()).collect();
        let differences = offsets.into_iter().map(|offset| Difference {
            register: self.name(offset),
            ours: ours.get(&offset).copied(),
            radv: stream.get(&offset).map(|write| write.value),
        });
        let misplaced = shaders().flat_map(|shader| self.misplaced(pipeline.gpu, shader, stream));
        let misplaced =
            misplaced.map(|register| Difference { register, ours: Some(0), radv: None });
        differences.filter(|it| it.ours != it.radv).chain(misplaced).collect()
    }
}

/// Mesa's name for a stage's user data registers, and the SGPR that the first one fills.
fn user_data_bank(gpu: Gpu, stage: HardwareStage) -> (&'static str, u32) {
    use HardwareStage::*;
    let first_sgpr = if gpu.generation() >= Generation::Gfx9 { 8 } else { 0 };
    match (stage, gpu.generation()) {
        (Compute, _) => ("COMPUTE_USER_DATA_", 0),
        (Pixel, _) => ("SPI_SHADER_USER_DATA_PS_", 0),
        (Vertex, _) => ("SPI_SHADER_USER_DATA_VS_", 0),
        (Local, _) | (Hull, Generation::Gfx9) => ("SPI_SHADER_USER_DATA_LS_", first_sgpr),
        (Export, _) | (Geometry, Generation::Gfx9) => ("SPI_SHADER_USER_DATA_ES_", first_sgpr),
        (Hull, _) => ("SPI_SHADER_USER_DATA_HS_", first_sgpr),
        _ => ("SPI_SHADER_USER_DATA_GS_", first_sgpr),
    }
}

fn low_scratch_register(stage: HardwareStage) -> &'static str {
    match stage {
        HardwareStage::Hull => "SPI_SHADER_USER_DATA_ADDR_LO_HS",
        _ => "SPI_SHADER_USER_DATA_ADDR_LO_GS",
    }
}
