//! A profile of the simulator, by source line.

use std::collections::{BTreeMap, BTreeSet};

use wavec::{Shader, SourceLine};
use wavec_sim::{Cost, Profile};

#[derive(Default)]
pub struct LineCosts {
    pub total: Cost,
    /// Of each line's own instructions, which add up to the total.
    pub lines: BTreeMap<Option<SourceLine>, Cost>,
    /// For each line that calls functions, of all that those execute.
    pub calls: BTreeMap<SourceLine, Cost>,
}

impl LineCosts {
    pub fn new(shader: &Shader, profile: &Profile) -> Self {
        let (map, mut costs) = (&shader.source_map, Self::default());
        for (&offset, &cost) in &profile.instructions {
            let origin = map.origin_at(offset);
            costs.total += cost;
            *costs.lines.entry(origin.line).or_default() += cost;
            // One line may hold several of the functions.
            for line in BTreeSet::from_iter(map.chain(origin.call).filter_map(|call| call.line)) {
                *costs.calls.entry(line).or_default() += cost;
            }
        }
        costs
    }
}
