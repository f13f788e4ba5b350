//! Stage inputs and outputs. An input is read where it is used; an output is a variable that is
//! stored at the end, unless it is [arrayed](super::arrayed).

use super::Translator;
use super::built_in::as_declared;
use super::error::{Result, invalid, past_limit, require, unsupported};
use super::marks::Marks;
use super::opengl::Place;
use super::pointer::{Pointer, Space};
use super::refusal::require_capability;
use super::types::{Class, Kind, Scalar, TypeId};
use super::words::{Id, Instruction};
use spirv::{BuiltIn, Capability, Decoration, GlslStd450Op as Glsl};
use wavec_ir::{
    Barrier, Inst, Interpolation, Io, NumberKind, Op, Sampling, Scope, Semantic, Stage, Type,
    Value, Var, limits,
};

/// One scalar of the interface.
#[derive(Clone, Copy)]
pub(super) enum Port {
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
    /// Those that are not in variables, and whether each is an output.
    pub list: Vec<(Port, bool)>,
    variables: Vec<(Port, Var)>,
    /// The variables that are clamped to the range from 0 to 1 when they are stored.
    saturated: Vec<Var>,
}

impl Ports {
    pub fn reset(&mut self) {
        self.list.clear();
        self.variables.clear();
        self.saturated.clear();
    }
}

/// The state of a walk through a variable's type.
#[derive(Clone, Copy)]
struct Cursor {
    marks: Marks,
    built_in: Option<u32>,
    location: Option<u32>,
    /// Instead of a location: the next component, counted through all locations.
    packed: Option<u32>,
    /// For a built-in, counts its scalars.
    component: u32,
    vertex: u8,
    second_source: bool,
    stream: u8,
    output: bool,
    /// For the next scalar, if it is in a variable.
    variable: Option<Var>,
}

fn semantic_of(which: BuiltIn, output: bool, stage: Stage) -> Option<Semantic> {
    Some(match which {
        BuiltIn::Position => Semantic::Position,
        BuiltIn::PointSize => Semantic::PointSize,
        BuiltIn::ClipDistance => Semantic::ClipDistance,
        BuiltIn::CullDistance => Semantic::CullDistance,
        BuiltIn::Layer => Semantic::Layer,
        BuiltIn::ViewportIndex => Semantic::ViewportIndex,
        BuiltIn::PrimitiveId if output || stage == Stage::Fragment => Semantic::PrimitiveId,
        BuiltIn::TessLevelOuter => Semantic::TessLevelOuter,
        BuiltIn::TessLevelInner => Semantic::TessLevelInner,
        BuiltIn::CullPrimitiveEXT if stage == Stage::Mesh => Semantic::CullPrimitive,
        BuiltIn::PrimitivePointIndicesEXT
        | BuiltIn::PrimitiveLineIndicesEXT
        | BuiltIn::PrimitiveTriangleIndicesEXT
            if stage == Stage::Mesh =>
        {
            Semantic::PrimitiveIndices
        }
        BuiltIn::PointCoord if !output => Semantic::PointCoord,
        BuiltIn::PrimitiveShadingRateKHR if output => Semantic::PrimitiveShadingRate,
        BuiltIn::FragDepth if output => Semantic::FragDepth,
        BuiltIn::FragStencilRefEXT if output => Semantic::FragStencilRef,
        BuiltIn::SampleMask if output => Semantic::SampleMask,
        _ => return None,
    })
}

/// The component that follows; a 64-bit pair never straddles two locations.
pub(super) fn upper(io: Io) -> Io {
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
        let space = self.port_space(id, ty, output);
        let whole = ty;
        let ty = if space == Space::Vertices { self.ids.types[ty].element } else { ty };
        self.admit(ty)?;
        let first = if space == Space::Registers {
            self.declare_registers(ty)?.0
        } else {
            self.ports.list.len() as u32
        };
        let pointer = Pointer { base: self.b.u32(0), ..Pointer::new(space, whole, first) };
        let decoration = |kind: Decoration| self.ids.decoration(id, kind);
        let mut cursor = Cursor {
            marks: self.port_marks(id, whole, output),
            built_in: decoration(Decoration::BuiltIn),
            location: decoration(Decoration::Location),
            packed: None,
            component: decoration(Decoration::Component).unwrap_or(0),
            vertex: 0,
            second_source: decoration(Decoration::Index) == Some(1),
            stream: decoration(Decoration::Stream).unwrap_or(0) as u8 & 3,
            output,
            variable: (space == Space::Registers).then_some(Var(first)),
        };
        if let Some(placement) = self.request.opengl {
            match placement.of(id) {
                Some(&Place::Location(location)) => cursor.location = Some(location),
                Some(&Place::Packed(component)) => cursor.packed = Some(component),
                _ => {}
            }
            if placement.saturates(id) && space == Space::Registers {
                self.ports.saturated.extend((first..first + self.ids.types[ty].slots).map(Var));
            }
        }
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
            let first_output = self.interface.outputs.len();
            self.add_ports(ty, &mut cursor)?;
            if self.entry.captures && space == Space::Registers {
                self.declare_captures(id, ty, first_output)?;
            }
        }
        if let Some(value) = initializer {
            self.store_id(&pointer, value)?;
            if space != Space::Registers {
                // Every invocation initialises the shared output, and none may write it before all have.
                let barrier = Barrier {
                    execution: Scope::Workgroup,
                    memory: Scope::Workgroup,
                    acquire: true,
                    release: true,
                    device_memory: true,
                    shared_memory: true,
                };
                self.b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(barrier));
            }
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
                    stream: member.stream.unwrap_or(cursor.stream),
                    ..*cursor
                };
                self.add_ports(member.ty, &mut inner)?;
                cursor.packed = inner.packed;
                (cursor.location, cursor.variable) = (inner.location, inner.variable);
                Ok(())
            }),
            Kind::Array | Kind::Matrix => {
                (0..length).try_for_each(|_| self.add_ports(element, cursor))
            }
            Kind::Scalar | Kind::Vector | Kind::Pointer(_)
                if info.rows > 0 && info.role.is_none() =>
            {
                self.add_vector(ty, cursor)
            }
            _ => Err(invalid("an input or output cannot have this type")),
        }
    }

    fn add_vector(&mut self, ty: TypeId, cursor: &mut Cursor) -> Result<()> {
        if self.ports.list.len() + self.ports.variables.len() >= limits::INTERFACE_COMPONENTS {
            let most = limits::INTERFACE_COMPONENTS;
            return Err(past_limit(format_args!(
                "the inputs and outputs are past the limit of {most} components"
            )));
        }
        let info = &self.ids.types[ty];
        let (scalar, rows, marks) = (info.scalar, u32::from(info.rows), cursor.marks);
        let output = cursor.output;
        let mut io = Io {
            kind: if scalar.bits == 64 { NumberKind::Uint } else { info.number_kind() },
            narrow: scalar.bits < 32,
            vertex: cursor.vertex,
            second_source: cursor.second_source,
            per_patch: marks.has(Decoration::Patch),
            per_primitive: marks.has(Decoration::PerPrimitiveEXT),
            stream: cursor.stream,
            ..Io::default()
        };
        if self.interface.stage == Stage::Fragment && !output {
            // Also on a flat input or a built-in, whose value it may not change.
            self.interface.runs_per_sample |= marks.has(Decoration::Sample);
            io.interpolation = match () {
                _ if marks.has(Decoration::PerVertexKHR)
                    || marks.has(Decoration::ExplicitInterpAMD) =>
                {
                    Interpolation::PerVertex
                }
                _ if marks.has(Decoration::Flat)
                    || io.per_primitive
                    || io.kind != NumberKind::Float =>
                {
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
        let width = if scalar.bits == 64 { 2 } else { 1 };
        for row in 0..rows {
            let port = match cursor.built_in {
                Some(number) => self.built_in_port(number, io, scalar, cursor)?,
                None => {
                    require(scalar.class != Class::Bool, "a varying cannot be a boolean")?;
                    if let Some(next) = cursor.packed {
                        let at = next.next_multiple_of(width);
                        let io = Io { location: (at / 4) as u8, component: at as u8 % 4, ..io };
                        cursor.packed = Some(at + width);
                        self.add_port(Port::Varying(io, scalar), cursor);
                        continue;
                    }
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
        require(component < 12, "a built-in has more than 12 components")?;
        let component = component as u8;
        self.interface.declares_view_index |= which == BuiltIn::ViewIndex;
        self.interface.declares_shading_rate |=
            matches!(which, BuiltIn::ShadingRateKHR | BuiltIn::PrimitiveShadingRateKHR);
        // From SPIR-V 1.6 on, the built-in reflects demotion.
        let volatile = cursor.marks.has(Decoration::Volatile) || self.words[1] >= 0x1_0600;
        let Some(semantic) = semantic_of(which, cursor.output, self.interface.stage) else {
            return Ok(Port::BuiltIn { which, component, sampling: io.sampling, scalar, volatile });
        };
        let components = match semantic {
            Semantic::ClipDistance | Semantic::CullDistance => 8,
            Semantic::Position | Semantic::TessLevelOuter => 4,
            Semantic::PrimitiveIndices => 3,
            Semantic::PointCoord | Semantic::TessLevelInner => 2,
            _ => 1,
        };
        let fits = component < components
            && scalar.bits == 32
            && (scalar == Scalar::BOOL) == (semantic == Semantic::CullPrimitive);
        require(fits, "a built-in has the wrong type")?;
        let per_patch = matches!(semantic, Semantic::TessLevelOuter | Semantic::TessLevelInner);
        let per_primitive = self.interface.stage == Stage::Mesh
            && !matches!(
                semantic,
                Semantic::Position
                    | Semantic::PointSize
                    | Semantic::ClipDistance
                    | Semantic::CullDistance
            );
        Ok(Port::Varying(Io { semantic, component, per_patch, per_primitive, ..io }, scalar))
    }

    fn add_port(&mut self, port: Port, cursor: &mut Cursor) {
        match &mut cursor.variable {
            Some(var) => {
                self.ports.variables.push((port, *var));
                var.0 += 1;
            }
            None => self.ports.list.push((port, cursor.output)),
        }
        let declared =
            if cursor.output { &mut self.interface.outputs } else { &mut self.interface.inputs };
        if let Port::Varying(io, scalar) = port {
            let first = declared.len();
            declared.push(io);
            declared.extend((scalar.bits == 64).then(|| upper(io)));
            if cursor.output && cursor.marks.has(Decoration::Invariant) {
                self.invariants.outputs.extend(&declared[first..]);
            }
        }
    }

    pub(super) fn store_outputs(&mut self, stream: u8) -> Result<()> {
        self.spend(self.ports.variables.len() as u32)?;
        for index in 0..self.ports.variables.len() {
            let (port, var) = self.ports.variables[index];
            let mut value = self.read_register(var)?;
            if self.b.function[value].op == Op::Undef
                || matches!(port, Port::Varying(io, _) if io.stream != stream)
            {
                continue;
            }
            if self.ports.saturated.contains(&var) && self.b.ty(value) == Type::B32 {
                value = self.b.float_op(Op::FSat, &[value]);
            }
            if let Some(&store) = self.homes.last_stores.get(&var.0) {
                self.b.position = store;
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

    pub(super) fn read_varying(&mut self, io: Io, scalar: Scalar) -> Value {
        let mut load =
            |io: Io, ty: Type| self.b.emit(Inst::new(Op::LoadInput, ty, &[]).with_imm(io));
        if scalar.bits != 64 {
            return load(io, scalar.ir());
        }
        let (low, high) = (load(io, Type::B32), load(upper(io), Type::B32));
        self.b.pack64(low, high)
    }

    pub(super) fn read_input(&mut self, input: u32, volatile_load: bool) -> Result<Value> {
        match self.used_port(input)? {
            Port::Varying(..)
                if !matches!(self.interface.stage, Stage::Vertex | Stage::Fragment) =>
            {
                Err(invalid("this stage has no such input"))
            }
            Port::Varying(io, scalar) => Ok(self.read_varying(io, scalar)),
            Port::BuiltIn { which, component, sampling, scalar, volatile } => {
                let value = match which {
                    BuiltIn::HelperInvocation if volatile || volatile_load => self.is_helper()?,
                    _ => self.built_in(which, component, sampling, scalar)?,
                };
                as_declared(self.b, which, value, scalar)
            }
        }
    }

    /// Khronos' weights and vertices need the API's order, which not every GPU can tell. AMD's do not.
    fn used_port(&self, input: u32) -> Result<Port> {
        let port = self.ports.list[input as usize].0;
        if let Port::Varying(Io { interpolation: Interpolation::PerVertex, .. }, _)
        | Port::BuiltIn {
            which: BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR, ..
        } = port
        {
            require_capability(Capability::FragmentBarycentricKHR, self.request.gpu)?;
        }
        Ok(port)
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
        self.choose(&pointer, |this, input| match this.used_port(input)? {
            Port::Varying(io, scalar) if io.interpolation <= Interpolation::NoPerspective => {
                Ok(this
                    .b
                    .emit(Inst::new(operation, scalar.ir(), &at).with_imm(Io { sampling, ..io })))
            }
            Port::Varying(..) => this.read_input(input, false),
            Port::BuiltIn { which, component, scalar, .. } if operation == Op::LoadInput => {
                let value = this.built_in(which, component, sampling, scalar)?;
                as_declared(this.b, which, value, scalar)
            }
            Port::BuiltIn {
                which: which @ (BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR),
                component: component @ 0..3,
                scalar,
                ..
            } => {
                let interpolation = match which {
                    BuiltIn::BaryCoordKHR => Interpolation::Smooth,
                    _ => Interpolation::NoPerspective,
                };
                let io = Io {
                    semantic: Semantic::Barycentric,
                    component,
                    interpolation,
                    ..Io::default()
                };
                let weight = this.b.emit(Inst::new(operation, Type::B32, &at).with_imm(io));
                as_declared(this.b, which, weight, scalar)
            }
            Port::BuiltIn { which, .. } => Err(unsupported(format_args!("{op:?} of {which:?}"))),
        })?;
        self.ids.finish(id, ty, start)
    }
}
