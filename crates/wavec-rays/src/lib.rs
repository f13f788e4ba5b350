//! Ray tracing, written through the IR builder.
//!
//! A [`Query`] is the state of one ray as plain words, and [`Search::proceed`] emits the one
//! traversal loop. The front end keeps those words in a ray query's variable. A ray pipeline keeps
//! them in the state that its [`stages`] share, and runs the same loop in a stage of its own;
//! [`pipeline`] then turns stages into compute shaders.

mod intersect;
mod nodes;
pub mod pipeline;
mod properties;
mod query;
mod shorthand;
mod stack;
pub mod stages;
mod traversal;

pub use properties::Property;
pub use query::{Query, Ray, flags};
pub use stack::Stack;
pub use traversal::Search;
