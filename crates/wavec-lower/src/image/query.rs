//! Sizes, levels and samples are read from the descriptor, which spares a trip to the texture unit.

use smallvec::SmallVec;
use wavec_ir::{Builder, Compare, Dim, ImageAction, Op, Type, Value};
use wavec_isa::Quirk;
use wavec_isa::descriptor::{BufferFields, Field, ImageFields};

use super::Operation;
use crate::lowering::Lowering;

impl Lowering<'_> {
    pub(super) fn query(&self, b: &mut Builder, operation: &Operation, image: Value) -> Value {
        let value = self.read_query(b, operation, image);
        if !self.state.null_descriptors {
            return value;
        }
        // The last word of a buffer has its format, and this word of an image its type.
        let (word, zero) = (b.extract(image, 3), b.u32(0));
        let is_bound = b.icmp(Compare::NE, word, zero);
        let mut parts = SmallVec::<[Value; 4]>::new();
        for index in 0..operation.inst.ty.dword_count() {
            let part = if operation.inst.ty == Type::B32 { value } else { b.extract(value, index) };
            parts.push(b.select(is_bound, part, zero));
        }
        if let [only] = parts[..] { only } else { b.vec(&parts) }
    }

    fn read_query(&self, b: &mut Builder, operation: &Operation, image: Value) -> Value {
        let (info, fields) = (operation.info, ImageFields::of(self.target.generation()));
        match info.action {
            ImageAction::QuerySize if info.dim == Dim::Buffer => {
                let records = b.extract(image, 2);
                if !self.has_quirk(Quirk::TexelBufferSizeInBytes) {
                    return records;
                }
                let stride = read(b, image, BufferFields::of(self.target.generation()).stride);
                b.int_op(Op::UDiv, &[records, stride])
            }
            ImageAction::QuerySize => size(b, operation, image, fields),
            // A multisampled image keeps the logarithm of its samples as its last level.
            ImageAction::QuerySamples if info.multisampled => {
                let (one, logarithm) = (b.u32(1), read(b, image, fields.last_level));
                b.shl(one, logarithm)
            }
            ImageAction::QueryLevels if !info.multisampled => {
                count(b, image, fields.base_level, fields.last_level)
            }
            _ => b.u32(1),
        }
    }
}

fn size(b: &mut Builder, operation: &Operation, image: Value, fields: &ImageFields) -> Value {
    let info = operation.info;
    let axes: &[Field] = match info.dim {
        Dim::D1 => &[fields.width],
        Dim::D3 => &[fields.width, fields.height, fields.depth],
        // Faces are square, and the height is the cheaper field.
        Dim::Cube => &[fields.height, fields.height],
        _ => &[fields.width, fields.height],
    };
    let level = (!info.multisampled && info.dim != Dim::Rect).then(|| {
        let base = read(b, image, fields.base_level);
        operation.operands.lod.map_or(base, |lod| b.iadd(base, lod))
    });
    let mut sizes = SmallVec::<[Value; 4]>::new();
    for &axis in axes {
        let size = extent(b, image, axis);
        sizes.push(level.map_or(size, |level| {
            let size = b.ushr(size, level);
            // Only the shorter side of an oblong image can shrink to nothing.
            let is_oblong = !matches!(info.dim, Dim::D1 | Dim::Cube);
            if is_oblong { b.int_op_by(Op::UMax, size, 1) } else { size }
        }));
    }
    if info.arrayed {
        let layers = count(b, image, fields.base_layer, fields.last_layer);
        sizes.push(if info.dim == Dim::Cube { b.int_op_by(Op::UDiv, layers, 6) } else { layers });
    }
    let dwords = operation.inst.ty.dword_count();
    if sizes.len() != dwords {
        sizes.resize(dwords, b.undef(Type::B32));
    }
    if let [only] = sizes[..] { only } else { b.vec(&sizes) }
}

/// The number of things from the field `first` to the field `last`.
fn count(b: &mut Builder, image: Value, first: Field, last: Field) -> Value {
    let (first, last) = (read(b, image, first), read(b, image, last));
    let difference = b.isub(last, first);
    b.int_op_by(Op::IAdd, difference, 1)
}

/// The size along an axis of the image's largest level, whether or not the view has that level.
pub fn extent(b: &mut Builder, image: Value, axis: Field) -> Value {
    let last = read(b, image, axis);
    b.int_op_by(Op::IAdd, last, 1)
}

pub fn read(b: &mut Builder, descriptor: Value, field: Field) -> Value {
    let (low, width) = (u32::from(field.low), u32::from(field.width));
    let word = b.extract(descriptor, field.word.into());
    if !field.straddles() {
        return b.bit_field(word, low, width, false);
    }
    let next = b.extract(descriptor, usize::from(field.word) + 1);
    let (below, above) =
        (b.int_op_by(Op::UShr, word, low.into()), b.bit_field(next, 0, low + width - 32, false));
    let above = b.int_op_by(Op::Shl, above, (32 - low).into());
    b.iadd(above, below)
}
