//! The formats of vertex attributes and colour targets.

use serde::{Deserialize, Serialize};

/// A `VkFormat` value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Format(pub u32);
