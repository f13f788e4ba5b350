//! Runs piglit's `shader_runner` on Mesa's Zink, and so on the Vulkan driver.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wavec_cli::batch;

use crate::conformance::{PIGLIT, listed};

/// Runs piglit's tests through Zink; start it with `wavec vulkan -- cargo xtask zink LIST`
#[derive(clap::Args)]
pub struct Args {
    /// A `.tsv` list of piglit's tests
    list: PathBuf,
    /// The folder that holds `bin/shader_runner`
    #[arg(long, value_name = "DIR", default_value = PIGLIT)]
    piglit: PathBuf,
    /// Take only every Nth test
    #[arg(long, default_value = "1", value_name = "N")]
    every: NonZeroUsize,
    /// Tests at a time [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

impl Args {
    fn program(&self, name: &str) -> Command {
        let mut program = Command::new(self.piglit.join("bin").join(name));
        program.env("PIGLIT_SOURCE_DIR", &self.piglit).envs([
            ("PIGLIT_PLATFORM", "surfaceless_egl"),
            ("MESA_LOADER_DRIVER_OVERRIDE", "zink"),
            ("LIBGL_ALWAYS_SOFTWARE", "1"),
            ("MESA_SHADER_CACHE_DISABLE", "true"),
        ]);
        program
    }
}

/// Standard output, then standard error.
fn printed_by(program: &mut Command) -> Result<String> {
    let output = program.output().with_context(|| format!("{program:?}"))?;
    Ok(String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
}

pub fn run(args: Args) -> Result<bool> {
    let tests = listed(&args.list, &args.piglit)?;
    let tests = Vec::from_iter(tests.into_iter().step_by(args.every.get()));
    // Without a word, Mesa takes llvmpipe if Zink does not start.
    let info = printed_by(args.program("glinfo").arg("-auto"))?;
    let renderer = info.lines().find(|line| line.contains("GL_RENDERER")).unwrap_or(&info);
    ensure!(renderer.contains("zink") && renderer.contains("wavec"), "not on wavec: {renderer}");

    let work = |(): &mut (), test: &PathBuf| {
        printed_by(args.program("shader_runner").arg(test).args(["-auto", "-fbo"]))
    };
    let mut passed = 0;
    batch::for_each(&tests, args.jobs, work, |test, printed| {
        let printed = printed?;
        if printed.contains(r#""result": "pass""#) && !printed.contains("wavec: ") {
            passed += 1;
        } else {
            println!("{}:\n{printed}", test.display());
        }
        Ok(())
    })?;
    println!("{renderer}: {passed} of {} pass", tests.len());
    Ok(passed == tests.len())
}
