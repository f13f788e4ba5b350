//! Operations that only move bits.

use wavec_ir::{Op, Type, Value};

use super::Translator;
use crate::operand::{I16, I32, I64, Operand, Source};

impl Translator<'_> {
    pub(super) fn move_bits(&mut self, value: Value) -> Option<Operand> {
        let inst = self.function[value];
        let operands = self.function.args(value).iter().map(|&operand| self.any(operand));
        let operands: Vec<Operand> = operands.collect();
        Some(match inst.op {
            Op::Vec => self.b.vector(I32, &operands),
            Op::Extract => {
                let element = operands[0].ty.element();
                let ty = if element.bits() == 32 { element } else { I32 };
                self.b.extract(operands[0], ty, inst.imm as usize)
            }
            Op::Pack64 => self.b.join(I64, &operands),
            Op::Half => self.b.extract(operands[0], I16, inst.imm as usize),
            Op::PackHalves => self.b.vector(I16, &operands),
            Op::Select if inst.ty == Type::B16 => {
                let taken = self.b.cast(operands[1], I16);
                self.b.select(operands[0], taken, operands[2])
            }
            Op::Select => {
                let is_computed = matches!(operands[1].source, Source::Local(..));
                let taken = self.b.cast(operands[1], operands[if is_computed { 1 } else { 2 }].ty);
                self.b.select(operands[0], taken, operands[2])
            }
            _ => return None,
        })
    }
}
