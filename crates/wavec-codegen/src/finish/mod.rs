//! From allocated instructions to bytes.

mod assemble;
mod branches;
mod constants;
mod delays;
mod dual;
mod flow;
mod hazards;
mod line;
mod padding;
mod physical;
mod wait;
mod waits;

use crate::allocate::Allocation;
use crate::mir::Program;
use crate::{Code, Error, Request};
use line::{Line, Role};
use wavec_ir::Position;
use wavec_isa::{Feature, Generation, Target, Usage, WaveSize};

/// From GFX11 on, a wave can free its VGPRs for the next while its last stores finish. That helps
/// only where VGPRs limit the waves, and it would free scratch memory too.
fn may_release_vgprs(code: &Code, target: Target) -> bool {
    let waves = |vgprs: u32| {
        let usage = Usage { vgprs, sgprs: code.sgprs, lds_bytes_per_wave: 0 };
        target.gpu.waves_per_simd(target.wave_size, usage)
    };
    target.generation() >= Generation::Gfx11
        && code.scratch_bytes == 0
        && waves(code.vgprs) < waves(1)
}

#[derive(Default)]
pub struct Finisher {
    lines: Vec<Line>,
    block_starts: Vec<u32>,
    /// The lines that branch, end the program or move to `exec`.
    controls: Vec<usize>,
    waits: waits::Waits,
    hazards: hazards::Hazards,
    assembler: assemble::Assembler,
}

impl Finisher {
    /// Fills in the words, positions and instruction counts of `code`, and may add to its SGPRs.
    pub fn run(
        &mut self,
        program: &Program,
        allocation: &Allocation,
        request: &Request,
        constant_data: &[u8],
        code: &mut Code,
    ) -> Result<(), Error> {
        let (lines, target) = (&mut self.lines, request.target);
        lines.clear();
        if code.scratch_bytes > 0 {
            let descriptor = program.scratch_descriptor.map(|temp| allocation.register(temp));
            let sgprs = crate::scratch::set_up(request, descriptor, |inst| {
                lines.push(Line::new(inst, Role::Plain, Position::default()))
            });
            code.sgprs = code.sgprs.max(sgprs);
        }
        physical::lower(
            program,
            allocation,
            target,
            &mut self.block_starts,
            lines,
            &mut self.controls,
        );
        code.has_shared_vgprs = program.has_shared_vgprs;
        if code.has_shared_vgprs {
            code.vgprs = code.vgprs.max(request.argument_vgprs);
            physical::place_shared_vgprs(
                lines,
                target.gpu.allocated_vgprs(target.wave_size, code.vgprs),
            );
        }
        branches::mark_targets(lines, &self.controls);
        constants::drop_repeated(lines, target);
        branches::simplify(lines, &self.controls, target);
        if target.gpu.has(Feature::DualIssue) && target.wave_size == WaveSize::Wave32 {
            dual::pair(lines, target);
        }
        let rules = waits::Rules {
            may_release_vgprs: may_release_vgprs(code, target),
            stores_await_scalar_loads: program.stores_await_scalar_loads,
        };
        self.waits.insert(lines, target, rules);
        self.hazards.pad(lines, target);
        if target.gpu.has(Feature::DelayAlu) {
            delays::insert(lines, target);
        }
        self.assembler.run(lines, target, constant_data, code)
    }
}
