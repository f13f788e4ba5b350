//! The four words that describe a buffer.

use super::{ABSENT, Field, canonical_address, field};
use crate::Generation;
use crate::format::{DataFormat, Format, NumFormat, Swizzle};

/// Where a generation keeps the fields of a buffer descriptor.
#[derive(Clone, Copy, Debug)]
pub struct BufferFields {
    pub address: Field,
    pub stride: Field,
    pub swizzle_enable: Field,
    pub records: Field,
    /// The four `DST_SEL` fields.
    pub swizzle: Field,
    /// The whole format from GFX10 on, and `DATA_FORMAT` before.
    pub format: Field,
    pub num_format: Field,
    pub element_size: Field,
    pub index_stride: Field,
    pub add_lane: Field,
    /// Must be one.
    pub resource_level: Field,
    pub bounds_check: Field,
}

const GFX6: BufferFields = BufferFields {
    address: field(0, 0, 48),
    stride: field(1, 16, 14),
    swizzle_enable: field(1, 31, 1),
    records: field(2, 0, 32),
    swizzle: field(3, 0, 12),
    format: field(3, 15, 4),
    num_format: field(3, 12, 3),
    element_size: field(3, 19, 2),
    index_stride: field(3, 21, 2),
    add_lane: field(3, 23, 1),
    resource_level: ABSENT,
    bounds_check: ABSENT,
};
const GFX9: BufferFields = BufferFields { element_size: ABSENT, ..GFX6 };
const GFX10: BufferFields = BufferFields {
    format: field(3, 12, 7),
    num_format: ABSENT,
    resource_level: field(3, 24, 1),
    bounds_check: field(3, 28, 2),
    ..GFX9
};
const GFX11: BufferFields = BufferFields {
    swizzle_enable: field(1, 30, 2),
    format: field(3, 12, 6),
    resource_level: ABSENT,
    ..GFX10
};

impl BufferFields {
    pub fn of(generation: Generation) -> &'static Self {
        match generation {
            later if later >= Generation::Gfx11 => &GFX11,
            later if later >= Generation::Gfx10 => &GFX10,
            Generation::Gfx9 => &GFX9,
            _ => &GFX6,
        }
    }
}

/// What makes an access out of range (`OOB_SELECT`). Before GFX10 the stride decides, but on GFX8
/// only a swizzled buffer counts records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoundsCheck {
    /// The index reaches the record count, or the offset reaches the stride.
    IndexAndOffset = 0,
    /// The index reaches the record count.
    Index = 1,
    /// There are no records.
    Empty = 2,
    /// The byte offset reaches the record count.
    Bytes = 3,
}

/// A buffer descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferDescriptor {
    pub address: u64,
    pub stride: u32,
    /// `NUM_RECORDS`: bytes or elements, as `bounds_check` says.
    pub records: u32,
    /// `None` is the invalid format, which marks an unbound buffer.
    pub format: Option<Format>,
    pub swizzle: Swizzle,
    pub bounds_check: BoundsCheck,
    /// With swizzled addressing, the bytes of one record that lie together.
    pub swizzle_element_bytes: Option<u32>,
    /// The number of records that swizzled addressing interleaves: 8, 16, 32 or 64.
    pub index_stride: u32,
    /// Adds the lane number to the index.
    pub add_lane: bool,
}

impl BufferDescriptor {
    /// A uniform or storage buffer of `bytes` bytes.
    pub fn raw(address: u64, bytes: u32) -> Self {
        Self {
            address,
            stride: 0,
            records: bytes,
            format: Some(Format::new(DataFormat::Bits32, NumFormat::Float)),
            swizzle: Swizzle::IDENTITY,
            bounds_check: BoundsCheck::Bytes,
            swizzle_element_bytes: None,
            index_stride: 8,
            add_lane: false,
        }
    }

    /// A vertex buffer, whose format the fetch instruction gives. Without a stride, `records`
    /// counts bytes.
    pub fn structured(address: u64, stride: u32, records: u32) -> Self {
        let bounds_check = if stride == 0 { BoundsCheck::Bytes } else { BoundsCheck::Index };
        Self { stride, bounds_check, ..Self::raw(address, records) }
    }

    /// A texel buffer.
    pub fn texels(address: u64, format: Format, swizzle: Swizzle, records: u32) -> Self {
        Self {
            stride: format.bytes() as u32,
            format: Some(format),
            swizzle,
            bounds_check: BoundsCheck::IndexAndOffset,
            ..Self::raw(address, records)
        }
    }

    pub fn encode(&self, generation: Generation) -> [u32; 4] {
        let fields = BufferFields::of(generation);
        let mut words = [0; 4];
        let format = self.format.and_then(|format| format.buffer_code(generation)).unwrap_or(0);
        let element = self.swizzle_element_bytes.map_or(0, |bytes| bytes.max(4).ilog2() - 1);
        let enable = if fields.swizzle_enable.width > 1 { element } else { element.min(1) };
        fields.address.set(&mut words, self.address);
        fields.stride.set(&mut words, self.stride);
        fields.swizzle_enable.set(&mut words, enable);
        let in_bytes = generation == Generation::Gfx8
            && self.swizzle_element_bytes.is_none()
            && self.bounds_check != BoundsCheck::Bytes;
        let unit = if in_bytes { self.stride.max(1) } else { 1 };
        fields.records.set(&mut words, self.records.saturating_mul(unit));
        fields.swizzle.set(&mut words, self.swizzle.bits());
        fields.format.set(&mut words, format);
        fields.num_format.set(&mut words, format >> fields.format.width);
        fields.element_size.set(&mut words, element);
        fields.index_stride.set(&mut words, (self.index_stride / 8).max(1).ilog2());
        fields.add_lane.set(&mut words, self.add_lane);
        fields.resource_level.set(&mut words, true);
        fields.bounds_check.set(&mut words, self.bounds_check as u32);
        words
    }

    pub fn decode(generation: Generation, words: &[u32; 4]) -> Self {
        let fields = BufferFields::of(generation);
        let stride = fields.stride.get(words);
        let format = fields.format.get(words) | fields.num_format.get(words) << fields.format.width;
        let is_swizzled = fields.swizzle_enable.get(words) != 0;
        let bounds_check = match fields.bounds_check.get(words) {
            _ if generation == Generation::Gfx8 && !is_swizzled => BoundsCheck::Bytes,
            _ if !fields.bounds_check.exists() && stride == 0 => BoundsCheck::Bytes,
            _ if !fields.bounds_check.exists() => BoundsCheck::Index,
            0 => BoundsCheck::IndexAndOffset,
            1 => BoundsCheck::Index,
            2 => BoundsCheck::Empty,
            _ => BoundsCheck::Bytes,
        };
        let swizzle_element_bytes = match fields.swizzle_enable.get(words) {
            0 => None,
            _ if fields.element_size.exists() => Some(2 << fields.element_size.get(words)),
            size => Some(2 << size),
        };
        Self {
            address: canonical_address(fields.address.get_wide(words)),
            stride,
            records: fields.records.get(words),
            format: Format::from_buffer_code(generation, format),
            swizzle: Swizzle::from_bits(fields.swizzle.get(words)),
            bounds_check,
            swizzle_element_bytes,
            index_stride: 8 << fields.index_stride.get(words),
            add_lane: fields.add_lane.get(words) != 0,
        }
    }
}
