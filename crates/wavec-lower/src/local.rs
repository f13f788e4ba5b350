//! The local arrays that did not become registers: constant data if never written, or else scratch.

use smallvec::SmallVec;
use wavec_ir::{Access, Builder, Compare, Flags, Inst, Local, Op, Rebuild, Type, Value};

use crate::survey::Survey;
use crate::{ErrorKind, Result};

/// The most scratch for one lane: a wave64's must fit the 13 bits of KiB in `TMPRING_SIZE`.
const MAX_SCRATCH_BYTES: u32 = 120 * 1024;
const MAX_CONSTANT_BYTES: usize = 16 << 20;
/// Larger initial contents are copied by a loop.
const MAX_UNROLLED_BYTES: u32 = 128;
const CHUNK_BYTES: u32 = 16;

/// Where a local lies.
#[derive(Clone, Copy)]
enum Home {
    /// It is never read, or never given a value.
    Nowhere,
    Constant(u32),
    Scratch(u32),
}

#[derive(Default)]
pub struct Locals {
    homes: SmallVec<[Home; 8]>,
    /// For one lane.
    pub scratch_bytes: u32,
}

impl Locals {
    /// Gives each local its home, and fills those in scratch that have initial contents.
    pub fn place(&mut self, r: &mut Rebuild, survey: &Survey) -> Result<()> {
        self.homes.clear();
        r.b.function.locals.clear();
        for (local, &(read, written)) in r.source.locals.iter().zip(&survey.locals) {
            let home = if !read || !written && local.initial.is_none() {
                Home::Nowhere
            } else if !written {
                Home::Constant(add_constant_data(r.b, local)?)
            } else {
                let start = self.scratch_bytes;
                if local.bytes > MAX_SCRATCH_BYTES - start {
                    let message = "local arrays take more than the limit of 120 KiB";
                    return Err(ErrorKind::Limit.because(message));
                }
                self.scratch_bytes += local.bytes.next_multiple_of(CHUNK_BYTES);
                initialize(r.b, local, start)?;
                Home::Scratch(start)
            };
            self.homes.push(home);
        }
        Ok(())
    }

    pub fn access(&self, r: &mut Rebuild, old: Value) -> Value {
        let inst = r.source[old];
        let access = Access::from(inst.imm);
        let local = usize::from(access.object);
        let (start, is_scratch) = match self.homes[local] {
            Home::Nowhere => return r.b.undef(inst.ty),
            Home::Constant(start) => (start, false),
            Home::Scratch(start) => (start, true),
        };
        let offset = r.get(inst.args[0]);
        let (offset, constant) = clamp(r.b, offset, &inst, r.source.locals[local].bytes);
        let start = start + constant;
        let aligned = (r.b.known_factor(offset) | start | CHUNK_BYTES).trailing_zeros() as u8;
        let align_log2 = aligned.max(access.align_log2.min(access.bytes.ilog2() as u8).min(2));
        let access = Access { offset: start as i32, align_log2, ..access };
        if !is_scratch {
            return load_constant(r.b, offset, access, start);
        }
        let (op, data) = match inst.op {
            Op::LoadLocal => (Op::LoadScratch, Value::NONE),
            _ => (Op::StoreScratch, r.get(inst.args[1])),
        };
        r.b.emit(
            Inst::new(op, inst.ty, &[offset, data])
                .with_imm(access)
                .with_flags(inst.flags | Flags::NO_WRAP),
        )
    }
}

/// The variable and the constant part of an access's offset, whose sum is within a local of `bytes`.
/// An index out of range may neither fault nor reach other locals, spills or lanes.
fn clamp(b: &mut Builder, offset: Value, inst: &Inst, bytes: u32) -> (Value, u32) {
    let access = Access::from(inst.imm);
    let (whole, last) = (access.offset as u32, bytes.saturating_sub(access.bytes.into()));
    // Within one step of the variable part, the parts of an element get the same clamp.
    let step = b.known_factor(offset);
    let stays = inst.flags.contains(Flags::NO_WRAP) && whole <= last;
    let constant = if stays { whole } else { (whole % step).min(last) };
    let offset = b.int_op_by(Op::IAdd, offset, (whole - constant).into());
    let limit = (last - constant) / b.known_factor(offset) * b.known_factor(offset);
    (b.int_op_by(Op::UMin, offset, limit.into()), constant)
}

fn load_constant(b: &mut Builder, offset: Value, access: Access, start: u32) -> Value {
    let base = b.emit(Inst::new(Op::ConstantDataAddress, Type::B64, &[]));
    let access = Access { offset: start as i32, object: Access::UNKNOWN_OBJECT, ..access };
    b.load(Op::LoadGlobal, &[base, offset], access, Flags::INVARIANT | Flags::NO_WRAP)
}

/// Returns where the local's initial contents lie in the constant data.
fn add_constant_data(b: &mut Builder, local: &Local) -> Result<u32> {
    let data = &mut b.function.constant_data;
    let start = data.len().next_multiple_of(CHUNK_BYTES as usize);
    let end = start + (local.bytes as usize).next_multiple_of(CHUNK_BYTES as usize);
    if end > MAX_CONSTANT_BYTES {
        return Err(ErrorKind::Limit.because("constant arrays take more than the limit of 16 MiB"));
    }
    data.resize(start, 0);
    data.extend(local.initial.iter().flatten());
    data.resize(end, 0);
    Ok(start as u32)
}

fn initialize(b: &mut Builder, local: &Local, start: u32) -> Result<()> {
    let Some(initial) = &local.initial else { return Ok(()) };
    let chunk = |offset: u32| Access {
        offset: offset as i32,
        bytes: CHUNK_BYTES as u8,
        align_log2: 4,
        object: Access::UNKNOWN_OBJECT,
        ..Access::default()
    };
    let zero = b.u32(0);
    let constant_chunk = |b: &mut Builder, at: u32| {
        let byte = |index: u32| initial.get((at + index) as usize).copied().unwrap_or(0);
        let words =
            [0, 4, 8, 12].map(|word| u32::from_le_bytes([0, 1, 2, 3].map(|i| byte(word + i))));
        let words = words.map(|word| b.u32(word));
        b.vec(&words)
    };
    if local.bytes <= MAX_UNROLLED_BYTES {
        for at in (0..local.bytes).step_by(CHUNK_BYTES as usize) {
            let data = constant_chunk(b, at);
            b.store(Op::StoreScratch, &[zero, data], chunk(start + at), Flags::NO_WRAP);
        }
        return Ok(());
    }
    let is_zero = initial.iter().all(|&byte| byte == 0);
    let source = if is_zero { None } else { Some(add_constant_data(b, local)?) };
    let counter = b.declare_with(zero);
    let label = b.begin_loop(&[counter], Flags::KEEP);
    let at = b.get(counter);
    let data = match source {
        Some(source) => load_constant(b, at, chunk(0), source),
        None => constant_chunk(b, 0),
    };
    b.store(Op::StoreScratch, &[at, data], chunk(start), Flags::NO_WRAP);
    let (next, end) = (b.int_op_by(Op::IAdd, at, CHUNK_BYTES.into()), b.u32(local.bytes));
    b.set(counter, next);
    let done = b.icmp(Compare::GE, next, end);
    b.break_if(done, label);
    b.end_loop();
    Ok(())
}
