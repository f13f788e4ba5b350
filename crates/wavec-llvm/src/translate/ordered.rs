//! The counters that NGG workgroups update in the order of their launch.

use wavec_ir::{Ordered, OrderedAction, Value};

use super::Translator;
use super::pointer::{GDS, GLOBAL};
use crate::operand::{I32, I64, Operand, Ty, flag, int};

/// In the index of `ds.ordered.add`.
const ONE_DWORD: u32 = 1 << 24;
/// GFX11's `s_waitcnt` for LDS and GDS alone.
const WAIT_FOR_GDS: u32 = 0xfc07;

impl Translator<'_> {
    pub(super) fn ordered(&mut self, value: Value) -> Operand {
        let Ordered { action, counter } = self.function[value].imm.into();
        let operands = self.function.args(value).iter().map(|&operand| self.bits(operand));
        let (operands, b): (Vec<Operand>, _) = (operands.collect(), &mut self.b);
        let update = [operands[0], int(4 * counter)];
        match action {
            OrderedAction::Add => b.apply("amdgcn.ds.add.gs.reg.rtn", &update),
            OrderedAction::Subtract => b.apply("amdgcn.ds.sub.gs.reg.rtn", &update),
            OrderedAction::AddInMemory => {
                let (base, offset) = (b.pointer(operands[0], GLOBAL), b.resize(operands[1], I64));
                let operands = [b.advance(base, offset), operands[2]];
                b.call("amdgcn.global.atomic.ordered.add.b64", &[], I64, &operands)
            }
            // The lock must be held before a counter changes, and until it has.
            OrderedAction::Lock | OrderedAction::Unlock => {
                let (id, zero) = (b.pointer(operands[0], GDS), int(0u8));
                let index = int(ONE_DWORD | u32::from(counter));
                let unlocks = flag(action == OrderedAction::Unlock);
                b.call("amdgcn.s.waitcnt", &[], Ty::Void, &[int(WAIT_FOR_GDS)]);
                let operands = [id, zero, zero, zero, flag(false), index, unlocks, unlocks];
                let count = b.call("amdgcn.ds.ordered.add", &[], I32, &operands);
                b.call("amdgcn.s.waitcnt", &[], Ty::Void, &[int(WAIT_FOR_GDS)]);
                count
            }
        }
    }
}
