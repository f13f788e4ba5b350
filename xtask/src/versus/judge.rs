//! The verdict on a pipeline.

use serde::Serialize;
use wavec_sim::{Options, Round};

use super::compare::first_difference;
use super::inputs::Recipe;
use super::run::{self, Run, Workload};
use super::side::Side;

/// Our code may take this many times RADV's step budget.
const BUDGET_FACTOR: u64 = 8;
const OTHER_JUNK: u32 = 0x5eed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Agree,
    Differ,
    Inconclusive,
    Error,
}

#[derive(Clone, Debug, Serialize)]
pub struct Verdict {
    pub status: Status,
    /// Ours, then RADV's.
    pub executed: [u64; 2],
    pub cycles: [u64; 2],
    /// The share of RADV's instructions that ran.
    pub coverage: f64,
    pub message: String,
}

impl Verdict {
    pub fn new(status: Status, message: String) -> Self {
        Self { status, executed: [0; 2], cycles: [0; 2], coverage: 0.0, message }
    }
}

pub struct Judge<'a> {
    pub workload: &'a dyn Workload,
    pub ours: &'a Side,
    pub peer: &'a Side,
    /// The pipeline that flags an index or an argument out of range, compiled when first needed.
    pub instrumented: &'a dyn Fn() -> Option<&'a Side>,
}

impl Judge<'_> {
    /// Goes through the recipes, best first, until one decides, and returns that one too.
    /// If `thorough`, an agreement decides only once no other recipe shows a fault.
    pub fn decide<'r>(&self, recipes: &'r [Recipe], thorough: bool) -> (Verdict, &'r Recipe) {
        let mut best = (self.compare(&recipes[0]), &recipes[0]);
        for recipe in &recipes[1..] {
            let is_open = best.0.status == Status::Inconclusive;
            if !(is_open || thorough && best.0.status == Status::Agree) {
                break;
            }
            let verdict = self.compare(recipe);
            match verdict.status {
                Status::Differ | Status::Error => best = (verdict, recipe),
                Status::Agree if is_open => {
                    let message = format!("on a lesser input; on the best, {}", best.0.message);
                    best = (Verdict { message, ..verdict }, recipe);
                }
                _ => {}
            }
        }
        best
    }

    fn compare(&self, recipe: &Recipe) -> Verdict {
        let mut options = run::options(recipe);
        let reference = run::run(self.workload, self.peer, recipe, &options);
        let verdict = |status, message, ours: Option<&Run>| {
            let counters = [ours, Some(&reference)].map(|run| run.map(|run| run.device.counters()));
            let counters = counters.map(Option::unwrap_or_default);
            Verdict {
                executed: counters.map(|counters| counters.executed),
                cycles: counters.map(|counters| counters.cycles),
                coverage: reference.coverage,
                ..Verdict::new(status, message)
            }
        };
        if let Some(flaw) = reference.flaw() {
            let is_excused = reference.strictness_fault().is_none();
            return verdict(
                if is_excused { Status::Inconclusive } else { Status::Error },
                flaw,
                None,
            );
        }

        options.step_budget *= BUDGET_FACTOR;
        let result = run::run(self.workload, self.ours, recipe, &options);
        let (status, message) = match &result.fault {
            Some(fault) => (Status::Error, format!("our code stops {fault}")),
            None => match first_difference(&result, &reference) {
                Some(difference) => (Status::Differ, difference),
                None => return verdict(Status::Agree, String::new(), Some(&result)),
            },
        };
        if result.strictness_fault().is_none()
            && let Some(cause) = self.excuse(recipe, &options, &reference)
        {
            let message = format!("the result depends on {cause} ({message})");
            return verdict(Status::Inconclusive, message, Some(&result));
        }
        verdict(status, message, Some(&result))
    }

    /// What the shader leaves open on this input, if anything.
    fn excuse(&self, recipe: &Recipe, options: &Options, reference: &Run) -> Option<&'static str> {
        type Change = fn(&mut Options);
        let variations: [(&str, Change); 7] = [
            ("order", |options| options.reverse_order = true),
            ("unwritten values", |options| options.junk_seed = OTHER_JUNK),
            ("rounding", |options| options.rounding = Round::Zero),
            ("rounding", |options| options.rounding = Round::Up),
            ("rounding", |options| options.rounding = Round::Down),
            ("undefined floats", |options| options.replace_undefined_floats = true),
            ("derivatives in divergent control flow", |options| options.vary_divergent_lod = true),
        ];
        let unstable = variations.into_iter().find(|(_, change)| {
            let mut options = options.clone();
            change(&mut options);
            let varied = run::run(self.workload, self.peer, recipe, &options);
            varied.fault.is_some() || first_difference(&varied, reference).is_some()
        });
        let cause = unstable.map(|(cause, _)| cause);
        let cause = cause
            .or_else(|| self.agree_without_nan(recipe, options).then_some("how far a NaN spreads"));
        cause.or_else(|| self.instrumented_excuse(recipe, options))
    }

    /// A compiler may drop the NaN in `0 * x`, and then does not disagree with itself about it.
    fn agree_without_nan(&self, recipe: &Recipe, options: &Options) -> bool {
        let mut options = options.clone();
        options.replace_undefined_floats = true;
        let [ours, peer] =
            [self.ours, self.peer].map(|side| run::run(self.workload, side, recipe, &options));
        ours.fault.is_none() && first_difference(&ours, &peer).is_none()
    }

    fn instrumented_excuse(&self, recipe: &Recipe, options: &Options) -> Option<&'static str> {
        let (side, mut options) = ((self.instrumented)()?, options.clone());
        let checked = run::run(self.workload, side, recipe, &options);
        if self.workload.inputs().is_flagged(&checked.device.memory) {
            return Some("an index or argument out of range");
        }
        // Junk in registers must not count here: code that depends on it is wrongly compiled.
        let plain = run::run(self.workload, self.ours, recipe, &options);
        options.junk_seed = OTHER_JUNK;
        let [filled, rerun] =
            [side, self.ours].map(|side| run::run(self.workload, side, recipe, &options));
        (first_difference(&filled, &checked).is_some()
            && first_difference(&rerun, &plain).is_none())
        .then_some("an uninitialised variable")
    }
}
