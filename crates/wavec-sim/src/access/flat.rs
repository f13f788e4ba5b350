//! Global, scratch and flat memory.

use wavec_isa::{Access, Fields, Flat, Inst, InstFormat, MemoryOp, Op};

use super::lds::Lds;
use super::scratch::Scratch;
use super::whole::{self, Addresses};
use super::{MAX_BYTES, atomic_operands, collect, deliver, memory_op, number, return_old};
use crate::atomic;
use crate::coherence::{Cache, Port};
use crate::device::Tally;
use crate::fault::FaultKind;
use crate::wave::{PRIVATE_APERTURE, SHARED_APERTURE, Wave, index_of, lanes_in_order};

/// Where one lane's access goes.
enum Place {
    Memory(u64),
    Lds(u32),
    Scratch(i64),
}

fn place(inst: &Inst, offset: i64, wave: &Wave, lane: usize) -> Place {
    let [vector, scalar, ..] = inst.srcs;
    let dword = || wave.vgprs[index_of(vector)][lane];
    let format = inst.op.info().format;
    if format == InstFormat::Scratch {
        let base = if vector.is_vgpr() { dword() } else { 0 }.wrapping_add(wave.scalar(scalar));
        return Place::Scratch(i64::from(base as i32) + offset);
    }
    let address = match (vector.is_vgpr(), scalar.is_none()) {
        (true, true) => number(wave, index_of(vector), lane, 8),
        (true, false) => wave.pair(index_of(scalar)).wrapping_add(dword().into()),
        (false, _) => wave.pair(index_of(scalar)).wrapping_add(4 * lane as u64),
    };
    let address = address.wrapping_add_signed(offset);
    match (format, address & !0xffff_ffff) {
        (InstFormat::Flat, SHARED_APERTURE) => Place::Lds(address as u32),
        (InstFormat::Flat, PRIVATE_APERTURE) => Place::Scratch((address as u32).into()),
        _ => Place::Memory(address),
    }
}

/// Those of a `global_*` instruction, without its offset.
fn global_addresses(inst: &Inst, wave: &Wave) -> Option<Addresses> {
    let [vector, scalar, ..] = inst.srcs;
    let vgprs = (inst.op.info().format == InstFormat::Global && vector.is_vgpr())
        .then(|| &wave.vgprs[index_of(vector)..])?;
    match scalar.is_none() {
        true => whole::of_pairs(&vgprs[0], &vgprs[1], wave.exec()),
        false => Some(Addresses {
            base: wave.pair(index_of(scalar)),
            offsets: vgprs[0],
            limit: u64::MAX,
        }),
    }
}

/// Whether the address of any active lane is in LDS.
pub(crate) fn reaches_lds(inst: &Inst, wave: &Wave) -> bool {
    lanes_in_order(wave.exec(), false)
        .any(|lane| matches!(place(inst, 0, wave, lane), Place::Lds(_)))
}

/// GFX12's groups take room in the buffers of transform feedback with a counter of 8 bytes for each.
#[inline]
pub(crate) fn count_ordered_adds(inst: &Inst, wave: &Wave, tally: &mut Tally) {
    let (Op::global_atomic_ordered_add_b64, Fields::Flat(fields)) = (inst.op, &inst.fields) else {
        return;
    };
    for lane in lanes_in_order(wave.exec(), false) {
        if let Place::Memory(address) = place(inst, fields.offset.into(), wave, lane) {
            let bytes = number(wave, index_of(inst.srcs[2]), lane, 8) >> 32;
            tally.requested_capture_bytes[address as usize / 8 % 4] += bytes;
        }
    }
}

pub(crate) fn execute(
    inst: &Inst,
    wave: &mut Wave,
    port: &mut Port,
    lds: &mut Lds,
    scratch: &mut Scratch,
) -> Result<(), FaultKind> {
    if matches!(inst.op, Op::global_inv | Op::global_wb | Op::global_wbinv) {
        if inst.op != Op::global_wb && port.bypass {
            *port.cache = Cache::default();
        }
        return Ok(());
    }
    let op = memory_op(inst)?;
    let fields = if let Fields::Flat(fields) = inst.fields { fields } else { Flat::default() };
    if fields.lds {
        return Err(FaultKind::Unsupported("a load into LDS".into()));
    }
    let (size, destination, data) = (usize::from(op.bytes), index_of(inst.defs[0]), inst.srcs[2]);
    if let Some(mut addresses) = global_addresses(inst, wave).filter(|_| whole::is_whole(op)) {
        addresses.base = addresses.base.wrapping_add_signed(fields.offset.into());
        let vgpr = if op.access == Access::Load { destination } else { index_of(data) };
        if whole::access(op, &addresses, vgpr, wave, port)? {
            return Ok(());
        }
    }
    let mut scratch_base = None;
    for lane in lanes_in_order(wave.exec(), port.reverse) {
        match (place(inst, fields.offset.into(), wave, lane), op.access) {
            (Place::Memory(address), Access::Load) => {
                deliver(wave, destination, lane, op, port.load(address, size)?);
            }
            (Place::Memory(address), Access::Store) => {
                port.store(address, &collect(wave, data, lane, op)[..size])?;
            }
            (Place::Memory(address), Access::Atomic(atomic)) => {
                let operands = atomic_operands(wave, data, lane, atomic, size);
                return_old(inst, wave, lane, op, port.atomic(atomic, address, size, operands)?);
            }
            (Place::Lds(address), Access::Load) => {
                deliver(wave, destination, lane, op, lds.load(address, size, port)?);
            }
            (Place::Lds(address), Access::Store) => {
                let bytes = collect(wave, data, lane, op);
                lds.written(address, size, port)?.copy_from_slice(&bytes[..size]);
            }
            (Place::Lds(address), Access::Atomic(atomic)) => {
                let operands = atomic_operands(wave, data, lane, atomic, size);
                let old = atomic::apply(atomic, lds.written(address, size, port)?, operands);
                return_old(inst, wave, lane, op, old);
            }
            (Place::Scratch(offset), _) => {
                scratch.check(offset, size, wave)?;
                let base = match scratch_base {
                    Some(base) => base,
                    None => *scratch_base.insert(scratch.flat_base(wave, port)?),
                };
                access_scratch(inst, op, wave, lane, port, base, offset as usize)?;
            }
        }
    }
    Ok(())
}

/// The lanes' dwords are interleaved, so an access is split wherever a dword ends.
fn access_scratch(
    inst: &Inst,
    op: MemoryOp,
    wave: &mut Wave,
    lane: usize,
    port: &mut Port,
    base: u64,
    offset: usize,
) -> Result<(), FaultKind> {
    let size = usize::from(op.bytes);
    let mut bytes = match op.access {
        Access::Load => [0; MAX_BYTES],
        Access::Store => collect(wave, inst.srcs[2], lane, op),
        Access::Atomic(_) => return Err(FaultKind::Illegal("an atomic on scratch".into())),
    };
    let mut done = 0;
    while done < size {
        let at = offset + done;
        let address = base + ((at / 4 * wave.size + lane) * 4 + at % 4) as u64;
        let piece = &mut bytes[done..size.min(done + 4 - at % 4)];
        match op.access {
            Access::Load => piece.copy_from_slice(port.load(address, piece.len())?),
            _ => port.store(address, piece)?,
        }
        done += piece.len();
    }
    if op.access == Access::Load {
        deliver(wave, index_of(inst.defs[0]), lane, op, &bytes[..size]);
    }
    Ok(())
}
