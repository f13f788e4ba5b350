//! The binding models that come with the compiler. Only this file tells them apart.

use std::fmt;

use borsh::{BorshDeserialize, BorshSerialize};
use serde::{Deserialize, Serialize, Serializer};

use crate::hsa::{HsaAbi, KernelLayout};
use crate::opengl::OpenGlAbi;
use crate::vulkan::{DescriptorLayout, VulkanAbi};
use crate::{KernelArgument, PipelineInfo, ShaderAbi};

/// A binding model that comes with the compiler.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, BorshSerialize, BorshDeserialize,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Abi {
    /// Descriptor sets and push constants.
    #[default]
    Vulkan,
    /// Numbered slots, and a default uniform block.
    OpenGl,
    /// A ROCm kernel: a compute shader whose buffers and push constants are its arguments.
    Hsa,
}

impl Abi {
    /// Every one of them.
    pub const ALL: &[Self] = &[Self::Vulkan, Self::OpenGl, Self::Hsa];

    /// The one whose slots TGSI's registers are.
    #[doc(hidden)]
    pub const OF_TGSI: Self = Self::OpenGl;

    /// The name that the command line and JSON use.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vulkan => "vulkan",
            Self::OpenGl => "opengl",
            Self::Hsa => "hsa",
        }
    }

    /// Whether SPIR-V stages are matched by the names that they declare before they are read.
    #[doc(hidden)]
    pub fn links_by_name(self) -> bool {
        self == Self::OpenGl
    }

    /// Whether a pipeline may tessellate without a control shader of its own.
    #[doc(hidden)]
    pub fn has_default_control_shader(self) -> bool {
        self == Self::OpenGl
    }

    /// Whether a set and binding name the same resource in every stage.
    #[doc(hidden)]
    pub fn shares_resources_between_stages(self) -> bool {
        self != Self::OpenGl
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
    kernel: KernelLayout,
}

impl Layouts {
    pub fn new(abi: Abi, pipeline: &PipelineInfo<'_>) -> Result<Self, String> {
        let mut layouts = Self { abi, ..Self::default() };
        match abi {
            Abi::OpenGl => {}
            Abi::Vulkan => layouts.descriptors = DescriptorLayout::of(pipeline)?,
            Abi::Hsa => layouts.kernel = KernelLayout::of(pipeline)?,
        }
        Ok(layouts)
    }

    /// If the pipeline is a kernel, its arguments.
    pub fn kernel_arguments(&self) -> Option<Vec<KernelArgument>> {
        (self.abi == Abi::Hsa).then(|| self.kernel.arguments())
    }

    /// The implementation that finds the resources there.
    pub fn shader_abi(&self) -> Box<dyn ShaderAbi + '_> {
        match self.abi {
            Abi::OpenGl => Box::new(OpenGlAbi),
            Abi::Vulkan => Box::new(VulkanAbi::new(&self.descriptors)),
            Abi::Hsa => Box::new(HsaAbi(&self.kernel)),
        }
    }
}
