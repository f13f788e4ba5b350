//! Guards the corpus's instruction total against growth.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wavec::{Abi, Compiler, Gpu, Options, PipelineState};
use wavec_cli::batch;
use wavec_cli::discover::{self, Job};
use wavec_cli::load::ShaderArgs;

/// Fails if the corpus takes more instructions than bench/baseline.json says
#[derive(clap::Args)]
pub struct Args {
    /// What bench/corpus/build has made; the sources that are there are compared
    corpus: PathBuf,
    /// Write the present totals into the baseline instead
    #[arg(long)]
    write: bool,
}

const GPUS: [Gpu; 3] = [Gpu::Gfx900, Gpu::Gfx1030, Gpu::Gfx1100];

/// The figures of one of the corpus's sources.
#[derive(Default, Serialize, Deserialize)]
struct Source {
    /// The pipelines that compile and their instructions, by GPU.
    #[serde(flatten)]
    totals: BTreeMap<String, [u64; 2]>,
}

type Sources = BTreeMap<String, Source>;

pub fn run(args: Args) -> Result<bool> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../bench/baseline.json");
    let now = measure(args.corpus)?;
    if args.write {
        let lines = now
            .iter()
            .map(|(name, source)| Ok(format!("  {name:?}: {}", serde_json::to_string(source)?)));
        fs::write(path, format!("{{\n{}\n}}\n", lines.collect::<Result<Vec<_>>>()?.join(",\n")))?;
        return Ok(true);
    }
    let before: Sources = serde_json::from_slice(&fs::read(path)?)?;
    let mut holds = true;
    for gpu in GPUS.map(|gpu| gpu.to_string()) {
        let [mut old_total, mut new_total] = [0, 0];
        for (name, source) in &now {
            let known = before.get(name).with_context(|| format!("the baseline lacks {name}"))?;
            let [old, new] =
                [known, source].map(|side| side.totals.get(&gpu).copied().unwrap_or_default());
            ensure!(
                old[0] == new[0],
                "{name} on {gpu}: {} pipelines compile, not {}",
                new[0],
                old[0]
            );
            (old_total, new_total) = (old_total + old[1], new_total + new[1]);
        }
        println!(
            "{gpu}: {new_total} instructions in {} sources; the baseline has {old_total}",
            now.len()
        );
        holds &= new_total <= old_total;
    }
    Ok(holds)
}

fn measure(corpus: PathBuf) -> Result<Sources> {
    let jobs = discover::pipelines(&[corpus], true);
    let count = |compiler: &mut Compiler, job: &Job| {
        let shaders = ShaderArgs::default().load(job, Abi::Vulkan)?;
        Ok(GPUS.map(|gpu| {
            let pipeline =
                shaders.compile(compiler, &PipelineState::default(), &Options::new(gpu)).ok()?;
            Some(
                pipeline
                    .shaders
                    .iter()
                    .map(|shader| u64::from(shader.statistics.instructions))
                    .sum::<u64>(),
            )
        }))
    };
    let mut sources = Sources::new();
    batch::for_each(&jobs, None, count, |job, counts| {
        let name = job.name.split('/').next().unwrap_or_default();
        let source = sources.entry(name.into()).or_default();
        for (gpu, count) in GPUS.iter().zip(counts?) {
            let [pipelines, instructions] = source.totals.entry(gpu.to_string()).or_default();
            *pipelines += u64::from(count.is_some());
            *instructions += count.unwrap_or(0);
        }
        Ok(())
    })?;
    Ok(sources)
}
