//! What a script says of acceleration structures and ray pipelines.

use wavec_driver::{Geometry, Instance};

#[derive(Debug)]
pub(crate) struct Structure {
    pub name: String,
    pub level: Level,
}

#[derive(Debug)]
pub(crate) enum Level {
    Bottom(Vec<Geometry>),
    /// In place of an address, each has the index of its structure in the script.
    Top(Vec<Instance>),
}

#[derive(Debug, Clone, Default)]
pub(crate) struct RayPipeline {
    /// Each with the indices of its stages in the pipeline.
    pub groups: Vec<(String, Vec<usize>)>,
    /// Each with the indices of its groups.
    pub tables: Vec<(String, Vec<usize>)>,
    pub recursion_depth: Option<u32>,
    pub uses_libraries: bool,
}
