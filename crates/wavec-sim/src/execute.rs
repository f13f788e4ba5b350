//! Runs one wave, instruction by instruction.

use std::fmt::Write;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use wavec_isa::{Fields, Generation, InstFormat, OpFlags, Quirk, Reg};

use crate::access::lds::Lds;
use crate::access::scalar::ScalarPort;
use crate::access::scratch::Scratch;
use crate::access::{buffer, flat, lds, scalar};
use crate::bus::Bus;
use crate::coherence::{Cache, Ordering, Port};
use crate::control::{self, Flow};
use crate::device::{Counters, Options};
use crate::fault::FaultKind;
use crate::hazards::paths::{Paths, Surroundings, Walk};
use crate::mailbox::{self, Mailbox};
use crate::memory::{ADDRESS_MASK, Unmapped};
use crate::profile::{Meter, Tallies};
use crate::program::{Code, Executor, Program, Step, cache_policy};
use crate::scoreboard::{Event, Pending, Scoreboard, register_name};
use crate::stage::Stage;
use crate::stretch::{Piece, Stretch};
use crate::texture::view::Views;
use crate::valu::{self, Work, cross_lane, interpolate};
use crate::wave::{GPR_INDEXING, LANES, Lanes, Shader, Wave, index_of};
use crate::{interlock, salu, texture, timing};

/// A traced wave may never end.
const MAX_TRACE_BYTES: usize = 64 << 20;

/// What an instruction takes of the step budget: roughly its time in the simulator.
fn steps(unit: &Executor) -> u64 {
    match unit {
        Executor::Image => 64,
        Executor::Buffer | Executor::Flat | Executor::Lds => 8,
        _ => 1,
    }
}

/// What a wave has besides its registers.
pub(crate) struct Progress {
    /// The byte offset of the next instruction.
    pub offset: u32,
    /// What it has spent of [`Options::step_budget`].
    pub steps: u64,
    pub scoreboard: Scoreboard,
    /// The lane to show, if the wave is traced.
    pub traced_lane: Option<usize>,
    pub meter: Option<Box<Meter>>,
    /// Whether it has either, so that its instructions run singly.
    pub is_observed: bool,
    /// On GFX12, the stores that were in flight when the wave signalled the barrier.
    pub signalled: Option<Vec<u32>>,
    /// The most of [`Step::sgprs`] so far.
    sgprs: [u32; 2],
    walk: Walk,
    cache: Cache,
    scratch: Scratch,
    /// The newest stamp when the scalar cache was last clean.
    scalar_clean: u32,
    border_colors: u64,
}

impl Progress {
    pub fn new(
        wave: &Wave,
        shader: &Shader,
        options: &Options,
        walk: Walk,
        launch_stamp: u32,
        junk_seed: u32,
    ) -> Self {
        Self {
            offset: 0,
            steps: 0,
            scoreboard: Scoreboard::new(wave.target.generation()),
            traced_lane: None,
            meter: None,
            is_observed: false,
            signalled: None,
            sgprs: [0; 2],
            walk,
            cache: Cache::default(),
            scratch: Scratch::new(shader.scratch_bytes, junk_seed, options.llvm_rules),
            scalar_clean: launch_stamp,
            border_colors: shader.border_colors,
        }
    }

    /// Before GFX10, `vcc` and `flat_scratch` are the last registers of the allocation.
    fn check_sgprs(&mut self, used: [u32; 2], wave: &Wave) -> Result<(), FaultKind> {
        let [numbered, named] = [0, 1].map(|index| self.sgprs[index].max(used[index]));
        if numbered + named <= wave.allocated_sgprs {
            self.sgprs = [numbered, named];
            return Ok(());
        }
        let register = format!("s{}", numbered - 1);
        Err(FaultKind::BeyondAllocation { register, allocated: wave.allocated_sgprs - named })
    }
}

/// What the waves of a workgroup share.
pub(crate) struct Machine<'a> {
    pub options: &'a Options,
    pub memory: Bus<'a>,
    pub views: &'a mut Views,
    pub counters: &'a mut Counters,
    pub trace: &'a mut String,
    pub stage: &'a mut dyn Stage,
    pub mailbox: &'a mut Option<Box<dyn Mailbox>>,
    pub lds: &'a mut Lds,
    pub work: &'a mut Work,
    pub scalar_cache: &'a mut Cache,
    /// The stamp of the newest memory instruction.
    pub stamp: &'a mut u32,
    /// The count of executed instructions at which the launch's budget is spent.
    pub last_step: u64,
    pub ordering: Ordering,
}

impl Machine<'_> {
    /// Runs the wave to a barrier, its end or the end of its turns. After a fault,
    /// `progress.offset` is the instruction's.
    pub fn run(
        &mut self,
        program: &mut Program,
        wave: &mut Wave,
        progress: &mut Progress,
        turns: u32,
    ) -> Result<Flow, FaultKind> {
        let Program { code, paths, tallies, .. } = program;
        if let Some(meter) = &mut progress.meter {
            meter.resume(&progress.scoreboard, tallies);
        }
        let (code, options, entry) = (&**code, self.options, code.address);
        let is_gcn = wave.target.generation() < Generation::Gfx10;
        let takes_stretches = !progress.is_observed && self.work.is_plain();
        let end = self.counters.executed + u64::from(turns) * u64::from(options.time_slice.get());
        let mut starts_stretch = takes_stretches;
        while self.counters.executed < end {
            if self.counters.executed >= self.last_step {
                return Err(FaultKind::StepBudget(options.launch_budget));
            }
            if progress.steps >= options.step_budget {
                return Err(FaultKind::StepBudget(options.step_budget));
            }
            if starts_stretch && let Some(stretch) = code.stretch(progress.offset) {
                let room = (end.min(self.last_step) - self.counters.executed)
                    .min(options.step_budget - progress.steps);
                if stretch.steps.len() as u64 <= room
                    && self.run_stretch(stretch, code, paths, wave, progress)?
                {
                    continue;
                }
            }
            self.counters.executed += 1;
            let step = &**code.step(progress.offset)?;
            starts_stretch = takes_stretches && !step.fits_stretch;
            progress.steps += steps(&step.unit);
            if !step.has_run.load(Relaxed) && (!step.is_vector || wave.exec() != 0) {
                step.has_run.store(true, Relaxed);
            }
            let adapted = if is_gcn { step.adapted(wave)? } else { None };
            let step = adapted.as_deref().unwrap_or(step);
            if is_gcn {
                progress.check_sgprs(step.sgprs, wave)?;
            }
            if step.vgprs > wave.vgprs.len() {
                wave.vgpr_mut(step.vgprs - 1)?;
            }
            let around = Surroundings { code, options, scoreboard: &progress.scoreboard };
            if adapted.is_some() && step.format.is_valu() {
                paths.leave(&mut progress.walk, &around)?;
            }
            if !paths.skip(&mut progress.walk, 1) {
                paths.check(&mut progress.walk, step, &around)?;
            }
            let next = progress.offset.wrapping_add(step.bytes);
            let next_address = entry.wrapping_add_signed((next as i32).into());
            let flow = self.step(step, next_address, wave, progress)?;
            if progress.is_observed {
                self.observe(step, flow, wave, progress, tallies);
            }
            match flow {
                Flow::Next => progress.offset = next,
                Flow::Jump(address) => {
                    let offset = (address & ADDRESS_MASK).wrapping_sub(entry) as i64;
                    progress.offset = i32::try_from(offset).map_err(|_| {
                        FaultKind::Illegal(format!("a jump to {address:#x}, outside the shader"))
                    })? as u32;
                    progress.scoreboard.clock += timing::JUMP;
                    let around = Surroundings { code, options, scoreboard: &progress.scoreboard };
                    paths.jump(&mut progress.walk, progress.offset, &around)?;
                }
                pause => {
                    progress.offset = next;
                    return Ok(pause);
                }
            }
        }
        Ok(Flow::Yield)
    }

    /// Returns false, and does nothing, if its instructions must run singly.
    #[inline]
    fn run_stretch(
        &mut self,
        stretch: &Stretch,
        code: &Code,
        paths: &mut Paths,
        wave: &mut Wave,
        progress: &mut Progress,
    ) -> Result<bool, FaultKind> {
        let is_gcn = wave.target.generation() < Generation::Gfx10;
        if stretch.vgprs > wave.private_vgprs.min(wave.vgprs.len())
            || is_gcn
                && (wave.mode & GPR_INDEXING != 0
                    || progress.check_sgprs(stretch.sgprs, wave).is_err())
            || !stretch.issue(&mut progress.scoreboard, wave.has_both_halves())
        {
            return Ok(false);
        }
        let (start, count) = (progress.offset, stretch.steps.len());
        let Progress { offset, walk, scoreboard, .. } = progress;
        let mut blame = |index: usize| *offset = start.wrapping_add(stretch.offset_of(index));
        if !paths.skip(walk, count as u32) {
            let around = Surroundings { code, options: self.options, scoreboard };
            for (index, step) in stretch.steps.iter().enumerate() {
                paths.check(walk, step, &around).inspect_err(|_| blame(index))?;
            }
        }
        for piece in &stretch.pieces {
            let singly = match piece {
                Piece::Native(first, all) => {
                    first + valu::execute_native(all, wave, self.work)..first + all.len()
                }
                Piece::Other(index) => *index..index + 1,
            };
            for index in singly {
                self.compute(&stretch.steps[index], wave).inspect_err(|_| blame(index))?;
            }
        }
        self.counters.executed += count as u64;
        progress.steps += count as u64;
        progress.offset = start.wrapping_add(stretch.bytes);
        Ok(true)
    }

    /// Executes arithmetic.
    #[inline]
    fn compute(&mut self, step: &Step, wave: &mut Wave) -> Result<(), FaultKind> {
        let inst = &step.inst;
        match &step.unit {
            Executor::Valu(plan) => plan.execute(inst, wave, self.work),
            Executor::Dual(halves) => valu::execute_dual(halves, wave, self.work),
            Executor::ScalarFloat(plan) => plan.execute_scalar(inst, wave, self.work),
            Executor::Interpolate => interpolate::execute(inst, wave, self.work, self.stage)?,
            _ => salu::execute(inst, wave)?,
        }
        Ok(())
    }

    fn step(
        &mut self,
        step: &Step,
        next: u64,
        wave: &mut Wave,
        progress: &mut Progress,
    ) -> Result<Flow, FaultKind> {
        let inst = &step.inst;

        for &(counter, count) in &step.waits {
            let added = if step.format == InstFormat::Sopk { wave.scalar(inst.srcs[0]) } else { 0 };
            progress.scoreboard.wait(counter, usize::from(count) + (added as usize & 63));
        }
        if wave.section.is_some() {
            interlock::follow(step, wave, &progress.scoreboard)?;
        }
        let exec = wave.exec();
        // LLVM takes a flat instruction that stays out of LDS for a global one.
        let is_flat = step.format == InstFormat::Flat
            && (!self.options.llvm_rules || flat::reaches_lds(inst, wave));
        let event = match step.event {
            Some(Event::FlatMemory) if !is_flat && step.stores => Some(Event::Store),
            Some(Event::FlatMemory) if !is_flat => Some(Event::Load),
            Some(Event::Sample)
                if inst.op.may_skip_sampler(wave.target.gpu) && !self.options.mesa_25_rules =>
            {
                Some(Event::PointSample)
            }
            event => event,
        };
        issue(step, event, wave, &mut progress.scoreboard)?;
        let shared =
            (step.vgprs > wave.private_vgprs).then(|| wave.vgprs[wave.private_vgprs..].to_vec());

        let (mut flow, mut missed) = (Flow::Next, false);
        match &step.unit {
            Executor::Control => flow = control::execute(inst, next, wave, progress, self.stage)?,
            Executor::CrossLane => cross_lane::execute(inst, wave)?,
            Executor::Matrix => valu::matrix::execute(inst, wave)?,
            Executor::Export => {
                if let Fields::Export(export) = &inst.fields {
                    wave.is_storing = progress.scoreboard.is_storing_to_memory();
                    self.stage.export(wave, export, inst.srcs.map(index_of))?;
                }
            }
            Executor::Lds if step.event == Some(Event::Gds) => {
                lds::count(inst, wave, &progress.scoreboard, self.stage)?
            }
            Executor::ScalarMemory => missed = self.scalar_memory(step, wave, progress)?,
            Executor::Lds | Executor::Buffer | Executor::Flat | Executor::Image => {
                missed = match self.vector_memory(step, wave, progress) {
                    Ok(missed) => missed,
                    Err(fault) => self.try_mailbox(fault, step, wave).map(|()| false)?,
                }
            }
            _ => self.compute(step, wave)?,
        }

        if let Some(before) = shared {
            mirror_shared_vgprs(&mut wave.vgprs[wave.private_vgprs..], &before);
        }
        if let Some(event) = event {
            let scoreboard = &mut progress.scoreboard;
            let pending = Pending {
                event,
                registers: step.locked.clone(),
                lanes: locked_lanes(event, exec, wave),
                offset: progress.offset,
                stamp: step.stores.then_some(*self.stamp),
                done: scoreboard.clock + timing::completion(event, missed),
            };
            if is_flat {
                scoreboard.issue(Pending { event: Event::FlatLds, ..pending.clone() });
            }
            let data = late_store_data(step, wave).map(|data| Pending {
                event: Event::StoreData,
                registers: [data, 0..0, 0..0, 0..0, 0..0],
                stamp: None,
                done: scoreboard.clock + timing::completion(Event::StoreData, false),
                ..pending
            });
            scoreboard.issue(pending);
            data.into_iter().for_each(|data| scoreboard.issue(data));
        }
        Ok(flow)
    }

    /// Returns whether the instruction missed the cache.
    fn scalar_memory(
        &mut self,
        step: &Step,
        wave: &mut Wave,
        progress: &mut Progress,
    ) -> Result<bool, FaultKind> {
        let mut port = ScalarPort {
            memory: self.memory.reborrow(),
            cache: self.scalar_cache,
            scoreboard: &progress.scoreboard,
            clean: &mut progress.scalar_clean,
            now: *self.stamp,
            checked: self.options.check_coherence,
            bypass: step.bypasses_cache,
            buffers_are_padded: self.options.mesa_25_rules,
            missed: false,
            out_of_range: &mut self.counters.out_of_range,
        };
        scalar::execute(&step.inst, wave, &mut port)?;
        Ok(port.missed)
    }

    /// Returns whether the instruction missed the cache.
    fn vector_memory(
        &mut self,
        step: &Step,
        wave: &mut Wave,
        progress: &mut Progress,
    ) -> Result<bool, FaultKind> {
        *self.stamp = self.stamp.wrapping_add(1);
        self.ordering.has_stored |=
            step.format.is_vmem() && step.inst.op.has(OpFlags::STORE | OpFlags::ATOMIC);
        let mut port = Port {
            memory: self.memory.reborrow(),
            cache: &mut progress.cache,
            ordering: &self.ordering,
            wave: wave.index,
            stamp: *self.stamp,
            bypass: step.bypasses_cache,
            stays_in_cache: wave.target.gpu.has_quirk(Quirk::FrontEndBypassesCache)
                && !cache_policy(&step.inst).contains(wavec_isa::Cache::SCOPE_SYSTEM),
            reverse: self.options.reverse_order,
            missed: false,
        };
        let inst = &step.inst;
        match step.unit {
            Executor::Lds => lds::execute(inst, wave, self.lds, &port)?,
            Executor::Buffer => {
                let scratch = &mut progress.scratch;
                self.counters.out_of_range += buffer::execute(inst, wave, &mut port, scratch)?;
            }
            Executor::Flat => {
                flat::count_ordered_adds(inst, wave, &mut self.counters.tally);
                flat::execute(inst, wave, &mut port, self.lds, &mut progress.scratch)?
            }
            _ => texture::execute(
                inst,
                wave,
                &mut port,
                self.views,
                progress.border_colors,
                self.options,
            )?,
        }
        Ok(port.missed)
    }

    /// The mailbox has no memory, so other accesses pay nothing for it.
    #[cold]
    fn try_mailbox(
        &mut self,
        fault: FaultKind,
        step: &Step,
        wave: &mut Wave,
    ) -> Result<(), FaultKind> {
        let mailbox =
            self.mailbox.as_deref_mut().filter(|it| fault == Unmapped(it.address()).into());
        mailbox::deliver(mailbox.ok_or(fault)?, &step.inst, wave, self.stage);
        Ok(())
    }

    /// Gives an instruction that has just run to the trace and the profile.
    #[inline(never)]
    fn observe(
        &mut self,
        step: &Step,
        flow: Flow,
        wave: &Wave,
        progress: &mut Progress,
        tallies: &mut Tallies,
    ) {
        let Progress { offset, scoreboard, traced_lane, meter, .. } = progress;
        if let Some(lane) = traced_lane.filter(|_| self.trace.len() < MAX_TRACE_BYTES) {
            self.record(step, wave, *offset, lane);
        }
        if let Some(meter) = meter {
            let jump = if matches!(flow, Flow::Jump(_)) { timing::JUMP } else { 0 };
            let time = (scoreboard.clock + jump, scoreboard.stalls.iter().sum());
            meter.count((*offset, step.is_vector), time, wave, tallies);
            if flow == Flow::End {
                meter.finish(wave, self.stage, tallies);
            }
        }
    }

    /// Adds a line with the instruction and what it wrote to the trace.
    fn record(&mut self, step: &Step, wave: &Wave, offset: u32, lane: usize) {
        let text = step.inst.display(wave.target).to_string();
        let active = if wave.exec() >> (lane % LANES) & 1 != 0 { ' ' } else { '-' };
        let _ = write!(self.trace, "{offset:6x} {active} {text:<64} ;");
        let stored = step.reads.iter().filter(|&&register| step.stores && Reg(register).is_vgpr());
        for &register in step.writes.iter().chain(stored) {
            let value = match Reg(register) {
                reg if reg.is_vgpr() => wave.vgprs[reg.index() as usize][lane % LANES],
                reg => wave.sgprs[reg.index() as usize],
            };
            let _ = write!(self.trace, " {}={value:#x}", register_name(register));
            let float = f32::from_bits(value);
            if (1e-9..1e9).contains(&float.abs()) {
                let _ = write!(self.trace, "({float})");
            }
        }
        self.trace.push('\n');
    }
}

/// The lanes of its registers that an operation locks.
#[inline]
fn locked_lanes(event: Event, exec: u64, wave: &Wave) -> u64 {
    let loads = matches!(
        event,
        Event::Load | Event::Sample | Event::PointSample | Event::Lds | Event::ParameterLoad
    );
    if loads && wave.target.gpu.has_quirk(Quirk::LoadClobbersInactiveLanes) {
        u64::MAX
    } else {
        exec
    }
}

/// The data of a store or an atomic, where `expcnt` guards it.
#[inline]
fn late_store_data(step: &Step, wave: &Wave) -> Option<Range<u16>> {
    if step.event == Some(Event::Gds) {
        let data = step.inst.srcs.iter().find_map(|source| source.reg())?;
        return Some(data.0..data.0 + 1);
    }
    let is_late =
        step.format.is_vmem() && wave.target.gpu.has_quirk(Quirk::StoreDataCountsAsExport);
    let data = step.inst.srcs[3].reg().filter(|_| is_late)?;
    Some(data.0..data.offset(step.inst.src_dwords(3, wave.target)).0)
}

/// Checks that the instruction's registers are free, and moves the clock past its issue.
#[inline]
fn issue(
    step: &Step,
    event: Option<Event>,
    wave: &Wave,
    scoreboard: &mut Scoreboard,
) -> Result<(), FaultKind> {
    let lanes = || cross_lane::touched_lanes(&step.inst, wave);
    for &register in step.reads.iter().filter(|&&register| scoreboard.is_locked(register)) {
        scoreboard.check(register, lanes(), false, None)?;
    }
    for &register in step.writes.iter().filter(|&&register| scoreboard.is_locked(register)) {
        scoreboard.check(register, lanes(), true, event)?;
    }
    let exec = wave.exec();
    scoreboard.advance(step, wave.has_both_halves());
    if step.inst.op.has(OpFlags::READS_M0)
        && let Some([from, to]) = cross_lane::relative_offsets(step.inst.op, wave.m0())
    {
        let indexed = [(step.inst.srcs[0], from, false), (step.inst.defs[0], to, true)];
        for (operand, offset, writes) in indexed {
            let register =
                operand.reg().and_then(|reg| u16::try_from(usize::from(reg.0) + offset).ok());
            register.map_or(Ok(()), |register| scoreboard.check(register, exec, writes, None))?;
        }
    }
    Ok(())
}

/// A shared VGPR has 32 lanes, which both halves of the wave see.
fn mirror_shared_vgprs(shared: &mut [Lanes], before: &[Lanes]) {
    for (register, old) in shared.iter_mut().zip(before) {
        for low in 0..LANES / 2 {
            let high = low + LANES / 2;
            let value = if register[high] != old[high] { register[high] } else { register[low] };
            (register[low], register[high]) = (value, value);
        }
    }
}
