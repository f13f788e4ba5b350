//! Finds the wait counts that each instruction needs.
//!
//! Accesses of one queue finish in order, so waiting for one allows as many to be in flight as were
//! issued after it. Scalar loads, flat loads and exports keep no order and are waited for in full.

use super::flow::{self, Flow};
use super::line::{Footprint, Line, Role};
use super::wait::{ANY, COUNTERS, Counter, Wait};
use crate::mir::Traits;
use wavec_isa::{
    Encoding, Feature, Fields, Generation, Inst, InstFormat, Op, OpFlags, Operand, Reg, Target,
    WaitCounts,
};

/// The most instructions that wait longer so that two waits become one.
const MOST_HELD: usize = 6;

/// Registers that an instruction in flight will write or read.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Pending {
    first: u16,
    end: u16,
    counter: Counter,
    in_order: bool,
    /// The registers are only read, so reading them needs no wait.
    is_source: bool,
    /// How many ordered accesses of its counter were issued after it, at least.
    younger: u8,
}

#[derive(Default)]
struct State {
    pending: Vec<Pending>,
    /// That of `pending`.
    footprint: Footprint,
    /// A bit for each counter that has accesses which a fence waits for: in the low byte for device
    /// memory, in the high byte for LDS.
    unfenced: u16,
}

impl flow::State for State {
    fn reset(&mut self) {
        self.pending.clear();
        self.footprint = Footprint::default();
        self.unfenced = 0;
    }

    fn absorb(&mut self, other: &State) -> bool {
        let mut changed = other.unfenced & !self.unfenced != 0;
        self.unfenced |= other.unfenced;
        for new in &other.pending {
            match self
                .pending
                .iter_mut()
                .find(|old| Pending { younger: new.younger, ..**old } == *new)
            {
                Some(old) if old.younger <= new.younger => continue,
                Some(old) => old.younger = new.younger,
                None => self.push(*new),
            }
            changed = true;
        }
        changed
    }
}

impl Pending {
    #[inline]
    fn add_to(&self, footprint: &mut Footprint) {
        footprint.add(Reg(self.first), (self.end - self.first).into());
    }
}

impl State {
    fn push(&mut self, pending: Pending) {
        pending.add_to(&mut self.footprint);
        self.pending.push(pending);
    }

    #[inline]
    fn require(&self, register: Reg, dwords: u32, writes: bool, wait: &mut Wait) {
        let (first, end) = (register.0, register.0 + dwords as u16);
        for pending in &self.pending {
            if (pending.first < end) & (first < pending.end) & (writes | !pending.is_source) {
                wait.limit(pending.counter, pending.younger);
            }
        }
    }

    fn fence(&self, memory: Traits) -> Wait {
        let [device, shared] = self.unfenced.to_le_bytes();
        let awaited = (device * u8::from(memory.contains(Traits::DEVICE)))
            | (shared * u8::from(memory.contains(Traits::SHARED)));
        Wait(std::array::from_fn(|counter| if awaited >> counter & 1 != 0 { 0 } else { ANY }))
    }

    #[inline]
    fn needs(&self, line: &Line, target: Target) -> Wait {
        let mut wait = Wait::NONE;
        if let Role::Fence(memory) = line.role {
            wait = self.fence(memory);
        } else if line.role == Role::Handover {
            wait = self.fence(Traits::DEVICE | Traits::SHARED);
            self.pending.iter().for_each(|pending| wait.limit(pending.counter, 0));
        } else if !self.pending.is_empty() {
            line.for_each_read(target, |register, dwords| {
                self.require(register, dwords, false, &mut wait)
            });
            line.for_each_write(target, |register, dwords| {
                self.require(register, dwords, true, &mut wait)
            });
            if line.inst.op.has(OpFlags::WRITES_EXEC) {
                self.require(Reg::EXEC, 2, true, &mut wait);
            }
            if line.inst.op.has(OpFlags::READS_VCC) {
                self.require(Reg::VCC, 2, false, &mut wait);
            }
        }
        wait
    }

    fn apply(&mut self, wait: Wait) {
        self.pending.retain(|pending| pending.younger < wait.0[pending.counter as usize]);
        self.footprint = Footprint::default();
        self.pending.iter().for_each(|pending| pending.add_to(&mut self.footprint));
        let drained = (0..COUNTERS).map(|counter| u16::from(wait.0[counter] == 0) << counter);
        self.unfenced &= !(0x101 * drained.sum::<u16>());
    }

    /// Notes an ordered access.
    fn advance(&mut self, counter: Counter, target: Target) {
        // A count at the field's limit would wait for nothing.
        let limits = WaitCounts::limits(target.generation());
        let most = match counter {
            Counter::Shared => limits.lgkm,
            Counter::Export | Counter::Bvh => limits.exp,
            _ => limits.vm,
        } - 1;
        for pending in
            self.pending.iter_mut().filter(|pending| pending.counter == counter && pending.in_order)
        {
            pending.younger = most.min(pending.younger + 1);
        }
    }

    fn add(
        &mut self,
        counter: Counter,
        in_order: bool,
        is_source: bool,
        register: Reg,
        dwords: u32,
    ) {
        let (first, end) = (register.0, register.0 + dwords as u16);
        let new = Pending { first, end, counter, in_order, is_source, younger: 0 };
        if !is_source || !self.pending.contains(&new) {
            self.push(new);
        }
    }

    fn add_results(&mut self, inst: &Inst, counter: Counter, in_order: bool, target: Target) {
        if in_order {
            self.advance(counter, target);
        }
        inst.for_each_write(target, |register, dwords| {
            self.add(counter, in_order, false, register, dwords)
        });
    }

    fn add_late_sources(&mut self, inst: &Inst, target: Target) {
        self.add(Counter::Export, false, true, Reg::EXEC, 2);
        inst.for_each_read(target, |register, dwords| {
            self.add(Counter::Export, false, true, register, dwords)
        });
    }

    #[inline]
    fn issue(&mut self, inst: &Inst, target: Target) {
        let info = inst.op.info();
        let is_split = target.gpu.has(Feature::SplitWaitCounters);
        let touches_memory = info.has(OpFlags::LOAD | OpFlags::STORE | OpFlags::ATOMIC);
        match info.format {
            _ if info.format == InstFormat::Smem || inst.op == Op::s_sendmsg_rtn_b64 => {
                self.add_results(
                    inst,
                    if is_split { Counter::Scalar } else { Counter::Shared },
                    false,
                    target,
                );
            }
            // The global data share reads its operands late, and keeps no order with LDS.
            InstFormat::Ds if info.has(OpFlags::GDS_ONLY) => {
                self.unfenced |= 1 << 8 << Counter::Shared as u16;
                self.add_results(inst, Counter::Shared, false, target);
                self.add_late_sources(inst, target);
            }
            InstFormat::Ds => {
                self.unfenced |= u16::from(touches_memory) << 8 << Counter::Shared as u16;
                self.add_results(inst, Counter::Shared, true, target);
            }
            InstFormat::Ldsdir => self.add_results(inst, Counter::Export, true, target),
            InstFormat::Exp => self.add_late_sources(inst, target),
            format if format.is_vmem() && (touches_memory || format == InstFormat::Mimg) => {
                self.issue_vector_memory(inst, target)
            }
            _ => {}
        }
    }

    fn issue_vector_memory(&mut self, inst: &Inst, target: Target) {
        let info = inst.op.info();
        let counter = match inst.defs[0] {
            Operand::None if target.gpu.has(Feature::StoreCounter) => Counter::Store,
            _ if target.gpu.has(Feature::SplitWaitCounters)
                && inst.op.image().is_some_and(|op| op.has_sampler()) =>
            {
                Counter::Sample
            }
            _ if target.gpu.has(Feature::SplitWaitCounters)
                && inst.op == Op::image_bvh64_intersect_ray =>
            {
                Counter::Bvh
            }
            _ => Counter::Load,
        };
        self.unfenced |= 1 << counter as u16;
        let is_flat = info.format == InstFormat::Flat;
        self.add_results(inst, counter, !is_flat, target);
        if is_flat {
            self.add_results(inst, Counter::Shared, false, target);
        }
        if let (Generation::Gfx6, Operand::Reg(data)) = (target.generation(), inst.srcs[3]) {
            self.add(Counter::Export, false, true, data, inst.src_dwords(3, target));
        }
    }
}

#[derive(Clone, Copy)]
pub struct Rules {
    pub may_release_vgprs: bool,
    /// See [`Program`](crate::mir::Program).
    pub stores_await_scalar_loads: bool,
}

#[derive(Default)]
pub struct Waits(Flow<State>);

impl Waits {
    pub fn insert(&mut self, lines: &mut [Line], target: Target, rules: Rules) {
        // Each access that is tracked can cost a loop another visit.
        let is_fence = |line: &Line| matches!(line.role, Role::Fence(_) | Role::Handover);
        let tracked = match lines.iter().any(is_fence) {
            true => u16::MAX,
            false => u16::from(rules.may_release_vgprs) << Counter::Store as u16,
        };
        self.0.run(lines, |state, line| {
            let only_computes = line.is_plain || line.inst.encoding == Encoding::Dual;
            if only_computes && !line.footprint.meets(state.footprint) && !waits_itself(line) {
                line.wait = Wait::NONE;
                return;
            }
            line.wait = state.needs(line, target);
            if rules.stores_await_scalar_loads && lets_memory_change(line) {
                let loads =
                    state.pending.iter().filter(|it| !it.is_source && !Reg(it.first).is_vgpr());
                loads.for_each(|pending| line.wait.limit(pending.counter, 0));
            }
            if line.wait != Wait::NONE {
                state.apply(line.wait);
            }
            if rules.may_release_vgprs && line.inst.op == Op::s_endpgm {
                // The message would wait for exports, which take as long as stores.
                line.padding.releases_vgprs = state.unfenced >> Counter::Store as u16 & 1 != 0
                    && state.pending.iter().all(|pending| pending.counter != Counter::Export);
            }
            state.issue(&line.inst, target);
            state.unfenced &= tracked;
            if waits_itself(line) {
                let count = std::mem::replace(&mut line.wait.0[Counter::Export as usize], ANY);
                line.inst.fields =
                    Fields::Imm(count.min(WaitCounts::limits(target.generation()).exp).into());
            }
        });
        join_neighbours(lines);
    }
}

/// After a fence, another wave may store.
fn lets_memory_change(line: &Line) -> bool {
    let info = line.inst.op.info();
    matches!(line.role, Role::Fence(_))
        || info.format.is_vmem() && info.has(OpFlags::STORE | OpFlags::ATOMIC)
}

/// Whether it has a field for its wait on parameter loads.
#[inline(always)]
fn waits_itself(line: &Line) -> bool {
    line.inst.op.info().format == InstFormat::Vinterp
}

/// A wait also takes over those for loads just after it, which spares their instructions.
fn join_neighbours(lines: &mut [Line]) {
    const LOADS: [Counter; 3] = [Counter::Load, Counter::Sample, Counter::Shared];
    // The wait that may take others over, and the cycles of work that it would then hold up.
    let mut open: Option<(usize, usize)> = None;
    for at in 0..lines.len() {
        if open.is_none() && lines[at].wait == Wait::NONE {
            continue;
        }
        let Line { wait, is_target, role, inst: Inst { op, .. }, .. } = lines[at];
        open = open.filter(|&(_, held)| held <= MOST_HELD && !is_target);
        match open {
            Some((first, _)) if wait != Wait::NONE => {
                for counter in LOADS {
                    if lines[first].wait.0[counter as usize] != ANY {
                        lines[first].wait.limit(counter, wait.0[counter as usize]);
                        lines[at].wait.0[counter as usize] = ANY;
                    }
                }
            }
            _ => {}
        }
        if lines[at].wait != Wait::NONE {
            open = Some((at, 0));
        }
        if open.is_some() && role != Role::Removed {
            let format = op.info().format;
            let is_arithmetic = matches!(role, Role::Plain | Role::Copy)
                && op != Op::s_sendmsg_rtn_b64
                && (format.is_valu() || format.is_salu() && format != InstFormat::Sopp);
            open = open.filter(|_| is_arithmetic).map(|(first, held)| (first, held + 1));
        }
    }
}
