//! The meanings of an instruction's 64-bit immediate. Each converts with `From` both ways.

use crate::Op;

/// One field of an immediate, for the text form.
pub(crate) struct FieldInfo {
    pub name: &'static str,
    pub width: u32,
    pub spelling: Spelling,
}

#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    Unsigned,
    Signed,
    Named(&'static [&'static str]),
}

/// An immediate that the text form shows field by field.
pub(crate) trait Fields {
    const FIELDS: &[FieldInfo];
}

trait Field: Copy {
    const SPELLING: Spelling = Spelling::Unsigned;

    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

macro_rules! integer_fields {
    ($($ty:ty => $unsigned:ty),*) => {$(
        impl Field for $ty {
            const SPELLING: Spelling = if <$ty>::MIN == 0 { Spelling::Unsigned } else { Spelling::Signed };
            #[inline]
            fn to_bits(self) -> u64 { u64::from(self as $unsigned) }
            #[inline]
            fn from_bits(bits: u64) -> Self { bits as $ty }
        }
    )*};
}
integer_fields!(u8 => u8, u16 => u16, u32 => u32, i32 => u32);

impl Field for bool {
    #[inline]
    fn to_bits(self) -> u64 {
        self.into()
    }
    #[inline]
    fn from_bits(bits: u64) -> Self {
        bits != 0
    }
}

impl Field for Op {
    const SPELLING: Spelling = Spelling::Named(Op::NAMES);

    fn to_bits(self) -> u64 {
        self as u64
    }
    fn from_bits(bits: u64) -> Self {
        Op::ALL.get(bits as usize).copied().unwrap_or(Op::Nop)
    }
}

/// An enum whose first variant is its default.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $(#[$first_doc:meta])* $first:ident, $($(#[$variant_doc:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name { $(#[$first_doc])* #[default] $first, $($(#[$variant_doc])* $variant,)* }

        impl $name {
            pub const ALL: &[$name] = &[$name::$first, $($name::$variant,)*];
        }
        impl Fields for $name {
            const FIELDS: &[FieldInfo] = &[FieldInfo { name: "kind", width: 8, spelling: Self::SPELLING }];
        }
        impl Field for $name {
            const SPELLING: Spelling = Spelling::Named(&[stringify!($first), $(stringify!($variant),)*]);
            #[inline]
            fn to_bits(self) -> u64 { self as u64 }
            #[inline]
            fn from_bits(bits: u64) -> Self { Self::ALL.get(bits as usize).copied().unwrap_or_default() }
        }
        impl From<$name> for u64 {
            #[inline]
            fn from(choice: $name) -> u64 { choice.to_bits() }
        }
        impl From<u64> for $name {
            #[inline]
            fn from(bits: u64) -> $name { $name::from_bits(bits) }
        }
    };
}

/// A struct whose fields take the given numbers of bits, lowest first.
macro_rules! packed {
    ($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $ty:ty = $width:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name { $($(#[$field_doc])* pub $field: $ty,)* }

        const _: () = assert!(0 $(+ $width)* < 65);

        impl Fields for $name {
            const FIELDS: &[FieldInfo] =
                &[$(FieldInfo { name: stringify!($field), width: $width, spelling: <$ty>::SPELLING },)*];
        }
        impl Default for $name {
            #[inline]
            fn default() -> $name { $name::from(0) }
        }
        impl From<$name> for u64 {
            #[inline]
            fn from(fields: $name) -> u64 {
                let mut bits = 0;
                let mut _at = 0;
                $(
                    debug_assert!(fields.$field.to_bits() >> $width == 0);
                    bits |= fields.$field.to_bits() << _at;
                    _at += $width;
                )*
                bits
            }
        }
        impl From<u64> for $name {
            #[inline]
            fn from(bits: u64) -> $name {
                let mut _rest = bits;
                $(
                    let $field = <$ty>::from_bits(_rest & ((1 << $width) - 1));
                    _rest >>= $width;
                )*
                $name { $($field,)* }
            }
        }
    };
}

/// The set of outcomes for which a comparison holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compare(pub u8);

impl Compare {
    pub const LT: Compare = Compare(1);
    pub const EQ: Compare = Compare(2);
    pub const LE: Compare = Compare(3);
    pub const GT: Compare = Compare(4);
    /// On floats: less or greater, so false for NaN.
    pub const NE: Compare = Compare(5);
    pub const GE: Compare = Compare(6);
    pub const ORDERED: Compare = Compare(7);
    pub const UNORDERED: Compare = Compare(8);
    const SIGNED: u8 = 16;

    pub const fn or_unordered(self) -> Compare {
        Compare(self.0 | Self::UNORDERED.0)
    }

    /// Integers compare as unsigned without this.
    pub const fn signed(self) -> Compare {
        Compare(self.0 | Self::SIGNED)
    }

    pub const fn is_signed(self) -> bool {
        self.0 & Self::SIGNED != 0
    }

    /// The less, equal, greater and unordered bits.
    pub const fn outcomes(self) -> u8 {
        self.0 & 15
    }

    /// Whether it tells less from greater, unlike an equality.
    pub const fn is_ordering(self) -> bool {
        (self.0 ^ self.0 >> 2) & 1 != 0
    }

    /// Whether it holds for operands in this order; `None` if they have none.
    pub fn holds(self, order: Option<std::cmp::Ordering>) -> bool {
        self.0 >> order.map_or(3, |order| order as i8 + 1) & 1 != 0
    }

    /// The same comparison with its operands exchanged.
    pub const fn swapped(self) -> Compare {
        Compare(self.0 & !5 | (self.0 & 1) << 2 | (self.0 & 4) >> 2)
    }

    /// The opposite comparison of `op`, which is `ICmp` or `FCmp`.
    pub fn inverted(self, op: Op) -> Compare {
        Compare(self.0 ^ if op == Op::FCmp { 15 } else { 7 })
    }
}

impl From<Compare> for u64 {
    fn from(compare: Compare) -> u64 {
        compare.0.into()
    }
}

impl From<u64> for Compare {
    fn from(bits: u64) -> Compare {
        Compare(bits as u8)
    }
}

choice! { DotKind { Unsigned4x8, Signed4x8, Unsigned2x16, Signed2x16, } }
choice! { MatrixKind { HalvesToFloats, Halves, BFloatsToFloats, BFloats, Bytes, E4M3ByE4M3, E4M3ByE5M2, E5M2ByE4M3, E5M2ByE5M2, } }
packed! { MatrixProduct { kind: MatrixKind = 4, a_signed: bool = 1, b_signed: bool = 1, saturate: bool = 1, } }
packed! { Dot { kind: DotKind = 2, saturate: bool = 1, } }

choice! {
    /// From floats, or from integers with saturation.
    Packing { HalfTowardZero, Unorm16, Snorm16, Uint16, Sint16, }
}
choice! { CubePart { Face, S, T, /** Twice the signed major axis. */ MajorAxis, } }
choice! { Derivative { CoarseX, CoarseY, FineX, FineY, } }
choice! { Scan { Total, Inclusive, Exclusive, } }

packed! {
    Reduction {
        /// `IAdd`, `IMul`, `FAdd`, `FMul`, a minimum, a maximum, `And`, `Or` or `Xor`.
        op: Op = 8,
        scan: Scan = 2,
        /// For a total, a power of two; 0 means the whole wave.
        cluster: u8 = 8,
    }
}

choice! {
    AtomicOp {
        Exchange, CompareExchange, Add, Sub, SMin, UMin, SMax, UMax, And, Or, Xor, FAdd, FMin, FMax,
        /** One more, or 0 from the operand on. */ IncrementWrap,
        /** One less, or the operand from 0 and from above it. */ DecrementWrap,
    }
}

packed! {
    Access {
        /// Added to the offset operand modulo 2^32; for global memory, to the 64-bit address.
        offset: i32 = 32,
        /// 1, 2, or a multiple of 4: at most 16, or 64 for a load.
        bytes: u8 = 7,
        /// The whole address is a multiple of two to this power.
        align_log2: u8 = 3,
        atomic: AtomicOp = 4,
        /// The resource, local or shared variable touched, or [`Access::UNKNOWN_OBJECT`].
        object: u16 = 16,
    }
}

impl Access {
    pub const UNKNOWN_OBJECT: u16 = u16::MAX;
}

choice! { Scope { Invocation, Subgroup, Workgroup, Device, } }

packed! {
    Barrier {
        /// Who waits for each other.
        execution: Scope = 2,
        /// Among whom memory is ordered.
        memory: Scope = 2,
        acquire: bool = 1,
        release: bool = 1,
        /// Orders buffers, global memory and images.
        device_memory: bool = 1,
        shared_memory: bool = 1,
    }
}

choice! {
    /// The inputs that are not varyings. `FrontFacing` and `HelperAtStart` are `Bool`; the others
    /// are `B32`.
    SystemValueKind {
        LocalInvocationId, LocalInvocationIndex, WorkgroupId, NumWorkgroups, SubgroupId,
        NumSubgroups, SubgroupSize, VertexIndex, InstanceIndex, BaseVertex, BaseInstance, DrawIndex,
        ViewIndex, FragCoord, FrontFacing, HelperAtStart, SampleId, SamplePosition, SampleMask,
        ShadingRate, FullyCovered, Barycentric, BarycentricNoPerspective,
        InvocationId, PrimitiveId, TessCoord, PatchVertices,
        /** What `VertexIndex` adds to the hardware's number. */ FirstVertex,
        /** The two halves of the address of a ray pipeline's tables and size. */ RayLaunch,
        /** The two halves of a descriptor heap's address. */ ResourceHeap, SamplerHeap,
    }
}

packed! {
    SystemValue {
        kind: SystemValueKind = 8,
        component: u8 = 2,
        /// For barycentrics.
        sampling: Sampling = 2,
    }
}

choice! {
    /// What passes between stages.
    Semantic {
        Location, Position, PointSize, ClipDistance, CullDistance, Layer, ViewportIndex, PrimitiveId,
        PointCoord, PrimitiveShadingRate, FragDepth, FragStencilRef, SampleMask,
        TessLevelOuter, TessLevelInner, PrimitiveIndices, /** 0 or 1. */ CullPrimitive,
        /** A float; zero hides the edge that starts at the vertex. */ EdgeFlag,
        /** No varying: the vertices' weights, where they are interpolated at a sample or an offset. */
        Barycentric,
    }
}
choice! { Interpolation { Smooth, NoPerspective, Flat, /** One vertex's own value. */ PerVertex, } }
choice! { Sampling { Center, Centroid, Sample, } }
choice! { NumberKind { Float, Uint, Sint, } }

packed! {
    /// One component of a stage's input or output. A 64-bit value takes two.
    Io {
        semantic: Semantic = 5,
        location: u8 = 8,
        /// Up to 7 for clip and cull distances, else up to 3.
        component: u8 = 3,
        kind: NumberKind = 2,
        /// Declared with 16 bits. A float is then `B16`, and an integer a `B32` with arbitrary upper bits.
        narrow: bool = 1,
        interpolation: Interpolation = 2,
        sampling: Sampling = 2,
        /// For [`Interpolation::PerVertex`].
        vertex: u8 = 2,
        /// The second source of dual-source blending.
        second_source: bool = 1,
        per_patch: bool = 1,
        per_primitive: bool = 1,
        /// Of a geometry shader's output.
        stream: u8 = 2,
        /// The most locations that an operand can add to `location`.
        reach: u8 = 8,
    }
}

choice! { Dim { D1, D2, D3, Cube, Rect, Buffer, Subpass, } }

choice! {
    ImageAction {
        Sample, Gather, /** Of a sampled image. */ Fetch, /** Of a storage image or an attachment. */ Load,
        /** Width, height, depth or layers, as the shader sees them. */ QuerySize,
        QueryLevels, QuerySamples, QueryLod, Store, Atomic,
        /** The word of FMASK that says where each sample is. */ FetchMask,
        /** A fetch whose sample is such a place. */ FetchFragment,
    }
}

packed! {
    /// An image operation of the API. Texels are four dwords (low and high for 64-bit formats),
    /// followed by the residency code if `sparse`. A sample that compares has one dword, or else
    /// four: the result under the image's swizzle.
    ImageInfo {
        action: ImageAction = 4,
        dim: Dim = 3,
        arrayed: bool = 1,
        multisampled: bool = 1,
        kind: NumberKind = 2,
        sparse: bool = 1,
        gather_component: u8 = 2,
        atomic: AtomicOp = 4,
        /// As in [`Access`].
        object: u16 = 16,
        /// Set by [`ImageOperands::flatten`](crate::ImageOperands::flatten): two bits for the length of each part.
        shape: u32 = 26,
    }
}

packed! {
    /// The first register; the type says how many.
    Argument { register: u8 = 8, per_lane: bool = 1, }
}

impl Argument {
    /// The number of `ttmp0` among the scalar registers.
    pub const FIRST_TRAP_REGISTER: u8 = 108;
}

packed! {
    /// A buffer access with format conversion. The data's type says how many channels.
    TypedAccess {
        offset: u16 = 12,
        /// The hardware format; 0 takes the descriptor's.
        format: u8 = 8,
        /// The last dword of the result is the residency code.
        sparse: bool = 1,
        /// Plain dwords, without any format.
        raw: bool = 1,
    }
}

packed! {
    /// An image instruction. The result has a dword for each channel, then the residency code.
    MachineImage {
        /// The instruction's index in the hardware opcode table.
        opcode: u16 = 16,
        channel_mask: u8 = 4,
        /// The hardware's dimension field.
        dim: u8 = 3,
        has_sampler: bool = 1,
        unnormalized: bool = 1,
        sparse: bool = 1,
        /// The channels are halves, two to a dword.
        halves: bool = 1,
    }
}

packed! {
    Attribute {
        index: u8 = 6,
        channel: u8 = 2,
        /// For a 16-bit result: interpolate the upper half.
        high: bool = 1,
        /// For `LoadAttribute`: 0, 1 or 2.
        vertex: u8 = 2,
    }
}

choice! {
    /// The first four are GFX11's, act for the first active lane, and give a `B32`.
    OrderedAction {
        /// (workgroup's ordered ID): waits until the workgroups before have unlocked the counters.
        Lock,
        /// (workgroup's ordered ID).
        Unlock,
        /// (amount): gives the old value.
        Add,
        /// (amount).
        Subtract,
        /// (uniform `B64` base, offset, `B64` of ID and amount): adds if the ID is the one in
        /// memory, and then advances that. Gives the old `B64`.
        AddInMemory,
    }
}
packed! { Ordered { action: OrderedAction = 3, counter: u8 = 2, } }

choice! {
    /// The first two are the API's, and lowering makes the others of them.
    InterlockStep {
        Begin,
        End,
        /// From GFX11 on: waits for the waves that this one overlaps.
        Await,
        /// (uniform bits): ties the wave to the packer whose order it follows.
        SetPacker,
        /// Gives the ID of the wave that is to leave its section next.
        ReadExitingWave,
        Sleep,
        /// Lets later waves in. It stands once, outside any construct.
        Release,
    }
}

choice! {
    /// Where the stages of a ray pipeline keep a word; see `wavec_rays::stages`. A stage that is
    /// compiled alone reads registers as it finds them, and writes them as it leaves them.
    RayArea { State, Incoming, Outgoing, Vgpr, Sgpr, }
}
packed! { RayWord { area: RayArea = 3, index: u32 = 29, } }

choice! {
    /// Whom a ray tracing stage calls.
    Callee {
        Generation, Traversal, /** An any-hit or an intersection shader. */ Candidate, AnyHit,
        ClosestHit, Miss, Callable,
    }
}
packed! {
    Call {
        callee: Callee = 3,
        /// Nothing of the caller runs after it.
        is_last: bool = 1,
        /// Of a trace: its ray's flags, where they are constant.
        ray_flags: u16 = 16,
    }
}

packed! {
    /// The fields of the hardware's export instruction.
    Export {
        target: u8 = 6,
        mask: u8 = 4,
        /// The first two operands hold pairs of 16-bit channels.
        compressed: bool = 1,
        done: bool = 1,
        valid_mask: bool = 1,
    }
}
