//! The four words that describe a sampler.

use super::{ABSENT, Field, LOD_ONE, field};
use crate::Generation;

/// Where a generation keeps the fields of a sampler descriptor.
#[derive(Clone, Copy, Debug)]
pub struct SamplerFields {
    pub address_modes: [Field; 3],
    /// The logarithm of the greatest ratio.
    pub max_anisotropy: Field,
    pub anisotropy_override: Field,
    pub compare: Field,
    pub unnormalized: Field,
    pub truncate_coordinates: Field,
    pub disable_cube_wrap: Field,
    pub reduction: Field,
    pub min_lod: Field,
    pub max_lod: Field,
    pub lod_bias: Field,
    /// The low bit selects linear filtering, the high bit anisotropic.
    pub mag_filter: Field,
    pub min_filter: Field,
    pub mip_filter: Field,
    pub border_index: Field,
    pub border_type: Field,
    pub upgraded_depth: Field,
}

const GFX6: SamplerFields = SamplerFields {
    address_modes: [field(0, 0, 3), field(0, 3, 3), field(0, 6, 3)],
    max_anisotropy: field(0, 9, 3),
    anisotropy_override: ABSENT,
    compare: field(0, 12, 3),
    unnormalized: field(0, 15, 1),
    truncate_coordinates: field(0, 27, 1),
    disable_cube_wrap: field(0, 28, 1),
    reduction: field(0, 29, 2),
    min_lod: field(1, 0, 12),
    max_lod: field(1, 12, 12),
    lod_bias: field(2, 0, 14),
    mag_filter: field(2, 20, 2),
    min_filter: field(2, 22, 2),
    mip_filter: field(2, 26, 2),
    border_index: field(3, 0, 12),
    border_type: field(3, 30, 2),
    upgraded_depth: ABSENT,
};
const GFX8: SamplerFields =
    SamplerFields { upgraded_depth: field(3, 29, 1), anisotropy_override: field(2, 31, 1), ..GFX6 };
const GFX10: SamplerFields = SamplerFields { anisotropy_override: field(2, 29, 1), ..GFX6 };
const GFX11: SamplerFields = SamplerFields { border_index: field(3, 18, 12), ..GFX10 };
const GFX12: SamplerFields =
    SamplerFields { min_lod: field(1, 0, 13), max_lod: field(1, 13, 13), ..GFX11 };

impl SamplerFields {
    pub fn of(generation: Generation) -> &'static Self {
        match generation {
            later if later >= Generation::Gfx12 => &GFX12,
            later if later >= Generation::Gfx11 => &GFX11,
            later if later >= Generation::Gfx10 => &GFX10,
            Generation::Gfx8 | Generation::Gfx9 => &GFX8,
            _ => &GFX6,
        }
    }
}

/// What a coordinate outside the image reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    Repeat,
    Mirror,
    ClampToEdge,
    MirrorOnceToEdge,
    /// OpenGL's legacy clamp: the coordinate stops at the image's boundary.
    ClampToHalfBorder,
    MirrorOnceToHalfBorder,
    ClampToBorder,
    MirrorOnceToBorder,
}

/// A comparison, numbered as the sampler, the depth block and Vulkan all number it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompareOp {
    Never,
    Less,
    Equal,
    LessOrEqual,
    Greater,
    NotEqual,
    GreaterOrEqual,
    Always,
}

impl CompareOp {
    /// Whether `reference` stands in this relation to `stored`.
    #[inline]
    pub fn holds<T: PartialOrd>(self, reference: T, stored: T) -> bool {
        match self {
            Self::Never => false,
            Self::Less => reference < stored,
            Self::Equal => reference == stored,
            Self::LessOrEqual => reference <= stored,
            Self::Greater => reference > stored,
            Self::NotEqual => reference != stored,
            Self::GreaterOrEqual => reference >= stored,
            Self::Always => true,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Nearest,
    Linear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MipFilter {
    /// Always the base level.
    None,
    Nearest,
    Linear,
}

/// How a filter combines its texels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Average,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BorderColor {
    TransparentBlack,
    OpaqueBlack,
    OpaqueWhite,
    /// An entry of the table of 16-byte colours at `TA_BC_BASE_ADDR`.
    Table(u32),
}

/// A sampler descriptor. The default is nearest and repeating, over all levels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SamplerDescriptor {
    pub address_modes: [AddressMode; 3],
    pub mag_filter: Filter,
    pub min_filter: Filter,
    pub mip_filter: MipFilter,
    pub reduction: Reduction,
    /// 1, 2, 4, 8 or 16.
    pub max_anisotropy: u32,
    /// Turns anisotropy off for a view of one level. Before GFX8 the image's descriptor has this.
    pub anisotropy_override: bool,
    /// Used by the instructions that compare, and ignored by the others.
    pub compare: CompareOp,
    pub unnormalized: bool,
    /// Makes the nearest filter truncate a coordinate instead of first rounding it to 1/256 texel.
    /// Drivers set it when both filters are nearest.
    pub truncate_coordinates: bool,
    /// Tells the shader that a fixed-point depth format was promoted to 32-bit float.
    pub upgraded_depth: bool,
    pub seamless_cubes: bool,
    pub min_lod: f32,
    pub max_lod: f32,
    pub lod_bias: f32,
    pub border: BorderColor,
}

impl Default for SamplerDescriptor {
    fn default() -> Self {
        Self {
            address_modes: [AddressMode::Repeat; 3],
            mag_filter: Filter::Nearest,
            min_filter: Filter::Nearest,
            mip_filter: MipFilter::Nearest,
            reduction: Reduction::Average,
            max_anisotropy: 1,
            anisotropy_override: false,
            compare: CompareOp::Never,
            unnormalized: false,
            truncate_coordinates: false,
            upgraded_depth: false,
            seamless_cubes: true,
            min_lod: 0.0,
            max_lod: 15.0,
            lod_bias: 0.0,
            border: BorderColor::TransparentBlack,
        }
    }
}

impl SamplerDescriptor {
    pub fn encode(&self, generation: Generation) -> [u32; 4] {
        let fields = SamplerFields::of(generation);
        let mut words = [0; 4];
        let anisotropy = self.max_anisotropy.clamp(1, 16).ilog2();
        let filter = |filter: Filter| filter as u32 | anisotropy.min(1) << 1;
        let bias = (self.lod_bias.clamp(-16.0, 16.0) * LOD_ONE) as i32;
        let (border_type, border_index): (u32, u32) = match self.border {
            BorderColor::TransparentBlack => (0, 0),
            BorderColor::OpaqueBlack => (1, 0),
            BorderColor::OpaqueWhite => (2, 0),
            BorderColor::Table(index) => (3, index),
        };
        for (field, mode) in fields.address_modes.into_iter().zip(self.address_modes) {
            field.set(&mut words, mode as u32);
        }
        fields.max_anisotropy.set(&mut words, anisotropy);
        fields.anisotropy_override.set(&mut words, self.anisotropy_override);
        fields.compare.set(&mut words, self.compare as u32);
        fields.unnormalized.set(&mut words, self.unnormalized);
        fields.truncate_coordinates.set(&mut words, self.truncate_coordinates);
        fields.upgraded_depth.set(&mut words, self.upgraded_depth);
        fields.disable_cube_wrap.set(&mut words, !self.seamless_cubes);
        fields.reduction.set(&mut words, self.reduction as u32);
        fields.min_lod.set_lod(&mut words, self.min_lod);
        fields.max_lod.set_lod(&mut words, self.max_lod);
        fields.lod_bias.set(&mut words, bias as u32);
        fields.mag_filter.set(&mut words, filter(self.mag_filter));
        fields.min_filter.set(&mut words, filter(self.min_filter));
        fields.mip_filter.set(&mut words, self.mip_filter as u32);
        fields.border_index.set(&mut words, border_index);
        fields.border_type.set(&mut words, border_type);
        words
    }

    pub fn decode(generation: Generation, words: &[u32; 4]) -> Self {
        use AddressMode::*;
        use CompareOp::*;
        const MODES: [AddressMode; 8] = [
            Repeat,
            Mirror,
            ClampToEdge,
            MirrorOnceToEdge,
            ClampToHalfBorder,
            MirrorOnceToHalfBorder,
            ClampToBorder,
            MirrorOnceToBorder,
        ];
        const COMPARISONS: [CompareOp; 8] =
            [Never, Less, Equal, LessOrEqual, Greater, NotEqual, GreaterOrEqual, Always];
        let fields = SamplerFields::of(generation);
        let get = |field: Field| field.get(words);
        let filter = |field| if get(field) & 1 == 0 { Filter::Nearest } else { Filter::Linear };
        let unused = 32 - fields.lod_bias.width;
        Self {
            address_modes: fields.address_modes.map(|field| MODES[get(field) as usize]),
            mag_filter: filter(fields.mag_filter),
            min_filter: filter(fields.min_filter),
            mip_filter: match get(fields.mip_filter) {
                0 => MipFilter::None,
                2 => MipFilter::Linear,
                _ => MipFilter::Nearest,
            },
            reduction: match get(fields.reduction) {
                1 => Reduction::Min,
                2 => Reduction::Max,
                _ => Reduction::Average,
            },
            max_anisotropy: 1 << get(fields.max_anisotropy).min(4),
            anisotropy_override: get(fields.anisotropy_override) != 0,
            compare: COMPARISONS[get(fields.compare) as usize],
            unnormalized: get(fields.unnormalized) != 0,
            truncate_coordinates: get(fields.truncate_coordinates) != 0,
            upgraded_depth: get(fields.upgraded_depth) != 0,
            seamless_cubes: get(fields.disable_cube_wrap) == 0,
            min_lod: fields.min_lod.get_lod(words),
            max_lod: fields.max_lod.get_lod(words),
            lod_bias: ((get(fields.lod_bias) << unused) as i32 >> unused) as f32 / LOD_ONE,
            border: match get(fields.border_type) {
                0 => BorderColor::TransparentBlack,
                1 => BorderColor::OpaqueBlack,
                2 => BorderColor::OpaqueWhite,
                _ => BorderColor::Table(get(fields.border_index)),
            },
        }
    }
}
