//! `--compare radv`: another compiler's figures beside wavec's.

use std::collections::HashSet;

use anyhow::Result;
use wavec::{Options, Pipeline};
use wavec_radv::{Figures, Radv};

use crate::declarations::Declarations;
use crate::load::Shaders;
use crate::output::{note, one_line};

#[derive(Clone, Copy, clap::Args)]
pub struct CompareArgs {
    /// Also give the figures of this compiler, for the same shaders and state
    #[arg(long, value_enum, ignore_case = true, value_name = "COMPILER")]
    compare: Option<Peer>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Peer {
    /// Mesa's Vulkan driver, which must be installed; it needs no GPU
    Radv,
}

/// `None` if none was asked for.
pub type PeerFigures = Option<Result<Figures, String>>;

impl CompareArgs {
    pub fn is_on(self) -> bool {
        self.compare.is_some()
    }

    pub fn check(self, targets: &[Options]) -> Result<()> {
        if self.is_on() { Radv::check(targets) } else { Ok(()) }
    }

    /// `ours` is what wavec made of `shaders`.
    pub fn figures(
        self,
        radv: &mut Radv,
        shaders: &Shaders,
        ours: &Pipeline,
        options: &Options,
    ) -> PeerFigures {
        self.compare?;
        let declared = Vec::from_iter(
            shaders.modules.iter().map(|it| Declarations::new(&it.words).entry_points),
        );
        let mut inputs = shaders.inputs();
        // Vulkan must be told what wavec finds by itself.
        for (input, entry_points) in inputs.iter_mut().zip(&declared) {
            let found = entry_points.iter().find(|(stage, name)| {
                input.stage.is_none_or(|own| own == *stage)
                    && input.entry_point.is_none_or(|own| own == name)
            });
            (input.stage, input.entry_point) = found.map(|it| (it.0, it.1.as_str())).unzip();
        }
        Some(radv.compile(&inputs, ours, options).map_err(|error| format!("{error:#}")))
    }
}

/// Says where RADV gave no figures, which does not fail the command.
#[derive(Default)]
pub struct Warnings {
    causes: HashSet<String>,
}

impl Warnings {
    /// Each cause is given for its first pipeline.
    pub fn note(&mut self, pipeline: &str, figures: &PeerFigures) {
        if let Some(Err(cause)) = figures
            && self.causes.insert(cause.clone())
        {
            note(&one_line(&format!("warning: {pipeline}: no figures from RADV: {cause}")));
        }
    }
}
