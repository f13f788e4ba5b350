//! What a shader's finished machine code costs, and which source lines are to blame: live
//! registers, occupancy, cycles and control flow. `docs/costs.md` says how each is counted.
//!
//! ```
//! use wavec::source::{Language, SourceOptions, to_spirv};
//! use wavec::{Compiler, Options, PipelineState, Stage, StageInput};
//! use wavec_analysis::{Analysis, Occupancy};
//!
//! let glsl = "#version 450
//!     layout(local_size_x = 64) in;
//!     layout(binding = 0) buffer Data { vec4 x[]; };
//!     void main() {
//!         vec4 loaded = x[gl_LocalInvocationIndex];
//!         x[gl_LocalInvocationIndex] = loaded.wzyx * 3.0;
//!     }";
//! let mut source = SourceOptions::new(Language::Glsl, Stage::Compute, "triple.comp");
//! source.source_lines = true;
//! let spirv = to_spirv(glsl, &source)?;
//! let mut options = Options::new("steamdeck".parse()?);
//! options.source_lines = true;
//! let state = PipelineState::default();
//! let pipeline = Compiler::new().compile(&[StageInput::new(&spirv)], &state, &options)?;
//!
//! let shader = &pipeline.shaders[0];
//! let analysis = Analysis::new(pipeline.gpu, shader);
//! let peak = analysis.peak(&analysis.vgprs);
//! assert!(peak.count > 4);
//! assert!(peak.holders.iter().any(|holder| holder.line.is_some_and(|at| at.line == 5)));
//! assert_eq!(Occupancy::new(&pipeline, shader, &analysis).advice(), "the hardware holds no more");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An instruction is named by its index in [`Analysis::code`].

mod blame;
mod flow;
mod lanes;
mod liveness;
mod occupancy;
mod profile;

use std::collections::BTreeMap;

use serde::Serialize;
use wavec::{Gpu, Origin, Shader, SourceLine};
use wavec_isa::{Generation, Inst, InstFormat, Op, OpFlags, Target, WaveSize};

pub use blame::{CallSite, Holder, Peak, call_sites};
pub use flow::{Block, Branching, Graph};
pub use liveness::{Liveness, RegisterFile, Registers};
pub use occupancy::{Limit, Occupancy};
pub use profile::LineCosts;

/// The part of the GPU that executes an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ExecutionUnit {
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

/// One instruction of the code.
pub struct Instruction {
    /// Its decoded form, which may change in any release.
    pub inst: Inst,
    /// In bytes.
    pub offset: u32,
    /// Its encoding.
    pub words: Vec<u32>,
    /// The number of its label, if a branch leads here.
    pub label: Option<usize>,
    /// As in the listing.
    pub text: String,
    /// With [`Options::source_lines`](wavec::Options::source_lines), where it comes from.
    pub line: Option<SourceLine>,
    /// That line, with the calls around it and the variable that it computes.
    pub origin: Origin,
    pub unit: ExecutionUnit,
    /// The cycles that it keeps its unit from the next instruction of the wave.
    pub cycles: u32,
}

/// All that is found from the code of one hardware shader.
pub struct Analysis {
    pub target: Target,
    pub code: Vec<Instruction>,
    /// Where the wave can go from each instruction.
    pub wave: Graph,
    /// For each instruction that chooses between two ways, how.
    pub branching: Vec<Option<Branching>>,
    /// Along the paths of one lane.
    pub vgprs: Liveness,
    /// Along the paths of the wave.
    pub sgprs: Liveness,
    transfers: BTreeMap<usize, blame::Transfer>,
}

fn target(gpu: Gpu, shader: &Shader) -> Target {
    Target::new(gpu, WaveSize::from_lanes(shader.statistics.wave_size).unwrap_or(WaveSize::Wave64))
}

impl Analysis {
    /// Decodes and follows the code of `shader`, which was compiled for `gpu`.
    pub fn new(gpu: Gpu, shader: &Shader) -> Self {
        let words = &shader.code[..shader.statistics.code_bytes as usize / 4];
        let mut analysis = Self::of_code(target(gpu, shader), words);
        for instruction in &mut analysis.code {
            instruction.origin = shader.source_map.origin_at(instruction.offset);
            instruction.line = instruction.origin.line;
        }
        analysis.transfers =
            blame::transfers(&analysis.code, &analysis.sgprs, shader.statistics.wave_size);
        analysis
    }

    /// The same for the instructions of any compiler.
    pub fn of_code(target: Target, words: &[u32]) -> Self {
        let lines = wavec_isa::disassemble(target, words, words.len());
        let instructions = lines.into_iter().filter_map(|line| {
            let (inst, offset) = (line.inst?, 4 * line.words.start as u32);
            Some(Instruction {
                inst,
                offset,
                words: words[line.words].to_vec(),
                label: line.label,
                text: line.text,
                line: None,
                origin: Origin::default(),
                unit: unit(inst.op),
                cycles: cycles(&inst, target),
            })
        });
        let code: Vec<_> = instructions.collect();
        let wave = Graph::of_wave(&code);
        let (lane, branching) = lanes::follow(&code, &wave);
        let vgprs = Liveness::new(&code, lane, RegisterFile::Vector, target);
        let sgprs = Liveness::new(&code, wave.clone(), RegisterFile::Scalar, target);
        Self { target, code, wave, branching, vgprs, sgprs, transfers: BTreeMap::new() }
    }

    /// The wave's basic blocks, in the order of the code.
    pub fn blocks(&self) -> Vec<Block> {
        self.wave.blocks()
    }
}

fn unit(op: Op) -> ExecutionUnit {
    match op.info().format {
        _ if op.has(OpFlags::BRANCH) || op == Op::s_setpc_b64 => ExecutionUnit::Branch,
        InstFormat::Sopp => ExecutionUnit::Control,
        InstFormat::Smem => ExecutionUnit::Smem,
        InstFormat::Ds => ExecutionUnit::Lds,
        InstFormat::Exp => ExecutionUnit::Export,
        format if format.is_salu() => ExecutionUnit::Salu,
        format if format.is_vmem() => ExecutionUnit::Vmem,
        _ => ExecutionUnit::Valu,
    }
}

/// RDNA issues 32 lanes in a cycle. GCN gives a wave its turn every fourth.
fn cycles(inst: &Inst, target: Target) -> u32 {
    let passes = match unit(inst.op) {
        _ if target.generation() < Generation::Gfx10 => 4,
        ExecutionUnit::Valu | ExecutionUnit::Vmem | ExecutionUnit::Lds | ExecutionUnit::Export => {
            target.wave_size.mask_dwords()
        }
        _ => 1,
    };
    passes * wavec_sim::issue_cycles(inst)
}
