//! What goes wrong in daily use: closed pipes, stray files, and text as it is saved.

use wavec::Stage;

use crate::{Folder, STORE, spirv};

#[test]
fn a_closed_pipe_hides_no_failure() {
    let folder = Folder::with_examples();
    folder.write("bad.amber", "#!amber\nBUFFER b DATA_TYPE int32 DATA 1 END\nEXPECT b IDX 0 EQ 2");
    for arguments in ["stats examples --max-vgprs 8", "run examples/histogram.amber bad.amber"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(arguments).stdout(writer).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{arguments}");
    }
}

#[test]
fn a_pragma_within_a_condition_sets_no_stage() {
    let folder = Folder::new();
    let text = "#version 450\n#if 0\n#pragma shader_stage(vertex)\n#endif\nvoid main() {}";
    folder.write("a.frag", text).write("a.glsl", text);
    assert_eq!(folder.ok("stats --json a.frag").json()[0]["shaders"][0]["stages"][0], "frag");
    folder.refuses(1, "stats a.glsl", "--stage");
}

#[test]
fn errors_in_text_name_their_cause() {
    let folder = Folder::new();
    let utf16: Vec<u8> = "#!amber\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for name in ["a.amber", "a.vkscript", "a.shader_test"] {
        assert!(folder.write(name, &utf16).exits(1, &format!("run {name}")).err.contains("UTF-16"));
        assert!(folder.write(name, "\n").exits(1, &format!("run {name}")).err.contains("is empty"));
    }
    folder.write("a.vkscript", "[vertex data]\n\"\" 0/R8G8_SNORM\n1 2");
    assert!(folder.exits(1, "run a.vkscript").err.contains("found `\"\"`"));
    folder.write("a.comp", STORE.replace("void main", "void\u{a0}main"));
    folder.refuses(1, "stats a.comp", "U+00A0");
    folder.write("a.comp", STORE.replace("= VALUE;", "= int(1.0hf);"));
    folder.refuses(1, "stats a.comp", "GL_EXT_shader_explicit_arithmetic_types");
}

#[test]
fn a_module_runs_under_any_name_unless_it_is_cut_short() {
    let (folder, module) = (Folder::new(), spirv(Stage::Compute, STORE));
    folder.write("whole.bin", &module).write("cut.spv", &module[..module.len() - 4]);
    assert_eq!(folder.ok("run --json whole.bin").buffer("result")[0], 7);
    folder.refuses(1, "stats cut.spv", "ends within a function");
}

#[test]
fn a_new_pipeline_that_does_not_compile_fails_the_diff() {
    let folder = Folder::new();
    folder.write("d/a.comp", STORE).write("d/b.comp", STORE);
    folder.write("old.json", folder.ok("stats --json d").out).write("d/1. c.comp", "#version 450");
    folder.write("new.json", folder.exits(1, "stats --json d").out);
    let printed = folder.exits(1, "diff old.json new.json --markdown --fail-above 2");
    assert!(printed.out.contains("- 1\\. c: "), "{}", printed.out);
}

#[test]
fn outputs_spare_the_inputs_and_get_their_folders() {
    let folder = Folder::new();
    folder.write("a:b;=c.comp", STORE);
    folder.refuses(2, "report a:b;=c.comp -o a:b;=c.comp", "would replace");
    folder.ok("compile a:b;=c.comp -o out --depfile deps/a.d");
    assert!(folder.read("deps/a.d").ends_with(b": a\\:b;=c.comp\n"));
    assert!(folder.ok("stats --csv a:b;=c.comp").out.contains("\n\"a:b;=c\","));
}

#[test]
fn rga_takes_assembly_and_the_optional_stages() {
    let folder = Folder::with_examples();
    let geometry = "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out;
        void main() { gl_Position = vec4(1); EmitVertex(); }";
    let mesh = "#version 460\n#extension GL_EXT_mesh_shader : require
        layout(points, max_vertices = 1, max_primitives = 1) out;
        void main() { SetMeshOutputsEXT(0, 0); }";
    let assembly = "OpCapability Shader\nOpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\"\nOpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid\n%type = OpTypeFunction %void
        %main = OpFunction %void None %type\n%entry = OpLabel\nOpReturn\nOpFunctionEnd";
    folder.write("g", geometry).write("m", mesh).write("c", assembly);
    for (inputs, stage) in [
        ("--vert examples/triangle.vert --geom g", "geom"),
        ("--mesh m", "mesh"),
        ("-s vk-spv-txt-offline --comp c", "comp"),
    ] {
        folder.ok(&format!("rga -c gfx1100 --isa out/isa.txt {inputs}"));
        let listing = folder.read(&format!("out/gfx1100_isa_{stage}.txt"));
        assert!(String::from_utf8(listing).unwrap().contains("s_endpgm"), "{stage}");
    }
}
