//! The textures that scripts can make, their parameters, and the units and handles that name them.

use std::collections::BTreeMap;

use wavec_driver::{Descriptor, Image, ImageInfo, Plane, View};
use wavec_isa::descriptor::{
    AddressMode, BorderColor, CompareOp, Filter, ImageType, MipFilter, SamplerDescriptor,
};
use wavec_isa::format::{Select, Swizzle, VulkanFormat};
use wavec_sim::texture::codec;

use super::Runner;
use super::line::Line;
use crate::{Error, Result};

const MAX_SIDE: u32 = 16384;
const MAX_LAYERS: u32 = 2048;
const UNITS: usize = 192;

const RED: [f32; 4] = [1.0, 0.0, 0.0, 1.0];
const GREEN: [f32; 4] = [0.0, 1.0, 0.0, 1.0];
const BLUE: [f32; 4] = [0.0, 0.0, 1.0, 1.0];
const WHITE: [f32; 4] = [1.0; 4];
const BLACK: [f32; 4] = [0.0, 0.0, 0.0, 1.0];
const RGBW: [[f32; 4]; 4] = [RED, GREEN, BLUE, WHITE];
const BACK_SLICE: [[f32; 4]; 4] =
    [[1.0, 1.0, 0.0, 1.0], [1.0, 0.0, 1.0, 1.0], [0.0, 1.0, 1.0, 1.0], BLACK];

pub const TARGETS: [(&str, ImageType); 8] = [
    ("1D", ImageType::D1),
    ("2D", ImageType::D2),
    ("3D", ImageType::D3),
    ("Rect", ImageType::D2),
    ("Cube", ImageType::Cube),
    ("1DArray", ImageType::D1Array),
    ("2DArray", ImageType::D2Array),
    ("CubeArray", ImageType::Cube),
];

pub const COMPARISONS: [(&str, CompareOp); 8] = [
    ("never", CompareOp::Never),
    ("less", CompareOp::Less),
    ("equal", CompareOp::Equal),
    ("lequal", CompareOp::LessOrEqual),
    ("greater", CompareOp::Greater),
    ("notequal", CompareOp::NotEqual),
    ("gequal", CompareOp::GreaterOrEqual),
    ("always", CompareOp::Always),
];

#[derive(Clone)]
struct Texture {
    image: Image,
    /// The levels before this one have no contents.
    first_defined: u32,
    /// Whether it can be filtered between levels with only those that it has.
    is_immutable: bool,
    sampler: SamplerDescriptor,
    levels: [u32; 2],
    depth_mode: Swizzle,
    swizzle: Swizzle,
    border: [f32; 4],
}

#[derive(Default)]
pub struct Textures {
    units: BTreeMap<u32, Texture>,
    /// The unit that `texparameter` changes.
    active: u32,
    image_units: BTreeMap<u32, View>,
    /// The texture, and its view if it is resident as an image. A handle is a place here plus one.
    resident: Vec<(Texture, Option<View>)>,
    handles: BTreeMap<u32, u64>,
    /// What a texture reads as where there is none, or only a part of one. By kind.
    blacks: Vec<Image>,
}

/// The format that stores OpenGL's internal format `name`. One of three channels gets a fourth.
pub fn parse_format(name: &str) -> Option<VulkanFormat> {
    let name = name.strip_prefix("GL_")?.trim_start_matches("COMPRESSED_");
    let (channels, rest) = name.split_at(name.find(|c| !"RGBA".contains(c)).unwrap_or(name.len()));
    let (bits, kind) =
        rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    VulkanFormat::from_name(&match (name, kind) {
        ("R11F_G11F_B10F", _) => "B10G11R11_UFLOAT_PACK32".into(),
        ("RGB10_A2", _) => "A2B10G10R10_UNORM_PACK32".into(),
        ("RGB10_A2UI", _) => "A2B10G10R10_UINT_PACK32".into(),
        ("SRGB8_ALPHA8", _) => "R8G8B8A8_SRGB".into(),
        _ => {
            let kinds = [
                ("", "UNORM"),
                ("_SNORM", "SNORM"),
                ("F", "SFLOAT"),
                ("I", "SINT"),
                ("UI", "UINT"),
            ];
            let number = kinds.into_iter().find(|known| known.0 == kind)?.1;
            let channels = if channels == "RGB" { "RGBA" } else { channels };
            let bits = if bits.is_empty() { "8" } else { bits };
            channels.chars().map(|channel| format!("{channel}{bits}")).collect::<String>()
                + "_"
                + number
        }
    })
}

pub fn known_format(name: &str) -> Result<VulkanFormat> {
    VulkanFormat::from_name(name)
        .ok_or_else(|| Error::invalid(format!("there is no format {name}")))
}

/// An image of `size`, whose last number counts the layers if it has any.
pub fn image_info(format: VulkanFormat, kind: ImageType, size: [u32; 3]) -> Result<ImageInfo> {
    let ([width, height, depth], info) = (size, |size| ImageInfo::new(format, kind, size));
    let info = match kind {
        ImageType::D1Array => ImageInfo { layers: height, ..info([width, 1, 1]) },
        ImageType::Cube => ImageInfo { layers: depth.max(6), ..info([width, height, 1]) },
        ImageType::D2Array => ImageInfo { layers: depth, ..info([width, height, 1]) },
        _ => info(size),
    };
    if size.contains(&0) || width.max(height) > MAX_SIDE || info.layers.max(depth) > MAX_LAYERS {
        return Err(Error::invalid(format!(
            "a texture has 1 to {MAX_SIDE} texels a side, and 1 to {MAX_LAYERS} layers"
        )));
    }
    Ok(info)
}

impl Texture {
    fn new(image: Image) -> Self {
        let sampler = SamplerDescriptor {
            address_modes: [AddressMode::ClampToEdge; 3],
            mip_filter: MipFilter::None,
            compare: CompareOp::Greater,
            seamless_cubes: false,
            ..SamplerDescriptor::default()
        };
        Self {
            image,
            first_defined: 0,
            is_immutable: false,
            sampler,
            levels: [0, u32::MAX],
            depth_mode: Swizzle([Select::X, Select::X, Select::X, Select::One]),
            swizzle: Swizzle::IDENTITY,
            border: [0.0; 4],
        }
    }

    /// Gives it the parameters that OpenGL starts with.
    fn with_default_sampler(mut self) -> Self {
        self.sampler.address_modes = [AddressMode::Repeat; 3];
        (self.sampler.mag_filter, self.sampler.mip_filter) = (Filter::Linear, MipFilter::Linear);
        self
    }

    /// `None` if it lacks a level that its filters need.
    fn sampled_view(&self, hides_alpha_mode: bool) -> Option<View> {
        let (info, [mut base, most]) = (self.image.info, self.levels);
        if self.is_immutable {
            base = base.min(info.levels - 1);
        }
        let smallest = info.size.into_iter().max().unwrap_or(1).ilog2();
        let last = most.clamp(base, smallest.max(base));
        let lacks_levels = self.sampler.mip_filter != MipFilter::None && last >= info.levels;
        if !(self.first_defined..info.levels).contains(&base) || lacks_levels && !self.is_immutable
        {
            return None;
        }
        let mut view = self.image.view().levels(base..last.min(info.levels - 1) + 1);
        if info.format.has_depth() {
            let is_alpha = self.depth_mode.0[0] == Select::Zero;
            let mode = if is_alpha && hides_alpha_mode {
                Swizzle([Select::X; 4])
            } else {
                self.depth_mode
            };
            view.descriptor.swizzle = mode;
        }
        view.descriptor.swizzle = view.descriptor.swizzle.then(self.swizzle);
        Some(view)
    }
}

impl Textures {
    fn at(&self, unit: u32) -> Result<&Texture> {
        self.units.get(&unit).ok_or_else(|| Error::invalid(format!("unit {unit} has no texture")))
    }

    pub fn image(&self, unit: u32) -> Result<Image> {
        Ok(self.at(unit)?.image)
    }

    pub fn image_unit(&self, unit: u32) -> Option<View> {
        self.image_units.get(&unit).copied()
    }

    pub fn handle(&self, unit: u32) -> Result<u64> {
        let handle = self.handles.get(&unit).copied();
        handle.ok_or_else(|| Error::invalid(format!("the texture of unit {unit} is not resident")))
    }

    /// `image texture`, `resident texture` and `resident image texture`.
    pub fn bind(&mut self, mut line: Line<'_>) -> Result<()> {
        let (is_resident, is_image) = (line.accept("resident"), line.accept("image"));
        line.expect("texture")?;
        let unit = line.unsigned()?;
        let (texture, mut view) = (self.at(unit)?.clone(), None);
        if is_image {
            let format = line.take("a format such as `GL_RGBA8`", parse_format)?;
            let view = view.insert(texture.image.view().levels(0..1));
            let same_size =
                format.hardware().filter(|own| own.bytes() == view.descriptor.format.bytes());
            view.descriptor.format = same_size
                .ok_or(Error::invalid("the image's texels have another size than the texture's"))?;
            view.descriptor.swizzle = format.descriptor_swizzle();
        }
        if is_resident {
            self.resident.push((texture, view));
            self.handles.insert(unit, self.resident.len() as u64);
        } else {
            self.image_units.extend(view.map(|view| (unit, view)));
        }
        Ok(())
    }

    pub fn set_parameter(&mut self, mut line: Line<'_>) -> Result<()> {
        use Select::{One, W, X, Y, Z, Zero};
        line.choice(&TARGETS)?;
        let texture = self.units.get_mut(&self.active);
        let texture = texture.ok_or(Error::invalid("there is no texture yet"))?;
        let filters = [("nearest", Filter::Nearest), ("linear", Filter::Linear)];
        let (sampler, whole) = (&mut texture.sampler, line);
        match line.word("a texture parameter")? {
            "compare_func" => sampler.compare = line.choice(&COMPARISONS)?,
            "mag" => sampler.mag_filter = line.choice(&filters)?,
            "min" => {
                (sampler.min_filter, sampler.mip_filter) = line.take("a filter", |word| {
                    let find = |name| filters.into_iter().find(|f| f.0 == name).map(|f| f.1);
                    Some(match word.split_once("_mipmap_") {
                        None => (find(word)?, MipFilter::None),
                        Some((filter, "nearest")) => (find(filter)?, MipFilter::Nearest),
                        Some((filter, "linear")) => (find(filter)?, MipFilter::Linear),
                        Some(_) => return None,
                    })
                })?;
            }
            wrap @ ("wrap_s" | "wrap_t" | "wrap_r") => {
                sampler.address_modes["str".find(&wrap[5..]).unwrap_or(0)] = line.choice(&[
                    ("repeat", AddressMode::Repeat),
                    ("clamp_to_edge", AddressMode::ClampToEdge),
                    ("clamp_to_border", AddressMode::ClampToBorder),
                ])?;
            }
            "lod_bias" => sampler.lod_bias = line.float()?,
            "base_level" => texture.levels[0] = line.unsigned()?,
            "max_level" => texture.levels[1] = line.unsigned()?,
            "border_color" => texture.border = line.floats()?,
            "swizzle_r" => {
                texture.swizzle.0[0] =
                    line.choice(&[("red", X), ("green", Y), ("blue", Z), ("alpha", W)])?;
            }
            "depth_mode" => {
                texture.depth_mode = Swizzle(line.choice(&[
                    ("luminance", [X, X, X, One]),
                    ("intensity", [X; 4]),
                    ("alpha", [Zero, Zero, Zero, X]),
                    ("red", [X, Zero, Zero, One]),
                ])?);
            }
            _ => return Err(whole.unexpected("a texture parameter")),
        }
        Ok(())
    }
}

impl Runner<'_> {
    /// What a sampler of `unit` reads. Its border colour joins `borders`.
    pub(super) fn sampled(&mut self, unit: u32, borders: &mut Vec<[u32; 4]>) -> Result<Descriptor> {
        self.describe(self.textures.units.get(&unit).cloned(), borders)
    }

    /// The slot and the descriptor of each handle.
    pub(super) fn resident(
        &mut self,
        borders: &mut Vec<[u32; 4]>,
    ) -> Result<Vec<(u32, Descriptor)>> {
        let resident = self.textures.resident.clone();
        let describe = |(slot, (texture, view)): (u32, (Texture, Option<View>))| match view {
            Some(view) => Ok((slot, Descriptor::Image(view))),
            None => Ok((slot, self.describe(Some(texture), borders)?)),
        };
        (1..).zip(resident).map(describe).collect()
    }

    fn describe(
        &mut self,
        texture: Option<Texture>,
        borders: &mut Vec<[u32; 4]>,
    ) -> Result<Descriptor> {
        // From GLSL 1.30 on a comparison gives only its first channel, which must then hold the result.
        let hides_alpha_mode = self.script.version.as_str() >= "130";
        if let Some(texture) = &texture
            && let Some(view) = texture.sampled_view(hides_alpha_mode)
        {
            let border = BorderColor::Table(borders.len() as u32);
            let is_float =
                texture.image.info.format.num_format() == wavec_isa::format::NumFormat::Float;
            borders.push(
                texture.border.map(|c| if is_float { c } else { c.clamp(0.0, 1.0) }.to_bits()),
            );
            return Ok(Descriptor::CombinedImageSampler(
                view,
                SamplerDescriptor { border, ..texture.sampler },
            ));
        }
        let kind = texture.map_or(ImageType::D2, |texture| texture.image.info.kind);
        let black = match self.textures.blacks.iter().find(|black| black.info.kind == kind) {
            Some(&black) => black,
            None => {
                let info = image_info(known_format("R8G8B8A8_UNORM")?, kind, [1; 3])?;
                let black = self.paint(info, |_, _| BLACK)?;
                *self.textures.blacks.push_mut(black)
            }
        };
        Ok(Descriptor::CombinedImageSampler(black.view(), SamplerDescriptor::default()))
    }

    fn paint(
        &mut self,
        info: ImageInfo,
        color: impl Fn(u32, [u32; 3]) -> [f32; 4],
    ) -> Result<Image> {
        self.fill(info, |level, texel| color(level, texel).map(f32::to_bits))
    }

    /// `texel` gives the channels at a level, for X, Y and a slice or layer.
    fn fill(
        &mut self,
        info: ImageInfo,
        texel: impl Fn(u32, [u32; 3]) -> [u32; 4],
    ) -> Result<Image> {
        let image = self.driver.create_image(info)?;
        let descriptor = image.view().descriptor;
        for level in 0..info.levels {
            let [width, height, _] = info.size.map(|side| (side >> level).max(1));
            let mut bytes = vec![0; image.level_bytes(Plane::Main, level)];
            for (at, bytes) in (0..).zip(bytes.chunks_exact_mut(descriptor.format.bytes())) {
                let channels = texel(level, [at % width, at / width % height, at / width / height]);
                codec::encode(descriptor.format, descriptor.swizzle.invert(channels), bytes);
            }
            self.driver.write_image(&image, Plane::Main, level, &bytes)?;
        }
        Ok(image)
    }

    pub(super) fn create_texture(&mut self, mut line: Line<'_>) -> Result<()> {
        let whole = line;
        let pattern = line.word("a kind of texture")?;
        let target = match pattern.strip_prefix("shadow") {
            Some(target) => Line::new(target, line.number).choice(&TARGETS)?,
            None => line.choice(&TARGETS).unwrap_or(ImageType::D2),
        };
        let (unit, rgba) = (line.index(UNITS)? as u32, known_format("R8G8B8A8_UNORM")?);
        let size = |line: &mut Line<'_>| -> Result<[u32; 3]> {
            Ok([
                line.unsigned()?,
                line.optional_unsigned().unwrap_or(1),
                line.optional_unsigned().unwrap_or(1),
            ])
        };
        let texture = match (pattern, target) {
            ("rgbw", ImageType::D1) => Texture::new(
                self.paint(image_info(rgba, target, [4, 1, 1])?, |_, [x, ..]| RGBW[x as usize])?,
            ),
            ("rgbw", ImageType::D3) => {
                let color =
                    |_, [x, y, z]: [u32; 3]| [RGBW, BACK_SLICE][z as usize][(2 * y + x) as usize];
                Texture::new(self.paint(image_info(rgba, target, [2; 3])?, color)?)
            }
            ("rgbw", ImageType::D2) => {
                let size @ [width, height, _] = size(&mut line)?;
                let format =
                    line.peek().map_or(Ok(rgba), |_| line.take("a format", parse_format))?;
                let color = |_, [x, y, _]: [u32; 3]| {
                    RGBW[usize::from(x >= width / 2) + 2 * usize::from(y >= height / 2)]
                };
                Texture::new(self.paint(image_info(format, target, size)?, color)?)
            }
            ("rgbw", _) => {
                let info = image_info(rgba, target, size(&mut line)?)?;
                Texture::new(self.paint(info, |_, [.., layer]| RGBW[layer as usize % 4])?)
            }
            ("miptree", _) => {
                let info = ImageInfo { levels: 4, ..image_info(rgba, target, [8, 8, 1])? };
                let mut texture = Texture::new(self.paint(info, |level, _| RGBW[level as usize])?);
                texture.sampler.mip_filter = MipFilter::Nearest;
                texture
            }
            ("checkerboard" | "quads", _) => self.squares(line, pattern == "quads", rgba)?,
            ("integer", _) => {
                let ([width, height], [b, a]) =
                    (line.unsigneds()?, [line.integer()? as u32, line.integer()? as u32]);
                let format = line.take("a format", parse_format)?;
                let channels = format.channels().len();
                Texture::new(self.fill(
                    image_info(format, target, [width, height, 1])?,
                    |_, [x, y, _]| match channels {
                        1 => [y.wrapping_mul(b).wrapping_add(x).wrapping_add(a), 0, 0, 0],
                        2 => [x.wrapping_add(b), y.wrapping_add(a), 0, 0],
                        _ => [x, y, b, a],
                    },
                )?)
            }
            ("junk", _) => {
                let info = image_info(rgba, target, size(&mut line)?)?;
                Texture::new(self.driver.create_image(info)?).with_default_sampler()
            }
            ("storage", _) => {
                let (target, format) =
                    (line.choice(&TARGETS)?, line.take("a format", parse_format)?);
                let levels = line.index(16)?.max(1) as u32;
                let info = ImageInfo { levels, ..image_info(format, target, size(&mut line)?)? };
                let texture = Texture::new(self.driver.create_image(info)?).with_default_sampler();
                Texture { is_immutable: true, ..texture }
            }
            _ if pattern.starts_with("shadow") => {
                let info =
                    image_info(known_format("X8_D24_UNORM_PACK32")?, target, size(&mut line)?)?;
                let last = (info.size[0] - 1).max(1) as f32;
                Texture::new(self.paint(info, |_, [x, ..]| [x as f32 / last; 4])?)
            }
            _ => return Err(whole.unexpected("a kind of texture")),
        };
        self.textures.units.insert(unit, texture);
        self.textures.active = unit;
        Ok(())
    }

    /// One level of a texture, tiled with two or four colours.
    fn squares(
        &mut self,
        mut line: Line<'_>,
        has_four: bool,
        format: VulkanFormat,
    ) -> Result<Texture> {
        let (level, [width, height]) = (line.index(15)? as u32, line.unsigneds()?);
        let square = if has_four { line.unsigneds()? } else { [width / 2, height / 2] }
            .map(|side| side.max(1));
        let [first, second] = [line.floats()?, line.floats()?];
        let colors = if has_four {
            [first, second, line.floats()?, line.floats()?]
        } else {
            [first, second, second, first]
        };
        let size = [width, height].map(|side| side.saturating_mul(1 << level));
        let info = ImageInfo {
            levels: level + 1,
            ..image_info(format, ImageType::D2, [size[0], size[1], 1])?
        };
        let color =
            |_, [x, y, _]: [u32; 3]| colors[(x / square[0] % 2 + 2 * (y / square[1] % 2)) as usize];
        let mut texture =
            Texture { first_defined: level, ..Texture::new(self.paint(info, color)?) };
        if !self.script.is_es {
            (texture.sampler.address_modes, texture.border) =
                ([AddressMode::ClampToBorder; 3], RED);
        }
        Ok(texture)
    }
}
