//! Addressing modes: what goes in VGPRs, in SGPRs and in the offset field.

use super::Selector;
use crate::mir::{Arg, Draft, File, Temp};
use wavec_ir::{Access, Flags, Op as Ir, Value};
use wavec_isa::descriptor::BufferDescriptor;
use wavec_isa::{Buffer, Cache, Ds, Feature, Fields, Flat, Generation, Op, Quirk, Smem};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Space {
    Buffer,
    Global,
    Shared,
    Scratch,
    /// Global memory before GFX9: a buffer with a 64-bit address, or on GFX8 the flat space.
    WideBuffer,
    Flat,
    /// Scratch memory before GFX9.
    SwizzledBuffer,
    /// Through the scalar cache.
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
    ) -> Draft {
        let offset = self.offset + extra as i32;
        let [a, b, c] = self.operands;
        let (sources, fields) = match self.space {
            Space::Buffer | Space::WideBuffer | Space::SwizzledBuffer => {
                let addr64 = self.space == Space::WideBuffer;
                (
                    [a, b, c, data],
                    Fields::Buffer(Buffer {
                        offset: offset as u32,
                        offen: b != Arg::None && !addr64,
                        addr64,
                        cache,
                        ..Buffer::default()
                    }),
                )
            }
            Space::Global | Space::Flat | Space::Scratch => {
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
        Draft::new(op, result, &sources).with_fields(fields)
    }
}

/// A 32-bit offset as a variable part, if any, and a constant.
#[derive(Clone, Copy)]
struct Offset {
    variable: Option<Arg>,
    constant: u32,
}

impl Selector<'_> {
    pub(super) fn space_of(&self, op: Ir) -> Space {
        let is_old = !self.gpu.has(Feature::GlobalAddressing);
        match op {
            Ir::LoadGlobal | Ir::StoreGlobal | Ir::AtomicGlobal
                if self.gpu.has(Feature::BufferAddr64) =>
            {
                Space::WideBuffer
            }
            Ir::LoadGlobal | Ir::StoreGlobal | Ir::AtomicGlobal => {
                if is_old {
                    Space::Flat
                } else {
                    Space::Global
                }
            }
            Ir::LoadShared | Ir::StoreShared | Ir::AtomicShared => Space::Shared,
            Ir::LoadScratch | Ir::StoreScratch => {
                if is_old {
                    Space::SwizzledBuffer
                } else {
                    Space::Scratch
                }
            }
            _ => Space::Buffer,
        }
    }

    pub(super) fn address(&mut self, value: Value, space: Space) -> Address {
        let inst = self.ir(value);
        let access = Access::from(inst.imm);
        let operands = self.function.args(value);
        // Room for the pieces of a split access.
        let span = u32::from(access.bytes.max(1)) - 1;
        if matches!(space, Space::Global | Space::ScalarGlobal | Space::WideBuffer | Space::Flat) {
            return self.global_address(value, space, span);
        }
        let mut offset = self.offset(
            operands[usize::from(matches!(space, Space::Buffer | Space::ScalarBuffer))],
            access.offset,
        );
        // The limit of a field that is not added modulo 2^32.
        let no_wrap =
            offset.variable.is_none() || inst.flags.contains(Flags::NO_WRAP) && access.offset >= 0;
        let unwrapped = |limit: u32| if no_wrap { limit - span } else { 0 };
        let operands = match space {
            Space::Buffer => {
                let descriptor = self.in_sgprs(operands[0]);
                let may_be_scalar = !self.gpu.has_quirk(Quirk::BufferScalarOffsetUnchecked);
                let is_scalar = may_be_scalar && !offset.variable.is_some_and(Arg::is_vector);
                let limit = if is_scalar {
                    unwrapped(self.gpu.max_buffer_offset())
                } else {
                    self.gpu.max_buffer_offset() - span
                };
                offset = self.limit_constant(
                    offset,
                    limit,
                    if is_scalar { File::Scalar } else { File::Vector },
                );
                match offset.variable {
                    Some(per_lane) if !is_scalar => {
                        [descriptor, self.dword_in_vgpr(per_lane).into(), Arg::ZERO]
                    }
                    scalar => [descriptor, Arg::None, scalar.unwrap_or(Arg::ZERO)],
                }
            }
            Space::ScalarBuffer => {
                offset.variable = offset.variable.map(|variable| self.dword_in_sgpr(variable));
                let adds_both =
                    offset.variable.is_none() || self.gpu.generation() >= Generation::Gfx9;
                let limit = if adds_both {
                    unwrapped(*self.gpu.smem_offsets(true).end() as u32)
                } else {
                    0
                };
                offset = self.limit_constant(offset, limit, File::Scalar);
                [self.in_sgprs(operands[0]), offset.variable.unwrap_or_default(), Arg::None]
            }
            Space::Shared => {
                let wraps = !self.gpu.has_quirk(Quirk::LdsNegativeBaseOutOfRange);
                offset = self.limit_constant(
                    offset,
                    if wraps { u32::from(u16::MAX) - span } else { unwrapped(u16::MAX.into()) },
                    File::Vector,
                );
                [
                    self.dword_in_vgpr(offset.variable.unwrap_or(Arg::ZERO)).into(),
                    Arg::None,
                    Arg::None,
                ]
            }
            _ if let Some(buffer) = self.out.scratch_buffer(self.gpu) => {
                offset = self.limit_constant(
                    offset,
                    unwrapped(self.gpu.max_buffer_offset()),
                    File::Vector,
                );
                [
                    buffer,
                    offset
                        .variable
                        .map_or(Arg::None, |variable| self.dword_in_vgpr(variable).into()),
                    Arg::ZERO,
                ]
            }
            _ => {
                offset = self.limit_constant(
                    offset,
                    unwrapped(*self.gpu.global_offsets().end() as u32),
                    File::Scalar,
                );
                match offset.variable {
                    None if crate::scratch::needs_address_register(self.gpu) => {
                        [self.dword_in_vgpr(Arg::ZERO).into(), Arg::None, Arg::None]
                    }
                    Some(per_lane) if per_lane.is_vector() => [per_lane, Arg::None, Arg::None],
                    scalar => [Arg::None, scalar.unwrap_or_default(), Arg::None],
                }
            }
        };
        Address { space, operands, offset: offset.constant as i32 }
    }

    /// The address of a later piece of an access, where the offset field cannot reach it.
    pub(super) fn advance(&mut self, address: Address, bytes: usize) -> Address {
        let [first, second, _] = address.operands;
        let operands = match (address.space, first) {
            _ if bytes == 0 => return address,
            (Space::Flat, Arg::Temp(base)) => [
                self.add_to_address(base, [Arg::int(bytes as i32), Arg::ZERO]).into(),
                Arg::None,
                Arg::None,
            ],
            (Space::ScalarBuffer | Space::ScalarGlobal, _)
                if second != Arg::None && self.gpu.generation() < Generation::Gfx9 =>
            {
                [first, self.salu(Op::s_add_i32, &[second, Arg::int(bytes as i32)]), Arg::None]
            }
            _ => return address,
        };
        Address { operands, offset: address.offset - bytes as i32, ..address }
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
        let mut base = match self.results[base.index()].arg {
            Arg::Temp(temp) if temp.file == File::Scalar || self.divergence.is_divergent(base) => {
                temp
            }
            _ => self.gather(base, File::Scalar),
        };
        let offset_is_own = variable == Some(operands[1]);
        let mut variable = variable.map(|variable| self.dword(variable, 0));
        let range = match space {
            Space::ScalarGlobal
                if variable.is_some() && self.gpu.generation() < Generation::Gfx9 =>
            {
                0..=0
            }
            Space::ScalarGlobal => 0..=*self.gpu.smem_offsets(false).end(),
            Space::WideBuffer => 0..=self.gpu.max_buffer_offset() as i32,
            _ => self.gpu.global_offsets(),
        };
        if constant != 0
            && (constant < i64::from(*range.start())
                || constant + i64::from(span) > i64::from(*range.end()))
        {
            let halves =
                [constant as u32, (constant >> 32) as u32].map(|half| self.constant32(half));
            let no_wrap =
                constant > 0 && self.ir(value).flags.contains(Flags::NO_WRAP) && offset_is_own;
            match variable {
                Some(per_lane) if per_lane.is_vector() && no_wrap => {
                    variable = Some(self.valu(Op::v_add_nc_u32, &[halves[0], per_lane]))
                }
                _ => base = self.add_to_address(base, halves),
            }
            constant = 0;
        }
        let operands = match space {
            Space::ScalarGlobal => [
                base.into(),
                variable.map_or(Arg::None, |variable| self.dword_in_sgpr(variable)),
                Arg::None,
            ],
            Space::Global if base.file == File::Scalar => {
                [self.dword_in_vgpr(variable.unwrap_or(Arg::ZERO)).into(), base.into(), Arg::None]
            }
            _ => {
                let mut whole = base;
                if let Some(variable) = variable {
                    whole = self.out.temp(File::Vector, 2);
                    let halves = [0, 1].map(|half| base.dword(half).into());
                    self.vector_wide(Ir::IAdd, whole, halves, [variable, Arg::ZERO]);
                } else if base.file == File::Scalar {
                    whole = self.out.temp(File::Vector, 2);
                    self.copy_temp(whole, base);
                }
                if space == Space::WideBuffer {
                    [self.everything_buffer(), whole.into(), Arg::ZERO]
                } else {
                    [whole.into(), Arg::None, Arg::None]
                }
            }
        };
        Address { space, operands, offset: constant as i32 }
    }

    /// The descriptor of a buffer at address 0.
    fn everything_buffer(&mut self) -> Arg {
        let descriptor = self.out.temp(File::Scalar, 4);
        for (index, word) in
            BufferDescriptor::raw(0, u32::MAX).encode(self.gpu.generation()).into_iter().enumerate()
        {
            self.copy(descriptor.dword(index), self.constant32(word));
        }
        descriptor.into()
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
