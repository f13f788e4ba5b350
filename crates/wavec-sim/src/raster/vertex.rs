//! The hardware vertex stage, which runs a vertex, evaluation or copy shader and exports.

use super::Geometry;
use super::capture::Streamout;
use super::launch::{Group, Role, StageProgram, VertexVgprs};
use super::outputs::{GroupExports, Outputs, pack_primitive};
use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::registers::{
    VERTEX_PROGRAM, spi_shader_pgm_rsrc1_vs as rsrc1, spi_shader_pgm_rsrc2_vs as rsrc2,
    spi_shader_user_data_vs_0, vgt_shader_stages_en as stages,
};
use crate::stage::Isolated;
use crate::wave::{Shader, Wave};

pub(super) struct VertexStage {
    program: StageProgram,
    vgprs: VertexVgprs,
    reads_patches: bool,
    outputs: Outputs,
    streamout: Streamout,
}

impl VertexStage {
    pub fn new(device: &Device, role: Role) -> Result<Self, FaultKind> {
        let registers = &device.registers;
        let shader = Shader {
            fp16_overflow: registers.flag(rsrc1::FP16_OVFL),
            ..device.graphics_shader(VERTEX_PROGRAM, rsrc1::REGISTER, stages::VS_W32_EN)
        };
        Ok(Self {
            program: StageProgram::new(
                device,
                shader,
                rsrc2::REGISTER,
                spi_shader_user_data_vs_0::REGISTER,
            )?,
            vgprs: VertexVgprs::new(device.gpu, role, registers.get(rsrc1::VGPR_COMP_CNT)),
            reads_patches: registers.flag(rsrc2::OC_LDS_EN),
            outputs: Outputs::new(device)?,
            streamout: Streamout::default(),
        })
    }

    /// A group is one wave.
    pub fn max_vertices(&self) -> usize {
        self.program.shader.wave_size.lanes() as usize
    }

    /// Runs vertices of stream 0, which reach the rasteriser.
    pub fn launch(
        &mut self,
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

        let mut waves = self.wave(device, group, 0)?;
        device.core().run_workgroup(&self.program.shader, &mut waves, &mut exports)?;
        Ok(exports.into_geometry(corners)?)
    }

    /// Runs vertices of another stream, which only transform feedback takes.
    pub fn capture(
        &mut self,
        device: &mut Device,
        group: &Group,
        stream: usize,
    ) -> Result<(), Fault> {
        let mut waves = self.wave(device, group, stream)?;
        device.core().run_workgroup(&self.program.shader, &mut waves, &mut Isolated)
    }

    fn wave(
        &mut self,
        device: &mut Device,
        group: &Group,
        stream: usize,
    ) -> Result<Vec<Wave>, Fault> {
        let mut waves = device.core().new_waves(&self.program.shader, 1)?;
        let (primitives, corners) = (group.primitives.len(), group.vertices_per_primitive);
        let mut system = self.streamout.reserve(
            &mut device.registers,
            stream,
            primitives as u32,
            corners as u32,
        );
        if self.reads_patches {
            // The state of transform feedback comes with the offset of the patches, even if it is off.
            system.resize(system.len().max(1), 0);
            system.push(group.patch_offset);
        }
        self.program.start(&mut waves[0], group.vertices.len(), &system);
        self.vgprs.load(&mut waves[0], 0, &group.vertices)?;
        Ok(waves)
    }
}
