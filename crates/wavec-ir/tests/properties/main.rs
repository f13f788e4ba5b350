//! Seeded random programs must compute the same before and after the builder and the passes.

mod arithmetic;
mod interpreter;
mod programs;

use fastrand::Rng;

/// `WAVEC_SEEDS` multiplies the number of cases.
fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("WAVEC_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Bits that tend to lie at the edges of ranges and fields.
fn edgy_bits(rng: &mut Rng) -> u64 {
    let width = pick(rng, &[4, 8, 16, 24, 31, 32, 32, 63, 64]);
    let power = 1u64 << pick(rng, &[1, 5, 8, 16, 24, 31, 32, 63]).min(rng.u32(..128));
    match rng.u32(..9) {
        0 => rng.u64(..4),
        1 => rng.u64(..34),
        2 => power,
        3 => power - 1,
        4 => power.wrapping_neg(),
        5 => pick(rng, &[8, 16, 24, 0xff00, 0xffff_0000, u64::MAX, 0x7fff_ffff]),
        6 => (rng.u64(..) >> (64 - width)).wrapping_neg(),
        _ => rng.u64(..) >> (64 - width),
    }
}
