//! The C API, through C programs. `client.c` is that of the first release, and never changes.
#![cfg(target_os = "linux")]

mod drivers;
mod example;
mod program;

use std::ffi::{CStr, CString};
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use program::{STRICT_C, built, has_tools, output, write_words};
use wavec::source::assembly::assemble;
use wavec::{Compiler, Gpu, Options, Specialization, StageInput};

/// No input is known to panic, so the guards are tested by themselves.
#[path = "../../src/error.rs"]
#[expect(dead_code)]
mod error;

fn c_string(text: &str) -> CString {
    CString::new(text).unwrap()
}

/// What the C program must print, from the Rust library.
fn expected_output(words: &[u32]) -> String {
    let constants = [Specialization::new(7, 0x12345)];
    let mut input = StageInput::new(words);
    input.specializations = &constants;
    let mut options = Options::new(Gpu::Gfx1100);
    options.wave_size = Some(32);
    let state = r#"{"descriptor_sets": [[], [
        {"binding": 0, "type": "uniform_buffer", "count": 2}, {"binding": 3, "type": "storage_buffer"}
    ]]}"#;
    let state = serde_json::from_str(state).unwrap();
    let pipeline = Compiler::new().compile(&[input], &state, &options).unwrap();
    let code: Vec<_> = pipeline.shaders[0].code.iter().map(|word| format!("{word:08x}")).collect();
    format!("{}\n{}\n", env!("CARGO_PKG_VERSION"), code.join("\n"))
}

#[test]
fn a_c_program_works_with_the_shared_and_the_static_library() {
    if !has_tools(&["make", "pkg-config", "cc"]) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let prefix = folder.path();
    let variable = |name: &str, path: &Path| format!("{name}={}", path.display());
    let built = variable("BUILT", &built());
    output(Command::new("make").args(["install", &variable("PREFIX", prefix), &built]));
    let pkg_config = |arguments: &[&str]| {
        let mut command = Command::new("pkg-config");
        output(command.env("PKG_CONFIG_PATH", prefix.join("lib/pkgconfig")).args(arguments))
    };
    assert_eq!(pkg_config(&["--modversion", "wavec"]).trim(), env!("CARGO_PKG_VERSION"));

    let words = assemble(include_str!("../scale.spvasm"), (1, 3)).unwrap();
    let (module, program) = (prefix.join("scale.spv"), prefix.join("client"));
    write_words(&module, &words);
    let build_and_run = |flags: String| {
        let mut cc = Command::new("cc");
        cc.args(STRICT_C).args(["tests/client.c", "-o"]);
        output(cc.arg(&program).args(flags.split_whitespace()));
        output(Command::new(&program).arg(&module).env("LD_LIBRARY_PATH", prefix.join("lib")))
    };
    let expected = expected_output(&words);
    assert_eq!(build_and_run(pkg_config(&["--cflags", "--libs", "wavec"])), expected);
    fs::remove_file(prefix.join("lib/libwavec_c.so")).unwrap();
    // Built with the whole workspace, the archive also holds glslang, which is C++.
    let flags = pkg_config(&["--static", "--cflags", "--libs", "wavec"]) + " -lstdc++";
    assert_eq!(build_and_run(flags), expected);
}

#[test]
fn the_header_is_up_to_date() {
    if has_tools(&["cbindgen"]) {
        let header =
            output(Command::new("cbindgen").args(["--config", "cbindgen.toml", "src/lib.rs"]));
        assert!(
            header == include_str!("../../include/wavec.h"),
            "run `make header` in crates/wavec-c"
        );
    }
}

#[test]
fn the_header_is_also_cpp() {
    if has_tools(&["c++"]) {
        let flags = ["-Wall", "-Werror", "-pedantic", "-fsyntax-only", "-xc++", "include/wavec.h"];
        assert_eq!(output(Command::new("c++").args(flags)), "");
    }
}

#[test]
fn a_panic_becomes_an_error() {
    let number = std::hint::black_box(7);
    let caught = error::guard(|| panic!("index {number}"));
    assert_eq!(error::wavec_error_kind(caught.as_deref()), error::WAVEC_ERROR_INTERNAL);
    // SAFETY: the message lives as long as the error.
    let message = unsafe { CStr::from_ptr(error::wavec_error_message(caught.as_deref())) };
    assert_eq!(message, c"internal error: index 7");

    let cell = OnceLock::new();
    assert_eq!(error::lazily(&cell, || panic!()), None);
    assert_eq!(error::lazily(&cell, || 3), Some(&3));
}
