//! Measures how time and memory grow with the size of a shader.

use anyhow::{Result, bail};

use crate::shapes::{Cost, GROWING, Shape};

/// Checks that ten times the shader costs at most fifteen times the time and the memory
#[derive(clap::Args)]
pub struct Args {
    /// Take only the shapes whose names contain this
    #[arg(default_value = "")]
    filter: String,
}

const FACTOR: u32 = 10;
/// The least time counts, as single runs differ by a third.
const RUNS: usize = 5;
const MOST_GROWTH: f64 = 15.0;

pub fn run(args: Args) -> Result<bool> {
    println!("| Shape | Size | Time | Memory | Slowest pass |\n|---|---|---:|---:|---|");
    let mut held = true;
    for shape in GROWING.iter().filter(|shape| shape.name.contains(&args.filter)) {
        let (few, many) = (shape.size, FACTOR * shape.size);
        let (mut small, mut large) = (cost(shape, few)?, cost(shape, many)?);
        for _ in 1..RUNS {
            small.seconds = small.seconds.min(cost(shape, few)?.seconds);
            large.seconds = large.seconds.min(cost(shape, many)?.seconds);
        }
        let time = large.seconds / small.seconds;
        let memory = large.bytes as f64 / small.bytes as f64;
        let (name, pass) = (shape.name, large.slowest_pass);
        println!("| {name} | {few} to {many} | {time:.1}× | {memory:.1}× | {pass} |");
        held &= time <= MOST_GROWTH && memory <= MOST_GROWTH;
    }
    Ok(held)
}

fn cost(shape: &Shape, size: u32) -> Result<Cost> {
    match shape.measure(size)? {
        Cost { error: Some(error), .. } => bail!("{} at {size}: {error}", shape.name),
        cost => Ok(cost),
    }
}
