//! The figures of a shader that `stats --csv` writes and `diff` compares, by their JSON names.

pub const METRICS: [&str; 14] = [
    "instructions",
    "code_bytes",
    "vgprs",
    "sgprs",
    "spilled_vgprs",
    "spilled_sgprs",
    "scratch_bytes",
    "lds_bytes",
    "waves_per_simd",
    "valu",
    "salu",
    "vmem",
    "smem",
    "branches",
];

/// The others only divide the instructions up, so one may well rise as another falls.
pub const COSTS: &[&str] = METRICS.split_at(9).0;

pub fn is_better_high(metric: &str) -> bool {
    metric == "waves_per_simd"
}
