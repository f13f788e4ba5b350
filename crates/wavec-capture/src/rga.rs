//! The `.gpso` and `.cpso` files of the Radeon GPU Analyzer.

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use wavec::{ColorTarget, Format, PipelineState, Stage, Topology};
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

/// The state in a file of the Vulkan mode, for a pipeline of these stages. Without descriptor sets, they are inferred.
pub fn vulkan_state(text: &str, stages: &[Stage]) -> Result<PipelineState> {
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

/// The topology and the render targets of a `.gpso` file of RGA's DirectX 12 mode.
pub fn directx_state(text: &str, stages: &[Stage]) -> Result<PipelineState> {
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default());
    // Only an element of the input layout has a name in quotes.
    let lines = lines.filter(|line| !line.contains('"'));
    let words = lines.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let (mut state, mut targets, mut has_topology) = (PipelineState::default(), Vec::new(), false);
    for word in words {
        if let Some(name) = word.strip_prefix("DXGI_FORMAT_") {
            let format = (name != "UNKNOWN").then(|| {
                directx_format(name).with_context(|| format!("{word} is no render target's format"))
            });
            targets.push(format.transpose()?.map(ColorTarget::new).unwrap_or_default());
        } else if let Some(kind) = word.strip_prefix("D3D12_PRIMITIVE_TOPOLOGY_TYPE_") {
            has_topology = true;
            // A geometry shader's input also tells whether there is adjacency.
            state.topology = match kind {
                "POINT" => Some(Topology::PointList),
                "LINE" if !stages.contains(&Stage::Geometry) => Some(Topology::LineList),
                _ => None,
            };
        }
    }
    ensure!(
        has_topology,
        "not a `.gpso` file for DirectX 12: it has no `D3D12_PRIMITIVE_TOPOLOGY_TYPE`"
    );
    state.color_targets = Some(targets);
    Ok(state)
}

/// DXGI names a packed format's channels from the lowest bit, and Vulkan from the highest.
fn directx_format(name: &str) -> Option<Format> {
    let (channels, number) = name.split_once('_')?;
    let number = number.replace("UNORM_SRGB", "SRGB").replace("FLOAT", "SFLOAT");
    Format::from_name(&match channels {
        "R10G10B10A2" => format!("A2B10G10R10_{number}_PACK32"),
        "R11G11B10" => "B10G11R11_UFLOAT_PACK32".into(),
        "R9G9B9E5" => "E5B9G9R9_UFLOAT_PACK32".into(),
        "B5G6R5" => "R5G6B5_UNORM_PACK16".into(),
        "B5G5R5A1" => "A1R5G5B5_UNORM_PACK16".into(),
        "B4G4R4A4" => "A4R4G4B4_UNORM_PACK16".into(),
        _ => format!("{}_{number}", channels.replace('X', "A")),
    })
}
