//! Builds VALU instructions: folds source modifiers and sub-dword selects, then obeys the limits on
//! scalar operands.

use super::Selector;
use crate::mir::{Arg, Draft, File, Temp};
use wavec_ir::{Op as Ir, Type, Value};
use wavec_isa::{
    Encoding, Feature, Fields, InstFormat, Modifiers, Op, OperandType, Reg, Sdwa, SdwaSel,
};

/// A float operand with its sign operations taken off.
#[derive(Clone, Copy)]
pub(super) struct Signed {
    pub value: Value,
    pub neg: bool,
    pub abs: bool,
}

/// A byte or word of a dword.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub whole: Value,
    pub select: SdwaSel,
    pub signed: bool,
}

impl Selector<'_> {
    #[inline]
    pub(super) fn peel_sign(&self, value: Value) -> Signed {
        self.peel_more(Signed { value, neg: false, abs: false })
    }

    #[inline]
    pub(super) fn peel_more(&self, mut signed: Signed) -> Signed {
        loop {
            let inst = &self.function[signed.value];
            match inst.op {
                Ir::FNeg => signed.neg ^= !signed.abs,
                Ir::FAbs => signed.abs = true,
                _ => return signed,
            }
            signed.value = inst.args[0];
        }
    }

    #[inline]
    pub(super) fn part_of(&self, value: Value) -> Option<Part> {
        let inst = &self.function[value];
        let constant = |index: usize| self.function.constant(inst.args[index]);
        let (offset, width) = match inst.op {
            Ir::Half if inst.imm == 1 => (16, 16),
            _ if inst.ty != Type::B32 => return None,
            Ir::UBfe | Ir::SBfe => (constant(1)?, constant(2)?),
            Ir::UShr | Ir::SShr => constant(1).map(|shift| (shift, 32 - shift % 32))?,
            Ir::And => {
                (0, constant(1).filter(|&mask| mask == 0xff || mask == 0xffff)?.count_ones().into())
            }
            _ => return None,
        };
        let select = SdwaSel::ALL[..6]
            .iter()
            .find(|select| select.shift_and_width() == (offset as u32, width as u32))?;
        Some(Part {
            whole: inst.args[0],
            select: *select,
            signed: matches!(inst.op, Ir::SBfe | Ir::SShr),
        })
    }

    /// Computes `value` with one instruction on IR operands.
    #[inline]
    pub(super) fn compute(&mut self, value: Value, op: Op, operands: &[Value]) {
        let inst = self.build(op, operands);
        self.produce(value, inst);
    }

    /// Gives `inst` a new result, which stands for `value`.
    #[inline(always)]
    pub(super) fn produce(&mut self, value: Value, mut inst: Draft) {
        self.produce_in_place(value, &mut inst);
    }

    fn produce_in_place(&mut self, value: Value, inst: &mut Draft) {
        inst.defs[0] = self.define_in(value, File::Vector).into();
        if !self.lane_moves.is_empty() {
            self.absorb_lane_move(inst);
        }
        self.push_valu_in_place(inst);
        self.results[value.index()].producer = self.out.insts.len() as u32;
    }

    /// An instruction without a result yet, with everything folded in that `op` can take.
    pub(super) fn build(&mut self, op: Op, operands: &[Value]) -> Draft {
        let info = op.info();
        let takes_sign = info.input_modifier_mask();
        let mut inst = Draft::new(op, Arg::None, &[]);
        let (mut parts, mut most_contests) = ([None; 3], 1);
        for (index, &operand) in operands.iter().enumerate() {
            let mut value = operand;
            let ty = info.srcs[index];
            if takes_sign >> index & 1 != 0
                && (ty.is_float() || self.function[value].ty == Type::B32)
            {
                let signed = self.peel_sign(value);
                value = signed.value;
                inst.mods.neg |= u8::from(signed.neg) << index;
                inst.mods.abs |= u8::from(signed.abs) << index;
            }
            inst.srcs[index] = self.operand(value, ty);
            if self.banks.contests(operand) > most_contests
                && ConstantBus::carries(inst.srcs[index])
            {
                (most_contests, inst.contested) = (self.banks.contests(operand), inst.srcs[index]);
            }
            if matches!(ty, OperandType::B32 | OperandType::F16) {
                parts[index] = self
                    .part_of(value)
                    .filter(|_| ty == OperandType::F16 || !self.banks.is_scalar(value));
            }
        }
        if parts.iter().any(Option::is_some) {
            self.fold_parts(&mut inst, parts);
        }
        inst
    }

    fn fold_parts(&mut self, inst: &mut Draft, parts: [Option<Part>; 3]) {
        let has_literal = inst.srcs.iter().any(|source| matches!(source, Arg::Literal(_)));
        // With SDWA, the mask of a select would have to be VCC.
        let takes_sdwa = self.gpu.has(Feature::SdwaScalar)
            && inst.op.has_encoding(Encoding::Sdwa, self.gpu)
            && !has_literal
            && inst.op != Op::v_cndmask_b32;
        let mut sdwa = Sdwa::default();
        for (index, part) in parts.into_iter().enumerate() {
            let Some(part) = part.filter(|part| self.constant_of(part.whole).is_none()) else {
                continue;
            };
            if takes_sdwa {
                sdwa.src_sel[index] = part.select;
                sdwa.sext |= u8::from(part.signed) << index;
                (inst.encoding, inst.fields) = (Encoding::Sdwa, Fields::Sdwa(sdwa));
            } else if inst.op.info().srcs[index] == OperandType::F16
                && inst.op.op_sel_mask(self.gpu.generation()) >> index & 1 != 0
            {
                inst.mods.op_sel |= 1 << index;
            } else {
                continue;
            }
            inst.srcs[index] = self.dword(part.whole, 0);
        }
    }

    /// Whether one instruction can read all of these without a copy.
    pub(super) fn fit_together(&self, operands: &[Value]) -> bool {
        let mut bus = ConstantBus::new(self.gpu.constant_bus_limit());
        operands.iter().map(|&operand| self.dword(self.peel_sign(operand).value, 0)).all(|source| {
            bus.admit(source)
                && (self.gpu.has(Feature::Vop3Literal) || !matches!(source, Arg::Literal(_)))
        })
    }

    /// Appends a VALU instruction, first copying to VGPRs the scalars that it cannot read.
    pub(super) fn push_valu(&mut self, mut inst: Draft) {
        self.push_valu_in_place(&mut inst);
    }

    #[inline(always)]
    fn push_valu_in_place(&mut self, inst: &mut Draft) {
        let scalars = inst.srcs.iter().filter(|&&source| ConstantBus::carries(source)).count();
        if scalars > 1 {
            self.relieve_constant_bus(inst);
        }
        if scalars > 0 && !self.gpu.has(Feature::Vop3Literal) {
            self.place_literal(inst);
        }
        self.push_in_place(inst);
    }

    /// Before GFX10 only the short forms hold a literal. Any other gets it in SGPRs.
    fn place_literal(&mut self, inst: &mut Draft) {
        let Some(index) = inst.srcs.iter().position(|source| matches!(source, Arg::Literal(_)))
        else {
            return;
        };
        let [a, b, c, _] = inst.srcs;
        let carries =
            matches!(inst.op, Op::v_add_nc_u32 | Op::v_sub_nc_u32) && !inst.op.exists_on(self.gpu);
        let swaps = carries || inst.op.swapped().is_some_and(|op| op.exists_on(self.gpu));
        let is_short = match inst.op.format(self.gpu.generation()) {
            _ if inst.op == Op::v_mad_f32 => {
                [a, b, c].iter().filter(|source| source.is_vector()).count() == 2
            }
            InstFormat::Vop1 => true,
            format if carries || format == InstFormat::Vop2 => {
                inst.defs[1] == Arg::None
                    && c == Arg::None
                    && (b.is_vector() || a.is_vector() && swaps)
            }
            _ => false,
        };
        if is_short && inst.mods == Modifiers::NONE {
            if carries {
                // Only the short form holds the literal, and it writes its carry to VCC.
                let carry = self.mask_temp();
                self.out.fix(carry, Reg::VCC);
                inst.defs[1] = carry.into();
            }
            return;
        }
        let literal = inst.srcs[index];
        let held = self.hold_literal(literal, inst.op.info().srcs[index]);
        inst.srcs = inst.srcs.map(|source| if source == literal { held.into() } else { source });
    }

    fn hold_literal(&mut self, literal: Arg, ty: OperandType) -> Temp {
        let place = self.out.insts.len();
        let is_dword = ty.dwords(self.request.target.wave_size) == 1;
        let recent = self.reusable.held_literals.find(literal, place).filter(|_| is_dword);
        let held = recent.unwrap_or_else(|| self.copy_to_file(literal, ty, File::Scalar));
        if is_dword {
            self.reusable.held_literals.note(literal, held, place);
        }
        held
    }

    fn relieve_constant_bus(&mut self, inst: &mut Draft) {
        let is_wide_shift =
            matches!(inst.op, Op::v_lshlrev_b64 | Op::v_lshrrev_b64 | Op::v_ashrrev_i64);
        let mut bus =
            ConstantBus::new(if is_wide_shift { 1 } else { self.gpu.constant_bus_limit() });
        if inst.srcs[..3].iter().all(|&source| bus.admit(source)) {
            return;
        }
        bus = ConstantBus::new(bus.limit as u32);
        let types = inst.op.info().srcs;
        let copied = inst
            .srcs
            .map(|source| self.reusable.vector_copies.find(source, self.out.insts.len()).is_some());
        // A lane mask cannot move, a scalar that is already in a VGPR moves for free, and the copy
        // of a contested one will serve again.
        let mut order = [2, 1, 0];
        order.sort_by_key(|&index| {
            (types[index] != OperandType::Mask, copied[index], inst.srcs[index] == inst.contested)
        });
        for index in order {
            let (source, ty) = (inst.srcs[index], types[index]);
            if bus.admit(source) {
                continue;
            }
            // With room on the bus, it is a second literal, which the SALU can move.
            inst.srcs[index] = if bus.count < bus.limit && !copied[index] {
                let held = self.hold_literal(source, ty).into();
                bus.admit(held);
                held
            } else {
                self.copy_to_file(source, ty, File::Vector).into()
            };
        }
    }

    fn copy_to_file(&mut self, source: Arg, ty: OperandType, file: File) -> Temp {
        let dwords = ty.dwords(self.request.target.wave_size) as usize;
        if (dwords, file) == (1, File::Vector) {
            return self.dword_in_vgpr(source);
        }
        let copy = self.out.temp(file, dwords);
        match source {
            Arg::Temp(temp) => self.copy_temp(copy, temp),
            literal => {
                let place = usize::from(ty == OperandType::F64);
                (0..dwords).for_each(|index| {
                    self.copy(copy.dword(index), if index == place { literal } else { Arg::ZERO })
                });
            }
        }
        copy
    }
}

/// The distinct SGPRs and the literal that one VALU instruction reads.
struct ConstantBus {
    read: [Arg; 2],
    count: usize,
    limit: usize,
}

impl ConstantBus {
    fn new(limit: u32) -> ConstantBus {
        ConstantBus { read: [Arg::None; 2], count: 0, limit: limit as usize }
    }

    #[inline]
    fn carries(source: Arg) -> bool {
        matches!(source, Arg::Literal(_) | Arg::Reg(_) | Arg::Temp(Temp { file: File::Scalar, .. }))
    }

    fn admit(&mut self, source: Arg) -> bool {
        if !Self::carries(source) || self.read.contains(&source) {
            return true;
        }
        let is_literal = |arg: &Arg| matches!(arg, Arg::Literal(_));
        if self.count == self.limit || is_literal(&source) && self.read.iter().any(is_literal) {
            return false;
        }
        self.read[self.count] = source;
        self.count += 1;
        true
    }
}
