//! Conversions between floats and integers, and between sizes of floats.

use super::Selector;
use super::float::ONE;
use crate::mir::{Arg, Draft};
use wavec_ir::{Flags, Op as Ir, Type, Value};
use wavec_isa::{Encoding, Feature, Omod, Op, OpFlags, SdwaSel};

impl Selector<'_> {
    /// The sum, product or both that makes `wide`, as a `v_fma_mixlo_f16` that rounds only once.
    fn narrowed(&self, wide: Value, conversion: Flags) -> Option<Draft> {
        let is_exact = (conversion | self.function[wide].flags).contains(Flags::EXACT);
        if is_exact || !self.gpu.has(Feature::FmaMix) {
            return None;
        }
        let made = self.modifiable(wide, OpFlags::CLAMP)?;
        let ([a, b, ..], one) = (made.srcs, self.constant32(ONE));
        let mut inst = Draft { op: Op::v_fma_mixlo_f16, ..made };
        match made.op {
            _ if made.encoding != Encoding::Native || made.mods.omod != Omod::None => return None,
            Op::v_fma_f32 | Op::v_fma_mix_f32 => {}
            Op::v_mul_f32 => (inst.srcs[2], inst.mods.neg) = (Arg::ZERO, made.mods.neg | 1 << 2),
            Op::v_add_f32 | Op::v_sub_f32 | Op::v_subrev_f32 => {
                let negated =
                    u8::from(made.op == Op::v_subrev_f32) | u8::from(made.op == Op::v_sub_f32) << 1;
                inst.srcs = [one, a, b, Arg::None];
                (inst.mods.neg, inst.mods.abs) =
                    ((made.mods.neg ^ negated) << 1, made.mods.abs << 1);
            }
            _ => return None,
        }
        Some(inst)
    }

    pub(super) fn convert(&mut self, value: Value) {
        use Op::*;
        let inst = self.ir(value);
        let source = inst.args[0];
        let byte = self
            .part_of(source)
            .filter(|part| !part.signed && part.select.shift_and_width().1 == 8);
        let steps: &[Op] = match (inst.op, self.function[source].ty, inst.ty) {
            (Ir::UToF | Ir::SToF, Type::B32, Type::B32) if let Some(part) = byte => {
                const BY_BYTE: [Op; 4] =
                    [v_cvt_f32_ubyte0, v_cvt_f32_ubyte1, v_cvt_f32_ubyte2, v_cvt_f32_ubyte3];
                let op = BY_BYTE[part.select as usize - SdwaSel::Byte0 as usize];
                return self
                    .produce(value, Draft::new(op, Arg::None, &[self.dword(part.whole, 0)]));
            }
            (Ir::FToS, Type::B32, Type::B32)
                if let Some([unrounded, ..]) = self.sole(source, Ir::FFloor)
                    && !inst.flags.contains(Flags::PRESERVE_SPECIALS) =>
            {
                return self.compute(value, v_cvt_flr_i32_f32, &[unrounded]);
            }
            (Ir::FToF, Type::B32, Type::B16)
                if let Some(mix) = self.narrowed(source, inst.flags) =>
            {
                return self.produce(value, mix);
            }
            (Ir::FToF, Type::B16, Type::B32) => &[v_cvt_f32_f16],
            (Ir::FToF, Type::B16, Type::B64) => &[v_cvt_f32_f16, v_cvt_f64_f32],
            (Ir::FToF, Type::B32, Type::B16) => &[v_cvt_f16_f32],
            (Ir::FToF, Type::B32, Type::B64) => &[v_cvt_f64_f32],
            (Ir::FToF, Type::B64, Type::B32) => &[v_cvt_f32_f64],
            (Ir::FToS, Type::B16, Type::B32) => &[v_cvt_f32_f16, v_cvt_i32_f32],
            (Ir::FToS, Type::B32, Type::B32) => &[v_cvt_i32_f32],
            (Ir::FToS, Type::B64, Type::B32) => &[v_cvt_i32_f64],
            (Ir::FToU, Type::B16, Type::B32) => &[v_cvt_f32_f16, v_cvt_u32_f32],
            (Ir::FToU, Type::B32, Type::B32) => &[v_cvt_u32_f32],
            (Ir::FToU, Type::B64, Type::B32) => &[v_cvt_u32_f64],
            // Integers that a single rounds are beyond a half's range, so rounding twice is exact.
            (Ir::SToF, Type::B32, Type::B16) => &[v_cvt_f32_i32, v_cvt_f16_f32],
            (Ir::SToF, Type::B32, Type::B32) => &[v_cvt_f32_i32],
            (Ir::SToF, Type::B32, Type::B64) => &[v_cvt_f64_i32],
            (Ir::UToF, Type::B32, Type::B16) => &[v_cvt_f32_u32, v_cvt_f16_f32],
            (Ir::UToF, Type::B32, Type::B32) => &[v_cvt_f32_u32],
            (Ir::UToF, Type::B32, Type::B64) => &[v_cvt_f64_u32],
            _ => return self.unsupported(value),
        };
        let mut step = self.build(steps[0], &[source]);
        if let Some(&second) = steps.get(1) {
            step.defs[0] = self.vgpr().into();
            self.push_valu(step);
            step = Draft::new(second, Arg::None, &[step.defs[0]]);
        }
        self.produce(value, step);
    }
}
