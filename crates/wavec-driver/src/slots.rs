//! OpenGL's slots, and the lists that hold them in memory.

use wavec::abi::DescriptorKind as Part;
use wavec::opengl::SlotKind;
use wavec::{DescriptorType, Stage, UserData};
use wavec_isa::Gpu;

use crate::bindings::write_sampler;
use crate::{Bindings, Descriptor, Error, Result, View, encode};

/// What one slot refers to.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// `None` fills it in every stage.
    pub stage: Option<Stage>,
    pub kind: SlotKind,
    pub number: u32,
    pub descriptor: Descriptor,
}

impl Slot {
    /// Its image, if a shader may write that.
    pub(crate) fn storage_view(&self) -> Option<&View> {
        match (&self.descriptor, self.kind) {
            (Descriptor::Image(view), SlotKind::Image | SlotKind::Bindless) => Some(view),
            _ => None,
        }
    }

    fn is_in(&self, list: UserData) -> bool {
        let mut stages =
            Stage::ALL.iter().filter(|&&stage| self.stage.is_none_or(|own| own == stage));
        stages.any(|&stage| self.kind.list(stage) == list)
    }

    fn encode(&self, gpu: Gpu, list: &mut [u32]) -> Result<()> {
        let start = |part: Part| {
            let Self { kind, number, .. } = self;
            let refusal = || Error::invalid(format!("{kind} slot {number} cannot hold a {part:?}"));
            kind.offset(*number, part).map(|offset| offset as usize / 4).ok_or_else(refusal)
        };
        match self.descriptor {
            Descriptor::Buffer(buffer) => {
                let words = encode::buffer(gpu, buffer);
                list[start(Part::StorageBuffer)?..][..4].copy_from_slice(&words);
            }
            Descriptor::TexelBuffer(buffer, format) => {
                let words = encode::texel_buffer(gpu, buffer, format)?;
                list[start(Part::TexelBuffer)?..][..4].copy_from_slice(&words);
            }
            Descriptor::AccelerationStructure(_) => _ = start(Part::AccelerationStructure)?,
            Descriptor::Sampler(sampler) => {
                write_sampler(gpu, sampler, &mut list[start(Part::Sampler)?..])
            }
            Descriptor::Image(view) => {
                let ty = match self.kind {
                    SlotKind::Sampler => DescriptorType::SampledImage,
                    SlotKind::Framebuffer => DescriptorType::InputAttachment,
                    _ => DescriptorType::StorageImage,
                };
                view.encode(gpu, ty, &mut list[start(Part::Image)?..]);
            }
            Descriptor::CombinedImageSampler(view, sampler) => {
                let sampler_start = start(Part::Sampler)?;
                view.encode(gpu, DescriptorType::SampledImage, &mut list[start(Part::Image)?..]);
                if !view.descriptor.kind.is_multisampled() {
                    write_sampler(gpu, sampler, &mut list[sampler_start..]);
                }
            }
        }
        Ok(())
    }
}

impl Bindings {
    /// The memory that `list` points to. A slot that nothing fills holds null descriptors.
    pub(crate) fn encode_list(&self, gpu: Gpu, list: UserData) -> Result<Vec<u32>> {
        let slots = || self.slots.iter().filter(|slot| slot.is_in(list));
        let (kind, count, part) = match list {
            UserData::BufferList(_) => (SlotKind::AtomicCounters, u32::MAX, Part::StorageBuffer),
            UserData::ImageList(_) => (SlotKind::Image, u32::MAX, Part::Image),
            _ => (
                SlotKind::Bindless,
                slots().map(|slot| slot.number).max().unwrap_or(0),
                Part::Image,
            ),
        };
        let last = kind.offset(count.min(kind.slots() - 1), part).unwrap_or(0);
        let mut words = vec![0; (last + kind.slot_bytes()) as usize / 4];
        slots().try_for_each(|slot| slot.encode(gpu, &mut words))?;
        Ok(words)
    }
}
