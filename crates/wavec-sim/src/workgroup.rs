//! Runs the waves of a workgroup, and holds them together at barriers.

use std::sync::Arc;

use wavec_isa::{Generation, Gpu, Quirk, Target};

use crate::access::lds::Lds;
use crate::bus::Bus;
use crate::coherence::{Cache, Ordering};
use crate::control::Flow;
use crate::device::{Counters, Coverage, Device, Options};
use crate::execute::{Machine, Progress};
use crate::fault::{Fault, FaultKind};
use crate::hazards::paths::Paths;
use crate::mailbox::Mailbox;
use crate::memory::{ADDRESS_MASK, Memory};
use crate::profile::{Meter, Profile, Tallies};
use crate::program::{Code, Program};
use crate::stage::Stage;
use crate::texture::view::Views;
use crate::valu::Work;
use crate::wave::{Junk, Shader, Wave};

/// Past this, one wave of a workgroup runs as much as all the others together.
const LONG_RUN_STEPS: u64 = 100_000;

/// What a device keeps from one workgroup to the next.
#[derive(Default)]
pub(crate) struct Launches {
    programs: Vec<Program>,
    /// The number of the current launch.
    number: u64,
    last_step: u64,
    pub stamp: u32,
    /// The newest stamp from before the current launch.
    first_stamp: u32,
    scalar_cache: Cache,
    lds: Lds,
    work: Work,
    views: Views,
    /// A draft of the current launch has not held.
    pub needs_order: bool,
    pub traced_shader: Option<u64>,
    pub faulted_instruction: Option<(u64, u32)>,
    pub mailbox: Option<Box<dyn Mailbox>>,
}

impl Launches {
    pub fn coverage(&self) -> Vec<Coverage> {
        self.programs.iter().map(|program| program.code.coverage()).collect()
    }

    pub fn take_profile(&mut self, address: u64) -> Option<Profile> {
        let is_it = |program: &&mut Program| program.code.address == address & ADDRESS_MASK;
        std::mem::take(&mut self.programs.iter_mut().rfind(is_it)?.tallies).finish()
    }

    /// Readies a helper to go on from where `main` is, in a launch of `shader`.
    pub fn follow(&mut self, main: &Self, shader: &Shader) {
        let is_it = |program: &&Program| {
            program.launch == main.number && program.code.address == shader.address & ADDRESS_MASK
        };
        if let Some(Program { code, .. }) = main.programs.iter().rfind(is_it) {
            self.programs.retain(|own| Arc::ptr_eq(&own.code, code));
            if self.programs.is_empty() {
                self.programs.push(Program {
                    code: code.clone(),
                    paths: Paths::default(),
                    launch: 0,
                    tallies: Tallies::default(),
                });
            }
        }
        // Its stamps go back, so those in LDS would be taken for new ones.
        self.lds = Lds::default();
        (self.number, self.last_step) = (main.number, main.last_step);
        (self.stamp, self.first_stamp) = (main.stamp, main.first_stamp);
        self.scalar_cache.clone_from(&main.scalar_cache);
        self.work.configure_as(&main.work);
    }

    pub fn forget(&mut self, address: u64) {
        self.programs.retain(|program| program.code.address != address & ADDRESS_MASK);
    }

    /// The index of the program at `address`, decoded anew if its bytes have changed.
    fn load(&mut self, memory: &Memory, address: u64, target: Target) -> Result<usize, Fault> {
        let known = self
            .programs
            .iter()
            .rposition(|p| p.code.address == address && p.code.target == target);
        if let Some(index) = known.filter(|&index| self.programs[index].launch == self.number) {
            return Ok(index);
        }
        let (code, entry) = memory.read_around(address)?;
        let new = || Program {
            code: Arc::new(Code::new(address, target, code, entry as u32)),
            paths: Paths::default(),
            launch: 0,
            tallies: Tallies::default(),
        };
        let index = known.unwrap_or(self.programs.len());
        match self.programs.get_mut(index) {
            None => self.programs.push(new()),
            Some(program) if program.code.bytes != code => *program = new(),
            Some(_) => {}
        }
        self.programs[index].launch = self.number;
        Ok(index)
    }
}

impl Device {
    /// Starts a dispatch or a draw, with clean caches and a whole launch budget.
    pub(crate) fn begin_launch(&mut self) {
        let launches = &mut self.launches;
        launches.number += 1;
        launches.needs_order = false;
        launches.work.configure(&self.options);
        launches.last_step = self.counters.executed.saturating_add(self.options.launch_budget);
        // Stamps are compared by size, so they start again long before they would wrap.
        if launches.stamp > u32::MAX / 2 {
            self.memory.clear_stamps();
            (launches.stamp, launches.lds) = (0, Lds::default());
        }
        launches.first_stamp = launches.stamp;
        launches.scalar_cache = Cache::default();
    }

    pub(crate) fn core(&mut self) -> Core<'_> {
        let Self { gpu, options, memory, launches, counters, trace, .. } = self;
        Core { gpu: *gpu, options, memory: Bus::Direct(memory), launches, counters, trace }
    }
}

/// What it takes to run workgroups, on one thread of the host.
pub(crate) struct Core<'a> {
    pub gpu: Gpu,
    pub options: &'a Options,
    pub memory: Bus<'a>,
    pub launches: &'a mut Launches,
    pub counters: &'a mut Counters,
    pub trace: &'a mut String,
}

impl Core<'_> {
    /// The waves of one workgroup, for the caller to give their first SGPRs, VGPRs and `exec`.
    pub(crate) fn new_waves(&mut self, shader: &Shader, count: usize) -> Result<Vec<Wave>, Fault> {
        if !self.gpu.wave_sizes().contains(&shader.wave_size) {
            return Err(FaultKind::InvalidState(format!("{} has no wave32", self.gpu)).into());
        }
        if self.gpu.has_quirk(Quirk::SgprInitNeedsFixedCount) && shader.sgprs_field != 96 / 8 - 1 {
            return Err(FaultKind::Hazard("a wave has another number of SGPRs than 96").into());
        }
        let prefetched = 128 * shader.prefetched_lines as usize;
        if prefetched != 0 && self.memory.read(shader.address, prefetched).is_err() {
            let cause = "INST_PREF_SIZE reaches past the code's memory";
            return Err(FaultKind::InvalidState(cause.into()).into());
        }
        let slots = shader.scratch_waves;
        if shader.scratch_bytes != 0 && (slots as usize) < count {
            let cause = format!("a scratch ring of {slots} waves for a workgroup of {count}");
            return Err(FaultKind::InvalidState(cause).into());
        }
        let first = self.counters.waves as u32;
        let mut junk = Junk(self.options.junk_seed ^ first);
        let new = |index: usize| {
            // Starting at 1 shows a shader that forgets to add its scratch offset.
            let slot = first.wrapping_add(index as u32 + 1) % slots.max(1);
            Wave::new(self.gpu, shader, index, slot, &mut junk)
        };
        Ok((0..count).map(new).collect())
    }

    /// Runs waves that share LDS and barriers to their end.
    pub(crate) fn run_workgroup(
        &mut self,
        shader: &Shader,
        waves: &mut [Wave],
        stage: &mut dyn Stage,
    ) -> Result<(), Fault> {
        let junk = &mut Junk(self.options.junk_seed ^ !(self.counters.waves as u32));
        self.launches.lds.reset(shader.lds_bytes, junk);
        self.run_in_same_lds(shader, waves, stage)
    }

    /// Runs waves that take over the LDS of the last workgroup.
    pub(crate) fn run_in_same_lds(
        &mut self,
        shader: &Shader,
        waves: &mut [Wave],
        stage: &mut dyn Stage,
    ) -> Result<(), Fault> {
        let Self { options, launches, counters, .. } = self;
        let target = Target::new(self.gpu, shader.wave_size);
        let index = launches.load(&self.memory, shader.address & ADDRESS_MASK, target)?;
        let junk_seed = options.junk_seed ^ !(counters.waves as u32);
        let mut progress = Vec::with_capacity(waves.len());
        for wave in waves.iter() {
            let walk = launches.programs[index].paths.start(target, options);
            let mut start =
                Progress::new(wave, shader, options, walk, launches.first_stamp, junk_seed);
            let filter = options.trace.filter(|filter| filter.wave == counters.waves);
            start.traced_lane = filter.map(|filter| filter.lane);
            start.meter = options.profile.then(|| Box::new(Meter::new(wave)));
            start.is_observed = filter.is_some() || options.profile;
            if filter.is_some() {
                launches.traced_shader = Some(shader.address & ADDRESS_MASK);
            }
            progress.push(start);
            counters.waves += 1;
        }
        launches
            .mailbox
            .iter_mut()
            .for_each(|mailbox| mailbox.begin_workgroup(shader.address & ADDRESS_MASK));
        let split_caches =
            shader.wgp_mode && waves.len() > 1 && target.generation() >= Generation::Gfx10;
        let mut machine = Machine {
            options,
            memory: self.memory.reborrow(),
            counters,
            trace: self.trace,
            views: &mut launches.views,
            stage,
            mailbox: &mut launches.mailbox,
            lds: &mut launches.lds,
            work: &mut launches.work,
            scalar_cache: &mut launches.scalar_cache,
            stamp: &mut launches.stamp,
            last_step: launches.last_step,
            ordering: Ordering {
                checked: options.check_coherence,
                split_caches,
                unordered_stores: split_caches || target.generation() >= Generation::Gfx11,
                ..Ordering::default()
            },
        };
        let program = &mut launches.programs[index];
        machine.run_together(program, waves, &mut progress).inspect_err(|fault| {
            let offset = fault.instruction.as_ref().map(|instruction| instruction.0);
            launches.faulted_instruction = offset.map(|offset| (program.code.address, offset));
        })?;
        for Progress { scoreboard, steps, .. } in &progress {
            counters.steps += steps;
            counters.cycles += scoreboard.clock;
            counters.stalls.iter_mut().zip(scoreboard.stalls).for_each(|(sum, own)| *sum += own);
        }
        Ok(())
    }
}

impl Machine<'_> {
    fn run_together(
        &mut self,
        program: &mut Program,
        waves: &mut [Wave],
        progress: &mut [Progress],
    ) -> Result<(), Fault> {
        let count = waves.len();
        waves.iter_mut().for_each(|wave| wave.has_met_others = count == 1);
        let mut states = vec![Flow::Yield; count];
        let mut at_barrier = vec![0; count];
        while states.contains(&Flow::Yield) {
            // Waves that all never end must not each take a whole budget to show it.
            let is_long = progress.iter().any(|wave| wave.steps > LONG_RUN_STEPS);
            let mut turns = if is_long { count as u32 } else { 1 };
            for turn in 0..count {
                let index = if self.options.reverse_order { count - 1 - turn } else { turn };
                if states[index] == Flow::Yield {
                    let progress = &mut progress[index];
                    let turns = std::mem::replace(&mut turns, 1);
                    states[index] =
                        self.run(program, &mut waves[index], progress, turns).map_err(|kind| {
                            let offset = progress.offset;
                            Fault { kind, instruction: Some((offset, program.code.text(offset))) }
                        })?;
                }
            }
            if !states.contains(&Flow::Yield) {
                self.charge_waiting(progress, &mut at_barrier);
                self.pass_barrier(&mut states, progress);
                waves.iter_mut().for_each(|wave| wave.has_met_others = true);
            }
        }
        Ok(())
    }

    /// Waves that loop round a barrier run in step, and would each take a whole budget. So a wave
    /// pays for those that it waited for, though never so much that a few barriers stop it.
    /// `before` has each wave's steps at the last barrier.
    fn charge_waiting(&self, progress: &mut [Progress], before: &mut [u64]) {
        let all: u64 = progress.iter().zip(&*before).map(|(wave, old)| wave.steps - old).sum();
        for (wave, old) in progress.iter_mut().zip(before) {
            wave.steps += (all - (wave.steps - *old)).min(self.options.step_budget / 8);
            *old = wave.steps;
        }
    }

    /// Releases the waves that wait at a barrier, once all others have ended.
    fn pass_barrier(&mut self, states: &mut [Flow], progress: &mut [Progress]) {
        let last = progress.iter().map(|wave| wave.scoreboard.clock).max().unwrap_or(0);
        self.ordering.barrier = *self.stamp;
        self.ordering.stored_before_barrier = self.ordering.has_stored;
        self.ordering.unfinished.clear();
        for (index, (state, wave)) in states.iter_mut().zip(progress).enumerate() {
            if *state == Flow::Barrier {
                *state = Flow::Yield;
                wave.scoreboard.clock = last;
                let in_flight = || wave.scoreboard.unfinished_stores().collect();
                let stores = wave.signalled.take().unwrap_or_else(in_flight);
                self.ordering.unfinished.extend(stores.into_iter().map(|stamp| (stamp, index)));
            }
        }
    }
}
