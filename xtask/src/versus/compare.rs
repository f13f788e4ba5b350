//! Compares what two runs wrote.

use std::rc::Rc;

use half::f16;
use wavec_isa::format::{Format, NumFormat};
use wavec_sim::texture::codec;

use super::module::{Leaf, Scalar};
use super::run::Run;

/// Two singles or doubles agree within this share of the larger, or of 1 if that is larger.
const SINGLE_TOLERANCE: f64 = 1.0 / 1024.0;
/// The same for floats of 16 bits or fewer.
const HALF_TOLERANCE: f64 = 1.0 / 128.0;

/// What the bytes of an output mean.
#[derive(Clone)]
pub enum Form {
    /// Scalars in the order of their offsets. The bytes between them must be equal.
    Scalars(Rc<[Leaf]>),
    Texels(Format),
}

/// A range of the device's memory that a run may write.
#[derive(Clone)]
pub struct Output {
    pub name: String,
    pub address: u64,
    pub size: usize,
    pub form: Form,
}

/// Where and how the outputs of `run` first differ from those of `reference`.
pub fn first_difference(run: &Run, reference: &Run) -> Option<String> {
    if run.outputs.len() != reference.outputs.len() {
        return Some(format!("{} outputs, not {}", run.outputs.len(), reference.outputs.len()));
    }
    run.outputs.iter().zip(&reference.outputs).find_map(|(own, other)| {
        let found = run.device.memory.read(own.address, own.size).unwrap_or_default();
        let expected = reference.device.memory.read(other.address, other.size).unwrap_or_default();
        if found.len() != expected.len() {
            return Some(format!("{} has {} bytes, not {}", own.name, found.len(), expected.len()));
        }
        let mut differences = differences(&other.form, found, expected);
        let (offset, how) = differences.next()?;
        Some(format!("{} at byte {offset:#x}: {how}; {} more", own.name, differences.count()))
    })
}

/// The offset and description of each element that differs beyond the tolerance.
fn differences<'a>(
    form: &'a Form,
    found: &'a [u8],
    expected: &'a [u8],
) -> impl Iterator<Item = (usize, String)> + 'a {
    let mut next = if found == expected { found.len() } else { 0 };
    std::iter::from_fn(move || {
        loop {
            let at = (next..found.len()).find(|&at| found[at] != expected[at])?;
            let (start, size, is_float) = element(form, at);
            next = start + size;
            let pair = [found, expected].map(|bytes| &bytes[start..next]);
            let difference = match form {
                Form::Texels(format) => texel_difference(*format, pair),
                Form::Scalars(_) => scalar_difference(is_float, pair),
            };
            if let Some(how) = difference {
                return Some((start, how));
            }
        }
    })
}

/// The start and size of the element that holds a byte, and whether it is a float.
fn element(form: &Form, byte: usize) -> (usize, usize, bool) {
    match form {
        Form::Texels(format) => (byte - byte % format.bytes(), format.bytes(), false),
        Form::Scalars(leaves) => {
            let end = |leaf: &Leaf| leaf.offset as usize + usize::from(leaf.bytes);
            let leaf = leaves.get(leaves.partition_point(|leaf| end(leaf) <= byte));
            leaf.filter(|leaf| leaf.offset as usize <= byte).map_or((byte, 1, false), |leaf| {
                let is_float = matches!(leaf.scalar, Scalar::Float | Scalar::Matrix { .. });
                (leaf.offset as usize, leaf.bytes.into(), is_float)
            })
        }
    }
}

fn are_close(a: f64, b: f64, tolerance: f64) -> bool {
    let scale = a.abs().max(b.abs()).max(1.0);
    a == b || a.is_nan() && b.is_nan() || scale.is_finite() && (a - b).abs() <= tolerance * scale
}

fn scalar_difference(is_float: bool, pair: [&[u8]; 2]) -> Option<String> {
    let [a, b] =
        pair.map(|bytes| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
    let ([x, y], tolerance) = match pair[0].len() {
        _ if !is_float => return Some(format!("{a:#x}, not {b:#x}")),
        2 => ([a, b].map(|bits| f16::from_bits(bits as u16).to_f64()), HALF_TOLERANCE),
        4 => ([a, b].map(|bits| f32::from_bits(bits as u32).into()), SINGLE_TOLERANCE),
        _ => ([a, b].map(f64::from_bits), SINGLE_TOLERANCE),
    };
    (!are_close(x, y, tolerance))
        .then(|| format!("{} ({a:#x}), not {} ({b:#x})", x as f32, y as f32))
}

fn texel_difference(format: Format, pair: [&[u8]; 2]) -> Option<String> {
    let [a, b] = pair.map(|bytes| codec::decode(format, bytes));
    if format.num.is_integer() {
        return Some(format!("{a:x?}, not {b:x?}"));
    }
    let [a, b] = [a, b].map(|texel| texel.map(f32::from_bits));
    let tolerance = |bits: u8| match (format.num, bits) {
        (NumFormat::Float, 32..) => SINGLE_TOLERANCE,
        (NumFormat::Float, 16..) => HALF_TOLERANCE,
        // One step of the five or six bits of mantissa.
        (NumFormat::Float, _) => 1.0 / 32.0,
        // One step, of which a signed format has half as many.
        _ => SINGLE_TOLERANCE.max(2.5 / 2f64.powi(bits.into())),
    };
    let mut channels = format.data.channel_bits().iter().zip(a.iter().zip(&b));
    let agree = channels.all(|(&bits, (&a, &b))| are_close(a.into(), b.into(), tolerance(bits)));
    (!agree).then(|| format!("{a:?}, not {b:?}"))
}
