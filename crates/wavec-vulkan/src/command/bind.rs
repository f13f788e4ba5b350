//! Binds pipelines, shaders, descriptors and buffers, and gives shaders their user data.

use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use wavec::{DescriptorLayout, PipelineState, UserData};
use wavec_driver::{BindingModel, Command, Driver, Error, encode};
use wavec_vulkan_state::STAGES;

use super::{CommandBuffer, Executor, Outcome};
use crate::buffer::{self, Range};
use crate::descriptor::update::{Change, Update};
use crate::descriptor::{PipelineLayout, Template};
use crate::ffi;
use crate::object::{Handle, Shared};
use crate::physical::MAX_SETS;
use crate::pipeline::shader_object::Bound;
use crate::pipeline::stage::stage_index;
use crate::pipeline::{Code, Executable, Failure, Pipeline, Request, ShaderObject};

#[derive(Clone)]
pub enum BoundSet {
    /// With the descriptors of its dynamic buffers.
    InMemory(u64, Arc<[u32]>),
    Pushed(Vec<u32>),
}

#[derive(Default)]
pub struct BindPoint {
    /// Without one, `shaders` count.
    pub pipeline: Option<Shared<Pipeline>>,
    shaders: [Bound; STAGES.len()],
    pub sets: [Option<BoundSet>; MAX_SETS],
}

/// Its place in [`Executor::bind_points`]. Only that of rays has a large number.
pub fn point_index(point: vk::PipelineBindPoint) -> usize {
    (point.as_raw() as usize).min(2)
}

impl Executor<'_> {
    pub fn bind_point(&mut self, point: vk::PipelineBindPoint) -> &mut BindPoint {
        &mut self.bind_points[point_index(point)]
    }

    /// Of the shader objects, only those of `stages` count.
    pub fn executable(
        &mut self,
        point: vk::PipelineBindPoint,
        stages: vk::ShaderStageFlags,
    ) -> Outcome<Arc<Executable>> {
        let point = self.bind_point(point);
        if let Some((executable, _)) = point.pipeline.as_ref().and_then(|it| it.executable.as_ref())
        {
            return Ok(executable.clone());
        }
        let used = point.shaders.iter().zip(STAGES).filter(|(_, stage)| stages.contains(stage.0));
        match Vec::from_iter(used.filter_map(|(shader, _)| Some(&***shader.as_ref()?)))[..] {
            [] => Err(Error::invalid("neither a pipeline nor a shader is bound")),
            ref shaders => Ok(ShaderObject::link(shaders)),
        }
    }

    pub fn code(&self, executable: &Executable, state: &PipelineState) -> Outcome<Arc<Code>> {
        executable.code(&Request::new(self.context), state).map_err(|failure| match failure {
            Failure::Refused(cause) => Error::invalid(cause),
            Failure::NotCached => unreachable!("a draw may always compile"),
        })
    }
}

/// The compiler's Vulkan binding model.
pub struct Model<'a> {
    pub sets: &'a [Option<BoundSet>; MAX_SETS],
    pub push_constants: &'a [u32],
    pub layout: &'a DescriptorLayout,
}

impl Model<'_> {
    fn set_address(&self, set: u32, driver: &mut Driver) -> u64 {
        match &self.sets[set as usize] {
            Some(BoundSet::InMemory(address, _)) => *address,
            Some(BoundSet::Pushed(words))
                if words.len() * 4 >= self.layout.set_bytes(set) as usize =>
            {
                driver.upload_table(words)
            }
            // Code may load a descriptor ahead of a branch that is never taken.
            _ => driver.upload_table(&vec![0; self.layout.set_bytes(set) as usize / 4]),
        }
    }

    fn dynamic_buffers(&self) -> Vec<u32> {
        let mut table = vec![0; self.layout.dynamic_buffer_bytes() as usize / 4];
        for set in self.layout.bindings().chunk_by(|a, b| a.set == b.set) {
            let mut dynamic = set.iter().filter(|binding| binding.ty.is_dynamic());
            if let Some(first) = dynamic.next()
                && let Some(BoundSet::InMemory(_, words)) = &self.sets[first.set as usize]
            {
                table[first.offset as usize / 4..]
                    .iter_mut()
                    .zip(&**words)
                    .for_each(|(to, from)| *to = *from);
            }
        }
        table
    }
}

impl BindingModel for Model<'_> {
    fn user_data(&self, data: UserData, driver: &mut Driver, _: &Command) -> Outcome<u64> {
        Ok(match data {
            UserData::InlinePushConstant(word) => {
                self.push_constants.get(word as usize).map_or(0, |&it| it.into())
            }
            UserData::PushConstants => driver.upload_table(self.push_constants),
            UserData::DescriptorSet(set) => self.set_address(set, driver),
            UserData::DescriptorSetTable => {
                let sets = self.layout.bindings().last().map_or(0, |binding| binding.set + 1);
                let table =
                    Vec::from_iter((0..sets).map(|set| self.set_address(set, driver) as u32));
                driver.upload_table(&table)
            }
            UserData::DynamicBuffers => driver.upload_table(&self.dynamic_buffers()),
            other => return Err(Error::invalid(format!("the driver cannot supply {other:?}"))),
        })
    }
}

pub fn pipeline(buffer: &CommandBuffer, point: vk::PipelineBindPoint, pipeline: Shared<Pipeline>) {
    buffer.record_change(move |executor| {
        pipeline.graphics.iter().for_each(|graphics| graphics.apply(&mut executor.state));
        let point = executor.bind_point(point);
        (point.pipeline, point.shaders) = (Some(pipeline.clone()), Default::default());
    });
}

pub unsafe fn shaders(
    buffer: &CommandBuffer,
    count: u32,
    stages: *const vk::ShaderStageFlags,
    shaders: *const vk::ShaderEXT,
) {
    for (at, &stage) in ffi::slice(stages, count).iter().enumerate() {
        let shader =
            ffi::slice(shaders, count).get(at).and_then(|it| it.find().map(|_| it.share()));
        let (index, is_compute) = (stage_index(stage), stage == vk::ShaderStageFlags::COMPUTE);
        buffer.record_change(move |executor| {
            let point = &mut executor.bind_points[usize::from(is_compute)];
            (point.pipeline, point.shaders[index]) = (None, shader.clone());
            if !is_compute {
                executor.state.min_sample_shading = 0.0;
            }
        });
    }
}

pub unsafe fn descriptor_sets(
    buffer: &CommandBuffer,
    point: vk::PipelineBindPoint,
    _: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) {
    let mut offsets = ffi::slice(offsets, offset_count).iter();
    for (number, set) in (first as usize..).zip(ffi::slice(sets, count)) {
        let Some(set) = set.find() else { continue };
        let descriptor = |(range, &offset): (&Range, &u32)| {
            encode::buffer(
                buffer.gpu,
                Range { address: range.address + u64::from(offset), ..*range },
            )
        };
        let bound = BoundSet::InMemory(
            set.address,
            set.dynamic_buffers.lock().iter().zip(&mut offsets).flat_map(descriptor).collect(),
        );
        buffer.record_change(move |executor| {
            executor.bind_point(point).sets[number] = Some(bound.clone())
        });
    }
}

unsafe fn push(
    buffer: &CommandBuffer,
    point: vk::PipelineBindPoint,
    layout: &PipelineLayout,
    set: u32,
    updates: impl Iterator<Item = Update>,
) {
    let Some(layout) = &layout.0[set as usize] else { return };
    let mut writes = Vec::from_iter(
        layout.immutable_samplers(0).map(|(offset, words)| (offset, words.to_vec())),
    );
    for update in updates {
        update.apply(buffer.gpu, layout, &mut |change| {
            if let Change::Descriptor(offset, words) = change {
                writes.push((offset, words.into()));
            }
        });
    }
    let [bytes, _] = layout.sizes(0);
    buffer.record_change(move |executor| {
        let bound = &mut executor.bind_point(point).sets[set as usize];
        let mut words =
            if let Some(BoundSet::Pushed(words)) = bound.take() { words } else { Vec::new() };
        words.resize(bytes as usize / 4, 0);
        for (offset, descriptor) in &writes {
            words[*offset as usize / 4..][..descriptor.len()].copy_from_slice(descriptor);
        }
        *bound = Some(BoundSet::Pushed(words));
    });
}

pub unsafe fn push_descriptors(
    buffer: &CommandBuffer,
    point: vk::PipelineBindPoint,
    layout: &PipelineLayout,
    set: u32,
    count: u32,
    writes: *const vk::WriteDescriptorSet,
) {
    push(
        buffer,
        point,
        layout,
        set,
        ffi::slice(writes, count).iter().map(|write| Update::of_write(write)),
    );
}

pub unsafe fn push_descriptors_with_template(
    buffer: &CommandBuffer,
    template: &Template,
    layout: &PipelineLayout,
    set: u32,
    data: *const c_void,
) {
    push(buffer, template.bind_point, layout, set, template.updates(data));
}

pub unsafe fn push_constants(
    buffer: &CommandBuffer,
    _: vk::PipelineLayout,
    _: vk::ShaderStageFlags,
    offset: u32,
    size: u32,
    values: *const c_void,
) {
    let words = ffi::strided(values.cast::<u32>(), size / 4, 4);
    buffer.record_change(move |executor| {
        executor.push_constants[offset as usize / 4..][..words.len()].copy_from_slice(&words)
    });
}

pub unsafe fn index_buffer(
    buffer: &CommandBuffer,
    indices: vk::Buffer,
    offset: u64,
    ty: vk::IndexType,
) {
    let index_bytes = match ty {
        vk::IndexType::UINT8_KHR => 1,
        vk::IndexType::UINT16 => 2,
        _ => 4,
    };
    let range = buffer::range(indices, offset, vk::WHOLE_SIZE);
    buffer.record_change(move |executor| executor.index_buffer = (range, index_bytes));
}

/// Without `sizes`, each reaches to its buffer's end.
pub unsafe fn ranges(
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
) -> Vec<Range> {
    let sizes = ffi::slice(sizes, count).iter().copied().chain(std::iter::repeat(vk::WHOLE_SIZE));
    let starts = ffi::slice(buffers, count).iter().zip(ffi::slice(offsets, count));
    starts
        .zip(sizes)
        .map(|((&buffer, &offset), size)| buffer::range(buffer, offset, size))
        .collect()
}

pub unsafe fn vertex_buffers(
    buffer: &CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    vertex_buffers2(buffer, first, count, buffers, offsets, std::ptr::null(), std::ptr::null());
}

pub unsafe fn vertex_buffers2(
    buffer: &CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
    strides: *const u64,
) {
    let ranges = ranges(count, buffers, offsets, sizes);
    let strides = Vec::from_iter(ffi::slice(strides, count).iter().map(|&stride| stride as u32));
    buffer.record_change(move |executor| {
        executor.vertex_buffers[first as usize..][..ranges.len()].copy_from_slice(&ranges);
        executor.state.strides[first as usize..][..strides.len()].copy_from_slice(&strides);
    });
}
