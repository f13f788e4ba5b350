//! The `.gpso` and `.cpso` files of the Radeon GPU Analyzer's Vulkan mode.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;
use wavec::{PipelineState, Stage};
use wavec_vulkan_state::{Graphics, Sets};

use crate::create_info::{Pipeline, RenderPass, SetLayout};
use crate::graphics::{Resolved, recorded_state};

#[derive(Deserialize)]
struct File {
    #[serde(rename = "VkGraphicsPipelineCreateInfo")]
    graphics: Option<Pipeline>,
    #[serde(rename = "VkComputePipelineCreateInfo")]
    compute: Option<Value>,
    #[serde(rename = "VkRenderPassCreateInfo")]
    render_pass: Option<RenderPass>,
    #[serde(rename = "VkPipelineLayoutCreateInfo", default)]
    layout: Layout,
    #[serde(rename = "VkDescriptorSetLayoutCreateInfo", default)]
    set_layouts: Vec<SetLayout>,
}

#[derive(Default, Deserialize)]
struct Layout {
    /// Indices of the file's set layouts, such as `0x1`.
    #[serde(rename = "setLayouts", default)]
    sets: Vec<String>,
}

/// The state in `text`, for a pipeline of these stages. Without descriptor sets, they are inferred.
pub fn state(text: &str, stages: &[Stage]) -> Result<PipelineState> {
    let file = File::deserialize(&in_fossilize_terms(serde_json::from_str(text)?))?;
    let set = |handle: &String| {
        let index = usize::from_str_radix(handle.trim_start_matches("0x"), 16).ok();
        let layout = index.and_then(|index| file.set_layouts.get(index));
        layout
            .map(SetLayout::compiled)
            .with_context(|| format!("there is no descriptor set layout {handle}"))
    };
    let sets: Sets = file.layout.sets.iter().map(set).collect::<Result<_>>()?;
    let mut state = match (&file.graphics, stages.contains(&Stage::Compute)) {
        (Some(info), false) => {
            let stages = stages.iter().map(|&stage| (stage, ())).collect();
            let info = Resolved::new(info, stages, Sets::new(), file.render_pass.as_ref())?;
            recorded_state(&Graphics::new(&info, &[]))
        }
        (None, true) if file.compute.is_some() => PipelineState::default(),
        (_, true) => {
            bail!("a compute shader needs a `.cpso` file, with `VkComputePipelineCreateInfo`")
        }
        (_, false) => {
            bail!("these shaders need a `.gpso` file, with `VkGraphicsPipelineCreateInfo`")
        }
    };
    state.descriptor_sets = sets.iter().any(|set| !set.is_empty()).then_some(sets);
    Ok(state)
}

/// RGA writes the same structures with Vulkan's own names, text for booleans, and raw pointers.
fn in_fossilize_terms(value: Value) -> Value {
    let field = |(name, value): (String, Value)| {
        let name = match &*name {
            "pNext" | "pStages" | "layout" | "renderPass" => return None,
            _ if value.is_null() => return None,
            "pVertexBindingDescriptions" => "bindings".into(),
            "pVertexAttributeDescriptions" => "attributes".into(),
            "pDynamicStates" => "dynamicState".into(),
            _ => match name.as_bytes() {
                [b'p', first @ b'A'..=b'Z', ..] => {
                    format!("{}{}", first.to_ascii_lowercase() as char, &name[2..])
                }
                _ => name,
            },
        };
        Some((name, in_fossilize_terms(value)))
    };
    match value {
        Value::Object(fields) => Value::Object(fields.into_iter().filter_map(field).collect()),
        Value::Array(items) => items.into_iter().map(in_fossilize_terms).collect(),
        Value::String(text) if let Ok(is_on) = text.parse::<bool>() => u32::from(is_on).into(),
        Value::Bool(is_on) => u32::from(is_on).into(),
        other => other,
    }
}
