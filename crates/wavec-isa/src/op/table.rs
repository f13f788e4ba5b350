//! The opcode table.
//!
//! Each file holds one family, in groups of this form:
//!
//! ```text
//! Format [types of defs] [types of srcs] [flags] {
//!     name [GFX6 GFX7 GFX8 GFX9 GFX10.1 GFX10.3 GFX11 GFX11.5 GFX12] .detail(..);
//! }
//! ```
//!
//! The columns are the opcode's numbers in its format, with `_` where it does not exist. The
//! details are the methods of [`super::row`]. One enum needs all rows at once, so each family is a
//! macro that appends its rows to the earlier ones and calls the next.

#[macro_use]
mod buffer;
#[macro_use]
mod flat;
#[macro_use]
mod image;
#[macro_use]
mod interpolate;
#[macro_use]
mod lds;
#[macro_use]
mod packed;
#[macro_use]
mod program;
#[macro_use]
mod scalar;
#[macro_use]
mod scalar_compare;
#[macro_use]
mod scalar_memory;
#[macro_use]
mod vector_compare;
#[macro_use]
mod vop1;
#[macro_use]
mod vop2;
#[macro_use]
mod vop3;

use super::{Atomic::*, CompareType::*, Condition::*, Format::*, ImageKind::*};
use super::{ImageParts as P, OpFlags, OpInfo};
use crate::Generation::*;
use crate::{Feature, OperandType};
use Op::*;

macro_rules! number {
    (_) => {
        OpInfo::ABSENT
    };
    ($number:literal) => {
        $number
    };
}

macro_rules! types {
    ([$($ty:ident)*]) => { &[$(OperandType::$ty),*] };
}

macro_rules! flags {
    ([$($flag:ident)*]) => { OpFlags::empty()$(.union(OpFlags::$flag))* };
}

macro_rules! define_ops {
    (; $($format:ident $defs:tt $srcs:tt $flags:tt {
        $($op:ident [$($number:tt)*] $(.$detail:ident $arguments:tt)*;)*
    })*) => {
        /// An operation. It has LLVM's mnemonic on gfx1030 or, if gfx1030 lacks it, on the nearest
        /// generation that has it. Other generations may spell or encode it differently.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(u16)]
        pub enum Op { $($($op,)*)* }

        impl Op {
            /// Every opcode; `op as usize` is its index.
            pub const ALL: &[Op] = &[$($($op,)*)*];
        }

        pub(super) static ROWS: [OpInfo; Op::ALL.len()] = [$($(
            OpInfo::new(
                stringify!($op), $format, types!($defs), types!($srcs), flags!($flags),
                [$(number!($number)),*],
            )$(.$detail $arguments)*,
        )*)*];
    };
}

program! {
    scalar scalar_compare scalar_memory vop1 vop2 vop3 vector_compare packed interpolate lds buffer
    flat image define_ops;
}
