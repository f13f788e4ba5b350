//! Front ends: from a shader's portable form to IR and reflection.

pub mod probes;
pub mod spirv;
pub mod tgsi;
