//! Hardware behaviour that a compiler must work around, each by name.

use crate::Generation::*;
use crate::Gpu::{self, *};
use crate::{Feature, Op};

/// The description of a [`Quirk`].
#[derive(Clone, Copy, Debug)]
pub struct QuirkInfo {
    pub name: &'static str,
    pub trigger: &'static str,
    pub remedy: &'static str,
    /// Where the fact is recorded: a file of Mesa 25.0 or 26.1, or of LLVM where it says so.
    pub source: &'static str,
}

macro_rules! quirks {
    ($($name:ident [$($first:ident..=$last:ident)? $(, $gpu:ident)*]
        $trigger:literal $remedy:literal $source:literal;)*) => {
        /// A fault or oddity of some GPUs. Ask [`Gpu::has_quirk`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum Quirk {
            $(#[doc = $trigger] #[doc = ""] #[doc = $remedy] $name),*
        }

        impl Quirk {
            pub const ALL: &[Quirk] = &[$(Quirk::$name),*];

            pub const fn info(self) -> QuirkInfo {
                match self {
                    $(Quirk::$name => QuirkInfo {
                        name: stringify!($name),
                        trigger: $trigger,
                        remedy: $remedy,
                        source: $source,
                    }),*
                }
            }
        }

        #[doc(hidden)]
        impl Gpu {
            #[inline]
            pub const fn has_quirk(self, quirk: Quirk) -> bool {
                match quirk {
                    $(Quirk::$name => {
                        false $(|| self.is_between($first, $last))? $(|| matches!(self, $gpu))*
                    })*
                }
            }
        }
    };
}

#[doc(hidden)]
impl Gpu {
    /// Whether conformant truncation, if the firmware has turned it on, ends `quirk`.
    pub const fn conformant_truncation_ends(self, quirk: Quirk) -> bool {
        self.has(Feature::ConformantTruncation)
            && matches!(quirk, Quirk::ArrayLayerTruncated | Quirk::GatherTruncatesCoordinates)
    }

    /// Whether a scalar load past the end of its buffer can fault or hang.
    pub const fn punishes_scalar_overruns(self) -> bool {
        self.has_quirk(Quirk::ScalarLoadIgnoresRange)
            || self.has_quirk(Quirk::ScalarLoadOverrunsRange)
    }
}

#[doc(hidden)]
impl Op {
    /// Whether [`Quirk::PointSampleChangesPath`] concerns this opcode.
    #[inline]
    pub const fn may_skip_sampler(self, gpu: Gpu) -> bool {
        matches!(self, Op::image_sample | Op::image_sample_l | Op::image_sample_lz)
            && gpu.has_quirk(Quirk::PointSampleChangesPath)
    }
}

quirks! {
    // Textures.
    TexelBufferSizeInBytes [Gfx8..=Gfx8]
        "A texel buffer's descriptor holds its size in bytes, not in elements."
        "Divide by the stride in size queries."
        "ac_nir_lower_resinfo.c";
    ImageStoreNeedsDccOff [Gfx8..=Gfx9]
        "A store to an image whose descriptor enables compression (DCC) can hang the GPU."
        "Clear `COMPRESSION_EN` in the descriptor before stores and atomics."
        "si_nir_lower_resource.c";
    ImageLoadNeedsWriteCompressOff [, Gfx1032, Gfx1033, Gfx1035]
        "A load through a descriptor with `WRITE_COMPRESS_ENABLE` returns wrong data."
        "Clear that bit before loads."
        "ac_gpu_info.c, has_image_load_dcc_bug";
    Image1dIs2d [Gfx9..=Gfx9]
        "1D images are kept as 2D images of height 1."
        "Add a second coordinate (0.5 to sample, 0 to fetch) and zero gradients; the layer count is the third size."
        "aco_instruction_selection.cpp";
    NarrowStoreNeedsGlc [Gfx6..=Gfx6]
        "The first-level cache corrupts stores that do not cover whole dwords."
        "Set GLC on image stores, and on buffer stores of less than a dword."
        "ac_shader_util.c, ac_get_hw_cache_flags";
    AnisotropyMaskedByImage [Gfx6..=Gfx7]
        "A sampler cannot turn anisotropic filtering off for an image with one mip level."
        "AND word 0 of the sampler with word 7 of the image descriptor."
        "radv_nir_apply_pipeline_layout.c";
    PromotedDepthCompareUnclamped [Gfx8..=Gfx9]
        "A fixed-point depth format promoted to 32-bit float does not clamp the comparison value."
        "Clamp it to 0..1 when the sampler's `UPGRADED_DEPTH` bit is set."
        "ac_nir_to_llvm.c";
    ArrayLayerTruncated [Gfx6..=Gfx12]
        "The sampler does not round the array layer to nearest even."
        "Round it in the shader, unless the firmware has turned conformant truncation on."
        "ac_nir_lower_tex.c";
    CubeLayerUnrounded [Gfx6..=Gfx12]
        "A cube array's layer shares one coordinate with the face."
        "Round the layer to nearest even before combining them."
        "ac_nir_lower_tex.c";
    CubeLayerClampsFace [Gfx6..=Gfx8]
        "The sampler clamps layer and face as one number, so a negative layer picks the wrong face."
        "Clamp the layer to at least 0 first."
        "ac_nir_lower_tex.c";
    GatherTruncatesCoordinates [Gfx6..=Gfx12]
        "The sampler's `TRUNC_COORD` also shifts gathers."
        "Clear it for gathers, unless the firmware has turned conformant truncation on."
        "radv_nir_apply_pipeline_layout.c";
    IntegerGatherIsNearest [Gfx6..=Gfx8]
        "A gather on an integer format picks its texels as nearest filtering would."
        "Move the coordinates back by half a texel."
        "aco_instruction_selection.cpp";
    IntegerCubeGatherNeedsScaledFormat [Gfx6..=Gfx8]
        "The half-texel shift fails for cube maps of format 8_8_8_8."
        "Gather with the scaled number format instead and convert the result back to integers."
        "aco_instruction_selection.cpp";
    FmaskRemapsSamples [Gfx6..=Gfx10_3]
        "A compressed multisample image stores fragments, and FMASK maps samples to them."
        "Look the sample index up in FMASK, unless word 1 of its descriptor is 0."
        "aco_instruction_selection.cpp";
    UnpackedD16 [, Gfx801, Gfx802, Gfx803, Gfx805]
        "16-bit image and format data takes a whole VGPR for each component."
        "Use 32-bit data and convert."
        "LLVM, AMDGPU.td, FeatureUnpackedD16VMem";
    HalfGatherNeedsFourVgprs [Gfx9..=Gfx9]
        "A gather of halves is skipped unless four VGPRs from its result on are allocated."
        "Gather 32-bit data and convert."
        "LLVM, AMDGPU.td, FeatureImageGather4D16Bug";
    PointSampleChangesPath [, Gfx1150, Gfx1151, Gfx1152]
        "`image_sample`, `image_sample_l` and `image_sample_lz` may run as loads without a sampler."
        "Keep them out of clauses, and wait between two that write one VGPR."
        "ac_gpu_info.c, has_point_sample_accel";

    // Memory.
    ScalarLoadIgnoresRange [Gfx6..=Gfx7]
        "A scalar buffer load touches memory outside its descriptor's range, and faults if that is unmapped."
        "Load only what the shader does. Where that may be out of range, use a vector load."
        "ac_gpu_info.c, has_smem_oob_access_bug";
    ScalarLoadOverrunsRange [, Gfx900, Gfx902, Gfx904, Gfx906]
        "A scalar buffer load that starts in its descriptor's range hangs if it ends in unmapped memory."
        "Load only what the shader does. Where that may be out of range, load single dwords."
        "ac_gpu_info.c, has_smem_partial_oob_access_bug";
    FrontEndBypassesCache [Gfx12..=Gfx12]
        "The tessellator and the command processor read memory, not the second-level cache."
        "Store tessellation factors and the task draw ring with system scope."
        "ac_gpu_info.c, cp_sdma_ge_use_system_memory_scope";
    HalfLoadClearsOtherHalf [, Gfx906]
        "With error correction of the registers, a load into half of a VGPR writes all of it."
        "Keep nothing in the other half."
        "ac_gpu_info.c, has_sram_ecc_enabled";
    TypedFetchNeedsAlignment [Gfx10..=Gfx12, Gfx600, Gfx601, Gfx602]
        "A typed buffer load can hang unless it is aligned to its element or to a dword."
        "Fetch each channel by itself."
        "ac_shader_util.c, is_fetch_size_safe";
    StoreWithDlc [Gfx10..=Gfx10_3]
        "A store or an atomic with DLC can hang."
        "Set DLC only on loads."
        "README-ISA.md";
    SignedAlphaFetchedUnsigned [Gfx6..=Gfx7, Gfx801, Gfx802, Gfx803, Gfx805]
        "The 2-bit alpha of a signed 2_10_10_10 vertex format is fetched as unsigned."
        "Sign-extend it in the shader."
        "ac_shader_util.c, ac_get_vtx_format_info_table";
    BufferScalarOffsetUnchecked [Gfx6..=Gfx7]
        "The scalar offset of a buffer instruction defeats the bounds check."
        "Put the offset in a VGPR."
        "README-ISA.md";
    LdsNeedsM0Limit [Gfx6..=Gfx8]
        "LDS instructions check their address against `m0`."
        "Set `m0` to -1 first."
        "README-ISA.md";
    LdsNegativeBaseOutOfRange [Gfx6..=Gfx6]
        "An LDS access with a negative base is out of range, whatever its offset."
        "Use the offset field only when the base cannot be negative."
        "aco_optimizer.cpp";
    LdsMisalignedInWgpMode [Gfx10..=Gfx10]
        "A misaligned LDS access of several dwords fails in workgroup-processor mode."
        "Split it into dwords."
        "README-ISA.md, LdsMisalignedBug";
    FlatOffsetIgnored [Gfx10..=Gfx10]
        "`flat_*` instructions mishandle their offset field."
        "Leave it 0."
        "README-ISA.md, FlatSegmentOffsetBug";
    NegativeScratchOffset [Gfx9..=Gfx9]
        "A scratch access with an SGPR address and a negative offset faults."
        "Use no negative offset."
        "aco_ir.cpp";
    NegativeUnalignedScratchOffset [Gfx10..=Gfx10]
        "A scratch access with a VGPR address and a negative offset that is no multiple of 4 goes astray."
        "Add such an offset to the address."
        "aco_optimizer.cpp";
    LoadClobbersInactiveLanes [Gfx11..=Gfx12]
        "The inactive lanes of a load's destination are unsafe until the load is done."
        "Wait for the load before touching the register in any lane."
        "README-ISA.md";

    StoreDataCountsAsExport [Gfx6..=Gfx6]
        "A store or an atomic reads its data after it has issued, and counts that in `expcnt`."
        "Wait for `expcnt` before overwriting the data."
        "aco_insert_waitcnt.cpp";

    // Arithmetic.
    SineRangeLimited [Gfx6..=Gfx8]
        "Sine and cosine work only for angles of up to 256 turns."
        "Take the fraction of the angle first."
        "aco_instruction_selection.cpp";
    MinMaxKeepDenormals [Gfx6..=Gfx8]
        "Minimum, maximum and median pass denormals on whatever the float mode."
        "Multiply the result by 1 where it must be flushed."
        "aco_instruction_selection.cpp";
    ReversedOpcodesMoveSecondSource [Gfx8..=Gfx12]
        "With DPP, integer subtractions and shifts whose sources are reversed move their second source."
        "Use no DPP on them. From GFX11 on the shifts are right."
        "LLVM, pull request 216835";
    DoubleFractReachesOne [Gfx6..=Gfx6]
        "`v_fract_f64` gives 1 for a tiny negative number."
        "Clamp the result to just below 1, unless it is NaN."
        "aco_instruction_selection.cpp, emit_floor_f64";
    DivScaleFlagUnusable [Gfx6..=Gfx6]
        "The lane mask that `v_div_scale_f64` writes is wrong."
        "Compare the high halves of its source and its result instead."
        "LLVM, SIISelLowering.cpp, hasUsableDivScaleConditionOutput";

    // Stages.
    CentroidSkippedWhenCovered [Gfx6..=Gfx12]
        "A fully covered wave that has centre and centroid barycentrics gets only the first."
        "Take the centre's when bit 31 of the primitive mask is set."
        "ac_nir_lower_ps_late.c, bc_optimize";
    CoarseDepthOffCentre [, Gfx1030, Gfx1031, Gfx1033]
        "A fragment that is two pixels wide gets the depth of a point left of its centre."
        "Add a sixteenth of the depth's fine derivative along X."
        "ac_gpu_info.c, has_vrs_frag_pos_z_bug";
    OverlappedWaveIdOffByOne [Gfx9..=Gfx9]
        "An ordered pixel wave is told one less than the ID of the wave that it overlaps, if the IDs have wrapped since."
        "Add one where that ID is above the wave's own."
        "docs/drivers/amd/hw/pops.rst";
    WaveIdIsOrderedAppendTerm [Gfx6..=Gfx10]
        "A compute wave learns its place in the workgroup only while the dispatch has ordered append off."
        "Where the firmware sets up the dispatch, derive it from the local invocation index."
        "ac_nir_lower_intrinsics_to_args.c";
    ExportWithoutLanes [Gfx10..=Gfx12]
        "An export of vertices or primitives with an empty `exec` can hang."
        "Branch over it."
        "aco_lower_branches.cpp";
    HullGroupIsOneWave [Gfx6..=Gfx6]
        "A workgroup of the local and hull stages can hang if it has more than one wave."
        "Limit its patches."
        "ac_shader_util.c, ac_compute_num_tess_patches";
    PositionExportOvertakesAttributes [Gfx11..=Gfx11_5]
        "Pixel waves can start after the position export, before the attribute stores have landed."
        "Wait for the stores before exporting the position."
        "ac_gpu_info.c, has_attr_ring_wait_bug";
    PositionExportOvertakesStores [Gfx10..=Gfx12]
        "Without parameter exports, rasterisation starts at the last position export."
        "Wait for the shader's memory stores before that export."
        "README-ISA.md";
    ExportNeedsPriorityDrop [Gfx11_5..=Gfx11_5]
        "Exports of pixel and NGG waves need the wave's priority to drop after them."
        "Run at priority 2. After each run of exports set it to 0, wait for them, leave 2 `s_nop` and restore it."
        "aco_insert_NOPs.cpp, required_export_priority";
    EmptyNggGroupHangs [Gfx10..=Gfx10]
        "An NGG workgroup that exports nothing hangs the GPU."
        "Keep one primitive, or export a degenerate one."
        "ac_gpu_info.c, has_ngg_fully_culled_bug";
    NggAllocationNeedsAllWaves [Gfx10..=Gfx10]
        "An NGG workgroup's allocation request goes wrong before all its waves have launched."
        "Put `s_barrier` before it."
        "aco_instruction_selection.cpp";
    PositionExportNeedsValidMask [Gfx10..=Gfx10]
        "The first position export is skipped when `exec` is empty and it is not the last, which hangs."
        "Set its `vm` bit."
        "ac_nir_prerast_utils.c";
    NggHangs [, Gfx1012]
        "NGG hangs now and then on Navi 14."
        "Use the legacy stages."
        "radv_physical_device.c, use_ngg";
    VertexGroupNeedsMargin [Gfx10..=Gfx10]
        "Without tessellation, an NGG draw can hang unless its vertex groups are smaller than its workgroups."
        "Set `GE_CNTL.VERT_GRP_SIZE` to 5 less than `ES_VERTS_PER_SUBGRP`."
        "radv_cmd_buffer.c, radv_emit_hw_ngg";
    PatchIdIgnoresInstanceBreak [, Gfx601, Gfx602]
        "With one shader engine, a hull workgroup runs on into the next instance, and so do its patch IDs."
        "Give a workgroup one patch if a shader reads the ID."
        "ac_gpu_info.c, has_primid_instancing_bug";
    ReuseLosesViewportIndex [Gfx6..=Gfx8]
        "A vertex that is reused does not bring its viewport index."
        "Set `VGT_REUSE_OFF` if the index is exported."
        "radv_shader.c, vgt_reuse_off";
    ReuseHangsTessellatedGeometry [Gfx10_3..=Gfx10_3]
        "The legacy geometry stage hangs after tessellation if vertices are reused."
        "Set `VGT_REUSE_OFF`."
        "radv_cmd_buffer.c, radv_emit_vgt_reuse";
    OddSpacingNeedsShallowReuse [Gfx9..=Gfx9, Gfx803]
        "Fractional odd spacing does not work with the usual reuse depth of 30."
        "Set `VGT_VERTEX_REUSE_BLOCK_CNTL` to 14."
        "radv_cmd_buffer.c, radv_emit_vgt_reuse";
    DualQuadsUnsupported [Gfx10..=Gfx10, Gfx900, Gfx906]
        "The render back end has the registers of RB+, but cannot take two quads at once."
        "Always set `DB_SHADER_CONTROL.DUAL_QUAD_DISABLE`."
        "ac_gpu_info.c, rbplus_allowed";
    BlendedExportsConflict [Gfx11..=Gfx11]
        "Colour exports conflict when they are blended into a target with one sample."
        "Override the intrinsic rate with 2 in `DB_SHADER_CONTROL`."
        "ac_gpu_info.c, has_export_conflict_bug";
    IntegerExportsUnclamped [Gfx6..=Gfx7]
        "A 16-bit integer export is not clamped to a target of 8 or 10 bits."
        "Clamp it in the shader."
        "radv_pipeline_graphics.c";
    StripAdjacencyRotated [Gfx6..=Gfx9]
        "A geometry shader gets the vertices of each odd triangle of a strip with adjacency rotated."
        "For an odd primitive ID, take vertex (n + 4) % 6 as vertex n."
        "ac_nir_lower_esgs_io_to_mem.c";
    LsVgprsShifted [, Gfx900, Gfx902]
        "In a merged wave without hull-shader lanes, the vertex shader's VGPRs start at `v0`."
        "Select them by the hull-shader lane count."
        "ac_gpu_info.c, has_ls_vgpr_init_bug";
    DepthExportChecksOnlyX [, Gfx600, Gfx601]
        "A depth, stencil or sample-mask export looks only at the X bit of its mask."
        "Always set that bit."
        "ac_llvm_build.c, ac_export_mrt_z";
    KernelNeedsSixteenSgprs [, Gfx1100, Gfx1102]
        "An HSA kernel in wave32 starts with fewer than 16 user and system SGPRs."
        "Count unused user SGPRs too."
        "LLVM, the feature user-sgpr-init16-bug";
    SgprInitNeedsFixedCount [, Gfx802, Gfx805]
        "SGPRs are initialised wrongly unless the allocation has a fixed size."
        "Always allocate 96."
        "aco_ir.cpp";

    // Hazards.
    ManualWaitStates [Gfx6..=Gfx9]
        "The hardware does not interlock the dependencies in the manual's table of wait states."
        "Put independent instructions or `s_nop` between them."
        "AMD's Vega manual, Manually Inserted Wait States";
    SmemCorruptsVccz [Gfx6..=Gfx7]
        "`vccz` goes stale when VCC is written while a scalar load is in flight."
        "Wait for the load and write VCC again before branching on it."
        "README-ISA.md";
    SmemReadsFreshSgpr [Gfx6..=Gfx6]
        "A scalar load reads an SGPR that a VALU instruction, or a descriptor that a SALU one, just wrote."
        "Leave 4 wait states."
        "aco_insert_NOPs.cpp";
    InterpThenReadlane [Gfx6..=Gfx6]
        "`v_readlane` or `v_readfirstlane` of the result of the preceding `v_interp_*` hangs."
        "Leave 1 wait state."
        "README-ISA.md";
    VmemToScalarWrite [Gfx10..=Gfx10]
        "A scalar instruction writes an SGPR that an earlier vector memory or LDS instruction reads."
        "Put a VALU instruction, a full wait or `s_waitcnt_depctr` with `vm_vsrc` 0 between."
        "README-ISA.md, VMEMtoScalarWriteHazard";
    SmemToVectorWrite [Gfx10..=Gfx10]
        "A VALU instruction writes an SGPR that an earlier scalar load reads."
        "Put a SALU instruction that is not SOPP between."
        "README-ISA.md, SMEMtoVectorWriteHazard";
    BranchOffset3f [Gfx10..=Gfx10]
        "A branch whose offset is 0x3f goes wrong."
        "Add an `s_nop` after the branch."
        "README-ISA.md, Offset3fBug";
    InstPrefetchHangs [Gfx10..=Gfx10]
        "`s_inst_prefetch` can hang."
        "Do not use it."
        "README-ISA.md, InstFwdPrefetchBug";
    CmpxThenPermlane [Gfx10..=Gfx10, Gfx1100, Gfx1101, Gfx1102, Gfx1103, Gfx1150, Gfx1151,
        Gfx1152, Gfx1153, Gfx1200, Gfx1201]
        "`v_permlane*` follows a `v_cmpx_*`."
        "Put a VALU instruction other than `v_nop` between."
        "README-ISA.md, VcmpxPermlaneHazard";
    CmpxAfterExecRead [Gfx10..=Gfx10]
        "A VALU instruction writes `exec` after another kind of instruction read it."
        "Put a VALU write of an SGPR or `s_waitcnt_depctr` with `sa_sdst` 0 between."
        "README-ISA.md, VcmpxExecWARHazard";
    LdsBranchVmem [Gfx10..=Gfx10]
        "A branch separates an LDS instruction from a vector memory instruction, in either order."
        "Put `s_waitcnt_vscnt null, 0` between."
        "README-ISA.md, LdsBranchVmemWARHazard";
    NsaInClause [Gfx10..=Gfx10]
        "An image instruction with non-sequential addresses is unpredictable in a clause."
        "Keep it out of `s_clause`."
        "README-ISA.md, NSAClauseBug";
    NsaThenBuffer [Gfx10..=Gfx10]
        "A buffer instruction with bit 1 or 2 set in its offset follows an image instruction of four or more dwords."
        "Leave 1 wait state."
        "aco_insert_NOPs.cpp";
    WritelaneThenNsa [Gfx10..=Gfx10]
        "An image instruction with non-sequential addresses follows `v_writelane_b32`."
        "Leave 1 wait state."
        "aco_insert_NOPs.cpp";
    ExecWriteThenLongNsa [Gfx10..=Gfx10_3]
        "An image instruction of four or more dwords can hang directly after a SALU write of `exec`."
        "Leave 1 wait state."
        "README-ISA.md, SALU EXEC write followed by NSA MIMG instruction";
    FloatAtomicThenDenormMode [Gfx10..=Gfx10_3]
        "`s_denorm_mode` follows a float atomic in memory within 3 wait states."
        "Put a VALU instruction, a wait or `s_nop` between."
        "aco_insert_NOPs.cpp, FPAtomicToDenormModeHazard";
    MaskOverwritesScalarSource [Gfx10..=Gfx12]
        "Wave64 runs in two passes, and the first writes its half of a lane mask before the second reads its SGPRs."
        "Give the mask other registers than the instruction's scalar sources."
        "aco_live_var_analysis.cpp; AMD's RDNA manuals, Wave64 Destination Restrictions";
    LongClause [Gfx11..=Gfx12]
        "A clause of more than 32 instructions goes wrong."
        "Split it."
        "aco_form_hard_clauses.cpp";
    LdsDirectAfterValu [Gfx11..=Gfx12]
        "A parameter load writes a VGPR that a recent VALU instruction uses."
        "Wait with the load's `wait_vdst` field."
        "README-ISA.md, LdsDirectVALUHazard";
    LdsDirectAfterVmem [Gfx11..=Gfx12]
        "A parameter load writes a VGPR that an unfinished vector memory or LDS instruction uses."
        "Put a VALU instruction, an export or a wait for `vm_vsrc` 0 between."
        "README-ISA.md, LdsDirectVMEMHazard";
    TranscendentalUse [Gfx11..=Gfx11]
        "A VALU instruction reads a transcendental's result within 5 VALU instructions and 1 transcendental."
        "Put `s_waitcnt_depctr` with `va_vdst` 0 between."
        "README-ISA.md, VALUTransUseHazard";
    PartialForwarding [Gfx11..=Gfx11_5]
        "In wave64 a VALU instruction reads two fresh VGPRs, written either side of a SALU write of `exec`."
        "Put `s_waitcnt_depctr` with `va_vdst` 0 before it."
        "README-ISA.md, VALUPartialForwardingHazard";
    LaneMaskWrite [Gfx11..=Gfx11_5]
        "In wave64 an SGPR that a VALU instruction read as a lane mask is written and then read."
        "After the write put `s_waitcnt_depctr` with `sa_sdst`, `va_sdst` or `va_vcc` 0."
        "README-ISA.md, VALUMaskWriteHazard";
    ValuReadSgpr [Gfx12..=Gfx12]
        "An SGPR that a VALU instruction once read is written and then read."
        "After the write put `s_wait_alu` with `sa_sdst`, `va_sdst` or `va_vcc` 0."
        "README-ISA.md, VALUReadSGPRHazard";
}
