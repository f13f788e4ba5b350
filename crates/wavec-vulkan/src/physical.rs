//! What a simulated GPU says of itself.

mod extensions;
mod features;
mod limits;
pub mod matrices;
mod properties;

use std::ffi::{CStr, c_char, c_void};

use ash::vk::{self, TaggedStructure};
use wavec::Gpu;

pub(crate) use extensions::{extension, list_extensions, requested_extensions};
pub use features::enabled_core;
pub use limits::*;
pub use properties::{core as core_properties, serialized_version};

use crate::ffi::{self, Out, Result};
use crate::settings::Settings;

pub const API_VERSION: u32 = vk::HEADER_VERSION_COMPLETE;

/// The queues of the family that draws, and of the one that only computes and transfers.
pub const QUEUES: [u32; 2] = [1, 4];

pub struct PhysicalDevice {
    pub settings: Settings,
    pub gpu: Gpu,
    pub extensions: Vec<(&'static CStr, u32)>,
    features: features::Features,
}

impl PhysicalDevice {
    pub fn new(settings: Settings) -> Self {
        let gpu = settings.gpu;
        Self {
            settings,
            gpu,
            extensions: extensions::of(gpu),
            features: features::Features::of(gpu),
        }
    }

    /// Whether it has all the features that a device is created with.
    pub unsafe fn has_features(&self, info: &vk::DeviceCreateInfo) -> bool {
        self.features.cover(info)
    }
}

/// The fields of a structure that a query fills in, after its header.
struct Answer {
    structure: vk::StructureType,
    bytes: Vec<u8>,
}

const HEADER_BYTES: usize = size_of::<vk::BaseOutStructure>();

impl Answer {
    /// For a structure `T` whose fields are the `bytes` from `first` on.
    unsafe fn new<T: TaggedStructure>(first: *const u8, bytes: usize) -> Self {
        assert_eq!((HEADER_BYTES + bytes).next_multiple_of(align_of::<T>()), size_of::<T>());
        Self { structure: T::STRUCTURE_TYPE, bytes: ffi::slice(first, bytes).into() }
    }

    unsafe fn fill_chain(answers: &[Self], next: *mut c_void) {
        for link in ffi::chain(next) {
            if let Some(answer) = answers.iter().find(|answer| answer.structure == (*link).s_type) {
                ffi::HostPointer(link.cast()).at(HEADER_BYTES as u64).write(&answer.bytes);
            }
        }
    }
}

/// The answer for a structure, with all its fields in order or, for one that a version of Vulkan
/// took in, as a run of the fields of that version's structure.
macro_rules! answer {
    ($structure:ident { $($field:ident: $value:expr),* $(,)? }) => {{
        let mut bytes = Vec::new();
        $(
            let field = vk::$structure { $field: $value, ..Default::default() }.$field;
            bytes.resize(std::mem::offset_of!(vk::$structure, $field) - super::HEADER_BYTES, 0);
            bytes.extend(unsafe { crate::ffi::slice((&raw const field).cast::<u8>(), size_of_val(&field)) });
        )*
        unsafe { Answer::new::<vk::$structure>(bytes.as_ptr(), bytes.len()) }
    }};
    ($structure:ident = $whole:ident.$only:ident) => { answer!($structure = $whole.$only..=$only) };
    ($structure:ident = $whole:ident.$first:ident..=$last:ident) => {{
        let start = (&raw const $whole.$first).addr();
        let bytes = (&raw const $whole.$last).addr() + size_of_val(&$whole.$last) - start;
        unsafe { Answer::new::<vk::$structure>((&raw const $whole).cast::<u8>().with_addr(start), bytes) }
    }};
}
use answer;

pub fn features(physical: &PhysicalDevice, out: Out<vk::PhysicalDeviceFeatures>) {
    out.write(physical.features.core);
}

pub unsafe fn features2(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceFeatures2) {
    out.features = physical.features.core;
    Answer::fill_chain(&physical.features.answers, out.p_next);
}

pub fn properties(physical: &PhysicalDevice, out: Out<vk::PhysicalDeviceProperties>) {
    out.write(properties::core(physical.gpu));
}

pub unsafe fn properties2(physical: &PhysicalDevice, out: &mut vk::PhysicalDeviceProperties2) {
    out.properties = properties::core(physical.gpu);
    Answer::fill_chain(&properties::answers(physical.gpu), out.p_next);
}

pub unsafe fn extensions(
    physical: &PhysicalDevice,
    layer: *const c_char,
    count: &mut u32,
    array: *mut vk::ExtensionProperties,
) -> Result {
    list_extensions(&physical.extensions, layer, count, array)
}

/// There are neither layers nor tools.
pub unsafe fn none<T: Copy>(_: &PhysicalDevice, count: &mut u32, array: *mut T) -> Result {
    ffi::enumerate(&[], count, array)
}

fn families() -> [vk::QueueFamilyProperties; 2] {
    let common = vk::QueueFlags::COMPUTE | vk::QueueFlags::TRANSFER;
    [(QUEUES[0], common | vk::QueueFlags::GRAPHICS), (QUEUES[1], common)].map(
        |(queue_count, queue_flags)| vk::QueueFamilyProperties {
            queue_flags,
            queue_count,
            timestamp_valid_bits: 64,
            min_image_transfer_granularity: vk::Extent3D { width: 1, height: 1, depth: 1 },
        },
    )
}

pub unsafe fn queue_families(
    _: &PhysicalDevice,
    count: &mut u32,
    array: *mut vk::QueueFamilyProperties,
) {
    let _ = ffi::enumerate(&families(), count, array);
}

pub unsafe fn queue_families2(
    _: &PhysicalDevice,
    count: &mut u32,
    array: *mut vk::QueueFamilyProperties2,
) {
    let _ = ffi::enumerate_with(&families(), count, array, |family, out| {
        (*out).queue_family_properties = *family
    });
}

// Nothing can be shared with another process or API.

pub fn external_buffer(
    _: &PhysicalDevice,
    info: &vk::PhysicalDeviceExternalBufferInfo,
    out: &mut vk::ExternalBufferProperties,
) {
    out.external_memory_properties =
        vk::ExternalMemoryProperties::default().compatible_handle_types(info.handle_type);
}

pub fn external_fence(
    _: &PhysicalDevice,
    _: &vk::PhysicalDeviceExternalFenceInfo,
    out: &mut vk::ExternalFenceProperties,
) {
    *out = vk::ExternalFenceProperties { p_next: out.p_next, ..Default::default() };
}

pub fn external_semaphore(
    _: &PhysicalDevice,
    _: &vk::PhysicalDeviceExternalSemaphoreInfo,
    out: &mut vk::ExternalSemaphoreProperties,
) {
    *out = vk::ExternalSemaphoreProperties { p_next: out.p_next, ..Default::default() };
}
