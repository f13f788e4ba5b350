//! The verdict on a pipeline.

use serde::Serialize;
use wavec_sim::{Options, Round};

use super::compare::first_difference;
use super::inputs::Recipe;
use super::run::{self, Run, Workload};
use super::side::Side;

/// Our code may take this many times RADV's step budget.
const BUDGET_FACTOR: u64 = 8;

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

/// Goes through the recipes, best first, until one decides. Returns that one too.
pub fn judge<'a>(
    workload: &dyn Workload,
    ours: &Side,
    peer: &Side,
    recipes: &'a [Recipe],
) -> (Verdict, &'a Recipe) {
    let first = judge_one(workload, ours, peer, &recipes[0]);
    if first.status == Status::Inconclusive {
        for recipe in &recipes[1..] {
            let mut verdict = judge_one(workload, ours, peer, recipe);
            if verdict.status == Status::Agree {
                verdict.message = format!("on a lesser input; on the best, {}", first.message);
            }
            if verdict.status != Status::Inconclusive {
                return (verdict, recipe);
            }
        }
    }
    (first, &recipes[0])
}

fn judge_one(workload: &dyn Workload, ours: &Side, peer: &Side, recipe: &Recipe) -> Verdict {
    let mut options = run::options(recipe);
    let reference = run::run(workload, peer, recipe, &options);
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
        return verdict(if is_excused { Status::Inconclusive } else { Status::Error }, flaw, None);
    }

    options.step_budget *= BUDGET_FACTOR;
    let result = run::run(workload, ours, recipe, &options);
    let (status, message) = match &result.fault {
        Some(fault) => (Status::Error, format!("our code stops {fault}")),
        None => match first_difference(&result, &reference) {
            Some(difference) => (Status::Differ, difference),
            None => return verdict(Status::Agree, String::new(), Some(&result)),
        },
    };
    if result.strictness_fault().is_none()
        && let Some(cause) = instability(workload, peer, recipe, &options, &reference)
    {
        let message = format!("the result depends on {cause} ({message})");
        return verdict(Status::Inconclusive, message, Some(&result));
    }
    verdict(status, message, Some(&result))
}

/// What makes RADV's code disagree with itself, if anything does.
fn instability(
    workload: &dyn Workload,
    peer: &Side,
    recipe: &Recipe,
    options: &Options,
    reference: &Run,
) -> Option<&'static str> {
    type Change = fn(&mut Options);
    let variations: [(&str, Change); 5] = [
        ("order", |options| options.reverse_order = true),
        ("unwritten values", |options| options.junk_seed = 0x5eed),
        ("rounding", |options| options.rounding = Round::Zero),
        ("rounding", |options| options.rounding = Round::Up),
        ("rounding", |options| options.rounding = Round::Down),
    ];
    variations.into_iter().find_map(|(cause, change)| {
        let mut options = options.clone();
        change(&mut options);
        let varied = run::run(workload, peer, recipe, &options);
        (varied.fault.is_some() || first_difference(&varied, reference).is_some()).then_some(cause)
    })
}
