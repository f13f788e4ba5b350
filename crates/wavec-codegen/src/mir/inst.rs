//! Instructions: as they are built, and as they are stored.

use super::{Arg, File, PackedArg, Temp};
use wavec_ir::Position;
use wavec_isa::{Encoding, Fields, Modifiers, Op, OperandType};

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
        /// Its SGPR result is early-clobber: it shares no register with a source, lane masks aside.
        const EARLY_SGPR = 1 << 6;
        /// Likewise, its VGPR result.
        const EARLY_VGPR = 1 << 7;
        const EARLY = Self::EARLY_SGPR.bits() | Self::EARLY_VGPR.bits();
    }
}

/// An instruction with all its parts at hand, as it is built or inspected.
///
/// Operands are in the order of [`wavec_isa::Inst`]. A VALU instruction whose encoding is `Native`
/// obeys the rules of its long form, and gets the short one later if its registers allow.
#[derive(Clone, Copy, Debug)]
pub struct Draft {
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
    /// Of its scalar sources, the one that is best copied to a VGPR. It is not stored.
    pub contested: Arg,
}

impl Draft {
    #[inline(always)]
    pub fn new(op: Op, def: impl Into<Arg>, srcs: &[Arg]) -> Draft {
        let source = |index: usize| srcs.get(index).copied().unwrap_or_default();
        Draft {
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
            contested: Arg::None,
        }
    }

    #[inline]
    pub fn pseudo(kind: Kind, def: impl Into<Arg>, source: impl Into<Arg>) -> Draft {
        Draft { kind, ..Draft::new(Op::s_nop, def, &[source.into()]) }
    }

    #[inline]
    pub fn with_fields(self, fields: Fields) -> Draft {
        Draft { fields, ..self }
    }

    #[inline]
    pub fn with_traits(self, traits: Traits) -> Draft {
        Draft { traits: self.traits | traits, ..self }
    }

    #[inline]
    pub fn accessing(self, (traits, memory): (Traits, u16)) -> Draft {
        Draft { memory, ..self.with_traits(traits) }
    }

    #[inline]
    pub fn with_second_def(self, def: impl Into<Arg>) -> Draft {
        Draft { defs: [self.defs[0], def.into()], ..self }
    }
}

/// What the passes walk and reorder. The rest of it stays put, in its [`Details`].
#[derive(Clone, Copy, Debug)]
pub struct Inst {
    pub op: Op,
    pub kind: Kind,
    pub traits: Traits,
    pub defs: [PackedArg; 2],
    pub srcs: [PackedArg; 4],
    /// The index of its [`Details`], and [`Inst::PLAIN`].
    pub(super) details: u32,
}

const _: () = assert!(size_of::<Inst>() == 32);

/// The parts of a [`Draft`] that few passes read.
#[derive(Clone, Copy, Debug)]
pub struct Details {
    pub position: Position,
    pub origin: u32,
    /// An index into the program's table of fields, which opens with [`Fields::None`].
    pub(super) fields: u32,
    pub memory: u16,
    pub encoding: Encoding,
    pub mods: Modifiers,
}

impl Inst {
    pub(super) const PLAIN: u32 = 1 << 31;

    /// Whether it has one result and at most three sources, each a temporary of one dword or a
    /// constant. Most are so, and the passes take a short way for them.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.details & Self::PLAIN != 0
    }

    /// Here and below, a hot caller marks `visit` to be inlined, as it is called in several places.
    #[inline(always)]
    pub fn for_each_def(&self, mut visit: impl FnMut(Temp)) {
        if self.is_plain() {
            return visit(self.defs[0].dword_or_blank());
        }
        for result in self.defs {
            if let Some(temp) = result.temp() {
                visit(temp);
            }
        }
    }

    /// Like [`Self::for_each_use`], but may also visit [`Temp::BLANK`].
    #[inline(always)]
    pub fn for_each_use_or_blank(&self, lists: &[Temp], mut visit: impl FnMut(Temp)) {
        if !self.is_plain() {
            return self.for_each_use(lists, visit);
        }
        visit(self.srcs[0].dword_or_blank());
        visit(self.srcs[1].dword_or_blank());
        visit(self.srcs[2].dword_or_blank());
    }

    #[inline(always)]
    pub fn for_each_use(&self, lists: &[Temp], mut visit: impl FnMut(Temp)) {
        for source in self.srcs {
            if let Some(temp) = source.temp() {
                visit(temp);
            }
        }
        if let Some(list) = self.srcs[1].list() {
            std::hint::cold_path();
            for &temp in &lists[list] {
                visit(temp);
            }
        }
    }

    /// The two sides of a copy between temporaries: (to, from).
    #[inline(always)]
    pub fn copied(&self) -> Option<(Temp, Temp)> {
        if self.kind == Kind::Copy { self.defs[0].temp().zip(self.srcs[0].temp()) } else { None }
    }

    /// The sources that are still read after an early-clobber result is written, but for the result itself.
    pub fn late_sources(&self) -> impl Iterator<Item = Temp> {
        let sources = self.srcs.iter().zip(self.op.info().srcs);
        let values = sources.filter(|&(_, ty)| ty != OperandType::Mask);
        let result = self.defs[0].temp();
        values.filter_map(|(source, _)| source.temp()).filter(move |&temp| {
            Some(temp) != result
                && self.traits.contains(match temp.file {
                    File::Scalar => Traits::EARLY_SGPR,
                    File::Vector => Traits::EARLY_VGPR,
                })
        })
    }
}
