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
    ];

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
        })
    }
}
