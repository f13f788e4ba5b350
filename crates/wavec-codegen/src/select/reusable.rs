//! What earlier instructions have left that the next one may use, and the events that end it.

use crate::mir::{Arg, Temp};
use smallvec::SmallVec;
use wavec_ir::Value;

/// As many as a matrix has. All but the latest few are given up when they lie unused.
const COPIES: usize = 16;
const LASTING_COPIES: usize = 4;
const COPY_LIFE: usize = 48;

/// Values, their copies, and where each was last used; the latest comes last.
#[derive(Default)]
pub(super) struct RecentCopies(SmallVec<[(Arg, Temp, usize); COPIES]>);

impl RecentCopies {
    fn clear(&mut self) {
        self.0.clear();
    }

    pub fn find(&self, original: Arg, place: usize) -> Option<Temp> {
        let (age, &(_, temp, used)) =
            self.0.iter().rev().enumerate().find(|(_, copy)| copy.0 == original)?;
        (age < LASTING_COPIES || place - used <= COPY_LIFE).then_some(temp)
    }

    pub fn note(&mut self, original: Arg, temp: Temp, place: usize) {
        let same = self.0.iter().position(|copy| copy.0 == original);
        if let Some(dropped) = same.or((self.0.len() == COPIES).then_some(0)) {
            self.0.remove(dropped);
        }
        self.0.push((original, temp, place));
    }
}

#[derive(Default)]
pub(super) struct Reusable {
    /// Copies of scalars in VGPRs.
    pub vector_copies: RecentCopies,
    /// Copies of literals in SGPRs, for instructions that can hold none.
    pub held_literals: RecentCopies,
    /// Copies of a value's first lane in each quad, which both coarse derivatives subtract.
    pub quad_origins: RecentCopies,
    /// The condition that SCC holds, and whether it is inverted.
    scc: Option<(Value, bool)>,
    /// The index of the last IR instruction after which the active lanes changed.
    lanes_changed_at: u32,
}

impl Reusable {
    pub fn start_block(&mut self) {
        self.scc = None;
        self.write_exec();
        self.held_literals.clear();
    }

    /// A copy in a VGPR was made only for the lanes that were active.
    pub fn write_exec(&mut self) {
        self.vector_copies.clear();
        self.quad_origins.clear();
    }

    pub fn change_lanes_after(&mut self, at: Value) {
        self.lanes_changed_at = at.0;
    }

    /// Whether the lanes that computed `value` are those that are active now.
    #[inline]
    pub fn has_same_lanes(&self, value: Value) -> bool {
        value.0 > self.lanes_changed_at
    }

    #[inline]
    pub fn clobber_scc(&mut self) {
        self.scc = None;
    }

    pub fn set_scc(&mut self, condition: Value, inverted: bool) {
        self.scc = Some((condition, inverted));
    }

    /// If SCC holds `condition`: whether inverted.
    pub fn scc_of(&self, condition: Value) -> Option<bool> {
        self.scc.filter(|&(held, _)| held == condition).map(|(_, inverted)| inverted)
    }
}
