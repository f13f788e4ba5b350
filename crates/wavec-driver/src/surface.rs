//! One level and layer of an image in memory, and the transfers that the host does between such.

use wavec_isa::Generation;
use wavec_isa::descriptor::ImageDescriptor;
use wavec_isa::format::{Format, Swizzle};
use wavec_sim::Memory;
use wavec_sim::texture::{ImageLayout, codec};

use crate::Result;

const MAX_ELEMENT_BYTES: usize = 16;

/// Slices of rows of elements, which are blocks or the samples of a pixel.
#[derive(Clone, Copy, Debug)]
pub struct Surface {
    pub address: u64,
    pub format: Format,
    pub swizzle: Swizzle,
    pub samples: u32,
    /// In texels.
    pub size: [u32; 3],
    /// The elements of a row, and the rows of a slice.
    pub pitches: [u32; 2],
}

/// A box of elements.
#[derive(Clone, Copy, Debug)]
pub struct Region {
    pub origin: [u32; 3],
    pub size: [u32; 3],
}

impl Region {
    pub fn whole(size: [u32; 3]) -> Self {
        Self { origin: [0; 3], size }
    }

    /// How far the start of each row is from the origin.
    fn rows(self) -> impl Iterator<Item = [u32; 3]> {
        let [width, height, depth] = self.size;
        (0..if width == 0 { 0 } else { depth })
            .flat_map(move |z| (0..height).map(move |y| [0, y, z]))
    }
}

fn moved(origin: [u32; 3], by: [u32; 3]) -> [u32; 3] {
    std::array::from_fn(|axis| origin[axis] + by[axis])
}

/// How the samples of a pixel become one. Integers have no average, and give the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolve {
    First,
    Average,
    Min,
    Max,
}

/// One side of a blit: two opposite corners, in texels.
pub type Corners = [[i32; 3]; 2];

impl Surface {
    /// A level and a layer of the image that `image` views, counted from the image's first.
    pub fn of(generation: Generation, image: &ImageDescriptor, level: u32, layer: u32) -> Self {
        let layout = ImageLayout::of(generation, image);
        let [width, height, _] = layout.level_elements(level);
        Self {
            address: image.address + layout.offset(level, layer),
            format: image.format,
            swizzle: image.swizzle,
            samples: image.samples,
            size: layout.level_size(level),
            pitches: [width, height],
        }
    }

    pub fn element_bytes(&self) -> usize {
        self.format.bytes() * self.samples as usize
    }

    fn locate(&self, element: [u32; 3]) -> u64 {
        let ([x, y, z], [width, height]) = (element.map(u64::from), self.pitches.map(u64::from));
        self.address + ((z * height + y) * width + x) * self.element_bytes() as u64
    }

    fn row_bytes(&self, region: Region) -> usize {
        self.element_bytes() * region.size[0] as usize
    }

    fn decode(&self, bytes: &[u8], texel: [u32; 3]) -> [u32; 4] {
        self.swizzle.apply(codec::decode_texel(self.format, bytes, texel), self.format.one())
    }

    fn encode(&self, color: [u32; 4], bytes: &mut [u8]) {
        codec::encode(self.format, self.swizzle.invert(color), bytes);
    }

    /// `color` has the bits of floats or of integers, as the format has it.
    pub fn clear(&self, memory: &mut Memory, region: Region, color: [u32; 4]) -> Result<()> {
        let texel = &mut [0; MAX_ELEMENT_BYTES][..self.format.bytes()];
        self.encode(color, texel);
        let row = texel.repeat(self.row_bytes(region) / texel.len());
        Ok(region
            .rows()
            .try_for_each(|by| memory.write(self.locate(moved(region.origin, by)), &row))?)
    }

    /// Copies the bytes of `region` to `origin` of a surface whose elements are as large.
    pub fn copy(
        &self,
        memory: &mut Memory,
        region: Region,
        target: &Self,
        origin: [u32; 3],
    ) -> Result<()> {
        for by in region.rows() {
            let (from, to) =
                (self.locate(moved(region.origin, by)), target.locate(moved(origin, by)));
            memory.copy(from, to, self.row_bytes(region))?;
        }
        Ok(())
    }

    pub fn resolve(
        &self,
        memory: &mut Memory,
        region: Region,
        target: &Self,
        origin: [u32; 3],
        mode: Resolve,
    ) -> Result<()> {
        let mut resolved = vec![0; target.row_bytes(region)];
        for by in region.rows() {
            let row = memory.read(self.locate(moved(region.origin, by)), self.row_bytes(region))?;
            let texels = resolved.chunks_exact_mut(target.element_bytes());
            for (pixel, texel) in row.chunks_exact(self.element_bytes()).zip(texels) {
                target.encode(self.combine(pixel, mode), texel);
            }
            memory.write(target.locate(moved(origin, by)), &resolved)?;
        }
        Ok(())
    }

    fn combine(&self, pixel: &[u8], mode: Resolve) -> [u32; 4] {
        let mut samples = pixel.chunks_exact(self.format.bytes()).map(|it| self.decode(it, [0; 3]));
        // Only depth and stencil have a least and a greatest, and the former may be negative.
        let order = |sample: &[u32; 4]| sample[0] ^ (sample[0] as i32 >> 31) as u32 >> 1 ^ 1 << 31;
        let combined = match mode {
            Resolve::Min => samples.min_by_key(order),
            Resolve::Max => samples.max_by_key(order),
            Resolve::Average if !self.format.num.is_integer() => {
                let add = |sum: [f32; 4], sample: [u32; 4]| {
                    std::array::from_fn(|i| sum[i] + f32::from_bits(sample[i]))
                };
                Some(samples.fold([0.0; 4], add).map(|sum| (sum / self.samples as f32).to_bits()))
            }
            _ => samples.next(),
        };
        combined.unwrap_or_default()
    }

    /// Scales a box onto one of `target`, converting the format.
    pub fn blit(
        &self,
        memory: &mut Memory,
        from: Corners,
        target: &Self,
        to: Corners,
        is_linear: bool,
    ) -> Result<()> {
        let region = Region {
            origin: std::array::from_fn(|axis| to[0][axis].min(to[1][axis]) as u32),
            size: std::array::from_fn(|axis| to[0][axis].abs_diff(to[1][axis])),
        };
        let source_point = |texel: [u32; 3]| {
            std::array::from_fn(|axis| {
                let span = |corners: Corners| f64::from(corners[1][axis] - corners[0][axis]);
                let offset = f64::from(texel[axis]) + 0.5 - f64::from(to[0][axis]);
                f64::from(from[0][axis]) + offset * span(from) / span(to)
            })
        };
        let mut row = vec![0; target.row_bytes(region)];
        for by in region.rows() {
            let first = moved(region.origin, by);
            for (x, texel) in (0..).zip(row.chunks_exact_mut(target.element_bytes())) {
                let point = source_point(moved(first, [x, 0, 0]));
                let color = match is_linear {
                    true => self.filter(memory, point)?,
                    false => self.fetch(memory, point.map(f64::floor))?,
                };
                target.encode(color, texel);
            }
            memory.write(target.locate(first), &row)?;
        }
        Ok(())
    }

    /// The nearest texel inside.
    fn fetch(&self, memory: &Memory, texel: [f64; 3]) -> Result<[u32; 4]> {
        let texel @ [x, y, z] =
            std::array::from_fn(|axis| (texel[axis] as u32).min(self.size[axis] - 1));
        let side = self.block_side();
        Ok(self
            .decode(memory.read(self.locate([x / side, y / side, z]), self.format.bytes())?, texel))
    }

    fn filter(&self, memory: &Memory, point: [f64; 3]) -> Result<[u32; 4]> {
        let first = point.map(|at| (at - 0.5).floor());
        let mut sum = [0.0; 4];
        for corner in 0..8 {
            let texel: [f64; 3] =
                std::array::from_fn(|axis| first[axis] + f64::from(corner >> axis & 1));
            let weight: f64 =
                (0..3).map(|axis| 1.0 - (point[axis] - 0.5 - texel[axis]).abs()).product();
            if weight > 0.0 {
                for (sum, channel) in sum.iter_mut().zip(self.fetch(memory, texel)?) {
                    *sum += weight * f64::from(f32::from_bits(channel));
                }
            }
        }
        Ok(sum.map(|channel| (channel as f32).to_bits()))
    }

    /// The texels along the width and the height of an element.
    pub fn block_side(&self) -> u32 {
        if self.format.data.is_block() { wavec_sim::texture::block::SIDE } else { 1 }
    }
}
