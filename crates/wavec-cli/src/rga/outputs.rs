//! Which of RGA's files are asked for, and their names.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use wavec::{Gpu, Pipeline, Stage};
use wavec_analysis::{Analysis, RegisterFile};

use super::formats::{self, Facts};
use crate::load::Shaders;
use crate::output;
use crate::sources::Sources;

pub type Files = Vec<(PathBuf, Vec<u8>)>;

#[derive(clap::Args)]
#[command(next_help_heading = "Outputs; out/isa.txt becomes out/GPU_isa_STAGE.txt")]
pub struct Outputs {
    /// The listing
    #[arg(long, value_name = "FILE")]
    isa: Option<PathBuf>,
    /// Statistics, as CSV
    #[arg(short, long, value_name = "FILE")]
    analysis: Option<PathBuf>,
    /// The code, as ELF
    #[arg(short, long, value_name = "FILE")]
    pub binary: Option<PathBuf>,
    /// wavec's lowered IR
    #[arg(long, value_name = "FILE")]
    pub il: Option<PathBuf>,
    /// The live VGPRs at each instruction
    #[arg(long, value_name = "FILE")]
    livereg: Option<PathBuf>,
    /// The live SGPRs at each instruction
    #[arg(long, value_name = "FILE")]
    livereg_sgpr: Option<PathBuf>,
    /// The control-flow graph of blocks, for Graphviz
    #[arg(long, value_name = "FILE")]
    cfg: Option<PathBuf>,
    /// The control-flow graph of instructions
    #[arg(long, value_name = "FILE")]
    cfg_i: Option<PathBuf>,
    /// Also write the listing as CSV, beside it
    #[arg(long, requires = "isa")]
    parse_isa: bool,
    /// Put source lines in the listing
    #[arg(long)]
    pub line_numbers: bool,
    /// What separates the statistics; `\t` is a tab
    #[arg(long, value_name = "CHARACTER", default_value = ",", value_parser = parse_separator)]
    csv_separator: u8,
}

fn parse_separator(text: &str) -> Result<u8> {
    match text.as_bytes() {
        b"\\t" => Ok(b'\t'),
        &[byte] | &[b'\\', byte] if !b"\"\r\n".contains(&byte) => Ok(byte),
        _ => bail!("give one ASCII character, or `\\t`"),
    }
}

/// What tells one function's files from another's.
#[derive(Clone, Copy)]
pub enum Name<'a> {
    Pipeline,
    Stage(&'a str),
    Kernel(&'a str),
}

pub fn stage_suffix(stage: Stage, is_directx: bool) -> &'static str {
    match stage {
        Stage::TessellationControl if is_directx => "hull",
        Stage::TessellationEvaluation if is_directx => "domain",
        Stage::Fragment if is_directx => "pixel",
        _ => stage.short_name(),
    }
}

/// `DIR/NAME.EXT` becomes `DIR/GPU_NAME_STAGE.EXT` or `DIR/GPU_KERNEL_NAME.EXT`. A folder or a bare
/// name takes the rest from `default`.
fn output_path(given: &Path, default: &str, gpu: Gpu, own: Name) -> PathBuf {
    let is_folder = given.is_dir() || given.to_string_lossy().ends_with(std::path::is_separator);
    let path = if is_folder { given.join(default) } else { given.to_owned() };
    let (before, after) = match own {
        Name::Pipeline => (format!("{gpu}_"), ".".into()),
        Name::Stage(stage) => (format!("{gpu}_"), format!("_{stage}.")),
        Name::Kernel(kernel) => (format!("{gpu}_{kernel}_"), ".".into()),
    };
    let mut name = OsString::from(before);
    name.push(path.file_stem().unwrap_or_default());
    name.push(after);
    name.push(path.extension().or(Path::new(default).extension()).unwrap_or_default());
    path.with_file_name(name)
}

impl Outputs {
    pub fn files(&self, pipeline: &Pipeline, inputs: &Shaders, is_directx: bool) -> Result<Files> {
        let mut files = Files::new();
        for shader in pipeline.shaders.iter().filter(|shader| !shader.is_copy_shader) {
            let (analysis, facts) =
                (Analysis::new(pipeline.gpu, shader), Facts::new(pipeline, shader));
            let sources = self.line_numbers.then(|| Sources::new(shader, inputs));
            let names = Vec::from_iter(
                shader.stages.iter().map(|&stage| Name::Stage(stage_suffix(stage, is_directx))),
            );
            self.add_code(&mut files, &names, &analysis, &facts, sources.as_ref())?;
            for (given, &name) in
                self.il.iter().flat_map(|given| names.iter().map(move |name| (given, name)))
            {
                files.push((
                    output_path(given, "il.amdil", pipeline.gpu, name),
                    shader.ir.clone().unwrap_or_default().into(),
                ));
            }
        }
        if let Some(given) = &self.binary {
            for (index, shader) in pipeline.shaders.iter().enumerate() {
                let mut path = output_path(given, "binary.bin", pipeline.gpu, Name::Pipeline);
                if index + 1 < pipeline.shaders.len() {
                    path.add_extension(shader.name());
                }
                files.push((path, pipeline.elf(shader)));
            }
        }
        Ok(files)
    }

    /// As with RGA, each of two stages that run as one shader gets that shader's files.
    pub fn add_code(
        &self,
        files: &mut Files,
        names: &[Name],
        analysis: &Analysis,
        facts: &Facts,
        sources: Option<&Sources>,
    ) -> Result<()> {
        let statistics = formats::statistics(facts, analysis, self.csv_separator)?;
        let texts: [(_, _, &dyn Fn() -> String); 6] = [
            (&self.isa, "isa.amdisa", &|| formats::isa(facts, analysis, sources)),
            (&self.analysis, "stats.csv", &|| statistics.clone()),
            (&self.livereg, "livereg.txt", &|| {
                formats::live(facts, analysis, RegisterFile::Vector)
            }),
            (&self.livereg_sgpr, "livereg_sgpr.txt", &|| {
                formats::live(facts, analysis, RegisterFile::Scalar)
            }),
            (&self.cfg, "cfg.dot", &|| formats::graph(analysis, &analysis.blocks())),
            (&self.cfg_i, "cfg.dot", &|| formats::graph(analysis, &analysis.wave.steps())),
        ];
        for &name in names {
            let path = |given, default| output_path(given, default, analysis.target.gpu, name);
            for (given, default, text) in texts {
                files.extend(given.as_ref().map(|given| (path(given, default), text().into())));
            }
            if let Some(isa) = self.isa.as_ref().filter(|_| self.parse_isa) {
                let table = formats::parsed_isa(analysis, self.line_numbers)?;
                files.push((path(isa, "isa.amdisa").with_extension("csv"), table.into()));
            }
        }
        Ok(())
    }

    pub fn print_steps(&self, gpu: Gpu) -> Result<()> {
        let steps = [
            (&self.livereg, "Performing live vgpr analysis"),
            (&self.livereg_sgpr, "Performing live sgpr analysis"),
            (&self.cfg, "Generating per-block control-flow graph"),
            (&self.cfg_i, "Generating per-instruction control-flow graph"),
        ];
        let mut asked = steps.iter().filter(|step| step.0.is_some());
        asked.try_for_each(|(_, step)| output::print(&format!("{step} for {gpu}... succeeded.\n")))
    }
}

pub fn write(files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    for (index, (path, _)) in files.iter().enumerate() {
        let is_new = files[..index].iter().all(|earlier| earlier.0 != *path);
        ensure!(is_new, "two outputs would both be {}", path.display());
    }
    crate::files::write_files(files.iter().map(|(path, content)| (path.clone(), &**content)))
}
