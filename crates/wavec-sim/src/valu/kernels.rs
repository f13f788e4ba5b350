//! What each arithmetic opcode computes, on widened operands.
//!
//! An integer kernel returns the exact value where a clamp could see it; the destination keeps
//! the low bits. The families are shared by all widths and by the packed forms.

use wavec_isa::{CompareType, Gpu, Op, Quirk};

use super::{Kernel, Work, divide, extend, functions};
use crate::float::{self, Round, fma_double, max, min, sum_to_odd};
use crate::wave::LANES;

/// A type that a kernel's operand or result can have.
pub(super) trait Value {
    fn from_lane(bits: u64) -> Self;
    fn to_lane(self) -> u64;
}

impl Value for f64 {
    #[inline(always)]
    fn from_lane(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    #[inline(always)]
    fn to_lane(self) -> u64 {
        self.to_bits()
    }
}

macro_rules! integer_values {
    ($($ty:ty)*) => { $(impl Value for $ty {
        #[inline(always)]
        fn from_lane(bits: u64) -> Self {
            bits as Self
        }

        #[inline(always)]
        fn to_lane(self) -> u64 {
            self as u64
        }
    })* };
}

integer_values!(u32 i64 u64);

/// A kernel from the expression for one lane. With `work, lane;` in front it can see more.
macro_rules! each {
    (|$($name:ident: $ty:ty),*| $body:expr) => { each!(work, lane; |$($name: $ty),*| $body) };
    ($work:ident, $lane:ident; |$($name:ident: $ty:ty),*| $body:expr) => {
        |$work: &mut Work| {
            let count = $work.count.min(LANES);
            let mut $lane = 0;
            while $lane < count {
                let sources = &$work.sources;
                let [$($name),*, ..] = [sources[0][$lane], sources[1][$lane], sources[2][$lane]];
                $(let $name = <$ty>::from_lane($name);)*
                $work.results[$lane] = Value::to_lane($body);
                $lane += 1;
            }
        }
    };
}

/// A kernel whose expression gives a value and the lane's bit of the result mask.
macro_rules! flagged {
    ($work:ident, $lane:ident; |$($name:ident: $ty:ty),*| $body:expr) => {
        each!($work, $lane; |$($name: $ty),*| {
            let (value, flag) = $body;
            $work.mask_out |= u64::from(flag) << $lane;
            value
        })
    };
}

pub(super) fn kernel(op: Op, gpu: Gpu) -> Option<Kernel> {
    let families = [
        comparison,
        float_arithmetic,
        selection,
        float_function,
        conversion,
        integer,
        bitwise,
        byte_wise,
    ];
    flawed(op, gpu).or_else(|| families.iter().find_map(|family| family(op)))
}

/// The opcodes that a GPU gets wrong.
pub(super) fn flawed(op: Op, gpu: Gpu) -> Option<Kernel> {
    use Op::*;
    fn limited(turns: f64) -> f64 {
        if turns.is_finite() && turns.abs() > 256.0 { 0.0 } else { turns }
    }
    let has = |quirk| gpu.has_quirk(quirk);
    Some(match op {
        v_sin_f16 | v_sin_f32 if has(Quirk::SineRangeLimited) => each!(|a: f64| sine(limited(a))),
        v_cos_f16 | v_cos_f32 if has(Quirk::SineRangeLimited) => each!(|a: f64| cosine(limited(a))),
        v_fract_f64 if has(Quirk::DoubleFractReachesOne) => each!(|a: f64| a - a.floor()),
        v_div_scale_f64 if has(Quirk::DivScaleFlagUnusable) => {
            flagged!(work, lane; |a: f64, b: f64, c: f64| (divide::scale(a, b, c, 64).0, lane & 1 != 0))
        }
        _ => return None,
    })
}

fn comparison(op: Op) -> Option<Kernel> {
    /// The bit of the condition for less, equal, greater or unordered.
    #[inline(always)]
    fn holds<T: PartialOrd>(condition: u8, a: T, b: T) -> (u64, bool) {
        let order = u8::from(a < b) | u8::from(a == b) << 1 | u8::from(a > b) << 2;
        (0, condition & if order == 0 { 8 } else { order } != 0)
    }
    if op.name().contains("_class_") {
        return Some(
            flagged!(work, lane; |a: u64, b: u64| (0u64, b >> class(a, work.bits) & 1 != 0)),
        );
    }
    Some(match op.compare()?.ty {
        ty if ty.is_float() => flagged!(work, lane; |a: f64, b: f64| holds(work.condition, a, b)),
        CompareType::U64 => flagged!(work, lane; |a: u64, b: u64| holds(work.condition, a, b)),
        _ => flagged!(work, lane; |a: i64, b: i64| holds(work.condition, a, b)),
    })
}

/// The bit of a class test's mask that stands for the float `value`.
fn class(value: u64, bits: u32) -> u32 {
    let mantissa = float::mantissa_bits(bits);
    let magnitude = extend(value, bits - 1, false);
    let infinity = extend(u64::MAX << mantissa, bits - 1, false);
    let rank = match magnitude {
        0 => 0,
        _ if magnitude > infinity => return (magnitude >> (mantissa - 1) & 1) as u32,
        _ if magnitude == infinity => 3,
        _ if magnitude >> mantissa == 0 => 1,
        _ => 2,
    };
    if magnitude == value { 6 + rank } else { 5 - rank }
}

/// A product in which zero wins over infinity and NaN.
fn legacy_product(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

/// A sum whose product is first rounded to `bits` and flushed.
#[inline]
fn unfused(product: f64, addend: f64, bits: u32, round: Round) -> f64 {
    let rounded = match bits {
        16 => float::to_half(product, round).into(),
        _ => float::to_single(product, round).into(),
    };
    sum_to_odd(float::widen(float::flush(rounded, bits), bits), addend)
}

fn float_arithmetic(op: Op) -> Option<Kernel> {
    use Op::*;
    Some(match op {
        v_add_f32 | v_add_f16 | v_pk_add_f16 => each!(|a: f64, b: f64| sum_to_odd(a, b)),
        v_sub_f32 | v_sub_f16 => each!(|a: f64, b: f64| sum_to_odd(a, -b)),
        v_subrev_f32 | v_subrev_f16 => each!(|a: f64, b: f64| sum_to_odd(b, -a)),
        v_mul_f32 | v_mul_f16 | v_pk_mul_f16 => each!(|a: f64, b: f64| a * b),
        v_mul_legacy_f32 => each!(|a: f64, b: f64| legacy_product(a, b)),
        v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 | v_fma_f16 | v_fmac_f16
        | v_fmamk_f16 | v_fmaak_f16 | v_pk_fma_f16 | v_pk_fmac_f16 | v_fma_mix_f32
        | v_fma_legacy_f16 | v_fma_mixlo_f16 | v_fma_mixhi_f16 => {
            each!(|a: f64, b: f64, c: f64| sum_to_odd(a * b, c))
        }
        v_fma_legacy_f32 | v_fmac_legacy_f32 => {
            each!(|a: f64, b: f64, c: f64| sum_to_odd(legacy_product(a, b), c))
        }
        v_mad_f32 | v_mac_f32 | v_madmk_f32 | v_madak_f32 | v_mad_mix_f32 | v_mad_mixlo_f16
        | v_mad_mixhi_f16 => {
            each!(work, lane; |a: f64, b: f64, c: f64| unfused(a * b, c, 32, work.round))
        }
        v_mad_legacy_f32 | v_mac_legacy_f32 => {
            each!(work, lane; |a: f64, b: f64, c: f64| unfused(legacy_product(a, b), c, 32, work.round))
        }
        v_mad_f16 | v_mad_legacy_f16 | v_mac_f16 | v_madmk_f16 | v_madak_f16 => {
            each!(work, lane; |a: f64, b: f64, c: f64| unfused(a * b, c, 16, work.round))
        }
        v_mullit_f32 => each!(|a: f64, b: f64, c: f64| {
            let unlit = b.is_nan() || b <= f64::from(f32::MIN) || c.is_nan() || c <= 0.0;
            if unlit { f64::from(f32::MIN) } else { legacy_product(a, b) }
        }),
        v_add_f64 => each!(work, lane; |a: f64, b: f64| fma_double(a, 1.0, b, work.round)),
        v_mul_f64 => each!(work, lane; |a: f64, b: f64| fma_double(a, b, -0.0, work.round)),
        v_fma_f64 => each!(work, lane; |a: f64, b: f64, c: f64| fma_double(a, b, c, work.round)),
        v_dot2_f32_f16 | v_dot2c_f32_f16 | v_dot2_f16_f16 => each!(|a: u64, b: u64, c: f64| {
            let product = |shift: u32| float::widen(a >> shift, 16) * float::widen(b >> shift, 16);
            sum_to_odd(sum_to_odd(product(0), product(16)), c)
        }),
        v_ldexp_f16 | v_ldexp_f32 => each!(|a: f64, b: i64| float::ldexp(a, b.clamp(-500, 500))),
        v_ldexp_f64 => each!(|a: f64, b: i64| float::ldexp(a, b)),
        v_div_scale_f32 | v_div_scale_f64 => {
            flagged!(work, lane; |a: f64, b: f64, c: f64| divide::scale(a, b, c, work.bits))
        }
        v_div_fmas_f32 | v_div_fmas_f64 => each!(work, lane; |a: f64, b: f64, c: f64| {
            divide::fmas([a, b, c], work.mask_in >> lane & 1 != 0, work.bits, work.round)
        }),
        v_div_fixup_f16 | v_div_fixup_legacy_f16 | v_div_fixup_f32 | v_div_fixup_f64 => {
            each!(work, lane; |a: f64, b: f64, c: f64| divide::fix_up(a, b, c, work.bits))
        }
        v_cubeid_f32 => each!(|x: f64, y: f64, z: f64| cube(x, y, z)[0]),
        v_cubesc_f32 => each!(|x: f64, y: f64, z: f64| cube(x, y, z)[1]),
        v_cubetc_f32 => each!(|x: f64, y: f64, z: f64| cube(x, y, z)[2]),
        v_cubema_f32 => each!(|x: f64, y: f64, z: f64| 2.0 * cube(x, y, z)[3]),
        _ => return None,
    })
}

/// Minimum, maximum and their combinations.
fn selection(op: Op) -> Option<Kernel> {
    use Op::*;
    fn minimum(a: f64, b: f64) -> f64 {
        if a.is_nan() || b.is_nan() { f64::NAN } else { min(a, b) }
    }
    fn maximum(a: f64, b: f64) -> f64 {
        -minimum(-a, -b)
    }
    Some(match op {
        v_min_f16 | v_min_f32 | v_min_f64 | v_pk_min_f16 => each!(|a: f64, b: f64| min(a, b)),
        v_max_f16 | v_max_f32 | v_max_f64 | v_pk_max_f16 => each!(|a: f64, b: f64| max(a, b)),
        v_min3_f16 | v_min3_f32 => each!(|a: f64, b: f64, c: f64| min(min(a, b), c)),
        v_max3_f16 | v_max3_f32 => each!(|a: f64, b: f64, c: f64| max(max(a, b), c)),
        v_minmax_f16 | v_minmax_f32 => each!(|a: f64, b: f64, c: f64| max(min(a, b), c)),
        v_maxmin_f16 | v_maxmin_f32 => each!(|a: f64, b: f64, c: f64| min(max(a, b), c)),
        v_minmax_i32 | v_minmax_u32 => each!(|a: i64, b: i64, c: i64| a.min(b).max(c)),
        v_maxmin_i32 | v_maxmin_u32 => each!(|a: i64, b: i64, c: i64| a.max(b).min(c)),
        v_med3_f16 | v_med3_f32 => each!(|a: f64, b: f64, c: f64| {
            let has_nan = a.is_nan() || b.is_nan() || c.is_nan();
            if has_nan { min(min(a, b), c) } else { max(min(a, b), min(max(a, b), c)) }
        }),
        v_min_legacy_f32 => each!(|a: f64, b: f64| if a < b { a } else { b }),
        v_max_legacy_f32 => each!(|a: f64, b: f64| if a >= b { a } else { b }),
        v_minimum_f16 | v_minimum_f32 | v_minimum_f64 | v_pk_minimum_f16 => {
            each!(|a: f64, b: f64| minimum(a, b))
        }
        v_maximum_f16 | v_maximum_f32 | v_maximum_f64 | v_pk_maximum_f16 => {
            each!(|a: f64, b: f64| maximum(a, b))
        }
        v_minimum3_f16 | v_minimum3_f32 => {
            each!(|a: f64, b: f64, c: f64| minimum(minimum(a, b), c))
        }
        v_maximum3_f16 | v_maximum3_f32 => {
            each!(|a: f64, b: f64, c: f64| maximum(maximum(a, b), c))
        }
        v_minimummaximum_f16 | v_minimummaximum_f32 => {
            each!(|a: f64, b: f64, c: f64| maximum(minimum(a, b), c))
        }
        v_maximumminimum_f16 | v_maximumminimum_f32 => {
            each!(|a: f64, b: f64, c: f64| minimum(maximum(a, b), c))
        }
        _ => return None,
    })
}

/// The face, its two coordinates and the major axis.
fn cube(x: f64, y: f64, z: f64) -> [f64; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, z] } else { [4.0, x, -y, z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, y] } else { [2.0, x, z, y] }
    } else if x < 0.0 {
        [1.0, z, -y, x]
    } else {
        [0.0, -z, -y, x]
    }
}

/// The sine of an angle in turns, exact at the quarters.
fn sine(turns: f64) -> f64 {
    functions::reduced_angle(turns).sin()
}

fn cosine(turns: f64) -> f64 {
    sine(functions::complement(turns))
}

fn float_function(op: Op) -> Option<Kernel> {
    use Op::*;
    Some(match op {
        v_trunc_f16 | v_trunc_f32 | v_trunc_f64 => each!(|a: f64| a.trunc()),
        v_ceil_f16 | v_ceil_f32 | v_ceil_f64 => each!(|a: f64| a.ceil()),
        v_floor_f16 | v_floor_f32 | v_floor_f64 => each!(|a: f64| a.floor()),
        v_rndne_f16 | v_rndne_f32 | v_rndne_f64 => each!(|a: f64| a.round_ties_even()),
        v_fract_f16 | v_fract_f32 | v_fract_f64 => each!(work, lane; |a: f64| {
            let below_one = 1.0 - 0.5f64.powi(float::mantissa_bits(work.bits) as i32 + 1);
            (a - a.floor()).clamp(0.0, below_one)
        }),
        v_frexp_mant_f16 | v_frexp_mant_f32 | v_frexp_mant_f64 => each!(|a: f64| float::frexp(a).0),
        v_frexp_exp_i16_f16 | v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64 => {
            each!(|a: f64| float::frexp(a).1)
        }
        v_rcp_f16 | v_rcp_f32 | v_rcp_iflag_f32 => each!(|a: f64| 1.0 / a),
        v_rsq_f16 | v_rsq_f32 => each!(|a: f64| 1.0 / a.sqrt()),
        v_sqrt_f16 | v_sqrt_f32 => each!(|a: f64| a.sqrt()),
        v_rcp_f64 => each!(|a: f64| estimate(1.0 / a)),
        v_rsq_f64 => each!(|a: f64| estimate(1.0 / a.sqrt())),
        v_sqrt_f64 => each!(|a: f64| estimate(a.sqrt())),
        v_exp_f16 | v_exp_f32 | v_exp_legacy_f32 => each!(|a: f64| a.exp2()),
        v_log_f16 | v_log_f32 | v_log_legacy_f32 => each!(|a: f64| a.log2()),
        v_sin_f16 | v_sin_f32 => each!(|a: f64| sine(a)),
        v_cos_f16 | v_cos_f32 => each!(|a: f64| cosine(a)),
        _ => return None,
    })
}

/// The double-precision estimates have only a single's precision.
fn estimate(exact: f64) -> f64 {
    let (mantissa, exponent) = float::frexp(exact);
    float::ldexp(float::widen(float::to_single(mantissa, Round::Nearest).into(), 32), exponent)
}

fn conversion(op: Op) -> Option<Kernel> {
    use Op::*;
    Some(match op {
        v_mov_b32 | v_mov_b16 | v_cvt_i32_i16 | v_cvt_u32_u16 | v_cvt_f16_f32 | v_cvt_f32_f16
        | v_cvt_f32_f64 | v_cvt_f64_f32 | v_cvt_pkrtz_f16_f32 | v_pack_b32_f16
        | v_cvt_pk_u16_u32 | v_cvt_pk_i16_i32 => |work: &mut Work| work.results = work.sources[0],
        v_cvt_f32_i32 | v_cvt_f32_u32 | v_cvt_f64_i32 | v_cvt_f64_u32 | v_cvt_f16_i16
        | v_cvt_f16_u16 => each!(|a: i64| a as f64),
        v_cvt_i32_f32 | v_cvt_u32_f32 | v_cvt_i32_f64 | v_cvt_u32_f64 | v_cvt_i16_f16
        | v_cvt_u16_f16 | v_cvt_pk_i16_f32 | v_cvt_pk_u16_f32 => each!(|a: f64| a as i64),
        v_cvt_rpi_i32_f32 => each!(|a: f64| (a + 0.5).floor() as i64),
        v_cvt_flr_i32_f32 => each!(|a: f64| a.floor() as i64),
        v_cvt_off_f32_i4 => each!(|a: u64| extend(a, 4, true) as i64 as f64 / 16.0),
        v_cvt_f32_ubyte0 => each!(|a: u64| f64::from(a as u8)),
        v_cvt_f32_ubyte1 => each!(|a: u64| f64::from((a >> 8) as u8)),
        v_cvt_f32_ubyte2 => each!(|a: u64| f64::from((a >> 16) as u8)),
        v_cvt_f32_ubyte3 => each!(|a: u64| f64::from((a >> 24) as u8)),
        // The product is rounded to a single first: piglit expects that, and passes on hardware.
        v_cvt_norm_i16_f16 | v_cvt_pknorm_i16_f16 | v_cvt_pknorm_i16_f32 => {
            each!(|a: f64| ((a as f32).clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i64)
        }
        v_cvt_norm_u16_f16 | v_cvt_pknorm_u16_f16 | v_cvt_pknorm_u16_f32 => {
            each!(|a: f64| ((a as f32).clamp(0.0, 1.0) * 65535.0).round_ties_even() as i64)
        }
        v_cvt_pk_u8_f32 => each!(|a: f64, b: u32, c: u32| {
            let shift = 8 * (b & 3);
            c & !(0xff << shift) | u32::from(a.round_ties_even() as u8) << shift
        }),
        v_sat_pk_u8_i16 => each!(|a: u32| {
            let byte = |shift: u32| ((a >> shift) as i16).clamp(0, 255) as u32;
            byte(0) | byte(16) << 8
        }),
        _ => return None,
    })
}

/// An exact 32-bit sum or difference, and whether it carried or borrowed.
#[inline(always)]
fn carrying(exact: i64) -> (i64, bool) {
    (exact, exact >> 32 != 0)
}

fn integer(op: Op) -> Option<Kernel> {
    use Op::*;
    Some(match op {
        v_add_nc_u32 | v_add_nc_i32 | v_add_nc_u16 | v_add_nc_i16 | v_pk_add_u16 | v_pk_add_i16 => {
            each!(|a: i64, b: i64| a.wrapping_add(b))
        }
        v_sub_nc_u32 | v_sub_nc_i32 | v_sub_nc_u16 | v_sub_nc_i16 | v_pk_sub_u16 | v_pk_sub_i16 => {
            each!(|a: i64, b: i64| a.wrapping_sub(b))
        }
        v_subrev_nc_u32 | v_subrev_u16 => each!(|a: i64, b: i64| b.wrapping_sub(a)),
        v_add_co_u32 | v_add_co_ci_u32 => flagged!(work, lane; |a: i64, b: i64| {
            carrying(a + b + (work.mask_in >> lane & 1) as i64)
        }),
        v_sub_co_u32 | v_sub_co_ci_u32 => flagged!(work, lane; |a: i64, b: i64| {
            carrying(a - b - (work.mask_in >> lane & 1) as i64)
        }),
        v_subrev_co_u32 | v_subrev_co_ci_u32 => flagged!(work, lane; |a: i64, b: i64| {
            carrying(b - a - (work.mask_in >> lane & 1) as i64)
        }),
        v_add3_u32 => each!(|a: i64, b: i64, c: i64| a + b + c),
        v_mul_lo_u32 | v_mul_lo_i32 | v_mul_lo_u16 | v_pk_mul_lo_u16 | v_mul_i32_i24
        | v_mul_u32_u24 => each!(|a: i64, b: i64| a.wrapping_mul(b)),
        v_mul_hi_u32 | v_mul_hi_i32 | v_mul_hi_u32_u24 | v_mul_hi_i32_i24 => {
            each!(|a: i64, b: i64| a.wrapping_mul(b) >> 32)
        }
        v_mad_u32_u24 | v_mad_i32_i24 | v_mad_u16 | v_mad_i16 | v_pk_mad_u16 | v_pk_mad_i16
        | v_mad_legacy_u16 | v_mad_legacy_i16 | v_mad_u32_u16 | v_mad_i32_i16 => {
            each!(|a: i64, b: i64, c: i64| a * b + c)
        }
        v_mad_u64_u32 => flagged!(work, lane; |a: u64, b: u64, c: u64| (a * b).overflowing_add(c)),
        v_mad_i64_i32 => flagged!(work, lane; |a: i64, b: i64, c: i64| {
            let exact = i128::from(a * b) + i128::from(c);
            (exact as i64, exact < 0)
        }),
        v_min_i32 | v_min_u32 | v_min_i16 | v_min_u16 | v_pk_min_i16 | v_pk_min_u16 => {
            each!(|a: i64, b: i64| a.min(b))
        }
        v_max_i32 | v_max_u32 | v_max_i16 | v_max_u16 | v_pk_max_i16 | v_pk_max_u16 => {
            each!(|a: i64, b: i64| a.max(b))
        }
        v_min3_i32 | v_min3_u32 | v_min3_i16 | v_min3_u16 => {
            each!(|a: i64, b: i64, c: i64| a.min(b).min(c))
        }
        v_max3_i32 | v_max3_u32 | v_max3_i16 | v_max3_u16 => {
            each!(|a: i64, b: i64, c: i64| a.max(b).max(c))
        }
        v_med3_i32 | v_med3_u32 | v_med3_i16 | v_med3_u16 => {
            each!(|a: i64, b: i64, c: i64| c.clamp(a.min(b), a.max(b)))
        }
        v_cndmask_b16 | v_cndmask_b32 => {
            each!(work, lane; |a: u64, b: u64| if work.mask_in >> lane & 1 != 0 { b } else { a })
        }
        _ => return None,
    })
}

fn bitwise(op: Op) -> Option<Kernel> {
    use Op::*;
    Some(match op {
        v_not_b16 | v_not_b32 => each!(|a: u64| !a),
        v_and_b16 | v_and_b32 => each!(|a: u64, b: u64| a & b),
        v_or_b16 | v_or_b32 => each!(|a: u64, b: u64| a | b),
        v_xor_b16 | v_xor_b32 => each!(|a: u64, b: u64| a ^ b),
        v_xnor_b32 => each!(|a: u64, b: u64| !(a ^ b)),
        v_or3_b32 => each!(|a: u64, b: u64, c: u64| a | b | c),
        v_xor3_b32 => each!(|a: u64, b: u64, c: u64| a ^ b ^ c),
        v_and_or_b32 => each!(|a: u64, b: u64, c: u64| a & b | c),
        v_xad_u32 => each!(|a: u64, b: u64, c: u64| (a ^ b) + c),
        v_bfi_b32 => each!(|a: u64, b: u64, c: u64| a & b | !a & c),
        v_lshlrev_b16 | v_pk_lshlrev_b16 => each!(|a: u64, b: u64| b << (a & 15)),
        v_lshlrev_b32 => each!(|a: u64, b: u64| b << (a & 31)),
        v_lshlrev_b64 => each!(|a: u64, b: u64| b << (a & 63)),
        v_lshrrev_b16 | v_ashrrev_i16 | v_pk_lshrrev_b16 | v_pk_ashrrev_i16 => {
            each!(|a: u64, b: i64| b >> (a & 15))
        }
        v_lshrrev_b32 | v_ashrrev_i32 => each!(|a: u64, b: i64| b >> (a & 31)),
        v_lshrrev_b64 => each!(|a: u64, b: u64| b >> (a & 63)),
        v_ashrrev_i64 => each!(|a: u64, b: i64| b >> (a & 63)),
        v_lshl_b32 => each!(|a: u64, b: u64| a << (b & 31)),
        v_lshl_b64 => each!(|a: u64, b: u64| a << (b & 63)),
        v_lshr_b32 | v_ashr_i32 => each!(|a: i64, b: u64| a >> (b & 31)),
        v_lshr_b64 => each!(|a: u64, b: u64| a >> (b & 63)),
        v_ashr_i64 => each!(|a: i64, b: u64| a >> (b & 63)),
        v_lshl_add_u32 => each!(|a: u64, b: u64, c: u64| (a << (b & 31)) + c),
        v_add_lshl_u32 => each!(|a: u64, b: u64, c: u64| (a + b) << (c & 31)),
        v_lshl_or_b32 => each!(|a: u64, b: u64, c: u64| a << (b & 31) | c),
        v_bfe_u32 => each!(|a: u64, b: u64, c: u64| a >> (b & 31) & ((1 << (c & 31)) - 1)),
        v_bfe_i32 => each!(|a: i64, b: u32, c: u32| match c & 31 {
            0 => 0,
            width => extend((a >> (b & 31)) as u64, width, true),
        }),
        v_bfm_b32 => each!(|a: u64, b: u64| ((1u64 << (a & 31)) - 1) << (b & 31)),
        v_alignbit_b32 => each!(|a: u64, b: u64, c: u64| (a << 32 | b) >> (c & 31)),
        v_alignbyte_b32 => each!(|a: u64, b: u64, c: u64| (a << 32 | b) >> (8 * (c & 3))),
        v_bfrev_b32 => each!(|a: u32| a.reverse_bits()),
        v_ffbh_u32 => each!(|a: u32| if a == 0 { u32::MAX } else { a.leading_zeros() }),
        v_ffbl_b32 => each!(|a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() }),
        v_ffbh_i32 => each!(|a: i64| match (a ^ a >> 63) as u32 {
            0 => u32::MAX,
            differing => differing.leading_zeros(),
        }),
        v_bcnt_u32_b32 => each!(|a: u32, b: u32| b.wrapping_add(a.count_ones())),
        v_mbcnt_lo_u32_b32 => {
            each!(work, lane; |a: u64, b: u32| b.wrapping_add((a & ((1 << lane) - 1)).count_ones()))
        }
        v_mbcnt_hi_u32_b32 => each!(work, lane; |a: u64, b: u32| {
            b.wrapping_add((a << 32 & ((1 << lane) - 1)).count_ones())
        }),
        _ => return None,
    })
}

/// The sum of `term` over the pairs of `bits`-wide parts of two dwords.
#[inline(always)]
fn sum_parts(a: u64, b: u64, bits: u32, signed: bool, term: impl Fn(i64, i64) -> i64) -> i64 {
    let part = |value: u64, index: u32| extend(value >> (index * bits), bits, signed) as i64;
    (0..32 / bits).map(|index| term(part(a, index), part(b, index))).sum()
}

fn dot(a: u64, b: u64, bits: u32, signed: bool) -> i64 {
    sum_parts(a, b, bits, signed, |a, b| a * b)
}

/// Bit 0 of `signed` belongs to `a`, and bit 1 to `b`.
fn mixed_dot(a: u64, b: u64, bits: u32, signed: u8) -> i64 {
    let value = |part: i64, bit: u8| extend(part as u64, bits, signed & bit != 0) as i64;
    sum_parts(a, b, bits, false, |a, b| value(a, 1) * value(b, 2))
}

fn differences(a: u64, b: u64, bits: u32) -> i64 {
    sum_parts(a, b, bits, false, |a, b| (a - b).abs())
}

/// The same for bytes, leaving out those where `b` is zero.
fn masked_differences(a: u64, b: u64) -> i64 {
    sum_parts(a, b, 8, false, |a, b| if b == 0 { 0 } else { (a - b).abs() })
}

/// Adds to each 16-bit part of `sums` what `window` makes of its number.
fn accumulate_windows(sums: u64, window: impl Fn(u32) -> i64) -> u64 {
    let part = |i: u32| ((sums >> (16 * i) & 0xffff) + window(i) as u64) & 0xffff;
    (0..4).fold(0, |all, index| all | part(index) << (16 * index))
}

fn select_byte(bytes: u64, selector: u8) -> u8 {
    match selector {
        0..8 => (bytes >> (8 * selector)) as u8,
        8..12 => ((bytes >> (16 * (selector - 8))) as i16 >> 15) as u8,
        12 => 0,
        _ => 0xff,
    }
}

fn byte_wise(op: Op) -> Option<Kernel> {
    use Op::*;
    Some(match op {
        v_dot2_i32_i16 => each!(|a: u64, b: u64, c: i64| dot(a, b, 16, true) + c),
        v_dot2_u32_u16 => each!(|a: u64, b: u64, c: i64| dot(a, b, 16, false) + c),
        v_dot4_i32_i8 | v_dot4c_i32_i8 => each!(|a: u64, b: u64, c: i64| dot(a, b, 8, true) + c),
        v_dot4_u32_u8 => each!(|a: u64, b: u64, c: i64| dot(a, b, 8, false) + c),
        v_dot8_i32_i4 => each!(|a: u64, b: u64, c: i64| dot(a, b, 4, true) + c),
        v_dot8_u32_u4 => each!(|a: u64, b: u64, c: i64| dot(a, b, 4, false) + c),
        v_dot4_i32_iu8 => {
            each!(work, lane; |a: u64, b: u64, c: i64| mixed_dot(a, b, 8, work.condition) + c)
        }
        v_dot8_i32_iu4 => {
            each!(work, lane; |a: u64, b: u64, c: i64| mixed_dot(a, b, 4, work.condition) + c)
        }
        v_sad_u8 => each!(|a: u64, b: u64, c: i64| differences(a, b, 8) + c),
        v_sad_hi_u8 => each!(|a: u64, b: u64, c: i64| (differences(a, b, 8) << 16) + c),
        v_sad_u16 => each!(|a: u64, b: u64, c: i64| differences(a, b, 16) + c),
        v_sad_u32 => each!(|a: u64, b: u64, c: i64| differences(a, b, 32) + c),
        v_msad_u8 => each!(|a: u64, b: u64, c: i64| masked_differences(a, b) + c),
        v_qsad_pk_u16_u8 => each!(|a: u64, b: u64, c: u64| {
            accumulate_windows(c, |index| differences(a >> (8 * index), b, 8))
        }),
        v_mqsad_pk_u16_u8 => each!(|a: u64, b: u64, c: u64| {
            accumulate_windows(c, |index| masked_differences(a >> (8 * index), b))
        }),
        v_lerp_u8 => each!(|a: u32, b: u32, c: u32| {
            let [a, b, c] = [a, b, c].map(|word| word.to_le_bytes().map(u32::from));
            u32::from_le_bytes(std::array::from_fn(|i| ((a[i] + b[i] + (c[i] & 1)) >> 1) as u8))
        }),
        v_perm_b32 => each!(|a: u64, b: u64, c: u32| {
            u32::from_le_bytes(c.to_le_bytes().map(|selector| select_byte(a << 32 | b, selector)))
        }),
        _ => return None,
    })
}
