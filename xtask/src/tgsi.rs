//! Has Mesa print the TGSI of piglit's tests, compiles it, and runs the tests from it.

mod mesa;
mod script;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wavec::{Compiler, PipelineState, StageInput};
use wavec_cli::batch;
use wavec_script::{Options, Status};

use crate::conformance::listed;
use crate::sample::Sample;
use mesa::Shader;

/// Compiles and runs the TGSI that Mesa's softpipe prints for piglit's tests
#[derive(clap::Args)]
pub struct Args {
    /// Tables whose second column is a test's path below piglit's folder
    #[arg(required = true)]
    lists: Vec<PathBuf>,
    /// The folder that holds piglit's bin/shader_runner
    #[arg(long, value_name = "DIR", default_value = "/usr/lib/x86_64-linux-gnu/piglit")]
    piglit: PathBuf,
    #[command(flatten)]
    sample: Sample,
    /// Fail unless this many tests compile, and this many pass
    #[arg(long, num_args = 2, value_names = ["COMPILED", "PASSED"], default_values = ["1", "1"])]
    at_least: Vec<usize>,
    /// Write each test with its TGSI as DIR/NAME.shader_test
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
}

/// Mesa takes longer to start than to print this many tests.
const BATCH: usize = 40;

pub struct Test {
    path: String,
    text: String,
}

enum Outcome {
    Passed,
    /// It compiles, but cannot be run from what Mesa prints, for this reason.
    Compiled(&'static str),
    Failed(String),
}

pub fn run(args: Args) -> Result<bool> {
    let mut tests = Vec::new();
    for list in &args.lists {
        for path in listed(list, &args.piglit).with_context(|| list.display().to_string())? {
            let bytes = fs::read(&path).with_context(|| path.display().to_string())?;
            let path = path.strip_prefix(&args.piglit)?.display().to_string();
            tests.push(Test { path, text: String::from_utf8_lossy(&bytes).into() });
        }
    }
    tests.retain(|test| mesa::can_print(&test.text));
    let tests = args.sample.of(tests);
    let mut printed = Vec::new();
    let batches: Vec<_> = tests.chunks(BATCH).collect();
    let print = |(): &mut (), batch: &&[Test]| mesa::print(&args.piglit, batch);
    batch::for_each(&batches, args.sample.jobs, print, |_, shaders| {
        printed.extend(shaders?);
        Ok(())
    })?;
    let cases: Vec<_> = tests.iter().zip(printed).filter(|case| !case.1.is_empty()).collect();
    println!("Mesa prints TGSI for {} of {} tests", cases.len(), tests.len());
    args.sample.in_each_wave_size(|size| check(&cases, size.lanes(), &args))
}

fn check(cases: &[(&Test, Vec<Shader>)], lanes: u32, args: &Args) -> Result<bool> {
    let mut options = Options::new(args.sample.gpu);
    (options.wave_size, options.verify) = (Some(lanes), true);
    let work = |compiler: &mut Compiler, (test, shaders): &(&Test, Vec<Shader>)| {
        let script = script::with_tgsi(&test.text, shaders);
        if let Some(folder) = &args.keep {
            fs::create_dir_all(folder)?;
            fs::write(folder.join(test.path.replace('/', "_")), &script.text)?;
        }
        let inputs: Vec<_> = shaders.iter().map(|shader| StageInput::tgsi(&shader.text)).collect();
        if let Err(error) = compiler.compile(&inputs, &PipelineState::default(), &options) {
            return Ok(Outcome::Failed(format!("does not compile: {error}")));
        }
        if let Some(obstacle) = script.obstacle {
            return Ok(Outcome::Compiled(obstacle));
        }
        let report = wavec_script::run_text(&script.text, Path::new(&test.path), &options);
        Ok(match report.status {
            Status::Pass => Outcome::Passed,
            status => Outcome::Failed(format!("{}: {}", status.name(), report.message)),
        })
    };
    let (mut passed, mut failed, mut obstacles) = (0, 0, BTreeMap::<_, usize>::new());
    batch::for_each(cases, args.sample.jobs, work, |(test, _), outcome| {
        match outcome.unwrap_or_else(|error| Outcome::Failed(error.to_string())) {
            Outcome::Passed => passed += 1,
            Outcome::Compiled(obstacle) => *obstacles.entry(obstacle).or_default() += 1,
            Outcome::Failed(cause) => {
                println!("wave{lanes} {}: {cause}", test.path);
                failed += 1;
            }
        }
        Ok(())
    })?;
    let (gpu, compiled) = (args.sample.gpu, cases.len() - failed);
    println!(
        "{gpu}, wave{lanes}: {compiled} compile, of which {passed} run and pass; {failed} fail"
    );
    for (obstacle, count) in obstacles {
        println!("  {count} are not run: {obstacle}");
    }
    Ok(failed == 0 && compiled >= args.at_least[0] && passed >= args.at_least[1])
}
