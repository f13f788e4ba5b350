//! Addressing modes: what goes in VGPRs, in SGPRs and in the offset field.

use super::Selector;
use crate::mir::{Arg, File, Inst, Temp};
use wavec_ir::{Access, Flags, Op as Ir, Value};
use wavec_isa::{Buffer, Cache, Ds, Fields, Flat, Op, Smem};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Space {
    Buffer,
    Global,
    Shared,
    Scratch,
    /// Through the scalar unit.
    ScalarBuffer,
    ScalarGlobal,
}

/// The address operands of an access, in the order of its instructions.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub space: Space,
    pub operands: [Arg; 3],
    /// Fits the offset field for every byte of the access.
    pub offset: i32,
}

impl Address {
    /// An instruction that accesses the address plus `extra`.
    pub(super) fn instruction(
        &self,
        op: Op,
        result: Arg,
        data: Arg,
        extra: usize,
        cache: Cache,
    ) -> Inst {
        let offset = self.offset + extra as i32;
        let [a, b, c] = self.operands;
        let (sources, fields) = match self.space {
            Space::Buffer => (
                [a, b, c, data],
                Fields::Buffer(Buffer {
                    offset: offset as u32,
                    offen: b != Arg::None,
                    cache,
                    ..Buffer::default()
                }),
            ),
            Space::Global | Space::Scratch => {
                ([a, b, data, Arg::None], Fields::Flat(Flat { offset, cache, ..Flat::default() }))
            }
            Space::Shared => (
                [a, data, Arg::None, Arg::None],
                Fields::Ds(Ds { offset0: offset as u16, ..Ds::default() }),
            ),
            Space::ScalarBuffer | Space::ScalarGlobal => {
                ([a, b, Arg::None, Arg::None], Fields::Smem(Smem { offset, cache }))
            }
        };
        Inst::new(op, result, &sources).with_fields(fields)
    }
}

/// A 32-bit offset as a variable part, if any, and a constant.
#[derive(Clone, Copy)]
struct Offset {
    variable: Option<Arg>,
    constant: u32,
}

impl Selector<'_> {
    pub(super) fn address(&mut self, value: Value, space: Space) -> Address {
        let inst = self.ir(value);
        let access = Access::from(inst.imm);
        let operands = self.function.args(value);
        // Room for the pieces of a split access.
        let span = u32::from(access.bytes.max(1)) - 1;
        let no_wrap = inst.flags.contains(Flags::NO_WRAP) && access.offset >= 0;
        let (operands, offset) = match space {
            Space::Global | Space::ScalarGlobal => return self.global_address(value, space, span),
            Space::Buffer => {
                let descriptor = self.in_sgprs(operands[0]);
                let offset = self.offset(operands[1], access.offset);
                let (per_lane, scalar, offset) = self.buffer_offset(offset, no_wrap, span);
                ([descriptor, per_lane, scalar], offset)
            }
            Space::ScalarBuffer => {
                let descriptor = self.in_sgprs(operands[0]);
                let mut offset = self.offset(operands[1], access.offset);
                offset.variable = offset.variable.map(|variable| self.dword_in_sgpr(variable));
                let limit = *self.gpu.smem_offsets(true).end() as u32 - span;
                let offset = self.limit_constant(
                    offset,
                    if no_wrap || offset.variable.is_none() { limit } else { 0 },
                    File::Scalar,
                );
                ([descriptor, offset.variable.unwrap_or_default(), Arg::None], offset.constant)
            }
            Space::Shared => {
                let offset = self.offset(operands[0], access.offset);
                let offset = self.limit_constant(offset, u32::from(u16::MAX) - span, File::Vector);
                (
                    [
                        self.dword_in_vgpr(offset.variable.unwrap_or(Arg::ZERO)).into(),
                        Arg::None,
                        Arg::None,
                    ],
                    offset.constant,
                )
            }
            Space::Scratch => {
                let offset = self.offset(operands[0], access.offset);
                let limit = *self.gpu.global_offsets().end() as u32 - span;
                let offset = self.limit_constant(
                    offset,
                    if no_wrap || offset.variable.is_none() { limit } else { 0 },
                    File::Scalar,
                );
                let variable = offset.variable.unwrap_or_default();
                (
                    if variable.is_vector() {
                        [variable, Arg::None, Arg::None]
                    } else {
                        [Arg::None, variable, Arg::None]
                    },
                    offset.constant,
                )
            }
        };
        Address { space, operands, offset: offset as i32 }
    }

    fn offset(&self, variable: Value, constant: i32) -> Offset {
        match self.constant_of(variable) {
            Some(bits) => {
                Offset { variable: None, constant: (constant as u32).wrapping_add(bits as u32) }
            }
            None => Offset { variable: Some(self.dword(variable, 0)), constant: constant as u32 },
        }
    }

    /// Moves a constant above `limit` into the variable part, which is made in `file` if missing.
    fn limit_constant(&mut self, offset: Offset, limit: u32, file: File) -> Offset {
        if offset.constant <= limit {
            return offset;
        }
        let constant = self.constant32(offset.constant);
        let sum = match offset.variable {
            Some(variable) if variable.is_vector() => {
                self.valu(Op::v_add_nc_u32, &[constant, variable])
            }
            Some(variable) => self.salu(Op::s_add_i32, &[variable, constant]),
            None => {
                let temp = self.out.temp(file, 1);
                self.copy(temp, constant);
                temp.into()
            }
        };
        Offset { variable: Some(sum), constant: 0 }
    }

    /// The VGPR, the scalar operand and the offset field. Only the first and last add up modulo 2^32.
    fn buffer_offset(&mut self, offset: Offset, no_wrap: bool, span: u32) -> (Arg, Arg, u32) {
        let is_scalar = offset.variable.is_some_and(|variable| !variable.is_vector());
        let limit = if is_scalar && !no_wrap { 0 } else { self.gpu.max_buffer_offset() - span };
        let Offset { variable, constant } = self.limit_constant(offset, limit, File::Scalar);
        match variable {
            Some(per_lane) if per_lane.is_vector() => (per_lane, Arg::ZERO, constant),
            scalar => (Arg::None, scalar.unwrap_or(Arg::ZERO), constant),
        }
    }

    /// A 64-bit base as an SGPR pair plus an unsigned 32-bit value, if it is made that way.
    fn split_base(&self, base: Value) -> Option<(Value, Value)> {
        let sum = self.ir(base);
        let [a, b, _] = sum.args;
        (sum.op == Ir::IAdd).then_some([(a, b), (b, a)])?.into_iter().find_map(
            |(uniform, widened)| {
                let [low, high, _] = self.ir(widened).args;
                let is_widened =
                    self.function[widened].op == Ir::Pack64 && self.constant_of(high) == Some(0);
                (is_widened && self.banks.is_scalar(uniform)).then_some((uniform, low))
            },
        )
    }

    fn global_address(&mut self, value: Value, space: Space, span: u32) -> Address {
        let operands = self.function.args(value);
        let (mut base, mut variable) = (operands[0], Some(operands[1]));
        let mut constant = i64::from(Access::from(self.ir(value).imm).offset);
        if let Some(bits) = self.constant_of(operands[1]) {
            constant += bits as i64;
            variable = None;
            if let Some((uniform, low)) = self.split_base(base) {
                (base, variable) = (uniform, Some(low));
            }
        }
        let is_scalar = space == Space::ScalarGlobal;
        let mut base = match self.results[base.index()].arg {
            Arg::Temp(temp) if temp.file == File::Scalar || self.divergence.is_divergent(base) => {
                temp
            }
            _ => self.gather(base, File::Scalar),
        };
        let range = if is_scalar {
            0..=*self.gpu.smem_offsets(false).end()
        } else {
            self.gpu.global_offsets()
        };
        if constant < i64::from(*range.start())
            || constant + i64::from(span) > i64::from(*range.end())
        {
            base = self.add_to_address(
                base,
                [constant as u32, (constant >> 32) as u32].map(|half| self.constant32(half)),
            );
            constant = 0;
        }
        let variable = variable.map(|variable| self.dword(variable, 0));
        let [first, second] = match variable {
            _ if is_scalar => {
                [base.into(), variable.map_or(Arg::None, |variable| self.dword_in_sgpr(variable))]
            }
            _ if base.file == File::Scalar => {
                [self.dword_in_vgpr(variable.unwrap_or(Arg::ZERO)).into(), base.into()]
            }
            Some(variable) => [self.add_to_address(base, [variable, Arg::ZERO]).into(), Arg::None],
            None => [base.into(), Arg::None],
        };
        Address { space, operands: [first, second, Arg::None], offset: constant as i32 }
    }

    fn add_to_address(&mut self, base: Temp, addend: [Arg; 2]) -> Temp {
        let (sum, halves) =
            (self.out.temp(base.file, 2), [0, 1].map(|half| base.dword(half).into()));
        match base.file {
            File::Scalar => self.scalar_wide([Op::s_add_u32, Op::s_addc_u32], sum, halves, addend),
            File::Vector => self.vector_wide(Ir::IAdd, sum, addend, halves),
        }
        sum
    }
}
