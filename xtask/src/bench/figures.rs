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
    wave_size: f64,
    waves_per_simd: f64,
    spilled_vgprs: f64,
}

impl Line {
    pub fn instructions(&self) -> f64 {
        self.shaders.iter().map(|shader| shader.instructions).sum()
    }

    fn waves(&self) -> f64 {
        let lanes: f64 =
            self.shaders.iter().map(|shader| shader.waves_per_simd * shader.wave_size).sum();
        lanes / self.shaders.len() as f64
    }

    fn spills(&self) -> bool {
        self.shaders.iter().any(|shader| shader.spilled_vgprs > 0.0)
    }
}

/// Our line and RADV's, for each pipeline that both compiled.
pub fn pairs<'a>(ours: &'a [Line], peer: &'a [Line]) -> Vec<[&'a Line; 2]> {
    let compiled = |line: &&Line| line.error.is_none();
    let peer: HashMap<_, _> =
        peer.iter().filter(compiled).map(|line| (&line.pipeline, line)).collect();
    ours.iter()
        .filter(compiled)
        .filter_map(|line| Some([line, *peer.get(&line.pipeline)?]))
        .collect()
}

pub fn geometric_mean(ratios: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = ratios.len() as f64;
    (ratios.map(f64::ln).sum::<f64>() / count).exp()
}

/// Each measure's name and figure.
pub fn of(pairs: &[[&Line; 2]]) -> Vec<(&'static str, String)> {
    let ratios = |measure: fn(&Line) -> f64| {
        pairs.iter().map(move |[ours, peer]| measure(ours) / measure(peer))
    };
    let mean = |measure| format!("{:.3}", geometric_mean(ratios(measure)));
    let time: fn(&Line) -> f64 = |line| line.compile_us;
    let long = ratios(Line::instructions).filter(|&ratio| ratio > 1.25).count();
    let spilling = pairs.iter().filter(|[ours, peer]| ours.spills() && !peer.spills()).count();
    let slowest = pairs.iter().map(|[ours, _]| ours.compile_us).fold(0.0, f64::max);
    vec![
        ("Pipelines that both compile", pairs.len().to_string()),
        ("Compile time", mean(time)),
        ("Compile time, worst ratio", format!("{:.2}", ratios(time).fold(0.0, f64::max))),
        ("Our slowest pipeline", format!("{:.0} ms", slowest / 1e3)),
        ("Static instructions", mean(Line::instructions)),
        (
            "Pipelines above 1.25 in instructions",
            format!("{:.1}%", 100.0 * long as f64 / pairs.len() as f64),
        ),
        ("Waves per SIMD", mean(Line::waves)),
        ("Pipelines in which only we spill VGPRs", spilling.to_string()),
    ]
}
