//! Machine instructions on temporaries, in blocks.
//!
//! A temporary is a run of *units*, one for each dword, and liveness is kept by unit. Most units are
//! written once; phis, lane-mask accumulators and tied operands are written several times.
//!
//! Blocks form two graphs. VGPRs live on the *lane* graph, the paths of one invocation: a write
//! under `exec` leaves waiting lanes alone. SGPRs live on the *wave* graph, the paths of the program
//! counter. A loop's blocks are contiguous, and its only back edge leads to the first of them.

use crate::Error;
use std::ops::Range;
use wavec_ir::{Position, limits};
use wavec_isa::{Encoding, Fields, Inline, Modifiers, Op, Operand, OperandType, Reg};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum File {
    #[default]
    Scalar,
    Vector,
}

impl File {
    pub const BOTH: [File; 2] = [File::Scalar, File::Vector];

    pub fn plural(self) -> &'static str {
        if self == File::Scalar { "SGPRs" } else { "VGPRs" }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Temp {
    pub unit: u32,
    pub dwords: u8,
    pub file: File,
}

impl Temp {
    #[inline]
    pub fn units(self) -> Range<usize> {
        self.unit as usize..self.unit as usize + self.dwords as usize
    }

    #[inline]
    pub fn slice(self, first: usize, dwords: usize) -> Temp {
        debug_assert!(first + dwords <= self.dwords as usize);
        Temp { unit: self.unit + first as u32, dwords: dwords as u8, file: self.file }
    }

    #[inline]
    pub fn dword(self, index: usize) -> Temp {
        self.slice(index, 1)
    }

    /// The multiple at which its first register must lie.
    #[inline]
    pub fn alignment(self) -> u32 {
        match (self.file, self.dwords) {
            (File::Vector, _) | (_, 1) => 1,
            (_, 2) => 2,
            _ => 4,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arg {
    #[default]
    None,
    Temp(Temp),
    Reg(Reg),
    Inline(Inline),
    Literal(u32),
    /// The separate address VGPRs of an image instruction, in [`Program::lists`].
    List {
        start: u32,
        len: u8,
    },
    Label(Label),
}

impl Arg {
    pub const ZERO: Arg = Arg::Inline(Inline::ZERO);
    pub const EXEC: Arg = Arg::Reg(Reg::EXEC);
    pub const NULL: Arg = Arg::Reg(Reg::NULL);
    pub const M0: Arg = Arg::Reg(Reg::M0);

    #[inline]
    pub fn int(value: i32) -> Arg {
        Operand::int(value).into()
    }

    #[inline]
    pub fn temp(self) -> Option<Temp> {
        if let Arg::Temp(temp) = self { Some(temp) } else { None }
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        matches!(self, Arg::Temp(Temp { file: File::Vector, .. }))
    }
}

impl From<Temp> for Arg {
    #[inline]
    fn from(temp: Temp) -> Arg {
        Arg::Temp(temp)
    }
}

impl From<Operand> for Arg {
    #[inline]
    fn from(operand: Operand) -> Arg {
        match operand {
            Operand::None => Arg::None,
            Operand::Reg(reg) => Arg::Reg(reg),
            Operand::Inline(inline) => Arg::Inline(inline),
            Operand::Literal(bits) => Arg::Literal(bits),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Machine,
    /// One dword. It vanishes if both sides get the same register.
    Copy,
    /// Starts a temporary's life without code: arguments, undefined values and a loop's phis.
    Define,
    /// Reads a temporary without code: a loop's phis, on the edges into its header.
    Keep,
    /// A branch to the label in `srcs[0]`.
    Branch,
    /// A branch over code that no lane runs. It is dropped if that code is short and harmless.
    Skip,
    /// Waits for earlier accesses to the [`Traits::SHARED`] and [`Traits::DEVICE`] memory it names.
    Fence,
    /// The address of the constant data.
    ConstantAddress,
    /// The end of a part that falls through: waits for everything, and closes all hazards.
    Handover,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Traits: u8 {
        /// It stays although nothing reads its results.
        const EFFECT = 1;
        /// It touches LDS.
        const SHARED = 1 << 1;
        /// It touches memory, other than LDS, that may change.
        const DEVICE = 1 << 2;
        /// Nothing moves across it.
        const BOUNDARY = 1 << 3;
        /// SCC is live before it. Dead code removal sets this.
        const SCC_LIVE = 1 << 4;
        /// It writes an SCC that is read. Dead code removal sets this.
        const FEEDS_SCC = 1 << 5;
        /// Only its short form can hold its literal, so its second result, which is unused, is VCC.
        const CARRIES_TO_VCC = 1 << 6;
    }
}

/// Operands are in the order of [`wavec_isa::Inst`]. A VALU instruction whose encoding is `Native`
/// obeys the rules of its long form, and gets the short one later if its registers allow.
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub kind: Kind,
    pub traits: Traits,
    pub op: Op,
    pub encoding: Encoding,
    pub defs: [Arg; 2],
    pub srcs: [Arg; 4],
    pub mods: Modifiers,
    pub fields: Fields,
    pub position: Position,
    /// A bit for each part of changing memory that it may touch. Accesses that share none may swap.
    pub memory: u16,
    /// For the spill checker: its number from 1 before spilling, or 0 if it was added since.
    pub origin: u32,
}

impl Inst {
    #[inline(always)]
    pub fn new(op: Op, def: impl Into<Arg>, srcs: &[Arg]) -> Inst {
        let source = |index: usize| srcs.get(index).copied().unwrap_or_default();
        Inst {
            kind: Kind::Machine,
            traits: Traits::empty(),
            op,
            encoding: Encoding::Native,
            defs: [def.into(), Arg::None],
            srcs: [source(0), source(1), source(2), source(3)],
            mods: Modifiers::NONE,
            fields: Fields::None,
            position: Position::default(),
            memory: 0,
            origin: 0,
        }
    }

    #[inline]
    pub fn pseudo(kind: Kind, def: impl Into<Arg>, source: impl Into<Arg>) -> Inst {
        Inst { kind, ..Inst::new(Op::s_nop, def, &[source.into()]) }
    }

    #[inline]
    pub fn with_fields(self, fields: Fields) -> Inst {
        Inst { fields, ..self }
    }

    #[inline]
    pub fn with_traits(self, traits: Traits) -> Inst {
        Inst { traits: self.traits | traits, ..self }
    }

    #[inline]
    pub fn accessing(self, (traits, memory): (Traits, u16)) -> Inst {
        Inst { memory, ..self.with_traits(traits) }
    }

    #[inline]
    pub fn with_second_def(self, def: impl Into<Arg>) -> Inst {
        Inst { defs: [self.defs[0], def.into()], ..self }
    }

    #[inline(always)]
    pub fn for_each_def(&self, mut visit: impl FnMut(Temp)) {
        for def in &self.defs {
            if let Arg::Temp(temp) = def {
                visit(*temp);
            }
        }
    }

    /// `visit` is called from one place, so that it is inlined.
    #[inline(always)]
    pub fn for_each_use(&self, lists: &[Temp], mut visit: impl FnMut(Temp)) {
        for source in &self.srcs {
            let temps = match *source {
                Arg::Temp(ref temp) => std::slice::from_ref(temp),
                Arg::List { start, len } => &lists[start as usize..][..len as usize],
                _ => continue,
            };
            for &temp in temps {
                visit(temp);
            }
        }
    }

    /// The scalar sources of a vector instruction that writes a lane mask, other than masks.
    #[inline]
    pub fn sources_beside_mask(&self) -> impl Iterator<Item = Temp> {
        let info = self.op.info();
        let writes_mask = self.kind == Kind::Machine && info.defs.contains(&OperandType::Mask);
        let sources = self.srcs.iter().zip(info.srcs).take(if writes_mask { 3 } else { 0 });
        let values = sources.filter(|&(_, ty)| ty != OperandType::Mask);
        values.filter_map(|(source, _)| source.temp()).filter(|temp| temp.file == File::Scalar)
    }
}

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

#[derive(Clone, Copy, Debug)]
pub struct Unit {
    /// The whole temporary that it is part of.
    pub temp: Temp,
    pub spillable: bool,
    /// Its inactive lanes matter, so it shares a register with no copy of itself.
    pub whole_wave: bool,
}

/// A whole-wave temporary. It keeps its register to itself over a range of blocks, because lanes
/// that wait there may hold values in any other.
#[derive(Clone, Copy, Debug)]
pub struct Pin {
    pub temp: Temp,
    pub from: Label,
    pub until: Label,
}

#[derive(Default)]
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
    /// By file, the temporary that is fixed to its first registers. Arguments arrive there, and
    /// values are left there.
    pub fixed: [Temp; 2],
    /// [`wavec_isa::Quirk::MaskOverwritesScalarSource`] applies.
    pub writes_masks_early: bool,
}

impl Program {
    pub const ENTRY: Label = Label(0);
    pub const END: Label = Label(1);
    /// Coalescing moves the narrower temporary, so the fixed ones are wider than any other.
    const LEAST_FIXED_DWORDS: u8 = 48;

    /// `fixed_dwords` says how many registers of each file can be named.
    pub fn clear(&mut self, fixed_dwords: [u8; 2]) {
        self.insts.clear();
        self.blocks.clear();
        self.blocks.push(Block::default());
        self.labels.clear();
        self.labels.extend([0, 0]);
        self.units.clear();
        self.lists.clear();
        self.pins.clear();
        self.scratch_descriptor = None;
        self.fixed = File::BOTH.map(|file| {
            self.temp(file, fixed_dwords[file as usize].max(Self::LEAST_FIXED_DWORDS).into())
        });
    }

    /// The first unit that is not fixed to a register.
    pub fn first_free_unit(&self) -> usize {
        self.fixed[File::Vector as usize].units().end
    }

    #[inline]
    pub fn temp(&mut self, file: File, dwords: usize) -> Temp {
        let temp = Temp { unit: self.units.len() as u32, dwords: dwords as u8, file };
        let unit = Unit { temp, spillable: true, whole_wave: false };
        self.units.extend(std::iter::repeat_n(unit, dwords));
        temp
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
        if self.insts.len() > limits::INSTRUCTIONS {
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
