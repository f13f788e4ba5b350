//! The inputs of a fragment shader: interpolation and system values.

use wavec_abi::Parameter;
use wavec_ir::{
    Attribute, Builder, Compare, Derivative, Inst, Interpolation, Io, Op, Rebuild, Sampling,
    Semantic, SystemValue, SystemValueKind as Kind, Type, Value,
};
use wavec_isa::registers::{spi_ps_input_ena::*, *};
use wavec_isa::{Feature, Quirk, WaveSize};

use super::narrow_input;
use crate::Result;
use crate::hardware_stage::SystemSgpr;
use crate::link::{SlotKind, Source, slot_kind};
use crate::lowering::Lowering;

/// The value of `SPI_BARYC_CNTL.POS_FLOAT_LOCATION` that puts the position at the sample.
const POSITION_AT_SAMPLE: u32 = 2;

/// Vulkan's standard sample locations, in sixteenths of a pixel: X and Y, a nibble for each sample.
fn sample_locations(samples: u32) -> [u32; 2] {
    match samples {
        2 => [0x4c, 0x4c],
        4 => [0xa2e6, 0xea62],
        8 => [0xfb13_5d79, 0x1f7d_39b5],
        _ => [8, 8],
    }
}

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn pixel_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        self.linkage.place_inputs(&self.survey.inputs)?;
        if self.linkage.slots.iter().any(|slot| slot.kind == SlotKind::PerPrimitive) {
            self.require(Feature::PrimitiveAttributes, "per-primitive pixel inputs")?;
        }
        if self.interface.post_depth_coverage {
            self.require(Feature::PostDepthCoverage, "post-depth coverage")?;
        }
        if self.survey.facts.reads(Kind::HelperAtStart) {
            self.values.prologue.is_helper =
                Some(r.b.emit(Inst::new(Op::IsHelper, Type::BOOL, &[])));
        }
        if self.survey.facts.reads_depth
            && self.state.coarse_shading == Some(true)
            && self.has_quirk(Quirk::CoarseDepthOffCentre)
        {
            self.values.prologue.depth = Some(self.centered_depth(r.b));
        }
        for linear in [false, true] {
            if self.survey.facts.interpolates_elsewhere[usize::from(linear)] {
                // Under perspective I and J are not planes, but I/W, J/W and 1/W are.
                let (field, count) =
                    if linear { (LINEAR_CENTER_ENA, 2) } else { (PERSP_PULL_MODEL_ENA, 3) };
                for component in 0..count {
                    let center = self.arguments.pixel_vgpr(r.b, field, component);
                    let [x, y] = [Derivative::FineX, Derivative::FineY].map(|along| {
                        r.b.emit(Inst::new(Op::Derivative, Type::B32, &[center]).with_imm(along))
                    });
                    self.values.prologue.planes[usize::from(linear)].push([center, x, y]);
                }
            }
        }
        self.load_repeated_inputs(r);
        self.body(r)?;
        if self.interface.interlock.is_some() {
            self.finish_interlock(r);
        }
        match self.linkage.surroundings {
            Some(around) if around.has_epilog => self.leave_pixel(r.b),
            _ => self.export_pixel(r.b, false)?,
        }
        self.set_input_registers();
        Ok(self.target.wave_size.lanes())
    }

    /// An input that several branches read is loaded before them all, and later sinks to where the
    /// first of them begins.
    fn load_repeated_inputs(&mut self, r: &mut Rebuild) {
        let inputs = &self.survey.inputs;
        let is_repeated = |at: usize| inputs[..at].contains(&inputs[at]);
        if !(0..inputs.len()).any(is_repeated) {
            return;
        }
        let mut seen = Vec::with_capacity(inputs.len());
        for at in r.source.values() {
            let inst = &r.source[at];
            if inst.op != Op::LoadInput || !r.uses().is_live(at) {
                continue;
            }
            if seen.contains(&inst.imm) {
                r.b.position = r.source[at].position;
                self.pixel_input(r, at);
            } else {
                seen.push(inst.imm);
            }
        }
    }

    pub fn is_per_sample(&self) -> bool {
        self.state.sample_shading || self.survey.facts.per_sample
    }

    pub fn pixel_input(&mut self, r: &mut Rebuild, old: Value) -> Value {
        let inst = &r.source[old];
        let io = Io::from(inst.imm);
        if io.semantic == Semantic::Layer {
            return self.layer(r.b);
        }
        if io.semantic == Semantic::Barycentric {
            let barycentrics = self.barycentrics_of(r, old);
            return self.vertex_weight(r.b, barycentrics, io.component);
        }
        let attribute = match self.linkage.source(io) {
            Source::Channel { slot, channel } => {
                Attribute { index: slot, channel, vertex: io.vertex, ..Attribute::default() }
            }
            Source::Constant(bits) => {
                let constant = r.b.u32(bits);
                return narrow_input(r.b, io, constant);
            }
        };
        let primitive = self.arguments.sgpr(r.b, SystemSgpr::PrimitiveMask);
        let load = if slot_kind(io).varies() && !self.linkage.is_flat(io) {
            let [i, j] = self.barycentrics_of(r, old);
            Inst::new(Op::Interpolate, Type::B32, &[i, j, primitive])
        } else {
            Inst::new(Op::LoadAttribute, Type::B32, &[primitive])
        };
        let value = r.b.emit(load.with_imm(attribute));
        narrow_input(r.b, io, value)
    }

    /// The hardware's I and J at the place where an input is read.
    fn barycentrics_of(&mut self, r: &mut Rebuild, old: Value) -> [Value; 2] {
        let inst = &r.source[old];
        let io = Io::from(inst.imm);
        let linear = io.interpolation == Interpolation::NoPerspective;
        let offset = match inst.op {
            Op::InterpolateAtOffset => [r.get(inst.args[0]), r.get(inst.args[1])],
            Op::InterpolateAtSample => {
                let sample = r.get(inst.args[0]);
                self.sample_offset(r.b, sample)
            }
            _ => return self.barycentrics(r.b, linear, io.sampling),
        };
        self.barycentrics_at(r.b, linear, offset)
    }

    fn barycentrics(&mut self, b: &mut Builder, linear: bool, sampling: Sampling) -> [Value; 2] {
        let fields = match sampling {
            Sampling::Center => [PERSP_CENTER_ENA, LINEAR_CENTER_ENA],
            Sampling::Centroid => [PERSP_CENTROID_ENA, LINEAR_CENTROID_ENA],
            Sampling::Sample => [PERSP_SAMPLE_ENA, LINEAR_SAMPLE_ENA],
        };
        let field = fields[usize::from(linear)];
        let weights = [0, 1].map(|component| self.arguments.pixel_vgpr(b, field, component));
        let facts = &self.survey.facts;
        let has_center = facts.interpolates_at_center[usize::from(linear)]
            || linear && facts.interpolates_elsewhere[1];
        if sampling != Sampling::Centroid
            || !has_center
            || !self.has_quirk(Quirk::CentroidSkippedWhenCovered)
        {
            return weights;
        }
        let center = self.barycentrics(b, linear, Sampling::Center);
        let (primitive, zero) = (self.arguments.sgpr(b, SystemSgpr::PrimitiveMask), b.u32(0));
        let is_covered = b.icmp(Compare::LT.signed(), primitive, zero);
        [0, 1].map(|component| b.select(is_covered, center[component], weights[component]))
    }

    /// The depth at the centre of a fragment, under [`Quirk::CoarseDepthOffCentre`].
    fn centered_depth(&mut self, b: &mut Builder) -> Value {
        let depth = self.arguments.pixel_vgpr(b, POS_Z_FLOAT_ENA, 0);
        let slope = Inst::new(Op::Derivative, Type::B32, &[depth]).with_imm(Derivative::FineX);
        let operands = [b.emit(slope), b.f32(0.0625), depth];
        let centered = b.float_op(Op::FFma, &operands);
        let (rate, two_wide) = (self.ancillary(b, 2, 2), b.u32(1));
        let is_coarse = b.icmp(Compare::EQ, rate, two_wide);
        b.select(is_coarse, centered, depth)
    }

    fn barycentrics_at(&self, b: &mut Builder, linear: bool, [x, y]: [Value; 2]) -> [Value; 2] {
        let at_offset = |b: &mut Builder, plane: usize| {
            let [center, slope_x, slope_y] =
                self.values.prologue.planes[usize::from(linear)][plane];
            let moved = b.float_op(Op::FFma, &[slope_x, x, center]);
            b.float_op(Op::FFma, &[slope_y, y, moved])
        };
        let weights = [at_offset(b, 0), at_offset(b, 1)];
        if linear {
            return weights;
        }
        let inverse_w = at_offset(b, 2);
        let w = b.float_op(Op::FRcp, &[inverse_w]);
        weights.map(|weight| b.fmul(weight, w))
    }

    /// From the centre of the pixel to a sample.
    fn sample_offset(&self, b: &mut Builder, sample: Value) -> [Value; 2] {
        let samples = self.state.samples.unwrap_or(1);
        let sample = b.int_op_by(Op::And, sample, (samples - 1).into());
        let shift = b.int_op_by(Op::Shl, sample, 2);
        sample_locations(samples).map(|nibbles| {
            let operands = [b.u32(nibbles), shift, b.u32(4)];
            let sixteenths = b.int_op(Op::UBfe, &operands);
            let operands = [b.convert(Op::UToF, Type::B32, sixteenths), b.f32(0.0625), b.f32(-0.5)];
            b.float_op(Op::FFma, &operands)
        })
    }

    fn ancillary(&mut self, b: &mut Builder, offset: u32, width: u32) -> Value {
        let ancillary = self.arguments.pixel_vgpr(b, ANCILLARY_ENA, 0);
        b.bit_field(ancillary, offset, width, false)
    }

    pub fn layer(&mut self, b: &mut Builder) -> Value {
        self.ancillary(b, 16, 13)
    }

    /// The integer position along X (0) or Y (1).
    pub fn pixel_coordinate(&mut self, b: &mut Builder, axis: u32) -> Value {
        let position = self.arguments.pixel_vgpr(b, POS_FIXED_PT_ENA, 0);
        b.bit_field(position, 16 * axis, 16, false)
    }

    pub(super) fn pixel_system_value(
        &mut self,
        b: &mut Builder,
        value: SystemValue,
    ) -> Option<Value> {
        let component = usize::from(value.component);
        let position =
            [POS_X_FLOAT_ENA, POS_Y_FLOAT_ENA, POS_Z_FLOAT_ENA, POS_W_FLOAT_ENA][component];
        Some(match value.kind {
            Kind::FragCoord => {
                let coordinate = self.arguments.pixel_vgpr(b, position, 0);
                match component {
                    0 | 1 => self.window_coordinate(b, component, coordinate),
                    2 => self.values.prologue.depth.unwrap_or(coordinate),
                    _ => b.float_op(Op::FRcp, &[coordinate]),
                }
            }
            Kind::FrontFacing => {
                let (sign, zero) = (self.arguments.pixel_vgpr(b, FRONT_FACE_ENA, 0), b.f32(0.0));
                b.fcmp(Compare::GT, sign, zero)
            }
            Kind::HelperAtStart => self.values.prologue.is_helper?,
            Kind::SampleId => self.ancillary(b, 8, 4),
            Kind::SamplePosition => {
                let coordinate = self.arguments.pixel_vgpr(b, position, 0);
                b.float_op(Op::FFract, &[coordinate])
            }
            Kind::SampleMask if self.is_per_sample() => {
                let coverage = self.arguments.pixel_vgpr(b, SAMPLE_COVERAGE_ENA, 0);
                let (one, sample) = (b.u32(1), self.ancillary(b, 8, 4));
                let own = b.shl(one, sample);
                b.and(coverage, own)
            }
            Kind::SampleMask => self.arguments.pixel_vgpr(b, SAMPLE_COVERAGE_ENA, 0),
            Kind::FullyCovered => {
                let (coverage, zero) =
                    (self.arguments.pixel_vgpr(b, SAMPLE_COVERAGE_ENA, 0), b.u32(0));
                b.icmp(Compare::NE, coverage, zero)
            }
            Kind::ShadingRate if !self.has(Feature::VariableRateShading) => b.u32(0),
            // The hardware coarsens by at most 2: X in bit 2, where Vulkan has it too, Y in bit 4.
            Kind::ShadingRate => {
                let ancillary = self.arguments.pixel_vgpr(b, ANCILLARY_ENA, 0);
                let (x, y) = (b.int_op_by(Op::And, ancillary, 4), self.ancillary(b, 4, 1));
                b.or(x, y)
            }
            Kind::Barycentric | Kind::BarycentricNoPerspective => {
                let linear = value.kind == Kind::BarycentricNoPerspective;
                let barycentrics = self.barycentrics(b, linear, value.sampling);
                self.vertex_weight(b, barycentrics, value.component)
            }
            _ => return None,
        })
    }

    /// The hardware's X (0) or Y (1) as the shader counts it.
    fn window_coordinate(&mut self, b: &mut Builder, axis: usize, mut coordinate: Value) -> Value {
        if axis == 1 && self.interface.mirrored_origin {
            let rows = self.parameter(b, Parameter::FramebufferHeight);
            let height = b.convert(Op::UToF, Type::B32, rows);
            coordinate = b.fsub(height, coordinate);
        }
        if self.interface.integer_pixel_centers {
            let half = b.f32(0.5);
            coordinate = b.fsub(coordinate, half);
        }
        coordinate
    }

    /// A barycentric coordinate, in the API's order of the vertices or else in the hardware's.
    fn vertex_weight(&mut self, b: &mut Builder, [i, j]: [Value; 2], component: u8) -> Value {
        let (zero, one, sum) = (b.f32(0.0), b.f32(1.0), b.fadd(i, j));
        let rest = b.fsub(one, sum);
        let component = usize::from(component) % 3;
        let weights = [rest, i, j];
        if !self.has(Feature::Barycentrics) {
            return weights[component];
        }
        match self.assume_corners() {
            1 => return [one, zero, zero][component],
            2 => return [rest, sum, zero][component],
            _ => {}
        }
        // The hardware may have rotated the triangle, and says by how much for each quad.
        let lane = b.emit(Inst::new(Op::LaneId, Type::B32, &[]));
        let quad = b.int_op_by(Op::UShr, lane, 2);
        let rotations = self.arguments.sgpr(b, SystemSgpr::ProvokingVertex);
        let operands = [rotations, b.int_op_by(Op::Shl, quad, 1), b.u32(2)];
        let rotation = b.int_op(Op::UBfe, &operands);
        (1..3).fold(weights[component], |weight, steps| {
            let constant = b.u32(steps as u32);
            let is_rotated = b.icmp(Compare::EQ, rotation, constant);
            b.select(is_rotated, weights[(component + steps) % 3], weight)
        })
    }

    fn set_input_registers(&mut self) {
        use spi_ps_input_cntl_0::*;
        let has_ring = self.has(Feature::AttributeRing);
        let id_per_primitive =
            self.has(Feature::PrimitiveAttributes) && self.linkage.allows_ngg(self.target.gpu);
        let id_parameter = self.linkage.primitive_id_parameter(self.target.gpu);
        let of_primitive = self.linkage.primitive_slots();
        for (index, slot) in (0..).zip(&self.linkage.slots) {
            let control = match slot.kind {
                SlotKind::Interpolated => OFFSET.encode(index),
                SlotKind::Flat => OFFSET.encode(index) | FLAT_SHADE.encode(1),
                SlotKind::PerVertex => {
                    OFFSET.encode(index | PIXEL_INPUT_DEFAULT)
                        | FLAT_SHADE.encode(1)
                        | ROTATE_PC_PTR.encode(self.has(Feature::Barycentrics).into())
                }
                SlotKind::PointCoord => {
                    OFFSET.encode(PIXEL_INPUT_DEFAULT) | PT_SPRITE_TEX.encode(1)
                }
                SlotKind::PrimitiveId | SlotKind::PerPrimitive => {
                    OFFSET.encode(id_parameter + index - of_primitive.start as u32)
                        | FLAT_SHADE.encode((!id_per_primitive).into())
                        | PRIM_ATTR.encode(has_ring.into())
                }
            };
            self.registers.set_word(REGISTER.at(index), control);
        }
        // With the ring, each input says for itself whether it is per primitive.
        let per_primitive = of_primitive.len() as u32 * u32::from(id_per_primitive && !has_ring);
        let is_wave32 = self.target.wave_size == WaveSize::Wave32;
        let location = if self.is_per_sample() { POSITION_AT_SAMPLE } else { 0 };
        let registers = &mut self.registers;
        registers
            .set(spi_ps_in_control::NUM_INTERP, self.linkage.slots.len() as u32 - per_primitive);
        registers.set(spi_ps_in_control::NUM_PRIM_INTERP, per_primitive);
        registers.set_flag(spi_ps_in_control::PS_W32_EN, is_wave32);
        registers.set(spi_baryc_cntl::POS_FLOAT_LOCATION, location);
    }
}
