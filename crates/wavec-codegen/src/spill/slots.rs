//! Where spilled values are kept, and the instructions that move them there and back.

use crate::mir::{Arg, Draft, File, Kind, Pin, Program, Temp, Traits};
use std::collections::BTreeMap;
use std::ops::Range;
use wavec_isa::{Buffer, Feature, Fields, Flat, Op, Target};

/// A store or a reload.
#[derive(Clone, Copy)]
pub struct Transfer {
    pub registers: Temp,
    /// That of the first dword.
    pub slot: u32,
    pub stores: bool,
}

/// A temporary looks at so many runs of slots before it takes a new one.
const MOST_TRIED: usize = 256;

/// The slots for one temporary at a time.
struct Run {
    first_slot: u32,
    /// The places in which they are taken: the last of each stretch, by its first.
    taken: BTreeMap<u32, u32>,
}

impl Run {
    fn is_free(&self, places: &Range<u32>) -> bool {
        self.taken.range(..=places.end).next_back().is_none_or(|(_, &end)| end < places.start)
    }
}

/// The runs of one width.
#[derive(Default)]
struct Pool {
    runs: Vec<Run>,
    /// The one that was given out last.
    latest: usize,
}

pub struct Slots {
    target: Target,
    /// Where spills start in a lane's scratch memory.
    scratch_base: u32,
    /// The VGPRs whose lanes hold SGPRs.
    lane_stores: Vec<Temp>,
    /// By file and width.
    pools: BTreeMap<(usize, u8), Pool>,
    /// The slots and the spilled dwords so far, by file.
    counts: [u32; 2],
    pub spilled: [u32; 2],
    /// The latest address that was put in an SGPR, and that SGPR.
    address: Option<(u32, Temp)>,
}

impl Slots {
    pub fn new(target: Target, scratch_base: u32) -> Slots {
        let (lane_stores, pools) = Default::default();
        Slots {
            target,
            scratch_base,
            lane_stores,
            pools,
            counts: [0; 2],
            spilled: [0; 2],
            address: None,
        }
    }

    pub fn scratch_bytes(&self) -> u32 {
        self.scratch_base + 4 * self.counts[File::Vector as usize]
    }

    /// The first of the slots for a temporary. Those that are never live together share slots.
    pub fn assign(&mut self, temp: Temp, mut life: Vec<Range<u32>>) -> u32 {
        life.sort_unstable_by_key(|places| places.start);
        life.dedup_by(|next, last| {
            let touches = next.start <= last.end;
            last.end = if touches { last.end.max(next.end) } else { last.end };
            touches
        });
        let (file, dwords) = (temp.file as usize, u32::from(temp.dwords));
        let Pool { runs, latest } = self.pools.entry((file, temp.dwords)).or_default();
        let mut tried = (*latest..runs.len()).chain(0..*latest).take(MOST_TRIED);
        let free = tried.find(|&run| life.iter().all(|places| runs[run].is_free(places)));
        *latest = free.unwrap_or(runs.len());
        if free.is_none() {
            runs.push(Run { first_slot: self.counts[file], taken: BTreeMap::new() });
            self.counts[file] += dwords;
        }
        runs[*latest].taken.extend(life.iter().map(|places| (places.start, places.end)));
        self.spilled[file] += dwords;
        runs[*latest].first_slot
    }

    /// Later transfers make their own address, so that no SGPR stays taken.
    pub fn forget_address(&mut self) {
        self.address = None;
    }

    /// Appends the instructions for a transfer. None of them touches SCC.
    pub fn transfer(&mut self, program: &mut Program, transfer: Transfer, out: &mut Vec<Draft>) {
        let Transfer { registers, slot, stores } = transfer;
        let dwords = usize::from(registers.dwords);
        // A swizzled buffer keeps only dwords together.
        let is_wide =
            registers.file == File::Vector && self.target.gpu.has(Feature::GlobalAddressing);
        let step = if is_wide { 4 } else { 1 };
        for first in (0..dwords).step_by(step) {
            let (part, slot) =
                (registers.slice(first, step.min(dwords - first)), slot + first as u32);
            let access = match part.file {
                // The scheduler knows nothing of lanes, so it leaves these in order.
                File::Scalar => {
                    self.lane_access(program, part, slot, stores).with_traits(Traits::EFFECT)
                }
                // A reload may move up, but not past a store to a slot with the same bit.
                File::Vector => {
                    let slots = slot..slot + u32::from(part.dwords);
                    let memory = slots.fold(0, |parts, slot| parts | 1 << (8 + slot % 8));
                    let order = if stores { Traits::EFFECT } else { Traits::empty() };
                    let offset = self.scratch_base + 4 * slot;
                    let access = self.scratch_access(program, part, offset, stores, out);
                    access.accessing((Traits::DEVICE | order, memory))
                }
            };
            out.push(access);
        }
    }

    fn lane_access(&mut self, program: &mut Program, part: Temp, slot: u32, stores: bool) -> Draft {
        let lanes = self.target.wave_size.lanes();
        while self.lane_stores.len() as u32 <= slot / lanes {
            let temp = program.whole_wave_temp(1);
            program.pins.push(Pin { temp, from: Program::ENTRY, until: Program::END });
            self.lane_stores.push(temp);
        }
        let (store, lane) =
            (self.lane_stores[(slot / lanes) as usize], Arg::int((slot % lanes) as i32));
        match stores {
            true => Draft::new(Op::v_writelane_b32, store, &[part.into(), lane, store.into()]),
            false => Draft::new(Op::v_readlane_b32, part, &[store.into(), lane]),
        }
    }

    fn address_in_sgpr(
        &mut self,
        program: &mut Program,
        address: u32,
        out: &mut Vec<Draft>,
    ) -> Temp {
        if let Some((_, temp)) = self.address.filter(|held| held.0 == address) {
            return temp;
        }
        let temp = program.unspillable_temp(File::Scalar, 1);
        out.push(Draft::pseudo(Kind::Copy, temp, Arg::int(address as i32)));
        self.address.insert((address, temp)).1
    }

    fn scratch_access(
        &mut self,
        program: &mut Program,
        part: Temp,
        offset: u32,
        stores: bool,
        out: &mut Vec<Draft>,
    ) -> Draft {
        use Op::*;
        let target = self.target;
        let buffer = program.scratch_buffer(target.gpu);
        let (limit, scale) = match buffer {
            // The scalar offset is added after swizzling, so it counts the bytes of all lanes.
            Some(_) => (target.gpu.max_buffer_offset(), target.wave_size.lanes()),
            None => (*target.gpu.global_offsets().end() as u32, 1),
        };
        let in_field = offset & limit;
        let mut base = if buffer.is_some() { Arg::ZERO } else { Arg::None };
        if in_field != offset
            || buffer.is_none() && crate::scratch::needs_address_register(target.gpu)
        {
            base = self.address_in_sgpr(program, (offset - in_field) * scale, out).into();
        }
        let (result, data) =
            if stores { (Arg::None, part.into()) } else { (part.into(), Arg::None) };
        if let Some(buffer) = buffer {
            let op = if stores { buffer_store_dword } else { buffer_load_dword };
            return Draft::new(op, result, &[buffer, Arg::None, base, data])
                .with_fields(Fields::Buffer(Buffer { offset: in_field, ..Buffer::default() }));
        }
        let by_size = match stores {
            true => [
                scratch_store_dword,
                scratch_store_dwordx2,
                scratch_store_dwordx3,
                scratch_store_dwordx4,
            ],
            false => [
                scratch_load_dword,
                scratch_load_dwordx2,
                scratch_load_dwordx3,
                scratch_load_dwordx4,
            ],
        };
        Draft::new(by_size[usize::from(part.dwords) - 1], result, &[Arg::None, base, data])
            .with_fields(Fields::Flat(Flat { offset: in_field as i32, ..Flat::default() }))
    }
}
