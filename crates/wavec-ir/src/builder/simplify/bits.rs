//! Masks, shifts and bit fields. Every rule holds for all values.
//!
//! A field at the bottom of a word is an `And`, one at the top a shift, and any other a `UBfe`.

use crate::builder::facts::fill_below;
use crate::evaluate::evaluate;
use crate::{Builder, Inst, Op, Type, Value};

impl Builder {
    #[inline]
    pub(super) fn simplify_bits(&mut self, inst: &mut Inst) -> Option<Value> {
        match inst.op {
            Op::Not => self.unary(inst.args[0], Op::Not),
            Op::And | Op::Or | Op::Xor => self.simplify_bitwise(inst),
            Op::UBfe | Op::SBfe => self.simplify_field(inst),
            Op::BitSelect => self.simplify_bit_select(inst),
            _ => self.simplify_shift(inst),
        }
    }

    /// The rules that integers share with booleans.
    pub(super) fn simplify_identity(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let all = inst.ty.mask();
        match (inst.op, self.function.constant(b)) {
            (Op::Xor, _) if a == b => Some(self.constant(inst.ty, 0)),
            _ if a == b => Some(a),
            (Op::And, Some(0)) => Some(b),
            (_, Some(0)) => Some(a),
            (Op::And, Some(bits)) if bits == all => Some(a),
            (Op::Or, Some(bits)) if bits == all => Some(b),
            (Op::Xor, Some(bits)) if bits == all => Some(self.not(a)),
            (op, Some(bits)) => {
                let (x, inner) = self.by_constant(a, op)?;
                evaluate(inst, inst.ty, [inner, bits, 0]).map(|both| self.int_op_by(op, x, both))
            }
            (op, None) if self.unary(b, Op::Not) == Some(a) => {
                Some(self.constant(inst.ty, if op == Op::And { 0 } else { all }))
            }
            (op, None) => {
                let Inst { op: inner, args: [x, y, _], .. } = self.function[b];
                match (op, inner) {
                    _ if x != a && y != a => None,
                    (Op::And, Op::And) | (Op::Or, Op::Or) => Some(b),
                    (Op::And, Op::Or) | (Op::Or, Op::And) => Some(a),
                    (Op::Xor, Op::Xor) => Some(if x == a { y } else { x }),
                    _ => None,
                }
            }
        }
    }

    fn simplify_bitwise(&mut self, inst: &Inst) -> Option<Value> {
        if let Some(value) = self.simplify_identity(inst) {
            return Some(value);
        }
        let [a, b, _] = inst.args;
        if inst.ty == Type::B64 {
            // Dword by dword, most of the work on a constant or an extension disappears.
            let is_split = |value: Value| matches!(self.function[value].op, Op::Const | Op::Pack64);
            return (is_split(a) || is_split(b)).then(|| {
                let (a, b) = (self.dwords_of(a), self.dwords_of(b));
                let (low, high) =
                    (self.int_op(inst.op, &[a.0, b.0]), self.int_op(inst.op, &[a.1, b.1]));
                self.pack64(low, high)
            });
        }
        if inst.op != Op::And {
            return self.funnel_shift(inst);
        }
        if self.facts(a).ones & self.facts(b).ones == 0 {
            return Some(self.u32(0));
        }
        let mask = self.function.constant(b)? as u32;
        if self.facts(a).ones & !mask == 0 {
            return Some(a);
        }
        if let Some(simpler) = self.with_same_bits(a, mask) {
            return Some(self.and(simpler, b));
        }
        if mask != fill_below(mask) {
            return None;
        }
        let Inst { op, args: [x, offset, width], .. } = self.function[a];
        let fits = match op {
            Op::UShr => true,
            Op::SShr => self.function.constant(offset)? as u32 <= mask.leading_zeros(),
            Op::UBfe => self.function.constant(width)? as u32 & 31 >= mask.count_ones(),
            _ => false,
        };
        fits.then(|| {
            let width = self.u32(mask.count_ones());
            self.int_op(Op::UBfe, &[x, offset, width])
        })
    }

    /// `high << (32 - n) | low >> n`, or the same with `^` or `+`.
    pub(super) fn funnel_shift(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let (left, right) = if self.function[a].op == Op::Shl { (a, b) } else { (b, a) };
        let ((high, up), (low, down)) =
            (self.binary(left, Op::Shl)?, self.binary(right, Op::UShr)?);
        let negates = |difference: Value, count: Value| {
            self.binary(difference, Op::ISub).is_some_and(|(minuend, subtrahend)| {
                subtrahend == count
                    && self.function.constant(minuend).is_some_and(|bits| bits % 32 == 0)
            })
        };
        let matches = match [up, down].map(|count| self.function.constant(count)) {
            [Some(up), Some(down)] => up + down == 32,
            // A count of 0 gives `high | low`, which is right only for a rotation.
            _ => inst.op == Op::Or && high == low && (negates(up, down) || negates(down, up)),
        };
        (matches && inst.ty == Type::B32).then(|| self.int_op(Op::FunnelShift, &[high, low, down]))
    }

    /// An earlier value that agrees with a `B32` in the bits of `mask`.
    pub(super) fn with_same_bits(&self, value: Value, mask: u32) -> Option<Value> {
        let Inst { op, args: [a, b, c], .. } = self.function[value];
        match op {
            Op::And => (self.function.constant(b)? as u32 & mask == mask).then_some(a),
            Op::Or | Op::Xor | Op::IAdd => {
                let reach = if op == Op::IAdd { fill_below(mask) } else { mask };
                let is_clear = |operand: Value| self.facts(operand).ones & reach == 0;
                if is_clear(b) { Some(a) } else { is_clear(a).then_some(b) }
            }
            Op::SBfe if self.is_zero(b) => {
                (mask >> (self.function.constant(c)? & 31) == 0).then_some(a)
            }
            _ => None,
        }
    }

    fn simplify_shift(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        let width = u64::from(inst.ty.bits());
        if self.is_zero(a) {
            return Some(a);
        }
        if inst.op == Op::SShr && self.facts(a).sign_is_clear() {
            return Some(self.ushr(a, b));
        }
        let Some(count) = self.function.constant(b) else {
            let count = self.with_same_bits(b, width as u32 - 1)?;
            return Some(self.int_op(inst.op, &[a, count]));
        };
        if count == 0 {
            return Some(a);
        }
        if count >= width {
            return Some(self.int_op_by(inst.op, a, count % width));
        }
        if let Some((x, inner)) = self.by_constant(a, inst.op) {
            return Some(match inner + count {
                total if total < width => self.int_op_by(inst.op, x, total),
                _ if inst.op == Op::SShr => self.int_op_by(Op::SShr, x, width - 1),
                _ => self.constant(inst.ty, 0),
            });
        }
        if inst.ty == Type::B64 {
            return self.simplify_wide_shift(inst.op, a, count);
        }
        let count = count as u32;
        let kept = if inst.op == Op::Shl { u32::MAX >> count } else { u32::MAX << count };
        if self.facts(a).ones & kept == 0 {
            return Some(self.u32(0));
        }
        if let Some(simpler) = self.with_same_bits(a, kept) {
            return Some(self.int_op(inst.op, &[simpler, b]));
        }
        if inst.op == Op::Shl {
            self.simplify_left_shift(a, count)
        } else {
            self.simplify_right_shift(inst.op, a, count)
        }
    }

    fn simplify_left_shift(&mut self, a: Value, count: u32) -> Option<Value> {
        let Inst { op, args: [x, second, _], .. } = self.function[a];
        if !matches!(op, Op::UShr | Op::SShr | Op::IMul | Op::UMul24) {
            return None;
        }
        let inner = self.function.constant(second)?;
        match op {
            Op::IMul => Some(self.int_op_by(Op::IMul, x, inner << count)),
            Op::UMul24 => {
                (inner << count < 1 << 24).then(|| self.int_op_by(Op::IMul, x, inner << count))
            }
            _ => (inner == count.into()).then(|| self.int_op_by(Op::And, x, u64::MAX << count)),
        }
    }

    fn simplify_right_shift(&mut self, op: Op, a: Value, count: u32) -> Option<Value> {
        if let Some((x, inner)) = self.by_constant(a, Op::Shl) {
            let inner = inner as u32;
            if inner <= count {
                return Some(self.bit_field(x, count - inner, 32 - count, op == Op::SShr));
            }
            let loses_nothing = op == Op::UShr && self.facts(x).ones.leading_zeros() >= inner;
            return loses_nothing.then(|| self.int_op_by(Op::Shl, x, (inner - count).into()));
        }
        let (x, offset, width) = self.as_field(a).filter(|_| op == Op::UShr)?;
        (count < width).then(|| self.bit_field(x, offset + count, width - count, false))
    }

    /// `(x, offset, width)`, if `value` is that field of `x`, zero-extended.
    fn as_field(&self, value: Value) -> Option<(Value, u32, u32)> {
        let Inst { op, args: [x, b, c], .. } = self.function[value];
        let constant = |value: Value| self.function.constant(value).map(|bits| bits as u32);
        match op {
            Op::And => constant(b)
                .filter(|&mask| mask == fill_below(mask))
                .map(|mask| (x, 0, mask.count_ones())),
            Op::UShr => constant(b).map(|count| (x, count, 32 - count)),
            Op::UBfe => Some((x, constant(b)?, constant(c)?)),
            _ => None,
        }
    }

    fn simplify_wide_shift(&mut self, op: Op, a: Value, count: u64) -> Option<Value> {
        if count < 32 {
            let low = self.zero_extended(a)?;
            let stays_low =
                op != Op::Shl || u64::from(self.facts(low).ones.leading_zeros()) >= count;
            return stays_low.then(|| {
                let low = self.int_op_by(if op == Op::Shl { op } else { Op::UShr }, low, count);
                self.zero_extend(low)
            });
        }
        let from = self.extract(a, usize::from(op != Op::Shl));
        let moved = self.int_op_by(op, from, count - 32);
        let fill = if op == Op::SShr { self.int_op_by(op, from, 31) } else { self.u32(0) };
        Some(if op == Op::Shl { self.pack64(fill, moved) } else { self.pack64(moved, fill) })
    }

    fn simplify_field(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, c] = inst.args;
        let signed = inst.op == Op::SBfe;
        let Some((offset, width)) = self.function.constant(b).zip(self.function.constant(c)) else {
            let offset = self.with_same_bits(b, 31)?;
            return Some(self.int_op(inst.op, &[a, offset, c]));
        };
        if offset > 31 || width > 31 {
            return Some(self.bit_field(a, offset as u32 & 31, width as u32 & 31, signed));
        }
        let (offset, width) = (offset as u32, width as u32);
        let mask = ((1 << width) - 1) << offset;
        if self.facts(a).ones & mask == 0 {
            return Some(self.u32(0));
        }
        if offset + width >= 32 {
            return Some(self.int_op(if signed { Op::SShr } else { Op::UShr }, &[a, b]));
        }
        if signed && self.facts(a).ones >> (offset + width - 1) & 1 == 0 {
            return Some(self.int_op(Op::UBfe, &[a, b, c]));
        }
        if offset == 0 && !signed {
            return Some(self.int_op_by(Op::And, a, mask.into()));
        }
        if offset == 0 && u32::from(self.facts(a).signed_width) <= width {
            return Some(a);
        }
        if let Some(simpler) = self.with_same_bits(a, mask) {
            return Some(self.int_op(inst.op, &[simpler, b, c]));
        }
        if let Some((x, count)) =
            self.by_constant(a, Op::Shl).filter(|&(_, count)| count <= offset.into())
        {
            return Some(self.bit_field(x, offset - count as u32, width, signed));
        }
        if let Some((x, inner, _)) = self.as_field(a).filter(|&(.., inner)| offset + width <= inner)
        {
            return Some(self.bit_field(x, inner + offset, width, signed));
        }
        (!signed && self.facts(a).ones >> (offset + width) == 0).then(|| self.ushr(a, b))
    }

    fn simplify_bit_select(&mut self, inst: &Inst) -> Option<Value> {
        let [mask, set, clear] = inst.args;
        match self.function.constant(mask) {
            _ if set == clear => Some(set),
            Some(0) => Some(clear),
            Some(0xffff_ffff) => Some(set),
            _ if self.is_zero(clear) => Some(self.and(mask, set)),
            Some(bits) if self.is_zero(set) => Some(self.int_op_by(Op::And, clear, !bits)),
            Some(bits) => {
                let simpler = [(set, bits), (clear, !bits)]
                    .map(|(value, bits)| self.with_same_bits(value, bits as u32).unwrap_or(value));
                (simpler != [set, clear])
                    .then(|| self.int_op(Op::BitSelect, &[mask, simpler[0], simpler[1]]))
            }
            None => None,
        }
    }
}
