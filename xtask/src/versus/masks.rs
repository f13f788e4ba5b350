//! Sorts out the differing elements whose value the shader leaves open.
//!
//! A variation changes one thing that Vulkan leaves to the implementation, and explains only the
//! elements that move with it. Our own code moving explains nothing, unless it lands on RADV's result.

use std::collections::{BTreeSet, HashSet};
use std::num::NonZeroU32;

use wavec_sim::{ImplicitLod, Options, Round};

use super::compare::{Difference, Place};
use super::element::Value;
use super::inputs::SAMPLED_LEVELS;
use super::instrument::Controls;
use super::run::{Run, Trial};
use super::side::Side;

/// Our code may take this many times RADV's step budget.
const BUDGET_FACTOR: u64 = 8;
/// Not the reference's, so that two unwritten values do not agree.
pub const OUR_JUNK: u32 = 0x5eed;
const JUNK_SEEDS: [u32; 3] = [OUR_JUNK, 0x1234_5678, 0xfedc_ba98];
/// An element may differ by this many times the most that rounding has moved it.
const SPREAD_FACTOR: f64 = 4.0;
/// Most elements need few seeds, so the rest come after all other variations.
const FIRST_ROUNDING_SEEDS: u32 = 4;
const ROUNDING_SEEDS: u32 = 64;
/// From waves in step to waves one after another.
const TIME_SLICES: [u32; 3] = [7, 500, 1 << 20];
const FILLERS: [i32; 6] = [1, -1, 2, 3, -7, 0x5eed];
const FLOAT_SCALES: [f32; 5] = [1.0, 4.0, 0.25, 100.0, 1e9];
/// The 4096 units in the last place that Vulkan allows `atan`, and so `asin` and `acos`.
const ARC_ERROR: f32 = 1.0 / 2048.0;

#[derive(Clone, Copy)]
pub struct Sides<'a> {
    pub ours: &'a Side,
    pub peer: &'a Side,
    /// RADV's code for the copy that `instrument` makes, compiled when first needed.
    pub instrumented: &'a dyn Fn() -> Option<&'a Side>,
}

/// The simulator's options for code of ours.
pub fn for_our_code(options: &mut Options) {
    options.launch_budget *= BUDGET_FACTOR;
    options.junk_seed = OUR_JUNK;
}

/// What is left of the differences between two runs.
#[derive(Default)]
pub struct Masks {
    pub unexplained: Vec<Difference>,
    /// The elements that cannot be compared, and what they depend on.
    pub masked: HashSet<Place>,
    pub causes: BTreeSet<&'static str>,
    /// The shader writes past an array or indexes past its descriptors, which may change anything.
    pub is_undefined: bool,
}

struct Open {
    difference: Difference,
    /// The most that the element has moved within what precision allows.
    spread: f64,
}

struct Sorter<'a> {
    trial: &'a Trial<'a>,
    sides: Sides<'a>,
    reference: &'a Run,
    open: Vec<Open>,
    masks: Masks,
}

pub fn sort_out(
    trial: &Trial,
    sides: Sides<'_>,
    reference: &Run,
    differences: Vec<Difference>,
) -> Masks {
    let open = differences.into_iter().map(|difference| Open { difference, spread: 0.0 }).collect();
    let sides = Sides { instrumented: &|| (sides.instrumented)(), ..sides };
    let mut sorter = Sorter { trial, sides, reference, open, masks: Masks::default() };
    sorter.vary_rounding(0..FIRST_ROUNDING_SEEDS);
    sorter.vary_junk();
    sorter.vary_order();
    sorter.vary_undefined_floats();
    sorter.vary_level_of_detail();
    sorter.vary_direction();
    sorter.vary_undefined_values();
    sorter.vary_divergent_samples();
    sorter.vary_rounding(FIRST_ROUNDING_SEEDS..ROUNDING_SEEDS);
    sorter.vary_our_rounding();
    Masks { unexplained: sorter.open.iter().map(|open| open.difference).collect(), ..sorter.masks }
}

fn fillers() -> impl Iterator<Item = Controls> {
    FLOAT_SCALES.into_iter().flat_map(|float_scale| {
        FILLERS.map(|filler| Controls { filler, float_scale, ..Controls::default() })
    })
}

/// Whether an element is another in `run` than in `base`. All are, if their output's length is.
fn has_moved(run: &Run, base: &Run, place: Place) -> bool {
    run.bytes(place.0).len() != base.bytes(place.0).len()
        || !run.value(place).agrees(base.value(place))
}

impl Sorter<'_> {
    /// A run that stops explains nothing, and none is made once all is explained.
    fn run(&self, side: &Side, change: impl FnOnce(&mut Options)) -> Option<Run> {
        let run = || {
            self.trial.run(side, |options| {
                options.launch_budget *= BUDGET_FACTOR;
                // A race that only this variation meets should show in the results.
                options.check_coherence = false;
                change(options);
            })
        };
        (!self.open.is_empty()).then(run).filter(|run| run.fault.is_none())
    }

    fn mask(&mut self, cause: &'static str, is_masked: impl Fn(Place) -> bool) {
        for open in self.open.extract_if(.., |open| is_masked(open.difference.place)) {
            self.masks.masked.insert(open.difference.place);
            self.masks.causes.insert(cause);
        }
    }

    /// Masks what moves in RADV's code.
    fn mask_moved(&mut self, cause: &'static str, change: impl FnOnce(&mut Options)) {
        let (Some(run), base) = (self.run(self.sides.peer, change), self.reference) else { return };
        self.mask(cause, |place| has_moved(&run, base, place));
        // Sums in another order move by less than the tolerance, too.
        self.widen(cause, &run, base);
    }

    /// Widens each element's tolerance by how far it is between two runs that are both right.
    fn widen(&mut self, cause: &'static str, run: &Run, base: &Run) {
        self.mask(cause, |(output, _)| run.bytes(output).len() != base.bytes(output).len());
        let is_explained = |Open { difference, spread }: &mut Open| {
            let Difference { place, found, expected } = *difference;
            *spread = spread.max(run.value(place).distance(base.value(place)));
            found.is_within(expected, SPREAD_FACTOR * *spread)
        };
        for Open { difference, .. } in self.open.extract_if(.., is_explained) {
            if !difference.found.is_near(difference.expected) {
                self.masks.masked.insert(difference.place);
                self.masks.causes.insert(cause);
            }
        }
    }

    fn widen_by_rounding(&mut self, change: impl FnOnce(&mut Options)) {
        if let Some(run) = self.run(self.sides.peer, change) {
            self.widen("rounding", &run, self.reference);
        }
    }

    fn vary_rounding(&mut self, seeds: std::ops::Range<u32>) {
        seeds.for_each(|seed| self.widen_by_rounding(|options| options.rounding_seed = Some(seed)));
    }

    /// RADV's code can be more exact than the shader, and so move too little. Then ours must give
    /// RADV's very float when it only rounds otherwise. An integer is never excused so.
    fn vary_our_rounding(&mut self) {
        for seed in 0..ROUNDING_SEEDS {
            let rounds = |options: &mut Options| {
                (options.junk_seed, options.rounding_seed) = (OUR_JUNK, Some(seed));
            };
            let (Some(run), base) = (self.run(self.sides.ours, rounds), self.reference) else {
                return;
            };
            let is_float = |place| matches!(base.value(place), Value::Real(..));
            self.mask("rounding", |place| is_float(place) && !has_moved(&run, base, place));
        }
    }

    fn vary_direction(&mut self) {
        for direction in [Round::Zero, Round::Up, Round::Down] {
            self.widen_by_rounding(|options| options.rounding = direction);
        }
    }

    fn vary_junk(&mut self) {
        for seed in JUNK_SEEDS {
            self.mask_moved("unwritten values", |options| options.junk_seed = seed);
        }
    }

    fn vary_order(&mut self) {
        self.mask_moved("order", |options| options.reverse_order = true);
        for slice in TIME_SLICES.into_iter().filter_map(NonZeroU32::new) {
            self.mask_moved("order", |options| options.time_slice = slice);
        }
    }

    /// A test of whether both sides are near each other once `change` applies to both.
    fn reconciled_by(
        &self,
        change: impl Fn(&mut Options),
    ) -> Option<impl Fn(Place) -> bool + 'static> {
        let ours = self.run(self.sides.ours, |options| {
            options.junk_seed = OUR_JUNK;
            change(options);
        })?;
        let peer = self.run(self.sides.peer, change)?;
        let places = self.open.iter().map(|open| open.difference.place);
        let near: HashSet<Place> =
            places.filter(|&place| ours.value(place).is_near(peer.value(place))).collect();
        Some(move |place| near.contains(&place))
    }

    fn vary_undefined_floats(&mut self) {
        let replace = |options: &mut Options| options.replace_undefined_floats = true;
        self.mask_moved("undefined floats", replace);
        // A compiler may drop the NaN in `0 * x`, and then does not disagree with itself.
        let is_far = |open: &&Open| !open.difference.found.is_near(open.difference.expected);
        let far: HashSet<Place> =
            self.open.iter().filter(is_far).map(|open| open.difference.place).collect();
        if !far.is_empty()
            && let Some(is_reconciled) = self.reconciled_by(replace)
        {
            self.mask("how far a NaN spreads", |place| {
                far.contains(&place) && is_reconciled(place)
            });
        }
    }

    fn vary_level_of_detail(&mut self) {
        let (base, peer) = (self.reference, self.sides.peer);
        if !peer.has_pixel_shader() {
            return;
        }
        for level in 0..SAMPLED_LEVELS as u8 {
            let divergent = ImplicitLod::ConstantIfDivergent(level);
            let Some(run) = self.run(peer, |options| options.implicit_lod = divergent) else {
                return;
            };
            self.mask_divergent_samples(level, |place| has_moved(&run, base, place));
        }
    }

    /// Masks what `moves` with such a sample, if both sides agree when every sample takes `level`.
    fn mask_divergent_samples(&mut self, level: u8, moves: impl Fn(Place) -> bool) {
        let constant = |options: &mut Options| options.implicit_lod = ImplicitLod::Constant(level);
        if self.open.iter().any(|open| moves(open.difference.place))
            && let Some(is_reconciled) = self.reconciled_by(constant)
        {
            self.mask("a sample in a divergent quad", |place| moves(place) && is_reconciled(place));
        }
    }

    fn run_instrumented(&self, controls: Controls) -> Option<Run> {
        let side = (!self.open.is_empty()).then(self.sides.instrumented)??;
        self.run(&Side { controls, ..side.clone() }, |_| {})
    }

    /// Varies what the simulator cannot see, in the instrumented copy.
    fn vary_undefined_values(&mut self) {
        let Some(base) = self.run_instrumented(Controls::default()) else { return };
        self.masks.is_undefined = self.trial.workload.inputs().is_flagged(&base.device.memory);
        for controls in fillers() {
            if let Some(run) = self.run_instrumented(controls) {
                // The code is the same, so the least change shows that the element takes the filler.
                self.mask("an undefined value", |place| {
                    has_moved(&run, &base, place)
                        || run.value(place).distance(base.value(place)) > 0.0
                });
            }
        }
        for signs in [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]] {
            let arc_errors = signs.map(|sign| sign * ARC_ERROR);
            if let Some(run) = self.run_instrumented(Controls { arc_errors, ..Controls::default() })
            {
                self.widen("the precision of an arc function", &run, &base);
            }
        }
    }

    /// RADV may keep a whole quad running where the shader's is divergent, as after a discard.
    fn vary_divergent_samples(&mut self) {
        if !self.sides.peer.has_pixel_shader() {
            return;
        }
        for controls in fillers().take(FILLERS.len()) {
            let run = |fills_samples| self.run_instrumented(Controls { fills_samples, ..controls });
            if let Some((base, run)) = run(false).zip(run(true)) {
                self.mask_divergent_samples(0, |place| has_moved(&run, &base, place));
            }
        }
    }
}
