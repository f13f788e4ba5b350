//! Textures, storage images and samplers, from `--texture` and its kin.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use spirv::Dim;
use wavec::{DescriptorType, Resource};
use wavec_driver::{Driver, Image, ImageInfo, Plane, Surface, View};
use wavec_isa::descriptor::{
    AddressMode, CompareOp, Filter, ImageType, MipFilter, SamplerDescriptor,
};
use wavec_isa::format::{Format, NumFormat, VulkanFormat};
use wavec_script::BufferContents;
use wavec_sim::texture::codec;

use super::Plan;
use crate::declarations::{ImageDeclaration, Scalar, known_format};
use crate::run::images::{self, Texels};

const CUBE_FACES: u32 = 6;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum FilterName {
    Linear,
    Nearest,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Wrap {
    Repeat,
    Mirror,
    Clamp,
    /// Transparent black
    Border,
}

/// The images that the options name, by their paths.
pub struct Files<'a> {
    first: Option<&'a str>,
    texels: HashMap<&'a str, Texels>,
}

impl<'a> Files<'a> {
    pub fn read(options: &'a [(String, String)]) -> Result<Self> {
        let mut texels = HashMap::new();
        for (_, path) in options {
            if !texels.contains_key(path.as_str()) {
                texels.insert(path.as_str(), images::read(path.trim_start_matches('@').as_ref())?);
            }
        }
        Ok(Self { first: options.first().map(|option| option.1.as_str()), texels })
    }

    pub fn first_size(&self) -> Option<[u32; 2]> {
        Some(self.texels[self.first?].size)
    }
}

pub struct Texture {
    pub name: String,
    info: ImageInfo,
    /// The first level. Without it the image is zero, or white if it is sampled.
    bytes: Option<Vec<u8>>,
    is_sampled: bool,
}

/// An integer image takes a PNG's numbers, and an sRGB one its encoded colours, as they are.
fn encode(texels: &Texels, vulkan: VulkanFormat, format: Format, bytes: &mut Vec<u8>) {
    let is_png = texels.bits < 32;
    let scale = if is_png { ((1 << texels.bits) - 1) as f32 } else { 1.0 };
    let num = if is_png && format.num == NumFormat::Srgb { NumFormat::Unorm } else { format.num };
    let channel = |value: f32| match num {
        NumFormat::Uint => (value * scale).round() as u32,
        NumFormat::Sint => (value * scale).round() as i32 as u32,
        _ => value.to_bits(),
    };
    let (start, swizzle) = (bytes.len(), vulkan.swizzle());
    bytes.resize(start + texels.colors.len() * format.bytes(), 0);
    for (texel, color) in bytes[start..].chunks_exact_mut(format.bytes()).zip(&texels.colors) {
        codec::encode(Format::new(format.data, num), swizzle.invert(color.map(channel)), texel);
    }
}

impl Plan<'_> {
    pub(super) fn image(&self, place @ (set, binding): (u32, u32)) -> Result<ImageDeclaration> {
        let image = self.modules.iter().find_map(|module| module.image(place));
        if wavec::Heap::of_set(set).is_some() {
            return image.context("`run` cannot put a multisampled image into a heap");
        }
        image.with_context(|| format!("set {set}, binding {binding} is multisampled or of an unknown kind: it takes an AmberScript to fill it"))
    }

    pub(super) fn texture(
        &mut self,
        Resource { set, binding, ty, .. }: Resource,
        files: &Files,
    ) -> Result<Texture> {
        let (image, is_sampled) = (self.image((set, binding))?, ty != DescriptorType::StorageImage);
        let (name, names) =
            self.name("image", Some((set, binding)), Vec::from_iter(image.name.clone()));
        let paths = self.given("texture", &self.args.textures, &names);
        let mut parts = Vec::from_iter(paths.iter().map(|path| &files.texels[path.as_str()]));
        let [width, height] = parts.first().map_or(self.size, |first| first.size);
        ensure!(
            parts.iter().all(|part| part.size == [width, height]),
            "the files of `{name}` differ in size"
        );
        if image.dim == Dim::DimCube && parts.len() == 1 {
            parts = parts.repeat(CUBE_FACES as usize);
        }
        let count = (parts.len() as u32).max(1);
        let (kind, size, layers) = match (image.dim, image.is_arrayed) {
            (Dim::DimCube, _) if parts.is_empty() => {
                (ImageType::Cube, [width, width, 1], CUBE_FACES)
            }
            (Dim::DimCube, is_arrayed) => {
                let is_whole =
                    count == CUBE_FACES || is_arrayed && count.is_multiple_of(CUBE_FACES);
                ensure!(
                    is_whole && width == height,
                    "a cube of `{name}` takes one square file, or six"
                );
                (ImageType::Cube, [width, height, 1], count)
            }
            (Dim::Dim3D, _) => (ImageType::D3, [width, height, count], 1),
            (_, false) if count > 1 => bail!("`{name}` has one layer, and {count} files are given"),
            (Dim::Dim1D, _) if height > 1 && !parts.is_empty() => {
                bail!("`{name}` has one row, and its file has {height}")
            }
            (Dim::Dim1D, is_arrayed) => {
                (if is_arrayed { ImageType::D1Array } else { ImageType::D1 }, [width, 1, 1], count)
            }
            (_, is_arrayed) => (
                if is_arrayed { ImageType::D2Array } else { ImageType::D2 },
                [width, height, 1],
                count,
            ),
        };
        let file_bits = parts.iter().map(|part| part.bits).max().unwrap_or(8);
        let fitting =
            match (image.texel, if self.args.keeps_floats && !is_sampled { 32 } else { file_bits })
            {
                (Scalar::Float(_), 8) => known_format("R8G8B8A8_UNORM"),
                (Scalar::Float(_), 16) => known_format("R16G16B16A16_UNORM"),
                _ => image.widest_format(),
            };
        let format = self.format(&names).or(image.format).unwrap_or(fitting);
        let hardware = format.hardware().with_context(|| format!("no GPU has {format} images"))?;
        let mut bytes = (!parts.is_empty()).then(Vec::new);
        for part in parts {
            encode(part, format, hardware, bytes.get_or_insert_default());
        }
        if is_sampled && bytes.is_none() {
            self.notes.push(format!("`{name}` is plain white; `--texture {name}=FILE` fills it"));
        }
        let levels = if is_sampled { size.into_iter().max().unwrap_or(1).ilog2() + 1 } else { 1 };
        Ok(Texture {
            name,
            info: ImageInfo { levels, layers, ..ImageInfo::new(format, kind, size) },
            bytes,
            is_sampled,
        })
    }

    pub(super) fn sampler(&self) -> SamplerDescriptor {
        let is_nearest = self.args.filter == Some(FilterName::Nearest);
        let filter = if is_nearest { Filter::Nearest } else { Filter::Linear };
        let address_mode = match self.args.wrap.unwrap_or(Wrap::Repeat) {
            Wrap::Repeat => AddressMode::Repeat,
            Wrap::Mirror => AddressMode::Mirror,
            Wrap::Clamp => AddressMode::ClampToEdge,
            Wrap::Border => AddressMode::ClampToBorder,
        };
        SamplerDescriptor {
            address_modes: [address_mode; 3],
            mag_filter: filter,
            min_filter: filter,
            mip_filter: if is_nearest { MipFilter::Nearest } else { MipFilter::Linear },
            compare: CompareOp::LessOrEqual,
            max_lod: 15.0,
            ..SamplerDescriptor::default()
        }
    }
}

impl Texture {
    /// Each further level is the one before, scaled down.
    pub fn upload(&self, driver: &mut Driver) -> wavec_driver::Result<View> {
        let (image, ImageInfo { levels, layers, format, .. }) =
            (driver.create_image(self.info)?, self.info);
        let is_integer = format.num_format().is_integer();
        let Some(bytes) = &self.bytes else {
            let white = [if is_integer { 1 } else { 1f32.to_bits() }; 4];
            let mut filled = (0..levels).filter(|_| self.is_sampled);
            filled.try_for_each(|level| {
                driver.clear_color(&image.view().levels(level..level + 1), white)
            })?;
            return Ok(image.view());
        };
        driver.write_image(&image, Plane::Main, 0, bytes)?;
        let (generation, whole) = (driver.device.gpu().generation(), image.view().descriptor);
        for (level, layer) in
            (1..levels).flat_map(|level| (0..layers).map(move |layer| (level, layer)))
        {
            let [from, to] =
                [level - 1, level].map(|level| Surface::of(generation, &whole, level, layer));
            let corners = |surface: &Surface| [[0; 3], surface.size.map(|side| side as i32)];
            from.blit(&mut driver.device.memory, corners(&from), &to, corners(&to), !is_integer)?;
        }
        Ok(image.view())
    }
}

/// Layers and slices stand below each other.
pub fn contents(
    name: &str,
    image: &Image,
    driver: &mut Driver,
) -> wavec_driver::Result<Option<BufferContents>> {
    let ImageInfo { format, size: [width, height, depth], layers, .. } = image.info;
    let bytes = driver.read_image(image, Plane::Main, 0)?;
    Ok(BufferContents::texels(name.into(), bytes, format, [width, height * depth * layers]))
}
