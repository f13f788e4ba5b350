//! Atomic operations on buffers, global memory and LDS.

use super::Selector;
use super::address::{Address, Space};
use super::memory::{atomic_policy, memory_traits};
use crate::mir::{Arg, File};
use wavec_ir::{Access, AtomicOp, Op as Ir, Value};
use wavec_isa::{Fields, Op};

/// For 32 and 64 bits: buffer, global, flat, LDS with a result, LDS without.
fn opcodes(atomic: AtomicOp) -> [[Option<Op>; 5]; 2] {
    macro_rules! both {
        ($($narrow:ident)*; $($wide:ident)*) => { [[$(Some(Op::$narrow)),*], [$(Some(Op::$wide)),*]] };
    }
    match atomic {
        AtomicOp::Exchange => {
            both!(buffer_atomic_swap global_atomic_swap flat_atomic_swap ds_wrxchg_rtn_b32 ds_write_b32;
            buffer_atomic_swap_x2 global_atomic_swap_x2 flat_atomic_swap_x2 ds_wrxchg_rtn_b64 ds_write_b64)
        }
        AtomicOp::CompareExchange => {
            both!(buffer_atomic_cmpswap global_atomic_cmpswap flat_atomic_cmpswap ds_cmpst_rtn_b32 ds_cmpst_b32;
            buffer_atomic_cmpswap_x2 global_atomic_cmpswap_x2 flat_atomic_cmpswap_x2 ds_cmpst_rtn_b64 ds_cmpst_b64)
        }
        AtomicOp::Add => {
            both!(buffer_atomic_add global_atomic_add flat_atomic_add ds_add_rtn_u32 ds_add_u32;
            buffer_atomic_add_x2 global_atomic_add_x2 flat_atomic_add_x2 ds_add_rtn_u64 ds_add_u64)
        }
        AtomicOp::Sub => {
            both!(buffer_atomic_sub global_atomic_sub flat_atomic_sub ds_sub_rtn_u32 ds_sub_u32;
            buffer_atomic_sub_x2 global_atomic_sub_x2 flat_atomic_sub_x2 ds_sub_rtn_u64 ds_sub_u64)
        }
        AtomicOp::SMin => {
            both!(buffer_atomic_smin global_atomic_smin flat_atomic_smin ds_min_rtn_i32 ds_min_i32;
            buffer_atomic_smin_x2 global_atomic_smin_x2 flat_atomic_smin_x2 ds_min_rtn_i64 ds_min_i64)
        }
        AtomicOp::UMin => {
            both!(buffer_atomic_umin global_atomic_umin flat_atomic_umin ds_min_rtn_u32 ds_min_u32;
            buffer_atomic_umin_x2 global_atomic_umin_x2 flat_atomic_umin_x2 ds_min_rtn_u64 ds_min_u64)
        }
        AtomicOp::SMax => {
            both!(buffer_atomic_smax global_atomic_smax flat_atomic_smax ds_max_rtn_i32 ds_max_i32;
            buffer_atomic_smax_x2 global_atomic_smax_x2 flat_atomic_smax_x2 ds_max_rtn_i64 ds_max_i64)
        }
        AtomicOp::UMax => {
            both!(buffer_atomic_umax global_atomic_umax flat_atomic_umax ds_max_rtn_u32 ds_max_u32;
            buffer_atomic_umax_x2 global_atomic_umax_x2 flat_atomic_umax_x2 ds_max_rtn_u64 ds_max_u64)
        }
        AtomicOp::And => {
            both!(buffer_atomic_and global_atomic_and flat_atomic_and ds_and_rtn_b32 ds_and_b32;
            buffer_atomic_and_x2 global_atomic_and_x2 flat_atomic_and_x2 ds_and_rtn_b64 ds_and_b64)
        }
        AtomicOp::Or => {
            both!(buffer_atomic_or global_atomic_or flat_atomic_or ds_or_rtn_b32 ds_or_b32;
            buffer_atomic_or_x2 global_atomic_or_x2 flat_atomic_or_x2 ds_or_rtn_b64 ds_or_b64)
        }
        AtomicOp::Xor => {
            both!(buffer_atomic_xor global_atomic_xor flat_atomic_xor ds_xor_rtn_b32 ds_xor_b32;
            buffer_atomic_xor_x2 global_atomic_xor_x2 flat_atomic_xor_x2 ds_xor_rtn_b64 ds_xor_b64)
        }
        AtomicOp::IncrementWrap => {
            both!(buffer_atomic_inc global_atomic_inc flat_atomic_inc ds_inc_rtn_u32 ds_inc_u32;
            buffer_atomic_inc_x2 global_atomic_inc_x2 flat_atomic_inc_x2 ds_inc_rtn_u64 ds_inc_u64)
        }
        AtomicOp::DecrementWrap => {
            both!(buffer_atomic_dec global_atomic_dec flat_atomic_dec ds_dec_rtn_u32 ds_dec_u32;
            buffer_atomic_dec_x2 global_atomic_dec_x2 flat_atomic_dec_x2 ds_dec_rtn_u64 ds_dec_u64)
        }
        AtomicOp::FMin => {
            both!(buffer_atomic_fmin global_atomic_fmin flat_atomic_fmin ds_min_rtn_f32 ds_min_f32;
            buffer_atomic_fmin_x2 global_atomic_fmin_x2 flat_atomic_fmin_x2 ds_min_rtn_f64 ds_min_f64)
        }
        AtomicOp::FMax => {
            both!(buffer_atomic_fmax global_atomic_fmax flat_atomic_fmax ds_max_rtn_f32 ds_max_f32;
            buffer_atomic_fmax_x2 global_atomic_fmax_x2 flat_atomic_fmax_x2 ds_max_rtn_f64 ds_max_f64)
        }
        AtomicOp::FAdd => [
            [
                Op::buffer_atomic_add_f32,
                Op::global_atomic_add_f32,
                Op::flat_atomic_add_f32,
                Op::ds_add_rtn_f32,
                Op::ds_add_f32,
            ]
            .map(Some),
            [None; 5],
        ],
    }
}

impl Selector<'_> {
    pub(super) fn atomic(&mut self, value: Value) {
        let inst = self.ir(value);
        let (operands, access, space) =
            (self.function.args(value), Access::from(inst.imm), self.space_of(inst.op));
        let data = &operands[if space == Space::Shared { 1 } else { 2 }..];
        let dwords = self.function[data[0]].ty.dword_count();
        let returns = self.uses.count(value) > 1;
        let column = match space {
            Space::Global => 1,
            Space::Flat => 2,
            Space::Shared => 4 - usize::from(returns),
            _ => 0,
        };
        let Some(op) =
            opcodes(access.atomic)[dwords - 1][column].filter(|op| op.exists_on(self.gpu))
        else {
            return self.unsupported(value);
        };
        let address = match inst.op {
            Ir::AtomicIndexed => {
                let operands =
                    [self.in_sgprs(operands[0]), self.in_vgprs(operands[1]).into(), Arg::ZERO];
                Address { space, operands, offset: access.offset }
            }
            _ => self.address(value, space),
        };
        let cache = atomic_policy(self.gpu, returns);
        let mut atomic = address.instruction(op, Arg::None, Arg::None, 0, cache);
        if space == Space::Shared {
            let compared_first = self.gpu.generation() < wavec_isa::Generation::Gfx11;
            for (index, &operand) in data.iter().enumerate() {
                atomic.srcs[if compared_first { data.len() - index } else { 1 + index }] =
                    self.in_vgprs(operand).into();
            }
        } else if let ([operand], false) = (data, returns && column == 0) {
            atomic.srcs[if column != 0 { 2 } else { 3 }] = self.in_vgprs(*operand).into();
        } else {
            let joined = self.out.temp(File::Vector, dwords * data.len());
            for (index, &operand) in data.iter().enumerate() {
                self.copy_value(joined.slice(index * dwords, dwords), operand);
            }
            atomic.srcs[if column != 0 { 2 } else { 3 }] = joined.into();
            if returns && column == 0 {
                atomic.defs[0] = joined.slice(0, dwords).into();
                self.alias(value, atomic.defs[0]);
            }
        }
        if returns && column != 0 {
            atomic.defs[0] = self.define_in(value, File::Vector).into();
        }
        if let (Ir::AtomicIndexed, Fields::Buffer(buffer)) = (inst.op, &mut atomic.fields) {
            (buffer.offen, buffer.idxen) = (false, true);
        }
        self.push_without_helpers(atomic.accessing(memory_traits(&inst)));
    }
}
