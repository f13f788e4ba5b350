//! Variables, which become SSA values and phis as control flow is built.

use super::{Builder, STEPS_PER_INSTRUCTION};
use crate::{Type, Value, limits};
use std::ops::Range;

/// A variable. It ends with the construct, or the arm of an `if`, in which it was declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Var(pub u32);

#[derive(Clone, Copy)]
struct State {
    value: Value,
    /// One more than the index of its latest entry in the undo log; 0 if it has none.
    logged: u32,
}

/// The state of all variables at the start of a construct.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    count: u32,
    log: u32,
}

/// The variables that changed on one way to the end of a construct.
pub(super) type Edge = Range<u32>;

#[derive(Default)]
pub(super) struct Variables {
    states: Vec<State>,
    log: Vec<(Var, State)>,
    changes: Vec<(Var, Value)>,
    /// By variable: one more than its row in a merge's table; 0 outside a merge.
    rows: Vec<u32>,
    /// The variables of the last merge, and for each its value on every edge.
    pub(super) merged: Vec<Var>,
    pub(super) table: Vec<Value>,
}

impl Variables {
    pub(super) fn clear(&mut self) {
        self.states.clear();
        self.log.clear();
        self.changes.clear();
    }

    pub(super) fn mark(&self) -> Mark {
        Mark { count: self.states.len() as u32, log: self.log.len() as u32 }
    }

    /// Records what has changed since `mark`.
    pub(super) fn edge(&mut self, mark: Mark, steps: &mut usize) -> Edge {
        *steps += self.log.len() - mark.log as usize;
        let start = self.changes.len() as u32;
        for &(var, old) in &self.log[mark.log as usize..] {
            // Only a variable's first entry since the mark counts.
            if var.0 < mark.count && old.logged <= mark.log {
                self.changes.push((var, self.states[var.0 as usize].value));
            }
        }
        start..self.changes.len() as u32
    }

    pub(super) fn roll_back(&mut self, mark: Mark) {
        for (var, old) in self.log.drain(mark.log as usize..).rev() {
            self.states[var.0 as usize] = old;
        }
        self.states.truncate(mark.count as usize);
    }

    /// Fills `merged` and `table`. The variables must have been rolled back.
    pub(super) fn merge(&mut self, edges: &[Edge], steps: &mut usize) {
        self.merged.clear();
        self.table.clear();
        if self.rows.len() < self.states.len() {
            self.rows.resize(self.states.len(), 0);
        }
        for (column, edge) in edges.iter().enumerate() {
            for &(var, value) in &self.changes[edge.start as usize..edge.end as usize] {
                let row = &mut self.rows[var.0 as usize];
                if *row == 0 {
                    *steps += edges.len();
                    if *steps / STEPS_PER_INSTRUCTION > limits::INSTRUCTIONS {
                        // The builder is full, and the table could take gigabytes.
                        break;
                    }
                    self.merged.push(var);
                    *row = self.merged.len() as u32;
                    let before = self.states[var.0 as usize].value;
                    self.table.extend(std::iter::repeat_n(before, edges.len()));
                }
                self.table[(*row as usize - 1) * edges.len() + column] = value;
            }
        }
        for var in &self.merged {
            self.rows[var.0 as usize] = 0;
        }
    }
}

impl Builder {
    /// A new variable that holds `undef`. Variables declared in a row have consecutive numbers.
    pub fn declare(&mut self, ty: Type) -> Var {
        let undef = self.undef(ty);
        self.declare_with(undef)
    }

    #[inline]
    pub fn declare_with(&mut self, value: Value) -> Var {
        self.variables.states.push(State { value, logged: 0 });
        Var(self.variables.states.len() as u32 - 1)
    }

    /// The variable that the next declaration gives; those from it on have ended.
    #[inline]
    pub fn next_variable(&self) -> Var {
        Var(self.variables.states.len() as u32)
    }

    #[inline]
    pub fn get(&self, var: Var) -> Value {
        self.variables.states[var.0 as usize].value
    }

    /// Inside a loop, the next iteration sees the new value only if the loop carries `var`.
    #[inline]
    pub fn set(&mut self, var: Var, value: Value) {
        if self.unreachable {
            return;
        }
        debug_assert_eq!(self.ty(self.get(var)), self.ty(value));
        let mark = self.frames.last().map(|frame| frame.mark).unwrap_or_default();
        let Variables { states, log, .. } = &mut self.variables;
        let state = &mut states[var.0 as usize];
        if var.0 < mark.count && state.logged <= mark.log {
            log.push((var, *state));
            state.logged = log.len() as u32;
        }
        state.value = value;
    }
}
