//! `wavec compile`.

use std::process::{Command, Stdio};

use serde_json::Value;

use crate::{FRAGMENT, Folder, STORE, VERTEX, has_tool, tool_output};

#[test]
fn the_listing_opens_with_the_cost() {
    let folder = Folder::new();
    folder.write("store.comp", STORE);
    let listing = folder.ok("compile --verify --wave 64 store.comp").out;
    let cost = &folder.ok("stats --json --wave 64 store.comp").json()[0]["shaders"][0];
    let expected = format!(
        "; store: comp for gfx1030, wave64\n; {} instructions in {} bytes",
        cost["instructions"], cost["code_bytes"]
    );
    assert!(listing.starts_with(&expected), "{listing}");
    assert!(listing.contains("buffer_store_dword") && listing.contains("s_endpgm"), "{listing}");
}

#[test]
fn one_pipeline_is_written_into_the_folder_itself() {
    let folder = Folder::new();
    folder.write("p/a.vert", VERTEX).write("p/b.frag", FRAGMENT);
    assert_eq!(folder.ok("compile -o files p/b.frag p/a.vert").out, "");
    assert_eq!(
        folder.list("files"),
        ["frag.bin", "frag.json", "frag.s", "vert.bin", "vert.json", "vert.s"]
    );
    folder.ok("compile --emit bin,ir -o folder p");
    assert_eq!(folder.list("folder"), ["frag.bin", "frag.ir", "vert.bin", "vert.ir"]);
    assert_eq!(folder.read("files/vert.bin"), folder.read("folder/vert.bin"));
    assert!(!folder.read("folder/vert.ir").is_empty());
    let mir = folder.ok("compile --emit mir p").out;
    assert!(mir.starts_with("arguments ") && mir.contains("\n  exp %v"), "{mir}");

    let description: Value = serde_json::from_slice(&folder.read("files/frag.json")).unwrap();
    assert_eq!(description["stages"][0], "frag");
    assert_eq!(description["config"]["hardware_stage"], "pixel");
    assert!(
        description["code_bytes"].as_u64().unwrap() <= folder.read("files/frag.bin").len() as u64
    );
}

#[test]
fn a_batch_gets_a_folder_for_each_pipeline_and_outlives_a_bad_one() {
    let folder = Folder::new();
    folder
        .write("tree/a/comp.glsl", STORE)
        .write("tree/b/comp.spv", "junk")
        .write("tree/c/d/comp.glsl", STORE);
    folder.refuses(1, "compile --emit asm -o out tree", "comp.spv: not SPIR-V");
    assert_eq!(folder.list("out"), ["a/comp.s", "c/d/comp.s"]);
}

#[test]
fn pipelines_of_one_name_do_not_replace_each_other() {
    let folder = Folder::new();
    folder.write("x/p/comp.glsl", STORE).write("y/p/comp.glsl", STORE.replace('7', "8"));
    folder.refuses(1, "compile --emit bin -o both x y", "also named `p`");
    folder.ok("compile --emit bin -o first x");
    assert_eq!(folder.read("both/p/comp.bin"), folder.read("first/p/comp.bin"));
}

#[test]
fn a_failure_leaves_old_output_and_no_litter() {
    let folder = Folder::new();
    folder.write("bad.comp", "#version 450\nvoid main() { x; }").write("good.comp", STORE);
    folder.write("out/comp.s", "old").write("out/comp.bin/in_the_way", "");
    folder.refuses(1, "compile -o out bad.comp", "error: bad.comp:2: 'x': undeclared identifier");
    folder.refuses(1, "compile --emit bin -o out good.comp", "cannot write out");
    folder.refuses(1, "compile -o out good.comp", "cannot write out");
    assert_eq!(folder.list("out"), ["comp.bin/in_the_way", "comp.s"]);
    assert_eq!(folder.read("out/comp.s"), b"old");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_that_replaces_no_file() {
    let folder = Folder::new();
    folder.write("a.comp", STORE).write("out/comp.bin", "old");
    std::os::unix::fs::symlink("/dev/full", folder.path("out/comp.s")).unwrap();
    folder.refuses(1, "compile -o out a.comp", "cannot write out/comp.s: No space left");
    assert_eq!(
        (folder.list("out"), folder.read("out/comp.bin")),
        (vec!["comp.bin".into()], b"old".into())
    );
    let full = std::fs::File::create("/dev/full").unwrap();
    let output = folder.command("stats a.comp").stdout(full).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn the_output_is_the_same_for_any_number_of_threads() {
    let folder = Folder::with_examples();
    assert_eq!(folder.ok("compile -j 1 examples").out, folder.ok("compile -j 4 examples").out);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::with_examples();
    for arguments in [
        "compile examples",
        "stats examples",
        "run examples/histogram.amber",
        "report -o - examples",
        "rga -l",
        "man",
        "completions zsh",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output =
            folder.command(arguments).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{arguments}");
    }
}

#[test]
fn wrong_usage_has_status_2() {
    let folder = Folder::new();
    folder.write("a.comp", STORE);
    for (arguments, message) in [
        ("compile", "give a PATH"),
        ("compile --gpu gfx1O30 a.comp", "gfx1030"),
        ("compile --wave 16 a.comp", "32, 64"),
        ("compile --stage pixels a.comp", "the stages are vert"),
        ("compile --emit bin a.comp", "needs `-o DIR`"),
        ("compile --emit elf a.comp", "needs `-o DIR`"),
        ("compile --abi metal a.comp", "possible values: vulkan"),
        ("stats --repeat 0 a.comp", "--repeat"),
        ("run --backend gcc a.comp", "native, llvm"),
        ("run --image a.png a.amber b.amber", "one script"),
        ("run --spec A=1 a.amber", "for shader files"),
    ] {
        folder.refuses(2, arguments, message);
    }
}

#[test]
fn the_state_file_changes_the_exports() {
    let folder = Folder::with_examples();
    let text = String::from_utf8(folder.read("examples/triangle.json")).unwrap();
    folder.write("saved.json", format!("\u{feff}{}", text.replace('\n', "\r\n")));
    let is_packed = |option: &str| {
        folder.ok(&format!("compile examples/triangle.frag{option}")).out.contains(" compr")
    };
    assert!(is_packed(""));
    assert!(!is_packed(" --state examples/triangle.json") && !is_packed(" --state saved.json"));

    folder.write("typo.json", "{\n\"sampels\": 4}");
    folder.refuses(
        1,
        "compile examples/triangle.frag --state typo.json",
        "typo.json: unknown field `sampels`",
    );
}

#[test]
fn the_manuals_state_file_is_valid() {
    let manual = include_str!("../../../../docs/library.md");
    let state = manual.split("```json").last().unwrap().split("```").next().unwrap();
    let folder = Folder::with_examples();
    folder.write("state.json", state);
    let inputs = "examples/triangle.vert examples/triangle.frag";
    folder.ok(&format!("compile --state state.json -o out {inputs}"));
    let description: Value = serde_json::from_slice(&folder.read("out/frag.json")).unwrap();
    assert_eq!(description["config"]["state"]["topology"], "triangle_strip");
}

#[cfg(unix)]
#[test]
fn a_file_name_stays_inside_its_comment() {
    let folder = Folder::new();
    folder.write("a\ns_trap.comp", STORE);
    assert!(folder.ok("compile a\ns_trap.comp").out.starts_with("; a\\ns_trap: comp"));
}

#[test]
fn llvm_assembles_the_listings_to_the_binaries() {
    if !has_tool("llvm-mc-22", &["--version"]) {
        return;
    }
    let folder = Folder::with_examples();
    let assemble = |listing: &str| {
        let mut command = Command::new("llvm-mc-22");
        command.args([
            "-triple=amdgcn",
            "-mcpu=gfx1030",
            "-mattr=+wavefrontsize64",
            "-filetype=obj",
            "-o",
            "-",
        ]);
        tool_output(command.arg(folder.path(listing)))
    };
    folder.ok("compile --wave 64 --emit bin,asm -o out examples");
    folder.write("all.s", folder.ok("compile --wave 64 examples").out);
    let all = assemble("all.s");
    let binaries: Vec<_> =
        folder.list("out").into_iter().filter(|name| name.ends_with(".bin")).collect();
    assert_eq!(binaries.len(), 7);
    for name in binaries {
        let code = folder.read(&format!("out/{name}"));
        for object in [&assemble(&format!("out/{}", name.replace(".bin", ".s"))), &all] {
            assert!(object.windows(code.len()).any(|part| part == code), "{name}");
        }
    }
}

#[test]
fn opengl_stages_link_by_name() {
    let folder = Folder::new();
    folder
        .write("a.vert", "varying vec2 at; void main() { gl_Position = ftransform(); at = gl_Vertex.xy; }")
        .write("a.frag", "varying vec2 at; uniform sampler2D map; void main() { gl_FragColor = texture2D(map, at); }");
    folder.ok("compile --abi opengl --verify -o out a.vert a.frag");
    let description: Value = serde_json::from_slice(&folder.read("out/frag.json")).unwrap();
    assert_eq!(description["config"]["program"]["textures"][0]["name"], "map");
    assert_eq!(description["config"]["program"]["attributes"][0]["name"], "gl_Vertex");
}

#[test]
fn vertex_input_that_is_given_twice_is_refused() {
    let folder = Folder::new();
    folder.write(
        "a.vert",
        "#version 450\nlayout(location = 0) in vec4 p; void main() { gl_Position = p; }",
    );
    let binding = serde_json::json!({"binding": 1, "stride": 16});
    let attribute =
        serde_json::json!({"location": 0, "binding": 1, "format": "R8G8B8A8_UNORM", "offset": 0});
    for (bindings, attributes, cause) in
        [(2, 1, "vertex binding 1 is given twice"), (1, 2, "vertex input 0 has two attributes")]
    {
        let input = serde_json::json!({"bindings": vec![&binding; bindings], "attributes": vec![&attribute; attributes]});
        let state = serde_json::json!({"version": 1, "vertex_input": input});
        folder.write("s.json", state.to_string()).refuses(
            1,
            "compile a.vert --state s.json",
            cause,
        );
    }
}
