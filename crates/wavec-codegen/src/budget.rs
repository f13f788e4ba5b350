//! How many registers a shader may have, and what they cost in waves. Arrays go by file.

use crate::Request;
use crate::mir::Program;
use wavec_isa::{Generation, Gpu, Usage};

/// The first of two SGPRs that are kept free where a branch might not reach its target.
pub fn long_branch_sgprs(gpu: Gpu) -> u32 {
    (gpu.usable_sgprs() - 2) & !1
}

fn may_need_long_branches(instructions: usize) -> bool {
    // The longest instruction has five words, and may come with two waits and a clause.
    instructions * 8 > i16::MAX as usize
}

/// All waves of a workgroup must fit on its compute unit at once.
pub fn limits(request: &Request, instructions: usize) -> [u32; 2] {
    let (gpu, wave_size) = (request.target.gpu, request.target.wave_size);
    let simds = if request.workgroup_processor_mode || gpu.generation() < Generation::Gfx10 {
        4
    } else {
        2
    };
    let waves_per_simd = request.workgroup_size.div_ceil(wave_size.lanes()).div_ceil(simds).max(1);
    let sgprs = if may_need_long_branches(instructions) {
        long_branch_sgprs(gpu)
    } else {
        gpu.usable_sgprs()
    };
    let (most_sgprs, most_vgprs) = request.register_limits.unwrap_or((u32::MAX, Gpu::MAX_VGPRS));
    [sgprs.min(most_sgprs), gpu.max_vgprs(wave_size, waves_per_simd).min(most_vgprs)]
}

pub fn limits_for(request: &Request, program: &Program) -> [u32; 2] {
    let [sgprs, vgprs] = limits(request, program.insts.len());
    let shared = Gpu::MAX_VGPRS - Program::SHARED_VGPRS.index();
    [sgprs, vgprs - u32::from(program.has_shared_vgprs) * shared]
}

/// A number of waves on each SIMD, and the most registers that allow it.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub waves: u32,
    pub registers: [u32; 2],
}

impl Allowance {
    pub fn with(request: &Request, limits: [u32; 2], used: [u32; 2]) -> Allowance {
        let (gpu, wave_size) = (request.target.gpu, request.target.wave_size);
        let [sgprs, vgprs] = [0, 1].map(|file| used[file].min(limits[file]));
        let extra_sgprs = gpu.extra_sgprs(true, false);
        let lds_bytes_per_wave =
            gpu.lds_bytes_per_wave(wave_size, request.lds_bytes, request.workgroup_size);
        let usage = Usage { vgprs, sgprs: sgprs + extra_sgprs, lds_bytes_per_wave };
        let waves = gpu.waves_per_simd(wave_size, usage).max(1);
        let most = [gpu.max_sgprs(waves, extra_sgprs), gpu.max_vgprs(wave_size, waves)];
        Allowance { waves, registers: [0, 1].map(|file| most[file].min(limits[file])) }
    }

    /// The next step down, which has more VGPRs.
    pub fn lower(self, request: &Request, limits: [u32; 2]) -> Option<Allowance> {
        let [sgprs, vgprs] = self.registers;
        (vgprs < limits[1]).then(|| Allowance::with(request, limits, [sgprs, vgprs + 1]))
    }
}
