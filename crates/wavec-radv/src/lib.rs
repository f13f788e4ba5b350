//! What Mesa's RADV makes of a pipeline, without a GPU. It serves the command, and is no stable
//! interface.
//!
//! RADV takes its chip from the environment and may crash on a shader, so it runs in workers:
//! further processes of the same program, which must call [`serve_if_asked`] first.

mod device;
mod message;
mod pipeline;
mod worker;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Context, Result, ensure};
use wavec::{Abi, Gpu, Options, Pipeline, StageInput, Statistics};
use wavec_isa::{Usage, WaveSize};

pub use message::{Figures, ShaderFigures};
use message::{Request, Shader};
pub use worker::serve_if_asked;
use worker::{Settings, Worker};

/// One thread's workers.
#[derive(Default)]
pub struct Radv {
    workers: HashMap<Settings, Result<Worker, String>>,
}

impl Radv {
    /// Fails unless RADV is installed, and can stand in for the GPU of one of `targets`.
    pub fn check(targets: &[Options]) -> Result<()> {
        let mut outcomes =
            targets.iter().map(|options| Worker::start(Settings::new(options, false)).map(drop));
        let first = outcomes.next().context("there is no GPU")?;
        first.or_else(|error| outcomes.find(Result::is_ok).ok_or(error)?)
    }

    /// Compiles `inputs` for the state and the layout of `ours`, which wavec made of them. Each
    /// has its stage and its entry point.
    pub fn compile(
        &mut self,
        inputs: &[StageInput],
        ours: &Pipeline,
        options: &Options,
    ) -> Result<Figures> {
        ensure!(ours.abi == Some(Abi::Vulkan), "RADV takes only shaders for Vulkan");
        let shader = |input: &StageInput| {
            let stage = input.stage?;
            let has_workgroup = matches!(stage, wavec::Stage::Compute | wavec::Stage::Task);
            Some(Shader {
                stage,
                spirv: input.code.spirv()?.into(),
                entry_point: input.entry_point?.into(),
                constants: input.specializations.iter().map(|it| (it.id, it.bits)).collect(),
                subgroup_size: input
                    .required_subgroup_size
                    .or(options.wave_size.filter(|_| has_workgroup)),
            })
        };
        let request = Request {
            shaders: inputs
                .iter()
                .map(shader)
                .collect::<Option<_>>()
                .context("a shader has no entry point")?,
            form: ours.form,
            state: ours.state.clone(),
            layout: ours.layout.clone(),
            push_constant_bytes: ours.reflection.push_constant_bytes,
        };
        let settings = Settings::new(options, ours.state.robust_buffer_access);
        let worker = match self.workers.entry(settings) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                place.insert(Worker::start(settings).map_err(|error| format!("{error:#}")))
            }
        };
        let answer =
            worker.as_mut().map_err(|cause| anyhow::Error::msg(cause.clone()))?.ask(&request);
        if answer.is_err() {
            self.workers.remove(&settings);
        }
        let mut figures = answer?;
        figures.shaders.iter_mut().for_each(|it| mend_occupancy(&mut it.statistics, ours));
        Ok(figures)
    }
}

/// RADV's stand-in for these chips has only two thirds of their VGPRs, though its code is for all.
fn mend_occupancy(cost: &mut Statistics, ours: &Pipeline) {
    let (gpu, Some(wave_size)) = (ours.gpu, WaveSize::from_lanes(cost.wave_size)) else { return };
    let too_few = gpu.physical_vgprs(wave_size) * 2 / 3 / cost.vgprs.max(1);
    if matches!(gpu, Gpu::Gfx1151 | Gpu::Gfx1200 | Gpu::Gfx1201) && cost.waves_per_simd == too_few {
        let lds = |size: [u32; 3]| {
            gpu.lds_bytes_per_wave(wave_size, cost.lds_bytes, size.iter().product())
        };
        let lds_bytes_per_wave = ours.reflection.workgroup_size.map_or(0, lds);
        cost.waves_per_simd = gpu
            .waves_per_simd(wave_size, Usage { vgprs: cost.vgprs, sgprs: 0, lds_bytes_per_wave });
    }
}
