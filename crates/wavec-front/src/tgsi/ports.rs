//! The `IN` and `OUT` files. An input is read where it is used. An output is stored at the end or
//! with each vertex, except in a control shader, whose invocations share theirs.

use super::error::{Result, invalid, past_limit, require, unsupported};
use super::header::Declaration;
use super::operand::{ALL_CHANNELS, File, Operand, channels};
use super::properties::{Distances, MAX_DISTANCES, MAX_PATCH_VERTICES};
use super::registers::try_channels;
use super::semantic::Name;
use super::{Channels, Translator};
use std::ops::Range;
use wavec_ir::{
    Compare, Flags, Inst, Interpolation, Io, NumberKind, Op, Sampling, Semantic, Stage,
    SystemValueKind, Type, Value,
};

/// The most that the stages before the rasteriser can hand each other.
const MAX_LOCATIONS: u32 = 64;
const MAX_COLORS: u32 = 8;

/// How an input is read: the operation, and its operands.
#[derive(Clone, Copy)]
pub(super) struct Reading<'a> {
    pub op: Op,
    pub operands: &'a [Value],
    /// In place of the declared one.
    pub sampling: Option<Sampling>,
}

impl<'a> Translator<'a> {
    /// What a channel of a register is to the next stage; `None` if it carries nothing.
    pub(super) fn io(&self, file: File, port: &Declaration, channel: usize) -> Result<Option<Io>> {
        use Stage::*;
        let Declaration { at, name, name_index: index, .. } = *port;
        let (stage, is_output) = (self.header.stage, file == File::Output);
        let mut io =
            Io { component: channel as u8, per_patch: name.is_per_patch(), ..Io::default() };
        if stage == Geometry && is_output {
            io.stream = port.streams[channel];
        }
        if stage == Fragment && !is_output && port.interpolation != Interpolation::Flat {
            (io.interpolation, io.sampling) = (port.interpolation, port.sampling);
        } else if stage == Fragment && !is_output {
            io.interpolation = Interpolation::Flat;
        }
        let located = |location: u32, limit: u32| {
            if location >= limit {
                let cause = format!("{name}[{index}] is past the limit of {limit} locations");
                return Err(past_limit(at, cause));
            }
            Ok(Some(Io { location: location as u8, ..io }))
        };
        let vector = |semantic, count| Ok((channel < count).then_some(Io { semantic, ..io }));
        let scalar = |semantic, own: usize, kind| {
            Ok((channel == own).then_some(Io { semantic, kind, component: 0, ..io }))
        };
        let has_patch =
            stage == if is_output { TessellationControl } else { TessellationEvaluation };
        match (name, stage, is_output) {
            (_, Vertex, false) => located(index, MAX_LOCATIONS),
            (Name::Color, Fragment, true) if index == 1 && self.request.dual_source_blending => {
                Ok(Some(Io { second_source: true, ..io }))
            }
            (Name::Color, Fragment, true) => located(index, MAX_COLORS),
            (Name::Position, Fragment, true) => scalar(Semantic::FragDepth, 2, NumberKind::Float),
            (Name::Stencil, Fragment, true) => {
                scalar(Semantic::FragStencilRef, 1, NumberKind::Uint)
            }
            (Name::SampleMask, Fragment, true) => scalar(Semantic::SampleMask, 0, NumberKind::Uint),
            (_, Compute, _) | (_, Fragment, true) => Err(misplaced(file, port)),
            _ if name.is_varying() => located(self.links.location(name, index), MAX_LOCATIONS),
            (Name::Patch, ..) if has_patch => located(index, MAX_LOCATIONS),
            (Name::TessOuter, ..) if has_patch => vector(Semantic::TessLevelOuter, 4),
            (Name::TessInner, ..) if has_patch => vector(Semantic::TessLevelInner, 2),
            (Name::Position, ..) => vector(Semantic::Position, 4),
            (Name::PointCoord, Fragment, _) => vector(Semantic::PointCoord, 2),
            (Name::PointSize, ..) if stage != Fragment => {
                scalar(Semantic::PointSize, 0, NumberKind::Float)
            }
            (Name::EdgeFlag, Vertex, _) => scalar(Semantic::EdgeFlag, 0, NumberKind::Float),
            (Name::Layer, ..) => scalar(Semantic::Layer, 0, NumberKind::Sint),
            (Name::ViewportIndex, ..) => scalar(Semantic::ViewportIndex, 0, NumberKind::Sint),
            (Name::PrimitiveId, Fragment, _) | (Name::PrimitiveId, Geometry, true) => {
                scalar(Semantic::PrimitiveId, 0, NumberKind::Sint)
            }
            (Name::ClipDistance, ..) if index < 2 => {
                let is_own = is_output && stage != TessellationControl;
                let split = if is_own {
                    self.header.properties.distances
                } else {
                    self.links.input_distances
                };
                let Distances { clip, cull } =
                    split.unwrap_or(Distances { clip: MAX_DISTANCES, cull: 0 });
                let (semantic, component) = match 4 * index + channel as u32 {
                    place if place < clip => (Semantic::ClipDistance, place),
                    place if place - clip < cull || !is_own => {
                        (Semantic::CullDistance, place - clip)
                    }
                    _ => return Ok(None),
                };
                Ok(Some(Io { semantic, component: component as u8, ..io }))
            }
            (Name::ViewportMask, ..) => Err(unsupported(at, name)),
            _ => Err(misplaced(file, port)),
        }
    }

    /// Whether an input is the hardware's own value, and not the output of another stage.
    fn is_system_value(&self, file: File, port: &Declaration) -> bool {
        file == File::Input
            && match self.header.stage {
                Stage::Fragment => matches!(port.name, Name::Position | Name::Face),
                stage => stage != Stage::Compute && port.name == Name::PrimitiveId,
            }
    }

    pub(super) fn declare_ports(&mut self) -> Result<()> {
        for file in [File::Input, File::Output] {
            for (_, port) in self.header.declared(file) {
                self.interface.runs_per_sample |=
                    self.header.stage == Stage::Fragment && port.sampling == Sampling::Sample;
                let mask = if self.is_system_value(file, port) { 0 } else { port.mask };
                for channel in channels(mask) {
                    let io = self.io(file, port, channel)?;
                    match file {
                        File::Input => self.interface.inputs.extend(io),
                        _ => self.interface.outputs.extend(io),
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn store_outputs(&mut self, stream: u8) -> Result<()> {
        for (register, port) in self.header.declared(File::Output) {
            self.spend(4)?;
            let operand = Operand::direct(port.at, File::Output, register as u16);
            for (channel, value) in self.read_bits(&operand, ALL_CHANNELS)?.into_iter().enumerate()
            {
                let io = self.io(File::Output, port, channel)?.filter(|io| io.stream == stream);
                if let Some(io) = io.filter(|_| self.b.function[value].op != Op::Undef) {
                    self.b.emit(Inst::new(Op::StoreOutput, Type::VOID, &[value]).with_imm(io));
                }
            }
        }
        Ok(())
    }

    /// An input, or an output of a control shader.
    pub(super) fn read_port(&mut self, source: &Operand, mask: u8) -> Result<Channels> {
        if matches!(self.header.stage, Stage::Vertex | Stage::Fragment) {
            let reading = Reading { op: Op::LoadInput, operands: &[], sampling: None };
            return self.read_input(source, mask, reading);
        }
        let (vertex, reach) = (self.vertex(source)?, self.reach(source)?);
        let place = self.place_within(source, &reach)?;
        if self.is_location_array(source.file, &reach)? {
            let first = self.declaration(source.at, source.file, reach.start as i32)?;
            return try_channels(mask, |channel| {
                self.load_shared_port(source.file, first, channel, [vertex, place], reach.len())
            });
        }
        let zero = self.b.u32(0);
        self.choose(source, mask, |this, port, channel| {
            this.load_shared_port(source.file, port, channel, [vertex, zero], 1)
        })
    }

    /// Of a vertex or a fragment shader.
    pub(super) fn read_input(
        &mut self,
        source: &Operand,
        mask: u8,
        reading: Reading,
    ) -> Result<Channels> {
        require(source.dimension.is_none(), source.at, "this register has only one index")?;
        self.choose(source, mask, |this, port, channel| {
            if this.is_system_value(File::Input, port) {
                return this.system_input(port, channel);
            }
            let Some(mut io) = this.io(File::Input, port, channel)? else {
                return Ok(this.b.f32(f32::from(channel == 3)));
            };
            let mut inst = Inst::new(Op::LoadInput, Type::B32, &[]);
            if io.interpolation != Interpolation::Flat && io.kind == NumberKind::Float {
                io.sampling = reading.sampling.unwrap_or(io.sampling);
                inst = Inst::new(reading.op, Type::B32, reading.operands);
            }
            Ok(this.b.emit(inst.with_imm(io)))
        })
    }

    /// Reads every register that a source can reach, and selects the one that it names.
    fn choose(
        &mut self,
        source: &Operand,
        mask: u8,
        mut read: impl FnMut(&mut Self, &'a Declaration, usize) -> Result<Value>,
    ) -> Result<Channels> {
        let reach = self.reach(source)?;
        let place = self.place_within(source, &reach)?;
        self.spend(4 * reach.len() as u32)?;
        let mut values = [self.b.undef(Type::B32); 4];
        for (number, register) in (0..).zip(reach) {
            let port = self.declaration(source.at, source.file, register as i32)?;
            let is_named = self.equals(place, number);
            for channel in channels(mask) {
                let own = read(self, port, channel)?;
                values[channel] =
                    if number == 0 { own } else { self.b.select(is_named, own, values[channel]) };
            }
        }
        Ok(values)
    }

    pub(super) fn equals(&mut self, value: Value, constant: u32) -> Value {
        let constant = self.b.u32(constant);
        self.b.icmp(Compare::EQ, value, constant)
    }

    /// Whether the registers have consecutive locations, so that an index can be left to lowering.
    fn is_location_array(&self, file: File, reach: &Range<u32>) -> Result<bool> {
        let mut next = None;
        for port in reach.clone().filter_map(|register| self.header.get(file, register)) {
            if !port.name.is_varying() && port.name != Name::Patch {
                return Ok(false);
            }
            let location = self.io(file, port, 0)?.map_or(0, |io| io.location);
            if next.replace(location + 1).is_some_and(|next| next != location) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The vertex of a patch or primitive that an operand names.
    fn vertex(&mut self, operand: &Operand) -> Result<Value> {
        let Operand { at, file, .. } = *operand;
        let port = self.declaration(at, file, self.reach(operand)?.start as i32)?;
        let vertices = match (self.header.stage, file) {
            _ if port.name.is_per_patch() || self.is_system_value(file, port) => {
                return Ok(self.b.u32(0));
            }
            (Stage::Geometry, _) => self.interface.primitives.input_vertices,
            (_, File::Output) => self.interface.primitives.output_vertices,
            _ => MAX_PATCH_VERTICES,
        };
        match operand.dimension {
            Some(index) if index.indirect.is_none() && index.constant as u32 >= vertices => {
                Err(invalid(at, format_args!("there is no vertex {}", index.constant)))
            }
            Some(index) => self.index(at, index),
            None if file == File::Output => Ok(self.system(SystemValueKind::InvocationId, 0)),
            None => Err(invalid(at, "this input needs a vertex, as in IN[0][1]")),
        }
    }

    /// `address` is the vertex, and the place among `length` locations.
    pub(super) fn load_shared_port(
        &mut self,
        file: File,
        port: &Declaration,
        channel: usize,
        address: [Value; 2],
        length: usize,
    ) -> Result<Value> {
        if self.is_system_value(file, port) {
            return self.system_value(port, channel);
        }
        let Some(io) = self.io(file, port, channel)? else { return Ok(self.b.u32(0)) };
        let load = match file {
            File::Output => Inst::new(Op::LoadStageOutput, Type::B32, &address),
            _ => Inst::new(Op::LoadStageInput, Type::B32, &address).with_flags(Flags::INVARIANT),
        };
        Ok(self.b.emit(load.with_imm(Io { reach: length as u8 - 1, ..io })))
    }

    /// Writes an output of a control shader.
    pub(super) fn write_patch(&mut self, destination: &Operand, values: Channels) -> Result<()> {
        let (vertex, reach) = (self.vertex(destination)?, self.reach(destination)?);
        let place = self.place_within(destination, &reach)?;
        let store = |this: &mut Self, register: u32, place: Value, length: usize| {
            let port = this.declaration(destination.at, File::Output, register as i32)?;
            for channel in channels(destination.mask) {
                let Some(io) = this.io(File::Output, port, channel)? else { continue };
                let operands = [vertex, place, values[channel]];
                let store = Inst::new(Op::StoreStageOutput, Type::VOID, &operands);
                this.b.emit(store.with_imm(Io { reach: length as u8 - 1, ..io }));
            }
            this.spend(4)
        };
        if self.is_location_array(File::Output, &reach)? {
            return store(self, reach.start, place, reach.len());
        }
        // Other invocations may be writing the neighbours, so these must be left alone.
        for (number, register) in (0..).zip(reach) {
            let (is_named, zero) = (self.equals(place, number), self.b.u32(0));
            self.b.begin_if(is_named, Flags::empty());
            store(self, register, zero, 1)?;
            self.b.end_if();
        }
        Ok(())
    }
}

pub(super) fn misplaced(file: File, port: &Declaration) -> super::Error {
    let (name, index) = (port.name, port.name_index);
    invalid(port.at, format_args!("this stage has no {file} with the semantic {name}[{index}]"))
}
