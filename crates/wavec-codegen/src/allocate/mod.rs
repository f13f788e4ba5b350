//! Register allocation: coalesce copies, then give each remaining temporary its lowest free place.
//!
//! Ranges are never split, so no move is ever added, and tuples are placed with full knowledge of
//! the future. If something does not fit, the caller spills and tries again.

mod check;
mod coalesce;
mod merge;
mod spread;
mod taken;

pub use check::check;
pub use merge::merge_copies;

use crate::liveness::{NO_SEGMENT, Ranges};
use crate::mir::{File, Inst, Kind, Program, Temp};
use coalesce::Coalescing;
use spread::Spread;
use std::cmp::Reverse;
use taken::Taken;
use wavec_isa::{Op, OperandType, Reg};

const UNPLACED: u16 = u16::MAX;

/// Which temporaries choose their registers first.
#[derive(Clone, Copy)]
enum Order {
    /// As the next, but SGPRs go where [`Spread`] says if there is room.
    Spread,
    /// Tuples, as they need free neighbours; then by their start.
    WideFirst,
    /// Tuples; then by their end, the last first.
    Backward,
    /// Those that take the most dwords for the most time.
    LongFirst,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Hint {
    None,
    /// A lane mask, whose instructions are shorter with VCC.
    Vcc,
    /// The instruction is shorter if the result has the register of this unit.
    Like(u32),
}

#[derive(Default)]
pub struct Allocation {
    coalescing: Coalescing,
    taken: Taken,
    spread: Spread,
    /// Whether SGPRs are worth spreading out.
    pub spreads: bool,
    /// By unit, within its file.
    registers: Vec<u16>,
    hints: Vec<Hint>,
    /// By file and [`rank`]: the temporaries that need a place, in the order of their starts.
    temps: [[Vec<Temp>; 3]; 2],
    /// By unit: its temporary is in `temps`.
    is_listed: Vec<bool>,
    /// The registers in use in each file, VCC aside.
    pub used: [u32; 2],
}

/// The harder a temporary is to place, the lower.
#[inline(always)]
fn rank(temp: Temp) -> usize {
    match (temp.file, temp.dwords) {
        (_, 1) => 2,
        (File::Scalar, 2) => 1,
        _ => 0,
    }
}

impl Allocation {
    #[inline]
    pub fn register(&self, temp: Temp) -> Reg {
        let index = self.registers[temp.unit as usize].into();
        if temp.file == File::Vector { Reg::vgpr(index) } else { Reg::sgpr(index) }
    }

    /// Merges the lists of `ranges`, and tries harder if it needs more than `wanted_vgprs`. Fails
    /// with the file that is too small.
    pub fn run(
        &mut self,
        program: &Program,
        ranges: &mut Ranges,
        limits: [u32; 2],
        wanted_vgprs: u32,
    ) -> Result<(), File> {
        self.coalescing.run(program, ranges, |_, _| true);
        self.registers.clear();
        self.registers.resize(program.units.len(), UNPLACED);
        self.survey(program);

        for (file, wanted) in File::BOTH.into_iter().zip([limits[0], wanted_vgprs]) {
            let attempts = [
                (Order::WideFirst, wanted),
                (Order::Backward, wanted),
                (Order::LongFirst, wanted),
                (Order::WideFirst, limits[file as usize]),
            ];
            let attempts =
                attempts.into_iter().take(if wanted < limits[file as usize] { 4 } else { 3 });
            let spread = (self.spreads && file == File::Scalar).then_some((Order::Spread, wanted));
            spread
                .into_iter()
                .chain(attempts)
                .find_map(|(order, limit)| self.allocate_file(program, ranges, file, order, limit))
                .ok_or(file)?;
        }
        self.coalescing.share_with_guests(&mut self.registers);
        Ok(())
    }

    /// Lists the temporaries, each of which starts at a definition or a pin, and finds their hints.
    fn survey(&mut self, program: &Program) {
        self.temps.as_flattened_mut().iter_mut().for_each(Vec::clear);
        self.is_listed.clear();
        self.is_listed.resize(program.units.len(), false);
        self.hints.clear();
        self.hints.resize(program.units.len(), Hint::None);
        program.fixed.iter().for_each(|(temp, _)| self.is_listed[temp.unit as usize] = true);
        program.pins.iter().for_each(|pin| self.list(program, pin.temp));
        for inst in &program.insts {
            inst.for_each_def(
                #[inline(always)]
                |temp| self.list(program, temp),
            );
            if inst.kind == Kind::Machine {
                self.find_hint(inst);
            }
        }
    }

    #[inline(always)]
    fn list(&mut self, program: &Program, part: Temp) {
        let temp = program.units[self.coalescing.host(part.unit as usize)].temp;
        if !std::mem::replace(&mut self.is_listed[temp.unit as usize], true) {
            self.temps[temp.file as usize][rank(temp)].push(temp);
        }
    }

    #[inline(always)]
    fn find_hint(&mut self, inst: &Inst) {
        let (result, hint) = match (inst.op, inst.srcs[2].temp()) {
            (Op::v_fma_f32 | Op::v_mad_f32, Some(addend)) if addend.file == File::Vector => {
                (inst.defs[0], Hint::Like(self.coalescing.host(addend.unit as usize) as u32))
            }
            (Op::v_cndmask_b32, _) => (inst.srcs[2], Hint::Vcc),
            (op, _) if op.info().defs[0] == OperandType::Mask => (inst.defs[0], Hint::Vcc),
            (op, _) if op.info().defs[1] == OperandType::Mask => (inst.defs[1], Hint::Vcc),
            _ => return,
        };
        if let Some(result) = result.temp() {
            self.hints[self.coalescing.host(result.unit as usize)] = hint;
        }
    }

    fn allocate_file(
        &mut self,
        program: &Program,
        ranges: &Ranges,
        file: File,
        order: Order,
        limit: u32,
    ) -> Option<()> {
        self.used[file as usize] = 0;
        self.taken.clear(program.insts.len());
        for &(temp, register) in program.fixed.iter().filter(|fixed| fixed.0.file == file) {
            self.place(ranges, temp, register.index());
        }
        let temps = std::mem::take(&mut self.temps[file as usize]);
        let outcome = match order {
            Order::Spread => self.place_spread(program, ranges, &temps, limit),
            Order::WideFirst => {
                temps.iter().try_for_each(|temps| self.place_all(ranges, temps, limit))
            }
            Order::Backward | Order::LongFirst => {
                let mut all = temps.concat();
                all.sort_by_cached_key(|temp| {
                    let segments = temp.units().flat_map(|unit| ranges.list(ranges.heads[unit]));
                    Reverse(match order {
                        Order::LongFirst => (0, segments.map(|it| it.end - it.start).sum()),
                        _ => (2 - rank(*temp), segments.fold(0, |end, it| end.max(it.end))),
                    })
                });
                self.place_all(ranges, &all, limit)
            }
        };
        if outcome.is_none() {
            temps.iter().flatten().for_each(|temp| self.registers[temp.units()].fill(UNPLACED));
        }
        self.temps[file as usize] = temps;
        outcome
    }

    fn place_spread(
        &mut self,
        program: &Program,
        ranges: &Ranges,
        [wide, pairs, singles]: &[Vec<Temp>; 3],
        limit: u32,
    ) -> Option<()> {
        self.place_all(ranges, wide, limit)?;
        self.spread.start(program, &mut self.coalescing, self.used[File::Scalar as usize], limit);
        for &temp in pairs.iter().chain(singles) {
            let first = self.choose(ranges, temp, self.spread.first_choice(temp), limit);
            let first = first.or_else(|| self.choose(ranges, temp, 0, limit))?;
            self.spread.note(temp, first);
            self.place(ranges, temp, first);
        }
        Some(())
    }

    fn place_all(&mut self, ranges: &Ranges, temps: &[Temp], limit: u32) -> Option<()> {
        for &temp in temps {
            // The same steps, but compiled without their loops over dwords.
            if temp.dwords == 1 {
                let temp = Temp { dwords: 1, ..temp };
                self.place(ranges, temp, self.choose(ranges, temp, 0, limit)?);
            } else {
                self.place(ranges, temp, self.choose(ranges, temp, 0, limit)?);
            }
        }
        Some(())
    }

    #[inline(always)]
    fn fits(&self, ranges: &Ranges, heads: &[u32], first: usize) -> bool {
        for (&head, register) in heads.iter().zip(first..) {
            for live in ranges.list(head) {
                if !self.taken.is_free(live.places(), register as u8) {
                    return false;
                }
            }
        }
        true
    }

    #[inline(always)]
    fn choose(&self, ranges: &Ranges, temp: Temp, lowest: usize, limit: u32) -> Option<u32> {
        let heads = &ranges.heads[temp.units()];
        let preferred = match self.hints[temp.unit as usize] {
            Hint::Vcc if temp.dwords <= 2 => Reg::VCC.0,
            Hint::Like(other) if temp.dwords == 1 => self.registers[other as usize],
            _ => UNPLACED,
        };
        if preferred != UNPLACED && self.fits(ranges, heads, preferred.into()) {
            return Some(preferred.into());
        }
        let lead = heads.iter().position(|&head| head != NO_SEGMENT)?;
        let live = &ranges.segments[heads[lead] as usize];
        let is_enough =
            temp.dwords == 1 && live.next == NO_SEGMENT && Taken::is_short(live.places());
        let (mut from, step) = (lowest + lead, temp.alignment() as usize);
        loop {
            let first = self.taken.candidate(live.places(), from, step)? - lead;
            if first + heads.len() > limit as usize {
                return None;
            }
            if is_enough || self.fits(ranges, heads, first) {
                return Some(first as u32);
            }
            from = first + lead + step;
        }
    }

    #[inline(always)]
    fn place(&mut self, ranges: &Ranges, temp: Temp, first: u32) {
        let mut end = 0;
        for (unit, register) in temp.units().zip(first..) {
            self.registers[unit] = register as u16;
            for segment in ranges.list(ranges.heads[unit]) {
                self.taken.occupy(segment.places(), register as u8);
                end = register + 1;
            }
        }
        if temp.file == File::Vector || first < Reg::VCC.index() {
            self.used[temp.file as usize] = self.used[temp.file as usize].max(end);
        }
    }
}
