//! The memory that the shaders of one draw or dispatch share: scratch, and the rings between stages.

use wavec::{
    HardwareStage, MESH_SCRATCH_BYTES, MESH_SCRATCH_ENTRIES, TASK_DRAW_BYTES, TASK_PAYLOAD_BYTES,
    UserData,
};
use wavec_isa::descriptor::BufferDescriptor;
use wavec_sim::raster::StageRings;

use crate::{Driver, Program, Result};

/// A descriptor of a ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ring {
    Attributes,
    TessellationFactors,
    Patches,
    GeometryInput,
    /// For code that leaves the swizzling of its stores to the descriptor.
    SwizzledGeometryInput,
    GeometryOutput,
    /// Likewise. The shader adds the stride and the size.
    SwizzledGeometryOutput,
    TaskDraws,
    TaskPayloads,
    MeshScratch,
}

impl Ring {
    /// The descriptor that `data` is the address of.
    pub(crate) fn of(data: UserData) -> Option<Self> {
        Some(match data {
            UserData::AttributeRing => Self::Attributes,
            UserData::TessellationFactorRing => Self::TessellationFactors,
            UserData::PatchRing => Self::Patches,
            UserData::GeometryInputRing => Self::GeometryInput,
            UserData::GeometryOutputRing => Self::GeometryOutput,
            UserData::TaskDrawRing => Self::TaskDraws,
            UserData::TaskPayloadRing => Self::TaskPayloads,
            UserData::MeshScratchRing => Self::MeshScratch,
            _ => return None,
        })
    }
}

/// Each is allocated when it is first asked for.
#[derive(Default)]
pub(crate) struct Rings {
    scratch: [u32; 2],
    stages: Option<StageRings>,
    /// The entries of the task rings that the draw reaches.
    pub task_entries: u32,
    others: Vec<(Ring, [u32; 4])>,
    /// On GFX12, the counters of transform feedback.
    pub capture_counters: Option<u64>,
    pub allocations: Vec<u64>,
}

impl Driver {
    /// Frees the last command's rings, and allocates those that the hardware itself needs.
    pub(crate) fn renew_rings(&mut self, program: &Program) -> Result<()> {
        for address in std::mem::take(&mut self.rings).allocations {
            self.device.memory.free(address)?;
        }
        let most = program.shaders.iter().map(|shader| shader.scratch_bytes).max().unwrap_or(0);
        if most != 0 {
            let (address, descriptor) = self.device.allocate_scratch_ring(most);
            self.rings.allocations.push(address);
            self.rings.scratch = descriptor;
        }
        if program.has(HardwareStage::Hull) {
            self.stage_rings();
        }
        Ok(())
    }

    /// The first two words of the scratch ring's descriptor; zeros if no shader has scratch.
    pub fn scratch_ring(&self) -> [u32; 2] {
        self.rings.scratch
    }

    /// The descriptor of a ring, which lasts until the next draw or dispatch.
    pub fn ring(&mut self, ring: Ring) -> [u32; 4] {
        if let Some(&(_, descriptor)) = self.rings.others.iter().find(|known| known.0 == ring) {
            return descriptor;
        }
        let descriptor = match ring {
            Ring::TessellationFactors => return self.stage_rings().factors,
            Ring::Patches => return self.stage_rings().patches,
            Ring::SwizzledGeometryInput => return self.stage_rings().geometry_input[0],
            Ring::GeometryInput => return self.stage_rings().geometry_input[1],
            Ring::SwizzledGeometryOutput => return self.stage_rings().geometry_output[0],
            Ring::GeometryOutput => return self.stage_rings().geometry_output[1],
            Ring::Attributes => self.device.allocate_attribute_ring(),
            Ring::TaskDraws => self.plain_ring(self.rings.task_entries * TASK_DRAW_BYTES),
            Ring::TaskPayloads => self.plain_ring(self.rings.task_entries * TASK_PAYLOAD_BYTES),
            Ring::MeshScratch => self.plain_ring(MESH_SCRATCH_ENTRIES * MESH_SCRATCH_BYTES),
        };
        self.rings.others.push((ring, descriptor));
        let address = self.ring_address(ring);
        self.rings.allocations.push(address);
        descriptor
    }

    pub(crate) fn ring_address(&mut self, ring: Ring) -> u64 {
        BufferDescriptor::decode(self.device.gpu().generation(), &self.ring(ring)).address
    }

    fn plain_ring(&mut self, bytes: u32) -> [u32; 4] {
        let address = self.device.memory.allocate(bytes as usize);
        BufferDescriptor::raw(address, bytes).encode(self.device.gpu().generation())
    }

    fn stage_rings(&mut self) -> StageRings {
        *self.rings.stages.get_or_insert_with(|| {
            let rings = self.device.allocate_stage_rings();
            self.rings.allocations.push(rings.address);
            rings
        })
    }
}
