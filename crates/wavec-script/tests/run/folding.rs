//! The constant folder and the rewrites agree with the simulator.
//!
//! Each random expression is compiled three times: on operands from memory, which leaves nothing to
//! fold; on constants; and on a mix. The shader compares the three. Floats are `precise`, and the
//! two zeros and all NaNs count as equal.

use fastrand::Rng;
use std::path::Path;
use wavec_script::{Options, Status, run_text};

const EXPRESSIONS: usize = 64;
const LEAVES: usize = 6;

/// `#` is an operand.
const INTEGER_FORMS: &[&str] = &[
    "(# + #)",
    "(# - #)",
    "(# * #)",
    "(# & #)",
    "(# | #)",
    "(# ^ #)",
    "(~#)",
    "(# << (# & 31u))",
    "(# >> (# & 31u))",
    "uint(int(#) >> (# & 31u))",
    "(# / (# | 1u))",
    "(# % (# | 2u))",
    "min(#, #)",
    "max(#, #)",
    "uint(min(int(#), int(#)))",
    "uint(max(int(#), int(#)))",
    "uint(abs(int(#)))",
    "uint(bitCount(#))",
    "uint(findLSB(#))",
    "uint(findMSB(#))",
    "uint(findMSB(int(#)))",
    "bitfieldReverse(#)",
    "bitfieldExtract(#, int(# & 15u), int(# & 15u))",
    "uint(bitfieldExtract(int(#), int(# & 15u), int(# & 15u)))",
    "bitfieldInsert(#, #, int(# & 15u), int(# & 15u))",
    "(# < # ? # : #)",
    "(int(#) >= int(#) ? # : #)",
    "uint(# == #)",
    "uint(float(# >> 1))",
];
const FLOAT_FORMS: &[&str] = &[
    "(# + #)",
    "(# - #)",
    "(# * #)",
    "fma(#, #, #)",
    "(-#)",
    "abs(#)",
    "floor(#)",
    "ceil(#)",
    "trunc(#)",
    "roundEven(#)",
    "fract(#)",
    "min(#, #)",
    "max(#, #)",
    "clamp(#, 0.0, 1.0)",
    "ldexp(#, 3)",
    "(# < # ? # : #)",
    "float(# != #)",
    "unpackHalf2x16(packHalf2x16(vec2(clamp(#, -2.0, 2.0), 0))).x",
];
const INTEGERS: &[u32] = &[0, 1, 2, 8, 16, 31, 255, 0xffff, 0xff_ffff, 1 << 31, !0 >> 1, !0];
const FLOATS: &[f32] =
    &[0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 4.0, -2.5, 1e-8, 3e9, 16_777_216.0, -1e-30];

/// Its leaves are `@0`, `@1` and so on.
fn expression(rng: &mut Rng, forms: &[&str], depth: u32) -> String {
    if depth == 0 || depth == 1 && rng.bool() {
        return format!("@{}", rng.usize(..LEAVES));
    }
    let mut parts = rng.choice(forms).unwrap().split('#');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| text + &expression(rng, forms, depth - 1) + part)
}

fn script(seed: u64) -> String {
    let rng = &mut Rng::with_seed(seed);
    let (mut inputs, mut body) = (Vec::new(), String::new());
    for index in 0..EXPRESSIONS {
        let is_float = index % 2 == 1;
        let (ty, forms, cast) = if is_float {
            ("float", FLOAT_FORMS, "uintBitsToFloat")
        } else {
            ("uint", INTEGER_FORMS, "")
        };
        body += "{\n";
        for leaf in 0..LEAVES {
            let bits = match (is_float, rng.u32(..3) == 0) {
                (true, true) => (rng.f32() * 200.0 - 100.0).to_bits(),
                (true, false) => rng.choice(FLOATS).unwrap().to_bits(),
                (false, true) => rng.u32(..),
                (false, false) => *rng.choice(INTEGERS).unwrap(),
            };
            // Odd seeds load by lane, and so test the vector unit.
            let place = format!(
                "{} + {}",
                inputs.len(),
                ["0", "gl_LocalInvocationID.x / 2"][seed as usize % 2]
            );
            let mixed = rng.choice(["loaded", "known"]).unwrap();
            body += &format!(
                "{ty} loaded{leaf} = {cast}(inputs[{place}]), known{leaf} = {cast}({bits}u), mixed{leaf} = {mixed}{leaf};\n"
            );
            inputs.push(bits.to_string());
        }
        let depth = rng.u32(2..=3);
        let text = expression(rng, forms, depth);
        for name in ["loaded", "known", "mixed"] {
            body += &format!("precise {ty} {name} = {};\n", text.replace('@', name));
        }
        body += &format!(
            "differs[{index}] = uint(!same(loaded, known)) + 2 * uint(!same(loaded, mixed));\n}}\n"
        );
    }
    format!(
        "#!amber\nSHADER compute shader GLSL\n#version 450\nlayout(local_size_x = 2) in;\n\
         layout(binding = 0) readonly buffer Inputs {{ uint inputs[]; }};\n\
         layout(binding = 1) buffer Outputs {{ uint differs[]; }};\n\
         bool same(uint a, uint b) {{ return a == b; }}\n\
         bool same(float a, float b) {{ return a == b || isnan(a) && isnan(b); }}\n\
         void main() {{\n{body}}}\nEND\n\
         BUFFER inputs DATA_TYPE uint32 DATA {} END\n\
         BUFFER differs DATA_TYPE uint32 SIZE {EXPRESSIONS} FILL 9\n\
         PIPELINE compute pipeline\nATTACH shader\n\
         BIND BUFFER inputs AS storage DESCRIPTOR_SET 0 BINDING 0\n\
         BIND BUFFER differs AS storage DESCRIPTOR_SET 0 BINDING 1\nEND\n\
         RUN pipeline 1 1 1\nEXPECT differs IDX 0 EQ {}\n",
        inputs.join(" "),
        "0 ".repeat(EXPRESSIONS),
    )
}

#[test]
fn folding_and_rewriting_give_what_the_simulator_computes() {
    for seed in 0..24 {
        let gpu = ["gfx600", "gfx1030", "gfx1200"][seed as usize % 3];
        let mut options = Options::new(gpu.parse().unwrap());
        options.verify = true;
        let (script, path) =
            (script(seed), Path::new(env!("CARGO_TARGET_TMPDIR")).join("folding.amber"));
        let report = run_text(&script, &path, &options);
        if report.status != Status::Pass {
            std::fs::write(&path, script).unwrap();
        }
        assert_eq!(report.status, Status::Pass, "{gpu}, {}: {}", path.display(), report.message);
    }
}
