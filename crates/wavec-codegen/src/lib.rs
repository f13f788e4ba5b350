//! Lowered IR to AMD machine code.
