//! The local data share.

use std::ops::Range;

use wavec_isa::{Access, Atomic, Ds, Fields, Generation, Inst, MemoryOp, Op, Quirk};

use super::{collect, deliver, memory_op, number, whole};
use crate::atomic;
use crate::coherence::Port;
use crate::fault::FaultKind;
use crate::scoreboard::{Event, Scoreboard};
use crate::stage::Stage;
use crate::valu::cross_lane::gather;
use crate::wave::{Junk, LANES, Wave, index_of, lanes_in_order, lanes_of};

/// The LDS of one workgroup.
#[derive(Default)]
pub(crate) struct Lds {
    bytes: Vec<u8>,
    /// For each dword, the stamp of the last store to it.
    stamps: Vec<u32>,
}

impl Lds {
    pub fn reset(&mut self, size: u32, junk: &mut Junk) {
        self.bytes.resize(size as usize, 0);
        self.stamps.resize(size as usize / 4, 0);
        for word in self.bytes.as_chunks_mut().0 {
            *word = junk.next().to_le_bytes();
        }
    }

    #[inline]
    fn span(&self, address: u32, size: usize) -> Result<Range<usize>, FaultKind> {
        let (start, limit) = (address as usize, self.bytes.len());
        if start + size > limit {
            return Err(FaultKind::OutsideLds { address, size: limit as u32 });
        }
        Ok(start..start + size)
    }

    #[inline]
    pub(super) fn load(&self, address: u32, size: usize, port: &Port) -> Result<&[u8], FaultKind> {
        let span = self.span(address, size)?;
        let stamps = &self.stamps[span.start / 4..span.end.div_ceil(4)];
        if port.ordering.checked && port.ordering.meets_unfinished(stamps, port.wave) {
            return Err(FaultKind::UnfinishedStore { space: "LDS", address: address.into() });
        }
        Ok(&self.bytes[span])
    }

    #[inline]
    pub(crate) fn written(
        &mut self,
        address: u32,
        size: usize,
        port: &Port,
    ) -> Result<&mut [u8], FaultKind> {
        let span = self.span(address, size)?;
        self.stamps[span.start / 4..span.end.div_ceil(4)].fill(port.stamp);
        Ok(&mut self.bytes[span])
    }
}

pub(crate) fn execute(
    inst: &Inst,
    wave: &mut Wave,
    lds: &mut Lds,
    port: &Port,
) -> Result<(), FaultKind> {
    let fields = if let Fields::Ds(fields) = inst.fields { fields } else { Ds::default() };
    let (destination, exec) = (index_of(inst.defs[0]), wave.exec());
    let register = |index: usize| &wave.vgprs[index_of(inst.srcs[index])];
    // From GFX10 to GFX11 each half of a wave64 permutes on its own.
    let generation = wave.target.generation();
    let is_split = (Generation::Gfx10..Generation::Gfx12).contains(&generation);
    let reach = if is_split { 31 } else { wave.size - 1 };
    let addressed = |lane: usize| {
        lane & !reach | (register(0)[lane].wrapping_add(fields.offset0.into()) as usize / 4) & reach
    };
    let values = match inst.op {
        Op::ds_nop => return Ok(()),
        Op::ds_bvh_stack_rtn_b32 => return crate::rays::step_stack(inst, wave, lds, port),
        Op::ds_swizzle_b32 => {
            let pattern = match usize::from(fields.offset0) {
                // The rotations and the FFT pattern came with GFX8.
                pattern @ 0x8000.. if generation < Generation::Gfx8 => pattern & 0x80ff,
                pattern => pattern,
            };
            let from = |lane: usize| Some(lane & 32 | swizzle(pattern, lane & 31));
            gather(wave, register(0), false, from).0
        }
        Op::ds_bpermute_b32 | Op::ds_bpermute_fi_b32 => {
            let fetch_inactive = inst.op == Op::ds_bpermute_fi_b32;
            gather(wave, register(1), fetch_inactive, |lane| Some(addressed(lane))).0
        }
        Op::ds_permute_b32 => {
            let mut values = [0; LANES];
            lanes_of(exec).for_each(|lane| values[addressed(lane)] = register(1)[lane]);
            values
        }
        Op::ds_append | Op::ds_consume => {
            let atomic = if inst.op == Op::ds_append { Atomic::Add } else { Atomic::Sub };
            let cell = lds.written(fields.offset0.into(), 4, port)?;
            [atomic::apply(atomic, cell, [exec.count_ones().into(), 0]) as u32; LANES]
        }
        _ => return access(inst, fields, memory_op(inst)?, wave, lds, port),
    };
    wave.write_lanes(destination, &values, exec)
}

/// An instruction of the global data share, of which only GFX11's counters are simulated.
pub(crate) fn count(
    inst: &Inst,
    wave: &mut Wave,
    scoreboard: &Scoreboard,
    stage: &mut dyn Stage,
) -> Result<(), FaultKind> {
    let is_counter =
        matches!(inst.op, Op::ds_ordered_count | Op::ds_add_gs_reg_rtn | Op::ds_sub_gs_reg_rtn);
    let (Fields::Ds(fields), true, true) =
        (inst.fields, is_counter, wave.target.generation() >= Generation::Gfx11)
    else {
        return Err(FaultKind::Unsupported("the global data share".into()));
    };
    if inst.op == Op::ds_ordered_count && scoreboard.has_pending(Event::Gds) {
        return Err(FaultKind::Hazard("an ordered count overtakes the update of a counter"));
    }
    let source = index_of(inst.srcs[usize::from(inst.op != Op::ds_ordered_count)]);
    let first = lanes_of(wave.exec()).next();
    let data = first.map_or(0, |lane| wave.vgprs[source][lane]);
    let old = stage.count(wave, inst.op, fields, data)?;
    wave.write_lanes(index_of(inst.defs[0]), &[old; LANES], first.map_or(0, |lane| 1 << lane))
}

/// The lane of its group of 32 that `lane` reads.
fn swizzle(pattern: usize, lane: usize) -> usize {
    let (low, middle, high) = (pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31);
    match pattern {
        0xe000.. => usize::from((lane as u8).reverse_bits() >> 3) >> low.count_ones() | lane & low,
        0xc000.. => {
            let rotated = if high & 1 == 0 { lane + middle } else { lane + 32 - middle };
            lane & low | rotated & !low & 31
        }
        0x8000.. => lane & !3 | pattern >> (2 * (lane & 3)) & 3,
        _ => (lane & low | middle) ^ high,
    }
}

fn access(
    inst: &Inst,
    fields: Ds,
    op: MemoryOp,
    wave: &mut Wave,
    lds: &mut Lds,
    port: &Port,
) -> Result<(), FaultKind> {
    let size = usize::from(op.bytes);
    let pair = [fields.offset0, fields.offset1.into()]
        .map(|steps| u32::from(steps) * u32::from(op.pair_stride));
    let offsets = if op.pair_stride == 0 { &[fields.offset0.into()][..] } else { &pair };
    let is_checked = wave.target.generation() <= Generation::Gfx10
        && wave.target.generation() != Generation::Gfx9
        || port.ordering.checked && !port.ordering.unfinished.is_empty();
    if op.access == Access::Load && whole::is_whole(op) && inst.srcs[0].is_vgpr() && !is_checked {
        let parts = [0, 1].map(|index| {
            (index_of(inst.defs[0]) + index * size / 4, offsets[index % offsets.len()])
        });
        if whole::load_lds(
            &lds.bytes,
            wave.vgprs[index_of(inst.srcs[0])],
            &parts[..offsets.len()],
            size,
            wave,
        ) {
            return Ok(());
        }
    }
    for lane in lanes_in_order(wave.exec(), port.reverse) {
        let base = match inst.srcs[0].is_vgpr() {
            true => wave.vgprs[index_of(inst.srcs[0])][lane],
            false => (wave.m0() & 0xffff) + 4 * lane as u32,
        };
        let mut old = [0; 2];
        for (index, offset) in offsets.iter().enumerate() {
            let address = base.wrapping_add(*offset);
            if wave.target.generation() <= Generation::Gfx10 {
                lds.span(address, size)?;
                check_address(base, address, size, wave)?;
            }
            match op.access {
                Access::Load => {
                    let vgpr = index_of(inst.defs[0]) + index * size / 4;
                    deliver(wave, vgpr, lane, op, lds.load(address, size, port)?);
                }
                Access::Store => {
                    let bytes = collect(wave, inst.srcs[1 + index], lane, op);
                    lds.written(address, size, port)?.copy_from_slice(&bytes[..size]);
                }
                Access::Atomic(atomic) => {
                    let operands = operands(inst, wave, lane, atomic, size, index);
                    old[index] = atomic::apply(atomic, lds.written(address, size, port)?, operands);
                }
            }
        }
        if op.access != Access::Load && !inst.defs[0].is_none() {
            for (index, old) in old[..offsets.len()].iter().enumerate() {
                let vgpr = index_of(inst.defs[0]) + index * size / 4;
                deliver(wave, vgpr, lane, op, &old.to_le_bytes()[..size]);
            }
        }
    }
    Ok(())
}

/// What the older generations ask of an address within the allocation.
fn check_address(base: u32, address: u32, size: usize, wave: &Wave) -> Result<(), FaultKind> {
    let gpu = wave.target.gpu;
    let needs_alignment = gpu.generation() < Generation::Gfx9
        || wave.wgp_mode && size > 4 && gpu.has_quirk(Quirk::LdsMisalignedInWgpMode);
    let hazard = if needs_alignment && !(address as usize).is_multiple_of(size.next_power_of_two())
    {
        "a misaligned LDS access"
    } else if gpu.has_quirk(Quirk::LdsNeedsM0Limit) && address + size as u32 > wave.m0() & 0x1_ffff
    {
        "an LDS access beyond the limit in m0"
    } else if gpu.has_quirk(Quirk::LdsNegativeBaseOutOfRange) && (base as i32) < 0 {
        "an LDS access with a negative base"
    } else {
        return Ok(());
    };
    Err(FaultKind::Hazard(hazard))
}

/// The operands of an atomic at the instruction's address number `index`.
fn operands(
    inst: &Inst,
    wave: &Wave,
    lane: usize,
    atomic: Atomic,
    size: usize,
    index: usize,
) -> [u64; 2] {
    let [first, second] = [inst.srcs[1], inst.srcs[2]]
        .map(|data| if data.is_vgpr() { number(wave, index_of(data), lane, size) } else { 0 });
    let compares_first = matches!(atomic, Atomic::CompareSwap | Atomic::FloatCompareSwap)
        && wave.target.generation() < Generation::Gfx11;
    if compares_first || index == 1 { [second, first] } else { [first, second] }
}
