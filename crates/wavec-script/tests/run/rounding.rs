//! Conversions with a mode of their own, beside a search among the target's numbers.

use wavec::{DescriptorType, Gpu, PipelineState, StageInput};
use wavec_driver::Descriptor;

use crate::bench::{Bench, options};

const MODES: [&str; 4] = ["RTE", "RTZ", "RTP", "RTN"];
const LANES: usize = 256;

#[derive(Clone, Copy, Debug)]
enum Number {
    Integer { bits: u32, signed: bool },
    Float { bits: u32, mantissa: u32, encoding: &'static str },
}
use Number::*;

const HALF: Number = Float { bits: 16, mantissa: 10, encoding: "" };
const SINGLE: Number = Float { bits: 32, mantissa: 23, encoding: "" };
const DOUBLE: Number = Float { bits: 64, mantissa: 52, encoding: "" };
const BFLOAT: Number = Float { bits: 16, mantissa: 7, encoding: "BFloat16KHR" };
const E4M3: Number = Float { bits: 8, mantissa: 3, encoding: "Float8E4M3EXT" };
const E5M2: Number = Float { bits: 8, mantissa: 2, encoding: "Float8E5M2EXT" };
const INT: Number = Integer { bits: 32, signed: true };

impl Number {
    fn bits(self) -> u32 {
        let (Integer { bits, .. } | Float { bits, .. }) = self;
        bits
    }

    fn declaration(self) -> String {
        match self {
            Integer { bits, signed } => format!("OpTypeInt {bits} {}", u8::from(signed)),
            Float { bits, encoding, .. } => format!("OpTypeFloat {bits} {encoding}"),
        }
    }

    /// The code after the largest number's.
    fn beyond(self) -> u64 {
        match self {
            Float { mantissa: 3, .. } => 0x7f,
            Float { bits, mantissa, .. } => (1 << (bits - 1)) - (1 << mantissa),
            Integer { .. } => unreachable!(),
        }
    }

    /// The size of a float, as if the exponents went on.
    fn size(self, code: u64) -> f64 {
        let Float { bits, mantissa, .. } = self else { unreachable!() };
        let (field, bias) = ((code >> mantissa) as i32, (1 << (bits - mantissa - 2)) - 1);
        let digits = (code % (1 << mantissa)) | u64::from(field != 0) << mantissa;
        digits as f64 * 0.5f64.powi(mantissa as i32) * 2f64.powi(field.max(1) - bias)
    }

    /// The sign, the nearest double to the size, and what that is short of.
    fn value(self, code: u64) -> (bool, f64, f64) {
        let (sign, unused) = (1 << (self.bits() - 1), 64 - self.bits());
        let whole = match self {
            Integer { signed: true, .. } => i128::from((code << unused) as i64 >> unused),
            Integer { .. } => code.into(),
            Float { .. } => {
                let size = match (code % sign).cmp(&self.beyond()) {
                    std::cmp::Ordering::Less => self.size(code % sign),
                    std::cmp::Ordering::Equal => f64::INFINITY,
                    std::cmp::Ordering::Greater => f64::NAN,
                };
                return (code >= sign, size, 0.0);
            }
        };
        let near = whole.abs() as f64;
        (whole < 0, near, (whole.abs() - near as i128) as f64)
    }

    /// Codes with few bits and with long runs of ones, which lie at and beside ties.
    fn samples(self, target: Number) -> Vec<u64> {
        let mut rng = fastrand::Rng::with_seed(self.bits().into());
        let sample = |at: usize| {
            let mut code = rng.u64(..) >> (64 - self.bits());
            let low = (1 << rng.u32(..self.bits() - 1)) - 1;
            code = [code & !low, code | low, code & !low | 1, code][at % 4];
            match (self, target) {
                (Float { .. }, _) if at < 4 => {
                    [0, self.beyond(), self.beyond() + 1, self.beyond() - 1][at]
                }
                (Float { bits, mantissa, .. }, _) => {
                    // An exponent from below the target's denormals to above its range, and not 0.
                    let (bias, reach) = (
                        (1 << (bits - mantissa - 2)) - 1,
                        if let Float { bits, mantissa, .. } = target {
                            (1 << (bits - mantissa - 2)) + mantissa as i64 + 3
                        } else {
                            20
                        },
                    );
                    let field = (bias + rng.i64(-reach..reach)).clamp(1, 2 * bias) as u64;
                    code & !self.beyond() | field << mantissa
                }
                _ if at.is_multiple_of(3) => code >> rng.u32(..self.bits()),
                _ => code,
            }
        };
        (0..LANES).map(sample).collect()
    }
}

/// `None` for NaN.
fn rounded((is_negative, size, rest): (bool, f64, f64), to: Number, mode: &str) -> Option<u64> {
    if size.is_nan() {
        return None;
    }
    let sign = u64::from(is_negative) << (to.bits() - 1);
    let grows = mode == if is_negative { "RTN" } else { "RTP" };
    if let Integer { .. } = to {
        let whole = if mode == "RTE" {
            size.round_ties_even()
        } else if grows {
            size.ceil()
        } else {
            size.floor()
        };
        return Some(u64::from((if is_negative { -whole } else { whole }) as i32 as u32));
    }
    let below = (0..to.bits() - 1).rev().fold(0, |code, bit| {
        let next = code | 1 << bit;
        if next < to.beyond() && (to.size(next), 0.0) <= (size, rest) { next } else { code }
    });
    let (low, high) = (to.size(below), to.size(below + 1));
    let steps = match mode {
        _ if size.is_infinite() => true,
        "RTE" if to.bits() == 64 => size == high,
        "RTE" => {
            (size, rest) > ((low + high) / 2.0, 0.0)
                || (size, rest) == ((low + high) / 2.0, 0.0) && below % 2 == 1
        }
        _ => grows && (size, rest) != (low, 0.0),
    };
    Some(sign | (below + u64::from(steps)))
}

/// Each invocation has a record of five 64-bit places: its operand, and a result for each mode.
fn module(from: Number, to: Number, truncates: bool) -> Vec<u32> {
    let op = match (from, to) {
        (Integer { signed: true, .. }, _) => "OpConvertSToF",
        (Integer { .. }, _) => "OpConvertUToF",
        (_, Integer { .. }) => "OpConvertFToS",
        _ => "OpFConvert",
    };
    let each = |line: &dyn Fn(usize, &str) -> String| {
        String::from_iter((1..).zip(MODES).map(|(at, mode)| line(at, mode) + "\n"))
    };
    let defaults =
        [16, 32, 64].map(|bits| format!("OpExecutionMode %main RoundingModeRTZ {bits}\n"));
    let text = format!(
        "OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main \"main\" %index %data
        OpExecutionMode %main LocalSize {LANES} 1 1
        {}
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %data Binding 0
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %records ArrayStride 40
        OpMemberDecorate %record 0 Offset 0
        {}
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %from = {}
        %to = {}
        %record = OpTypeStruct %from %to %to %to %to
        %records = OpTypeRuntimeArray %record
        %block = OpTypeStruct %records
        %to_block = OpTypePointer StorageBuffer %block
        %to_from = OpTypePointer StorageBuffer %from
        %to_to = OpTypePointer StorageBuffer %to
        %to_index = OpTypePointer Input %uint
        %data = OpVariable %to_block StorageBuffer
        %index = OpVariable %to_index Input
        %c0 = OpConstant %uint 0
        {}
        %main = OpFunction %void None %function
        %start = OpLabel
        %i = OpLoad %uint %index
        %place = OpAccessChain %to_from %data %c0 %i %c0
        %x = OpLoad %from %place
        {}
        OpReturn
        OpFunctionEnd",
        if truncates {
            defaults.concat()
        } else {
            "OpExecutionMode %main DenormPreserve 32".into()
        },
        each(&|at, mode| format!(
            "OpMemberDecorate %record {at} Offset {}\nOpDecorate %r{at} FPRoundingMode {mode}",
            8 * at
        )),
        from.declaration(),
        to.declaration(),
        each(&|at, _| format!("%c{at} = OpConstant %uint {at}")),
        each(&|at, _| format!(
            "%r{at} = {op} %to %x\n%p{at} = OpAccessChain %to_to %data %c0 %i %c{at}\nOpStore %p{at} %r{at}"
        )),
    );
    wavec::source::assembly::assemble(&text, (1, 6)).unwrap()
}

fn first_mistake(bench: &mut Bench, from: Number, to: Number, truncates: bool) -> Option<String> {
    let samples = from.samples(to);
    let records = samples.iter().flat_map(|&code| [code, 0, 0, 0, 0]).flat_map(u64::to_le_bytes);
    let data = bench.driver.create_buffer(&Vec::from_iter(records));
    bench.bind(0, DescriptorType::StorageBuffer, Descriptor::Buffer(data));
    let words = module(from, to, truncates);
    let pipeline = bench
        .driver
        .create_pipeline(&[StageInput::new(&words)], &PipelineState::default())
        .unwrap();
    bench.driver.dispatch(&pipeline, &bench.bindings, [1; 3]).unwrap();
    let results = bench.driver.read_buffer(data).unwrap().as_chunks().0;
    for (&code, record) in samples.iter().zip(results.chunks(5)) {
        for (mode, &result) in MODES.into_iter().zip(&record[1..]) {
            let result = u64::from_le_bytes(result);
            let is_right = match (rounded(from.value(code), to, mode), to) {
                (Some(expected), _) => result == expected,
                (None, Integer { .. }) => true,
                (None, _) => {
                    result % (1 << (to.bits() - 1))
                        >= (to.beyond() + 1).min((1 << (to.bits() - 1)) - 1)
                }
            };
            let gpu = bench.driver.device.gpu();
            if !is_right {
                return Some(format!(
                    "{gpu}: {code:#x} of {from:?} to {to:?} by {mode} is {result:#x}; truncates: {truncates}"
                ));
            }
        }
    }
    None
}

#[test]
fn every_conversion_rounds_as_it_is_decorated() {
    let mut mistakes = Vec::new();
    let integers = [(16, true), (32, true), (32, false), (64, true), (64, false)];
    let sources = integers.map(|(bits, signed)| Integer { bits, signed }).into_iter();
    for from in sources.chain([HALF, SINGLE, DOUBLE, BFLOAT]) {
        for to in [HALF, SINGLE, DOUBLE, BFLOAT, E4M3, E5M2, INT] {
            if matches!((from, to), (Integer { .. }, Integer { .. }))
                || from.declaration() == to.declaration()
            {
                continue;
            }
            for (gpu, truncates) in [
                (Gpu::Gfx600, false),
                (Gpu::Gfx900, true),
                (Gpu::Gfx1200, false),
                (Gpu::Gfx1200, true),
            ] {
                mistakes.extend(first_mistake(
                    &mut Bench::new(&options(gpu, 64)),
                    from,
                    to,
                    truncates,
                ));
            }
        }
    }
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}
