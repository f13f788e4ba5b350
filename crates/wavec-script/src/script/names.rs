//! Vulkan's enumerations as scripts spell them: `less_or_equal` or `VK_COMPARE_OP_LESS_OR_EQUAL`.

use std::fmt::Debug;

use wavec::Topology;
use wavec_isa::descriptor::CompareOp;
use wavec_isa::format::VulkanFormat;
use wavec_sim::raster::{BlendFactor, BlendOp, PolygonMode, StencilOp};

use super::layout::Element;
use super::words::Words;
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
    ($($type:ty, $what:literal, $prefix:literal: $($value:ident)*;)*) => {
        $(impl Named for $type {
            const WHAT: &str = $what;
            const PREFIX: &str = $prefix;
            const VALUES: &[Self] = &[$(Self::$value),*];
        })*
    };
}

named! {
    PolygonMode, "a polygon mode", "VK_POLYGON_MODE_": Fill Line Point;
    StencilOp, "a stencil operation", "VK_STENCIL_OP_": Keep Zero Replace IncrementAndClamp
        DecrementAndClamp Invert IncrementAndWrap DecrementAndWrap;
    BlendFactor, "a blend factor", "VK_BLEND_FACTOR_": Zero One SrcColor OneMinusSrcColor DstColor
        OneMinusDstColor SrcAlpha OneMinusSrcAlpha DstAlpha OneMinusDstAlpha ConstantColor
        OneMinusConstantColor ConstantAlpha OneMinusConstantAlpha SrcAlphaSaturate Src1Color
        OneMinusSrc1Color Src1Alpha OneMinusSrc1Alpha;
    BlendOp, "a blend operation", "VK_BLEND_OP_": Add Subtract ReverseSubtract Min Max;
    CompareOp, "a comparison", "VK_COMPARE_OP_": Never Less Equal LessOrEqual Greater NotEqual
        GreaterOrEqual Always;
    Topology, "a topology", "VK_PRIMITIVE_TOPOLOGY_": PointList LineList LineStrip TriangleList
        TriangleStrip TriangleFan LineListWithAdjacency LineStripWithAdjacency
        TriangleListWithAdjacency TriangleStripWithAdjacency PatchList;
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
