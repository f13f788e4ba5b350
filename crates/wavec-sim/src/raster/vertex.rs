//! The hardware vertex stage, which runs a vertex, evaluation or copy shader and exports.

use wavec_isa::registers::{
    spi_shader_pgm_lo_vs, spi_shader_pgm_rsrc1_vs as rsrc1, spi_shader_pgm_rsrc2_vs as rsrc2,
    spi_shader_user_data_vs_0, vgt_shader_stages_en as stages,
};

use super::Geometry;
use super::launch::{Group, Role, StageProgram, VertexVgprs};
use super::outputs::{GroupExports, Outputs, pack_primitive};
use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::wave::Shader;

pub(super) struct VertexStage {
    program: StageProgram,
    vgprs: VertexVgprs,
    reads_patches: bool,
    outputs: Outputs,
}

impl VertexStage {
    pub fn new(device: &Device, role: Role) -> Result<Self, FaultKind> {
        let registers = &device.registers;
        let shader = Shader {
            fp16_overflow: registers.flag(rsrc1::FP16_OVFL),
            ..device.graphics_shader(
                spi_shader_pgm_lo_vs::REGISTER,
                rsrc1::REGISTER,
                stages::VS_W32_EN,
            )
        };
        Ok(Self {
            program: StageProgram::new(
                registers,
                shader,
                rsrc2::REGISTER,
                spi_shader_user_data_vs_0::REGISTER,
            )?,
            vgprs: VertexVgprs::new(device.gpu, role, registers.get(rsrc1::VGPR_COMP_CNT)),
            reads_patches: registers.flag(rsrc2::OC_LDS_EN),
            outputs: Outputs::new(device)?,
        })
    }

    /// A group is one wave.
    pub fn max_vertices(&self) -> usize {
        self.program.shader.wave_size.lanes() as usize
    }

    pub fn launch(
        &self,
        device: &mut Device,
        group: &Group,
        corners: usize,
    ) -> Result<Geometry, Fault> {
        let mut exports = GroupExports::new(device, self.outputs, self.max_vertices());
        exports.allocation = Some((group.vertices.len(), group.primitives.len()));
        let packed = group.primitives.iter().map(|primitive| {
            let [first, second, third, ..] = primitive.places;
            pack_primitive(device.gpu.generation(), [first, second, third])
        });
        exports.given_primitives = Some(packed.collect());

        let mut waves = device.new_waves(&self.program.shader, 1)?;
        // The state of transform feedback, which is off, comes with the offset of the patches.
        let system = if self.reads_patches { &[0, group.patch_offset][..] } else { &[] };
        self.program.start(&mut waves[0], group.vertices.len(), system);
        self.vgprs.load(&mut waves[0], 0, &group.vertices)?;
        device.run_workgroup(&self.program.shader, &mut waves, &mut exports)?;
        Ok(exports.into_geometry(corners)?)
    }
}
