//! Spreads workgroups and pixel waves over the host's cores, with the results of running them in order.
//!
//! Threads run chunks of them as drafts, against memory as it is. The drafts are then applied in
//! order. From the first that faults, uses an atomic or scratch, or has loaded what an earlier store
//! should have given it, the rest of the launch runs in order on one thread.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crate::bus::{Bus, Draft, Ranges};
use crate::device::{Counters, Device};
use crate::fault::Fault;
use crate::wave::Shader;
use crate::workgroup::{Core, Launches};

/// The steps of a chunk: enough to pay for a thread's start, and few enough to share work evenly.
const CHUNK_STEPS: u64 = 20_000;
/// The chunks of one round, for each thread.
const CHUNKS_EACH: u64 = 64;
/// What launching a wave costs, in steps.
const WAVE_STEPS: u64 = 100;

/// Independent pieces of a launch, each a workgroup of `waves` waves of one shader.
pub(crate) struct Units<'a, Run> {
    pub shader: &'a Shader,
    pub waves: u64,
    pub count: u128,
    pub run: Run,
}

/// A chunk that has run as a draft.
struct Chunk<T> {
    outputs: Vec<T>,
    draft: Draft,
    counters: Counters,
    stamps: u32,
}

impl Device {
    /// Runs every unit, and passes their outputs to `finish` in order.
    pub(crate) fn run_units<T: Send, Run>(
        &mut self,
        units: &Units<Run>,
        mut finish: impl FnMut(&mut Self, u128, T) -> Result<(), Fault>,
    ) -> Result<(), Fault>
    where
        Run: Fn(&mut Core, u128) -> Result<T, Fault> + Sync,
    {
        let (mut next, before) = (0, self.counters);
        while next < units.count {
            let steps = self.counters.steps - before.steps
                + WAVE_STEPS * (self.counters.waves - before.waves);
            let each = (u128::from(CHUNK_STEPS) * next / u128::from(steps.max(1))).max(1);
            if next > 0 && units.count - next >= 2 * each && self.may_draft() {
                let most = each * u128::from(CHUNKS_EACH) * self.options.threads.get() as u128;
                for output in self.run_round(units, next..units.count.min(next + most), each)? {
                    finish(self, next, output)?;
                    next += 1;
                }
            } else {
                let output = (units.run)(&mut self.core(), next)?;
                finish(self, next, output)?;
                next += 1;
            }
        }
        Ok(())
    }

    /// Whether threads may run the rest of the launch. Some options follow the order of all waves.
    pub(crate) fn may_draft(&self) -> bool {
        let options = &self.options;
        let follows_order = options.trace.is_some()
            || options.profile
            || self.launches.mailbox.is_some()
            || options.rounding_seed.is_some()
            || options.launch_budget != u64::MAX;
        options.threads.get() > 1 && !follows_order && !self.launches.needs_order
    }

    /// Gives the outputs of those of `round` that could be applied, which are its first.
    fn run_round<T: Send, Run>(
        &mut self,
        units: &Units<Run>,
        round: Range<u128>,
        each: u128,
    ) -> Result<Vec<T>, Fault>
    where
        Run: Fn(&mut Core, u128) -> Result<T, Fault> + Sync,
    {
        let count = (round.end - round.start).div_ceil(each) as usize;
        self.helpers.resize_with(self.options.threads.get(), Launches::default);
        let Self { gpu, options, memory, launches: main, helpers, counters, .. } = self;
        let (taken, first_wave) = (AtomicUsize::new(0), counters.waves);
        let run_chunk = |launches: &mut Launches, index: usize| {
            let start = round.start + index as u128 * each;
            let waves = first_wave + (start - round.start) as u64 * units.waves;
            let (mut draft, mut counters) =
                (Draft::default(), Counters { waves, ..Counters::default() });
            launches.follow(main, units.shader);
            let (memory, trace) = (Bus::Draft(memory, &mut draft), &mut String::new());
            let mut core =
                Core { gpu: *gpu, options, memory, launches, counters: &mut counters, trace };
            let outputs =
                (start..round.end.min(start + each)).map(|unit| (units.run)(&mut core, unit).ok());
            let outputs = outputs.collect::<Option<_>>()?;
            counters.waves -= waves;
            Some(Chunk {
                outputs,
                draft,
                counters,
                stamps: launches.stamp.wrapping_sub(main.stamp),
            })
        };
        let work = |launches: &mut Launches| {
            let mut done = Vec::new();
            loop {
                let index = taken.fetch_add(1, Ordering::Relaxed);
                match (index < count).then(|| run_chunk(launches, index)).flatten() {
                    Some(chunk) => done.push((index, chunk)),
                    None => break,
                }
            }
            // After a failure, later chunks are of no use.
            taken.store(count, Ordering::Relaxed);
            done
        };
        let mut chunks = thread::scope(|scope| {
            let mut all = helpers.iter_mut().take(count);
            let own = all.next();
            // The others do the share of a thread that cannot start.
            let others = Vec::from_iter(
                all.filter_map(|it| thread::Builder::new().spawn_scoped(scope, || work(it)).ok()),
            );
            let mut chunks = own.map(work).unwrap_or_default();
            for other in others {
                chunks
                    .extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            chunks
        });
        chunks.sort_unstable_by_key(|chunk| chunk.0);

        let (mut outputs, mut written, mut delay) = (Vec::new(), Ranges::default(), 0u32);
        for (due, (index, chunk)) in chunks.into_iter().enumerate() {
            if index != due || !chunk.draft.holds_after(&mut written) {
                break;
            }
            chunk.draft.apply(memory, delay)?;
            delay = delay.wrapping_add(chunk.stamps);
            counters.add_waves(&chunk.counters);
            outputs.extend(chunk.outputs);
        }
        main.stamp = main.stamp.wrapping_add(delay);
        main.needs_order = (outputs.len() as u128) < round.end - round.start;
        Ok(outputs)
    }
}
