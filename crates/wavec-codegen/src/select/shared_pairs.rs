//! Two LDS accesses that differ only in their constant offsets, as one instruction.

use super::Selector;
use super::memory::memory_traits;
use crate::mir::{Arg, Draft, File};
use smallvec::SmallVec;
use wavec_ir::{Access, Class, Flags, Op as Ir, Value};
use wavec_isa::{Ds, Fields, Op, Quirk};

/// How many instructions ahead a partner is looked for.
const REACH: u32 = 48;

/// By stores, then doubled elements, then offsets that count in 64 elements.
const OPCODES: [[[Op; 2]; 2]; 2] = [
    [[Op::ds_read2_b32, Op::ds_read2st64_b32], [Op::ds_read2_b64, Op::ds_read2st64_b64]],
    [[Op::ds_write2_b32, Op::ds_write2st64_b32], [Op::ds_write2_b64, Op::ds_write2st64_b64]],
];

/// The instruction for two accesses of the same kind, if their offsets fit its fields.
fn encode(first: &wavec_ir::Inst, second: &wavec_ir::Inst) -> Option<(Op, Ds)> {
    let accesses = [first, second].map(|inst| Access::from(inst.imm));
    let element = accesses[0].bytes;
    let suits = |access: &Access| access.bytes == element && 1 << access.align_log2 >= element;
    if !matches!(element, 4 | 8)
        || !accesses.iter().all(suits)
        || accesses[0].offset == accesses[1].offset
    {
        return None;
    }
    let opcodes = OPCODES[usize::from(first.op == Ir::StoreShared)][usize::from(element == 8)];
    opcodes.into_iter().zip([1, 64]).find_map(|(op, scale)| {
        let stride = i32::from(element) * scale;
        let field = |access: Access| {
            u8::try_from(access.offset / stride).ok().filter(|_| access.offset % stride == 0)
        };
        Some((
            op,
            Ds { offset0: field(accesses[0])?.into(), offset1: field(accesses[1])?, gds: false },
        ))
    })
}

/// The accesses that are one instruction, until the second is reached.
#[derive(Default)]
pub(super) struct OpenPairs(SmallVec<[(Value, Value); 4]>);

impl Selector<'_> {
    /// Selects an LDS load or store as one of a pair, if it has a partner. Loads are made at the
    /// first of the two, and stores at the second.
    pub(super) fn pair_shared(&mut self, value: Value) -> bool {
        let stores = self.function[value].op == Ir::StoreShared;
        if let Some(index) = self.shared_pairs.0.iter().position(|&(_, second)| second == value) {
            let (first, _) = self.shared_pairs.0.swap_remove(index);
            if stores {
                self.emit_pair(first, value);
            }
            return true;
        }
        let Some(second) = self.partner_of(value) else { return false };
        self.shared_pairs.0.push((value, second));
        if !stores {
            self.emit_pair(value, second);
        }
        true
    }

    fn partner_of(&self, value: Value) -> Option<Value> {
        let first = &self.function[value];
        let may_wrap = !self.gpu.has_quirk(Quirk::LdsNegativeBaseOutOfRange);
        let is_plain = |inst: &wavec_ir::Inst| {
            !inst.flags.contains(Flags::VOLATILE)
                && (may_wrap || inst.flags.contains(Flags::NO_WRAP))
        };
        if !is_plain(first) || !matches!(Access::from(first.imm).bytes, 4 | 8) {
            return None;
        }
        for at in (value.0 + 1..self.function.end().0.min(value.0 + REACH)).map(Value) {
            let inst = &self.function[at];
            let is_free = || self.shared_pairs.0.iter().all(|&(_, taken)| taken != at);
            if (inst.op, inst.args[0]) == (first.op, first.args[0])
                && self.uses.is_live(at)
                && is_plain(inst)
                && encode(first, inst).is_some()
                && is_free()
            {
                return Some(at);
            }
            let is_ordered = matches!(inst.op.class(), Class::Structure | Class::Effect);
            if is_ordered || (inst.op, first.op) == (Ir::LoadShared, Ir::StoreShared) {
                break;
            }
        }
        None
    }

    fn emit_pair(&mut self, first: Value, second: Value) {
        let (inst, other) = (self.ir(first), self.ir(second));
        let Some((op, offsets)) = encode(&inst, &other) else { return };
        let address = Arg::from(self.dword_in_vgpr(self.dword(inst.args[0], 0)));
        let [(traits, memory), (_, other_memory)] =
            [inst, other].map(|access| memory_traits(&access));
        let finish = |pair: Draft| {
            pair.with_fields(Fields::Ds(offsets)).accessing((traits, memory | other_memory))
        };
        if inst.op == Ir::StoreShared {
            let data = [inst, other].map(|store| Arg::from(self.in_vgprs(store.args[1])));
            self.push_without_helpers(finish(Draft::new(
                op,
                Arg::None,
                &[address, data[0], data[1]],
            )));
        } else {
            let dwords = inst.ty.dword_count();
            let loaded = self.out.temp(File::Vector, 2 * dwords);
            self.push(finish(Draft::new(op, loaded, &[address])));
            self.alias(first, loaded.slice(0, dwords));
            self.alias(second, loaded.slice(dwords, dwords));
        }
    }
}
