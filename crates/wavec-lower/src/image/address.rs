//! The address operands of an image instruction, in the hardware's order: offset, bias,
//! reference, gradients, coordinates, layer, and last the sample, the level or the lowest level.

use smallvec::SmallVec;
use wavec_ir::{Builder, Dim, Flags, ImageAction, ImageInfo, Op, Stage, Value};
use wavec_isa::{Dim as HardwareDim, ImageParts, Quirk};

use super::{Operation, cube};
use crate::lowering::Lowering;
use crate::{ErrorKind, Result};

pub struct Address {
    pub dwords: SmallVec<[Value; 13]>,
    pub parts: ImageParts,
    pub dim: HardwareDim,
    /// Where the coordinates start among the dwords.
    pub coordinates: usize,
}

impl Address {
    fn add(&mut self, part: ImageParts, value: Option<Value>) {
        self.parts.set(part, value.is_some());
        self.dwords.extend(value);
    }
}

fn hardware_dim(info: ImageInfo, samples: bool) -> HardwareDim {
    // The level of detail does not depend on the layer, and is asked for without one.
    let arrayed = info.arrayed && info.action != ImageAction::QueryLod || info.dim == Dim::Subpass;
    match (info.dim, arrayed, info.multisampled) {
        (Dim::D1 | Dim::Buffer, false, _) => HardwareDim::D1,
        (Dim::D1 | Dim::Buffer, true, _) => HardwareDim::D1Array,
        (Dim::D3, ..) => HardwareDim::D3,
        (Dim::Cube, ..) if samples => HardwareDim::Cube,
        (Dim::Cube, ..) | (_, true, false) => HardwareDim::D2Array,
        (_, false, false) => HardwareDim::D2,
        (_, false, true) => HardwareDim::D2Msaa,
        (_, true, true) => HardwareDim::D2MsaaArray,
    }
}

impl Lowering<'_> {
    pub(super) fn image_address(
        &mut self,
        b: &mut Builder,
        operation: &Operation,
    ) -> Result<Address> {
        let mut info = operation.info;
        if info.dim == Dim::Subpass && self.state.framebuffer_is_1d {
            (info.dim, info.arrayed) = (Dim::D1, true);
        }
        let samples = matches!(
            info.action,
            ImageAction::Sample | ImageAction::Gather | ImageAction::QueryLod
        );
        let is_flat_line = info.dim == Dim::D1 && self.has_quirk(Quirk::Image1dIs2d);
        let dim = hardware_dim(
            if is_flat_line { ImageInfo { dim: Dim::D2, ..info } } else { info },
            samples,
        );
        let mut address =
            Address { dwords: SmallVec::new(), parts: ImageParts::empty(), dim, coordinates: 0 };
        if samples {
            self.sampling_address(b, operation, is_flat_line, &mut address)?;
        } else {
            self.texel_address(b, operation, is_flat_line, &mut address)?;
        }
        if address.dwords.is_empty() {
            return Err(
                ErrorKind::InvalidShader.because("an image is accessed without coordinates")
            );
        }
        Ok(address)
    }

    fn texel_address(
        &mut self,
        b: &mut Builder,
        operation: &Operation,
        is_flat_line: bool,
        address: &mut Address,
    ) -> Result<()> {
        let operands = &operation.operands;
        if operation.info.dim == Dim::Subpass {
            if self.interface.stage != Stage::Fragment {
                let message = "only a fragment shader can read an input attachment";
                return Err(ErrorKind::InvalidShader.because(message));
            }
            let place = [self.pixel_coordinate(b, 0), self.pixel_coordinate(b, 1), self.layer(b)];
            address.dwords.extend(place);
            add_offset(b, &mut address.dwords[..2], &operands.coordinates);
            if address.dim == HardwareDim::D1Array {
                address.dwords.remove(1);
            }
        } else {
            address.dwords.extend_from_slice(&operands.coordinates);
            add_offset(b, &mut address.dwords, &operands.offset);
            address.dwords.extend(is_flat_line.then(|| b.u32(0)));
            address.dwords.extend(operands.layer);
        }
        if operation.info.multisampled {
            address.dwords.push(operands.sample.unwrap_or_else(|| b.u32(0)));
        } else {
            address.add(ImageParts::LOD, operands.lod.filter(|&lod| !is_zero(b, lod)));
        }
        Ok(())
    }

    fn sampling_address(
        &self,
        b: &mut Builder,
        operation: &Operation,
        is_flat_line: bool,
        address: &mut Address,
    ) -> Result<()> {
        let (info, operands) = (operation.info, &operation.operands);
        let is_implicit = operation.inst.flags.contains(Flags::NEEDS_QUADS);
        let has_gradients = !operands.gradient_x.is_empty();
        // Without derivatives the level is zero, so a bias or a lowest level is the level itself.
        let (mut lod, mut bias, mut min_lod) = (operands.lod, operands.bias, operands.min_lod);
        let is_explicit = !is_implicit && !has_gradients && info.action != ImageAction::QueryLod;
        if is_explicit {
            let levels = lod.or(bias.take()).into_iter().chain(min_lod.take());
            lod = levels.reduce(|level, lowest| b.fmax(level, lowest));
        }
        let is_float_zero =
            |b: &Builder, value| b.function.constant(value).is_some_and(|bits| bits << 33 == 0);
        lod = lod.filter(|&lod| !is_float_zero(b, lod));
        bias = bias.filter(|&bias| !is_float_zero(b, bias));

        address.add(ImageParts::OFFSET, pack_offset(b, &operands.offset));
        address.add(ImageParts::BIAS, bias);
        address.add(ImageParts::COMPARE, operands.reference);
        address.parts.set(ImageParts::GRADIENTS, has_gradients);

        let rounding = if info.dim == Dim::Cube {
            Quirk::CubeLayerUnrounded
        } else {
            Quirk::ArrayLayerTruncated
        };
        let mut layer = operands.layer.filter(|_| info.action != ImageAction::QueryLod);
        if self.has_quirk(rounding) {
            layer = layer.map(|layer| b.float_op(Op::FRoundEven, &[layer]));
        }
        if info.dim == Dim::Cube {
            if self.has_quirk(Quirk::CubeLayerClampsFace) {
                layer = layer.map(|layer| {
                    let zero = b.f32(0.0);
                    b.fmax(layer, zero)
                });
            }
            let triple = |part: &[Value]| {
                <[Value; 3]>::try_from(part).map_err(|_| {
                    ErrorKind::InvalidShader.because("a cube direction needs three components")
                })
            };
            let face = cube::Face::of(b, triple(&operands.coordinates)?);
            if has_gradients {
                address.dwords.extend(face.gradient(b, triple(&operands.gradient_x)?));
                address.dwords.extend(face.gradient(b, triple(&operands.gradient_y)?));
            }
            address.coordinates = address.dwords.len();
            address.dwords.extend(face.coordinates(b, layer));
        } else {
            for (part, filler) in [
                (&operands.gradient_x, 0.0),
                (&operands.gradient_y, 0.0),
                (&operands.coordinates, 0.5),
            ] {
                address.coordinates = address.dwords.len();
                address.dwords.extend_from_slice(part);
                address.dwords.extend((is_flat_line && !part.is_empty()).then(|| b.f32(filler)));
            }
            address.dwords.extend(layer);
        }
        address.add(ImageParts::LOD, lod);
        address.add(ImageParts::MIN_LOD, min_lod);
        address.parts.set(ImageParts::ZERO_LOD, is_explicit && lod.is_none());
        Ok(())
    }
}

fn is_zero(b: &Builder, value: Value) -> bool {
    b.function.constant(value) == Some(0)
}

fn add_offset(b: &mut Builder, coordinates: &mut [Value], offset: &[Value]) {
    for (coordinate, &offset) in coordinates.iter_mut().zip(offset) {
        *coordinate = b.iadd(*coordinate, offset);
    }
}

/// Six bits for each axis, a byte apart; `None` if all are zero.
fn pack_offset(b: &mut Builder, offset: &[Value]) -> Option<Value> {
    let mut packed = None;
    for (axis, &component) in (0..).zip(offset) {
        if !is_zero(b, component) {
            let field = b.int_op_by(Op::And, component, 0x3f);
            let field = b.int_op_by(Op::Shl, field, 8 * axis);
            packed = Some(packed.map_or(field, |packed| b.or(packed, field)));
        }
    }
    packed
}
