//! Executes SPIR-V that glslang did not write, or that spirv-opt rewrote, against known results.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use wavec::Stage;

use crate::{Folder, has_tool, repository, spirv, tool_output};

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found: Vec<_> =
        paths.filter(|path| path.extension().is_some_and(|e| e == extension)).collect();
    assert!(!found.is_empty(), "{}", folder.display());
    found
}

fn all_pass(folder: &Folder, count: usize) {
    for wave in [32, 64] {
        let printed = folder.ok(&format!("run --json --verify --wave {wave} ."));
        assert_eq!(printed.field("status"), vec!["pass"; count]);
    }
}

/// The script with each GLSL shader replaced by a file that `spirv-opt -O` made of it.
fn optimised(script: &str, name: &str, folder: &Folder) -> String {
    let (mut result, mut lines) = (String::new(), script.lines());
    while let Some(line) = lines.next() {
        let ["SHADER", stage, shader, "GLSL", ..] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            result += &format!("{line}\n");
            continue;
        };
        let text: Vec<_> = lines.by_ref().take_while(|line| line.trim() != "END").collect();
        let file = format!("{name}-{shader}.spv");
        let known = Stage::ALL.iter().find(|known| known.to_string() == stage).unwrap();
        folder.write("in.spv", spirv(*known, &text.join("\n")));
        let mut command = Command::new("spirv-opt");
        tool_output(
            command
                .args(["-O", "--scalar-block-layout", "in.spv", "-o", &file])
                .current_dir(folder.path("")),
        );
        result += &format!("SHADER {stage} {shader} SPIRV-BIN FILE \"{file}\"\n");
    }
    result
}

#[test]
fn the_pitfalls_pass_after_spirv_opt() {
    if !has_tool("spirv-opt", &["--version"]) {
        return;
    }
    let folder = Folder::new();
    let pitfalls = repository().join("tests/pitfalls");
    let scripts = ["compute", "graphics"].map(|kind| files(&pitfalls.join(kind), "amber")).concat();
    for path in &scripts {
        let name = path.file_name().unwrap().to_str().unwrap();
        folder.write(name, optimised(&fs::read_to_string(path).unwrap(), name, &folder));
    }
    all_pass(&folder, scripts.len());
}

/// Runs `NAME-STAGE.spv` as slang/common.h describes.
fn slang_script(name: &str, is_draw: bool, expected: &str) -> String {
    let (shaders, pipeline, commands) = if is_draw {
        (
            format!(
                "SHADER vertex vs SPIRV-BIN FILE \"{name}-vertex.spv\"
                SHADER fragment fs SPIRV-BIN FILE \"{name}-fragment.spv\"
                BUFFER output FORMAT R32_UINT"
            ),
            "graphics p\nATTACH vs\nATTACH fs\nFRAMEBUFFER_SIZE 8 4\nBIND BUFFER output AS color LOCATION 0",
            "CLEAR p\nRUN p DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT 3",
        )
    } else {
        (
            format!(
                "SHADER compute cs SPIRV-BIN FILE \"{name}-compute.spv\"
                BUFFER output DATA_TYPE uint32 SIZE 32 FILL 0"
            ),
            "compute p\nATTACH cs\nBIND BUFFER output AS storage DESCRIPTOR_SET 0 BINDING 1",
            "RUN p 1 1 1",
        )
    };
    format!(
        "#!amber
        {shaders}
        BUFFER input DATA_TYPE uint32 SIZE 64 SERIES_FROM 12345 INC_BY 1000003
        PIPELINE {pipeline}
        BIND BUFFER input AS storage DESCRIPTOR_SET 0 BINDING 0
        END
        {commands}
        EXPECT output IDX 0 EQ {expected}\n"
    )
}

#[test]
fn slang_shaders_give_their_results() {
    if !has_tool("python3", &["-c", "import importlib.metadata as m; m.version('slangpy')"]) {
        return;
    }
    let folder = Folder::new();
    let sources = files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/slang"), "slang");
    let levels = [["-O0", "-g2"], ["-O2", "-g0"]];
    for (path, level) in sources.iter().flat_map(|path| levels.map(|level| (path, level))) {
        let text = fs::read_to_string(path).unwrap();
        let name = format!("{}{}", path.file_stem().unwrap().display(), level[0]);
        let is_draw = text.contains("[shader(\"fragment\")]");
        let entries: &[_] = if is_draw {
            &[("vertex", "vert"), ("fragment", "frag")]
        } else {
            &[("compute", "main")]
        };
        for (stage, entry) in entries {
            let mut command = Command::new("python3");
            command.arg(repository().join(".ci/slangc")).arg(path).args(level);
            command.args(["-target", "spirv", "-entry", entry, "-stage", stage, "-o"]);
            tool_output(command.arg(folder.path(format!("{name}-{stage}.spv"))));
        }
        let expected: String =
            text.lines().filter_map(|line| line.strip_prefix("// expect:")).collect();
        assert_eq!(expected.split_whitespace().count(), 32);
        folder.write(format!("{name}.amber"), slang_script(&name, is_draw, &expected));
    }
    all_pass(&folder, sources.len() * levels.len());
}
