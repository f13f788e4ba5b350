//! A profile by source line: as a table, as JSON for `diff`, and as a picture.

use std::cmp::Reverse;
use std::io;

use serde::Serialize;
use wavec::{Shader, SourceLine, Stage, Statistics};
use wavec_analysis::LineCosts;
use wavec_driver::Profiled;
use wavec_sim::{Cost, CostPicture, Profile};

use crate::load::Shaders;
use crate::output::one_line;
use crate::sources::Sources;

/// From cheap to costly. Their brightness rises, so that grey shows the order too.
const HEAT: [[f32; 3]; 5] = [
    [12.0, 8.0, 48.0],
    [96.0, 24.0, 128.0],
    [200.0, 56.0, 88.0],
    [250.0, 150.0, 24.0],
    [255.0, 252.0, 190.0],
];
/// The share of the pixels that may be costlier than the brightest colour stands for.
const OUTLIERS: f64 = 0.01;

#[derive(Clone, Copy, Serialize)]
pub struct Figures {
    executed: u64,
    cycles: u64,
    waiting: u64,
    /// From 0 to 1; none without vector instructions.
    active_lanes: Option<f64>,
}

impl From<Cost> for Figures {
    fn from(Cost { executed, cycles, waiting, active_lanes, lanes }: Cost) -> Self {
        let share = (lanes > 0).then(|| (1e4 * active_lanes as f64 / lanes as f64).round() / 1e4);
        Self { executed, cycles, waiting, active_lanes: share }
    }
}

#[derive(Serialize)]
struct Line {
    /// None for the code that has no line, such as that which starts a wave.
    file: Option<String>,
    line: Option<u32>,
    text: Option<String>,
    #[serde(flatten)]
    figures: Figures,
}

/// What one hardware shader has executed.
#[derive(Serialize)]
pub struct Executed {
    waves: u64,
    #[serde(flatten)]
    total: Figures,
    /// The costliest first, as are the calls.
    lines: Vec<Line>,
    /// The lines that call functions, with all that those execute.
    calls: Vec<Line>,
}

impl Executed {
    pub fn new(shader: &Shader, profile: &Profile, inputs: &Shaders) -> Self {
        let (sources, costs) = (Sources::new(shader, inputs), LineCosts::new(shader, profile));
        let line = |at: Option<SourceLine>, cost: Cost| Line {
            file: at.map(|at| sources.0[at.file].name.clone()),
            line: at.map(|at| at.line),
            text: at.and_then(|at| sources.text(at)),
            figures: cost.into(),
        };
        let mut lines = Vec::from_iter(costs.lines.into_iter().map(|(at, cost)| line(at, cost)));
        let mut calls =
            Vec::from_iter(costs.calls.into_iter().map(|(at, cost)| line(Some(at), cost)));
        [&mut lines, &mut calls]
            .into_iter()
            .for_each(|list| list.sort_by_key(|it| Reverse(it.figures.cycles)));
        Self { waves: profile.waves, total: costs.total.into(), lines, calls }
    }

    pub fn table(&self, title: &str) -> String {
        let percent =
            |share: Option<f64>| share.map_or("-".into(), |share| format!("{:.0}%", 100.0 * share));
        let width = self.total.cycles.to_string().len().max("executed".len());
        let row = |figures: &Figures, place: &str| {
            let Figures { executed, cycles, waiting, active_lanes } = figures;
            let (share, lanes) =
                (100.0 * *cycles as f64 / self.total.cycles.max(1) as f64, percent(*active_lanes));
            format!(
                "  {cycles:width$} {share:5.1}%  {waiting:width$}  {executed:width$}  {lanes:>5}  {place}\n"
            )
        };
        let line = |line: &Line| {
            let place = line
                .file
                .as_ref()
                .zip(line.line)
                .map(|(file, line)| format!("{}:{line}", one_line(file)));
            let text = line.text.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
            row(&line.figures, &(place.unwrap_or("(no line)".into()) + &text))
        };
        let plural = if self.waves == 1 { "" } else { "s" };
        let mut text = format!("{}: {} wave{plural}\n", one_line(title), self.waves);
        text += &format!(
            "  {:>width$}  share  {:>width$}  {:>width$}  lanes  line\n",
            "cycles", "waiting", "executed"
        );
        text += &row(&self.total, "(total)");
        text.extend(self.lines.iter().map(line));
        text.extend((!self.calls.is_empty()).then_some("  calls, with all that they execute:\n"));
        text.extend(self.calls.iter().map(line));
        text
    }
}

/// A shader of `stats --json`, with what it has executed.
#[derive(Serialize)]
pub struct Record {
    stages: &'static [Stage],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    copy_shader: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// Counted from 1, where a script has run several pipelines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pipeline_number: Option<usize>,
    #[serde(flatten)]
    statistics: Statistics,
    #[serde(flatten)]
    pub executed: Executed,
    #[serde(skip)]
    pub title: String,
}

/// Of the shaders that ran.
pub fn records(all: &[Profiled], inputs: &Shaders) -> Vec<Record> {
    let mut records = Vec::new();
    for (number, Profiled { pipeline, profiles }) in (1..).zip(all) {
        let pipeline_number = (all.len() > 1).then_some(number);
        for (shader, profile) in pipeline.shaders.iter().zip(profiles).filter(|it| it.1.waves > 0) {
            let Statistics { vgprs, waves_per_simd, .. } = shader.statistics;
            let prefix =
                pipeline_number.map_or(String::new(), |number| format!("pipeline {number}, "));
            records.push(Record {
                stages: shader.stages,
                copy_shader: shader.is_copy_shader,
                name: crate::stats::ray_name(shader),
                pipeline_number,
                statistics: shader.statistics,
                executed: Executed::new(shader, profile, inputs),
                title: format!(
                    "{prefix}{} ({vgprs} VGPRs, {waves_per_simd} waves per SIMD)",
                    shader.name()
                ),
            });
        }
    }
    records
}

/// A picture of cost.
pub struct Heat {
    pub png: Vec<u8>,
    /// The cycles that the brightest colour stands for.
    pub most: f32,
}

impl Heat {
    /// `None` for work that is not spread over two dimensions.
    pub fn new(picture: &CostPicture) -> io::Result<Option<Self>> {
        let ([width, height], mut costs) =
            (picture.size, Vec::from_iter(picture.pixels().filter(|&it| it > 0.0)));
        if height < 2 || costs.is_empty() {
            return Ok(None);
        }
        let outliers = (costs.len() as f64 * OUTLIERS) as usize;
        let most = *costs.select_nth_unstable_by(outliers, |a, b| b.total_cmp(a)).1;
        let color = |index: u8| {
            let place = f32::from(index) / 255.0 * (HEAT.len() - 1) as f32;
            let (below, above) = (HEAT[place as usize], HEAT[place.ceil() as usize]);
            [0, 1, 2].map(|channel| {
                (below[channel] + (above[channel] - below[channel]) * place.fract()) as u8
            })
        };
        let mut png = Vec::new();
        let mut encoder = png::Encoder::new(&mut png, width, height);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(Vec::from_iter((0..=u8::MAX).flat_map(color)));
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&Vec::from_iter(
            picture.pixels().map(|cycles| (255.0 * cycles / most).round() as u8),
        ))?;
        writer.finish()?;
        Ok(Some(Self { png, most }))
    }
}
