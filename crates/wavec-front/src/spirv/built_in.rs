//! The built-in inputs that are no varyings: system values, and what follows from them.

use super::Translator;
use super::error::{Result, invalid, require, unsupported};
use super::math::bits::one_or_zero;
use super::math::integer::resize;
use super::types::{Class, Scalar};
use spirv::BuiltIn;
use wavec_ir::{
    Builder, Flags, Inst, Op, Sampling, Stage, SystemValue, SystemValueKind as System, Type, Value,
};

/// The system value that a built-in is, its number of components, and the stages that have it (none for all).
fn system_value_of(which: BuiltIn) -> Option<(System, u8, &'static [Stage])> {
    use Stage::*;
    Some(match which {
        BuiltIn::WorkgroupId => (System::WorkgroupId, 3, &[Compute, Task, Mesh]),
        BuiltIn::NumWorkgroups => (System::NumWorkgroups, 3, &[Compute, Task, Mesh]),
        BuiltIn::SubgroupId => (System::SubgroupId, 1, &[Compute, Task, Mesh]),
        BuiltIn::NumSubgroups => (System::NumSubgroups, 1, &[Compute, Task, Mesh]),
        BuiltIn::SubgroupSize => (System::SubgroupSize, 1, &[]),
        BuiltIn::ViewIndex => (System::ViewIndex, 1, &[]),
        BuiltIn::VertexIndex | BuiltIn::VertexId => (System::VertexIndex, 1, &[Vertex]),
        BuiltIn::InstanceIndex | BuiltIn::InstanceId => (System::InstanceIndex, 1, &[Vertex]),
        BuiltIn::BaseVertex => (System::BaseVertex, 1, &[Vertex]),
        BuiltIn::BaseInstance => (System::BaseInstance, 1, &[Vertex]),
        BuiltIn::DrawIndex => (System::DrawIndex, 1, &[Vertex, Task, Mesh]),
        BuiltIn::FragCoord => (System::FragCoord, 4, &[Fragment]),
        BuiltIn::FrontFacing => (System::FrontFacing, 1, &[Fragment]),
        BuiltIn::HelperInvocation => (System::HelperAtStart, 1, &[Fragment]),
        BuiltIn::SampleId => (System::SampleId, 1, &[Fragment]),
        BuiltIn::SamplePosition => (System::SamplePosition, 2, &[Fragment]),
        BuiltIn::SampleMask => (System::SampleMask, 1, &[Fragment]),
        BuiltIn::ShadingRateKHR => (System::ShadingRate, 1, &[Fragment]),
        BuiltIn::FullyCoveredEXT => (System::FullyCovered, 1, &[Fragment]),
        BuiltIn::BaryCoordKHR => (System::Barycentric, 3, &[Fragment]),
        BuiltIn::BaryCoordNoPerspKHR => (System::BarycentricNoPerspective, 3, &[Fragment]),
        BuiltIn::InvocationId => (System::InvocationId, 1, &[TessellationControl, Geometry]),
        BuiltIn::PrimitiveId => {
            (System::PrimitiveId, 1, &[TessellationControl, TessellationEvaluation, Geometry])
        }
        BuiltIn::TessCoord => (System::TessCoord, 3, &[TessellationEvaluation]),
        BuiltIn::PatchVertices => {
            (System::PatchVertices, 1, &[TessellationControl, TessellationEvaluation])
        }
        _ => return None,
    })
}

/// AMD's barycentrics are the last two weights of these, taken at this place.
fn weights_of(which: BuiltIn) -> Option<(BuiltIn, Sampling)> {
    use BuiltIn::*;
    Some(match which {
        BaryCoordSmoothAMD => (BaryCoordKHR, Sampling::Center),
        BaryCoordSmoothCentroidAMD => (BaryCoordKHR, Sampling::Centroid),
        BaryCoordSmoothSampleAMD => (BaryCoordKHR, Sampling::Sample),
        BaryCoordNoPerspAMD => (BaryCoordNoPerspKHR, Sampling::Center),
        BaryCoordNoPerspCentroidAMD => (BaryCoordNoPerspKHR, Sampling::Centroid),
        BaryCoordNoPerspSampleAMD => (BaryCoordNoPerspKHR, Sampling::Sample),
        _ => return None,
    })
}

/// A built-in in the type of its variable. HLSL takes a truth as an integer, and any width.
pub(super) fn as_declared(
    b: &mut Builder,
    which: BuiltIn,
    value: Value,
    declared: Scalar,
) -> Result<Value> {
    use BuiltIn::*;
    let is_float = matches!(
        which,
        FragCoord
            | SamplePosition
            | TessCoord
            | BaryCoordKHR
            | BaryCoordNoPerspKHR
            | BaryCoordPullModelAMD
    ) || weights_of(which).is_some()
        || super::ray_stage::property_of(which).is_some_and(|(_, is_float)| is_float);
    Ok(match (b.ty(value), declared.class) {
        (Type::BOOL, Class::Bool) => value,
        (Type::BOOL, Class::Int) => {
            let number = one_or_zero(b, value);
            resize(b, number, Scalar::I32, declared, false)
        }
        (Type::B32, Class::Float) if is_float && declared == Scalar::F32 => value,
        (Type::B32, Class::Float) if is_float => b.convert(Op::FToF, declared.ir(), value),
        (Type::B64, Class::Int) => value,
        (Type::B32, Class::Int) if !is_float => resize(b, value, Scalar::I32, declared, false),
        _ => return Err(invalid(format_args!("the built-in {which:?} has the wrong type"))),
    })
}

impl Translator<'_> {
    pub(super) fn is_helper(&mut self) -> Result<Value> {
        require(self.interface.stage == Stage::Fragment, "only fragment shaders have helpers")?;
        Ok(self.b.emit(Inst::new(Op::IsHelper, Type::BOOL, &[])))
    }

    pub(super) fn subgroup_size(&self) -> Option<u32> {
        let index = usize::from(!self.interface.prefers_small_waves());
        self.interface.subgroup_size.or(self.request.subgroup_sizes.map(|sizes| sizes[index]))
    }

    pub(super) fn system_value(&mut self, kind: System, component: u8) -> Value {
        if let (System::SubgroupSize | System::NumSubgroups, Some(lanes)) =
            (kind, self.subgroup_size())
        {
            return self.b.u32(if kind == System::SubgroupSize {
                lanes
            } else {
                self.interface.invocations().div_ceil(lanes)
            });
        }
        let value = SystemValue { kind, component, sampling: Sampling::Center };
        self.b.emit(Inst::new(Op::LoadSystemValue, Type::B32, &[]).with_imm(value))
    }

    pub(super) fn built_in(
        &mut self,
        which: BuiltIn,
        component: u8,
        sampling: Sampling,
        scalar: Scalar,
    ) -> Result<Value> {
        let stage = self.interface.stage;
        if stage.is_for_rays()
            && let Some(value) = self.ray_built_in(which, component.into())?
        {
            return Ok(value);
        }
        let size = self.interface.workgroup_size.get(usize::from(component)).copied();
        Ok(match (which, size.filter(|_| self.has_workgroups())) {
            (BuiltIn::WorkgroupSize, Some(size)) => self.b.u32(size),
            (BuiltIn::LocalInvocationId, Some(_)) => self.local_id(component),
            (BuiltIn::LocalInvocationIndex, Some(_)) if self.entry.square_quads => {
                (0..3).rev().fold(self.b.u32(0), |outer, axis| {
                    let size = self.interface.workgroup_size[usize::from(axis)];
                    let (outer, own) =
                        (self.b.int_op_by(Op::IMul, outer, size.into()), self.local_id(axis));
                    self.b.iadd(outer, own)
                })
            }
            (BuiltIn::LocalInvocationIndex, Some(_)) => {
                self.system_value(System::LocalInvocationIndex, 0)
            }
            (BuiltIn::GlobalInvocationId, Some(size)) => {
                let group = self.system_value(System::WorkgroupId, component);
                let first = self.b.int_op_by(Op::IMul, group, size.into());
                let sum = Inst::new(Op::IAdd, Type::B32, &[first, self.local_id(component)]);
                self.b.emit(sum.with_flags(Flags::NO_WRAP))
            }
            (BuiltIn::VertexId | BuiltIn::InstanceId, _) if self.request.opengl.is_none() => {
                return Err(invalid(format_args!("the built-in {which:?} needs the OpenGL ABI")));
            }
            _ if let Some((weights, sampling)) = weights_of(which) => {
                self.interface.runs_per_sample |= sampling == Sampling::Sample;
                self.built_in(weights, component + 1, sampling, scalar)?
            }
            // I / W, J / W and 1 / W.
            (BuiltIn::BaryCoordPullModelAMD, _) => {
                let inverse = self.built_in(BuiltIn::FragCoord, 3, sampling, scalar)?;
                if component == 2 {
                    return Ok(inverse);
                }
                let weight =
                    self.built_in(BuiltIn::BaryCoordSmoothAMD, component, sampling, scalar)?;
                self.b.fmul(weight, inverse)
            }
            // No AMD GPU has density maps, so the density is 1 everywhere.
            (BuiltIn::FragSizeEXT | BuiltIn::FragInvocationCountEXT, _)
                if stage == Stage::Fragment =>
            {
                self.b.u32(1)
            }
            (BuiltIn::DeviceIndex, _) => self.b.u32(0),
            (BuiltIn::SubgroupLocalInvocationId, _) => self.lane_id(),
            (
                BuiltIn::SubgroupEqMask
                | BuiltIn::SubgroupGeMask
                | BuiltIn::SubgroupGtMask
                | BuiltIn::SubgroupLeMask
                | BuiltIn::SubgroupLtMask,
                _,
            ) => {
                let mask = self.lane_mask(which);
                match component {
                    _ if scalar.bits == 64 => mask,
                    0 | 1 => self.b.extract(mask, component.into()),
                    _ => self.b.u32(0),
                }
            }
            _ => {
                let Some((kind, components, _)) = system_value_of(which)
                    .filter(|known| known.2.is_empty() || known.2.contains(&stage))
                else {
                    return Err(unsupported(format_args!(
                        "the built-in {which:?} in the {stage:?} stage"
                    )));
                };
                require(component < components, "a built-in has the wrong type")?;
                self.interface.uses_subgroups |= matches!(
                    kind,
                    System::SubgroupId | System::NumSubgroups | System::SubgroupSize
                );
                if matches!(kind, System::NumSubgroups | System::SubgroupSize) {
                    return Ok(self.system_value(kind, 0));
                }
                self.interface.runs_per_sample |=
                    matches!(kind, System::SampleId | System::SamplePosition);
                let is_bool = matches!(
                    kind,
                    System::FrontFacing | System::HelperAtStart | System::FullyCovered
                );
                let interpolated =
                    matches!(kind, System::Barycentric | System::BarycentricNoPerspective);
                let sampling = if interpolated { sampling } else { Sampling::Center };
                let inst = Inst::new(
                    Op::LoadSystemValue,
                    if is_bool { Type::BOOL } else { Type::B32 },
                    &[],
                );
                let value = self.b.emit(inst.with_imm(SystemValue { kind, component, sampling }));
                let patch_size = self.interface.primitives.output_vertices;
                if (kind, stage) == (System::InvocationId, Stage::TessellationControl) {
                    self.b.assume_at_most(value, patch_size.wrapping_sub(1));
                }
                value
            }
        })
    }

    fn local_id(&mut self, axis: u8) -> Value {
        let [width, height, _] = self.interface.workgroup_size;
        if self.interface.workgroup_size[usize::from(axis)] == 1 {
            return self.b.u32(0);
        }
        if !self.entry.square_quads || axis == 2 {
            return self.system_value(System::LocalInvocationId, axis);
        }
        // Each four lanes take the next square of the layer.
        let index = self.system_value(System::LocalInvocationIndex, 0);
        let b = &mut *self.b;
        let in_layer = b.int_op_by(Op::URem, index, (width * height).into());
        let quad = b.int_op_by(Op::UShr, in_layer, 2);
        let square =
            b.int_op_by(if axis == 0 { Op::URem } else { Op::UDiv }, quad, (width / 2).into());
        let (corner, within) =
            (b.int_op_by(Op::Shl, square, 1), b.bit_field(index, axis.into(), 1, false));
        b.or(corner, within)
    }
}
