//! `--compare radv`.

use std::process::Command;

use serde_json::Value;

use crate::{Folder, Printed, has_tool, repository, spirv, tool_output};

const SCALED: &str = "#version 450
layout(local_size_x = 64) in;
layout(constant_id = 0) const int STEPS = 1;
layout(binding = 0) buffer Data { float x[]; };
void main() { for (int i = 0; i < STEPS; i++) x[gl_LocalInvocationIndex] = sin(x[gl_LocalInvocationIndex]); }";

fn has_radv() -> bool {
    has_tool("sh", &["-c", "ls /usr/share/vulkan/icd.d/radeon_icd*"])
}

#[test]
fn the_figures_are_those_of_the_peers_own_tool() {
    if !has_radv() {
        return;
    }
    let folder = Folder::new();
    folder.write("tree/a/comp.spv", spirv(wavec::Stage::Compute, SCALED));
    folder.write("tree/b/vert.spv", spirv(wavec::Stage::Vertex, crate::VERTEX));
    for name in ["tree/b/frag.spv", "tree/c/frag.spv"] {
        folder.write(name, spirv(wavec::Stage::Fragment, crate::FRAGMENT));
    }
    let mut tool = Command::new(repository().join("bench/peer/radv-stats"));
    let expected =
        tool_output(tool.args(["--gpu", "gfx1030", "--repeat", "0"]).arg(folder.path("tree")));
    let expected = serde_json::Deserializer::from_slice(&expected).into_iter::<Value>();
    let lines = folder.ok("stats --json --compare radv tree").json();
    assert_eq!(lines.len(), 3);
    for (line, expected) in lines.iter().zip(expected.map(Result::unwrap)) {
        for (at, shader) in expected["shaders"].as_array().unwrap().iter().enumerate() {
            let figures = line["radv"]["shaders"][at].as_object().unwrap();
            figures.iter().for_each(|(name, figure)| assert_eq!(*figure, shader[name], "{name}"));
        }
    }

    let valu = |options: &str| {
        let lines = folder.ok(&format!("stats --json --compare radv tree/a {options}")).json();
        lines[0]["radv"]["shaders"][0]["valu"].as_u64().unwrap()
    };
    assert!(valu("--spec STEPS=4") > valu("--spec STEPS=1"));
    let table = folder.ok("stats --compare radv tree/b").out;
    let compilers = Vec::from_iter(table.lines().map(|row| row.split_whitespace().nth(3).unwrap()));
    assert_eq!(compilers, ["compiler", "wavec", "RADV", "wavec", "RADV"]);
    assert!(folder.ok("stats --csv --compare radv tree/a").out.ends_with(",RADV\n"));
    folder.ok("report --compare radv tree/a");
    let rows = crate::report::details(&folder)["gpus"].take();
    let row = rows.as_array().unwrap().iter().find(|row| row["compiler"].is_string()).unwrap();
    assert_eq!(
        (&row["gpu"]["name"], row["result"]["Ok"][1]["valu"].as_u64()),
        (&"gfx1030".into(), Some(valu("-j1")))
    );
    let other_api = folder.ok("stats --json --compare radv --abi hsa tree/a");
    assert!(
        other_api.json()[0]["radv"]["error"].is_string() && other_api.err.contains("warning: a:")
    );
}

#[test]
fn a_missing_radv_is_named() {
    let mut command = Folder::new().command("stats --compare radv a.comp");
    let printed =
        Printed::from(command.current_dir("/").env("WAVEC_RADV", "/absent.so").output().unwrap());
    assert!(
        printed.status == Some(1) && printed.err.contains("cannot load RADV: /absent.so"),
        "{}",
        printed.err
    );
}

#[test]
fn ray_pipelines_are_compared_stage_by_stage_or_whole() {
    if !has_radv() {
        return;
    }
    let folder = Folder::new();
    let write = |name: &str, text: &str| {
        folder.write(name, format!("#version 460\n#extension GL_EXT_ray_tracing : require\n{text}"))
    };
    write(
        "s/a.rgen",
        "layout(binding = 0) uniform accelerationStructureEXT scene;
        layout(binding = 1) buffer B { float o; };
        layout(location = 0) rayPayloadEXT float p;
        void main() { traceRayEXT(scene, 0, 255, 0, 0, 0, vec3(0), 0, vec3(1), 9, 0); o = p; }",
    );
    let miss = "layout(location = 0) rayPayloadInEXT float p; void main() { p = gl_RayTmaxEXT; }";
    write("s/a.rmiss", miss).write("s/b.rmiss", folder.read("s/a.rmiss"));
    let rows = || {
        let table = folder.ok("stats --csv --compare radv s").out;
        let row = |line: &str| {
            let cells = Vec::from_iter(line.split(','));
            format!("{}{}", if line.ends_with(",RADV") { "RADV " } else { "" }, cells[2])
        };
        Vec::from_iter(table.lines().skip(1).map(row)).join(", ")
    };
    assert_eq!(rows(), "launch, RADV inlined, rgen, rmiss, rmiss-2, traversal");
    write("s/c.rcall", "layout(location = 0) callableDataInEXT float d; void main() { d = 1; }");
    assert_eq!(
        rows(),
        "launch, rgen, RADV rgen, rmiss, RADV rmiss, rmiss-2, RADV rmiss-2, rcall, RADV rcall, \
         traversal, RADV traversal"
    );
}
