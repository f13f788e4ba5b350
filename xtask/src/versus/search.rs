//! Finds inputs that reach the code, by climbing on the coverage of RADV's.
//!
//! Our code has no say, so the inputs can be kept beside the dump.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use serde::{Deserialize, Serialize};
use wavec_sim::FaultKind;

use super::compare::ENOUGH_VARIETY;
use super::inputs::{Data, Parameters, Recipe};
use super::module::{Leaf, Scalar};
use super::run::{Run, Trial, Workload};
use super::side::{Side, read_json};

/// Raise this with any change to what a recipe means or how it is found.
const VERSION: u32 = 3;
const KEPT_FILE: &str = "versus-inputs.json";

const STEP_BUDGET: u64 = 100_000;
/// For a shader that passes the usual budget whatever its parameters.
const LONG_STEP_BUDGET: u64 = 2_000_000;
/// The search ends after this many instructions, or four times as many if it has nothing yet.
const EFFORT: u64 = 1_000_000;
/// What setting a run up costs, in instructions.
const RUN_EFFORT: u64 = 2_000;
const ENOUGH_COVERAGE: f64 = 0.95;
const MAX_RECIPES: usize = 8;

const INTEGERS: [f64; 16] =
    [0., 0., 1., 1., 2., 3., 4., 5., 7., 8., 16., 32., 64., 256., 1024., -1.];
const FLOATS: [f64; 10] = [0., 0.03125, 0.25, 0.5, 1., 1., 2., 32., 100., -1.];
const INTEGER_BITS: [u32; 6] = [0, 1, 2, 4, 8, 32];

#[derive(Serialize, Deserialize)]
struct Kept {
    version: u32,
    recipes: Vec<Recipe>,
}

/// At least one recipe, the best first.
pub fn kept_or_found(
    dump: &Path,
    anew: bool,
    workload: &dyn Workload,
    peer: &Side,
) -> Result<Vec<Recipe>> {
    let path = dump.join(KEPT_FILE);
    let is_current = |kept: &Kept| !anew && kept.version == VERSION && !kept.recipes.is_empty();
    if let Some(kept) = read_json(&path).ok().filter(is_current) {
        return Ok(kept.recipes);
    }
    let mut search = Search::new(workload, peer);
    let kept = Kept { version: VERSION, recipes: search.find() };
    // A search that a fault cut short should run again, and a folder that is read-only is fine.
    if !search.met_fault {
        let _ = fs::write(path, serde_json::to_string(&kept)?);
    }
    Ok(kept.recipes)
}

/// Higher is better, field by field.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct Score {
    is_usable: bool,
    /// How near a run that is not usable came to it.
    nearness: u8,
    coverage: f64,
    /// The logarithm of the number of different results, up to enough.
    variety: u32,
}

impl Score {
    fn of(run: &Run) -> Self {
        let in_range = run.fault.is_none() && run.device.counters().out_of_range == 0;
        let evidence = run.evidence().ok();
        Self {
            is_usable: evidence.is_some(),
            nearness: u8::from(in_range),
            coverage: run.coverage,
            variety: evidence.map_or(0, |evidence| evidence.variety.max(1).ilog2()),
        }
    }

    fn is_enough(self) -> bool {
        self.is_usable && self.coverage >= ENOUGH_COVERAGE && self.variety == ENOUGH_VARIETY.ilog2()
    }
}

pub struct Search<'a> {
    workload: &'a dyn Workload,
    peer: &'a Side,
    tried: Vec<(Score, Recipe)>,
    /// The index of the recipe to climb from.
    best: usize,
    effort: u64,
    /// How far the runs got that passed their step budget.
    unfinished_coverage: Option<f64>,
    met_fault: bool,
}

impl<'a> Search<'a> {
    pub fn new(workload: &'a dyn Workload, peer: &'a Side) -> Self {
        Self {
            workload,
            peer,
            tried: Vec::new(),
            best: 0,
            effort: 0,
            unfinished_coverage: None,
            met_fault: false,
        }
    }

    pub fn find(&mut self) -> Vec<Recipe> {
        use Parameters::{All, Powers};
        let start = |parameters| Recipe {
            data: Data { integer_bits: 2, signed: false, noisy: false },
            parameters,
            overrides: BTreeMap::new(),
            shape: 0,
            step_budget: STEP_BUDGET,
        };
        for parameters in [Powers(3), All(1), All(4), All(2), Powers(6), All(32), All(0), All(256)]
        {
            self.try_out(start(parameters));
        }
        if !self.score().is_usable && self.unfinished_coverage >= Some(self.score().coverage) {
            let shape = self.workload.shapes() - 1;
            self.try_out(Recipe { shape, step_budget: LONG_STEP_BUDGET, ..start(All(1)) });
        }

        let mut random = Rng::with_seed(0);
        let parameters: Vec<&Leaf> = self.workload.inputs().parameters().collect();
        while !self.is_done() {
            let mut recipe = self.tried[self.best].1.clone();
            mutate(&mut recipe, &parameters, self.workload.shapes(), &mut random);
            self.try_out(recipe);
        }
        self.ranked()
    }

    fn score(&self) -> Score {
        self.tried.get(self.best).map(|(score, _)| *score).unwrap_or_default()
    }

    fn is_done(&self) -> bool {
        let limit = if self.score().is_usable { EFFORT } else { 4 * EFFORT };
        self.met_fault || self.score().is_enough() || self.effort >= limit
    }

    fn try_out(&mut self, recipe: Recipe) {
        self.effort += RUN_EFFORT;
        if self.met_fault || self.tried.iter().any(|(_, tried)| *tried == recipe) {
            return;
        }
        let run = Trial::new(self.workload, &recipe).run(self.peer, |_| {});
        self.effort += run.device.counters().executed;
        if run.fault.as_ref().is_some_and(|fault| matches!(fault.kind, FaultKind::StepBudget(_))) {
            self.unfinished_coverage =
                Some(self.unfinished_coverage.unwrap_or(0.0).max(run.coverage));
        }
        self.met_fault = run.strictness_fault().is_some();
        let score = Score::of(&run);
        // Taking an equal one lets the search drift over a plateau.
        if self.met_fault || score >= self.score() {
            self.best = self.tried.len();
        }
        self.tried.push((score, recipe));
    }

    /// The best recipe, then usable ones from all along the way to it.
    fn ranked(&self) -> Vec<Recipe> {
        let usable = |(index, (score, _)): &(usize, &(Score, Recipe))| {
            score.is_usable && *index != self.best
        };
        let mut others: Vec<_> =
            self.tried.iter().enumerate().filter(usable).map(|(_, tried)| tried).collect();
        others.sort_by(|a, b| b.0.coverage.total_cmp(&a.0.coverage));
        others.dedup_by(|a, b| {
            a.0 == b.0 && (a.1.parameters, a.1.data) == (b.1.parameters, b.1.data)
        });
        let step = others.len().div_ceil(MAX_RECIPES - 1).max(1);
        let others = others.into_iter().step_by(step);
        [&self.tried[self.best]]
            .into_iter()
            .chain(others)
            .map(|(_, recipe)| recipe.clone())
            .collect()
    }
}

fn mutate(recipe: &mut Recipe, parameters: &[&Leaf], shapes: usize, random: &mut Rng) {
    match random.u32(..if parameters.is_empty() { 4 } else { 24 }) {
        0 => recipe.shape = random.usize(..shapes),
        1 => recipe.data.integer_bits = INTEGER_BITS[random.usize(..INTEGER_BITS.len())],
        2 => recipe.data.signed ^= true,
        3 => recipe.data.noisy ^= true,
        kind => {
            // Sizes and strides come in neighbouring fields, which often must change together.
            let (count, length) = match kind % 4 {
                0 | 1 => (1, 1),
                2 => (1, random.usize(2..=4)),
                _ => (parameters.len().div_ceil(6), 1),
            };
            for _ in 0..count {
                let (first, choice) = (random.usize(..parameters.len()), random.usize(..1 << 16));
                for (number, leaf) in parameters.iter().enumerate().skip(first).take(length) {
                    let values =
                        if leaf.scalar == Scalar::Integer { &INTEGERS[..] } else { &FLOATS };
                    recipe.overrides.insert(number, values[choice % values.len()]);
                }
            }
        }
    }
}
