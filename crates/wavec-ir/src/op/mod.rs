//! The operations: [`table`] has one row for each, and this module reads its columns.

/// Makes [`Op`], [`Family`] and an enum for each family out of the table.
macro_rules! operations {
    (@space) => { None };
    (@space $space:ident) => { Some(Space::$space) };
    ($(
        $(#[$family_doc:meta])* $family:ident($members:ident) {$(
            $(#[$doc:meta])* $op:ident $name:literal $operands:tt -> $result:ident:
            $class:ident, $variation:ident, $gpus:ident $(in $space:ident)? $(with $immediate:ident)?;
        )*}
    )*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Op { $($($(#[$doc])* $op,)*)* }

        /// An operation as a member of its family.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Family { $($(#[$family_doc])* $family($members),)* }

        $(
            $(#[$family_doc])*
            #[derive(Clone, Copy, Debug, PartialEq, Eq)]
            #[repr(u8)]
            pub enum $members { $($op = Op::$op as u8,)* }

            impl From<$members> for Op {
                fn from(member: $members) -> Op {
                    Op::ALL[member as usize]
                }
            }
        )*

        /// By operation, the fields of its immediate if that has a type. The text form expands it.
        macro_rules! immediate_fields {
            () => { &[$($(&[$(<$immediate as Fields>::FIELDS)?],)*)*] };
        }
        pub(crate) use immediate_fields;

        impl Op {
            pub const ALL: &[Op] = &[$($(Op::$op,)*)*];

            pub(crate) const NAMES: &[&str] = &[$($($name,)*)*];

            pub(super) const ROWS: &[Row] = &[$($(Row {
                operands: operands!($operands).0,
                is_open: operands!($operands).1,
                result: Shape::$result,
                class: Class::$class,
                variation: Variation::$variation,
                gpus: Gpus::$gpus,
                space: operations!(@space $($space)?),
            },)*)*];

            #[inline(always)]
            pub const fn family(self) -> Family {
                match self { $($(Op::$op => Family::$family($members::$op),)*)* }
            }
        }
    };
}

macro_rules! operands {
    (($($shape:ident)*)) => { (&[$(Shape::$shape),*] as &[Shape], false) };
    (($($shape:ident)* ..)) => { (&[$(Shape::$shape),*] as &[Shape], true) };
}

/// One column of the table as an array of its own, which keeps the lookup to one load.
macro_rules! column {
    ($op:expr, $ty:ty, |$row:ident| $value:expr) => {{
        const COLUMN: [$ty; Op::ALL.len()] = {
            let $row = &Op::ROWS[0];
            let (mut column, mut index) = ([$value; Op::ALL.len()], 0);
            while index < column.len() {
                let $row = &Op::ROWS[index];
                column[index] = $value;
                index += 1;
            }
            column
        };
        (&COLUMN)[$op as usize]
    }};
}

mod row;
mod table;

pub use row::{Class, Gpus, Space};
pub(crate) use row::{Row, Shape, Variation};
pub use table::*;

const _: () = {
    let mut index = 0;
    while index < Op::ALL.len() {
        let row = &Op::ROWS[index];
        let is_access = matches!(row.class, Class::Load) || row.offset_operand().is_some();
        assert!(row.space.is_some() || !is_access, "an access must name its memory");
        index += 1;
    }
};

impl Op {
    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    pub(crate) fn row(self) -> &'static Row {
        &Self::ROWS[self as usize]
    }

    /// `None` if the operand count varies.
    #[inline]
    pub fn arity(self) -> Option<usize> {
        let arity = column!(self, u8, |row| match row.arity() {
            Some(count) => count,
            None => u8::MAX,
        });
        (arity != u8::MAX).then_some(arity.into())
    }

    #[inline]
    pub const fn class(self) -> Class {
        column!(self, Class, |row| row.class)
    }

    #[inline]
    pub(crate) const fn variation(self) -> Variation {
        column!(self, Variation, |row| row.variation)
    }

    /// Whether it is pure, has a fixed number of operands, and varies just where one of them does.
    #[inline]
    pub(crate) const fn is_arithmetic(self) -> bool {
        column!(self, bool, |row| matches!(
            (row.class, row.variation, row.is_open),
            (Class::Pure | Class::Commutative, Variation::Operands, false)
        ))
    }

    #[inline]
    pub const fn gpus(self) -> Gpus {
        column!(self, Gpus, |row| row.gpus)
    }

    #[inline]
    pub const fn space(self) -> Option<Space> {
        column!(self, Option<Space>, |row| row.space)
    }

    /// Whether its first operand is a float or a pair of halves.
    #[inline]
    pub const fn reads_floats(self) -> bool {
        column!(self, bool, |row| row.reads_floats())
    }

    /// For a load, store or atomic with a byte offset: which operand that is. Any data follows it.
    #[inline]
    pub fn offset_operand(self) -> Option<usize> {
        column!(self, Option<u8>, |row| row.offset_operand()).map(usize::from)
    }

    #[inline]
    pub fn is_descriptor(self) -> bool {
        matches!(self, Op::BufferDescriptor | Op::ImageDescriptor | Op::SamplerDescriptor)
    }

    /// Whether it drops the fragments of the lanes where its operand holds.
    #[inline]
    pub fn ends_fragments(self) -> bool {
        matches!(self, Op::Demote | Op::Terminate | Op::Discard)
    }

    /// Whether it usually takes no instruction of its own.
    #[inline]
    pub fn is_free(self) -> bool {
        use Op::*;
        matches!(
            self,
            Nop | Const
                | Undef
                | Arbitrary
                | Argument
                | Vec
                | Extract
                | Pack64
                | Half
                | FNeg
                | FAbs
                | FSat
                | PairNeg
        )
    }
}

impl PairOp {
    pub fn on_each_half(self) -> FloatOp {
        match self {
            PairOp::PairAdd => FloatOp::FAdd,
            PairOp::PairMul => FloatOp::FMul,
            PairOp::PairFma => FloatOp::FFma,
            PairOp::PairMin => FloatOp::FMin,
            PairOp::PairMax => FloatOp::FMax,
            PairOp::PairNeg => FloatOp::FNeg,
        }
    }
}
