//! The commands that set pipeline state, named after the members of Vulkan's structures.

use wavec::Topology;
use wavec_driver::FixedFunction;
use wavec_isa::descriptor::CompareOp;
use wavec_sim::raster::{BlendFactor, PolygonMode, StencilFace, StencilOp};

use crate::error::Result;
use crate::script::names::{self, Named};
use crate::script::words::Words;

const LOGIC_OPS: &str = "CLEAR AND AND_REVERSE COPY AND_INVERTED NO_OP XOR OR NOR EQUIVALENT INVERT \
    OR_REVERSE COPY_INVERTED OR_INVERTED NAND SET";

/// The place of the next word among `names`.
fn number(words: &mut Words, prefix: &str, names: &str) -> Result<u8> {
    let find =
        |word: &str| names.split(' ').position(|name| word.strip_prefix(prefix) == Some(name));
    words.take(&format!("{prefix}*"), find).map(|place| place as u8)
}

/// The union of the flags that the rest of the line names.
fn flags(words: &mut Words, prefix: &str, values: &[(&str, u8)]) -> Result<u8> {
    let flag =
        |name: &str| values.iter().find(|(known, _)| name.strip_prefix(prefix) == Some(known));
    let mut union = 0;
    loop {
        union |= words.take(&format!("{prefix}*"), |word| {
            let mut names = word.split('|').filter(|name| !name.is_empty());
            names.try_fold(0, |union, name| Some(union | flag(name)?.1))
        })?;
        if words.peek().is_none() {
            return Ok(union);
        }
    }
}

pub(super) fn set(name: &str, words: &mut Words, fixed: &mut FixedFunction) -> Result<()> {
    match name.split_once('.') {
        Some(("front", member)) => return set_stencil(member, words, &mut fixed.stencil[0]),
        Some(("back", member)) => return set_stencil(member, words, &mut fixed.stencil[1]),
        _ => {}
    }
    match name {
        "primitiveRestartEnable" => fixed.primitive_restart = words.switch()?,
        "rasterizerDiscardEnable" => fixed.rasterizer_discard = words.switch()?,
        "depthClampEnable" => fixed.rasterizer.depth_clamp = words.switch()?,
        "depthBiasEnable" => fixed.depth_bias_enable = words.switch()?,
        "depthTestEnable" => fixed.depth_test = words.switch()?,
        "depthWriteEnable" => fixed.depth_write = words.switch()?,
        "depthBoundsTestEnable" => fixed.depth_bounds_test = words.switch()?,
        "stencilTestEnable" => fixed.stencil_test = words.switch()?,
        "blendEnable" => fixed.blend_enable = words.switch()?,
        "logicOpEnable" => fixed.logic_op_enable = words.switch()?,
        // Every draw command states its own topology.
        "topology" => _ = Topology::read(words)?,
        "polygonMode" => fixed.rasterizer.polygon_mode = PolygonMode::read(words)?,
        "frontFace" => {
            fixed.rasterizer.front_is_clockwise =
                number(words, "VK_FRONT_FACE_", "COUNTER_CLOCKWISE CLOCKWISE")? == 1
        }
        "logicOp" => fixed.logic_op = number(words, "VK_LOGIC_OP_", LOGIC_OPS)?,
        "depthCompareOp" => fixed.depth_compare = CompareOp::read(words)?,
        "depthBiasConstantFactor" => fixed.depth_bias.constant = words.float()?,
        "depthBiasClamp" => fixed.depth_bias.clamp = words.float()?,
        "depthBiasSlopeFactor" => fixed.depth_bias.slope = words.float()?,
        "lineWidth" => fixed.rasterizer.line_width = words.float()?,
        "minDepthBounds" => fixed.depth_bounds[0] = words.float()?,
        "maxDepthBounds" => fixed.depth_bounds[1] = words.float()?,
        "srcColorBlendFactor" => fixed.blend.color.source = BlendFactor::read(words)?,
        "dstColorBlendFactor" => fixed.blend.color.destination = BlendFactor::read(words)?,
        "srcAlphaBlendFactor" => fixed.blend.alpha.source = BlendFactor::read(words)?,
        "dstAlphaBlendFactor" => fixed.blend.alpha.destination = BlendFactor::read(words)?,
        "colorBlendOp" => fixed.blend.color.op = names::blend_op(words)?,
        "alphaBlendOp" => fixed.blend.alpha.op = names::blend_op(words)?,
        "cullMode" => {
            let modes = [("NONE", 0), ("FRONT_BIT", 1), ("BACK_BIT", 2), ("FRONT_AND_BACK", 3)];
            let faces = flags(words, "VK_CULL_MODE_", &modes)?;
            (fixed.rasterizer.cull_front, fixed.rasterizer.cull_back) =
                (faces & 1 != 0, faces & 2 != 0);
        }
        "colorWriteMask" => {
            let channels = [("R_BIT", 1), ("G_BIT", 2), ("B_BIT", 4), ("A_BIT", 8)];
            fixed.write_mask = flags(words, "VK_COLOR_COMPONENT_", &channels)?;
        }
        _ => return Err(words.error(format!("unknown command `{name}`"))),
    }
    Ok(())
}

fn set_stencil(member: &str, words: &mut Words, face: &mut StencilFace) -> Result<()> {
    match member {
        "compareOp" => face.compare = CompareOp::read(words)?,
        "failOp" => face.fail = StencilOp::read(words)?,
        "passOp" => face.pass = StencilOp::read(words)?,
        "depthFailOp" => face.depth_fail = StencilOp::read(words)?,
        "compareMask" => face.compare_mask = words.unsigned()? as u8,
        "writeMask" => face.write_mask = words.unsigned()? as u8,
        "reference" => face.reference = words.unsigned()? as u8,
        _ => return Err(words.error(format!("a stencil face has no member `{member}`"))),
    }
    Ok(())
}
