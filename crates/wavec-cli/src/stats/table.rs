//! The table of `wavec stats`.

use anyhow::Result;
use wavec::Statistics;

use super::Measured;
use crate::discover::Job;
use crate::output::{self, one_line};

type Column = (&'static str, fn(&Statistics) -> u32);

pub const COLUMNS: [Column; 10] = [
    ("wave", |cost| cost.wave_size),
    ("instrs", |cost| cost.instructions),
    ("bytes", |cost| cost.code_bytes),
    ("VGPRs", |cost| cost.vgprs),
    ("SGPRs", |cost| cost.sgprs),
    ("V-spill", |cost| cost.spilled_vgprs),
    ("S-spill", |cost| cost.spilled_sgprs),
    ("scratch", |cost| cost.scratch_bytes),
    ("LDS", |cost| cost.lds_bytes),
    ("waves", |cost| cost.waves_per_simd),
];

/// Prints its rows as they come, so all widths are fixed beforehand.
pub struct Table {
    name_width: usize,
    names_compiler: bool,
    started: bool,
}

impl Table {
    pub fn new(jobs: &[Job], names_compiler: bool) -> Self {
        let widths = jobs.iter().map(|job| one_line(&job.name).chars().count());
        Self {
            name_width: widths.fold("pipeline".len(), usize::max),
            names_compiler,
            started: false,
        }
    }

    pub fn print(&mut self, name: &str, measured: &Measured) -> Result<()> {
        let mut text = String::new();
        if !std::mem::replace(&mut self.started, true) {
            let titles = COLUMNS.map(|column| column.0.into());
            text = self.row(
                ["pipeline", "gpu", "stages", "compiler"],
                titles,
                ["time (us)", "front end"],
            );
        }
        // The time is the whole pipeline's, so it stands in the first row only.
        let mut time = format!("{:.0}", measured.compile_us);
        let mut front_end = measured.front_end.as_deref().unwrap_or_default();
        for row in measured.rows() {
            let names =
                [&one_line(name), measured.pipeline.gpu.name(), &row.stages, row.compiler()];
            let cells = COLUMNS.map(|column| column.1(&row.statistics).to_string());
            text += &self.row(
                names,
                cells,
                [&std::mem::take(&mut time), std::mem::take(&mut front_end)],
            );
        }
        output::print(&text)
    }

    fn row(
        &self,
        [name, gpu, stages, compiler]: [&str; 4],
        cells: [String; COLUMNS.len()],
        [time, front_end]: [&str; 2],
    ) -> String {
        let compiler = if self.names_compiler { format!("  {compiler:8}") } else { String::new() };
        let (cells, width) = (cells.map(|cell| format!(" {cell:>7}")).concat(), self.name_width);
        let row =
            format!("{name:width$}  {gpu:7}  {stages:9}{compiler}{cells} {time:>10}  {front_end}");
        format!("{}\n", row.trim_end())
    }
}
