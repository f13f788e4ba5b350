//! AMD GPUs, their instructions, descriptors and registers.

mod bits;
pub mod bvh;
pub mod descriptor;
mod encoding;
mod feature;
pub mod format;
mod gpu;
pub mod inst;
mod occupancy;
mod op;
mod operand;
mod quirk;
pub mod registers;
mod text;
mod wait;
mod width;

pub use encoding::{DecodeError, EncodeError, can_encode, decode, encode};
pub use feature::Feature;
pub use gpu::{Generation, Gpu, Target, UnknownGpu, WaveSize};
pub use inst::*;
pub use occupancy::Usage;
pub use op::*;
pub use operand::{Inline, Operand, OperandType, Reg};
pub use quirk::{Quirk, QuirkInfo};
pub use text::{Line, disassemble, listing};
pub use wait::{DepCounters, WaitCounts};
