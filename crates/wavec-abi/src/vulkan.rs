//! Vulkan's binding model.

mod layout;

pub use layout::{BindingLayout, DescriptorLayout, MAX_DESCRIPTOR_SETS};
