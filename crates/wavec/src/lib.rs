//! A shader compiler for AMD GPUs.

pub mod source;
