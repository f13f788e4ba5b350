//! One machine instruction, as the code generator, encoder, decoder, printer and simulator share it.
//!
//! # Operand order
//!
//! `-` and whatever is left out are [`Operand::None`]. *Tied* means the same register as
//! `defs[0]`: the decoder fills it in, and the encoder also takes `None` there. SCC, `exec` and
//! `m0` are not listed where the opcode implies them; its flags tell.
//!
//! | Instructions | `defs` | `srcs` | `fields` |
//! |---|---|---|---|
//! | SOP1, SOP2, SOPC | sdst | ssrc0, ssrc1 | |
//! | `s_bitset*`, `s_cmov_*` | sdst | ssrc0, tied | |
//! | `s_movk_i32`, `s_getreg_b32`, `s_call_b64` | sdst | | `Imm` |
//! | `s_addk_i32`, `s_mulk_i32`, `s_cmovk_i32` | sdst | tied | `Imm` |
//! | `s_cmpk_*`, `s_setreg_b32`, `s_waitcnt_vscnt` | | the register | `Imm` |
//! | `s_setreg_imm32_b32` | | the literal | `Imm` |
//! | SOPP | | | `Imm`; a branch counts dwords from the next instruction |
//! | SMEM | data | base or descriptor, SGPR offset or -, stored data | `Smem` |
//! | VALU | vdst | src0, src1, src2 | `None`, `Sdwa`, `Dpp16` or `Dpp8` |
//! | `v_cmp_*` | lane mask | src0, src1 | |
//! | `v_cmpx_*` | `exec`; before GFX10 the mask that is written besides | src0, src1 | |
//! | `v_cndmask_b32` | vdst | if clear, if set, lane mask | |
//! | `v_add_co_u32`, `v_mad_u64_u32`, `v_div_scale_*` | vdst, lane mask | src0, src1, src2 | |
//! | `v_add_co_ci_u32` and the like | vdst, carry out | src0, src1, carry in | |
//! | `v_fmac_*`, `v_mac_*`, `v_dot*c_*` | vdst | src0, src1, tied | |
//! | `v_fmamk_*`, `v_fmaak_*` | vdst | a, b, c of a × b + c; b or c is the literal | |
//! | `v_div_fmas_*` | vdst | src0, src1, src2, `vcc` | |
//! | `v_readlane_b32`, `v_readfirstlane_b32` | sdst | VGPR, lane | |
//! | `v_writelane_b32` | vdst | value, lane, tied | |
//! | `v_permlane*16_b32` | vdst | VGPR, low selects, high selects; `op_sel` bit 0 is FI, bit 1 BC | |
//! | `v_swap_b32` | first, second | second, first | |
//! | `v_interp_p1_f32`, `v_interp_mov_f32` | vdst | i; for `mov` an inline 0, 1 or 2: P10, P20, P0 | `Interp` |
//! | `v_interp_p2_f32` | vdst | j, tied | `Interp` |
//! | `v_interp_p1ll_f16`, `p1lv`, `p2_f16` | vdst | i or j, then the VGPR that is added | `Interp` |
//! | LDSDIR | vdst | | `Interp` |
//! | VINTERP | vdst | src0, src1, src2 | `Imm`: the `wait_exp` count |
//! | DS | returned data | address, data0, data1 | `Ds` |
//! | MUBUF, MTBUF | returned data | descriptor, index and offset VGPRs or -, soffset, stored data | `Buffer` |
//! | MIMG | returned data | descriptor, first address VGPR, sampler or -, stored data | `Image` |
//! | FLAT, GLOBAL, SCRATCH | returned data | address VGPR or -, address SGPR or -, stored data | `Flat` |
//! | EXP | | four VGPRs or -; when compressed, two | `Export` |
//!
//! Lane masks are explicit in every encoding: in the short ones they must be [`Operand::VCC`].
//! A vector memory atomic has `defs[0]` exactly when it returns, which [`Cache::GLC`] asks for; in
//! MUBUF and MIMG that is the register of its data. The data of a compare-and-swap is the new
//! value and then the comparand, except in DS, where they are `data1` and `data0` before GFX11.

use crate::{Op, Operand, Reg};

/// A machine instruction. See the module's table for the order of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    pub op: Op,
    pub encoding: Encoding,
    pub defs: [Operand; 2],
    pub srcs: [Operand; 4],
    pub mods: Modifiers,
    pub fields: Fields,
}

impl Inst {
    /// An instruction in its native encoding, without modifiers or fields.
    /// Packed math also wants [`Modifiers::PACKED`].
    #[inline]
    pub fn new(op: Op, defs: &[Operand], srcs: &[Operand]) -> Self {
        Self {
            op,
            encoding: Encoding::Native,
            defs: std::array::from_fn(|i| defs.get(i).copied().unwrap_or_default()),
            srcs: std::array::from_fn(|i| srcs.get(i).copied().unwrap_or_default()),
            mods: Modifiers::NONE,
            fields: Fields::None,
        }
    }

    /// A SOPP instruction.
    #[inline]
    pub fn sopp(op: Op, immediate: u16) -> Self {
        Self::new(op, &[], &[]).with_fields(Fields::Imm(immediate))
    }

    #[inline]
    pub fn with_encoding(self, encoding: Encoding) -> Self {
        Self { encoding, ..self }
    }

    #[inline]
    pub fn with_mods(self, mods: Modifiers) -> Self {
        Self { mods, ..self }
    }

    #[inline]
    pub fn with_fields(self, fields: Fields) -> Self {
        Self { fields, ..self }
    }

    /// The 16-bit immediate, or 0 if there is none.
    #[inline]
    pub fn imm(&self) -> u16 {
        if let Fields::Imm(immediate) = self.fields { immediate } else { 0 }
    }
}

/// Which of its encodings a VALU instruction uses. All other instructions are `Native`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The opcode's own format on the GPU at hand.
    #[default]
    Native,
    /// The long form of a VOP1, VOP2, VOPC or VINTRP opcode. For an opcode that has no other form
    /// it means the same as `Native`, which is what the decoder says.
    Vop3,
    /// With [`Fields::Sdwa`].
    Sdwa,
    /// The native format with [`Fields::Dpp16`].
    Dpp16,
    /// The native format with [`Fields::Dpp8`].
    Dpp8,
    /// The long form with [`Fields::Dpp16`], from GFX11 on.
    Vop3Dpp16,
    /// The long form with [`Fields::Dpp8`], from GFX11 on.
    Vop3Dpp8,
    /// VOPD: this instruction is the X half, and [`Fields::Dual`] holds the Y half.
    Dual,
}

/// The modifiers of a VALU instruction. Bit `i` of a mask belongs to `srcs[i]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Modifiers {
    /// Negates the source, after `abs`; in packed math, its low half.
    pub neg: u8,
    /// Also for `v_fma_mix*`, whose encoding keeps it in the place of `neg_hi`.
    pub abs: u8,
    /// Takes the high half of a 16-bit source; [`Self::OP_SEL_DST`] writes the high half. In packed
    /// math, the half that feeds the low result.
    pub op_sel: u8,
    /// In packed math, the half that feeds the high result. In `v_fma_mix*`, the source is a half.
    pub op_sel_hi: u8,
    /// In packed math, negates the source of the high result.
    pub neg_hi: u8,
    pub clamp: bool,
    pub omod: Omod,
}

impl Modifiers {
    pub const NONE: Self =
        Self { neg: 0, abs: 0, op_sel: 0, op_sel_hi: 0, neg_hi: 0, clamp: false, omod: Omod::None };
    /// Plain packed math: low halves make the low result, high halves the high one.
    pub const PACKED: Self = Self { op_sel_hi: 0b111, ..Self::NONE };
    pub const OP_SEL_DST: u8 = 1 << 3;

    #[inline(always)]
    pub fn is_none(&self) -> bool {
        let Self { neg, abs, op_sel, op_sel_hi, neg_hi, clamp, omod } = *self;
        neg | abs | op_sel | op_sel_hi | neg_hi | clamp as u8 | omod as u8 == 0
    }
}

/// A factor for a float result, applied before the clamp.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Omod {
    #[default]
    None,
    Mul2,
    Mul4,
    Div2,
}

impl Omod {
    /// In the order of the hardware's field.
    pub const ALL: [Self; 4] = [Self::None, Self::Mul2, Self::Mul4, Self::Div2];
}

/// What an instruction holds besides operands and modifiers.
/// The encoder reads `None` as the default value of the fields that the format has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Fields {
    #[default]
    None,
    Imm(u16),
    Smem(Smem),
    Buffer(Buffer),
    Flat(Flat),
    Ds(Ds),
    Image(Image),
    Export(Export),
    Interp(Interp),
    Sdwa(Sdwa),
    Dpp16(Dpp16),
    Dpp8(Dpp8),
    Dual(DualHalf),
}

bitflags::bitflags! {
    /// The cache policy of a memory instruction.
    ///
    /// On GFX12 the three low bits are the temporal hint instead, and there is a scope.
    /// `GLC` makes an atomic return its old value on every generation.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Cache: u8 {
        const GLC = 1;
        const SLC = 2;
        const DLC = 4;
        const SCOPE_ENGINE = 1 << 3;
        const SCOPE_DEVICE = 2 << 3;
        const SCOPE_SYSTEM = 3 << 3;
    }
}

impl Cache {
    /// A GFX12 policy from its `TH` and `SCOPE` fields.
    pub const fn gfx12(temporal_hint: u8, scope: u8) -> Self {
        Self::from_bits_truncate(temporal_hint & 7 | scope << 3)
    }

    pub const fn temporal_hint(self) -> u8 {
        self.bits() & 7
    }

    /// 0 is the compute unit, 1 the shader engine, 2 the device and 3 the system.
    pub const fn scope(self) -> u8 {
        self.bits() >> 3
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Smem {
    /// In bytes on every generation.
    pub offset: i32,
    pub cache: Cache,
}

/// The fields of MUBUF and MTBUF. With both `idxen` and `offen` the index VGPR comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Buffer {
    pub offset: u32,
    pub offen: bool,
    pub idxen: bool,
    /// The address VGPRs are a 64-bit offset (GFX6 and GFX7).
    pub addr64: bool,
    /// Loads into LDS instead of `defs[0]`.
    pub lds: bool,
    /// Writes a residency code after the data.
    pub tfe: bool,
    /// MTBUF's format field; before GFX10, `dfmt | nfmt << 4`.
    pub format: u8,
    pub cache: Cache,
}

/// The fields of FLAT, GLOBAL and SCRATCH. A global access with an address SGPR pair adds one
/// VGPR to it, unsigned; without, the address is a VGPR pair.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flat {
    pub offset: i32,
    /// Loads into LDS instead of `defs[0]`.
    pub lds: bool,
    pub cache: Cache,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ds {
    /// The byte offset or swizzle pattern. With two addresses, the first offset: 8 bits that
    /// count elements, or 64 elements in the `st64` forms.
    pub offset0: u16,
    /// The second offset of an instruction with two addresses.
    pub offset1: u8,
    pub gds: bool,
}

/// The shape of an image, in the order of the hardware's `DIM` field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Dim {
    #[default]
    D1,
    D2,
    D3,
    Cube,
    D1Array,
    D2Array,
    D2Msaa,
    D2MsaaArray,
}

impl Dim {
    pub const ALL: [Self; 8] = {
        use Dim::*;
        [D1, D2, D3, Cube, D1Array, D2Array, D2Msaa, D2MsaaArray]
    };

    /// The coordinates, with layer or face and sample index.
    pub const fn coordinates(self) -> u32 {
        [1, 2, 3, 3, 2, 3, 3, 4][self as usize]
    }

    /// The components of one gradient.
    pub const fn gradient_components(self) -> u32 {
        [1, 2, 3, 2, 1, 2, 2, 2][self as usize]
    }

    /// Whether a coordinate picks a layer or face: the `DA` bit before GFX10.
    pub const fn is_layered(self) -> bool {
        matches!(self, Self::Cube | Self::D1Array | Self::D2Array | Self::D2MsaaArray)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ImageFlags: u8 {
        /// Coordinates count texels.
        const UNORM = 1;
        /// The descriptor has four dwords.
        const R128 = 1 << 1;
        /// Addresses are 16-bit.
        const A16 = 1 << 2;
        /// Data is 16-bit.
        const D16 = 1 << 3;
        /// Writes a residency code after the data.
        const TFE = 1 << 4;
        /// Writes that code for a LOD warning too.
        const LWE = 1 << 5;
    }
}

/// The address VGPRs of an image instruction after the first, when they do not simply follow it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Nsa {
    len: u8,
    vgprs: [u8; Self::CAPACITY],
}

impl Nsa {
    pub const CAPACITY: usize = 12;

    /// Adds a VGPR.
    ///
    /// # Panics
    /// Beyond [`Self::CAPACITY`].
    #[inline]
    pub fn push(&mut self, vgpr: Reg) {
        self.vgprs[self.len()] = vgpr.index() as u8;
        self.len += 1;
    }

    #[inline]
    pub const fn len(&self) -> usize {
        self.len as usize
    }

    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Reg> + use<> {
        self.vgprs.into_iter().take(self.len()).map(|index| Reg::vgpr(index.into()))
    }
}

impl FromIterator<Reg> for Nsa {
    fn from_iter<I: IntoIterator<Item = Reg>>(vgprs: I) -> Self {
        let mut nsa = Self::default();
        vgprs.into_iter().for_each(|vgpr| nsa.push(vgpr));
        nsa
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Image {
    /// The channels that are moved; for a gather, the one that is gathered.
    pub dmask: u8,
    /// Before GFX10 the code holds only [`Dim::is_layered`] and the descriptor gives the rest,
    /// so the decoder says `D1` or `D1Array`.
    pub dim: Dim,
    pub flags: ImageFlags,
    pub cache: Cache,
    pub nsa: Nsa,
}

/// The hardware's number for where an export goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExportTarget(pub u8);

impl ExportTarget {
    pub const MRT0: Self = Self(0);
    pub const MRTZ: Self = Self(8);
    /// Before GFX11.
    pub const NULL: Self = Self(9);
    pub const POS0: Self = Self(12);
    pub const PRIM: Self = Self(20);
    /// From GFX11 on.
    pub const DUAL_SRC_BLEND0: Self = Self(21);
    pub const DUAL_SRC_BLEND1: Self = Self(22);
    /// Before GFX11.
    pub const PARAM0: Self = Self(32);

    pub const fn mrt(index: u8) -> Self {
        Self(Self::MRT0.0 + index)
    }

    pub const fn pos(index: u8) -> Self {
        Self(Self::POS0.0 + index)
    }

    pub const fn param(index: u8) -> Self {
        Self(Self::PARAM0.0 + index)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Export {
    pub target: ExportTarget,
    /// A bit for each source; when compressed, two: 0x3 for `srcs[0]` and 0xc for `srcs[1]`.
    /// An enabled source that is `None` is encoded as `v0`.
    pub mask: u8,
    pub done: bool,
    /// The sources are pairs of 16-bit values (before GFX11).
    pub compr: bool,
    /// `exec` is the mask of valid pixels (before GFX11).
    pub vm: bool,
    /// `m0` holds the row (from GFX11 on).
    pub row_en: bool,
}

impl Export {
    /// Whether the mask enables any of `srcs[index]`.
    pub const fn enables(&self, index: usize) -> bool {
        if self.compr { self.mask >> (2 * index) & 3 != 0 } else { self.mask >> index & 1 != 0 }
    }
}

/// The fields of VINTRP and LDSDIR.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Interp {
    pub attr: u8,
    pub chan: u8,
    /// 16-bit interpolation reads the high half of the attribute.
    pub high: bool,
    /// LDSDIR waits until at most this many VALU instructions have yet to write.
    pub wait_vdst: u8,
    /// On GFX12, LDSDIR does *not* wait for vector memory instructions to read their sources.
    pub skip_vsrc_wait: bool,
}

/// A part of a register, in the order of the hardware's field.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SdwaSel {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    #[default]
    Dword,
}

impl SdwaSel {
    pub const ALL: [Self; 7] = {
        use SdwaSel::*;
        [Byte0, Byte1, Byte2, Byte3, Word0, Word1, Dword]
    };

    /// The lowest bit of the part, and how many bits it has.
    pub const fn shift_and_width(self) -> (u32, u32) {
        [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)][self as usize]
    }
}

/// What becomes of the bits of an SDWA destination outside its part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SdwaUnused {
    #[default]
    Zero,
    /// The sign above, zeros below.
    SignExtend,
    Preserve,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sdwa {
    pub dst_sel: SdwaSel,
    pub dst_unused: SdwaUnused,
    pub src_sel: [SdwaSel; 2],
    /// Bit `i` sign-extends `srcs[i]`.
    pub sext: u8,
}

/// Which lane's `srcs[0]` each lane reads. A row is 16 lanes; "left" reads from higher lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DppControl {
    /// Two bits for each lane of a quad, lane 0 lowest.
    QuadPerm(u8),
    RowShl(u8),
    RowShr(u8),
    RowRor(u8),
    WaveShl1,
    WaveRol1,
    WaveShr1,
    WaveRor1,
    RowMirror,
    RowHalfMirror,
    RowBcast15,
    RowBcast31,
    RowShare(u8),
    RowXmask(u8),
}

impl DppControl {
    pub const fn quad_perm(lanes: [u8; 4]) -> Self {
        Self::QuadPerm(lanes[0] | lanes[1] << 2 | lanes[2] << 4 | lanes[3] << 6)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dpp16 {
    pub control: DppControl,
    /// The rows that are written.
    pub row_mask: u8,
    /// The quads of each row that are written.
    pub bank_mask: u8,
    /// A lane whose source is missing or inactive reads 0; otherwise it is not written.
    pub bound_ctrl: bool,
    /// Inactive lanes can be read (from GFX10 on).
    pub fetch_inactive: bool,
}

impl Dpp16 {
    /// Writes every lane, with 0 for a missing source.
    pub const fn new(control: DppControl) -> Self {
        Self { control, row_mask: 0xf, bank_mask: 0xf, bound_ctrl: true, fetch_inactive: false }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dpp8 {
    /// For each lane of a group of eight, the lane that it reads.
    pub lanes: [u8; 8],
    pub fetch_inactive: bool,
}

/// The Y half of a VOPD instruction, with the operands that it would have by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DualHalf {
    pub op: Op,
    pub def: Reg,
    pub srcs: [Operand; 3],
}
