//! Guards the corpus's instruction totals against growth.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use wavec::{Abi, Compiler, Gpu, Options, PipelineState};
use wavec_cli::batch;
use wavec_cli::discover::{self, Job};
use wavec_cli::load::ShaderArgs;

/// Fails if the corpus takes more instructions, or more vector ALU instructions, than bench/baseline.json says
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
    /// By GPU: the pipelines that compile, their instructions, and their vector ALU instructions.
    #[serde(flatten)]
    totals: BTreeMap<String, [u64; 3]>,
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
        let [mut old_total, mut new_total] = [[0; 3]; 2];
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
            (old_total, new_total) = (add(old_total, old), add(new_total, new));
        }
        for (at, what) in [(1, "instructions"), (2, "vector ALU instructions")] {
            let (old, new) = (old_total[at], new_total[at]);
            println!("{gpu}: {new} {what} in {} sources; the baseline has {old}", now.len());
            holds &= new <= old;
        }
    }
    Ok(holds)
}

fn add(a: [u64; 3], b: [u64; 3]) -> [u64; 3] {
    std::array::from_fn(|at| a[at] + b[at])
}

fn measure(corpus: PathBuf) -> Result<Sources> {
    let jobs = discover::pipelines(&[corpus], true);
    let count = |compiler: &mut Compiler, job: &Job| {
        let shaders = ShaderArgs::default().load(job, Abi::Vulkan)?;
        Ok(GPUS.map(|gpu| {
            let pipeline =
                shaders.compile(compiler, &PipelineState::default(), &Options::new(gpu)).ok()?;
            let costs = pipeline.shaders.iter().map(|shader| shader.statistics);
            Some(costs.map(|it| [0, it.instructions, it.valu].map(u64::from)).fold([1, 0, 0], add))
        }))
    };
    let mut sources = Sources::new();
    batch::for_each(&jobs, None, count, |job, counts| {
        let name = job.name.split('/').next().unwrap_or_default();
        let source = sources.entry(name.into()).or_default();
        for (gpu, count) in GPUS.iter().zip(counts?) {
            let total = source.totals.entry(gpu.to_string()).or_default();
            *total = add(*total, count.unwrap_or_default());
        }
        Ok(())
    })?;
    Ok(sources)
}
