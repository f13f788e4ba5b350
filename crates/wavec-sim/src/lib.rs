//! A strict simulator of AMD GPUs.
//!
//! A [`Device`] receives what a GPU receives: code and data in [`Memory`], and register values.
//! It is stricter than the hardware, and ends a run with a [`Fault`] where the hardware would
//! give an unreliable result. `docs/simulator.md` lists the checks.

// The interface lands ahead of the instructions that use it.
#![allow(dead_code)]

mod atomic;
mod coherence;
mod compute;
mod device;
mod fault;
mod memory;
pub mod raster;
mod stage;
pub mod texture;
mod wave;
mod workgroup;

pub use device::{Counters, Coverage, Device, Options, TraceFilter};
pub use fault::{Fault, FaultKind};
pub use memory::{Memory, Unmapped};
