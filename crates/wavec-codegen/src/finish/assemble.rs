//! Encodes the lines with their waits and clauses, resolves branches, and appends the constant data.

use super::waits::Wait;
use super::{Line, Role};
use crate::{Code, Error, Statistics};
use wavec_isa::{Feature, Fields, Inst, InstFormat, Op, Operand, Target, WaitCounts};

/// The first of two SGPRs that are kept free where a branch might not reach its target.
pub const LONG_BRANCH_SGPRS: u32 = 104;
const CODE_END: u32 = 0xbf9f_0000;
/// The instruction prefetcher reads on after the last instruction.
const CODE_END_WORDS: usize = 5;
const LONGEST_CLAUSE: usize = 63;

pub fn may_need_long_branches(instructions: usize) -> bool {
    // The longest instruction has five words, and may come with two waits and a clause.
    instructions * 8 > i16::MAX as usize
}

#[derive(Default)]
pub struct Assembler {
    /// For each line, its first word, waits included.
    starts: Vec<u32>,
    is_long: Vec<bool>,
    /// (line, the word that holds its distance).
    fixups: Vec<(usize, usize)>,
}

struct Writer<'a> {
    target: Target,
    code: &'a mut Code,
}

impl Writer<'_> {
    #[inline]
    fn write(&mut self, inst: &Inst) -> Result<(), Error> {
        let statistics = &mut self.code.statistics;
        statistics.instructions += 1;
        match inst.op.info().format {
            InstFormat::Smem => statistics.smem += 1,
            InstFormat::Sopp | InstFormat::Ds | InstFormat::Exp => {}
            format if format.is_salu() => statistics.salu += 1,
            format if format.is_vmem() => statistics.vmem += 1,
            _ => statistics.valu += 1,
        }
        wavec_isa::encode(self.target, inst, &mut self.code.words)
            .map_err(|error| Error::Internal(format!("{error}: {inst:?}")))
    }

    fn write_wait(&mut self, wait: Wait) -> Result<(), Error> {
        if wait.counts != WaitCounts::NONE {
            self.write(&Inst::sopp(Op::s_waitcnt, wait.counts.pack(self.target.generation())))?;
        }
        if wait.stores {
            self.write(
                &Inst::new(Op::s_waitcnt_vscnt, &[], &[Operand::NULL]).with_fields(Fields::Imm(0)),
            )?;
        }
        Ok(())
    }

    /// Returns the word that takes the distance from the instruction after `s_getpc_b64`.
    fn write_long_branch(&mut self, op: Op, backward: bool) -> Result<usize, Error> {
        const JUMP_WORDS: u16 = 5;
        let opposites = [
            [Op::s_cbranch_scc0, Op::s_cbranch_scc1],
            [Op::s_cbranch_vccz, Op::s_cbranch_vccnz],
            [Op::s_cbranch_execz, Op::s_cbranch_execnz],
        ];
        if let Some(pair) = opposites.iter().find(|pair| pair.contains(&op)) {
            self.write(&Inst::sopp(pair[usize::from(pair[0] == op)], JUMP_WORDS))?;
        }
        let [low, high] = [0, 1].map(|half| Operand::sgpr(LONG_BRANCH_SGPRS + half));
        self.write(&Inst::new(Op::s_getpc_b64, &[low], &[]))?;
        self.write(&Inst::new(Op::s_add_u32, &[low], &[low, Operand::Literal(0)]))?;
        let distance = self.code.words.len() - 1;
        self.write(&Inst::new(
            Op::s_addc_u32,
            &[high],
            &[high, Operand::int(-i32::from(backward))],
        ))?;
        self.write(&Inst::new(Op::s_setpc_b64, &[], &[low]))?;
        self.code.sgprs = LONG_BRANCH_SGPRS + 2;
        Ok(distance)
    }
}

/// Loads of one class may form a clause.
#[inline]
fn clause_class(line: &Line) -> Option<u8> {
    match line.inst.op.info().format {
        _ if line.inst.defs[0].is_none() || line.inst.op.has(wavec_isa::OpFlags::ATOMIC) => None,
        InstFormat::Smem => Some(0),
        InstFormat::Mubuf | InstFormat::Mtbuf => Some(1),
        InstFormat::Mimg => Some(2 + u8::from(line.inst.srcs[2].is_none())),
        InstFormat::Global | InstFormat::Scratch => Some(4),
        _ => None,
    }
}

fn clause_length(lines: &[Line], waits: &[Wait], start: usize) -> usize {
    let Some(class) = clause_class(&lines[start]) else { return 1 };
    let joins = |&at: &usize| {
        lines[at].role == Role::Plain
            && !lines[at].is_target
            && waits[at] == Wait::NONE
            && clause_class(&lines[at]) == Some(class)
    };
    1 + (start + 1..lines.len().min(start + LONGEST_CLAUSE)).take_while(joins).count()
}

impl Assembler {
    pub fn run(
        &mut self,
        lines: &[Line],
        waits: &[Wait],
        target: Target,
        constant_data: &[u8],
        code: &mut Code,
    ) -> Result<(), Error> {
        self.is_long.clear();
        self.is_long.resize(lines.len(), false);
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
            self.write_lines(lines, waits, &mut Writer { target, code })?;
            code.code_words = code.words.len();
            if self.resolve(lines, code) {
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

    fn write_lines(
        &mut self,
        lines: &[Line],
        waits: &[Wait],
        writer: &mut Writer,
    ) -> Result<(), Error> {
        self.starts.clear();
        self.fixups.clear();
        let mut clause_end = if writer.target.gpu.has(Feature::Clauses) { 0 } else { lines.len() };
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
            if waits[at] != Wait::NONE {
                writer.write_wait(waits[at])?;
            }
            if !line.makes_code() {
                continue;
            }
            if at >= clause_end {
                clause_end = at + clause_length(lines, waits, at);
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
            if line.target().is_some() || line.role == Role::ConstantOffset {
                self.fixups.push((at, writer.code.words.len() - 1));
            }
        }
        Ok(())
    }

    /// Returns false if a branch turned out to need the long form.
    fn resolve(&mut self, lines: &[Line], code: &mut Code) -> bool {
        let mut all_reach = true;
        for &(at, word) in &self.fixups {
            let to = lines[at]
                .target()
                .map_or(code.code_words + CODE_END_WORDS, |target| self.starts[target] as usize)
                as i64;
            if self.is_long[at] || lines[at].role == Role::ConstantOffset {
                code.words[word] = (4 * (to - (word as i64 - 1))) as u32;
            } else if let Ok(distance) = i16::try_from(to - (word as i64 + 1)) {
                code.words[word] |= u32::from(distance as u16);
            } else {
                self.is_long[at] = true;
                all_reach = false;
            }
        }
        all_reach
    }
}
