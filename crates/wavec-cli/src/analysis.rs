//! What a shader's final machine code tells its author: live registers, cycles and branches.

mod flow;
mod lanes;
mod liveness;
pub mod occupancy;

use std::collections::BTreeMap;

use serde::Serialize;
use wavec::{Gpu, Shader, SourceLine};
use wavec_isa::{Generation, Inst, InstFormat, Op, OpFlags, Target, WaveSize};

pub use flow::{Block, Branching, Graph};
pub use liveness::{File, Liveness};

/// The part of the GPU that executes an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Valu,
    Salu,
    Vmem,
    Smem,
    Lds,
    Export,
    Branch,
    /// Waits, barriers, messages and padding.
    Control,
}

pub struct Instruction {
    pub inst: Inst,
    /// In bytes.
    pub offset: u32,
    pub words: Vec<u32>,
    /// The number of its label, if a branch leads here.
    pub label: Option<usize>,
    pub text: String,
    pub line: Option<SourceLine>,
    pub unit: Unit,
    /// The cycles that it keeps its unit from the next instruction of the wave.
    pub cycles: u32,
}

pub struct Analysis {
    pub target: Target,
    pub code: Vec<Instruction>,
    /// Where the wave can go from each instruction.
    pub wave: Graph,
    pub branching: Vec<Option<Branching>>,
    pub vgprs: Liveness,
    pub sgprs: Liveness,
}

/// The instruction with the most live registers of one file.
#[derive(Serialize)]
pub struct Peak {
    pub at: usize,
    pub count: u32,
    /// The largest first.
    pub holders: Vec<Holder>,
}

/// The registers at a peak whose values come from one source line or, without, one instruction.
#[derive(Serialize)]
pub struct Holder {
    #[serde(skip)]
    pub line: Option<SourceLine>,
    pub registers: Vec<u32>,
    /// An instruction that wrote one; none for what the wave started with.
    pub written: Option<usize>,
    /// The furthest instruction that is the next to read one.
    pub read: Option<usize>,
}

pub fn target(gpu: Gpu, shader: &Shader) -> Target {
    Target::new(gpu, WaveSize::from_lanes(shader.statistics.wave_size).unwrap_or(WaveSize::Wave64))
}

impl Analysis {
    pub fn new(gpu: Gpu, shader: &Shader) -> Self {
        let target = target(gpu, shader);
        let words = &shader.code[..shader.statistics.code_bytes as usize / 4];
        let lines = wavec_isa::disassemble(target, words, words.len());
        let instructions = lines.into_iter().filter_map(|line| {
            let (inst, offset) = (line.inst?, 4 * line.words.start as u32);
            Some(Instruction {
                inst,
                offset,
                words: words[line.words].to_vec(),
                label: line.label,
                text: line.text,
                line: shader.source_map.line_at(offset),
                unit: unit(inst.op),
                cycles: cycles(&inst, target),
            })
        });
        let code: Vec<_> = instructions.collect();
        let wave = Graph::of_wave(&code);
        let (lane, branching) = lanes::follow(&code, &wave);
        let vgprs = Liveness::new(&code, lane, File::Vector, target);
        let sgprs = Liveness::new(&code, wave.clone(), File::Scalar, target);
        Self { target, code, wave, branching, vgprs, sgprs }
    }

    pub fn blocks(&self) -> Vec<Block> {
        self.wave.blocks()
    }

    pub fn peak(&self, registers: &Liveness) -> Peak {
        let rank = |&at: &usize| (registers.count(at), self.code[at].line.is_some());
        let at = (0..self.code.len()).rev().max_by_key(rank).unwrap_or(0);
        let mut holders = BTreeMap::new();
        for register in registers.live(at) {
            let written = registers.origin(&self.code, at, register);
            let line = written.and_then(|at| self.code[at].line);
            let new = || Holder { line, registers: Vec::new(), written, read: None };
            let holder = holders.entry(line.ok_or(written)).or_insert_with(new);
            holder.registers.push(register);
            holder.read = holder.read.max(registers.next_read(at, register));
        }
        let mut holders: Vec<_> = holders.into_values().collect();
        holders.sort_by_key(|holder| std::cmp::Reverse(holder.registers.len()));
        Peak { at, count: registers.count(at), holders }
    }
}

fn unit(op: Op) -> Unit {
    match op.info().format {
        _ if op.has(OpFlags::BRANCH) || op == Op::s_setpc_b64 => Unit::Branch,
        InstFormat::Sopp => Unit::Control,
        InstFormat::Smem => Unit::Smem,
        InstFormat::Ds => Unit::Lds,
        InstFormat::Exp => Unit::Export,
        format if format.is_salu() => Unit::Salu,
        format if format.is_vmem() => Unit::Vmem,
        _ => Unit::Valu,
    }
}

/// RDNA issues 32 lanes in a cycle. GCN gives a wave its turn every fourth.
fn cycles(inst: &Inst, target: Target) -> u32 {
    let passes = match unit(inst.op) {
        _ if target.generation() < Generation::Gfx10 => 4,
        Unit::Valu | Unit::Vmem | Unit::Lds | Unit::Export => target.wave_size.mask_dwords(),
        _ => 1,
    };
    passes * wavec_sim::issue_cycles(inst)
}
