//! How files are found and read, judged by what the shaders then compute.

use serde_json::json;
use wavec::Stage;

use crate::{FRAGMENT, Folder, STORE, VERTEX, spirv};

#[test]
fn every_form_of_a_shader_gives_the_same_code() {
    let folder = Folder::new();
    let binary = spirv(Stage::Compute, STORE);
    let big_endian: Vec<u8> =
        binary.chunks(4).flat_map(|word| word.iter().rev().copied()).collect();
    folder.write("a.comp", STORE).write("A.COMP.GLSL", STORE).write("plain.txt", STORE);
    folder.write("windows.comp", format!("\u{feff}{}", STORE.replace('\n', "\r\n")));
    folder.write("latin1.comp", [b"// caf\xe9\n", STORE.as_bytes()].concat());
    folder.write("a.spv", &binary).write("by_content", &binary).write("big.spv", big_endian);
    let code = |input: &str| {
        folder.ok(&format!("compile --emit bin -o out {input}"));
        folder.read("out/comp.bin")
    };
    let expected = code("a.comp");
    for input in [
        "A.COMP.GLSL",
        "--stage Compute plain.txt",
        "windows.comp",
        "latin1.comp",
        "a.spv",
        "by_content",
        "big.spv",
    ] {
        assert_eq!(code(input), expected, "{input}");
    }
}

#[test]
fn bad_files_are_named_with_the_cause() {
    let folder = Folder::new();
    let binary = spirv(Stage::Compute, STORE);
    let utf16: Vec<u8> = STORE.encode_utf16().flat_map(u16::to_le_bytes).collect();
    folder.write("a.vert", VERTEX).write("a.glsl", "#version 450\nvoid main() {}");
    folder.write("empty.spv", "").write("cut.spv", &binary[..99]).write("frag.spv", &binary);
    folder.write("wide.comp", utf16).write("a.amber", "#!amber").write("none/notes.txt", "");
    folder.write("a.spvasm", "OpCapability Shader\nOpNonsense\n");
    std::fs::File::create(folder.path("huge.spv")).unwrap().set_len(257 << 20).unwrap();
    for (inputs, message) in [
        ("a.vert missing.frag", "error: missing.frag: "),
        ("a.glsl", "a.glsl: the stage is unknown"),
        ("empty.spv", "empty.spv: the file is empty"),
        ("cut.spv", "cut.spv: the SPIR-V is cut short"),
        ("frag.spv", "error: frag.spv: "),
        ("wide.comp", "not UTF-16"),
        ("huge.spv", "limit of 256 MiB"),
        ("a.spvasm", "a.spvasm:2: "),
        ("a.amber", "for `wavec run`"),
        ("none", "none: no shaders here"),
    ] {
        folder.refuses(1, &format!("compile {inputs}"), message);
    }
}

#[test]
fn a_folder_of_many_shaders_is_grouped_by_stem() {
    let folder = Folder::new();
    folder.write("s/a.vert", VERTEX).write("s/a.frag", FRAGMENT).write("s/b.frag.glsl", FRAGMENT);
    folder.write("s/c.comp", STORE).write("s/c.comp.spv", "not read");
    folder
        .write("s/common.glsl", "a header")
        .write("s/._a.frag", "junk")
        .write("s/frag.s", "a listing");
    let printed = folder.ok("stats --json s");
    assert_eq!(printed.field("pipeline"), ["a", "b", "c"]);
    assert_eq!(printed.field("form"), ["complete", "fragment_library", "complete"]);
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_not_in_circles() {
    let folder = Folder::new();
    folder.write("real/comp.glsl", STORE).write("tree/notes.txt", "");
    std::os::unix::fs::symlink("../real", folder.path("tree/linked")).unwrap();
    std::os::unix::fs::symlink(".", folder.path("tree/circle")).unwrap();
    assert_eq!(folder.ok("stats --json tree").field("pipeline"), ["linked"]);
}

#[test]
fn macros_and_includes_reach_the_shader() {
    let folder = Folder::new();
    folder.write("a.comp", STORE.replacen('\n', "\n#include <value.h>\n", 1));
    folder.write("lib/value.h", "#define VALUE (ONE + TEN)");
    assert_eq!(
        folder.ok("run --json -I lib -DONE -D TEN=10 a.comp").buffer("result"),
        json!([11, 11, 11, 11])
    );
    folder.refuses(1, "compile a.comp", "a.comp:2: cannot find the included file `value.h`");
}

#[test]
fn specialisation_constants_are_read_as_their_type() {
    let folder = Folder::new();
    let constants = "layout(constant_id = 0) const int count = 1;
        layout(constant_id = 5) const float scale = 1.0;
        layout(constant_id = 6) const bool flip = false;
        #define VALUE int(float(flip ? -count : count) * scale)";
    folder.write("a.comp", STORE.replacen('\n', &format!("\n{constants}\n"), 1));
    let first = |options: &str| {
        folder.ok(&format!("run --json a.comp {options}")).buffer("result")[0].clone()
    };
    assert_eq!(first("--spec 0=-6 --spec 5=2"), -12);
    assert_eq!(first("--spec count=1 --spec count=0x10 --spec scale=1.5 --spec flip=TRUE"), -24);
    assert!(folder.ok("compile a.comp --spec count=4660").out.contains("0x1234"));
    folder.refuses(1, "compile a.comp --spec count=1.5", "`1.5` is no value of type int32");
    folder.refuses(1, "compile a.comp --spec 1=1", "no specialisation constant `1`");
}

#[test]
fn entry_points_are_chosen_by_name() {
    let folder = Folder::new();
    folder.write(
        "a.hlsl",
        "RWStructuredBuffer<uint> result : register(u0);
        [numthreads(1, 1, 1)] void one() { result[0] = 1; }
        [numthreads(1, 1, 1)] void two() { result[0] = 2; }
        float4 place(float4 p : POSITION) : SV_Position { return p; }
        float4 paint() : SV_Target { return 1; }",
    );
    assert_eq!(
        folder.ok("run --json --stage comp --entry two a.hlsl").buffer("result"),
        json!([2])
    );
    assert_eq!(
        folder.ok("stats --json -e vert=place -e frag=paint a.hlsl").field("form"),
        ["complete"]
    );
    folder.refuses(1, "compile -e comp=three a.hlsl", "no function `three`");
    folder.write("a.spv", spirv(Stage::Compute, STORE));
    folder.refuses(1, "compile -e other a.spv", "other");
}

#[test]
fn tgsi_files_tell_their_own_stage_and_their_faults() {
    let vertex = "VERT\nDCL IN[0]\nDCL OUT[0], POSITION\nMOV OUT[0], IN[0]\nEND\n";
    let fragment = "FRAG\nDCL OUT[0], COLOR\nDCL CONST[0][0]\nSQRT OUT[0], CONST[0][0]\nEND\n";
    let folder = Folder::new();
    folder.write("pair/a.tgsi", vertex).write("pair/B.TGSI", fragment.replace('\n', "\r\n"));
    folder.ok("compile --emit bin -o out pair");
    assert_eq!(folder.list("out"), ["frag.bin", "vert.bin"]);
    let listing = folder.ok("compile --source pair/B.TGSI").out;
    assert!(listing.contains("v_sqrt_f32") && listing.contains("SQRT OUT[0]"), "{listing}");

    folder.write("bad.tgsi", fragment.replace("SQRT OUT[0]", "SQRT OUT[1]"));
    let error = folder.exits(1, "compile bad.tgsi").err;
    assert!(error.contains("bad.tgsi:4:6: fragment shader: OUT[1] is not declared"), "{error}");
}
