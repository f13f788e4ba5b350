//! The operations. Each is one row: its name in text, its operand count and its class.

/// What may be done with an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// A marker, a break or a phi.
    Structure,
    /// Depends on its operands alone.
    Pure,
    /// Pure, and its first two operands may swap.
    Commutative,
    /// Depends on which lanes are active, so it stays within its control flow.
    Convergent,
    /// Reads memory. With [`Flags::INVARIANT`](crate::Flags) it may be merged and sunk.
    Load,
    /// Never removed or moved.
    Effect,
}

/// The operand count of operations that keep their operands in the function's pool.
const MANY: u8 = u8::MAX;

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal $arity:tt $class:ident;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Op { $($(#[$doc])* $op,)* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op,)*];

            pub(crate) const NAMES: &[&str] = &[$($name,)*];

            pub fn name(self) -> &'static str {
                Self::NAMES[self as usize]
            }

            /// `None` if the operand count varies.
            #[inline]
            pub fn arity(self) -> Option<usize> {
                const ARITIES: &[u8] = &[$($arity,)*];
                let arity = ARITIES[self as usize];
                (arity != MANY).then_some(arity as usize)
            }

            #[inline]
            pub const fn class(self) -> Class {
                const CLASSES: &[Class] = &[$(Class::$class,)*];
                CLASSES[self as usize]
            }
        }
    };
}

impl Op {
    /// Whether its first operand is a float or a pair of halves.
    #[inline]
    pub fn reads_floats(self) -> bool {
        (Op::FAdd as u8..=Op::Cube as u8).contains(&(self as u8))
            && !matches!(self, Op::SToF | Op::UToF)
    }

    #[inline]
    pub fn is_descriptor(self) -> bool {
        matches!(self, Op::BufferDescriptor | Op::ImageDescriptor | Op::SamplerDescriptor)
    }

    /// Whether it drops the fragments of the lanes where its operand holds.
    #[inline]
    pub fn ends_fragments(self) -> bool {
        matches!(self, Op::Demote | Op::Terminate | Op::Discard)
    }

    /// Whether it usually takes no instruction of its own.
    #[inline]
    pub fn is_free(self) -> bool {
        use Op::*;
        matches!(
            self,
            Nop | Const
                | Undef
                | Argument
                | Vec
                | Extract
                | Pack64
                | Half
                | FNeg
                | FAbs
                | FSat
                | PairNeg
        )
    }

    /// For a load, store or atomic with a byte offset: which operand that is. Any data follows it.
    #[inline]
    pub fn offset_operand(self) -> Option<usize> {
        use Op::*;
        match self {
            LoadBuffer | StoreBuffer | AtomicBuffer | LoadGlobal | StoreGlobal | AtomicGlobal => {
                Some(1)
            }
            LoadShared | StoreShared | AtomicShared | LoadLocal | StoreLocal | LoadPushConstant
            | LoadScratch | StoreScratch => Some(0),
            _ => None,
        }
    }
}

operations! {
    // Structure. `Function` has the accessors for the links between markers.
    Nop "nop" 0 Structure;
    If "if" 1 Structure;
    Else "else" 0 Structure;
    EndIf "end_if" 0 Structure;
    Block "block" 0 Structure;
    EndBlock "end_block" 0 Structure;
    Loop "loop" 0 Structure;
    EndLoop "end_loop" 0 Structure;
    Break "break" 1 Structure;
    Phi "phi" MANY Structure;

    // Moving bits.
    /// The immediate holds the bits, zero-extended.
    Const "const" 0 Pure;
    Undef "undef" 0 Pure;
    /// A vector of `B32` operands.
    Vec "vec" MANY Pure;
    /// The dword of a vector or a `B64` that the immediate names.
    Extract "extract" 1 Pure;
    /// `B64` from low and high `B32`.
    Pack64 "pack64" 2 Pure;
    /// `B16`: the half (0 or 1) of a `B32` that the immediate names.
    Half "half" 1 Pure;
    /// `B32` from low and high `B16`, bits unchanged. With `undef` on top it is a free bit cast.
    PackHalves "pack_halves" 2 Pure;
    /// (condition, if true, if false), of any type.
    Select "select" 3 Pure;

    // Logic, on `Bool`, `B32` and `B64`.
    And "and" 2 Commutative;
    Or "or" 2 Commutative;
    Xor "xor" 2 Commutative;
    Not "not" 1 Pure;

    // Integers, on `B32` and `B64`. Shift counts are `B32` and taken modulo the width.
    IAdd "iadd" 2 Commutative;
    ISub "isub" 2 Pure;
    Shl "shl" 2 Pure;
    UShr "ushr" 2 Pure;
    SShr "sshr" 2 Pure;
    /// The immediate is a [`Compare`](crate::Compare).
    ICmp "icmp" 2 Pure;

    // Integers that reach the code generator on `B32` only; their `B64` forms are expanded.
    IMul "imul" 2 Commutative;
    UMulHigh "umul_high" 2 Commutative;
    SMulHigh "smul_high" 2 Commutative;
    UMin "umin" 2 Commutative;
    UMax "umax" 2 Commutative;
    SMin "smin" 2 Commutative;
    SMax "smax" 2 Commutative;
    IAbs "iabs" 1 Pure;
    UAddSat "uadd_sat" 2 Commutative;
    USubSat "usub_sat" 2 Pure;
    SAddSat "sadd_sat" 2 Commutative;
    /// The result is `B32`, as for the three searches below.
    BitCount "bit_count" 1 Pure;
    /// The index of the lowest set bit, or -1.
    FindLsb "find_lsb" 1 Pure;
    /// The number of leading zeros, or -1 for zero.
    LeadingZeros "leading_zeros" 1 Pure;
    /// The number of leading bits equal to the sign, or -1 if all are.
    LeadingSigns "leading_signs" 1 Pure;
    BitReverse "bit_reverse" 1 Pure;

    // Integers on `B32` alone.
    /// A multiplication whose operands are known to fit 24 bits, unsigned.
    UMul24 "umul24" 2 Commutative;
    /// A multiplication whose operands are known to fit 24 bits, signed.
    SMul24 "smul24" 2 Commutative;
    /// (value, offset, width); offset and width are taken modulo 32, so a width of 32 gives 0.
    UBfe "ubfe" 3 Pure;
    SBfe "sbfe" 3 Pure;
    /// (mask, where set, where clear).
    BitSelect "bit_select" 3 Pure;
    /// (high, low, selector): each selector byte picks byte 0-7 of the pair; 12 gives zero.
    BytePermute "byte_permute" 3 Pure;
    /// (a, b, accumulator) on packed lanes; the immediate is a [`Dot`](crate::Dot).
    IDot "idot" 3 Pure;

    // Division. Always expanded before code generation.
    UDiv "udiv" 2 Pure;
    URem "urem" 2 Pure;
    SDiv "sdiv" 2 Pure;
    /// Takes the sign of the dividend.
    SRem "srem" 2 Pure;

    // Floats, on `B16`, `B32` and `B64`. Subtraction is an addition of a negation.
    FAdd "fadd" 2 Commutative;
    FMul "fmul" 2 Commutative;
    /// Always fused.
    FFma "ffma" 3 Commutative;
    FNeg "fneg" 1 Pure;
    FAbs "fabs" 1 Pure;
    /// Clamps to 0..=1; NaN gives 0.
    FSat "fsat" 1 Pure;
    /// If one operand is NaN, the other; likewise `FMax`.
    FMin "fmin" 2 Commutative;
    FMax "fmax" 2 Commutative;
    FFloor "ffloor" 1 Pure;
    FCeil "fceil" 1 Pure;
    FTrunc "ftrunc" 1 Pure;
    FRoundEven "fround_even" 1 Pure;
    FFract "ffract" 1 Pure;
    FRcp "frcp" 1 Pure;
    FRsq "frsq" 1 Pure;
    FSqrt "fsqrt" 1 Pure;
    /// (float, `B32` exponent).
    FLdexp "fldexp" 2 Pure;
    FrexpMantissa "frexp_mantissa" 1 Pure;
    /// The result is a signed `B32`.
    FrexpExponent "frexp_exponent" 1 Pure;
    /// The immediate is a [`Compare`](crate::Compare).
    FCmp "fcmp" 2 Pure;

    // Floats on `B16` and `B32`.
    FExp2 "fexp2" 1 Pure;
    FLog2 "flog2" 1 Pure;
    /// The angle is in whole turns.
    FSinTurns "fsin_turns" 1 Pure;
    FCosTurns "fcos_turns" 1 Pure;
    /// The median of three.
    FMed3 "fmed3" 3 Commutative;
    /// On `B32`: a product in which zero times anything is zero.
    FMulZeroWins "fmul_zero_wins" 2 Commutative;

    // Pairs of halves in a `B32`.
    PairAdd "pair_add" 2 Commutative;
    PairMul "pair_mul" 2 Commutative;
    PairFma "pair_fma" 3 Commutative;
    PairMin "pair_min" 2 Commutative;
    PairMax "pair_max" 2 Commutative;
    PairNeg "pair_neg" 1 Pure;

    // Conversions, from the operand's type to the result's. Those with a `B64` integer, and those
    // between `B16` and anything but a `B32` float, are expanded before code generation.
    FToF "f_to_f" 1 Pure;
    /// Truncates. To `B32` it saturates, and NaN gives 0. Likewise `FToU`.
    FToS "f_to_s" 1 Pure;
    FToU "f_to_u" 1 Pure;
    SToF "s_to_f" 1 Pure;
    UToF "u_to_f" 1 Pure;
    /// Two `B32` to a pair of 16-bit fields; the immediate is a [`Packing`](crate::Packing).
    PackConvert "pack_convert" 2 Pure;
    /// (x, y, z) of a cube direction; the immediate is a [`CubePart`](crate::CubePart).
    Cube "cube" 3 Pure;

    // Subgroups. Masks are `B64` in both wave sizes. Data is `B16`, `B32` or `B64`.
    LaneId "lane_id" 0 Pure;
    /// The number of set bits of a mask below this lane.
    BitsBelowLane "bits_below_lane" 1 Pure;
    /// This lane's bit of a uniform mask.
    InverseBallot "inverse_ballot" 1 Pure;
    /// Whether the lane's number is below bits 16 to 22 of a uniform word whose low byte is zero.
    FirstLanes "first_lanes" 1 Pure;
    Ballot "ballot" 1 Convergent;
    VoteAny "vote_any" 1 Convergent;
    Elect "elect" 0 Convergent;
    ReadFirstLane "read_first_lane" 1 Convergent;
    /// (data, uniform lane).
    ReadLane "read_lane" 2 Convergent;
    /// (data, lane).
    Shuffle "shuffle" 2 Convergent;
    /// Reads the lane whose number differs by the immediate's bits.
    ShuffleXor "shuffle_xor" 1 Convergent;
    /// The immediate has two bits for each lane of a quad: the lane that it reads.
    QuadSwizzle "quad_swizzle" 1 Convergent;
    /// The immediate is a [`Reduction`](crate::Reduction).
    Reduce "reduce" 1 Convergent;
    /// The immediate is a [`Derivative`](crate::Derivative).
    Derivative "derivative" 1 Convergent;
    /// `B64`; the immediate is 0 for the subgroup's clock and 1 for the device's.
    Clock "clock" 0 Effect;

    // Fragment lanes.
    /// Turns the lanes where the operand holds into helpers.
    Demote "demote" 1 Effect;
    /// Ends the lanes where the operand holds.
    Terminate "terminate" 1 Effect;
    /// Ends the lanes where the operand holds, except that they go on serving derivatives.
    /// [`Optimizer::settle_helpers`](crate::Optimizer) replaces it.
    Discard "discard" 1 Effect;
    /// Whether the lane is a helper now.
    IsHelper "is_helper" 0 Convergent;

    // Memory. The immediate is an [`Access`](crate::Access), and offsets are `B32` bytes. Data is a
    // `B32` (1, 2 or 4 bytes, zero-extended by loads) or a vector; atomics take `B32` or `B64`.
    /// (descriptor, offset).
    LoadBuffer "load_buffer" 2 Load;
    /// (descriptor, offset, data).
    StoreBuffer "store_buffer" 3 Effect;
    /// (descriptor, offset, data[, compared]).
    AtomicBuffer "atomic_buffer" MANY Effect;
    /// (`B64` base, unsigned offset).
    LoadGlobal "load_global" 2 Load;
    StoreGlobal "store_global" 3 Effect;
    AtomicGlobal "atomic_global" MANY Effect;
    /// (offset).
    LoadShared "load_shared" 1 Load;
    StoreShared "store_shared" 2 Effect;
    AtomicShared "atomic_shared" MANY Effect;
    /// The immediate is a [`Barrier`](crate::Barrier).
    Barrier "barrier" 0 Effect;

    // API concepts, which lowering replaces.
    /// (offset) in the [`Local`](crate::Local) that the access's object names.
    LoadLocal "load_local" 1 Load;
    StoreLocal "store_local" 2 Effect;
    /// (offset).
    LoadPushConstant "load_push_constant" 1 Load;
    /// (array index); the immediate indexes [`Interface::resources`](crate::Interface). Four dwords.
    BufferDescriptor "buffer_descriptor" 1 Pure;
    /// Likewise, eight dwords; four for a texel buffer.
    ImageDescriptor "image_descriptor" 1 Pure;
    /// Likewise, four dwords.
    SamplerDescriptor "sampler_descriptor" 1 Pure;
    /// (descriptor): the size in bytes.
    BufferSize "buffer_size" 1 Pure;
    /// One component; the immediate is a [`SystemValue`](crate::SystemValue).
    LoadSystemValue "load_system_value" 0 Pure;
    /// One component of 16 or 32 bits; the immediate is an [`Io`](crate::Io).
    LoadInput "load_input" 0 Pure;
    /// (x, y) from the pixel's centre.
    InterpolateAtOffset "interpolate_at_offset" 2 Convergent;
    /// (sample).
    InterpolateAtSample "interpolate_at_sample" 1 Convergent;
    /// (data). Once for each component: at the end, or in a geometry shader before each vertex.
    StoreOutput "store_output" 1 Effect;
    /// (vertex, locations to add): a `B32` input of a tessellation or geometry shader. The
    /// immediate is an [`Io`](crate::Io); 16 bits are the low half, and a patch's vertex is 0.
    LoadStageInput "load_stage_input" 2 Load;
    /// Likewise, an output of a control or mesh shader, which barriers order as shared memory.
    LoadStageOutput "load_stage_output" 2 Load;
    /// (vertex or primitive, locations to add, data).
    StoreStageOutput "store_stage_output" 3 Effect;
    /// The immediate is the stream; likewise for `EndPrimitive`.
    EmitVertex "emit_vertex" 0 Effect;
    EndPrimitive "end_primitive" 0 Effect;
    /// (vertices, primitives).
    SetMeshOutputs "set_mesh_outputs" 2 Effect;
    /// (x, y, z) workgroups; once, at the end of a task shader.
    EmitMeshTasks "emit_mesh_tasks" 3 Effect;
    /// `B64`: where the task payload is.
    PayloadAddress "payload_address" 0 Pure;
    /// See [`ImageOperands`](crate::ImageOperands). Convergent where it takes derivatives.
    ImageRead "image_read" MANY Load;
    /// An image store or atomic.
    ImageWrite "image_write" MANY Effect;

    // Hardware concepts, which lowering makes.
    /// The registers that a wave starts with; the immediate is an [`Argument`](crate::Argument).
    Argument "argument" 0 Pure;
    /// `B64`: the address of [`Function::constant_data`](crate::Function).
    ConstantDataAddress "constant_data_address" 0 Pure;
    /// (offset) in the lane's scratch memory.
    LoadScratch "load_scratch" 1 Load;
    StoreScratch "store_scratch" 2 Effect;
    /// (descriptor, index, offset); the immediate is a [`TypedAccess`](crate::TypedAccess).
    LoadTyped "load_typed" 3 Load;
    /// (descriptor, index, data), converted to the descriptor's format.
    StoreTyped "store_typed" 3 Effect;
    /// (descriptor, index, data[, compared]); the immediate is an [`Access`](crate::Access).
    AtomicIndexed "atomic_indexed" MANY Effect;
    /// (descriptor[, sampler], address dwords…); see [`MachineImage`](crate::MachineImage).
    MachineImageRead "machine_image_read" MANY Load;
    /// (descriptor, data, address dwords…). A compare-and-swap has (data, compared) in one vector.
    MachineImageWrite "machine_image_write" MANY Effect;
    /// (i, j, primitive mask), to `B32` or `B16`; the immediate is an [`Attribute`](crate::Attribute).
    Interpolate "interpolate" 3 Pure;
    /// (primitive mask): the attribute's dword at one vertex.
    LoadAttribute "load_attribute" 1 Pure;
    /// Four `B32`, `undef` where unused; the immediate is an [`Export`](crate::Export).
    Export "export" MANY Effect;
    /// An update of a counter of transform feedback; see [`OrderedAction`](crate::OrderedAction).
    Ordered "ordered" MANY Effect;
    /// (m0); the immediate is the message.
    SendMessage "send_message" 1 Effect;
    /// (`B32`): what the register that the immediate, an [`Argument`](crate::Argument), names must
    /// hold when the code ends. For an SGPR it is uniform. They stand last, outside any construct.
    Leave "leave" 1 Effect;
}
