//! The stages of a pipeline.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

/// A stage of a pipeline, as the API sees it. They are ordered as the pipeline runs them.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    BorshSerialize,
    BorshDeserialize,
)]
#[non_exhaustive]
pub enum Stage {
    #[serde(rename = "vert")]
    Vertex,
    #[serde(rename = "tesc")]
    TessellationControl,
    #[serde(rename = "tese")]
    TessellationEvaluation,
    #[serde(rename = "geom")]
    Geometry,
    #[serde(rename = "task")]
    Task,
    #[serde(rename = "mesh")]
    Mesh,
    #[serde(rename = "frag")]
    Fragment,
    #[serde(rename = "comp")]
    #[default]
    Compute,
    #[serde(rename = "rgen")]
    RayGeneration,
    #[serde(rename = "rint")]
    Intersection,
    #[serde(rename = "rahit")]
    AnyHit,
    #[serde(rename = "rchit")]
    ClosestHit,
    #[serde(rename = "rmiss")]
    Miss,
    #[serde(rename = "rcall")]
    Callable,
}

impl Stage {
    /// Every stage, in order.
    pub const ALL: &[Self] = &[
        Self::Vertex,
        Self::TessellationControl,
        Self::TessellationEvaluation,
        Self::Geometry,
        Self::Task,
        Self::Mesh,
        Self::Fragment,
        Self::Compute,
        Self::RayGeneration,
        Self::Intersection,
        Self::AnyHit,
        Self::ClosestHit,
        Self::Miss,
        Self::Callable,
    ];

    /// Whether it is a stage of a ray pipeline.
    pub fn is_for_rays(self) -> bool {
        self >= Self::RayGeneration
    }

    /// The name that files and statistics use: `vert`, `tesc`, `frag` and so on.
    pub fn short_name(self) -> &'static str {
        match self {
            Self::Vertex => "vert",
            Self::TessellationControl => "tesc",
            Self::TessellationEvaluation => "tese",
            Self::Geometry => "geom",
            Self::Task => "task",
            Self::Mesh => "mesh",
            Self::Fragment => "frag",
            Self::Compute => "comp",
            Self::RayGeneration => "rgen",
            Self::Intersection => "rint",
            Self::AnyHit => "rahit",
            Self::ClosestHit => "rchit",
            Self::Miss => "rmiss",
            Self::Callable => "rcall",
        }
    }

    /// The stage with this short name, in any letter case.
    pub fn from_short_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|stage| stage.short_name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Vertex => "vertex",
            Self::TessellationControl => "tessellation control",
            Self::TessellationEvaluation => "tessellation evaluation",
            Self::Geometry => "geometry",
            Self::Task => "task",
            Self::Mesh => "mesh",
            Self::Fragment => "fragment",
            Self::Compute => "compute",
            Self::RayGeneration => "ray generation",
            Self::Intersection => "intersection",
            Self::AnyHit => "any hit",
            Self::ClosestHit => "closest hit",
            Self::Miss => "miss",
            Self::Callable => "callable",
        })
    }
}
