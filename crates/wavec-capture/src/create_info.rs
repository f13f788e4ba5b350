//! Vulkan's `*CreateInfo` structures under Fossilize's names, with the fields that code depends on.

use anyhow::{Context, Result};
use ash::vk::{self, StructureType};
use serde::Deserialize;
use wavec::DescriptorBinding;
use wavec_vulkan_state::{descriptor_binding, descriptor_type};

/// What stands for a handle. 0 is the null handle.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "&str")]
pub struct Hash(pub u64);

impl TryFrom<&str> for Hash {
    type Error = std::num::ParseIntError;

    fn try_from(text: &str) -> Result<Self, Self::Error> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

macro_rules! structures {
    ($($(#[$about:meta])* $name:ident { $($(#[$how:meta])* $field:ident: $ty:ty),* $(,)? })*) => {$(
        $(#[$about])*
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub struct $name { $($(#[$how])* pub $field: $ty),* }
    )*};
}

structures! {
    /// Of any kind.
    Pipeline {
        flags: u32,
        layout: Hash,
        render_pass: Hash,
        subpass: usize,
        stage: Option<ShaderStage>,
        stages: Vec<ShaderStage>,
        dynamic_state: DynamicStates,
        vertex_input_state: VertexInput,
        input_assembly_state: Option<InputAssembly>,
        tessellation_state: Option<Tessellation>,
        rasterization_state: Rasterization,
        multisample_state: Option<Multisample>,
        color_blend_state: ColorBlend,
        max_pipeline_ray_recursion_depth: u32,
        library_info: RayLibraries,
        p_next: Chain,
    }
    RayLibraries { libraries: Vec<Hash> }
    ShaderStage {
        flags: u32,
        stage: u32,
        module: Hash,
        name: String,
        specialization_info: Specialization,
        p_next: Chain,
    }
    Specialization { data: String, map_entries: Vec<MapEntry> }
    MapEntry { #[serde(rename = "constantID")] id: u32, offset: u32, size: usize }
    DynamicStates { dynamic_state: Vec<i32> }
    VertexInput { attributes: Vec<Attribute>, bindings: Vec<VertexBinding>, p_next: Chain }
    Attribute { location: u32, binding: u32, offset: u32, format: i32 }
    VertexBinding { binding: u32, stride: u32, input_rate: i32 }
    Divisor { binding: u32, divisor: u32 }
    InputAssembly { topology: Ignorable }
    Tessellation { patch_control_points: u32 }
    Rasterization { polygon_mode: Ignorable, rasterizer_discard_enable: u32, p_next: Chain }
    Multisample {
        rasterization_samples: Ignorable,
        sample_shading_enable: u32,
        min_sample_shading: f32,
        alpha_to_coverage_enable: u32,
    }
    ColorBlend { logic_op_enable: u32, attachments: Vec<Blending>, p_next: Chain }
    Blending {
        blend_enable: u32,
        color_write_mask: u32,
        src_color_blend_factor: Ignorable,
        dst_color_blend_factor: Ignorable,
        src_alpha_blend_factor: Ignorable,
        dst_alpha_blend_factor: Ignorable,
    }
    Extent { width: u32, height: u32 }
    /// Either version.
    RenderPass { attachments: Vec<Attachment>, subpasses: Vec<Subpass>, p_next: Chain }
    Attachment { format: i32 }
    Subpass { view_mask: u32, color_attachments: Vec<Reference> }
    Reference { attachment: u32 }
    PipelineLayout { set_layouts: Vec<Hash> }
    SetLayout { bindings: Vec<Binding>, p_next: Chain }
    Binding { binding: u32, descriptor_type: i32, descriptor_count: u32 }
    Features { robust_buffer_access: u32, p_next: Chain }
    /// Any structure of a chain. Its type tells which fields it has.
    Extension {
        s_type: i32,
        flags: u64,
        libraries: Vec<Hash>,
        view_mask: u32,
        view_masks: Vec<u32>,
        color_attachment_formats: Vec<i32>,
        color_attachment_locations: Option<Vec<u32>>,
        color_write_enables: Vec<u32>,
        vertex_binding_divisors: Vec<Divisor>,
        provoking_vertex_mode: Ignorable,
        fragment_size: Extent,
        combiner_ops: Vec<i32>,
        required_subgroup_size: u32,
        mutable_descriptor_type_lists: Vec<Vec<i32>>,
        storage_buffers: i32,
        uniform_buffers: i32,
        null_descriptor: u32,
    }
}

/// An enumerant that Vulkan may ignore, so that it can hold any bits.
pub type Ignorable = i64;

#[derive(Default, Deserialize)]
pub struct Chain(Vec<Extension>);

impl Chain {
    pub fn find(&self, ty: StructureType) -> Option<&Extension> {
        self.0.iter().find(|link| link.s_type == ty.as_raw())
    }

    /// What `VK_EXT_pipeline_robustness` asks for buffers, unless it leaves that to the device.
    pub fn robustness(&self) -> Option<bool> {
        use vk::PipelineRobustnessBufferBehaviorEXT as Behavior;
        let given = self.find(StructureType::PIPELINE_ROBUSTNESS_CREATE_INFO_EXT)?;
        let both = [given.storage_buffers, given.uniform_buffers].map(Behavior::from_raw);
        let is_robust = both.iter().any(|&it| it > Behavior::DISABLED);
        (is_robust || !both.contains(&Behavior::DEVICE_DEFAULT)).then_some(is_robust)
    }
}

impl Pipeline {
    pub fn is_library(&self) -> bool {
        let wide = self.p_next.find(StructureType::PIPELINE_CREATE_FLAGS_2_CREATE_INFO_KHR);
        let flags = wide.map_or(self.flags, |it| it.flags as u32);
        flags & vk::PipelineCreateFlags::LIBRARY_KHR.as_raw() != 0
    }

    pub fn libraries(&self) -> &[Hash] {
        let given = self.p_next.find(StructureType::PIPELINE_LIBRARY_CREATE_INFO_KHR);
        given.map_or(&self.library_info.libraries, |it| &it.libraries)
    }
}

impl SetLayout {
    /// A mutable descriptor is laid out as the largest type that it can hold.
    pub fn compiled(&self) -> Vec<DescriptorBinding> {
        let mutable = self.p_next.find(StructureType::MUTABLE_DESCRIPTOR_TYPE_CREATE_INFO_EXT);
        let binding = |(at, given): (usize, &Binding)| {
            let own = vk::DescriptorType::from_raw(given.descriptor_type);
            let list = mutable.filter(|_| own == vk::DescriptorType::MUTABLE_EXT);
            let types = list.and_then(|it| it.mutable_descriptor_type_lists.get(at));
            let types = types.into_iter().flatten().map(|&ty| vk::DescriptorType::from_raw(ty));
            let largest = types.max_by_key(|&ty| descriptor_type(ty).bytes());
            descriptor_binding(given.binding, largest.unwrap_or(own), given.descriptor_count)
        };
        self.bindings.iter().enumerate().map(binding).collect()
    }
}

impl RenderPass {
    /// The colour formats and the view mask.
    pub fn subpass(&self, index: usize) -> Result<(Vec<i32>, u32)> {
        let subpass = self.subpasses.get(index);
        let subpass = subpass.with_context(|| format!("the render pass has no subpass {index}"))?;
        let format = |&Reference { attachment }: &Reference| match attachment {
            vk::ATTACHMENT_UNUSED => Ok(0),
            _ => (self.attachments.get(attachment as usize).map(|it| it.format))
                .with_context(|| format!("the render pass has no attachment {attachment}")),
        };
        let views = self.p_next.find(StructureType::RENDER_PASS_MULTIVIEW_CREATE_INFO);
        let view_mask = views.and_then(|it| it.view_masks.get(index)).unwrap_or(&subpass.view_mask);
        Ok((subpass.color_attachments.iter().map(format).collect::<Result<_>>()?, *view_mask))
    }
}
