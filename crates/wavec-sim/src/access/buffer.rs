//! Memory behind a buffer descriptor.

use wavec_isa::descriptor::{BoundsCheck, BufferDescriptor, BufferFields};
use wavec_isa::format::{Format, Swizzle};
use wavec_isa::{Access, Buffer, Fields, Generation, Half, Inst, InstFormat, MemoryOp, Op, Quirk};

use super::scratch::Scratch;
use super::whole::{self, Addresses};
use super::{MAX_BYTES, atomic_operands, collect, deliver, memory_op, number, return_old};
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
    /// How much of it the range check sees.
    checked_offset: u64,
    /// The hardware drops the address bits below this.
    alignment: u64,
}

/// A lane's record, and its byte offset in that.
#[derive(Clone, Copy)]
struct Position {
    index: u64,
    offset: u32,
    /// What `addr64` adds.
    address: u64,
}

/// Returns the number of lanes that were out of range.
pub(crate) fn execute(
    inst: &Inst,
    wave: &mut Wave,
    port: &mut Port,
    scratch: &mut Scratch,
) -> Result<u64, FaultKind> {
    match inst.op {
        Op::buffer_gl0_inv
        | Op::buffer_wbinvl1
        | Op::buffer_wbinvl1_vol
        | Op::buffer_wbinvl1_sc => {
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
    // From GFX11 on only an indexed access is swizzled. ACO's constant data depends on that.
    if generation >= Generation::Gfx11 && !fields.idxen && !buffer.add_lane {
        buffer.swizzle_element_bytes = None;
    }
    let scalar_offset = wave.scalar(inst.srcs[2]).into();
    let mut addressing = Addressing {
        inst,
        op,
        buffer,
        fields,
        scalar_offset,
        checked_offset: scalar_offset,
        alignment: 1,
    };
    if generation < Generation::Gfx10 {
        addressing.apply_gcn_rules(wave)?;
    }
    let is_scratch = scratch.is_buffer(generation)
        && buffer.add_lane
        && buffer.stride == 0
        && buffer.records == u32::MAX;
    if let Some(addresses) = addressing.linear(wave).filter(|_| !is_scratch) {
        let vgpr = index_of(if op.access == Access::Load { inst.defs[0] } else { inst.srcs[3] });
        if whole::access(op, &addresses, vgpr, wave, port)? {
            return Ok(0);
        }
    }
    let start = buffer.address.wrapping_add(scalar_offset);
    let origin = (is_scratch && wave.exec() != 0).then(|| scratch.buffer_origin(start, wave, port));
    let origin = origin.transpose()?;
    let mut out_of_range = 0;
    for lane in lanes_in_order(wave.exec(), port.reverse) {
        if let Some(origin) = origin {
            let offset = i64::from(addressing.position(wave, lane).offset);
            scratch.check(origin + offset, op.bytes.into(), wave)?;
        }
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
    /// What differs before GFX10.
    fn apply_gcn_rules(&mut self, wave: &Wave) -> Result<(), FaultKind> {
        let (generation, buffer) = (wave.target.generation(), &mut self.buffer);
        let is_untyped = self.op.components == 0;
        // An untyped access asks only whether there is a data format, whatever the number format;
        // and not even that with the lane as its index.
        let is_bound =
            BufferFields::of(generation).format.get(wave.descriptor(self.inst.srcs[0])) != 0;
        if is_untyped && (is_bound || generation >= Generation::Gfx8 && buffer.add_lane) {
            buffer.format = BufferDescriptor::raw(0, 0).format;
        }
        if generation == Generation::Gfx9 && !self.fields.idxen && !buffer.add_lane {
            buffer.bounds_check = BoundsCheck::Bytes;
        }
        if wave.target.gpu.has_quirk(Quirk::BufferScalarOffsetUnchecked) {
            self.checked_offset = 0;
        }
        if generation == Generation::Gfx6 && is_untyped {
            self.alignment = self.op.bytes.min(4).into();
        }
        let is_too_wide = |element: u32| u32::from(self.op.bytes) > element;
        if generation <= Generation::Gfx8 && buffer.swizzle_element_bytes.is_some_and(is_too_wide) {
            return Err(FaultKind::Hazard("an access is wider than its buffer's swizzle element"));
        }
        Ok(())
    }

    /// The addresses of a plain access of whole dwords.
    #[inline]
    fn linear(&self, wave: &Wave) -> Option<Addresses> {
        let (Buffer { idxen, offen, offset, addr64, tfe, .. }, buffer) =
            (self.fields, &self.buffer);
        let is_plain = whole::is_whole(self.op)
            && !(idxen || addr64 || tfe || buffer.add_lane)
            && self.alignment == 1
            && buffer.format.is_some()
            && buffer.bounds_check == BoundsCheck::Bytes
            && buffer.swizzle_element_bytes.is_none();
        is_plain.then(|| Addresses {
            base: buffer.address.wrapping_add(self.scalar_offset),
            offsets: if offen {
                wave.vgprs[index_of(self.inst.srcs[1])].map(|own| own.wrapping_add(offset))
            } else {
                [offset; _]
            },
            limit: u64::from(buffer.records).saturating_sub(self.checked_offset),
        })
    }

    #[inline]
    fn position(&self, wave: &Wave, lane: usize) -> Position {
        let Buffer { idxen, offen, offset, .. } = self.fields;
        let first = index_of(self.inst.srcs[1]);
        let index = if idxen { wave.vgprs[first][lane] } else { 0 };
        let own = if offen { wave.vgprs[first + usize::from(idxen)][lane] } else { 0 };
        let address = if self.fields.addr64 { number(wave, first, lane, 8) } else { 0 };
        let added = if self.buffer.add_lane { lane as u64 } else { 0 };
        Position { index: u64::from(index) + added, offset: own.wrapping_add(offset), address }
    }

    /// The address of `size` bytes that start `skip` bytes after `position`, if they are in range.
    #[inline]
    fn address(&self, position: Position, skip: usize, size: usize) -> Option<u64> {
        let buffer = &self.buffer;
        let (index, offset) =
            (position.index, u64::from(position.offset.wrapping_add(skip as u32)));
        let (stride, records) = (u64::from(buffer.stride), u64::from(buffer.records));
        let in_buffer = match buffer.swizzle_element_bytes.map(u64::from) {
            None => index * stride + offset,
            Some(element) => {
                let group = u64::from(buffer.index_stride);
                (index / group * stride + offset / element * element) * group
                    + index % group * element
                    + offset % element
            }
        };
        let in_range = match buffer.bounds_check {
            _ if self.fields.addr64 => true,
            BoundsCheck::IndexAndOffset => index < records && offset < stride,
            BoundsCheck::Index => index < records,
            BoundsCheck::Empty => records != 0,
            BoundsCheck::Bytes => self.checked_offset + in_buffer + size as u64 <= records,
        };
        let base = buffer.address.wrapping_add(position.address);
        let address = base.wrapping_add(self.scalar_offset + in_buffer) & !(self.alignment - 1);
        (in_range && buffer.format.is_some()).then_some(address)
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
        if self.inst.op.info().format == InstFormat::Mtbuf
            && wave.target.gpu.has_quirk(Quirk::TypedFetchNeedsAlignment)
            && element.is_some_and(|(format, at)| !at.is_multiple_of(format.bytes().min(4) as u64))
        {
            return Err(FaultKind::Hazard("a misaligned typed buffer access"));
        }
        let narrow = |value| buffer.format.map_or(0, |format| codec::to_16_bits(format, value));
        let is_unpacked = wave.target.gpu.has_quirk(Quirk::UnpackedD16);
        // Where each component lies: its VGPR after the first, and for a half its lowest bit.
        let places = (0..usize::from(op.components)).map(|component| match op.half {
            None => (component, None),
            Some(Half::Low) if is_unpacked => (component, Some(0)),
            Some(Half::Low) => (component / 2, Some(16 * (component % 2))),
            Some(Half::High) => (0, Some(16)),
        });

        if op.access == Access::Load {
            let channels = match element {
                Some((format, address)) => codec::decode_buffer(
                    wave.target.gpu,
                    format,
                    port.load(address, format.bytes())?,
                ),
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
