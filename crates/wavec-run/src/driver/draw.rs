//! Draws.

use wavec::VertexInput;
use wavec_isa::descriptor::BufferDescriptor;
use wavec_isa::format::VulkanFormat;

use super::launch::CommandData;
use super::{Bindings, Buffer, Driver, FixedFunction, Pipeline, View};
use crate::{Error, Result};

/// The images that a draw writes.
#[derive(Clone, Debug)]
pub struct Framebuffer {
    pub size: [u32; 2],
    /// By location.
    pub colors: Vec<Option<View>>,
    pub depth_stencil: Option<View>,
}

impl Framebuffer {
    pub fn new(size: [u32; 2]) -> Self {
        Self { size, colors: Vec::new(), depth_stencil: None }
    }

    pub fn samples(&self) -> u32 {
        let views = self.colors.iter().flatten().chain(&self.depth_stencil);
        views.map(|view| view.image.info.samples).max().unwrap_or(1)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Indices {
    pub buffer: Buffer,
    /// 1, 2 or 4.
    pub index_bytes: u32,
}

/// The vertices of a draw. The pipeline has their topology and formats.
#[derive(Clone, Debug)]
pub struct Draw {
    /// By binding number.
    pub vertex_buffers: Vec<Buffer>,
    pub indices: Option<Indices>,
    /// Of indices, if there are any, or else of vertices.
    pub count: u32,
    /// Added to each vertex's index.
    pub base_vertex: u32,
    pub first_instance: u32,
    pub instances: u32,
    pub draw_index: u32,
}

impl Draw {
    /// One instance of the first `count` vertices.
    pub fn new(count: u32) -> Self {
        Self {
            vertex_buffers: Vec::new(),
            indices: None,
            count,
            base_vertex: 0,
            first_instance: 0,
            instances: 1,
            draw_index: 0,
        }
    }
}

impl Driver {
    /// Runs a graphics pipeline, once for each view of its view mask.
    pub fn draw(
        &mut self,
        pipeline: &Pipeline,
        bindings: &Bindings,
        _framebuffer: &Framebuffer,
        _fixed: &FixedFunction,
        draw: &Draw,
    ) -> Result<()> {
        let state = &pipeline.compiled.state;
        let command = CommandData {
            vertex_buffers: self
                .vertex_descriptors(&state.vertex_input.clone().unwrap_or_default(), draw),
            base_vertex: draw.base_vertex,
            base_instance: draw.first_instance,
            draw_index: draw.draw_index,
            ..CommandData::default()
        };
        self.set_up(pipeline, bindings, &command)?;
        Err(Error::invalid("draws are not implemented"))
    }

    /// Each descriptor counts the elements in which all of its attributes are whole.
    fn vertex_descriptors(&self, input: &VertexInput, draw: &Draw) -> Vec<u32> {
        let count = input.bindings.iter().map(|binding| binding.binding + 1).max().unwrap_or(0);
        let mut table = vec![[0; 4]; count as usize];
        for binding in &input.bindings {
            let Some(buffer) = draw.vertex_buffers.get(binding.binding as usize) else { continue };
            let attributes = input.attributes.iter().filter(|a| a.binding == binding.binding);
            let bytes = |format: wavec::Format| {
                VulkanFormat::from_number(format.0).map_or(0, VulkanFormat::bytes)
            };
            let end =
                attributes.map(|a| u64::from(a.offset) + bytes(a.format) as u64).max().unwrap_or(0);
            let records = match (binding.stride, buffer.size.checked_sub(end)) {
                (0, _) => buffer.size,
                (stride, Some(spare)) => spare / u64::from(stride) + 1,
                (_, None) => 0,
            };
            let descriptor =
                BufferDescriptor::structured(buffer.address, binding.stride, records as u32);
            table[binding.binding as usize] = descriptor.encode(self.device.gpu().generation());
        }
        table.into_flattened()
    }
}
