//! OpenGL's binding model: numbered slots in two lists of descriptors for each stage.

use std::fmt;

use wavec_ir::slots;

use crate::standard::Addresses;
use crate::{
    AbiBuilder, DescriptorKind, DescriptorRequest, Handle, Parameter, ShaderAbi, Stage, UserData,
};

/// What a slot holds. As a number, it is the `set` that reflection and [`DescriptorRequest`] give.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum SlotKind {
    /// A uniform block. Slot 0 is the default one.
    ConstantBuffer = slots::CONSTANT_BUFFERS,
    StorageBuffer = slots::STORAGE_BUFFERS,
    /// A texture with its sampler.
    Sampler = slots::SAMPLERS,
    Image = slots::IMAGES,
    /// A buffer of atomic counters.
    AtomicCounters = slots::ATOMIC_COUNTERS,
    /// A texture or an image. Its slot is the low half of its handle.
    Bindless = slots::BINDLESS,
    /// The first colour target, for framebuffer fetch.
    Framebuffer = slots::FRAMEBUFFER,
}

impl SlotKind {
    /// The kind whose number is `set`.
    pub fn from_set(set: u32) -> Option<Self> {
        use SlotKind::*;
        [ConstantBuffer, StorageBuffer, Sampler, Image, AtomicCounters, Bindless, Framebuffer]
            .into_iter()
            .find(|&kind| kind as u32 == set)
    }

    /// What holds the address of the list in which `stage` finds these slots.
    pub fn list(self, stage: Stage) -> UserData {
        match self {
            Self::ConstantBuffer | Self::StorageBuffer | Self::AtomicCounters => {
                UserData::BufferList(stage)
            }
            Self::Sampler | Self::Image => UserData::ImageList(stage),
            Self::Bindless => UserData::BindlessTable,
            Self::Framebuffer => UserData::FramebufferImage,
        }
    }

    /// How many slots there are.
    pub fn slots(self) -> u32 {
        match self {
            Self::ConstantBuffer => 96,
            Self::StorageBuffer | Self::Image => 64,
            Self::Sampler => 192,
            Self::AtomicCounters => 16,
            Self::Bindless => 1 << 24,
            Self::Framebuffer => 1,
        }
    }

    /// The size of one slot.
    pub fn slot_bytes(self) -> u32 {
        match self {
            Self::ConstantBuffer | Self::StorageBuffer | Self::AtomicCounters => 16,
            Self::Image => 32,
            Self::Sampler | Self::Bindless | Self::Framebuffer => 64,
        }
    }

    /// The bytes from the start of the list to a descriptor; `None` if there is no such slot, or
    /// no such descriptor in it.
    pub fn offset(self, slot: u32, descriptor: DescriptorKind) -> Option<u32> {
        use DescriptorKind as Part;
        let within = match (self.slot_bytes(), descriptor) {
            (16, Part::UniformBuffer | Part::StorageBuffer) | (32.., Part::Image) => 0,
            (32.., Part::TexelBuffer) => 16,
            (64, Part::Fmask) => 32,
            // It lies over FMASK, since a multisampled texture is never filtered.
            (64, Part::Sampler) => 48,
            _ => return None,
        };
        (slot < self.slots()).then(|| self.start() + slot * self.slot_bytes() + within)
    }

    /// Where slot 0 lies in its list.
    fn start(self) -> u32 {
        let before = match self {
            Self::StorageBuffer => Self::ConstantBuffer,
            Self::AtomicCounters => Self::StorageBuffer,
            Self::Image => Self::Sampler,
            _ => return 0,
        };
        before.start() + before.slots() * before.slot_bytes()
    }
}

impl fmt::Display for SlotKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ConstantBuffer => "constant buffer",
            Self::StorageBuffer => "storage buffer",
            Self::Sampler => "sampler",
            Self::Image => "image",
            Self::AtomicCounters => "atomic counter buffer",
            Self::Bindless => "bindless",
            Self::Framebuffer => "framebuffer",
        })
    }
}

pub(crate) struct OpenGlAbi;

impl ShaderAbi for OpenGlAbi {
    fn descriptor(
        &mut self,
        b: &mut AbiBuilder<'_>,
        request: DescriptorRequest,
    ) -> Result<Handle, String> {
        let DescriptorRequest { set, binding, kind: part, .. } = request;
        let kind = SlotKind::from_set(set).ok_or_else(|| format!("OpenGL has no set {set}"))?;
        let last = match request.count.filter(|_| kind != SlotKind::Bindless) {
            Some(count) => count.saturating_sub(1),
            None => (kind.slots() - 1).saturating_sub(binding),
        };
        let (last_slot, slots) = (binding.saturating_add(last), kind.slots());
        if last_slot >= slots {
            return Err(format!("{kind} slot {last_slot} is past the limit of {slots} slots"));
        }
        let fixed = request.constant_index.min(last);
        let offset = kind.offset(binding + fixed, part);
        let offset =
            offset.ok_or_else(|| format!("{kind} slot {binding} is used as a {part:?}"))?;
        let moved = request.dynamic_index.map(|mut index| {
            if kind != SlotKind::Bindless {
                let most = b.constant(last - fixed);
                index = b.minimum(index, most);
            }
            b.multiply(index, kind.slot_bytes())
        });
        let list = Addresses::LowHalf.of(b, kind.list(request.stage));
        Ok(b.load(list, moved, offset, part.words()))
    }

    fn push_constant_address(&mut self, _: &mut AbiBuilder<'_>) -> Result<Handle, String> {
        Err("OpenGL has no push constants".into())
    }

    fn parameter(
        &mut self,
        b: &mut AbiBuilder<'_>,
        parameter: Parameter,
    ) -> Result<Handle, String> {
        Ok(match parameter {
            Parameter::InstanceIndex(without_base) => without_base,
            Parameter::BaseVertex => b.user_word(UserData::IndexedBaseVertex),
            other => b.default_parameter(other),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Drivers rely on these.
    #[test]
    fn slots_lie_where_the_guide_says() {
        use {DescriptorKind as Part, SlotKind::*};
        assert_eq!(ConstantBuffer.offset(2, Part::UniformBuffer), Some(32));
        assert_eq!(StorageBuffer.offset(1, Part::StorageBuffer), Some(1536 + 16));
        assert_eq!(AtomicCounters.offset(0, Part::StorageBuffer), Some(2560));
        assert_eq!(Sampler.offset(1, Part::Sampler), Some(64 + 48));
        assert_eq!(Image.offset(1, Part::TexelBuffer), Some(12288 + 32 + 16));
        assert_eq!(Bindless.offset(3, Part::Fmask), Some(192 + 32));
        assert_eq!(Image.offset(0, Part::Sampler), None);
        assert_eq!(AtomicCounters.offset(16, Part::StorageBuffer), None);
    }
}
