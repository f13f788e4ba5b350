//! Which encodings, modifiers and sources a VALU instruction may have.

use super::Writer;
use crate::Generation::*;
use crate::InstFormat::{self, *};
use crate::{
    Encoding, Feature, Generation, Gpu, Inst, Modifiers, Omod, Op, OpFlags, Operand, OperandType,
    Quirk, Reg, Target,
};

/// By opcode: [`Op::is_ordinary`].
static ORDINARY: [bool; Op::COUNT] = {
    const fn is_dword(ty: OperandType) -> bool {
        matches!(ty, OperandType::B32 | OperandType::F32)
    }
    let special = OpFlags::READS_M0.union(OpFlags::SCALAR_DEF).union(OpFlags::ATTRIBUTE);
    let (mut all, mut index) = ([false; Op::COUNT], 0);
    while index < Op::COUNT {
        let op = Op::ALL[index];
        let ([result, second], [a, b, c, d]) = (op.info().defs, op.info().srcs);
        all[index] = matches!(op.info().format, Vop1 | Vop2 | Vop3)
            && (is_dword(result) || matches!(result, OperandType::F16x2))
            && matches!((second, d), (OperandType::None, OperandType::None))
            && is_dword(a)
            && (is_dword(b) || matches!((b, c), (OperandType::None, OperandType::None)))
            && (is_dword(c) || matches!(c, OperandType::None))
            && !op.has(special)
            && op.scalar_src_mask() | op.vector_src_mask() == 0;
        index += 1;
    }
    all
};

impl Op {
    /// Whether it makes one VGPR of one to three dwords that may be anywhere, with no rule of its own.
    #[inline]
    pub(super) fn is_ordinary(self) -> bool {
        ORDINARY[self as usize]
    }

    /// Whether the opcode has this encoding on a GPU that has the opcode.
    pub fn has_encoding(self, encoding: Encoding, gpu: Gpu) -> bool {
        let generation = gpu.generation();
        let format = self.format(generation);
        let is_short = matches!(format, Vop1 | Vop2 | Vopc);
        let has_long =
            || format == Vop3p || super::header::long_number(self, format, 0, generation).is_some();
        let moves_relative = self.has(OpFlags::READS_M0) && generation < Gfx10;
        let dpp = self.has(OpFlags::DPP)
            && !moves_relative
            && !(self == Op::v_pk_fmac_f16 && generation >= Gfx11);
        let own_dpp = dpp && (gpu.has(Feature::Vop3Dpp) || matches!(format, Vop1 | Vop2));
        match encoding {
            Encoding::Native => true,
            Encoding::Vop3 => format == Vinterp || has_long(),
            Encoding::Sdwa => {
                let accumulates = self.has(OpFlags::TIED) && generation > Gfx8;
                self.has(OpFlags::SDWA)
                    && is_short
                    && gpu.has(Feature::Sdwa)
                    && !accumulates
                    && !moves_relative
            }
            Encoding::Dpp16 => own_dpp && gpu.has(Feature::Dpp16),
            Encoding::Dpp8 => own_dpp && gpu.has(Feature::Dpp8),
            Encoding::Vop3Dpp16 | Encoding::Vop3Dpp8 => {
                dpp && gpu.has(Feature::Vop3Dpp) && has_long()
            }
            Encoding::Dual => gpu.has(Feature::DualIssue) && self.dual_number().is_some(),
        }
    }

    /// The bits of `Modifiers::op_sel` that the opcode may have on a generation.
    pub fn op_sel_mask(self, generation: Generation) -> u8 {
        let info = self.info();
        let sources = (1u8 << info.src_count().min(3)) - 1;
        let halves = (0..3).map(|i| u8::from(info.srcs[i].is_16_bit()) << i).sum::<u8>()
            | if info.defs[0].is_16_bit() { Modifiers::OP_SEL_DST } else { 0 };
        match self.format(generation) {
            _ if self.is_permlane() => 0b11,
            Vop3p if self.selects_halves(generation) => sources,
            // The half of each register that holds a 16-bit matrix.
            Vop3p
                if matches!(self, Op::v_wmma_f16_16x16x16_f16 | Op::v_wmma_bf16_16x16x16_bf16) =>
            {
                0b100
            }
            Vop3p => 0,
            _ if info.has(OpFlags::SCALAR_DEF) => 0,
            Vop1 if generation >= Gfx11 => halves & !0b110,
            _ if generation >= Gfx11 => {
                // An accumulator follows the result, and a literal has no halves.
                let implied = info.tied_src().or(self.literal_src());
                implied.map_or(halves, |index| halves & !(1 << index))
            }
            Vop3 if generation >= Gfx9 && info.has(OpFlags::OP_SEL) => {
                sources | Modifiers::OP_SEL_DST
            }
            _ => 0,
        }
    }

    /// The bits of `op_sel_hi` that a VOP3P opcode heeds; the others are encoded as 1.
    pub fn op_sel_hi_mask(self, generation: Generation) -> u8 {
        if self.selects_halves(generation) { self.op_sel_mask(generation) } else { 0 }
    }

    fn selects_halves(self, generation: Generation) -> bool {
        let info = self.info();
        let is_dot_product = info.defs[0] != info.srcs[0];
        info.has(OpFlags::MIX)
            || matches!(info.srcs[0], OperandType::B16x2 | OperandType::F16x2)
                && !(is_dot_product && generation >= Gfx11)
    }

    /// Whether `op_sel` holds the FI and BC bits of a lane permutation.
    pub(crate) fn is_permlane(self) -> bool {
        use Op::*;
        matches!(
            self,
            v_permlane16_b32 | v_permlanex16_b32 | v_permlane16_var_b32 | v_permlanex16_var_b32
        )
    }

    /// The sources that cannot be VGPRs, as a bit mask.
    pub const fn scalar_src_mask(self) -> u8 {
        match self {
            Op::v_readlane_b32 => 0b010,
            Op::v_writelane_b32 => 0b011,
            Op::v_permlane16_b32 | Op::v_permlanex16_b32 => 0b110,
            Op::v_readfirstlane_b32 => 0,
            _ if self.has(OpFlags::SCALAR_DEF) => 0b001,
            _ if matches!(self.info().srcs[2], OperandType::Mask) => 0b100,
            _ => 0,
        }
    }

    /// The sources that must be VGPRs in every encoding, as a bit mask.
    pub const fn vector_src_mask(self) -> u8 {
        use Op::*;
        match self {
            v_readlane_b32 | v_readfirstlane_b32 | v_permlane16_b32 | v_permlanex16_b32
            | v_permlane64_b32 | v_movrels_b32 | v_movrelsd_b32 | v_movrelsd_2_b32 | v_swap_b32
            | v_swap_b16 | v_swaprel_b32 => 0b001,
            v_permlane16_var_b32 | v_permlanex16_var_b32 => 0b011,
            v_mqsad_u32_u8 => 0b100,
            _ if matches!(self.info().format, Vinterp) => 0b111,
            _ if matches!(self.info().srcs[0], OperandType::Variable) => 0b011,
            _ => 0,
        }
    }
}

impl Inst {
    /// The short form if that can hold it, and else the long form. Other encodings than these two
    /// stay as they are.
    #[inline]
    pub fn shortest_encoding(&self, target: Target) -> Encoding {
        let generation = target.generation();
        let format = self.op.format(generation);
        if !matches!(self.encoding, Encoding::Native | Encoding::Vop3) {
            return self.encoding;
        }
        let native = !format.is_short_valu()
            || self.fits_short_form(format, generation)
            || !self.op.has_encoding(Encoding::Vop3, target.gpu);
        if native { Encoding::Native } else { Encoding::Vop3 }
    }

    #[inline]
    pub fn shortest(self, target: Target) -> Self {
        self.with_encoding(self.shortest_encoding(target))
    }

    #[inline]
    fn fits_short_form(&self, format: InstFormat, generation: Generation) -> bool {
        if self.op.is_ordinary() {
            return self.mods.is_none() && (format == Vop1 || self.srcs[1].is_vgpr());
        }
        let info = self.op.info();
        let is_vcc =
            |ty: OperandType, operand: Operand| ty != OperandType::Mask || operand == Operand::VCC;
        // From GFX11 on the top bit of a 16-bit VGPR picks its half.
        let names_half = |ty: OperandType, operand: Operand, high: u8| match operand {
            Operand::Reg(reg) if reg.is_vgpr() && ty.is_16_bit() && generation >= Gfx11 => {
                reg.index() < 128
            }
            _ => self.mods.op_sel & high == 0,
        };
        Modifiers { op_sel: 0, ..self.mods } == Modifiers::NONE
            && (matches!(format, Vop1 | Vintrp) || self.srcs[1].is_vgpr())
            && (is_vcc(info.defs[0], self.defs[0]) || self.writes_only_exec(generation))
            && is_vcc(info.defs[1], self.defs[1])
            && is_vcc(info.srcs[2], self.srcs[2])
            && names_half(info.defs[0], self.defs[0], Modifiers::OP_SEL_DST)
            && (0..2).all(|i| names_half(info.srcs[i], self.srcs[i], 1 << i))
    }

    /// Whether this is a `v_cmpx_*` that has no destination field.
    #[inline]
    pub(crate) fn writes_only_exec(&self, generation: Generation) -> bool {
        self.op.has(OpFlags::WRITES_EXEC) && generation >= Gfx10
    }

    /// How many different scalar registers and literals a VALU instruction reads.
    pub fn constant_bus_reads(&self, target: Target) -> u32 {
        let info = self.op.info();
        let implies_m0 = info.has(OpFlags::READS_M0) && !info.has(OpFlags::ATTRIBUTE);
        let mut reads = u32::from(implies_m0);
        let dwords = |index: usize| info.srcs[index].dwords(target.wave_size);
        for (index, &src) in self.srcs.iter().enumerate() {
            let uses_bus = match src {
                Operand::Reg(Reg::M0) => {
                    !implies_m0 && (self.op, index) != (Op::v_writelane_b32, 1)
                }
                Operand::Reg(reg) => !reg.is_vgpr() && reg != Reg::NULL && reg != Reg::LDS_DIRECT,
                Operand::Literal(_) => true,
                Operand::Inline(_) => self.op.literal_src() == Some(index),
                Operand::None => false,
            };
            if uses_bus && !(0..index).any(|i| self.srcs[i] == src && dwords(i) == dwords(index)) {
                reads += 1;
            }
        }
        reads
    }
}

impl Op {
    /// Whether DPP acts on the wrong source, under [`Quirk::ReversedOpcodesMoveSecondSource`].
    pub fn misplaces_dpp(self, gpu: Gpu) -> bool {
        use Op::*;
        let is_shift = matches!(self, v_lshlrev_b32 | v_lshrrev_b32 | v_ashrrev_i32)
            || matches!(self, v_lshlrev_b16 | v_lshrrev_b16 | v_ashrrev_i16);
        let subtracts = matches!(self, v_subrev_nc_u32 | v_subrev_co_u32 | v_subrev_co_ci_u32)
            || self == v_subrev_u16;
        gpu.has_quirk(Quirk::ReversedOpcodesMoveSecondSource)
            && (subtracts || is_shift && gpu.generation() < Gfx11)
    }

    /// The most that [`Inst::constant_bus_reads`] may be.
    #[inline]
    pub fn constant_bus_limit(self, gpu: Gpu) -> u32 {
        match self {
            Op::v_lshlrev_b64 | Op::v_lshrrev_b64 | Op::v_ashrrev_i64 => 1,
            _ => gpu.constant_bus_limit(),
        }
    }
}

/// Checks what does not depend on the layout.
#[inline]
pub(super) fn check(w: &mut Writer) {
    let (inst, gpu) = (w.inst, w.target.gpu);
    if inst.encoding != Encoding::Native {
        w.require(inst.op.has_encoding(inst.encoding, gpu), "the opcode lacks this encoding");
    }
    if !inst.mods.is_none() {
        check_modifiers(w);
    }
    let vgprs = (0..3).map(|i| u8::from(inst.srcs[i].is_vgpr()) << i).sum::<u8>();
    w.require(vgprs & inst.op.scalar_src_mask() == 0, "a scalar source is a VGPR");
    w.require(!vgprs & inst.op.vector_src_mask() == 0, "a source must be a VGPR");
    match (inst.op, inst.srcs) {
        (Op::v_readlane_b32 | Op::v_writelane_b32, [_, Operand::Literal(_), ..]) => {
            w.fail("the lane cannot be a literal")
        }
        (op, [_, _, src, _]) if w.info.defs[0] == OperandType::Variable && !src.is_vgpr() => {
            let inline = matches!(src, Operand::Inline(_)) && op.name().starts_with("v_wmma");
            w.require(inline, "a matrix must be in VGPRs");
        }
        _ => {}
    }
    if inst.op == Op::v_pk_fmac_f16 && w.generation >= Gfx11 {
        w.require(
            !matches!(inst.srcs[0], Operand::Inline(_)),
            "an inline constant would fill both halves",
        );
    }
    let sources = inst.srcs.iter().filter(|source| !source.is_none()).count() as u32;
    let most = sources - vgprs.count_ones() + u32::from(inst.op.has(OpFlags::READS_M0));
    let limit = inst.op.constant_bus_limit(gpu);
    let within = most <= limit || inst.constant_bus_reads(w.target) <= limit;
    w.require(within, "it reads more SGPRs and literals than the constant bus carries");
}

fn check_modifiers(w: &mut Writer) {
    let (op, mods, info) = (w.inst.op, w.inst.mods, w.info);
    let is_packed = info.format == Vop3p && !info.has(OpFlags::MIX);
    let negatable = info.input_modifier_mask();
    let lacks_abs = is_packed || info.format == Vinterp || info.defs[1] == OperandType::Mask;
    w.require(mods.neg & !negatable == 0, "a source takes no neg");
    w.require(mods.abs & !if lacks_abs { 0 } else { negatable } == 0, "a source takes no abs");
    let integer_matrix = info.defs[0] == OperandType::Variable && info.has(OpFlags::CLAMP);
    w.require(
        mods.neg_hi & !if is_packed && !integer_matrix { negatable } else { 0 } == 0,
        "a source takes no neg_hi",
    );
    w.require(mods.op_sel & !op.op_sel_mask(w.generation) == 0, "an operand takes no op_sel");
    w.require(mods.op_sel_hi == 0 || info.format == Vop3p, "only VOP3P takes op_sel_hi");
    w.require(mods.omod == Omod::None || info.has(OpFlags::OMOD), "the opcode takes no omod");
    let clamps = w.inst.encoding == Encoding::Sdwa
        || info.has(OpFlags::CLAMP)
            && (w.generation >= Gfx8
                || info.defs[0].is_float() && info.defs[1] == OperandType::None);
    w.require(!mods.clamp || clamps, "the opcode takes no clamp");
}
