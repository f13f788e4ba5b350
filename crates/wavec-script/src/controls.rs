//! How to run, besides the compiler's options.

use std::path::PathBuf;

use wavec::source::{SourceOptions, Workers};
use wavec::{Abi, Backend, Options};
use wavec_driver::Driver;
use wavec_sim::TraceFilter;

use crate::{Report, Status};

/// Probes make a wave take more steps, but less than this many times as many.
const PROBED_STEPS: u64 = 64;

#[derive(Clone, Copy, Default)]
pub struct Controls<'a> {
    /// The wave whose instructions go into [`Report::trace`].
    pub trace: Option<TraceFilter>,
    /// In place of the simulator's own step budget.
    pub step_budget: Option<u64>,
    /// Where to translate source text; in this process if there are none.
    pub workers: Option<&'a Workers>,
    /// Link each pipeline from such parts, instead of compiling it whole.
    pub split: Option<wavec::Split>,
    /// For every shader that is given as text, as are the folders for `#include`.
    pub defines: &'a [(String, String)],
    pub include_dirs: &'a [PathBuf],
    /// What goes into [`Report::observed`].
    pub profiles: bool,
    pub prints: bool,
    pub finds_bugs: bool,
}

impl Controls<'_> {
    pub fn apply(self, options: &mut wavec_sim::Options) {
        (options.trace, options.profile) = (self.trace, self.profiles);
        options.step_budget = self.step_budget.unwrap_or(options.step_budget);
    }

    pub fn driver(self, options: &Options) -> Driver {
        let mut driver = Driver::new(options);
        self.apply(&mut driver.device.options);
        driver.device.options.check_coherence = !options.probes;
        driver.split = self.split;
        driver
    }

    pub(crate) fn add_to(self, options: &mut SourceOptions) {
        options.workers = self.workers.cloned();
        options.defines.extend_from_slice(self.defines);
        options.include_dirs.extend_from_slice(self.include_dirs);
    }

    /// Calls `run` for the results, and for bugs and prints again with probes. So results, traces
    /// and profiles are those of the code that a GPU would get.
    pub fn observe(
        self,
        options: &Options,
        mut run: impl FnMut(&Options, Self) -> Report,
    ) -> Report {
        let mut report = run(options, self);
        if !(report.observed.has_run
            && (self.finds_bugs || self.prints && report.observed.has_prints))
        {
            return report;
        }
        let mut probed = options.clone();
        (probed.probes, probed.backend, probed.ngg_culling) = (true, Backend::Native, false);
        probed.abi = if options.abi == Abi::Hsa { Abi::Vulkan } else { options.abi };
        let has_ended = report.status != Status::Error;
        let budget = self.step_budget.unwrap_or(wavec_sim::Options::default().step_budget);
        let step_budget = Some(budget.saturating_mul(if has_ended { PROBED_STEPS } else { 1 }));
        let second =
            run(&probed, Self { trace: None, split: None, profiles: false, step_budget, ..self });

        let observed = &mut report.observed;
        if has_ended && second.status == Status::Error && second.observed.bugs.is_empty() {
            observed.notes.push(format!(
                "the checks for bugs, and any prints, end early: {}",
                second.message
            ));
        }
        observed.notes.extend(second.observed.notes);
        observed.printed.extend(second.observed.printed.into_iter().filter(|_| self.prints));
        observed.bugs.extend(second.observed.bugs.into_iter().filter(|_| self.finds_bugs));
        report
    }
}
