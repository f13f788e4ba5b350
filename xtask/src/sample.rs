//! The options that choose which part of a suite a task runs, and for what.

use std::num::NonZeroUsize;

use anyhow::{Result, ensure};
use wavec::Gpu;
use wavec_cli::BackendName;
use wavec_isa::WaveSize;

#[derive(clap::Args)]
pub struct Sample {
    #[arg(long, default_value_t)]
    pub gpu: Gpu,
    /// The wave size [default: each that the GPU has]
    #[arg(long, value_parser = ["32", "64"])]
    wave: Option<String>,
    /// The code generator
    #[arg(long, value_enum, default_value = "native")]
    pub backend: BackendName,
    /// Take only every Nth input
    #[arg(long, default_value = "1", value_name = "N")]
    every: NonZeroUsize,
    /// Threads [default: one for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
}

impl Sample {
    pub fn of<T>(&self, inputs: Vec<T>) -> Vec<T> {
        inputs.into_iter().step_by(self.every.get()).collect()
    }

    /// Runs `check` in each wave size, and says whether it held in all.
    pub fn in_each_wave_size(&self, check: impl Fn(WaveSize) -> Result<bool>) -> Result<bool> {
        let mut sizes = self.gpu.wave_sizes().to_vec();
        sizes
            .retain(|size| self.wave.as_ref().is_none_or(|wave| *wave == size.lanes().to_string()));
        ensure!(!sizes.is_empty(), "{} lacks that wave size", self.gpu);
        sizes.into_iter().try_fold(true, |held, size| Ok(check(size)? && held))
    }
}
