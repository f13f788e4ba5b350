//! Chooses the temporaries to spill.

use super::excess::Excess;
use crate::liveness::{Liveness, Segment};
use crate::mir::{Arg, File, Inst, Kind, Program, Temp};
use wavec_isa::Fields;

/// The cost of making a value again, as a share of storing and reloading it.
const RECIPE_DISCOUNT: f32 = 0.25;
/// Repeating a load that lives no longer than this gains little and waits each time.
const SHORT_LIFE: u32 = 48;

/// A temporary that could be spilled.
#[derive(Clone, Copy, Default)]
pub struct Candidate {
    cost: f32,
    is_defined: bool,
    pub recipe: Option<u32>,
    pub start: u32,
    pub end: u32,
}

/// By the first unit of each temporary. Those that cannot be spilled have no length.
pub fn find_candidates(program: &Program, liveness: &Liveness, file: File) -> Vec<Candidate> {
    let mut candidates =
        vec![Candidate { start: u32::MAX, ..Candidate::default() }; program.units.len()];
    let whole = |temp: Temp| program.units[temp.unit as usize].temp;
    for block in 0..program.block_count() {
        let weight = 6f32.powi(program.blocks[block].loop_depth.min(8).into());
        for index in program.block_range(block) {
            let inst = &program.insts[index];
            inst.for_each_use(&program.lists, |temp| {
                candidates[whole(temp).unit as usize].cost += weight * f32::from(temp.dwords)
            });
            inst.for_each_def(|temp| {
                let candidate = &mut candidates[whole(temp).unit as usize];
                let is_sole =
                    !std::mem::replace(&mut candidate.is_defined, true) && temp == whole(temp);
                candidate.recipe =
                    (is_sole && is_repeatable(program, liveness, inst)).then_some(index as u32);
                candidate.cost += weight * f32::from(temp.dwords);
            });
        }
    }
    for (unit, info) in program.units.iter().enumerate().skip(program.first_free_unit()) {
        for segment in
            liveness.list(liveness.heads[unit]).filter(|_| info.spillable && info.temp.file == file)
        {
            let candidate = &mut candidates[info.temp.unit as usize];
            (candidate.start, candidate.end) =
                (candidate.start.min(segment.start), candidate.end.max(segment.end));
        }
    }
    candidates.iter_mut().filter(|candidate| candidate.recipe.is_some()).for_each(|candidate| {
        candidate.cost *= if candidate.end.saturating_sub(candidate.start) > SHORT_LIFE {
            RECIPE_DISCOUNT
        } else {
            4.0
        }
    });
    candidates
}

/// A scalar load reads memory that does not change. Its base then lives longer, or is spilled too.
fn is_repeatable(program: &Program, liveness: &Liveness, inst: &Inst) -> bool {
    match (inst.kind, inst.srcs) {
        (Kind::Copy, [source, ..]) => source.temp().is_none(),
        (_, [Arg::Temp(base), Arg::None, ..]) => {
            matches!(inst.fields, Fields::Smem(_))
                && base
                    .units()
                    .all(|unit| program.units[unit].spillable && liveness.is_written_once(unit))
        }
        _ => false,
    }
}

/// The base of a load that is repeated keeps its slot as long as the load's result is needed.
pub fn prolong_bases(program: &Program, candidates: &mut [Candidate], victims: &[Temp]) {
    for victim in victims {
        let (mut unit, end) = (victim.unit as usize, candidates[victim.unit as usize].end);
        while let Some(base) =
            candidates[unit].recipe.and_then(|recipe| program.insts[recipe as usize].srcs[0].temp())
        {
            unit = program.units[base.unit as usize].temp.unit as usize;
            candidates[unit].end = candidates[unit].end.max(end);
        }
    }
}

pub fn choose_victims(
    program: &Program,
    liveness: &Liveness,
    candidates: &[Candidate],
    file: File,
    goal: u32,
) -> Vec<Temp> {
    let mut pressure = Vec::new();
    liveness.pressure(program, &mut pressure);
    let excess: Vec<i32> = pressure.iter().map(|both| both[file as usize] - goal as i32).collect();
    let mut crowded_before = vec![0u32];
    for &over in &excess {
        crowded_before.push(crowded_before[crowded_before.len() - 1] + u32::from(over > 0));
    }
    let segments = |temp: Temp| temp.units().flat_map(|unit| liveness.list(liveness.heads[unit]));
    let mut ranked: Vec<(f32, Temp)> = Vec::new();
    for (candidate, info) in candidates
        .iter()
        .zip(&program.units)
        .filter(|(candidate, _)| candidate.end > candidate.start.saturating_add(2))
    {
        let relief: u32 = segments(info.temp)
            .map(|segment| {
                crowded_before[segment.end as usize] - crowded_before[segment.start as usize]
            })
            .sum();
        if relief > 0 {
            ranked.push((candidate.cost / relief as f32, info.temp));
        }
    }
    ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut excess, mut victims) = (Excess::new(&excess), Vec::new());
    for (_, temp) in ranked {
        // It keeps its register where it is written.
        let inside = |segment: &Segment| {
            (segment.start as usize + 1).min(segment.end as usize)..segment.end as usize
        };
        if segments(temp).any(|segment| excess.is_anywhere_in(inside(segment))) {
            segments(temp).for_each(|segment| excess.lower(inside(segment)));
            victims.push(temp);
        }
    }
    victims
}
