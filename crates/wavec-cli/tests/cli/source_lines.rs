//! `compile --source`, and source lines in errors, traces and faults.

use std::process::Command;

use crate::languages::WGSL;
use crate::{Folder, STORE, has_tool, tool_output};

/// Each line that must get code has a constant of its own: 0x1000 and the line's number.
const BODY: &str = "void main() {
    uint x = result[0];
    if (x > 1u)
        result[1] = x ^ 0x1007u;
    else if (x == 0x1008u) result[2] = 1u;
    else
        result[3] = helper(x);
    for (uint i = 0u; i < x; i += 0x100bu) {
        result[i] = 0x100cu;
    }
    do {
        x = result[x] ^ 0x100fu;
    } while (x > 0x1010u);
    switch (x) {
        case 1u: result[5] = 0x1012u; break;
        default: ;
    }
    STORE(0x1015u);
}
";

fn shaders() -> Folder {
    let folder = Folder::new();
    let common = "#include \"lib.h\"\n";
    let glsl =
        format!("#version 450\nlayout(binding = 0) buffer R {{ uint result[]; }};\n{common}");
    let hlsl =
        format!("RWStructuredBuffer<uint> result : register(u0);\n{common}[numthreads(1, 1, 1)]\n");
    folder.write("a.comp", glsl + BODY).write("a.comp.hlsl", hlsl + BODY);
    folder.write(
        "lib.h",
        "#define STORE(v) result[6] = v\nuint helper(uint x) {\n    return x * 0x1003u;\n}\n",
    );
    folder.write("a.wgsl", WGSL.replace("u32(bias)", "0x1006"));
    folder
}

/// The file, line and constant of each instruction that has one of the constants.
fn placed_constants(listing: &str) -> Vec<(String, u32, u32)> {
    let (mut files, mut place, mut found) = (Vec::new(), (0, 0), Vec::new());
    for line in listing.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [".file", _, name] => files.push(name.trim_matches('"').to_owned()),
            [".loc", file, line, "0"] => place = (file.parse().unwrap(), line.parse().unwrap()),
            [";", ..] => {}
            _ => found.extend(line.split_once(" 0x10").and_then(|(_, rest)| {
                let digits = rest.split(',').next().filter(|digits| digits.len() == 2)?;
                Some((files[place.0 - 1].clone(), place.1, u32::from_str_radix(digits, 16).ok()?))
            })),
        }
    }
    found.sort();
    found.dedup();
    found
}

fn assert_lines(listing: &str, file: &str) {
    let mut expected =
        [7, 8, 11, 12, 15, 16, 18, 21].map(|line| (file.to_owned(), line, line)).to_vec();
    expected.push(("lib.h".into(), 3, 3));
    assert_eq!(placed_constants(listing), expected, "{listing}");
    assert!(listing.contains(&format!("; {file}:12: result[i] = 0x100cu;\n")), "{listing}");
}

#[test]
fn each_instruction_follows_its_source_line() {
    let folder = shaders();
    for file in ["a.comp", "a.comp.hlsl"] {
        assert_lines(&folder.ok(&format!("compile --source {file}")).out, file);
    }
    let listing = folder.ok("compile --source a.wgsl").out;
    assert_eq!(placed_constants(&listing), [("a.wgsl".into(), 6, 6)]);
}

#[test]
fn lines_come_from_the_debug_information_of_spirv() {
    if !has_tool("glslangValidator", &["--version"]) {
        return;
    }
    let folder = shaders();
    let source = format!(
        "#version 450\n#extension GL_GOOGLE_include_directive : enable\n#include \"lib.h\"\n\
        layout(binding = 0) buffer R {{ uint result[]; }}; {BODY}"
    );
    for (option, holds_text) in [("-g", true), ("-gVS", true), ("-gV", false)] {
        folder.write("a.comp", &source);
        let arguments = ["-V", option, "a.comp", "-o", "a.spv"];
        tool_output(Command::new("glslangValidator").args(arguments).current_dir(folder.path("")));
        if holds_text {
            folder.write("a.comp", "changed since");
        }
        let listing = folder.ok("compile --source a.spv").out;
        assert!(listing.contains("; a.comp:12: result[i] = 0x100cu;\n"), "{option}: {listing}");
        assert!(placed_constants(&listing).contains(&("a.comp".into(), 21, 21)), "{option}");
    }
}

#[test]
fn a_merged_shader_keeps_its_files_apart() {
    let folder = Folder::new();
    folder.write("a.vert", "#version 450\nlayout(location = 0) out int v;\nvoid main() {\n v = gl_VertexIndex ^ 0x1004; }");
    folder.write(
        "a.geom",
        "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out;\nlayout(location = 0) in int v[];\n\
        void main() {\n gl_Position = vec4(v[0] * 0x1005); EmitVertex(); }",
    );
    let listing = folder.ok("compile --source a.vert a.geom").out;
    assert_eq!(placed_constants(&listing), [("a.geom".into(), 5, 5), ("a.vert".into(), 4, 4)]);
}

#[test]
fn source_lines_never_change_the_code() {
    let folder = shaders();
    let examples = crate::repository().join("examples");
    for input in ["a.comp", "a.comp.hlsl", "a.wgsl", examples.to_str().unwrap()] {
        let code = |option: &[&str]| {
            let listing =
                tool_output(folder.command("compile --gpu gfx803,gfx1100").args(option).arg(input));
            let is_code = |line: &&str| {
                !["; ", "\t.loc", "\t.file"].iter().any(|start| line.starts_with(start))
            };
            String::from_utf8(listing)
                .unwrap()
                .lines()
                .filter(is_code)
                .collect::<Vec<_>>()
                .join("\n")
        };
        assert_eq!(code(&["--source"]), code(&[]), "{input}");
    }
}

#[cfg(unix)]
#[test]
fn llvm_assembles_a_listing_with_any_names_and_text() {
    if !has_tool("llvm-mc-22", &["--version"]) {
        return;
    }
    let folder = Folder::with_examples();
    folder.write(
        "examples/\"a\\\n.err.comp",
        STORE.replace("VALUE; }", "VALUE; } // \x0c\x1b \" /*"),
    );
    folder.write("all.s", folder.ok("compile --source --wave 64 examples").out);
    let mut command = Command::new("llvm-mc-22");
    command.args([
        "-triple=amdgcn",
        "-mcpu=gfx1030",
        "-mattr=+wavefrontsize64",
        "-filetype=obj",
        "-o",
        "-",
    ]);
    assert!(tool_output(command.arg(folder.path("all.s"))).starts_with(b"\x7fELF"));
}

#[test]
fn a_trace_shows_the_values_of_one_lane() {
    let folder = Folder::new();
    folder.write("a.comp", STORE);
    let arguments = "run a.comp -DVALUE=int(gl_GlobalInvocationID.x)*1000 --groups 2 --trace";
    let out = folder.ok(&format!("{arguments} --trace-wave 1 --trace-lane 2")).out;
    assert!(out.starts_with("; wave 1 of 2, lane 2: comp\n"), "{out}");
    assert!(out.contains("; a.comp:7: void main()") && out.contains("\nresult:\n"), "{out}");
    let store = out.lines().find(|line| line.contains("buffer_store")).unwrap();
    assert!(store.contains(&format!("={:#x}", 6000)), "{store}");
    let printed = folder.ok(&format!("{arguments} --json --trace-wave 2"));
    assert_eq!(printed.field("trace"), ["; there is no wave 2: the run launched 2\n"]);
}

#[test]
fn a_fault_and_a_failed_expectation_say_what_happened() {
    let folder = Folder::new();
    let shader = "#version 450
        layout(binding = 0) buffer R { uint result[]; };
        layout(local_size_x = 1) in; shared uint slots[4];
        void main() {
            slots[result[0]] = 1;
            barrier();
            result[0] = slots[1];
        }";
    let script = |first: u32| {
        format!(
            "#!amber\nSHADER compute s GLSL\n{shader}\nEND\nBUFFER b DATA_TYPE uint32 DATA {first} END\n\
            PIPELINE compute p\nATTACH s\nBIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\n\
            RUN p 1 1 1\nEXPECT b IDX 0 EQ 2\n"
        )
    };
    folder.write("a.comp", shader).write("a.amber", script(9999)).write("b.amber", script(1));
    folder.refuses(1, "run a.comp --buffer result=9999", "in a.comp:5: slots[result[0]] = 1;");
    assert!(folder.exits(1, "run a.amber").err.contains("in a.amber:7: slots[result[0]] = 1;"));
    let piglit = format!(
        "[require]\nGLSL >= 4.50\n[compute shader]\n{shader}\n[test]\nssbo 0 4\nssbo 0 subdata int 0 9999\ncompute 1 1 1\n"
    );
    let printed = folder.write("a.shader_test", piglit).exits(1, "run a.shader_test");
    assert!(printed.err.contains("in a.shader_test:8: slots[result[0]] = 1;"), "{}", printed.err);
    assert!(folder.exits(1, "run b.amber").err.contains("expected 2, got 1"));
}

#[test]
fn a_refusal_by_the_compiler_names_the_line() {
    let folder = Folder::new();
    let header = "#version 460\n#extension GL_EXT_spirv_intrinsics : require\nspirv_instruction(id = 291) void odd();";
    folder.write("a.comp", format!("{header}\nvoid main() {{\nodd();\n}}"));
    folder.refuses(1, "compile a.comp", "a.comp:5: ");
}
