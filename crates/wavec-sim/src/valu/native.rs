//! The common 32-bit opcodes in the host's own arithmetic, for all lanes at once.
//!
//! This is only a short way to the bits that the kernels give, and a test holds it to them. Where
//! it cannot be sure of those bits, it declines.

use wavec_isa::{CompareType, Fields, Gpu, Inst, Omod, Op, Operand};

use super::{Class, DX10_CLAMP, Plan, SINGLE_DENORMALS, Source, functions, kernels};
use crate::simd::{blend, fill, mask_of, spread};
use crate::wave::{EXEC, LANES, Lanes, Wave};

const SIGN: u32 = 1 << 31;
const EXPONENT: u32 = 0x7f80_0000;
/// The MODE bits that choose how singles are rounded.
const SINGLE_ROUNDING: u32 = 3;

#[derive(Clone, Copy, Debug)]
enum Place {
    Vgpr(u8),
    Sgpr(u8),
    Constant(u32),
}

#[derive(Clone, Copy, Debug)]
struct Input {
    place: Place,
    /// `abs` and `neg`.
    clear: u32,
    flip: u32,
}

/// Defines the opcodes that are covered, each as an expression for one lane. Floats are flushed
/// around it as the mode says.
macro_rules! operations {
    (
        floats { $($float:ident: $($float_op:ident)|+ => |$($x:ident),+| $float_body:expr;)* }
        words { $($word:ident: $($word_op:ident)|+ => |$($a:ident),+| $word_body:expr;)* }
        others { $($other:ident: $($other_op:ident)|+;)* }
    ) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        enum Operation {
            $($float,)*
            $($word,)*
            $($other,)*
            Compare(CompareType),
        }

        impl Operation {
            fn of(op: Op) -> Option<Self> {
                use CompareType::*;
                Some(match op {
                    $($(Op::$float_op)|+ => Self::$float,)*
                    $($(Op::$word_op)|+ => Self::$word,)*
                    $($(Op::$other_op)|+ => Self::$other,)*
                    _ => Self::Compare(op.compare().map(|it| it.ty).filter(|ty| matches!(ty, F32 | I32 | U32))?),
                })
            }

            /// Does nothing for one that has no such expression.
            #[inline(always)]
            fn apply(self, sources: [&Lanes; 3], kept: u32, values: &mut Lanes) {
                match self {
                    $(Self::$float => fill(values, #[inline(always)] |lane| {
                        let [$($x),+, ..] = [sources[0][lane], sources[1][lane], sources[2][lane]];
                        $(let $x = f32::from_bits(flush($x, kept));)+
                        flush(f32::to_bits($float_body), kept)
                    }),)*
                    $(Self::$word => fill(values, #[inline(always)] |lane| {
                        let [$($a),+, ..] = [sources[0][lane], sources[1][lane], sources[2][lane]];
                        $word_body
                    }),)*
                    _ => {}
                }
            }
        }
    };
}

operations! {
    floats {
        Add: v_add_f32 => |a, b| a + b;
        Subtract: v_sub_f32 => |a, b| a - b;
        SubtractFrom: v_subrev_f32 => |a, b| b - a;
        Multiply: v_mul_f32 => |a, b| a * b;
        Fma: v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 => |a, b, c| a.mul_add(b, c);
        Mad: v_mad_f32 | v_mac_f32 | v_madmk_f32 | v_madak_f32 =>
            |a, b, c| f32::from_bits(flush((a * b).to_bits(), SIGN)) + c;
        Min: v_min_f32 => |a, b| min(a, b);
        Max: v_max_f32 => |a, b| max(a, b);
        Min3: v_min3_f32 => |a, b, c| min(min(a, b), c);
        Max3: v_max3_f32 => |a, b, c| max(max(a, b), c);
        Median: v_med3_f32 => |a, b, c| {
            let (least, middle) = (min(min(a, b), c), max(min(a, b), min(max(a, b), c)));
            if a.is_nan() | b.is_nan() | c.is_nan() { least } else { middle }
        };
        Floor: v_floor_f32 => |a| a.floor();
        Ceil: v_ceil_f32 => |a| a.ceil();
        Truncate: v_trunc_f32 => |a| a.trunc();
        Round: v_rndne_f32 => |a| a.round_ties_even();
        Fraction: v_fract_f32 => |a| (a - a.floor()).clamp(0.0, 1f32.next_down());
        Reciprocal: v_rcp_f32 | v_rcp_iflag_f32 => |a| 1.0 / a;
        Root: v_sqrt_f32 => |a| a.sqrt();
        ReciprocalRoot: v_rsq_f32 => |a| (1.0 / f64::from(a).sqrt()) as f32;
    }
    words {
        Move: v_mov_b32 => |a| a;
        Not: v_not_b32 => |a| !a;
        And: v_and_b32 => |a, b| a & b;
        Or: v_or_b32 => |a, b| a | b;
        Xor: v_xor_b32 => |a, b| a ^ b;
        Or3: v_or3_b32 => |a, b, c| a | b | c;
        Xor3: v_xor3_b32 => |a, b, c| a ^ b ^ c;
        AndOr: v_and_or_b32 => |a, b, c| a & b | c;
        XorAdd: v_xad_u32 => |a, b, c| (a ^ b).wrapping_add(c);
        Insert: v_bfi_b32 => |a, b, c| a & b | !a & c;
        Extract: v_bfe_u32 => |a, b, c| a.wrapping_shr(b) & !u32::MAX.wrapping_shl(c);
        Align: v_alignbit_b32 => |a, b, c| b.wrapping_shr(c) | (a << 1).wrapping_shl(!c);
        ShiftLeft: v_lshlrev_b32 => |a, b| b.wrapping_shl(a);
        ShiftRight: v_lshrrev_b32 => |a, b| b.wrapping_shr(a);
        ShiftSigned: v_ashrrev_i32 => |a, b| (b as i32).wrapping_shr(a) as u32;
        ShiftAdd: v_lshl_add_u32 => |a, b, c| a.wrapping_shl(b).wrapping_add(c);
        AddShift: v_add_lshl_u32 => |a, b, c| a.wrapping_add(b).wrapping_shl(c);
        ShiftOr: v_lshl_or_b32 => |a, b, c| a.wrapping_shl(b) | c;
        Sum: v_add_nc_u32 | v_add_nc_i32 => |a, b| a.wrapping_add(b);
        Sum3: v_add3_u32 => |a, b, c| a.wrapping_add(b).wrapping_add(c);
        Difference: v_sub_nc_u32 | v_sub_nc_i32 => |a, b| a.wrapping_sub(b);
        DifferenceFrom: v_subrev_nc_u32 => |a, b| b.wrapping_sub(a);
        Product: v_mul_lo_u32 => |a, b| a.wrapping_mul(b);
        HighProduct: v_mul_hi_u32 => |a, b| ((u64::from(a) * u64::from(b)) >> 32) as u32;
        Product24: v_mul_u32_u24 => |a, b| (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff);
        Mad24: v_mad_u32_u24 =>
            |a, b, c| (a & 0xff_ffff).wrapping_mul(b & 0xff_ffff).wrapping_add(c);
        Least: v_min_u32 => |a, b| a.min(b);
        Greatest: v_max_u32 => |a, b| a.max(b);
        LeastSigned: v_min_i32 => |a, b| (a as i32).min(b as i32) as u32;
        GreatestSigned: v_max_i32 => |a, b| (a as i32).max(b as i32) as u32;
        FromUnsigned: v_cvt_f32_u32 => |a| (a as f32).to_bits();
        FromSigned: v_cvt_f32_i32 => |a| (a as i32 as f32).to_bits();
        ToUnsigned: v_cvt_u32_f32 => |a| truncate(a, 0, u32::MAX.into());
        ToSigned: v_cvt_i32_f32 => |a| truncate(a, i32::MIN.into(), i32::MAX.into());
    }
    others {
        Select: v_cndmask_b32;
        AddWithCarry: v_add_co_u32 | v_add_co_ci_u32;
        PackHalves: v_cvt_pkrtz_f16_f32;
        Exp: v_exp_f32;
        Log: v_log_f32;
        Sine: v_sin_f32;
        Cosine: v_cos_f32;
    }
}

/// `kept` has the bits that a denormal keeps: its sign, or all.
#[inline(always)]
pub(super) fn flush(word: u32, kept: u32) -> u32 {
    if word & EXPONENT == 0 { word & kept } else { word }
}

#[inline(always)]
fn min(a: f32, b: f32) -> f32 {
    if (a < b) | b.is_nan() | (a == b) & a.is_sign_negative() { a } else { b }
}

#[inline(always)]
fn max(a: f32, b: f32) -> f32 {
    if (a > b) | b.is_nan() | (a == b) & a.is_sign_positive() { a } else { b }
}

/// A saturating cast, in steps that have vector instructions.
#[inline(always)]
fn truncate(word: u32, least: i64, most: i64) -> u32 {
    let value = f32::from_bits(word);
    let whole = if value.is_nan() { 0.0 } else { f64::from(value.trunc()) };
    functions::low_word(whole.clamp(least as f64, most as f64))
}

/// A single as a half, rounded toward zero. `kept` has the bits that a denormal half keeps.
#[inline(always)]
fn to_half(word: u32, kept: u32) -> u32 {
    let (magnitude, exponent) = (word & !SIGN, (word & EXPONENT) >> 23);
    let denormal = (magnitude & 0x7f_ffff | 0x80_0000) >> 126u32.saturating_sub(exponent).min(31);
    let normal = (magnitude.wrapping_sub(112 << 23) >> 13).min(0x7bff);
    let special = 0x7c00 | magnitude >> 13 & 0x3ff | u32::from(magnitude > EXPONENT) << 9;
    let finite = if exponent > 112 { normal } else { denormal & kept };
    word >> 16 & 0x8000 | if exponent == 255 { special } else { finite }
}

/// An instruction in that form.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Native {
    operation: Operation,
    inputs: [Input; 3],
    count: u8,
    vgpr: Option<u8>,
    mask_in: Option<u8>,
    mask_out: Option<u8>,
    writes_exec: bool,
    clamps: bool,
    condition: u8,
    mode_cleared: u32,
    mode_set: u32,
}

fn scalar_number(operand: Operand) -> Option<u8> {
    operand.reg().filter(|reg| reg.is_scalar()).map(|reg| reg.0 as u8)
}

impl Input {
    fn new(source: &Source) -> Option<Self> {
        let place = match source.operand {
            Operand::Reg(reg) if reg.is_vgpr() => Place::Vgpr(reg.index() as u8),
            Operand::Reg(_) => Place::Sgpr(scalar_number(source.operand)?),
            _ => Place::Constant(source.constant as u32),
        };
        let has_modifiers = source.clear | source.flip != 0;
        let is_plain = source.part == (0, 32) && !(has_modifiers && source.class == Class::Signed);
        is_plain.then_some(Self { place, clear: source.clear as u32, flip: source.flip as u32 })
    }

    #[inline(always)]
    fn read<'a>(&self, wave: &'a Wave, spare: &'a mut Lanes) -> &'a Lanes {
        let modified = |word: u32| word & !self.clear ^ self.flip;
        match self.place {
            Place::Vgpr(vgpr) if self.clear | self.flip == 0 => {
                return &wave.vgprs[usize::from(vgpr)];
            }
            Place::Vgpr(vgpr) => {
                let register = &wave.vgprs[usize::from(vgpr)];
                fill(spare, |lane| modified(register[lane]));
            }
            Place::Sgpr(sgpr) => *spare = [modified(wave.sgprs[usize::from(sgpr)]); LANES],
            Place::Constant(word) => *spare = [modified(word); LANES],
        }
        spare
    }
}

impl Native {
    pub(super) fn new(inst: &Inst, plan: &Plan, gpu: Gpu) -> Option<Self> {
        let operation =
            Operation::of(inst.op).filter(|_| kernels::flawed(inst.op, gpu).is_none())?;
        let clamps = inst.mods.clamp;
        let is_plain = !matches!(inst.fields, Fields::Sdwa(_) | Fields::Dpp16(_) | Fields::Dpp8(_))
            && inst.mods.omod == Omod::None
            && inst.mods.op_sel == 0
            && (!clamps
                || plan.output.class == Class::Float
                    && plan.output.bits == 32
                    && plan.output.clamp);
        let mut inputs = [Input { place: Place::Constant(0), clear: 0, flip: 0 }; 3];
        for (input, source) in inputs.iter_mut().zip(plan.sources.iter().chain(&plan.high_sources))
        {
            *input = Input::new(source)?;
        }
        is_plain.then_some(Self {
            operation,
            inputs,
            count: (plan.sources.len() + plan.high_sources.len()) as u8,
            vgpr: plan.vgpr.map(|(vgpr, _)| vgpr as u8),
            mask_in: plan.mask_in.map_or(Some(None), |mask| scalar_number(mask).map(Some))?,
            mask_out: plan.mask_out.map(|sgpr| sgpr as u8),
            writes_exec: plan.writes_exec,
            clamps,
            condition: plan.condition,
            mode_cleared: plan.mode_cleared,
            mode_set: plan.mode_set,
        })
    }

    /// `None` if it declines. It must not be asked if the options change any rounding.
    #[inline(always)]
    pub fn execute(&self, wave: &mut Wave, spares: &mut [Lanes; 4]) -> Option<()> {
        use Operation::*;
        let mode = wave.mode & !self.mode_cleared | self.mode_set;
        let kept = match mode & (SINGLE_DENORMALS | SINGLE_ROUNDING) {
            0 => SIGN,
            SINGLE_DENORMALS => u32::MAX,
            _ => return None,
        };
        let [first, second, third, values] = spares;
        let a = self.inputs[0].read(wave, first);
        let b = if self.count > 1 { self.inputs[1].read(wave, second) } else { a };
        let c = if self.count > 2 { self.inputs[2].read(wave, third) } else { a };
        let float = |word: u32| f32::from_bits(flush(word, kept));
        let mask_in = || spread(self.mask_in.map_or(0, |sgpr| wave.mask(sgpr.into())));
        let mut mask = 0;
        match self.operation {
            Compare(ty) => {
                mask = match ty {
                    CompareType::F32 => self.compare(
                        #[inline(always)]
                        |lane| (float(a[lane]), float(b[lane])),
                    ),
                    CompareType::I32 => self.compare(
                        #[inline(always)]
                        |lane| (a[lane] as i32, b[lane] as i32),
                    ),
                    _ => self.compare(
                        #[inline(always)]
                        |lane| (a[lane], b[lane]),
                    ),
                };
            }
            Select => {
                let chosen = mask_in();
                fill(values, |lane| b[lane] & chosen[lane] | a[lane] & !chosen[lane])
            }
            AddWithCarry => {
                let carries = mask_in();
                fill(values, |lane| a[lane].wrapping_add(b[lane]).wrapping_sub(carries[lane]));
                mask = mask_of(|lane| {
                    (a[lane] & b[lane] | (a[lane] | b[lane]) & !values[lane]) >= SIGN
                });
            }
            PackHalves => {
                let half_kept = if mode & 0x80 != 0 { u32::MAX } else { 0 };
                fill(
                    values,
                    #[inline(always)]
                    |lane| to_half(a[lane], half_kept) | to_half(b[lane], half_kept) << 16,
                )
            }
            Exp => *values = functions::rounded(a, kept, wave.exec(), functions::exp2)?,
            Log => *values = functions::rounded(a, kept, wave.exec(), functions::log2)?,
            Sine => *values = functions::rounded(a, kept, wave.exec(), functions::sine)?,
            Cosine => *values = functions::rounded(a, kept, wave.exec(), functions::cosine)?,
            other => other.apply([a, b, c], kept, values),
        };
        if self.clamps {
            if mode & DX10_CLAMP == 0 {
                return None;
            }
            for word in values.iter_mut() {
                let value = f32::from_bits(*word);
                *word = if value > 0.0 { value.min(1.0).to_bits() } else { 0 };
            }
        }
        self.write(wave, values, mask);
        Some(())
    }

    /// The condition has a bit each for less, equal, greater and unordered.
    #[inline(always)]
    fn compare<T: PartialOrd>(&self, operands: impl Fn(usize) -> (T, T)) -> u64 {
        let [less, equal, greater, unordered] = [1, 2, 4, 8].map(|bit| self.condition & bit != 0);
        mask_of(
            #[inline(always)]
            |lane| {
                let (a, b) = operands(lane);
                let (is_less, is_equal, is_greater) = (a < b, a == b, a > b);
                is_less & less
                    | is_equal & equal
                    | is_greater & greater
                    | !(is_less | is_equal | is_greater) & unordered
            },
        )
    }

    #[inline(always)]
    fn write(&self, wave: &mut Wave, values: &Lanes, mask: u64) {
        let exec = wave.exec();
        if let Some(vgpr) = self.vgpr {
            blend(&mut wave.vgprs[usize::from(vgpr)], values, exec);
        }
        if let Some(sgpr) = self.mask_out {
            wave.set_mask(sgpr.into(), mask & exec);
        }
        if self.writes_exec {
            wave.set_mask(EXEC, mask & exec);
        }
    }
}

#[cfg(test)]
mod tests {
    use wavec_isa::{OperandType, Reg, WaveSize};

    use super::*;
    use crate::valu::{Work, plan};
    use crate::wave::{Junk, Shader};

    const EDGES: [f32; 14] = [
        0.0,
        1.0,
        0.5,
        0.25,
        2.5,
        1e-40,
        1.2e-38,
        3e-6,
        65520.0,
        2_147_483_648.0,
        4_294_967_296.0,
        f32::MAX,
        f32::INFINITY,
        f32::NAN,
    ];

    fn operand(junk: &mut Junk, round: u32) -> u32 {
        let (word, sign) = (junk.next(), junk.next() & SIGN);
        match round % 3 {
            0 => word,
            1 => EDGES[word as usize % EDGES.len()].to_bits() | sign,
            _ => (word as f32 / 2e8).to_bits() | if round.is_multiple_of(2) { sign } else { 0 },
        }
    }

    #[test]
    fn the_short_way_gives_the_bits_of_the_kernels() {
        let (gpu, mut junk, mut work) = (Gpu::Gfx1030, Junk(1), Work::default());
        for &op in
            Op::ALL.iter().filter(|&&op| op.info().format.is_valu() && Operation::of(op).is_some())
        {
            let info = op.info();
            let operands = |types: &[OperandType], first: u32| {
                let present = (first..).zip(types).filter(|(_, ty)| **ty != OperandType::None);
                Vec::from_iter(present.map(|(at, &ty)| {
                    if ty == OperandType::Mask {
                        Operand::Reg(Reg::VCC)
                    } else {
                        Operand::Reg(Reg::V0.offset(at))
                    }
                }))
            };
            let (mut inst, mut taken) =
                (Inst::new(op, &operands(&info.defs, 3), &operands(&info.srcs, 0)), 0);
            for round in 0..120 {
                let is_float = info.srcs[0].is_float() && round % 5 == 0;
                (inst.mods.neg, inst.mods.abs) =
                    if is_float { (1, round as u8 & 2) } else { (0, 0) };
                inst.mods.clamp = is_float && info.defs[0] == OperandType::F32 && round % 4 == 0;
                let shader = Shader {
                    float_mode: [0xc0, 0xf0, 0][round as usize / 40],
                    ..Shader::plain(WaveSize::Wave64)
                };
                let mut wave = Wave::new(gpu, &shader, 0, 0, &mut junk);
                wave.vgprs[..3].as_flattened_mut().fill_with(|| operand(&mut junk, round));
                wave.set_exec(if round % 7 == 0 { junk.next().into() } else { u64::MAX });
                let (plan, mut expected) = (plan(&inst, gpu).unwrap(), wave.clone());
                plan.execute_kernel(&inst, &mut expected, &mut work);
                let Some(native) = plan.native else { continue };
                let Some(()) = native.execute(&mut wave, &mut work.spares) else { continue };
                taken += 1;
                // NaN payloads are the host's.
                let canonical = |word: u32| {
                    if info.defs[0] == OperandType::F32 && f32::from_bits(word).is_nan() {
                        u32::MAX
                    } else {
                        word
                    }
                };
                assert_eq!(
                    wave.vgprs[3].map(canonical),
                    expected.vgprs[3].map(canonical),
                    "{op}, round {round}"
                );
                assert_eq!(wave.sgprs, expected.sgprs, "{op}, round {round}");
            }
            assert!(taken > 10, "{op} declines nearly always");
        }
    }
}
