//! One GPU's column of the performance table.

use std::collections::HashMap;

use serde::Deserialize;

/// A line of `wavec stats --json` or of `radv-stats`.
#[derive(Deserialize)]
pub struct Line {
    pub pipeline: String,
    #[serde(default)]
    pub compile_us: f64,
    #[serde(default)]
    pub shaders: Vec<Shader>,
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct Shader {
    instructions: f64,
    valu: f64,
    pub wave_size: u32,
    waves_per_simd: f64,
    spilled_vgprs: f64,
    #[serde(default)]
    pub code: Vec<u32>,
    /// What `llvm-mca` makes of the code.
    #[serde(skip)]
    pub cycles: f64,
}

type Measure = fn(&Line) -> f64;

impl Line {
    pub fn time(&self) -> f64 {
        self.compile_us
    }

    pub fn instructions(&self) -> f64 {
        self.sum(|shader| shader.instructions)
    }

    fn cycles(&self) -> f64 {
        self.sum(|shader| shader.cycles)
    }

    /// The inverse of the mean number of lanes that a SIMD holds, so that less is better.
    fn sparseness(&self) -> f64 {
        let lanes = self.sum(|shader| shader.waves_per_simd * f64::from(shader.wave_size));
        self.shaders.len() as f64 / lanes
    }

    fn sum(&self, field: fn(&Shader) -> f64) -> f64 {
        self.shaders.iter().map(field).sum()
    }
}

/// Our line for a pipeline, and that of each RADV that compiles it.
pub struct Contest<'a> {
    pub ours: &'a Line,
    peers: Vec<&'a Line>,
}

impl Contest<'_> {
    /// That of the RADV that has the least.
    pub fn best(&self, measure: Measure) -> f64 {
        self.peers.iter().map(|peer| measure(peer)).fold(f64::NAN, f64::min)
    }

    pub fn ratio(&self, measure: Measure) -> f64 {
        measure(self.ours) / self.best(measure)
    }

    pub fn is_long(&self) -> bool {
        self.ratio(Line::instructions) > 1.5
    }
}

/// One for each pipeline that we and any RADV compile.
pub fn contests<'a>(ours: &'a [Line], peers: &'a [Line]) -> Vec<Contest<'a>> {
    let compiled = |line: &&Line| line.error.is_none();
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for line in peers.iter().filter(compiled) {
        by_name.entry(&line.pipeline).or_default().push(line);
    }
    ours.iter()
        .filter(compiled)
        .filter_map(|ours| Some(Contest { ours, peers: by_name.remove(&ours.pipeline)? }))
        .collect()
}

/// Of those ratios in which neither side has nothing to count.
pub fn geometric_mean(ratios: impl Iterator<Item = f64>) -> f64 {
    let logarithms = Vec::from_iter(ratios.map(f64::ln).filter(|it| it.is_finite()));
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

/// Each measure's name and figure.
pub fn of(contests: &[Contest<'_>]) -> Vec<(&'static str, String)> {
    let ratios = |measure| contests.iter().map(move |contest| contest.ratio(measure));
    let mean = |measure| format!("{:.3}", geometric_mean(ratios(measure)));
    let count = |holds: fn(&&Contest<'_>) -> bool| contests.iter().filter(holds).count();
    let spilling = count(|contest| {
        contest.ratio(|line| line.sum(|shader| shader.spilled_vgprs)) == f64::INFINITY
    });
    let slowest = contests.iter().map(|contest| contest.ours.compile_us).fold(0.0, f64::max);
    vec![
        ("Pipelines that both compile", contests.len().to_string()),
        ("Compile time", mean(Line::time)),
        ("Compile time, worst ratio", format!("{:.2}", ratios(Line::time).fold(0.0, f64::max))),
        ("Our slowest pipeline", format!("{:.0} ms", slowest / 1e3)),
        ("Vector ALU instructions", mean(|line| line.sum(|shader| shader.valu))),
        ("All instructions", mean(Line::instructions)),
        ("Pipelines above 1.5 in instructions", count(|contest| contest.is_long()).to_string()),
        ("`llvm-mca`'s cycles", mean(Line::cycles)),
        (
            "Pipelines on which it crashes",
            count(|it| !it.ratio(Line::cycles).is_normal()).to_string(),
        ),
        ("Waves per SIMD", format!("{:.3}", geometric_mean(ratios(Line::sparseness)).recip())),
        ("Pipelines in which only we spill VGPRs", spilling.to_string()),
    ]
}
