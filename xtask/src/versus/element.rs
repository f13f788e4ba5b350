//! The elements of an output, and how near two of them must be.

use std::fmt;
use std::rc::Rc;

use half::f16;
use wavec_isa::format::{Format, NumFormat};
use wavec_sim::texture::codec;

use super::module::{Leaf, Scalar};

/// Equal runs of this many bytes are skipped at once.
const BLOCK_BYTES: usize = 256;

/// What the bytes of an output mean.
#[derive(Clone)]
pub enum Form {
    /// Scalars in the order of their offsets. Each byte between them is an integer.
    Scalars(Rc<[Leaf]>),
    Texels(Format),
}

/// A scalar, or one channel of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Element {
    pub offset: usize,
    pub channel: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    Integer(u64),
    Real(f64, Precision),
    /// The output ends before the element.
    Absent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Double,
    Single,
    /// A half, or a float of 10 or 11 bits.
    Small {
        mantissa_bits: u8,
    },
    /// From zero to one in this many steps.
    Normalized {
        steps: u32,
    },
}

impl Precision {
    /// What two right results of this magnitude differ by, unless the shader amplifies rounding.
    fn tolerance(self, magnitude: f64) -> f64 {
        let single = magnitude.max(1.0) / 2f64.powi(18);
        match self {
            Self::Double => magnitude.max(1.0) / 2f64.powi(44),
            Self::Single => single,
            Self::Small { mantissa_bits } => single + magnitude / f64::from(1 << mantissa_bits),
            Self::Normalized { steps } => single + 1.0 / f64::from(steps),
        }
    }

    /// Results that are further apart are no evidence, even where rounding explains it.
    fn loosest_tolerance(self, magnitude: f64) -> f64 {
        let bits = match self {
            Self::Double => 20,
            Self::Single | Self::Normalized { .. } => 10,
            Self::Small { .. } => 7,
        };
        self.tolerance(magnitude).max(magnitude.max(1.0) / 2f64.powi(bits))
    }
}

impl Value {
    pub fn is_nan(self) -> bool {
        matches!(self, Self::Real(value, _) if value.is_nan())
    }

    /// Whether a wrong value would show: not for NaN, nor for a float that is lost in the tolerance.
    pub fn is_telling(self) -> bool {
        match self {
            Self::Real(value, precision) => {
                value == 0.0
                    || value.is_infinite()
                    || value.abs() > precision.tolerance(value.abs())
            }
            _ => true,
        }
    }

    /// Infinite between unequal values that are not both finite floats.
    pub fn distance(self, other: Self) -> f64 {
        match (self, other) {
            _ if self == other || self.is_nan() && other.is_nan() => 0.0,
            (Self::Real(a, _), Self::Real(b, _)) if (a - b).is_finite() => (a - b).abs(),
            _ => f64::INFINITY,
        }
    }

    /// Whether they are within the tolerance and `slack`, which covers anything if it is infinite.
    pub fn is_within(self, other: Self, slack: f64) -> bool {
        self.distance(other) <= slack + self.limit(other, Precision::tolerance)
    }

    pub fn agrees(self, other: Self) -> bool {
        self.is_within(other, 0.0)
    }

    /// Whether they are within the loosest tolerance.
    pub fn is_near(self, other: Self) -> bool {
        self.distance(other) <= self.limit(other, Precision::loosest_tolerance)
    }

    fn limit(self, other: Self, at: fn(Precision, f64) -> f64) -> f64 {
        match (self, other) {
            (Self::Real(a, precision), Self::Real(b, _)) if (a - b).is_finite() => {
                at(precision, a.abs().max(b.abs()))
            }
            _ => 0.0,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Integer(bits) => write!(f, "{bits:#x}"),
            Self::Real(value, Precision::Double) => write!(f, "{value:?}"),
            Self::Real(value, _) => write!(f, "{:?}", value as f32),
            Self::Absent => f.write_str("nothing"),
        }
    }
}

impl Form {
    pub fn value(&self, bytes: &[u8], element: Element) -> Value {
        self.channels(bytes, element.offset)[element.channel]
    }

    /// Visits each element whose value is not the same in both, in order.
    pub fn for_each_unequal(&self, pair: [&[u8]; 2], mut visit: impl FnMut(Element, [Value; 2])) {
        let mut next = 0;
        while let Some(byte) = first_unequal_byte(pair, next) {
            let (offset, size, _) = self.unit(byte);
            let [first, second] = pair.map(|bytes| self.channels(bytes, offset));
            for (channel, (a, b)) in first.into_iter().zip(second).enumerate() {
                if a.distance(b) > 0.0 {
                    visit(Element { offset, channel }, [a, b]);
                }
            }
            next = offset + size;
        }
    }

    /// The start and size of the scalar or texel that holds a byte, and whether it is a float scalar.
    fn unit(&self, byte: usize) -> (usize, usize, bool) {
        match self {
            Self::Texels(format) => (byte - byte % format.bytes(), format.bytes(), false),
            Self::Scalars(leaves) => {
                let end = |leaf: &Leaf| leaf.offset as usize + usize::from(leaf.bytes);
                let leaf = leaves.get(leaves.partition_point(|leaf| end(leaf) <= byte));
                leaf.filter(|leaf| leaf.offset as usize <= byte).map_or((byte, 1, false), |leaf| {
                    let is_float = matches!(leaf.scalar, Scalar::Float | Scalar::Matrix { .. });
                    (leaf.offset as usize, leaf.bytes.into(), is_float)
                })
            }
        }
    }

    fn channels(&self, bytes: &[u8], offset: usize) -> [Value; 4] {
        let mut values = [Value::Absent; 4];
        let (_, size, is_float) = self.unit(offset);
        match (self, bytes.get(offset..offset + size)) {
            (_, None) => {}
            (Self::Scalars(_), Some(bytes)) => values[0] = scalar(bytes, is_float),
            (Self::Texels(format), Some(bytes)) => {
                let words = codec::decode(*format, bytes);
                for (index, &bits) in format.data.channel_bits().iter().enumerate() {
                    values[index] = channel(words[index], format.num, bits);
                }
            }
        }
        values
    }
}

fn first_unequal_byte([a, b]: [&[u8]; 2], from: usize) -> Option<usize> {
    let end = a.len().max(b.len());
    let mut at = from;
    while at < end && a.get(at) == b.get(at) {
        let block = at..at + BLOCK_BYTES;
        let is_equal = || a.get(block.clone()).is_some_and(|a| Some(a) == b.get(block.clone()));
        at += if at.is_multiple_of(BLOCK_BYTES) && is_equal() { BLOCK_BYTES } else { 1 };
    }
    (at < end).then_some(at)
}

fn scalar(bytes: &[u8], is_float: bool) -> Value {
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    match bytes.len() {
        _ if !is_float => Value::Integer(bits),
        2 => channel(f16::from_bits(bits as u16).to_f32().to_bits(), NumFormat::Float, 16),
        4 => channel(bits as u32, NumFormat::Float, 32),
        _ => Value::Real(f64::from_bits(bits), Precision::Double),
    }
}

/// `word` is the channel as a shader sees it, and `bits` its stored width.
fn channel(word: u32, number: NumFormat, bits: u8) -> Value {
    let precision = match (number, bits) {
        _ if number.is_integer() => return Value::Integer(word.into()),
        (NumFormat::Float, 32) => Precision::Single,
        (NumFormat::Float, 16) => Precision::Small { mantissa_bits: 10 },
        (NumFormat::Float, _) => Precision::Small { mantissa_bits: bits - 5 },
        (NumFormat::Snorm, _) => Precision::Normalized { steps: (1 << (bits - 1)) - 1 },
        _ => Precision::Normalized { steps: (1 << bits) - 1 },
    };
    Value::Real(f32::from_bits(word).into(), precision)
}
