//! The budgets of `wavec stats`.

use wavec::Statistics;

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Budgets; one that a shader misses gives exit status 1")]
pub struct Budget {
    /// The most VGPRs that a shader may have allocated
    #[arg(long, value_name = "N")]
    max_vgprs: Option<u32>,
    /// The fewest waves per SIMD
    #[arg(long, value_name = "N")]
    min_waves: Option<u32>,
    /// The most instructions
    #[arg(long, value_name = "N")]
    max_instructions: Option<u32>,
    /// No VGPR or SGPR may be spilled
    #[arg(long)]
    no_spills: bool,
}

impl Budget {
    /// What a shader misses.
    pub fn misses(&self, cost: &Statistics) -> impl Iterator<Item = String> {
        let Statistics {
            vgprs, instructions, waves_per_simd, spilled_vgprs, spilled_sgprs, ..
        } = *cost;
        let misses = [
            (self.max_vgprs.filter(|&most| vgprs > most))
                .map(|most| format!("{vgprs} VGPRs, over the budget of {most}")),
            (self.min_waves.filter(|&least| waves_per_simd < least))
                .map(|least| format!("{waves_per_simd} waves per SIMD, under the budget of {least}")),
            (self.max_instructions.filter(|&most| instructions > most))
                .map(|most| format!("{instructions} instructions, over the budget of {most}")),
            (self.no_spills && spilled_vgprs + spilled_sgprs > 0).then(|| {
                format!("spills {spilled_vgprs} VGPRs and {spilled_sgprs} SGPRs, and the budget allows none")
            }),
        ];
        misses.into_iter().flatten()
    }
}
