//! GLSL and HLSL to SPIR-V.
#![cfg(feature = "glsl")]

use std::fs;
use std::path::PathBuf;

use wavec_source::{Language, SourceOptions, Stage, to_spirv};

const STORE: &str = "layout(binding = 0) buffer B { uint v; };\nvoid main() { v = VALUE; }\n";

fn compute(path: impl Into<PathBuf>) -> SourceOptions {
    SourceOptions::new(Language::Glsl, Stage::Compute, path)
}

fn storing(value: &str) -> Vec<u32> {
    to_spirv(&format!("#version 450\n{}", STORE.replace("VALUE", value)), &compute("a.comp"))
        .unwrap()
}

fn error(text: &str, options: &SourceOptions) -> String {
    to_spirv(text, options).unwrap_err().to_string()
}

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

#[test]
fn writes_the_version_asked_for() {
    let mut options = compute("a.comp");
    for minor in 0..=6 {
        options.spirv_version = (1, minor);
        let words = to_spirv("#version 450\nvoid main() {}", &options).unwrap();
        assert_eq!(words[..2], [0x0723_0203, 0x1_0000 | u32::from(minor) << 8]);
    }
    options.spirv_version = (1, 7);
    assert_eq!(error("#version 450\n", &options), "a.comp: there is no SPIR-V 1.7");
}

#[test]
fn saved_forms_give_the_same_words() {
    let text =
        format!("/* caf\u{e9}\n#version 100\n*/\n#version 450\n#define VALUE \\\n 7u\n{STORE}");
    for saved in [format!("\u{feff}{text}"), text.replace('\n', "\r\n"), text.replace('\n', "\r")] {
        assert_eq!(to_spirv(&saved, &compute("a.comp")).unwrap(), storing("7u"));
    }
}

#[test]
fn the_last_define_holds() {
    let mut options = compute("a.comp");
    options.defines = vec![("VALUE".into(), "1u".into()), ("VALUE".into(), "2u".into())];
    assert_eq!(to_spirv(&format!("#version 450\n{STORE}"), &options).unwrap(), storing("2u"));
    options.defines = vec![("A".into(), "1\nvoid f() {}".into())];
    assert!(error("#version 450\n", &options).contains("cannot define the macro \"A\""));
}

#[test]
fn includes_are_found_beside_the_includer_then_in_the_folders() {
    let root = folder(&[
        ("sub/\u{e4}.h", "\u{feff}#pragma once\r\n#include \"b.h\"\r\nconst uint a = b + 1u;"),
        ("sub/b.h", "#include <c.h>\nconst uint b = c + 10u;\n"),
        ("lib/b.h", "#error the wrong file\n"),
        ("lib/c.h", "const uint c = 12300u;\n"),
    ]);
    let mut options = compute(root.path().join("a.comp"));
    options.include_dirs.push(root.path().join("lib"));
    options.defines.push(("VALUE".into(), "a".into()));
    for version in ["450", "310 es"] {
        let text = format!(
            "#version {version}\n#include \"sub/\u{e4}.h\"\n#include \"sub/../sub/\u{e4}.h\"\n{STORE}"
        );
        assert!(to_spirv(&text, &options).unwrap().contains(&12311));
    }
}

#[test]
fn includes_are_found_in_memory() {
    let mut options = compute("scripts/a.amber");
    options.virtual_files = vec![
        ("lib/a.h".into(), "#include \"./b.h\"".into()),
        ("lib/b.h".into(), "#include \"../c.h\"".into()),
        ("c.h".into(), "#define VALUE 54321u".into()),
    ];
    let text = format!("#version 450\n#include \"lib/a.h\"\n{STORE}");
    assert!(to_spirv(&text, &options).unwrap().contains(&54321));
}

#[test]
fn errors_name_file_and_line() {
    let root = folder(&[
        ("bad.h", "\n\nint x = y;\n"),
        ("good.h", "\n\n\n\n"),
        ("loop.h", "#include \"loop.h\"\n#include \"loop.h\"\n"),
    ]);
    let options = compute(root.path().join("a.comp"));
    for (text, expected) in [
        ("#version 450\n\nvoid main() { x; }", "a.comp:3: 'x': undeclared identifier"),
        (
            "// c\n#version 450\n#include \"good.h\"\nvoid main() { x; }",
            "a.comp:4: 'x': undeclared",
        ),
        ("#version 450\nint z = x;\n#include \"good.h\"\n", "a.comp:2: 'x': undeclared"),
        ("#version 450\n#include \"bad.h\"\n", "bad.h:3: 'y': undeclared identifier"),
        ("#version 450\n\n#include \"no.h\"\n", "a.comp:3: cannot find the included file `no.h`"),
        ("#version 450\n#include \"loop.h\"\n", "loop.h:1: includes nest more than 64 deep"),
        ("#version 450\n\nint \u{e9};", "a.comp:3: "),
        ("#version 450\n", "a.comp: Linking compute stage: Missing entry point"),
        ("#version 120\n", "a.comp: this `#version` is not for Vulkan"),
        ("void main() {}", "a.comp: GLSL must begin with a `#version` line"),
        ("#\0v\0", "a.comp: the text holds a NUL byte"),
    ] {
        let message = error(text, &options);
        assert!(message.contains(expected), "{text:?} gave {message:?}");
    }
}

#[test]
fn hlsl_starts_at_the_chosen_function() {
    let root = folder(&[("value.hlsli", "static const uint value = 4242;\n")]);
    let text = "#include \"value.hlsli\"\nRWStructuredBuffer<uint> b : register(u0);\n\
                [numthreads(8, 1, 1)] void fill(uint3 id : SV_DispatchThreadID) { b[id.x] = value; }";
    let mut options =
        SourceOptions::new(Language::Hlsl, Stage::Compute, root.path().join("a.hlsl"));
    assert!(error(text, &options).ends_with("there is no function `main`"));
    options.entry_point = Some("fill".into());
    assert!(to_spirv(text, &options).unwrap().contains(&4242));
    assert!(error(&text.replace("= value", "= other"), &options).contains("a.hlsl:3: 'other'"));
}

#[test]
fn includes_that_double_are_refused() {
    let mut options = compute("a.comp");
    for level in 0..40 {
        let text = format!("#include \"{}.h\"\n", level + 1).repeat(2);
        options.virtual_files.push((format!("{level}.h").into(), text));
    }
    options.virtual_files.push(("40.h".into(), "\n".into()));
    let message = error("#version 450\n#include \"0.h\"\n", &options);
    assert!(message.contains("runs more than 10000 times"), "{message}");
}

#[test]
fn deep_code_needs_no_deep_stack() {
    let work = || {
        assert!(storing(&format!("v{}", " + v".repeat(10_000))).len() > 50_000);
        let nest =
            format!("#version 450\nvoid main() {}{}", "{".repeat(20_000), "}".repeat(20_000));
        assert!(error(&nest, &compute("a.comp")).contains("nested too deeply"));
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(work).unwrap().join().unwrap();
}

#[test]
fn a_workgroup_size_by_ids_is_kept_with_source_lines() {
    let mut options = compute("a.comp");
    (options.spirv_version, options.source_lines) = ((1, 6), true);
    let text = "#version 450\nlayout(local_size_x_id = 0) in; void main() {} // kept";
    let words = to_spirv(text, &options).unwrap();
    let execution_mode_id = 6 << 16 | 331;
    assert!(words.contains(&execution_mode_id));
    let bytes = Vec::from_iter(words.into_iter().flat_map(u32::to_le_bytes));
    assert!(String::from_utf8_lossy(&bytes).contains("// kept"));
}
