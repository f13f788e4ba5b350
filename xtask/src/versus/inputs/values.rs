//! Well-behaved values: finite floats with few bits, and integers that make sense as indices.

use fastrand::Rng;
use half::f16;
use serde::{Deserialize, Serialize};

use crate::versus::module::{Leaf, Scalar};

/// What fills arrays and images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Data {
    /// Integers of 32 bits or more are below two to this power. Narrower ones take any value.
    pub integer_bits: u32,
    /// Floats lie between -1 and 1 instead of 0 and 1.
    pub signed: bool,
    /// Neighbouring texels are far apart.
    pub noisy: bool,
}

/// What the integer parameters are, unless a recipe says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Parameters {
    All(u32),
    /// Powers of two up to two to this power.
    Powers(u32),
}

impl Parameters {
    pub fn value(self, leaf: &Leaf, number: usize) -> Option<f64> {
        (leaf.scalar == Scalar::Integer && leaf.is_parameter).then(|| match self {
            Self::All(value) => value.into(),
            Self::Powers(most) => (1 << Rng::with_seed(number as u64).u32(..=most)).into(),
        })
    }
}

impl Data {
    /// An odd multiple of 1/256, which a half holds exactly and which is never zero.
    pub fn float(self, random: &mut Rng) -> f64 {
        let least = if self.signed { -128 } else { 0 };
        f64::from(2 * random.i32(least..128) + 1) / 256.0
    }

    pub fn integer(self, random: &mut Rng, bits: u32) -> u32 {
        let bits = if bits < 32 { bits } else { self.integer_bits };
        random.u32(..).unbounded_shr(32 - bits)
    }

    /// Gives each leaf a value. `addresses` are those of the pointers among them.
    pub(super) fn fill(
        self,
        seed: u64,
        leaves: &[Leaf],
        mut addresses: impl Iterator<Item = u64>,
        bytes: &mut [u8],
    ) {
        let random = &mut Rng::with_seed(seed);
        for leaf in leaves {
            let value = match leaf.scalar {
                Scalar::Float if leaf.is_parameter => self.float(random).abs(),
                Scalar::Float => self.float(random),
                Scalar::Matrix { diagonal } => {
                    f64::from(u8::from(diagonal)) + self.float(random) / 8.0
                }
                Scalar::Integer => self.integer(random, 8 * u32::from(leaf.bytes)).into(),
                Scalar::Pointer(_) => addresses.next().unwrap_or(0) as f64,
            };
            encode(leaf, value, &mut bytes[leaf.offset as usize..][..leaf.bytes.into()]);
        }
    }
}

pub fn encode(leaf: &Leaf, value: f64, bytes: &mut [u8]) {
    let bits = match (leaf.scalar, leaf.bytes) {
        (Scalar::Integer | Scalar::Pointer(_), _) => value as i64 as u64,
        (_, 2) => f16::from_f64(value).to_bits().into(),
        (_, 4) => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    bytes.copy_from_slice(&bits.to_le_bytes()[..leaf.bytes.into()]);
}

/// A buffer without a type is taken for singles.
pub fn untyped_leaves(size: u32) -> Vec<Leaf> {
    let leaf = |offset| Leaf { offset, bytes: 4, scalar: Scalar::Float, is_parameter: false };
    (0..size).step_by(4).map(leaf).collect()
}
