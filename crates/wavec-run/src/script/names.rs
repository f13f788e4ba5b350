//! Vulkan's enumerations as scripts spell them: `less_or_equal` or `VK_COMPARE_OP_LESS_OR_EQUAL`.

use std::fmt::Debug;

use wavec::Topology;
use wavec_isa::format::VulkanFormat;

use super::layout::Element;
use super::words::Words;
use crate::driver::{BlendFactor, BlendOp, CompareOp, FrontFace, LogicOp, PolygonMode, StencilOp};
use crate::error::{Error, Result};

pub(super) trait Named: Copy + Debug + 'static {
    const WHAT: &str;
    const PREFIX: &str;
    const VALUES: &[Self];

    fn find(word: &str) -> Option<Self> {
        let name = word.strip_prefix(Self::PREFIX).unwrap_or(word).replace('_', "");
        Self::VALUES.iter().copied().find(|value| format!("{value:?}").eq_ignore_ascii_case(&name))
    }

    fn read(words: &mut Words) -> Result<Self> {
        words.take(Self::WHAT, Self::find)
    }
}

macro_rules! named {
    ($($type:ty: $what:literal, $prefix:literal, $values:expr;)*) => {
        $(impl Named for $type {
            const WHAT: &str = $what;
            const PREFIX: &str = $prefix;
            const VALUES: &[Self] = $values;
        })*
    };
}

named! {
    PolygonMode: "a polygon mode", "VK_POLYGON_MODE_", Self::ALL;
    FrontFace: "a winding", "VK_FRONT_FACE_", Self::ALL;
    StencilOp: "a stencil operation", "VK_STENCIL_OP_", Self::ALL;
    BlendFactor: "a blend factor", "VK_BLEND_FACTOR_", Self::ALL;
    BlendOp: "a blend operation", "VK_BLEND_OP_", Self::ALL;
    LogicOp: "a logic operation", "VK_LOGIC_OP_", Self::ALL;
    CompareOp: "a comparison", "VK_COMPARE_OP_", &[
        Self::Never, Self::Less, Self::Equal, Self::LessOrEqual, Self::Greater, Self::NotEqual,
        Self::GreaterOrEqual, Self::Always,
    ];
    Topology: "a topology", "VK_PRIMITIVE_TOPOLOGY_", &[
        Self::PointList, Self::LineList, Self::LineStrip, Self::TriangleList, Self::TriangleStrip,
        Self::TriangleFan, Self::LineListWithAdjacency, Self::LineStripWithAdjacency,
        Self::TriangleListWithAdjacency, Self::TriangleStripWithAdjacency, Self::PatchList,
    ];
}

/// Also takes OpenGL's names.
pub(super) fn topology(words: &mut Words) -> Result<Topology> {
    words.take(Topology::WHAT, |word| match word.strip_prefix("GL_") {
        Some("PATCHES") => Some(Topology::PatchList),
        Some(name) => {
            let name = name.replace("_ADJ", "_WITH_ADJ").replacen("S_WITH", "_LIST_WITH", 1);
            Topology::find(
                &name.strip_suffix('S').map_or(name.clone(), |one| format!("{one}_LIST")),
            )
        }
        None => Topology::find(word),
    })
}

/// The operations of `VK_EXT_blend_operation_advanced`, without underscores.
const ADVANCED_BLEND_OPS: &str = "zero src dst srcover dstover srcin dstin srcout dstout srcatop \
    dstatop xor multiply screen overlay darken lighten colordodge colorburn hardlight softlight \
    difference exclusion invert invertrgb lineardodge linearburn vividlight linearlight pinlight \
    hardmix hslhue hslsaturation hslcolor hslluminosity plus plusclamped plusclampedalpha \
    plusdarker minus minusclamped contrast invertorg invertovg red green blue";

pub(super) fn blend_op(words: &mut Words) -> Result<BlendOp> {
    let word = words.peek().unwrap_or_default();
    let name = word.trim_start_matches(BlendOp::PREFIX).trim_end_matches("_EXT").replace('_', "");
    if ADVANCED_BLEND_OPS.split(' ').any(|advanced| advanced.eq_ignore_ascii_case(&name)) {
        let message = format!("AMD's blend unit lacks the advanced operation `{word}`");
        return Err(Error::unsupported(message).at(words.line()));
    }
    // Amber's manual spells it `substract`.
    words.take(BlendOp::WHAT, |word| BlendOp::find(&word.replace("substract", "subtract")))
}

pub(super) fn format_element(word: &str) -> Option<Element> {
    Element::of_format(&VulkanFormat::from_name(word)?.to_string())
}

pub(super) fn format(words: &mut Words) -> Result<Element> {
    words.take("an image format", format_element)
}
