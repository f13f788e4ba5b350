//! Every operation, in one row each:
//!
//! ```text
//! Name "in text" (operands) -> result: class, variation, GPUs [in space] [with immediate];
//! ```
//!
//! The columns are those of [`Row`]. After `..` the last operand's type repeats, and the operands
//! are kept in the function's pool. Each family is also an enum of its own, on which the passes
//! match without a catch-all, so the compiler lists the places that a new row needs.

use super::row::{Class, Gpus, Row, Shape, Space, Variation};

operations! {
    /// Markers, breaks and phis. `Function` has the accessors for the links between markers.
    Structure(StructureOp) {
        Nop "nop" () -> Void: Structure, Operands, All;
        Else "else" () -> Void: Structure, Operands, All;
        EndIf "end_if" () -> Void: Structure, Operands, All;
        Block "block" () -> Void: Structure, Operands, All;
        EndBlock "end_block" () -> Void: Structure, Operands, All;
        Loop "loop" () -> Void: Structure, Operands, All;
        EndLoop "end_loop" () -> Void: Structure, Operands, All;
        If "if" (Bool) -> Void: Structure, Operands, All;
        Break "break" (Bool) -> Void: Structure, Operands, All;
        Phi "phi" (Same ..) -> Same: Structure, Operands, All;
    }

    /// Moving bits.
    Move(MoveOp) {
        /// The immediate holds the bits, zero-extended.
        Const "const" () -> Any: Pure, Operands, All;
        Undef "undef" () -> Any: Pure, Operands, All;
        /// Any bits, like `undef`. But a phi of it and another value does not become that value,
        /// which would then be live on both edges.
        Arbitrary "arbitrary" () -> B32: Pure, PerLane, All;
        Vec "vec" (B32 ..) -> Any: Pure, Operands, All;
        /// The dword of a vector or a `B64` that the immediate names.
        Extract "extract" (Any) -> B32: Pure, Operands, All;
        /// (low, high).
        Pack64 "pack64" (B32 B32) -> B64: Pure, Operands, All;
        /// `B16`: the half (0 or 1) of a `B32` that the immediate names.
        Half "half" (B32) -> B16: Pure, Operands, All;
        /// `B32` from low and high `B16`, bits unchanged. With `undef` on top it is a free bit cast.
        PackHalves "pack_halves" (B16 B16) -> B32: Pure, Operands, All;
        /// (condition, if true, if false).
        Select "select" (Bool Same Same) -> Same: Pure, Operands, All;
    }

    /// Logic and integers. From `IMul` on, the `B64` forms are expanded before code generation.
    Integer(IntegerOp) {
        And "and" (Logic Logic) -> Logic: Commutative, Operands, All;
        Or "or" (Logic Logic) -> Logic: Commutative, Operands, All;
        Xor "xor" (Logic Logic) -> Logic: Commutative, Operands, All;
        Not "not" (Logic) -> Logic: Pure, Operands, All;
        IAdd "iadd" (Int Int) -> Int: Commutative, Operands, All;
        ISub "isub" (Int Int) -> Int: Pure, Operands, All;
        /// The count of a shift is taken modulo the width.
        Shl "shl" (Int B32) -> Int: Pure, Operands, All;
        UShr "ushr" (Int B32) -> Int: Pure, Operands, All;
        SShr "sshr" (Int B32) -> Int: Pure, Operands, All;
        /// The immediate is a [`Compare`](crate::Compare).
        ICmp "icmp" (Int Int) -> Bool: Pure, Operands, All;
        IMul "imul" (Int Int) -> Int: Commutative, Operands, All;
        UMulHigh "umul_high" (Int Int) -> Int: Commutative, Operands, All;
        SMulHigh "smul_high" (Int Int) -> Int: Commutative, Operands, All;
        UMin "umin" (Int Int) -> Int: Commutative, Operands, All;
        UMax "umax" (Int Int) -> Int: Commutative, Operands, All;
        SMin "smin" (Int Int) -> Int: Commutative, Operands, All;
        SMax "smax" (Int Int) -> Int: Commutative, Operands, All;
        IAbs "iabs" (Int) -> Int: Pure, Operands, All;
        UAddSat "uadd_sat" (Int Int) -> Int: Commutative, Operands, Some;
        USubSat "usub_sat" (Int Int) -> Int: Pure, Operands, Some;
        SAddSat "sadd_sat" (Int Int) -> Int: Commutative, Operands, Some;
        BitCount "bit_count" (Int) -> B32: Pure, Operands, All;
        /// The index of the lowest set bit, or -1.
        FindLsb "find_lsb" (Int) -> B32: Pure, Operands, All;
        /// The number of leading zeros, or -1 for zero.
        LeadingZeros "leading_zeros" (Int) -> B32: Pure, Operands, All;
        /// The number of leading bits equal to the sign, or -1 if all are.
        LeadingSigns "leading_signs" (Int) -> B32: Pure, Operands, All;
        BitReverse "bit_reverse" (Int) -> Int: Pure, Operands, All;
        /// A multiplication whose operands are known to fit 24 bits, unsigned.
        UMul24 "umul24" (B32 B32) -> B32: Commutative, Operands, All;
        /// A multiplication whose operands are known to fit 24 bits, signed.
        SMul24 "smul24" (B32 B32) -> B32: Commutative, Operands, All;
        /// (value, offset, width); offset and width are taken modulo 32, so a width of 32 gives 0.
        UBfe "ubfe" (B32 B32 B32) -> B32: Pure, Operands, All;
        SBfe "sbfe" (B32 B32 B32) -> B32: Pure, Operands, All;
        /// (mask, where set, where clear).
        BitSelect "bit_select" (B32 B32 B32) -> B32: Pure, Operands, All;
        /// (high, low, count): the low dword of the pair, shifted right by the count modulo 32.
        FunnelShift "funnel_shift" (B32 B32 B32) -> B32: Pure, Operands, All;
        /// (high, low, selector): each selector byte picks byte 0-7 of the pair; 12 gives zero.
        BytePermute "byte_permute" (B32 B32 B32) -> B32: Pure, Operands, Some;
        /// (a, b, accumulator) on packed lanes.
        IDot "idot" (B32 B32 B32) -> B32: Pure, Operands, Some with Dot;
        UDiv "udiv" (Int Int) -> Int: Pure, Operands, None;
        URem "urem" (Int Int) -> Int: Pure, Operands, None;
        SDiv "sdiv" (Int Int) -> Int: Pure, Operands, None;
        /// Takes the sign of the dividend.
        SRem "srem" (Int Int) -> Int: Pure, Operands, None;
    }

    /// Floats. Subtraction is an addition of a negation.
    Float(FloatOp) {
        FAdd "fadd" (Float Float) -> Float: Commutative, Operands, All;
        FMul "fmul" (Float Float) -> Float: Commutative, Operands, All;
        /// Always fused.
        FFma "ffma" (Float Float Float) -> Float: Commutative, Operands, All;
        FNeg "fneg" (Float) -> Float: Pure, Operands, All;
        FAbs "fabs" (Float) -> Float: Pure, Operands, All;
        /// Clamps to 0..=1; NaN gives 0.
        FSat "fsat" (Float) -> Float: Pure, Operands, All;
        /// If one operand is NaN, the other; likewise `FMax`.
        FMin "fmin" (Float Float) -> Float: Commutative, Operands, Some;
        FMax "fmax" (Float Float) -> Float: Commutative, Operands, Some;
        FFloor "ffloor" (Float) -> Float: Pure, Operands, Some;
        FCeil "fceil" (Float) -> Float: Pure, Operands, Some;
        FTrunc "ftrunc" (Float) -> Float: Pure, Operands, Some;
        FRoundEven "fround_even" (Float) -> Float: Pure, Operands, Some;
        FFract "ffract" (Float) -> Float: Pure, Operands, Some;
        FRcp "frcp" (Float) -> Float: Pure, Operands, All;
        FRsq "frsq" (Float) -> Float: Pure, Operands, All;
        FSqrt "fsqrt" (Float) -> Float: Pure, Operands, All;
        /// (float, exponent).
        FLdexp "fldexp" (Float B32) -> Float: Pure, Operands, All;
        FrexpMantissa "frexp_mantissa" (Float) -> Float: Pure, Operands, All;
        /// The result is signed.
        FrexpExponent "frexp_exponent" (Float) -> B32: Pure, Operands, All;
        /// The immediate is a [`Compare`](crate::Compare).
        FCmp "fcmp" (Float Float) -> Bool: Pure, Operands, All;
        FExp2 "fexp2" (Short) -> Short: Pure, Operands, All;
        FLog2 "flog2" (Short) -> Short: Pure, Operands, All;
        /// The angle is in whole turns.
        FSinTurns "fsin_turns" (Short) -> Short: Pure, Operands, Some;
        FCosTurns "fcos_turns" (Short) -> Short: Pure, Operands, Some;
        /// The median of three.
        FMed3 "fmed3" (Short Short Short) -> Short: Commutative, Operands, Some;
        /// A product in which zero times anything is zero.
        FMulZeroWins "fmul_zero_wins" (F32 F32) -> F32: Commutative, Operands, All;
        /// To a pair of 16-bit fields.
        PackConvert "pack_convert" (F32 F32) -> B32: Pure, Operands, All with Packing;
        /// (x, y, z) of a cube direction.
        Cube "cube" (F32 F32 F32) -> F32: Pure, Operands, All with CubePart;
    }

    /// Pairs of halves in a `B32`.
    Pair(PairOp) {
        PairAdd "pair_add" (Halves Halves) -> Halves: Commutative, Operands, Some;
        PairMul "pair_mul" (Halves Halves) -> Halves: Commutative, Operands, Some;
        PairFma "pair_fma" (Halves Halves Halves) -> Halves: Commutative, Operands, Some;
        PairMin "pair_min" (Halves Halves) -> Halves: Commutative, Operands, Some;
        PairMax "pair_max" (Halves Halves) -> Halves: Commutative, Operands, Some;
        PairNeg "pair_neg" (Halves) -> Halves: Pure, Operands, Some;
    }

    /// Conversions. Those with a `B64` integer, and those between `B16` and anything but a `B32`
    /// float, are expanded before code generation.
    Convert(ConvertOp) {
        FToF "f_to_f" (Float) -> AnyFloat: Pure, Operands, All;
        /// Truncates. To `B32` it saturates, and NaN gives 0. Likewise `FToU`.
        FToS "f_to_s" (Float) -> AnyInt: Pure, Operands, All;
        FToU "f_to_u" (Float) -> AnyInt: Pure, Operands, All;
        SToF "s_to_f" (Int) -> AnyFloat: Pure, Operands, All;
        UToF "u_to_f" (Int) -> AnyFloat: Pure, Operands, All;
    }

    /// Across lanes. Masks are `B64` in both wave sizes.
    Subgroup(SubgroupOp) {
        LaneId "lane_id" () -> B32: Pure, PerLane, All;
        /// The number of set bits of a mask below this lane.
        BitsBelowLane "bits_below_lane" (B64) -> B32: Pure, PerLane, All;
        /// This lane's bit of a uniform mask.
        InverseBallot "inverse_ballot" (B64) -> Bool: Pure, PerLane, All;
        /// Whether the lane's number is below bits 16 to 22 of a uniform word whose low byte is zero.
        FirstLanes "first_lanes" (B32) -> Bool: Pure, PerLane, All;
        Ballot "ballot" (Bool) -> B64: Convergent, Uniform, All;
        VoteAny "vote_any" (Bool) -> Bool: Convergent, Uniform, All;
        Elect "elect" () -> Bool: Convergent, PerLane, All;
        ReadFirstLane "read_first_lane" (Same) -> Same: Convergent, Uniform, All;
        /// (data, uniform lane).
        ReadLane "read_lane" (Same B32) -> Same: Convergent, Uniform, All;
        /// (data, lane).
        Shuffle "shuffle" (Same B32) -> Same: Convergent, Operands, All;
        /// Reads the lane whose number differs by the immediate's bits.
        ShuffleXor "shuffle_xor" (Same) -> Same: Convergent, Operands, All;
        /// The immediate has two bits for each lane of a quad: the lane that it reads.
        QuadSwizzle "quad_swizzle" (Same) -> Same: Convergent, Operands, All;
        Reduce "reduce" (Same) -> Same: Convergent, OfReduction, All with Reduction;
        /// `a * b + c`, on matrices of 16 by 16 in the layout of the GPU's WMMA. All lanes are active.
        MatrixMulAdd "matrix_mul_add" (Any Any Any) -> Any: Convergent, PerLane, All with MatrixProduct;
        /// The immediate is 0 for the subgroup's clock and 1 for the device's.
        Clock "clock" () -> B64: Effect, Uniform, All;
    }

    /// What only a pixel wave does, and derivatives.
    Fragment(FragmentOp) {
        Derivative "derivative" (Same) -> Same: Convergent, Operands, All with Derivative;
        /// Turns the lanes where the operand holds into helpers.
        Demote "demote" (Bool) -> Void: Effect, Operands, All;
        /// Ends the lanes where the operand holds.
        Terminate "terminate" (Bool) -> Void: Effect, Operands, All;
        /// Ends the lanes where the operand holds, except that they go on serving derivatives.
        /// [`Optimizer::settle_helpers`](crate::Optimizer) replaces it.
        Discard "discard" (Bool) -> Void: Effect, Operands, None;
        /// Whether the lane is a helper now.
        IsHelper "is_helper" () -> Bool: Convergent, PerLane, All;
        /// (i, j, primitive mask), to `B32` or `B16`.
        Interpolate "interpolate" (B32 B32 B32) -> Any: Pure, PerLane, All with Attribute;
        /// (primitive mask): the attribute's dword at one vertex.
        LoadAttribute "load_attribute" (B32) -> B32: Pure, PerLane, All with Attribute;
        /// A step into or out of the ordered section. The operand is 0 unless the step names it.
        Interlock "interlock" (B32) -> Any: Effect, Uniform, All with InterlockStep;
    }

    /// Memory as the hardware has it. `Data` is a `B32` (1, 2 or 4 bytes, zero-extended by loads)
    /// or a vector; atomics take `B32` or `B64`.
    Memory(MemoryOp) {
        /// (descriptor, offset).
        LoadBuffer "load_buffer" (Any Offset) -> Data: Load, Operands, All in Buffer with Access;
        StoreBuffer "store_buffer" (Any Offset Data) -> Void: Effect, Operands, All
            in Buffer with Access;
        /// (descriptor, offset, data[, compared]).
        AtomicBuffer "atomic_buffer" (Any Offset Data ..) -> Any: Effect, PerLane, All
            in Buffer with Access;
        /// (base, unsigned offset).
        LoadGlobal "load_global" (B64 Offset) -> Data: Load, Operands, All in Global with Access;
        StoreGlobal "store_global" (B64 Offset Data) -> Void: Effect, Operands, All
            in Global with Access;
        AtomicGlobal "atomic_global" (B64 Offset Data ..) -> Any: Effect, PerLane, All
            in Global with Access;
        LoadShared "load_shared" (Offset) -> Data: Load, Operands, All in Shared with Access;
        StoreShared "store_shared" (Offset Data) -> Void: Effect, Operands, All
            in Shared with Access;
        AtomicShared "atomic_shared" (Offset Data ..) -> Any: Effect, PerLane, All
            in Shared with Access;
        LoadScratch "load_scratch" (Offset) -> Data: Load, PerLane, All in Scratch with Access;
        StoreScratch "store_scratch" (Offset Data) -> Void: Effect, Operands, All
            in Scratch with Access;
        /// (descriptor, index, offset).
        LoadTyped "load_typed" (Any B32 B32) -> Any: Load, Operands, All in Buffer with TypedAccess;
        /// (descriptor, index, data), converted to the descriptor's format.
        StoreTyped "store_typed" (Any B32 Any) -> Void: Effect, Operands, All
            in Buffer with TypedAccess;
        /// (descriptor, index, data[, compared]).
        AtomicIndexed "atomic_indexed" (Any B32 Any ..) -> Any: Effect, PerLane, All
            in Buffer with Access;
        /// (descriptor[, sampler], address dwords…); see [`MachineImage`](crate::MachineImage).
        MachineImageRead "machine_image_read" (Any ..) -> Any: Load, Operands, All
            in Image with MachineImage;
        /// (descriptor, data, address dwords…). A compare-and-swap has (data, compared) in one vector.
        MachineImageWrite "machine_image_write" (Any ..) -> Any: Effect, PerLane, All
            in Image with MachineImage;
        /// (descriptor, node pointer, extent, origin, direction, its inverse): the BVH instruction.
        IntersectNode "intersect_node" (Any ..) -> Any: Load, PerLane, All in Image;
        /// (top, visited child, four children): GFX11's stack instruction. Gives the next node and
        /// the new top.
        StepNodeStack "step_node_stack" (B32 B32 Any) -> Any: Effect, PerLane, All in Shared;
        Barrier "barrier" () -> Void: Effect, Operands, All with Barrier;
    }

    /// What a wave starts with, and what it hands on. Lowering makes these.
    Wave(WaveOp) {
        /// Registers that the wave starts with.
        Argument "argument" () -> Any: Pure, OfArgument, All with Argument;
        /// The address of [`Function::constant_data`](crate::Function).
        ConstantDataAddress "constant_data_address" () -> B64: Pure, Operands, All;
        /// Four dwords, `undef` where unused.
        Export "export" (B32 ..) -> Void: Effect, Operands, All with Export;
        /// An update of a counter of transform feedback; see [`OrderedAction`](crate::OrderedAction).
        Ordered "ordered" (Any ..) -> Any: Effect, PerLane, All with Ordered;
        /// (m0); the immediate is the message.
        SendMessage "send_message" (B32) -> Void: Effect, Operands, All;
        /// (`B32`): what the register that the immediate, an [`Argument`](crate::Argument), names must
        /// hold when the code ends. For an SGPR it is uniform. They stand last, outside any construct.
        Leave "leave" (B32) -> Void: Effect, Operands, All with Argument;
    }

    /// Concepts of the API, which lowering replaces.
    Api(ApiOp) {
        /// (offset) in the [`Local`](crate::Local) that the access's object names.
        LoadLocal "load_local" (Offset) -> Data: Load, PerLane, None in Local with Access;
        StoreLocal "store_local" (Offset Data) -> Void: Effect, Operands, None in Local with Access;
        LoadPushConstant "load_push_constant" (Offset) -> Data: Load, Operands, None
            in PushConstant with Access;
        /// (array index); the immediate indexes [`Interface::resources`](crate::Interface). Four dwords.
        BufferDescriptor "buffer_descriptor" (B32) -> Any: Pure, Operands, None;
        /// Likewise, eight dwords; four for a texel buffer.
        ImageDescriptor "image_descriptor" (B32) -> Any: Pure, Operands, None;
        /// Likewise, four dwords.
        SamplerDescriptor "sampler_descriptor" (B32) -> Any: Pure, Operands, None;
        /// (descriptor): the size in bytes.
        BufferSize "buffer_size" (Any) -> B32: Pure, Operands, None;
        /// (descriptor of two dwords): the address of an acceleration structure.
        StructureAddress "structure_address" (Any) -> Any: Pure, Operands, None;
        LoadRayWord "load_ray_word" () -> B32: Load, PerLane, None in Stage with RayWord;
        StoreRayWord "store_ray_word" (B32) -> Void: Effect, Operands, None in Stage with RayWord;
        /// (the shader's ID).
        CallShader "call_shader" (B32) -> Void: Effect, Operands, None with Call;
        /// One component.
        LoadSystemValue "load_system_value" () -> Any: Pure, OfSystemValue, None with SystemValue;
        /// One component of 16 or 32 bits.
        LoadInput "load_input" () -> Any: Pure, PerLane, None with Io;
        /// (x, y) from the pixel's centre.
        InterpolateAtOffset "interpolate_at_offset" (B32 B32) -> Any: Convergent, PerLane, None
            with Io;
        /// (sample).
        InterpolateAtSample "interpolate_at_sample" (B32) -> Any: Convergent, PerLane, None with Io;
        /// (data). Once for each component: at the end, or in a geometry shader before each vertex.
        StoreOutput "store_output" (Any) -> Void: Effect, Operands, None with Io;
        /// (vertex, locations to add): a `B32` input of a tessellation or geometry shader. The
        /// immediate is an [`Io`](crate::Io); 16 bits are the low half, and a patch's vertex is 0.
        LoadStageInput "load_stage_input" (B32 B32) -> B32: Load, PerLane, None in Stage with Io;
        /// Likewise, an output of a control or mesh shader, which barriers order as shared memory.
        LoadStageOutput "load_stage_output" (B32 B32) -> B32: Load, PerLane, None in Stage with Io;
        /// (vertex or primitive, locations to add, data).
        StoreStageOutput "store_stage_output" (B32 B32 Any) -> Void: Effect, Operands, None
            in Stage with Io;
        /// The immediate is the stream; likewise for `EndPrimitive`.
        EmitVertex "emit_vertex" () -> Void: Effect, Operands, None;
        EndPrimitive "end_primitive" () -> Void: Effect, Operands, None;
        /// (vertices, primitives).
        SetMeshOutputs "set_mesh_outputs" (B32 B32) -> Void: Effect, Operands, None;
        /// (x, y, z) workgroups; once, at the end of a task shader.
        EmitMeshTasks "emit_mesh_tasks" (B32 B32 B32) -> Void: Effect, Operands, None;
        /// Where the task payload is.
        PayloadAddress "payload_address" () -> B64: Pure, Operands, None;
        /// See [`ImageOperands`](crate::ImageOperands). Convergent where it takes derivatives.
        ImageRead "image_read" (Any ..) -> Any: Load, Operands, None in Image with ImageInfo;
        /// An image store or atomic.
        ImageWrite "image_write" (Any ..) -> Any: Effect, PerLane, None in Image with ImageInfo;
    }
}
