//! Encodes the lines with their waits and clauses, resolves branches, and appends the constant data.

use super::line::{Line, Role};
use super::padding::Padding;
use super::wait::Wait;
use crate::budget::long_branch_sgprs;
use crate::interface::{CODE_END, CODE_END_WORDS};
use crate::{Code, Error, Statistics};
use wavec_isa::{Feature, Fields, Inst, InstFormat, Op, Operand, Quirk, Target};

/// What a wave runs at, where its priority must drop after exports.
const EXPORTER_PRIORITY: u16 = 2;

#[derive(Default)]
pub struct Assembler {
    /// For each line, its first word, waits included.
    starts: Vec<u32>,
    is_long: Vec<bool>,
    /// The `s_nop`s after each branch, which keep its distance from a value that hardware gets wrong.
    spacers: Vec<u8>,
    /// (line, (the word that holds its distance, the word from which that counts)).
    fixups: Vec<(usize, (usize, usize))>,
}

struct Writer<'a> {
    target: Target,
    code: &'a mut Code,
}

impl Writer<'_> {
    #[inline(never)]
    fn write(&mut self, inst: &Inst) -> Result<(), Error> {
        self.write_inline(inst)
    }

    #[inline(always)]
    fn write_inline(&mut self, inst: &Inst) -> Result<(), Error> {
        self.code.statistics.count(inst.op.info().format);
        wavec_isa::encode(self.target, inst, &mut self.code.words)
            .map_err(|error| Error::Internal(format!("{error}: {inst:?}")))
    }

    fn write_before(&mut self, line: &Line) -> Result<(), Error> {
        if line.wait != Wait::NONE {
            line.wait.instructions(self.target).try_for_each(|inst| self.write(&inst))?;
        }
        if line.padding != Padding::NONE {
            line.padding.instructions().try_for_each(|inst| self.write(&inst))?;
        }
        if line.delay != 0 {
            self.write(&Inst::sopp(Op::s_delay_alu, line.delay))?;
        }
        Ok(())
    }

    /// Ends a run of exports under [`Quirk::ExportNeedsPriorityDrop`], unless `later` goes on with it.
    fn write_priority_drop(&mut self, later: &[Line]) -> Result<(), Error> {
        let next = later.iter().find(|line| line.role != Role::Removed);
        if next.is_some_and(|line| line.inst.op == Op::exp && line.is_bare()) {
            return Ok(());
        }
        let goes_on = next.is_some_and(|line| line.inst.op != Op::s_endpgm);
        let wait =
            Inst::new(Op::s_waitcnt_expcnt, &[], &[Operand::NULL]).with_fields(Fields::Imm(0));
        let idle = Some(Inst::sopp(Op::s_nop, 0));
        let restore = Inst::sopp(Op::s_setprio, EXPORTER_PRIORITY);
        let steps = [
            Some(Inst::sopp(Op::s_setprio, 0)),
            goes_on.then_some(wait),
            idle,
            idle,
            goes_on.then_some(restore),
        ];
        steps.iter().flatten().try_for_each(|inst| self.write(inst))
    }

    /// Returns the word that takes the distance, and the word from which that counts.
    fn write_long_branch(&mut self, op: Op, backward: bool) -> Result<(usize, usize), Error> {
        // GFX12 waits before each read of an SGPR that the VALU may have read.
        let guard = self
            .target
            .gpu
            .has_quirk(Quirk::ValuReadSgpr)
            .then(|| Inst::sopp(Op::s_waitcnt_depctr, 0xfffe));
        let jump_words = 5 + 2 * u16::from(guard.is_some());
        let opposites = [
            [Op::s_cbranch_scc0, Op::s_cbranch_scc1],
            [Op::s_cbranch_vccz, Op::s_cbranch_vccnz],
            [Op::s_cbranch_execz, Op::s_cbranch_execnz],
        ];
        if let Some(pair) = opposites.iter().find(|pair| pair.contains(&op)) {
            self.write(&Inst::sopp(pair[usize::from(pair[0] == op)], jump_words))?;
        }
        let [low, high] =
            [0, 1].map(|half| Operand::sgpr(long_branch_sgprs(self.target.gpu) + half));
        self.write(&Inst::new(Op::s_getpc_b64, &[low], &[]))?;
        let origin = self.code.words.len();
        guard.iter().try_for_each(|guard| self.write(guard))?;
        self.write(&Inst::new(Op::s_add_u32, &[low], &[low, Operand::Literal(0)]))?;
        let distance = self.code.words.len() - 1;
        self.write(&Inst::new(
            Op::s_addc_u32,
            &[high],
            &[high, Operand::int(-i32::from(backward))],
        ))?;
        guard.iter().try_for_each(|guard| self.write(guard))?;
        self.write(&Inst::new(Op::s_setpc_b64, &[], &[low]))?;
        self.code.sgprs = long_branch_sgprs(self.target.gpu) + 2;
        Ok((distance, origin))
    }
}

/// Loads of one class may form a clause.
#[inline]
fn clause_class(line: &Line, target: Target) -> Option<u8> {
    match line.inst.op.info().format {
        _ if line.inst.defs[0].is_none() || line.inst.op.has(wavec_isa::OpFlags::ATOMIC) => None,
        _ if matches!(line.inst.fields, Fields::Image(image) if !image.nsa.is_empty())
            && target.gpu.has_quirk(Quirk::NsaInClause) =>
        {
            None
        }
        InstFormat::Mimg if line.inst.op == Op::image_bvh64_intersect_ray => None,
        InstFormat::Mimg if line.inst.op.may_skip_sampler(target.gpu) => None,
        InstFormat::Smem => Some(0),
        InstFormat::Mubuf | InstFormat::Mtbuf => Some(1),
        InstFormat::Mimg => Some(2 + u8::from(line.inst.srcs[2].is_none())),
        InstFormat::Global | InstFormat::Scratch => Some(4),
        _ => None,
    }
}

fn clause_length(lines: &[Line], start: usize, target: Target) -> usize {
    let Some(class) = clause_class(&lines[start], target) else { return 1 };
    let joins = |&at: &usize| {
        lines[at].role == Role::Plain
            && !lines[at].is_target
            && lines[at].is_bare()
            && clause_class(&lines[at], target) == Some(class)
    };
    let longest = if target.gpu.has_quirk(Quirk::LongClause) { 32 } else { 63 };
    1 + (start + 1..lines.len().min(start + longest)).take_while(joins).count()
}

impl Assembler {
    pub fn run(
        &mut self,
        lines: &[Line],
        target: Target,
        constant_data: &[u8],
        code: &mut Code,
    ) -> Result<(), Error> {
        self.is_long.clear();
        self.is_long.resize(lines.len(), false);
        self.spacers.clear();
        self.spacers.resize(lines.len(), 0);
        let spills = code.statistics;
        code.words.reserve(2 * lines.len() + CODE_END_WORDS + constant_data.len().div_ceil(4));
        loop {
            code.words.clear();
            code.positions.clear();
            code.statistics = Statistics {
                spilled_sgprs: spills.spilled_sgprs,
                spilled_vgprs: spills.spilled_vgprs,
                ..Statistics::default()
            };
            self.write_lines(lines, &mut Writer { target, code })?;
            code.code_words = code.words.len();
            if self.resolve(lines, target, code) {
                break;
            }
        }
        code.words.extend([CODE_END; CODE_END_WORDS]);
        code.words.extend(
            constant_data
                .chunks(4)
                .map(|bytes| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte))),
        );
        Ok(())
    }

    fn write_lines(&mut self, lines: &[Line], writer: &mut Writer) -> Result<(), Error> {
        self.starts.clear();
        self.fixups.clear();
        let mut clause_end = if writer.target.gpu.has(Feature::Clauses) { 0 } else { lines.len() };
        let drops_priority = writer.target.gpu.has_quirk(Quirk::ExportNeedsPriorityDrop)
            && lines.iter().any(|line| line.inst.op == Op::exp);
        if drops_priority {
            writer.write(&Inst::sopp(Op::s_setprio, EXPORTER_PRIORITY))?;
        }
        for (at, line) in lines.iter().enumerate() {
            let start = writer.code.words.len() as u32;
            self.starts.push(start);
            if line.role == Role::Removed {
                continue;
            }
            if line.makes_code()
                && writer
                    .code
                    .positions
                    .last()
                    .is_none_or(|&(_, position)| position != line.position)
            {
                writer.code.positions.push((start, line.position));
            }
            if !line.is_bare() {
                writer.write_before(line)?;
            }
            if !line.makes_code() {
                continue;
            }
            if line.is_plain {
                writer.code.statistics.copies += u32::from(line.role == Role::Copy);
                writer.write_inline(&line.inst)?;
                continue;
            }
            if at >= clause_end {
                clause_end = at + clause_length(lines, at, writer.target);
                if clause_end > at + 1 {
                    writer.write(&Inst::sopp(Op::s_clause, (clause_end - at - 1) as u16))?;
                }
            }
            writer.code.statistics.copies += u32::from(line.role == Role::Copy);
            writer.code.statistics.branches += u32::from(line.target().is_some());
            if self.is_long[at] {
                self.fixups
                    .push((at, writer.write_long_branch(line.inst.op, line.target() <= Some(at))?));
                continue;
            }
            writer.write(&line.inst)?;
            if drops_priority && line.inst.op == Op::exp {
                writer.write_priority_drop(&lines[at + 1..])?;
            }
            if line.target().is_some() || line.role == Role::ConstantOffset {
                let end = writer.code.words.len();
                // The sum comes right after `s_getpc_b64`, but for its padding.
                self.fixups.push((
                    at,
                    (end - 1, if line.target().is_some() { end } else { start as usize }),
                ));
                (0..self.spacers[at]).try_for_each(|_| writer.write(&Inst::sopp(Op::s_nop, 0)))?;
            }
        }
        Ok(())
    }

    /// Returns false if a branch turned out to need the long form, or another distance.
    fn resolve(&mut self, lines: &[Line], target: Target, code: &mut Code) -> bool {
        let mut all_reach = true;
        code.constant_references.clear();
        for &(at, (word, origin)) in &self.fixups {
            let to = lines[at]
                .target()
                .map_or(code.code_words + CODE_END_WORDS, |target| self.starts[target] as usize)
                as i64;
            if lines[at].role == Role::ConstantOffset {
                code.constant_references.push(word as u32);
            }
            if self.is_long[at] || lines[at].role == Role::ConstantOffset {
                code.words[word] = (4 * (to - origin as i64)) as u32;
            } else if let Ok(distance) = i16::try_from(to - origin as i64) {
                code.words[word] |= u32::from(distance as u16);
                if distance == 0x3f && target.gpu.has_quirk(Quirk::BranchOffset3f) {
                    self.spacers[at] += 1;
                    all_reach = false;
                }
            } else {
                self.is_long[at] = true;
                all_reach = false;
            }
        }
        all_reach
    }
}
