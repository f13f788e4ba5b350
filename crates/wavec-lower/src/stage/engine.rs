//! The registers of the geometry engine: which stages it runs, and how it groups their work.
//!
//! Registers keep their values from one pipeline to the next, so each that the hardware reads for a
//! combination of stages is given, even as zero. The last stage before the rasteriser gives most.

use wavec_ir::{Domain, Spacing, Stage};
use wavec_isa::registers::*;
use wavec_isa::{Feature, Generation, Quirk, WaveSize};

use crate::chain::Patches;
use crate::hardware_stage::{HardwareStage, VertexVgpr};
use crate::lowering::Lowering;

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

/// The most that an NGG workgroup takes and gives.
#[derive(Clone, Copy)]
pub struct NggGroup {
    pub vertices: u32,
    pub primitives: u32,
    /// Of a geometry shader, for each primitive.
    pub invocations: u32,
    pub exported_vertices: u32,
}

impl NggGroup {
    /// Without a geometry shader.
    pub fn plain(vertices: u32, primitives: u32, exported_vertices: u32) -> Self {
        Self { vertices, primitives, invocations: 1, exported_vertices }
    }
}

impl Lowering<'_> {
    /// Completes the registers, when the shader is lowered and all that it reads is known.
    pub fn set_engine_registers(&mut self) {
        match self.arguments.stage {
            HardwareStage::Ngg => {
                self.enable_stages(true);
                self.set_reuse(true);
                self.set_ngg_inputs();
            }
            HardwareStage::Vertex => {
                self.enable_stages(false);
                self.set_reuse(false);
                self.set_legacy_inputs();
                self.set_legacy_groups();
            }
            _ => return,
        }
        if self.has(Feature::VariableRateShading) {
            let has_rate = self.registers.flag(vgt_draw_payload_cntl::EN_VRS_RATE)
                || self.registers.flag(pa_cl_vs_out_cntl::USE_VTX_VRS_RATE);
            self.registers.set_flag(vgt_draw_payload_cntl::EN_VRS_RATE, has_rate);
        }
    }

    pub(super) fn set_ngg_group(&mut self, group: NggGroup) {
        let NggGroup { vertices, primitives, invocations, exported_vertices } = group;
        let has_margin =
            self.has_quirk(Quirk::VertexGroupNeedsMargin) && self.linkage.chain.patches.is_none();
        let breaks = self.breaks_at_instances();
        let (generation, registers) = (self.target.generation(), &mut self.registers);
        registers.set(spi_shader_idx_format::IDX0_EXPORT_FORMAT, PRIMITIVE_ONE_COMPONENT);
        registers.set(ge_max_output_per_subgroup::MAX_VERTS_PER_SUBGROUP, exported_vertices);
        registers.set(ge_ngg_subgrp_cntl::PRIM_AMP_FACTOR, 1);
        registers.set(ge_cntl::PRIM_GRP_SIZE, primitives);
        registers.set(ge_cntl::VERT_GRP_SIZE, vertices - 5 * u32::from(has_margin));
        if generation < Generation::Gfx11 {
            registers.set_flag(ge_cntl::BREAK_WAVE_AT_EOI, breaks);
            set_workgroup_limits(registers, vertices, primitives, invocations);
        } else {
            // GFX11 is slower with the largest size.
            let is_gfx12 = generation >= Generation::Gfx12;
            registers.set(ge_cntl::PRIM_GRP_SIZE_GFX11, if is_gfx12 { 256 } else { 252 });
            registers.set_flag(ge_cntl::DIS_PG_SIZE_ADJUST_FOR_STRIP, is_gfx12);
            registers.set_flag(ge_cntl::BREAK_PRIMGRP_AT_EOI, breaks);
        }
    }

    /// Patch IDs count on through a workgroup, which must then end with its instance.
    fn breaks_at_instances(&self) -> bool {
        self.linkage.chain.patches.is_some_and(|patches| patches.id_is_read)
    }

    fn set_ngg_inputs(&mut self) {
        let (generation, passes_id) = (self.target.generation(), self.passes_id_by_vertex());
        let registers = &mut self.registers;
        registers.set_flag(vgt_primitiveid_en::NGG_DISABLE_PROVOK_REUSE, passes_id);
        if generation < Generation::Gfx12 {
            let has_id = passes_id || self.arguments.reads_patch_id();
            registers.set_flag(vgt_primitiveid_en::PRIMITIVEID_EN, has_id);
            registers.set(vgt_esgs_ring_itemsize::ITEMSIZE, 1);
        }
        if self.linkage.chain.geometry.is_none() {
            registers.set(vgt_gs_instance_cnt::CNT, 1);
        }
    }

    fn set_legacy_inputs(&mut self) {
        let has_id = self.arguments.reads_patch_id()
            || self.interface.stage == Stage::Vertex
                && self.arguments.reads(VertexVgpr::PrimitiveId);
        self.registers.set_flag(vgt_primitiveid_en::PRIMITIVEID_EN, has_id);
        if self.linkage.chain.geometry.is_none() {
            self.registers.set(vgt_gs_mode::MODE, u32::from(has_id) * PRIMITIVE_ID_MODE);
        }
    }

    fn set_legacy_groups(&mut self) {
        let (chain, generation) = (self.linkage.chain, self.target.generation());
        let (breaks, has_geometry) = (self.breaks_at_instances(), chain.geometry.is_some());
        let size = match chain.patches {
            Some(patches) => patches.count,
            None if !has_geometry => PLAIN_GROUP_SIZE,
            None if generation < Generation::Gfx10 => GEOMETRY_GROUP_SIZE,
            None => self.legacy_group_primitives(),
        };
        let registers = &mut self.registers;
        if generation >= Generation::Gfx10 {
            registers.set(ge_cntl::PRIM_GRP_SIZE, size);
            registers.set(ge_cntl::VERT_GRP_SIZE, ANY_VERTEX_COUNT);
            registers.set_flag(ge_cntl::BREAK_WAVE_AT_EOI, breaks);
            if chain.patches.is_some() && !has_geometry {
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
        let ends_waves = breaks || has_geometry && chain.patches.is_some();
        registers.set_flag(PARTIAL_ES_WAVE_ON, ends_waves && generation <= Generation::Gfx8);
        registers.set(MAX_PRIMGRP_IN_WAVE, 2 * u32::from(generation == Generation::Gfx8));
        registers.set(EN_INST_OPT, 0b11 * u32::from(generation == Generation::Gfx9));
    }

    fn set_reuse(&mut self, is_ngg: bool) {
        let (gpu, chain) = (self.target.gpu, self.linkage.chain);
        let hazards = [
            (
                Quirk::ReuseLosesViewportIndex,
                self.registers.flag(pa_cl_vs_out_cntl::USE_VTX_VIEWPORT_INDX),
            ),
            (
                Quirk::ReuseHangsTessellatedGeometry,
                !is_ngg && chain.patches.is_some() && chain.geometry.is_some(),
            ),
        ];
        for (quirk, applies) in hazards.into_iter().filter(|(quirk, _)| gpu.has_quirk(*quirk)) {
            self.registers.set_flag(vgt_reuse_off::REUSE_OFF, applies && self.has_quirk(quirk));
        }
        if gpu.has_quirk(Quirk::OddSpacingNeedsShallowReuse) {
            let is_shallow = self.has_quirk(Quirk::OddSpacingNeedsShallowReuse)
                && chain.patches.is_some_and(|patches| patches.spacing == Spacing::FractionalOdd);
            let depth = if is_shallow { SHALLOW_REUSE_DEPTH } else { REUSE_DEPTH };
            self.registers.set(vgt_vertex_reuse_block_cntl::VTX_REUSE_DEPTH, depth);
        }
        if is_ngg {
            let depth = if gpu.generation() >= Generation::Gfx10_3 { REUSE_DEPTH } else { 0 };
            self.registers.set(pa_cl_ngg_cntl::VERTEX_REUSE_DEPTH, depth);
        }
    }

    fn set_tessellator_mode(&mut self, patches: &Patches) {
        let domain = match patches.domain {
            Domain::Isolines => 0,
            Domain::Triangles => 1,
            Domain::Quads => 2,
        };
        let partitioning = match patches.spacing {
            Spacing::Equal => 0,
            Spacing::FractionalOdd => 2,
            Spacing::FractionalEven => 3,
        };
        // Points, lines, clockwise triangles, counter-clockwise ones.
        let topology =
            patches.corners() - 1 + u32::from(patches.corners() == 3 && !patches.clockwise);
        let registers = &mut self.registers;
        registers.set(vgt_tf_param::TYPE, domain);
        registers.set(vgt_tf_param::PARTITIONING, partitioning);
        registers.set(vgt_tf_param::TOPOLOGY, topology);
    }

    fn enable_stages(&mut self, is_ngg: bool) {
        use vgt_shader_stages_en::*;
        let (chain, gpu) = (self.linkage.chain, self.target.gpu);
        let (tessellates, has_geometry) = (chain.patches.is_some(), chain.geometry.is_some());
        chain.patches.iter().for_each(|patches| self.set_tessellator_mode(patches));
        let is_wave32 = self.target.wave_size == WaveSize::Wave32;
        let registers = &mut self.registers;
        registers.set(LS_EN, tessellates.into());
        registers.set_flag(HS_EN, tessellates);
        registers.set_flag(DYNAMIC_HS, tessellates && gpu.generation() != Generation::Gfx9);
        registers.set_flag(HS_W32_EN, tessellates && self.linkage.hull_is_wave32);
        // The ES stage runs an evaluation shader (1) or a vertex shader (2); the VS stage a
        // vertex shader (0), an evaluation shader (1) or the copy shader (2).
        let is_mesh = self.interface.stage == Stage::Mesh;
        let has_feeder = (is_ngg || has_geometry) && !is_mesh;
        registers.set(ES_EN, u32::from(has_feeder) * (2 - u32::from(tessellates)));
        registers
            .set(VS_EN, u32::from(!is_ngg) * if has_geometry { 2 } else { tessellates.into() });
        registers.set_flag(GS_EN, has_geometry || is_mesh && gpu.generation() < Generation::Gfx12);
        registers.set_flag(PRIMGEN_EN, is_ngg);
        registers.set_flag(if is_ngg { GS_W32_EN } else { VS_W32_EN }, is_wave32);
        registers.set(MAX_PRIMGRP_IN_WAVE, 2 * u32::from(gpu.has(Feature::MergedStages)));
        registers.set(vgt_gs_out_prim_type::OUTPRIM_TYPE, chain.corners(self.state) - 1);
    }
}

/// Sets the input of an NGG or merged geometry workgroup, on GFX9 and GFX10.
pub(super) fn set_workgroup_limits(
    registers: &mut RegisterValues,
    vertices: u32,
    primitives: u32,
    invocations: u32,
) {
    registers.set(vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP, vertices);
    registers.set(vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP, primitives);
    registers.set(vgt_gs_onchip_cntl::GS_INST_PRIMS_IN_SUBGRP, primitives * invocations);
}
