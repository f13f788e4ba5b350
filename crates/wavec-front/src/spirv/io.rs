//! Stage inputs, outputs and built-ins. An input is read where it is used; an output is a variable
//! that is stored at the end.

use super::Translator;
use super::error::{Result, invalid, require, unsupported};
use super::ids::Marks;
use super::pointer::{Pointer, Space};
use super::types::{Class, Kind, Scalar, TypeId};
use super::words::{Id, Instruction};
use spirv::{BuiltIn, Decoration, GlslStd450Op as Glsl};
use wavec_ir::{
    Flags, Inst, Interpolation, Io, NumberKind, Op, Sampling, Semantic, Stage, SystemValue,
    SystemValueKind as System, Type, Value, Var,
};

/// One scalar of the interface.
#[derive(Clone, Copy)]
enum Port {
    /// The first of two components if it has 64 bits.
    Varying(Io, Scalar),
    BuiltIn {
        which: BuiltIn,
        component: u8,
        sampling: Sampling,
        scalar: Scalar,
        volatile: bool,
    },
}

#[derive(Default)]
pub(super) struct Ports {
    inputs: Vec<Port>,
    outputs: Vec<(Port, Var)>,
}

impl Ports {
    pub fn reset(&mut self) {
        self.inputs.clear();
        self.outputs.clear();
    }
}

/// The state of a walk through a variable's type.
#[derive(Clone, Copy)]
struct Cursor {
    marks: Marks,
    built_in: Option<u32>,
    location: Option<u32>,
    /// For a built-in, counts its scalars.
    component: u32,
    vertex: u8,
    second_source: bool,
    /// The variable for the next scalar of an output.
    output: Option<Var>,
}

fn semantic_of(which: BuiltIn, output: bool) -> Option<Semantic> {
    Some(match which {
        BuiltIn::Position if output => Semantic::Position,
        BuiltIn::PointSize if output => Semantic::PointSize,
        BuiltIn::ClipDistance => Semantic::ClipDistance,
        BuiltIn::CullDistance => Semantic::CullDistance,
        BuiltIn::Layer => Semantic::Layer,
        BuiltIn::ViewportIndex => Semantic::ViewportIndex,
        BuiltIn::PrimitiveId => Semantic::PrimitiveId,
        BuiltIn::PointCoord if !output => Semantic::PointCoord,
        BuiltIn::PrimitiveShadingRateKHR if output => Semantic::PrimitiveShadingRate,
        BuiltIn::FragDepth if output => Semantic::FragDepth,
        BuiltIn::FragStencilRefEXT if output => Semantic::FragStencilRef,
        BuiltIn::SampleMask if output => Semantic::SampleMask,
        _ => return None,
    })
}

/// The system value that a built-in is, its number of components, and the stage that has it.
fn system_value_of(which: BuiltIn) -> Option<(System, u8, Option<Stage>)> {
    let [vertex, fragment, compute] = [Stage::Vertex, Stage::Fragment, Stage::Compute].map(Some);
    Some(match which {
        BuiltIn::WorkgroupId => (System::WorkgroupId, 3, compute),
        BuiltIn::NumWorkgroups => (System::NumWorkgroups, 3, compute),
        BuiltIn::SubgroupId => (System::SubgroupId, 1, compute),
        BuiltIn::NumSubgroups => (System::NumSubgroups, 1, compute),
        BuiltIn::SubgroupSize => (System::SubgroupSize, 1, None),
        BuiltIn::ViewIndex => (System::ViewIndex, 1, None),
        BuiltIn::VertexIndex => (System::VertexIndex, 1, vertex),
        BuiltIn::InstanceIndex => (System::InstanceIndex, 1, vertex),
        BuiltIn::BaseVertex => (System::BaseVertex, 1, vertex),
        BuiltIn::BaseInstance => (System::BaseInstance, 1, vertex),
        BuiltIn::DrawIndex => (System::DrawIndex, 1, vertex),
        BuiltIn::FragCoord => (System::FragCoord, 4, fragment),
        BuiltIn::FrontFacing => (System::FrontFacing, 1, fragment),
        BuiltIn::HelperInvocation => (System::HelperAtStart, 1, fragment),
        BuiltIn::SampleId => (System::SampleId, 1, fragment),
        BuiltIn::SamplePosition => (System::SamplePosition, 2, fragment),
        BuiltIn::SampleMask => (System::SampleMask, 1, fragment),
        BuiltIn::ShadingRateKHR => (System::ShadingRate, 1, fragment),
        BuiltIn::FullyCoveredEXT => (System::FullyCovered, 1, fragment),
        BuiltIn::BaryCoordKHR => (System::Barycentric, 3, fragment),
        BuiltIn::BaryCoordNoPerspKHR => (System::BarycentricNoPerspective, 3, fragment),
        _ => return None,
    })
}

/// The component that follows; a 64-bit pair never straddles two locations.
fn upper(io: Io) -> Io {
    Io { component: io.component + 1, ..io }
}

impl Translator<'_> {
    pub(super) fn declare_port(
        &mut self,
        id: Id,
        ty: TypeId,
        output: bool,
        initializer: Option<Id>,
    ) -> Result<Pointer> {
        self.admit(ty)?;
        let pointer = if output {
            Pointer::new(Space::Registers, ty, self.declare_registers(ty)?.0)
        } else {
            Pointer::new(Space::Input, ty, self.ports.inputs.len() as u32)
        };
        let decoration = |kind: Decoration| self.ids.decoration(id, kind);
        let mut cursor = Cursor {
            marks: self.ids.marks(id),
            built_in: decoration(Decoration::BuiltIn),
            location: decoration(Decoration::Location),
            component: decoration(Decoration::Component).unwrap_or(0),
            vertex: 0,
            second_source: decoration(Decoration::Index) == Some(1),
            output: output.then_some(Var(pointer.object)),
        };
        let info = self.ids.types[ty];
        if cursor.marks.has(Decoration::PerVertexKHR) {
            require(
                !output && info.kind == Kind::Array && info.length <= 3,
                "PerVertexKHR needs an input array of up to 3",
            )?;
            for vertex in 0..info.length as u8 {
                self.add_ports(info.element, &mut Cursor { vertex, ..cursor })?;
            }
        } else {
            self.add_ports(ty, &mut cursor)?;
        }
        if let Some(value) = initializer {
            self.store_id(&pointer, value)?;
        }
        Ok(pointer)
    }

    fn add_ports(&mut self, ty: TypeId, cursor: &mut Cursor) -> Result<()> {
        let info = &self.ids.types[ty];
        let (length, element) = (info.length, info.element);
        match info.kind {
            Kind::Struct => (0..length as usize).try_for_each(|index| {
                let member = self.ids.types.members(ty)[index];
                let mut inner = Cursor {
                    marks: cursor.marks.with(member.marks),
                    built_in: member.built_in,
                    location: member.location.or(cursor.location),
                    component: member.component.unwrap_or(0),
                    ..*cursor
                };
                self.add_ports(member.ty, &mut inner)?;
                (cursor.location, cursor.output) = (inner.location, inner.output);
                Ok(())
            }),
            Kind::Array | Kind::Matrix => {
                (0..length).try_for_each(|_| self.add_ports(element, cursor))
            }
            Kind::Scalar | Kind::Vector | Kind::Pointer(_) if info.rows > 0 => {
                self.add_vector(ty, cursor)
            }
            _ => Err(invalid("an input or output cannot have this type")),
        }
    }

    fn add_vector(&mut self, ty: TypeId, cursor: &mut Cursor) -> Result<()> {
        let info = &self.ids.types[ty];
        let (scalar, rows, marks) = (info.scalar, u32::from(info.rows), cursor.marks);
        let output = cursor.output.is_some();
        let mut io = Io {
            kind: if scalar.bits == 64 { NumberKind::Uint } else { info.number_kind() },
            narrow: scalar.bits < 32,
            vertex: cursor.vertex,
            second_source: cursor.second_source,
            ..Io::default()
        };
        if self.interface.stage == Stage::Fragment && !output {
            io.interpolation = match () {
                _ if marks.has(Decoration::PerVertexKHR) => Interpolation::PerVertex,
                _ if marks.has(Decoration::Flat) || io.kind != NumberKind::Float => {
                    Interpolation::Flat
                }
                _ if marks.has(Decoration::NoPerspective) => Interpolation::NoPerspective,
                _ => Interpolation::Smooth,
            };
            io.sampling = match io.interpolation {
                Interpolation::Flat | Interpolation::PerVertex => Sampling::Center,
                _ if marks.has(Decoration::Sample) => Sampling::Sample,
                _ if marks.has(Decoration::Centroid) => Sampling::Centroid,
                _ => Sampling::Center,
            };
        }
        if marks.has(Decoration::Invariant) && output {
            self.entry.float_flags |= Flags::EXACT;
        }
        let width = if scalar.bits == 64 { 2 } else { 1 };
        for row in 0..rows {
            let port = match cursor.built_in {
                Some(number) => self.built_in_port(number, io, scalar, cursor)?,
                None => {
                    require(scalar.class != Class::Bool, "a varying cannot be a boolean")?;
                    let first = cursor
                        .location
                        .ok_or_else(|| invalid("an input or output has no Location"))?;
                    let component = cursor.component.saturating_add(row * width);
                    let fits = component % width == 0 && component < 4 * width;
                    require(fits, "a Component does not fit its location")?;
                    let location = first.saturating_add(component / 4);
                    require(location < 128, "a Location exceeds 127")?;
                    Port::Varying(
                        Io { location: location as u8, component: component as u8 % 4, ..io },
                        scalar,
                    )
                }
            };
            self.add_port(port, cursor);
        }
        if cursor.built_in.is_none() {
            cursor.location = cursor.location.map(|location| location + (rows * width).div_ceil(4));
        }
        Ok(())
    }

    fn built_in_port(
        &mut self,
        number: u32,
        io: Io,
        scalar: Scalar,
        cursor: &mut Cursor,
    ) -> Result<Port> {
        let which = BuiltIn::from_u32(number)
            .ok_or_else(|| unsupported(format_args!("built-in {number}")))?;
        let component = cursor.component;
        cursor.component = component.saturating_add(1);
        require(component < 8, "a built-in has more than 8 components")?;
        let component = component as u8;
        self.interface.declares_view_index |= which == BuiltIn::ViewIndex;
        // From SPIR-V 1.6 on, the built-in reflects demotion.
        let volatile = cursor.marks.has(Decoration::Volatile) || self.words[1] >= 0x1_0600;
        let Some(semantic) = semantic_of(which, cursor.output.is_some()) else {
            return Ok(Port::BuiltIn { which, component, sampling: io.sampling, scalar, volatile });
        };
        let components = match semantic {
            Semantic::ClipDistance | Semantic::CullDistance => 8,
            Semantic::Position => 4,
            Semantic::PointCoord => 2,
            _ => 1,
        };
        let fits = component < components && scalar.bits == 32 && scalar != Scalar::BOOL;
        require(fits, "a built-in has the wrong type")?;
        Ok(Port::Varying(Io { semantic, component, ..io }, scalar))
    }

    fn add_port(&mut self, port: Port, cursor: &mut Cursor) {
        let declared = match &mut cursor.output {
            Some(var) => {
                self.ports.outputs.push((port, *var));
                var.0 += 1;
                &mut self.interface.outputs
            }
            None => {
                self.ports.inputs.push(port);
                &mut self.interface.inputs
            }
        };
        if let Port::Varying(io, scalar) = port {
            declared.push(io);
            declared.extend((scalar.bits == 64).then(|| upper(io)));
        }
    }

    pub(super) fn store_outputs(&mut self) -> Result<()> {
        for index in 0..self.ports.outputs.len() {
            let (port, var) = self.ports.outputs[index];
            let value = self.read_register(var)?;
            if self.b.function[value].op == Op::Undef {
                continue;
            }
            let mut store = |io: Io, part: Option<usize>| {
                let data = part.map_or(value, |dword| self.b.extract(value, dword));
                self.b.emit(Inst::new(Op::StoreOutput, Type::VOID, &[data]).with_imm(io));
            };
            match port {
                Port::Varying(io, Scalar { bits: 64, .. }) => {
                    store(io, Some(0));
                    store(upper(io), Some(1));
                }
                Port::Varying(io, _) => store(io, None),
                Port::BuiltIn { which, .. } => {
                    return Err(unsupported(format_args!("the built-in output {which:?}")));
                }
            }
        }
        Ok(())
    }

    pub(super) fn read_input(&mut self, input: u32, volatile_load: bool) -> Result<Value> {
        let mut load =
            |io: Io, ty: Type| self.b.emit(Inst::new(Op::LoadInput, ty, &[]).with_imm(io));
        match self.ports.inputs[input as usize] {
            Port::Varying(..) if self.interface.stage == Stage::Compute => {
                Err(invalid("a compute shader has no varyings"))
            }
            Port::Varying(io, Scalar { bits: 64, .. }) => {
                let (low, high) = (load(io, Type::B32), load(upper(io), Type::B32));
                Ok(self.b.pack64(low, high))
            }
            Port::Varying(io, scalar) => Ok(load(io, scalar.ir())),
            Port::BuiltIn { which, component, sampling, scalar, volatile } => {
                let value = match which {
                    BuiltIn::HelperInvocation if volatile || volatile_load => self.is_helper()?,
                    _ => self.built_in(which, component, sampling, scalar)?,
                };
                require(self.b.ty(value) == scalar.ir(), "a built-in has the wrong type")?;
                Ok(value)
            }
        }
    }

    pub(super) fn is_helper(&mut self) -> Result<Value> {
        require(self.interface.stage == Stage::Fragment, "only fragment shaders have helpers")?;
        Ok(self.b.emit(Inst::new(Op::IsHelper, Type::BOOL, &[])))
    }

    pub(super) fn system_value(&mut self, kind: System, component: u8) -> Value {
        if let (System::SubgroupSize | System::NumSubgroups, Some(sizes)) =
            (kind, self.request.subgroup_sizes)
        {
            let invocations =
                self.interface.workgroup_size.into_iter().fold(1, u32::saturating_mul);
            let lanes =
                sizes[usize::from(self.interface.stage != Stage::Compute || invocations > 32)];
            return self.b.u32(if kind == System::SubgroupSize {
                lanes
            } else {
                invocations.div_ceil(lanes)
            });
        }
        let value = SystemValue { kind, component, sampling: Sampling::Center };
        self.b.emit(Inst::new(Op::LoadSystemValue, Type::B32, &[]).with_imm(value))
    }

    fn built_in(
        &mut self,
        which: BuiltIn,
        component: u8,
        sampling: Sampling,
        scalar: Scalar,
    ) -> Result<Value> {
        let stage = self.interface.stage;
        let size = self.interface.workgroup_size.get(usize::from(component)).copied();
        Ok(match (which, size.filter(|_| stage == Stage::Compute)) {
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
                let Some((kind, components, _)) =
                    system_value_of(which).filter(|known| known.2.is_none_or(|own| own == stage))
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
                self.b.emit(inst.with_imm(SystemValue { kind, component, sampling }))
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

    pub(super) fn interpolate_at(&mut self, op: Glsl, inst: Instruction) -> Result<()> {
        let [ty, id, _, _, pointer] = inst.first()?;
        let (ty, pointer) = (self.ids.ty(ty)?, self.pointer(pointer)?);
        let is_input = pointer.space == Space::Input && self.interface.stage == Stage::Fragment;
        require(is_input, "only a fragment shader's input can be interpolated")?;
        self.ids.types.require_alike(ty, pointer.ty)?;
        let (operation, at) = match op {
            Glsl::InterpolateAtSample => {
                (Op::InterpolateAtSample, self.words_of(inst.word(5)?, 1)?)
            }
            Glsl::InterpolateAtOffset => {
                (Op::InterpolateAtOffset, self.words_of(inst.word(5)?, 2)?)
            }
            _ => (Op::LoadInput, Default::default()),
        };
        let sampling =
            if operation == Op::LoadInput { Sampling::Centroid } else { Sampling::Center };
        let start = self.ids.end();
        self.choose(&pointer, |this, input| match this.ports.inputs[input as usize] {
            Port::Varying(io, scalar) if io.interpolation <= Interpolation::NoPerspective => {
                Ok(this
                    .b
                    .emit(Inst::new(operation, scalar.ir(), &at).with_imm(Io { sampling, ..io })))
            }
            Port::Varying(..) => this.read_input(input, false),
            Port::BuiltIn { which, component, scalar, .. } if operation == Op::LoadInput => {
                this.built_in(which, component, sampling, scalar)
            }
            Port::BuiltIn { which, .. } => Err(unsupported(format_args!("{op:?} of {which:?}"))),
        })?;
        self.ids.finish(id, ty, start)
    }
}
