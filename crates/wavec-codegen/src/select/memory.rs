//! Loads, stores and barriers. An access is split where the hardware lacks its size or alignment.

use super::Selector;
use super::address::{Address, Space};
use crate::mir::{Arg, Draft, File, Kind, Temp, Traits, scalar_load};
use wavec_ir::{Access, Barrier, Flags, Op as Ir, Scope, Value};
use wavec_isa::{Cache, Ds, Fields, Flat, Generation, Gpu, Op, Quirk};

/// The opcodes that move 1, 2, 4, 8, 12 and 16 bytes.
fn vector_access(space: Space, stores: bool, bytes: usize) -> Op {
    use Op::*;
    let by_size = match (space, stores) {
        (Space::Global, false) => [
            global_load_ubyte,
            global_load_ushort,
            global_load_dword,
            global_load_dwordx2,
            global_load_dwordx3,
            global_load_dwordx4,
        ],
        (Space::Global, true) => [
            global_store_byte,
            global_store_short,
            global_store_dword,
            global_store_dwordx2,
            global_store_dwordx3,
            global_store_dwordx4,
        ],
        (Space::Flat, false) => [
            flat_load_ubyte,
            flat_load_ushort,
            flat_load_dword,
            flat_load_dwordx2,
            flat_load_dwordx3,
            flat_load_dwordx4,
        ],
        (Space::Flat, true) => [
            flat_store_byte,
            flat_store_short,
            flat_store_dword,
            flat_store_dwordx2,
            flat_store_dwordx3,
            flat_store_dwordx4,
        ],
        (Space::Scratch, false) => [
            scratch_load_ubyte,
            scratch_load_ushort,
            scratch_load_dword,
            scratch_load_dwordx2,
            scratch_load_dwordx3,
            scratch_load_dwordx4,
        ],
        (Space::Scratch, true) => [
            scratch_store_byte,
            scratch_store_short,
            scratch_store_dword,
            scratch_store_dwordx2,
            scratch_store_dwordx3,
            scratch_store_dwordx4,
        ],
        (Space::Shared, false) => {
            [ds_read_u8, ds_read_u16, ds_read_b32, ds_read_b64, ds_read_b96, ds_read_b128]
        }
        (Space::Shared, true) => {
            [ds_write_b8, ds_write_b16, ds_write_b32, ds_write_b64, ds_write_b96, ds_write_b128]
        }
        (_, false) => [
            buffer_load_ubyte,
            buffer_load_ushort,
            buffer_load_dword,
            buffer_load_dwordx2,
            buffer_load_dwordx3,
            buffer_load_dwordx4,
        ],
        (_, true) => [
            buffer_store_byte,
            buffer_store_short,
            buffer_store_dword,
            buffer_store_dwordx2,
            buffer_store_dwordx3,
            buffer_store_dwordx4,
        ],
    };
    by_size[if bytes < 4 { bytes - 1 } else { bytes / 4 + 1 }]
}

pub(super) fn cache_policy(gpu: Gpu, flags: Flags, reads: bool) -> Cache {
    let (is_coherent, streams) =
        (flags.intersects(Flags::COHERENT | Flags::VOLATILE), flags.contains(Flags::NON_TEMPORAL));
    let mut cache = match gpu.generation() {
        Generation::Gfx12 => {
            let scope = match is_coherent {
                true if flags.contains(Flags::SYSTEM_SCOPE) => Cache::SCOPE_SYSTEM,
                true => Cache::SCOPE_DEVICE,
                false => Cache::empty(),
            };
            return Cache::gfx12(streams.into(), 0) | scope;
        }
        _ if !is_coherent => Cache::empty(),
        // Stores always pass the second-level cache by, and must not ask for it.
        Generation::Gfx10 | Generation::Gfx10_3 if reads => Cache::GLC | Cache::DLC,
        _ => Cache::GLC,
    };
    cache.set(Cache::SLC, streams);
    cache
}

pub(super) fn atomic_policy(gpu: Gpu, returns: bool) -> Cache {
    let mut cache =
        if gpu.generation() >= Generation::Gfx12 { Cache::SCOPE_DEVICE } else { Cache::empty() };
    cache.set(Cache::GLC, returns);
    cache
}

/// The traits of an access, and its [`Draft::memory`]: the low byte is LDS.
pub(super) fn memory_traits(inst: &wavec_ir::Inst) -> (Traits, u16) {
    let mut traits = match inst.op {
        _ if inst.flags.contains(Flags::INVARIANT) && !inst.has_effect() => Traits::empty(),
        Ir::LoadShared | Ir::StoreShared | Ir::AtomicShared => Traits::SHARED,
        _ => Traits::DEVICE,
    };
    let is_apart = match inst.op {
        Ir::LoadShared | Ir::StoreShared | Ir::AtomicShared => true,
        Ir::LoadBuffer | Ir::StoreBuffer | Ir::AtomicBuffer => inst.flags.contains(Flags::RESTRICT),
        _ => false,
    };
    // Atomics and volatile accesses may order those to other objects.
    let is_plain = !inst.flags.intersects(Flags::VOLATILE | Flags::COHERENT)
        && !matches!(inst.op, Ir::AtomicShared | Ir::AtomicBuffer);
    let object = (is_apart && is_plain).then(|| Access::from(inst.imm).object);
    let parts = object
        .filter(|&object| object != Access::UNKNOWN_OBJECT)
        .map_or(0xff, |object| 1 << (object % 8));
    let memory = match traits {
        Traits::SHARED => parts,
        Traits::DEVICE => parts << 8,
        _ => 0,
    };
    traits.set(Traits::EFFECT, inst.has_effect());
    (traits, memory)
}

/// One instruction's share of an access.
#[derive(Clone, Copy)]
struct Piece {
    start: usize,
    bytes: usize,
    /// LDS moves it as two elements, as its alignment allows no more.
    paired: bool,
}

fn pieces(gpu: Gpu, address: Address, access: Access) -> impl Iterator<Item = Piece> {
    let mut start = 0;
    std::iter::from_fn(move || {
        let rest = usize::from(access.bytes).checked_sub(start).filter(|&rest| rest > 0)?;
        let alignment = 1 << (start | 1 << access.align_log2).trailing_zeros();
        let offset = start.wrapping_add_signed(address.offset as isize);
        let pairs = |element: usize| {
            rest >= 2 * element
                && alignment >= element
                && offset.is_multiple_of(element)
                && offset / element < 255
        };
        let (bytes, paired) = match address.space {
            _ if rest < 4 || alignment < 4 => (alignment.min(rest).min(2), false),
            Space::SwizzledBuffer => (4, false),
            Space::Shared if alignment >= 16 && Op::ds_read_b128.exists_on(gpu) => {
                (rest.min(16) & !3, false)
            }
            Space::Shared if pairs(8) => (16, true),
            Space::Shared if rest >= 8 && alignment >= 8 => (8, false),
            Space::Shared if pairs(4) => (8, true),
            Space::Shared => (4, false),
            _ if rest / 4 == 3 && !Op::buffer_load_dwordx3.exists_on(gpu) => (8, false),
            _ => (rest.min(16) & !3, false),
        };
        start += bytes;
        Some(Piece { start: start - bytes, bytes, paired })
    })
}

fn paired_access(address: Address, piece: Piece, result: Arg, data: Option<[Temp; 2]>) -> Draft {
    let (element, dwords) = (piece.bytes / 2, piece.bytes / 8);
    let op = [[Op::ds_read2_b32, Op::ds_read2_b64], [Op::ds_write2_b32, Op::ds_write2_b64]]
        [usize::from(data.is_some())][dwords - 1];
    let [first, second] = data.map_or([Arg::None; 2], |elements| elements.map(Arg::from));
    let index = (address.offset as usize + piece.start) / element;
    let offsets = Ds { offset0: index as u16, offset1: index as u8 + 1, gds: false };
    Draft::new(op, result, &[address.operands[0], first, second]).with_fields(Fields::Ds(offsets))
}

impl Selector<'_> {
    pub(super) fn load(&mut self, value: Value) {
        if self.banks.is_scalar(value) { self.scalar_load(value) } else { self.vector_load(value) }
    }

    pub(super) fn vector_load(&mut self, value: Value) {
        let inst = self.ir(value);
        let address = self.address(value, self.space_of(inst.op));
        let (access, cache, traits) = (
            Access::from(inst.imm),
            cache_policy(self.gpu, inst.flags, true),
            memory_traits(&inst),
        );
        let result = self.define_in(value, File::Vector);
        let mut assembled = Arg::None;
        for piece in pieces(self.gpu, address, access) {
            let ends_dword = (piece.start + piece.bytes).is_multiple_of(4)
                || piece.start + piece.bytes == access.bytes.into();
            let whole = result.slice(piece.start / 4, piece.bytes.div_ceil(4));
            let into = if ends_dword && piece.start % 4 == 0 { whole } else { self.vgpr() };
            let load = match piece.paired {
                true => paired_access(address, piece, into.into(), None),
                false => self.advance(address, piece.start).instruction(
                    vector_access(address.space, false, piece.bytes),
                    into.into(),
                    Arg::None,
                    piece.start,
                    cache,
                ),
            };
            self.push(load.accessing(traits));
            if piece.start % 4 == 0 {
                assembled = into.into();
            } else {
                let joined = if ends_dword { whole } else { self.vgpr() };
                self.push(Draft::new(
                    Op::v_lshl_or_b32,
                    joined,
                    &[into.into(), Arg::int(piece.start as i32 % 4 * 8), assembled],
                ));
                assembled = joined.into();
            }
        }
    }

    fn scalar_load(&mut self, value: Value) {
        let inst = self.ir(value);
        let access = Access::from(inst.imm);
        let space =
            if inst.op == Ir::LoadBuffer { Space::ScalarBuffer } else { Space::ScalarGlobal };
        let address = self.address(value, space);
        let dwords = inst.ty.dword_count();
        // Reading on is harmless where the range is checked, and within an aligned block of memory.
        let rounded = dwords.next_power_of_two();
        let is_overwritten = inst.flags.contains(Flags::UNWRITTEN);
        self.out.stores_await_scalar_loads |= is_overwritten;
        let may_round = match space {
            _ if is_overwritten => false,
            Space::ScalarBuffer => !self.gpu.punishes_scalar_overruns(),
            _ => 1 << access.align_log2 >= 4 * rounded,
        };
        // A single dword is never partly in range.
        let most = if inst.flags.contains(Flags::MAY_OVERRUN) { 1 } else { rounded };
        let loaded = self.out.temp(
            File::Scalar,
            if may_round && rounded - dwords <= rounded / 4 { rounded } else { dwords },
        );
        let mut start = 0;
        while start < usize::from(loaded.dwords) {
            let size = (usize::from(loaded.dwords) - start).min(most).ilog2();
            let into = loaded.slice(start, 1 << size);
            let address = self.advance(address, 4 * start);
            self.push(
                address
                    .instruction(
                        scalar_load(space == Space::ScalarBuffer, 1 << size),
                        into.into(),
                        Arg::None,
                        4 * start,
                        Cache::empty(),
                    )
                    .accessing(memory_traits(&inst)),
            );
            start += 1 << size;
        }
        let result = match access.bytes {
            bytes @ (1 | 2) => {
                self.salu(Op::s_and_b32, &[loaded.into(), Arg::int((1 << (8 * bytes)) - 1)])
            }
            _ => loaded.slice(0, dwords).into(),
        };
        self.alias(value, result);
    }

    pub(super) fn store(&mut self, value: Value) {
        let inst = self.ir(value);
        let address = self.address(value, self.space_of(inst.op));
        let data = inst.args[self.function.args(value).len() - 1];
        for piece in pieces(self.gpu, address, inst.imm.into()) {
            let (first, dwords) =
                (piece.start / 4, piece.bytes.div_ceil(4 << u8::from(piece.paired)));
            let mut part = self.dwords_in_vgprs(data, first, dwords);
            if piece.start % 4 != 0 {
                let shifted = self
                    .valu(Op::v_lshrrev_b32, &[Arg::int(piece.start as i32 % 4 * 8), part.into()]);
                part = self.dword_in_vgpr(shifted);
            }
            let op = vector_access(address.space, true, piece.bytes);
            let mut flags = inst.flags;
            if piece.bytes < 4 && self.gpu.has_quirk(Quirk::NarrowStoreNeedsGlc) {
                flags |= Flags::COHERENT;
            }
            let store = match piece.paired {
                true => {
                    let second = self.dwords_in_vgprs(data, first + dwords, dwords);
                    paired_access(address, piece, Arg::None, Some([part, second]))
                }
                false => self.advance(address, piece.start).instruction(
                    op,
                    Arg::None,
                    part.into(),
                    piece.start,
                    cache_policy(self.gpu, flags, false),
                ),
            };
            let store = store.accessing(memory_traits(&inst));
            // A helper lane needs its own variables as any other does.
            if inst.op == Ir::StoreScratch {
                self.push(store)
            } else {
                self.push_without_helpers(store)
            }
        }
    }

    pub(super) fn barrier(&mut self, value: Value) {
        let barrier = Barrier::from(self.ir(value).imm);
        // A wave sees its own accesses in order.
        let has_other_waves = self.request.workgroup_size > self.request.target.wave_size.lanes();
        let reaches_group = barrier.memory >= Scope::Workgroup && has_other_waves;
        let orders_device =
            barrier.device_memory && (reaches_group || barrier.memory == Scope::Device);
        let mut fence = Traits::EFFECT | Traits::BOUNDARY;
        let boundary =
            |op: Op| Draft::new(op, Arg::None, &[]).with_traits(Traits::EFFECT | Traits::BOUNDARY);
        fence.set(Traits::SHARED, barrier.shared_memory && reaches_group);
        fence.set(Traits::DEVICE, orders_device);
        self.push(Draft::pseudo(Kind::Fence, Arg::None, Arg::None).with_traits(fence));
        if barrier.execution >= Scope::Workgroup && has_other_waves {
            if Op::s_barrier.exists_on(self.gpu) {
                self.push(boundary(Op::s_barrier));
            } else {
                self.push(Draft {
                    srcs: [Arg::int(-1), Arg::None, Arg::None, Arg::None],
                    ..boundary(Op::s_barrier_signal)
                });
                self.push(boundary(Op::s_barrier_wait).with_fields(Fields::Imm(u16::MAX)));
            }
        }
        let is_device_wide = barrier.memory == Scope::Device;
        if !barrier.acquire
            || !orders_device
            || !is_device_wide && !self.request.workgroup_processor_mode
        {
            return;
        }
        match self.gpu.generation() {
            Generation::Gfx12 => {
                let cache = if is_device_wide { Cache::SCOPE_DEVICE } else { Cache::SCOPE_ENGINE };
                self.push(
                    boundary(Op::global_inv)
                        .with_fields(Fields::Flat(Flat { cache, ..Flat::default() })),
                );
            }
            generation if generation >= Generation::Gfx10 => {
                if is_device_wide {
                    self.push(boundary(Op::buffer_gl1_inv));
                }
                self.push(boundary(Op::buffer_gl0_inv));
            }
            _ => self.push(boundary(Op::buffer_wbinvl1)),
        }
    }
}
