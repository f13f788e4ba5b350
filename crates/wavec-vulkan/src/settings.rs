//! What the environment chooses.

use std::env;
use std::fmt::Display;
use std::num::NonZeroUsize;
use std::str::FromStr;

use wavec::Gpu;

#[derive(Clone, Copy)]
pub struct Settings {
    pub gpu: Gpu,
    pub max_steps: Option<u64>,
    pub threads: Option<NonZeroUsize>,
    pub checks_coherence: bool,
    pub verifies: bool,
    pub profiles: bool,
}

impl Settings {
    pub fn from_environment() -> Result<Self, String> {
        Ok(Self {
            gpu: variable("WAVEC_GPU")?.unwrap_or_default(),
            max_steps: variable("WAVEC_MAX_STEPS")?,
            threads: variable("WAVEC_THREADS")?,
            checks_coherence: variable::<u8>("WAVEC_CHECK_COHERENCE")? != Some(0),
            verifies: variable::<u8>("WAVEC_VERIFY")?.is_some_and(|value| value != 0),
            profiles: variable::<u8>(wavec_driver::journal::PROFILE_VARIABLE)? == Some(1),
        })
    }
}

fn variable<T: FromStr<Err: Display>>(name: &str) -> Result<Option<T>, String> {
    let value = env::var(name).ok().filter(|value| !value.is_empty());
    value.map(|value| value.parse().map_err(|error| format!("{name}: {error}"))).transpose()
}
