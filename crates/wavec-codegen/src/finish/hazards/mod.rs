//! Pads the instructions that the hardware would get wrong after those before them.

mod rdna1;
mod rdna2;
mod rdna3;
mod scalars;
mod wait_states;

use super::flow::Flow;
use super::line::{Line, Role};
use wavec_isa::{Encoding, Feature, Generation, Quirk, Target};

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
