//! Has RADV draw each case on Mesa's DRM shim, through `bench/peer/radv_draw.c`.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use wavec::{PipelineState, Stage};

use super::Setting;
use super::cases::Case;
use super::stream::{self, Stream};

const CLIENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../bench/peer/radv_draw.c");
const STORAGE_BUFFER: u32 = 7;
const VEC4_FORMAT: u32 = 109;

pub struct Radv {
    /// Where `bench/peer/setup --newest` has unpacked Mesa.
    root: PathBuf,
    build: TempDir,
}

impl Radv {
    pub fn new() -> Result<Self> {
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let cache = cache.or_else(|| Some(env::home_dir()?.join(".cache")));
        let root = cache.context("there is no home folder")?.join("newest-mesa");
        ensure!(
            fs::exists(&root)?,
            "{} is missing: run `bench/peer/setup --newest`",
            root.display()
        );
        let build = TempDir::new()?;
        let mut compiler = Command::new("cc");
        compiler.args(["-std=c11", CLIENT, "-lvulkan", "-o"]).arg(build.path().join("radv_draw"));
        let status = compiler.status().context("cannot run cc")?;
        ensure!(status.success(), "radv_draw.c does not build: run `bench/peer/setup`");
        Ok(Self { root, build })
    }

    /// The stream of each of the `jobs`.
    pub fn draw(&self, setting: Setting, jobs: &[Vec<u32>]) -> Result<Vec<Stream>> {
        let mut input = tempfile::tempfile()?;
        input.write_all(&Vec::from_iter(
            jobs.iter().flatten().flat_map(|word| word.to_le_bytes()),
        ))?;
        input.rewind()?;
        let libraries = self.root.join("usr/lib/x86_64-linux-gnu");
        let library = |name: &str| Path::join(&libraries, name);
        let (debug, culling) = match setting {
            Setting { has_ngg: false, .. } => ("nongg", ""),
            Setting { culls: false, .. } => ("nonggc", ""),
            _ => ("", "nggc"),
        };
        let waves = if setting.wave_size == 32 { "pswave32,gewave32" } else { "" };
        let output = Command::new(library("ld-linux-x86-64.so.2"))
            .arg("--library-path")
            .arg(&libraries)
            .arg("--preload")
            .arg(library("libamdgpu_noop_drm_shim.so"))
            .arg(self.build.path().join("radv_draw"))
            .env_clear()
            .env("VK_DRIVER_FILES", self.root.join("usr/share/vulkan/icd.d/radeon_icd.json"))
            .env("VK_LOADER_LAYERS_DISABLE", "*")
            .env("AMDGPU_GPU_ID", setting.chip)
            .env("AMD_COLOR", "0")
            .env("RADV_DEBUG", format!("dumpibs,nocache,noibchaining,{debug}"))
            .env("RADV_PERFTEST", format!("{waves},{culling}"))
            .stdin(input)
            .stdout(Stdio::null())
            .output()
            .context("cannot run Mesa's loader")?;
        let dump = String::from_utf8_lossy(&output.stderr);
        let streams = stream::parse(&dump);
        ensure!(
            output.status.success() && streams.len() == jobs.len(),
            "RADV ends with {} after {} jobs: {}",
            output.status,
            streams.len(),
            dump.lines().last().unwrap_or("")
        );
        Ok(streams)
    }
}

/// The words that `read_job` in `radv_client.h` takes. `state` has nothing left to infer.
pub fn job(case: &Case, state: &PipelineState, wave_size: u32) -> Vec<u32> {
    let mut words = vec![0, 1, 0, 0, case.modules.len() as u32];
    for (stage, code) in &case.modules {
        let (bit, required_size) = match stage {
            Stage::Vertex => (0, 0),
            Stage::TessellationControl => (1, 0),
            Stage::TessellationEvaluation => (2, 0),
            Stage::Geometry => (3, 0),
            Stage::Fragment => (4, 0),
            Stage::Task => (6, wave_size),
            Stage::Mesh => (7, wave_size),
            _ => (5, wave_size),
        };
        words.extend([1 << bit, required_size, 2, u32::from_le_bytes(*b"main"), 0]);
        words.push(code.len() as u32);
        words.extend(code);
    }
    // No push constants, and one set with one binding.
    words.extend([0, 1, 1, 0, STORAGE_BUFFER, 1]);
    words.extend([
        0,
        state.topology.unwrap_or_default() as u32,
        state.patch_control_points.unwrap_or(3),
        state.samples.unwrap_or(1),
        state.view_mask.unwrap_or(0),
        state.dual_source_blending.unwrap_or(false).into(),
    ]);
    // The stride, and one attribute at location 0.
    words.extend([16, 1, 0, VEC4_FORMAT, 0]);
    let targets = state.color_targets.as_deref().unwrap_or_default();
    words.push(targets.len() as u32);
    words.extend(targets.iter().map(|target| target.format.map_or(0, |format| format.0)));
    let flags = [
        case.state.sample_shading,
        state.alpha_to_coverage,
        state.polygons_as_points,
        state.provoking_vertex_last,
        case.has("CAPTURE"),
    ];
    words.extend(flags.map(u32::from));
    let numbered = || (0..).zip(targets);
    words.push(numbered().map(|(at, target)| u32::from(target.blend) << at).sum());
    words.push(numbered().map(|(at, it)| u32::from(!it.write_mask & 0xf) << (4 * at)).sum());
    words[0] = words.len() as u32 - 1;
    words
}
