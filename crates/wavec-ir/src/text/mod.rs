//! The text form of a function, one instruction to a line:
//!
//! ```text
//! %0: b32 = argument register=2 per_lane=1
//! %1: bool = icmp %0, 4 slt
//! block @0
//!   break @0 %1
//!   store_shared %0, 0x3f800000 offset=16 bytes=4 !no_wrap
//! end_block
//! ```
//!
//! Constants stand where they are used, with their type after a colon unless it is `b32`. After the
//! operands come the fields of the immediate that are not zero, then the flags.

mod parse;
mod print;

pub use parse::ParseError;

use crate::Op;
use crate::immediate::*;

/// By their bits; a signed comparison has an `s` in front.
const COMPARISONS: [&str; 16] = [
    "never",
    "lt",
    "eq",
    "le",
    "gt",
    "ne",
    "ge",
    "ordered",
    "unordered",
    "not_ge",
    "not_ne",
    "not_gt",
    "not_le",
    "not_eq",
    "not_lt",
    "always",
];

/// The fields of an operation's immediate, lowest first.
fn fields(op: Op) -> &'static [FieldInfo] {
    const INDEX: &[FieldInfo] =
        &[FieldInfo { name: "index", width: 32, spelling: Spelling::Unsigned }];
    const TYPED: &[&[&[FieldInfo]]] = crate::op::immediate_fields!();
    TYPED[op as usize].first().unwrap_or(&INDEX)
}
