//! `wavec gpus`: the GPUs and the names that `--gpu` takes.

use anyhow::Result;
use serde::Serialize;
use wavec_isa::{Gpu, WaveSize};

use crate::output;

/// List the GPUs with their code names and products
#[derive(clap::Args)]
pub struct Args {
    /// Print a line of JSON for each GPU instead of a table
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Record {
    gpu: &'static str,
    generation: &'static str,
    architecture: &'static str,
    wave_sizes: Vec<u32>,
    vgprs_per_simd: u32,
    max_waves_per_simd: u32,
    code_names: Vec<&'static str>,
    products: Vec<&'static str>,
}

impl Record {
    fn new(gpu: Gpu) -> Self {
        Self {
            gpu: gpu.name(),
            generation: gpu.generation().name(),
            architecture: gpu.generation().architecture(),
            wave_sizes: gpu.wave_sizes().iter().map(|size| size.lanes()).collect(),
            vgprs_per_simd: gpu.physical_vgprs(WaveSize::Wave64),
            max_waves_per_simd: gpu.max_waves_per_simd(),
            code_names: gpu.code_names().collect(),
            products: gpu.products().collect(),
        }
    }
}

pub fn run(args: Args) -> Result<bool> {
    if !args.json {
        print_row(["GPU", "generation", "family", "waves", "code names; products"])?;
    }
    for record in Gpu::ALL.iter().copied().map(Record::new) {
        if args.json {
            output::print_json_line(&record)?;
            continue;
        }
        let waves: Vec<String> = record.wave_sizes.iter().map(u32::to_string).collect();
        let names = [record.code_names.join(" "), record.products.join(" ")].join("; ");
        let names = names.trim_end_matches("; ");
        print_row([record.gpu, record.generation, record.architecture, &waves.join(","), names])?;
    }
    Ok(true)
}

fn print_row([gpu, generation, family, waves, names]: [&str; 5]) -> Result<()> {
    let row = format!("{gpu:8} {generation:11} {family:9} {waves:6} {names}");
    output::print(&format!("{}\n", row.trim_end()))
}
