//! Compares the registers that we give with those in RADV's command stream.

mod cases;
mod compare;
mod radv;
mod reasons;
mod stream;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use wavec::{Compiler, Gpu, HardwareStage, Options, Pipeline, Split, StageInput};
use wavec_isa::Generation;

use cases::Case;
use compare::{Difference, Survey};
use radv::Radv;
use reasons::Reasons;

/// The DRM shim's name for each chip.
const CHIPS: [(&str, Gpu); 18] = [
    ("pitcairn", Gpu::Gfx601),
    ("bonaire", Gpu::Gfx704),
    ("polaris10", Gpu::Gfx803),
    ("polaris12", Gpu::Gfx803),
    ("stoney", Gpu::Gfx810),
    ("vega10", Gpu::Gfx900),
    ("raven", Gpu::Gfx902),
    ("vega20", Gpu::Gfx906),
    ("renoir", Gpu::Gfx90c),
    ("navi10", Gpu::Gfx1010),
    ("navi21", Gpu::Gfx1030),
    ("vangogh", Gpu::Gfx1033),
    ("rembrandt", Gpu::Gfx1035),
    ("navi31", Gpu::Gfx1100),
    ("navi33", Gpu::Gfx1102),
    ("phoenix", Gpu::Gfx1103),
    ("strix1", Gpu::Gfx1150),
    ("gfx1201", Gpu::Gfx1201),
];

/// Compares our registers with RADV's command stream, on Mesa's DRM shim
#[derive(clap::Args)]
pub struct Args {
    /// Take only these chips, such as navi21
    #[arg(long, value_delimiter = ',', value_parser = CHIPS.map(|(name, _)| name))]
    chip: Vec<String>,
    /// Print every draw with an unexplained difference, not one for each kind
    #[arg(long)]
    verbose: bool,
}

/// A chip, and the options that both compilers get.
#[derive(Clone, Copy)]
struct Setting {
    chip: &'static str,
    gpu: Gpu,
    wave_size: u32,
    has_ngg: bool,
    culls: bool,
}

impl Setting {
    fn all_of((chip, gpu): (&'static str, Gpu)) -> Vec<Self> {
        let new = |wave_size, has_ngg, culls| Self { chip, gpu, wave_size, has_ngg, culls };
        let mut all = Vec::new();
        if gpu.generation() < Generation::Gfx11 {
            all.extend(gpu.wave_sizes().iter().map(|size| new(size.lanes(), false, false)));
        }
        if gpu.generation() >= Generation::Gfx10 {
            all.extend([new(64, true, false), new(32, true, false), new(64, true, true)]);
        }
        all
    }

    fn compile(
        self,
        compiler: &mut Compiler,
        case: &Case,
        split: Option<Split>,
    ) -> Result<Pipeline> {
        let mut options = Options::new(self.gpu);
        options.wave_size = Some(self.wave_size);
        (options.no_ngg, options.ngg_culling) = (!self.has_ngg, self.culls);
        let inputs = Vec::from_iter(case.modules.iter().map(|(_, words)| StageInput::new(words)));
        Ok(wavec_driver::compile(compiler, &inputs, &case.state, &options, split)?)
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let generation = self.gpu.generation().name().to_lowercase();
        write!(f, "{} {generation} wave{}", self.chip, self.wave_size)?;
        f.write_str(if self.culls { " culling" } else { "" })
    }
}

/// One case in one setting.
struct Draw {
    /// The words that the conditions of a reason can name.
    description: String,
    registers: usize,
    differences: Vec<Difference>,
}

pub fn run(args: Args) -> Result<bool> {
    let (radv, reasons) = (Radv::new()?, Reasons::load()?);
    let cases: Vec<Case> = cases::names().into_par_iter().map(Case::new).collect::<Result<_>>()?;
    let is_wanted = |chip: &str| args.chip.is_empty() || args.chip.iter().any(|it| it == chip);
    let chips = CHIPS.into_iter().filter(|(chip, _)| is_wanted(chip));
    let settings: Vec<Setting> = chips.flat_map(Setting::all_of).collect();
    let compare = |&setting: &Setting| draw_all(&radv, setting, &cases).context(setting);
    let draws: Vec<Vec<Draw>> = settings.par_iter().map(compare).collect::<Result<_>>()?;
    let draws: Vec<&Draw> = draws.iter().flatten().collect();
    ensure!(!draws.is_empty(), "nothing was drawn");

    let mut unexplained = BTreeMap::<_, Vec<_>>::new();
    for draw in &draws {
        let words = BTreeSet::from_iter(draw.description.split(' '));
        for difference in &draw.differences {
            let bits = reasons.unexplained(difference, &|word| words.contains(word));
            if bits != 0 {
                let kind = (&difference.register, difference.ours.is_some(), bits);
                unexplained.entry(kind).or_default().push((difference, &draw.description));
            }
        }
    }
    for (&(register, _, bits), found) in &unexplained {
        let shown = |word: Option<u32>| word.map_or("none".into(), |word| format!("{word:#x}"));
        for (difference, draw) in &found[..if args.verbose { found.len() } else { 1 }] {
            let (ours, radv, count) = (shown(difference.ours), shown(difference.radv), found.len());
            println!("{register}\t{bits:#x}\tours {ours}\tRADV {radv}\t{draw}\t{count} draws");
        }
    }
    // Some chips alone need only some of the reasons.
    let unused = Vec::from_iter(reasons.unused().filter(|_| args.chip.is_empty()));
    unused.iter().for_each(|line| println!("explains nothing: {line}"));
    let registers: usize = draws.iter().map(|draw| draw.registers).sum();
    eprintln!(
        "{} cases, {} draws, {registers} values of ours: {} unexplained differences, {} unused reasons",
        cases.len(),
        draws.len(),
        unexplained.len(),
        unused.len()
    );
    Ok(unexplained.is_empty() && unused.is_empty())
}

fn draw_all(radv: &Radv, setting: Setting, cases: &[Case]) -> Result<Vec<Draw>> {
    let cases = Vec::from_iter(cases.iter().filter(|it| it.runs_on(setting.gpu, setting.has_ngg)));
    let compiler = &mut Compiler::new();
    let mut compile_all = |split| {
        let compile =
            |case: &&Case| setting.compile(compiler, case, split).context(case.name.clone());
        cases.iter().map(compile).collect::<Result<Vec<Pipeline>>>()
    };
    let pipelines = compile_all(None)?;
    // A shader with a prolog does not cull.
    let split = if setting.culls { Split::Stages } else { Split::StagesPrologAndEpilog };
    let linked = compile_all(Some(split))?;
    let compiled = || cases.iter().zip(&pipelines);
    let jobs = compiled().map(|(case, ours)| radv::job(case, &ours.state, setting.wave_size));
    let streams = radv.draw(setting, &Vec::from_iter(jobs))?;

    let groups = [false, true].map(|is_compute| {
        let is_member = |case: &Case| case.has_plain_state() && case.has("comp") == is_compute;
        cases.iter().zip(&streams).filter(|(case, _)| is_member(case)).map(|it| it.1).collect()
    });
    let survey = Survey::new(&streams, &groups);
    let whole = compiled().zip(&streams).map(|draw| (draw, ""));
    let from_parts = cases.iter().zip(&linked).zip(&streams).map(|draw| (draw, " parts"));
    let draws = whole.chain(from_parts).map(|(((case, pipeline), stream), form)| {
        let runs = |stage| pipeline.shaders.iter().any(|shader| shader.hardware_stage == stage);
        let path = match (runs(HardwareStage::Ngg), runs(HardwareStage::Vertex)) {
            (true, _) => " ngg",
            (_, true) => " legacy",
            _ => "",
        };
        Draw {
            description: format!("{setting}{path}{form} {}", case.name),
            registers: pipeline.register_writes().len(),
            differences: survey.differences(pipeline, stream),
        }
    });
    Ok(draws.collect())
}
