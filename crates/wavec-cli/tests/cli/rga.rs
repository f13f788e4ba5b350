//! `wavec rga`, and what is installed beside the command.

use std::process::Command;

use wavec::Stage;

use crate::{FRAGMENT, Folder, STORE, VERTEX, spirv, tool_output};

const HEADER: &str = "DEVICE,SCRATCH_MEM,THREADS_PER_WORKGROUP,WAVEFRONT_SIZE,AVAILABLE_LDS_BYTES,USED_LDS_BYTES,\
    AVAILABLE_SGPRs,USED_SGPRs,SGPR_SPILLS,AVAILABLE_VGPRs,USED_VGPRs,VGPR_SPILLS,CL_WORKGROUP_X_DIMENSION,\
    CL_WORKGROUP_Y_DIMENSION,CL_WORKGROUP_Z_DIMENSION,ISA_SIZE";

fn text(folder: &Folder, name: &str) -> String {
    String::from_utf8(folder.read(name)).unwrap()
}

#[test]
fn outputs_have_rgas_names() {
    let folder = Folder::new();
    folder.write("v.glsl", VERTEX).write("f.txt", FRAGMENT);
    let printed = folder.ok("rga -s vk-offline -c gfx1100 -c Polaris10 --vert v.glsl --frag f.txt --isa out/isa.txt -b out/code");
    assert_eq!(
        printed.out,
        "Building for gfx803... succeeded.\nBuilding for gfx1100... succeeded.\n"
    );
    let names = ["code.bin", "code.bin.vert", "isa_frag.txt", "isa_vert.txt"];
    let expected = ["gfx1100", "gfx803"].map(|gpu| names.map(|name| format!("{gpu}_{name}")));
    assert_eq!(folder.list("out"), expected.concat());
    assert!(folder.ok("disasm out/gfx1100_code.bin").out.contains("mrt0"));

    let outputs = "--isa all/ --parse-isa -a all/ --il all/ --livereg all/ --livereg-sgpr all/ --cfg all/ --cfg-i all/steps";
    folder.write("a.spv", spirv(Stage::Compute, STORE));
    folder.ok(&format!("rga -s vk-spv-offline -c gfx1030 a.spv {outputs}"));
    let names = "cfg_comp.dot il_comp.amdil isa_comp.amdisa isa_comp.csv livereg_comp.txt livereg_sgpr_comp.txt stats_comp.csv steps_comp.dot";
    assert_eq!(folder.list("all").join(" ").replace("gfx1030_", ""), names);
    assert!(text(&folder, "all/gfx1030_isa_comp.csv").starts_with(
        "Address, Opcode, Operands, Functional Unit, Cycles, Binary Encoding\n0x000000,"
    ));
    assert!(text(&folder, "all/gfx1030_steps_comp.dot").contains("n0 -> n1\n"));

    let all = folder.ok("rga -s vulkan --comp a.spv").out;
    assert_eq!(all.matches("succeeded.").count(), wavec::Gpu::ALL.len());
}

#[test]
fn the_files_agree_with_each_other_and_with_stats() {
    let folder = Folder::with_examples();
    let outputs = r"--isa isa.txt --line-numbers -a stats.csv --csv-separator \t --livereg live.txt --cfg cfg.dot";
    folder.ok(&format!("rga -s vulkan -c gfx1030 --frag examples/mandelbrot.frag {outputs}"));
    let cost = &folder.ok("stats --json examples/mandelbrot.frag").json()[0]["shaders"][0];

    let statistics = text(&folder, "gfx1030_stats_frag.csv");
    let (header, row) = statistics.trim_end().split_once('\n').unwrap();
    assert_eq!(header, HEADER.replace(',', "\t"));
    let row: Vec<_> = row.split('\t').collect();
    assert_eq!(
        [row[0], row[2], row[3], row[15]],
        ["gfx1030", "N/A", "64", &cost["code_bytes"].to_string()]
    );

    let isa = text(&folder, "gfx1030_isa_frag.txt");
    assert!(
        isa.starts_with("_amdgpu_ps_main:\n") && isa.contains("\n_L0:\n") && isa.contains(" _L0 ")
    );
    assert!(isa.contains("; examples/mandelbrot.frag:15\n; steps++;\n"), "{isa}");
    assert_eq!(isa.matches(" // 0000").count() as u64, cost["instructions"]);

    let live = text(&folder, "gfx1030_live_frag.txt");
    let rows: Vec<Vec<_>> = live.lines().map(|line| line.splitn(4, " | ").collect()).collect();
    let counts = rows.iter().filter(|row| row.len() == 4).map(|row| {
        assert_eq!(row[1].trim(), row[2].replace(' ', "").len().to_string());
        row[1]
    });
    let (most, allocated) = (counts.max().unwrap(), cost["vgprs"].as_u64().unwrap());
    let summary = format!(
        "Maximum # VGPR used {most}, VGPRs allocated by HW: {allocated:3} ({} requested)\n",
        row[10]
    );
    assert!(live.ends_with(&summary), "{live}");
    assert!(text(&folder, "gfx1030_cfg_frag.dot").starts_with("digraph {"));
}

#[test]
fn macros_reach_the_shader_and_a_failure_has_status_1() {
    let folder = Folder::new();
    folder.write("a.comp", STORE.replacen('\n', "\n#include <a.h>\n", 1)).write("lib/a.h", "");
    folder.ok("rga -s vk-offline -c gfx900 -D VALUE=4660 -I lib --isa isa.txt a.comp");
    assert!(text(&folder, "gfx900_isa_comp.txt").contains("0x1234"));
    let printed = folder.exits(1, "rga -s vk-offline -c gfx906 --isa isa.txt a.comp");
    assert_eq!(printed.out, "Building for gfx906... failed.\n");
    assert!(
        printed.err.contains("a.comp:2: cannot find")
            && !folder.path("gfx906_isa_comp.txt").exists()
    );
    folder.refuses(2, "rga -s vulkan -c gfx9999 a.comp", "gfx9999");
    folder.refuses(2, "rga -s dx12 a.comp", "vk-spv-offline");
    folder.refuses(2, "rga -s vulkan -c gfx900", "no input file");
}

#[test]
fn opengl_takes_its_own_glsl_and_has_source_lines() {
    let folder = Folder::new();
    folder.write(
        "a.fs",
        "#version 120\nuniform vec4 tint;\nvoid main() {\n gl_FragColor = sqrt(tint);\n}",
    );
    folder.ok("rga -s opengl -c gfx900 --frag a.fs --isa isa.txt --line-numbers");
    let isa = text(&folder, "gfx900_isa_frag.txt");
    assert!(
        isa.contains("; a.fs:4\n; gl_FragColor = sqrt(tint);\n") && isa.contains("v_sqrt_f32"),
        "{isa}"
    );
}

#[cfg(unix)]
#[test]
fn the_binary_is_rga_under_that_name() {
    let folder = Folder::new();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_wavec"), folder.path("rga")).unwrap();
    let rga = |arguments: &[&str]| {
        String::from_utf8(tool_output(Command::new(folder.path("rga")).args(arguments))).unwrap()
    };
    assert!(rga(&["-s", "opengl", "-l"]).contains("\ngfx1033 (RDNA 2)\n\tsteamdeck\n"));
    assert!(rga(&["--version"]).starts_with("wavec rga Version: "));
}

#[test]
fn completions_and_manual_pages_cover_the_subcommands() {
    let folder = Folder::new();
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(folder.ok(&format!("completions {shell}")).out.contains("fail-above"), "{shell}");
    }
    assert!(folder.ok("man").out.contains(".TH wavec 1"));
    folder.ok("man -o man1");
    assert!(text(&folder, "man1/wavec-stats.1").contains(r"\-\-max\-vgprs"));
}
