//! The inputs and outputs that several invocations see, and that are read and written in place:
//! those of a patch, a geometry shader's inputs and a mesh shader's outputs.

use super::Translator;
use super::error::{Result, invalid, require, unsupported};
use super::io::{Port, upper};
use super::marks::Marks;
use super::math::bits::{Scalars, pack, unpack};
use super::pointer::{Pointer, Space};
use super::types::{Kind, Scalar, TypeId};
use super::words::Id;
use spirv::{BuiltIn, Decoration};
use wavec_ir::{Flags, Inst, Io, Op, Semantic, Stage, Type, Value};

impl Translator<'_> {
    /// Slang leaves `Patch` off an evaluation shader's input, but one that is no array can be nothing else.
    pub(super) fn port_marks(&self, id: Id, ty: TypeId, output: bool) -> Marks {
        let marks = self.ids.marks(id);
        let is_of_patch = self.interface.stage == Stage::TessellationEvaluation
            && !output
            && marks.has(Decoration::Location)
            && !matches!(self.ids.types[ty].kind, Kind::Array | Kind::RuntimeArray);
        if is_of_patch { marks.with(Marks::of(Decoration::Patch)) } else { marks }
    }

    /// Where an input or output variable lives.
    pub(super) fn port_space(&self, id: Id, ty: TypeId, output: bool) -> Space {
        use Stage::*;
        match (self.interface.stage, output) {
            (TessellationControl, _)
            | (TessellationEvaluation | Geometry, false)
            | (Mesh, true) => {}
            (_, true) => return Space::Registers,
            (_, false) => return Space::Input,
        }
        let types = &self.ids.types;
        let built_in = self.ids.decoration(id, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
        let members = types.members(types.innermost(ty));
        let per_patch = self.port_marks(id, ty, output).has(Decoration::Patch)
            || members.iter().any(|member| member.marks.has(Decoration::Patch))
            || matches!(built_in, Some(BuiltIn::TessLevelOuter | BuiltIn::TessLevelInner));
        match types[ty].kind {
            _ if per_patch => Space::Arrayed,
            Kind::Array | Kind::RuntimeArray => Space::Vertices,
            _ if output => Space::Arrayed,
            _ => Space::Input,
        }
    }

    /// The locations between the parts of the pointee, if a variable index can be left to lowering.
    pub(super) fn location_stride(&self, pointer: &Pointer) -> Option<u8> {
        let info = &self.ids.types[pointer.ty];
        let repeats = matches!(info.kind, Kind::Array | Kind::Matrix) && info.length > 1;
        if pointer.space != Space::Arrayed || !repeats {
            return None;
        }
        let place = |slot: u32| match self
            .ports
            .list
            .get((pointer.object + pointer.offset + slot) as usize)?
            .0
        {
            Port::Varying(io, _) if io.semantic == Semantic::Location => Some(io),
            _ => None,
        };
        let (first, second) = (place(0)?, place(self.ids.types[info.element].slots)?);
        let stride = second.location.checked_sub(first.location);
        stride.filter(|&stride| stride > 0 && first.component == second.component)
    }

    pub(super) fn step_locations(&mut self, pointer: &mut Pointer, index: Value, stride: u8) {
        let distance = self.b.int_op_by(Op::IMul, index, stride.into());
        let known = pointer.locations;
        pointer.locations =
            if known == Value::NONE { distance } else { self.b.iadd(known, distance) };
        let more = (self.ids.types[pointer.ty].length - 1).saturating_mul(stride.into());
        pointer.reach = more.saturating_add(pointer.reach.into()).min(127) as u8;
    }

    /// The component, its type, whether it is an output, and the two address operands.
    fn address(&mut self, pointer: &Pointer, port: u32) -> Result<(Io, Scalar, bool, [Value; 2])> {
        let locations =
            if pointer.locations == Value::NONE { self.b.u32(0) } else { pointer.locations };
        match self.ports.list[port as usize] {
            (Port::Varying(io, scalar), output) => {
                Ok((Io { reach: pointer.reach, ..io }, scalar, output, [pointer.base, locations]))
            }
            (Port::BuiltIn { which, .. }, _) => {
                Err(unsupported(format_args!("an array of {which:?}")))
            }
        }
    }

    pub(super) fn load_arrayed(&mut self, pointer: &Pointer, port: u32) -> Result<Value> {
        // HLSL's compilers decorate a system value with `Patch`, or put it in a block that has it.
        if let (Port::BuiltIn { .. }, false) = self.ports.list[port as usize] {
            return self.read_input(port, false);
        }
        let (io, scalar, output, address) = self.address(pointer, port)?;
        let load = match output {
            true => Inst::new(Op::LoadStageOutput, Type::B32, &address),
            false => {
                Inst::new(Op::LoadStageInput, Type::B32, &address).with_flags(Flags::INVARIANT)
            }
        };
        let mut dwords = Scalars::from_elem(self.b.emit(load.with_imm(io)), 1);
        if scalar.bits == 64 {
            dwords.push(self.b.emit(load.with_imm(upper(io))));
        }
        Ok(unpack(self.b, &dwords, scalar, scalar.bytes(), 1)[0])
    }

    /// A variable index into a vector or a built-in array stores under a condition, since other
    /// invocations may be writing the neighbours.
    pub(super) fn store_arrayed(&mut self, pointer: &Pointer, start: u32) -> Result<()> {
        self.spend_on_choices(pointer)?;
        for choice in 0..pointer.choices {
            let chosen = if pointer.choices > 1 {
                self.is_choice(pointer, choice)?
            } else {
                self.b.bool(true)
            };
            self.b.begin_if(chosen, Flags::empty());
            let first = pointer.object + pointer.offset + choice * pointer.step;
            for slot in 0..self.ids.types[pointer.ty].slots {
                self.store_port(pointer, first + slot, self.ids.slots[(start + slot) as usize])?;
            }
            self.b.end_if();
        }
        Ok(())
    }

    fn store_port(&mut self, pointer: &Pointer, port: u32, value: Value) -> Result<()> {
        let (mut io, scalar, output, [vertex, locations]) = self.address(pointer, port)?;
        require(output, "this storage class is read-only")?;
        if self.b.ty(value) != scalar.ir() {
            return Err(invalid("the types do not match"));
        }
        for (index, data) in pack(self.b, &[value], scalar, scalar.bytes()).into_iter().enumerate()
        {
            io = if index == 0 { io } else { upper(io) };
            self.b.emit(
                Inst::new(Op::StoreStageOutput, Type::VOID, &[vertex, locations, data])
                    .with_imm(io),
            );
        }
        Ok(())
    }
}
