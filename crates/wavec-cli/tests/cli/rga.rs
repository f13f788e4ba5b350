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
    folder.refuses(2, "rga -s dx11 a.comp", "vk-spv-offline");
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

#[test]
fn a_code_object_gives_the_files_of_its_source() {
    let folder = Folder::with_examples();
    folder.ok("compile --abi hsa --emit elf,json --gpu gfx1100 examples/prefix_sum.comp -o hsa");
    folder.ok("rga -s bin --co hsa/comp.elf -a out/stats.csv --livereg out/");
    assert_eq!(folder.list("out"), ["gfx1100_main_livereg.txt", "gfx1100_main_stats.csv"]);
    let cost: serde_json::Value = serde_json::from_slice(&folder.read("hsa/comp.json")).unwrap();
    let statistics = text(&folder, "out/gfx1100_main_stats.csv");
    let row = Vec::from_iter(statistics.lines().nth(1).unwrap().split(','));
    assert_eq!([row[3], row[15]], ["wave_size", "code_bytes"].map(|name| cost[name].to_string()));
    assert!(row[5].parse::<u32>().unwrap() > 0 && row[2] == row[12], "{statistics}");

    folder.ok(
        "rga -c gfx900 --frag examples/mandelbrot.frag -b code --cfg own.dot --livereg own.txt",
    );
    folder.ok("rga -s bin gfx900_code.bin --cfg read.dot --livereg read.txt");
    for extension in ["dot", "txt"] {
        let [own, read] = ["own_frag", "main_read"]
            .map(|name| text(&folder, &format!("gfx900_{name}.{extension}")));
        assert_eq!(own, read);
    }
    folder.refuses(1, "rga -s bin --co examples/pbr.frag --isa x", "no ELF file");
}

#[test]
fn a_pal_code_object_is_named_by_its_stages() {
    if !crate::has_tool("llc-22", &["--version"]) {
        return;
    }
    let folder = Folder::new();
    folder.write("a.ll", r#"
        define amdgpu_ps float @_amdgpu_ps_main(float %x) { %y = fmul float %x, %x  ret float %y }
        !amdgpu.pal.metadata.msgpack = !{!0}
        !0 = !{!"\81\B0amdpal.pipelines\91\82\A4.api\A4DX12\A8.shaders\81\A6.pixel\81\B1.hardware_mapping\91\A3.ps"}"#);
    let options = ["-mtriple=amdgcn--amdpal", "-mcpu=gfx1030", "-filetype=obj", "-o", "-"];
    folder
        .write("a.bin", tool_output(Command::new("llc-22").args(options).arg(folder.path("a.ll"))));
    folder.ok("rga -s bin --co a.bin --isa isa.txt");
    assert!(text(&folder, "gfx1030_isa_pixel.txt").starts_with("_amdgpu_ps_main:\n\tv_mul_f32"));
}

#[test]
fn a_state_file_and_assembly_are_read() {
    let folder = Folder::new();
    let state = r#"{"version": 3,
        "VkGraphicsPipelineCreateInfo": {"pNext": "0x0", "layout": "0x0", "subpass": 0, "pTessellationState": null,
            "pInputAssemblyState": {"pNext": "0x0", "topology": 3, "primitiveRestartEnable": "false"},
            "pMultisampleState": {"rasterizationSamples": 1, "sampleShadingEnable": "false"},
            "pColorBlendState": {"pAttachments": [{"blendEnable": "false", "colorWriteMask": 15}]}},
        "VkRenderPassCreateInfo": {"pAttachments": [{"format": 109}], "pSubpasses": [{"pColorAttachments": [{"attachment": 0}]}]},
        "VkPipelineLayoutCreateInfo": {"pSetLayouts": ["0x0"]},
        "VkDescriptorSetLayoutCreateInfo": [{"pBindings": [{"binding": 5, "descriptorType": 6, "descriptorCount": 1}]}]}"#;
    folder
        .write("a.frag", FRAGMENT)
        .write("a.comp", STORE)
        .write("a.gpso", format!("\u{feff}{state}"));
    let is_packed = |options: &str| {
        folder.ok(&format!("rga -c gfx1030 --frag a.frag --isa isa.txt{options}"));
        text(&folder, "gfx1030_isa_frag.txt").contains("compr")
    };
    assert!(is_packed("") && !is_packed(" --pso a.gpso"));
    assert!(
        folder
            .exits(1, "rga -c gfx1030 --comp a.comp --pso a.gpso")
            .err
            .contains("needs a `.cpso` file")
    );
    folder.write("a.cpso", state.replace("VkGraphics", "VkCompute"));
    assert!(
        folder
            .exits(1, "rga -c gfx1030 --comp a.comp --pso a.cpso")
            .err
            .contains("no binding 0 in set 0")
    );

    let assembly = "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"\n\
        OpExecutionMode %main LocalSize 8 1 1\n%void = OpTypeVoid\n%type = OpTypeFunction %void\n\
        %main = OpFunction %void None %type\n%start = OpLabel\nOpReturn\nOpFunctionEnd\n";
    folder.write("a.txt", assembly).ok("rga -c gfx1030 --comp-spvas a.txt --isa isa.txt");
    assert!(text(&folder, "gfx1030_isa_comp.txt").contains("s_endpgm"));
}

#[test]
fn directx_12_takes_hlsl_with_its_entry_points_and_state() {
    let folder = Folder::new();
    folder.write(
        "all.txt",
        "
        float4 VSMain(float4 p : POSITION) : SV_Position { return p; }
        float4 PSMain(float4 p : SV_Position) : SV_Target { return p * SCALE; }
        RWStructuredBuffer<float> data : register(u0);
        [numthreads(8, 4, 1)] void CSMain(uint i : SV_GroupIndex) { data[i] *= SCALE; }",
    );
    folder.write("a.gpso", "# InputLayout\r\n{ \"POSITION\", 0, DXGI_FORMAT_R8G8B8A8_UNORM, 0, 0 }\r\n\
        # Such as DXGI_FORMAT_R8_UNORM\r\nD3D12_PRIMITIVE_TOPOLOGY_TYPE_TRIANGLE\r\n1\r\n{ DXGI_FORMAT_R32G32B32A32_FLOAT }\r\n");
    let start =
        "rga -s dx12 -c gfx1030 --dxc-opt -DSCALE=42.5 --rs-bin absent.bin --isa out/isa.txt";
    folder.ok(&format!("{start} --all-hlsl all.txt --all-model 6_0 --vs-entry VSMain --ps-entry PSMain --gpso a.gpso"));
    folder.ok(&format!("{start} --cs all.txt --cs-entry CSMain --cs-model cs_6_0"));
    assert_eq!(
        folder.list("out"),
        ["comp", "pixel", "vert"].map(|it| format!("gfx1030_isa_{it}.txt"))
    );
    let pixel = text(&folder, "out/gfx1030_isa_pixel.txt");
    assert!(pixel.contains("0x422a0000") && !pixel.contains("compr"), "{pixel}");
    folder.refuses(1, "rga -s dx12 --cs-blob a.dxil", "DXIL and DXBC are not read");
    folder.refuses(2, "rga --cs all.txt", "need `-s dx12`");
}
