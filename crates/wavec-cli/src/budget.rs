//! The budgets of `wavec stats` and `wavec vulkan`.

use anyhow::anyhow;
use wavec::{Pipeline, Statistics};

use crate::case::Errors;
use crate::output::one_line;

#[derive(clap::Args, Clone, Copy, Debug, Default, PartialEq)]
#[command(next_help_heading = "Budgets; one that a shader misses gives exit status 1")]
pub struct Budget {
    /// The most VGPRs that a shader may have allocated
    #[arg(long, value_name = "N")]
    pub max_vgprs: Option<u32>,
    /// The fewest waves per SIMD
    #[arg(long, value_name = "N")]
    pub min_waves: Option<u32>,
    /// The most instructions
    #[arg(long, value_name = "N")]
    pub max_instructions: Option<u32>,
    /// The most bytes of scratch memory for each wave
    #[arg(long, value_name = "BYTES")]
    pub max_scratch: Option<u32>,
    /// No VGPR or SGPR may be spilled
    #[arg(long)]
    pub no_spills: bool,
}

impl Budget {
    /// This, and of `other` what this leaves open.
    pub fn over(self, other: Self) -> Self {
        Self {
            max_vgprs: self.max_vgprs.or(other.max_vgprs),
            min_waves: self.min_waves.or(other.min_waves),
            max_instructions: self.max_instructions.or(other.max_instructions),
            max_scratch: self.max_scratch.or(other.max_scratch),
            no_spills: self.no_spills || other.no_spills,
        }
    }

    /// Reports what the shaders of a pipeline miss.
    pub fn check(&self, name: &str, pipeline: &Pipeline, errors: &mut Errors) {
        let (name, gpu) = (one_line(name), pipeline.gpu);
        for shader in &pipeline.shaders {
            for miss in self.misses(&shader.statistics) {
                errors.report(None, &anyhow!("{name}: {} for {gpu}: {miss}", shader.name()));
            }
        }
    }

    fn misses(&self, cost: &Statistics) -> impl Iterator<Item = String> {
        let Statistics {
            vgprs,
            instructions,
            waves_per_simd,
            spilled_vgprs,
            spilled_sgprs,
            scratch_bytes,
            ..
        } = *cost;
        let misses = [
            (self.max_vgprs.filter(|&most| vgprs > most))
                .map(|most| format!("{vgprs} VGPRs, over the budget of {most}")),
            (self.min_waves.filter(|&least| waves_per_simd < least))
                .map(|least| format!("{waves_per_simd} waves per SIMD, under the budget of {least}")),
            (self.max_instructions.filter(|&most| instructions > most))
                .map(|most| format!("{instructions} instructions, over the budget of {most}")),
            (self.max_scratch.filter(|&most| scratch_bytes > most))
                .map(|most| format!("{scratch_bytes} bytes of scratch, over the budget of {most}")),
            (self.no_spills && spilled_vgprs + spilled_sgprs > 0).then(|| {
                format!("spills {spilled_vgprs} VGPRs and {spilled_sgprs} SGPRs, and the budget allows none")
            }),
        ];
        misses.into_iter().flatten()
    }
}
