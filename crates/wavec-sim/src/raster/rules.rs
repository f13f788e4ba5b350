//! Register values with which a real draw hangs or goes wrong, although no shader can see them.

use wavec_isa::{Feature, Generation, Quirk};

use super::Draw;
use super::stages::is_ngg;
use crate::device::Device;
use crate::fault::FaultKind;
use crate::registers::{vgt_shader_stages_en as stages, *};

/// The values of `VGT_GS_MODE.MODE` that give a vertex its primitive's ID, and run a geometry shader.
const SCENARIO_A: u32 = 1;
const SCENARIO_G: u32 = 3;
const FRACTIONAL_ODD: u32 = 2;
const ANY_VERTEX_COUNT: u32 = 256;

type Checked = Result<(), FaultKind>;

fn demand(holds: bool, rule: &str) -> Checked {
    if holds { Ok(()) } else { Err(FaultKind::InvalidState(rule.into())) }
}

/// For the stages before the rasteriser.
pub(super) fn check_geometry(device: &Device) -> Checked {
    if !device.options.check_registers {
        return Ok(());
    }
    check_stages(device)?;
    check_reuse(device)?;
    check_scheduling(device)?;
    if is_ngg(device) {
        check_ngg(device)
    } else {
        check_legacy_mode(device).and_then(|()| check_legacy_groups(device))
    }
}

/// For the depth unit and the scan converter, with or without a pixel shader.
pub(super) fn check_pixels(device: &Device, draw: &Draw) -> Checked {
    if !device.options.check_registers {
        return Ok(());
    }
    let registers = &device.registers;
    demand(
        !device.gpu.has_quirk(Quirk::DualQuadsUnsupported)
            || registers.flag(db_shader_control::DUAL_QUAD_DISABLE),
        "this GPU needs DUAL_QUAD_DISABLE",
    )?;
    demand(
        [0, registers.get(db_shader_control::CONSERVATIVE_Z_EXPORT)]
            .contains(&registers.get(pa_sc_hisz_control::CONSERVATIVE_Z_EXPORT)),
        "PA_SC_HISZ_CONTROL promises more than DB_SHADER_CONTROL",
    )?;
    let mut targets = draw.colors.iter().flatten();
    demand(
        !device.gpu.has_quirk(Quirk::BlendedExportsConflict)
            || draw.multisample.samples > 1
            || !registers.flag(spi_shader_col_format::COL0_EXPORT_FORMAT)
            || !targets.any(|target| target.blend.is_some() && target.write_mask != 0)
            || registers.flag(db_shader_control::OVERRIDE_INTRINSIC_RATE_ENABLE),
        "blending into one sample needs OVERRIDE_INTRINSIC_RATE",
    )?;
    let is_ordered = registers.flag(db_shader_control::PRIMITIVE_ORDERED_PIXEL_SHADER);
    if !is_ordered && !registers.flag(pa_sc_shader_control::LOAD_COLLISION_WAVEID) {
        return Ok(());
    }
    let has_event = device.gpu.has(Feature::ExportReadyEvent);
    let collisions = [
        pa_sc_shader_control::LOAD_COLLISION_WAVEID,
        spi_shader_pgm_rsrc2_ps::LOAD_COLLISION_WAVEID,
    ];
    demand(
        collisions.into_iter().all(|field| registers.flag(field) == (is_ordered && !has_event)),
        "LOAD_COLLISION_WAVEID goes with PRIMITIVE_ORDERED_PIXEL_SHADER, in both its registers",
    )?;
    let exports = [spi_shader_col_format::COL0_EXPORT_FORMAT, spi_shader_z_format::Z_EXPORT_FORMAT];
    demand(
        exports.into_iter().any(|format| registers.flag(format)),
        "ordered pixel waves need room for an export",
    )?;
    demand(
        !has_event || registers.flag(db_shader_control::OVERRIDE_INTRINSIC_RATE_ENABLE),
        "ordered pixel waves need OVERRIDE_INTRINSIC_RATE",
    )
}

fn check_stages(device: &Device) -> Checked {
    let registers = &device.registers;
    if device.gpu.generation() >= Generation::Gfx12 {
        return Ok(());
    }
    let [tessellates, has_geometry, is_mesh] =
        [stages::HS_EN, stages::GS_EN, stages::GS_FAST_LAUNCH].map(|field| registers.flag(field));
    let feeder = if tessellates { 1 } else { 2 };
    let [export, vertex] = match (is_ngg(device), has_geometry) {
        _ if is_mesh => [0, 0],
        (true, _) => [feeder, 0],
        (false, true) => [feeder, 2],
        (false, false) => [0, tessellates.into()],
    };
    let given = [stages::LS_EN, stages::ES_EN, stages::VS_EN].map(|field| registers.get(field));
    demand(
        given == [tessellates.into(), export, vertex],
        "the stages of VGT_SHADER_STAGES_EN do not feed each other",
    )
}

fn check_reuse(device: &Device) -> Checked {
    let (gpu, registers) = (device.gpu, &device.registers);
    let tessellates = registers.flag(stages::HS_EN);
    if gpu.has_quirk(Quirk::ReuseLosesViewportIndex) {
        demand(
            registers.flag(vgt_reuse_off::REUSE_OFF)
                || !registers.flag(pa_cl_vs_out_cntl::USE_VTX_VIEWPORT_INDX),
            "a viewport index needs VGT_REUSE_OFF",
        )?;
    }
    if gpu.has_quirk(Quirk::ReuseHangsTessellatedGeometry) {
        demand(
            registers.flag(vgt_reuse_off::REUSE_OFF)
                || !(tessellates && registers.flag(stages::GS_EN) && !is_ngg(device)),
            "the legacy geometry stage after tessellation needs VGT_REUSE_OFF",
        )?;
    }
    if gpu.has_quirk(Quirk::OddSpacingNeedsShallowReuse) {
        demand(
            registers.get(vgt_vertex_reuse_block_cntl::VTX_REUSE_DEPTH) <= 14
                || !(tessellates && registers.get(vgt_tf_param::PARTITIONING) == FRACTIONAL_ODD),
            "fractional odd spacing needs a VTX_REUSE_DEPTH of 14",
        )?;
    }
    Ok(())
}

fn check_scheduling(device: &Device) -> Checked {
    let (generation, registers) = (device.gpu.generation(), &device.registers);
    if generation == Generation::Gfx6 || generation == Generation::Gfx12 {
        return Ok(());
    }
    let (units, late_waves, scratch) = if is_ngg(device) {
        use spi_shader_pgm_rsrc2_gs::SCRATCH_EN;
        (spi_shader_pgm_rsrc3_gs::CU_EN, spi_shader_pgm_rsrc4_gs::LATE_ALLOC, SCRATCH_EN)
    } else {
        use spi_shader_pgm_rsrc2_vs::SCRATCH_EN;
        (spi_shader_pgm_rsrc3_vs::CU_EN, spi_shader_late_alloc_vs::LIMIT, SCRATCH_EN)
    };
    let (units, late_waves) = (registers.get(units), registers.get(late_waves));
    demand(
        units != 0
            && (!registers.flag(stages::GS_EN) || registers.flag(spi_shader_pgm_rsrc3_gs::CU_EN)),
        "CU_EN leaves a stage no compute unit",
    )?;
    demand(
        late_waves <= 2 || units != 0xffff,
        "late allocation deadlocks unless CU_EN keeps a compute unit for pixel waves",
    )?;
    demand(late_waves == 0 || !registers.flag(scratch), "late allocation deadlocks with scratch")?;
    demand(
        !registers.flag(ge_pc_alloc::OVERSUB_EN) || late_waves != 0,
        "GE_PC_ALLOC oversubscribes without late allocation",
    )
}

fn check_ngg(device: &Device) -> Checked {
    let (gpu, registers) = (device.gpu, &device.registers);
    demand(!gpu.has_quirk(Quirk::NggHangs), "NGG hangs on this GPU")?;
    let (is_mesh, has_geometry) =
        (registers.flag(stages::GS_FAST_LAUNCH), registers.flag(stages::GS_EN));
    demand(
        !registers.flag(vgt_gs_instance_cnt::ENABLE) || has_geometry && !is_mesh,
        "VGT_GS_INSTANCE_CNT is on without a geometry shader",
    )?;
    if is_mesh {
        return demand(
            registers.word(spi_shader_gs_meshlet_ctrl::REGISTER) == 0,
            "SPI_SHADER_GS_MESHLET_CTRL interleaves the IDs",
        );
    }
    let least = match gpu.generation() {
        Generation::Gfx10 => 24,
        Generation::Gfx10_3 => 29,
        _ => return Ok(()),
    };
    let vertices = registers.get(vgt_gs_onchip_cntl::ES_VERTS_PER_SUBGRP);
    demand(vertices >= least, "ES_VERTS_PER_SUBGRP is below the hardware's least")?;
    demand(
        !gpu.has_quirk(Quirk::VertexGroupNeedsMargin)
            || registers.flag(stages::HS_EN)
            || [vertices - 5, ANY_VERTEX_COUNT].contains(&registers.get(ge_cntl::VERT_GRP_SIZE)),
        "GE_CNTL.VERT_GRP_SIZE must be 5 less than ES_VERTS_PER_SUBGRP",
    )
}

fn check_legacy_mode(device: &Device) -> Checked {
    use vgt_gs_mode::*;
    let registers = &device.registers;
    let gives_id = registers.flag(vgt_primitiveid_en::PRIMITIVEID_EN);
    if !registers.flag(stages::GS_EN) {
        return demand(
            registers.get(MODE) == u32::from(gives_id) * SCENARIO_A,
            "VGT_GS_MODE does not suit a draw without a geometry shader",
        );
    }
    let is_merged = device.gpu.generation() >= Generation::Gfx9;
    let room = 1024 >> registers.get(CUT_MODE);
    demand(
        registers.get(MODE) == SCENARIO_G
            && registers.flag(ONCHIP) == is_merged
            && registers.get(vgt_gs_max_vert_out::MAX_VERT_OUT) <= room,
        "VGT_GS_MODE does not suit the geometry shader",
    )?;
    demand(
        registers.flag(GS_WRITE_OPTIMIZE) && registers.flag(ES_WRITE_OPTIMIZE) != is_merged,
        "without the write-optimise bits of VGT_GS_MODE, the rings are not swizzled by lane",
    )
}

fn check_legacy_groups(device: &Device) -> Checked {
    let (generation, registers) = (device.gpu.generation(), &device.registers);
    let (tessellates, has_geometry) =
        (registers.flag(stages::HS_EN), registers.flag(stages::GS_EN));
    let size = match generation {
        Generation::Gfx10 | Generation::Gfx10_3 => registers.get(ge_cntl::PRIM_GRP_SIZE),
        _ => registers.get(ia_multi_vgt_param::PRIMGROUP_SIZE) + 1,
    };
    demand(
        size != 0
            && (!tessellates || size.is_multiple_of(registers.get(vgt_ls_hs_config::NUM_PATCHES))),
        "a primitive group is no whole number of hull workgroups",
    )?;
    if generation < Generation::Gfx10 {
        use ia_multi_vgt_param::*;
        demand(
            generation == Generation::Gfx9
                || registers.flag(PARTIAL_ES_WAVE_ON)
                || !registers.flag(SWITCH_ON_EOI),
            "SWITCH_ON_EOI needs PARTIAL_ES_WAVE_ON",
        )?;
        let may_hang = has_geometry && (tessellates || generation == Generation::Gfx8);
        return demand(
            !may_hang || generation == Generation::Gfx9 || registers.flag(PARTIAL_VS_WAVE_ON),
            "a geometry shader needs PARTIAL_VS_WAVE_ON",
        );
    }
    demand(
        [0, ANY_VERTEX_COUNT].contains(&registers.get(ge_cntl::VERT_GRP_SIZE)),
        "GE_CNTL limits the vertices of the legacy stages",
    )?;
    let workgroup = || registers.get(vgt_gs_onchip_cntl::GS_PRIMS_PER_SUBGRP);
    match (tessellates, has_geometry) {
        (true, false) => demand(workgroup() == 126, "tessellation needs its VGT_GS_ONCHIP_CNTL"),
        (false, true) => demand(workgroup() == size, "GE_CNTL splits the geometry workgroups"),
        _ => Ok(()),
    }
}
