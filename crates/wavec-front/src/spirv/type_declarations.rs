//! Reads the declarations of types, and works out their layouts.

use super::Translator;
use super::error::{Result, invalid, past_limit, require, unsupported};
use super::ids::{Def, Entry};
use super::marks::Marks;
use super::refusal::require_capability;
use super::types::{Class, Encoding, ImageType, Kind, Layout, Member, Scalar, TypeId, TypeInfo};
use super::words::Instruction;
use spirv::{Capability, Decoration, FPEncoding, Op as Spv, StorageClass};
use wavec_ir::{Dim, limits};

/// The work that a type or a member counts as, for the memory that it takes.
const WORK_OF_DECLARING: u32 = 4;
pub(super) const MISALIGNED: &str = "an offset or a stride is not a multiple of its scalars' size";

fn mix(signature: u64, word: u64) -> u64 {
    (signature.rotate_left(17) ^ word).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn align_up(offset: u32, align: u32) -> u32 {
    offset.checked_next_multiple_of(align.max(1)).unwrap_or(u32::MAX)
}

fn scalar_type(scalar: Scalar) -> TypeInfo {
    let size = [scalar.bytes(), scalar.bytes(), scalar.bytes().max(4)];
    let class = match scalar.class {
        Class::Bool => 0,
        Class::Int => 1,
        Class::Float => 2,
        Class::Encoded(encoding) => 3 + encoding as u64,
    };
    let signature = mix(class, scalar.bits.into());
    let base = TypeInfo { kind: Kind::Scalar, scalar, rows: 1, slots: 1, ..TypeInfo::default() };
    TypeInfo { weight: 1, signature, size, align: size, ..base }
}

fn opaque_type(kind: Kind, slots: u32) -> TypeInfo {
    let signature = mix(100, slots.into());
    TypeInfo { kind, slots, weight: slots, signature, opaque: true, ..TypeInfo::default() }
}

fn format_channels(format: u32) -> u8 {
    use spirv::ImageFormat::*;
    match spirv::ImageFormat::from_u32(format) {
        Some(R32f | R16f | R16 | R8 | R16Snorm | R8Snorm | R32i | R16i | R8i) => 1,
        Some(R32ui | R16ui | R8ui | R64ui | R64i) => 1,
        Some(Rg32f | Rg16f | Rg16 | Rg8 | Rg16Snorm | Rg8Snorm | Rg32i | Rg16i | Rg8i) => 2,
        Some(Rg32ui | Rg16ui | Rg8ui) => 2,
        Some(R11fG11fB10f) => 3,
        _ => 4,
    }
}

impl Translator<'_> {
    pub(super) fn declare_type(&mut self, inst: Instruction) -> Result<()> {
        let id = inst.word(0)?;
        self.spend(WORK_OF_DECLARING * inst.operands.len() as u32)?;
        let refused =
            TypeInfo { length: inst.offset, weight: u32::MAX, ..opaque_type(Kind::Unsupported, 0) };
        let mut info = match (inst.op(), inst.rest(1)) {
            (Spv::TypeVoid | Spv::TypeFunction, _) => TypeInfo::default(),
            (Spv::TypeBool, _) => scalar_type(Scalar::BOOL),
            (Spv::TypeInt, &[bits @ (8 | 16 | 32 | 64), signed]) => {
                TypeInfo { signed: signed != 0, ..scalar_type(Scalar::int(bits as u8)) }
            }
            (Spv::TypeFloat, &[bits @ (16 | 32 | 64)]) => {
                scalar_type(Scalar { class: Class::Float, bits: bits as u8 })
            }
            (Spv::TypeFloat, &[bits, encoding]) => {
                let encoding = match (bits, FPEncoding::from_u32(encoding)) {
                    (16, Some(FPEncoding::BFloat16KHR)) => Some(Encoding::BFloat16),
                    (8, Some(FPEncoding::Float8E4M3EXT)) => Some(Encoding::E4M3),
                    (8, Some(FPEncoding::Float8E5M2EXT)) => Some(Encoding::E5M2),
                    _ => None,
                };
                encoding.map_or(refused, |it| {
                    scalar_type(Scalar { class: Class::Encoded(it), bits: bits as u8 })
                })
            }
            (Spv::TypeVector, &[component, length @ 2..=4]) => {
                self.repeat(Kind::Vector, component, length)?
            }
            (Spv::TypeMatrix, &[column, length @ 2..=4]) => {
                self.repeat(Kind::Matrix, column, length)?
            }
            (Spv::TypeArray, &[element, length_id]) => {
                let length = u32::try_from(self.constant_bits(length_id)?).unwrap_or(0);
                require(length > 0, "an array's length must be from 1 to 4294967295")?;
                let specialized_length = self.ids.marks(length_id).has(Decoration::SpecId);
                TypeInfo { specialized_length, ..self.repeat(Kind::Array, element, length)? }
            }
            (Spv::TypeRuntimeArray, &[element]) => {
                TypeInfo { weight: u32::MAX, ..self.repeat(Kind::RuntimeArray, element, 0)? }
            }
            (Spv::TypeStruct, _) => self.struct_type(inst)?,
            (
                Spv::TypePointer | Spv::TypeForwardPointer | Spv::TypeUntypedPointerKHR,
                &[class, ref pointee @ ..],
            ) => self.pointer_type(class, pointee.first().copied())?,
            (Spv::TypeAccelerationStructureKHR, _) => opaque_type(Kind::Structure, 2),
            (Spv::TypeRayQueryKHR, _) => {
                self.queries.are_declared = true;
                self.ids.types.infos.push(scalar_type(Scalar::I32));
                let word = TypeId(self.ids.types.infos.len() as u32 - 1);
                let words = self.repeat_type(Kind::Array, word, wavec_rays::Query::WORDS as u32)?;
                TypeInfo { is_ray_query: true, ..words }
            }
            (Spv::TypeBufferEXT, _) => opaque_type(Kind::Buffer, 0),
            (Spv::TypeSampler, _) => opaque_type(Kind::Sampler, 2),
            (
                Spv::TypeImage,
                &[texel, dim @ 0..=6, _, arrayed, multisampled, sampled, format, ..],
            ) => {
                let image = ImageType {
                    dim: Dim::from(u64::from(dim)),
                    arrayed: arrayed != 0,
                    multisampled: multisampled != 0,
                    storage: sampled == 2,
                    kind: self.ids.types[self.ids.ty(texel)?].number_kind(),
                    channels: format_channels(format),
                };
                TypeInfo { image, ..opaque_type(Kind::Image, 2) }
            }
            (Spv::TypeSampledImage, &[image]) => {
                let image = self.ids.types[self.ids.ty(image)?].image;
                TypeInfo { image, ..opaque_type(Kind::SampledImage, 4) }
            }
            (Spv::TypeCooperativeMatrixKHR, operands) => {
                self.matrix_type(operands)?.unwrap_or(refused)
            }
            _ => refused,
        };
        if info.nesting > limits::TYPE_NESTING {
            let most = limits::TYPE_NESTING;
            return Err(past_limit(format_args!("types are nested more than {most} deep")));
        }
        info.marks = self.ids.marks(id);
        let stride = match self.ids.decoration(id, Decoration::ArrayStrideIdEXT) {
            Some(constant) => Some(self.layout_constant(constant)?),
            None => self.ids.decoration(id, Decoration::ArrayStride),
        };
        if let Some(stride) = stride {
            let is_aligned = self.ids.types[info.element].is_aligned_at(stride);
            require(is_aligned || info.kind == Kind::Array, MISALIGNED)?;
            info.stride[Layout::Explicit as usize] = stride;
            if info.kind == Kind::Array {
                info.size[Layout::Explicit as usize] = stride.saturating_mul(info.length);
            }
            // Modules declare such arrays without using them.
            if !is_aligned {
                info = refused;
            }
        }
        if let &Entry { def: Def::Type, index: forward, .. } = self.ids.get(id)? {
            let declared = &mut self.ids.types.infos[forward as usize];
            let completes = matches!(info.kind, Kind::Pointer(_)) && declared.kind == info.kind;
            require(completes, "a type is defined twice")?;
            declared.element = info.element;
            return Ok(());
        }
        self.ids.types.infos.push(info);
        self.ids.define(id, Def::Type, TypeId::default(), self.ids.types.infos.len() as u32 - 1)
    }

    pub(super) fn repeat(&self, kind: Kind, element: u32, length: u32) -> Result<TypeInfo> {
        self.repeat_type(kind, self.ids.ty(element)?, length)
    }

    fn repeat_type(&self, kind: Kind, element: TypeId, length: u32) -> Result<TypeInfo> {
        let part = &self.ids.types[element];
        let rows = match (kind, part.kind) {
            (_, Kind::Unsupported) => return Ok(*part),
            (Kind::Vector, Kind::Scalar) => length as u8,
            (Kind::Matrix, Kind::Vector) if part.role.is_none() => part.rows,
            (Kind::Vector | Kind::Matrix, _) => return Err(invalid("wrong component type")),
            _ => 0,
        };
        Ok(TypeInfo {
            kind,
            rows,
            length,
            element,
            stride: part.size,
            specialized_length: false,
            role: None,
            is_ray_query: false,
            slots: part.slots.saturating_mul(length),
            weight: part.weight.max(1).saturating_mul(length).saturating_add(1),
            signature: mix(part.signature, length.into()),
            size: part.size.map(|size| size.saturating_mul(length)),
            nesting: part.nesting + 1,
            has_array: part.has_array || rows == 0,
            ..*part
        })
    }

    fn pointer_type(&self, class: u32, pointee: Option<u32>) -> Result<TypeInfo> {
        let Some(class) = StorageClass::from_u32(class) else {
            return Err(unsupported(format_args!("storage class {class}")));
        };
        let kind = Kind::Pointer(class);
        let info = match class {
            StorageClass::PhysicalStorageBuffer => TypeInfo { kind, ..scalar_type(Scalar::I64) },
            StorageClass::StorageBuffer => TypeInfo { signature: 1, ..opaque_type(kind, 2) },
            _ => opaque_type(kind, 1),
        };
        let element = pointee.map(|id| self.ids.ty(id)).transpose()?.unwrap_or_default();
        let ignores_offsets = matches!(class, StorageClass::Function | StorageClass::Private);
        require(ignores_offsets || !self.ids.types[element].misaligned, MISALIGNED)?;
        Ok(TypeInfo { element, ..info })
    }

    fn struct_type(&mut self, inst: Instruction) -> Result<TypeInfo> {
        let first = self.ids.types.members.len();
        let mut members = std::mem::take(&mut self.ids.types.members);
        for &ty in inst.rest(1) {
            members.push(Member { ty: self.ids.ty(ty)?, ..Member::default() });
        }
        for note in self.ids.notes(inst.word(0)?) {
            let Some(index) = note.member else { continue };
            let Some(member) = members.get_mut(first + index as usize) else {
                return Err(invalid(format_args!(
                    "member {index} is decorated but does not exist"
                )));
            };
            member.marks = member.marks.with(Marks::of(note.decoration));
            match note.decoration {
                Decoration::Offset => member.offset[Layout::Explicit as usize] = note.value,
                Decoration::OffsetIdEXT => {
                    member.offset[Layout::Explicit as usize] = self.layout_constant(note.value)?
                }
                Decoration::MatrixStride => member.matrix_stride = note.value,
                Decoration::BuiltIn => member.built_in = Some(note.value),
                Decoration::Stream => member.stream = Some(note.value as u8 & 3),
                Decoration::XfbBuffer => member.capture_buffer = Some(note.value),
                Decoration::XfbStride => member.capture_stride = Some(note.value),
                Decoration::Location => member.location = Some(note.value),
                Decoration::Component => member.component = Some(note.value),
                _ => {}
            }
        }
        let mut info = TypeInfo {
            kind: Kind::Struct,
            length: (members.len() - first) as u32,
            first_member: first as u32,
            weight: 1,
            ..TypeInfo::default()
        };
        let implicit = [Layout::Tight as usize, Layout::Dwords as usize];
        for member in &mut members[first..] {
            let part = &self.ids.types[member.ty];
            info.misaligned |=
                part.misaligned || !part.is_aligned_at(member.offset[0] | member.matrix_stride);
            member.slot = info.slots;
            info.slots = info.slots.saturating_add(part.slots);
            info.weight = info.weight.saturating_add(part.weight.max(1));
            info.signature = mix(info.signature, part.signature);
            info.nesting = info.nesting.max(part.nesting + 1);
            info.has_array |= part.has_array;
            info.opaque |= part.opaque;
            let end = member.offset[0].saturating_add(self.ids.types.explicit_size(member));
            info.size[0] = info.size[0].max(end);
            for layout in implicit {
                member.offset[layout] = align_up(info.size[layout], part.align[layout]);
                info.size[layout] = member.offset[layout].saturating_add(part.size[layout]);
                info.align[layout] = info.align[layout].max(part.align[layout]);
            }
        }
        for layout in implicit {
            info.size[layout] = align_up(info.size[layout], info.align[layout]);
        }
        self.ids.types.members = members;
        Ok(info)
    }

    /// Accounts for work on a whole value of a type, which must be of a size that allows it.
    #[inline]
    pub(super) fn admit(&mut self, ty: TypeId) -> Result<()> {
        match self.ids.types[ty].weight {
            weight @ ..=limits::VALUE_PARTS => self.spend(weight),
            _ => self.refuse_type(ty),
        }
    }

    #[cold]
    fn refuse_type(&self, ty: TypeId) -> Result<()> {
        let info = &self.ids.types[ty];
        match info.kind {
            Kind::Unsupported => {
                let declaration = Instruction::at(self.words, info.length)?;
                if declaration.op() == Spv::TypeCooperativeMatrixKHR {
                    require_capability(Capability::CooperativeMatrixKHR, self.request.gpu)?;
                    let form =
                        "a cooperative matrix that is not a subgroup's 16 by 16 plain numbers";
                    return Err(unsupported(form));
                }
                require(declaration.op() != Spv::TypeArray, MISALIGNED)?;
                Err(unsupported(format_args!("this form of {}", declaration.name())))
            }
            // A part that is not supported is the better reason.
            Kind::Struct
                if let Some(part) = self
                    .ids
                    .types
                    .members(ty)
                    .iter()
                    .find(|it| self.ids.types[it.ty].weight == u32::MAX) =>
            {
                self.refuse_type(part.ty)
            }
            Kind::Array if self.ids.types[info.element].weight == u32::MAX => {
                self.refuse_type(info.element)
            }
            _ => Err(past_limit(format_args!(
                "a value has no fixed size, or is past the limit of {} parts",
                limits::VALUE_PARTS
            ))),
        }
    }
}
