//! `--emit llvm-ir` and `--backend llvm`.

use crate::*;

fn has_llvm() -> bool {
    has_tool("llc-22", &["--version"]) && has_tool("opt-22", &["--version"])
}

/// Runs `wavec` with only the folder itself on the `PATH`.
fn without_llvm(folder: &Folder, llc: &str, arguments: &str) -> Printed {
    let mut command = folder.command(arguments);
    command.env("PATH", folder.path("")).env("WAVEC_LLC", llc).output().unwrap().into()
}

#[test]
fn the_ir_is_written_without_llvm() {
    let folder = Folder::new();
    folder.write("a.vert", VERTEX).write("a.frag", FRAGMENT);
    let printed = without_llvm(&folder, "", "compile --emit llvm-ir -o out a.vert a.frag");
    assert_eq!(printed.status, Some(0), "{}", printed.err);
    assert_eq!(folder.list("out"), ["frag.ll", "vert.ll"]);
    for (file, parts) in [
        ("out/vert.ll", ["define amdgpu_gs void @main(i32 inreg %s0", "@llvm.amdgcn.init.exec"]),
        ("out/frag.ll", ["define amdgpu_ps void @main(", "\"InitialPSInputAddr\"=\"2\""]),
    ] {
        let text = String::from_utf8(folder.read(file)).unwrap();
        assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    }
}

#[test]
fn a_product_of_uniform_matrices_is_refused_by_name() {
    let shader = "#version 460
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #define ONES(USE) coopmat<float16_t, gl_ScopeSubgroup, 16, 16, gl_MatrixUse##USE>(1)
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Sums { float16_t sums[]; };
        void main() { coopMatStore(coopMatMulAdd(ONES(A), ONES(B), ONES(Accumulator)), sums, 0, 16, 0); }";
    let folder = Folder::new();
    folder.write("a.comp", shader);
    let printed = without_llvm(&folder, "", "compile --gpu gfx1100 --emit llvm-ir a.comp");
    assert_eq!(printed.status, Some(1));
    assert!(printed.err.contains("a product of cooperative matrices"), "{}", printed.err);
}

#[test]
fn a_missing_llc_is_reported_with_what_to_install() {
    let folder = Folder::new();
    folder.write("a.comp", STORE);
    for (llc, cause) in [("", "neither `llc-22` nor `llc`"), ("none", "`none` cannot be started")] {
        for command in ["compile", "stats", "run"] {
            let printed = without_llvm(&folder, llc, &format!("{command} --backend llvm a.comp"));
            assert_eq!((printed.status, &*printed.out), (Some(1), ""));
            assert!(
                printed.err.contains(cause) && printed.err.contains("llvm-22"),
                "{}",
                printed.err
            );
        }
    }
}

#[test]
#[cfg(unix)]
fn an_llc_that_is_old_or_broken_is_reported() {
    let folder = Folder::new();
    folder.write("a.comp", STORE);
    for (version, work, cause) in [
        ("Debian LLVM version 14.0.6", "", "`llc` is from LLVM 14, which is too old"),
        ("something else", "", "does not name an LLVM version"),
        ("LLVM version 22.1.0 Registered Targets: x86", "", "without the AMDGPU target"),
        (
            "LLVM version 23.0.0git",
            "echo 'LLVM ERROR: no' >&2; exit 1",
            "llc failed: LLVM ERROR: no",
        ),
        ("LLVM version 22.1.0", "while read -r _; do :; done; echo junk", "the object file"),
    ] {
        let script = format!("#!/bin/sh\n[ $1 = --version ] && echo '{version}' && exit\n{work}\n");
        // Another test's child could inherit a file that this process has open, and keep it busy.
        folder.write("script", script);
        tool_output(Command::new("install").args([folder.path("script"), folder.path("llc")]));
        let printed = without_llvm(&folder, "", "compile --backend llvm a.comp");
        assert_eq!(printed.status, Some(1));
        assert!(printed.err.contains(cause), "{}", printed.err);
    }
}

#[test]
fn llvm_takes_the_ir_as_it_is() {
    if !has_llvm() {
        return;
    }
    let folder = Folder::with_examples();
    folder.ok("compile --gpu gfx803 --emit llvm-ir -o out examples");
    for file in folder.list("out") {
        let path = folder.path("out").join(file);
        tool_output(Command::new("opt-22").args(["-passes=verify", "-disable-output"]).arg(&path));
        let listing =
            tool_output(Command::new("llc-22").args(["-mcpu=gfx803", "-o", "-"]).arg(&path));
        assert!(String::from_utf8(listing).unwrap().contains("s_endpgm"));
    }
}

#[test]
fn statistics_describe_the_code_from_llc() {
    if !has_llvm() {
        return;
    }
    let folder = Folder::new();
    let shader = "#version 450
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Data { uint data[]; };
        void main() {
            uint own[1000];
            for (uint i = 0; i < data[0]; i++) own[data[i]] = i;
            data[gl_GlobalInvocationID.x] = own[data[1]];
        }";
    folder.write("a.comp", shader);
    let record = &folder.ok("stats --json --repeat 1 --backend llvm a.comp").json()[0];
    assert!(record["compiler"].as_str().unwrap().contains("with LLVM"));
    let count = |name: &str| record["shaders"][0][name].as_u64().unwrap();
    assert!((4000 * 64..4100 * 64).contains(&count("scratch_bytes")), "{record}");

    let listing = folder.ok("compile --backend llvm a.comp").out;
    let lines = |start: &str| listing.lines().filter(|line| line.starts_with(start)).count() as u64;
    assert_eq!(count("instructions"), lines("\t") - lines("\t."));
    assert_eq!((count("valu"), count("vmem")), (lines("\tv_"), lines("\tbuffer_")));
    assert_eq!(count("branches"), lines("\ts_cbranch") + lines("\ts_branch"));
}

#[test]
fn scripts_pass_on_the_code_from_llc() {
    if !has_llvm() {
        return;
    }
    let scripts = [
        "pitfalls/compute/broadcast_first_peeling_loop",
        "pitfalls/compute/scans_with_inactive_lanes_integer",
        "pitfalls/graphics/demoted_lanes_do_not_store",
        "pitfalls/graphics/mip_lod_grad_offsets",
        "scripts/compute/indexed_local_arrays",
        "scripts/compute/subgroup_shuffles",
        "scripts/graphics/non_uniform_indices",
        "scripts/graphics/tessellation_into_geometry",
    ];
    let mut command = Folder::new().command("run --backend llvm --gpu gfx600,gfx1030,gfx1200");
    command
        .current_dir(repository().join("tests"))
        .args(scripts.map(|name| format!("{name}.amber")))
        .args([
            "scripts/compute/shuffled_operands.amber",
            "scripts/opengl/scratch_and_uniform.shader_test",
        ]);
    let printed = Printed::from(command.output().unwrap());
    assert!(printed.err.contains("30 pass, 0 fail, 0 error"), "{}{}", printed.out, printed.err);
}
