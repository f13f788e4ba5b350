//! Memory behind a buffer descriptor.

use wavec_isa::descriptor::{BoundsCheck, BufferDescriptor};
use wavec_isa::format::{Format, Swizzle};
use wavec_isa::{Access, Buffer, Fields, Half, Inst, InstFormat, MemoryOp, Op};

use super::{MAX_BYTES, atomic_operands, collect, deliver, memory_op, return_old};
use crate::coherence::{Cache, Port};
use crate::fault::FaultKind;
use crate::texture::codec;
use crate::wave::{Wave, index_of, lanes_in_order};

/// What the lanes of one instruction share.
struct Addressing<'a> {
    inst: &'a Inst,
    op: MemoryOp,
    buffer: BufferDescriptor,
    fields: Buffer,
    scalar_offset: u64,
}

/// A lane's record, and its byte offset in that.
#[derive(Clone, Copy)]
struct Position {
    index: u64,
    offset: u32,
}

/// Returns the number of lanes that were out of range.
pub(crate) fn execute(inst: &Inst, wave: &mut Wave, port: &mut Port) -> Result<u64, FaultKind> {
    match inst.op {
        Op::buffer_gl0_inv | Op::buffer_wbinvl1 | Op::buffer_wbinvl1_vol => {
            *port.cache = Cache::default();
            return Ok(0);
        }
        Op::buffer_gl1_inv => return Ok(0),
        _ => {}
    }
    let op = memory_op(inst)?;
    let fields = if let Fields::Buffer(fields) = inst.fields { fields } else { Buffer::default() };
    if fields.lds {
        return Err(FaultKind::Unsupported("a load into LDS".into()));
    }
    let generation = wave.target.generation();
    let mut buffer = BufferDescriptor::decode(generation, wave.descriptor(inst.srcs[0]));
    if inst.op.info().format == InstFormat::Mtbuf && buffer.format.is_some() {
        let format = Format::from_buffer_code(generation, fields.format.into())
            .ok_or_else(|| FaultKind::Illegal(format!("buffer format {}", fields.format)))?;
        (buffer.format, buffer.swizzle) = (Some(format), Swizzle::first(format.data.channels()));
    }
    let scalar_offset = wave.scalar(inst.srcs[2]).into();
    let addressing = Addressing { inst, op, buffer, fields, scalar_offset };
    let mut out_of_range = 0;
    for lane in lanes_in_order(wave.exec(), port.reverse) {
        let in_range = match op.components {
            0 => addressing.untyped(wave, lane, port)?,
            _ => addressing.formatted(wave, lane, port)?,
        };
        out_of_range += u64::from(!in_range);
        if fields.tfe && op.access == Access::Load {
            let status = index_of(inst.defs[0]) + inst.def_dwords(0, wave.target) as usize - 1;
            wave.vgprs[status][lane] = 0;
        }
    }
    Ok(out_of_range)
}

impl Addressing<'_> {
    #[inline]
    fn position(&self, wave: &Wave, lane: usize) -> Position {
        let Buffer { idxen, offen, offset, .. } = self.fields;
        let first = index_of(self.inst.srcs[1]);
        let index = if idxen { wave.vgprs[first][lane] } else { 0 };
        let own = if offen { wave.vgprs[first + usize::from(idxen)][lane] } else { 0 };
        let added = if self.buffer.add_lane { lane as u64 } else { 0 };
        Position { index: u64::from(index) + added, offset: own.wrapping_add(offset) }
    }

    /// The address of `size` bytes that start `skip` bytes after `position`, if they are in range.
    #[inline]
    fn address(&self, position: Position, skip: usize, size: usize) -> Option<u64> {
        let buffer = &self.buffer;
        let (index, offset) =
            (position.index, u64::from(position.offset.wrapping_add(skip as u32)));
        let (stride, records) = (u64::from(buffer.stride), u64::from(buffer.records));
        let in_buffer = self.scalar_offset
            + match buffer.swizzle_element_bytes.map(u64::from) {
                None => index * stride + offset,
                Some(element) => {
                    let group = u64::from(buffer.index_stride);
                    (index / group * stride + offset / element * element) * group
                        + index % group * element
                        + offset % element
                }
            };
        let in_range = match buffer.bounds_check {
            BoundsCheck::IndexAndOffset => index < records && offset < stride,
            BoundsCheck::Index => index < records,
            BoundsCheck::Empty => records != 0,
            BoundsCheck::Bytes => in_buffer + size as u64 <= records,
        };
        (in_range && buffer.format.is_some()).then(|| buffer.address.wrapping_add(in_buffer))
    }

    /// Returns whether the lane's first dword was in range. Each dword is checked by itself.
    #[inline]
    fn untyped(&self, wave: &mut Wave, lane: usize, port: &mut Port) -> Result<bool, FaultKind> {
        let (inst, op, size) = (self.inst, self.op, usize::from(self.op.bytes));
        let position = self.position(wave, lane);
        if let Access::Atomic(atomic) = op.access {
            let address = self.address(position, 0, size);
            let operands = atomic_operands(wave, inst.srcs[3], lane, atomic, size);
            let old =
                address.map_or(Ok(0), |address| port.atomic(atomic, address, size, operands))?;
            return_old(inst, wave, lane, op, old);
            return Ok(address.is_some());
        }

        let loads = op.access == Access::Load;
        let mut bytes = if loads { [0; MAX_BYTES] } else { collect(wave, inst.srcs[3], lane, op) };
        let is_linear = self.buffer.bounds_check == BoundsCheck::Bytes
            && self.buffer.swizzle_element_bytes.is_none();
        let whole = self.address(position, 0, size).filter(|_| is_linear);
        let piece_size = if whole.is_some() { size } else { size.min(4) };
        let mut in_range = false;
        for (index, piece) in bytes[..size].chunks_mut(piece_size).enumerate() {
            if let Some(address) = whole.or_else(|| self.address(position, 4 * index, piece_size)) {
                in_range |= index == 0;
                match loads {
                    true => piece.copy_from_slice(port.load(address, piece_size)?),
                    false => port.store(address, piece)?,
                }
            }
        }
        if loads {
            deliver(wave, index_of(inst.defs[0]), lane, op, &bytes[..size]);
        }
        Ok(in_range)
    }

    /// Returns whether the lane's element was in range.
    fn formatted(&self, wave: &mut Wave, lane: usize, port: &mut Port) -> Result<bool, FaultKind> {
        let (op, buffer) = (self.op, &self.buffer);
        let position = self.position(wave, lane);
        let element = buffer.format.and_then(|format| {
            self.address(position, 0, format.bytes()).map(|address| (format, address))
        });
        let narrow = |value| buffer.format.map_or(0, |format| codec::to_16_bits(format, value));
        // Where each component lies: its VGPR after the first, and for a half its lowest bit.
        let places = (0..usize::from(op.components)).map(|component| match op.half {
            None => (component, None),
            Some(Half::Low) => (component / 2, Some(16 * (component % 2))),
            Some(Half::High) => (0, Some(16)),
        });

        if op.access == Access::Load {
            let channels = match element {
                Some((format, address)) => {
                    codec::decode(format, port.load(address, format.bytes())?)
                }
                None => [0; 4],
            };
            let values = buffer.swizzle.apply(channels, buffer.format.map_or(0, Format::one));
            for ((vgpr, shift), value) in places.zip(values) {
                let word = &mut wave.vgprs[index_of(self.inst.defs[0]) + vgpr][lane];
                *word = shift.map_or(value, |shift| {
                    *word & !(0xffff << shift) | u32::from(narrow(value)) << shift
                });
            }
        } else if let Some((format, address)) = element {
            let mut values = [0; 4];
            for ((vgpr, shift), value) in places.zip(&mut values) {
                let word = wave.vgprs[index_of(self.inst.srcs[3]) + vgpr][lane];
                *value =
                    shift.map_or(word, |shift| codec::from_16_bits(format, (word >> shift) as u16));
            }
            let bytes = &mut [0; MAX_BYTES][..format.bytes()];
            codec::encode(format, buffer.swizzle.invert(values), bytes);
            port.store(address, bytes)?;
        }
        Ok(element.is_some())
    }
}
