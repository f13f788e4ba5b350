//! The hazard that GFX10.3 shares with GFX10.1: [`wavec_isa::Quirk::ExecWriteThenLongNsa`].
//!
//! Any instruction in between ends it, a branch too, so only the line before matters.

use super::scalars::{EXEC, Scalars};
use crate::finish::line::{Line, Role};
use wavec_isa::{Fields, Target};

/// The addresses after the first that an image instruction of three dwords holds.
const SHORT_NSA: usize = 4;

pub(super) fn pad(lines: &mut [Line], target: Target) {
    let writes_exec = |line: &Line| {
        line.inst.op.info().format.is_salu() && Scalars::of(line, target).written & EXEC != 0
    };
    for at in 0..lines.len() {
        let is_long =
            matches!(&lines[at].inst.fields, Fields::Image(image) if image.nsa.len() > SHORT_NSA);
        if (is_long || lines[at].role == Role::Handover)
            && lines[at].is_bare()
            && lines[..at].iter().rfind(|line| line.makes_code()).is_some_and(writes_exec)
        {
            lines[at].padding.idle_cycles = 1;
        }
    }
}
