//! The fixed function's part in transform feedback. The shaders do the writing.
//!
//! Before NGG, the hardware counts what fits and tells each vertex wave where its vertices go. NGG
//! groups count for themselves, in the order of their launch: on GFX11 in registers of the global
//! data share under a lock, and from GFX12 on with an atomic in memory.

use wavec_isa::{Ds, Export, Generation, Op};

use crate::device::Device;
use crate::fault::{Fault, FaultKind};
use crate::registers::{
    RegisterFile, gds_strmout_dwords_written_0, ge_gs_ordered_id_base,
    spi_shader_pgm_rsrc2_vs as rsrc2, vgt_shader_stages_en, vgt_strmout_buffer_config,
    vgt_strmout_buffer_offset_0, vgt_strmout_buffer_size_0, vgt_strmout_config,
    vgt_strmout_vtx_stride_0,
};
use crate::stage::Stage;
use crate::wave::{Shader, Wave};

pub(super) const STREAMS: usize = 4;
const BUFFERS: u32 = 4;
/// From one buffer's registers to the next one's.
const REGISTERS_PER_BUFFER: u32 = 4;
const ORDERED_ID_MASK: u32 = 0xfff;
/// The bits of the configuration SGPR that say nothing to a shader.
const OTHER_CONFIG_BITS: u32 = 0x5400_a5a5;

/// The vertices that each stream has written in this draw.
#[derive(Default)]
pub(super) struct Streamout([u32; STREAMS]);

/// The buffers that take a stream's vertices.
fn buffers_of(registers: &RegisterFile, stream: usize) -> impl Iterator<Item = u32> + use<> {
    let is_on = registers.get(vgt_strmout_config::STREAMOUT_EN) >> stream & 1;
    let enabled = vgt_strmout_buffer_config::STREAM_0_BUFFER_EN.nibble(stream as u32);
    let mask = if is_on == 0 { 0 } else { registers.get(enabled) };
    (0..BUFFERS).filter(move |buffer| mask >> buffer & 1 != 0)
}

/// A buffer's size, stride and offset, in dwords.
fn extent(registers: &RegisterFile, buffer: u32) -> [u32; 3] {
    [
        vgt_strmout_buffer_size_0::REGISTER,
        vgt_strmout_vtx_stride_0::REGISTER,
        vgt_strmout_buffer_offset_0::REGISTER,
    ]
    .map(|first| registers.word(first.at(REGISTERS_PER_BUFFER * buffer)))
}

impl Streamout {
    pub fn is_on(registers: &RegisterFile) -> bool {
        registers.flag(vgt_shader_stages_en::NGG_WAVE_ID_EN)
            || (0..STREAMS).any(|stream| Self::takes(registers, stream))
    }

    pub fn takes(registers: &RegisterFile, stream: usize) -> bool {
        buffers_of(registers, stream).next().is_some()
    }

    /// Makes room for as many of a wave's primitives as fit all of the stream's buffers. Returns
    /// the SGPRs that say so, as far as the shader has enabled them.
    pub fn reserve(
        &mut self,
        registers: &mut RegisterFile,
        stream: usize,
        primitives: u32,
        corners: u32,
    ) -> Vec<u32> {
        let room = buffers_of(registers, stream).map(|buffer| {
            let [size, stride, offset] = extent(registers, buffer);
            size.saturating_sub(offset) / (stride * corners).max(1)
        });
        let vertices = room.min().map_or(0, |room| room.min(primitives) * corners);
        let before = self.0[stream];
        let mut sgprs = Vec::new();
        if registers.flag(rsrc2::SO_EN) {
            sgprs.extend([OTHER_CONFIG_BITS | vertices << 16 | (stream as u32) << 24, before]);
        }
        let enabled = registers.get(rsrc2::SO_BASE_EN);
        for buffer in (0..BUFFERS).filter(|buffer| enabled >> buffer & 1 != 0) {
            let [_, stride, offset] = extent(registers, buffer);
            sgprs.push(offset.wrapping_sub(before.wrapping_mul(stride)));
        }
        for buffer in buffers_of(registers, stream) {
            let [_, stride, offset] = extent(registers, buffer);
            let register = vgt_strmout_buffer_offset_0::REGISTER.at(REGISTERS_PER_BUFFER * buffer);
            registers.set_word(register, offset + vertices * stride);
        }
        self.0[stream] += vertices;
        sgprs
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    Awaited,
    Held,
    Over,
}

/// An NGG group's stage, with GFX11's counters.
struct OrderedGroup<'a> {
    exports: &'a mut dyn Stage,
    id: u32,
    turn: Turn,
    counters: [u32; BUFFERS as usize],
    /// What the group has added to each, whatever it gave back.
    requested: [u32; BUFFERS as usize],
}

impl Device {
    /// Runs an NGG group, and gives it its place in the order of launch if the registers say so.
    pub(super) fn run_ordered_group(
        &mut self,
        shader: &Shader,
        waves: &mut [Wave],
        exports: &mut dyn Stage,
    ) -> Result<(), Fault> {
        if !self.registers.flag(vgt_shader_stages_en::NGG_WAVE_ID_EN) {
            return self.core().run_workgroup(shader, waves, exports);
        }
        let id = match self.gpu.generation() {
            Generation::Gfx12 => self.registers.get(ge_gs_ordered_id_base::BASE),
            _ => self.ordered_id,
        };
        self.ordered_id = (id + 1) & ORDERED_ID_MASK;
        self.registers.set(ge_gs_ordered_id_base::BASE, self.ordered_id);
        waves.iter_mut().for_each(|wave| wave.sgprs[2] |= id);
        let first = gds_strmout_dwords_written_0::REGISTER;
        let counters = std::array::from_fn(|index| self.registers.word(first.at(index as u32)));
        let mut group =
            OrderedGroup { exports, id, turn: Turn::Awaited, counters, requested: [0; _] };
        self.core().run_workgroup(shader, waves, &mut group)?;
        if group.turn != Turn::Over && self.gpu.generation() < Generation::Gfx12 {
            let cause = "the draw would hang: a group does not pass the ordered count on";
            return Err(FaultKind::InvalidState(cause.into()).into());
        }
        self.registers.set_words(first, &group.counters);
        for (sum, own) in
            self.counters.tally.requested_capture_bytes.iter_mut().zip(group.requested)
        {
            *sum += u64::from(own);
        }
        Ok(())
    }
}

impl Stage for OrderedGroup<'_> {
    fn export(
        &mut self,
        wave: &Wave,
        export: &Export,
        sources: [usize; 4],
    ) -> Result<(), FaultKind> {
        self.exports.export(wave, export, sources)
    }

    fn send_message(&mut self, wave: &Wave, message: u16) -> Result<(), FaultKind> {
        self.exports.send_message(wave, message)
    }

    fn end(&mut self, wave: &Wave) -> Result<(), FaultKind> {
        self.exports.end(wave)
    }

    fn count(&mut self, wave: &Wave, op: Op, fields: Ds, data: u32) -> Result<u32, FaultKind> {
        if op == Op::ds_ordered_count {
            if wave.m0() & ORDERED_ID_MASK != self.id {
                return Err(FaultKind::Illegal("m0 does not hold the group's ordered ID".into()));
            }
            self.turn = match (self.turn, fields.offset0 >> 8 & 3) {
                (Turn::Awaited, 0) => Turn::Held,
                (Turn::Awaited | Turn::Held, 3) => Turn::Over,
                _ => return Err(FaultKind::Illegal("an ordered count out of turn".into())),
            };
            return Ok(0);
        }
        let counter = self.counters.get_mut(usize::from(fields.offset0 / 4));
        let counter = counter.ok_or_else(|| FaultKind::Unsupported("a query counter".into()))?;
        let change = match op {
            Op::ds_sub_gs_reg_rtn => data.wrapping_neg(),
            _ if self.turn == Turn::Held => {
                self.requested[usize::from(fields.offset0 / 4)] = data;
                data
            }
            _ => return Err(FaultKind::Hazard("a group takes room in a buffer out of turn")),
        };
        Ok(std::mem::replace(counter, counter.wrapping_add(change)))
    }
}
