//! Handles. Each points to a counted allocation, so that work in flight can keep its objects.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use ash::vk::{self, Handle as _};
use parking_lot::Mutex;

use crate::device::Device;
use crate::entry::{Argument, Unused};
use crate::ffi::{self, Allocator, Out, Result};
use crate::{
    buffer, command, descriptor, image, instance, memory, physical, pipeline, query, queue,
    render_pass, sampler, structure, sync, wsi,
};

/// What the loader expects in the first word of a dispatchable object, which it then overwrites.
const LOADER_MAGIC: usize = 0x01cd_c0de;

#[repr(C)]
pub struct Header {
    loader_data: AtomicUsize,
    private_data: Mutex<BTreeMap<u64, u64>>,
    pub debug_name: Mutex<Option<String>>,
}

#[repr(C)]
pub struct Slot<T> {
    pub header: Header,
    object: T,
}

impl<T> Deref for Slot<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}

pub type Shared<T> = Arc<Slot<T>>;

pub trait Handle: vk::Handle + Copy {
    type Object: 'static;

    fn create(object: Self::Object) -> Self {
        let header = Header {
            loader_data: LOADER_MAGIC.into(),
            private_data: Mutex::default(),
            debug_name: Mutex::default(),
        };
        Self::from_raw(Arc::into_raw(Arc::new(Slot { header, object })) as u64)
    }

    /// `None` for a null handle.
    unsafe fn find<'a>(self) -> Option<&'a Slot<Self::Object>> {
        (self.as_raw() as *const Slot<Self::Object>).as_ref()
    }

    unsafe fn get<'a>(self) -> &'a Self::Object {
        self.find().unwrap_or_else(|| panic!("a null handle of the type {:?}", Self::TYPE))
    }

    unsafe fn share(self) -> Shared<Self::Object> {
        self.get();
        let pointer = self.as_raw() as *const Slot<Self::Object>;
        Arc::increment_strong_count(pointer);
        Arc::from_raw(pointer)
    }

    unsafe fn destroy(self) {
        if !self.is_null() {
            drop(Arc::from_raw(self.as_raw() as *const Slot<Self::Object>));
        }
    }
}

/// A handle that is destroyed with the object that holds it.
pub struct Owned<H: Handle>(pub H);

impl<H: Handle> Owned<H> {
    pub fn new(object: H::Object) -> Self {
        Self(H::create(object))
    }
}

impl<H: Handle> Deref for Owned<H> {
    type Target = H::Object;

    fn deref(&self) -> &H::Object {
        unsafe { self.0.get() }
    }
}

impl<H: Handle> Drop for Owned<H> {
    fn drop(&mut self) {
        unsafe { self.0.destroy() }
    }
}

/// Ends a command that creates an object.
pub fn created<H: Handle>(out: Out<H>, object: H::Object) -> Result {
    out.write(H::create(object));
    Ok(())
}

impl<H: Handle> Argument<H> for Owned<H> {
    unsafe fn convert(handle: H) -> Self {
        Self(handle)
    }
}

/// The command that destroys any kind of object.
pub fn destroy<H: Handle>(_: Unused, object: Owned<H>, _: Allocator) {
    drop(object);
}

/// Likewise, for one that has no parent.
pub fn destroy_root<H: Handle>(object: Owned<H>, _: Allocator) {
    drop(object);
}

macro_rules! handles {
    ($($handle:ident => $object:ty,)*) => {$(
        impl Handle for vk::$handle {
            type Object = $object;
        }

        impl Argument<vk::$handle> for &$object {
            unsafe fn convert(handle: vk::$handle) -> Self {
                handle.get()
            }
        }

        impl Argument<vk::$handle> for Option<&$object> {
            unsafe fn convert(handle: vk::$handle) -> Self {
                handle.find().map(Deref::deref)
            }
        }

        impl Argument<vk::$handle> for Shared<$object> {
            unsafe fn convert(handle: vk::$handle) -> Self {
                handle.share()
            }
        }
    )*};
}

handles! {
    AccelerationStructureKHR => structure::Structure,
    Buffer => buffer::Buffer,
    BufferView => buffer::BufferView,
    CommandBuffer => command::CommandBuffer,
    CommandPool => command::CommandPool,
    DeferredOperationKHR => pipeline::rays::DeferredOperation,
    DescriptorPool => descriptor::Pool,
    DescriptorSet => descriptor::Set,
    DescriptorSetLayout => descriptor::SetLayout,
    DescriptorUpdateTemplate => descriptor::Template,
    Device => Device,
    DeviceMemory => memory::DeviceMemory,
    Event => sync::Event,
    Fence => sync::Fence,
    Framebuffer => render_pass::Framebuffer,
    Image => image::Image,
    ImageView => image::ImageView,
    Instance => instance::Instance,
    PhysicalDevice => physical::PhysicalDevice,
    Pipeline => pipeline::Pipeline,
    PipelineCache => pipeline::Cache,
    PipelineLayout => descriptor::PipelineLayout,
    PrivateDataSlot => PrivateDataSlot,
    QueryPool => query::QueryPool,
    Queue => queue::Queue,
    RenderPass => render_pass::RenderPass,
    Sampler => sampler::Sampler,
    Semaphore => sync::Semaphore,
    ShaderEXT => pipeline::ShaderObject,
    ShaderModule => pipeline::ShaderModule,
    SurfaceKHR => wsi::Surface,
    SwapchainKHR => wsi::Swapchain,
}

/// Its number is never used again, so a new slot starts without data.
pub struct PrivateDataSlot(u64);

pub fn create_private_data_slot(
    _: &Device,
    _: &vk::PrivateDataSlotCreateInfo,
    _: Allocator,
    out: Out<vk::PrivateDataSlot>,
) -> Result {
    static SLOTS: AtomicU64 = AtomicU64::new(0);
    created(out, PrivateDataSlot(SLOTS.fetch_add(1, Ordering::Relaxed)))
}

unsafe fn header<'a>(handle: u64) -> &'a Header {
    &*(handle as *const Header)
}

pub unsafe fn set_private_data(
    _: &Device,
    _: vk::ObjectType,
    handle: u64,
    slot: &PrivateDataSlot,
    data: u64,
) -> Result {
    header(handle).private_data.lock().insert(slot.0, data);
    Ok(())
}

pub unsafe fn private_data(
    _: &Device,
    _: vk::ObjectType,
    handle: u64,
    slot: &PrivateDataSlot,
    out: Out<u64>,
) {
    out.write(header(handle).private_data.lock().get(&slot.0).copied().unwrap_or(0));
}

/// Only the names of pipelines and shaders are ever shown.
pub unsafe fn set_debug_name(_: &Device, info: &vk::DebugUtilsObjectNameInfoEXT) -> Result {
    let name = Some(ffi::text(info.p_object_name)).filter(|name| !name.is_empty());
    match info.object_type {
        vk::ObjectType::PIPELINE => vk::Pipeline::from_raw(info.object_handle).get().rename(name),
        vk::ObjectType::SHADER_EXT => {
            vk::ShaderEXT::from_raw(info.object_handle).get().rename(name)
        }
        vk::ObjectType::SHADER_MODULE => *header(info.object_handle).debug_name.lock() = name,
        _ => {}
    }
    Ok(())
}
