//! The features that a script may ask for and a GPU may lack.

use wavec_isa::{Feature, Generation, Gpu};

use crate::error::{Error, Result};
use crate::script::Script;

/// What is not named here, the hardware has. If the compiler does not, its error says so.
fn has(gpu: Gpu, name: &str) -> bool {
    match name.rsplit('.').next().unwrap_or(name) {
        "textureCompressionETC2"
        | "textureCompressionASTC_LDR"
        | "sparseResidency16Samples"
        | "VK_EXT_blend_operation_advanced" => false,
        "cooperativeMatrix" | "VK_KHR_cooperative_matrix" => gpu.generation() >= Generation::Gfx11,
        "VK_EXT_fragment_shader_interlock" => gpu.has(Feature::OrderedPixels),
        "VK_EXT_mesh_shader" => gpu.has(Feature::MeshShaders),
        "VK_KHR_fragment_shading_rate" => gpu.has(Feature::VariableRateShading),
        _ => true,
    }
}

pub(super) fn check(script: &Script, gpu: Gpu) -> Result<()> {
    match script.requirements.iter().find(|(_, name)| !has(gpu, name)) {
        Some((line, name)) => Err(Error::unsupported(format!("{gpu} lacks {name}")).at(*line)),
        None => Ok(()),
    }
}
