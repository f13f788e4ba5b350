//! Image instructions. Coordinates and texels are widened to 32 bits, and projection is done here.

use super::Translator;
use super::error::{Result, invalid, require, unsupported};
use super::ids::not_a;
use super::math::bits::Scalars;
use super::math::integer::resize;
use super::pointer::consistent;
use super::pointer::{Pointer, Space};
use super::types::{Class, ImageType, Kind, Scalar, TypeId};
use super::words::{Id, Instruction};
use smallvec::SmallVec;
use spirv::{Decoration, ImageOperands as Extra, Op as Spv};
use wavec_ir::{
    AtomicOp, Compare, Dim, Flags, ImageAction as Action, ImageInfo, ImageOperands, Inst,
    NumberKind, Op, ResourceKind, Type, Value,
};

type Words = SmallVec<[Value; 4]>;

/// An image or a sampler. As a value it is a constant that holds the resource and the flags,
/// and then the index; descriptors are made where they are used.
#[derive(Clone, Copy)]
pub(super) struct Handle {
    pub resource: u32,
    pub index: Value,
    pub flags: Flags,
}

/// An image operation in the making.
struct Operation {
    image: ImageType,
    info: ImageInfo,
    operands: ImageOperands,
    flags: Flags,
    /// The four offsets of a gather.
    offsets: Option<Id>,
}

#[derive(Clone, Copy, Default)]
struct Form {
    action: Action,
    compares: bool,
    projects: bool,
    sparse: bool,
}

fn form_of(op: Spv) -> Form {
    use Spv::*;
    let action = match op {
        ImageFetch | ImageSparseFetch => Action::Fetch,
        ImageRead | ImageSparseRead => Action::Load,
        ImageGather | ImageDrefGather | ImageSparseGather | ImageSparseDrefGather => Action::Gather,
        _ => Action::Sample,
    };
    let sparse = op as u32 >= ImageSparseSampleImplicitLod as u32;
    // The eight sampling opcodes count through explicit, comparing and projecting.
    let first = if sparse { ImageSparseSampleImplicitLod } else { ImageSampleImplicitLod };
    let variant = if action == Action::Sample { op as u32 - first as u32 } else { 0 };
    let compares = variant & 2 != 0 || matches!(op, ImageDrefGather | ImageSparseDrefGather);
    Form { action, compares, projects: variant & 4 != 0, sparse }
}

impl Operation {
    /// A cube has three when it is sampled; otherwise its faces are layers.
    fn dimensions(&self) -> usize {
        match self.image.dim {
            Dim::D1 | Dim::Buffer => 1,
            Dim::D3 => 3,
            Dim::Cube if self.operands.sampler.is_some() => 3,
            _ => 2,
        }
    }
}

impl Translator<'_> {
    pub(super) fn append_handle(&mut self, handle: Handle) {
        let tag = self.b.u32(u32::from(handle.flags.bits()) << 16 | handle.resource);
        self.ids.slots.extend([tag, handle.index]);
    }

    /// The handle that starts at a value's scalar number `slot`.
    fn handle(&self, id: Id, slot: usize) -> Result<Handle> {
        let run = self.ids.run(id)?;
        let info = &self.ids.types[run.ty];
        if !matches!(info.kind, Kind::Image | Kind::Sampler | Kind::SampledImage)
            || slot as u32 >= info.slots
        {
            return Err(not_a(id, "handle of the right kind"));
        }
        let mut handle = self.handle_at(run.start as usize + slot)?;
        if self.ids.marks(id).has(Decoration::NonUniform)
            && !self.b.function[handle.index].is_constant()
        {
            handle.flags |= Flags::NON_UNIFORM;
        }
        Ok(handle)
    }

    fn handle_at(&self, slot: usize) -> Result<Handle> {
        let Some(tag) = self.b.function.constant(self.ids.slots[slot]) else {
            return Err(unsupported("choosing between image or sampler variables at run time"));
        };
        let flags = Flags::from_bits_truncate((tag >> 16) as u16);
        Ok(Handle { resource: tag as u32 & 0xffff, index: self.ids.slots[slot + 1], flags })
    }

    fn descriptor(&mut self, handle: Handle, sampler: bool) -> Result<Value> {
        use ResourceKind::*;
        let kind =
            self.interface.resources.get(handle.resource as usize).map(|resource| resource.kind);
        let (op, dwords) = match (kind, sampler) {
            (Some(Sampler | CombinedImageSampler), true) => (Op::SamplerDescriptor, 4),
            (Some(UniformTexelBuffer | StorageTexelBuffer), false) => (Op::ImageDescriptor, 4),
            (Some(SampledImage | CombinedImageSampler | StorageImage | InputAttachment), false) => {
                (Op::ImageDescriptor, 8)
            }
            _ => return Err(invalid("an image or a sampler comes from no variable of its kind")),
        };
        let inst = Inst::new(op, Type::dwords(dwords), &[handle.index]);
        Ok(self.b.emit(inst.with_imm(handle.resource)))
    }

    /// `OpSampledImage` and `OpImage`.
    pub(super) fn regroup_handles(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, first] = inst.first()?;
        let (ty, start) = (self.ids.ty(ty)?, self.ids.end());
        require(
            self.ids.types[ty].opaque && self.ids.types[ty].slots <= 4,
            "the result type does not fit",
        )?;
        for slot in (0..self.ids.types[ty].slots as usize).step_by(2) {
            let handle = match inst.op() {
                Spv::SampledImage if slot > 0 => self.handle(inst.word(3)?, 0)?,
                _ => self.handle(first, slot)?,
            };
            self.append_handle(handle);
        }
        self.ids.finish(id, ty, start)
    }

    /// The first `count` components of a vector, with 32 bits each.
    pub(super) fn words_of(&mut self, id: Id, count: usize) -> Result<Words> {
        let numbers = self.ids.numbers(id)?;
        require(numbers.values.len() >= count, "an operand has too few components")?;
        let signed = self.ids.types[self.ids.run(id)?.ty].signed;
        let widen = |&value: &Value| match numbers.scalar {
            Scalar::F32 | Scalar::I32 => Ok(value),
            Scalar::BOOL => Err(invalid("an operand is a boolean")),
            Scalar { class: Class::Float, .. } => Ok(self.b.convert(Op::FToF, Type::B32, value)),
            scalar => Ok(resize(self.b, value, scalar, Scalar::I32, signed)),
        };
        numbers.values[..count].iter().map(widen).collect()
    }

    fn word_of(&mut self, id: Id) -> Result<Option<Value>> {
        Ok(Some(self.words_of(id, 1)?[0]))
    }

    fn begin_image(&mut self, id: Id, action: Action) -> Result<Operation> {
        let (handle, image) = (self.handle(id, 0)?, self.ids.types[self.ids.run(id)?.ty].image);
        let mut operation = self.begin_with(handle, image, action)?;
        if matches!(action, Action::Sample | Action::Gather | Action::QueryLod) {
            let sampler = self.handle(id, 2)?;
            operation.operands.sampler = Some(self.descriptor(sampler, true)?);
            operation.flags |= sampler.flags & Flags::NON_UNIFORM;
            let filters = !image.multisampled && !matches!(image.dim, Dim::Buffer | Dim::Subpass);
            require(filters, "an image of this kind cannot be sampled")?;
        }
        Ok(operation)
    }

    fn begin_with(
        &mut self,
        handle: Handle,
        image: ImageType,
        action: Action,
    ) -> Result<Operation> {
        let descriptor = self.descriptor(handle, false)?;
        let resource = &mut self.interface.resources[handle.resource as usize];
        let ImageType { dim, arrayed, multisampled, kind, .. } = image;
        require(resource.dim == dim, "an image's type differs from its variable's")?;
        resource.read |= action != Action::Store;
        resource.written |= matches!(action, Action::Store | Action::Atomic);
        let object = handle.resource as u16;
        let flags = match action {
            Action::Load if dim == Dim::Subpass => handle.flags | Flags::INVARIANT,
            Action::Load | Action::Store | Action::Atomic => handle.flags,
            _ => handle.flags & Flags::NON_UNIFORM | Flags::INVARIANT,
        };
        Ok(Operation {
            image,
            info: ImageInfo {
                action,
                dim,
                arrayed,
                multisampled,
                kind,
                object,
                ..ImageInfo::default()
            },
            operands: ImageOperands { image: Some(descriptor), ..ImageOperands::default() },
            flags,
            offsets: None,
        })
    }

    /// Gives the reciprocal of the projective coordinate, if there is one.
    fn coordinates(
        &mut self,
        operation: &mut Operation,
        id: Id,
        projects: bool,
    ) -> Result<Option<Value>> {
        let count = operation.dimensions();
        let image = operation.image;
        let faces = image.dim == Dim::Cube && count == 2;
        let layered = (image.arrayed || faces) && image.dim != Dim::Subpass;
        let layered = layered && !projects && operation.info.action != Action::QueryLod;
        let mut words = self.words_of(id, count + usize::from(layered || projects))?;
        let last = words.get(count).copied();
        words.truncate(count);
        let scale = last.filter(|_| projects).map(|q| self.b.float_op(Op::FRcp, &[q]));
        if let Some(scale) = scale {
            words.iter_mut().for_each(|word| *word = self.b.fmul(*word, scale));
        }
        operation.operands.coordinates = words;
        operation.operands.layer = last.filter(|_| layered);
        Ok(scale)
    }

    fn extra_operands(&mut self, operation: &mut Operation, words: &[u32]) -> Result<()> {
        let mask = words.first().copied().unwrap_or(0);
        let mask = Extra::from_bits(mask)
            .ok_or_else(|| unsupported(format_args!("the image operand mask {mask:#x}")))?;
        let mut ids = words.iter().skip(1);
        let mut next = || ids.next().copied().ok_or_else(|| invalid("too few operands"));
        let count = operation.dimensions();
        let operands = &mut operation.operands;
        for extra in mask.iter() {
            match extra {
                Extra::BIAS => operands.bias = self.word_of(next()?)?,
                Extra::LOD => operands.lod = self.word_of(next()?)?,
                Extra::GRAD => {
                    operands.gradient_x = self.words_of(next()?, count)?;
                    operands.gradient_y = self.words_of(next()?, count)?;
                }
                Extra::CONST_OFFSET | Extra::OFFSET => {
                    operands.offset = self.words_of(next()?, count)?
                }
                Extra::CONST_OFFSETS | Extra::OFFSETS => operation.offsets = Some(next()?),
                Extra::SAMPLE => operands.sample = self.word_of(next()?)?,
                Extra::MIN_LOD => operands.min_lod = self.word_of(next()?)?,
                Extra::MAKE_TEXEL_AVAILABLE | Extra::MAKE_TEXEL_VISIBLE => {
                    next()?;
                    operation.flags |= Flags::COHERENT;
                }
                Extra::NON_PRIVATE_TEXEL => operation.flags |= Flags::COHERENT,
                Extra::VOLATILE_TEXEL => operation.flags |= Flags::VOLATILE | Flags::COHERENT,
                Extra::NONTEMPORAL => operation.flags |= Flags::NON_TEMPORAL,
                Extra::SIGN_EXTEND => operation.info.kind = NumberKind::Sint,
                Extra::ZERO_EXTEND => operation.info.kind = NumberKind::Uint,
                _ => {}
            }
        }
        let samples_fit = operands.sample.is_some() == operation.image.multisampled;
        require(samples_fit, "the Sample operand is for multisampled images, which need it")?;
        if operands.offset.iter().all(|&offset| self.b.function.constant(offset) == Some(0)) {
            operands.offset.clear();
        }
        if operands.sampler.is_none() {
            for (coordinate, offset) in
                operands.coordinates.iter_mut().zip(operands.offset.drain(..))
            {
                *coordinate = self.b.iadd(*coordinate, offset);
            }
        }
        Ok(())
    }

    fn emit_image(&mut self, operation: &Operation, ty: Type) -> Value {
        let writes = matches!(operation.info.action, Action::Store | Action::Atomic);
        self.b.image(ty, operation.info, &operation.operands, consistent(operation.flags, writes))
    }

    /// Sampling, gathering, fetching and loading.
    pub(super) fn read_image(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, image, coordinates] = inst.first()?;
        let (ty, form) = (self.ids.ty(ty)?, form_of(inst.op()));
        let mut operation = self.begin_image(image, form.action)?;
        operation.info.sparse = form.sparse;
        let scale = self.coordinates(&mut operation, coordinates, form.projects)?;
        let gathers = form.action == Action::Gather;
        if form.compares {
            let reference = self.words_of(inst.word(4)?, 1)?[0];
            operation.operands.reference =
                Some(scale.map_or(reference, |scale| self.b.fmul(reference, scale)));
        } else if gathers {
            operation.info.gather_component = self.constant_bits(inst.word(4)?)? as u8 & 3;
        }
        self.extra_operands(&mut operation, inst.rest(4 + usize::from(form.compares || gathers)))?;
        let operands = &mut operation.operands;
        let implicit = operands.lod.is_none() && operands.gradient_x.is_empty();
        if implicit && (form.action == Action::Sample || operands.bias.is_some()) {
            if self.entry.has_quads {
                operation.flags |= Flags::NEEDS_QUADS;
            } else {
                let (zero, least) = (self.b.u32(0), operands.min_lod.take());
                let lod = operands.bias.take().unwrap_or(zero);
                operands.lod = Some(least.map_or(lod, |least| self.b.fmax(lod, least)));
            }
        }

        let channels = if form.compares && !gathers { 1 } else { 4 };
        let mut dwords = self.fetch_dwords(&mut operation, channels)?;
        let start = self.ids.end();
        let mut texel_type = ty;
        if form.sparse {
            require(
                self.ids.types[self.ids.types.part(ty, 0)?.0].scalar == Scalar::I32,
                "the residency code is not an integer",
            )?;
            self.ids.slots.extend(dwords.pop());
            texel_type = self.ids.types.part(ty, 1)?.0;
        }
        self.append_texel(texel_type, &dwords)?;
        self.ids.finish(id, ty, start)
    }

    /// AMD's reads of a multisampled image: of its FMASK, and past it.
    pub(super) fn fetch_fragment(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, image, coordinates] = inst.first()?;
        let is_mask = inst.op() == Spv::FragmentMaskFetchAMD;
        let action = if is_mask { Action::FetchMask } else { Action::FetchFragment };
        let mut operation = self.begin_image(image, action)?;
        let has_mask = operation.image.multisampled
            && (!operation.image.storage || operation.image.dim == Dim::Subpass);
        require(has_mask, "only a multisampled texture or attachment has fragments")?;
        self.coordinates(&mut operation, coordinates, false)?;
        if !is_mask {
            operation.operands.sample = self.word_of(inst.word(4)?)?;
        }
        let dwords = self.fetch_dwords(&mut operation, if is_mask { 1 } else { 4 })?;
        let (ty, start) = (self.ids.ty(ty)?, self.ids.end());
        self.append_texel(ty, &dwords)?;
        self.ids.finish(id, ty, start)
    }

    fn fetch_dwords(&mut self, operation: &mut Operation, channels: usize) -> Result<Scalars> {
        let count = channels + usize::from(operation.info.sparse);
        let Some(offsets) = operation.offsets else {
            let data = self.emit_image(operation, Type::dwords(count));
            return Ok((0..count).map(|dword| self.b.extract(data, dword)).collect());
        };
        // Each offset has a gather of its own, which gives the texel at its origin last.
        let offsets = Scalars::from_slice(self.ids.values(self.ids.run(offsets)?));
        let fits =
            offsets.len() == 8 && offsets.iter().all(|&offset| self.b.ty(offset) == Type::B32);
        require(
            fits && operation.info.action == Action::Gather,
            "four offsets are only for a gather",
        )?;
        let (mut dwords, mut missing) = (Scalars::new(), self.b.u32(0));
        for offset in offsets.chunks(2) {
            operation.operands.offset = offset.into();
            let data = self.emit_image(operation, Type::dwords(count));
            dwords.push(self.b.extract(data, 3));
            if operation.info.sparse {
                let code = self.b.extract(data, 4);
                missing = self.b.or(missing, code);
            }
        }
        dwords.extend(operation.info.sparse.then_some(missing));
        Ok(dwords)
    }

    fn append_texel(&mut self, ty: TypeId, dwords: &[Value]) -> Result<()> {
        let info = &self.ids.types[ty];
        let (scalar, count) = (info.scalar, info.slots as usize);
        let fits = info.rows > 0 && count <= dwords.len() && scalar.class != Class::Bool;
        require(fits && (scalar.bits < 64 || dwords.len() == 4), "the result type does not fit")?;
        for (channel, &dword) in dwords[..count].iter().enumerate() {
            let value = match scalar {
                Scalar::F16 => self.b.convert(Op::FToF, Type::B16, dword),
                Scalar { bits: 64, .. } if channel == 0 => self.b.pack64(dword, dwords[1]),
                // The descriptor puts the default alpha there, and a null one has zero.
                Scalar { bits: 64, .. } if channel == 3 => self.b.pack64(dwords[2], dwords[3]),
                Scalar { bits: 64, .. } => self.b.constant(Type::B64, 0),
                _ => dword,
            };
            self.ids.slots.push(value);
        }
        Ok(())
    }

    fn texel_data(&mut self, mut dwords: Words) -> SmallVec<[Value; 4]> {
        if let Some(&wide) = dwords.first().filter(|&&first| self.b.ty(first) == Type::B64) {
            dwords = (0..2).map(|dword| self.b.extract(wide, dword)).collect();
        }
        dwords.resize(4, self.b.undef(Type::B32));
        SmallVec::from_elem(self.b.vec(&dwords), 1)
    }

    pub(super) fn write_image(&mut self, inst: Instruction) -> Result<()> {
        let [image, coordinates, texel] = inst.first()?;
        let mut operation = self.begin_image(image, Action::Store)?;
        self.coordinates(&mut operation, coordinates, false)?;
        self.extra_operands(&mut operation, inst.rest(3))?;
        let numbers = self.ids.numbers(texel)?;
        let dwords = match numbers.scalar {
            Scalar::I64 => numbers.values[..1].into(),
            _ => self.words_of(texel, numbers.values.len().min(operation.image.channels.into()))?,
        };
        operation.operands.data = self.texel_data(dwords);
        self.emit_image(&operation, Type::VOID);
        Ok(())
    }

    pub(super) fn query_image(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, image] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        let action = match inst.op() {
            Spv::ImageQueryLod => Action::QueryLod,
            Spv::ImageQueryLevels => Action::QueryLevels,
            Spv::ImageQuerySamples => Action::QuerySamples,
            _ => Action::QuerySize,
        };
        let mut operation = self.begin_image(image, action)?;
        let count = match action {
            Action::QuerySize => operation.dimensions() + usize::from(operation.image.arrayed),
            Action::QueryLod => 2,
            _ => 1,
        };
        if inst.op() == Spv::ImageQuerySizeLod {
            operation.operands.lod = self.word_of(inst.word(3)?)?;
        } else if action == Action::QueryLod {
            require(self.entry.has_quads, "this stage has no derivatives")?;
            self.coordinates(&mut operation, inst.word(3)?, false)?;
            operation.flags |= Flags::NEEDS_QUADS;
        }
        let dwords = self.fetch_dwords(&mut operation, count)?;
        let start = self.ids.end();
        self.append_texel(ty, &dwords)?;
        self.ids.finish(id, ty, start)
    }

    pub(super) fn texels_resident(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, code] = inst.first()?;
        let (code, zero) = (self.words_of(code, 1)?[0], self.b.u32(0));
        let resident = self.b.icmp(Compare::EQ, code, zero);
        self.define_numbers(id, self.ids.ty(ty)?, &[resident])
    }

    pub(super) fn texel_pointer(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        self.define_pointer(
            id,
            ty,
            Pointer::new(Space::Texel, self.ids.types[ty].element, inst.offset),
        )
    }

    /// Without `atomic`, a store of `data` or else a load.
    pub(super) fn image_atomic(
        &mut self,
        texel: &Pointer,
        atomic: Option<AtomicOp>,
        data: &[Value],
    ) -> Result<Value> {
        let inst = Instruction::at(self.words, texel.object)?;
        let (id, mut pointer, coordinates, sample) = match *inst.operands {
            [_, id, ty, image, coordinates, sample] => {
                (id, self.pointer_to(image, self.ids.ty(ty)?)?, coordinates, sample)
            }
            _ => (inst.word(1)?, self.pointer(inst.word(2)?)?, inst.word(3)?, inst.word(4)?),
        };
        if self.ids.marks(id).has(Decoration::NonUniform) {
            self.mark_non_uniform(&mut pointer);
        }
        let ty = self.ids.types[pointer.ty];
        require(ty.kind == Kind::Image, "a texel pointer needs a pointer to an image")?;
        let start = self.ids.end();
        self.load(&pointer)?;
        let handle = self.handle_at(start as usize)?;
        let action = match (atomic, data) {
            (Some(_), _) => Action::Atomic,
            (None, []) => Action::Load,
            (None, _) => Action::Store,
        };
        let mut operation = self.begin_with(handle, ty.image, action)?;
        self.coordinates(&mut operation, coordinates, false)?;
        if ty.image.multisampled {
            operation.operands.sample = self.word_of(sample)?;
        }
        let scalar = self.ids.types[texel.ty].scalar;
        require(scalar.bits >= 32, "an image atomic needs 32 or 64 bits")?;
        if let Some(atomic) = atomic {
            (operation.info.atomic, operation.operands.data) = (atomic, data.into());
            return Ok(self.emit_image(&operation, scalar.ir()));
        }
        operation.flags |= Flags::VOLATILE | Flags::COHERENT;
        if action == Action::Store {
            operation.operands.data = self.texel_data(data.into());
            return Ok(self.emit_image(&operation, Type::VOID));
        }
        let dwords = self.fetch_dwords(&mut operation, 4)?;
        Ok(if scalar.bits == 64 { self.b.pack64(dwords[0], dwords[1]) } else { dwords[0] })
    }
}
