//! What the page knows of one hardware shader on one GPU.

use anyhow::Result;
use base64::Engine;
use serde::Serialize;
use wavec::{Gpu, Pipeline, Shader, SourceLine, Statistics};
use wavec_analysis::{
    Analysis, Block, Branching, CallSite, ExecutionUnit, Holder, Liveness, Occupancy, Peak,
    call_sites,
};
use wavec_sim::{Cost, Profile};

use super::page::script_data;
use crate::annotate;
use crate::load::Shaders;
use crate::output::one_line;
use crate::profile::Heat;
use crate::sources::Sources;

/// Its parts are JSON already, since a large report has no memory for them in another form.
pub struct Entry {
    pub(super) index: String,
    pub(super) details: String,
    pub(super) files: Vec<String>,
    /// For a terminal.
    pub(super) summary: String,
}

/// What the index shows.
#[derive(Serialize)]
struct Index<'a> {
    pipeline: &'a str,
    name: String,
    gpu: GpuName,
    statistics: Statistics,
    cycles: u32,
    /// Of VGPRs and of SGPRs, as are all pairs.
    most_live: [u32; 2],
    limits: Vec<&'static str>,
    /// The cycles of its profile.
    measured: Option<u64>,
}

/// The file's index, and the line.
type Place = Option<(usize, u32)>;

#[derive(Serialize)]
struct Details<'a> {
    occupancy: &'a Occupancy,
    advice: String,
    code: Vec<Row<'a>>,
    blocks: Vec<Block>,
    used: [u32; 2],
    peaks: [Peak; 2],
    sites: [Vec<CallSite>; 2],
    spills: [Vec<Holder>; 2],
    /// The bytes of a lane, the variable, and the place and the call of a store.
    arrays: Vec<(u32, Option<usize>, Place, Option<usize>)>,
    /// Each with its name, its place, and the call that it stands in.
    calls: Vec<(&'a str, Place, Option<usize>)>,
    variables: Vec<(&'a str, Place, Option<usize>)>,
    gpus: Vec<Comparison>,
    profile: Option<Measured>,
}

/// Offset, label, text, place, unit, cycles, live VGPRs and SGPRs, branching, call.
#[derive(Serialize)]
struct Row<'a>(
    u32,
    Option<usize>,
    &'a str,
    Place,
    ExecutionUnit,
    u32,
    [u32; 2],
    Option<Branching>,
    Option<usize>,
);

#[derive(Serialize)]
struct Measured {
    waves: u64,
    /// For each instruction, the fields of [`Cost`].
    costs: Vec<[u64; 5]>,
    /// As a URL, and the cycles that its brightest colour stands for.
    picture: Option<(String, f32)>,
}

#[derive(Serialize)]
pub struct GpuName {
    name: &'static str,
    architecture: &'static str,
    product: Option<&'static str>,
    most_waves: u32,
}

#[derive(Serialize)]
pub struct Comparison {
    pub gpu: GpuName,
    /// Unless it is wavec.
    pub compiler: Option<String>,
    /// The hardware shader's name and cost, or why there is none.
    pub result: Result<(String, Statistics), String>,
}

impl From<Gpu> for GpuName {
    fn from(gpu: Gpu) -> Self {
        Self {
            name: gpu.name(),
            architecture: gpu.generation().architecture(),
            product: gpu.products().next(),
            most_waves: gpu.max_waves_per_simd(),
        }
    }
}

fn place(line: Option<SourceLine>) -> Place {
    line.map(|it| (it.file, it.line))
}

impl Measured {
    fn new(analysis: &Analysis, profile: &Profile) -> Result<Self> {
        let cost = |offset| {
            let Cost { executed, cycles, waiting, active_lanes, lanes } =
                profile.instructions.get(&offset).copied().unwrap_or_default();
            [executed, cycles, waiting, active_lanes, lanes]
        };
        let url =
            |png| format!("data:image/png;base64,{}", base64::prelude::BASE64_STANDARD.encode(png));
        Ok(Self {
            waves: profile.waves,
            costs: analysis.code.iter().map(|it| cost(it.offset)).collect(),
            picture: Heat::new(&profile.picture)?.map(|heat| (url(heat.png), heat.most)),
        })
    }
}

/// A compiled pipeline, with its name and its inputs.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub name: &'a str,
    pub inputs: &'a Shaders,
    pub pipeline: &'a Pipeline,
}

impl Entry {
    /// `others` is the shader on other GPUs.
    pub fn new(
        Subject { name, inputs, pipeline }: Subject,
        shader: &Shader,
        others: Option<Vec<Comparison>>,
        profile: Option<&Profile>,
    ) -> Result<Self> {
        let analysis = Analysis::new(pipeline.gpu, shader);
        let occupancy = Occupancy::new(pipeline, shader, &analysis);
        let (map, files) = (&shader.source_map, Sources::new(shader, inputs));
        let registers: [&Liveness; 2] = [&analysis.vgprs, &analysis.sgprs];
        let peaks = registers.map(|file| analysis.peak(file));
        let heading =
            format!("{}: {} for {}\n", one_line(name), shader.name(), pipeline.gpu.name());
        let lines = annotate::summary(shader, &analysis, &peaks[0], &occupancy, &files);
        let index = Index {
            pipeline: name,
            name: shader.name(),
            gpu: pipeline.gpu.into(),
            statistics: shader.statistics,
            cycles: analysis.code.iter().map(|it| it.cycles).sum(),
            most_live: peaks.each_ref().map(|peak| peak.count),
            limits: occupancy.limits.iter().map(|limit| limit.resource).collect(),
            measured: profile
                .map(|profile| profile.instructions.values().map(|cost| cost.cycles).sum()),
        };
        let rows = analysis.code.iter().enumerate().map(|(at, it)| {
            let (live, branching) = (registers.map(|file| file.count(at)), analysis.branching[at]);
            Row(
                it.offset,
                it.label,
                &it.text,
                place(it.line),
                it.unit,
                it.cycles,
                live,
                branching,
                it.origin.call,
            )
        });
        let own = || {
            vec![Comparison {
                compiler: None,
                gpu: pipeline.gpu.into(),
                result: Ok((shader.name(), shader.statistics)),
            }]
        };
        let details = Details {
            advice: occupancy.advice(),
            occupancy: &occupancy,
            code: rows.collect(),
            blocks: analysis.blocks(),
            used: registers.map(|file| file.used),
            sites: peaks.each_ref().map(|peak| call_sites(map, &peak.holders)),
            peaks,
            spills: registers.map(|file| analysis.spills(file)),
            arrays: map
                .scratch_arrays
                .iter()
                .map(|(bytes, it)| (*bytes, it.variable, place(it.line), it.call))
                .collect(),
            calls: map.calls.iter().map(|it| (&*it.function, place(it.line), it.caller)).collect(),
            variables: map
                .variables
                .iter()
                .map(|it| (&*it.name, place(it.line), it.call))
                .collect(),
            gpus: others.unwrap_or_else(own),
            profile: profile.map(|profile| Measured::new(&analysis, profile)).transpose()?,
        };
        Ok(Self {
            index: script_data(&index)?,
            details: script_data(&details)?,
            files: files.0.iter().map(script_data).collect::<Result<_, _>>()?,
            summary: heading + &String::from_iter(lines.iter().map(|line| format!("  {line}\n"))),
        })
    }
}
