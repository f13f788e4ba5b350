//! Decides, block by block, which values are in registers, and adds their stores and reloads.
//!
//! It *manages* the victims and the temporaries that only one block refers to. They get the
//! registers that the others leave. When those run out, the dwords whose next use is furthest
//! go (Belady, 1966). A value is stored at most once, right after its definition, where the same
//! lanes are active. Each reload is a new temporary, a *stand-in*, which splits the live range.

use super::slots::{Slots, Transfer};
use super::victims::Candidate;
use crate::liveness::units::word_of;
use crate::liveness::{Liveness, Ranges};
use crate::mir::{Arg, Draft, File, Inst, Kind, Program, Temp, Traits, scalar_load};
use smallvec::SmallVec;
use wavec_ir::Position;
use wavec_isa::{Fields, OpFlags};

/// As a next use: only another block needs the value, or nothing does.
const OUTSIDE: u32 = u32::MAX - 1;
const NEVER: u32 = u32::MAX;

/// A managed unit that is in a register.
#[derive(Clone, Copy)]
struct Resident {
    unit: usize,
    held_in: Temp,
    /// If it is not yet in its slot: the step that defined it.
    unsaved: Option<usize>,
}

enum Step {
    Inst(Inst),
    Reload(Transfer, Position),
}

struct Rewriter<'a> {
    liveness: &'a Liveness,
    ranges: &'a Ranges,
    candidates: &'a [Candidate],
    slots: &'a mut Slots,
    file: File,
    /// By unit, as are the next two.
    is_managed: Vec<bool>,
    next_uses: Vec<u32>,
    /// For the first unit of a temporary.
    assigned_slots: Vec<Option<u32>>,
    /// For each reference in the block, last first: its unit's next use after it.
    upcoming: Vec<u32>,
    /// The registers that managed units may take at each place.
    room: Vec<i32>,
    residents: Vec<Resident>,
    steps: Vec<Step>,
    /// Each with the step that it follows.
    stores: Vec<(usize, Transfer)>,
}

pub fn run(
    program: &mut Program,
    liveness: &Liveness,
    ranges: &Ranges,
    candidates: &[Candidate],
    slots: &mut Slots,
    file: File,
    goal: u32,
) {
    let is_managed = Vec::from_iter(program.units.iter().map(|info| {
        let candidate = &candidates[info.temp.unit as usize];
        let is_local = !candidate.is_global && !candidate.is_base;
        info.spillable && info.temp.file == file && (candidate.is_victim || is_local)
    }));
    let mut room = vec![0; program.insts.len() + 1];
    for (unit, info) in program.units.iter().enumerate() {
        for segment in ranges.list(ranges.heads[unit]) {
            let taken = i32::from(info.temp.file == file && !is_managed[unit]);
            room[segment.start as usize] -= taken;
            room[segment.end as usize] += taken;
        }
    }
    room.iter_mut().fold(goal as i32, |before, change| {
        *change += before;
        *change
    });
    let mut rewriter = Rewriter {
        liveness,
        ranges,
        candidates,
        slots,
        file,
        next_uses: vec![NEVER; is_managed.len()],
        assigned_slots: vec![None; is_managed.len()],
        is_managed,
        upcoming: Vec::new(),
        room,
        residents: Vec::new(),
        steps: Vec::new(),
        stores: Vec::new(),
    };
    program.rewrite_blocks(|program, block, out| {
        rewriter.find_next_uses(program, block);
        program.block_range(block).for_each(|place| rewriter.instruction(program, place));
        rewriter.evict(program, |_, _| true);
        rewriter.write(program, out);
    });
}

type Units = SmallVec<[usize; 16]>;

impl Rewriter<'_> {
    fn manages(&self, temp: Temp) -> bool {
        self.is_managed.get(temp.unit as usize) == Some(&true)
    }

    fn candidate(&self, program: &Program, unit: usize) -> &Candidate {
        &self.candidates[program.units[unit].temp.unit as usize]
    }

    /// The managed units that an instruction reads and writes.
    fn references(&self, program: &Program, inst: &Inst) -> [Units; 2] {
        let [mut read, mut written] = [Units::new(), Units::new()];
        inst.for_each_use(&program.lists, |temp| {
            read.extend(temp.units().filter(|_| self.manages(temp)))
        });
        inst.for_each_def(|temp| written.extend(temp.units().filter(|_| self.manages(temp))));
        [read, written]
    }

    /// Whether it only marks a life, that of a victim whose slot is then all that counts.
    fn is_marker(&self, program: &Program, inst: &Inst) -> bool {
        let temp = inst.defs[0].temp().or(inst.srcs[0].temp()).filter(|&temp| self.manages(temp));
        matches!(inst.kind, Kind::Keep | Kind::Define)
            && temp.is_some_and(|temp| self.candidate(program, temp.unit as usize).is_global)
    }

    fn find_next_uses(&mut self, program: &Program, block: usize) {
        let (range, live_out) = (program.block_range(block), self.liveness.live_out.get(block));
        for inst in &program.insts[range.clone()] {
            for unit in self.references(program, inst).into_iter().flatten() {
                let (word, bit) = word_of(Temp { unit: unit as u32, dwords: 1, file: self.file });
                let found = live_out.binary_search_by_key(&word, |entry| entry.0);
                let is_needed = found.is_ok_and(|at| live_out[at].1 & bit != 0)
                    || self.candidate(program, unit).is_base;
                self.next_uses[unit] = if is_needed { OUTSIDE } else { NEVER };
            }
        }
        for place in range.rev() {
            let inst = &program.insts[place];
            let [read, written] = self.references(program, inst);
            if self.is_marker(program, inst) {
                read.iter()
                    .for_each(|&unit| self.next_uses[unit] = self.next_uses[unit].min(OUTSIDE));
                continue;
            }
            self.upcoming.extend(written.iter().rev().map(|&unit| self.next_uses[unit]));
            written.iter().for_each(|&unit| self.next_uses[unit] = NEVER);
            self.upcoming.extend(read.iter().rev().map(|&unit| self.next_uses[unit]));
            read.iter().for_each(|&unit| self.next_uses[unit] = place as u32);
        }
    }

    fn advance(&mut self, units: &Units) {
        units
            .iter()
            .for_each(|&unit| self.next_uses[unit] = self.upcoming.pop().unwrap_or(OUTSIDE));
    }

    fn instruction(&mut self, program: &mut Program, place: usize) {
        let original = program.insts[place];
        if self.is_marker(program, &original) {
            return;
        }
        let [read, written] = self.references(program, &original);
        let missing = read.iter().filter(|&&unit| self.resident(unit).is_none()).count();
        self.make_room(program, place, self.room[place.max(1) - 1] - missing as i32);
        let mut inst = original;
        for source in &mut inst.srcs {
            *source = source.temp().map_or(*source, |temp| self.fetch(program, temp, place).into());
        }
        for entry in inst.srcs[1].list().unwrap_or_default() {
            program.lists[entry] = self.fetch(program, program.lists[entry], place);
        }
        self.advance(&read);
        self.residents.retain(|resident| !written.contains(&resident.unit));
        self.evict(program, |this, resident| this.next_uses[resident.unit] >= OUTSIDE);
        self.make_room(program, place, self.room[place] - written.len() as i32);
        for index in 0..inst.defs.len() {
            let Some(temp) = inst.defs[index].temp().filter(|&temp| self.manages(temp)) else {
                continue;
            };
            // A result that is also a source stays tied to it.
            let tied = original.srcs.iter().position(|source| {
                source
                    .temp()
                    .is_some_and(|source| source.unit == temp.unit && source.dwords >= temp.dwords)
            });
            let held_in = match tied.and_then(|source| inst.srcs[source].temp()) {
                Some(source) => source.slice(0, temp.dwords.into()),
                None => self.place_result(program, temp),
            };
            // Its stand-in has one definition, but it may not pass the readers of an earlier value.
            if held_in != temp && !self.liveness.is_written_once(temp) {
                inst.traits |= Traits::EFFECT;
            }
            inst.defs[index] = held_in.into();
            let is_repeatable = self.candidate(program, temp.unit as usize).recipe.is_some();
            self.admit(temp, held_in, (!is_repeatable).then_some(self.steps.len()));
        }
        self.advance(&written);
        self.steps.push(Step::Inst(inst));
        // A stand-in holds nothing for lanes that were inactive when it was written.
        let changes_lanes = self.file == File::Vector
            && (inst.op.has(OpFlags::WRITES_EXEC) || program.arg(inst.defs[0]) == Arg::EXEC);
        self.evict(program, |this, resident| {
            this.next_uses[resident.unit] >= OUTSIDE
                || changes_lanes && resident.held_in.unit as usize != resident.unit
        });
    }

    fn resident(&self, unit: usize) -> Option<&Resident> {
        self.residents.iter().find(|resident| resident.unit == unit)
    }

    fn admit(&mut self, part: Temp, held_in: Temp, unsaved: Option<usize>) {
        let residents = part.units().zip(0..);
        self.residents.extend(residents.map(|(unit, dword)| Resident {
            unit,
            held_in: held_in.dword(dword),
            unsaved,
        }));
    }

    /// A temporary of this block alone keeps its name. The dwords of a victim stay together.
    fn place_result(&mut self, program: &mut Program, part: Temp) -> Temp {
        let whole = program.whole(part);
        if !self.candidate(program, part.unit as usize).is_global {
            return part;
        }
        let beside =
            self.residents.iter().filter(|resident| whole.units().contains(&resident.unit));
        let mut stand_ins = beside.map(|resident| program.whole(resident.held_in));
        let stand_in = stand_ins.find(|stand_in| stand_in.dwords == whole.dwords);
        let stand_in = stand_in.unwrap_or_else(|| program.temp(whole.file, whole.dwords.into()));
        stand_in.slice((part.unit - whole.unit) as usize, part.dwords.into())
    }

    /// Evicts until at most `room` units are resident, but none that `place` reads.
    fn make_room(&mut self, program: &Program, place: usize, room: i32) {
        while self.residents.len() as i32 > room {
            // What needs no store may go twice as soon.
            let distance = |resident: &&Resident| {
                let distance =
                    u64::from(self.next_uses[resident.unit]).saturating_sub(place as u64);
                distance << u32::from(resident.unsaved.is_none())
            };
            let furthest = self.residents.iter().max_by_key(distance);
            let Some(&Resident { unit, .. }) = furthest.filter(|resident| distance(resident) > 0)
            else {
                return;
            };
            let (whole, next_use) = (program.units[unit].temp, self.next_uses[unit]);
            self.evict(program, |this, resident| {
                whole.units().contains(&resident.unit) && this.next_uses[resident.unit] == next_use
            });
        }
    }

    fn evict(&mut self, program: &Program, leaves: impl Fn(&Self, &Resident) -> bool) {
        let mut residents = std::mem::take(&mut self.residents);
        residents.retain(|resident| {
            let stays = !leaves(self, resident);
            if let Some(step) =
                resident.unsaved.filter(|_| !stays && self.next_uses[resident.unit] != NEVER)
            {
                let slot = self.slot(program, resident.unit);
                self.stores
                    .push((step, Transfer { registers: resident.held_in, slot, stores: true }));
            }
            stays
        });
        self.residents = residents;
    }

    fn slot(&mut self, program: &Program, unit: usize) -> u32 {
        let (whole, &Candidate { start, end, is_base, .. }) =
            (program.units[unit].temp, self.candidate(program, unit));
        let first = self.assigned_slots[whole.unit as usize].get_or_insert_with(|| {
            let segments = whole.units().flat_map(|unit| self.ranges.list(self.ranges.heads[unit]));
            let life = segments.map(|segment| segment.start..segment.end);
            self.slots.assign(whole, life.chain(is_base.then_some(start..end)).collect())
        });
        *first + unit as u32 - whole.unit
    }

    /// Where an operand is in registers, if need be after a reload.
    fn fetch(&mut self, program: &mut Program, part: Temp, place: usize) -> Temp {
        if !self.manages(part) {
            return part;
        }
        if let Some(&Resident { held_in: first, .. }) = self.resident(part.unit as usize) {
            let (held, whole) = (Temp { dwords: part.dwords, ..first }, program.whole(first));
            let is_at = |(unit, at): (usize, usize)| {
                self.resident(unit).is_some_and(|resident| resident.held_in.unit as usize == at)
            };
            if held.units().end <= whole.units().end
                && (held.unit - whole.unit).is_multiple_of(held.alignment())
                && part.units().zip(held.units()).all(is_at)
            {
                return held;
            }
        }
        let position = program.details(&program.insts[place]).position;
        let recipe = self.candidate(program, part.unit as usize).recipe;
        let loaded = if recipe.is_some() { widened(program.whole(part), part) } else { part };
        self.evict(program, |_, resident| loaded.units().contains(&resident.unit));
        let stand_in = program.temp(loaded.file, loaded.dwords.into());
        let step = match recipe {
            Some(recipe) => Step::Inst(self.repeat(program, recipe, loaded, stand_in, place)),
            None => {
                let slot = self.slot(program, part.unit as usize);
                Step::Reload(Transfer { registers: stand_in, slot, stores: false }, position)
            }
        };
        self.steps.push(step);
        self.admit(loaded, stand_in, None);
        // Units that this block does not read still have a next use from an earlier one.
        for unit in loaded.units() {
            if self.next_uses[unit] < place as u32 {
                self.next_uses[unit] = OUTSIDE;
            }
        }
        stand_in.slice((part.unit - loaded.unit) as usize, part.dwords.into())
    }

    /// The instruction that makes `part` again, in `stand_in`.
    fn repeat(
        &mut self,
        program: &mut Program,
        recipe: u32,
        part: Temp,
        stand_in: Temp,
        place: usize,
    ) -> Inst {
        let mut again = program.unpack(&program.insts[recipe as usize]);
        if let (Fields::Smem(fields), Arg::Temp(base)) = (&mut again.fields, again.srcs[0]) {
            fields.offset += 4 * (part.unit - program.whole(part).unit) as i32;
            again.op = scalar_load(base.dwords == 4, part.dwords.into());
            again.srcs[0] = self.fetch(program, base, place).into();
        }
        again.defs[0] = stand_in.into();
        program.pack(&again)
    }

    fn write(&mut self, program: &mut Program, out: &mut Vec<Inst>) {
        self.stores.sort_unstable_by_key(|&(step, store)| (step, store.slot));
        self.stores.dedup_by(|(step, next), (same, run)| {
            let joins = step == same
                && next.slot == run.slot + u32::from(run.registers.dwords)
                && next.registers.unit as usize == run.registers.units().end
                && program.whole(next.registers) == program.whole(run.registers);
            run.registers.dwords += u8::from(joins);
            joins
        });
        self.slots.forget_address();
        let (mut stores, mut drafts) = (self.stores.drain(..).peekable(), Vec::<Draft>::new());
        for (index, step) in self.steps.drain(..).enumerate() {
            let position = match step {
                Step::Inst(inst) => {
                    out.push(inst);
                    program.details(&inst).position
                }
                Step::Reload(reload, position) => {
                    self.slots.transfer(program, reload, &mut drafts);
                    position
                }
            };
            while let Some((_, store)) = stores.next_if(|store| store.0 == index) {
                self.slots.transfer(program, store, &mut drafts);
            }
            let position = Position(position.0 | Position::SPILL);
            out.extend(drafts.drain(..).map(|draft| program.pack(&Draft { position, ..draft })));
        }
    }
}

/// The part of a scalar load's result to load again for `part`. Its neighbours are likely to be
/// wanted next, and cost nothing.
fn widened(whole: Temp, part: Temp) -> Temp {
    let first = (part.unit - whole.unit) as usize;
    let sizes = [4, 8, 16].map(|dwords: usize| dwords.min(whole.dwords.into())).into_iter();
    let mut runs = sizes.map(|dwords| whole.slice(first / dwords * dwords, dwords));
    runs.find(|wider| part.units().end <= wider.units().end).unwrap_or(whole)
}
