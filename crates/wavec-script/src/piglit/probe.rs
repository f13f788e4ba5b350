//! The commands that check pixels and buffers.

use std::cmp::Ordering;

use wavec_driver::{Buffer, View};
use wavec_isa::format::NumFormat;

use super::Runner;
use super::buffers::{SCALARS, Target};
use super::framebuffer::first_color;
use super::line::Line;
use crate::{Error, Result};

const DEPTH_TOLERANCE: f64 = 0.01;

/// With the orders in which each holds; NaN has none.
const RELATIONS: [(&str, &[Option<Ordering>]); 6] = {
    use Ordering::*;
    [
        ("==", &[Some(Equal)]),
        ("!=", &[Some(Less), Some(Greater), None]),
        ("<", &[Some(Less)]),
        ("<=", &[Some(Less), Some(Equal)]),
        (">", &[Some(Greater)]),
        (">=", &[Some(Greater), Some(Equal)]),
    ]
};

pub fn is_probe(line: Line<'_>) -> bool {
    matches!(line.peek(), Some("probe" | "relative"))
}

/// What pixels should hold.
struct Expectation {
    /// X, Y, width and height.
    area: [i64; 4],
    /// For as many channels as are checked.
    color: Vec<f64>,
    tolerance: [f64; 4],
    /// Whether channels of 8 bits are compared as integers, which is a little more lenient.
    in_bytes: bool,
}

fn float_of(bits: u64, width: u32) -> f64 {
    if width == 64 { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() }
}

impl Runner<'_> {
    pub(super) fn probe(&mut self, mut line: Line<'_>) -> Result<()> {
        let is_relative = line.accept("relative");
        line.expect("probe")?;
        if line.accept("atomic counter") {
            let (binding, offset) = match line.accept("buffer") {
                true => (line.unsigned()?, u64::from(line.unsigned()?)),
                false => (0, 4 * u64::from(line.unsigned()?)),
            };
            let part = self.buffers.part(Target::Counters, binding, offset, 32)?;
            self.compare(line, part, (false, false, 32))
        } else if line.accept("ssbo") {
            let (scalar, [binding, offset]) = (line.choice(&SCALARS)?, line.unsigneds()?);
            self.compare(
                line,
                self.buffers.part(Target::Storage, binding, offset.into(), scalar.2)?,
                scalar,
            )
        } else if line.accept("xfb buffer") {
            let (width, [binding, index]) =
                (line.choice(&[("float", 32), ("double", 64)])?, line.unsigneds()?);
            let part = self.buffers.part(
                Target::Feedback,
                binding,
                u64::from(index) * u64::from(width / 8),
                width,
            )?;
            let [found, expected] =
                [self.read_bits(part)?, line.bits(true, width)?].map(|bits| float_of(bits, width));
            let holds = (found - expected).abs() < self.tolerance[0].into();
            holds
                .then_some(())
                .ok_or_else(|| Error::failed(format!("found {found}, expected {expected}")))
        } else if line.accept("depth") {
            let [x, y, depth] = line.floats()?;
            let view = self
                .targets
                .read
                .depth_stencil
                .ok_or(Error::invalid("there is no depth buffer"))?;
            let (area, color) = ([x as i64, y as i64, 1, 1], vec![depth.into()]);
            self.check(
                &view,
                &Expectation { area, color, tolerance: [DEPTH_TOLERANCE; 4], in_bytes: false },
            )
        } else {
            // A result that is only worth a warning is no failure.
            let only_warns = line.accept("warn");
            let expectation = self.expectation(line, is_relative)?;
            let outcome = self.check(&first_color(&self.targets.read)?, &expectation);
            if only_warns { Ok(()) } else { outcome }
        }
    }

    fn read_bits(&self, part: Buffer) -> Result<u64> {
        Ok(self
            .driver
            .read_buffer(part)?
            .iter()
            .rev()
            .fold(0, |bits, &byte| bits << 8 | u64::from(byte)))
    }

    fn compare(&self, mut line: Line<'_>, part: Buffer, scalar: (bool, bool, u32)) -> Result<()> {
        let ((is_float, is_signed, width), relation) = (scalar, line.peek().unwrap_or_default());
        let (orders, both) =
            (line.choice(&RELATIONS)?, [self.read_bits(part)?, line.bits(is_float, width)?]);
        let (order, [found, expected]) = if is_float {
            let [found, expected] = both.map(|bits| float_of(bits, width));
            (found.partial_cmp(&expected), [found, expected].map(|value| value.to_string()))
        } else {
            let extend = |top: u64| if is_signed { i128::from(top as i64) } else { top.into() };
            let [found, expected] = both.map(|bits| extend(bits << (64 - width)) >> (64 - width));
            (Some(found.cmp(&expected)), [found, expected].map(|value| value.to_string()))
        };
        let holds = orders.contains(&order);
        holds
            .then_some(())
            .ok_or_else(|| Error::failed(format!("found {found}, expected {relation} {expected}")))
    }

    fn expectation(&self, mut line: Line<'_>, is_relative: bool) -> Result<Expectation> {
        let (is_all, is_rectangle) = (line.accept("all"), line.accept("rect"));
        let channels = line.choice(&[("rgba", 4), ("rgb", 3)])?;
        let (is_integer, size) = (line.accept("int"), self.targets.read.size);
        let scale = |at: usize, value: f32| {
            (value * if is_relative { size[at % 2] as f32 } else { 1.0 }) as i64
        };
        let area = if is_all {
            [0, 0, size[0].into(), size[1].into()]
        } else if is_rectangle {
            let area = line.floats::<4>()?;
            std::array::from_fn(|at| scale(at, area[at]))
        } else {
            let point = line.floats::<2>()?;
            let last = |at: usize| if is_relative { i64::from(size[at]) - 1 } else { i64::MAX };
            let [x, y] = [0, 1].map(|at| scale(at, point[at]).min(last(at)));
            [x, y, 1, 1]
        };
        let mut color = Vec::new();
        // Some scripts give `rgba` only three numbers.
        while color.len() < channels && (color.len() < 3 || line.peek().is_some()) {
            color.push(if is_integer { line.integer()? as f64 } else { line.float()?.into() });
        }
        let tolerance = if is_integer { [0.0; 4] } else { self.tolerance.map(f64::from) };
        Ok(Expectation { area, color, tolerance, in_bytes: is_all || is_rectangle })
    }

    fn check(&mut self, view: &View, expected: &Expectation) -> Result<()> {
        let pixels = self.read_pixels(view)?;
        let format = pixels.descriptor.format;
        let in_bytes = expected.in_bytes
            && format.num == NumFormat::Unorm
            && format.data.channel_bits()[0] <= 8;
        let number = |bits: u32| match format.num {
            NumFormat::Uint => f64::from(bits),
            NumFormat::Sint => f64::from(bits as i32),
            _ => f32::from_bits(bits).into(),
        };
        let is_close = |((found, &wanted), tolerance): ((f64, &f64), f64)| match in_bytes {
            true => {
                let [wanted, tolerance] =
                    [wanted, tolerance].map(|value| f64::from(value as f32 * 255.0));
                ((found * 255.0).round() - wanted.clamp(0.0, 255.0).floor()).abs()
                    <= tolerance.ceil()
            }
            false => {
                (found as f32 - wanted as f32).abs() <= tolerance as f32
                    && (tolerance > 0.0 || found == wanted)
            }
        };
        let [columns, rows] = [0, 1].map(|axis| {
            let [start, length] = [expected.area[axis], expected.area[axis + 2]];
            let inside = |at: i64| at.clamp(0, pixels.size[axis].into()) as u32;
            inside(start)..inside(start.saturating_add(length))
        });
        if (columns.is_empty() || rows.is_empty()) && expected.area[2].min(expected.area[3]) > 0 {
            return Err(Error::invalid("the probe lies outside the framebuffer"));
        }
        let (mut right, mut first, mut wrong): (&[u8], _, _) = (&[], None, 0);
        for (x, y) in rows.clone().flat_map(|y| columns.clone().map(move |x| (x, y))) {
            let texel = pixels.texel(x, y);
            if texel != right {
                let color = pixels.color(texel).map(number);
                if color.into_iter().zip(&expected.color).zip(expected.tolerance).all(is_close) {
                    right = texel;
                } else {
                    first.get_or_insert((x, y, color));
                    wrong += 1;
                }
            }
        }
        let Some((x, y, color)) = first else { return Ok(()) };
        let text = |color: &[f64]| {
            color
                .iter()
                .map(|c| format!("{}", (c * 1e3).round() / 1e3))
                .collect::<Vec<_>>()
                .join(" ")
        };
        Err(Error::failed(format!(
            "pixel ({x}, {y}) is {}, expected {}; {wrong} of {} pixels are wrong",
            text(&color[..expected.color.len()]),
            text(&expected.color),
            columns.len() * rows.len()
        )))
    }
}
