//! Transform feedback from GFX11 on, where an NGG workgroup does everything itself.
//!
//! The vertices wait in LDS. The first wave takes room for the workgroup's primitives from a
//! counter of bytes for each buffer, in the order that the workgroups were launched, and gives back
//! what does not fit. Each lane then writes one primitive.

use smallvec::SmallVec;
use wavec_abi::Ring;
use wavec_ir::{
    Access, AtomicOp, Builder, CAPTURE_BUFFERS, Compare, Flags, Inst, Op, Ordered, OrderedAction,
    Rebuild, Type, Value,
};
use wavec_isa::Generation;
use wavec_isa::registers::vgt_shader_stages_en;

use super::{Target, targets};
use crate::Result;
use crate::capture_layout::is_captured;
use crate::chain::odd_stride;
use crate::emitted::Stream;
use crate::hardware_stage::{SystemSgpr, VertexVgpr};
use crate::lowering::Lowering;
use crate::stage::group::NggGroup;
use crate::stage::handover::{begin_where, dword, load_dword, meet, offset, store_dword};
use crate::stage::{end_if, widen_float};

/// In LDS: where the workgroup starts in each buffer, then the primitives that fit of each stream.
const GRANT_BYTES: u32 = 2 * FITTING;
const FITTING: u32 = 4 * CAPTURE_BUFFERS as u32;
const MAX_GROUP_SIZE: u32 = 128;
/// What the vertices of one workgroup may take of LDS.
const MAX_STASH_BYTES: u32 = 30 << 10;
/// On GFX12, each buffer's state is the next workgroup's ID and then its counter.
const STATE_BYTES: u32 = 8;

/// The primitives of one stream, of which each lane has at most one.
pub struct Batch<'a> {
    pub stream: &'a Stream,
    /// In the whole workgroup.
    pub count: Value,
    pub exists: Value,
    /// The number of the lane's primitive.
    pub rank: Value,
    /// Where in LDS its corners have their stored outputs.
    pub corners: SmallVec<[Value; 3]>,
}

fn ordered(b: &mut Builder, action: OrderedAction, counter: u32, operands: &[Value]) -> Value {
    let ty = if action == OrderedAction::AddInMemory { Type::B64 } else { Type::B32 };
    let imm = Ordered { action, counter: counter as u8 };
    b.emit_many(Inst::new(Op::Ordered, ty, &[]).with_imm(imm), operands)
}

/// Gives the lane of each buffer's number that buffer's value, and the other lanes zero.
fn spread(b: &mut Builder, lane: Value, targets: &[Target], values: &[Value]) -> Value {
    targets.iter().zip(values).fold(b.u32(0), |other, (target, &value)| {
        let number = b.u32(target.buffer);
        let is_own = b.icmp(Compare::EQ, lane, number);
        b.select(is_own, value, other)
    })
}

impl Lowering<'_> {
    /// An NGG shader without a geometry shader, in passthrough mode. Returns the size of the workgroup.
    pub fn capturing_ngg_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        // The vertices come first, since their size is known only after the shader.
        let room = odd_stride(self.interface.captures.len() as u32);
        let size = (MAX_STASH_BYTES / room).min(MAX_GROUP_SIZE);
        self.reserve_lds(size * room);
        self.ngg_shader(r)?;
        self.set_ngg_group(NggGroup::plain(size, size, size));

        let b = &mut *r.b;
        let emitted = std::mem::take(&mut self.linkage.emitted);
        let Some(stream) = emitted.streams.first() else { return Ok(size) };
        let group = self.arguments.sgpr(b, SystemSgpr::NggGroupInfo);
        let packed = self.arguments.vertex_vgpr(b, VertexVgpr::PrimitiveExport);
        let count = self.assume_corners();
        let corner = |number: u32| {
            let vertex = b.bit_field(packed, self.corner_bits() * number, 8, false);
            offset(b, None, &[(vertex, odd_stride(stream.stored.len() as u32))])
        };
        let corners = (0..count).map(corner).collect();
        let (count, exists) = (b.bit_field(group, 22, 9, false), b.bool(true));
        let rank = self.index_in_workgroup(b);
        self.capture_primitives(b, &[Batch { stream, count, exists, rank, corners }]);
        Ok(size)
    }

    /// Leaves the captured outputs of this lane's vertex at the start of LDS.
    pub(in crate::stage) fn stash_vertex(&mut self, b: &mut Builder) {
        let captured =
            self.outputs.iter().copied().filter(|&(io, _)| is_captured(self.interface, io));
        let captured: Vec<_> = captured.collect();
        let stream = Stream::of(0, &b.function, captured.iter().copied());
        let index = self.index_in_workgroup(b);
        let start = offset(b, None, &[(index, odd_stride(stream.stored.len() as u32))]);
        for (io, value) in captured {
            if let Some(place) = stream.place(io) {
                let value = widen_float(b, value);
                store_dword(b, start, 4 * place, value);
            }
        }
        self.linkage.emitted.streams = vec![stream];
    }

    /// For all lanes of the workgroup. It waits for their stores to LDS.
    pub(in crate::stage) fn capture_primitives(&mut self, b: &mut Builder, batches: &[Batch]) {
        let targets: Vec<Target> = targets(self.interface).collect();
        let (grant, zero) = (self.reserve_lds(GRANT_BYTES), b.u32(0));
        self.registers.set_flag(vgt_shader_stages_en::NGG_WAVE_ID_EN, true);
        let index = self.index_in_workgroup(b);
        begin_where(b, index, Compare::LT, CAPTURE_BUFFERS as u32);
        self.take_room(b, &targets, batches, grant);
        end_if(b);
        meet(b);

        for batch in batches {
            let number = batch.stream.number;
            let fitting = load_dword(b, zero, grant + FITTING + 4 * u32::from(number));
            let fits = b.icmp(Compare::LT, batch.rank, fitting);
            let is_written = b.and(batch.exists, fits);
            b.begin_if(is_written, Flags::KEEP);
            let corners = batch.corners.len() as u32;
            for &target in targets.iter().filter(|target| target.stream == number) {
                let first = load_dword(b, zero, grant + 4 * target.buffer);
                let start = offset(b, Some(first), &[(batch.rank, corners * target.stride)]);
                for (vertex, &address) in (0..).zip(&batch.corners) {
                    let outputs =
                        batch.stream.outputs(b, |b, place| load_dword(b, address, 4 * place));
                    self.write_vertex(b, target, (start, vertex), &outputs);
                }
            }
            end_if(b);
        }
    }

    /// For the first four lanes. A buffer that is not bound takes nothing and limits nothing.
    fn take_room(&mut self, b: &mut Builder, targets: &[Target], batches: &[Batch], grant: u32) {
        let (zero, corners) = (b.u32(0), batches[0].corners.len() as u32);
        let mut counts = [zero; CAPTURE_BUFFERS];
        batches.iter().for_each(|batch| counts[usize::from(batch.stream.number)] = batch.count);
        let size = |target: &Target| {
            let descriptor = self.ring(b, Ring::Capture(target.buffer));
            b.extract(descriptor, 2)
        };
        let sizes: Vec<Value> = targets.iter().map(size).collect();
        let bytes_of = |b: &mut Builder, counts: &[Value]| -> Vec<Value> {
            let bytes = |(target, &size): (&Target, &Value)| {
                let count = counts[usize::from(target.stream)];
                let bytes = b.int_op_by(Op::IMul, count, (corners * target.stride).into());
                let is_bound = b.icmp(Compare::NE, size, zero);
                b.select(is_bound, bytes, zero)
            };
            targets.iter().zip(&sizes).map(bytes).collect()
        };

        // GFX12's state need not exist while nothing is bound. GFX11 must always take its turn.
        let all_sizes = sizes.iter().fold(zero, |all, &size| b.or(all, size));
        let has_state = self.target.generation() >= Generation::Gfx12;
        let is_on = if has_state { b.icmp(Compare::NE, all_sizes, zero) } else { b.bool(true) };
        b.begin_if(is_on, Flags::KEEP);
        let wanted = bytes_of(b, &counts);
        let starts = self.add_in_order(b, targets, &wanted);
        let mut fitting = counts;
        for ((target, &size), start) in targets.iter().zip(&sizes).zip(starts) {
            store_dword(b, zero, grant + 4 * target.buffer, start);
            let free = b.int_op(Op::USubSat, &[size, start]);
            let room = b.int_op_by(Op::UDiv, free, (corners * target.stride).into());
            let (count, is_bound) =
                (&mut fitting[usize::from(target.stream)], b.icmp(Compare::NE, size, zero));
            let fewer = b.int_op(Op::UMin, &[*count, room]);
            *count = b.select(is_bound, fewer, *count);
        }
        let lost: Vec<Value> =
            counts.iter().zip(fitting).map(|(&all, fit)| b.isub(all, fit)).collect();
        let any_lost = lost.iter().fold(zero, |any, &count| b.or(any, count));
        begin_where(b, any_lost, Compare::NE, 0);
        let spare = bytes_of(b, &lost);
        self.give_back(b, targets, &spare);
        end_if(b);
        let store_fitting = |b: &mut Builder, fitting: [Value; CAPTURE_BUFFERS]| {
            for number in batches.iter().map(|batch| batch.stream.number) {
                let at = grant + FITTING + 4 * u32::from(number);
                store_dword(b, zero, at, fitting[usize::from(number)]);
            }
        };
        store_fitting(b, fitting);
        b.begin_else();
        store_fitting(b, [zero; CAPTURE_BUFFERS]);
        b.end_if();
    }

    /// Adds to each counter once the workgroups before have, and returns the old values.
    fn add_in_order(&mut self, b: &mut Builder, targets: &[Target], bytes: &[Value]) -> Vec<Value> {
        let group = self.arguments.sgpr(b, SystemSgpr::NggGroupInfo);
        let id = b.bit_field(group, 0, 12, false);
        if self.target.generation() < Generation::Gfx12 {
            ordered(b, OrderedAction::Lock, 0, &[id]);
            let add = |(target, &bytes): (&Target, &Value)| {
                ordered(b, OrderedAction::Add, target.buffer, &[bytes])
            };
            let old: Vec<Value> = targets.iter().zip(bytes).map(add).collect();
            ordered(b, OrderedAction::Unlock, 0, &[id]);
            let share = |old| b.emit(Inst::new(Op::ReadFirstLane, Type::B32, &[old]));
            return old.into_iter().map(share).collect();
        }
        let [state, lane, own] = self.counter_in_memory(b);
        let amount = spread(b, lane, targets, bytes);
        let (request, result) = (b.pack64(id, amount), b.declare(Type::B32));
        let exit = b.begin_loop(&[], Flags::KEEP);
        let old = ordered(b, OrderedAction::AddInMemory, 0, &[state, own, request]);
        let [turn, counter] = [0, 1].map(|half| b.extract(old, half));
        b.set(result, counter);
        let is_done = b.icmp(Compare::EQ, turn, id);
        b.break_if(is_done, exit);
        b.end_loop();
        let read = |target: &Target| {
            let operands = [b.get(result), b.u32(target.buffer)];
            b.emit(Inst::new(Op::ReadLane, Type::B32, &operands))
        };
        targets.iter().map(read).collect()
    }

    /// A later workgroup finds no room either before or after this, so it needs no order.
    fn give_back(&mut self, b: &mut Builder, targets: &[Target], bytes: &[Value]) {
        if self.target.generation() < Generation::Gfx12 {
            for (target, &bytes) in targets.iter().zip(bytes) {
                ordered(b, OrderedAction::Subtract, target.buffer, &[bytes]);
            }
            return;
        }
        let [state, lane, own] = self.counter_in_memory(b);
        let amount = spread(b, lane, targets, bytes);
        let access = Access { atomic: AtomicOp::Sub, ..dword(4) };
        let subtract = Inst::new(Op::AtomicGlobal, Type::B32, &[]).with_imm(access);
        b.emit_many(subtract, &[state, own, amount]);
    }

    /// The address of GFX12's state, the lane's number, and the offset of that buffer's part.
    fn counter_in_memory(&mut self, b: &mut Builder) -> [Value; 3] {
        let descriptor = self.ring(b, Ring::CaptureState);
        let [low, high] = [0, 1].map(|word| b.extract(descriptor, word));
        let high = b.bit_field(high, 0, 16, true);
        let lane = b.emit(Inst::new(Op::LaneId, Type::B32, &[]));
        [b.pack64(low, high), lane, offset(b, None, &[(lane, STATE_BYTES)])]
    }
}
