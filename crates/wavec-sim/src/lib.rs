//! A strict simulator of AMD GPUs.
//!
//! A [`Device`] receives what a GPU receives: code and data in [`Memory`], and register values.
//! It is stricter than the hardware, and ends a run with a [`Fault`] where the hardware would
//! give an unreliable result. `docs/simulator.md` lists the checks.

mod access;
mod atomic;
mod bus;
mod coherence;
mod compute;
mod control;
mod device;
mod execute;
mod fault;
mod float;
mod hazards;
pub mod hsa;
mod interlock;
mod mailbox;
mod memory;
mod parallel;
mod profile;
mod program;
pub mod raster;
mod rays;
pub mod registers;
mod salu;
mod scoreboard;
mod scratch_ring;
mod simd;
mod stage;
mod stretch;
pub mod texture;
mod timing;
mod valu;
mod waits;
mod wave;
mod workgroup;

pub use compute::dispatch_initiator;
pub use device::{Counters, Coverage, Device, ImplicitLod, Options, Tally, TraceFilter};
pub use fault::{Fault, FaultKind};
pub use float::Round;
pub use mailbox::{Mailbox, Sender};
pub use memory::{Memory, Unmapped};
pub use profile::{Cost, CostPicture, Profile};
pub use timing::issue_cycles;
