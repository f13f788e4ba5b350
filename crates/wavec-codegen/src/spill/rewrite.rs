//! Puts the stores and reloads of spilled temporaries into the code.

use super::{Home, Spiller};
use crate::mir::{Arg, File, Inst, Kind, Program, Temp, Traits, scalar_load};
use wavec_isa::{Buffer, Feature, Fields, Flat, Op};

pub struct Rewriter<'a> {
    spiller: &'a Spiller,
    program: &'a mut Program,
    homes: Vec<Home>,
    distance: usize,
    /// (spilled dwords, their stand-in, the last instruction that touched it).
    recent: Vec<(Temp, Temp, usize)>,
    out: Vec<Inst>,
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(
        spiller: &'a Spiller,
        program: &'a mut Program,
        homes: Vec<Home>,
        distance: usize,
    ) -> Self {
        Rewriter { spiller, program, homes, distance, recent: Vec::new(), out: Vec::new() }
    }

    pub fn run(mut self) {
        for block in 0..self.program.block_count() {
            let range = self.program.block_range(block);
            self.program.blocks[block].start = self.out.len() as u32;
            self.recent.clear();
            for index in range {
                self.recent.retain(|&(_, _, used)| index - used <= self.distance);
                self.rewrite(index);
            }
        }
        if let Some(end) = self.program.blocks.last_mut() {
            end.start = self.out.len() as u32;
        }
        self.program.insts = self.out;
    }

    /// The home of a part's first dword.
    fn home(&self, part: Temp) -> Home {
        let whole = self.program.units[part.unit as usize].temp;
        match self.homes.get(whole.unit as usize) {
            Some(Home::Slot(slot)) => Home::Slot(slot + part.unit - whole.unit),
            Some(&home) => home,
            None => Home::Register,
        }
    }

    fn is_spilled(&self, arg: Arg) -> bool {
        arg.temp().is_some_and(|temp| !matches!(self.home(temp), Home::Register))
    }

    fn rewrite(&mut self, index: usize) {
        let mut inst = self.program.insts[index];
        let is_repeated =
            inst.defs[0].temp().is_some_and(|temp| matches!(self.home(temp), Home::Recipe(_)));
        if is_repeated
            || matches!(inst.kind, Kind::Define | Kind::Keep)
                && (self.is_spilled(inst.defs[0]) || self.is_spilled(inst.srcs[0]))
        {
            return;
        }
        for source in 0..inst.srcs.len() {
            match inst.srcs[source] {
                Arg::Temp(temp) => inst.srcs[source] = self.reload(temp, index).into(),
                Arg::List { start, len } => {
                    for entry in start as usize..start as usize + usize::from(len) {
                        self.program.lists[entry] = self.reload(self.program.lists[entry], index);
                    }
                }
                _ => {}
            }
        }
        let original = self.program.insts[index];
        let mut stores = [None; 2];
        for (def, store) in inst.defs.iter_mut().zip(&mut stores) {
            let Some((temp, Home::Slot(slot))) = def.temp().map(|temp| (temp, self.home(temp)))
            else {
                continue;
            };
            // A result that is also a source stays tied to it.
            let tied = original.srcs.iter().position(|source| {
                source
                    .temp()
                    .is_some_and(|source| source.unit == temp.unit && source.dwords >= temp.dwords)
            });
            let stand_in = match tied.and_then(|source| inst.srcs[source].temp()) {
                Some(source) => source.slice(0, temp.dwords.into()),
                None => self.new_stand_in(temp),
            };
            self.recent.retain(|(held, ..)| {
                held.units().end <= temp.units().start || temp.units().end <= held.units().start
            });
            self.recent.push((temp, stand_in, index));
            // Its stand-in has one definition, but it may not pass the readers of an earlier value.
            if temp.file == File::Scalar && !matches!(original.fields, Fields::Smem(_)) {
                inst.traits |= Traits::EFFECT;
            }
            (*def, *store) = (stand_in.into(), Some((stand_in, slot)));
        }
        self.out.push(inst);
        for (stand_in, slot) in stores.into_iter().flatten() {
            self.transfer(stand_in, slot, true, &inst);
        }
        if inst.traits.contains(Traits::BOUNDARY) {
            // Other lanes may be active now.
            self.recent.retain(|(held, ..)| held.file == File::Scalar);
        }
    }

    /// One that later uses share may live long, and yet have to be split up.
    fn new_stand_in(&mut self, like: Temp) -> Temp {
        match self.distance {
            0 => self.program.unspillable_temp(like.file, like.dwords.into()),
            _ => self.program.temp(like.file, like.dwords.into()),
        }
    }

    fn reload(&mut self, part: Temp, index: usize) -> Temp {
        let (home, user) = (self.home(part), self.program.insts[index]);
        if matches!(home, Home::Register) {
            return part;
        }
        let covers = |held: Temp| {
            held.unit <= part.unit
                && part.units().end <= held.units().end
                && (part.unit - held.unit).is_multiple_of(part.alignment())
        };
        if let Some((held, stand_in, used)) =
            self.recent.iter_mut().find(|(held, ..)| covers(*held))
        {
            *used = index;
            return stand_in.slice((part.unit - held.unit) as usize, part.dwords.into());
        }
        let whole = self.program.units[part.unit as usize].temp;
        let mut loaded = part;
        if matches!(home, Home::Recipe(_)) {
            // Neighbouring dwords are likely to be wanted next, and cost nothing.
            let holds_part = |wider: &Temp| part.units().end <= wider.units().end;
            let sizes = [4, 8, 16].map(|dwords: usize| dwords.min(whole.dwords.into()));
            let first = (part.unit - whole.unit) as usize;
            loaded = sizes
                .into_iter()
                .map(|dwords| whole.slice(first / dwords * dwords, dwords))
                .find(holds_part)
                .unwrap_or(whole);
        }
        let stand_in = self.new_stand_in(loaded);
        match home {
            Home::Slot(slot) => self.transfer(stand_in, slot, false, &user),
            Home::Recipe(recipe) => {
                let mut again = self.program.insts[recipe as usize];
                if let (Fields::Smem(fields), Arg::Temp(base)) = (&mut again.fields, again.srcs[0])
                {
                    fields.offset += 4 * (loaded.unit - whole.unit) as i32;
                    again.op = scalar_load(base.dwords == 4, loaded.dwords.into());
                    again.srcs[0] = self.reload(base, index).into();
                }
                again.defs[0] = stand_in.into();
                again.traits = user.traits & Traits::SCC_LIVE;
                self.out.push(again);
            }
            Home::Register => {}
        }
        self.recent.push((loaded, stand_in, index));
        stand_in.slice((part.unit - loaded.unit) as usize, part.dwords.into())
    }

    /// Stores or loads a temporary, without touching SCC.
    fn transfer(&mut self, temp: Temp, slot: u32, stores: bool, cause: &Inst) {
        // A swizzled buffer keeps only dwords together.
        let step = if temp.file == File::Vector
            && self.spiller.target.gpu.has(Feature::GlobalAddressing)
        {
            4
        } else {
            1
        };
        for first in (0..usize::from(temp.dwords)).step_by(step) {
            let (part, slot) = (
                temp.slice(first, step.min(usize::from(temp.dwords) - first)),
                slot + first as u32,
            );
            let inst = match temp.file {
                File::Scalar => {
                    let lanes = self.spiller.target.wave_size.lanes();
                    let (store, lane) = (
                        self.spiller.lane_stores[(slot / lanes) as usize],
                        Arg::int((slot % lanes) as i32),
                    );
                    match stores {
                        true => Inst::new(
                            Op::v_writelane_b32,
                            store,
                            &[part.into(), lane, store.into()],
                        ),
                        false => Inst::new(Op::v_readlane_b32, part, &[store.into(), lane]),
                    }
                }
                File::Vector => {
                    self.scratch_access(part, self.spiller.scratch_base + 4 * slot, stores, cause)
                }
            };
            // The scheduler knows nothing of slots, so it leaves these in order.
            let traits = if cause.traits.intersects(Traits::SCC_LIVE | Traits::FEEDS_SCC) {
                Traits::SCC_LIVE
            } else {
                Traits::empty()
            };
            self.out.push(
                Inst { position: cause.position, ..inst }.with_traits(traits | Traits::EFFECT),
            );
        }
    }

    fn scratch_access(&mut self, part: Temp, offset: u32, stores: bool, cause: &Inst) -> Inst {
        use Op::*;
        let target = self.spiller.target;
        let buffer = self.program.scratch_buffer(target.gpu);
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
            base = self.program.unspillable_temp(File::Scalar, 1).into();
            let copy =
                Inst::pseudo(Kind::Copy, base, Arg::int(((offset - in_field) * scale) as i32));
            self.out.push(Inst { position: cause.position, ..copy });
        }
        let (result, data) =
            if stores { (Arg::None, part.into()) } else { (part.into(), Arg::None) };
        if let Some(buffer) = buffer {
            let op = if stores { buffer_store_dword } else { buffer_load_dword };
            return Inst::new(op, result, &[buffer, Arg::None, base, data])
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
        Inst::new(by_size[usize::from(part.dwords) - 1], result, &[Arg::None, base, data])
            .with_fields(Fields::Flat(Flat { offset: in_field as i32, ..Flat::default() }))
    }
}
