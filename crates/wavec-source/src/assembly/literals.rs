//! Number literals, encoded by the type that they belong to.

use std::fmt;

#[derive(Clone, Copy)]
pub(super) enum NumberType {
    Integer { bits: u32, signed: bool },
    Float { bits: u32 },
}

impl fmt::Display for NumberType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Integer { bits, signed: true } => write!(f, "a signed integer of {bits} bits"),
            Self::Integer { bits, .. } => write!(f, "an unsigned integer of {bits} bits"),
            Self::Float { bits } => write!(f, "a float of {bits} bits"),
        }
    }
}

impl NumberType {
    pub const WORD: Self = Self::Integer { bits: 32, signed: false };

    pub fn bits(self) -> u32 {
        let (Self::Integer { bits, .. } | Self::Float { bits }) = self;
        bits
    }

    /// The literal's bits, sign-extended if the type is signed.
    pub fn encode(self, text: &str) -> Option<u64> {
        let negative = text.starts_with('-');
        let magnitude = text.strip_prefix(['-', '+']).unwrap_or(text);
        if !magnitude.starts_with(|c: char| c.is_ascii_digit() || c == '.') {
            return None;
        }
        let hex = magnitude.strip_prefix("0x").or_else(|| magnitude.strip_prefix("0X"));
        match self {
            Self::Integer { bits, signed } => {
                let value = match hex {
                    Some(digits) => u64::from_str_radix(digits, 16),
                    None if magnitude.starts_with('0') => u64::from_str_radix(magnitude, 8),
                    None => magnitude.parse(),
                };
                let value = i128::from(value.ok()?) * if negative { -1 } else { 1 };
                let lowest = if signed { -1 << (bits - 1) } else { 0 };
                // Hexadecimal gives a bit pattern, so it may reach the sign bit.
                let end = 1 << if signed && hex.is_none() { bits - 1 } else { bits };
                let extended = (value << (128 - bits)) >> (128 - bits);
                (lowest..end)
                    .contains(&value)
                    .then_some(if signed { extended } else { value } as u64)
            }
            Self::Float { bits } => {
                let magnitude = match hex {
                    Some(digits) => hex_float(digits, bits)?,
                    None => decimal_float(magnitude, bits)?,
                };
                Some(u64::from(negative) << (bits - 1) | magnitude)
            }
        }
    }
}

fn decimal_float(text: &str, bits: u32) -> Option<u64> {
    if bits == 64 {
        return text.parse().ok().filter(|value: &f64| value.is_finite()).map(f64::to_bits);
    }
    let value = text.parse().ok().filter(|value: &f32| value.is_finite())?;
    if bits == 32 {
        return Some(value.to_bits().into());
    }
    // `spirv-as` rounds half floats towards zero. Their smallest step is 2^-24.
    (value < 65536.0).then(|| pack_float((value * 16_777_216.0) as u128, -24, 16))
}

fn hex_float(text: &str, bits: u32) -> Option<u64> {
    let (digits, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let fraction = fraction.trim_end_matches('0');
    let significand = u128::from_str_radix(&format!("0{whole}{fraction}"), 16).ok()?;
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    Some(pack_float(significand, exponent, bits))
}

/// Encodes `significand * 2^exponent`, truncated. The exponent just past the largest finite one
/// keeps its fraction: that is how assembly spells a NaN.
fn pack_float(significand: u128, exponent: i64, bits: u32) -> u64 {
    let (fraction_bits, bias) = match bits {
        16 => (10, 15),
        32 => (23, 127),
        _ => (52, 1023),
    };
    let Some(top_bit) = significand.checked_ilog2() else { return 0 };
    let scale = (exponent + i64::from(top_bit)).max(1 - bias);
    if scale > bias + 1 {
        return ((2 * bias + 1) as u64) << fraction_bits;
    }
    let shift = exponent - scale + fraction_bits;
    let aligned = match u32::try_from(shift) {
        Ok(left) => significand << left,
        Err(_) => significand.unbounded_shr((-shift).min(128) as u32),
    };
    // A normal number's leading one carries into the exponent field.
    (((scale + bias - 1) as u64) << fraction_bits) + aligned as u64
}
