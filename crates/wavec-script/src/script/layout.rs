//! The types of buffer elements, and how their numbers lie in memory.

use std::fmt;

use half::f16;

/// A number as a script writes it, or as a buffer holds it.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn parse(word: &str) -> Option<Self> {
        if let Some(digits) = word.strip_prefix("0x").or_else(|| word.strip_prefix("0X")) {
            return u64::from_str_radix(digits, 16).ok().map(|value| Self::Integer(value.into()));
        }
        word.parse().map(Self::Integer).or_else(|_| word.parse().map(Self::Float)).ok()
    }

    pub fn to_f64(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    fn to_integer(self) -> i128 {
        match self {
            Self::Integer(value) => value,
            Self::Float(value) => value as i128,
        }
    }

    pub fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => Self::Integer(a.wrapping_add(b)),
            _ => Self::Float(self.to_f64() + other.to_f64()),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Float(value) if f64::from(value as f32) == value => {
                write!(f, "{:?}", value as f32)
            }
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Signed,
    Unsigned,
    Float,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub kind: Kind,
    pub bytes: usize,
}

impl Scalar {
    pub const fn new(kind: Kind, bits: usize) -> Self {
        Self { kind, bytes: bits / 8 }
    }

    pub fn write(self, number: Number, memory: &mut [u8]) {
        let bits = match (self.kind, self.bytes) {
            (Kind::Float, 2) => truncate_to_half(number.to_f64() as f32).to_bits().into(),
            (Kind::Float, 4) => (number.to_f64() as f32).to_bits().into(),
            (Kind::Float, _) => number.to_f64().to_bits(),
            _ => number.to_integer() as u64,
        };
        memory[..self.bytes].copy_from_slice(&bits.to_le_bytes()[..self.bytes]);
    }

    pub fn read(self, memory: &[u8]) -> Number {
        let mut bytes = [0; 8];
        bytes[..self.bytes].copy_from_slice(&memory[..self.bytes]);
        let bits = u64::from_le_bytes(bytes);
        let unused = 64 - 8 * self.bytes;
        match (self.kind, self.bytes) {
            (Kind::Float, 2) => Number::Float(f16::from_bits(bits as u16).to_f64()),
            (Kind::Float, 4) => Number::Float(f32::from_bits(bits as u32).into()),
            (Kind::Float, _) => Number::Float(f64::from_bits(bits)),
            (Kind::Signed, _) => Number::Integer(((bits << unused) as i64 >> unused).into()),
            (Kind::Unsigned, _) => Number::Integer(bits.into()),
        }
    }

    /// `number` as it reads back after being stored.
    pub fn stored(self, number: Number) -> Number {
        let mut memory = [0; 8];
        self.write(number, &mut memory);
        self.read(&memory)
    }
}

/// Amber cuts a half float's fraction off, and scripts' expected values depend on that.
fn truncate_to_half(value: f32) -> f16 {
    let nearest = f16::from_f32(value);
    f16::from_bits(nearest.to_bits() - u16::from(nearest.to_f32().abs() > value.abs()))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    Std140,
    Std430,
}

/// A type as a script declares it.
#[derive(Debug, Clone)]
pub(crate) enum DataType {
    /// A scalar has one row and one column, a vector one column.
    Matrix {
        scalar: Scalar,
        rows: usize,
        columns: usize,
    },
    /// One element of a runtime array.
    Array(Box<DataType>),
    Struct {
        members: Vec<Member>,
        stride: Option<usize>,
    },
}

#[derive(Debug, Clone)]
pub(crate) struct Member {
    pub data_type: DataType,
    pub offset: Option<usize>,
    pub array_stride: Option<usize>,
    pub matrix_stride: Option<usize>,
}

/// Where a number lies in its element.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Field {
    pub offset: usize,
    pub scalar: Scalar,
    /// Its place in its vector or matrix column.
    pub component: usize,
}

/// A type with its layout worked out. A buffer is an array of these.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Element {
    /// Never empty.
    pub fields: Vec<Field>,
    pub stride: usize,
    /// The name of the Vulkan format that describes one element, if any does.
    pub format: Option<String>,
}

/// A member's fields, with the room that it takes.
struct Placed {
    fields: Vec<Field>,
    size: usize,
    alignment: usize,
}

impl DataType {
    pub fn vector(scalar: Scalar, rows: usize) -> Self {
        Self::Matrix { scalar, rows, columns: 1 }
    }

    fn place(&self, layout: Layout, matrix_stride: Option<usize>) -> Placed {
        let least_aggregate_alignment = if layout == Layout::Std140 { 16 } else { 1 };
        match self {
            &Self::Matrix { scalar, rows, columns } => {
                let mut alignment = scalar.bytes * rows.next_power_of_two();
                let mut column_size = scalar.bytes * rows;
                if columns > 1 {
                    alignment = alignment.max(least_aggregate_alignment);
                    column_size = matrix_stride.unwrap_or(alignment).max(column_size);
                }
                let field = |index| {
                    let (column, component) = (index / rows, index % rows);
                    Field {
                        offset: column * column_size + component * scalar.bytes,
                        scalar,
                        component,
                    }
                };
                let fields = (0..rows * columns).map(field).collect();
                Placed { fields, size: columns * column_size, alignment }
            }
            Self::Array(element) => {
                let Placed { fields, size, alignment } = element.place(layout, matrix_stride);
                let alignment = alignment.max(least_aggregate_alignment);
                Placed { fields, size: size.next_multiple_of(alignment), alignment }
            }
            Self::Struct { members, stride } => {
                let (mut fields, mut end) = (Vec::new(), 0usize);
                let mut alignment = least_aggregate_alignment;
                for member in members {
                    let placed = member.data_type.place(layout, member.matrix_stride);
                    let start = member.offset.unwrap_or(end.next_multiple_of(placed.alignment));
                    let moved = |field: &Field| Field { offset: start + field.offset, ..*field };
                    fields.extend(placed.fields.iter().map(moved));
                    end = end.max(start + placed.size.max(member.array_stride.unwrap_or(0)));
                    alignment = alignment.max(placed.alignment);
                }
                let size = stride.map_or(end.next_multiple_of(alignment), |stride| stride.max(end));
                Placed { fields, size, alignment }
            }
        }
    }

    pub fn element(&self, layout: Layout) -> Element {
        let Placed { fields, size, alignment } = self.place(layout, None);
        let is_struct = matches!(self, Self::Struct { .. });
        let stride = if is_struct { size } else { size.next_multiple_of(alignment) };
        Element { fields, stride, format: self.format() }
    }

    fn format(&self) -> Option<String> {
        match self {
            &Self::Matrix { scalar, rows, columns: 1 } => {
                let channel = |name| format!("{name}{}", 8 * scalar.bytes);
                let channels: String = "RGBA".chars().take(rows).map(channel).collect();
                Some(match scalar.kind {
                    Kind::Signed => channels + "_SINT",
                    Kind::Unsigned => channels + "_UINT",
                    Kind::Float => channels + "_SFLOAT",
                })
            }
            Self::Array(element) => element.format(),
            _ => None,
        }
    }
}

impl Element {
    /// One texel of a Vulkan format. Channels are given as stored, so a `UNORM` one is an integer;
    /// a packed texel is a single integer; three channels take the room of four.
    pub fn of_format(name: &str) -> Option<Self> {
        let mut scalars = Vec::new();
        if let Some((_, bits)) = name.split_once("_PACK") {
            scalars.push(Scalar::new(Kind::Unsigned, bits.parse().ok()?));
        } else {
            let parts: Vec<&str> = name.split('_').collect();
            for pair in parts.chunks(2) {
                let kind = match *pair.get(1)? {
                    "SFLOAT" => Kind::Float,
                    "SINT" | "SNORM" | "SSCALED" => Kind::Signed,
                    "UINT" | "UNORM" | "USCALED" | "SRGB" => Kind::Unsigned,
                    _ => return None,
                };
                for bits in pair[0].split(['R', 'G', 'B', 'A', 'D', 'S']).skip(1) {
                    scalars.push(Scalar::new(kind, bits.parse().ok()?));
                }
            }
        }
        if scalars.is_empty() || scalars.iter().any(|scalar| !(1..=8).contains(&scalar.bytes)) {
            return None;
        }
        let (mut fields, mut stride) = (Vec::new(), 0);
        for (component, &scalar) in scalars.iter().enumerate() {
            fields.push(Field { offset: stride, scalar, component });
            stride += scalar.bytes;
        }
        if let [_, _, last] = scalars[..] {
            stride += last.bytes;
        }
        Some(Self { fields, stride, format: Some(name.to_owned()) })
    }

    /// The field of the buffer's `index`th number, with its offset from the start of the buffer.
    pub fn field(&self, index: usize) -> Field {
        let field = self.fields[index % self.fields.len()];
        Field { offset: index / self.fields.len() * self.stride + field.offset, ..field }
    }

    /// Lays `numbers` out as whole elements.
    pub fn encode(&self, numbers: impl ExactSizeIterator<Item = Number>) -> Vec<u8> {
        let mut bytes = vec![0; numbers.len().div_ceil(self.fields.len()) * self.stride];
        for (index, number) in numbers.enumerate() {
            let field = self.field(index);
            field.scalar.write(number, &mut bytes[field.offset..]);
        }
        bytes
    }

    pub fn decode<'a>(&'a self, bytes: &'a [u8]) -> impl Iterator<Item = Number> + 'a {
        bytes.chunks_exact(self.stride).flat_map(|element| {
            self.fields.iter().map(|field| field.scalar.read(&element[field.offset..]))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FLOAT: Scalar = Scalar::new(Kind::Float, 32);

    fn offsets(element: &Element) -> (Vec<usize>, usize) {
        (element.fields.iter().map(|field| field.offset).collect(), element.stride)
    }

    fn member(data_type: DataType) -> Member {
        Member { data_type, offset: None, array_stride: None, matrix_stride: None }
    }

    #[test]
    fn std140_rounds_arrays_and_columns_up() {
        let matrix = DataType::Matrix { scalar: FLOAT, rows: 2, columns: 2 };
        assert_eq!(offsets(&matrix.element(Layout::Std430)), (vec![0, 4, 8, 12], 16));
        assert_eq!(offsets(&matrix.element(Layout::Std140)), (vec![0, 4, 16, 20], 32));
        let array = DataType::Array(Box::new(DataType::vector(FLOAT, 1)));
        assert_eq!(array.element(Layout::Std430).stride, 4);
        assert_eq!(array.element(Layout::Std140).stride, 16);
    }

    #[test]
    fn a_scalar_fills_the_gap_after_three_components() {
        let members = [1, 3, 1].map(|rows| member(DataType::vector(FLOAT, rows))).to_vec();
        let element = DataType::Struct { members, stride: None }.element(Layout::Std430);
        assert_eq!(offsets(&element), (vec![0, 16, 20, 24, 28], 32));
    }

    #[test]
    fn formats_give_their_stored_channels() {
        let of = |name| offsets(&Element::of_format(name).unwrap());
        assert_eq!(of("R16G16B16_SNORM"), (vec![0, 2, 4], 8));
        assert_eq!(of("B10G11R11_UFLOAT_PACK32"), (vec![0], 4));
        assert_eq!(of("D32_SFLOAT_S8_UINT"), (vec![0, 4], 5));
        assert_eq!(Element::of_format("uint32"), None);
    }

    #[test]
    fn numbers_wrap_and_halves_truncate() {
        let stored =
            |kind, bits, word| Scalar::new(kind, bits).stored(Number::parse(word).unwrap());
        assert_eq!(stored(Kind::Signed, 8, "0xff"), Number::Integer(-1));
        assert_eq!(stored(Kind::Unsigned, 16, "-1"), Number::Integer(65535));
        assert_eq!(stored(Kind::Float, 16, "2049.9"), Number::Float(2048.0));
    }
}
