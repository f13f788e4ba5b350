//! The registers that give the size of a geometry workgroup.

use wavec_isa::Generation;
use wavec_isa::registers::*;

use crate::engine::set_workgroup_limits;
use crate::lowering::Lowering;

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
    pub(super) fn set_ngg_group(&mut self, group: NggGroup) {
        let NggGroup { vertices, primitives, invocations, exported_vertices } = group;
        let (generation, registers) = (self.target.generation(), &mut self.registers);
        registers.set(spi_shader_idx_format::IDX0_EXPORT_FORMAT, PRIMITIVE_ONE_COMPONENT);
        registers.set(ge_max_output_per_subgroup::MAX_VERTS_PER_SUBGROUP, exported_vertices);
        registers.set(ge_ngg_subgrp_cntl::PRIM_AMP_FACTOR, 1);
        registers.set(ge_cntl::PRIM_GRP_SIZE, primitives);
        registers.set(ge_cntl::VERT_GRP_SIZE, vertices);
        if generation < Generation::Gfx11 {
            set_workgroup_limits(registers, vertices, primitives, invocations);
        } else {
            // GFX11 is slower with the largest size.
            let is_gfx12 = generation >= Generation::Gfx12;
            registers.set(ge_cntl::PRIM_GRP_SIZE_GFX11, if is_gfx12 { 256 } else { 252 });
            registers.set_flag(ge_cntl::DIS_PG_SIZE_ADJUST_FOR_STRIP, is_gfx12);
        }
    }
}
