//! The answers that most drivers share: draw parameters, rings and vertex buffers, each from the
//! [`UserData`] of its name.

use crate::{AbiBuilder, Handle, Parameter, Ring, UserData, VertexIds, VertexSource};

/// The most vertex buffers that a pipeline can have.
const MAX_VERTEX_BINDINGS: u32 = 32;

/// How addresses within [`Gpu::address_high`](wavec_isa::Gpu::address_high) are passed.
#[derive(Clone, Copy, Default)]
pub(crate) enum Addresses {
    #[default]
    LowHalf,
    /// In two SGPRs, which saves the code from completing them.
    Whole,
}

impl AbiBuilder<'_> {
    /// What [`ShaderAbi::parameter`](crate::ShaderAbi::parameter) gives by default: the user SGPR
    /// of that name. The vertex and instance index include their bases, as in Vulkan.
    pub fn default_parameter(&mut self, parameter: Parameter) -> Handle {
        let (data, added) = match parameter {
            Parameter::WorkgroupCount(axis) => (UserData::WorkgroupCount(axis), None),
            Parameter::BaseVertex => (UserData::BaseVertex, None),
            Parameter::BaseInstance => (UserData::BaseInstance, None),
            Parameter::TaskRingEntry => (UserData::TaskRingEntry, None),
            Parameter::Culling(word) => (UserData::Culling(word), None),
            Parameter::RayLaunch(half) => (UserData::RayLaunch(half), None),
            Parameter::DrawIndex => (UserData::DrawIndex, None),
            Parameter::FramebufferHeight => (UserData::FramebufferHeight, None),
            Parameter::ViewIndex => match self.state().view_mask.unwrap_or(0) {
                0 => return self.constant(0),
                _ => (UserData::ViewIndex, None),
            },
            Parameter::VertexIndex(id) => (UserData::BaseVertex, Some(id)),
            Parameter::InstanceIndex(id) => (UserData::BaseInstance, Some(id)),
        };
        let word = self.user_word(data);
        added.map_or(word, |id| self.add(id, word))
    }

    /// What [`ShaderAbi::ring`](crate::ShaderAbi::ring) gives by default: the descriptor whose
    /// address is in the user SGPR of that name.
    pub fn default_ring(&mut self, ring: Ring) -> Handle {
        Addresses::LowHalf.ring(self, ring)
    }
}

impl Addresses {
    pub fn of(self, b: &mut AbiBuilder<'_>, data: UserData) -> Handle {
        match self {
            Self::Whole => b.user_address(data),
            Self::LowHalf => {
                let low = b.user_word(data);
                b.address(low)
            }
        }
    }

    pub fn ring(self, b: &mut AbiBuilder<'_>, ring: Ring) -> Handle {
        let data = match ring {
            Ring::Attribute => UserData::AttributeRing,
            Ring::TessellationFactors => UserData::TessellationFactorRing,
            Ring::TaskDraw => UserData::TaskDrawRing,
            Ring::TaskPayload => UserData::TaskPayloadRing,
            Ring::MeshScratch => UserData::MeshScratchRing,
            Ring::Capture(buffer) => {
                let table = self.of(b, UserData::CaptureBuffers);
                return b.load(table, None, 16 * buffer, 4);
            }
            Ring::CaptureState => UserData::CaptureState,
            Ring::PrimitiveCounts => UserData::PrimitiveCounts,
            Ring::Patches => UserData::PatchRing,
            Ring::GeometryInput => UserData::GeometryInputRing,
            Ring::GeometryOutput => UserData::GeometryOutputRing,
        };
        let address = self.of(b, data);
        b.load(address, None, 0, 4)
    }

    pub fn vertex_source(
        self,
        b: &mut AbiBuilder<'_>,
        location: u32,
        ids: VertexIds,
    ) -> Result<Option<VertexSource>, String> {
        let Some(input) = &b.state().vertex_input else { return Ok(None) };
        let mut found = input.attributes.iter().filter_map(|attribute| {
            let part = location.checked_sub(attribute.location)?;
            Some((attribute, part, attribute.format.location_part(part)?))
        });
        let Some((attribute, part, format)) = found.next() else { return Ok(None) };
        if found.next().is_some() {
            return Err(format!("vertex input {location} has two attributes"));
        }
        let number = attribute.binding;
        let mut bindings = input.bindings.iter().filter(|binding| binding.binding == number);
        let Some(binding) = bindings.next() else {
            return Err(format!(
                "vertex input {location} names binding {number}, which is missing"
            ));
        };
        if bindings.next().is_some() {
            return Err(format!("vertex binding {number} is given twice"));
        }
        if number >= MAX_VERTEX_BINDINGS {
            return Err(format!("vertex binding {number} is past the limit of 32 bindings"));
        }
        let index = match binding.instance_divisor {
            None => b.default_parameter(Parameter::VertexIndex(ids.vertex)),
            Some(0) => b.default_parameter(Parameter::BaseInstance),
            Some(divisor) => {
                let step = b.divide(ids.instance, divisor);
                b.default_parameter(Parameter::InstanceIndex(step))
            }
        };
        let table = self.of(b, UserData::VertexBuffers);
        Ok(Some(VertexSource {
            buffer: b.load(table, None, 16 * number, 4),
            index,
            offset: attribute.offset.wrapping_add(16 * part),
            alignment: 1 << (binding.stride | 4).trailing_zeros(),
            format,
        }))
    }
}
