//! Checks spilling without its live ranges and homes. It follows each spilled unit through its
//! stand-ins and slots, forward along its file's graph, and demands that every instruction finds
//! there the unit that it read before spilling. The allocation checker takes over from here.

use crate::mir::{Arg, Draft, File, Kind, Program, Temp};
use smallvec::SmallVec;
use std::collections::BTreeSet;
use wavec_isa::{Fields, Op};

/// A program as it was before spilling.
pub struct Original {
    insts: Vec<Draft>,
    lists: Vec<Temp>,
    /// By unit: the instruction that writes it, if it has no other definition.
    sole_writers: Vec<Option<usize>>,
    /// By unit: the first block in which it is marked as undefined, or as a loop's phi.
    first_markers: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Unit(usize),
    /// A lane of the VGPR with this unit.
    Lane(usize, i64),
    /// A dword of scratch memory, by its address.
    Scratch(i64),
}

#[derive(Clone, Default, PartialEq)]
struct State {
    /// The spilled units that have been written on some path to here.
    written: BTreeSet<usize>,
    /// Where each of them is, on all such paths; and the same by place.
    places: BTreeSet<(usize, Place)>,
    contents: BTreeSet<(Place, usize)>,
}

type Units = SmallVec<[usize; 16]>;

fn unpacked(program: &Program) -> Vec<Draft> {
    program.insts.iter().map(|inst| program.unpack(inst)).collect()
}

fn reads(inst: &Draft, lists: &[Temp]) -> Units {
    let mut units = Units::new();
    for source in inst.srcs {
        match source {
            Arg::Temp(temp) => units.extend(temp.units()),
            Arg::List { start, len } => units
                .extend(lists[start as usize..][..len.into()].iter().flat_map(|temp| temp.units())),
            _ => {}
        }
    }
    units
}

fn writes(inst: &Draft) -> Units {
    let mut units = Units::new();
    if inst.kind != Kind::Define {
        units.extend(inst.defs.iter().filter_map(|def| def.temp()).flat_map(Temp::units));
    }
    units
}

impl Original {
    /// Numbers the instructions, so that they can be told from those that spilling adds.
    pub fn of(program: &mut Program) -> Original {
        let mut writers = vec![(0, 0); program.units.len()];
        program.number_origins();
        let insts = unpacked(program);
        for (index, inst) in insts.iter().enumerate() {
            writes(inst).into_iter().for_each(|unit| writers[unit] = (writers[unit].0 + 1, index));
        }
        let mut first_markers = vec![usize::MAX; program.units.len()];
        for block in (0..program.block_count()).rev() {
            let markers = insts[program.block_range(block)].iter();
            let marked = markers.filter(|inst| inst.kind == Kind::Define);
            for temp in marked.filter_map(|inst| inst.defs[0].temp()) {
                first_markers[temp.units()].fill(block);
                writers[temp.units()].fill((0, 0));
            }
        }
        let sole_writers = writers.iter().map(|&(count, at)| (count == 1).then_some(at)).collect();
        Original { insts, lists: program.lists.clone(), sole_writers, first_markers }
    }

    fn before(&self, inst: &Draft) -> Option<&Draft> {
        self.insts.get(inst.origin.checked_sub(1)? as usize)
    }

    /// The units that `inst` wrote before spilling. A repeated load may make only some of them.
    fn results(&self, inst: &Draft) -> Units {
        let Some(before) = self.before(inst) else { return Units::new() };
        let skipped = match (inst.fields, before.fields) {
            (Fields::Smem(now), Fields::Smem(then)) => (now.offset - then.offset) as usize / 4,
            _ => 0,
        };
        writes(before).into_iter().skip(skipped).collect()
    }

    /// Spills may use the scratch memory from `scratch_base` on.
    pub fn check(&self, program: &Program, lanes: u32, scratch_base: u32) -> Result<(), String> {
        let count = program.units.len();
        let mut checker = Checker {
            original: self,
            program,
            insts: &unpacked(program),
            lanes: lanes.into(),
            scratch_base: scratch_base.into(),
            is_spilled: vec![false; count],
            birth_blocks: self.first_markers.clone(),
            last_reads: vec![0; count],
            constants: vec![None; count],
        };
        checker.survey();
        File::BOTH.into_iter().try_for_each(|file| checker.run(file))
    }
}

impl State {
    fn holders(&self, place: Place) -> Units {
        self.contents.range((place, 0)..=(place, usize::MAX)).map(|entry| entry.1).collect()
    }

    fn put(&mut self, place: Place, units: &[usize]) {
        for unit in self.holders(place) {
            self.places.remove(&(unit, place));
            self.contents.remove(&(place, unit));
        }
        self.places.extend(units.iter().map(|&unit| (unit, place)));
        self.contents.extend(units.iter().map(|&unit| (place, unit)));
    }

    /// A unit has a new value, which is nowhere yet.
    fn outdate(&mut self, unit: usize) {
        let range = (unit, Place::Unit(0))..(unit + 1, Place::Unit(0));
        for (unit, place) in self.places.extract_if(range, |_| true) {
            self.contents.remove(&(place, unit));
        }
    }

    fn retain(&mut self, keeps: impl Fn(usize, Place) -> bool) {
        self.places.retain(|&(unit, place)| keeps(unit, place));
        self.contents.retain(|&(place, unit)| keeps(unit, place));
    }

    /// A path on which a unit has not been written says nothing about it.
    fn join(&self, other: &State) -> State {
        let agrees = |state: &State, entry: &(usize, Place)| {
            !state.written.contains(&entry.0) || state.places.contains(entry)
        };
        let all = self.places.union(&other.places).copied();
        let places: BTreeSet<_> =
            all.filter(|entry| agrees(self, entry) && agrees(other, entry)).collect();
        let contents = places.iter().map(|&(unit, place)| (place, unit)).collect();
        State { written: &self.written | &other.written, places, contents }
    }
}

struct Checker<'a> {
    original: &'a Original,
    program: &'a Program,
    insts: &'a [Draft],
    lanes: i64,
    scratch_base: i64,
    /// By unit, as are the next three.
    is_spilled: Vec<bool>,
    /// The block in which its life starts, with or without a value.
    birth_blocks: Vec<usize>,
    last_reads: Vec<usize>,
    /// The addresses that spilling has put in registers.
    constants: Vec<Option<i64>>,
}

impl Checker<'_> {
    fn survey(&mut self) {
        let program = self.program;
        let places = (0..program.block_count())
            .flat_map(|block| program.block_range(block).map(move |at| (block, at)));
        let mut written_at = vec![0; program.units.len()];
        for (block, at) in places {
            let (inst, start) = (&self.insts[at], program.block_range(block).start);
            let now = reads(inst, &program.lists);
            for &unit in &now {
                // What comes from another block may be read again in the next round of a loop.
                let last = if written_at[unit] < start { usize::MAX } else { at };
                self.last_reads[unit] = self.last_reads[unit].max(last);
            }
            writes(inst).into_iter().for_each(|unit| written_at[unit] = at);
            let Some(before) = self.original.before(inst) else {
                if let (Kind::Copy, Some(to)) = (inst.kind, inst.defs[0].temp()) {
                    self.constants[to.unit as usize] = self.constant(inst.srcs[0]);
                }
                continue;
            };
            let (then, results) =
                (reads(before, &self.original.lists), self.original.results(inst));
            for (&then, &now) in then.iter().zip(&now).chain(results.iter().zip(&writes(inst))) {
                self.is_spilled[then] |= then != now;
            }
            for unit in results {
                self.birth_blocks[unit] = self.birth_blocks[unit].min(block);
            }
        }
    }

    fn constant(&self, arg: Arg) -> Option<i64> {
        match arg {
            Arg::None => Some(0),
            Arg::Literal(bits) => Some(bits.into()),
            Arg::Inline(inline) => inline.as_int(),
            Arg::Temp(temp) => self.constants[temp.unit as usize],
            _ => None,
        }
    }

    fn run(&self, file: File) -> Result<(), String> {
        let program = self.program;
        let mut entries: Vec<Option<State>> = vec![None; program.blocks.len()];
        entries[0] = Some(State::default());
        let mut next = 0;
        while next < program.block_count() {
            let (index, range) = (next, program.block_range(next));
            next += 1;
            let Some(mut state) = entries[index].clone() else { continue };
            for at in range.clone() {
                let inst = &self.insts[at];
                self.step(inst, file, &mut state).map_err(|cause| format!("{cause}: {inst:?}"))?;
            }
            let block = &program.blocks[index];
            let successors = [block.wave_successors, block.lane_successors][file as usize];
            for label in successors.into_iter().flatten() {
                // What a loop makes afresh in each round does not come round with it.
                let (start, mut arriving) = (program.place_of(label) as usize, state.clone());
                let successor = program.block_of(label);
                arriving.written.retain(|&unit| self.birth_blocks[unit] < successor);
                arriving.retain(|unit, place| {
                    let is_dead =
                        matches!(place, Place::Unit(held) if self.last_reads[held] < start);
                    self.birth_blocks[unit] < successor && !is_dead
                });
                let joined = entries[successor].as_ref().map(|entry| entry.join(&arriving));
                let joined = Some(joined.unwrap_or(arriving));
                if entries[successor] != joined {
                    (entries[successor], next) = (joined, next.min(successor));
                }
            }
        }
        Ok(())
    }

    fn step(&self, inst: &Draft, file: File, state: &mut State) -> Result<(), String> {
        let Some(before) = self.original.before(inst) else { return self.transfer(inst, state) };
        let is_followed = |&(unit, _): &(usize, usize)| {
            self.is_spilled[unit] && self.program.units[unit].temp.file == file
        };
        let then = reads(before, &self.original.lists);
        for (unit, held) in
            then.into_iter().zip(reads(inst, &self.program.lists)).filter(is_followed)
        {
            let writer = self.original.sole_writers[unit];
            let is_due = writer.is_some_and(|writer| writer + 1 < inst.origin as usize);
            if (is_due || state.written.contains(&unit))
                && !state.places.contains(&(unit, Place::Unit(held)))
            {
                return Err(format!("after spilling, unit {unit} is not in unit {held}"));
            }
        }
        let results = self.original.results(inst).into_iter().zip(writes(inst));
        for (unit, held) in results.filter(is_followed) {
            // Making a value again leaves its other copies right.
            let is_repeatable = self.original.sole_writers[unit].is_some()
                && (matches!(before.fields, Fields::Smem(_)) || before.srcs[0].temp().is_none());
            if !is_repeatable {
                state.outdate(unit);
            }
            state.written.insert(unit);
            state.put(Place::Unit(held), &[unit]);
        }
        Ok(())
    }

    /// An instruction that spilling has added moves data between a temporary and a slot.
    fn transfer(&self, inst: &Draft, state: &mut State) -> Result<(), String> {
        let constant = |arg: Arg| self.constant(arg).ok_or("a slot's address is unknown");
        let lane = |store: Arg| {
            let store = store.temp().ok_or("a slot has no register")?;
            constant(inst.srcs[1]).map(|lane| Place::Lane(store.unit as usize, lane))
        };
        let (slot, stored) = match (inst.op, inst.fields) {
            (Op::v_writelane_b32, _) => (lane(inst.defs[0])?, inst.srcs[0]),
            (Op::v_readlane_b32, _) => (lane(inst.srcs[0])?, Arg::None),
            (_, Fields::Flat(flat)) => {
                (Place::Scratch(constant(inst.srcs[1])? + i64::from(flat.offset)), inst.srcs[2])
            }
            (_, Fields::Buffer(buffer)) => {
                let base = constant(inst.srcs[2])? / self.lanes;
                (Place::Scratch(base + i64::from(buffer.offset)), inst.srcs[3])
            }
            (_, _) => match (inst.kind, inst.srcs[0]) {
                (Kind::Copy, Arg::Temp(from)) => (Place::Unit(from.unit as usize), Arg::None),
                _ => return Ok(()),
            },
        };
        let data = stored.temp().or(inst.defs[0].temp()).ok_or("a transfer has no data")?;
        for (unit, dword) in data.units().zip(0..) {
            let slot = match slot {
                Place::Scratch(address) if address >= self.scratch_base => {
                    Place::Scratch(address + 4 * dword)
                }
                Place::Scratch(_) => return Err("a slot lies in a local array".into()),
                Place::Lane(_, lane) if lane >= self.lanes => return Err("no such lane".into()),
                slot => slot,
            };
            let unit = Place::Unit(unit);
            let (from, to) = if stored == Arg::None { (slot, unit) } else { (unit, slot) };
            state.put(to, &state.holders(from));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Request;
    use crate::spill::Spiller;
    use wavec_isa::{Gpu, Target, WaveSize};

    /// Makes eight values, reads them in the same order, and spills most of them.
    fn spilled(file: File) -> (Original, Program) {
        let letter = if file == File::Scalar { 's' } else { 'v' };
        let made = (0..8).map(|n| format!("%{letter}{n} = {letter}_not_b32 %{letter}args[0]\n"));
        let read = (0..8).map(|n| format!("{letter}_not_b32 %{letter}{n} | effect\n"));
        let text = String::from_iter(["b0:\n".into()].into_iter().chain(made).chain(read));
        let mut program: Program = text.parse().unwrap();
        let original = Original::of(&mut program);
        let mut spiller =
            Spiller::new(&Request::compute(Target::new(Gpu::default(), WaveSize::Wave64)));
        spiller.run(&mut program, file, 2).unwrap();
        assert!(program.insts.len() >= 16 + 2 * 6);
        (original, program)
    }

    #[test]
    fn each_lost_store_and_reload_is_found() {
        for file in File::BOTH {
            let (original, mut program) = spilled(file);
            assert_eq!(original.check(&program, 64, 0), Ok(()));
            for at in 0..program.insts.len() {
                let inst = program.insts[at];
                if program.details(&inst).origin == 0 {
                    program.insts[at] = program.pack(&Draft::new(Op::s_nop, Arg::None, &[]));
                    assert!(original.check(&program, 64, 0).is_err(), "{inst:?}");
                    program.insts[at] = inst;
                }
            }
        }
    }

    /// The loop may be left before its first write, and its next round reads the last one.
    #[test]
    fn a_value_that_enters_its_loop_undefined_is_followed_round_it() {
        let text = include_str!("../../tests/machine_ir/spill_undefined_phi.mir");
        let mut program: Program = text.split("=>").next().unwrap().parse().unwrap();
        let original = Original::of(&mut program);
        let mut spiller =
            Spiller::new(&Request::compute(Target::new(Gpu::default(), WaveSize::Wave64)));
        spiller.run(&mut program, File::Scalar, 2).unwrap();
        assert_eq!(original.check(&program, 64, 0), Ok(()));
        let reload = program.insts.iter().rposition(|inst| inst.op == Op::v_readlane_b32).unwrap();
        program.insts[reload] = program.pack(&Draft::new(Op::s_nop, Arg::None, &[]));
        assert!(original.check(&program, 64, 0).is_err());
    }

    #[test]
    fn a_slot_in_a_local_array_is_found() {
        let (original, program) = spilled(File::Vector);
        assert!(original.check(&program, 64, 4).unwrap_err().contains("local array"));
    }
}
