//! The hazards of GFX11 and GFX12.

use super::scalars::{EXEC, Scalars, VCC, include, scalar_bits};
use crate::finish::flow;
use crate::finish::line::{Line, Role};
use wavec_isa::{InstFormat, OpFlags, Operand, OperandType, Quirk, Reg, Target, WaveSize};

/// A transcendental result is safe after this many VALU instructions, or transcendental ones.
const SAFE_AFTER: (u8, u8) = (6, 2);
/// After this many VALU instructions a result is no longer forwarded.
const FORWARDED_FOR: u8 = 9;

/// Forwarding goes wrong only if `exec` is written between two results at most this far apart.
const NEIGHBOURS: usize = 3;

/// A recent VALU result.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Write {
    first: u16,
    end: u16,
    /// The VALU instructions since.
    age: u8,
    /// For a transcendental result that is not yet safe, the transcendental instructions since.
    transcendental_age: Option<u8>,
    exec_written_since: bool,
    /// `exec` was written between it and one of its [`NEIGHBOURS`] before it.
    follows_exec_write: bool,
}

impl Write {
    fn plain([first, end]: [u16; 2], age: u8) -> Write {
        let (exec_written_since, follows_exec_write) = (false, false);
        Write { first, end, age, transcendental_age: None, exec_written_since, follows_exec_write }
    }

    fn may_matter(&self) -> bool {
        let forwards = self.exec_written_since || self.follows_exec_write;
        self.transcendental_age.is_some()
            || self.age < if forwards { FORWARDED_FOR } else { NEIGHBOURS as u8 }
    }
}

#[derive(Default)]
pub struct State {
    /// By age, the registers of results that are harmless so far. Nearly all stay so, and never
    /// have to enter `writes`.
    latest: [[u16; 2]; NEIGHBOURS],
    writes: Vec<Write>,
    /// Not 0 if a memory instruction may still read VGPRs.
    memory_reads_vgprs: u128,
    /// A bit for every two VGPRs that the last VALU instruction wrote, if it was a product of matrices.
    matrix_result: u128,
    /// The SGPRs that the VALU may still be reading, as far as the generation's quirk counts them.
    read_by_valu: u128,
    /// Those of them that have been written since.
    written_by_salu: u128,
    written_by_valu: u128,
}

fn plain_writes(latest: [[u16; 2]; NEIGHBOURS]) -> impl Iterator<Item = Write> {
    let writes = latest.into_iter().zip(0..).map(|(registers, age)| Write::plain(registers, age));
    writes.filter(|write| write.first < write.end)
}

impl flow::State for State {
    fn reset(&mut self) {
        self.writes.clear();
        *self = State { writes: std::mem::take(&mut self.writes), ..State::default() };
    }

    fn absorb(&mut self, other: &State) -> bool {
        let before = self.writes.len();
        for write in other.writes.iter().copied().chain(plain_writes(other.latest)) {
            if !self.writes.contains(&write) {
                self.writes.push(write);
            }
        }
        include(&mut self.memory_reads_vgprs, other.memory_reads_vgprs)
            | include(&mut self.matrix_result, other.matrix_result)
            | include(&mut self.read_by_valu, other.read_by_valu)
            | include(&mut self.written_by_salu, other.written_by_salu)
            | include(&mut self.written_by_valu, other.written_by_valu)
            | (self.writes.len() > before)
    }
}

fn forwards_partially(target: Target) -> bool {
    target.wave_size == WaveSize::Wave64 && target.gpu.has_quirk(Quirk::PartialForwarding)
}

/// Both registers of each even-numbered pair that has one in `bits`.
fn whole_pairs(bits: u128) -> u128 {
    const EVEN: u128 = u128::MAX / 3;
    ((bits | bits >> 1) & EVEN) * 3
}

impl State {
    fn close(&self, line: &mut Line, target: Target) {
        let may_forward = forwards_partially(target)
            && (!self.writes.is_empty() || plain_writes(self.latest).next().is_some());
        let is_unsafe = self.writes.iter().any(|write| write.transcendental_age.is_some());
        line.padding.drain(|counters| {
            let drains = [
                (&mut counters.va_vdst, may_forward || is_unsafe),
                (&mut counters.sa_sdst, self.written_by_salu != 0),
                (&mut counters.va_vcc, self.written_by_valu & VCC != 0),
                (&mut counters.va_sdst, self.written_by_valu & !VCC != 0),
            ];
            drains.into_iter().filter(|drain| drain.1).for_each(|(counter, _)| *counter = 0);
        });
        if self.read_by_valu != 0 {
            match target.gpu.has_quirk(Quirk::ValuReadSgpr) {
                true => line.padding.lds_fillers = target.wave_size.lanes() as u8 / 8,
                false => line.padding.vector_filler = true,
            }
        }
    }

    pub(super) fn step(&mut self, line: &mut Line, target: Target) {
        if line.role == Role::Handover {
            self.close(line, target);
        }
        if !line.makes_code() {
            return;
        }
        let format = line.inst.op.info().format;
        if format == InstFormat::Ldsdir {
            // Its own field waits for all VALU instructions.
            self.forget_results();
            if std::mem::take(&mut self.memory_reads_vgprs) != 0
                && target.generation() < wavec_isa::Generation::Gfx12
            {
                line.padding.drain(|counters| counters.vm_vsrc = 0);
            }
        } else if format.is_vmem() || format == InstFormat::Ds {
            self.memory_reads_vgprs = 1;
        } else if format.is_valu() {
            self.memory_reads_vgprs = 0;
            let earlier = std::mem::take(&mut self.matrix_result);
            if !line.is_plain && line.inst.op.multiplies_matrices() {
                self.guard_factors(line, earlier, target);
            }
            if !self.writes.is_empty() && self.reads_unsafe_result(line, target) {
                line.padding.drain(|counters| counters.va_vdst = 0);
                self.forget_results();
            }
            self.note_results(line, target);
        }
        let guards_scalars =
            target.wave_size == WaveSize::Wave64 || target.gpu.has_quirk(Quirk::ValuReadSgpr);
        if guards_scalars && line.footprint.has_scalars() && (format.is_valu() || format.is_salu())
        {
            let scalars = Scalars::of(line, target);
            if format.is_salu() && scalars.written & EXEC != 0 && forwards_partially(target) {
                self.writes.extend(plain_writes(std::mem::take(&mut self.latest)));
                self.writes.iter_mut().for_each(|write| write.exec_written_since = true);
            }
            self.guard_scalars(line, scalars, target);
        }
    }

    /// A product of matrices may not be a factor of the next VALU instruction.
    #[cold]
    fn guard_factors(&mut self, line: &mut Line, earlier: u128, target: Target) {
        let inst = &line.inst;
        let pairs = |operand: Operand, dwords: u32| {
            let first = operand.reg().map_or(0, Reg::index);
            (first..first + dwords).fold(0u128, |pairs, vgpr| pairs | 1 << (vgpr / 2))
        };
        let factor = |index: usize| pairs(inst.srcs[index], inst.src_dwords(index, target));
        line.padding.vector_nop |= (factor(0) | factor(1)) & earlier != 0;
        self.matrix_result = pairs(inst.defs[0], inst.def_dwords(0, target));
    }

    fn forget_results(&mut self) {
        self.writes.clear();
        self.latest = Default::default();
    }

    fn reads_unsafe_result(&self, line: &Line, target: Target) -> bool {
        let (mut transcendental, mut straddles) = (false, false);
        let (mut before_exec, mut after_exec) = (false, false);
        line.for_each_read(target, |register: Reg, dwords| {
            for write in self
                .writes
                .iter()
                .filter(|write| write.first < register.0 + dwords as u16 && register.0 < write.end)
            {
                transcendental |= write.transcendental_age.is_some();
                straddles |= before_exec && write.follows_exec_write
                    || after_exec && write.exec_written_since;
                before_exec |= write.exec_written_since;
                after_exec |= write.follows_exec_write;
            }
        });
        transcendental || straddles
    }

    #[inline]
    fn note_results(&mut self, line: &Line, target: Target) {
        let inst = &line.inst;
        let is_transcendental =
            inst.op.has(OpFlags::TRANSCENDENTAL) && target.gpu.has_quirk(Quirk::TranscendentalUse);
        if !is_transcendental && self.writes.is_empty() && !forwards_partially(target) {
            return;
        }
        let mut follows_exec_write = false;
        self.writes.retain_mut(|write| {
            write.age += 1;
            let age = write.transcendental_age.map(|age| age + u8::from(is_transcendental));
            write.transcendental_age =
                age.filter(|&age| write.age < SAFE_AFTER.0 && age < SAFE_AFTER.1);
            follows_exec_write |= usize::from(write.age) <= NEIGHBOURS && write.exec_written_since;
            write.may_matter()
        });
        // Only wave32 has instructions with two such results, and only transcendental ones count there.
        let result = inst.defs[0].reg().filter(|register| register.is_vgpr());
        let dwords = || if line.is_plain { 1 } else { inst.def_dwords(0, target) as u16 };
        let registers = result.map_or([0; 2], |Reg(first)| [first, first + dwords()]);
        let is_plain = !is_transcendental && !follows_exec_write;
        if !is_plain {
            let transcendental_age = is_transcendental.then_some(0);
            let plain = Write::plain(registers, 0);
            self.writes.push(Write { transcendental_age, follows_exec_write, ..plain });
        }
        if forwards_partially(target) {
            self.latest = [registers, self.latest[0], self.latest[1]];
        }
    }

    /// An SGPR that the VALU reads, and that is then written, needs a wait before its next read.
    fn guard_scalars(&mut self, line: &mut Line, scalars: Scalars, target: Target) {
        let is_valu = line.inst.op.info().format.is_valu();
        let any_read_counts = target.gpu.has_quirk(Quirk::ValuReadSgpr);
        if scalars.read & self.written_by_salu != 0 {
            line.padding.drain(|counters| counters.sa_sdst = 0);
            self.written_by_salu = 0;
        }
        let at_risk = scalars.read & self.written_by_valu;
        if is_valu || !any_read_counts {
            if at_risk & VCC != 0 {
                line.padding.drain(|counters| counters.va_vcc = 0);
                self.written_by_valu &= !VCC;
            }
            if at_risk & !VCC != 0 {
                line.padding.drain(|counters| counters.va_sdst = 0);
                self.written_by_valu &= VCC;
            }
        }
        if is_valu && any_read_counts {
            self.read_by_valu |= whole_pairs(scalars.read & !EXEC);
        } else if is_valu && scalars.read & !EXEC != 0 {
            // Reading any other SGPR ends the danger of the masks before.
            let mask = line.inst.srcs[2]
                .reg()
                .filter(|_| line.inst.op.info().srcs[2] == OperandType::Mask);
            self.read_by_valu = mask.map_or(0, |mask| self.read_by_valu | scalar_bits(mask, 2));
        }
        *(if is_valu { &mut self.written_by_valu } else { &mut self.written_by_salu }) |=
            scalars.written & self.read_by_valu;
    }
}
