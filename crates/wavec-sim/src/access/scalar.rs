//! Scalar loads.

use wavec_isa::descriptor::BufferDescriptor;
use wavec_isa::{Access, Fields, Inst, Op, OperandType, Quirk};

use super::memory_op;
use crate::bus::Bus;
use crate::coherence::Cache;
use crate::fault::FaultKind;
use crate::memory::PAGE;
use crate::scoreboard::Scoreboard;
use crate::valu::extend;
use crate::wave::{Junk, Wave, index_of};

/// The way of one scalar instruction to memory.
pub(crate) struct ScalarPort<'a> {
    pub memory: Bus<'a>,
    pub cache: &'a mut Cache,
    pub scoreboard: &'a Scoreboard,
    /// The newest stamp when the scalar cache was last clean.
    pub clean: &'a mut u32,
    pub now: u32,
    pub checked: bool,
    pub bypass: bool,
    /// The driver maps a page after each buffer, as RADV does.
    pub buffers_are_padded: bool,
    pub missed: bool,
    pub out_of_range: &'a mut u64,
}

impl ScalarPort<'_> {
    fn load(&mut self, address: u64) -> Result<u32, FaultKind> {
        let (bytes, stamps) = self.memory.load(address, 4, self.now)?;
        self.missed |= self.cache.look_up(address, self.now).is_none() || self.bypass;
        let is_stale = |&stamp: &u32| match self.bypass {
            true => self.scoreboard.unfinished_stores().any(|own| own == stamp),
            false => stamp > *self.clean,
        };
        if self.checked && stamps.iter().any(is_stale) {
            return Err(FaultKind::StaleScalarCache(address));
        }
        Ok(u32::from_le_bytes(bytes.as_chunks().0[0]))
    }
}

pub(crate) fn execute(
    inst: &Inst,
    wave: &mut Wave,
    port: &mut ScalarPort,
) -> Result<(), FaultKind> {
    let destination = index_of(inst.defs[0]);
    match inst.op {
        Op::s_dcache_inv | Op::s_dcache_inv_vol => {
            // A store that is still in flight may land after the next fill.
            let unfinished = port.scoreboard.unfinished_stores().min();
            *port.clean = unfinished.map_or(port.now, |stamp| stamp - 1);
            *port.cache = Cache::default();
        }
        Op::s_gl1_inv | Op::s_dcache_wb | Op::s_atc_probe | Op::s_atc_probe_buffer => {}
        op if op.name().contains("_prefetch_") => {}
        Op::s_memtime | Op::s_memrealtime => wave.set_pair(destination, port.scoreboard.clock),
        Op::s_get_waveid_in_workgroup => wave.set_sgpr(destination, wave.index as u32),
        _ => load(inst, wave, port)?,
    }
    Ok(())
}

fn load(inst: &Inst, wave: &mut Wave, port: &mut ScalarPort) -> Result<(), FaultKind> {
    let op = memory_op(inst)?;
    let (Access::Load, Fields::Smem(fields)) = (op.access, inst.fields) else {
        return Err(FaultKind::Unsupported(inst.op.to_string()));
    };
    let aligned = -i64::from(op.bytes.min(4));
    let offset =
        (i64::from(fields.offset) & aligned) + (i64::from(wave.scalar(inst.srcs[1])) & aligned);
    let (base, size) = if inst.op.info().srcs[0] == OperandType::B128 {
        let buffer =
            BufferDescriptor::decode(wave.target.generation(), wave.descriptor(inst.srcs[0]));
        (buffer.address, Some(u64::from(buffer.records) * u64::from(buffer.stride.max(1))))
    } else {
        (wave.pair(index_of(inst.srcs[0])), None)
    };
    let start = (base & aligned as u64).wrapping_add_signed(offset);
    let first = start & !3;
    if size.is_some_and(|size| offset as u64 >= size) {
        *port.out_of_range += 1;
    }
    let gpu = wave.target.gpu;
    let touches_all = !port.buffers_are_padded
        && (gpu.has_quirk(Quirk::ScalarLoadIgnoresRange)
            || gpu.has_quirk(Quirk::ScalarLoadOverrunsRange) && Some(offset as u64) < size);
    for index in 0..u64::from(op.bytes.div_ceil(4)) {
        let address = first.wrapping_add(4 * index);
        let in_range = size.is_none_or(|size| (offset as u64).saturating_add(4 * index) < size);
        if !in_range && touches_all && port.memory.read(address, 4).is_err() {
            return Err(FaultKind::Hazard(
                "a scalar load passes the end of its buffer into unmapped memory",
            ));
        }
        let value = match if in_range { port.load(address) } else { Ok(0) } {
            // Compilers round a load up to the next size where that stays within the page.
            Err(FaultKind::Unmapped(_)) if index > 0 && address / PAGE == first / PAGE => {
                Junk(address as u32).next()
            }
            other => other?,
        };
        let bits = 8 * u32::from(op.bytes.min(4));
        let part = extend(u64::from(value) >> (8 * (start & 3)), bits, op.signed);
        wave.set_sgpr(index_of(inst.defs[0]) + index as usize, part as u32);
    }
    Ok(())
}
