//! Machine instructions on temporaries, in blocks.
//!
//! A temporary is a run of *units*, one for each dword, and liveness is kept by unit. Most units are
//! written once; phis, lane-mask accumulators and tied operands are written several times.
//!
//! Blocks form two graphs. VGPRs live on the *lane* graph, the paths of one invocation: a write
//! under `exec` leaves waiting lanes alone. SGPRs live on the *wave* graph, the paths of the program
//! counter. A loop's blocks are contiguous, and its only back edge leads to the first of them.

mod attributes;
mod inst;
mod operand;
mod parse;
mod print;

pub use inst::{Details, Draft, Inst, Kind, Traits};
pub use operand::{Arg, File, Label, PackedArg, Temp};

use crate::Error;
use std::ops::Range;
use wavec_ir::limits;
use wavec_isa::{Fields, Gpu, Op, Reg};

#[derive(Clone, Copy, Debug, Default)]
pub struct Block {
    /// Its first instruction; it ends where the next block starts.
    pub start: u32,
    pub lane_successors: [Option<Label>; 2],
    pub wave_successors: [Option<Label>; 2],
    /// For a loop's header, the first block after the loop.
    pub loop_end: Option<Label>,
    pub loop_depth: u8,
}

/// One dword of a temporary. The code generator uses the word for nothing else.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    /// The whole temporary that it is part of.
    pub temp: Temp,
    pub spillable: bool,
    /// Its inactive lanes matter, so it shares a register with no copy of itself.
    pub whole_wave: bool,
    /// Its temporary is in [`Program::fixed`].
    pub is_fixed: bool,
    /// It holds one phi after another, so it changes after it has been copied.
    pub is_taken_over: bool,
    /// Each definition reads the one before, and nothing else does. So they may move like any others.
    pub is_built_in_steps: bool,
}

/// A whole-wave temporary. It keeps its register to itself over a range of blocks, because lanes
/// that wait there may hold values in any other.
#[derive(Clone, Copy, Debug)]
pub struct Pin {
    pub temp: Temp,
    pub from: Label,
    pub until: Label,
}

#[derive(Clone, Default)]
pub struct Program {
    pub insts: Vec<Inst>,
    /// The last block is empty and marks the end.
    pub blocks: Vec<Block>,
    /// The block of each label.
    pub labels: Vec<u32>,
    pub units: Vec<Unit>,
    pub lists: Vec<Temp>,
    pub pins: Vec<Pin>,
    pub scratch_descriptor: Option<Temp>,
    /// The temporaries that must be in a given register.
    pub fixed: Vec<(Temp, Reg)>,
    /// By file, the one that is fixed to its first registers. Arguments arrive there, and values
    /// are left there. Of the fixed temporaries, these alone are coalesced with others.
    pub arguments: [Temp; 2],
    /// A bit for each unit that is a VGPR. No operand lies across two words of such a set.
    pub vector_units: Vec<u64>,
    /// By file: merging or spilling has run, so any instruction may overwrite a temporary that was
    /// read before. Until then, one that is not taken over is complete before it is copied.
    pub reuses_temps: [bool; 2],
    /// A scalar load reads what a later store may overwrite, and nothing else keeps their order.
    pub stores_await_scalar_loads: bool,
    /// It names [`Self::SHARED_VGPRS`].
    pub has_shared_vgprs: bool,
    details: Vec<Details>,
    fields: Vec<Fields>,
    literals: Vec<u32>,
}

impl Program {
    pub const ENTRY: Label = Label(0);
    pub const END: Label = Label(1);
    /// Stands for the first of GFX10's shared VGPRs, which follow the others. No temporary lies here.
    pub const SHARED_VGPRS: Reg = Reg::vgpr(Gpu::MAX_VGPRS - 8);

    /// `argument_dwords` says how many registers of each file [`Self::arguments`] must span.
    pub fn clear(&mut self, argument_dwords: [u8; 2]) {
        self.insts.clear();
        self.blocks.clear();
        self.blocks.push(Block::default());
        self.labels.clear();
        self.labels.extend([0, 0]);
        self.units.clear();
        self.lists.clear();
        self.pins.clear();
        self.scratch_descriptor = None;
        self.fixed.clear();
        self.reuses_temps = [false; 2];
        (self.stores_await_scalar_loads, self.has_shared_vgprs) = (false, false);
        self.vector_units.clear();
        self.details.clear();
        self.fields.clear();
        self.fields.push(Fields::None);
        self.literals.clear();
        self.add_unit(Temp::BLANK);
        // Coalescing moves the narrower temporary, so no other may be as wide.
        self.arguments = [(File::Scalar, Reg(0)), (File::Vector, Reg::V0)].map(|(file, first)| {
            let dwords = argument_dwords[file as usize].max(Temp::WIDEST);
            let temp = self.temp(file, dwords.into());
            self.fix(temp, first);
            temp
        });
    }

    #[inline(always)]
    pub fn temp(&mut self, file: File, dwords: usize) -> Temp {
        if dwords != 1 {
            return self.tuple(file, dwords);
        }
        let temp = Temp { unit: self.units.len() as u32, dwords: 1, file };
        self.add_unit(temp);
        temp
    }

    fn tuple(&mut self, file: File, dwords: usize) -> Temp {
        while self.units.len() % 64 + dwords.min(64) > 64 {
            self.temp(file, 1);
        }
        let temp = Temp { unit: self.units.len() as u32, dwords: dwords as u8, file };
        (0..dwords).for_each(|_| self.add_unit(temp));
        temp
    }

    #[inline(always)]
    fn add_unit(&mut self, temp: Temp) {
        let bit = self.units.len() % 64;
        match self.vector_units.last_mut() {
            Some(word) if bit != 0 => *word |= (temp.file as u64) << bit,
            _ => self.vector_units.push(temp.file as u64),
        }
        self.units.push(Unit {
            temp,
            spillable: true,
            whole_wave: false,
            is_fixed: false,
            is_taken_over: false,
            is_built_in_steps: false,
        });
    }

    /// No two temporaries that are fixed to a register may be live at once.
    pub fn fix(&mut self, temp: Temp, register: Reg) {
        for unit in &mut self.units[temp.units()] {
            (unit.spillable, unit.is_fixed) = (false, true);
        }
        self.fixed.push((temp, register));
    }

    pub fn build_in_steps(&mut self, temp: Temp) {
        self.units[temp.units()].iter_mut().for_each(|unit| unit.is_built_in_steps = true);
    }

    pub fn take_over(&mut self, temp: Temp) {
        self.units[temp.units()].iter_mut().for_each(|unit| unit.is_taken_over = true);
    }

    /// Stores all of an instruction but the part that it returns.
    #[inline(always)]
    pub fn pack(&mut self, draft: &Draft) -> Inst {
        let &Draft { op, kind, traits, position, origin, memory, encoding, mods, .. } = draft;
        let mut fields = 0;
        if !matches!(draft.fields, Fields::None) {
            fields = self.fields.len() as u32;
            self.fields.push(draft.fields);
        }
        let index = self.details.len() as u32;
        self.details.push(Details { position, origin, fields, memory, encoding, mods });
        let (defs, srcs, literals) = (&draft.defs, &draft.srcs, &mut self.literals);
        let defs = [PackedArg::new(&defs[0], literals), PackedArg::new(&defs[1], literals)];
        let srcs = [
            PackedArg::new(&srcs[0], literals),
            PackedArg::new(&srcs[1], literals),
            PackedArg::new(&srcs[2], literals),
            PackedArg::new(&srcs[3], literals),
        ];
        let is_plain = defs[0].temp().is_some()
            & defs[0].is_plain()
            & defs[1].is_none()
            & srcs[0].is_plain()
            & srcs[1].is_plain()
            & srcs[2].is_plain()
            & srcs[3].is_none();
        Inst { op, kind, traits, defs, srcs, details: index | (u32::from(is_plain) * Inst::PLAIN) }
    }

    pub fn push(&mut self, draft: &Draft) {
        let inst = self.pack(draft);
        self.insts.push(inst);
    }

    pub fn unpack(&self, inst: &Inst) -> Draft {
        let &Details { position, origin, memory, encoding, mods, .. } = self.details(inst);
        let Inst { op, kind, traits, .. } = *inst;
        let (defs, srcs) = (inst.defs.map(|arg| self.arg(arg)), inst.srcs.map(|arg| self.arg(arg)));
        let fields = *self.fields(inst);
        Draft {
            kind,
            traits,
            op,
            encoding,
            defs,
            srcs,
            mods,
            fields,
            position,
            memory,
            origin,
            contested: Arg::None,
        }
    }

    #[inline(always)]
    pub fn arg(&self, packed: PackedArg) -> Arg {
        packed.unpack(&self.literals)
    }

    #[inline(always)]
    pub fn details(&self, inst: &Inst) -> &Details {
        &self.details[(inst.details & !Inst::PLAIN) as usize]
    }

    #[inline(always)]
    pub fn fields(&self, inst: &Inst) -> &Fields {
        &self.fields[self.details(inst).fields as usize]
    }

    /// Replaces each temporary that the instructions in `places` read or write.
    pub fn rename(&mut self, places: Range<usize>, mut new_name: impl FnMut(Temp) -> Temp) {
        for inst in &mut self.insts[places] {
            for temp in &mut self.lists[inst.srcs[1].list().unwrap_or_default()] {
                *temp = new_name(*temp);
            }
            for operand in inst.defs.iter_mut().chain(&mut inst.srcs) {
                *operand = operand.temp().map_or(*operand, |temp| new_name(temp).into());
            }
        }
    }

    /// Replaces the instructions of each block, in order, with those that `rewrite` appends. It is
    /// given the block's number, and sees the old instructions in the program.
    pub fn rewrite_blocks(&mut self, mut rewrite: impl FnMut(&mut Program, usize, &mut Vec<Inst>)) {
        let (mut insts, mut starts) = (Vec::with_capacity(self.insts.len()), vec![0]);
        for block in 0..self.block_count() {
            rewrite(self, block, &mut insts);
            starts.push(insts.len() as u32);
        }
        self.blocks.iter_mut().zip(starts).for_each(|(block, start)| block.start = start);
        self.insts = insts;
    }

    /// The temporary that `part` is a part of.
    #[inline]
    pub fn whole(&self, part: Temp) -> Temp {
        self.units[part.unit as usize].temp
    }

    /// Whether a part of a temporary can be an operand, wherever the whole is put.
    #[inline]
    pub fn is_aligned(&self, part: Temp) -> bool {
        (part.unit - self.whole(part).unit).is_multiple_of(part.alignment())
            && part.unit % 64 + u32::from(part.dwords) <= 64
    }

    /// Sets each instruction's [`Draft::origin`].
    pub fn number_origins(&mut self) {
        for (inst, origin) in self.insts.iter().zip(1..) {
            self.details[(inst.details & !Inst::PLAIN) as usize].origin = origin;
        }
    }

    pub fn unspillable_temp(&mut self, file: File, dwords: usize) -> Temp {
        let temp = self.temp(file, dwords);
        self.units[temp.units()].iter_mut().for_each(|unit| unit.spillable = false);
        temp
    }

    pub fn whole_wave_temp(&mut self, dwords: usize) -> Temp {
        let temp = self.unspillable_temp(File::Vector, dwords);
        self.units[temp.units()].iter_mut().for_each(|unit| unit.whole_wave = true);
        temp
    }

    #[inline]
    pub fn check_size(&self) -> Result<(), Error> {
        if self.insts.len() > limits::INSTRUCTIONS
            || self.units.len() > PackedArg::UNITS / 2
            || self.lists.len() > PackedArg::LIST_ENTRIES
        {
            Err(Error::TooLarge(limits::TOO_LARGE))
        } else {
            Ok(())
        }
    }

    pub fn block_count(&self) -> usize {
        self.blocks.len() - 1
    }

    #[inline]
    pub fn block_range(&self, block: usize) -> Range<usize> {
        self.blocks[block].start as usize..self.blocks[block + 1].start as usize
    }

    #[inline]
    pub fn block_of(&self, label: Label) -> usize {
        self.labels[label.0 as usize] as usize
    }

    /// The first instruction at or after a label.
    #[inline]
    pub fn place_of(&self, label: Label) -> u32 {
        self.blocks[self.block_of(label)].start
    }
}

/// The scalar load of a power of two of dwords, from a buffer or from an address.
pub fn scalar_load(from_buffer: bool, dwords: usize) -> Op {
    use Op::*;
    let by_size = match from_buffer {
        true => [
            s_buffer_load_dword,
            s_buffer_load_dwordx2,
            s_buffer_load_dwordx4,
            s_buffer_load_dwordx8,
            s_buffer_load_dwordx16,
        ],
        false => [s_load_dword, s_load_dwordx2, s_load_dwordx4, s_load_dwordx8, s_load_dwordx16],
    };
    by_size[dwords.ilog2() as usize]
}
