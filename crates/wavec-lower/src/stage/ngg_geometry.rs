//! A geometry shader as an NGG shader.
//!
//! Each invocation has a block of LDS with places for as many vertices as it may emit. When all
//! have run, one lane takes each place. The vertices that were emitted are compacted, unless every
//! place is known to have one, and each is exported with the primitive that it completes.

use smallvec::SmallVec;
use wavec_ir::{Builder, Compare, Flags, Op, Primitives, Rebuild, Semantic, Value};
use wavec_isa::registers::*;
use wavec_isa::{Generation, Quirk};

use super::capture::Batch;
use super::end_if;
use super::group::NggGroup;
use super::handover::{load_dword, meet, offset, store_dword};
use super::ngg::{export_primitive, request_allocation};
use crate::chain::odd_stride;
use crate::emitted::{Emitted, Stream};
use crate::hardware_stage::SystemSgpr;
use crate::lowering::Lowering;
use crate::{ErrorKind, Result};

const MAX_LANES: u32 = 256;
const MAX_INPUT_VERTICES: u32 = 128;
const NULL_PRIMITIVE: u32 = 1 << 31;
/// What compaction and transform feedback may take of LDS besides.
const SPARE_LDS_BYTES: u32 = 256;

/// An invocation's block: its places, then a count for each stream whose strips are not fixed.
///
/// Vertex `n` of every stream is in place `n`. A stream has its stored outputs there and, unless it
/// is fixed or has points, the vertex's number in its strip.
struct Block {
    /// Of each stream within a place, in bytes.
    starts: SmallVec<[u32; 4]>,
    place_bytes: u32,
    counts_start: u32,
    bytes: u32,
}

struct Group {
    primitives: u32,
    /// One for each place.
    lanes: u32,
    blocks_start: u32,
    /// The invocations of one primitive emit too much for one workgroup, and so get one each.
    is_split: bool,
}

/// A lane's place.
#[derive(Clone, Copy)]
struct Place {
    exists: Value,
    /// In its block.
    number: Value,
    block: Value,
    address: Value,
}

fn numbers_vertices(stream: &Stream, corners: u32) -> bool {
    stream.strips.is_none() && corners > 1
}

impl Block {
    fn new(emitted: &Emitted, corners: u32) -> Self {
        let (mut starts, mut dwords) = (SmallVec::new(), 0);
        for stream in &emitted.streams {
            starts.push(4 * dwords);
            dwords += stream.stored.len() as u32 + u32::from(numbers_vertices(stream, corners));
        }
        let place_bytes = odd_stride(dwords);
        let counts_start = emitted.most * place_bytes;
        let counted = emitted.streams.iter().rposition(|stream| stream.strips.is_none());
        let counts = counted.map_or(0, |last| last as u32 + 1);
        Self { starts, place_bytes, counts_start, bytes: odd_stride(counts_start / 4 + counts) }
    }
}

/// Bit `number` of a mask of `most` bits.
fn has_bit(b: &mut Builder, mask: u32, most: u32, number: Value) -> Value {
    if mask == 0 || mask.trailing_ones() >= most {
        return b.bool(mask != 0);
    }
    let (bits, one, zero) = (b.u32(mask), b.u32(1), b.u32(0));
    let bit = b.int_op(Op::UBfe, &[bits, number, one]);
    b.icmp(Compare::NE, bit, zero)
}

/// Whether the vertex of a stream at `address` completes a primitive, and 1 if that is a triangle
/// with an odd number in its strip. `number` is that of its place.
fn strip_state(
    b: &mut Builder,
    stream: &Stream,
    [corners, most]: [u32; 2],
    [address, number]: [Value; 2],
) -> (Value, Value) {
    let (completes, is_odd) = match stream.strips {
        Some(strips) => {
            let (odd, one) = (b.u32(strips.is_odd & strips.completes), b.u32(1));
            let is_odd = match strips.is_odd & strips.completes {
                0 => odd,
                _ => b.int_op(Op::UBfe, &[odd, number, one]),
            };
            (has_bit(b, strips.completes, most, number), is_odd)
        }
        None if corners == 1 => (b.bool(true), b.u32(0)),
        None => {
            let in_strip = load_dword(b, address, 4 * stream.stored.len() as u32);
            let needed = b.u32(corners - 1);
            (b.icmp(Compare::GE, in_strip, needed), b.int_op_by(Op::And, in_strip, 1))
        }
    };
    (completes, if corners == 3 { is_odd } else { b.u32(0) })
}

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn ngg_geometry_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        let primitives = self.begin_geometry(r)?;
        let (emitted, most) = (self.linkage.emitted.clone(), primitives.output_vertices);
        let block = Block::new(&emitted, primitives.corners);
        let is_full = emitted.streams[0].strips.is_some_and(|it| it.vertices.count_ones() == most);
        let group = self.plan_group(primitives, &block, is_full)?;
        let size = group.lanes.max(group.primitives * primitives.input_vertices);

        let [wave, info] = [SystemSgpr::MergedWaveInfo, SystemSgpr::NggGroupInfo]
            .map(|sgpr| self.arguments.sgpr(r.b, sgpr));
        let invocations = r.b.bit_field(info, 22, 9, false);
        let places = r.b.int_op_by(Op::IMul, invocations, most.into());
        if is_full {
            request_allocation(r.b, wave, |_| (places, places));
        }
        let (index, blocks_start) = (self.index_in_workgroup(r.b), r.b.u32(group.blocks_start));
        self.second_half(r, |this, r| {
            let own = offset(r.b, Some(blocks_start), &[(index, block.bytes)]);
            let start = |&bytes: &u32| r.b.int_op_by(Op::IAdd, own, bytes.into());
            let starts: Vec<_> = block.starts.iter().map(start).collect();
            let counts = this.emitting_body(r, &starts)?;
            for (at, (stream, count)) in (0..).zip(emitted.streams.iter().zip(counts)) {
                if stream.strips.is_none() {
                    store_dword(r.b, own, block.counts_start + 4 * at, count);
                }
            }
            Ok(())
        })?;
        meet(r.b);

        let b = &mut *r.b;
        let place = locate(b, index, places, most, &block, blocks_start);
        if !self.interface.captures.is_empty() {
            self.capture_streams(b, &emitted, &block, place, size);
        }
        if is_full {
            b.begin_if(place.exists, Flags::KEEP);
            self.export_place(b, &emitted, [index, place.address, place.number], None)?;
            end_if(b);
        } else {
            self.export_compacted(b, &emitted, &block, place, size)?;
        }
        for (at, stream) in
            emitted.streams.iter().enumerate().filter(|_| self.state.counts_primitives)
        {
            let [exists, _] =
                completed_primitive(b, &emitted, at, &block, place, primitives.corners);
            self.count_primitives(b, stream.number, exists);
        }
        self.set_geometry_group_registers(primitives, &group);
        Ok(size)
    }

    /// Writes the dwords of a vertex that an invocation emits, at its `count` from `start` on.
    pub(super) fn emit_to_lds(
        &mut self,
        b: &mut Builder,
        stream: usize,
        [start, count, in_strip]: [Value; 3],
        dwords: &[(u32, Value)],
    ) {
        let (emitted, corners) = (&self.linkage.emitted, self.interface.primitives.corners);
        let start = offset(b, Some(start), &[(count, Block::new(emitted, corners).place_bytes)]);
        let stream = &emitted.streams[stream];
        let number = (stream.stored.len() as u32, in_strip);
        let number = numbers_vertices(stream, corners).then_some(&number);
        for &(place, value) in dwords.iter().chain(number) {
            store_dword(b, start, 4 * place, value);
        }
    }

    fn plan_group(
        &mut self,
        primitives: Primitives,
        block: &Block,
        is_full: bool,
    ) -> Result<Group> {
        let (gpu, most) = (self.target.gpu, primitives.output_vertices);
        let inputs = self.linkage.chain.geometry.unwrap_or_default().1;
        // Compaction takes the inputs' room for its table.
        let first_bytes = |each: u32| {
            (primitives.input_vertices * inputs.vertex_stride())
                .max(u32::from(!is_full) * 4 * each * most)
        };
        let bytes = |each: u32| first_bytes(each) + each * block.bytes;
        let room = gpu.max_lds_bytes() - SPARE_LDS_BYTES;
        let all = primitives.invocations;
        let is_split = all > 1 && (most * all > MAX_LANES || bytes(all) > room);
        let each = if is_split { 1 } else { all };
        if bytes(each) > room {
            let message =
                format!("a primitive takes {} bytes of LDS, more than {gpu} has", bytes(each));
            return Err(ErrorKind::MissingHardware.because(message));
        }
        let fitting = (MAX_LANES / (most * each))
            .min(MAX_INPUT_VERTICES / primitives.input_vertices)
            .min(room / 2 / bytes(each).max(1));
        let count = if is_split { 1 } else { fitting.max(1) };
        self.reserve_lds(count * bytes(each));
        let (lanes, blocks_start) = (count * each * most, count * first_bytes(each));
        Ok(Group { primitives: count, lanes, blocks_start, is_split })
    }

    fn set_geometry_group_registers(&mut self, primitives: Primitives, group: &Group) {
        let vertices = group.primitives * primitives.input_vertices;
        // The hardware wants room for this many, and GFX10.1 checks only after taking a primitive.
        let vertex_limit = match self.target.generation() {
            Generation::Gfx10 => (vertices + 1 - primitives.input_vertices).max(24),
            Generation::Gfx10_3 => vertices.max(29),
            _ => vertices,
        };
        self.set_ngg_group(NggGroup {
            vertices: vertex_limit,
            primitives: group.primitives,
            invocations: primitives.invocations,
            exported_vertices: group.lanes,
        });
        let registers = &mut self.registers;
        registers.set(ge_ngg_subgrp_cntl::PRIM_AMP_FACTOR, primitives.output_vertices);
        registers.set_flag(vgt_gs_instance_cnt::EN_MAX_VERT_OUT_PER_GS_INSTANCE, group.is_split);
    }

    fn capture_streams(
        &mut self,
        b: &mut Builder,
        emitted: &Emitted,
        block: &Block,
        place: Place,
        size: u32,
    ) {
        let (corners, mut batches) = (self.interface.primitives.corners, Vec::new());
        for (at, stream) in emitted.streams.iter().enumerate() {
            if self.interface.captures.iter().all(|capture| capture.io.stream != stream.number) {
                continue;
            }
            let own = b.int_op_by(Op::IAdd, place.address, block.starts[at].into());
            let [exists, is_odd] = completed_primitive(b, emitted, at, block, place, corners);
            let compacted = self.compact(b, exists, size);
            let corner = |number: u32| {
                let (back, turn) = (corners - 1 - number, self.turn_of_odd_triangle(number));
                let step =
                    b.int_op_by(Op::IMul, is_odd, (turn.wrapping_mul(block.place_bytes)).into());
                let even = b.int_op_by(Op::ISub, own, (back * block.place_bytes).into());
                b.iadd(even, step)
            };
            let corners = (0..corners).map(corner).collect();
            let (count, rank) = (compacted.count, compacted.index);
            batches.push(Batch { stream, count, exists, rank, corners });
        }
        self.capture_primitives(b, &batches);
    }

    /// Each emitted vertex notes its place in a table, and the lane of its new number exports it.
    fn export_compacted(
        &mut self,
        b: &mut Builder,
        emitted: &Emitted,
        block: &Block,
        place: Place,
        size: u32,
    ) -> Result<()> {
        let is_emitted = is_emitted(b, emitted, 0, block, place);
        let compacted = self.compact(b, is_emitted, size);
        let (zero, mut count) = (b.u32(0), compacted.count);
        let is_empty = self.has_quirk(Quirk::EmptyNggGroupHangs).then(|| {
            let is_empty = b.icmp(Compare::EQ, count, zero);
            count = b.int_op_by(Op::UMax, count, 1);
            is_empty
        });
        let wave = self.arguments.sgpr(b, SystemSgpr::MergedWaveInfo);
        request_allocation(b, wave, |_| (count, count));

        b.begin_if(is_emitted, Flags::KEEP);
        let is_fixed = emitted.streams[0].strips.is_some();
        let entry = offset(b, Some(place.address), &[(place.number, u32::from(is_fixed) << 16)]);
        let slot = offset(b, None, &[(compacted.index, 4)]);
        store_dword(b, slot, 0, entry);
        end_if(b);
        meet(b);

        let index = self.index_in_workgroup(b);
        let exports = b.icmp(Compare::LT, index, count);
        b.begin_if(exports, Flags::KEEP);
        let slot = offset(b, None, &[(index, 4)]);
        let entry = load_dword(b, slot, 0);
        let entry = is_empty.map_or(entry, |is_empty| b.select(is_empty, zero, entry));
        let address = b.bit_field(entry, 0, if is_fixed { 16 } else { 32 }, false);
        let number = b.int_op_by(Op::UShr, entry, 16);
        self.export_place(b, emitted, [index, address, number], is_empty)?;
        end_if(b);
        Ok(())
    }

    /// Exports the vertex at `address` as number `index`, and the primitive that it completes. If
    /// the group `is_empty`, that is a primitive which is nowhere.
    fn export_place(
        &mut self,
        b: &mut Builder,
        emitted: &Emitted,
        [index, address, number]: [Value; 3],
        is_empty: Option<Value>,
    ) -> Result<()> {
        let (stream, corners) = (&emitted.streams[0], self.interface.primitives.corners);
        *self.outputs = stream.outputs(b, |b, place| load_dword(b, address, 4 * place));
        let (completes, is_odd) =
            strip_state(b, stream, [corners, emitted.most], [address, number]);
        let (packed, null) = (self.pack_primitive(b, index, is_odd), b.u32(NULL_PRIMITIVE));
        let mut primitive = b.select(completes, packed, null);
        if let Some(is_empty) = is_empty {
            let (zero, not_a_number) = (b.u32(0), b.u32(u32::MAX));
            primitive = b.select(is_empty, zero, primitive);
            let x = self.built_in_output(Semantic::Position, 0).unwrap_or(zero);
            let io = wavec_ir::Io { semantic: Semantic::Position, ..Default::default() };
            self.outputs.push((io, b.select(is_empty, not_a_number, x)));
        }
        export_primitive(b, primitive);
        self.export_vertex(b)
    }

    /// What an odd triangle of a strip adds to the number of its `corner`, modulo 2^32. The two
    /// corners other than the provoking one swap, which keeps the winding.
    fn turn_of_odd_triangle(&self, corner: u32) -> u32 {
        let turns = if self.state.provoking_vertex_last { [1, -1, 0] } else { [0, 1, -1i32] };
        turns[corner as usize] as u32
    }

    /// The primitive whose last vertex is `index`.
    fn pack_primitive(&self, b: &mut Builder, index: Value, is_odd: Value) -> Value {
        let (corners, spacing) = (self.interface.primitives.corners, self.corner_bits());
        let packed = |field: &dyn Fn(u32) -> u32| {
            (0..corners)
                .fold(0u32, |sum, corner| sum.wrapping_add(field(corner) << (spacing * corner)))
        };
        let lag = b.u32(packed(&|corner| corners - 1 - corner).wrapping_neg());
        let turn = packed(&|corner| self.turn_of_odd_triangle(corner));
        [(index, packed(&|_| 1)), (is_odd, turn)].into_iter().fold(lag, |sum, (value, factor)| {
            let term = b.int_op_by(Op::IMul, value, factor.into());
            b.iadd(term, sum)
        })
    }
}

/// The place of the lane `index`, if the workgroup has that many.
fn locate(
    b: &mut Builder,
    index: Value,
    places: Value,
    most: u32,
    block: &Block,
    blocks_start: Value,
) -> Place {
    let owner = b.int_op_by(Op::UDiv, index, most.into());
    let number = b.int_op_by(Op::URem, index, most.into());
    let terms = [(index, block.place_bytes), (owner, block.bytes - block.counts_start)];
    Place {
        exists: b.icmp(Compare::LT, index, places),
        number,
        block: offset(b, Some(blocks_start), &[(owner, block.bytes)]),
        address: offset(b, Some(blocks_start), &terms),
    }
}

/// Whether the stream `at` has a vertex in the lane's place.
fn is_emitted(b: &mut Builder, emitted: &Emitted, at: usize, block: &Block, place: Place) -> Value {
    if let Some(strips) = emitted.streams[at].strips {
        let is_filled = has_bit(b, strips.vertices, emitted.most, place.number);
        return b.and(place.exists, is_filled);
    }
    let zero = b.u32(0);
    let count = b.declare_with(zero);
    b.begin_if(place.exists, Flags::KEEP);
    let loaded = load_dword(b, place.block, block.counts_start + 4 * at as u32);
    b.set(count, loaded);
    end_if(b);
    b.icmp(Compare::LT, place.number, b.get(count))
}

/// As [`strip_state`], for a lane's place, which may have no vertex of stream `at`.
fn completed_primitive(
    b: &mut Builder,
    emitted: &Emitted,
    at: usize,
    block: &Block,
    place: Place,
    corners: u32,
) -> [Value; 2] {
    let own = b.int_op_by(Op::IAdd, place.address, block.starts[at].into());
    let (no, zero) = (b.bool(false), b.u32(0));
    let state = [no, zero].map(|value| b.declare_with(value));
    let is_emitted = is_emitted(b, emitted, at, block, place);
    b.begin_if(is_emitted, Flags::KEEP);
    let (completes, is_odd) =
        strip_state(b, &emitted.streams[at], [corners, emitted.most], [own, place.number]);
    b.set(state[0], completes);
    b.set(state[1], is_odd);
    end_if(b);
    state.map(|variable| b.get(variable))
}
