//! Opcodes.

/// An operation, named as LLVM names it on gfx1030.
#[allow(non_camel_case_types)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    s_nop,
    s_endpgm,
}
