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
    /// By unit: how often it is read after its last definition.
    reads: Vec<u32>,
    /// Those that each block is the first to define.
    births: BlockSets,
    /// Those without a definition before the place that the pass has reached.
    unborn: Vec<u64>,
    live: UnitSet,
    /// For each block, the header of the innermost loop around it; a header's is the next one out.
    loops: Vec<Option<u32>>,
}

/// How many `bits` of an operand there are: SGPRs in the low half, VGPRs in the high.
#[inline(always)]
fn count(bits: u64, temp: Temp) -> u64 {
    let count = if temp.dwords == 1 { (bits != 0).into() } else { bits.count_ones() };
    u64::from(count) << (32 * temp.file as u32)
}

impl Liveness {
    #[inline]
    pub fn is_written_once(&self, temp: Temp) -> bool {
        let (word, bits) = word_of(temp);
        self.rewritten[word] & bits == 0
    }

    #[inline]
    pub fn is_read_once(&self, unit: usize) -> bool {
        self.reads[unit] == 1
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

    /// Finds the definitions and the loops, and counts the reads.
    fn survey(&mut self, program: &Program) {
        units::reset(&mut self.rewritten, program.units.len());
        self.unborn.clear();
        self.unborn.resize(self.rewritten.len(), u64::MAX);
        self.births.reset(program.blocks.len());
        self.loops.clear();
        self.reads.clear();
        self.reads.resize(program.units.len(), 0);
        let reads = &mut self.reads[..];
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
                inst.for_each_use_or_blank(
                    &program.lists,
                    #[inline(always)]
                    |temp| reads[temp.units()].iter_mut().for_each(|count| *count += 1),
                );
                inst.for_each_def(
                    #[inline(always)]
                    |temp| {
                        let (word, bits) = word_of(temp);
                        let new = self.unborn[word] & bits;
                        self.unborn[word] ^= new;
                        self.live.insert(word, new);
                        if new != bits {
                            self.rewritten[word] |= bits ^ new;
                            reads[temp.units()].fill(0);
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

        // So it never counts as new. Being unborn, it enters no block's set.
        let (word, bit) = word_of(Temp::BLANK);
        live.insert(word, bit);
        match header.is_some() && !knows_loop {
            true => self.cross::<false>(program, index),
            false => self.cross::<true>(program, index),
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

    /// Goes from the end of a block to its start. The first time in a loop, there is no use in counting.
    fn cross<const COUNTS: bool>(&mut self, program: &Program, index: usize) {
        let (range, live) = (program.block_range(index), &mut self.live);
        let mut now = 0;
        for &(word, bits) in self.live_out.get(index) {
            let vectors = program.vector_units[word];
            now += u64::from((bits & !vectors).count_ones())
                | u64::from((bits & vectors).count_ones()) << 32;
        }
        let places = program.insts[range.clone()].iter().zip(&mut self.pressure[range]);
        for (inst, pressure) in places.rev() {
            // A result takes its registers even if nothing reads it.
            let mut results = 0;
            inst.for_each_def(
                #[inline(always)]
                |temp| {
                    let (word, bits) = word_of(temp);
                    now -= count(live.remove(word, bits), temp);
                    results += u64::from(temp.dwords) << (32 * temp.file as u32);
                },
            );
            if COUNTS {
                *pressure = [(now + results) as i32, ((now + results) >> 32) as i32];
            }
            inst.for_each_use_or_blank(
                &program.lists,
                #[inline(always)]
                |temp| {
                    let (word, bits) = word_of(temp);
                    now += count(live.insert(word, bits), temp);
                },
            );
        }
    }
}
