//! Loads, stores, atomics and barriers: on buffers, counters and shared memory here, and on images
//! [with the textures](super::texture).

use super::arithmetic::Kind;
use super::body::Instruction;
use super::error::{Result, invalid, past_limit, require};
use super::opcode::Opcode;
use super::operand::{File, Index, Operand};
use super::registers::{dwords, runs, span};
use super::resources::Use;
use super::target::Target;
use super::{Channels, Translator};
use smallvec::{SmallVec, smallvec};
use wavec_ir::{Access, AtomicOp, Barrier, Flags, Inst, Op, Scope, Stage, Type, Value};

/// What OpenGL promises a workgroup, and all that GFX6 has.
const DEFAULT_SHARED_BYTES: u32 = 32 * 1024;
const MAX_SHARED_BYTES: u32 = 64 * 1024;

/// The bits of `MEMBAR`'s operand.
const BUFFERS_COUNTERS_AND_IMAGES: u32 = 0b111;
const SHARED_MEMORY: u32 = 1 << 3;
const WITHIN_GROUP: u32 = 1 << 4;

/// The operands of an access up to its data, and what it needs besides.
struct Place {
    address: SmallVec<[Value; 4]>,
    /// To load, to store and for an atomic.
    ops: [Op; 3],
    object: u16,
    flags: Flags,
}

impl Translator<'_> {
    /// `CONST[buffer][register]`, which is a `vec4`.
    pub(super) fn read_constants(&mut self, source: &Operand, mask: u8) -> Result<Channels> {
        let buffer = source.dimension.unwrap_or_default();
        let handle = self.slot(source.at, File::Constant, buffer, Target::NONE)?;
        let register = self.index(source.at, source.index)?;
        let address = [
            self.descriptor(Op::BufferDescriptor, handle, Use::Read),
            self.b.int_op_by(Op::Shl, register, 4),
        ];
        Ok(self.load_channels(Op::LoadBuffer, &address, handle.object, mask, Flags::INVARIANT))
    }

    pub(super) fn access(&mut self, instruction: &Instruction, operands: &[Operand]) -> Result<()> {
        let destination = &operands[0];
        let is_store = matches!(instruction.opcode, Opcode::Store);
        let operands = if is_store { operands } else { &operands[1..] };
        let (resource, sources) = (&operands[0], &operands[1..]);
        let is_image = match resource.file {
            File::Buffer | File::Memory | File::Counter | File::ConstantBuffer => false,
            // A bindless handle may be a constant too, but comes with a target or a format.
            File::Constant => instruction.target.is_some() || instruction.has_format,
            _ => true,
        };
        let values = match instruction.opcode {
            _ if is_image => self.access_image(instruction, destination.mask, resource, sources)?,
            Opcode::ResourceSize => {
                let place = self.place(instruction, resource, None, 0, Use::Read)?;
                let &[descriptor, _] = place.address.as_slice() else {
                    return Err(invalid(resource.at, "shared memory has no size to ask for"));
                };
                [self.b.emit(Inst::new(Op::BufferSize, Type::B32, &[descriptor])); 4]
            }
            Opcode::Load => {
                let mask = resource.swizzled(destination.mask);
                let Place { address, ops, object, flags } =
                    self.place(instruction, resource, sources.first(), mask, Use::Read)?;
                let loaded = self.load_channels(ops[0], &address, object, mask, flags);
                resource.swizzle.map(|channel| loaded[usize::from(channel)])
            }
            Opcode::Atomic(atomic) => {
                let mut place = self.place(instruction, resource, sources.first(), 1, Use::Both)?;
                place.address.extend(self.atomic_data(atomic, &sources[1..])?);
                let access = Access { atomic, ..dwords(place.object, 0, 1) };
                let inst = Inst::new(place.ops[2], Type::B32, &[]).with_imm(access);
                [self.b.emit_many(inst.with_flags(place.flags | Flags::NO_WRAP), &place.address); 4]
            }
            _ => {
                let mask = resource.mask;
                let place = self.place(instruction, resource, sources.first(), mask, Use::Write)?;
                let data = self.read(&sources[1], mask, Kind::Float)?;
                for run in runs(mask) {
                    let access = dwords(place.object, run.start, run.len());
                    let mut operands = place.address.clone();
                    operands.push(self.b.vec(&data[run]));
                    self.b.store(place.ops[1], &operands, access, place.flags | Flags::NO_WRAP);
                }
                data
            }
        };
        if is_store { Ok(()) } else { self.write_result(instruction, destination, values) }
    }

    /// The new value, then the compared one: the reverse of their order in the text.
    pub(super) fn atomic_data(
        &mut self,
        atomic: AtomicOp,
        sources: &[Operand],
    ) -> Result<SmallVec<[Value; 4]>> {
        let kind = if atomic == AtomicOp::FAdd { Kind::Float } else { Kind::Integer };
        sources.iter().rev().map(|source| self.read_x(source, kind)).collect()
    }

    /// The place of the dwords in `mask`, from `offset` on.
    fn place(
        &mut self,
        instruction: &Instruction,
        resource: &Operand,
        offset: Option<&Operand>,
        mask: u8,
        access: Use,
    ) -> Result<Place> {
        let Operand { at, index, dimension, .. } = *resource;
        let mut flags = instruction.qualifiers;
        let mut offset = match offset {
            Some(offset) => self.read_x(offset, Kind::Integer)?,
            None => self.b.u32(0),
        };
        let (file, slot): (File, Index) = match resource.file {
            File::Memory => {
                // Mesa does not declare it.
                let is_compute = self.header.stage == Stage::Compute;
                require(is_compute, at, "only a compute shader has shared memory")?;
                self.note_shared_access(offset, mask);
                let ops = [Op::LoadShared, Op::StoreShared, Op::AtomicShared];
                let object = Access::UNKNOWN_OBJECT;
                return Ok(Place { address: smallvec![offset], ops, object, flags });
            }
            File::Buffer => (File::Buffer, index),
            File::Counter => {
                let first = self.index(at, index)?;
                let counter = self.b.iadd(first, offset);
                offset = self.b.int_op_by(Op::Shl, counter, 2);
                flags |= Flags::COHERENT;
                (File::Counter, dimension.unwrap_or_default())
            }
            file => {
                require(access == Use::Read, at, "a constant buffer cannot be written")?;
                flags = Flags::INVARIANT;
                let is_slot = file == File::ConstantBuffer;
                (File::Constant, dimension.or(is_slot.then_some(index)).unwrap_or_default())
            }
        };
        let handle = self.slot(at, file, slot, Target::NONE)?;
        Ok(Place {
            address: smallvec![self.descriptor(Op::BufferDescriptor, handle, access), offset],
            ops: [Op::LoadBuffer, Op::StoreBuffer, Op::AtomicBuffer],
            object: handle.object,
            flags,
        })
    }

    /// The text does not give the size of shared memory, so it grows to what an offset can reach.
    fn note_shared_access(&mut self, offset: Value, mask: u8) {
        if !self.b.is_reachable() {
            return;
        }
        let end = (self.b.upper_bound(offset) & !3).saturating_add(4 * span(mask).end as u32);
        let is_certain = self.b.function.constant(offset).is_some() && end <= MAX_SHARED_BYTES;
        let end = if is_certain { end } else { end.min(DEFAULT_SHARED_BYTES) };
        self.interface.shared_bytes = self.interface.shared_bytes.max(end);
    }

    pub(super) fn settle_shared_memory(&mut self) -> Result<()> {
        match self.request.shared_bytes.filter(|_| self.header.stage == Stage::Compute) {
            Some(bytes) if bytes > MAX_SHARED_BYTES => {
                let cause = format!("{bytes} bytes of shared memory are past the limit of 64 KiB");
                return Err(past_limit(self.header.at, cause));
            }
            Some(bytes) => self.interface.shared_bytes = bytes.next_multiple_of(4),
            None => {}
        }
        Ok(())
    }

    pub(super) fn barrier(&mut self, instruction: &Instruction) -> Result<()> {
        let has_group = matches!(self.header.stage, Stage::Compute | Stage::TessellationControl);
        let mut barrier = Barrier { acquire: true, release: true, ..Barrier::default() };
        if let [kinds] = self.body.operands(instruction) {
            let kinds = self.read_constant(kinds)?;
            barrier.device_memory = kinds & BUFFERS_COUNTERS_AND_IMAGES != 0;
            barrier.shared_memory = kinds & SHARED_MEMORY != 0 && has_group;
            let is_wide = barrier.device_memory && kinds & WITHIN_GROUP == 0;
            barrier.memory = if is_wide { Scope::Device } else { Scope::Workgroup };
        } else {
            require(has_group, instruction.at, "only compute and control shaders have barriers")?;
            (barrier.execution, barrier.memory) = (Scope::Workgroup, Scope::Workgroup);
            barrier.shared_memory = true;
        }
        if barrier.device_memory || barrier.shared_memory {
            self.b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(barrier));
        }
        Ok(())
    }
}
