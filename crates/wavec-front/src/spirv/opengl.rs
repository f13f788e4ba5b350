//! OpenGL's link step. Its shaders need not number what they declare, so the stages of a program
//! are matched by name before any of them is translated.
//!
//! [`Reader::declarations`](super::Reader::declarations) lists a module's variables, [`link`] gives
//! each a place, and the translation follows the module's [`Placement`].

mod declared;
mod homes;
mod program;
mod uniforms;
mod varyings;

pub use declared::Declarations;
pub use program::{Attribute, Block, NumberType, Program, ScalarType, Texture, Uniform};

use super::words::Id;
use std::collections::BTreeMap;

/// Why the stages do not form a program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct LinkError {
    /// The index of the module at fault.
    pub module: usize,
    pub cause: String,
}

/// Where one module's variables go. An input or output without a place keeps its decorations.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    places: BTreeMap<Id, Place>,
    /// Colour outputs that are clamped to the range from 0 to 1.
    saturated: Vec<Id>,
    broadcasts_color: bool,
    /// The function `gl_ShadowResult`.
    shadow_result: Option<Id>,
}

#[derive(Clone, Debug)]
pub(super) enum Place {
    /// An input that nothing reads, or an output that no other stage does.
    Unused,
    Location(u32),
    /// Its scalars follow each other from this component on, counted through all locations.
    Packed(u32),
    /// In the default block, with the first slot of each sampler or image member.
    Loose {
        offset: u32,
        slots: Vec<u32>,
    },
    /// The first slot of a block or an array of blocks.
    Block(u32),
}

/// Links the stages of one program, given in any order. The placements are in the same order.
pub fn link(modules: &[Declarations]) -> Result<(Program, Vec<Placement>), LinkError> {
    let mut order: Vec<usize> = (0..modules.len()).collect();
    order.sort_by_key(|&index| modules[index].stage);
    let mut linker = Linker {
        modules,
        placements: modules
            .iter()
            .map(|module| Placement { shadow_result: module.shadow_result, ..Placement::default() })
            .collect(),
        program: Program::default(),
    };
    linker.link_varyings(&order)?;
    linker.link_uniforms(&order)?;
    Ok((linker.program, linker.placements))
}

struct Linker<'a> {
    modules: &'a [Declarations],
    placements: Vec<Placement>,
    program: Program,
}

/// A variable, with the index of its module.
type Entry<'a> = (usize, &'a declared::Variable);

impl<'a> Linker<'a> {
    fn variables(
        &self,
        module: usize,
        class: spirv::StorageClass,
    ) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let variables = self.modules[module].variables.iter();
        variables.filter(move |variable| variable.class == class).map(move |found| (module, found))
    }

    fn place(&mut self, (module, variable): Entry<'_>, place: Place) {
        self.placements[module].places.insert(variable.id, place);
    }
}

fn refuse((module, variable): Entry<'_>, fault: &str) -> LinkError {
    LinkError { module, cause: format!("`{}` {fault}", variable.link_name()) }
}

/// Which units of a numbered space are taken.
#[derive(Clone, Default)]
struct Space(Vec<bool>);

impl Space {
    fn is_free(&self, first: u32, count: u32) -> bool {
        !self.0.iter().skip(first as usize).take(count as usize).any(|&taken| taken)
    }

    /// The part past [`Self::LIMIT`] is not recorded: whoever uses the space refuses it.
    fn take(&mut self, first: u32, count: u32) {
        let [first, end] = [first, first.saturating_add(count)].map(|at| at.min(Self::LIMIT));
        self.0.resize(self.0.len().max(end as usize), false);
        self.0[first as usize..end as usize].fill(true);
    }

    /// Takes the first free run of `count` units.
    fn allocate(&mut self, count: u32) -> u32 {
        let first = (0..Self::LIMIT).find(|&first| self.is_free(first, count));
        let first = first.unwrap_or(Self::LIMIT);
        self.take(first, count);
        first
    }

    const LIMIT: u32 = 1024;
}
