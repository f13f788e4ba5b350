//! What tessellation stages that are compiled apart agree on.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize};

/// The room that a driver reserves between the tessellation stages. Stages that are compiled with
/// the same layout, patch size and GPU work together, whatever each reads and writes within it.
///
/// Every vertex also has room for a position and a point size, and every patch for its levels.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize,
)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TessellationLayout {
    /// The locations from 0 on of each vertex that the control shader takes.
    pub input_locations: u32,
    /// Those of each vertex that it gives.
    pub output_locations: u32,
    /// Those of each patch that it gives.
    pub patch_locations: u32,
    /// Whether vertices have room for clip and cull distances.
    pub distances: bool,
    /// The vertices of the patch that the control shader gives.
    pub output_points: u32,
    /// The domain whose factors the control shader writes for the tessellator. Without one it
    /// writes none, and the driver fills the factor ring in another way.
    pub factors: Option<TessellationDomain>,
}

impl Default for TessellationLayout {
    /// As much room as Vulkan's drivers offer, for triangles.
    fn default() -> Self {
        Self {
            input_locations: 32,
            output_locations: 32,
            patch_locations: 32,
            distances: true,
            output_points: 3,
            factors: Some(TessellationDomain::Triangles),
        }
    }
}

/// What the tessellator divides.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, BorshSerialize, BorshDeserialize,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TessellationDomain {
    Isolines,
    Triangles,
    Quads,
}

impl TessellationDomain {
    #[doc(hidden)]
    pub fn from_ir(domain: wavec_ir::Domain) -> Self {
        [Self::Isolines, Self::Triangles, Self::Quads][domain as usize]
    }

    #[doc(hidden)]
    pub fn to_ir(self) -> wavec_ir::Domain {
        match self {
            Self::Isolines => wavec_ir::Domain::Isolines,
            Self::Triangles => wavec_ir::Domain::Triangles,
            Self::Quads => wavec_ir::Domain::Quads,
        }
    }
}
