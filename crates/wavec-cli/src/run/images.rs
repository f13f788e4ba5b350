//! Image files: PNG, and OpenEXR and PFM for floats.

use std::fs::{self, File};
use std::io::{self, BufWriter, Cursor};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use exr::prelude::{ReadChannels, ReadLayers, ReadSpecificChannel};
use wavec_script::Picture;

use crate::files;
use crate::input::read_file;

pub const MAX_SIDE: u32 = 16384;
/// As RGBA of floats, these take 1 GiB.
const MAX_PIXELS: u64 = 1 << 26;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Png,
    Exr,
    Pfm,
    /// The texels as they lie in memory.
    Raw,
}

impl Kind {
    /// By the extension, of a file to be written.
    pub fn of(path: &Path) -> Option<Self> {
        Some(match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "png" => Self::Png,
            "exr" => Self::Exr,
            "pfm" => Self::Pfm,
            "bin" | "raw" => Self::Raw,
            _ => return None,
        })
    }
}

/// What a file holds, top row first.
pub struct Texels {
    pub size: [u32; 2],
    pub colors: Vec<[f32; 4]>,
    /// 8 or 16 for a PNG, whose colours lie between 0 and 1; 32 for floats.
    pub bits: u32,
}

fn checked_size(width: usize, height: usize) -> Result<[u32; 2]> {
    let fits = |side| (1..=MAX_SIDE as usize).contains(&side);
    ensure!(
        fits(width) && fits(height) && (width * height) as u64 <= MAX_PIXELS,
        "an image of {width}x{height} is past the limits of 1 to {MAX_SIDE} a side and {MAX_PIXELS} pixels"
    );
    Ok([width as u32, height as u32])
}

/// The format is known by the content.
pub fn read(path: &Path) -> Result<Texels> {
    let decode = |bytes: Vec<u8>| match bytes[..] {
        [0x89, b'P', b'N', b'G', ..] => read_png(&bytes),
        [0x76, 0x2f, 0x31, 0x01, ..] => read_exr(&bytes),
        [b'P', b'F' | b'f', ..] => read_pfm(&bytes).context("the PFM image is damaged"),
        _ => bail!("not a PNG, OpenEXR or PFM image"),
    };
    read_file(path).and_then(decode).with_context(|| path.display().to_string())
}

/// One or two channels are grey, and a missing alpha is 1.
fn rgba(channels: &[f32]) -> [f32; 4] {
    match *channels {
        [red, green, blue, alpha] => [red, green, blue, alpha],
        [red, green, blue] => [red, green, blue, 1.0],
        _ => [channels[0], channels[0], channels[0], channels.get(1).copied().unwrap_or(1.0)],
    }
}

fn read_png(bytes: &[u8]) -> Result<Texels> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info()?;
    let size = checked_size(reader.info().width as usize, reader.info().height as usize)?;
    let mut data = vec![0; reader.output_buffer_size().context("the image is too large")?];
    let frame = reader.next_frame(&mut data)?;
    let data = &data[..frame.buffer_size()];
    let (numbers, bits): (Vec<f32>, _) = match frame.bit_depth {
        png::BitDepth::Sixteen => (
            data.as_chunks()
                .0
                .iter()
                .map(|&pair| f32::from(u16::from_be_bytes(pair)) / 65535.0)
                .collect(),
            16,
        ),
        _ => (data.iter().map(|&byte| f32::from(byte) / 255.0).collect(), 8),
    };
    Ok(Texels {
        size,
        colors: numbers.chunks_exact(frame.color_type.samples()).map(rgba).collect(),
        bits,
    })
}

fn read_exr(bytes: &[u8]) -> Result<Texels> {
    let headers = exr::meta::MetaData::read_from_buffered(Cursor::new(bytes), false)?.headers;
    for header in &headers {
        checked_size(header.layer_size.width(), header.layer_size.height())?;
    }
    // A lone channel, such as `Y` or `Z`, is grey.
    let lone = headers.first().map(|it| &it.channels.list[..]).filter(|list| list.len() == 1);
    let (red, is_grey) = (lone.map_or("R".into(), |list| list[0].name.clone()), lone.is_some());
    let new = |size: exr::math::Vec2<usize>, _: &_| Texels {
        size: [size.width() as u32, size.height() as u32],
        colors: vec![[0.0; 4]; size.area()],
        bits: 32,
    };
    let set = move |texels: &mut Texels,
                    at: exr::math::Vec2<usize>,
                    (r, g, b, a): (f32, f32, f32, f32)| {
        let color = if is_grey { rgba(&[r]) } else { [r, g, b, a] };
        texels.colors[at.y() * texels.size[0] as usize + at.x()] = color;
    };
    let channels =
        exr::prelude::read().no_deep_data().largest_resolution_level().specific_channels();
    let channels = channels.required(red).optional("G", 0.0).optional("B", 0.0).optional("A", 1.0);
    let image = channels.collect_pixels(new, set).first_valid_layer().all_attributes();
    Ok(image.from_buffered(Cursor::new(bytes))?.layer_data.channel_data.pixels)
}

/// Four words, of which the last gives the byte order by its sign; then the rows, from the bottom.
fn read_pfm(bytes: &[u8]) -> Result<Texels> {
    let mut words = bytes.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).skip(1);
    let mut word = || anyhow::Ok(str::from_utf8(words.next().context("its header is cut short")?)?);
    let (size, scale) = (checked_size(word()?.parse()?, word()?.parse()?)?, word()?);
    let decode = if scale.parse::<f32>()? < 0.0 { f32::from_le_bytes } else { f32::from_be_bytes };
    let (channels, header) = (
        if bytes[1] == b'F' { 3 } else { 1 },
        scale.as_ptr().addr() + scale.len() - bytes.as_ptr().addr(),
    );
    let row = channels * size[0] as usize;
    let start = bytes
        .len()
        .checked_sub(4 * row * size[1] as usize)
        .filter(|start| (header + 1..=header + 2).contains(start));
    let data = &bytes[start.context("its length does not suit its size")?..];
    let numbers = Vec::from_iter(data.as_chunks().0.iter().copied().map(decode));
    let colors = numbers.rchunks_exact(row).flat_map(|row| row.chunks_exact(channels)).map(rgba);
    Ok(Texels { size, colors: colors.collect(), bits: 32 })
}

pub fn write(path: &Path, kind: Kind, picture: &Picture) -> Result<()> {
    let (width, height) = (picture.width as usize, picture.height as usize);
    files::write_file(path, |path| match kind {
        Kind::Png => {
            let mut encoder = png::Encoder::new(
                BufWriter::new(File::create(path)?),
                picture.width,
                picture.height,
            );
            encoder.set_color(png::ColorType::Rgba);
            let mut writer = encoder.write_header()?;
            writer.write_image_data(picture.pixels().as_flattened())?;
            Ok(writer.finish()?)
        }
        Kind::Exr => {
            let colors = picture.colors();
            let color = |x: usize, y: usize| <(f32, f32, f32, f32)>::from(colors[y * width + x]);
            exr::prelude::write_rgba_file(path, width, height, color).map_err(io::Error::other)
        }
        Kind::Pfm => {
            let (colors, mut bytes) =
                (picture.colors(), format!("PF\n{width} {height}\n-1.0\n").into_bytes());
            let numbers = colors.rchunks_exact(width).flatten().flat_map(|color| &color[..3]);
            bytes.extend(numbers.flat_map(|number| number.to_le_bytes()));
            fs::write(path, bytes)
        }
        Kind::Raw => fs::write(path, &picture.bytes),
    })
}
