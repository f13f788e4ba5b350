//! Conformance runs, benchmarks and differential runs.

fn main() {}
