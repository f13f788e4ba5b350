//! Turns locals into variables, a dword each, or into tables of constants.
//!
//! Runs after unrolling. An index that is still unknown becomes a tree of selects, if that costs
//! less than scratch memory would and the local fits beside the others that are live with it. The
//! locals that remain are left to lowering.

use super::packed_column::PackedColumn;
use crate::{
    Access, Builder, Compare, Flags, Function, Inst, Op, Rebuild, Rewrite, Type, Value, Var,
};
use smallvec::SmallVec;
use std::convert::Infallible;
use std::ops::Range;

/// A larger local would not fit the registers.
pub(super) const MAX_PROMOTED_BYTES: u32 = 1024;
/// For all the indexed locals that are live together.
const MAX_INDEXED_DWORDS: u32 = 128;
/// The most selects that the accesses to one local may take together.
const MAX_SELECTS: u64 = 2048;
/// In vector instructions, for the share of an access's latency that other waves do not hide.
const SCRATCH_ACCESS_COST: u64 = 48;
/// A loop is taken to run this often, down to a depth of `MAX_WEIGHED_DEPTH`.
const TRIPS: u64 = 4;
const MAX_WEIGHED_DEPTH: u32 = 6;
/// An access to a table that would take more selects loads from it.
const MAX_TABLE_SELECTS: usize = 6;
/// Up to this many elements are told apart by comparing.
const FEW_ELEMENTS: usize = 4;
const MAX_PACKED_DWORDS: usize = 3;
const MAX_TABLE_BYTES: u32 = 1 << 20;

#[derive(Clone, Copy)]
enum Home {
    Memory,
    /// It is never read.
    Nowhere,
    /// It holds its initial contents whenever it is read.
    Table,
    Variables(Var),
}

#[derive(Default)]
struct Usage {
    read: bool,
    /// In the code, for its indexed accesses.
    selects: u64,
    /// The instructions that are run for it, in registers and in scratch.
    register_cost: u64,
    scratch_cost: u64,
    /// From the first access to the last, with the whole of any loop around them.
    life: Range<u32>,
    /// An index may pick a part of a dword, or an access asks for it.
    needs_memory: bool,
    /// The bytes that it is given, if each is only ever given one constant.
    table: Vec<Option<u8>>,
    varies: bool,
}

pub(super) struct Promote {
    homes: Vec<Home>,
}

impl Promote {
    pub(super) fn new(r: &mut Rebuild) -> Promote {
        let source = r.source;
        let mut usages = Vec::from_iter(source.locals.iter().map(|local| Usage {
            table: local.initial.iter().flatten().copied().map(Some).collect(),
            varies: local.bytes > MAX_TABLE_BYTES,
            ..Usage::default()
        }));
        let (mut depth, mut outermost) = (0, 0..0);
        for (at, inst) in source.values().zip(&source.insts) {
            match inst.op {
                Op::Loop if depth == 0 => (depth, outermost) = (1, at.0..source.end_of(at).0),
                Op::Loop => depth += 1,
                Op::EndLoop => depth -= 1,
                _ if is_access(inst) && r.uses().is_live(at) => {
                    let place = if depth == 0 { at.0..at.0 + 1 } else { outermost.clone() };
                    let usage = &mut usages[local_of(inst)];
                    usage.record(source, inst);
                    usage.weigh(source, inst, TRIPS.pow(depth.min(MAX_WEIGHED_DEPTH)), place);
                }
                _ => {}
            }
        }
        let in_registers = choose_registers(source, &usages);
        let homes = usages.iter().zip(in_registers).enumerate();
        Promote {
            homes: homes.map(|(index, (usage, fits))| settle(r.b, index, usage, fits)).collect(),
        }
    }
}

fn is_access(inst: &Inst) -> bool {
    matches!(inst.op, Op::LoadLocal | Op::StoreLocal)
}

fn local_of(inst: &Inst) -> usize {
    Access::from(inst.imm).object.into()
}

/// The bytes that an access touches, if they are known. They may lie outside the local.
fn fixed_range(function: &Function, offset: Value, access: Access) -> Option<Range<usize>> {
    let start = (function.constant(offset)? as u32).wrapping_add_signed(access.offset) as usize;
    Some(start..start + usize::from(access.bytes))
}

impl Usage {
    fn record(&mut self, source: &Function, inst: &Inst) {
        let access = Access::from(inst.imm);
        let range = fixed_range(source, inst.args[0], access);
        self.read |= inst.op == Op::LoadLocal;
        self.needs_memory |= range.is_none() && (access.bytes < 4 || access.align_log2 < 2)
            || inst.flags.contains(Flags::KEEP);
        if inst.op == Op::StoreLocal && !self.varies {
            let size = source.locals[local_of(inst)].bytes as usize;
            let range = range.filter(|range| range.end <= size);
            self.varies = range.and_then(|range| self.fill(source, range, inst.args[1])).is_none();
        }
    }

    fn weigh(&mut self, source: &Function, inst: &Inst, runs: u64, place: Range<u32>) {
        self.life = if self.life.is_empty() { place } else { self.life.start..place.end };
        self.scratch_cost += runs * SCRATCH_ACCESS_COST;
        if !source[inst.args[0]].is_constant() {
            let access = Access::from(inst.imm);
            let bytes = u64::from(source.locals[local_of(inst)].bytes);
            let stride = match source[inst.args[0]] {
                Inst { op: Op::Shl, args: [_, count, _], .. } => {
                    source.constant(count).map(|count| 1 << (count & 31))
                }
                Inst { op: Op::IMul | Op::UMul24 | Op::SMul24, args: [_, factor, _], .. } => {
                    source.constant(factor)
                }
                _ => None,
            };
            let elements = bytes / stride.unwrap_or(0).max(access.bytes.into());
            // A store also compares its index with each element's.
            let selects = elements
                * u64::from(access.bytes.div_ceil(4) + u8::from(inst.op == Op::StoreLocal));
            self.selects += selects;
            self.register_cost += runs * selects;
        }
    }

    fn fill(&mut self, source: &Function, range: Range<usize>, data: Value) -> Option<()> {
        let dwords = if source[data].op == Op::Vec { source.args(data) } else { &[data] };
        self.table.resize(self.table.len().max(range.end), None);
        for (index, byte) in self.table[range].iter_mut().enumerate() {
            let given = source.constant(*dwords.get(index / 4)?)?.to_le_bytes()[index % 4];
            (*byte.get_or_insert(given) == given).then_some(())?;
        }
        Some(())
    }
}

/// By local: whether it is to be in registers, if it needs a home. Of the indexed ones that are live
/// together, the earlier come first.
fn choose_registers(source: &Function, usages: &[Usage]) -> Vec<bool> {
    let mut chosen = vec![false; usages.len()];
    let mut order =
        Vec::from_iter((0..usages.len()).filter(|&at| usages[at].read && usages[at].varies));
    order.sort_by_key(|&index| usages[index].life.start);
    // Where each ends, and its dwords.
    let mut live = SmallVec::<[(u32, u32); 8]>::new();
    for index in order {
        let (usage, bytes) = (&usages[index], source.locals[index].bytes);
        let pays = !usage.needs_memory
            && usage.selects <= MAX_SELECTS
            && usage.register_cost <= usage.scratch_cost;
        if usage.selects == 0 || !pays {
            chosen[index] = pays && bytes <= MAX_PROMOTED_BYTES;
            continue;
        }
        live.retain(|&mut (end, _)| end > usage.life.start);
        let dwords = bytes.div_ceil(4);
        chosen[index] =
            live.iter().map(|other| other.1).sum::<u32>() + dwords <= MAX_INDEXED_DWORDS;
        live.extend(chosen[index].then_some((usage.life.end, dwords)));
    }
    chosen
}

fn settle(b: &mut Builder, index: usize, usage: &Usage, in_registers: bool) -> Home {
    let bytes = b.function.locals[index].bytes;
    if !usage.read {
        return Home::Nowhere;
    }
    if !usage.varies {
        let mut table = Vec::from_iter(usage.table.iter().map(|byte| byte.unwrap_or(0)));
        table.resize(bytes as usize, 0);
        b.function.locals[index].initial = Some(table);
        return Home::Table;
    }
    if !in_registers {
        return Home::Memory;
    }
    let variables = (0..bytes.div_ceil(4) as usize).map(|dword| {
        let value = initial_dword(b, index, dword);
        b.declare_with(value)
    });
    variables.min().map_or(Home::Nowhere, Home::Variables)
}

fn initial_dword(b: &mut Builder, local: usize, dword: usize) -> Value {
    let Some(initial) = &b.function.locals[local].initial else { return b.undef(Type::B32) };
    let bytes = std::array::from_fn(|byte| initial.get(4 * dword + byte).copied().unwrap_or(0));
    b.u32(u32::from_le_bytes(bytes))
}

impl Rewrite for Promote {
    type Error = Infallible;

    #[inline]
    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value, Infallible> {
        let inst = &r.source[old];
        let replaced = is_access(inst).then(|| self.access(r, inst)).flatten();
        Ok(replaced.unwrap_or_else(|| r.copy(old)))
    }

    fn carried(&mut self, r: &Rebuild, start: Value) -> SmallVec<[Var; 16]> {
        let source = r.source;
        let mut carried = SmallVec::<[Var; 16]>::new();
        for inst in &source.insts[start.index()..source.end_of(start).index()] {
            if inst.op == Op::StoreLocal
                && let Home::Variables(first) = self.homes[local_of(inst)]
            {
                let size = source.locals[local_of(inst)].bytes as usize;
                let bytes = fixed_range(source, inst.args[0], inst.imm.into()).unwrap_or(0..size);
                let dwords = bytes.start / 4..bytes.end.min(size).div_ceil(4);
                carried.extend(dwords.map(|dword| Var(first.0 + dword as u32)));
            }
        }
        carried.sort_unstable();
        carried.dedup();
        carried
    }
}

impl Promote {
    /// `None` if the access stays.
    fn access(&self, r: &mut Rebuild, inst: &Inst) -> Option<Value> {
        let (access, local) = (Access::from(inst.imm), local_of(inst));
        let is_store = inst.op == Op::StoreLocal;
        let first = match self.homes[local] {
            Home::Memory => return None,
            Home::Variables(first) => Some(first),
            Home::Table if !is_store => None,
            _ => return Some(r.b.undef(inst.ty)),
        };
        let (offset, size) = (r.get(inst.args[0]), r.source.locals[local].bytes);
        let data = is_store.then(|| r.get(inst.args[1]));
        let mut storage = Storage { b: r.b, local, first };
        if let Some(range) = fixed_range(&storage.b.function, offset, access) {
            match data {
                _ if range.end > size as usize => {}
                Some(data) => storage.write(range, data),
                None => return Some(storage.read(range)),
            }
        } else if access.bytes >= 4 && access.align_log2 >= 2 {
            let elements = Elements::new(storage.b, offset, access, size);
            match data {
                Some(data) => storage.write_indexed(&elements, data),
                None if first.is_none() && !elements.are_few(inst.ty) => {
                    return storage.read_packed(&elements, inst.ty);
                }
                None => return Some(storage.read_indexed(&elements, inst.ty)),
            }
        } else {
            return None;
        }
        Some(r.b.undef(inst.ty))
    }
}

/// The places that an access with an unknown offset can reach: `constant + number * stride`.
struct Elements {
    /// The variable part of the offset, which is `index * stride`.
    offset: Value,
    index: Value,
    stride: i32,
    constant: i32,
    numbers: Range<i32>,
}

impl Elements {
    fn new(b: &mut Builder, mut offset: Value, access: Access, size: u32) -> Elements {
        let mut constant = access.offset;
        if b.facts(offset).low_zeros() < 2 || constant.unsigned_abs() > MAX_TABLE_BYTES {
            offset = b.int_op_by(Op::IAdd, offset, std::mem::take(&mut constant) as u64);
        }
        let scaled =
            b.scaled(offset).filter(|&(_, stride)| stride % 4 == 0 && stride <= size.into());
        let (index, stride) = scaled.unwrap_or_else(|| {
            let zeros = b.facts(offset).low_zeros().clamp(2, 16);
            (b.int_op_by(Op::UShr, offset, zeros.into()), 1 << zeros)
        });
        let stride = stride as i32;
        let last = size as i32 - i32::from(access.bytes);
        let mut numbers = -constant.div_euclid(stride)..(last - constant).div_euclid(stride) + 1;
        if let Ok(most) = i32::try_from(b.upper_bound(offset)) {
            numbers = numbers.start.max(0)..numbers.end.min(most / stride + 1);
        }
        Elements { offset, index, stride, constant, numbers }
    }

    fn are_few(&self, ty: Type) -> bool {
        let count = self.numbers.len();
        count <= FEW_ELEMENTS && count.saturating_sub(1) * ty.dword_count() <= MAX_TABLE_SELECTS
    }

    fn first_dword(&self, number: i32) -> usize {
        (self.constant + number * self.stride) as usize / 4
    }

    /// Whether no other index gives the same offset by wrapping.
    fn index_is_exact(&self, b: &Builder) -> bool {
        matches!(b.upper_bound(self.index).checked_mul(self.stride as u32), Some(..0x8000_0000))
    }

    fn is_picked(&self, b: &mut Builder, number: i32) -> Value {
        match self.index_is_exact(b) {
            true => b.compare_with(Compare::EQ, self.index, number as u64),
            false => b.compare_with(Compare::EQ, self.offset, (number * self.stride) as u64),
        }
    }
}

/// The dwords of a local: variables, or else its initial contents.
struct Storage<'a> {
    b: &'a mut Builder,
    local: usize,
    first: Option<Var>,
}

impl Storage<'_> {
    fn get(&mut self, dword: usize) -> Value {
        match self.first {
            Some(first) => self.b.get(Var(first.0 + dword as u32)),
            None => initial_dword(self.b, self.local, dword),
        }
    }

    fn set(&mut self, dword: usize, value: Value) {
        if let Some(first) = self.first {
            self.b.set(Var(first.0 + dword as u32), value);
        }
    }

    fn read(&mut self, bytes: Range<usize>) -> Value {
        let mut dwords = SmallVec::<[Value; 16]>::new();
        for at in bytes.clone().step_by(4) {
            let (skipped, width) = (8 * (at % 4) as u32, 8 * (bytes.end - at).min(4) as u32);
            let dword = self.get(at / 4);
            let mut value = self.b.int_op_by(Op::UShr, dword, skipped.into());
            if skipped + width > 32 {
                let next = self.get(at / 4 + 1);
                let rest = self.b.int_op_by(Op::Shl, next, (32 - skipped).into());
                value = self.b.or(value, rest);
            }
            dwords.push(self.b.bit_field(value, 0, width, false));
        }
        self.b.vec(&dwords)
    }

    fn write(&mut self, bytes: Range<usize>, data: Value) {
        for (index, at) in bytes.clone().step_by(4).enumerate() {
            let (skipped, width) = (8 * (at % 4) as u64, 8 * (bytes.end - at).min(4));
            let value = self.b.extract(data, index);
            let mask = ((1u64 << width) - 1) << skipped;
            let low = self.b.int_op_by(Op::Shl, value, skipped);
            self.blend(at / 4, low, mask as u32);
            if mask >> 32 != 0 {
                let high = self.b.int_op_by(Op::UShr, value, 32 - skipped);
                self.blend(at / 4 + 1, high, (mask >> 32) as u32);
            }
        }
    }

    fn blend(&mut self, dword: usize, mut value: Value, mask: u32) {
        let old = self.get(dword);
        if mask != u32::MAX && self.b.function[old].op != Op::Undef {
            let mask = self.b.u32(mask);
            value = self.b.int_op(Op::BitSelect, &[mask, value, old]);
        }
        self.set(dword, value);
    }

    fn write_indexed(&mut self, elements: &Elements, data: Value) {
        for number in elements.numbers.clone() {
            let picked = elements.is_picked(self.b, number);
            for index in 0..self.b.ty(data).dword_count() {
                let dword = elements.first_dword(number) + index;
                let (new, old) = (self.b.extract(data, index), self.get(dword));
                let value = self.b.select(picked, new, old);
                self.set(dword, value);
            }
        }
    }

    fn read_indexed(&mut self, elements: &Elements, ty: Type) -> Value {
        let dwords = (0..ty.dword_count()).map(|dword| self.pick(elements, dword));
        let dwords: SmallVec<[Value; 16]> = dwords.collect();
        self.b.vec(&dwords)
    }

    /// Reads a table without a load, if each dword of its elements fits the bits of a constant.
    fn read_packed(&mut self, elements: &Elements, ty: Type) -> Option<Value> {
        let Range { start: 0, end: count @ 1..=32 } = elements.numbers else { return None };
        let initial = self.b.function.locals[self.local].initial.as_ref()?;
        let entries = initial.as_chunks().0;
        let column = |dword: usize| {
            let entry = |number| u32::from_le_bytes(entries[elements.first_dword(number) + dword]);
            PackedColumn::of((0..count).map(entry))
        };
        let columns: SmallVec<[_; MAX_PACKED_DWORDS]> =
            (0..ty.dword_count()).map(column).collect::<Option<_>>()?;
        (columns.len() <= MAX_PACKED_DWORDS).then(|| {
            let dwords = columns.iter().map(|column| column.read(self.b, elements.index));
            let dwords: SmallVec<[Value; MAX_PACKED_DWORDS]> = dwords.collect();
            self.b.vec(&dwords)
        })
    }

    /// If each element holds an input of the vertex with its number, as in the copy that HLSL makes
    /// of a patch: that input of the vertex that the index names.
    fn reload_input(&mut self, elements: &Elements, dword: usize) -> Option<Value> {
        let Range { start: 0, end: count @ 1.. } = elements.numbers else { return None };
        let mut load = None;
        for number in 0..count {
            let held = self.get(elements.first_dword(number) + dword);
            let (vertex, _) = self.b.binary(held, Op::LoadStageInput)?;
            let mut own = self.b.function[held];
            own.args[0] = Value::NONE;
            (self.b.function.constant(vertex)? == number as u64 && *load.get_or_insert(own) == own)
                .then_some(())?;
        }
        let mut load = load?;
        let index = match elements.index_is_exact(self.b) {
            true => elements.index,
            false => self.b.int_op_by(Op::UDiv, elements.offset, elements.stride as u64),
        };
        load.args[0] = self.b.int_op_by(Op::UMin, index, count as u64 - 1);
        Some(self.b.emit(load))
    }

    fn pick(&mut self, elements: &Elements, dword: usize) -> Value {
        if let Some(input) = self.reload_input(elements, dword) {
            return input;
        }
        let mut value = self.b.undef(Type::B32);
        if elements.numbers.len() <= FEW_ELEMENTS {
            for number in elements.numbers.clone() {
                let (picked, own) = (
                    elements.is_picked(self.b, number),
                    self.get(elements.first_dword(number) + dword),
                );
                value = self.b.select(picked, own, value);
            }
            return value;
        }
        // Consecutive numbers differ in their low bits, so each bit halves the candidates.
        let count = elements.numbers.len().next_power_of_two();
        let mut candidates = SmallVec::<[Value; 64]>::from_elem(value, count);
        for number in elements.numbers.clone() {
            candidates[number as usize % count] = self.get(elements.first_dword(number) + dword);
        }
        for half in (0..count.ilog2()).rev().map(|bit| 1 << bit) {
            let bit = self.b.int_op_by(Op::And, elements.index, half as u64);
            let is_set = self.b.compare_with(Compare::NE, bit, 0);
            for low in 0..half {
                candidates[low] = self.b.select(is_set, candidates[low + half], candidates[low]);
            }
        }
        candidates[0]
    }
}
