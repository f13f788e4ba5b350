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
    /// For each line that a branch leads to, one more than its index in `entries`.
    entry_of: Vec<u32>,
    entries: Vec<S>,
    state: S,
}

impl<S: State> Flow<S> {
    /// Calls `step` on each line, the last time with all that may come before it.
    #[inline]
    pub fn run(&mut self, lines: &mut [Line], mut step: impl FnMut(&mut S, &mut Line)) {
        self.entry_of.clear();
        let mut count = 0;
        self.entry_of.extend(lines.iter().map(|line| {
            count += u32::from(line.is_target);
            count
        }));
        self.entries.resize_with(self.entries.len().max(count as usize), S::default);
        self.entries[..count as usize].iter_mut().chain([&mut self.state]).for_each(S::reset);
        let mut at = 0;
        while let Some(line) = lines.get_mut(at) {
            if line.is_target {
                let entry = &mut self.entries[self.entry_of[at] as usize - 1];
                entry.absorb(&self.state);
                self.state.absorb(entry);
            }
            at += 1;
            if line.role == Role::Removed {
                continue;
            }
            step(&mut self.state, line);
            let goes_back = line.target().filter(|&to| {
                self.entries[self.entry_of[to] as usize - 1].absorb(&self.state) && to < at
            });
            at = goes_back.unwrap_or(at);
            if goes_back.is_some() || matches!(line.inst.op, Op::s_branch | Op::s_endpgm) {
                self.state.reset();
            }
        }
    }
}
