//! Times linking and loading against compiling the whole pipeline.
//!
//!     cargo bench --package wavec --bench parts -- CORPUS [GPU]

mod corpus;

use std::env;
use std::hint::black_box;
use std::time::Instant;

use corpus::Result;
use wavec::{Compiler, ErrorKind, Key, Options, Part, Pipeline, PipelineState, Split, StageInput};

const MEASURES: [&str; 6] = [
    "Compiling the parts",
    "Linking them",
    "Loading the pipeline from bytes",
    "Loading the parts from bytes",
    "The pipeline's key",
    "Instructions from parts",
];

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1).filter(|argument| argument != "--bench");
    let Some(corpus) = arguments.next() else {
        eprintln!("Nothing is timed without a folder of pipelines.");
        return Ok(());
    };
    let options =
        Options::new(arguments.next().map(|gpu| gpu.parse()).transpose()?.unwrap_or_default());
    let (compiler, mut rows) = (&mut Compiler::new(), Vec::new());
    for modules in corpus::pipelines(&corpus)? {
        let inputs = modules.inputs();
        let Ok(whole) = compiler.compile(&inputs, &PipelineState::default(), &options) else {
            continue;
        };
        match ratios(compiler, &inputs, &whole, &options) {
            Err(error) if error.kind == ErrorKind::Limit => println!("Left out: {error}"),
            ratios => rows.push((inputs.len() > 1, ratios?)),
        }
    }
    let linked = Vec::from_iter(rows.iter().filter(|row| row.0).copied());
    println!(
        "| Against the whole pipeline | All {} | The {} of several stages |",
        rows.len(),
        linked.len()
    );
    println!("|---|---:|---:|");
    for (index, measure) in MEASURES.iter().enumerate() {
        let [all, linked] = [&rows, &linked].map(|rows| {
            (rows.iter().map(|row| row.1[index].ln()).sum::<f64>() / rows.len() as f64).exp()
        });
        println!("| {measure} | {all:.4} | {linked:.4} |");
    }
    Ok(())
}

fn ratios(
    compiler: &mut Compiler,
    inputs: &[StageInput<'_>],
    whole: &Pipeline,
    options: &Options,
) -> std::result::Result<[f64; 6], wavec::Error> {
    let (state, split) = (&PipelineState::default(), Split::StagesPrologAndEpilog);
    let parts = compiler.compile_parts(inputs, state, options, split)?;
    let (parts, bytes) = (Vec::from_iter(&parts), whole.to_bytes());
    let stored_parts = Vec::from_iter(parts.iter().map(|part| part.to_bytes()));
    let instructions = |pipeline: &Pipeline| {
        pipeline.shaders.iter().map(|shader| f64::from(shader.statistics.instructions)).sum::<f64>()
    };
    let compiling = seconds(|| compiler.compile(inputs, state, options));
    Ok([
        seconds(|| compiler.compile_parts(inputs, state, options, split)) / compiling,
        seconds(|| Pipeline::link(&parts, None)) / compiling,
        seconds(|| Pipeline::from_bytes(&bytes)) / compiling,
        seconds(|| Vec::from_iter(stored_parts.iter().map(|bytes| Part::from_bytes(bytes))))
            / compiling,
        seconds(|| Key::of_pipeline(inputs, state, options)) / compiling,
        instructions(&Pipeline::link(&parts, None)?) / instructions(whole),
    ])
}

/// The least of three runs.
fn seconds<T>(mut work: impl FnMut() -> T) -> f64 {
    let once = |_| {
        let start = Instant::now();
        black_box(work());
        start.elapsed().as_secs_f64()
    };
    (0..3).map(once).fold(f64::MAX, f64::min)
}
