//! GFX6 to GFX9: some results take a number of instructions to become readable.

use crate::finish::flow;
use crate::finish::line::{Line, Role};
use wavec_isa::{Encoding, Generation, InstFormat, Op, OpFlags, Operand, Quirk, Reg, Target};

const LONGEST_DELAY: u8 = 5;
/// No rule waits longer for a VGPR.
const VGPR_DELAY: u8 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Cause {
    ValuWrite,
    Interpolation,
    SaluWrite,
    /// A store of more than two dwords still reads its data.
    WideStore,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Event {
    cause: Cause,
    first: u16,
    end: u16,
    /// The instructions since, at least.
    age: u8,
}

impl Event {
    /// The idle cycles that any instruction could need after it.
    fn longest_shortfall(&self) -> u8 {
        let delay: u8 = match self.cause {
            Cause::ValuWrite if Reg(self.first).is_vgpr() => VGPR_DELAY,
            Cause::ValuWrite => LONGEST_DELAY,
            Cause::SaluWrite if Reg(self.first) != Reg::M0 => 4,
            Cause::SaluWrite | Cause::Interpolation | Cause::WideStore => 1,
        };
        delay.saturating_sub(self.age)
    }
}

#[derive(Default)]
pub struct State(Vec<Event>);

impl flow::State for State {
    fn reset(&mut self) {
        self.0.clear();
    }

    fn absorb(&mut self, other: &State) -> bool {
        let before = self.0.len();
        for event in &other.0 {
            if !self.0.contains(event) {
                self.0.push(*event);
            }
        }
        self.0.len() > before
    }
}

impl State {
    /// The idle cycles until `delay` have passed since `cause` touched the registers.
    #[inline]
    fn shortfall(&self, cause: Cause, register: Reg, dwords: u32, delay: u8) -> u8 {
        let touches = |event: &&Event| {
            event.cause == cause
                && event.first < register.0 + dwords as u16
                && register.0 < event.end
        };
        self.0
            .iter()
            .filter(touches)
            .map(|event| delay.saturating_sub(event.age))
            .max()
            .unwrap_or(0)
    }

    fn needs(&self, line: &Line, target: Target) -> u8 {
        let (inst, gpu) = (&line.inst, target.gpu);
        let format = inst.op.info().format;
        let mut cycles = 0;
        let mut after = |cause: Cause, register: Reg, dwords: u32, delay: u8| {
            cycles = self.shortfall(cause, register, dwords, delay).max(cycles)
        };
        if format.is_vmem()
            || format == InstFormat::Smem && gpu.has_quirk(Quirk::SmemReadsFreshSgpr)
        {
            line.for_each_read(target, |register, dwords| match format {
                InstFormat::Smem => [Cause::ValuWrite, Cause::SaluWrite]
                    .into_iter()
                    .for_each(|cause| after(cause, register, dwords, 4)),
                _ if register.is_scalar() => after(Cause::ValuWrite, register, dwords, 5),
                _ => {}
            });
        }
        if inst.op.has(OpFlags::READS_M0) {
            after(Cause::SaluWrite, Reg::M0, 1, 1);
        }
        if let (Op::v_readlane_b32 | Op::v_writelane_b32, Operand::Reg(lane)) =
            (inst.op, inst.srcs[1])
        {
            after(Cause::ValuWrite, lane, 1, 4);
        }
        if let (true, Operand::Reg(source)) = (
            inst.op.has(OpFlags::SCALAR_DEF) && gpu.has_quirk(Quirk::InterpThenReadlane),
            inst.srcs[0],
        ) {
            after(Cause::Interpolation, source, 1, 1);
        }
        if inst.encoding == Encoding::Dpp16 {
            line.for_each_read(target, |register, dwords| {
                after(Cause::ValuWrite, register, dwords, 2)
            });
            line.for_each_write(target, |register, dwords| {
                after(Cause::ValuWrite, register, dwords, 2)
            });
        }
        if format.is_valu() {
            line.for_each_write(target, |register, dwords| {
                after(Cause::WideStore, register, dwords, 1)
            });
        }
        cycles
    }

    fn pass(&mut self, cycles: u8) {
        self.0.retain_mut(|event| {
            event.age += cycles;
            event.age < if Reg(event.first).is_vgpr() { VGPR_DELAY } else { LONGEST_DELAY }
        });
    }

    /// Only DPP waits for the VGPRs that the VALU writes.
    pub(super) fn step(&mut self, line: &mut Line, target: Target, has_dpp: bool) {
        if line.wait != crate::finish::wait::Wait::NONE {
            self.pass(1);
        }
        if line.role == Role::Handover {
            line.padding.idle_cycles =
                self.0.iter().map(Event::longest_shortfall).max().unwrap_or(0);
        }
        if !line.makes_code() {
            return;
        }
        if !self.0.is_empty() {
            line.padding.idle_cycles = line.padding.idle_cycles.max(self.needs(line, target));
            self.pass(line.padding.idle_cycles + 1);
        }
        let (inst, format) = (&line.inst, line.inst.op.info().format);
        if line.is_plain && inst.defs[0].is_vgpr() && !has_dpp && format != InstFormat::Vintrp {
            return;
        }
        let mut note = |cause: Cause, register: Reg, dwords: u32| {
            self.0.push(Event { cause, first: register.0, end: register.0 + dwords as u16, age: 0 })
        };
        if format.is_valu() || format.is_salu() {
            let cause = if format.is_valu() { Cause::ValuWrite } else { Cause::SaluWrite };
            let any_sgpr = format.is_valu() || target.gpu.has_quirk(Quirk::SmemReadsFreshSgpr);
            line.for_each_write(target, |register, dwords| {
                let matters =
                    if register.is_vgpr() { has_dpp } else { any_sgpr || register == Reg::M0 };
                if matters {
                    note(cause, register, dwords);
                }
            });
        }
        if format == InstFormat::Vintrp && target.gpu.has_quirk(Quirk::InterpThenReadlane) {
            line.for_each_write(target, |register, dwords| {
                note(Cause::Interpolation, register, dwords)
            });
        }
        let data = if format.is_flat_like() { 2 } else { 3 };
        if let (true, Operand::Reg(register)) =
            (format.is_vmem() && target.generation() > Generation::Gfx6, inst.srcs[data])
            && inst.src_dwords(data, target) > 2
        {
            note(Cause::WideStore, register, inst.src_dwords(data, target));
        }
    }
}
