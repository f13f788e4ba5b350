//! Types: how many scalars each has, and where they lie in memory.

use super::cooperative::Role;
use super::error::{Result, invalid, require};
use super::marks::Marks;
use spirv::{Decoration, StorageClass};
use std::ops::Index;
use wavec_ir::{Dim, Function, NumberKind, Type, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct TypeId(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Class {
    #[default]
    Bool,
    Int,
    Float,
    Encoded(Encoding),
}

/// Floats that can only be stored, converted, and multiplied as vectors or matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Encoding {
    BFloat16,
    E4M3,
    E5M2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Scalar {
    pub class: Class,
    /// 32 for a boolean, which is its size in memory.
    pub bits: u8,
}

impl Scalar {
    pub const BOOL: Scalar = Scalar { class: Class::Bool, bits: 32 };
    pub const I32: Scalar = Scalar::int(32);
    pub const I64: Scalar = Scalar::int(64);
    pub const F16: Scalar = Scalar { class: Class::Float, bits: 16 };
    pub const F32: Scalar = Scalar { class: Class::Float, bits: 32 };

    pub const fn int(bits: u8) -> Scalar {
        Scalar { class: Class::Int, bits }
    }

    #[inline]
    pub fn ir(self) -> Type {
        match self {
            Scalar::BOOL => Type::BOOL,
            Scalar::F16 => Type::B16,
            Scalar { bits: 64, .. } => Type::B64,
            _ => Type::B32,
        }
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        u32::from(self.bits / 8)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    /// As decorated.
    Explicit,
    /// For shared memory: each scalar aligned to its size.
    Tight,
    /// For locals, which may end up in registers: as `Tight`, but no scalars share a dword.
    Dwords,
}

impl Layout {
    /// The bytes that a scalar takes.
    #[inline]
    pub fn stored(self, scalar: Scalar) -> u32 {
        if self == Layout::Dwords { scalar.bytes().max(4) } else { scalar.bytes() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct ImageType {
    pub dim: Dim,
    pub arrayed: bool,
    pub multisampled: bool,
    pub storage: bool,
    pub kind: NumberKind,
    /// How many channels its format has; 4 if that is unknown.
    pub channels: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Kind {
    #[default]
    Void,
    Scalar,
    Vector,
    Matrix,
    Array,
    RuntimeArray,
    Struct,
    Pointer(StorageClass),
    /// Two scalars: see [`Handle`](super::image::Handle).
    Image,
    Sampler,
    /// An image's handle, then a sampler's.
    SampledImage,
    /// An acceleration structure: the two halves of its address.
    Structure,
    /// A buffer's descriptor in a heap. It has no values.
    Buffer,
    /// An error once it is used. `length` is the offset of its declaration.
    Unsupported,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TypeInfo {
    pub kind: Kind,
    /// Of a scalar, vector or matrix. A device address counts as a 64-bit integer.
    pub scalar: Scalar,
    /// The scalars in a column; 0 for other kinds.
    pub rows: u8,
    pub signed: bool,
    /// Of a vector that is a lane's part of a cooperative matrix.
    pub role: Option<Role>,
    pub image: ImageType,
    /// Components, columns, elements or members.
    pub length: u32,
    pub specialized_length: bool,
    /// The component, column, element or pointee.
    pub element: TypeId,
    pub first_member: u32,
    pub marks: Marks,
    /// The number of scalars in a value.
    pub slots: u32,
    /// The number of parts at all levels, which bounds the work on a value; saturates.
    pub weight: u32,
    /// Equal for types whose values have the same scalars.
    pub signature: u64,
    /// By [`Layout`], as are the next two. Saturates.
    pub size: [u32; 3],
    pub stride: [u32; 3],
    pub align: [u32; 3],
    pub nesting: u8,
    pub has_array: bool,
    /// Of the array that stands for one.
    pub is_ray_query: bool,
    /// Whether it holds something that has no form in memory.
    pub opaque: bool,
    /// Whether a member's offset does not suit its scalars, which matters only in memory.
    pub misaligned: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Member {
    pub ty: TypeId,
    pub slot: u32,
    /// By [`Layout`].
    pub offset: [u32; 3],
    pub matrix_stride: u32,
    pub marks: Marks,
    pub built_in: Option<u32>,
    pub location: Option<u32>,
    pub component: Option<u32>,
    pub stream: Option<u8>,
    pub capture_buffer: Option<u32>,
    pub capture_stride: Option<u32>,
}

#[derive(Default)]
pub(super) struct Types {
    pub infos: Vec<TypeInfo>,
    pub members: Vec<Member>,
}

impl Index<TypeId> for Types {
    type Output = TypeInfo;

    #[inline]
    fn index(&self, ty: TypeId) -> &TypeInfo {
        &self.infos[ty.0 as usize]
    }
}

impl Types {
    /// The default [`TypeId`] is void.
    pub fn reset(&mut self) {
        self.infos.clear();
        self.infos.push(TypeInfo::default());
        self.members.clear();
    }

    #[inline]
    pub fn members(&self, ty: TypeId) -> &[Member] {
        let info = &self[ty];
        let count = if info.kind == Kind::Struct { info.length as usize } else { 0 };
        &self.members[info.first_member as usize..][..count]
    }

    /// The type of a composite's part, and the index of that part's first scalar.
    #[inline]
    pub fn part(&self, ty: TypeId, index: u32) -> Result<(TypeId, u32)> {
        let info = &self[ty];
        match info.kind {
            Kind::Struct if index < info.length => {
                let member = &self.members(ty)[index as usize];
                Ok((member.ty, member.slot))
            }
            Kind::Vector | Kind::Matrix | Kind::Array if index < info.length => {
                Ok((info.element, index.wrapping_mul(self[info.element].slots)))
            }
            _ => Err(invalid(format_args!("the composite has no part {index}"))),
        }
    }

    #[inline]
    pub fn require_alike(&self, a: TypeId, b: TypeId) -> Result<()> {
        let shape = |ty: TypeId| (self[ty].signature, self[ty].slots);
        require(a == b || shape(a) == shape(b), "the types do not match")
    }

    /// Names the type of each scalar, and whether it is in a vector of halves and starts a pair.
    pub fn for_each_slot(&self, ty: TypeId, visit: &mut impl FnMut(Type, bool)) {
        let info = &self[ty];
        match info.kind {
            Kind::Scalar | Kind::Vector => {
                for row in 0..info.rows {
                    let pairs = info.scalar == Scalar::F16
                        && row % 2 == 0
                        && row + 1 < info.rows
                        && info.role != Some(Role::SpreadAccumulator);
                    visit(info.scalar.ir(), pairs);
                }
            }
            Kind::Matrix | Kind::Array => {
                (0..info.length).for_each(|_| self.for_each_slot(info.element, visit));
            }
            Kind::Struct => {
                self.members(ty).iter().for_each(|member| self.for_each_slot(member.ty, visit));
            }
            Kind::Pointer(StorageClass::PhysicalStorageBuffer) => visit(Type::B64, false),
            Kind::Pointer(StorageClass::StorageBuffer) => {
                visit(Type::dwords(4), false);
                visit(Type::B32, false);
            }
            _ => (0..info.slots).for_each(|_| visit(Type::B32, false)),
        }
    }

    /// The element type below all levels of arrays.
    pub fn innermost(&self, mut ty: TypeId) -> TypeId {
        while matches!(self[ty].kind, Kind::Array | Kind::RuntimeArray) {
            ty = self[ty].element;
        }
        ty
    }

    pub fn explicit_size(&self, member: &Member) -> u32 {
        let info = &self[member.ty];
        match info.kind {
            Kind::Matrix if member.marks.has(Decoration::RowMajor) => {
                member.matrix_stride.saturating_mul(info.rows.into())
            }
            Kind::Matrix => member.matrix_stride.saturating_mul(info.length),
            _ => info.size[Layout::Explicit as usize],
        }
    }
}

impl TypeInfo {
    /// The hardware asks for no more than a dword.
    pub fn is_aligned_at(&self, offset: u32) -> bool {
        offset.is_multiple_of(self.align[Layout::Tight as usize].clamp(1, 4))
    }

    pub fn number_kind(&self) -> NumberKind {
        match self.scalar.class {
            Class::Float => NumberKind::Float,
            _ if self.signed => NumberKind::Sint,
            _ => NumberKind::Uint,
        }
    }
}

/// Writes constants as a local holds them.
pub(super) fn lay_out(
    types: &Types,
    function: &Function,
    ty: TypeId,
    values: &[Value],
    bytes: &mut [u8],
) {
    const LAYOUT: usize = Layout::Dwords as usize;
    let info = &types[ty];
    let mut part = |ty: TypeId, slot: u32, offset: u32| {
        lay_out(types, function, ty, &values[slot as usize..], &mut bytes[offset as usize..]);
    };
    match info.kind {
        Kind::Struct => types.members(ty).iter().for_each(|m| part(m.ty, m.slot, m.offset[LAYOUT])),
        Kind::Array | Kind::Matrix => {
            let slots = types[info.element].slots;
            (0..info.length).for_each(|i| part(info.element, i * slots, i * info.stride[LAYOUT]));
        }
        _ => {
            let size = Layout::Dwords.stored(info.scalar) as usize;
            for (place, &value) in bytes.chunks_exact_mut(size).zip(&values[..info.rows.into()]) {
                place.copy_from_slice(&function.constant(value).unwrap_or(0).to_le_bytes()[..size]);
            }
        }
    }
}
