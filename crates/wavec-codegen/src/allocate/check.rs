//! Checks an allocation without its live ranges: follows which units each register holds, forward
//! along the file's graph, and demands that every operand is found in its register.

use super::Allocation;
use crate::mir::{File, Kind, Program, Temp, Traits};
use smallvec::SmallVec;
use std::ops::Range;

/// Marks an entry that stands for the present value of a unit that lives in some other register.
const COPY_OF: u32 = 1 << 31;

type Contents = Vec<SmallVec<[u32; 4]>>;

pub fn check(program: &Program, allocation: &Allocation) -> Result<(), String> {
    let mut fault = None;
    for inst in &program.insts {
        inst.for_each_use(&program.lists, |temp| {
            if !allocation.register(temp).index().is_multiple_of(temp.alignment()) {
                fault = Some(format!("an operand is misaligned: {:?}", program.unpack(inst)));
            }
        });
    }
    if program.fixed.iter().any(|&(temp, register)| allocation.register(temp) != register) {
        fault = Some("a fixed temporary is not in its register".into());
    }
    let registers = allocation.registers.iter();
    let registers =
        registers.map(|&register| (register != super::UNPLACED).then_some(register.into()));
    fault.map_or_else(|| check_sharing(program, &Vec::from_iter(registers), true), Err)
}

/// `registers` has the number of each unit's register. Unless it `is_complete`, a unit without
/// one has a place to itself.
pub fn check_sharing(
    program: &Program,
    registers: &[Option<usize>],
    is_complete: bool,
) -> Result<(), String> {
    let mut is_placed = true;
    for inst in &program.insts {
        inst.for_each_def(|temp| is_placed &= registers[temp.units()].iter().all(Option::is_some));
    }
    if is_complete && !is_placed {
        return Err("a result has no register".into());
    }
    let mut first_defs = vec![u32::MAX; program.units.len()];
    let mut rewritten = vec![false; program.units.len()];
    for (place, inst) in program.insts.iter().enumerate().rev() {
        inst.for_each_def(|temp| {
            for unit in temp.units() {
                rewritten[unit] =
                    std::mem::replace(&mut first_defs[unit], place as u32) != u32::MAX;
            }
        });
    }
    let mut last_uses = vec![0; program.units.len()];
    for (place, inst) in program.insts.iter().enumerate() {
        inst.for_each_use(&program.lists, |temp| last_uses[temp.units()].fill(place));
    }
    let mut origins: Vec<u32> = (0..program.units.len() as u32).collect();
    for inst in program.insts.iter().filter(|inst| inst.kind == Kind::Copy) {
        if let (Some(to), Some(from)) = (inst.defs[0].temp(), inst.srcs[0].temp())
            && !rewritten[to.unit as usize]
        {
            origins[to.unit as usize] = origins[from.unit as usize];
        }
    }
    File::BOTH.into_iter().try_for_each(|file| {
        Checker {
            program,
            registers,
            first_defs: &first_defs,
            last_uses: &last_uses,
            rewritten: &rewritten,
            origins: &origins,
            file,
        }
        .run()
    })
}

struct Checker<'a> {
    program: &'a Program,
    registers: &'a [Option<usize>],
    first_defs: &'a [u32],
    last_uses: &'a [usize],
    rewritten: &'a [bool],
    /// The unit that each is a copy of, or itself.
    origins: &'a [u32],
    file: File,
}

impl Checker<'_> {
    fn run(&self) -> Result<(), String> {
        // What holds on every edge into each block that has been seen.
        let mut entries: Vec<Option<Contents>> = vec![None; self.program.blocks.len()];
        let count = self.registers.iter().flatten().max().map_or(0, |last| last + 1);
        entries[0] = Some(vec![SmallVec::new(); count]);
        let mut next = 0;
        while next < self.program.block_count() {
            let index = next;
            next += 1;
            let Some(mut contents) = entries[index].clone() else { continue };
            let range = self.program.block_range(index);
            range.clone().try_for_each(|place| self.step(place, &mut contents))?;
            let block = &self.program.blocks[index];
            let successors = if self.file == File::Vector {
                block.lane_successors
            } else {
                block.wave_successors
            };
            for label in successors.into_iter().flatten() {
                let arriving = self
                    .passing_by(contents.clone(), range.end..self.program.place_of(label) as usize);
                let successor = self.program.block_of(label);
                let entry = entries[successor].get_or_insert_with(|| arriving.clone());
                for (held, arriving) in entry.iter_mut().zip(&arriving) {
                    let before = held.len();
                    held.retain(|unit| arriving.contains(unit));
                    if held.len() < before {
                        next = next.min(successor);
                    }
                }
            }
        }
        Ok(())
    }

    /// An edge that passes a unit's first definition by says nothing about that unit: no lane that
    /// takes the edge reads it.
    fn passing_by(&self, mut contents: Contents, places: Range<usize>) -> Contents {
        for place in places.clone() {
            self.program.insts[place].for_each_def(|temp| {
                for (unit, register) in self.registers(temp) {
                    if self.first_defs[unit as usize] as usize == place
                        && self.last_uses[unit as usize] >= places.end
                    {
                        contents[register].push(unit);
                    }
                }
            });
        }
        contents
    }

    fn registers(&self, temp: Temp) -> impl Iterator<Item = (u32, usize)> {
        let units = temp.units().filter(move |_| temp.file == self.file);
        units.filter_map(|unit| Some((unit as u32, self.registers[unit]?)))
    }

    fn step(&self, place: usize, contents: &mut Contents) -> Result<(), String> {
        let inst = &self.program.insts[place];
        let mut fault = None;
        let mut read = SmallVec::<[Temp; 8]>::new();
        inst.for_each_use(&self.program.lists, |temp| read.push(temp));
        // A loop's phi must have come through to the header.
        let is_phi = inst.kind == Kind::Define && inst.traits.contains(Traits::BOUNDARY);
        read.extend(inst.defs[0].temp().filter(|_| is_phi));
        read.into_iter().for_each(|temp| {
            for (unit, register) in self.registers(temp) {
                // The first write of a part of a register also reads it.
                let is_written = self.first_defs[unit as usize] < place as u32;
                if is_written && !contents[register].contains(&unit) {
                    fault = Some(format!(
                        "unit {unit} is not in register {register} at {place}: {:?}",
                        self.program.unpack(inst)
                    ));
                }
            }
        });
        inst.for_each_def(|result| {
            let overlaps = |source: Temp| {
                self.registers(source).any(|a| self.registers(result).any(|b| a.1 == b.1))
            };
            if inst.late_sources().any(overlaps) {
                fault = Some(format!("an early result overwrites a source at {place}"));
            }
        });
        let source = inst.srcs[0].temp().filter(|_| inst.kind == Kind::Copy);
        let origin = source.map(|source| self.origins[source.unit as usize]);
        inst.for_each_def(|temp| {
            for unit in temp.units().filter(|&unit| self.rewritten[unit]) {
                contents
                    .iter_mut()
                    .for_each(|held| held.retain(|entry| *entry != unit as u32 | COPY_OF));
            }
            for (unit, register) in self.registers(temp) {
                let held = &mut contents[register];
                let stays = is_phi
                    || source.is_some_and(|source| {
                        source.file == temp.file
                            && self.registers[source.unit as usize] == Some(register)
                    });
                if !stays
                    && !origin
                        .is_some_and(|origin| held.iter().any(|entry| entry & !COPY_OF == origin))
                {
                    held.clear();
                }
                for entry in origin.map(|origin| origin | COPY_OF).into_iter().chain([unit]) {
                    if !held.contains(&entry) {
                        held.push(entry);
                    }
                }
            }
        });
        fault.map_or(Ok(()), Err)
    }
}
