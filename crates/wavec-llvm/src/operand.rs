//! LLVM's types and operands, and their spelling.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Int(u8),
    Float(u8),
    /// Into this address space.
    Pointer(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ty {
    Void,
    Scalar(Scalar),
    Vector(u8, Scalar),
    /// So many floats and a residency code.
    Sparse(u8),
    /// A structure of two words.
    Pair,
}

pub const I1: Ty = Ty::int(1);
pub const I16: Ty = Ty::int(16);
pub const I32: Ty = Ty::int(32);
pub const I64: Ty = Ty::int(64);
pub const F16: Ty = Ty::float(16);
pub const F32: Ty = Ty::float(32);

impl Ty {
    pub const fn int(bits: u32) -> Ty {
        Ty::Scalar(Scalar::Int(bits as u8))
    }

    pub const fn float(bits: u32) -> Ty {
        Ty::Scalar(Scalar::Float(bits as u8))
    }

    /// A vector of a scalar type; of one element, that type itself.
    pub const fn times(self, count: usize) -> Ty {
        match self {
            Ty::Scalar(element) if count != 1 => Ty::Vector(count as u8, element),
            _ => self,
        }
    }

    pub fn element(self) -> Ty {
        if let Ty::Vector(_, element) = self { Ty::Scalar(element) } else { self }
    }

    /// Zero where a bit cast does not apply.
    pub fn bits(self) -> u32 {
        match self {
            Ty::Scalar(Scalar::Int(bits) | Scalar::Float(bits)) => bits.into(),
            Ty::Vector(count, element) => u32::from(count) * Ty::Scalar(element).bits(),
            _ => 0,
        }
    }

    /// Its name within that of an overloaded intrinsic.
    pub fn mangled(self) -> String {
        match self {
            Ty::Void => "isVoid".into(),
            Ty::Scalar(Scalar::Int(bits)) => format!("i{bits}"),
            Ty::Scalar(Scalar::Float(bits)) => format!("f{bits}"),
            Ty::Scalar(Scalar::Pointer(space)) => format!("p{space}"),
            Ty::Vector(count, _) => format!("v{count}{}", self.element().mangled()),
            Ty::Sparse(count) => format!("sl_{}i32s", F32.times(count.into()).mangled()),
            Ty::Pair => "sl_i32i32s".into(),
        }
    }
}

impl Display for Ty {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Ty::Void => f.write_str("void"),
            Ty::Scalar(Scalar::Int(bits)) => write!(f, "i{bits}"),
            Ty::Scalar(Scalar::Float(16)) => f.write_str("half"),
            Ty::Scalar(Scalar::Float(32)) => f.write_str("float"),
            Ty::Scalar(Scalar::Float(_)) => f.write_str("double"),
            Ty::Scalar(Scalar::Pointer(space)) => write!(f, "ptr addrspace({space})"),
            Ty::Vector(count, _) => write!(f, "<{count} x {}>", self.element()),
            Ty::Sparse(count) => write!(f, "{{ {}, i32 }}", F32.times(count.into())),
            Ty::Pair => f.write_str("{ i32, i32 }"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// A letter and a number, as in `%s4`.
    Local(char, u32),
    Global(&'static str),
    Constant(u64),
    Undef,
}

/// A typed value. It displays with its type, as most operands are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub ty: Ty,
    pub source: Source,
}

impl Operand {
    pub const VOID: Operand = Operand::undef(Ty::Void);

    pub const fn constant(ty: Ty, bits: u64) -> Self {
        Self { ty, source: Source::Constant(bits) }
    }

    pub const fn undef(ty: Ty) -> Self {
        Self { ty, source: Source::Undef }
    }

    pub fn as_constant(self) -> Option<u64> {
        if let Source::Constant(bits) = self.source { Some(bits) } else { None }
    }

    /// Displays it without its type.
    pub fn bare(self) -> impl Display {
        fmt::from_fn(move |f| match self.source {
            Source::Local(letter, number) => write!(f, "%{letter}{number}"),
            Source::Global(name) => write!(f, "@{name}"),
            Source::Constant(bits) => write_constant(f, self.ty, bits),
            Source::Undef => f.write_str("undef"),
        })
    }
}

pub fn int(value: impl Into<u32>) -> Operand {
    Operand::constant(I32, value.into().into())
}

pub fn flag(value: bool) -> Operand {
    Operand::constant(I1, value.into())
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.bare())
    }
}

fn write_constant(f: &mut Formatter<'_>, ty: Ty, bits: u64) -> fmt::Result {
    let single = f32::from_bits(bits as u32);
    match ty {
        I1 => write!(f, "{}", bits & 1 != 0),
        F16 => write!(f, "0xH{:04X}", bits as u16),
        // Singles are written as doubles, and widening may change a NaN's bits.
        F32 if single.is_nan() => write!(f, "bitcast (i32 {} to float)", bits as i32),
        F32 => write!(f, "0x{:016X}", f64::from(single).to_bits()),
        Ty::Scalar(Scalar::Float(_)) => write!(f, "0x{bits:016X}"),
        Ty::Vector(count, _) => {
            let element = ty.element();
            let at = |index: u32| bits.checked_shr(index * element.bits()).unwrap_or(0);
            let elements = (0..count.into()).map(|index| Operand::constant(element, at(index)));
            write!(f, "<{}>", list(elements))
        }
        _ => {
            let unused = 64u32.saturating_sub(ty.bits().max(1));
            write!(f, "{}", ((bits << unused) as i64) >> unused)
        }
    }
}

/// Displays items with commas between them.
pub fn list<T: Display>(items: impl IntoIterator<Item = T> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        items
            .clone()
            .into_iter()
            .enumerate()
            .try_for_each(|(index, item)| write!(f, "{}{item}", if index == 0 { "" } else { ", " }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_keep_their_bits() {
        let text = |ty, bits| Operand::constant(ty, bits).to_string();
        assert_eq!(text(I32, 0xffff_fffe), "i32 -2");
        assert_eq!(text(F32, 0x8000_0001), "float 0xB6A0000000000000");
        assert_eq!(text(F32, 0x7f80_0001), "float bitcast (i32 2139095041 to float)");
        assert_eq!(text(F16.times(2), 0x3c00_8000), "<2 x half> <half 0xH8000, half 0xH3C00>");
    }
}
