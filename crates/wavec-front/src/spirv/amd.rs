//! AMD's extended instructions for cubes, time, lanes and the vertices of an input.

use super::Translator;
use super::error::{Result, invalid, require};
use super::io::Port;
use super::math::bits::{Scalars, is_nonzero};
use super::pointer::Space;
use super::subgroup::{ballot, exchange};
use super::types::Scalar;
use super::words::Instruction;
use wavec_ir::{Compare, CubePart, Inst, Interpolation, Io, Op, Type, Value};

pub(super) fn no_such_instruction<T>(number: u32) -> Result<T> {
    Err(invalid(format_args!("there is no extended instruction {number}")))
}

impl Translator<'_> {
    /// `SPV_AMD_gcn_shader`.
    pub(super) fn cube_or_time(&mut self, inst: Instruction) -> Result<()> {
        const FACE_INDEX: u32 = 1;
        const FACE_COORDINATES: u32 = 2;
        const TIME: u32 = 3;
        let [ty, id, _, number] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        if number == TIME {
            let time = self.b.emit(Inst::new(Op::Clock, Type::B64, &[]));
            return self.define_numbers(id, ty, &[time]);
        }
        self.set_float_flags(id);
        let direction = self.ids.numbers(inst.word(4)?)?;
        let fits = direction.scalar == Scalar::F32 && direction.values.len() == 3;
        require(fits, "a direction is not three floats")?;
        let b = &mut *self.b;
        let [face, s, t, major] = [CubePart::Face, CubePart::S, CubePart::T, CubePart::MajorAxis]
            .map(|part| b.emit(Inst::new(Op::Cube, Type::B32, direction.values).with_imm(part)));
        match number {
            FACE_INDEX => self.define_numbers(id, ty, &[face]),
            FACE_COORDINATES => {
                let width = b.float_op(Op::FAbs, &[major]);
                let (scale, center) = (b.float_op(Op::FRcp, &[width]), b.f32(0.5));
                let place = [s, t].map(|across| b.float_op(Op::FFma, &[across, scale, center]));
                self.define_numbers(id, ty, &place)
            }
            _ => no_such_instruction(number),
        }
    }

    /// `SPV_AMD_shader_ballot`.
    pub(super) fn lane_instruction(&mut self, inst: Instruction) -> Result<()> {
        const SWIZZLE: u32 = 1;
        const SWIZZLE_MASKED: u32 = 2;
        const WRITE_INVOCATION: u32 = 3;
        const COUNT_BELOW: u32 = 4;
        let [ty, id, _, number, data] = inst.first()?;
        let (ty, own) = (self.ids.ty(ty)?, self.lane_id());
        let results = match number {
            SWIZZLE => {
                let offsets = self.words_of(inst.word(5)?, 4)?;
                let b = &mut *self.b;
                let place = b.int_op_by(Op::And, own, 3);
                let offset = (1..4).fold(offsets[0], |others, index| {
                    let index_value = b.u32(index as u32);
                    let is_own = b.icmp(Compare::EQ, place, index_value);
                    b.select(is_own, offsets[index], others)
                });
                let quad = b.u32(3);
                let lane = b.int_op(Op::BitSelect, &[quad, offset, own]);
                self.read_or_zero(data, lane)?
            }
            SWIZZLE_MASKED => {
                let masks = self.words_of(inst.word(5)?, 3)?;
                let b = &mut *self.b;
                let steps = [Op::And, Op::Or, Op::Xor].into_iter().zip(masks);
                let within = steps.fold(own, |lane, (op, mask)| b.int_op(op, &[lane, mask]));
                let half = b.u32(31);
                let lane = b.int_op(Op::BitSelect, &[half, within, own]);
                self.read_or_zero(data, lane)?
            }
            WRITE_INVOCATION => {
                let (old, new) = (self.ids.run(data)?, self.ids.run(inst.word(5)?)?);
                self.ids.types.require_alike(old.ty, new.ty)?;
                let lane = self.words_of(inst.word(6)?, 1)?[0];
                let is_own = self.b.icmp(Compare::EQ, own, lane);
                let pairs = self.ids.numbers(data)?.values.iter().zip(self.ids.values(new));
                pairs.map(|(&old, &new)| self.b.select(is_own, new, old)).collect()
            }
            COUNT_BELOW => {
                let (mut mask, scalar) = self.ids.scalar(data)?;
                if scalar != Scalar::I64 {
                    let (low, zero) = (self.words_of(data, 1)?[0], self.b.u32(0));
                    mask = self.b.pack64(low, zero);
                }
                Scalars::from_slice(&[self.b.emit(Inst::new(
                    Op::BitsBelowLane,
                    Type::B32,
                    &[mask],
                ))])
            }
            _ => return no_such_instruction(number),
        };
        self.define_numbers(id, ty, &results)
    }

    /// What another lane has, or zero if that is inactive.
    fn read_or_zero(&mut self, data: u32, lane: Value) -> Result<Scalars> {
        let b = &mut *self.b;
        let always = b.bool(true);
        let active = ballot(b, always);
        let shifted = b.ushr(active, lane);
        let low = b.extract(shifted, 0);
        let bit = b.int_op_by(Op::And, low, 1);
        let is_active = is_nonzero(b, bit);
        let read = |&value: &Value| {
            let moved = exchange(b, Inst::new(Op::Shuffle, Type::VOID, &[value, lane]), value);
            let zero = b.zero(b.ty(value));
            b.select(is_active, moved, zero)
        };
        Ok(self.ids.numbers(data)?.values.iter().map(read).collect())
    }

    /// `SPV_AMD_shader_explicit_vertex_parameter`.
    pub(super) fn read_at_vertex(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, _, number, pointer, vertex] = inst.first()?;
        if number != 1 {
            return no_such_instruction(number);
        }
        let (ty, pointer, vertex) =
            (self.ids.ty(ty)?, self.pointer(pointer)?, self.constant_bits(vertex)?);
        require(pointer.space == Space::Input && vertex < 3, "there is no such input or vertex")?;
        self.ids.types.require_alike(ty, pointer.ty)?;
        let start = self.ids.end();
        self.choose(&pointer, |this, input| match this.ports.list[input as usize].0 {
            Port::Varying(io, scalar) if io.interpolation == Interpolation::PerVertex => {
                Ok(this.read_varying(Io { vertex: vertex as u8, ..io }, scalar))
            }
            _ => Err(invalid("the input lacks the decoration ExplicitInterpAMD")),
        })?;
        self.ids.finish(id, ty, start)
    }
}
