//! `--emit elf`, as LLVM's tools read it.

use std::process::Command;

use object::{Object, ObjectSection};

use crate::{Folder, Printed, has_tool};

/// It has LDS, scratch memory and constant data.
const KERNEL: &str = "#version 450
layout(local_size_x = 8, local_size_y = 2) in;
layout(push_constant) uniform Push { uint n; };
layout(set = 1, binding = 2) buffer Data { uint data[]; };
shared uint tile[256];
const uint TABLE[20] = uint[](2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67, 71);
void main() {
    uint i = gl_LocalInvocationIndex, own[300];
    own[data[i]] = TABLE[i];
    tile[i] = own[n];
    barrier();
    if (i < n) data[i] = tile[n];
}
";

/// The output of a tool that must neither fail nor warn.
fn read_quietly(folder: &Folder, tool: &str, options: &[&str], file: &str) -> String {
    let printed =
        Printed::from(Command::new(tool).args(options).arg(folder.path(file)).output().unwrap());
    assert_eq!((printed.status, printed.err.as_str()), (Some(0), ""), "{tool} {file}");
    for complaint in ["warning", "error", "invalid ", ".long", "<unknown>"] {
        assert!(!printed.out.to_lowercase().contains(complaint), "{tool} {file}:\n{}", printed.out);
    }
    printed.out.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn llvm_reads_a_code_object_without_a_warning() {
    if !has_tool("llvm-readelf-22", &["--version"]) {
        return;
    }
    let folder = Folder::new();
    folder.write("a.comp", KERNEL);
    let gpus = ["gfx600", "gfx700", "gfx803", "gfx906", "gfx1010", "gfx1030", "gfx1100", "gfx1200"];
    folder.ok(&format!("compile --abi hsa --emit elf --gpu {} -o out a.comp", gpus.join(",")));
    for gpu in gpus {
        let file = format!("out/{gpu}/comp.elf");
        let text = read_quietly(&folder, "llvm-readelf-22", &["--all"], &file);
        for expected in [
            "OS/ABI: AMDGPU - HSA ABI Version: 3 Type: DYN",
            &format!("amdgcn-amd-amdhsa--{gpu}"),
            ".address_space: global .name: buffer_1_2_0 .offset: 0 .size: 8 .value_kind: global_buffer",
            ".name: bytes_1_2_0 .offset: 8 .size: 4 .value_kind: by_value",
            ".name: push_constants .offset: 16 .size: 4 .value_kind: by_value",
            ".offset: 24 .size: 4 .value_kind: hidden_block_count_x",
            ".group_segment_fixed_size: 1024",
            ".reqd_workgroup_size: - 8 - 2 - 1",
            ".symbol: main.kd",
        ] {
            assert!(text.contains(expected), "{gpu} lacks `{expected}`: {text}");
        }
        // LLVM has no disassembler for GFX6 and GFX7.
        if !matches!(gpu, "gfx600" | "gfx700") {
            let text = read_quietly(&folder, "llvm-objdump-22", &["-d"], &file);
            assert!(text.contains("<main>:") && text.contains("s_endpgm"), "{text}");
            let text = read_quietly(&folder, "llvm-objdump-22", &["-D", "-j", ".rodata"], &file);
            assert!(text.contains(".amdhsa_user_sgpr_kernarg_segment_ptr 1"), "{text}");
        }
    }
}

#[test]
fn other_abis_give_the_code_and_its_register_values() {
    let folder = Folder::with_examples();
    folder.ok("compile --gpu gfx900 --emit elf,bin,json -o out examples/triangle.vert examples/triangle.frag");
    let bytes = folder.read("out/frag.elf");
    let file = object::File::parse(&*bytes).unwrap();
    let section = |name| file.section_by_name(name).unwrap().data().unwrap();
    assert_eq!(section(".text"), folder.read("out/frag.bin"));

    let json: serde_json::Value = serde_json::from_slice(&folder.read("out/frag.json")).unwrap();
    let registers = json["config"]["registers"].as_object().unwrap();
    let (pairs, _) = section(".AMDGPU.config").as_chunks::<8>();
    let expected = registers["SPI_SHADER_PGM_RSRC1_PS"].as_u64().unwrap() << 32 | 0xb028;
    assert!(pairs.len() == registers.len() && pairs.contains(&expected.to_le_bytes()));

    assert!(folder.ok("disasm out/vert.elf").out.contains("main: gfx900, wave64"));
    if has_tool("llvm-readelf-22", &["--version"]) {
        read_quietly(&folder, "llvm-readelf-22", &["--all"], "out/vert.elf");
        assert!(
            read_quietly(&folder, "llvm-objdump-22", &["-d"], "out/vert.elf").contains("exp pos0")
        );
    }
    folder.refuses(1, "compile --abi hsa examples/triangle.frag", "only a compute shader");
}

#[test]
fn launch_runs_a_code_object_with_the_arguments_given() {
    let folder = Folder::new();
    folder.write(
        "a.comp",
        "#version 450
        layout(local_size_x = 2) in;
        layout(push_constant) uniform Push { int factor, term; };
        layout(binding = 0) buffer Data { int data[]; };
        void main() { data[gl_GlobalInvocationID.x] = data[gl_GlobalInvocationID.x] * factor + term; }",
    );
    folder.ok("compile --abi hsa --gpu gfx1100 --emit elf -o out a.comp");
    // The size leaves the last element out of reach.
    let printed = folder.ok("launch out/comp.elf --groups 2 int[4]=1,2 uint=12 int=-10,5");
    assert_eq!(printed.out, "argument 0:\n  [0]  -5 -15   5   0\n");
    folder.refuses(1, "launch out/comp.elf int[4]", "takes 3 arguments, not 1");
    folder.refuses(1, "launch out/comp.elf --kernel blur", "only: main");
    folder.refuses(1, "launch a.comp", "malformed");
    folder.refuses(2, "launch out/comp.elf int[1]=1,2", "more values");
    folder.refuses(2, "launch out/comp.elf uint8=256", "no value of type uint8");
}

/// The first release wrote these, of `data[gl_GlobalInvocationID.x] *= 3` in groups of four.
#[test]
fn stored_files_still_open() {
    let folder = Folder::new();
    folder.write("hsa.elf", include_bytes!("stored/triple-hsa.elf"));
    folder.write("vulkan.elf", include_bytes!("stored/triple-vulkan.elf"));
    let printed = folder.ok("launch hsa.elf uint[]=1,2,3,4 uint=16");
    assert_eq!(printed.out, "argument 0:\n  [0]  3  6  9 12\n");
    let listing = folder.ok("disasm hsa.elf vulkan.elf").out;
    assert_eq!(listing.matches("v_mul_lo_u32 v1, 3, v1").count(), 2, "{listing}");
}
