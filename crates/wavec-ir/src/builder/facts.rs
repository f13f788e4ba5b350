//! What is known of each value, worked out from its operands as it is made.
//!
//! Facts hold wherever the value exists; they never come from the branch that it is in.

use super::Builder;
use crate::evaluate::float_value;
use crate::{Access, Bound, Class, Inst, Op, Type, Value};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Traits: u8 {
        /// The same in all active lanes.
        const UNIFORM = 1;
        /// As a float, never below zero. Like the next two, it does not rule out NaN.
        const NOT_NEGATIVE = 1 << 1;
        /// As a float, never above one.
        const AT_MOST_ONE = 1 << 2;
        /// As a float, without a fraction.
        const WHOLE = 1 << 3;
        const UNIT = Self::NOT_NEGATIVE.bits() | Self::AT_MOST_ONE.bits();
    }
}

/// All but the traits say something only of a `B32`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Facts {
    /// The bits that may be set.
    pub ones: u32,
    /// The greatest value, unsigned.
    pub max: u32,
    /// It is the sign extension of this many bits.
    pub signed_width: u8,
    pub traits: Traits,
}

/// All bits up to the highest of `bits`.
#[inline]
pub(crate) fn fill_below(bits: u32) -> u32 {
    (u64::from(u32::MAX) >> bits.leading_zeros()) as u32
}

impl Facts {
    pub(super) const UNKNOWN: Facts =
        Facts { ones: !0, max: !0, signed_width: 32, traits: Traits::empty() };

    #[inline]
    fn new(ones: u32, max: u32) -> Facts {
        let ones = ones & fill_below(max);
        let signed_width = (33 - ones.leading_zeros()).min(32) as u8;
        Facts { ones, max: max.min(ones), signed_width, traits: Traits::empty() }
    }

    /// A multiple of two to the power `zeros`, which is at most `max` unless that wraps.
    #[inline]
    fn multiple(zeros: u32, max: u64) -> Facts {
        Facts::new(u32::MAX.unbounded_shl(zeros), u32::try_from(max).unwrap_or(!0))
    }

    #[inline]
    fn signed(self, width: u8) -> Facts {
        Facts { signed_width: self.signed_width.min(width), ..self }
    }

    #[inline]
    fn float(traits: Traits) -> Facts {
        Facts { traits, ..Facts::UNKNOWN }
    }

    #[inline]
    fn either(self, other: Facts) -> Facts {
        Facts {
            ones: self.ones | other.ones,
            max: self.max.max(other.max),
            signed_width: self.signed_width.max(other.signed_width),
            traits: self.traits & other.traits,
        }
    }

    #[inline]
    pub fn low_zeros(self) -> u32 {
        self.ones.trailing_zeros()
    }

    #[inline]
    pub fn sign_is_clear(self) -> bool {
        self.ones >> 31 == 0
    }

    #[inline]
    pub fn is(self, traits: Traits) -> bool {
        self.traits.contains(traits)
    }
}

impl Builder {
    #[inline]
    pub(crate) fn facts(&self, value: Value) -> Facts {
        self.notes[value.index()].facts
    }

    /// The greatest unsigned value that a `B32` can have.
    pub fn upper_bound(&self, value: Value) -> u32 {
        self.facts(value).max
    }

    /// The greatest power of two, up to 2^31, that a `B32` is known to be a multiple of.
    pub fn known_factor(&self, value: Value) -> u32 {
        1 << self.facts(value).low_zeros().min(31)
    }

    /// Whether the value is known, without an analysis of control flow, to be the same in all lanes.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.facts(value).is(Traits::UNIFORM)
    }

    /// Bounds an `Argument`, `LoadSystemValue` or `LaneId`, here and in every later rebuild.
    pub fn assume_at_most(&mut self, value: Value, max: u32) {
        let Inst { op, imm, ty, .. } = self.function[value];
        if is_bounded_input(op) && ty == Type::B32 && max < self.facts(value).max {
            self.narrow_facts(value, !0, max);
            self.function.bounds.push(Bound { op, imm, max });
        }
    }

    pub(crate) fn narrow_facts(&mut self, value: Value, ones: u32, max: u32) {
        let facts = &mut self.notes[value.index()].facts;
        *facts =
            Facts { traits: facts.traits, ..Facts::new(facts.ones & ones, max.min(facts.max)) };
    }

    /// The facts of an instruction that is about to be appended.
    #[inline(always)]
    pub(super) fn derive_facts(&self, inst: &Inst) -> Facts {
        if inst.op == Op::Const {
            return constant_facts(inst);
        }
        if inst.op.class() == Class::Structure {
            return Facts::UNKNOWN;
        }
        let mut facts = match inst.op {
            _ if inst.ty == Type::BOOL || inst.op.arity().is_none() => Facts::UNKNOWN,
            op if op.reads_floats() || matches!(op, Op::UToF | Op::SToF) => self.float_facts(inst),
            Op::Select => self.facts(inst.args[1]).either(self.facts(inst.args[2])),
            _ if inst.ty == Type::B32 => self.integer_facts(inst),
            _ => Facts::UNKNOWN,
        };
        let uniform = match inst.is_per_lane() {
            Some(true) => false,
            // After a loop that is not closed, lanes may hold results of different iterations.
            _ if !inst.is_pure() && !self.function.loops_closed => false,
            Some(false) => true,
            None if inst.op.arity().is_some() => {
                let is_uniform = |at: Value| {
                    self.notes.get(at.index()).is_none_or(|notes| notes.facts.is(Traits::UNIFORM))
                };
                is_uniform(inst.args[0]) && is_uniform(inst.args[1]) && is_uniform(inst.args[2])
            }
            None => self.function.operands(inst).iter().all(|&at| self.is_uniform(at)),
        };
        facts.traits.set(Traits::UNIFORM, uniform);
        facts
    }

    /// The facts of a phi whose operands are all known.
    pub(super) fn merge_facts(&mut self, phi: Value) {
        let operands = self.function.args(phi).iter().map(|&operand| self.facts(operand));
        let mut facts = operands.reduce(Facts::either).unwrap_or(Facts::UNKNOWN);
        facts.traits.remove(Traits::UNIFORM);
        self.notes[phi.index()].facts = facts;
    }

    #[inline(always)]
    fn integer_facts(&self, inst: &Inst) -> Facts {
        let of = |index: usize| self.facts(inst.args[index]);
        let count =
            |index: usize| self.function.constant(inst.args[index]).map(|bits| bits as u32 & 31);
        let wider = || of(0).signed_width.max(of(1).signed_width);
        let at_most = |max: u32| Facts::new(!0, max);
        match inst.op {
            Op::And => {
                Facts::new(of(0).ones & of(1).ones, of(0).max.min(of(1).max)).signed(wider())
            }
            Op::Or | Op::Xor => {
                Facts::new(of(0).ones | of(1).ones, of(0).max.saturating_add(of(1).max))
                    .signed(wider())
            }
            Op::BitSelect => Facts::new(of(1).ones | of(2).ones, !0),
            Op::FunnelShift if let Some(count) = count(2) => Facts::new(
                ((u64::from(of(0).ones) << 32 | u64::from(of(1).ones)) >> count) as u32,
                !0,
            ),
            Op::IAdd => {
                let (a, b) = (of(0), of(1));
                let ones = a.ones | b.ones;
                let ones = if a.ones & b.ones == 0 { ones } else { ones | ones.wrapping_neg() };
                Facts::new(ones, a.max.saturating_add(b.max)).signed(wider() + 1)
            }
            Op::ISub => {
                let zeros = of(0).low_zeros().min(of(1).low_zeros());
                let first =
                    self.function.constant(inst.args[0]).filter(|&first| first >= of(1).max.into());
                Facts::multiple(zeros, first.unwrap_or(u64::MAX)).signed(wider() + 1)
            }
            Op::IMul | Op::UMul24 | Op::SMul24 => {
                let (a, b) = (of(0), of(1));
                Facts::multiple(a.low_zeros() + b.low_zeros(), u64::from(a.max) * u64::from(b.max))
                    .signed(a.signed_width + b.signed_width)
            }
            Op::UMulHigh => at_most(((u64::from(of(0).max) * u64::from(of(1).max)) >> 32) as u32),
            Op::Shl => {
                let (a, most) = (of(0), count(1).unwrap_or(of(1).max.min(31)));
                let max = u32::try_from(u64::from(a.max) << most).unwrap_or(!0);
                let ones = count(1).map_or(a.ones | a.ones.wrapping_neg(), |count| a.ones << count);
                Facts::new(ones, max).signed(a.signed_width + most as u8)
            }
            Op::UShr => match count(1) {
                Some(count) => Facts::new(of(0).ones >> count, of(0).max >> count),
                None => at_most(of(0).max),
            },
            Op::SShr => {
                let width = of(0).signed_width.saturating_sub(count(1).unwrap_or(0) as u8);
                Facts::UNKNOWN.signed(width.max(1))
            }
            Op::UBfe => {
                let width = count(2).unwrap_or(of(2).max.min(31));
                let ones = count(1).map_or(!0, |offset| of(0).ones >> offset);
                Facts::new(ones & ((1 << width) - 1), of(0).max)
            }
            Op::SBfe => Facts::UNKNOWN.signed(count(2).map_or(32, |width| width.max(1) as u8)),
            Op::UMin => Facts::new(of(0).ones | of(1).ones, of(0).max.min(of(1).max)),
            Op::SMax if of(0).sign_is_clear() || of(1).sign_is_clear() => {
                let positive = |facts: Facts| facts.max.min((1 << (facts.signed_width - 1)) - 1);
                Facts::new(of(0).ones | of(1).ones, positive(of(0)).max(positive(of(1))))
            }
            Op::UMax | Op::SMin | Op::SMax => of(0).either(of(1)),
            Op::IAbs => at_most(1 << (of(0).signed_width - 1)),
            Op::USubSat => at_most(of(0).max),
            Op::UDiv => match self.function.constant(inst.args[1]) {
                Some(divisor) => at_most(of(0).max / divisor.max(1) as u32),
                None => Facts::UNKNOWN,
            },
            Op::URem if self.function.constant(inst.args[1]).is_some() => {
                at_most(of(0).max.min(of(1).max.wrapping_sub(1)))
            }
            Op::BitCount => at_most(self.ty(inst.args[0]).bits()),
            Op::FindLsb | Op::LeadingZeros | Op::LeadingSigns => Facts::UNKNOWN.signed(7),
            Op::BitsBelowLane => at_most(63),
            Op::ReadFirstLane => of(0),
            op if is_bounded_input(op) => {
                let mut bounds = self.function.bounds.iter();
                let bound = bounds.rfind(|bound| bound.op == op && bound.imm == inst.imm);
                at_most(bound.map_or(if op == Op::LaneId { 63 } else { !0 }, |bound| bound.max))
            }
            op if op.class() == Class::Load && op.offset_operand().is_some() => {
                at_most(!u32::MAX.unbounded_shl(8 * u32::from(Access::from(inst.imm).bytes)))
            }
            _ => Facts::UNKNOWN,
        }
    }

    #[inline(always)]
    fn float_facts(&self, inst: &Inst) -> Facts {
        let of = |index: usize| self.facts(inst.args[index]).traits;
        let only_if = |holds: bool, traits: Traits| if holds { traits } else { Traits::empty() };
        Facts::float(match inst.op {
            Op::FAdd => {
                let from_one = self
                    .unary(inst.args[0], Op::FNeg)
                    .is_some_and(|x| self.facts(x).is(Traits::UNIT))
                    && self.float_constant(inst.args[1]) == Some(1.0);
                (of(0) & of(1)).difference(Traits::AT_MOST_ONE) | only_if(from_one, Traits::UNIT)
            }
            Op::FMul | Op::FMulZeroWins | Op::FFma => {
                let both = of(0) & of(1);
                let product = only_if(both.contains(Traits::NOT_NEGATIVE), both)
                    | both & Traits::WHOLE
                    | only_if(inst.args[0] == inst.args[1], Traits::NOT_NEGATIVE);
                if inst.op == Op::FFma {
                    (product & of(2)).difference(Traits::AT_MOST_ONE)
                } else {
                    product
                }
            }
            Op::FNeg => of(0) & Traits::WHOLE,
            Op::FAbs => of(0) & Traits::WHOLE | Traits::NOT_NEGATIVE,
            Op::FSat => of(0) & Traits::WHOLE | Traits::UNIT,
            Op::FFract => Traits::UNIT,
            // Against NaN the other operand wins, so only a constant bounds the result by itself.
            Op::FMin | Op::FMax => {
                let bound =
                    if inst.op == Op::FMin { Traits::AT_MOST_ONE } else { Traits::NOT_NEGATIVE };
                of(1) & (of(0) | only_if(self.float_constant(inst.args[1]).is_some(), bound))
            }
            Op::FFloor | Op::FCeil | Op::FTrunc | Op::FRoundEven => of(0) | Traits::WHOLE,
            Op::FSqrt => of(0) & Traits::AT_MOST_ONE | Traits::NOT_NEGATIVE,
            Op::FExp2 => Traits::NOT_NEGATIVE,
            Op::FToF => of(0),
            Op::UToF => Traits::NOT_NEGATIVE | Traits::WHOLE,
            Op::SToF => Traits::WHOLE,
            _ => Traits::empty(),
        })
    }
}

fn is_bounded_input(op: Op) -> bool {
    matches!(op, Op::Argument | Op::LoadSystemValue | Op::LaneId)
}

#[inline(always)]
fn constant_facts(inst: &Inst) -> Facts {
    let float = float_value(inst.ty, inst.imm);
    let mut traits = Traits::UNIFORM;
    traits.set(Traits::NOT_NEGATIVE, float >= 0.0);
    traits.set(Traits::AT_MOST_ONE, float <= 1.0);
    traits.set(Traits::WHOLE, f64::from(float as i32) == float);
    if inst.ty != Type::B32 {
        return Facts::float(traits);
    }
    let bits = inst.imm as u32;
    let magnitude = bits ^ (bits as i32 >> 31) as u32;
    Facts { ones: bits, max: bits, signed_width: (33 - magnitude.leading_zeros()) as u8, traits }
}
