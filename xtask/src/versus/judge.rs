//! The verdict on a pipeline.

use serde::Serialize;
use wavec_sim::{ImplicitLod, Options, Round};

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
    /// The cycles spent waiting for the ALU, scalar loads, LDS, and all else.
    pub stalls: [[u64; 4]; 2],
    /// The share of RADV's instructions that ran.
    pub coverage: f64,
    pub message: String,
}

impl Verdict {
    pub fn new(status: Status, message: String) -> Self {
        Self {
            status,
            executed: [0; 2],
            cycles: [0; 2],
            stalls: [[0; 4]; 2],
            coverage: 0.0,
            message,
        }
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
                stalls: counters.map(|counters| counters.stalls),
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
        let run_with = |side: &Side, change: Change| {
            let mut options = options.clone();
            change(&mut options);
            run::run(self.workload, side, recipe, &options)
        };
        let is_same =
            |run: &Run, other: &Run| run.fault.is_none() && first_difference(run, other).is_none();
        let unsettles = |change| !is_same(&run_with(self.peer, change), reference);
        let reconciles =
            |change| is_same(&run_with(self.ours, change), &run_with(self.peer, change));

        let without_nan: Change = |options| options.replace_undefined_floats = true;
        let variations: [(&str, Change); 6] = [
            ("order", |options| options.reverse_order = true),
            ("unwritten values", |options| options.junk_seed = OTHER_JUNK),
            ("rounding", |options| options.rounding = Round::Zero),
            ("rounding", |options| options.rounding = Round::Up),
            ("rounding", |options| options.rounding = Round::Down),
            ("undefined floats", without_nan),
        ];
        if let Some((cause, _)) = variations.into_iter().find(|&(_, change)| unsettles(change)) {
            Some(cause)
        } else if reconciles(without_nan) {
            // A compiler may drop the NaN in `0 * x`, and then does not disagree with itself.
            Some("how far a NaN spreads")
        } else if unsettles(|options| options.implicit_lod = ImplicitLod::ConstantIfDivergent(1))
            && reconciles(|options| options.implicit_lod = ImplicitLod::Constant(1))
        {
            Some("derivatives in divergent control flow")
        } else {
            self.instrumented_excuse(recipe, options)
        }
    }

    fn instrumented_excuse(&self, recipe: &Recipe, options: &Options) -> Option<&'static str> {
        let side = (self.instrumented)()?;
        let checked = run::run(self.workload, side, recipe, options);
        if self.workload.inputs().is_flagged(&checked.device.memory) {
            return Some("an undefined index, argument or derivative");
        }
        let refilled =
            run::run(self.workload, &Side { filler: OTHER_JUNK, ..side.clone() }, recipe, options);
        first_difference(&refilled, &checked).map(|_| "an uninitialised variable")
    }
}
