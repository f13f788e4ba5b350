//! The operands of an image operation, by name and as the list that an instruction holds.

use crate::Value;
use smallvec::SmallVec;

type Part = SmallVec<[Value; 4]>;

/// The operands of an image operation, all `B32` but for descriptors and data. Projection is done.
#[derive(Clone, Debug, Default)]
pub struct ImageOperands {
    pub image: Option<Value>,
    pub sampler: Option<Value>,
    pub coordinates: Part,
    pub layer: Option<Value>,
    pub sample: Option<Value>,
    pub reference: Option<Value>,
    pub bias: Option<Value>,
    pub lod: Option<Value>,
    pub min_lod: Option<Value>,
    pub offset: Part,
    pub gradient_x: Part,
    pub gradient_y: Part,
    /// A texel; or an atomic's operand, then the compared value.
    pub data: Part,
}

impl ImageOperands {
    /// The operand list, and its shape for [`ImageInfo`](crate::ImageInfo).
    pub fn flatten(&self) -> (SmallVec<[Value; 16]>, u32) {
        let parts: [&[Value]; 13] = [
            self.image.as_slice(),
            self.sampler.as_slice(),
            &self.coordinates,
            self.layer.as_slice(),
            self.sample.as_slice(),
            self.reference.as_slice(),
            self.bias.as_slice(),
            self.lod.as_slice(),
            self.min_lod.as_slice(),
            &self.offset,
            &self.gradient_x,
            &self.gradient_y,
            &self.data,
        ];
        let shape = parts.iter().rev().fold(0, |shape, part| shape << 2 | part.len() as u32);
        (parts.into_iter().flatten().copied().collect(), shape)
    }

    pub fn unflatten(mut operands: &[Value], mut shape: u32) -> ImageOperands {
        let mut take = || {
            let (part, rest) = operands.split_at((shape & 3) as usize);
            (operands, shape) = (rest, shape >> 2);
            part
        };
        ImageOperands {
            image: take().first().copied(),
            sampler: take().first().copied(),
            coordinates: take().into(),
            layer: take().first().copied(),
            sample: take().first().copied(),
            reference: take().first().copied(),
            bias: take().first().copied(),
            lod: take().first().copied(),
            min_lod: take().first().copied(),
            offset: take().into(),
            gradient_x: take().into(),
            gradient_y: take().into(),
            data: take().into(),
        }
    }
}
