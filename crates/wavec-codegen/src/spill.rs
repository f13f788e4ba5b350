//! Spilling, one register file at a time. SGPRs go to lanes of VGPRs, and VGPRs to scratch memory.
//!
//! Wherever too much is live, the temporary with the fewest references for the length of its life
//! is chosen, references in loops counting more. It is then stored after each definition and
//! reloaded before its uses; uses that follow closely within a block share a reload. Constants and
//! scalar loads are made again instead. This departs from Braun and Hack (2009), whose reloads outlive their blocks
//! and need new phis on both graphs.

use crate::liveness::Liveness;
use crate::mir::{Arg, File, Inst, Kind, Pin, Program, Temp, Traits, scalar_load};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use wavec_isa::{Buffer, Feature, Fields, Flat, Op, Target};

/// A reload serves the uses within this many instructions of the one before.
const REUSE_DISTANCE: usize = 12;
/// The cost of making a value again, as a share of storing and reloading it.
const RECIPE_DISCOUNT: f32 = 0.25;

#[derive(Clone, Copy)]
enum Home {
    Register,
    /// The slot of the temporary's first dword.
    Slot(u32),
    /// The instruction that makes the temporary, and can be repeated.
    Recipe(u32),
}

pub struct Spiller {
    target: Target,
    /// Where spills start in a lane's scratch memory.
    scratch_base: u32,
    /// The VGPRs whose lanes hold SGPRs.
    lane_stores: Vec<Temp>,
    /// The slots and the spilled dwords so far, by file.
    slots: [u32; 2],
    pub spilled: [u32; 2],
}

/// A temporary that could be spilled.
#[derive(Clone, Copy, Default)]
struct Candidate {
    cost: f32,
    is_defined: bool,
    recipe: Option<u32>,
    start: u32,
    end: u32,
}

impl Spiller {
    pub fn new(target: Target, scratch_base: u32) -> Spiller {
        Spiller { target, scratch_base, lane_stores: Vec::new(), slots: [0; 2], spilled: [0; 2] }
    }

    /// All that a lane needs, spills included.
    pub fn scratch_bytes(&self) -> u32 {
        self.scratch_base + 4 * self.slots[File::Vector as usize]
    }

    /// Brings the pressure in `file` to about `goal`. Returns false if nothing could be spilled.
    pub fn run(
        &mut self,
        program: &mut Program,
        liveness: &Liveness,
        file: File,
        goal: u32,
        shares_reloads: bool,
    ) -> bool {
        let candidates = find_candidates(program, liveness, file);
        let victims = choose_victims(program, liveness, &candidates, file, goal);
        let homes = self.assign_homes(program, &candidates, &victims, file);
        let distance = if shares_reloads { REUSE_DISTANCE } else { 0 };
        Rewriter { spiller: self, program, homes, distance, recent: Vec::new(), out: Vec::new() }
            .run();
        !victims.is_empty()
    }

    /// Temporaries that are never live together share slots.
    fn assign_homes(
        &mut self,
        program: &mut Program,
        candidates: &[Candidate],
        victims: &[Temp],
        file: File,
    ) -> Vec<Home> {
        let mut homes = vec![Home::Register; program.units.len()];
        let mut by_start = victims.to_vec();
        by_start.sort_by_key(|temp| candidates[temp.unit as usize].start);
        let mut by_width = vec![BinaryHeap::<Reverse<(u32, u32)>>::new(); usize::from(u8::MAX)];
        for temp in by_start {
            let candidate = candidates[temp.unit as usize];
            if let Some(recipe) = candidate.recipe {
                homes[temp.unit as usize] = Home::Recipe(recipe);
                continue;
            }
            let in_use = &mut by_width[usize::from(temp.dwords)];
            let slot = match in_use.peek() {
                Some(&Reverse((end, slot))) if end < candidate.start => {
                    in_use.pop().map_or(slot, |_| slot)
                }
                _ => {
                    self.slots[file as usize] += u32::from(temp.dwords);
                    self.slots[file as usize] - u32::from(temp.dwords)
                }
            };
            in_use.push(Reverse((candidate.end, slot)));
            homes[temp.unit as usize] = Home::Slot(slot);
            self.spilled[file as usize] += u32::from(temp.dwords);
        }
        while (self.lane_stores.len() as u32)
            < self.slots[File::Scalar as usize].div_ceil(self.target.wave_size.lanes())
        {
            let temp = program.whole_wave_temp(1);
            program.pins.push(Pin { temp, from: Program::ENTRY, until: Program::END });
            self.lane_stores.push(temp);
        }
        homes
    }
}

/// By the first unit of each temporary. Those that cannot be spilled have no length.
fn find_candidates(program: &Program, liveness: &Liveness, file: File) -> Vec<Candidate> {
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
                    (is_sole && is_repeatable(program, inst)).then_some(index as u32);
                candidate.cost += weight * f32::from(temp.dwords);
            });
        }
    }
    for (unit, info) in
        program.units.iter().enumerate().skip(2 * usize::from(Program::ARGUMENT_DWORDS))
    {
        for segment in
            liveness.list(liveness.heads[unit]).filter(|_| info.spillable && info.temp.file == file)
        {
            let candidate = &mut candidates[info.temp.unit as usize];
            (candidate.start, candidate.end) =
                (candidate.start.min(segment.start), candidate.end.max(segment.end));
        }
    }
    candidates
        .iter_mut()
        .filter(|candidate| candidate.recipe.is_some())
        .for_each(|candidate| candidate.cost *= RECIPE_DISCOUNT);
    candidates
}

/// A scalar load reads memory that does not change. Its base then lives longer, or is spilled too.
fn is_repeatable(program: &Program, inst: &Inst) -> bool {
    match (inst.kind, inst.srcs) {
        (Kind::Copy, [source, ..]) => source.temp().is_none(),
        (_, [Arg::Temp(base), Arg::None, ..]) => {
            matches!(inst.fields, Fields::Smem(_)) && program.units[base.unit as usize].spillable
        }
        _ => false,
    }
}

fn choose_victims(
    program: &Program,
    liveness: &Liveness,
    candidates: &[Candidate],
    file: File,
    goal: u32,
) -> Vec<Temp> {
    let mut pressure = Vec::new();
    liveness.pressure(program, &mut pressure);
    let mut excess: Vec<i32> =
        pressure.iter().map(|both| both[file as usize] - goal as i32).collect();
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
    let mut victims = Vec::new();
    for (_, temp) in ranked {
        // It keeps its register where it is written and where it is last read.
        let inside = |segment: &crate::liveness::Segment| {
            (segment.start as usize + 1).min(segment.end as usize)..segment.end as usize
        };
        if segments(temp).any(|segment| excess[inside(segment)].iter().any(|&over| over > 0)) {
            segments(temp)
                .for_each(|segment| excess[inside(segment)].iter_mut().for_each(|over| *over -= 1));
            victims.push(temp);
        }
    }
    victims
}

struct Rewriter<'a> {
    spiller: &'a Spiller,
    program: &'a mut Program,
    homes: Vec<Home>,
    distance: usize,
    /// (spilled dwords, their stand-in, the last instruction that touched it).
    recent: Vec<(Temp, Temp, usize)>,
    out: Vec<Inst>,
}

impl Rewriter<'_> {
    fn run(mut self) {
        for block in 0..self.program.block_count() {
            let range = self.program.block_range(block);
            self.program.blocks[block].start = self.out.len() as u32;
            self.recent.clear();
            for index in range {
                self.recent.retain(|&(_, _, used)| index - used <= self.distance);
                self.rewrite(index);
            }
        }
        if let Some(end) = self.program.blocks.last_mut() {
            end.start = self.out.len() as u32;
        }
        self.program.insts = self.out;
    }

    /// The home of a part's first dword.
    fn home(&self, part: Temp) -> Home {
        let whole = self.program.units[part.unit as usize].temp;
        match self.homes.get(whole.unit as usize) {
            Some(Home::Slot(slot)) => Home::Slot(slot + part.unit - whole.unit),
            Some(&home) => home,
            None => Home::Register,
        }
    }

    fn is_spilled(&self, arg: Arg) -> bool {
        arg.temp().is_some_and(|temp| !matches!(self.home(temp), Home::Register))
    }

    fn rewrite(&mut self, index: usize) {
        let mut inst = self.program.insts[index];
        let is_repeated =
            inst.defs[0].temp().is_some_and(|temp| matches!(self.home(temp), Home::Recipe(_)));
        if is_repeated
            || matches!(inst.kind, Kind::Define | Kind::Keep)
                && (self.is_spilled(inst.defs[0]) || self.is_spilled(inst.srcs[0]))
        {
            return;
        }
        for source in 0..inst.srcs.len() {
            match inst.srcs[source] {
                Arg::Temp(temp) => inst.srcs[source] = self.reload(temp, index).into(),
                Arg::List { start, len } => {
                    for entry in start as usize..start as usize + usize::from(len) {
                        self.program.lists[entry] = self.reload(self.program.lists[entry], index);
                    }
                }
                _ => {}
            }
        }
        let original = self.program.insts[index];
        let mut stores = [None; 2];
        for (def, store) in inst.defs.iter_mut().zip(&mut stores) {
            let Some((temp, Home::Slot(slot))) = def.temp().map(|temp| (temp, self.home(temp)))
            else {
                continue;
            };
            // A result that is also a source stays tied to it.
            let tied = original.srcs.iter().position(|source| {
                source
                    .temp()
                    .is_some_and(|source| source.unit == temp.unit && source.dwords >= temp.dwords)
            });
            let stand_in = match tied.and_then(|source| inst.srcs[source].temp()) {
                Some(source) => source.slice(0, temp.dwords.into()),
                None => self.program.unspillable_temp(temp.file, temp.dwords.into()),
            };
            self.recent.retain(|(held, ..)| {
                held.units().end <= temp.units().start || temp.units().end <= held.units().start
            });
            self.recent.push((temp, stand_in, index));
            (*def, *store) = (stand_in.into(), Some((stand_in, slot)));
        }
        self.out.push(inst);
        for (stand_in, slot) in stores.into_iter().flatten() {
            self.transfer(stand_in, slot, true, &inst);
        }
        if inst.traits.contains(Traits::BOUNDARY) {
            // Other lanes may be active now.
            self.recent.retain(|(held, ..)| held.file == File::Scalar);
        }
    }

    fn reload(&mut self, part: Temp, index: usize) -> Temp {
        let (home, user) = (self.home(part), self.program.insts[index]);
        if matches!(home, Home::Register) {
            return part;
        }
        let covers = |held: Temp| {
            held.unit <= part.unit
                && part.units().end <= held.units().end
                && (part.unit - held.unit).is_multiple_of(part.alignment())
        };
        if let Some((held, stand_in, used)) =
            self.recent.iter_mut().find(|(held, ..)| covers(*held))
        {
            *used = index;
            return stand_in.slice((part.unit - held.unit) as usize, part.dwords.into());
        }
        let whole = self.program.units[part.unit as usize].temp;
        let mut loaded = part;
        if matches!(home, Home::Recipe(_)) {
            // Neighbouring dwords are likely to be wanted next, and cost nothing.
            let holds_part = |wider: &Temp| part.units().end <= wider.units().end;
            let sizes = [4, 8, 16].map(|dwords: usize| dwords.min(whole.dwords.into()));
            let first = (part.unit - whole.unit) as usize;
            loaded = sizes
                .into_iter()
                .map(|dwords| whole.slice(first / dwords * dwords, dwords))
                .find(holds_part)
                .unwrap_or(whole);
        }
        let stand_in = self.program.temp(part.file, loaded.dwords.into());
        // One that is shared may yet have to be split up.
        self.program.units[stand_in.units()]
            .iter_mut()
            .for_each(|unit| unit.spillable = self.distance > 0);
        match home {
            Home::Slot(slot) => self.transfer(stand_in, slot, false, &user),
            Home::Recipe(recipe) => {
                let mut again = self.program.insts[recipe as usize];
                if let (Fields::Smem(fields), Arg::Temp(base)) = (&mut again.fields, again.srcs[0])
                {
                    fields.offset += 4 * (loaded.unit - whole.unit) as i32;
                    again.op = scalar_load(base.dwords == 4, loaded.dwords.into());
                    again.srcs[0] = self.reload(base, index).into();
                }
                again.defs[0] = stand_in.into();
                again.traits = user.traits & Traits::SCC_LIVE;
                self.out.push(again);
            }
            Home::Register => {}
        }
        self.recent.push((loaded, stand_in, index));
        stand_in.slice((part.unit - loaded.unit) as usize, part.dwords.into())
    }

    /// Stores or loads a temporary, without touching SCC.
    fn transfer(&mut self, temp: Temp, slot: u32, stores: bool, cause: &Inst) {
        // A swizzled buffer keeps only dwords together.
        let step = if temp.file == File::Vector
            && self.spiller.target.gpu.has(Feature::GlobalAddressing)
        {
            4
        } else {
            1
        };
        for first in (0..usize::from(temp.dwords)).step_by(step) {
            let (part, slot) = (
                temp.slice(first, step.min(usize::from(temp.dwords) - first)),
                slot + first as u32,
            );
            let inst = match temp.file {
                File::Scalar => {
                    let lanes = self.spiller.target.wave_size.lanes();
                    let (store, lane) = (
                        self.spiller.lane_stores[(slot / lanes) as usize],
                        Arg::int((slot % lanes) as i32),
                    );
                    match stores {
                        true => Inst::new(
                            Op::v_writelane_b32,
                            store,
                            &[part.into(), lane, store.into()],
                        ),
                        false => Inst::new(Op::v_readlane_b32, part, &[store.into(), lane]),
                    }
                }
                File::Vector => {
                    self.scratch_access(part, self.spiller.scratch_base + 4 * slot, stores, cause)
                }
            };
            // The scheduler knows nothing of slots, so it leaves these in order.
            let traits = if cause.traits.intersects(Traits::SCC_LIVE | Traits::FEEDS_SCC) {
                Traits::SCC_LIVE
            } else {
                Traits::empty()
            };
            self.out.push(
                Inst { position: cause.position, ..inst }.with_traits(traits | Traits::EFFECT),
            );
        }
    }

    fn scratch_access(&mut self, part: Temp, offset: u32, stores: bool, cause: &Inst) -> Inst {
        use Op::*;
        let target = self.spiller.target;
        let buffer = self.program.scratch_buffer(target.gpu);
        let (limit, scale) = match buffer {
            // The scalar offset is added after swizzling, so it counts the bytes of all lanes.
            Some(_) => (target.gpu.max_buffer_offset(), target.wave_size.lanes()),
            None => (*target.gpu.global_offsets().end() as u32, 1),
        };
        let in_field = offset & limit;
        let mut base = if buffer.is_some() { Arg::ZERO } else { Arg::None };
        if in_field != offset
            || buffer.is_none() && crate::scratch::needs_address_register(target.gpu)
        {
            base = self.program.unspillable_temp(File::Scalar, 1).into();
            let copy =
                Inst::pseudo(Kind::Copy, base, Arg::int(((offset - in_field) * scale) as i32));
            self.out.push(Inst { position: cause.position, ..copy });
        }
        let (result, data) =
            if stores { (Arg::None, part.into()) } else { (part.into(), Arg::None) };
        if let Some(buffer) = buffer {
            let op = if stores { buffer_store_dword } else { buffer_load_dword };
            return Inst::new(op, result, &[buffer, Arg::None, base, data])
                .with_fields(Fields::Buffer(Buffer { offset: in_field, ..Buffer::default() }));
        }
        let by_size = match stores {
            true => [
                scratch_store_dword,
                scratch_store_dwordx2,
                scratch_store_dwordx3,
                scratch_store_dwordx4,
            ],
            false => [
                scratch_load_dword,
                scratch_load_dwordx2,
                scratch_load_dwordx3,
                scratch_load_dwordx4,
            ],
        };
        Inst::new(by_size[usize::from(part.dwords) - 1], result, &[Arg::None, base, data])
            .with_fields(Fields::Flat(Flat { offset: in_field as i32, ..Flat::default() }))
    }
}
