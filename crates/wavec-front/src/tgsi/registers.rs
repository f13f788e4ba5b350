//! Reading and writing operands.
//!
//! A channel of a temporary, an address register or an output is a variable of the builder. The
//! registers that an indirect index can reach share a local, which has only the channels in use.

use super::arithmetic::{Kind, modify};
use super::body::Instruction;
use super::error::{Result, invalid, require};
use super::header::Declaration;
use super::operand::{File, Index, Operand, channels};
use super::{Channels, Translator};
use std::ops::Range;
use wavec_ir::{Access, Flags, Local, Op, Position, Stage, Type, Value, Var};

/// Where a register is kept.
#[derive(Clone, Copy)]
pub(super) enum Home {
    /// The channels of the mask, in consecutive variables. The others are never written.
    Variables(Var, u8),
    /// Those of the mask, in a local that starts with the register `first`.
    Local { object: u16, first: u32, mask: u8 },
}

/// The files that have homes, in the order of [`Translator::homes`].
const KEPT: [File; 3] = [File::Temporary, File::Address, File::Output];

/// The place of `channel` among those of `mask`.
fn packed(mask: u8, channel: usize) -> u32 {
    (mask & ((1 << channel) - 1)).count_ones()
}

/// From the first channel of a mask to its last.
pub(super) fn span(mask: u8) -> Range<usize> {
    mask.trailing_zeros().min(4) as usize..8 - mask.leading_zeros() as usize
}

/// The stretches of neighbouring channels in a mask.
pub(super) fn runs(mask: u8) -> impl Iterator<Item = Range<usize>> {
    let starts = channels(mask & !(mask << 1));
    starts.map(move |start| start..start + (mask >> start).trailing_ones() as usize)
}

pub(super) fn dwords(object: u16, first: usize, count: usize) -> Access {
    let (offset, bytes) = (4 * first as i32, 4 * count as u8);
    Access { offset, bytes, align_log2: 2, object, ..Access::default() }
}

impl<'a> Translator<'a> {
    fn bank(&self, file: File) -> Option<usize> {
        let is_shared = file == File::Output && self.header.stage == Stage::TessellationControl;
        KEPT.iter().position(|&kept| kept == file).filter(|_| !is_shared)
    }

    pub(super) fn settle_homes(&mut self) -> Result<()> {
        // For each register: the channels written, and how many more ranges start there than end.
        let mut usage = KEPT.map(|file| vec![(0u8, 0i32); self.header.count(file) as usize]);
        for instruction in &self.body.instructions {
            let written = self.body.written(instruction).map_or(0, |written| written.mask);
            for (place, operand) in self.body.operands(instruction).iter().enumerate() {
                let Some(bank) = self.bank(operand.file) else { continue };
                let Range { start, end } = self.reach(operand)?;
                usage[bank][start as usize].0 |= if place == 0 { written } else { 0 };
                usage[bank][start as usize].1 += 1;
                usage[bank][end as usize - 1].1 -= 1;
            }
        }
        for (bank, usage) in usage.iter().enumerate() {
            let (mut first, mut mask, mut open) = (0, 0, 0);
            for (last, &(written, opened)) in (0..).zip(usage) {
                (mask, open) = (mask | written, open + opened);
                if open == 0 {
                    let home = self.new_home(first..last + 1, mask);
                    self.homes[bank].resize(last as usize + 1, home);
                    (first, mask) = (last + 1, 0);
                }
            }
        }
        Ok(())
    }

    fn new_home(&mut self, registers: Range<u32>, mask: u8) -> Home {
        if registers.len() == 1 || mask == 0 {
            let first = self.b.next_variable();
            channels(mask).for_each(|_| _ = self.b.declare(Type::B32));
            return Home::Variables(first, mask);
        }
        let locals = &mut self.b.function.locals;
        locals.push(Local { bytes: 4 * mask.count_ones() * registers.len() as u32, initial: None });
        Home::Local { object: locals.len() as u16 - 1, first: registers.start, mask }
    }

    /// The variables that a destination changes.
    pub(super) fn variables(&self, destination: &Operand) -> impl Iterator<Item = Var> + use<> {
        let home = self.bank(destination.file).zip(self.reach(destination).ok());
        let (first, mask) = match home.map(|(bank, reach)| self.homes[bank][reach.start as usize]) {
            Some(Home::Variables(first, mask)) => (first, mask),
            _ => (Var(0), 0),
        };
        channels(mask & destination.mask).map(move |channel| Var(first.0 + packed(mask, channel)))
    }

    pub(super) fn declaration(
        &self,
        at: Position,
        file: File,
        register: i32,
    ) -> Result<&'a Declaration> {
        let found = self.header.get(file, register.cast_unsigned());
        found.ok_or_else(|| invalid(at, format_args!("{file}[{register}] is not declared")))
    }

    /// The registers that an operand may name. It is not empty.
    pub(super) fn reach(&self, operand: &Operand) -> Result<Range<u32>> {
        let Operand { at, file, index, .. } = *operand;
        if index.indirect.is_some() && index.array != 0 {
            let missing = || invalid(at, format_args!("{file} has no ARRAY({})", index.array));
            return self.header.arrays.get(&(file, index.array)).cloned().ok_or_else(missing);
        }
        if index.indirect.is_some() && file == File::Temporary {
            self.declaration(at, file, index.constant.max(0))?;
            return Ok(0..self.header.count(file));
        }
        let own = self.declaration(at, file, index.constant)?;
        let base = index.constant as u32;
        if index.indirect.is_none() {
            return Ok(base..base + 1);
        }
        // Mesa names no array of inputs or outputs; its elements count up through one semantic.
        let continues = |&register: &u32| {
            self.header.get(file, register).is_some_and(|other| {
                other.name == own.name && other.name_index + base == own.name_index + register
            })
        };
        let first = (0..=base).rev().take_while(continues).last().unwrap_or(base);
        Ok(first..base + (base..).take_while(continues).count() as u32)
    }

    pub(super) fn index(&mut self, at: Position, index: Index) -> Result<Value> {
        let Some(indirect) = index.indirect else { return Ok(self.b.u32(index.constant as u32)) };
        let register = Operand::direct(at, indirect.file, indirect.register);
        let bits = self.read_bits(&register, 1 << indirect.channel)?;
        let constant = index.constant.cast_unsigned().into();
        Ok(self.b.int_op_by(Op::IAdd, bits[usize::from(indirect.channel)], constant))
    }

    /// The place of an operand within `reach`. An index that strays gets the last.
    pub(super) fn place_within(&mut self, operand: &Operand, reach: &Range<u32>) -> Result<Value> {
        let constant = operand.index.constant - reach.start as i32;
        let place = self.index(operand.at, Index { constant, ..operand.index })?;
        Ok(self.b.int_op_by(Op::UMin, place, reach.len() as u64 - 1))
    }

    /// The channels in `mask` of a source, with its swizzle and modifiers. The others are `NONE`.
    pub(super) fn read(&mut self, source: &Operand, mask: u8, kind: Kind) -> Result<Channels> {
        let mut values = self.read_bits(source, mask)?;
        for channel in channels(mask) {
            values[channel] = modify(self.b, source, kind, values[channel]);
        }
        Ok(values)
    }

    pub(super) fn read_x(&mut self, source: &Operand, kind: Kind) -> Result<Value> {
        Ok(self.read(source, 1, kind)?[0])
    }

    /// X of a source that must be an immediate.
    pub(super) fn read_constant(&mut self, source: &Operand) -> Result<u32> {
        let is_immediate = source.file == File::Immediate && source.index.indirect.is_none();
        require(is_immediate, source.at, "this operand must be an immediate")?;
        Ok(self.immediate(source)?[usize::from(source.swizzle[0])])
    }

    /// Like [`read`](Self::read), without the modifiers.
    pub(super) fn read_bits(&mut self, source: &Operand, mask: u8) -> Result<Channels> {
        let own = source.swizzled(mask);
        let values = match (source.file, self.bank(source.file)) {
            (_, Some(bank)) => self.read_kept(source, bank, own)?,
            (File::Immediate, _) => self.read_immediate(source, own)?,
            (File::Constant, _) => self.read_constants(source, own)?,
            (File::Input | File::Output, _) => self.read_port(source, own)?,
            (File::SystemValue, _) => {
                require(source.index.indirect.is_none(), source.at, "SV takes no indirect index")?;
                let declaration =
                    self.declaration(source.at, source.file, source.index.constant)?;
                try_channels(own, |channel| self.system_value(declaration, channel))?
            }
            (file, _) => return Err(invalid(source.at, format_args!("{file} holds no values"))),
        };
        Ok(source.swizzle.map(|channel| values[usize::from(channel)]))
    }

    fn immediate(&self, source: &Operand) -> Result<[u32; 4]> {
        let number = source.index.constant;
        let found = self.header.immediates.get(number.max(0) as usize).copied();
        found.ok_or_else(|| invalid(source.at, format_args!("IMM[{number}] is not declared")))
    }

    fn read_immediate(&mut self, source: &Operand, mask: u8) -> Result<Channels> {
        let bits = self.immediate(source)?;
        if source.index.indirect.is_none() {
            return try_channels(mask, |channel| Ok(self.b.u32(bits[channel])));
        }
        let immediates = &self.header.immediates;
        let object = *self.immediate_table.get_or_insert_with(|| {
            let table = Vec::from_iter(immediates.iter().flatten().flat_map(|w| w.to_le_bytes()));
            self.b.function.locals.push(Local { bytes: table.len() as u32, initial: Some(table) });
            self.b.function.locals.len() as u16 - 1
        });
        let place = self.place_within(source, &(0..immediates.len() as u32))?;
        let offset = self.b.int_op_by(Op::IMul, place, 16);
        Ok(self.load_channels(Op::LoadLocal, &[offset], object, mask, Flags::INVARIANT))
    }

    /// Loads the channels in `mask` of four dwords at `address`.
    pub(super) fn load_channels(
        &mut self,
        op: Op,
        address: &[Value],
        object: u16,
        mask: u8,
        flags: Flags,
    ) -> Channels {
        let (mut values, span) = ([Value::NONE; 4], span(mask));
        let access = dwords(object, span.start, span.len());
        let data = self.b.load(op, address, access, flags | Flags::NO_WRAP);
        for channel in channels(mask) {
            values[channel] = self.b.extract(data, channel - span.start);
        }
        values
    }

    /// The home of an operand and, in a local, the register's offset.
    fn locate(&mut self, operand: &Operand, bank: usize) -> Result<(Home, Value)> {
        require(operand.dimension.is_none(), operand.at, "this register has only one index")?;
        let reach = self.reach(operand)?;
        let home = self.homes[bank][reach.start as usize];
        let Home::Local { first, mask, .. } = home else { return Ok((home, Value::NONE)) };
        let place = self.place_within(operand, &reach)?;
        let place = self.b.int_op_by(Op::IAdd, place, (reach.start - first).into());
        Ok((home, self.b.int_op_by(Op::IMul, place, (4 * mask.count_ones()).into())))
    }

    fn read_kept(&mut self, source: &Operand, bank: usize, wanted: u8) -> Result<Channels> {
        let mut values = [self.b.undef(Type::B32); 4];
        match self.locate(source, bank)? {
            (Home::Variables(first, mask), _) => {
                for channel in channels(wanted & mask) {
                    values[channel] = self.b.get(Var(first.0 + packed(mask, channel)));
                }
            }
            (Home::Local { mask, .. }, _) if wanted & mask == 0 => {}
            (Home::Local { object, mask, .. }, offset) => {
                let places = channels(wanted & mask).fold(0, |all, c| all | 1 << packed(mask, c));
                let loaded =
                    self.load_channels(Op::LoadLocal, &[offset], object, places, Flags::empty());
                for channel in channels(wanted & mask) {
                    values[channel] = loaded[packed(mask, channel) as usize];
                }
            }
        }
        Ok(values)
    }

    /// Writes 32-bit results, saturated if the instruction says so.
    pub(super) fn write_result(
        &mut self,
        instruction: &Instruction,
        destination: &Operand,
        mut values: Channels,
    ) -> Result<()> {
        for channel in channels(destination.mask).filter(|_| instruction.saturate) {
            values[channel] = self.b.float_op(Op::FSat, &[values[channel]]);
        }
        self.write(destination, values)
    }

    pub(super) fn write(&mut self, destination: &Operand, values: Channels) -> Result<()> {
        let Operand { at, file, mask: written, .. } = *destination;
        let Some(bank) = self.bank(file) else {
            return match file {
                File::Null => Ok(()),
                File::Output => self.write_patch(destination, values),
                _ => Err(invalid(at, format_args!("{file} cannot be written"))),
            };
        };
        match self.locate(destination, bank)? {
            (Home::Variables(first, mask), _) => {
                for channel in channels(written) {
                    self.b.set(Var(first.0 + packed(mask, channel)), values[channel]);
                }
                self.writes += written.count_ones();
            }
            (Home::Local { object, mask, .. }, offset) => {
                for run in runs(written) {
                    let access = dwords(object, packed(mask, run.start) as usize, run.len());
                    let data = self.b.vec(&values[run]);
                    self.b.store(Op::StoreLocal, &[offset, data], access, Flags::NO_WRAP);
                }
            }
        }
        Ok(())
    }
}

/// `each` of the channels in `mask`; the others are `NONE`.
pub(super) fn try_channels(
    mask: u8,
    mut each: impl FnMut(usize) -> Result<Value>,
) -> Result<Channels> {
    let mut values = [Value::NONE; 4];
    for channel in channels(mask) {
        values[channel] = each(channel)?;
    }
    Ok(values)
}
