//! Pads the instructions that the hardware would get wrong after those before them.

mod rdna1;
mod rdna2;
mod rdna3;
mod wait_states;

use super::flow::Flow;
use super::{Line, Role};
use wavec_isa::{
    DepCounters, Encoding, Feature, Fields, Generation, Inst, Op, OpFlags, Operand, Quirk, Reg,
    Target,
};

/// The immediate of `s_sendmsg`.
const RELEASE_VGPRS: u16 = 3;

/// What goes before an instruction, after its waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Padding {
    idle_cycles: u8,
    /// A scalar instruction that does nothing.
    scalar_filler: bool,
    /// The immediate of `s_waitcnt_depctr`.
    dependencies: u16,
    /// A VALU instruction that does nothing but end the reads of lane masks before it.
    vector_filler: bool,
    /// So many `ds_nop`s make GFX12 forget which SGPRs the VALU has read.
    lds_fillers: u8,
    /// The message that frees the VGPRs, with the `s_nop` that it needs.
    pub releases_vgprs: bool,
}

impl Padding {
    pub const NONE: Padding = Padding {
        idle_cycles: 0,
        scalar_filler: false,
        dependencies: u16::MAX,
        vector_filler: false,
        lds_fillers: 0,
        releases_vgprs: false,
    };

    fn drain(&mut self, clear: impl FnOnce(&mut DepCounters)) {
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
            self.releases_vgprs.then(|| Inst::sopp(Op::s_nop, 0)),
            self.releases_vgprs.then(|| Inst::sopp(Op::s_sendmsg, RELEASE_VGPRS)),
        ]
        .into_iter()
        .flatten()
        .chain((0..self.lds_fillers).map(|_| Inst::new(Op::ds_nop, &[], &[])))
    }
}

/// The scalar registers that an instruction reads and writes, a bit each.
#[derive(Clone, Copy)]
struct Scalars {
    read: u128,
    written: u128,
}

const EXEC: u128 = 3 << Reg::EXEC.0;
const VCC: u128 = 3 << Reg::VCC.0;
const M0: u128 = 1 << Reg::M0.0;

fn scalar_bits(register: Reg, dwords: u32) -> u128 {
    if register.is_scalar() && register != Reg::NULL {
        ((1 << dwords) - 1) << register.0
    } else {
        0
    }
}

impl Scalars {
    #[inline(always)]
    fn of(inst: &Inst, target: Target) -> Scalars {
        let implied = |flag: OpFlags, bits: u128| if inst.op.has(flag) { bits } else { 0 };
        let mut read = implied(OpFlags::READS_EXEC, EXEC)
            | implied(OpFlags::READS_VCC, VCC)
            | implied(OpFlags::READS_M0, M0);
        let mut written = implied(OpFlags::WRITES_EXEC, EXEC);
        // Most operands are VGPRs, whose width is then not looked up.
        let scalar = |operand: &Operand| operand.reg().filter(|register| register.is_scalar());
        for (index, source) in inst.srcs.iter().enumerate() {
            read |= scalar(source).map_or(0, |at| scalar_bits(at, inst.src_dwords(index, target)));
        }
        for (index, result) in inst.defs.iter().enumerate() {
            written |=
                scalar(result).map_or(0, |at| scalar_bits(at, inst.def_dwords(index, target)));
        }
        if let Fields::Dual(second) = &inst.fields {
            second.srcs.iter().filter_map(scalar).for_each(|at| read |= scalar_bits(at, 1));
        }
        Scalars { read, written }
    }
}

/// Adds bits to a set. Returns whether any was new.
fn include(set: &mut u128, more: u128) -> bool {
    let before = *set;
    *set |= more;
    *set != before
}

#[derive(Default)]
pub struct Hazards {
    wait_states: Flow<wait_states::State>,
    rdna1: Flow<rdna1::State>,
    rdna3: Flow<rdna3::State>,
}

impl Hazards {
    pub fn pad(&mut self, lines: &mut [Line], target: Target) {
        if target.gpu.has_quirk(Quirk::ManualWaitStates) {
            let has_dpp = lines.iter().any(|line| {
                line.inst.encoding == Encoding::Dpp16
                    || line.role == Role::Handover && target.gpu.has(Feature::Dpp16)
            });
            self.wait_states.run(lines, |state, line| state.step(line, target, has_dpp));
        } else if target.generation() == Generation::Gfx10 {
            self.rdna1.run(lines, |state, line| state.step(line, target));
            rdna2::pad(lines, target);
        } else if target.generation() == Generation::Gfx10_3 {
            rdna2::pad(lines, target);
        } else {
            self.rdna3.run(lines, |state, line| state.step(line, target));
        }
    }
}
