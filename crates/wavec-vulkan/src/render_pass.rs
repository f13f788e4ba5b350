//! Render passes and framebuffers. `command::rendering` turns each subpass into dynamic rendering.

use ash::vk;

use crate::device::Device;
use crate::ffi::{self, Allocator, Out, Result};
use crate::image::ImageView;
use crate::object::{Handle, created};

pub struct Attachment {
    pub format: vk::Format,
    pub clears_main: bool,
    pub clears_stencil: bool,
}

/// Attachments by their index, which is `None` for an unused one.
pub struct Subpass {
    pub view_mask: u32,
    pub inputs: Vec<Option<usize>>,
    pub colors: Vec<Option<usize>>,
    /// Empty, or one for each colour.
    pub resolves: Vec<Option<usize>>,
    pub depth_stencil: Option<usize>,
    /// With the modes for depth and for stencil.
    pub depth_stencil_resolve: Option<(usize, [vk::ResolveModeFlags; 2])>,
}

impl Subpass {
    pub fn uses(&self, attachment: usize) -> bool {
        let others = [self.depth_stencil, self.depth_stencil_resolve.map(|it| it.0)];
        [&self.inputs, &self.colors, &self.resolves, &others[..]]
            .iter()
            .any(|list| list.contains(&Some(attachment)))
    }
}

pub struct RenderPass {
    pub attachments: Vec<Attachment>,
    pub subpasses: Vec<Subpass>,
}

fn index(attachment: u32) -> Option<usize> {
    (attachment != vk::ATTACHMENT_UNUSED).then_some(attachment as usize)
}

/// Reads either version of the structures, whose common fields have the same names.
macro_rules! read_render_pass {
    ($info:ident) => {
        RenderPass {
            attachments: Vec::from_iter(
                ffi::slice($info.p_attachments, $info.attachment_count).iter().map(|it| {
                    Attachment {
                        format: it.format,
                        clears_main: it.load_op == vk::AttachmentLoadOp::CLEAR,
                        clears_stencil: it.stencil_load_op == vk::AttachmentLoadOp::CLEAR,
                    }
                }),
            ),
            subpasses: Vec::from_iter(
                ffi::slice($info.p_subpasses, $info.subpass_count).iter().map(|it| {
                    let [inputs, colors, resolves] = [
                        ffi::slice(it.p_input_attachments, it.input_attachment_count),
                        ffi::slice(it.p_color_attachments, it.color_attachment_count),
                        ffi::slice(it.p_resolve_attachments, it.color_attachment_count),
                    ]
                    .map(|list| list.iter().map(|it| index(it.attachment)).collect());
                    let depth_stencil =
                        it.p_depth_stencil_attachment.as_ref().and_then(|it| index(it.attachment));
                    Subpass {
                        view_mask: 0,
                        inputs,
                        colors,
                        resolves,
                        depth_stencil,
                        depth_stencil_resolve: None,
                    }
                }),
            ),
        }
    };
}

pub unsafe fn create(
    _: &Device,
    info: &vk::RenderPassCreateInfo,
    _: Allocator,
    out: Out<vk::RenderPass>,
) -> Result {
    let mut pass = read_render_pass!(info);
    if let Some(views) = ffi::extension::<vk::RenderPassMultiviewCreateInfo>(info.p_next) {
        for (subpass, &mask) in
            pass.subpasses.iter_mut().zip(ffi::slice(views.p_view_masks, views.subpass_count))
        {
            subpass.view_mask = mask;
        }
    }
    created(out, pass)
}

pub unsafe fn create2(
    _: &Device,
    info: &vk::RenderPassCreateInfo2,
    _: Allocator,
    out: Out<vk::RenderPass>,
) -> Result {
    let mut pass = read_render_pass!(info);
    for (subpass, given) in
        pass.subpasses.iter_mut().zip(ffi::slice(info.p_subpasses, info.subpass_count))
    {
        subpass.view_mask = given.view_mask;
        subpass.depth_stencil_resolve =
            ffi::extension::<vk::SubpassDescriptionDepthStencilResolve>(given.p_next).and_then(
                |it| {
                    let target = index(it.p_depth_stencil_resolve_attachment.as_ref()?.attachment)?;
                    Some((target, [it.depth_resolve_mode, it.stencil_resolve_mode]))
                },
            );
    }
    created(out, pass)
}

pub fn granularity(_: &Device, _: &RenderPass, out: Out<vk::Extent2D>) {
    out.write(vk::Extent2D { width: 1, height: 1 });
}

pub struct Framebuffer {
    /// `None` if they come with each beginning of a pass.
    pub views: Option<Vec<ImageView>>,
    pub layers: u32,
}

pub unsafe fn views(handles: *const vk::ImageView, count: u32) -> Vec<ImageView> {
    ffi::slice(handles, count).iter().map(|view| *view.get()).collect()
}

pub unsafe fn create_framebuffer(
    _: &Device,
    info: &vk::FramebufferCreateInfo,
    _: Allocator,
    out: Out<vk::Framebuffer>,
) -> Result {
    let has_views = !info.flags.contains(vk::FramebufferCreateFlags::IMAGELESS);
    created(
        out,
        Framebuffer {
            views: has_views.then(|| views(info.p_attachments, info.attachment_count)),
            layers: info.layers,
        },
    )
}
