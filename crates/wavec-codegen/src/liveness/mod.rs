//! Which units are live at the ends of each block, on the graph of their register file, and how
//! many are live at each place. Scheduling leaves the sets true.
//!
//! One backward pass, in which an outermost loop is visited twice: what is live into a loop is live
//! throughout it. Place `i` is the moment after instruction `i`. A unit is never live before its
//! first definition, although the wave can skip that.

mod ranges;
pub mod units;

pub use ranges::{NO_SEGMENT, Ranges, Segment};

use crate::Error;
use crate::mir::{Program, Temp};
use units::{BlockSets, UnitSet, word_of};
use wavec_ir::limits;

#[derive(Default)]
pub struct Liveness {
    pub live_in: BlockSets,
    pub live_out: BlockSets,
    /// The registers in use at each place, by file, in the order that was analysed.
    pub pressure: Vec<[i32; 2]>,
    /// The units that have several definitions.
    rewritten: Vec<u64>,
    /// Those that each block is the first to define.
    births: BlockSets,
    /// Those without a definition before the place that the pass has reached.
    unborn: Vec<u64>,
    live: UnitSet,
    /// For each block, the header of the innermost loop around it; a header's is the next one out.
    loops: Vec<Option<u32>>,
}

#[inline(always)]
fn count(bits: u64, temp: Temp) -> i32 {
    if temp.dwords == 1 { i32::from(bits != 0) } else { bits.count_ones() as i32 }
}

impl Liveness {
    #[inline]
    pub fn is_written_once(&self, temp: Temp) -> bool {
        let (word, bits) = word_of(temp);
        self.rewritten[word] & bits == 0
    }

    /// The most registers in use at once, by file.
    pub fn peak(&self) -> [u32; 2] {
        let most = |peak: [i32; 2], now: &[i32; 2]| [peak[0].max(now[0]), peak[1].max(now[1])];
        self.pressure.iter().fold([0; 2], most).map(|count| count as u32)
    }

    pub fn compute(&mut self, program: &Program) -> Result<(), Error> {
        program.check_size()?;
        self.live.reset(program.units.len());
        self.live_in.reset(program.blocks.len());
        self.live_out.reset(program.blocks.len());
        self.pressure.resize(program.insts.len(), [0; 2]);
        self.survey(program);
        for block in (0..program.block_count()).rev() {
            self.visit(program, block, false)?;
            if let (Some(end), None) = (program.blocks[block].loop_end, self.loops[block]) {
                let body = block..program.block_of(end);
                body.clone().for_each(|block| self.toggle_births(block));
                body.clone().for_each(|block| self.inherit(program, block));
                body.rev().try_for_each(|block| self.visit(program, block, true))?;
            }
        }
        for pin in &program.pins {
            let places = program.place_of(pin.from) as usize..program.place_of(pin.until) as usize;
            for pressure in &mut self.pressure[places] {
                pressure[pin.temp.file as usize] += i32::from(pin.temp.dwords);
            }
        }
        Ok(())
    }

    /// Finds the definitions and the loops.
    fn survey(&mut self, program: &Program) {
        units::reset(&mut self.rewritten, program.units.len());
        self.unborn.clear();
        self.unborn.resize(self.rewritten.len(), u64::MAX);
        self.births.reset(program.blocks.len());
        self.loops.clear();
        let mut header: Option<u32> = None;
        for block in 0..program.block_count() {
            let ends = |header: &u32| {
                let end = program.blocks[*header as usize].loop_end;
                end.is_none_or(|end| program.block_of(end) <= block)
            };
            while let Some(closed) = header.filter(ends) {
                header = self.loops[closed as usize];
            }
            self.loops.push(header);
            header = program.blocks[block].loop_end.map(|_| block as u32).or(header);
            for inst in &program.insts[program.block_range(block)] {
                inst.for_each_def(
                    #[inline(always)]
                    |temp| {
                        let (word, bits) = word_of(temp);
                        let new = self.unborn[word] & bits;
                        self.unborn[word] ^= new;
                        self.live.insert(word, new);
                        if new != bits {
                            self.rewritten[word] |= bits ^ new;
                        }
                    },
                );
            }
            self.births.put(block, &mut self.live, &[], false);
        }
    }

    fn toggle_births(&mut self, block: usize) {
        self.births.get(block).iter().for_each(|&(word, bits)| self.unborn[word] ^= bits);
    }

    /// What is live into a loop is live into the loops within it.
    fn inherit(&mut self, program: &Program, block: usize) {
        if let (Some(_), Some(outer)) = (program.blocks[block].loop_end, self.loops[block]) {
            for header in [outer as usize, block] {
                for &(word, bits) in self.live_in.get(header) {
                    self.live.insert(word, bits);
                }
            }
            self.live_in.put(block, &mut self.live, &[], false);
        }
    }

    fn visit(&mut self, program: &Program, index: usize, knows_loop: bool) -> Result<(), Error> {
        let (block, live) = (&program.blocks[index], &mut self.live);
        for (successors, scalars) in [(block.lane_successors, 0), (block.wave_successors, u64::MAX)]
        {
            for successor in successors.into_iter().flatten() {
                for &(word, bits) in self.live_in.get(program.block_of(successor)) {
                    live.insert(word, bits & (program.vector_units[word] ^ scalars));
                }
            }
        }
        let header = block.loop_end.map(|_| index as u32).or(self.loops[index]);
        if let Some(header) = header.filter(|_| knows_loop) {
            for &(word, bits) in self.live_in.get(header as usize) {
                live.insert(word, bits);
            }
        }
        self.live_out.put(index, live, &self.unborn, true);

        let range = program.block_range(index);
        let mut now = [0; 2];
        for &(word, bits) in self.live_out.get(index) {
            let vectors = (bits & program.vector_units[word]).count_ones() as i32;
            now = [now[0] + bits.count_ones() as i32 - vectors, now[1] + vectors];
        }
        let places = program.insts[range.clone()].iter().zip(&mut self.pressure[range]);
        for (inst, pressure) in places.rev() {
            *pressure = now;
            inst.for_each_def(
                #[inline(always)]
                |temp| {
                    let (word, bits) = word_of(temp);
                    let read = live.remove(word, bits);
                    now[temp.file as usize] -= i32::from(temp.dwords);
                    if read != bits {
                        let unread = count(bits ^ read, temp);
                        now[temp.file as usize] += unread;
                        pressure[temp.file as usize] += unread;
                    }
                },
            );
            inst.for_each_use(
                &program.lists,
                #[inline(always)]
                |temp| {
                    let (word, bits) = word_of(temp);
                    let new = live.insert(word, bits);
                    if new != 0 {
                        now[temp.file as usize] += count(new, temp);
                    }
                },
            );
        }
        self.toggle_births(index);
        self.live_in.put(index, &mut self.live, &self.unborn, false);
        if self.live_in.total_words() > limits::LIVE_ENTRIES / 4 {
            return Err(Error::TooLarge(
                "the values that are live across branches are past the limit",
            ));
        }
        Ok(())
    }
}
