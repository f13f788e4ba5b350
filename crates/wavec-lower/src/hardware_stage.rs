//! The hardware's stages, and where each has its system values.

use borsh::{BorshDeserialize, BorshSerialize};
use serde::Serialize;
use wavec_abi::{UserData, UserSgpr};
use wavec_ir::Stage;
use wavec_isa::registers::*;
use wavec_isa::{Feature, Generation, Gpu};

/// A merged wave has this many SGPRs before its user data.
pub const MERGED_SYSTEM_SGPRS: u32 = 8;

/// The part of the GPU that launches a shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, BorshSerialize, BorshDeserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HardwareStage {
    Compute,
    /// Before GFX9, the stage that runs a vertex shader for a hull shader (LS).
    Local,
    /// The stage that runs a tessellation control shader and, from GFX9 on, its vertex shader (HS).
    Hull,
    /// Before GFX9, the stage that runs a shader for a geometry shader (ES).
    Export,
    /// Before GFX10, the stage that runs a geometry shader and, on GFX9, the shader before it (GS).
    Geometry,
    /// The vertex stage of GFX6 to GFX10, which exports vertices.
    Vertex,
    /// The geometry stage of GFX10 and later, which exports vertices and primitives.
    Ngg,
    Pixel,
}

/// Whether a shader of `stage` runs in one hardware shader with the one before it.
pub fn merges_with_previous(stage: Stage, gpu: Gpu) -> bool {
    matches!(stage, Stage::TessellationControl | Stage::Geometry) && gpu.has(Feature::MergedStages)
}

impl HardwareStage {
    /// Whether its waves have the form that serves two shaders.
    #[doc(hidden)]
    pub fn is_merged(self, gpu: Gpu) -> bool {
        matches!(self, Self::Hull | Self::Geometry | Self::Ngg) && gpu.has(Feature::MergedStages)
    }

    /// The byte offsets of the registers for the two halves of a shader's address. A merged shader
    /// has those of its first stage.
    #[doc(hidden)]
    pub fn address_registers(self, gpu: Gpu) -> [u32; 2] {
        let is_merged = gpu.has(Feature::MergedStages);
        let low = match self {
            Self::Compute => compute_pgm_lo::REGISTER,
            Self::Hull if !is_merged => spi_shader_pgm_lo_hs::REGISTER,
            Self::Local | Self::Hull => spi_shader_pgm_lo_ls::REGISTER,
            Self::Geometry if !is_merged => spi_shader_pgm_lo_gs::REGISTER,
            Self::Export | Self::Geometry | Self::Ngg => spi_shader_pgm_lo_es::REGISTER,
            Self::Vertex => spi_shader_pgm_lo_vs::REGISTER,
            Self::Pixel => spi_shader_pgm_lo_ps::REGISTER,
        };
        program_address_registers(low, gpu.generation())
    }

    /// The place of the user SGPR `sgpr` in a driver's map.
    pub(crate) fn user_sgpr(self, gpu: Gpu, data: UserData, sgpr: u32) -> UserSgpr {
        let first = if self.is_merged(gpu) { MERGED_SYSTEM_SGPRS } else { 0 };
        let register = match self {
            Self::Hull if sgpr < first => spi_shader_user_data_addr_lo_hs::REGISTER,
            _ if sgpr < first => spi_shader_user_data_addr_lo_gs::REGISTER,
            Self::Compute => compute_user_data_0::REGISTER,
            Self::Local => spi_shader_user_data_ls_0::REGISTER,
            Self::Hull => spi_shader_user_data_hs_0::REGISTER,
            Self::Export => spi_shader_user_data_es_0::REGISTER,
            Self::Geometry if gpu.generation() == Generation::Gfx9 => {
                spi_shader_user_data_es_0::REGISTER
            }
            Self::Geometry | Self::Ngg => spi_shader_user_data_gs_0::REGISTER,
            Self::Vertex => spi_shader_user_data_vs_0::REGISTER,
            Self::Pixel => spi_shader_user_data_ps_0::REGISTER,
        };
        UserSgpr::new(data, sgpr, register.at(sgpr.checked_sub(first).unwrap_or(sgpr)).0)
    }

    /// The SGPRs that a stage before the rasteriser always gets: from `s2` on if it is merged, or
    /// else after its user data. `evaluates` says that it starts with an evaluation shader.
    pub(crate) fn system_sgprs(self, gpu: Gpu, evaluates: bool) -> &'static [SystemSgpr] {
        use SystemSgpr::*;
        match (self, self.is_merged(gpu), evaluates) {
            (Self::Hull, true, _) => {
                &[PatchRingOffset, MergedWaveInfo, FactorRingOffset, HullWaveId]
            }
            (Self::Hull, false, _) => &[PatchRingOffset, FactorRingOffset],
            (Self::Ngg, ..) => {
                &[NggGroupInfo, MergedWaveInfo, PatchRingOffset, AttributeRingOffset]
            }
            (Self::Geometry, true, _) => &[GeometryOutputOffset, MergedWaveInfo, PatchRingOffset],
            (Self::Geometry, false, _) => &[GeometryOutputOffset, GeometryWaveId],
            (Self::Export, _, true) => &[PatchRingOffset, Unused, GeometryInputOffset],
            (Self::Export, _, false) => &[GeometryInputOffset],
            (Self::Vertex, _, true) => &[Unused, PatchRingOffset],
            _ => &[],
        }
    }

    /// The first VGPR of its vertex or evaluation shader. Those before belong to its other shader.
    pub(crate) fn first_feeder_vgpr(self, gpu: Gpu) -> u8 {
        match self {
            Self::Hull => 2,
            Self::Ngg if gpu.generation() >= Generation::Gfx12 => 3,
            Self::Geometry if !self.is_merged(gpu) => 8,
            Self::Ngg | Self::Geometry => 5,
            _ => 0,
        }
    }
}

/// The SGPRs that the hardware fills. Those that a wave gets only on request are in its order.
#[derive(Clone, Copy)]
pub enum SystemSgpr {
    WorkgroupIdX,
    WorkgroupIdY,
    WorkgroupIdZ,
    /// Compute: the wave's place in its workgroup.
    WorkgroupInfo,
    PrimitiveMask,
    /// Of an ordered pixel wave: its ID, and that of the newest wave that it overlaps.
    Collision,
    /// Two bits for each quad.
    ProvokingVertex,
    /// In the vertex stage with transform feedback: the wave's stream, and its vertices that fit.
    CaptureConfig,
    /// The vertices that waves before have written.
    CapturedVertices,
    /// Where the first of those is in a buffer, in dwords.
    CaptureOffset0,
    CaptureOffset1,
    CaptureOffset2,
    CaptureOffset3,
    /// The workgroup's ordered ID, its vertices and its primitives.
    NggGroupInfo,
    /// A byte each: the lanes of the first and of the second shader, the legacy geometry wave's ID,
    /// and the wave's place in the workgroup.
    MergedWaveInfo,
    /// Where the workgroup's part of the ring starts, in units of 512 bytes.
    AttributeRingOffset,
    PatchRingOffset,
    FactorRingOffset,
    /// From GFX11 on.
    HullWaveId,
    GeometryInputOffset,
    GeometryOutputOffset,
    GeometryWaveId,
    Unused,
}

impl SystemSgpr {
    pub const CAPTURE_OFFSETS: [Self; 4] =
        [Self::CaptureOffset0, Self::CaptureOffset1, Self::CaptureOffset2, Self::CaptureOffset3];
}

/// The VGPRs of the stages before the rasteriser.
#[derive(Clone, Copy)]
pub enum VertexVgpr {
    VertexId,
    InstanceId,
    /// The vertex's place in a hull workgroup, before GFX11.
    LocalVertex,
    DomainU,
    DomainV,
    /// The evaluation shader's patch, by its place in its hull workgroup.
    LocalPatch,
    PatchId,
    ControlPatchId,
    /// The patch's place in the workgroup in byte 0, and the invocation in byte 1.
    ControlIds,
    /// In passthrough mode.
    PrimitiveExport,
    PrimitiveId,
    /// One of those that name a geometry shader's input vertices.
    InputVertices(u8),
    GeometryInvocation,
}

impl VertexVgpr {
    pub fn register(self, gpu: Gpu, stage: HardwareStage) -> u8 {
        let (first, generation) = (stage.first_feeder_vgpr(gpu), gpu.generation());
        let is_gfx12 = generation >= Generation::Gfx12;
        match self {
            Self::InstanceId if is_gfx12 => first + 1,
            Self::InstanceId if generation >= Generation::Gfx10 => first + 3,
            Self::InstanceId => {
                first + 1 + u8::from(matches!(stage, HardwareStage::Local | HardwareStage::Hull))
            }
            Self::VertexId | Self::DomainU => first,
            Self::LocalVertex | Self::DomainV => first + 1,
            Self::LocalPatch => first + 2,
            Self::PatchId => first + 3,
            Self::PrimitiveExport | Self::ControlPatchId => 0,
            Self::ControlIds => 1,
            Self::PrimitiveId => 2 - u8::from(is_gfx12),
            Self::InputVertices(number) if is_gfx12 => 2 * number,
            Self::InputVertices(number) if stage.is_merged(gpu) => [0, 1, 4][usize::from(number)],
            Self::InputVertices(number) => number + u8::from(number >= 2),
            Self::GeometryInvocation if is_gfx12 => 0,
            Self::GeometryInvocation => {
                if stage.is_merged(gpu) {
                    3
                } else {
                    7
                }
            }
        }
    }
}
