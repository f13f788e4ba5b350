//! The hazards of GFX10.1. Each field of the state is named for its [`wavec_isa::Quirk`].

use super::scalars::{EXEC, M0, Scalars, include};
use crate::finish::flow;
use crate::finish::line::{Line, Role};
use wavec_isa::{Fields, InstFormat, Op, Target};

const SHARED: u128 = 1;
const VECTOR_MEMORY: u128 = 2;
const AFTER_BRANCH: u32 = 2;

const NSA: u128 = 1;
const WRITELANE: u128 = 2;

#[derive(Default)]
pub struct State {
    /// The SGPRs that vector memory and LDS instructions may still read.
    vmem_to_scalar_write: u128,
    /// The SGPRs that scalar loads may still read.
    smem_to_vector_write: u128,
    /// The kinds of access so far; shifted by `AFTER_BRANCH`, those with a branch since.
    lds_branch_vmem: u128,
    /// What the instruction before was, for `NsaThenBuffer` and `WritelaneThenNsa`.
    previous: u128,
}

impl flow::State for State {
    fn reset(&mut self) {
        *self = State::default();
    }

    fn absorb(&mut self, other: &State) -> bool {
        include(&mut self.vmem_to_scalar_write, other.vmem_to_scalar_write)
            | include(&mut self.smem_to_vector_write, other.smem_to_vector_write)
            | include(&mut self.lds_branch_vmem, other.lds_branch_vmem)
            | include(&mut self.previous, other.previous)
    }
}

impl State {
    /// All accesses are done at a handover, and so have read their operands.
    fn close(&self, line: &mut Line) {
        if self.lds_branch_vmem != 0 {
            line.wait.drain_stores();
        }
        line.padding.idle_cycles = u8::from(self.previous != 0 && line.is_bare());
    }

    pub(super) fn step(&mut self, line: &mut Line, target: Target) {
        if line.role == Role::Handover {
            self.close(line);
        }
        if !line.makes_code() {
            return;
        }
        let (inst, format) = (line.inst, line.inst.op.info().format);
        let scalars = Scalars::of(line, target);
        let access = if format.is_vmem() {
            VECTOR_MEMORY
        } else if format == InstFormat::Ds {
            SHARED
        } else {
            0
        };

        if access != 0 {
            self.vmem_to_scalar_write |= scalars.read | EXEC | M0;
        } else if format.is_valu() || line.wait.drains_vector_memory() {
            self.vmem_to_scalar_write = 0;
        } else if scalars.written & self.vmem_to_scalar_write != 0 {
            line.padding.drain(|counters| counters.vm_vsrc = 0);
            self.vmem_to_scalar_write = 0;
        }

        if line.wait.drains_scalar_loads()
            || format.is_salu() && format != InstFormat::Sopp && inst.op != Op::s_waitcnt_vscnt
        {
            self.smem_to_vector_write = 0;
        }
        if format == InstFormat::Smem {
            self.smem_to_vector_write |= scalars.read;
        } else if format.is_valu() && scalars.written & self.smem_to_vector_write != 0 {
            line.padding.scalar_filler = true;
            self.smem_to_vector_write = 0;
        }

        if access != 0 && self.lds_branch_vmem >> AFTER_BRANCH & !access != 0 {
            line.wait.drain_stores();
            self.lds_branch_vmem = 0;
        }
        self.lds_branch_vmem |= access;
        if line.target().is_some() {
            self.lds_branch_vmem |=
                (self.lds_branch_vmem & (SHARED | VECTOR_MEMORY)) << AFTER_BRANCH;
        }

        let is_nsa = matches!(inst.fields, Fields::Image(image) if !image.nsa.is_empty());
        let is_odd_buffer = matches!(inst.fields, Fields::Buffer(buffer) if buffer.offset & 6 != 0);
        if is_odd_buffer && self.previous & NSA != 0 || is_nsa && self.previous & WRITELANE != 0 {
            line.padding.idle_cycles = 1;
        }
        self.previous = if is_nsa {
            NSA
        } else if inst.op == Op::v_writelane_b32 {
            WRITELANE
        } else {
            0
        };
    }
}
