//! The texts of RGA's output files.

use anyhow::Result;
use wavec::{Gpu, HardwareStage, Pipeline, Shader, Stage};
use wavec_analysis::{Analysis, Block, ExecutionUnit, Instruction, RegisterFile};

use crate::output::{csv_row, one_line};
use crate::sources::Sources;

const ABSENT: &str = "N/A";

pub fn asics() -> String {
    let entry = |gpu: &Gpu| {
        let products: String = gpu.products().map(|name| format!("\t{name}\n")).collect();
        format!("{gpu} ({})\n{products}", gpu.generation().architecture())
    };
    Gpu::ALL.iter().map(entry).collect()
}

/// What the code alone does not tell. A code object may leave some of it out.
pub struct Facts {
    pub symbol: String,
    pub code_bytes: u32,
    pub lane_scratch_bytes: Option<u32>,
    pub lds_bytes: Option<u32>,
    pub workgroup: Option<[u32; 3]>,
    pub spilled_vgprs: Option<u32>,
    pub spilled_sgprs: Option<u32>,
    pub allocated_vgprs: u32,
    pub allocated_sgprs: u32,
}

impl Facts {
    pub fn new(pipeline: &Pipeline, shader: &Shader) -> Self {
        let stage = match shader.hardware_stage {
            HardwareStage::Local => "ls",
            HardwareStage::Hull => "hs",
            HardwareStage::Export => "es",
            HardwareStage::Geometry | HardwareStage::Ngg => "gs",
            HardwareStage::Vertex => "vs",
            HardwareStage::Pixel => "ps",
            _ => "cs",
        };
        let (cost, has_workgroup) = (&shader.statistics, matches!(shader.stages, [Stage::Compute]));
        Self {
            symbol: format!("_amdgpu_{stage}_main"),
            code_bytes: cost.code_bytes,
            lane_scratch_bytes: Some(cost.scratch_bytes / cost.wave_size),
            lds_bytes: Some(cost.lds_bytes),
            workgroup: pipeline.reflection.workgroup_size.filter(|_| has_workgroup),
            spilled_vgprs: Some(cost.spilled_vgprs),
            spilled_sgprs: Some(cost.spilled_sgprs),
            allocated_vgprs: cost.vgprs,
            allocated_sgprs: cost.sgprs,
        }
    }
}

pub fn statistics(facts: &Facts, analysis: &Analysis, separator: u8) -> Result<String> {
    let gpu = analysis.target.gpu;
    let [x, y, z] = [0, 1, 2].map(|axis| facts.workgroup.map(|size| size[axis]));
    let columns = [
        ("SCRATCH_MEM", facts.lane_scratch_bytes),
        (
            "THREADS_PER_WORKGROUP",
            facts.workgroup.map(|size| size.into_iter().fold(1, u32::saturating_mul)),
        ),
        ("WAVEFRONT_SIZE", Some(analysis.target.wave_size.lanes())),
        ("AVAILABLE_LDS_BYTES", Some(gpu.max_lds_bytes())),
        ("USED_LDS_BYTES", facts.lds_bytes),
        ("AVAILABLE_SGPRs", Some(gpu.addressable_sgprs())),
        ("USED_SGPRs", Some(analysis.sgprs.used)),
        ("SGPR_SPILLS", facts.spilled_sgprs),
        ("AVAILABLE_VGPRs", Some(Gpu::MAX_VGPRS)),
        ("USED_VGPRs", Some(analysis.vgprs.used)),
        ("VGPR_SPILLS", facts.spilled_vgprs),
        ("CL_WORKGROUP_X_DIMENSION", x),
        ("CL_WORKGROUP_Y_DIMENSION", y),
        ("CL_WORKGROUP_Z_DIMENSION", z),
        ("ISA_SIZE", Some(facts.code_bytes)),
    ];
    let names = ["DEVICE".into()].into_iter().chain(columns.map(|column| column.0.into()));
    let values = columns.map(|column| column.1.map_or(ABSENT.into(), |value| value.to_string()));
    Ok(csv_row(names, separator)?
        + &csv_row([gpu.to_string()].into_iter().chain(values), separator)?)
}

/// RGA's name for a label of the listing.
fn label(number: usize) -> String {
    format!("_L{}", number - 1)
}

fn text(line: &Instruction) -> String {
    let local = line.text.split_once(' ').filter(|_| line.unit == ExecutionUnit::Branch);
    let named = local.and_then(|(opcode, target)| {
        Some(format!("{opcode} {}", label(target.strip_suffix(['f', 'b'])?.parse().ok()?)))
    });
    named.unwrap_or_else(|| line.text.clone())
}

fn encoding(line: &Instruction) -> String {
    line.words.iter().map(|word| format!("{word:08X}")).collect::<Vec<_>>().join(" ")
}

pub fn isa(facts: &Facts, analysis: &Analysis, sources: Option<&Sources>) -> String {
    let (mut listing, mut in_force) = (one_line(&facts.symbol) + ":\n", None);
    for line in &analysis.code {
        listing.extend(line.label.map(|number| label(number) + ":\n"));
        if let (Some(sources), Some(at)) = (sources, line.line)
            && in_force.replace(at) != Some(at)
        {
            listing += &format!("; {}\n", sources.place(at));
            listing.extend(sources.text(at).map(|text| format!("; {text}\n")));
        }
        listing += &format!("\t{:58} // {:012X}: {}\n", text(line), line.offset, encoding(line));
    }
    listing
}

pub fn parsed_isa(analysis: &Analysis, has_line_numbers: bool) -> Result<String> {
    let column = if has_line_numbers { " Source Line Number," } else { "" };
    let mut table =
        format!("Address,{column} Opcode, Operands, Functional Unit, Cycles, Binary Encoding\n");
    for line in &analysis.code {
        table.extend(line.label.map(|number| label(number) + ":\n"));
        let text = text(line);
        let (opcode, operands) = text.split_once(' ').unwrap_or((&text, ""));
        let unit = match line.unit {
            ExecutionUnit::Valu => "Vector ALU",
            ExecutionUnit::Salu => "Scalar ALU",
            ExecutionUnit::Vmem => "Vector Memory",
            ExecutionUnit::Smem => "Scalar Memory",
            ExecutionUnit::Lds => "LDS",
            ExecutionUnit::Export => "GDS/Export",
            ExecutionUnit::Branch => "Branch",
            ExecutionUnit::Control => "Flow Control",
        };
        let number = has_line_numbers.then(|| line.line.map_or(0, |at| at.line).to_string());
        let cells = [format!("{:#08X}", line.offset)].into_iter().chain(number);
        let rest =
            [opcode.into(), operands.into(), unit.into(), line.cycles.to_string(), encoding(line)];
        table += &csv_row(cells.chain(rest), b',')?;
    }
    Ok(table)
}

pub fn live(facts: &Facts, analysis: &Analysis, file: RegisterFile) -> String {
    let registers = if file == RegisterFile::Vector { &analysis.vgprs } else { &analysis.sgprs };
    let mut table = String::new();
    for (at, line) in analysis.code.iter().enumerate() {
        let sign = |register| match (
            registers.reads[at].contains(register),
            registers.writes[at].contains(register),
        ) {
            (true, true) => 'x',
            (true, false) => 'v',
            (false, true) => '^',
            _ if registers.is_live(at, register) => ':',
            _ => ' ',
        };
        let signs: String = (0..registers.used).map(sign).collect();
        let label = line.label.map_or(String::new(), |number| label(number) + ": ");
        table += &format!(
            "{:5} | {:3} | {signs} | {label}{}\n",
            at + 1,
            registers.count(at),
            text(line)
        );
    }
    let most = (0..analysis.code.len()).map(|at| registers.count(at)).max().unwrap_or(0);
    let (used, allocated) = (registers.used, facts.allocated_vgprs);
    let summary = match file {
        RegisterFile::Vector => {
            format!("VGPR used {most:3}, VGPRs allocated by HW: {allocated:3} ({used} requested)")
        }
        RegisterFile::Scalar => {
            let allocated = facts.allocated_sgprs.min(analysis.target.gpu.addressable_sgprs());
            format!("SGPR used {most:3}, SGPRs allocated : {allocated:3}")
        }
    };
    format!("{table}\nMaximum # {summary}\n")
}

/// For Graphviz.
pub fn graph(analysis: &Analysis, blocks: &[Block]) -> String {
    let mut dot = String::from("digraph {\nnode [shape=box fontname=monospace]\n");
    for (index, block) in blocks.iter().enumerate() {
        let code = &analysis.code[block.start..block.end];
        let name = code[0].label.map(|number| label(number) + ":");
        let lines: String =
            name.into_iter().chain(code.iter().map(text)).map(|line| line + "\\l").collect();
        dot += &format!("n{index} [label=\"{lines}\"]\n");
        dot.extend(block.successors.iter().map(|to| format!("n{index} -> n{to}\n")));
    }
    dot + "}\n"
}
