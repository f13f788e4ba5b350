//! The attachments that draws write, with their clears and resolves.

use ash::vk;
use wavec_driver::{Region, Resolve, Surface};
use wavec_isa::descriptor::ImageDescriptor;
use wavec_vulkan_state::Targets;

use super::{CommandBuffer, Executor, Outcome};
use crate::entry::Unused;
use crate::ffi;
use crate::image::ImageView;
use crate::object::{Handle, Shared};
use crate::render_pass::{self, RenderPass};

/// A subpass, or an instance of dynamic rendering.
#[derive(Clone, Default)]
pub struct Rendering {
    pub area: vk::Rect2D,
    layers: u32,
    pub targets: Targets,
    pub colors: Vec<Option<ImageDescriptor>>,
    pub depth: Option<ImageDescriptor>,
    pub stencil: Option<ImageDescriptor>,
    /// Each with its value and its layers.
    clears: Vec<(ImageDescriptor, [u32; 4], Vec<u32>)>,
    /// From the first image to the second.
    resolves: Vec<([ImageDescriptor; 2], Resolve)>,
}

fn bits(mask: u32) -> impl Iterator<Item = u32> {
    (0..u32::BITS).filter(move |bit| mask >> bit & 1 != 0)
}

impl Rendering {
    /// Without multiview there is the one view 0.
    pub fn views(&self) -> impl Iterator<Item = u32> + use<> {
        bits(self.targets.view_mask.max(1))
    }

    /// The layers of the views, or else `others`.
    fn layers_or(&self, others: std::ops::Range<u32>) -> Vec<u32> {
        if self.targets.view_mask == 0 { others.collect() } else { self.views().collect() }
    }

    fn add_color(&mut self, view: Option<&ImageView>) {
        self.colors.push(view.and_then(|view| view.targets.main));
        self.targets.color_formats.push(view.map_or(vk::Format::UNDEFINED, |view| view.format));
    }

    fn add_resolve(
        &mut self,
        from: Option<ImageDescriptor>,
        to: Option<ImageDescriptor>,
        mode: vk::ResolveModeFlags,
    ) {
        let mode = match mode {
            vk::ResolveModeFlags::SAMPLE_ZERO => Resolve::First,
            vk::ResolveModeFlags::AVERAGE => Resolve::Average,
            vk::ResolveModeFlags::MIN => Resolve::Min,
            vk::ResolveModeFlags::MAX => Resolve::Max,
            _ => return,
        };
        self.resolves.extend(from.zip(to).map(|(from, to)| ([from, to], mode)));
    }
}

/// A rectangle's first pixel, and the one after its last.
pub fn corners(vk::Rect2D { offset, extent }: vk::Rect2D) -> [[u32; 2]; 2] {
    let [x, y] = [offset.x, offset.y].map(|at| at.max(0) as u32);
    [[x, y], [x.saturating_add(extent.width), y.saturating_add(extent.height)]]
}

fn region(area: vk::Rect2D, surface: &Surface) -> Region {
    let [[x, y], end] = corners(area);
    let [right, bottom] = [0, 1].map(|axis| end[axis].min(surface.size[axis]));
    Region { origin: [x, y, 0], size: [right.saturating_sub(x), bottom.saturating_sub(y), 1] }
}

/// What it clears colour or depth to, and what it clears stencil to.
pub unsafe fn clear_values(value: &vk::ClearValue) -> [[u32; 4]; 2] {
    [value.color.uint32, [value.depth_stencil.stencil & 0xff, 0, 0, 0]]
}

impl Executor<'_> {
    /// `None` for a layer that the view lacks.
    fn surface(&self, view: &ImageDescriptor, layer: u32) -> Option<Surface> {
        let (generation, layer) = (self.context.gpu.generation(), view.base_layer + layer);
        (layer <= view.last_layer).then(|| Surface::of(generation, view, view.base_level, layer))
    }

    fn clear(
        &self,
        view: &ImageDescriptor,
        value: [u32; 4],
        area: vk::Rect2D,
        layers: &[u32],
    ) -> Outcome {
        let mut surfaces = layers.iter().filter_map(|&layer| self.surface(view, layer));
        self.with_memory(|memory| {
            surfaces.try_for_each(|it| it.clear(memory, region(area, &it), value))
        })
    }
}

fn record_begin(buffer: &CommandBuffer, rendering: Rendering) {
    buffer.record(move |executor| {
        executor.rendering = rendering.clone();
        rendering.clears.iter().try_for_each(|(view, value, layers)| {
            executor.clear(view, *value, rendering.area, layers)
        })
    });
}

pub fn end(buffer: &CommandBuffer) {
    buffer.record(|executor| {
        let rendering = std::mem::take(&mut executor.rendering);
        for (views, mode) in &rendering.resolves {
            for layer in rendering.layers_or(0..rendering.layers) {
                if let [Some(from), Some(to)] =
                    views.each_ref().map(|view| executor.surface(view, layer))
                {
                    let region = region(rendering.area, &to);
                    executor.with_memory(|memory| {
                        from.resolve(memory, region, &to, region.origin, *mode)
                    })?;
                }
            }
        }
        Ok(())
    });
}

pub unsafe fn begin(buffer: &CommandBuffer, info: &vk::RenderingInfo) {
    let mut rendering =
        Rendering { area: info.render_area, layers: info.layer_count, ..Rendering::default() };
    rendering.targets.view_mask = info.view_mask;
    let colors = ffi::slice(info.p_color_attachments, info.color_attachment_count);
    colors
        .iter()
        .for_each(|color| rendering.add_color(color.image_view.find().map(|view| &**view)));
    let mut attach = |given: &vk::RenderingAttachmentInfo, is_stencil: bool| {
        let plane = |view: vk::ImageView| {
            view.find().and_then(|it| if is_stencil { it.targets.stencil } else { it.targets.main })
        };
        let image = plane(given.image_view)?;
        if given.load_op == vk::AttachmentLoadOp::CLEAR
            && !info.flags.contains(vk::RenderingFlags::RESUMING)
        {
            let value = clear_values(&given.clear_value)[usize::from(is_stencil)];
            rendering.clears.push((image, value, rendering.layers_or(0..info.layer_count)));
        }
        if !given.resolve_mode.is_empty() && !info.flags.contains(vk::RenderingFlags::SUSPENDING) {
            rendering.add_resolve(Some(image), plane(given.resolve_image_view), given.resolve_mode);
        }
        Some(image)
    };
    for color in colors {
        attach(color, false);
    }
    let depth = info.p_depth_attachment.as_ref().and_then(|it| attach(it, false));
    let stencil = info.p_stencil_attachment.as_ref().and_then(|it| attach(it, true));
    record_begin(buffer, Rendering { depth, stencil, ..rendering });
}

/// An instance of a render pass.
pub struct Pass {
    description: Shared<RenderPass>,
    views: Vec<ImageView>,
    clear_values: Vec<[[u32; 4]; 2]>,
    area: vk::Rect2D,
    layers: u32,
    subpass: usize,
}

impl Pass {
    fn rendering(&self) -> Rendering {
        let (subpass, views) = (&self.description.subpasses[self.subpass], &self.views);
        let mut rendering =
            Rendering { area: self.area, layers: self.layers, ..Rendering::default() };
        rendering.targets.view_mask = subpass.view_mask;
        subpass.colors.iter().for_each(|color| rendering.add_color(color.map(|at| &views[at])));
        for (&from, &to) in subpass.colors.iter().zip(&subpass.resolves) {
            let [from, to] = [from, to].map(|at| views[at?].targets.main);
            rendering.add_resolve(from, to, vk::ResolveModeFlags::AVERAGE);
        }
        if let Some(at) = subpass.depth_stencil {
            (rendering.depth, rendering.stencil) =
                (views[at].targets.main, views[at].targets.stencil);
        }
        if let Some((at, [depth_mode, stencil_mode])) = subpass.depth_stencil_resolve {
            rendering.add_resolve(rendering.depth, views[at].targets.main, depth_mode);
            rendering.add_resolve(rendering.stencil, views[at].targets.stencil, stencil_mode);
        }
        (0..views.len())
            .filter(|&at| subpass.uses(at))
            .for_each(|at| self.add_clears(at, &mut rendering));
        rendering
    }

    /// An attachment is cleared in the first subpass that uses it, and so is each of its views.
    fn add_clears(&self, at: usize, rendering: &mut Rendering) {
        let earlier = self.description.subpasses[..self.subpass].iter().filter(|it| it.uses(at));
        let used_views = earlier.fold(0, |all, subpass| all | subpass.view_mask.max(1));
        let layers: Vec<u32> = match rendering.targets.view_mask {
            0 => (0..self.layers).filter(|_| used_views == 0).collect(),
            views => bits(views & !used_views).collect(),
        };
        let (attachment, planes) = (&self.description.attachments[at], self.views[at].targets);
        let cleared = [
            planes.main.filter(|_| attachment.clears_main),
            planes.stencil.filter(|_| attachment.clears_stencil),
        ];
        for (plane, &value) in
            cleared.into_iter().zip(self.clear_values.get(at).into_iter().flatten())
        {
            rendering.clears.extend(plane.map(|plane| (plane, value, layers.clone())));
        }
    }
}

pub unsafe fn begin_pass(buffer: &CommandBuffer, info: &vk::RenderPassBeginInfo, _: Unused) {
    let framebuffer = info.framebuffer.get();
    let given = || {
        let given = ffi::extension::<vk::RenderPassAttachmentBeginInfo>(info.p_next);
        given.map_or(Vec::new(), |it| render_pass::views(it.p_attachments, it.attachment_count))
    };
    let description = info.render_pass.share();
    let has_clears = description.attachments.iter().any(|it| it.clears_main || it.clears_stencil);
    let clears =
        ffi::slice(info.p_clear_values, if has_clears { info.clear_value_count } else { 0 });
    let pass = Pass {
        description,
        views: framebuffer.views.clone().unwrap_or_else(given),
        clear_values: clears.iter().map(|it| clear_values(it)).collect(),
        area: info.render_area,
        layers: framebuffer.layers,
        subpass: 0,
    };
    record_begin(buffer, buffer.pass.lock().insert(pass).rendering());
}

pub fn next_subpass(buffer: &CommandBuffer, _: Unused) {
    end(buffer);
    if let Some(pass) = &mut *buffer.pass.lock() {
        pass.subpass += 1;
        record_begin(buffer, pass.rendering());
    }
}

pub fn next_subpass2(buffer: &CommandBuffer, _: Unused, _: Unused) {
    next_subpass(buffer, Unused);
}

pub fn end_pass2(buffer: &CommandBuffer, _: &vk::SubpassEndInfo) {
    end(buffer);
}

pub unsafe fn clear_attachments(
    buffer: &CommandBuffer,
    count: u32,
    attachments: *const vk::ClearAttachment,
    rect_count: u32,
    rects: *const vk::ClearRect,
) {
    use vk::ImageAspectFlags as Aspects;
    for attachment in ffi::slice(attachments, count) {
        let (aspects, color) = (attachment.aspect_mask, attachment.color_attachment as usize);
        let ([main, stencil], rects) =
            (clear_values(&attachment.clear_value), ffi::slice(rects, rect_count).to_vec());
        buffer.record(move |executor| {
            let rendering = &executor.rendering;
            let color = rendering.colors.get(color).copied().flatten();
            let planes = [
                (Aspects::COLOR, color, main),
                (Aspects::DEPTH, rendering.depth, main),
                (Aspects::STENCIL, rendering.stencil, stencil),
            ];
            for (aspect, view, value) in planes {
                let Some(view) = view.filter(|_| aspects.contains(aspect) && !executor.skips_work)
                else {
                    continue;
                };
                for it in &rects {
                    executor.clear(
                        &view,
                        value,
                        it.rect,
                        &rendering
                            .layers_or(it.base_array_layer..it.base_array_layer + it.layer_count),
                    )?;
                }
            }
            Ok(())
        });
    }
}
