//! The verdict on a whole run.

use std::fmt;

use super::judge::{Status, Verdict};

pub struct Summary<'a> {
    pub verdicts: &'a [Verdict],
    /// The percentage of the pipelines that must agree.
    pub required: f64,
}

impl Summary<'_> {
    pub fn holds(&self) -> bool {
        self.count(Status::Differ) + self.count(Status::Error) == 0 && self.has_enough_agreeing()
    }

    fn has_enough_agreeing(&self) -> bool {
        self.count(Status::Agree) > 0 && self.agreeing_percent() >= self.required
    }

    fn agreeing_percent(&self) -> f64 {
        100.0 * self.count(Status::Agree) as f64 / self.verdicts.len() as f64
    }

    fn with(&self, status: Status) -> impl Iterator<Item = &Verdict> {
        self.verdicts.iter().filter(move |verdict| verdict.status == status)
    }

    fn count(&self, status: Status) -> usize {
        self.with(status).count()
    }

    fn mean_ratio(&self, pair: fn(&Verdict) -> [u64; 2]) -> f64 {
        let logs = self.with(Status::Agree).map(pair).map(|[a, b]| (a as f64 / b as f64).ln());
        (logs.sum::<f64>() / self.count(Status::Agree) as f64).exp()
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} pipelines: {} agree ({:.1}%), {} differ, {} inconclusive, {} errors",
            self.verdicts.len(),
            self.count(Status::Agree),
            self.agreeing_percent(),
            self.count(Status::Differ),
            self.count(Status::Inconclusive),
            self.count(Status::Error),
        )?;
        let mut coverage: Vec<f64> = self.with(Status::Agree).map(|it| it.coverage).collect();
        coverage.sort_by(f64::total_cmp);
        let Some(median) = coverage.get(coverage.len() / 2) else {
            return write!(f, "\nat least one must agree");
        };
        write!(
            f,
            "\nwhere they agree: median coverage {:.0}%, {} with masked elements; \
             ours / theirs: executed {:.3}, cycles {:.3}",
            100.0 * median,
            self.with(Status::Agree).filter(|verdict| verdict.masked > 0).count(),
            self.mean_ratio(|verdict| verdict.executed),
            self.mean_ratio(|verdict| verdict.cycles),
        )?;
        if !self.has_enough_agreeing() {
            write!(f, "\nat least {}% must agree", self.required)?;
        }
        Ok(())
    }
}
