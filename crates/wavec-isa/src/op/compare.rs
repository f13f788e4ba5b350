//! Comparisons by condition and type.

use std::cmp::Ordering;

use super::{Detail, Format, Op, OpFlags, table::ROWS};

/// When a comparison is true. The bits of the value stand for less, equal, greater and unordered.
///
/// Integers use `False` to `Ge`, and `True`. For floats `Ne` is ordered (`lg`), and the `Not` forms
/// are true for NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    False,
    Lt,
    Eq,
    Le,
    Gt,
    Ne,
    Ge,
    Ordered,
    Unordered,
    NotGe,
    NotNe,
    NotGt,
    NotLe,
    NotEq,
    NotLt,
    True,
}

impl Condition {
    pub const ALL: [Self; 16] = {
        use Condition::*;
        [
            False, Lt, Eq, Le, Gt, Ne, Ge, Ordered, Unordered, NotGe, NotNe, NotGt, NotLe, NotEq,
            NotLt, True,
        ]
    };

    /// The result for two values whose `partial_cmp` is `order`.
    #[inline]
    pub const fn holds(self, order: Option<Ordering>) -> bool {
        let bit = match order {
            Some(order) => order as i32 + 1,
            None => 3,
        };
        self as u8 >> bit & 1 != 0
    }

    /// The condition that gives the same result for swapped operands.
    pub const fn swapped(self) -> Self {
        let bits = self as usize;
        Self::ALL[bits & 0b1010 | bits >> 2 & 1 | (bits & 1) << 2]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareType {
    F16,
    F32,
    F64,
    I16,
    I32,
    I64,
    U16,
    U32,
    U64,
}

impl CompareType {
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64)
    }

    pub const fn bits(self) -> u32 {
        16 << (self as u32 % 3)
    }
}

/// What a `v_cmp*`, `s_cmp_*` or `s_cmpk_*` computes. The class tests are not among these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Compare {
    pub condition: Condition,
    pub ty: CompareType,
    /// It is a `v_cmpx_*`.
    pub writes_exec: bool,
}

#[derive(Clone, Copy)]
enum Family {
    Vector,
    VectorExec,
    Scalar,
    ScalarImmediate,
}

const fn family(format: Format, writes_exec: bool) -> Family {
    match format {
        Format::Sopc => Family::Scalar,
        Format::Sopk => Family::ScalarImmediate,
        _ if writes_exec => Family::VectorExec,
        _ => Family::Vector,
    }
}

/// The opcodes by family, type and condition.
static BY_PARTS: [[[Option<Op>; 16]; 9]; 4] = {
    let mut ops = [[[None; 16]; 9]; 4];
    let mut index = 0;
    while index < ROWS.len() {
        let row = &ROWS[index];
        if let Detail::Compare(Compare { condition, ty, writes_exec }) = row.detail
            && !row.has(OpFlags::SIGNALS)
        {
            let family = family(row.format, writes_exec);
            ops[family as usize][ty as usize][condition as usize] = Some(Op::ALL[index]);
        }
        index += 1;
    }
    ops
};

#[inline]
fn find(family: Family, condition: Condition, ty: CompareType) -> Option<Op> {
    BY_PARTS[family as usize][ty as usize][condition as usize]
}

impl Op {
    /// The `v_cmp_*` with these parts. As with the other look-ups, a given GPU may lack it.
    #[inline]
    pub fn v_cmp(condition: Condition, ty: CompareType) -> Option<Op> {
        find(Family::Vector, condition, ty)
    }

    #[inline]
    pub fn v_cmpx(condition: Condition, ty: CompareType) -> Option<Op> {
        find(Family::VectorExec, condition, ty)
    }

    #[inline]
    pub fn s_cmp(condition: Condition, ty: CompareType) -> Option<Op> {
        find(Family::Scalar, condition, ty)
    }

    #[inline]
    pub fn compare(self) -> Option<Compare> {
        if let Detail::Compare(compare) = self.info().detail { Some(compare) } else { None }
    }

    pub(super) fn with_condition(self, pick: impl Fn(Compare) -> Condition) -> Option<Op> {
        let compare = self.compare().filter(|_| !self.has(OpFlags::SIGNALS))?;
        find(family(self.info().format, compare.writes_exec), pick(compare), compare.ty)
    }
}
