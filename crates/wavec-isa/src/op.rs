//! Opcodes and what is known about each.

mod compare;
mod memory;
mod row;
mod table;

pub use compare::{Compare, CompareType, Condition};
pub use memory::{Access, Atomic, Half, ImageKind, ImageOp, ImageParts, MemoryOp};
pub use table::Op;

use crate::{Feature, Generation, Gpu, OperandType};

/// A family of encodings. SMRD counts as `Smem`; GFX12's VBUFFER as `Mubuf` or `Mtbuf`; its VIMAGE
/// and VSAMPLE as `Mimg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum InstFormat {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vintrp,
    Vinterp,
    Ldsdir,
    Ds,
    Mubuf,
    Mtbuf,
    Mimg,
    Flat,
    Global,
    Scratch,
    Exp,
}

use InstFormat as Format;

impl Format {
    /// SOPP included.
    #[inline]
    pub const fn is_salu(self) -> bool {
        matches!(self, Self::Sop1 | Self::Sop2 | Self::Sopk | Self::Sopc | Self::Sopp)
    }

    #[inline]
    pub const fn is_valu(self) -> bool {
        use InstFormat::*;
        matches!(self, Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vintrp | Vinterp)
    }

    /// Whether it is a one-dword VALU format, whose opcodes mostly have a VOP3 form too.
    #[inline]
    pub const fn is_short_valu(self) -> bool {
        matches!(self, Self::Vop1 | Self::Vop2 | Self::Vopc | Self::Vintrp)
    }

    #[inline]
    pub const fn is_vmem(self) -> bool {
        matches!(self, Self::Mubuf | Self::Mtbuf | Self::Mimg) || self.is_flat_like()
    }

    #[inline]
    pub const fn is_flat_like(self) -> bool {
        matches!(self, Self::Flat | Self::Global | Self::Scratch)
    }
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct OpFlags: u32 {
        const READS_SCC = 1;
        const WRITES_SCC = 1 << 1;
        /// A scalar opcode reads `exec` unasked. Vector opcodes all do, and lack the flag.
        const READS_EXEC = 1 << 2;
        const WRITES_EXEC = 1 << 3;
        /// It branches on `vccz`.
        const READS_VCC = 1 << 4;
        /// It reads `m0` on every generation. See also `Quirk::LdsNeedsM0Limit`.
        const READS_M0 = 1 << 5;
        /// The immediate is a distance in dwords from the next instruction.
        const BRANCH = 1 << 6;
        /// It has an immediate in `Fields::Imm`; in SMEM, an inline constant in `srcs[2]`.
        const IMM = 1 << 7;
        /// The last source is the old value of `defs[0]`.
        const TIED = 1 << 8;
        /// The first two sources can be swapped.
        const COMMUTATIVE = 1 << 9;
        const TRANSCENDENTAL = 1 << 10;
        /// See [`OpInfo::input_modifier_mask`].
        const INPUT_MODS = 1 << 11;
        /// Integer results and comparisons take it only from GFX8 on.
        const CLAMP = 1 << 12;
        const OMOD = 1 << 13;
        /// Its VOP3 form takes `op_sel` from GFX9 on, wherever that is its only form. From GFX11 on
        /// every 16-bit operand does, flag or not; VOP3P always does.
        const OP_SEL = 1 << 14;
        /// It takes SDWA wherever it has a short form and the GPU has SDWA.
        const SDWA = 1 << 15;
        /// It takes DPP wherever it has a short form, and from GFX11 on in any form. Comparisons
        /// take it only from GFX11 on.
        const DPP = 1 << 16;
        /// It has no VOP3 form.
        const SHORT_ONLY = 1 << 17;
        /// A VALU opcode whose `defs[0]` is one SGPR.
        const SCALAR_DEF = 1 << 18;
        /// `v_fma_mix*` and `v_mad_mix*`.
        const MIX = 1 << 19;
        /// It names a pixel input in `Fields::Interp`.
        const ATTRIBUTE = 1 << 20;
        /// A comparison that signals on any NaN.
        const SIGNALS = 1 << 21;
        const LOAD = 1 << 22;
        const STORE = 1 << 23;
        const ATOMIC = 1 << 24;
        /// A DS opcode whose `gds` bit must be set.
        const GDS_ONLY = 1 << 25;
        /// A load that transposes a matrix, and so is half as wide in wave64.
        const TRANSPOSES = 1 << 26;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    None,
    Compare(Compare),
    Memory(MemoryOp),
    Image(ImageOp),
    Matrix([[u8; 4]; 2]),
}

/// One row of the opcode table.
#[derive(Clone, Copy, Debug)]
pub struct OpInfo {
    /// The name of the [`Op`] variant.
    pub name: &'static str,
    /// The format on gfx1030, or on the nearest generation. Only VALU opcodes ever move; see
    /// [`Op::format`].
    pub format: Format,
    /// The types of `Inst::defs`.
    pub defs: [OperandType; 2],
    /// The types of `Inst::srcs`.
    pub srcs: [OperandType; 4],
    pub flags: OpFlags,
    pub(crate) detail: Detail,
    numbers: [u16; Generation::COUNT],
    formats: [Format; Generation::COUNT],
    renames: [Option<(Generation, &'static str)>; 3],
    needs: Option<Feature>,
    swapped: Option<Op>,
    dual_number: Option<u8>,
    modifier_mask: u8,
    src_count: u8,
}

impl OpInfo {
    /// Whether it has any of `flags`.
    #[inline]
    pub const fn has(&self, flags: OpFlags) -> bool {
        self.flags.intersects(flags)
    }

    /// The sources up to the last one that it has, the tied one included.
    #[inline]
    pub fn src_count(&self) -> usize {
        self.src_count.into()
    }

    /// The index of the source that is the old value of `defs[0]`.
    #[inline]
    pub fn tied_src(&self) -> Option<usize> {
        self.has(OpFlags::TIED).then(|| self.src_count() - 1)
    }

    /// The sources that take `neg` and `abs`, as a bit mask: the float ones that are not tied, and
    /// the values of `v_cndmask_*`. Opcodes with a second result, VINTERP and packed math take no
    /// `abs`.
    #[inline]
    pub fn input_modifier_mask(&self) -> u8 {
        self.modifier_mask
    }
}

impl Op {
    pub const COUNT: usize = Self::ALL.len();

    #[inline]
    pub const fn info(self) -> &'static OpInfo {
        &table::ROWS[self as usize]
    }

    /// The name of the variant; see also [`Self::mnemonic`].
    #[inline]
    pub fn name(self) -> &'static str {
        self.info().name
    }

    /// Whether it has any of `flags`.
    #[inline]
    pub const fn has(self, flags: OpFlags) -> bool {
        self.info().has(flags)
    }

    /// LLVM's spelling on a generation.
    pub fn mnemonic(self, generation: Generation) -> &'static str {
        let renames = self.info().renames.iter().flatten();
        let latest = renames.rev().find(|(first, _)| *first <= generation);
        latest.map_or(self.name(), |(_, name)| name)
    }

    /// The shortest format that it has on a generation.
    #[inline]
    pub fn format(self, generation: Generation) -> Format {
        self.info().formats[generation as usize]
    }

    /// Its number in [`Self::format`], if the GPU has it.
    #[inline]
    pub fn number(self, gpu: Gpu) -> Option<u32> {
        let info = self.info();
        let number = info.numbers[gpu.generation() as usize];
        (number != OpInfo::ABSENT && info.needs.is_none_or(|feature| gpu.has(feature)))
            .then_some(number.into())
    }

    /// Whether it is one of WMMA's or SWMMAC's.
    #[inline]
    pub fn multiplies_matrices(self) -> bool {
        matches!(self.info().detail, Detail::Matrix(_))
    }

    #[inline]
    pub fn exists_on(self, gpu: Gpu) -> bool {
        self.number(gpu).is_some()
    }

    /// Its number as a half of a VOPD instruction. From 16 on it can only be the Y half.
    pub fn dual_number(self) -> Option<u32> {
        self.info().dual_number.map(u32::from)
    }

    /// The source that is always the literal, as in `v_fmaak_f32`.
    #[inline]
    pub const fn literal_src(self) -> Option<usize> {
        use Op::*;
        match self {
            s_setreg_imm32_b32 => Some(0),
            v_fmamk_f32 | v_fmamk_f16 | v_madmk_f32 | v_madmk_f16 | s_fmamk_f32 => Some(1),
            v_fmaak_f32 | v_fmaak_f16 | v_madak_f32 | v_madak_f16 | s_fmaak_f32 => Some(2),
            _ => None,
        }
    }

    /// The opcode that computes the same with the first two sources swapped. A given GPU may lack it.
    #[inline]
    pub fn swapped(self) -> Option<Op> {
        let info = self.info();
        match info.detail {
            _ if info.has(OpFlags::COMMUTATIVE) => Some(self),
            Detail::Compare(_) if info.format != Format::Sopk => {
                self.with_condition(|compare| compare.condition.swapped())
            }
            _ => info.swapped,
        }
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
