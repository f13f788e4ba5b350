//! Products of matrices that a whole wave holds.

use super::Selector;
use crate::mir::{Arg, Draft, File, Traits};
use wavec_ir::{MatrixKind, MatrixProduct, Op as Ir, Value};
use wavec_isa::{Modifiers, Op};

fn opcodes(kind: MatrixKind) -> &'static [Op] {
    use {MatrixKind::*, Op::*};
    match kind {
        HalvesToFloats => &[v_wmma_f32_16x16x16_f16, v_wmma_f32_16x16x16_f16_gfx12],
        Halves => &[v_wmma_f16_16x16x16_f16, v_wmma_f16_16x16x16_f16_gfx12],
        BFloatsToFloats => &[v_wmma_f32_16x16x16_bf16, v_wmma_f32_16x16x16_bf16_gfx12],
        BFloats => &[v_wmma_bf16_16x16x16_bf16, v_wmma_bf16_16x16x16_bf16_gfx12],
        Bytes => &[v_wmma_i32_16x16x16_iu8, v_wmma_i32_16x16x16_iu8_gfx12],
        E4M3ByE4M3 => &[v_wmma_f32_16x16x16_fp8_fp8],
        E4M3ByE5M2 => &[v_wmma_f32_16x16x16_fp8_bf8],
        E5M2ByE4M3 => &[v_wmma_f32_16x16x16_bf8_fp8],
        E5M2ByE5M2 => &[v_wmma_f32_16x16x16_bf8_bf8],
    }
}

impl Selector<'_> {
    pub(super) fn multiply_matrices(&mut self, value: Value) {
        let inst = self.ir(value);
        let product = MatrixProduct::from(inst.imm);
        let Some(&op) = opcodes(product.kind).iter().find(|op| op.exists_on(self.gpu)) else {
            return self.unsupported(value);
        };
        let [a, b, addend] = inst.args;
        let [a, b] = [a, b].map(|factor| self.in_vgprs(factor).into());
        let sum = self.define_in(value, File::Vector);
        let is_zero = |index: usize| self.dword(addend, index) == Arg::ZERO;
        // The result may lie over the addend only as a whole.
        let addend = if self.ir(addend).op == Ir::Vec && (0..sum.dwords.into()).all(is_zero) {
            Arg::ZERO
        } else {
            self.copy_value(sum, addend);
            sum.into()
        };
        // For integers, the bits that negate say which factors are signed.
        let signs = u8::from(product.a_signed) | u8::from(product.b_signed) << 1;
        let neg = if product.kind == MatrixKind::Bytes { signs } else { 0 };
        let mods = Modifiers { neg, clamp: product.saturate, ..Modifiers::NONE };
        self.push(Draft {
            mods,
            ..Draft::new(op, sum, &[a, b, addend]).with_traits(Traits::EARLY_VGPR)
        });
    }
}
