//! Descriptor sets, which are memory in the layout of `docs/drivers.md`.
//!
//! The compiler sees an inline uniform block as a uniform buffer. Its bytes follow the descriptors
//! of its set.

pub mod layout;
pub mod pool;
pub mod update;

pub use layout::{PipelineLayout, SetLayout};
pub use pool::{Pool, Set};
pub use update::Template;
