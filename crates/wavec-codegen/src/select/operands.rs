//! From IR values to operands: constants, dwords, and copies between the register files.

use super::Selector;
use crate::mir::{Arg, Draft, File, Kind, Temp};
use wavec_ir::{Op as Ir, Value};
use wavec_isa::{Op, Operand, OperandType};

impl Selector<'_> {
    #[inline]
    pub(super) fn constant32(&self, bits: u32) -> Arg {
        Operand::constant(bits.into(), OperandType::B32, self.gpu)
            .map_or(Arg::Literal(bits), Arg::from)
    }

    #[inline]
    pub(super) fn constant_of(&self, value: Value) -> Option<u64> {
        let inst = &self.function[value];
        inst.is_constant().then_some(inst.imm)
    }

    /// One dword of a value, wherever it is.
    #[inline]
    pub(super) fn dword(&self, value: Value, index: usize) -> Arg {
        let inst = &self.function[value];
        match inst.op {
            Ir::Const => self.constant32((inst.imm >> (32 * index)) as u32),
            Ir::Undef => Arg::ZERO,
            Ir::Vec | Ir::Pack64 => self.dword(self.function.args(value)[index], 0),
            _ => match self.results[value.index()].arg {
                Arg::Temp(temp) => temp.dword(index).into(),
                constant => constant,
            },
        }
    }

    /// A whole value as an operand of the given type.
    #[inline(always)]
    pub(super) fn operand(&mut self, value: Value, ty: OperandType) -> Arg {
        match self.constant_of(value) {
            Some(bits) => self.constant_operand(value, bits, ty),
            None => self.results[value.index()].arg,
        }
    }

    fn constant_operand(&mut self, value: Value, bits: u64, ty: OperandType) -> Arg {
        // Whether a 64-bit integer literal is sign-extended depends on the instruction.
        let ambiguous = matches!(ty, OperandType::B64 | OperandType::I64) && bits >= 1 << 31;
        match Operand::constant(bits, ty, self.gpu) {
            Some(Operand::Literal(_)) if ambiguous => self.gather(value, File::Scalar).into(),
            Some(constant) => constant.into(),
            None => self.gather(value, File::Scalar).into(),
        }
    }

    /// The dwords of a vector, if they already lie side by side where it belongs.
    pub(super) fn existing_run(&self, vector: Value) -> Option<Temp> {
        let first = self.dword(vector, 0).temp()?;
        let run = Temp { dwords: self.function[vector].ty.dword_count() as u8, ..first };
        let fits = (first.file == File::Scalar) == self.banks.is_scalar(vector)
            && run.units().end <= self.out.whole(first).units().end
            && self.out.is_aligned(run);
        let is_in_place = |index: usize| self.dword(vector, index) == run.dword(index).into();
        (fits && (1..run.dwords.into()).all(is_in_place)).then_some(run)
    }

    /// A new temporary that holds the value.
    pub(super) fn gather(&mut self, value: Value, file: File) -> Temp {
        let temp = self.out.temp(file, self.function[value].ty.dword_count());
        self.copy_value(temp, value);
        temp
    }

    pub(super) fn copy_value(&mut self, to: Temp, value: Value) {
        let op = self.function[value].op;
        for index in 0..to.dwords.into() {
            let part = if matches!(op, Ir::Vec | Ir::Pack64) {
                self.function.args(value)[index]
            } else {
                value
            };
            if matches!(self.function[part].op, Ir::Undef | Ir::Arbitrary) {
                self.push(Draft::pseudo(Kind::Define, to.dword(index), Arg::None));
            } else {
                self.copy(to.dword(index), self.dword(value, index));
            }
        }
    }

    pub(super) fn copy_temp(&mut self, to: Temp, from: Temp) {
        for index in 0..to.dwords.into() {
            self.copy(to.dword(index), from.dword(index).into());
        }
    }

    /// Copies one dword. From a VGPR to an SGPR, the value must be uniform.
    #[inline]
    pub(super) fn copy(&mut self, to: Temp, from: Arg) {
        if to.file == File::Scalar && from.is_vector() {
            self.push(Draft::new(Op::v_readfirstlane_b32, to, &[from]));
        } else {
            self.push(Draft::pseudo(Kind::Copy, to, from));
        }
    }

    pub(super) fn in_vgprs(&mut self, value: Value) -> Temp {
        match self.results[value.index()].arg {
            Arg::Temp(temp) if temp.file == File::Vector => temp,
            _ if self.function[value].ty.dword_count() == 1 => {
                self.dword_in_vgpr(self.dword(value, 0))
            }
            scalar @ Arg::Temp(_) => {
                self.vector_copy(scalar, |this| this.gather(value, File::Vector))
            }
            _ => self.gather(value, File::Vector),
        }
    }

    /// Some dwords of a value. The others need not lie beside them.
    pub(super) fn dwords_in_vgprs(&mut self, value: Value, first: usize, count: usize) -> Temp {
        if count == 1 {
            return self.dword_in_vgpr(self.dword(value, first));
        }
        self.in_vgprs(value).slice(first, count)
    }

    /// A uniform value in SGPRs, or a 32-bit constant.
    pub(super) fn in_sgprs(&mut self, value: Value) -> Arg {
        match self.results[value.index()].arg {
            Arg::Temp(temp) if temp.file == File::Scalar => temp.into(),
            _ if self.function[value].ty.dword_count() == 1 => {
                self.dword_in_sgpr(self.dword(value, 0))
            }
            _ => self.gather(value, File::Scalar).into(),
        }
    }

    pub(super) fn dword_in_sgpr(&mut self, dword: Arg) -> Arg {
        if !dword.is_vector() {
            return dword;
        }
        let temp = self.sgpr();
        self.copy(temp, dword);
        temp.into()
    }

    pub(super) fn dword_in_vgpr(&mut self, dword: Arg) -> Temp {
        if let Some(temp) = dword.temp().filter(|temp| temp.file == File::Vector) {
            return temp;
        }
        self.vector_copy(dword, |this| {
            let temp = this.vgpr();
            this.copy(temp, dword);
            temp
        })
    }

    /// A recent copy of a scalar in VGPRs, or else the one that `make` gives.
    fn vector_copy(&mut self, scalar: Arg, make: impl FnOnce(&mut Self) -> Temp) -> Temp {
        let temp = self
            .reusable
            .vector_copies
            .find(scalar, self.out.insts.len())
            .unwrap_or_else(|| make(self));
        self.reusable.vector_copies.note(scalar, temp, self.out.insts.len());
        temp
    }

    /// A scalar instruction with a new 32-bit result.
    pub(super) fn salu(&mut self, op: Op, sources: &[Arg]) -> Arg {
        let result = self.sgpr();
        self.salu_into(op, result, sources);
        result.into()
    }

    pub(super) fn salu_into(&mut self, op: Op, result: impl Into<Arg>, sources: &[Arg]) {
        let mut inst = Draft::new(op, result, sources);
        if let [Arg::Literal(first), Arg::Literal(second), ..] = inst.srcs
            && first != second
        {
            let temp = self.sgpr();
            self.copy(temp, inst.srcs[0]);
            inst.srcs[0] = temp.into();
        }
        self.push(inst);
    }

    /// A vector instruction with a new 32-bit result.
    pub(super) fn valu(&mut self, op: Op, sources: &[Arg]) -> Arg {
        let result = self.vgpr();
        self.push_valu(Draft::new(op, result, sources));
        result.into()
    }

    /// The operands of `value`, if it is an `op` that only one instruction needs.
    #[inline]
    pub(super) fn sole(&self, value: Value, op: Ir) -> Option<[Value; 3]> {
        let inst = &self.function[value];
        (inst.op == op && self.uses.count(value) == 1).then_some(inst.args)
    }
}
