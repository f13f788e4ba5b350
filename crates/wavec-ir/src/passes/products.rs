//! Multiplies once by what several products share.
//!
//! The components of `(v * s) * t` become `v * (s * t)`, and `dot(v * s, w)` becomes
//! `dot(v, w) * s`. This changes rounding, so every product and sum in it must be free of float
//! flags. Only a product that nothing else uses is taken apart.

use super::copy::{Copied, Copier};
use crate::analysis::Uses;
use crate::{Function, Inst, Op, Type, Value};
use smallvec::SmallVec;

/// The factors stay alive until the last multiplication, so it must be near.
const MAX_DISTANCE: u32 = 96;
const MAX_FACTORS: usize = 8;
/// How far the same operation on another component of a vector may be.
const COMPONENT_DISTANCE: u32 = 4;

#[derive(Default)]
struct Factors {
    values: SmallVec<[Value; MAX_FACTORS]>,
    is_negated: bool,
}

impl Factors {
    /// Takes apart the products and negations that `is_own` allows.
    fn add(&mut self, function: &Function, value: Value, is_own: &impl Fn(Value) -> bool) {
        let Inst { op, args: [a, b, _], .. } = function[value];
        match op {
            Op::FNeg if is_own(value) => {
                self.is_negated ^= true;
                self.add(function, a, is_own);
            }
            Op::FMul if is_own(value) && self.values.len() < MAX_FACTORS / 2 => {
                self.add(function, a, is_own);
                self.add(function, b, is_own);
            }
            _ => self.values.push(value),
        }
    }

    fn of(function: &Function, operands: &[Value], is_own: &impl Fn(Value) -> bool) -> Factors {
        let mut factors = Factors::default();
        operands.iter().for_each(|&operand| factors.add(function, operand, is_own));
        factors
    }

    /// Takes what both have out of both.
    fn take_common(&mut self, other: &mut Factors) -> Factors {
        let mut common = Factors::default();
        self.values.retain(|own| {
            let place = other.values.iter().position(|factor| factor == own);
            common.values.extend(place.map(|place| other.values.remove(place)));
            place.is_none()
        });
        common.values.sort_unstable();
        common
    }
}

/// What the copy has made so far.
#[derive(Default)]
pub(super) struct Products {
    /// By new value: it is a product or a negation without flags, and has one user.
    is_own: Vec<bool>,
    /// The last marker or phi, in the source and in the copy. No factor moves across it.
    fences: [u32; 2],
}

impl Products {
    pub fn clear(&mut self) {
        self.is_own.clear();
        self.fences = [0; 2];
    }

    pub fn pass_marker(&mut self, old: Value, new: Value) {
        self.fences = [old.0, new.0];
    }

    /// Notes the copy of a product, a sum or a negation with one user.
    #[inline]
    pub fn note_sole_use(&mut self, new: Value) {
        if new.index() >= self.is_own.len() {
            self.is_own.resize(2 * new.index() + 64, false);
        }
        self.is_own[new.index()] = true;
    }

    /// The product `at`, if another component of its vector has two of the same factors.
    #[inline]
    pub fn share_factors(&self, copier: &mut Copier, uses: &Uses, at: Value) -> Option<Copied> {
        let source = copier.source;
        let is_own = |value: Value| {
            uses.count(value) == 1
                && value.0 >= self.fences[0].max(at.0.saturating_sub(MAX_DISTANCE))
                && source[value].flags.is_empty()
        };
        let is_nested = |product: &Inst| {
            let is_inner = |&inner: &Value| source[inner].op == Op::FMul && is_own(inner);
            product.op == Op::FMul && product.args[..2].iter().any(is_inner)
        };
        if !is_nested(&source[at]) || !source[at].flags.is_empty() || source.strict_floats {
            return None;
        }
        let factors_of = |product: Value| Factors::of(source, source.args(product), &is_own);
        let last = (at.0 + COMPONENT_DISTANCE).min(source.end().0 - 1);
        let (rest, common) = (at.0.saturating_sub(COMPONENT_DISTANCE)..=last)
            .map(Value)
            .filter(|&other| other != at && uses.is_live(other) && is_nested(&source[other]))
            .filter(|&other| !source.args(other.max(at)).contains(&other.min(at)))
            .map(|other| {
                let mut own = factors_of(at);
                let common = own.take_common(&mut factors_of(other));
                (own, common)
            })
            .filter(|(rest, common)| common.values.len() >= 2 && !rest.values.is_empty())
            .max_by_key(|(_, common)| common.values.len())?;
        let [rest, common] = [rest, common].map(|mut factors| {
            factors.values.iter_mut().for_each(|factor| *factor = copier.get(*factor));
            multiply(copier, &factors)
        });
        Some(Copied { value: append(copier, Op::FMul, rest, common), is_fresh: false })
    }

    /// The sum `at`, if its terms have a factor in common and one of them has two more.
    #[inline]
    pub fn factor_sum(&self, copier: &mut Copier, at: Value) -> Option<Copied> {
        let (sum, function) = (&copier.source[at], &copier.b.function);
        let terms = [copier.get(sum.args[0]), copier.get(sum.args[1])];
        if !terms.iter().all(|&term| matches!(function[term].op, Op::FMul | Op::FNeg)) {
            return None;
        }
        let nearest = self.fences[1].max(function.end().0.saturating_sub(MAX_DISTANCE));
        let is_own = |value: Value| {
            self.is_own.get(value.index()) == Some(&true)
                && value.0 >= nearest
                && function[value].flags.is_empty()
        };
        let is_product = |term: Value| is_own(term) && function[term].op != Op::FAdd;
        let is_nested = |term: Value| function.args(term).iter().copied().any(is_product);
        if !terms.into_iter().all(is_product) || !terms.into_iter().any(is_nested) {
            return None;
        }
        let [mut first, mut second] = terms.map(|term| Factors::of(function, &[term], &is_own));
        let common = first.take_common(&mut second);
        let lengths = [first.values.len(), second.values.len()];
        let pays = !common.values.is_empty() && !lengths.contains(&0) && lengths != [1, 1];
        if !pays || !sum.flags.is_empty() || sum.ty != Type::B32 || function.strict_floats {
            return None;
        }
        let [first, second, common] = [first, second, common].map(|it| multiply(copier, &it));
        let sum = append(copier, Op::FAdd, first, second);
        Some(Copied { value: append(copier, Op::FMul, sum, common), is_fresh: false })
    }

    /// `x * (c ? 1 : -1)` is `c ? x : -x`. Exact.
    #[inline]
    pub fn select_sign(copier: &mut Copier, uses: &Uses, product: &Inst) -> Option<Copied> {
        let source = copier.source;
        let side = (0..2).find(|&side| source[product.args[side]].op == Op::Select)?;
        let [condition, taken, other] = source[product.args[side]].args;
        let signs = [source.constant(taken)?, source.constant(other)?];
        let is_sign = signs[0] ^ signs[1] == 1 << 31 && signs[0] & signs[1] == 0x3f80_0000;
        let is_single = product.ty == Type::B32 && !source.strict_floats;
        (is_sign && is_single && uses.count(product.args[side]) == 1).then(|| {
            let x = copier.get(product.args[1 - side]);
            let [taken, other] =
                signs.map(|sign| if sign >> 31 == 0 { x } else { copier.b.fneg(x) });
            let select = Inst::new(Op::Select, product.ty, &[copier.get(condition), taken, other]);
            Copied { value: copier.b.append(select), is_fresh: false }
        })
    }
}

/// Through the builder, which finds a product that has been made before.
fn multiply(copier: &mut Copier, factors: &Factors) -> Value {
    let b = &mut *copier.b;
    let product = factors.values[1..].iter().fold(factors.values[0], |product, &factor| {
        b.emit(Inst::new(Op::FMul, b.ty(factor), &[product, factor]))
    });
    if factors.is_negated { b.fneg(product) } else { product }
}

/// A constant stands last.
fn append(copier: &mut Copier, op: Op, a: Value, b: Value) -> Value {
    let operands = if copier.b.function[a].is_constant() { [b, a] } else { [a, b] };
    copier.b.append(Inst::new(op, copier.b.ty(a), &operands))
}
