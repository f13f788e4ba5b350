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
use wavec::{Abi, Options, Pipeline, StageInput};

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
        answer
    }
}
