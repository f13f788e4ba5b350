//! What a run has shown besides its results: profiles, bugs and prints.

use std::any::Any;

use wavec::{PipelineState, StageInput};
use wavec_sim::Profile;

use crate::checks::{Bug, Checker};
use crate::explain::unextended;
use crate::{Driver, Pipeline};

/// A pipeline, and what each of its hardware shaders has executed.
#[derive(Clone, Debug)]
pub struct Profiled {
    pub pipeline: wavec::Pipeline,
    pub profiles: Vec<Profile>,
}

#[derive(Clone, Debug, Default)]
pub struct Observations {
    /// Whether any wave was launched.
    pub has_run: bool,
    /// Whether a shader has `debugPrintfEXT`, which prints only with probes.
    pub has_prints: bool,
    /// With the simulator's `profile` option: the pipelines that ran, in the order of their making.
    pub profiled: Vec<Profiled>,
    /// With the compiler's `probes` option, as are the prints.
    pub bugs: Vec<Bug>,
    pub printed: Vec<String>,
    /// What the user should know about those.
    pub notes: Vec<String>,
}

/// What the driver keeps for [`Observations`].
#[derive(Default)]
pub(crate) struct Watched {
    has_prints: bool,
    /// Each with the addresses of its code.
    profiled: Vec<(Vec<u64>, Profiled)>,
}

fn has_prints(input: &StageInput) -> bool {
    input.code.spirv().is_some_and(wavec::probes::has_prints)
}

impl Driver {
    pub(crate) fn watch(
        &mut self,
        pipeline: &Pipeline,
        inputs: &[StageInput],
        state: &PipelineState,
    ) {
        self.watched.has_prints |= inputs.iter().any(has_prints);
        let addresses = &pipeline.code_addresses;
        if self.device.options.profile {
            let profiles = vec![Profile::default(); addresses.len()];
            self.watched.profiled.push((
                addresses.clone(),
                Profiled { pipeline: pipeline.compiled.clone(), profiles },
            ));
        }
        if self.options.probes {
            self.device.mailbox().get_or_insert_with(|| Box::new(Checker::default()));
        }
        if let Some(checker) = self.checker() {
            checker.add(
                addresses.iter().copied().map(unextended),
                inputs,
                state.robust_buffer_access,
            );
        }
    }

    fn checker(&mut self) -> Option<&mut Checker> {
        (self.device.mailbox().as_deref_mut()? as &mut dyn Any).downcast_mut()
    }

    /// Credits the only shader of `pipeline` with what has run from a copy of its code.
    pub(crate) fn credit_copy(&mut self, pipeline: &Pipeline, copy: u64) {
        let watched = self.watched.profiled.iter_mut().find(|it| it.0 == pipeline.code_addresses);
        if let Some(((_, profiled), profile)) = watched.zip(self.device.take_profile(copy)) {
            profiled.profiles[0].add(profile);
        }
    }

    /// All since the driver was made, of the pipelines from [`create_pipeline`](Self::create_pipeline).
    pub fn into_observations(mut self) -> Observations {
        let (has_run, has_prints) = (self.device.counters().waves > 0, self.watched.has_prints);
        let mut all = Observations { has_run, has_prints, ..Observations::default() };
        if let Some(checker) = self.checker() {
            checker.describe(&mut all);
        }
        for (addresses, mut profiled) in self.watched.profiled {
            for (address, sum) in addresses.into_iter().zip(&mut profiled.profiles) {
                sum.add(self.device.take_profile(address).unwrap_or_default());
            }
            all.profiled
                .extend(profiled.profiles.iter().any(|it| it.waves > 0).then_some(profiled));
        }
        all
    }
}
