//! Nearest, bilinear and trilinear filters of 2D images, for all lanes at once.
//!
//! This is only a short way to the bits that `filter` gives.

use wavec_isa::descriptor::{AddressMode, ImageType, Reduction, SamplerDescriptor};
use wavec_isa::format::{DataFormat, Format, NumFormat};

use super::codec;
use super::view::View;
use crate::coherence::{Port, Window};
use crate::simd::{blend, each, mask_of, spread, vectorized};
use crate::valu::functions::low_word;
use crate::wave::{LANES, Lanes, lanes_of};

type Floats = [f32; LANES];

/// Texel coordinates have this many steps between whole numbers.
const STEPS: i32 = 256;
/// In those steps. Beyond it, the arithmetic here is not exact.
const MAX_COORDINATE: f64 = (1 << 29) as f64;

/// What each lane samples.
pub(super) struct Choices {
    pub levels: Lanes,
    /// The weights of the levels after those.
    pub fractions: Floats,
    pub layers: Lanes,
    /// The lanes that filter within a level.
    pub linear: u64,
}

pub(super) fn takes(view: &View, sampler: &SamplerDescriptor) -> bool {
    let format = view.image.format;
    matches!(view.image.kind, ImageType::D2 | ImageType::D2Array)
        && !format.num.is_integer()
        && !format.data.is_block()
        && !sampler.unnormalized
        && sampler.reduction == Reduction::Average
        && sampler.address_modes[..2]
            .iter()
            .all(|mode| matches!(mode, AddressMode::Repeat | AddressMode::ClampToEdge))
}

/// The four texels of each lane in one level: their offsets in the view, and their weights.
struct Footprints {
    offsets: [Lanes; 4],
    weights: [Floats; 4],
}

/// The two texels of each lane along one axis, and the weight of the second.
#[inline(always)]
fn along(
    position: &Lanes,
    sizes: &Lanes,
    mode: AddressMode,
    (linear, truncates): (&Lanes, bool),
    active: &Lanes,
) -> Option<([Lanes; 2], Floats)> {
    let scaled = each(|lane| {
        f64::from(f32::from_bits(position[lane] & active[lane]))
            * f64::from(sizes[lane] as i32 * STEPS)
    });
    if mask_of(|lane| scaled[lane].abs() < MAX_COORDINATE) != u64::MAX {
        return None;
    }
    let fixed = each(|lane| {
        let rounding = if truncates & (linear[lane] == 0) { 0.0 } else { 0.5 };
        low_word((scaled[lane] + rounding).floor()) as i32 - (linear[lane] as i32 & (STEPS / 2))
    });
    let first = each(|lane| fixed[lane] >> STEPS.ilog2());
    let texels = if mode == AddressMode::Repeat {
        let near = each(|lane| {
            let turns = low_word((f64::from(first[lane]) / f64::from(sizes[lane] as i32)).floor());
            (first[lane] as u32).wrapping_sub(turns.wrapping_mul(sizes[lane]))
        });
        [near, each(|lane| if near[lane] + 1 == sizes[lane] { 0 } else { near[lane] + 1 })]
    } else {
        let clamped =
            |step: i32| each(|lane| (first[lane] + step).min(sizes[lane] as i32 - 1).max(0) as u32);
        [clamped(0), clamped(1)]
    };
    Some((
        texels,
        each(|lane| (fixed[lane] & (STEPS - 1) & linear[lane] as i32) as f32 / STEPS as f32),
    ))
}

/// Those in each lane's level or, with `step` 1, the one after it. Lanes outside `mask` weigh nothing.
#[inline(always)]
fn footprints(
    view: &View,
    sampler: &SamplerDescriptor,
    position: [&Lanes; 2],
    choices: &Choices,
    step: usize,
    mask: u64,
) -> Option<Footprints> {
    let (origin, active) = (view.levels[0].pixel([0; 3], 0), spread(mask));
    let (mut sizes, mut starts, mut left) = ([[1; LANES]; 2], [0; LANES], mask);
    // Most waves have only a level or two, and one layer.
    while let Some(lane) = lanes_of(left).next() {
        let (number, layer) = (choices.levels[lane], choices.layers[lane]);
        let level = view.levels.get(number as usize + step)?;
        let same = left
            & mask_of(|other| (choices.levels[other] == number) & (choices.layers[other] == layer));
        blend(&mut sizes[0], &[level.size[0]; LANES], same);
        blend(&mut sizes[1], &[level.size[1]; LANES], same);
        blend(&mut starts, &[(level.pixel([0; 3], layer) - origin) as u32; LANES], same);
        left &= !same;
    }
    let linear = spread(choices.linear & mask);
    let rounding = (&linear, sampler.truncate_coordinates);
    let (columns, right) =
        along(position[0], &sizes[0], sampler.address_modes[0], rounding, &active)?;
    let (rows, down) = along(position[1], &sizes[1], sampler.address_modes[1], rounding, &active)?;
    let (bytes, mut all) = (
        view.image.format.bytes() as u32,
        Footprints { offsets: [[0; LANES]; 4], weights: [[0.0; LANES]; 4] },
    );
    for corner in 0..4 {
        let (x, y) = (corner % 2, corner / 2);
        let share =
            |fraction: f32, is_far: usize| if is_far == 1 { fraction } else { 1.0 - fraction };
        all.offsets[corner] =
            each(|lane| starts[lane] + (rows[y][lane] * sizes[0][lane] + columns[x][lane]) * bytes);
        all.weights[corner] = each(|lane| {
            f32::from_bits((share(right[lane], x) * share(down[lane], y)).to_bits() & active[lane])
        });
    }
    Some(all)
}

/// Takes the texels through the cache. A lane with just the lines of the one before changes nothing.
#[inline(always)]
fn touch(window: &mut Window, near: &Footprints, far: Option<&Footprints>, exec: u64) {
    let (mut lines, mut count, mut differences) = ([[0; LANES]; 8], 0, [0; LANES]);
    let mut latest = [u32::MAX; LANES];
    for level in [Some(near), far].into_iter().flatten() {
        for (offsets, weights) in level.offsets.iter().zip(&level.weights) {
            let own =
                each(
                    |lane| {
                        if weights[lane] > 0.0 { window.line_of(offsets[lane]) } else { u32::MAX }
                    },
                );
            for (difference, (line, before)) in
                differences[1..].iter_mut().zip(own[1..].iter().zip(&own))
            {
                *difference |= line ^ before;
            }
            // Neighbouring texels mostly share a line, and a second load of it changes nothing.
            lines[count] =
                each(|lane| if own[lane] == latest[lane] { u32::MAX } else { own[lane] });
            (latest, count) = (own, count + 1);
        }
    }
    for lane in lanes_of(exec & (mask_of(|lane| differences[lane] != 0) | 1)) {
        window.touch(lines[..count].iter().map(|lines| lines[lane]).filter(|&it| it != u32::MAX));
    }
}

/// The bits of `byte / 255`, without the slow division.
#[inline(always)]
fn normalized(byte: u32) -> f32 {
    const HIGH: f32 = 1.0 / 255.0;
    const LOW: f32 = (1.0 / 255.0 - HIGH as f64) as f32;
    let value = byte as i32 as f32;
    value.mul_add(HIGH, value * LOW)
}

#[inline(always)]
fn fetch(format: Format, bytes: &[u8], offsets: &Lanes) -> [Floats; 4] {
    let mut channels = [[0.0; LANES]; 4];
    let (words, _) = bytes.as_chunks();
    if format == Format::new(DataFormat::Bits8_8_8_8, NumFormat::Unorm)
        && let Some(last) = words.len().checked_sub(1)
    {
        let texels = each(|lane| u32::from_le_bytes(words[(offsets[lane] as usize / 4).min(last)]));
        for (index, channel) in channels.iter_mut().enumerate() {
            *channel = each(|lane| normalized(texels[lane] >> (8 * index) & 0xff));
        }
    } else {
        for (lane, &offset) in offsets.iter().enumerate() {
            for (channel, value) in
                channels.iter_mut().zip(codec::decode(format, &bytes[offset as usize..]))
            {
                channel[lane] = f32::from_bits(value);
            }
        }
    }
    channels
}

/// A texel without weight adds nothing, even if it is no number. Sums start at -0, which adds nothing either.
#[inline(always)]
fn accumulate(sums: &mut [Floats; 4], texels: &[Floats; 4], weights: &Floats) {
    for (sum, texel) in sums.iter_mut().zip(texels) {
        *sum = each(|lane| {
            if weights[lane] > 0.0 { sum[lane] + texel[lane] * weights[lane] } else { sum[lane] }
        });
    }
}

#[inline(always)]
fn filter(format: Format, bytes: &[u8], level: &Footprints) -> [Floats; 4] {
    let mut sums = [[-0.0; LANES]; 4];
    for (offsets, weights) in level.offsets.iter().zip(&level.weights) {
        if mask_of(|lane| weights[lane] > 0.0) != 0 {
            accumulate(&mut sums, &fetch(format, bytes, offsets), weights);
        }
    }
    sums
}

vectorized! {
    /// The stored channels. `None` if a coordinate is too large, or the view is not all mapped.
    pub(super) fn sample(view: &View, sampler: &SamplerDescriptor, position: [&Lanes; 2], choices: &Choices, exec: u64, port: &mut Port) -> Option<[Lanes; 4]> {
        let (format, extent) = (view.image.format, view.extent());
        let size = u32::try_from(extent.end.checked_sub(extent.start)?).ok()?;
        let fractions = choices.fractions;
        let mixing = exec & mask_of(|lane| fractions[lane] > 0.0);
        let near = footprints(view, sampler, position, choices, 0, exec)?;
        let far = if mixing == 0 { None } else { Some(footprints(view, sampler, position, choices, 1, mixing)?) };
        let mut window = port.window(extent.start, size as usize)?;
        touch(&mut window, &near, far.as_ref(), exec);
        let mut sums = filter(format, window.bytes, &near);
        if let Some(far) = &far {
            let first = std::mem::replace(&mut sums, [[-0.0; LANES]; 4]);
            accumulate(&mut sums, &first, &each(|lane| 1.0 - fractions[lane]));
            accumulate(&mut sums, &filter(format, window.bytes, far), &fractions);
        }
        let mut channels = [[0; LANES]; 4];
        for (channel, sum) in channels.iter_mut().zip(&sums) {
            *channel = each(|lane| sum[lane].to_bits());
        }
        Some(channels)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_byte_is_normalized_as_by_a_division() {
        (0..256).for_each(|byte| assert_eq!(super::normalized(byte), byte as f32 / 255.0));
    }
}
