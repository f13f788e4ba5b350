//! The counters that NGG workgroups update in the order of their launch.

use super::Selector;
use super::memory::atomic_policy;
use crate::mir::{Arg, Draft, File, Kind, Traits};
use wavec_ir::{Ordered, OrderedAction, Value};
use wavec_isa::{Ds, Fields, Flat, Op};

/// The flags of `ds_ordered_count` that let the next workgroup in.
const RELEASE_AND_DONE: u16 = 0b11 << 8;

impl Selector<'_> {
    pub(super) fn ordered(&mut self, value: Value) {
        let Ordered { action, counter } = self.ir(value).imm.into();
        let operands = self.function.args(value);
        let (op, sources, dwords) = match action {
            OrderedAction::AddInMemory => return self.ordered_add_in_memory(value),
            OrderedAction::Lock | OrderedAction::Unlock => {
                let id = self.in_sgprs(operands[0]);
                let increment = self.dword_in_vgpr(Arg::ZERO);
                self.set_m0(id);
                (Op::ds_ordered_count, [increment.into(), Arg::None], 1)
            }
            OrderedAction::Add => {
                (Op::ds_add_gs_reg_rtn, [Arg::None, self.in_vgprs(operands[0]).into()], 2)
            }
            OrderedAction::Subtract => {
                (Op::ds_sub_gs_reg_rtn, [Arg::None, self.in_vgprs(operands[0]).into()], 2)
            }
        };
        let result = self.out.temp(File::Vector, dwords);
        let flags = if action == OrderedAction::Unlock { RELEASE_AND_DONE } else { 0 };
        let fields =
            Fields::Ds(Ds { offset0: flags | (4 * u16::from(counter)), offset1: 0, gds: true });
        let traits = Traits::EFFECT | Traits::BOUNDARY | Traits::SHARED;
        // The lock must be held before a counter changes, and until it has.
        if action == OrderedAction::Unlock {
            self.push(Draft::pseudo(Kind::Fence, Arg::None, Arg::None).with_traits(traits));
        }
        self.push(Draft::new(op, result, &sources).with_fields(fields).with_traits(traits));
        if action == OrderedAction::Lock {
            self.push(Draft::pseudo(Kind::Fence, Arg::None, Arg::None).with_traits(traits));
        }
        self.alias(value, result.dword(0));
    }

    fn ordered_add_in_memory(&mut self, value: Value) {
        let operands = self.function.args(value);
        let base = self.in_sgprs(operands[0]);
        let [offset, data] = [1, 2].map(|index| Arg::from(self.in_vgprs(operands[index])));
        let result = self.define_in(value, File::Vector);
        let fields = Fields::Flat(Flat { cache: atomic_policy(self.gpu, true), ..Flat::default() });
        let add = Draft::new(Op::global_atomic_ordered_add_b64, result, &[offset, base, data]);
        self.push(add.with_fields(fields).with_traits(Traits::EFFECT | Traits::DEVICE));
    }
}
