//! `wavec disasm` and `wavec gpus`.

use std::process::Command;

use serde_json::Value;

use crate::{Folder, has_tool, tool_output};

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// The lines less their comments.
fn statements(listing: &str) -> Vec<&str> {
    let lines = listing.lines().filter_map(|line| line.split(';').next());
    lines.map(str::trim).filter(|line| !line.is_empty()).collect()
}

#[test]
fn raw_gfx6_code_is_listed_with_its_data() {
    let folder = Folder::new();
    folder.write("a.bin", bytes(&[0xc000_8310, 0xbf82_fffe, 0xbf81_0000, 0xbf9f_0000, 7]));
    assert_eq!(
        statements(&folder.ok("disasm --gpu Tahiti a.bin").out),
        [
            "1:",
            "s_load_dword s1, s[2:3], 0x10",
            "s_branch 1b",
            "s_endpgm",
            ".long 0xbf9f0000, 0x00000007"
        ]
    );
    let shortened = folder.ok("disasm --gpu gfx600 --code-bytes 4 a.bin").out;
    assert!(statements(&shortened)[1].starts_with(".long 0xbf82fffe"), "{shortened}");
}

#[test]
fn an_odd_mask_register_means_wave32() {
    let folder = Folder::new();
    folder.write("a.bin", bytes(&[0xd401_0003, 0x0002_0501]));
    let listing = folder.ok("disasm a.bin").out;
    assert!(listing.starts_with("; a.bin: gfx1030, wave32\n"), "{listing}");
    assert_eq!(statements(&listing), ["v_cmp_lt_f32_e64 s3, v1, v2"]);
}

#[test]
fn an_elf_file_names_its_gpu_functions_and_wave_size() {
    if !has_tool("llc-22", &["--version"]) {
        return;
    }
    let kernel = |name| {
        format!(
            "define amdgpu_kernel void @{name}(ptr addrspace(1) %p) {{\n store i32 7, ptr addrspace(1) %p\n ret void\n}}\n"
        )
    };
    let folder = Folder::new();
    folder.write("a.ll", kernel("first") + &kernel("second"));
    for (gpu, system, wave, store) in [
        ("gfx600", "mesa3d", 64, "buffer_store_dword"),
        ("gfx700", "amdhsa", 64, "flat_store_dword"),
        ("gfx1201", "amdhsa", 32, "global_store_b32"),
    ] {
        let mut llc = Command::new("llc-22");
        llc.args([
            &format!("-mtriple=amdgcn-amd-{system}"),
            "-filetype=obj",
            "-o",
            "-",
            "-mcpu",
            gpu,
        ]);
        folder.write("a.o", tool_output(llc.arg(folder.path("a.ll"))));
        let listing = folder.ok("disasm a.o").out;
        let headers: Vec<&str> =
            listing.lines().filter(|line| line.starts_with("; a.o ")).collect();
        assert_eq!(
            headers,
            ["first", "second"].map(|name| format!("; a.o {name}: {gpu}, wave{wave}"))
        );
        assert!(!listing.contains("v_cndmask"), "a kernel header was read as code: {listing}");
        assert_eq!(listing.matches(store).count(), 2, "{listing}");
    }
}

#[test]
fn what_is_not_gpu_code_is_refused() {
    let folder = Folder::new();
    folder.write("odd.bin", [0; 5]).write("empty.bin", []).write("a.spv", bytes(&[0x0723_0203]));
    folder.write("cut.elf", b"\x7fELF\x02\x01\x01");
    folder.refuses(1, "disasm odd.bin", "odd.bin: its code has 5 bytes");
    folder.refuses(1, "disasm empty.bin", "holds no code");
    folder.refuses(1, "disasm a.spv", "this is SPIR-V");
    folder.refuses(1, "disasm cut.elf", "invalid ELF file");
    folder.refuses(2, "disasm --gpu vega10 --wave 32 odd.bin", "gfx900 has no wave32");
    folder.refuses(2, "disasm --gpu steamdek odd.bin", "nearest names are steamdeck");
}

#[test]
fn the_gpus_are_listed() {
    let folder = Folder::new();
    let table = folder.ok("gpus").out;
    let row = table.lines().find(|line| line.starts_with("gfx1033")).unwrap();
    assert!(row.contains("RDNA 2") && row.ends_with("vangogh; steamdeck"), "{row}");
    let lines = folder.ok("gpus --json").out;
    let first: Value = serde_json::from_str(lines.lines().next().unwrap()).unwrap();
    assert_eq!((&first["gpu"], &first["wave_sizes"][0]), (&"gfx600".into(), &64.into()));
    assert_eq!(lines.lines().count() + 1, table.lines().count());
}
