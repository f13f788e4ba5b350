//! Chooses the temporaries to spill: wherever too much is live, those with the fewest references
//! for the crowded places that they span. References in crowded loops count more.

use super::excess::Excess;
use crate::liveness::{Liveness, Ranges, Segment};
use crate::mir::{File, Inst, Kind, Program, Temp, Traits};
use wavec_isa::Fields;

/// How often a loop is taken to run.
const TRIPS: f32 = 6.0;
/// The cost of making a value again, as a share of storing and reloading it.
const RECIPE_DISCOUNT: f32 = 0.25;
/// Repeating a load that lives no longer than this gains little and waits each time.
const SHORT_LIFE: u32 = 48;
/// References this close together share one reload.
const NEARBY: usize = 12;

/// What is known about a temporary.
#[derive(Clone, Copy, Default)]
pub struct Candidate {
    cost: f32,
    /// The block and the place of its latest reference.
    last_seen: Option<(usize, usize)>,
    /// More than one block refers to it.
    pub is_global: bool,
    /// It is in memory between blocks.
    pub is_victim: bool,
    /// A recipe reads it, wherever that may be repeated.
    pub is_base: bool,
    /// The instruction that makes it and can be repeated.
    pub recipe: Option<u32>,
    /// The places that its life spans. None, if it cannot be spilled.
    pub start: u32,
    pub end: u32,
}

/// For each block, how often it runs for each time that the nearest crowded loop around it starts.
fn block_weights(program: &Program, liveness: &Liveness, file: File, goal: u32) -> Vec<f32> {
    let mut last_crowded = Vec::new();
    for block in 0..program.block_count() {
        let mut places = liveness.pressure[program.block_range(block)].iter();
        let is_crowded = places.any(|used| used[file as usize] > goal as i32);
        last_crowded.push(is_crowded.then_some(block).or(last_crowded.last().copied().flatten()));
    }
    let (mut weights, mut open) = (Vec::new(), Vec::<(usize, f32)>::new());
    for block in 0..program.block_count() {
        open.truncate(open.partition_point(|&(end, _)| block < end));
        let outer = open.last().map_or(1.0, |open| open.1);
        if let Some(end) = program.blocks[block].loop_end.map(|end| program.block_of(end)) {
            let factor = if last_crowded[end - 1] >= Some(block) { TRIPS } else { 1.0 };
            open.push((end, (outer * factor).min(1e6)));
        }
        weights.push(open.last().map_or(1.0, |open| open.1));
    }
    weights
}

/// By the first unit of each temporary.
pub fn find_candidates(
    program: &Program,
    liveness: &Liveness,
    ranges: &Ranges,
    file: File,
    goal: u32,
) -> Vec<Candidate> {
    let mut candidates =
        vec![Candidate { start: u32::MAX, ..Candidate::default() }; program.units.len()];
    for (block, weight) in block_weights(program, liveness, file, goal).into_iter().enumerate() {
        for index in program.block_range(block) {
            let inst = &program.insts[index];
            let mut refer = |temp: Temp, writes: bool| {
                let candidate = &mut candidates[program.whole(temp).unit as usize];
                let before = candidate.last_seen.replace((block, index));
                candidate.is_global |=
                    inst.kind == Kind::Keep || before.is_some_and(|before| before.0 != block);
                let is_near = before.is_some_and(|(same, at)| same == block && index - at < NEARBY);
                if !matches!(inst.kind, Kind::Keep | Kind::Define) && (writes || !is_near) {
                    candidate.cost += weight * f32::from(temp.dwords);
                }
            };
            inst.for_each_use(&program.lists, |temp| refer(temp, false));
            inst.for_each_def(|temp| refer(temp, true));
            let result = inst.defs[0].temp().filter(|&temp| {
                temp.file == file && temp == program.whole(temp) && liveness.is_written_once(temp)
            });
            if let Some(result) = result.filter(|_| is_repeatable(program, liveness, inst)) {
                candidates[result.unit as usize].recipe = Some(index as u32);
            }
        }
    }
    for (unit, info) in program.units.iter().enumerate() {
        for segment in
            ranges.list(ranges.heads[unit]).filter(|_| info.spillable && info.temp.file == file)
        {
            let candidate = &mut candidates[info.temp.unit as usize];
            (candidate.start, candidate.end) =
                (candidate.start.min(segment.start), candidate.end.max(segment.end));
        }
    }
    for candidate in candidates.iter_mut().filter(|candidate| candidate.recipe.is_some()) {
        let is_long = candidate.end.saturating_sub(candidate.start) > SHORT_LIFE;
        candidate.cost *= if is_long { RECIPE_DISCOUNT } else { 4.0 };
    }
    candidates
}

/// A scalar load reads memory that does not change. Its base then lives longer, or is spilled too.
fn is_repeatable(program: &Program, liveness: &Liveness, inst: &Inst) -> bool {
    match inst.srcs[0].temp() {
        None => inst.kind == Kind::Copy,
        Some(base) => {
            matches!(program.fields(inst), Fields::Smem(_))
                && !inst.traits.contains(Traits::DEVICE)
                && inst.srcs[1].is_none()
                && program.units[base.unit as usize].spillable
                && liveness.is_written_once(base)
        }
    }
}

/// The base of a load that may be repeated keeps its slot as long as the load's result is needed.
pub fn prolong_bases(program: &Program, candidates: &mut [Candidate]) {
    for (index, inst) in program.insts.iter().enumerate().rev() {
        let Some((result, base)) = inst.defs[0].temp().zip(inst.srcs[0].temp()) else { continue };
        let Candidate { recipe, end, .. } = candidates[result.unit as usize];
        if recipe == Some(index as u32) {
            let base = &mut candidates[program.whole(base).unit as usize];
            (base.is_base, base.end) = (true, base.end.max(end));
        }
    }
}

/// Also returns by how much the pressure exceeds the goal without them.
pub fn choose(
    program: &Program,
    liveness: &Liveness,
    ranges: &Ranges,
    candidates: &[Candidate],
    file: File,
    goal: u32,
) -> (Vec<Temp>, Excess) {
    let excess =
        Vec::from_iter(liveness.pressure.iter().map(|used| used[file as usize] - goal as i32));
    let mut crowded_before = vec![0u32];
    for &over in &excess {
        crowded_before.push(crowded_before[crowded_before.len() - 1] + u32::from(over > 0));
    }
    let segments = |temp: Temp| temp.units().flat_map(|unit| ranges.list(ranges.heads[unit]));
    let mut ranked: Vec<(f32, Temp)> = Vec::new();
    for (candidate, info) in candidates.iter().zip(&program.units) {
        if candidate.start < candidate.end {
            let crowded = |segment: &Segment| {
                crowded_before[segment.end as usize] - crowded_before[segment.start as usize]
            };
            let relief: u32 = segments(info.temp).map(crowded).sum();
            ranked.extend((relief > 0).then(|| (candidate.cost / relief as f32, info.temp)));
        }
    }
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut excess, mut victims) = (Excess::new(&excess), Vec::new());
    for (_, temp) in ranked {
        // It keeps its register where it is written.
        let inside = |segment: &Segment| {
            let mut results = program.insts[segment.start as usize].defs.iter();
            let is_written =
                results.any(|def| def.temp().map(|part| program.whole(part)) == Some(temp));
            segment.start as usize + usize::from(is_written)..segment.end as usize
        };
        if segments(temp).any(|segment| excess.most_in(inside(segment)) > 0) {
            segments(temp).for_each(|segment| excess.lower(inside(segment)));
            victims.push(temp);
        }
    }
    (victims, excess)
}
