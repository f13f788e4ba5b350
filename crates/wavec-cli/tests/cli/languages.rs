//! WGSL, the ways to tell a stage, standard input and depfiles.

use std::fs::File;

use serde_json::json;
use wavec::Stage;

use crate::{FRAGMENT, Folder, Printed, STORE, VERTEX, spirv};

pub const WGSL: &str = "override scale: u32 = 2;
@id(7) override bias: f32 = 0;
@group(0) @binding(0) var<storage, read_write> result: array<u32>;
@compute @workgroup_size(4)
fn fill(@builtin(global_invocation_id) id: vec3u) {
    result[id.x] = id.x * scale + u32(bias);
}
";
const WGSL_DRAW: &str =
    "@vertex fn place(@builtin(vertex_index) i: u32) -> @builtin(position) vec4f {
    return vec4f(f32(i & 1) * 4 - 1, f32(i & 2) * 2 - 1, 0, 1);
}
@fragment fn paint() -> @location(0) vec4f { return vec4f(1, 0, 1, 1); }
";

#[test]
fn wgsl_runs_with_its_overrides() {
    let folder = Folder::new();
    folder.write("a.wgsl", WGSL);
    assert_eq!(folder.ok("run --json a.wgsl").buffer("result"), json!([0, 2, 4, 6]));
    for options in ["--spec scale=3 --spec 7=1.5", "--spec scale=0x3 --spec bias=1"] {
        let printed = folder.ok(&format!("run --json a.wgsl {options}"));
        assert_eq!(printed.buffer("result"), json!([1, 4, 7, 10]));
    }
    folder.refuses(1, "compile a.wgsl --spec size=1", "there is no override `size`");
    folder.write("typo.wgsl", WGSL.replace("* scale", "* skale"));
    folder.refuses(1, "compile typo.wgsl", "error: typo.wgsl:6: ");
    folder.write("invalid.wgsl", WGSL.replace("read_write", "read"));
    folder.refuses(1, "compile invalid.wgsl", "error: invalid.wgsl:6: ");
}

#[test]
fn the_entry_points_of_a_module_form_its_pipeline() {
    let folder = Folder::new();
    folder.write("s/draw.wgsl", WGSL_DRAW).write("s/fill.wgsl", WGSL);
    folder.write("s/library.wgsl", "fn one() -> f32 { return 1; }");
    let printed = folder.ok("stats --json s");
    assert_eq!(printed.field("pipeline"), ["draw", "fill"]);
    assert_eq!(printed.field("form"), ["complete", "complete"]);
    folder.ok("run s/draw.wgsl --size 2x2 --image out.png");
    assert_eq!(crate::run::picture(&folder, "out.png").1, [[255, 0, 255, 255]; 4]);

    folder.write("all.wgsl", [WGSL, WGSL_DRAW].concat());
    assert_eq!(folder.ok("stats --json all.wgsl").field("pipeline"), ["all", "all.fill"]);
    folder.refuses(1, "compile all.wgsl -e main", "no entry point `main`, only: fill");
    folder.refuses(1, "compile s/library.wgsl", "there is no entry point");
    assert_eq!(folder.ok("stats --json all.wgsl -e paint").field("form"), ["fragment_library"]);
    assert_eq!(folder.ok("run --json all.wgsl --stage comp").buffer("result")[1], 2);
}

#[test]
fn the_stage_comes_from_the_name_or_a_pragma() {
    let folder = Folder::new();
    let with_pragma = |text: &str, name| {
        text.replace("#version 450", &format!("#version 450\n#pragma shader_stage({name})"))
    };
    let hlsl = "float4 main() : SV_Target { return 1; }";
    folder.write("a.fs", FRAGMENT).write("a.FSH", FRAGMENT).write("a.ps.hlsl", hlsl);
    folder.write("a.glsl", with_pragma(FRAGMENT, "fragment"));
    folder.write(
        "a.hlsl",
        format!("/*\n#pragma shader_stage(vertex)\n*/ #pragma shader_stage( fragment )\n{hlsl}"),
    );
    for name in ["a.fs", "a.FSH", "a.ps.hlsl", "a.glsl", "a.hlsl"] {
        assert_eq!(folder.ok(&format!("stats --json {name}")).field("form"), ["fragment_library"]);
    }
    folder.write("p/first.glsl", with_pragma(VERTEX, "vertex")).write("p/second.fs", FRAGMENT);
    folder.write("p/Program.cs", "class Program {}").write("p/common.glsl", "float x;");
    assert_eq!(folder.ok("stats --json p").field("form"), ["complete"]);
    folder.write("b.glsl", with_pragma(STORE, "pixel"));
    folder.refuses(1, "compile b.glsl", "b.glsl:2: `pixel` is no shader stage");
}

#[test]
fn standard_input_is_a_file() {
    let folder = Folder::new();
    let piped = |content: &[u8], arguments: &str| {
        let input = File::open(folder.write("input", content).path("input")).unwrap();
        Printed::from(folder.command(arguments).stdin(input).output().unwrap())
    };
    let binary = spirv(Stage::Compute, STORE);
    assert_eq!(
        piped(&binary, "stats --json --gpu gfx900,gfx1100 -").field("pipeline"),
        ["stdin"; 2]
    );
    assert_eq!(piped(STORE.as_bytes(), "run --json --stage comp -").buffer("result")[0], 7);
    assert_eq!(piped(WGSL.as_bytes(), "run --json -x wgsl -").buffer("result")[3], 6);
    assert!(piped(b"#version 450\nx", "compile --stage comp -").err.starts_with("error: <stdin>:"));
    assert!(piped(b"", "compile -").err.contains("<stdin>: the file is empty"));
}

#[test]
fn a_depfile_names_every_file_that_was_read() {
    let folder = Folder::new();
    folder.write("a.comp", STORE.replacen('\n', "\n#include \"my $lib/a#.h\"\n", 1));
    folder.write("my $lib/a#.h", "#include \"b.h\"\n#include \"b.h\"").write("my $lib/b.h", "");
    folder.write("state.json", "{}");
    folder.ok("compile a.comp --emit bin,asm -o out --depfile a.d --state state.json");
    assert_eq!(
        String::from_utf8(folder.read("a.d")).unwrap(),
        "out/comp.bin out/comp.s: a.comp my\\ $$lib/a\\#.h my\\ $$lib/b.h state.json\n"
    );
    folder.refuses(2, "compile a.comp --depfile a.d", "--output");
}

#[test]
fn every_language_is_read_as_people_save_it() {
    let folder = Folder::new();
    let hlsl = "RWStructuredBuffer<uint> result : register(u0);\n[numthreads(1, 1, 1)]\nvoid main() {\n    result[0] = 5;\n}\n";
    let assembly = "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"\n\
        OpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n%type = OpTypeFunction %void\n\
        %main = OpFunction %void None %type\n%entry = OpLabel\nOpReturn\nOpFunctionEnd\n";
    for (extension, comment, text) in [
        ("comp", "//", STORE),
        ("comp.hlsl", "//", hlsl),
        ("wgsl", "//", WGSL),
        ("spvasm", ";", assembly),
    ] {
        let listing = |name: &str, content: &[u8]| {
            let out = folder.write(name, content).ok(&format!("compile --source {name}")).out;
            out.replace(name, "FILE").split_once(':').unwrap().1.to_owned()
        };
        let clean = listing(&format!("a.{extension}"), format!("{comment}\n{text}").as_bytes());
        for line_end in ["\r\n", "\r"] {
            let saved = format!("\u{feff}{comment} größer 大\n{}", text.trim_end());
            let saved = saved.replace('\n', line_end).replace("    ", "\t");
            let name = format!("é大.{}", extension.to_uppercase());
            assert_eq!(listing(&name, saved.as_bytes()), clean, "{extension}");
        }
        let name = format!("b.{extension}");
        let wide: Vec<u8> =
            format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (content, message) in
            [(&wide[..], "not UTF-16"), ("\u{feff}\r\n".as_bytes(), "is empty")]
        {
            folder.write(&name, content).refuses(1, &format!("compile {name}"), message);
        }
        folder.write(&name, &text[..text.len() - 12]).refuses(1, &format!("compile {name}"), &name);
    }
}
