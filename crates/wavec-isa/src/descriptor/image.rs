//! The eight words that describe an image view or its FMASK.

use super::{ABSENT, Field, canonical_address, field};
use crate::Generation;
use crate::format::{DataFormat, Format, NumFormat, Select, Swizzle};

/// Where a generation keeps the fields of an image descriptor.
#[derive(Clone, Copy, Debug)]
pub struct ImageFields {
    /// In units of 256 bytes.
    pub address: Field,
    pub min_lod: Field,
    /// Before GFX10, `DATA_FORMAT` and `NUM_FORMAT` together.
    pub format: Field,
    /// Level zero's width, less one.
    pub width: Field,
    /// Level zero's height, less one.
    pub height: Field,
    /// Must be one.
    pub resource_level: Field,
    /// The four `DST_SEL` fields.
    pub swizzle: Field,
    pub base_level: Field,
    /// For a multisampled image, the logarithm of the sample count.
    pub last_level: Field,
    pub border_swizzle: Field,
    /// An [`ImageType`], or zero in a null descriptor.
    pub kind: Field,
    /// A volume's depth less one; otherwise the view's last layer from GFX9 on, and before that
    /// the image's last layer (or last cube).
    pub depth: Field,
    pub base_layer: Field,
    /// The same bits as `depth` from GFX9 on.
    pub last_layer: Field,
    /// The last level of the image, rather than of the view.
    pub max_level: Field,
    /// Makes the layer fields select slices of a volume.
    pub sliced: Field,
    pub write_compress_enable: Field,
    pub compression_enable: Field,
    /// A mask for the sampler's first word, which the shader applies.
    pub sampler_mask: Field,
}

const GFX6: ImageFields = ImageFields {
    address: field(0, 0, 40),
    min_lod: field(1, 8, 12),
    format: field(1, 20, 10),
    width: field(2, 0, 14),
    height: field(2, 14, 14),
    resource_level: ABSENT,
    swizzle: field(3, 0, 12),
    base_level: field(3, 12, 4),
    last_level: field(3, 16, 4),
    border_swizzle: ABSENT,
    kind: field(3, 28, 4),
    depth: field(4, 0, 13),
    base_layer: field(5, 0, 13),
    last_layer: field(5, 13, 13),
    max_level: ABSENT,
    sliced: ABSENT,
    write_compress_enable: ABSENT,
    compression_enable: ABSENT,
    sampler_mask: field(7, 0, 32),
};
const GFX8: ImageFields =
    ImageFields { compression_enable: field(6, 21, 1), sampler_mask: ABSENT, ..GFX6 };
const GFX9: ImageFields = ImageFields {
    border_swizzle: field(4, 29, 3),
    last_layer: GFX8.depth,
    max_level: field(5, 28, 4),
    ..GFX8
};
const GFX10: ImageFields = ImageFields {
    format: field(1, 20, 9),
    width: field(1, 30, 14),
    resource_level: field(2, 31, 1),
    border_swizzle: field(3, 25, 3),
    base_layer: field(4, 16, 13),
    max_level: field(5, 4, 4),
    sliced: field(5, 0, 1),
    write_compress_enable: field(6, 20, 1),
    ..GFX9
};
const GFX11: ImageFields = ImageFields {
    min_lod: field(5, 27, 12),
    format: field(1, 20, 8),
    resource_level: ABSENT,
    max_level: field(1, 16, 4),
    ..GFX10
};
const GFX12: ImageFields = ImageFields {
    min_lod: field(5, 26, 13),
    format: field(1, 17, 8),
    width: field(1, 30, 16),
    height: field(2, 14, 16),
    base_level: field(1, 25, 5),
    last_level: field(3, 15, 5),
    depth: field(4, 0, 14),
    base_layer: field(4, 16, 14),
    last_layer: field(4, 0, 14),
    max_level: field(1, 12, 5),
    sliced: field(5, 4, 1),
    ..GFX11
};

impl ImageFields {
    pub fn of(generation: Generation) -> &'static Self {
        match generation {
            later if later >= Generation::Gfx12 => &GFX12,
            later if later >= Generation::Gfx11 => &GFX11,
            later if later >= Generation::Gfx10 => &GFX10,
            Generation::Gfx9 => &GFX9,
            Generation::Gfx8 => &GFX8,
            _ => &GFX6,
        }
    }
}

/// An image view's dimensions. The low three bits are the `dim` field of an image instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageType {
    D1 = 8,
    D2 = 9,
    D3 = 10,
    /// A cube or an array of cubes, six layers to each. Storage views use `D2Array` instead.
    Cube = 11,
    D1Array = 12,
    D2Array = 13,
    D2Msaa = 14,
    D2MsaaArray = 15,
}

impl ImageType {
    /// The type that an instruction's `dim` field names.
    pub const fn from_dim(dim: u32) -> Self {
        use ImageType::*;
        [D1, D2, D3, Cube, D1Array, D2Array, D2Msaa, D2MsaaArray][dim as usize & 7]
    }

    /// The number of coordinates that address texels within a layer.
    pub const fn axes(self) -> usize {
        match self {
            Self::D1 | Self::D1Array => 1,
            Self::D3 => 3,
            _ => 2,
        }
    }

    pub const fn has_layers(self) -> bool {
        matches!(self, Self::Cube | Self::D1Array | Self::D2Array | Self::D2MsaaArray)
    }

    pub const fn is_multisampled(self) -> bool {
        matches!(self, Self::D2Msaa | Self::D2MsaaArray)
    }
}

/// For each value of `BC_SWIZZLE`, which of the border colour's components each stored channel takes.
const BORDER_SWIZZLES: [Swizzle; 6] = {
    use Select::*;
    [
        Swizzle([X, Y, Z, W]),
        Swizzle([X, W, Y, Z]),
        Swizzle([W, Z, Y, X]),
        Swizzle([W, X, Y, Z]),
        Swizzle([Z, Y, X, W]),
        Swizzle([Y, X, W, Z]),
    ]
};

/// An image descriptor. The tiling is always linear.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ImageDescriptor {
    /// A multiple of 256.
    pub address: u64,
    pub kind: ImageType,
    pub format: Format,
    pub swizzle: Swizzle,
    /// Takes a border colour to stored channels; `swizzle` then applies to it as to a texel.
    pub border_swizzle: Swizzle,
    /// The width, height and depth of the image's level zero.
    pub size: [u32; 3],
    pub samples: u32,
    /// The image's level count. Before GFX9 it is not stored, and decodes as `last_level + 1`.
    pub levels: u32,
    /// The image's layer count. From GFX9 on it is not stored, and decodes as `last_layer + 1`.
    pub layers: u32,
    pub base_level: u32,
    pub last_level: u32,
    pub base_layer: u32,
    pub last_layer: u32,
    /// Counts from the image's level zero, not from `base_level`.
    pub min_lod: f32,
    pub compressed: bool,
    pub write_compressed: bool,
    /// Before GFX8: turns anisotropy off if the view has one level. Shaders apply it, so it decodes as false.
    pub anisotropy_override: bool,
}

impl ImageDescriptor {
    /// A view of an image with one level, layer and sample, whose format has `swizzle`.
    pub fn new(
        address: u64,
        kind: ImageType,
        format: Format,
        swizzle: Swizzle,
        size: [u32; 3],
    ) -> Self {
        // A predefined border colour is grey, so what matters most is where its alpha lands.
        let matches = |border: &Swizzle| {
            let back = border.then(swizzle).0;
            let kept = |i: usize| u32::from(back[i] == Swizzle::IDENTITY.0[i]);
            4 * kept(3) + kept(0) + kept(1) + kept(2)
        };
        let border_swizzle = BORDER_SWIZZLES.into_iter().rev().max_by_key(matches);
        Self {
            address,
            kind,
            format,
            swizzle,
            border_swizzle: border_swizzle.unwrap_or(Swizzle::IDENTITY),
            size,
            samples: 1,
            levels: 1,
            layers: 1,
            base_level: 0,
            last_level: 0,
            base_layer: 0,
            last_layer: 0,
            min_lod: 0.0,
            compressed: false,
            write_compressed: false,
            anisotropy_override: false,
        }
    }

    /// A view of all of `levels` levels.
    pub fn with_levels(self, levels: u32) -> Self {
        Self { levels, base_level: 0, last_level: levels.saturating_sub(1), ..self }
    }

    /// A view of all of `layers` layers.
    pub fn with_layers(self, layers: u32) -> Self {
        Self { layers, base_layer: 0, last_layer: layers.saturating_sub(1), ..self }
    }

    pub fn with_samples(self, samples: u32) -> Self {
        Self { samples, ..self }
    }

    /// The descriptor of this view's FMASK at `address`, if it has 2, 4 or 8 samples.
    pub fn fmask(&self, address: u64) -> Option<Self> {
        Some(Self {
            address,
            kind: if self.kind.has_layers() { ImageType::D2Array } else { ImageType::D2 },
            format: Format::new(DataFormat::fmask(self.samples)?, NumFormat::Uint),
            swizzle: Swizzle([Select::X; 4]),
            border_swizzle: Swizzle::IDENTITY,
            samples: 1,
            ..*self
        })
    }

    pub fn encode(&self, generation: Generation) -> [u32; 8] {
        let fields = ImageFields::of(generation);
        let mut words = [0; 8];
        let [width, height, depth] = self.size.map(|size| size.saturating_sub(1));
        let (last_level, max_level) = if self.kind.is_multisampled() {
            (self.samples.max(1).ilog2(), self.samples.max(1).ilog2())
        } else {
            (self.last_level, self.levels.saturating_sub(1))
        };
        let border = BORDER_SWIZZLES.iter().position(|&border| border == self.border_swizzle);
        fields.address.set(&mut words, self.address >> 8);
        fields.min_lod.set_lod(&mut words, self.min_lod);
        fields.format.set(&mut words, self.format.image_code(generation).unwrap_or(0));
        fields.width.set(&mut words, width);
        fields.height.set(&mut words, height);
        fields.resource_level.set(&mut words, true);
        fields.swizzle.set(&mut words, self.swizzle.bits());
        fields.base_level.set(&mut words, self.base_level);
        fields.last_level.set(&mut words, last_level);
        fields.border_swizzle.set(&mut words, border.unwrap_or(0) as u32);
        // GFX9 keeps a 1D image as a 2D image of one row.
        let widening = u32::from(generation == Generation::Gfx9 && self.kind.axes() == 1);
        fields.kind.set(&mut words, self.kind as u32 + widening);
        fields.base_layer.set(&mut words, self.base_layer);
        fields.depth.set(&mut words, (self.layers / self.layers_per_depth()).saturating_sub(1));
        fields.last_layer.set(&mut words, self.last_layer);
        if self.kind == ImageType::D3 {
            fields.depth.set(&mut words, depth);
        }
        fields.max_level.set(&mut words, max_level);
        fields.write_compress_enable.set(&mut words, self.write_compressed);
        fields.compression_enable.set(&mut words, self.compressed);
        if !self.kind.is_multisampled() {
            let anisotropy = super::SamplerFields::of(generation).max_anisotropy.mask();
            let is_off = self.anisotropy_override && self.base_level == self.last_level;
            let cleared = if is_off { anisotropy } else { 0 };
            fields.sampler_mask.set(&mut words, !cleared);
        }
        words
    }

    /// Gives `None` for a null descriptor, and for any other without a valid type and format.
    pub fn decode(generation: Generation, words: &[u32; 8]) -> Option<Self> {
        let fields = ImageFields::of(generation);
        let kind = ImageType::from_dim(fields.kind.get(words).checked_sub(ImageType::D1 as u32)?);
        let is_volume = kind == ImageType::D3;
        let depth = fields.depth.get(words) + 1;
        let (samples, last_level, max_level) = match fields.last_level.get(words) {
            samples if kind.is_multisampled() => (1 << samples, 0, 0),
            last => (1, last, fields.max_level.get(words)),
        };
        let border = BORDER_SWIZZLES.get(fields.border_swizzle.get(words) as usize)?;
        let mut image = Self {
            address: canonical_address(fields.address.get_wide(words) << 8),
            kind,
            format: Format::from_image_code(generation, fields.format.get(words))?,
            swizzle: Swizzle::from_bits(fields.swizzle.get(words)),
            border_swizzle: *border,
            size: [
                fields.width.get(words) + 1,
                fields.height.get(words) + 1,
                if is_volume { depth } else { 1 },
            ],
            samples,
            levels: 1 + if fields.max_level.exists() { max_level } else { last_level },
            layers: if is_volume { 1 } else { depth },
            base_level: fields.base_level.get(words),
            last_level,
            base_layer: if is_volume { 0 } else { fields.base_layer.get(words) },
            last_layer: if is_volume { 0 } else { fields.last_layer.get(words) },
            min_lod: fields.min_lod.get_lod(words),
            compressed: fields.compression_enable.get(words) != 0,
            write_compressed: fields.write_compress_enable.get(words) != 0,
            anisotropy_override: false,
        };
        if fields.depth != fields.last_layer {
            image.layers *= image.layers_per_depth();
        }
        Some(image)
    }

    fn layers_per_depth(&self) -> u32 {
        if self.kind == ImageType::Cube { 6 } else { 1 }
    }
}
