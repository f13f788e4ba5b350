//! The cycles of machine code by `llvm-mca`, whose latencies our scheduler does not know.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wavec_isa::{Gpu, Target, WaveSize};

use super::figures::Line;

/// Runs each shader's instructions once, from the first to the last, without taking a branch.
pub fn time(lines: &mut [Line], gpu: Gpu) -> Result<()> {
    for wave_size in [WaveSize::Wave32, WaveSize::Wave64] {
        let target = Target { gpu, wave_size };
        let shaders = lines.iter_mut().flat_map(|line| &mut line.shaders);
        let mut shaders = Vec::from_iter(shaders.filter(|it| it.wave_size == wave_size.lanes()));
        // It needs memory for all its input at once.
        for batch in shaders.chunks_mut(64) {
            let codes = Vec::from_iter(batch.iter().map(|shader| &*shader.code));
            let totals = total_cycles(&codes, target)?;
            ensure!(totals.len() == batch.len(), "llvm-mca has passed over a shader");
            batch.iter_mut().zip(totals).for_each(|(shader, total)| shader.cycles = total);
        }
    }
    Ok(())
}

/// NaN for a shader on which it crashes.
fn total_cycles(shaders: &[&[u32]], target: Target) -> Result<Vec<f64>> {
    let mut text = String::new();
    for code in shaders {
        let listing = wavec_isa::listing(target, code, code.len());
        text.extend(["; LLVM-MCA-BEGIN\n", &listing, "; LLVM-MCA-END\n"]);
    }
    let input = tempfile::NamedTempFile::new()?;
    fs::write(&input, text)?;
    let mut mca = Command::new("llvm-mca-22");
    mca.args(["-mtriple=amdgcn", "-iterations=1", "-all-views=false", "-summary-view"]);
    mca.arg(format!("-mcpu={}", target.gpu)).arg(input.path());
    mca.arg(format!("-mattr=+wavefrontsize{}", target.wave_size.lanes()));
    let output = mca.output().context("cannot start llvm-mca-22; Debian has it in llvm-22")?;
    if output.status.code().is_none() {
        if shaders.len() == 1 {
            return Ok(vec![f64::NAN]);
        }
        let (first, second) = shaders.split_at(shaders.len() / 2);
        return Ok([total_cycles(first, target)?, total_cycles(second, target)?].concat());
    }
    ensure!(output.status.success(), "llvm-mca: {}", String::from_utf8_lossy(&output.stderr));
    let summary = String::from_utf8(output.stdout)?;
    let totals = summary.lines().filter_map(|line| line.strip_prefix("Total Cycles:"));
    totals.map(|total| total.trim().parse().context("llvm-mca gives no number")).collect()
}
