//! Draws: direct, indirect and multiple, of vertices, indices and meshes.

use ash::vk;
use wavec::{DescriptorType, Stage};
use wavec_driver::{Command, encode};
use wavec_isa::registers::ZOrder;
use wavec_sim::raster::Indices;
use wavec_sim::registers::{db_shader_control, vgt_tf_param};
use wavec_vulkan_state::MAX_VERTEX_BUFFERS;

use super::{CommandBuffer, Executor, Outcome, fixed_function};
use crate::buffer::{Buffer, Range};
use crate::ffi;
use crate::format;
use crate::pipeline::variant_state;

#[derive(Clone, Copy, Default)]
pub struct Call {
    count: u32,
    instances: u32,
    /// `None` without indices.
    first_index: Option<u32>,
    base_vertex: u32,
    first_instance: u32,
    workgroups: Option<[u32; 3]>,
}

// Each takes the words of its indirect command.
impl Call {
    fn vertices([count, instances, base_vertex, first_instance]: [u32; 4]) -> Self {
        Self { count, instances, base_vertex, first_instance, ..Self::default() }
    }

    fn indices([count, instances, first_index, base_vertex, first_instance]: [u32; 5]) -> Self {
        Self {
            first_index: Some(first_index),
            ..Self::vertices([count, instances, base_vertex, first_instance])
        }
    }

    fn meshes(workgroups: [u32; 3]) -> Self {
        Self {
            workgroups: Some(workgroups),
            ..Self::vertices([(!workgroups.contains(&0)).into(), 1, 0, 0])
        }
    }
}

impl Executor<'_> {
    fn draw(&mut self, call: Call, draw_index: u32) -> Outcome {
        use vk::ShaderStageFlags as Stages;
        if self.skips_work || call.count == 0 || call.instances == 0 {
            return Ok(());
        }
        let point = vk::PipelineBindPoint::GRAPHICS;
        let stages = if call.workgroups.is_some() {
            Stages::TASK_EXT | Stages::MESH_EXT | Stages::FRAGMENT
        } else {
            Stages::ALL_GRAPHICS
        };
        let executable = self.executable(point, stages)?;
        let pipeline = self.bind_points[0].pipeline.as_ref().and_then(|it| it.graphics.as_ref());
        let targets = pipeline.map_or(&self.rendering.targets, |it| &it.targets);
        let samples_own_depth = targets.samples_own_depth;
        let skews = self.vertex_buffers.map(|range| range.address as u32 % 4);
        let mut state = self.state.for_stages(|stage| executable.has(stage), targets);
        state.counts_primitives = self.counts_primitives();
        let code = self.code(&executable, &variant_state(state, &skews))?;

        let mut work = fixed_function::describe(self, &code.compiled.state)?;
        (work.count, work.instances) = (call.count, call.instances);
        work.indices = call.first_index.map(|first| self.indices(first));
        let mut command = Command {
            workgroups: call.workgroups,
            vertex_buffers: self.vertex_descriptors(&skews),
            base_vertex: call.base_vertex,
            base_instance: call.first_instance,
            is_indexed: call.first_index.is_some(),
            draw_index,
            ..Command::default()
        };
        let mirrors_domain = executable.has(Stage::TessellationControl)
            && self.state.domain_origin == vk::TessellationDomainOrigin::LOWER_LEFT;
        // An early test would have written what such a shader may still read.
        let resources = &code.compiled.reflection.resources;
        let tests_late = (self.state.depth_write || self.state.stencil_test)
            && (samples_own_depth
                || resources.iter().any(|it| it.ty == DescriptorType::InputAttachment));
        let rates = self.state.may_shade_coarsely().then(|| self.state.clone());
        for view_index in self.rendering.views() {
            (command.view_index, command.captures) = (view_index, self.captures.room());
            let ((captured, generated), tallies) =
                self.launch(point, (&executable, &code), |driver, program, model| {
                    driver.draw_program(program, model, &command, |device, meshes| {
                        if mirrors_domain {
                            reverse_winding(device);
                        }
                        if tests_late {
                            device.registers.set(db_shader_control::Z_ORDER, ZOrder::Late as u32);
                        }
                        if let Some(state) = &rates {
                            crate::shading_rate::apply(state, &device.registers, &mut work);
                        }
                        match meshes {
                            Some(grid) => device.draw_meshes(&work, grid),
                            None => device.draw(&work),
                        }
                    })?;
                    let corners = driver.device.primitive_corners() as u64;
                    Ok(((driver.captured_bytes(), corners), driver.generated_primitives()))
                })?;
            let streams = self.captures.advance(
                &code.compiled.reflection.capture_buffers,
                captured,
                &tallies,
            );
            self.count_draw(&tallies, streams, generated);
        }
        Ok(())
    }

    fn indices(&self, first: u32) -> Indices {
        let (range, index_bytes) = self.index_buffer;
        let available = (range.size / u64::from(index_bytes)).saturating_sub(first.into()) as u32;
        let address = range.address + u64::from(first) * u64::from(index_bytes);
        Indices { address, index_bytes, available, restart: self.state.primitive_restart }
    }

    /// Each starts at a multiple of 4, and the code adds its skew.
    fn vertex_descriptors(&self, skews: &[u32; MAX_VERTEX_BUFFERS]) -> Vec<[u32; 4]> {
        let mut used_bytes = Vec::new();
        for attribute in self.state.attributes.iter().flatten() {
            let binding = attribute.binding as usize;
            used_bytes.resize(used_bytes.len().max(binding + 1), 0);
            let format = format::uncompressed(vk::Format::from_raw(attribute.format.0 as i32));
            let end = attribute.offset + format.map_or(0, |it| it.bytes() as u32);
            used_bytes[binding] = used_bytes[binding].max(end);
        }
        let descriptor = |(binding, used): (usize, u32)| {
            let (Range { address, size }, skew) =
                (self.vertex_buffers[binding], u64::from(skews[binding]));
            let range = Range { address: address - skew, size: size + skew };
            encode::vertex_buffer(
                self.context.gpu,
                range,
                self.state.strides[binding],
                u64::from(used) + skew,
            )
        };
        used_bytes.into_iter().enumerate().map(descriptor).collect()
    }
}

/// The tessellator's two orders of triangles are its last two kinds of output.
fn reverse_winding(device: &mut wavec_sim::Device) {
    let parameters = device.registers.written(vgt_tf_param::REGISTER).unwrap_or(0);
    if let output @ (2 | 3) = vgt_tf_param::TOPOLOGY.extract(parameters) {
        device.registers.set(vgt_tf_param::TOPOLOGY, output ^ 1);
    }
}

fn record_calls(buffer: &CommandBuffer, calls: Vec<Call>) {
    buffer.record(move |executor| {
        (0..).zip(&calls).try_for_each(|(index, &call)| executor.draw(call, index))
    });
}

pub fn vertices(
    buffer: &CommandBuffer,
    count: u32,
    instances: u32,
    first_vertex: u32,
    first_instance: u32,
) {
    record_calls(buffer, vec![Call::vertices([count, instances, first_vertex, first_instance])]);
}

pub fn indices(
    buffer: &CommandBuffer,
    count: u32,
    instances: u32,
    first_index: u32,
    vertex_offset: i32,
    first_instance: u32,
) {
    record_calls(
        buffer,
        vec![Call::indices([count, instances, first_index, vertex_offset as u32, first_instance])],
    );
}

pub fn meshes(buffer: &CommandBuffer, x: u32, y: u32, z: u32) {
    record_calls(buffer, vec![Call::meshes([x, y, z])]);
}

pub unsafe fn multi(
    buffer: &CommandBuffer,
    count: u32,
    infos: *const vk::MultiDrawInfoEXT,
    instances: u32,
    first_instance: u32,
    stride: u32,
) {
    let call = |it: vk::MultiDrawInfoEXT| {
        Call::vertices([it.vertex_count, instances, it.first_vertex, first_instance])
    };
    record_calls(buffer, ffi::strided(infos, count, stride).into_iter().map(call).collect());
}

pub unsafe fn multi_indexed(
    buffer: &CommandBuffer,
    count: u32,
    infos: *const vk::MultiDrawIndexedInfoEXT,
    instances: u32,
    first_instance: u32,
    stride: u32,
    common_offset: Option<&i32>,
) {
    let call = |it: vk::MultiDrawIndexedInfoEXT| {
        let vertex_offset = *common_offset.unwrap_or(&it.vertex_offset) as u32;
        Call::indices([it.index_count, instances, it.first_index, vertex_offset, first_instance])
    };
    record_calls(buffer, ffi::strided(infos, count, stride).into_iter().map(call).collect());
}

/// Draws as many as `most` and the word at the address `count` allow.
fn record_indirect<const WORDS: usize>(
    buffer: &CommandBuffer,
    call: fn([u32; WORDS]) -> Call,
    first: u64,
    count: Option<u64>,
    most: u32,
    stride: u32,
) {
    buffer.record(move |executor| {
        let [count] = count.map_or(Ok([most]), |address| executor.read(address))?;
        (0..count.min(most)).try_for_each(|index| {
            executor.draw(call(executor.read(first + u64::from(index) * u64::from(stride))?), index)
        })
    });
}

/// The indirect commands for one kind of call: with a fixed count, and with one from a buffer.
macro_rules! indirect {
    ($($fixed:ident, $counted:ident: $call:expr;)*) => {$(
        pub fn $fixed(buffer: &CommandBuffer, calls: &Buffer, offset: u64, count: u32, stride: u32) {
            record_indirect(buffer, $call, calls.address(offset), None, count, stride);
        }

        pub fn $counted(
            buffer: &CommandBuffer,
            calls: &Buffer,
            offset: u64,
            counts: &Buffer,
            count_offset: u64,
            most: u32,
            stride: u32,
        ) {
            let count = Some(counts.address(count_offset));
            record_indirect(buffer, $call, calls.address(offset), count, most, stride);
        }
    )*};
}

indirect! {
    vertices_indirect, vertices_indirect_count: Call::vertices;
    indices_indirect, indices_indirect_count: Call::indices;
    meshes_indirect, meshes_indirect_count: Call::meshes;
}

/// Draws what transform feedback has counted.
pub fn byte_count(
    buffer: &CommandBuffer,
    instances: u32,
    first_instance: u32,
    counter: &Buffer,
    offset: u64,
    skipped: u32,
    stride: u32,
) {
    let address = counter.address(offset);
    buffer.record(move |executor| {
        let [bytes] = executor.read(address)?;
        executor.draw(
            Call::vertices([bytes.saturating_sub(skipped) / stride, instances, 0, first_instance]),
            0,
        )
    });
}
