//! The binding models that come with the compiler. Only this file tells them apart.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::vulkan::{DescriptorLayout, VulkanAbi};
use crate::{PipelineInfo, ShaderAbi};

/// A binding model that comes with the compiler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Abi {
    /// Descriptor sets and push constants.
    #[default]
    Vulkan,
}

impl Abi {
    /// Every one of them.
    pub const ALL: &[Self] = &[Self::Vulkan];

    /// The name that the command line and JSON use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vulkan => "vulkan",
        }
    }

    /// The one with this name, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|abi| abi.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Abi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for Abi {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// Where an [`Abi`] puts one pipeline's resources. What it has no use for is empty.
#[derive(Default)]
pub struct Layouts {
    abi: Abi,
    pub descriptors: DescriptorLayout,
}

impl Layouts {
    pub fn new(abi: Abi, pipeline: &PipelineInfo<'_>) -> Result<Self, String> {
        match abi {
            Abi::Vulkan => Ok(Self { abi, descriptors: DescriptorLayout::of(pipeline)? }),
        }
    }

    /// The implementation that finds the resources there.
    pub fn shader_abi(&self) -> Box<dyn ShaderAbi + '_> {
        match self.abi {
            Abi::Vulkan => Box::new(VulkanAbi::new(&self.descriptors)),
        }
    }
}
