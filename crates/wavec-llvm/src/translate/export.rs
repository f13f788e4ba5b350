//! Exports and messages.

use wavec_ir::{Export, Value};

use super::Translator;
use crate::operand::{F16, F32, Operand, Ty, flag, int};

impl Translator<'_> {
    pub(super) fn export(&mut self, value: Value) -> Operand {
        let export = Export::from(self.function[value].imm);
        let (name, ty, count) = match export.compressed {
            true => ("amdgcn.exp.compr", F16.times(2), 2),
            false => ("amdgcn.exp", F32, 4),
        };
        let mut operands = vec![int(export.target), int(export.mask)];
        operands.extend(self.function.args(value)[..count].iter().map(|&data| self.get(data, ty)));
        operands.extend([flag(export.done), flag(export.valid_mask)]);
        self.b.call(name, &[ty], Ty::Void, &operands)
    }

    pub(super) fn send_message(&mut self, value: Value) -> Operand {
        let inst = self.function[value];
        let operands = [int(inst.imm as u32), self.bits(inst.args[0])];
        self.b.call("amdgcn.s.sendmsg", &[], Ty::Void, &operands)
    }
}
