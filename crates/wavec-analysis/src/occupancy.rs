//! What limits a shader's occupancy, and what it takes to gain a wave.

use serde::Serialize;
use wavec::{Gpu, Pipeline, Shader, Stage};
use wavec_isa::Usage;

use crate::Analysis;

/// The waves of a shader that one SIMD holds.
#[derive(Serialize)]
pub struct Occupancy {
    pub waves: u32,
    /// The hardware's limit.
    pub most_waves: u32,
    /// All of them must shrink to gain a wave.
    pub limits: Vec<Limit>,
    /// The most VGPRs for each occupancy that they can give, the fewest first.
    pub vgpr_steps: Vec<(u32, u32)>,
}

/// A resource that allows no more waves.
#[derive(Serialize)]
pub struct Limit {
    /// `VGPRs`, `SGPRs` or `bytes of LDS`.
    pub resource: &'static str,
    /// How many of them to shed, and the waves that this resource then allows.
    pub next: Option<(u32, u32)>,
}

impl Occupancy {
    pub fn new(pipeline: &Pipeline, shader: &Shader, analysis: &Analysis) -> Self {
        let (gpu, size, cost) = (pipeline.gpu, analysis.target.wave_size, &shader.statistics);
        let (waves, most_waves) = (cost.waves_per_simd, gpu.max_waves_per_simd());
        let fit = |vgprs, sgprs, lds_bytes_per_wave| {
            gpu.waves_per_simd(size, Usage { vgprs, sgprs, lds_bytes_per_wave })
        };
        let by_vgprs = |vgprs| fit(vgprs, 0, 0);
        let by_sgprs = |sgprs| fit(0, sgprs, 0);
        let invocations = pipeline.reflection.workgroup_size.map(|size| size.iter().product());
        let invocations = invocations.filter(|_| shader.stages == [Stage::Compute]);
        let by_lds =
            |bytes| fit(0, 0, gpu.lds_bytes_per_wave(size, bytes, invocations.unwrap_or(0)));

        let next = |used: u32, allocated: u32, allows: &dyn Fn(u32) -> u32| {
            let enough = (1..allocated).rev().find(|&amount| allows(amount) > waves)?;
            Some((used.saturating_sub(enough).max(1), allows(enough)))
        };
        let mut limits = Vec::new();
        if by_vgprs(cost.vgprs) == waves {
            let next = next(analysis.vgprs.used, cost.vgprs, &by_vgprs);
            limits.push(Limit { resource: "VGPRs", next });
        }
        if by_sgprs(cost.sgprs) == waves {
            let used = analysis.sgprs.used + gpu.extra_sgprs(true, cost.scratch_bytes != 0);
            limits.push(Limit { resource: "SGPRs", next: next(used, cost.sgprs, &by_sgprs) });
        }
        if limits.is_empty() || invocations.is_some() && by_lds(cost.lds_bytes) == waves {
            let next = invocations.and_then(|_| next(cost.lds_bytes, cost.lds_bytes, &by_lds));
            limits.push(Limit { resource: "bytes of LDS", next });
        }
        limits.retain(|_| waves < most_waves);

        let steps =
            (1..=Gpu::MAX_VGPRS).filter(|&n| n == Gpu::MAX_VGPRS || by_vgprs(n + 1) < by_vgprs(n));
        let vgpr_steps = steps.map(|vgprs| (vgprs, by_vgprs(vgprs))).collect();
        Self { waves, most_waves, limits, vgpr_steps }
    }

    /// A sentence on the limits, without its full stop.
    pub fn advice(&self) -> String {
        if self.limits.is_empty() {
            return "the hardware holds no more".into();
        }
        let names: Vec<_> = self.limits.iter().map(|limit| limit.resource).collect();
        let limited = format!("limited by {}", names.join(" and ").replace("bytes of ", ""));
        let steps: Option<Vec<_>> = self.limits.iter().map(|limit| limit.next).collect();
        let Some(steps) = steps else { return limited };
        let shed = steps.iter().zip(names).map(|(step, name)| format!("{} {name}", step.0));
        let waves = steps.iter().map(|step| step.1).min().unwrap_or(self.waves);
        format!("{limited}: shed {} to reach {waves}", shed.collect::<Vec<_>>().join(" and "))
    }
}
