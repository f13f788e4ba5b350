//! The hazards that GFX10.3 has kept from GFX10.1.

use wavec_isa::{Atomic, ImageKind, Op};

use super::{EXEC, forbid};
use crate::device::Options;
use crate::fault::FaultKind;
use crate::program::Step;

const LONG_IMAGE_BYTES: u32 = 16;
const FLOAT_ATOMIC_WAIT_STATES: u16 = 3;

pub(super) struct Gfx10_3 {
    checks_images: bool,
    after_exec_write: bool,
    /// The wait states until the denormal mode may change.
    float_atomic: u16,
}

impl Gfx10_3 {
    pub fn new(options: &Options) -> Self {
        Self { checks_images: !options.mesa_25_rules, after_exec_write: false, float_atomic: 0 }
    }

    #[inline]
    pub fn check(&mut self, step: &Step) -> Result<(), FaultKind> {
        forbid(
            self.after_exec_write && step.bytes >= LONG_IMAGE_BYTES && self.checks_images,
            "an image instruction of four or more dwords directly after a SALU write of exec",
        )?;
        self.after_exec_write = step.scalar_writes & EXEC != 0 && step.format.is_salu();

        let op = step.inst.op;
        forbid(
            self.float_atomic != 0 && op == Op::s_denorm_mode,
            "s_denorm_mode within 3 wait states of a float atomic",
        )?;
        self.float_atomic = match op {
            _ if step.format.is_valu() || !step.waits.is_empty() => 0,
            _ if step.format.is_vmem() && is_float_atomic(op) => FLOAT_ATOMIC_WAIT_STATES,
            Op::s_nop => self.float_atomic.saturating_sub(1 + (step.inst.imm() & 15)),
            _ => self.float_atomic.saturating_sub(1),
        };
        Ok(())
    }
}

fn is_float_atomic(op: Op) -> bool {
    let atomic = match (op.memory().map(|op| op.access), op.image().map(|op| op.kind)) {
        (Some(wavec_isa::Access::Atomic(atomic)), _) | (_, Some(ImageKind::Atomic(atomic))) => {
            atomic
        }
        _ => return false,
    };
    matches!(atomic, Atomic::FloatMin | Atomic::FloatMax | Atomic::FloatCompareSwap)
}
