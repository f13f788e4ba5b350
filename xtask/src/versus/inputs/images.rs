//! Images, texel buffers and samplers.

use fastrand::Rng;
use spirv::{Dim, ImageFormat};
use wavec::{DescriptorType, Gpu};
use wavec_isa::Generation;
use wavec_isa::descriptor::{
    AddressMode, BufferDescriptor, CompareOp, Filter, ImageDescriptor, ImageType, MipFilter,
    SamplerDescriptor,
};
use wavec_isa::format::{DataFormat, Format, NumFormat, Swizzle};
use wavec_sim::Memory;
use wavec_sim::texture::{ImageLayout, codec};

use super::Data;
use crate::versus::compare::{Output, Role};
use crate::versus::element::Form;
use crate::versus::module::Image;

const SIDE: u32 = 32;
const SIDE_3D: u32 = 16;
const BUFFER_TEXELS: u32 = 4096;
const LAYERS: u32 = 3;
const SAMPLES: u32 = 4;
pub const SAMPLED_LEVELS: u32 = 4;

pub struct Texture {
    name: String,
    generation: Generation,
    /// A texel buffer is laid out as an image of one row.
    image: ImageDescriptor,
    is_buffer: bool,
}

impl Texture {
    pub fn new(
        gpu: Gpu,
        name: String,
        ty: DescriptorType,
        declared: Image,
        memory: &mut Memory,
    ) -> Self {
        use ImageType::*;
        let is_storage = ty == DescriptorType::StorageImage;
        let is_arrayed = declared.is_arrayed || declared.dim == Dim::DimSubpassData;
        let layers = if is_arrayed { LAYERS } else { 1 };
        let pick = |plain, arrayed| if is_arrayed { arrayed } else { plain };
        let (kind, size, layers) = match declared.dim {
            Dim::DimBuffer => (D1, [BUFFER_TEXELS, 1, 1], 1),
            Dim::Dim1D => (pick(D1, D1Array), [SIDE, 1, 1], layers),
            Dim::Dim3D => (D3, [SIDE_3D; 3], 1),
            Dim::DimCube => {
                (if is_storage { D2Array } else { Cube }, [SIDE_3D, SIDE_3D, 1], 6 * layers)
            }
            _ if declared.is_multisampled => (pick(D2Msaa, D2MsaaArray), [SIDE, SIDE, 1], layers),
            _ => (pick(D2, D2Array), [SIDE, SIDE, 1], layers),
        };
        let is_buffer = declared.dim == Dim::DimBuffer;
        let has_levels = !(is_storage || is_buffer || declared.is_multisampled);
        let format = format(declared);
        let mut image =
            ImageDescriptor::new(0, kind, format, Swizzle::first(format.data.channels()), size)
                .with_layers(layers)
                .with_levels(if has_levels { SAMPLED_LEVELS } else { 1 })
                .with_samples(if declared.is_multisampled { SAMPLES } else { 1 });
        let generation = gpu.generation();
        image.address = memory.allocate(ImageLayout::of(generation, &image).bytes() as usize);
        Self { name, generation, image, is_buffer }
    }

    pub fn is_integer(&self) -> bool {
        self.image.format.num.is_integer()
    }

    pub fn output(&self) -> Output {
        let size = ImageLayout::of(self.generation, &self.image).bytes() as usize;
        let ImageDescriptor { address, format, .. } = self.image;
        Output {
            name: self.name.clone(),
            address,
            size,
            form: Form::Texels(format),
            role: Role::Result,
        }
    }

    /// A multisampled image gets no FMASK, so its samples are in their own places.
    pub fn write_descriptor(&self, slot: &mut [u32]) {
        let ImageDescriptor { address, format, swizzle, size, .. } = self.image;
        if self.is_buffer {
            let buffer = BufferDescriptor::texels(address, format, swizzle, size[0]);
            slot[..4].copy_from_slice(&buffer.encode(self.generation));
        } else {
            slot[..8].copy_from_slice(&self.image.encode(self.generation));
        }
    }

    /// Unless the data is noisy, the texels follow a gentle wave: a filter's weights have only
    /// eight bits, so a steep one would turn the last bit of a coordinate into a difference.
    pub fn fill(&self, seed: u64, data: Data, memory: &mut Memory) {
        let (image, random) = (&self.image, &mut Rng::with_seed(!seed));
        let (layout, format) = (ImageLayout::of(self.generation, image), image.format);
        for (level, layer) in
            (0..image.levels * image.layers).map(|i| (i % image.levels, i / image.levels))
        {
            let address = image.address + layout.offset(level, layer);
            let bytes = memory.bytes_mut(address, layout.level_bytes(level) as usize);
            let texels = bytes.expect("the image is allocated").chunks_mut(format.bytes());
            let [width, height, _] = layout.level_size(level);
            for (index, texel) in (0u32..).zip(texels) {
                let pixel = index / image.samples;
                let [x, y, z] =
                    [pixel % width, pixel / width % height, pixel / width / height + layer];
                let angle = std::f64::consts::TAU * f64::from((x + y) << level) / f64::from(SIDE)
                    + 0.2 * f64::from(z + level + index % image.samples)
                    + seed as f64;
                let channels = [0, 1, 2, 3].map(|channel: usize| {
                    let bits =
                        format.data.channel_bits().get(channel).map_or(32, |&bits| bits.into());
                    let wave =
                        0.5 + 0.3 * (angle + 1.3 * channel as f64 + 0.1 * f64::from(y)).sin();
                    match (self.is_integer(), data.noisy) {
                        (true, _) => data.integer(random, bits),
                        (false, true) => (data.float(random) as f32).to_bits(),
                        (false, false) => (((wave * 1024.0).round() / 1024.0) as f32).to_bits(),
                    }
                });
                codec::encode(format, channels, texel);
            }
        }
    }
}

/// The declared format, or else four channels of 32 bits.
fn format(image: Image) -> Format {
    use ImageFormat::*;
    let (bits, is_float): (&[u8], bool) = match image.format {
        Rgba16f => (&[16; 4], true),
        Rg32f => (&[32; 2], true),
        Rg16f => (&[16; 2], true),
        R32f => (&[32], true),
        R16f => (&[16], true),
        R11fG11fB10f => (&[11, 11, 10], true),
        Rgba16 | Rgba16Snorm | Rgba16i | Rgba16ui => (&[16; 4], false),
        Rgba8 | Rgba8Snorm | Rgba8i | Rgba8ui => (&[8; 4], false),
        Rgb10A2 | Rgb10a2ui => (&[10, 10, 10, 2], false),
        Rg32i | Rg32ui | R64i | R64ui => (&[32; 2], false),
        Rg16 | Rg16Snorm | Rg16i | Rg16ui => (&[16; 2], false),
        Rg8 | Rg8Snorm | Rg8i | Rg8ui => (&[8; 2], false),
        R32i | R32ui => (&[32], false),
        R16 | R16Snorm | R16i | R16ui => (&[16], false),
        R8 | R8Snorm | R8i | R8ui => (&[8], false),
        _ => (&[32; 4], true),
    };
    let number = match (image.signed, image.format) {
        (Some(true), _) => NumFormat::Sint,
        (Some(false), _) => NumFormat::Uint,
        (None, Rgba16Snorm | Rgba8Snorm | Rg16Snorm | Rg8Snorm | R16Snorm | R8Snorm) => {
            NumFormat::Snorm
        }
        (None, _) if is_float => NumFormat::Float,
        (None, _) => NumFormat::Unorm,
    };
    Format::new(
        DataFormat::from_channel_bits(bits).expect("the hardware has SPIR-V's formats"),
        number,
    )
}

/// A sampler that filters wherever it may.
pub fn sampler(binding: u32, is_integer: bool) -> SamplerDescriptor {
    let filter = if is_integer { Filter::Nearest } else { Filter::Linear };
    let mode =
        if binding.is_multiple_of(2) { AddressMode::ClampToEdge } else { AddressMode::Mirror };
    SamplerDescriptor {
        address_modes: [mode; 3],
        mag_filter: filter,
        min_filter: filter,
        mip_filter: if is_integer { MipFilter::Nearest } else { MipFilter::Linear },
        truncate_coordinates: is_integer,
        compare: CompareOp::LessOrEqual,
        ..SamplerDescriptor::default()
    }
}
