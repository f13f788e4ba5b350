//! Checks expectations against the contents of buffers.

use super::texels::Texels;
use crate::error::{Error, Result};
use crate::script::layout::{Element, Kind, Number, Scalar};
use crate::script::{Buffer, Comparison, Expectation, Metric, Tolerance};

/// Amber's defaults. The first is less than one step of a 32-bit float.
const VALUE_TOLERANCE: Tolerance = Tolerance::Percent(1e-6);
const PIXEL_TOLERANCE: Tolerance = Tolerance::Absolute(0.002);

pub(super) fn check(buffers: &[Buffer], index: usize, expectation: &Expectation) -> Result<()> {
    let buffer = &buffers[index];
    match expectation {
        Expectation::Values { element, offset, comparison, values, tolerances } => {
            check_values(buffer, element, *offset, *comparison, values, tolerances)
        }
        Expectation::Pixels { rectangle, color, tolerances } => {
            check_pixels(buffer, *rectangle, color, tolerances)
        }
        Expectation::SameAs { other, metric } => compare_buffers(buffer, &buffers[*other], *metric),
    }
}

/// The first tolerance also serves the components that have none.
fn tolerance_of(tolerances: &[Tolerance], component: usize) -> Option<Tolerance> {
    tolerances.get(component).or(tolerances.first()).copied()
}

/// A percentage is one of `reference`. Any two NaNs are equal.
fn is_near(value: f64, reference: f64, tolerance: Tolerance) -> bool {
    let allowed = match tolerance {
        Tolerance::Absolute(allowed) => allowed,
        Tolerance::Percent(percent) => percent / 100.0 * reference.abs(),
    };
    value == reference
        || value.is_nan() && reference.is_nan()
        || reference.is_finite() && (value - reference).abs() <= allowed
}

impl Comparison {
    fn holds(self, actual: Number, expected: Number, tolerance: Option<Tolerance>) -> bool {
        let equal = match (actual, tolerance) {
            (Number::Integer(_), None) => actual == expected,
            _ => is_near(actual.to_f64(), expected.to_f64(), tolerance.unwrap_or(VALUE_TOLERANCE)),
        };
        match self {
            Self::Equal => equal,
            Self::NotEqual => !equal,
            Self::Less => actual < expected,
            Self::LessOrEqual => actual <= expected,
            Self::Greater => actual > expected,
            Self::GreaterOrEqual => actual >= expected,
        }
    }

    fn prefix(self) -> &'static str {
        match self {
            Self::Equal => "",
            Self::NotEqual => "other than ",
            Self::Less => "less than ",
            Self::LessOrEqual => "at most ",
            Self::Greater => "more than ",
            Self::GreaterOrEqual => "at least ",
        }
    }
}

fn check_values(
    buffer: &Buffer,
    element: &Element,
    offset: usize,
    comparison: Comparison,
    values: &[Number],
    tolerances: &[Tolerance],
) -> Result<()> {
    let Buffer { name, bytes, .. } = buffer;
    let (mut first_wrong, mut wrong) = (None, 0);
    for (index, &value) in values.iter().enumerate() {
        let field = element.field(index);
        let position = offset + field.offset;
        let Some(memory) = bytes.get(position..position + field.scalar.bytes) else {
            let size = bytes.len();
            return Err(Error::invalid(format!(
                "`{name}` has {size} bytes, so no value at {position}"
            )));
        };
        // A half float is compared with the value as written, not with the nearest half float.
        let is_half = field.scalar == Scalar::new(Kind::Float, 16);
        let expected =
            if is_half { Scalar::new(Kind::Float, 32) } else { field.scalar }.stored(value);
        let actual = field.scalar.read(memory);
        if !comparison.holds(actual, expected, tolerance_of(tolerances, field.component)) {
            first_wrong = first_wrong.or(Some((index, position, expected, actual)));
            wrong += 1;
        }
    }
    let Some((index, position, expected, actual)) = first_wrong else { return Ok(()) };
    Err(Error::failed(format!(
        "`{name}` at byte {position} (value {index}): expected {}{expected}, got {actual}; \
         {wrong} of {} values are wrong",
        comparison.prefix(),
        values.len()
    )))
}

fn check_pixels(
    buffer: &Buffer,
    [left, top, width, height]: [u32; 4],
    color: &[f32],
    tolerances: &[Tolerance],
) -> Result<()> {
    let (name, [across, down, _]) = (&buffer.name, buffer.extent);
    if left.saturating_add(width) > across || top.saturating_add(height) > down {
        return Err(Error::invalid(format!(
            "the rectangle leaves `{name}`, which is {across}x{down}"
        )));
    }
    let texels = Texels::of(buffer)?;
    let is_right = |actual: [f64; 4]| {
        color.iter().enumerate().all(|(component, &expected)| {
            let tolerance = tolerance_of(tolerances, component).unwrap_or(PIXEL_TOLERANCE);
            !texels.has(component) || is_near(expected.into(), actual[component], tolerance)
        })
    };
    let (mut first_wrong, mut wrong, mut last_right) = (None, 0, None);
    for y in top..top + height {
        for x in left..left + width {
            let texel = texels.texel(x, y);
            if last_right == Some(texel) || is_right(texels.color(texel)) {
                last_right = Some(texel);
            } else {
                first_wrong = first_wrong.or(Some((x, y, texels.color(texel))));
                wrong += 1;
            }
        }
    }
    let Some((x, y, actual)) = first_wrong else { return Ok(()) };
    let scale = if texels.is_normalized() { 255.0 } else { 1.0 };
    let show = |components: &mut dyn Iterator<Item = f64>| {
        let rounded =
            components.map(|value| ((value * scale * 1000.0).round() / 1000.0).to_string());
        rounded.collect::<Vec<_>>().join(" ")
    };
    Err(Error::failed(format!(
        "`{name}` at pixel ({x}, {y}): expected {}, got {}; {wrong} of {} pixels are wrong",
        show(&mut color.iter().map(|&value| value.into())),
        show(&mut actual.into_iter().take(color.len())),
        width * height
    )))
}

fn compare_buffers(left: &Buffer, right: &Buffer, metric: Metric) -> Result<()> {
    let names = format!("`{}` and `{}`", left.name, right.name);
    if left.element != right.element || left.bytes.len() != right.bytes.len() {
        return Err(Error::invalid(format!("{names} differ in type or size")));
    }
    let (distance, limit, what) = match metric {
        Metric::Identical => return check_identical(left, right),
        Metric::RootMeanSquare(limit) => (root_mean_square(left, right), limit, "root mean square"),
        Metric::HistogramDistance(limit) => (histogram_distance(left, right)?, limit, "histogram"),
    };
    if distance <= limit {
        return Ok(());
    }
    Err(Error::failed(format!("the {what} distance of {names} is {distance}, more than {limit}")))
}

fn check_identical(left: &Buffer, right: &Buffer) -> Result<()> {
    let pairs = left.bytes.iter().zip(&right.bytes).enumerate();
    let mut differences = pairs.filter(|(_, (a, b))| a != b).map(|(position, _)| position);
    let Some(first) = differences.next() else { return Ok(()) };
    let Element { fields, stride, .. } = &left.element;
    let field = fields.iter().rfind(|field| field.offset <= first % stride).unwrap_or(&fields[0]);
    let position = first - first % stride + field.offset;
    let [a, b] = [left, right].map(|buffer| field.scalar.read(&buffer.bytes[position..]));
    Err(Error::failed(format!(
        "at byte {position} (element {}) `{}` has {a} and `{}` has {b}; {} bytes differ",
        first / stride,
        left.name,
        right.name,
        differences.count() + 1
    )))
}

fn root_mean_square(left: &Buffer, right: &Buffer) -> f64 {
    let pairs = left.element.decode(&left.bytes).zip(right.element.decode(&right.bytes));
    let sum: f64 = pairs.map(|(a, b)| (a.to_f64() - b.to_f64()).powi(2)).sum();
    (sum / (left.count() * left.element.fields.len()).max(1) as f64).sqrt()
}

/// The earth mover's distance between the histograms of the channel where it is greatest, from
/// 0 to 1. Along one axis that is the area between the two cumulative histograms.
fn histogram_distance(left: &Buffer, right: &Buffer) -> Result<f64> {
    let fields = &left.element.fields;
    if fields.len() != 4 || fields.iter().any(|f| f.scalar != Scalar::new(Kind::Unsigned, 8)) {
        return Err(Error::invalid("histograms need four channels of 8 unsigned bits"));
    }
    let mut surplus = [[0i64; 256]; 4];
    for (index, (&a, &b)) in left.bytes.iter().zip(&right.bytes).enumerate() {
        surplus[index % 4][usize::from(a)] += 1;
        surplus[index % 4][usize::from(b)] -= 1;
    }
    let area = |bins: [i64; 256]| {
        let step =
            |(carried, area): (i64, i64), bin: i64| (carried + bin, area + (carried + bin).abs());
        bins.into_iter().fold((0, 0), step).1
    };
    let greatest = surplus.map(area).into_iter().max().unwrap_or(0);
    Ok(greatest as f64 / (256 * left.count().max(1)) as f64)
}
