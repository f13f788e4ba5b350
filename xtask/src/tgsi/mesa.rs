//! Runs piglit's `shader_runner` on softpipe, which prints each shader as NIR and then as TGSI.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use wavec::{ShaderCode, Stage};

use super::Test;

const ENVIRONMENT: [(&str, &str); 7] = [
    ("PIGLIT_PLATFORM", "surfaceless_egl"),
    ("LIBGL_ALWAYS_SOFTWARE", "1"),
    ("GALLIUM_DRIVER", "softpipe"),
    ("SOFTPIPE_DEBUG", "vs,fs,gs,cs"),
    ("MESA_SHADER_CACHE_DISABLE", "true"),
    ("MESA_GL_VERSION_OVERRIDE", "4.5"),
    ("MESA_GLSL_VERSION_OVERRIDE", "450"),
];

pub struct Shader {
    pub stage: Stage,
    pub text: String,
    /// The NIR's declarations, which alone say what name each register has.
    pub variables: Vec<String>,
}

/// softpipe has no tessellation, and takes no SPIR-V.
pub fn can_print(script: &str) -> bool {
    !script.lines().any(|line| line.starts_with("[tessellation") || line.starts_with("SPIRV"))
}

/// The shaders of each test; none if Mesa skips it.
pub fn print(piglit: &Path, tests: &[Test]) -> Result<Vec<Vec<Shader>>> {
    let folder = tempfile::tempdir()?;
    let mut paths = Vec::new();
    for (number, test) in tests.iter().enumerate() {
        // Linking is enough to have the shaders printed.
        let shaders = test.text.split("\n[test]").next().unwrap_or_default();
        paths.push(folder.path().join(format!("{number}.shader_test")));
        fs::write(&paths[number], format!("{shaders}\n[test]\n"))?;
    }
    let mut printed = Vec::new();
    // Some tests end the program, which then starts again after them.
    while printed.len() < tests.len() {
        let runner = piglit.join("bin/shader_runner");
        let output = Command::new(&runner)
            .args(&paths[printed.len()..])
            .args(["-auto", "-fbo", "-report-subtests"])
            .envs(ENVIRONMENT)
            .stdin(Stdio::null())
            .output()
            .with_context(|| runner.display().to_string())?;
        let (log, before) = (String::from_utf8_lossy(&output.stderr), printed.len());
        printed.extend(log.split("PIGLIT TEST:").skip(1).map(shaders));
        if printed.len() == before {
            let results = String::from_utf8_lossy(&output.stdout);
            ensure!(results.contains("\"skip\""), "shader_runner does not start:\n{results}{log}");
            printed.push(Vec::new());
        }
    }
    Ok(printed)
}

/// Mesa's own shaders are in the log too, but have no name that starts with `GLSL`.
fn shaders(log: &str) -> Vec<Shader> {
    let shader = |part: &str| {
        let stage_of = |line: &str| ShaderCode::Tgsi(line).tgsi_stage();
        let mut lines = part.lines().skip_while(|line| !line.starts_with("name: GLSL")).peekable();
        let nir = std::iter::from_fn(|| lines.next_if(|line| stage_of(line).is_none()));
        let variables = nir.filter_map(|line| line.strip_prefix("decl_var ")).map(String::from);
        let variables = variables.collect();
        let stage = stage_of(lines.peek()?)?;
        let mut text = String::new();
        while !text.ends_with(": END\n") {
            text = text + lines.next()? + "\n";
        }
        Some(Shader { stage, text, variables })
    };
    log.split("\nshader: MESA_SHADER_").skip(1).filter_map(shader).collect()
}
