//! The geometry stage without NGG: it writes vertices to a ring, and announces each in a message.

use wavec_isa::Generation;

use super::capture::STREAMS;
use super::launch::{Group, PrimitiveInput, Role, StageProgram, VertexVgprs};
use super::merged::MergedStage;
use super::stage_rings::{GEOMETRY_RING_START, OUTPUT_INTERLEAVE};
use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::registers::{
    EXPORT_PROGRAM, GEOMETRY_PROGRAM, Register, spi_shader_pgm_rsrc1_es as es_rsrc1,
    spi_shader_pgm_rsrc1_gs, spi_shader_pgm_rsrc2_es as es_rsrc2, spi_shader_user_data_es_0,
    spi_shader_user_data_gs_0, vgt_gs_max_vert_out, vgt_gs_vert_itemsize, vgt_gsvs_ring_itemsize,
    vgt_gsvs_ring_offset_1, vgt_shader_stages_en as stages,
};
use crate::stage::{Isolated, Stage};
use crate::wave::{LANES, Wave, lanes_of};

const MESSAGE_GS: u16 = 2;
const MESSAGE_GS_DONE: u16 = 3;
const CUT: u16 = 1 << 4;
const EMIT: u16 = 1 << 5;
const STREAM_SHIFT: u16 = 8;
/// What a wave must have in `m0` when it sends a message, plus its index.
const FIRST_WAVE_ID: u32 = 5;

/// The strips of one stream, as the vertex indices that the copy shader gets.
pub(super) type Strips = Vec<Vec<u32>>;

enum Shaders {
    Merged(MergedStage),
    Apart { export: StageProgram, vgprs: VertexVgprs, geometry: StageProgram },
}

pub(super) struct GeometryStage {
    shaders: Shaders,
    max_emitted: u32,
    /// The dwords of one invocation in the output ring: of the streams before each and of that
    /// stream, then of all streams.
    stream_dwords: [(u32, u32); STREAMS],
    item_dwords: u32,
}

impl GeometryStage {
    pub fn new(device: &Device, role: Role) -> Result<Self, FaultKind> {
        let registers = &device.registers;
        let program = |address, resources: Register, user_data| {
            let shader = device.graphics_shader(address, resources, stages::GS_W32_EN);
            StageProgram::new(device, shader, resources.at(1), user_data)
        };
        let shaders = if device.gpu.generation() >= Generation::Gfx9 {
            Shaders::Merged(MergedStage::new(device, role)?)
        } else {
            Shaders::Apart {
                export: program(
                    EXPORT_PROGRAM,
                    es_rsrc1::REGISTER,
                    spi_shader_user_data_es_0::REGISTER,
                )?,
                vgprs: VertexVgprs::new(device.gpu, role, registers.get(es_rsrc1::VGPR_COMP_CNT)),
                geometry: program(
                    GEOMETRY_PROGRAM,
                    spi_shader_pgm_rsrc1_gs::REGISTER,
                    spi_shader_user_data_gs_0::REGISTER,
                )?,
            }
        };
        let max_emitted = registers.get(vgt_gs_max_vert_out::MAX_VERT_OUT);
        Ok(Self {
            shaders,
            max_emitted,
            stream_dwords: [0u32, 1, 2, 3].map(|stream| {
                let before = stream.checked_sub(1).map(|at| vgt_gsvs_ring_offset_1::OFFSET.at(at));
                let vertex = registers.get(vgt_gs_vert_itemsize::ITEMSIZE.at(stream));
                (before.map_or(0, |field| registers.get(field)), max_emitted * vertex)
            }),
            item_dwords: registers.get(vgt_gsvs_ring_itemsize::ITEMSIZE),
        })
    }

    /// The most vertices and primitives in a group.
    pub fn limits(&self, invocations: usize) -> (usize, usize) {
        match &self.shaders {
            Shaders::Merged(merged) => (merged.max_vertices, merged.max_primitives),
            Shaders::Apart { .. } => (LANES, LANES / invocations),
        }
    }

    /// Returns what each stream has emitted.
    pub fn launch(&self, device: &mut Device, group: &Group) -> Result<[Strips; STREAMS], Fault> {
        let ring_offset =
            |wave: usize| GEOMETRY_RING_START + 4 * self.item_dwords * (wave * LANES) as u32;
        let (program, mut waves) = match &self.shaders {
            Shaders::Merged(merged) => {
                let mut waves = merged.waves(device, group, 0)?;
                for wave in &mut waves {
                    wave.sgprs[2] = ring_offset(wave.index);
                    wave.sgprs[3] |= (FIRST_WAVE_ID + wave.index as u32) << 16;
                }
                (&merged.program, waves)
            }
            Shaders::Apart { export, vgprs, geometry } => {
                fill_input_ring(device, export, *vgprs, group)?;
                let mut waves = device.core().new_waves(&geometry.shader, 1)?;
                geometry.start(
                    &mut waves[0],
                    group.primitives.len(),
                    &[ring_offset(0), FIRST_WAVE_ID],
                );
                for (lane, &PrimitiveInput { places, id, invocation }) in
                    group.primitives.iter().enumerate()
                {
                    let [a, b, c, d, e, f] = places.map(|place| GEOMETRY_RING_START / 4 + place);
                    for (vgpr, value) in
                        waves[0].vgprs.iter_mut().zip([a, b, id, c, d, e, f, invocation])
                    {
                        vgpr[lane] = value;
                    }
                }
                (geometry, waves)
            }
        };
        let mut messages =
            Messages { threads: vec![Default::default(); group.primitives.len()], done: 0 };
        device.core().run_workgroup(&program.shader, &mut waves, &mut messages)?;

        Ok(std::array::from_fn(|stream| {
            let ((before, own), mut strips) = (self.stream_dwords[stream], Strips::new());
            for (thread, emitted) in messages.threads.iter().enumerate() {
                let lane = (thread % LANES) as u32;
                let first = ring_offset(thread / LANES) / 4
                    + before * LANES as u32
                    + lane / OUTPUT_INTERLEAVE * OUTPUT_INTERLEAVE * own
                    + lane % OUTPUT_INTERLEAVE;
                let mut indices =
                    (0..self.max_emitted).map(|vertex| first + vertex * OUTPUT_INTERLEAVE);
                let strip = |&length| indices.by_ref().take(length).collect();
                strips.extend(emitted[stream].iter().map(strip));
            }
            strips
        }))
    }
}

fn fill_input_ring(
    device: &mut Device,
    export: &StageProgram,
    vgprs: VertexVgprs,
    group: &Group,
) -> Result<(), Fault> {
    let mut waves = device.core().new_waves(&export.shader, 1)?;
    let system = [group.patch_offset, 0, GEOMETRY_RING_START];
    let skipped = if device.registers.flag(es_rsrc2::OC_LDS_EN) { 0 } else { 2 };
    export.start(&mut waves[0], group.vertices.len(), &system[skipped..]);
    vgprs.load(&mut waves[0], 0, &group.vertices)?;
    device.core().run_workgroup(&export.shader, &mut waves, &mut Isolated)
}

struct Messages {
    /// For each invocation and stream, the length of each strip that it has begun.
    threads: Vec<[Vec<usize>; STREAMS]>,
    /// A bit for each wave that has said that it is done.
    done: u32,
}

impl Stage for Messages {
    fn send_message(&mut self, wave: &Wave, message: u16) -> Result<(), FaultKind> {
        if wave.m0() & 0xff != FIRST_WAVE_ID + wave.index as u32 {
            return Err(FaultKind::Illegal("m0 does not hold the geometry wave's ID".into()));
        }
        match message & 0xf {
            MESSAGE_GS_DONE => self.done |= 1 << wave.index,
            MESSAGE_GS => {
                for lane in lanes_of(wave.exec()) {
                    let streams = self.threads.get_mut(wave.index * wave.size + lane);
                    let streams = streams.ok_or_else(|| {
                        FaultKind::Illegal("a lane without a primitive emits".into())
                    })?;
                    let strips = &mut streams[usize::from(message >> STREAM_SHIFT & 3)];
                    let length = strips.pop().unwrap_or(0) + usize::from(message & EMIT != 0);
                    strips.push(length);
                    strips.extend((message & CUT != 0).then_some(0));
                }
            }
            _ => {
                return Err(FaultKind::Illegal(format!(
                    "a geometry shader sends message {message:#x}"
                )));
            }
        }
        Ok(())
    }

    fn end(&mut self, wave: &Wave) -> Result<(), FaultKind> {
        let has_primitives = wave.index * wave.size < self.threads.len();
        let fault = match (has_primitives, self.done >> wave.index & 1 != 0) {
            (true, false) => "a geometry wave ends without MSG_GS_DONE",
            (false, true) => "a wave without primitives sends MSG_GS_DONE",
            _ => return Ok(()),
        };
        Err(FaultKind::Illegal(fault.into()))
    }
}
