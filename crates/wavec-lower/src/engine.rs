//! The registers of the geometry engine: which stages it runs, and how it groups their work.
//!
//! Registers keep their values from one pipeline to the next, so each that the hardware reads for a
//! combination of stages is given, even as zero. The last stage before the rasteriser gives most.

use borsh::{BorshDeserialize, BorshSerialize};
use wavec_abi::Topology;
use wavec_ir::{Domain, Spacing, Tessellation};
use wavec_isa::registers::*;
use wavec_isa::{Feature, Generation, Gpu, Quirk, Target, WaveSize};

use crate::arguments::Launch;
use crate::hardware_stage::{HardwareStage, VertexVgpr};

/// The value of `VGT_GS_MODE.MODE` that gives a vertex its primitive's ID.
const PRIMITIVE_ID_MODE: u32 = 1;
/// The primitives that go to one shader engine, where no workgroup decides that.
const PLAIN_GROUP_SIZE: u32 = 128;
const GEOMETRY_GROUP_SIZE: u32 = 64;
/// The value of `GE_CNTL.VERT_GRP_SIZE` that sets no limit.
const ANY_VERTEX_COUNT: u32 = 256;
/// How many indices back the hardware looks for a vertex to reuse.
const REUSE_DEPTH: u32 = 30;
const SHALLOW_REUSE_DEPTH: u32 = 14;

/// What those registers depend on. A shader of a whole pipeline knows all of it, and a part only its
/// own share, so it is [joined](Self::join) over the pipeline before any is set.
#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Engine {
    pub topology: Topology,
    /// The tessellator's modes, and the patches in a workgroup.
    pub(crate) tessellation: Option<(Tessellation, u32)>,
    pub(crate) hull_is_wave32: bool,
    /// The primitives in a legacy geometry workgroup, if there is a geometry shader.
    pub(crate) geometry_group: Option<u32>,
    pub(crate) is_mesh: bool,
    /// Of the primitives that a geometry or mesh shader makes.
    pub(crate) made_corners: Option<u32>,
    /// Whether the hardware's primitive ID passes through a provoking vertex.
    pub(crate) passes_id_by_vertex: bool,
    /// Whether a stage before the rasteriser may need the hardware's primitive ID.
    pub(crate) stages_read_id: bool,
    /// A control shader that is a part. It gets its ID without that of the later stages being enabled.
    pub(crate) control_part_reads_id: bool,
    pub(crate) pixels_read_id: bool,
    #[borsh(skip)]
    pub(crate) ignored_quirk: Option<Quirk>,
}

impl Engine {
    /// With what a `later` shader knows.
    pub fn join(self, later: Self) -> Self {
        Self {
            topology: self.topology,
            tessellation: match (self.tessellation, later.tessellation) {
                (Some((modes, count)), Some((others, _))) => Some((modes.with(others), count)),
                (own, other) => own.or(other),
            },
            hull_is_wave32: self.hull_is_wave32 || later.hull_is_wave32,
            geometry_group: self.geometry_group.or(later.geometry_group),
            is_mesh: self.is_mesh || later.is_mesh,
            made_corners: self.made_corners.or(later.made_corners),
            passes_id_by_vertex: self.passes_id_by_vertex || later.passes_id_by_vertex,
            stages_read_id: self.stages_read_id || later.stages_read_id,
            control_part_reads_id: self.control_part_reads_id || later.control_part_reads_id,
            pixels_read_id: self.pixels_read_id || later.pixels_read_id,
            ignored_quirk: self.ignored_quirk,
        }
    }

    /// Of the primitives that reach the rasteriser.
    pub fn corners(&self) -> u32 {
        let tessellated = self.tessellation.map(|(modes, _)| modes.corners());
        self.made_corners.or(tessellated).unwrap_or(self.topology.corners())
    }

    fn id_is_read(&self) -> bool {
        // A geometry shader gives the fragment shader an ID of its own.
        self.stages_read_id || self.pixels_read_id && self.geometry_group.is_none()
    }

    /// Patch IDs count on through a workgroup, which must then end with its instance.
    fn breaks_at_instances(&self) -> bool {
        self.tessellation.is_some() && (self.control_part_reads_id || self.id_is_read())
    }

    fn avoids(&self, quirk: Quirk, gpu: Gpu) -> bool {
        gpu.has_quirk(quirk) && self.ignored_quirk != Some(quirk)
    }

    /// Completes the `registers` of a hardware shader, if it is the last before the rasteriser.
    pub(crate) fn set_registers(
        &self,
        registers: &mut RegisterValues,
        target: Target,
        stage: HardwareStage,
        launch: &Launch,
    ) {
        if !matches!(stage, HardwareStage::Ngg | HardwareStage::Vertex) {
            return;
        }
        let (gpu, is_ngg) = (target.gpu, stage == HardwareStage::Ngg);
        self.enable_stages(registers, target, is_ngg);
        self.set_reuse(registers, gpu, is_ngg);
        let reads = |vgpr| self.id_is_read() && launch.reads(vgpr, gpu, stage);
        let reads_patch_id = launch.evaluates && reads(VertexVgpr::PatchId);
        if is_ngg {
            self.set_ngg_inputs(registers, gpu, reads_patch_id);
        } else {
            let is_vertex_shader = !launch.evaluates && self.geometry_group.is_none();
            let has_id = reads_patch_id || is_vertex_shader && reads(VertexVgpr::PrimitiveId);
            registers.set_flag(vgt_primitiveid_en::PRIMITIVEID_EN, has_id);
            if self.geometry_group.is_none() {
                registers.set(vgt_gs_mode::MODE, u32::from(has_id) * PRIMITIVE_ID_MODE);
            }
            self.set_legacy_groups(registers, gpu.generation());
        }
        if gpu.has(Feature::VariableRateShading) {
            let has_rate = registers.flag(vgt_draw_payload_cntl::EN_VRS_RATE)
                || registers.flag(pa_cl_vs_out_cntl::USE_VTX_VRS_RATE);
            registers.set_flag(vgt_draw_payload_cntl::EN_VRS_RATE, has_rate);
        }
    }

    fn set_ngg_inputs(&self, registers: &mut RegisterValues, gpu: Gpu, reads_patch_id: bool) {
        if self.avoids(Quirk::VertexGroupNeedsMargin, gpu) && self.tessellation.is_none() {
            registers.set(ge_cntl::VERT_GRP_SIZE, registers.get(ge_cntl::VERT_GRP_SIZE) - 5);
        }
        let breaks = match gpu.generation() < Generation::Gfx11 {
            true => ge_cntl::BREAK_WAVE_AT_EOI,
            false => ge_cntl::BREAK_PRIMGRP_AT_EOI,
        };
        registers.set_flag(breaks, self.breaks_at_instances());
        let passes_id = self.passes_id_by_vertex && self.id_is_read();
        registers.set_flag(vgt_primitiveid_en::NGG_DISABLE_PROVOK_REUSE, passes_id);
        if gpu.generation() < Generation::Gfx12 {
            registers.set_flag(vgt_primitiveid_en::PRIMITIVEID_EN, passes_id || reads_patch_id);
            registers.set(vgt_esgs_ring_itemsize::ITEMSIZE, 1);
        }
        if self.geometry_group.is_none() {
            registers.set(vgt_gs_instance_cnt::CNT, 1);
        }
    }

    fn set_legacy_groups(&self, registers: &mut RegisterValues, generation: Generation) {
        let (tessellates, has_geometry) =
            (self.tessellation.is_some(), self.geometry_group.is_some());
        let breaks = self.breaks_at_instances();
        let size = match (self.tessellation, self.geometry_group) {
            (Some((_, patches)), _) => patches,
            (_, None) => PLAIN_GROUP_SIZE,
            _ if generation < Generation::Gfx10 => GEOMETRY_GROUP_SIZE,
            (_, Some(primitives)) => primitives,
        };
        if generation >= Generation::Gfx10 {
            registers.set(ge_cntl::PRIM_GRP_SIZE, size);
            registers.set(ge_cntl::VERT_GRP_SIZE, ANY_VERTEX_COUNT);
            registers.set_flag(ge_cntl::BREAK_WAVE_AT_EOI, breaks);
            if tessellates && !has_geometry {
                // Tessellation wants these, although no geometry shader runs.
                set_workgroup_limits(registers, 250, 126, 1);
            }
            return;
        }
        // Whether the first two flags are needed depends on the draw and on the number of shader
        // engines. They are never wrong.
        use ia_multi_vgt_param::*;
        registers.set_flag(PARTIAL_VS_WAVE_ON, true);
        registers.set_flag(WD_SWITCH_ON_EOP, generation >= Generation::Gfx7);
        registers.set(PRIMGROUP_SIZE, size - 1);
        registers.set_flag(SWITCH_ON_EOI, breaks);
        let ends_waves = breaks || has_geometry && tessellates;
        registers.set_flag(PARTIAL_ES_WAVE_ON, ends_waves && generation <= Generation::Gfx8);
        registers.set(MAX_PRIMGRP_IN_WAVE, 2 * u32::from(generation == Generation::Gfx8));
        registers.set(EN_INST_OPT, 0b11 * u32::from(generation == Generation::Gfx9));
    }

    fn set_reuse(&self, registers: &mut RegisterValues, gpu: Gpu, is_ngg: bool) {
        let hazards = [
            (
                Quirk::ReuseLosesViewportIndex,
                registers.flag(pa_cl_vs_out_cntl::USE_VTX_VIEWPORT_INDX),
            ),
            (
                Quirk::ReuseHangsTessellatedGeometry,
                !is_ngg && self.tessellation.is_some() && self.geometry_group.is_some(),
            ),
        ];
        for (quirk, applies) in hazards.into_iter().filter(|(quirk, _)| gpu.has_quirk(*quirk)) {
            registers.set_flag(vgt_reuse_off::REUSE_OFF, applies && self.avoids(quirk, gpu));
        }
        if gpu.has_quirk(Quirk::OddSpacingNeedsShallowReuse) {
            let spacing = self.tessellation.and_then(|(modes, _)| modes.spacing);
            let is_shallow = self.avoids(Quirk::OddSpacingNeedsShallowReuse, gpu)
                && spacing == Some(Spacing::FractionalOdd);
            let depth = if is_shallow { SHALLOW_REUSE_DEPTH } else { REUSE_DEPTH };
            registers.set(vgt_vertex_reuse_block_cntl::VTX_REUSE_DEPTH, depth);
        }
        if is_ngg {
            let depth = if gpu.generation() >= Generation::Gfx10_3 { REUSE_DEPTH } else { 0 };
            registers.set(pa_cl_ngg_cntl::VERTEX_REUSE_DEPTH, depth);
        }
    }

    fn enable_stages(&self, registers: &mut RegisterValues, target: Target, is_ngg: bool) {
        use vgt_shader_stages_en::*;
        let (gpu, is_mesh, is_wave32) =
            (target.gpu, self.is_mesh, target.wave_size == WaveSize::Wave32);
        let (tessellates, has_geometry) =
            (self.tessellation.is_some(), self.geometry_group.is_some());
        self.tessellation.iter().for_each(|&(modes, _)| set_tessellator_mode(registers, modes));
        registers.set(LS_EN, tessellates.into());
        registers.set_flag(HS_EN, tessellates);
        registers.set_flag(DYNAMIC_HS, tessellates && gpu.generation() != Generation::Gfx9);
        registers.set_flag(HS_W32_EN, tessellates && self.hull_is_wave32);
        // The ES stage runs an evaluation shader (1) or a vertex shader (2); the VS stage a
        // vertex shader (0), an evaluation shader (1) or the copy shader (2).
        let has_feeder = (is_ngg || has_geometry) && !is_mesh;
        registers.set(ES_EN, u32::from(has_feeder) * (2 - u32::from(tessellates)));
        registers
            .set(VS_EN, u32::from(!is_ngg) * if has_geometry { 2 } else { tessellates.into() });
        registers.set_flag(GS_EN, has_geometry || is_mesh && gpu.generation() < Generation::Gfx12);
        registers.set_flag(PRIMGEN_EN, is_ngg);
        registers.set_flag(if is_ngg { GS_W32_EN } else { VS_W32_EN }, is_wave32);
        registers.set(MAX_PRIMGRP_IN_WAVE, 2 * u32::from(gpu.has(Feature::MergedStages)));
        registers.set(vgt_gs_out_prim_type::OUTPRIM_TYPE, self.corners() - 1);
    }
}

fn set_tessellator_mode(registers: &mut RegisterValues, modes: Tessellation) {
    let domain = match modes.domain {
        Some(Domain::Isolines) => 0,
        Some(Domain::Triangles) => 1,
        Some(Domain::Quads) | None => 2,
    };
    let partitioning = match modes.spacing {
        Some(Spacing::Equal) | None => 0,
        Some(Spacing::FractionalOdd) => 2,
        Some(Spacing::FractionalEven) => 3,
    };
    // Points, lines, clockwise triangles, counter-clockwise ones.
    let is_counter_clockwise = modes.corners() == 3 && modes.clockwise != Some(true);
    registers.set(vgt_tf_param::TYPE, domain);
    registers.set(vgt_tf_param::PARTITIONING, partitioning);
    registers.set(vgt_tf_param::TOPOLOGY, modes.corners() - 1 + u32::from(is_counter_clockwise));
}

/// Sets the input of an NGG or merged geometry workgroup, on GFX9 and GFX10.
pub fn set_workgroup_limits(
    registers: &mut RegisterValues,
    vertices: u32,
    primitives: u32,
    invocations: u32,
) {
    registers.set(vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, vertices);
    registers.set(vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP, primitives);
    registers.set(vgt_gs_onchip_cntl::GS_INST_PRIMS_IN_SUBGRP, primitives * invocations);
}
