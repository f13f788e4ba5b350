//! Forward data flow over the final code. A loop is visited again until its entry state is stable.

use super::line::{Line, Role};
use wavec_isa::Op;

pub trait State: Default {
    /// Becomes the state in which nothing has happened.
    fn reset(&mut self);

    /// Makes this state cover `other` too. Returns whether that changed it.
    fn absorb(&mut self, other: &Self) -> bool;
}

#[derive(Default)]
pub struct Flow<S> {
    /// The lines that branches lead to, and the state at each.
    targets: Vec<usize>,
    entries: Vec<S>,
    state: S,
}

impl<S: State> Flow<S> {
    /// Calls `step` on each line, the last time with all that may come before it.
    #[inline]
    pub fn run(&mut self, lines: &mut [Line], mut step: impl FnMut(&mut S, &mut Line)) {
        self.targets.clear();
        self.targets.extend((0..lines.len()).filter(|&at| lines[at].is_target));
        let count = self.targets.len();
        self.entries.resize_with(self.entries.len().max(count), S::default);
        self.entries[..count].iter_mut().chain([&mut self.state]).for_each(S::reset);
        let entry_of = |line: usize| self.targets.partition_point(|&target| target < line);
        let mut at = 0;
        while let Some(line) = lines.get_mut(at) {
            if line.is_target {
                let entry = &mut self.entries[entry_of(at)];
                entry.absorb(&self.state);
                self.state.absorb(entry);
            }
            at += 1;
            if line.role == Role::Removed {
                continue;
            }
            step(&mut self.state, line);
            if line.is_plain {
                continue;
            }
            let goes_back = line
                .target()
                .filter(|&to| self.entries[entry_of(to)].absorb(&self.state) && to < at);
            at = goes_back.unwrap_or(at);
            if goes_back.is_some() || matches!(line.inst.op, Op::s_branch | Op::s_endpgm) {
                self.state.reset();
            }
        }
    }
}
