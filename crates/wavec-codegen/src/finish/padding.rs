//! The instructions that keep a hazard from happening.

use wavec_isa::{DepCounters, Encoding, Inst, Op, Operand};

/// The immediate of `s_sendmsg`.
const RELEASE_VGPRS: u16 = 3;

/// What goes before an instruction, after its waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding {
    pub idle_cycles: u8,
    /// A scalar instruction that does nothing.
    pub scalar_filler: bool,
    /// The immediate of `s_waitcnt_depctr`.
    dependencies: u16,
    /// A VALU instruction that does nothing but end the reads of lane masks before it.
    pub vector_filler: bool,
    /// A `v_nop`.
    pub vector_nop: bool,
    /// So many `ds_nop`s make GFX12 forget which SGPRs the VALU has read.
    pub lds_fillers: u8,
    /// The message that frees the VGPRs, with the `s_nop` that it needs.
    pub releases_vgprs: bool,
}

impl Padding {
    pub const NONE: Padding = Padding {
        idle_cycles: 0,
        scalar_filler: false,
        dependencies: u16::MAX,
        vector_filler: false,
        vector_nop: false,
        lds_fillers: 0,
        releases_vgprs: false,
    };

    pub fn drain(&mut self, clear: impl FnOnce(&mut DepCounters)) {
        let mut counters = DepCounters::unpack(self.dependencies);
        clear(&mut counters);
        self.dependencies = counters.pack();
    }

    pub fn instructions(self) -> impl Iterator<Item = Inst> {
        [
            self.scalar_filler
                .then(|| Inst::new(Op::s_mov_b32, &[Operand::NULL], &[Operand::ZERO])),
            (self.dependencies != u16::MAX)
                .then(|| Inst::sopp(Op::s_waitcnt_depctr, self.dependencies)),
            self.idle_cycles.checked_sub(1).map(|more| Inst::sopp(Op::s_nop, more.into())),
            self.vector_filler.then(|| {
                let sources = [Operand::sgpr(0), Operand::Literal(1 << 16)];
                Inst::new(Op::v_cmp_eq_u32, &[Operand::NULL], &sources)
                    .with_encoding(Encoding::Vop3)
            }),
            self.vector_nop.then(|| Inst::new(Op::v_nop, &[], &[])),
            self.releases_vgprs.then(|| Inst::sopp(Op::s_nop, 0)),
            self.releases_vgprs.then(|| Inst::sopp(Op::s_sendmsg, RELEASE_VGPRS)),
        ]
        .into_iter()
        .flatten()
        .chain((0..self.lds_fillers).map(|_| Inst::new(Op::ds_nop, &[], &[])))
    }
}
