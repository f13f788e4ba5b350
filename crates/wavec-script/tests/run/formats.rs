//! The script formats themselves: their data, their checks and their messages.

use std::fs;
use std::path::Path;

use wavec_script::{Options, Report, Status, run_file, run_text};

fn run(text: &str) -> Report {
    run_text(text, Path::new("test.amber"), &Options::default())
}

#[track_caller]
fn gives(text: &str, status: Status, message: &str) {
    let report = run(text);
    assert_eq!((report.status, report.message.as_str()), (status, message));
}

#[track_caller]
fn passes(text: &str) {
    gives(text, Status::Pass, "");
}

const DOUBLER: &str = "#version 450
layout(binding = 0) buffer Data { uint data[]; };
void main() { data[gl_WorkGroupID.x] *= 2; }
";

fn doubling_script(commands: &str) -> String {
    format!(
        "#!amber\nSHADER compute shader GLSL\n{DOUBLER}END\nBUFFER data DATA_TYPE uint32 DATA 1 2 END
PIPELINE compute pipeline\nATTACH shader
BIND BUFFER data AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\n{commands}\n"
    )
}

#[test]
fn a_failure_gives_the_line_and_both_values() {
    let script = |check| {
        format!("#!amber\nBUFFER b DATA_TYPE vec3<int16> DATA 1 -2 3 \\\n 4 5 6 END\n{check}")
    };
    passes(&script("EXPECT b IDX 0 EQ 1 -2 3 4 5 6\nEXPECT b IDX 8 GT 3 4\nEXPECT b IDX 0 NE 0"));
    passes(&script("EXPECT b IDX 8 TOLERANCE 1 20% 0 EQ 3 6 6"));
    let message =
        "line 4: `b` at byte 10 (value 4): expected at most 4, got 5; 1 of 5 values are wrong";
    gives(&script("EXPECT b IDX 0 LE 4 4 4 4 4"), Status::Fail, message);
    gives(
        &script("EXPECT b IDX 16 EQ 0"),
        Status::Error,
        "line 4: `b` has 16 bytes, so no value at 16",
    );
}

#[test]
fn floats_are_equal_only_to_their_own_kind() {
    let status = |check: &str| {
        run(&format!(
            "#!amber\nBUFFER b DATA_TYPE float DATA 0.1 nan inf END\nEXPECT b IDX {check}"
        ))
        .status
    };
    assert_eq!(status("0 EQ 0.1 NaN inf"), Status::Pass);
    for check in ["0 EQ 0.10000001", "0 EQ nan", "4 EQ 0", "4 LT 0", "0 TOLERANCE 5% EQ inf"] {
        assert_eq!(status(check), Status::Fail, "{check}");
    }
}

#[test]
fn pixels_are_probed_through_their_format() {
    let script = |check| {
        format!(
            "#!amber\nIMAGE i FORMAT B8G8R8A8_UNORM DIM_2D WIDTH 2 HEIGHT 1 DATA 1 2 3 4 1 2 9 5 END\n{check}"
        )
    };
    passes(&script("EXPECT i IDX 0 0 SIZE 1 1 EQ_RGBA 3 2 1 4"));
    passes(&script("EXPECT i IDX 0 0 SIZE 2 1 EQ_RGB 3 2 1 TOLERANCE 0.03 0.001 0.001"));
    let message = "line 3: `i` at pixel (1, 0): expected 3 2 1, got 9 2 1; 1 of 2 pixels are wrong";
    gives(&script("EXPECT i IDX 0 0 SIZE 2 1 EQ_RGB 3 2 1"), Status::Fail, message);
}

#[test]
fn buffers_are_compared_by_every_metric() {
    let status = |check: &str| {
        let buffers = "BUFFER a DATA_TYPE vec4<uint8> DATA 0 0 0 0  64 0 0 0 END
BUFFER b DATA_TYPE vec4<uint8> DATA 64 0 0 0  128 0 0 0 END";
        run(&format!("#!amber\n{buffers}\n{check}")).status
    };
    // Two of eight numbers differ by 64, and each pixel moves 64 of 256 bins.
    assert_eq!(status("EXPECT a RMSE_BUFFER b TOLERANCE 32"), Status::Pass);
    assert_eq!(status("EXPECT a RMSE_BUFFER b TOLERANCE 31.9"), Status::Fail);
    assert_eq!(status("EXPECT a EQ_HISTOGRAM_EMD_BUFFER b TOLERANCE 0.25"), Status::Pass);
    assert_eq!(status("EXPECT a EQ_HISTOGRAM_EMD_BUFFER b TOLERANCE 0.24"), Status::Fail);
    assert_eq!(status("EXPECT a EQ_BUFFER b"), Status::Fail);
    assert_eq!(status("COPY a TO b\nEXPECT a EQ_BUFFER b"), Status::Pass);
}

#[test]
fn structs_follow_their_offsets_and_strides() {
    let report = run("#!amber
STRUCT Inner\n uint8 a\n uint16 b\nEND
STRUCT Outer STRIDE 12\n uint8 c\n Inner inner OFFSET 4\nEND
BUFFER b DATA_TYPE Outer DATA 1 2 0x403 END");
    assert_eq!(report.buffers[0].bytes, [1, 0, 0, 0, 2, 0, 3, 4, 0, 0, 0, 0]);
    assert_eq!(report.buffers[0].to_string(), "1 2 1027");
}

#[test]
fn files_are_found_beside_the_script() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join(name);
    fs::write(file("text"), "\u{feff}1 2\r\n3").unwrap();
    fs::write(file("binary"), [5, 1]).unwrap();
    let mut png = png::Encoder::new(fs::File::create(file("p.png")).unwrap(), 1, 2);
    png.set_color(png::ColorType::Rgba);
    png.write_header().unwrap().write_image_data(&[1, 2, 3, 4, 5, 6, 7, 8]).unwrap();
    let script = "#!amber
BUFFER t DATA_TYPE int8 SIZE 3 FILE TEXT text
BUFFER b DATA_TYPE uint16 SIZE 1 FILE BINARY binary
BUFFER p FORMAT R8G8B8A8_UNORM FILE PNG p.png
EXPECT p IDX 0 1 SIZE 1 1 EQ_RGBA 5 6 7 8";
    fs::write(file("script.amber"), script).unwrap();
    let report = run_file(&file("script.amber"), &Options::default());
    assert_eq!(report.status, Status::Pass, "{}", report.message);
    assert_eq!([0, 1].map(|index| report.buffers[index].to_string()), ["1 2 3", "261"]);
}

#[test]
fn line_ends_and_byte_order_marks_change_nothing() {
    let script =
        doubling_script("REPEAT 3\nRUN pipeline \\\n 2 1 1\nEND\nEXPECT data IDX 0 EQ 8 15");
    let message =
        "line 16: `data` at byte 4 (value 1): expected 15, got 16; 1 of 2 values are wrong";
    for ending in ["\n", "\r\n", "\r"] {
        gives(&format!("\u{feff}{}", script.replace('\n', ending)), Status::Fail, message);
    }
}

#[test]
fn every_shader_format_runs() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("script.amber");
    let script = doubling_script("RUN pipeline 2 1 1\nEXPECT data IDX 0 EQ 2 4");
    fs::write(&path, &script).unwrap();
    let words = &wavec_script::script_modules(&path).unwrap()[0].1;
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    fs::write(folder.path().join("shader.spv"), &bytes).unwrap();
    let hex: Vec<String> = bytes.iter().map(|byte| format!("{byte:#04x}")).collect();
    let hlsl = "RWStructuredBuffer<uint> data : register(u0);
[numthreads(1, 1, 1)] void main(uint3 id : SV_GroupID) { data[id.x] *= 2; }";
    for shader in [
        "SHADER compute shader SPIRV-BIN FILE shader.spv".to_owned(),
        format!("SHADER compute shader SPIRV-HEX\n{}\nEND", hex.join(" ")),
        format!("SHADER compute shader HLSL\n{hlsl}\nEND"),
        format!(
            "VIRTUAL_FILE a.comp\n{DOUBLER}END\nSHADER compute shader GLSL VIRTUAL_FILE a.comp"
        ),
    ] {
        let script = script.replace(&format!("SHADER compute shader GLSL\n{DOUBLER}END"), &shader);
        let report = run_text(&script, &path, &Options::default());
        assert_eq!(report.status, Status::Pass, "{shader}: {}", report.message);
    }
}

#[test]
fn vkscript_buffers_grow_and_are_probed() {
    let test = "ssbo 0 subdata uint 4 7\ncompute 2 1 1\nprobe ssbo uvec2 0:0 0 == 0 14
tolerance 10%\nprobe ssbo uint 0 4 ~= 15\nprobe ssbo uint 0 4 == 15";
    let message =
        "line 11: `ssbo 0:0` at byte 4 (value 0): expected 15, got 14; 1 of 1 values are wrong";
    gives(&format!("[compute shader]\n{DOUBLER}[test]\n{test}"), Status::Fail, message);
}

#[test]
fn the_report_has_the_last_picture() {
    let report = run(
        "[require]\nfbsize 2 1\n[vertex shader passthrough]\n[test]\nclear color 1 0.2 0 1\nclear",
    );
    let picture = report.image.unwrap();
    assert_eq!(
        (picture.width, picture.height, picture.pixels()),
        (2, 1, vec![[255, 51, 0, 255]; 2])
    );
}

#[test]
fn errors_name_the_line_and_the_cause() {
    for (text, message) in [
        ("", "the script is empty"),
        ("SHADER", "line 1: expected a `[section]` of VkScript, or `#!amber` on the first line"),
        ("[test]\n\nprobe all rgb 1 1", "line 3: expected a number before the end of the line"),
        ("[require]\nGLSL >= 1.30", "line 2: a piglit script's name must end in `.shader_test`"),
        (
            "#!amber\nSTRUCT S STRIDE 4000000000\nfloat a\nEND",
            "line 2: a buffer or image is limited to 256 MiB",
        ),
        (
            "#!amber\nBUFFER a DATA_TYPE vec4<double> SIZE 6000000 FILL 0\n\
             BUFFER b DATA_TYPE vec4<double> SIZE 6000000 FILL 0\n\
             BUFFER c DATA_TYPE vec4<double> SIZE 6000000 FILL 0",
            "line 4: a script's buffers and images are limited to 512 MiB in all",
        ),
        ("#!amber\nRUN nothing 1 1 1", "line 2: no pipeline is `nothing`"),
        (
            "#!amber\nBUFFER b DATA_TYPE int8 DATA\n1\n2.5 END",
            "line 4: expected an integer, found `2.5`",
        ),
        ("#!amber\nSHADER compute s GLSL\nvoid", "line 2: SHADER has no END"),
        ("#!amber\nSHADER compute s OPENCL-C\nEND", "line 2: OpenCL C is not implemented"),
        (
            "#!amber\nBUFFER b DATA_TYPE double SIZE 4000000000 FILL 0",
            "line 2: a buffer or image is limited to 256 MiB",
        ),
        (
            "[compute shader spirv]\n\nOpNonsense\n[test]",
            "line 3: expected an opcode, found `OpNonsense`",
        ),
    ] {
        gives(text, Status::Error, message);
    }
    let report = run(&doubling_script("").replace("*= 2", "*= two"));
    assert!(report.message.starts_with("line 5: 'two'"), "{}", report.message);
}

#[test]
fn only_missing_hardware_is_unsupported() {
    let message = "line 2: gfx1030 lacks textureCompressionASTC_LDR";
    gives("[require]\ntextureCompressionASTC_LDR\n[test]", Status::Unsupported, message);
    let script = doubling_script("RUN pipeline 1 1 1");
    let script =
        script.replace("ATTACH shader", "ATTACH shader\nSUBGROUP shader\nREQUIRED_SIZE 8\nEND");
    gives(&script, Status::Unsupported, "line 15: gfx1030 has no subgroups of the required size");
}

#[test]
fn a_script_cut_short_anywhere_gets_a_verdict() {
    let script = fs::read_to_string(&crate::suites::scripts("scripts/graphics")[0]).unwrap();
    let declarations = &script[..script.find("\nRUN").unwrap()];
    let statuses = (1..declarations.len()).map(|end| run(&declarations[..end]).status);
    assert!(statuses.filter(|&status| status == Status::Error).count() > declarations.len() / 2);
}
