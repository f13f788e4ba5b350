//! The sums behind `--time-passes`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use wavec::Pass;

use crate::output;

#[derive(Default)]
pub struct PassTimes(BTreeMap<&'static str, Duration>);

impl PassTimes {
    pub fn add(&mut self, passes: &[Pass]) {
        for pass in passes {
            *self.0.entry(pass.name).or_default() += pass.time;
        }
    }

    pub fn print(self) {
        let total: Duration = self.0.values().sum();
        let mut passes = Vec::from_iter(self.0);
        passes.sort_by_key(|&(_, time)| Reverse(time));
        passes.extend((!passes.is_empty()).then_some(("total", total)));
        for (name, time) in passes {
            let share = 100.0 * time.div_duration_f64(total);
            output::note(&format!("{:12.1} us {share:5.1}%  {name}", time.as_secs_f64() * 1e6));
        }
    }
}
