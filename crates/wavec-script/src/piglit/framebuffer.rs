//! The window and the framebuffer objects: binding, clearing, reading and copying them.

use wavec_driver::{Driver, Framebuffer, ImageInfo, Plane, View};
use wavec_isa::descriptor::{ImageDescriptor, ImageType};
use wavec_sim::texture::codec;

use super::Runner;
use super::line::Line;
use super::script::Script;
use super::textures::{TARGETS, image_info, known_format, parse_format};
use crate::{Error, Picture, Result};

pub struct Targets {
    window: Framebuffer,
    pub draw: Framebuffer,
    pub read: Framebuffer,
    /// `clear` clears only what has been given a value.
    clear_color: Option<[f32; 4]>,
    clear_depth: Option<f32>,
}

/// The first layer of a view's first level.
pub struct Pixels {
    pub size: [u32; 2],
    pub descriptor: ImageDescriptor,
    bytes: Vec<u8>,
}

impl Targets {
    pub fn new(driver: &mut Driver, script: &Script<'_>) -> Result<Self> {
        let [width, height] = script.size;
        let mut create = |format: &str| -> Result<View> {
            let info = image_info(known_format(format)?, ImageType::D2, [width, height, 1])?;
            Ok(driver.create_image(info)?.view())
        };
        let window = Framebuffer {
            size: script.size,
            colors: vec![Some(create("R8G8B8A8_UNORM")?)],
            depth_stencil: script
                .has_depth_buffer
                .then(|| create("X8_D24_UNORM_PACK32"))
                .transpose()?,
        };
        Ok(Self {
            draw: window.clone(),
            read: window.clone(),
            window,
            clear_color: None,
            clear_depth: None,
        })
    }
}

fn size_of(view: &View) -> [u32; 2] {
    [0, 1].map(|axis| (view.descriptor.size[axis] >> view.descriptor.base_level).max(1))
}

pub fn first_color(framebuffer: &Framebuffer) -> Result<View> {
    framebuffer.colors.first().copied().flatten().ok_or(Error::invalid("there is no colour buffer"))
}

impl Pixels {
    /// The bytes of all the samples of a pixel.
    pub fn texel(&self, x: u32, y: u32) -> &[u8] {
        let size = self.descriptor.format.bytes() * self.descriptor.samples as usize;
        &self.bytes[(y as usize * self.size[0] as usize + x as usize) * size..][..size]
    }

    /// Red, green, blue and alpha: the mean of the samples or, for integers, the first.
    pub fn color(&self, texel: &[u8]) -> [u32; 4] {
        let ImageDescriptor { format, swizzle, samples, .. } = self.descriptor;
        let decode = |sample| swizzle.apply(codec::decode(format, sample), format.one());
        if samples == 1 || format.num.is_integer() {
            return decode(texel);
        }
        let share =
            |sample, channel: usize| f32::from_bits(decode(sample)[channel]) / samples as f32;
        std::array::from_fn(|channel| {
            texel.chunks(format.bytes()).map(|sample| share(sample, channel)).sum::<f32>().to_bits()
        })
    }
}

impl Runner<'_> {
    pub(super) fn bind_framebuffer(&mut self, mut line: Line<'_>) -> Result<()> {
        let (only_draws, only_reads) = (line.accept("draw"), line.accept("read"));
        let framebuffer = if line.accept("winsys") {
            self.targets.window.clone()
        } else {
            let views = self.attachments(line)?;
            let size =
                [0, 1].map(|axis| views.iter().map(|view| size_of(view)[axis]).min().unwrap_or(1));
            Framebuffer { size, colors: views.into_iter().map(Some).collect(), depth_stencil: None }
        };
        if !only_reads {
            self.targets.draw = framebuffer.clone();
        }
        if !only_draws {
            self.targets.read = framebuffer;
        }
        Ok(())
    }

    fn attachments(&mut self, mut line: Line<'_>) -> Result<Vec<View>> {
        let is_layered = { line }.accept("tex layered");
        let mut views = Vec::new();
        if line.accept("ms") {
            let format = line.take("a format", parse_format)?;
            let [width, height, samples] = line.unsigneds()?;
            let samples = samples.min(1 << 16).next_power_of_two();
            let kind = if samples > 1 { ImageType::D2Msaa } else { ImageType::D2 };
            let info = ImageInfo { samples, ..image_info(format, kind, [width, height, 1])? };
            views.push(self.driver.create_image(info)?.view());
        } else if line.accept("tex 2d") {
            while views.is_empty() || line.peek().is_some() {
                views.push(self.textures.image(line.unsigned()?)?.view().levels(0..1).layers(0..1));
            }
        } else if line.accept("tex layered") {
            views.push(self.textures.image(line.unsigned()?)?.view().levels(0..1));
        } else {
            line.expect("tex slice")?;
            line.choice(&TARGETS)?;
            let image = self.textures.image(line.unsigned()?)?;
            let slices = image.info.layers.max(image.info.size[2]);
            let level = line.index(image.info.levels as usize)? as u32;
            let layer = line.index(slices as usize)? as u32;
            views.push(image.view().levels(level..level + 1).layers(layer..layer + 1));
        }
        for View { descriptor, .. } in &mut views {
            if descriptor.kind == ImageType::D3 && !is_layered {
                return Err(Error::invalid(
                    "drawing to a slice of a 3D texture is not implemented",
                ));
            }
            if descriptor.kind == ImageType::Cube {
                descriptor.kind = ImageType::D2Array;
            }
        }
        Ok(views)
    }

    pub(super) fn clear(&mut self, mut line: Line<'_>) -> Result<()> {
        let Targets { draw, clear_color, clear_depth, .. } = &mut self.targets;
        if line.accept("color") {
            line.some_floats(clear_color.insert([0.0; 4]));
        } else if line.accept("depth") {
            *clear_depth = Some(line.float()?);
        } else {
            for (view, color) in
                draw.colors.iter().flatten().filter_map(|view| Some(view).zip(*clear_color))
            {
                let is_integer = view.descriptor.format.num.is_integer();
                let bits =
                    color.map(
                        |channel| {
                            if is_integer { channel as i32 as u32 } else { channel.to_bits() }
                        },
                    );
                self.driver.clear_color(view, bits)?;
            }
            if let Some((view, depth)) = draw.depth_stencil.zip(*clear_depth) {
                self.driver.clear_depth_stencil(&view, depth, 0)?;
            }
        }
        Ok(())
    }

    pub(super) fn read_pixels(&mut self, view: &View) -> Result<Pixels> {
        let descriptor = view.descriptor;
        let mut bytes = self.driver.read_image(&view.image, Plane::Main, descriptor.base_level)?;
        bytes.drain(
            ..bytes.len() / view.image.info.layers as usize * descriptor.base_layer as usize,
        );
        Ok(Pixels { size: size_of(view), descriptor, bytes })
    }

    /// Copies all that is bound for reading over all that is bound for drawing.
    pub(super) fn blit(&mut self, mut line: Line<'_>) -> Result<()> {
        let is_color = line.choice(&[("color", true), ("depth", false), ("stencil", false)])?;
        let is_linear = line.choice(&[("linear", true), ("nearest", false)])?;
        // Only the window has depth, so such a copy changes nothing.
        if !is_color {
            return Ok(());
        }
        let source = self.read_pixels(&first_color(&self.targets.read)?)?;
        for view in self.targets.draw.colors.clone().into_iter().flatten() {
            let (to, size @ [width, height]) = (view.descriptor, size_of(&view));
            let mut bytes = self.driver.read_image(&view.image, Plane::Main, to.base_level)?;
            let pixels = bytes.chunks_mut(to.format.bytes() * to.samples as usize);
            let pixels = pixels.skip((width * height * to.base_layer) as usize);
            for (at, pixel) in (0..width * height).zip(pixels) {
                let color = stretch(&source, [at % width, at / width], size, is_linear);
                for sample in pixel.chunks_mut(to.format.bytes()) {
                    codec::encode(to.format, to.swizzle.invert(color), sample);
                }
            }
            self.driver.write_image(&view.image, Plane::Main, to.base_level, &bytes)?;
        }
        Ok(())
    }

    /// What is bound for reading, top row first.
    pub(super) fn picture(&mut self) -> Result<Picture> {
        let source = self.read_pixels(&first_color(&self.targets.read)?)?;
        let [width, height] = source.size;
        let ImageDescriptor { format, swizzle, .. } = source.descriptor;
        let mut bytes = vec![0; width as usize * height as usize * format.bytes()];
        for (at, pixel) in (0..).zip(bytes.chunks_exact_mut(format.bytes())) {
            match source.texel(at % width, height - 1 - at / width) {
                texel if texel.len() == pixel.len() => pixel.copy_from_slice(texel),
                samples => codec::encode(format, swizzle.invert(source.color(samples)), pixel),
            }
        }
        Ok(Picture { width, height, bytes, format, swizzle })
    }
}

/// The colour at `pixel` when `source` is stretched to `size`.
fn stretch(source: &Pixels, pixel: [u32; 2], size: [u32; 2], is_linear: bool) -> [u32; 4] {
    let [x, y] = [0, 1]
        .map(|axis| (pixel[axis] as f32 + 0.5) * source.size[axis] as f32 / size[axis] as f32);
    let at = |x: f32, y: f32| {
        source.color(
            source.texel((x as u32).min(source.size[0] - 1), (y as u32).min(source.size[1] - 1)),
        )
    };
    if !is_linear || size == source.size || source.descriptor.format.num.is_integer() {
        return at(x, y);
    }
    let mix = |a: [u32; 4], b: [u32; 4], place: f32| {
        let share = (place + 0.5).fract();
        std::array::from_fn(|i| {
            (f32::from_bits(a[i]) * (1.0 - share) + f32::from_bits(b[i]) * share).to_bits()
        })
    };
    let [below, above] = [y - 0.5, y + 0.5].map(|y| mix(at(x - 0.5, y), at(x + 0.5, y), x));
    mix(below, above, y)
}
