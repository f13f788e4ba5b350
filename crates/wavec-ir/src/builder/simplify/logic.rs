//! Booleans and selections. Only the rule that makes a float minimum depends on NaN.

use crate::{Builder, Compare, Inst, Op, Type, Value};

impl Builder {
    pub(super) fn simplify_boolean(&mut self, inst: &Inst) -> Option<Value> {
        let [a, b, _] = inst.args;
        if inst.op == Op::Not {
            return self.free_inverse(a);
        }
        if let Some(value) = self.simplify_identity(inst) {
            return Some(value);
        }
        let (first, second) = (self.function[a], self.function[b]);
        if first.op == Op::Not && second.op == Op::Not {
            let operands = [first.args[0], second.args[0]];
            let dual = match inst.op {
                Op::And => Op::Or,
                Op::Or => Op::And,
                _ => return Some(self.int_op(Op::Xor, &operands)),
            };
            let inverse = self.int_op(dual, &operands);
            return Some(self.not(inverse));
        }
        if !matches!(first.op, Op::ICmp | Op::FCmp)
            || first.op != second.op
            || first.args != second.args
        {
            return None;
        }
        // Two comparisons of the same operands are one.
        let (one, other) = (Compare::from(first.imm), Compare::from(second.imm));
        if one.is_signed() != other.is_signed() && one.is_ordering() && other.is_ordering() {
            return None;
        }
        let both = Compare(match inst.op {
            Op::And => one.outcomes() & other.outcomes(),
            Op::Or => one.outcomes() | other.outcomes(),
            _ => one.outcomes() ^ other.outcomes(),
        });
        let both = if one.is_signed() || other.is_signed() { both.signed() } else { both };
        Some(self.emit(first.with_imm(both).with_flags(second.flags)))
    }

    /// The opposite of a boolean, if one instruction or none gives it without the boolean.
    fn free_inverse(&mut self, value: Value) -> Option<Value> {
        let inst = self.function[value];
        match inst.op {
            Op::Not => Some(inst.args[0]),
            Op::ICmp | Op::FCmp => {
                Some(self.emit(inst.with_imm(Compare::from(inst.imm).inverted(inst.op))))
            }
            _ => None,
        }
    }

    pub(super) fn simplify_select(&mut self, inst: &Inst) -> Option<Value> {
        let [condition, a, b] = inst.args;
        let (test, taken, other) = (self.function[condition], self.function[a], self.function[b]);
        if test.is_constant() {
            return Some(if test.imm != 0 { a } else { b });
        }
        if a == b || other.op == Op::Undef {
            return Some(a);
        }
        if taken.op == Op::Undef {
            return Some(b);
        }
        if test.op == Op::Not {
            return Some(self.select(test.args[0], b, a));
        }
        if taken.op == Op::Select && taken.args[0] == condition {
            return Some(self.select(condition, taken.args[1], b));
        }
        if other.op == Op::Select && other.args[0] == condition {
            return Some(self.select(condition, a, other.args[2]));
        }
        if inst.ty == Type::BOOL {
            return self.select_as_logic(condition, a, b);
        }
        if let Some(value) = self.join_selects(condition, a, b) {
            return Some(value);
        }
        // Only late, since a minimum hides its selection from the rule above.
        if self.expands && matches!(test.op, Op::ICmp | Op::FCmp) && !inst.ty.is_vector() {
            return self.select_as_arithmetic(&test, a, b);
        }
        None
    }

    /// Two selections that share an arm are one, on both conditions. One in the second arm waits for
    /// lowering, as joining it would hide from a nested `if` that its arm is shared.
    fn join_selects(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let shares = |&(inner, shared): &(Value, Value)| {
            self.function[inner].op == Op::Select
                && self.function[inner].args[1..].contains(&shared)
        };
        let (inner, shared) =
            [(a, b), (b, a)].into_iter().take(1 + usize::from(self.expands)).find(shares)?;
        let [second, x, y] = self.function[inner].args;
        // Without a negation where both lead to the shared arm.
        if inner == b && x == shared {
            let either = self.or(condition, second);
            return Some(self.select(either, shared, y));
        }
        let first = if inner == a { condition } else { self.not(condition) };
        let (second, own) = if y == shared { (second, x) } else { (self.not(second), y) };
        let both = self.and(first, second);
        Some(self.select(both, own, shared))
    }

    pub(in crate::builder) fn are_opposite(&self, a: Value, b: Value) -> bool {
        let (first, second) = (self.function[a], self.function[b]);
        match first.op {
            Op::ICmp | Op::FCmp => {
                first.with_imm(Compare::from(first.imm).inverted(first.op)) == second
            }
            Op::Not => first.args[0] == b,
            _ => self.unary(b, Op::Not) == Some(a),
        }
    }

    fn select_as_logic(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let known = |value: Value, if_condition: u64| match value {
            _ if value == condition => Some(if_condition),
            _ if self.are_opposite(condition, value) => Some(1 - if_condition),
            _ => self.function.constant(value),
        };
        let (op, inverts, operand) = match (known(a, 1), known(b, 0)) {
            (Some(1), _) => (Op::Or, false, b),
            (_, Some(0)) => (Op::And, false, a),
            (Some(_), _) => (Op::And, true, b),
            (_, Some(_)) => (Op::Or, true, a),
            _ => return None,
        };
        let condition = if inverts { self.not(condition) } else { condition };
        Some(self.int_op(op, &[condition, operand]))
    }

    /// A choice between the operands of its own comparison.
    fn select_as_arithmetic(&mut self, test: &Inst, a: Value, b: Value) -> Option<Value> {
        let compare = match [test.args[0], test.args[1]] {
            operands if operands == [a, b] => Compare::from(test.imm),
            operands if operands == [b, a] => Compare::from(test.imm).swapped(),
            _ => return None,
        };
        let picks_less = compare.outcomes() & Compare::LT.0 != 0;
        if test.op == Op::FCmp {
            // Differs for NaN and between the zeros.
            let allowed =
                compare.is_ordering() && test.flags.is_empty() && !self.function.strict_floats;
            let op = if picks_less { Op::FMin } else { Op::FMax };
            return allowed.then(|| self.emit(Inst::new(op, self.ty(a), &[a, b])));
        }
        let op = match (picks_less, compare.is_signed()) {
            _ if !compare.is_ordering() => return Some(if picks_less { a } else { b }),
            _ if self.ty(a) != Type::B32 => return None,
            (true, false) => Op::UMin,
            (true, true) => Op::SMin,
            (false, false) => Op::UMax,
            (false, true) => Op::SMax,
        };
        Some(self.int_op(op, &[a, b]))
    }
}
