//! Reads the pipelines that other tools record. It serves the command, and is no stable interface.

mod create_info;
pub mod fossilize;
mod graphics;
pub mod rga;
