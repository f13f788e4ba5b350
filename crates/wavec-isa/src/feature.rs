//! What each GPU can do, and the limits of its instruction fields.

use std::ops::RangeInclusive;

use crate::{Generation, Gpu};

/// An ability that some GPUs have. For a single instruction, ask `Op::exists_on`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Feature {
    Wave32,
    /// 16-bit integer and float arithmetic.
    Alu16,
    /// Arithmetic on pairs of 16-bit values.
    PackedMath,
    /// VOP1, VOP2 and VOPC name either half of a VGPR.
    True16,
    Sdwa,
    /// SDWA takes SGPRs, inline constants, an output modifier and any compare destination.
    SdwaScalar,
    Dpp16,
    /// The DPP controls `wave_shl`, `wave_rol`, `wave_shr`, `wave_ror` and `row_bcast`.
    DppWavefront,
    /// The DPP controls `row_share` and `row_xmask`.
    DppRowShare,
    Dpp8,
    /// DPP on VOP3 and VOP3P instructions.
    Vop3Dpp,
    Vop3Literal,
    /// The inline constant 1/(2π).
    InlineInvTwoPi,
    /// The `null` scalar register.
    NullRegister,
    /// VOPD, in wave32.
    DualIssue,
    /// Float arithmetic on the scalar unit.
    ScalarFloat,
    /// `v_fma_f32` runs at full rate.
    FastFma32,
    /// `v_fmac_f32` and `v_xnor_b32`.
    Fmac32,
    /// The unfused `v_mad_mix*`.
    MadMix,
    /// The fused `v_fma_mix*`.
    FmaMix,
    /// `v_dot*`.
    DotProduct,
    FlatAddressing,
    /// `global_*` and `scratch_*`.
    GlobalAddressing,
    /// Buffer instructions take a 64-bit address.
    BufferAddr64,
    /// The hardware sets up the scratch base of each wave.
    ArchitectedScratch,
    /// Memory instructions move 16-bit data to and from halves of VGPRs.
    D16,
    /// An image instruction's addresses need not be neighbouring registers.
    NonSequentialAddress,
    Fmask,
    /// `image_msaa_load`.
    MsaaLoad,
    RayTracing,
    /// BVH instructions that take the ray in separate registers, as traversal needs.
    RayTraversal,
    /// The stack instruction of GFX11. That of GFX12 is made for its own nodes.
    RayStack,
    /// The firmware can make the sampler truncate coordinates as Vulkan and Direct3D require.
    ConformantTruncation,
    /// Stores count in a wait counter of their own.
    StoreCounter,
    /// GFX12's wait counters, each with its own instruction.
    SplitWaitCounters,
    /// `s_clause`.
    Clauses,
    /// `s_delay_alu`.
    DelayAlu,
    /// Vertex and hull shaders run as one hardware stage, as do vertex and geometry shaders.
    MergedStages,
    /// The hardware VS stage.
    LegacyGeometry,
    Ngg,
    MeshShaders,
    VariableRateShading,
    /// An NGG shader can give a pixel input for each primitive instead of each vertex.
    PrimitiveAttributes,
    /// An NGG shader in passthrough mode need not ask for room for its exports.
    PassthroughWithoutMessage,
    /// A pixel shader can learn the API's order of its primitive's vertices.
    Barycentrics,
    PostDepthCoverage,
    /// Pixel waves can wait for the earlier waves that cover the same pixels (POPS).
    OrderedPixels,
    /// That wait is one instruction, and the last export ends the ordered section.
    ExportReadyEvent,
    /// WMMA.
    MatrixMultiply,
    Float8Matrices,
    /// A compute wave gets its workgroup's ID and its own in trap temporaries.
    IdsInTrapRegisters,
    /// Parameters go through memory instead of exports.
    AttributeRing,
    /// Pixel inputs come through `lds_param_load` and VINTERP instead of VINTRP.
    ParameterLoads,
    /// A compute shader gets its three local IDs in `v0`, 10 bits each.
    PackedLocalIds,
    /// Half as many VGPRs again.
    LargeRegisterFile,
    /// LDS has 16 banks instead of 32.
    Lds16Banks,
    /// A memory instruction may be replayed after a page fault.
    Xnack,
    /// The driver can turn that replay on or off, so a code object says which it needs.
    XnackMode,
    /// Likewise for error correction of the registers.
    SramEccMode,
}

#[doc(hidden)]
impl Gpu {
    /// Whether the generation is one of `first` to `last`.
    #[inline]
    pub const fn is_between(self, first: Generation, last: Generation) -> bool {
        first as u8 <= self.generation() as u8 && self.generation() as u8 <= last as u8
    }

    #[inline]
    pub(crate) const fn is_from(self, first: Generation) -> bool {
        first as u8 <= self.generation() as u8
    }

    #[inline]
    pub const fn has(self, feature: Feature) -> bool {
        use {Feature::*, Generation::*, Gpu::*};
        match feature {
            FlatAddressing => self.is_from(Gfx7),
            Alu16 | Dpp16 | InlineInvTwoPi => self.is_from(Gfx8),
            PackedMath | GlobalAddressing | D16 | MergedStages => self.is_from(Gfx9),
            Wave32 | DppRowShare | Dpp8 | Vop3Literal | NullRegister | NonSequentialAddress
            | StoreCounter | Clauses | Ngg => self.is_from(Gfx10),
            MeshShaders | VariableRateShading | PrimitiveAttributes | Barycentrics
            | RayTraversal => self.is_from(Gfx10_3),
            PostDepthCoverage => self.is_from(Gfx10),
            OrderedPixels => self.is_from(Gfx9),
            ExportReadyEvent => self.is_from(Gfx11),
            IdsInTrapRegisters => self.is_from(Gfx12),
            PassthroughWithoutMessage => {
                self.is_from(Gfx11) || matches!(self, Gfx1032 | Gfx1034 | Gfx1035 | Gfx1036)
            }
            True16 | Vop3Dpp | DualIssue | ArchitectedScratch | ConformantTruncation | DelayAlu
            | AttributeRing | ParameterLoads | PackedLocalIds | MatrixMultiply => {
                self.is_from(Gfx11)
            }
            ScalarFloat => self.is_from(Gfx11_5),
            SplitWaitCounters | Float8Matrices => self.is_from(Gfx12),
            RayStack => self.is_between(Gfx11, Gfx11_5),
            BufferAddr64 => self.is_between(Gfx6, Gfx7),
            Fmask | LegacyGeometry => self.is_between(Gfx6, Gfx10_3),
            DppWavefront => self.is_between(Gfx8, Gfx9),
            Sdwa => self.is_between(Gfx8, Gfx10_3),
            SdwaScalar => self.is_between(Gfx9, Gfx10_3),
            FastFma32 => self.is_from(Gfx9) || matches!(self, Gfx600 | Gfx701 | Gfx702 | Gfx801),
            Fmac32 => self.is_from(Gfx10) || matches!(self, Gfx906),
            MadMix => matches!(self, Gfx900 | Gfx902 | Gfx909 | Gfx90c),
            FmaMix => self.is_from(Gfx10) || matches!(self, Gfx904 | Gfx906),
            DotProduct => self.is_from(Gfx10_3) || matches!(self, Gfx906 | Gfx1011 | Gfx1012),
            MsaaLoad | RayTracing => self.is_from(Gfx10_3) || matches!(self, Gfx1013),
            LargeRegisterFile => self.is_from(Gfx12) || matches!(self, Gfx1100 | Gfx1101 | Gfx1151),
            Lds16Banks => matches!(self, Gfx702 | Gfx703 | Gfx705 | Gfx810),
            XnackMode => self.is_between(Gfx9, Gfx10) || matches!(self, Gfx801 | Gfx810),
            SramEccMode => matches!(self, Gfx906),
            Xnack => matches!(self, Gfx801 | Gfx810 | Gfx902 | Gfx909 | Gfx90c),
        }
    }

    /// The bytes that must be mapped from the start of `code_bytes` of instructions: the prefetcher
    /// reads three cache lines past them, and faults like any other access.
    pub const fn fetched_bytes(self, code_bytes: u32) -> u32 {
        match self.generation() {
            Generation::Gfx10 | Generation::Gfx10_3 => (code_bytes + 192).next_multiple_of(64),
            _ if self.is_from(Generation::Gfx11) => (code_bytes + 192).next_multiple_of(128),
            _ => code_bytes,
        }
    }

    /// How many different SGPRs and literals one VALU instruction may read.
    /// The 64-bit shifts may read only one everywhere.
    #[inline]
    pub const fn constant_bus_limit(self) -> u32 {
        if self.is_from(Generation::Gfx10) { 2 } else { 1 }
    }

    /// How many separately named address operands an image instruction may have. From GFX11 on
    /// the last of them starts a run that holds the remaining addresses.
    pub const fn max_image_addresses(self, samples: bool) -> u32 {
        match self.generation() {
            Generation::Gfx10_3 => 13,
            Generation::Gfx12 if samples => 4,
            Generation::Gfx10 | Generation::Gfx11 | Generation::Gfx11_5 | Generation::Gfx12 => 5,
            _ => 1,
        }
    }

    /// The byte offsets that a scalar memory instruction can hold. Before GFX8 they must be
    /// multiples of 4; before GFX9 there is either this offset or an SGPR.
    pub const fn smem_offsets(self, is_buffer: bool) -> RangeInclusive<i32> {
        match self.generation() {
            Generation::Gfx6 => 0..=1020,
            Generation::Gfx7 => 0..=i32::MAX,
            Generation::Gfx8 => 0..=0xf_ffff,
            Generation::Gfx12 if is_buffer => 0..=0x7f_ffff,
            Generation::Gfx12 => -0x80_0000..=0x7f_ffff,
            _ if is_buffer => 0..=0xf_ffff,
            _ => -0x10_0000..=0xf_ffff,
        }
    }

    /// The largest byte offset of a buffer instruction.
    pub const fn max_buffer_offset(self) -> u32 {
        if self.is_from(Generation::Gfx12) { 0x7f_ffff } else { 0xfff }
    }

    /// The byte offsets that a `global_*` or `scratch_*` instruction can hold. A `flat_*` one
    /// takes none that is negative before GFX12.
    pub const fn global_offsets(self) -> RangeInclusive<i32> {
        match self.generation() {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => 0..=0,
            Generation::Gfx10 | Generation::Gfx10_3 => -2048..=2047,
            Generation::Gfx9 | Generation::Gfx11 | Generation::Gfx11_5 => -4096..=4095,
            Generation::Gfx12 => -0x80_0000..=0x7f_ffff,
        }
    }
}
