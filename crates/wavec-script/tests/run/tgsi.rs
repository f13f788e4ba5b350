//! TGSI's opcodes one by one, and what is said of bad text. Whole shaders are in `tests/scripts/tgsi`.

use std::fmt::Write;
use std::path::Path;

use wavec::{Abi, Compiler, Error, ErrorKind, Gpu, Options, Pipeline, PipelineState, StageInput};
use wavec_script::Status;

/// The type that a probe calls it, and its dwords.
fn number(word: &str) -> (&'static str, Vec<u32>) {
    let halves = |bits: u64| vec![bits as u32, (bits >> 32) as u32];
    if let Some(digits) = word.strip_prefix("0x") {
        ("uint", vec![u32::from_str_radix(digits, 16).unwrap()])
    } else if let Some(double) = word.strip_suffix('d') {
        ("double", halves(double.parse::<f64>().unwrap().to_bits()))
    } else if let Some(long) = word.strip_suffix('l') {
        ("uint", halves(long.parse::<i64>().unwrap() as u64))
    } else if word.contains('.') {
        ("float", vec![word.parse::<f32>().unwrap().to_bits()])
    } else {
        ("uint", vec![word.parse::<i64>().unwrap() as u32])
    }
}

fn probes(expected: &str, mut offset: usize, case: &str) -> String {
    let mut text = format!("# {case}\n");
    for word in expected.split_whitespace() {
        let (ty, dwords) = if word == "_" { ("", vec![0]) } else { number(word) };
        if let "float" | "double" = ty {
            let value: f64 = word.trim_end_matches('d').parse().unwrap();
            let slack = value.abs() * if ty == "float" { 2e-6 } else { 1e-15 };
            for (relation, bound) in [(">=", value - slack), ("<=", value + slack)] {
                writeln!(text, "probe ssbo {ty} 0 {offset} {relation} {bound:e}").unwrap();
            }
        }
        for dword in dwords {
            if ty == "uint" {
                writeln!(text, "probe ssbo uint 0 {offset} == {dword}").unwrap();
            }
            offset += 4;
        }
    }
    text
}

/// One shader with all the cases. Their operands are immediates if `folded`, or else constants.
fn opcode_script(folded: bool) -> String {
    let (mut code, mut immediates, mut uniforms, mut checks) =
        <(String, String, String, String)>::default();
    let mut count = 2;
    let mut operand = |mut dwords: Vec<u32>, is_immediate: bool| {
        dwords.resize(4, 0);
        let words: Vec<_> = dwords.iter().map(u32::to_string).collect();
        writeln!(immediates, "IMM[{count}] UINT32 {{{}}}", words.join(", ")).unwrap();
        writeln!(uniforms, "uniform uvec4 {count} {}", words.join(" ")).unwrap();
        count += 1;
        format!("{}[{}]", if is_immediate { "IMM" } else { "CONST" }, count - 1)
    };
    let cases = include_str!("tgsi/opcodes.txt").lines();
    for (place, case) in cases.filter(|line| !line.is_empty() && !line.starts_with('#')).enumerate()
    {
        let (instructions, expected) = case.split_once(" = ").unwrap();
        for (index, part) in instructions.split(['{', '}']).enumerate() {
            if index % 2 == 1 {
                code += &operand(part.split(' ').flat_map(|word| number(word).1).collect(), folded);
                continue;
            }
            for word in part.split_inclusive([' ', ',', '.', ';']) {
                let name = word.trim_end_matches([' ', ',', '.', ';']);
                let register =
                    [("R", "TEMP[0]"), ("T", "TEMP[1]")].into_iter().find(|r| r.0 == name);
                code +=
                    &register.map_or(word.into(), |r| word.replace(r.0, r.1)).replace(';', "\n");
            }
        }
        let offset = operand(vec![16 * place as u32], true);
        writeln!(code, "\nSTORE BUFFER[0], {offset}, TEMP[0]").unwrap();
        checks += &probes(expected, 16 * place, case);
    }
    format!(
        "[compute shader tgsi]\nCOMP\nPROPERTY CS_FIXED_BLOCK_WIDTH 1\nDCL BUFFER[0]\nDCL ADDR[0]
        DCL CONST[0..{count}]\nDCL TEMP[0..1]\nDCL TEMP[2..5], ARRAY(1)
        IMM[0] INT32 {{1, 2, 3, 4}}\nIMM[1] INT32 {{5, 6, 7, 8}}\n{immediates}{code}END
        \n[test]\nssbo 0 8192\n{uniforms}compute 1 1 1\n{checks}"
    )
}

#[test]
fn opcodes_give_their_results() {
    for (gpu, folded) in [(Gpu::Gfx600, false), (Gpu::Gfx1030, true), (Gpu::Gfx1200, false)] {
        let (script, mut options) = (opcode_script(folded), Options::new(gpu));
        options.verify = true;
        let report = wavec_script::run_text(&script, Path::new("opcodes.shader_test"), &options);
        let digits = report.message.split(|c: char| !c.is_ascii_digit()).find(|d| !d.is_empty());
        let before = script.lines().take(digits.map_or(0, |line| line.parse().unwrap()));
        let case = before.filter(|line| line.starts_with('#')).last();
        assert_eq!(report.status, Status::Pass, "{gpu}: {case:?}: {}", report.message);
    }
}

fn compile(texts: &[&str]) -> Result<Pipeline, Error> {
    let inputs: Vec<_> = texts.iter().map(|text| StageInput::tgsi(text)).collect();
    let mut options = Options::default();
    options.verify = true;
    Compiler::new().compile(&inputs, &PipelineState::default(), &options)
}

const FRAGMENT: &str = "FRAG
DCL IN[0], GENERIC[0], PERSPECTIVE
DCL OUT[0], COLOR
DCL SAMP[0]
DCL CONST[0][0..3]
DCL TEMP[0..3], ARRAY(1)
DCL ADDR[0]
IMM[0] FLT32 {0x3f800000, -2.5e-1, inf, 0.0000}
  0: ARL ADDR[0].x, IN[0].wwww
  1: BGNLOOP :0
  2:   TEX TEMP[ADDR[0].x+1](1).xy, -|IN[0]|, SAMP[0], 2D, IMM[0].www
  3:   IF CONST[0][ADDR[0].x].xxxx :5
  4:     BRK
  5:   ENDIF
  6: ENDLOOP :0
  7: CAL :9
  8: END
  9: BGNSUB
 10:   MAD_SAT OUT[0], TEMP[2].xyxy, IMM[0].xxxx, IMM[0].yyyy
 11: ENDSUB
";

#[test]
fn text_as_people_save_it_gives_the_same_code() {
    let clean = compile(&[FRAGMENT]).unwrap();
    assert_eq!(clean.abi, Some(Abi::OpenGl));
    let texts = [
        format!("\u{feff}{}", FRAGMENT.replace('\n', "\r\n")),
        FRAGMENT.replace('\n', " ; a remark\r"),
        FRAGMENT.to_lowercase() + "\0",
    ];
    for text in texts {
        assert_eq!(compile(&[&text]).unwrap().shaders[0].bytes(), clean.shaders[0].bytes());
    }
}

#[test]
fn errors_give_line_and_column() {
    use ErrorKind::*;
    let cases = [
        ("FRAG", "PIXEL", InvalidShader, "1:1", "expected one of VERT, TESS_CTRL"),
        ("ARL", "ARK", InvalidShader, "9:6", "expected an opcode, but found `ARK`"),
        ("ARL", "GATHER4", Unimplemented, "9:6", "the opcode GATHER4 is not supported"),
        ("IN[0].wwww", "IN[1].wwww", InvalidShader, "9:21", "IN[1] is not declared"),
        ("wwww", "wwqw", InvalidShader, "9:27", "expected a swizzle"),
        ("wwww", "wwww, IN[0]", InvalidShader, "9:31", "too many operands"),
        (".xy,", ".yx,", InvalidShader, "11:33", "expected a mask"),
        ("+1](1)", "+1](2)", InvalidShader, "11:12", "TEMP has no ARRAY(2)"),
        ("2D,", "2D_MSAA,", InvalidShader, "11:8", "does not go with this target"),
        ("5:   ENDIF", "5:   NOP", InvalidShader, "15:6", "matches no open BGNLOOP"),
        ("ENDSUB", "NOP", InvalidShader, "18:6", "this has no ENDSUB"),
        ("CAL :9", "BRK", InvalidShader, "16:6", "not within a loop or SWITCH"),
        ("CAL :9", "CAL :3", InvalidShader, "16:6", "no BGNSUB is at 3"),
        ("CAL :9", "EMIT IMM[0]", InvalidShader, "16:6", "only for geometry shaders"),
        (" 11:", "CAL :9\n", InvalidShader, "20:1", "cannot call itself"),
        ("_SAT OUT", "_SAT IN", InvalidShader, "19:16", "IN cannot be written"),
        ("COLOR", "PSIZE", InvalidShader, "3:5", "no OUT with the semantic PSIZE"),
        ("DCL ADDR[0]", "DCL TEMP[3]", InvalidShader, "7:5", "TEMP[3] is declared twice"),
        ("TEMP[0..3]", "TEMP[0..99999]", Limit, "6:13", "past the limit of 32767"),
        ("inf", "é", InvalidShader, "8:36", "expected a number of this type, but found `é`"),
        ("GENERIC[0]", "CLIPDIST[5]", InvalidShader, "2:5", "CLIPDIST[5]"),
    ];
    for (good, bad, kind, place, cause) in cases {
        for line_end in ["\n", "\r\n", "\r"] {
            let text =
                format!("\u{feff}{}", FRAGMENT.replacen(good, bad, 1).replace('\n', line_end));
            let error = compile(&[&text]).unwrap_err();
            assert_eq!((error.kind, error.line.as_deref()), (kind, Some(place)), "{error}");
            assert!(error.message.contains(cause), "{error}");
        }
    }
}

/// Mesa does not declare it.
#[test]
fn shared_memory_is_as_large_as_its_offsets_reach() {
    let lds_bytes = |offset: &str| {
        let text = format!(
            "COMP\nPROPERTY CS_FIXED_BLOCK_WIDTH 256\nDCL SV[0], THREAD_ID\nDCL CONST[0]\nDCL TEMP[0]
            IMM INT32 {{16}}\nUMUL TEMP[0].x, {offset}, IMM[0]\nSTORE MEMORY[0], TEMP[0], SV[0]\nEND"
        );
        compile(&[&text]).unwrap().shaders[0].statistics.lds_bytes
    };
    assert_eq!([lds_bytes("SV[0]"), lds_bytes("CONST[0]")], [4096, 32768]);
}

#[test]
fn text_past_a_limit_is_refused() {
    let start = "COMP\nPROPERTY CS_FIXED_BLOCK_WIDTH 1\n";
    let calls = (0..40).map(|n| format!("{n}: BGNSUB CAL :{0} CAL :{0} ENDSUB\n", n + 1));
    let texts = [
        format!("{start}{}", "BGNLOOP\n".repeat(100_000)),
        format!("{start}CAL :0 END\n{}40: BGNSUB ENDSUB", calls.collect::<String>()),
        format!("{start}{}", " ".repeat(16 << 20)),
    ];
    for text in texts {
        assert_eq!(compile(&[&text]).unwrap_err().kind, ErrorKind::Limit);
    }
}

/// The TGSI sections of one of our scripts.
fn sections(script: &str) -> Vec<String> {
    let sections = script.split("\n[").filter_map(|section| section.split_once("shader tgsi]"));
    sections.map(|section| section.1.into()).collect()
}

#[test]
fn damaged_text_never_panics() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/scripts/tgsi");
    let scripts = wavec_script::find_scripts(&folder).unwrap();
    let pipelines = scripts.iter().map(|path| sections(&std::fs::read_to_string(path).unwrap()));
    let (mut random, mut compiled) = (fastrand::Rng::with_seed(1), 0);
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    for texts in pipelines {
        for _ in 0..120 {
            let (mut texts, victim) = (texts.clone(), random.usize(..texts.len()));
            let original = texts[victim].clone();
            let mut pieces: Vec<_> = original.split_inclusive(|c| !is_word(c)).collect();
            let at = random.usize(..pieces.len());
            // A piece of the same sort leaves more of the texts valid.
            let sort = |piece: &str| (piece.chars().last(), piece.starts_with(char::is_numeric));
            let alike: Vec<_> =
                pieces.iter().copied().filter(|p| sort(p) == sort(pieces[at])).collect();
            pieces[at] = if random.u8(..8) == 0 { "" } else { alike[random.usize(..alike.len())] };
            texts[victim] = pieces.concat();
            match compile(&Vec::from_iter(texts.iter().map(String::as_str))) {
                Ok(_) => compiled += 1,
                Err(error) => {
                    assert_ne!(error.kind, ErrorKind::Internal, "{error}\n{}", texts[victim])
                }
            }
        }
    }
    assert!(compiled > 100, "only {compiled} of the damaged texts reach the back end");
}
