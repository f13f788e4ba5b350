//! Register allocation: coalesce copies, then give each remaining temporary its lowest free place.
//!
//! Ranges are never split, so no move is ever added, and tuples are placed with full knowledge of
//! the future. If something does not fit, the caller spills and tries again.

mod check;
mod coalesce;
mod occupancy;

pub use check::check;

use crate::liveness::{Liveness, NO_SEGMENT};
use crate::mir::{Arg, File, Kind, Program, Temp, Traits};
use coalesce::Coalescing;
use occupancy::Occupancy;
use wavec_isa::{Op, OperandType, Reg};

const UNPLACED: u16 = u16::MAX;
const MOST_PLACES: u32 = (1 << 28) - 1;

/// Which temporaries choose their registers first.
#[derive(Clone, Copy)]
enum Order {
    /// Tuples, as they need free neighbours; then by their start.
    WideFirst,
    /// Those that take the most dwords for the most time.
    LongFirst,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Hint {
    None,
    /// A lane mask, whose instructions are shorter with VCC.
    Vcc,
    /// It fits nowhere else, and lives for one instruction.
    OnlyVcc,
    /// The instruction is shorter if the result has the register of this unit.
    Like(u32),
}

#[derive(Default)]
pub struct Allocation {
    coalescing: Coalescing,
    occupancy: Occupancy,
    /// By unit, within its file.
    registers: Vec<u16>,
    hints: Vec<Hint>,
    order: Vec<u64>,
    /// The registers in use in each file, VCC aside.
    pub used: [u32; 2],
}

impl Allocation {
    #[inline]
    pub fn register(&self, temp: Temp) -> Reg {
        let index = self.registers[temp.unit as usize].into();
        if temp.file == File::Vector { Reg::vgpr(index) } else { Reg::sgpr(index) }
    }

    /// Merges the lists of `liveness`, and tries harder if it needs more than `wanted_vgprs`. Fails
    /// with the file that is too small.
    pub fn run(
        &mut self,
        program: &Program,
        liveness: &mut Liveness,
        limits: [u32; 2],
        wanted_vgprs: u32,
    ) -> Result<(), File> {
        self.coalescing.run(program, liveness);
        self.registers.clear();
        self.registers.resize(program.units.len(), UNPLACED);
        self.find_hints(program);

        for (file, wanted) in File::BOTH.into_iter().zip([limits[0], wanted_vgprs]) {
            let attempts = [
                (Order::WideFirst, wanted),
                (Order::LongFirst, wanted),
                (Order::WideFirst, limits[file as usize]),
            ];
            let mut attempts =
                attempts.into_iter().take(if wanted < limits[file as usize] { 3 } else { 2 });
            attempts
                .find_map(|(order, limit)| {
                    self.allocate_file(program, liveness, file, order, limit)
                })
                .ok_or(file)?;
        }
        for unit in 0..program.units.len() {
            self.registers[unit] = self.registers[self.coalescing.host(unit)];
        }
        Ok(())
    }

    fn find_hints(&mut self, program: &Program) {
        self.hints.clear();
        self.hints.resize(program.units.len(), Hint::None);
        for inst in program.insts.iter().filter(|inst| inst.kind == Kind::Machine) {
            let (result, hint) = match (inst.op, inst.srcs[2]) {
                (Op::v_fma_f32 | Op::v_mad_f32, Arg::Temp(addend))
                    if addend.file == File::Vector =>
                {
                    (inst.defs[0], Hint::Like(self.coalescing.host(addend.unit as usize) as u32))
                }
                _ if inst.traits.contains(Traits::CARRIES_TO_VCC) => (inst.defs[1], Hint::OnlyVcc),
                (Op::v_cndmask_b32, mask) => (mask, Hint::Vcc),
                (op, _) if op.info().defs[0] == OperandType::Mask => (inst.defs[0], Hint::Vcc),
                (op, _) if op.info().defs[1] == OperandType::Mask => (inst.defs[1], Hint::Vcc),
                _ => continue,
            };
            if let Arg::Temp(result) = result {
                self.hints[self.coalescing.host(result.unit as usize)] = hint;
            }
        }
    }

    fn allocate_file(
        &mut self,
        program: &Program,
        liveness: &Liveness,
        file: File,
        order: Order,
        limit: u32,
    ) -> Option<()> {
        self.used[file as usize] = 0;
        self.occupancy.clear(program.insts.len());
        self.place(liveness, program.fixed[file as usize], 0);
        self.order.clear();
        let mut unit = program.first_free_unit();
        while let Some(info) = program.units.get(unit) {
            let temp = info.temp;
            unit += usize::from(temp.dwords);
            if temp.file != file {
                continue;
            }
            self.registers[temp.unit as usize] = UNPLACED;
            let heads = liveness.heads[temp.units()].iter().filter(|&&head| head != NO_SEGMENT);
            if let Some(start) = heads.map(|&head| liveness.segments[head as usize].start).min() {
                let (rank, place) = match (order, file) {
                    _ if self.hints[temp.unit as usize] == Hint::OnlyVcc => (0, start),
                    (Order::WideFirst, File::Scalar) => (5 - temp.alignment(), start),
                    (Order::WideFirst, File::Vector) => (u32::from(temp.dwords == 1), start),
                    (Order::LongFirst, _) => {
                        let segments =
                            temp.units().flat_map(|unit| liveness.list(liveness.heads[unit]));
                        let area: u32 = segments.map(|segment| segment.end - segment.start).sum();
                        (1, MOST_PLACES.saturating_sub(area))
                    }
                };
                self.order
                    .push(u64::from(rank) << 60 | u64::from(place) << 32 | u64::from(temp.unit));
            }
        }
        self.order.sort_unstable();
        for index in 0..self.order.len() {
            let temp = program.units[self.order[index] as u32 as usize].temp;
            let register = self.choose(liveness, temp, limit)?;
            self.place(liveness, temp, register);
        }
        Some(())
    }

    fn choose(&self, liveness: &Liveness, temp: Temp, limit: u32) -> Option<u32> {
        let heads = &liveness.heads[temp.units()];
        let fits = |first: usize| {
            heads.iter().zip(first..).all(|(&head, register)| {
                liveness.list(head).all(|live| self.occupancy.is_free(live.places(), register))
            })
        };
        let preferred = match self.hints[temp.unit as usize] {
            Hint::Vcc | Hint::OnlyVcc if temp.dwords <= 2 => Reg::VCC.0,
            Hint::Like(other) if temp.dwords == 1 => self.registers[other as usize],
            _ => UNPLACED,
        };
        if preferred != UNPLACED && fits(preferred.into()) {
            return Some(preferred.into());
        }
        if let [head] = *heads {
            let live = liveness.segments.get(head as usize)?;
            let is_enough = live.next == NO_SEGMENT && Occupancy::is_one_row(live.places());
            let mut candidates = self.occupancy.candidates(live.places());
            let first = candidates.find(|&first| is_enough || fits(first))? as u32;
            return (first < limit).then_some(first);
        }
        let lead = heads.iter().position(|&head| head != NO_SEGMENT)?;
        let candidates =
            self.occupancy.candidates(liveness.segments[heads[lead] as usize].places());
        candidates
            .filter_map(|register| register.checked_sub(lead))
            .take_while(|first| first + heads.len() <= limit as usize)
            .find(|&first| first & (temp.alignment() as usize - 1) == 0 && fits(first))
            .map(|first| first as u32)
    }

    #[inline]
    fn place(&mut self, liveness: &Liveness, temp: Temp, first: u32) {
        for (unit, register) in temp.units().zip(first..) {
            self.registers[unit] = register as u16;
            for segment in liveness.list(liveness.heads[unit]) {
                self.occupancy.occupy(segment.places(), register as usize);
                if temp.file == File::Vector || register < Reg::VCC.index() {
                    self.used[temp.file as usize] = self.used[temp.file as usize].max(register + 1);
                }
            }
        }
    }
}
