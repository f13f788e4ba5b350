//! The SSA intermediate representation of wavec.
//!
//! A [`Function`] is one flat stream of fixed-size instructions, and a [`Value`] is a place in that
//! stream. Control flow is a tree, written into the stream as markers:
//!
//! ```text
//! if c … else … end_if    phi*      operands: then, else
//! block … end_block       phi*      operands: each break in order, then the fall-through
//! loop phi* … end_loop    phi*      header operands: entry, back edge; exit operands: each break
//! break c, target                   leaves any enclosing block or loop in the lanes where c holds
//! ```
//!
//! A loop repeats when its end is reached, so it has one back edge; `continue` is a break from a
//! block around the body. A value may be used wherever its definition dominates. Constants and
//! `undef` belong to no place and may be used anywhere after they appear. After a [`Rebuild`],
//! values leave loops only through phis.
//!
//! Types are sizes. Integers of 8 and 16 bits live in `B32` with arbitrary upper bits, and whoever
//! needs those bits extends first. `B16` is a half float; a pair of halves is a `B32`.
//!
//! Everything is made through the [`Builder`], which folds, rewrites and numbers as it goes.

pub mod analysis;
mod builder;
mod evaluate;
mod function;
mod image_operands;
mod immediate;
mod interface;
pub mod limits;
mod op;
mod passes;
mod rebuild;
pub mod slots;
mod stage;
mod text;
mod verify;

pub use builder::{Builder, Label, Var};
pub use evaluate::evaluate;
pub use function::{Bound, Flags, Function, Inst, Local, Position, Type, Value};
pub use image_operands::ImageOperands;
pub use immediate::*;
pub use interface::*;
pub use op::*;
pub use passes::Optimizer;
pub use rebuild::{Rebuild, RebuildBuffers, Results, Rewrite};
pub use stage::Stage;
pub use text::ParseError;
pub use verify::{VerifyError, verify};
