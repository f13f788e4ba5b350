//! The verdict on a pipeline.

use serde::Serialize;

use super::compare::{Evidence, differences};
use super::inputs::Recipe;
use super::masks::{self, Masks, Sides};
use super::run::{Run, Trial, Workload};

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
    /// The elements of the results that were compared, and the other written ones.
    pub compared: usize,
    pub masked: usize,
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
            compared: 0,
            masked: 0,
            message,
        }
    }

    fn with_figures(self, ours: Option<&Run>, reference: &Run) -> Self {
        let counters = [ours, Some(reference)].map(|run| run.map(|run| run.device.counters()));
        let counters = counters.map(Option::unwrap_or_default);
        Self {
            executed: counters.map(|counters| counters.executed),
            cycles: counters.map(|counters| counters.cycles),
            stalls: counters.map(|counters| counters.stalls),
            coverage: reference.coverage,
            ..self
        }
    }
}

pub struct Judge<'a> {
    pub workload: &'a dyn Workload,
    pub sides: Sides<'a>,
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
        let trial = Trial::new(self.workload, recipe);
        let reference = trial.run(self.sides.peer, |_| {});
        if let Err(flaw) = reference.evidence() {
            let is_of_the_input = reference.strictness_fault().is_none();
            let status = if is_of_the_input { Status::Inconclusive } else { Status::Error };
            return Verdict::new(status, flaw).with_figures(None, &reference);
        }
        let result = trial.run(self.sides.ours, masks::for_our_code);
        let verdict = match &result.fault {
            Some(fault) => Verdict::new(Status::Error, format!("our code stops {fault}")),
            None => {
                let differences = differences(&result, &reference);
                weigh(&masks::sort_out(&trial, self.sides, &reference, differences), &reference)
            }
        };
        verdict.with_figures(Some(&result), &reference)
    }
}

fn weigh(masks: &Masks, reference: &Run) -> Verdict {
    let evidence @ Evidence { written, compared, .. } = Evidence::of(reference, &masks.masked);
    let (status, message) = match &masks.unexplained[..] {
        [] if masks.causes.is_empty() => (Status::Agree, String::new()),
        [] => {
            let causes = Vec::from_iter(masks.causes.iter().copied()).join(", ");
            let status = if evidence.is_enough() { Status::Agree } else { Status::Inconclusive };
            (status, format!("{compared} of {written} elements are left by {causes}"))
        }
        [first, others @ ..] => {
            let message = format!("{}; {} more", first.describe(reference), others.len());
            match masks.is_undefined {
                true => (Status::Inconclusive, format!("the shader overruns an array ({message})")),
                false => (Status::Differ, message),
            }
        }
    };
    Verdict { compared, masked: written - compared, ..Verdict::new(status, message) }
}
