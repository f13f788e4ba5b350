//! Facts about a function, each in a dense table that is reused between functions.

mod divergence;
mod uses;

pub use divergence::Divergence;
pub use uses::Uses;
