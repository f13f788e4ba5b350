//! Image operations become the hardware's image and typed buffer instructions.

mod address;
mod cube;
mod halves;
mod query;
mod quirks;

use smallvec::SmallVec;
use wavec_ir::{
    Access, AtomicOp, Builder, Compare, Dim, Flags, ImageAction, ImageInfo, ImageOperands, Inst,
    MachineImage, Op, Rebuild, Type, TypedAccess, Value,
};
use wavec_isa::{Atomic, ImageKind, Op as Instruction, Quirk};

use crate::atomic::apply;
use crate::descriptor::Uniform;
use crate::lowering::Lowering;
use crate::{ErrorKind, Result, bits};
use address::Address;

/// The word of FMASK that an image without one behaves as.
const SAMPLES_IN_ORDER: u32 = 0x7654_3210;

/// An operation of the API, with new operands but for its descriptors.
struct Operation {
    /// Without [`Flags::NON_UNIFORM`].
    inst: Inst,
    info: ImageInfo,
    operands: ImageOperands,
    /// The dwords of the result that matter.
    used: u32,
    /// The shader only wants the texel as halves, and the GPU can give those.
    reads_halves: bool,
}

impl Operation {
    /// The dwords of the result without the residency code.
    fn texel_dwords(&self) -> usize {
        self.inst.ty.dword_count() - usize::from(self.info.sparse)
    }

    /// The channels to read; the hardware needs at least one.
    fn channel_mask(&self) -> u32 {
        (self.used & ((1 << self.texel_dwords()) - 1)).max(1)
    }

    /// The result, from `data` with a dword for each of `channels` and then the residency code.
    fn spread(&self, b: &mut Builder, data: Value, channels: u32) -> Value {
        let places = channels | u32::from(self.info.sparse) << self.texel_dwords();
        if places.count_ones() as usize == self.inst.ty.dword_count() {
            return data;
        }
        let mut dwords =
            SmallVec::<[Value; 5]>::from_elem(b.undef(Type::B32), self.inst.ty.dword_count());
        for (index, place) in bits(places).enumerate() {
            dwords[place] = b.extract(data, index);
        }
        b.vec(&dwords)
    }

    /// The data of a store, without those last channels that are undefined or that `filler` gives.
    fn texel(&self, b: &mut Builder, filler: Filler) -> Value {
        let mut dwords = SmallVec::<[Value; 4]>::new();
        for &part in &self.operands.data {
            (0..b.ty(part).dword_count()).for_each(|index| dwords.push(b.extract(part, index)));
        }
        while let [first, .., last] = dwords[..]
            && match filler {
                _ if b.function[last].op == Op::Undef => true,
                Filler::Unknown => false,
                Filler::Zero => b.function.constant(last) == Some(0),
                Filler::FirstChannel => last == first,
            }
        {
            dwords.pop();
        }
        if let [only] = dwords[..] { only } else { b.vec(&dwords) }
    }
}

/// What a store writes to the channels that it has no data for.
#[derive(Clone, Copy)]
enum Filler {
    Unknown,
    Zero,
    FirstChannel,
}

impl Lowering<'_> {
    pub fn image(&mut self, r: &mut Rebuild, old: Value) -> Result<Value> {
        let mut inst = r.source[old];
        inst.flags.remove(Flags::NON_UNIFORM);
        let info = ImageInfo::from(inst.imm);
        let operands = ImageOperands::unflatten(&r.operands(old), info.shape);
        let descriptors = &r.source.args(old)[..1 + usize::from(operands.sampler.is_some())];
        let used = self.survey.used_dwords(r.source, r.uses(), old);
        let reads_halves = self.moves_halves(r.b, info)
            && !info.sparse
            && !(info.action == ImageAction::Gather
                && self.has_quirk(wavec_isa::Quirk::HalfGatherNeedsFourVgprs))
            && self.survey.is_only_narrowed(r.uses(), old);
        let operation = Operation { inst, info, operands, used, reads_halves };

        let is_query = matches!(
            info.action,
            ImageAction::QuerySize | ImageAction::QueryLevels | ImageAction::QuerySamples
        );
        // Outside any waterfall loop, which would split the quads.
        let address = if is_query { None } else { Some(self.image_address(r.b, &operation)?) };
        let (waterfall, uniform) = self.open_waterfall(r, old, descriptors);
        let image = self.descriptor(r, uniform[0])?;
        let result = match address {
            None => self.query(r.b, &operation, image),
            Some(address) if info.dim == Dim::Buffer => {
                self.texel_buffer(r.b, &operation, image, address.dwords[0])?
            }
            Some(address) if inst.op == Op::ImageWrite => {
                self.write_image(r.b, &operation, image, &address)?
            }
            Some(address) => self.read_image(r, &operation, image, &uniform, address)?,
        };
        Ok(waterfall.close(r.b, result))
    }

    fn read_image(
        &mut self,
        r: &mut Rebuild,
        operation: &Operation,
        mut image: Value,
        uniform: &[Uniform],
        mut address: Address,
    ) -> Result<Value> {
        let info = operation.info;
        let kind = match info.action {
            ImageAction::Sample => ImageKind::Sample,
            ImageAction::Gather => ImageKind::Gather,
            ImageAction::QueryLod => ImageKind::GetLod,
            _ => ImageKind::Load,
        };
        let mut sampler = None;
        if kind != ImageKind::Load {
            let Some(&uniform) = uniform.get(1) else {
                return Err(
                    ErrorKind::InvalidShader.because("an image is sampled without a sampler")
                );
            };
            sampler = Some(self.descriptor(r, uniform)?);
        }
        let scaled = self.mend_read(r.b, operation, &mut image, sampler.as_mut(), &mut address);
        if info.multisampled && info.action != ImageAction::FetchFragment {
            let places = self.sample_places(r, uniform[0], &address)?;
            if info.action == ImageAction::FetchMask {
                return Ok(places.unwrap_or_else(|| r.b.u32(SAMPLES_IN_ORDER)));
            }
            if let Some((places, sample)) = places.zip(address.dwords.last_mut()) {
                let operands = [places, r.b.int_op_by(Op::Shl, *sample, 2), r.b.u32(3)];
                *sample = r.b.int_op(Op::UBfe, &operands);
            }
        }

        // A gather's mask picks one channel, of four texels.
        let (channels, channel_mask) = match (kind, operation.operands.reference) {
            (ImageKind::Gather, None) => (0xf, 1 << info.gather_component),
            (ImageKind::Gather, Some(_)) => (0xf, 1),
            _ => (operation.channel_mask(), operation.channel_mask()),
        };
        let machine = MachineImage {
            channel_mask: channel_mask as u8,
            has_sampler: sampler.is_some(),
            unnormalized: sampler.is_none() || info.dim == Dim::Rect,
            sparse: info.sparse,
            halves: operation.reads_halves && kind != ImageKind::GetLod,
            ..self.machine_image(kind, &address)?
        };
        let count = channels.count_ones() as usize + usize::from(info.sparse);
        let ty = Type::dwords(if machine.halves { count.div_ceil(2) } else { count });
        let inst = Inst::new(Op::MachineImageRead, ty, &[]).with_flags(operation.inst.flags);
        let mut data = emit(r.b, inst.with_imm(machine), image, sampler, &address);
        if machine.halves {
            data = halves::widen(r.b, data, count);
        }
        if let Some(scaled) = scaled {
            data = quirks::unscale(r.b, data, info.kind, scaled);
        }
        Ok(operation.spread(r.b, data, channels))
    }

    /// A nibble for each sample of the pixel at `address`, if the image may have an FMASK.
    fn sample_places(
        &mut self,
        r: &mut Rebuild,
        image: Uniform,
        address: &Address,
    ) -> Result<Option<Value>> {
        if !self.has_quirk(Quirk::FmaskRemapsSamples) {
            return Ok(None);
        }
        let Some(fmask) = self.fmask_descriptor(r, image)? else { return Ok(None) };
        let dim = match address.dim {
            wavec_isa::Dim::D2MsaaArray => wavec_isa::Dim::D2Array,
            _ => wavec_isa::Dim::D2,
        };
        let pixel =
            Address { dwords: address.dwords[..address.dwords.len() - 1].into(), dim, ..*address };
        let machine = self.machine_image(ImageKind::Load, &pixel)?;
        let inst = Inst::new(Op::MachineImageRead, Type::B32, &[]).with_imm(MachineImage {
            channel_mask: 1,
            unnormalized: true,
            ..machine
        });
        let b = &mut *r.b;
        let places = emit(b, inst.with_flags(Flags::INVARIANT), fmask, None, &pixel);
        let (format_word, zero, in_order) =
            (b.extract(fmask, 1), b.u32(0), b.u32(SAMPLES_IN_ORDER));
        let has_fmask = b.icmp(Compare::NE, format_word, zero);
        Ok(Some(b.select(has_fmask, places, in_order)))
    }

    fn write_image(
        &self,
        b: &mut Builder,
        operation: &Operation,
        image: Value,
        address: &Address,
    ) -> Result<Value> {
        let (image, flags) = self.mend_write(b, operation, image);
        let write = |b: &mut Builder, machine: MachineImage, ty: Type, data: Value| {
            let channel_mask = (1 << b.ty(data).dword_count()) - 1;
            let data = if machine.halves { halves::narrow(b, data) } else { data };
            let inst = Inst::new(Op::MachineImageWrite, ty, &[]).with_flags(flags);
            let machine = MachineImage { channel_mask, unnormalized: true, ..machine };
            emit(b, inst.with_imm(machine), image, Some(data), address)
        };
        let ty = operation.inst.ty;
        if operation.info.action == ImageAction::Store {
            let repeats = self.target.generation() >= wavec_isa::Generation::Gfx12;
            let texel =
                operation.texel(b, if repeats { Filler::FirstChannel } else { Filler::Zero });
            let halves = self.moves_halves(b, operation.info) && halves::is_widened(b, texel);
            let store = MachineImage { halves, ..self.machine_image(ImageKind::Store, address)? };
            return Ok(write(b, store, ty, texel));
        }
        let swap = self.machine_image(ImageKind::Atomic(Atomic::CompareSwap), address)?;
        let swap = |b: &mut Builder, new: Value, expected: Value| {
            let mut dwords = SmallVec::<[Value; 4]>::new();
            for part in [new, expected] {
                (0..b.ty(part).dword_count()).for_each(|index| dwords.push(b.extract(part, index)));
            }
            let data = b.vec(&dwords);
            write(b, swap, b.ty(new), data)
        };
        let atomic = operation.info.atomic;
        Ok(match operation.operands.data[..] {
            [new, expected] => swap(b, new, expected),
            [data] => match self.machine_image(ImageKind::Atomic(hardware_atomic(atomic)), address)
            {
                Ok(machine) => write(b, machine, ty, data),
                Err(_) => self.atomics().swap_loop(
                    b,
                    b.ty(data),
                    |b, held| apply(b, atomic, held, data),
                    swap,
                ),
            },
            _ => return Err(ErrorKind::InvalidShader.because("an image atomic has no operand")),
        })
    }

    fn machine_image(&self, kind: ImageKind, address: &Address) -> Result<MachineImage> {
        let (gpu, parts) = (self.target.gpu, address.parts);
        let Some(instruction) = Instruction::from_image(kind, parts).filter(|op| op.exists_on(gpu))
        else {
            let message = format!("{gpu} has no image instruction for {kind:?} with {parts:?}");
            return Err(ErrorKind::MissingHardware.because(message));
        };
        let (opcode, dim) = (instruction as u16, address.dim as u8);
        Ok(MachineImage { opcode, dim, ..MachineImage::default() })
    }

    fn texel_buffer(
        &self,
        b: &mut Builder,
        operation: &Operation,
        buffer: Value,
        index: Value,
    ) -> Result<Value> {
        let (info, flags) = (operation.info, operation.inst.flags);
        let access = TypedAccess { sparse: info.sparse, ..TypedAccess::default() };
        match info.action {
            ImageAction::Store => {
                let operands = [buffer, index, operation.texel(b, Filler::Unknown)];
                let store = Inst::new(Op::StoreTyped, Type::VOID, &operands);
                Ok(b.emit(store.with_imm(access).with_flags(flags)))
            }
            ImageAction::Atomic => {
                let mut operands = SmallVec::<[Value; 4]>::from_slice(&[buffer, index]);
                operands.extend_from_slice(&operation.operands.data);
                let bytes = operands.last().map_or(4, |&data| b.ty(data).bits() as u8 / 8);
                let (align_log2, atomic, object) = (bytes.ilog2() as u8, info.atomic, info.object);
                let access = Access { offset: 0, bytes, align_log2, atomic, object };
                let inst = Inst::new(Op::AtomicIndexed, operation.inst.ty, &[]);
                Ok(self.atomics().memory_atomic(
                    b,
                    inst.with_imm(access).with_flags(flags),
                    &operands,
                ))
            }
            _ => {
                let count = operation.channel_mask().ilog2() as usize + 1;
                let ty = Type::dwords(count + usize::from(info.sparse));
                let load = Inst::new(Op::LoadTyped, ty, &[buffer, index, b.u32(0)]);
                let data = b.emit(load.with_imm(access).with_flags(flags));
                Ok(operation.spread(b, data, (1 << count) - 1))
            }
        }
    }
}

/// `second` is the sampler or the data.
fn emit(b: &mut Builder, inst: Inst, image: Value, second: Option<Value>, at: &Address) -> Value {
    let mut operands = SmallVec::<[Value; 16]>::from_elem(image, 1);
    operands.extend(second);
    operands.extend_from_slice(&at.dwords);
    b.emit_many(inst, &operands)
}

fn hardware_atomic(atomic: AtomicOp) -> Atomic {
    match atomic {
        AtomicOp::Exchange => Atomic::Swap,
        AtomicOp::CompareExchange => Atomic::CompareSwap,
        AtomicOp::Add => Atomic::Add,
        AtomicOp::Sub => Atomic::Sub,
        AtomicOp::SMin => Atomic::SignedMin,
        AtomicOp::UMin => Atomic::UnsignedMin,
        AtomicOp::SMax => Atomic::SignedMax,
        AtomicOp::UMax => Atomic::UnsignedMax,
        AtomicOp::And => Atomic::And,
        AtomicOp::Or => Atomic::Or,
        AtomicOp::Xor => Atomic::Xor,
        AtomicOp::IncrementWrap => Atomic::Increment,
        AtomicOp::DecrementWrap => Atomic::Decrement,
        AtomicOp::FAdd => Atomic::FloatAdd,
        AtomicOp::FMin => Atomic::FloatMin,
        AtomicOp::FMax => Atomic::FloatMax,
    }
}
