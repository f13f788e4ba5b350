//! Which values may differ between the active lanes of a wave, and where lanes part ways.
//!
//! Needs closed loops: a value that is uniform inside a divergent loop reaches later code through a
//! phi, and that phi is divergent. A loop is visited again until its facts stop changing.

use crate::op::Variation;
use crate::{
    Argument, Class, Flags, Function, Inst, Op, Reduction, Scan, SystemValue, SystemValueKind,
    Value,
};

impl Inst {
    /// Whether the result differs between lanes; `None` if that is so when an operand's does.
    #[inline(always)]
    pub(crate) fn is_per_lane(&self) -> Option<bool> {
        Some(match self.op.variation() {
            Variation::Operands => return self.flags.contains(Flags::NEEDS_QUADS).then_some(true),
            Variation::Uniform => false,
            Variation::PerLane => true,
            Variation::OfArgument => Argument::from(self.imm).per_lane,
            Variation::OfReduction => {
                let reduction = Reduction::from(self.imm);
                reduction.scan != Scan::Total || reduction.cluster != 0
            }
            Variation::OfSystemValue => !is_uniform(SystemValue::from(self.imm).kind),
        })
    }
}

/// A loop may need a visit for each of its phis. Once the visits add up to the function's length
/// this many times, a loop that needs another has all its phis taken for divergent.
const MAX_REVISITS: usize = 64;

#[derive(Default)]
pub struct Divergence {
    /// For a value: it is divergent. For `if`: its condition is. For `break`: only some lanes of
    /// the target may take it. For `block` and `loop`: one of its breaks is divergent.
    divergent: Vec<bool>,
    /// Each open construct, and whether anything that a loop's next visit depends on has changed.
    open: Vec<(Value, bool)>,
    /// The instructions that have been visited again.
    revisited: usize,
}

impl Divergence {
    #[inline]
    pub fn is_divergent(&self, value: Value) -> bool {
        self.divergent[value.index()]
    }

    pub fn compute(&mut self, function: &Function) {
        self.divergent.clone_from(&function.divergent);
        if !self.divergent.is_empty() {
            return;
        }
        self.divergent.resize(function.insts.len() + 1, false);
        self.open.clear();
        self.revisited = 0;
        let mut at = Value(0);
        while at < function.end() {
            at = self.follow_operands(function, at);
            if at < function.end() {
                at = self.visit(function, at);
            }
        }
    }

    /// Visits a run of arithmetic, and returns the place after it.
    #[inline]
    fn follow_operands(&mut self, function: &Function, from: Value) -> Value {
        let spare = function.insts.len();
        let divergent = &mut self.divergent[..=spare];
        for at in from.index()..spare {
            let inst = &function.insts[at];
            if !inst.op.is_arithmetic() {
                // On a loop's later visits, most that is left is settled.
                if divergent[at] && (inst.op == Op::Phi || inst.op.class() != Class::Structure) {
                    continue;
                }
                return Value(at as u32);
            }
            let [a, b, c] = inst.slots(spare);
            divergent[at] |= divergent[a] | divergent[b] | divergent[c];
        }
        function.end()
    }

    /// Returns the next place to visit.
    #[inline]
    fn visit(&mut self, function: &Function, at: Value) -> Value {
        let inst = &function[at];
        let any_operand = if inst.op.arity().is_some() {
            let [a, b, c] = inst.slots(function.insts.len());
            self.divergent[a] | self.divergent[b] | self.divergent[c]
        } else {
            function.args(at).iter().any(|&operand| self.is_divergent(operand))
        };
        let divergent = match inst.op {
            Op::Loop if inst.flags.contains(Flags::NON_UNIFORM) => {
                self.open.push((at, false));
                function.phis_after(at).for_each(|phi| self.divergent[phi.index()] = true);
                true
            }
            Op::If | Op::Block | Op::Loop => {
                self.open.push((at, false));
                any_operand
            }
            Op::Break => self.visit_break(function, at, any_operand),
            Op::EndIf | Op::EndBlock | Op::EndLoop => return self.visit_end(function, at),
            Op::Shuffle => inst.args[..2].iter().all(|&operand| self.is_divergent(operand)),
            _ => inst.is_per_lane().unwrap_or(any_operand),
        };
        self.divergent[at.index()] |= divergent;
        at.next()
    }

    /// A break is uniform only if every lane that is still inside its target takes it.
    fn visit_break(&mut self, function: &Function, at: Value, divergent_condition: bool) -> bool {
        let target = function.start_of(at);
        let depth = self.open.partition_point(|&(start, _)| start < target);
        let lanes_wait_inside =
            self.open[depth + 1..].iter().any(|&(start, _)| self.is_divergent(start));
        let divergent = divergent_condition || lanes_wait_inside;
        if divergent && !std::mem::replace(&mut self.divergent[target.index()], true) {
            // In a loop, breaks that were seen earlier may now pass waiting lanes.
            self.open[depth].1 = true;
        }
        divergent
    }

    fn visit_end(&mut self, function: &Function, end: Value) -> Value {
        let Some((start, mut changed)) = self.open.pop() else { return end.next() };
        if function[end].op == Op::EndLoop {
            for phi in function.phis_after(start) {
                if !self.is_divergent(phi) && self.is_divergent(function.args(phi)[1]) {
                    self.divergent[phi.index()] = true;
                    changed = true;
                }
            }
            if changed {
                self.revisited += end.index() - start.index();
                if self.revisited > MAX_REVISITS * function.insts.len() {
                    function.phis_after(start).for_each(|phi| self.divergent[phi.index()] = true);
                }
                return start;
            }
        }
        if self.is_divergent(start) {
            for phi in function.phis_after(end) {
                self.divergent[phi.index()] = true;
            }
        }
        end.next()
    }
}

fn is_uniform(kind: SystemValueKind) -> bool {
    use SystemValueKind::*;
    matches!(
        kind,
        WorkgroupId
            | NumWorkgroups
            | SubgroupId
            | NumSubgroups
            | SubgroupSize
            | BaseVertex
            | BaseInstance
            | DrawIndex
            | ViewIndex
            | RayLaunch
    )
}
