//! The workarounds that change, or depend on, an image's or a sampler's descriptor.

use smallvec::SmallVec;
use wavec_ir::{Builder, Compare, Dim, Flags, ImageAction, NumberKind, Op, Type, Value};
use wavec_isa::descriptor::{Field, ImageFields, SamplerFields};
use wavec_isa::format::{DataFormat, NumFormat};
use wavec_isa::{ImageParts, Quirk};

use super::Operation;
use super::address::Address;
use super::query::{extent, read};
use crate::lowering::Lowering;

/// The two parts of an image's format before GFX10.
const DATA_FORMAT: Field = Field { word: 1, low: 20, width: 6 };
const NUM_FORMAT: Field = Field { word: 1, low: 26, width: 4 };

impl Lowering<'_> {
    /// Returns the condition under which the read gives floats that need [`unscale`].
    pub(super) fn mend_read(
        &self,
        b: &mut Builder,
        operation: &Operation,
        image: &mut Value,
        sampler: Option<&mut Value>,
        address: &mut Address,
    ) -> Option<Value> {
        let (info, generation) = (operation.info, self.target.generation());
        let fields = ImageFields::of(generation);
        if info.action == ImageAction::Load && self.has_quirk(Quirk::ImageLoadNeedsWriteCompressOff)
        {
            *image = clear(b, *image, fields.write_compress_enable);
        }
        let sampler = sampler?;
        if self.has_quirk(Quirk::AnisotropyMaskedByImage) {
            let mask = read(b, *image, fields.sampler_mask);
            *sampler = change_word(b, *sampler, 0, |b, word| b.and(word, mask));
        }
        if let Some(reference) = operation.operands.reference
            && self.has_quirk(Quirk::PromotedDepthCompareUnclamped)
        {
            let is_promoted = is_set(b, *sampler, SamplerFields::of(generation).upgraded_depth);
            let clamped = b.float_op(Op::FSat, &[reference]);
            let place =
                (address.parts & (ImageParts::OFFSET | ImageParts::BIAS)).bits().count_ones();
            address.dwords[place as usize] = b.select(is_promoted, clamped, reference);
        }
        if info.action != ImageAction::Gather {
            return None;
        }
        if self.has_quirk(Quirk::GatherTruncatesCoordinates) {
            *sampler = clear(b, *sampler, SamplerFields::of(generation).truncate_coordinates);
        }
        if info.kind == NumberKind::Float || !self.has_quirk(Quirk::IntegerGatherIsNearest) {
            return None;
        }
        let scaled = (info.dim == Dim::Cube
            && self.has_quirk(Quirk::IntegerCubeGatherNeedsScaledFormat))
        .then(|| use_scaled_format(b, image, info.kind));
        let is_unnormalized = match info.dim {
            Dim::Rect => b.bool(true),
            _ => is_set(b, *sampler, SamplerFields::of(generation).unnormalized),
        };
        let level = read(b, *image, fields.base_level);
        let coordinates = address.dwords.iter_mut().skip(address.coordinates);
        for (coordinate, axis) in coordinates.zip([fields.width, fields.height]) {
            let largest = extent(b, *image, axis);
            let size = b.ushr(largest, level);
            let (size, one) = (b.int_op_by(Op::UMax, size, 1), b.u32(1));
            let texels = b.select(is_unnormalized, one, size);
            let texels = b.convert(Op::UToF, Type::B32, texels);
            let operands = [b.float_op(Op::FRcp, &[texels]), b.f32(-0.5), *coordinate];
            let shifted = b.float_op(Op::FFma, &operands);
            *coordinate = scaled.map_or(shifted, |scaled| b.select(scaled, *coordinate, shifted));
        }
        scaled
    }

    /// The descriptor and the flags for a store or an atomic.
    pub(super) fn mend_write(
        &self,
        b: &mut Builder,
        operation: &Operation,
        mut image: Value,
    ) -> (Value, Flags) {
        let mut flags = operation.inst.flags;
        if self.has_quirk(Quirk::ImageStoreNeedsDccOff) {
            image = clear(b, image, ImageFields::of(self.target.generation()).compression_enable);
        }
        if operation.info.action == ImageAction::Store && self.has_quirk(Quirk::NarrowStoreNeedsGlc)
        {
            flags |= Flags::COHERENT;
        }
        (image, flags)
    }
}

/// Makes an image of four bytes give its integers as floats, and returns whether it is one.
fn use_scaled_format(b: &mut Builder, image: &mut Value, kind: NumberKind) -> Value {
    let (format, bytes) = (read(b, *image, DATA_FORMAT), b.u32(DataFormat::Bits8_8_8_8 as u32));
    let has_bytes = b.icmp(Compare::EQ, format, bytes);
    let scaled = if kind == NumberKind::Uint { NumFormat::Uscaled } else { NumFormat::Sscaled };
    *image = change_word(b, *image, NUM_FORMAT.word, |b, word| {
        let rest = b.int_op_by(Op::And, word, (!NUM_FORMAT.mask()).into());
        let changed = b.int_op_by(Op::Or, rest, (scaled as u64) << NUM_FORMAT.low);
        b.select(has_bytes, changed, word)
    });
    has_bytes
}

/// Turns the four texels of a gather back into integers, where `scaled` holds.
pub fn unscale(b: &mut Builder, data: Value, kind: NumberKind, scaled: Value) -> Value {
    let op = if kind == NumberKind::Uint { Op::FToU } else { Op::FToS };
    (0..4).fold(data, |data, texel| {
        change_word(b, data, texel, |b, word| {
            let integer = b.convert(op, Type::B32, word);
            b.select(scaled, integer, word)
        })
    })
}

fn is_set(b: &mut Builder, descriptor: Value, field: Field) -> Value {
    let word = b.extract(descriptor, field.word.into());
    let (bit, zero) = (b.int_op_by(Op::And, word, field.mask().into()), b.u32(0));
    b.icmp(Compare::NE, bit, zero)
}

/// `descriptor` with zero in `field`.
fn clear(b: &mut Builder, descriptor: Value, field: Field) -> Value {
    change_word(b, descriptor, field.word, |b, word| {
        b.int_op_by(Op::And, word, (!field.mask()).into())
    })
}

fn change_word(
    b: &mut Builder,
    vector: Value,
    index: u8,
    change: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let count = b.ty(vector).dword_count();
    let mut words: SmallVec<[Value; 8]> = (0..count).map(|word| b.extract(vector, word)).collect();
    words[usize::from(index)] = change(b, words[usize::from(index)]);
    b.vec(&words)
}
