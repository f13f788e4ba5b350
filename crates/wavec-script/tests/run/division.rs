//! Integer division is exact although the hardware's reciprocal may be one ulp off either way.

use fastrand::Rng;
use wavec::{DescriptorType, Gpu, PipelineState, Stage};
use wavec_driver::Descriptor;

use crate::bench::{Bench, options};

/// Divisors of every size, each with the dividends whose quotients are the easiest to miss by one.
fn operands(bits: u32) -> Vec<[u64; 2]> {
    let (mut random, most) = (Rng::with_seed(bits.into()), u64::MAX >> (64 - bits));
    let mut divisors: Vec<u64> = (1..256).collect();
    for size in 1..bits {
        divisors.extend([(1 << size) - 1, 1 << size, (1 << size) + 1, most >> (size - 1)]);
        divisors.extend((0..48).map(|_| random.u64(..1 << size) + (1 << size)));
    }
    let dividends = |d: u64| [most, most / d * d, most / d * d - 1, d - 1].map(|n| [n, d]);
    divisors.into_iter().flat_map(dividends).collect()
}

/// `form` makes an operand of type `ty` from `#`, and `value` is what it makes.
fn check(ty: &str, bits: u32, form: &str, value: fn(u64) -> i128) {
    let [n, d] = ["pair.x", "pair.y"].map(|operand| form.replace('#', operand));
    let shader = format!(
        "#extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x = 64) in;
        layout(binding = 0) buffer Pairs {{ u64vec2 pairs[]; }};
        void main() {{
            u64vec2 pair = pairs[gl_GlobalInvocationID.x];
            {ty} n = {n}, d = {d};
            pairs[gl_GlobalInvocationID.x].x = uint64_t(n / d);
        }}"
    );
    let mut operands = operands(bits);
    // The least signed number over -1 has no quotient.
    operands.retain(|&[_, d]| value(d) != -1);
    operands.resize(operands.len().next_multiple_of(64), [1, 1]);
    let bytes: Vec<u8> = operands.as_flattened().iter().flat_map(|x| x.to_le_bytes()).collect();
    for gpu in [Gpu::Gfx600, Gpu::Gfx1030, Gpu::Gfx1200] {
        for error in [-1, 0, 1] {
            let mut bench = Bench::new(&options(gpu, 64));
            bench.driver.device.options.transcendental_error = error;
            let buffer = bench.driver.create_buffer(&bytes);
            bench.bind(0, DescriptorType::StorageBuffer, Descriptor::Buffer(buffer));
            let pipeline = bench.compile(&[(Stage::Compute, &shader)], PipelineState::default());
            let groups = [operands.len() as u32 / 64, 1, 1];
            bench.driver.dispatch(&pipeline, &bench.bindings, groups).unwrap();
            let (words, _) = bench.driver.read_buffer(buffer).unwrap().as_chunks();
            for (pair, &found) in operands.iter().zip(words.iter().step_by(2)) {
                let ([n, d], found) = (pair.map(value), u64::from_le_bytes(found));
                assert_eq!(found, (n / d) as u64, "{n} / {d} on {gpu}, {error} ulp off");
            }
        }
    }
}

#[test]
fn unsigned_quotients_are_exact() {
    check("uint", 32, "uint(#)", i128::from);
    check("uint64_t", 64, "#", i128::from);
}

#[test]
fn signed_quotients_are_exact() {
    check("int", 32, "int(#)", |x| (x as i32).into());
    check("int64_t", 64, "int64_t(#)", |x| (x as i64).into());
}

#[test]
fn quotients_of_few_bits_are_exact() {
    check("uint16_t", 16, "uint16_t(#)", i128::from);
    check("int16_t", 16, "int16_t(#)", |x| (x as i16).into());
    for bits in [20, 22, 23, 24] {
        check("uint", bits, &format!("uint(#) & {}u", (1u32 << bits) - 1), i128::from);
    }
}
