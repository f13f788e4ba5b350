//! Structured control flow. Constructs that turn out to be needless vanish as they are closed.

use super::Builder;
use super::variables::{Edge, Mark, Var};
use crate::{Flags, Inst, Op, Type, Value};
use smallvec::SmallVec;

const SEARCHED_CONSTRUCTS: usize = 16;

/// An open `block` or `loop`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(u32);

#[derive(Default)]
pub(super) struct Frame {
    /// `None` if the construct is unreachable, or is an `if` on a constant.
    start: Option<Value>,
    pub(super) mark: Mark,
    edges: SmallVec<[Edge; 2]>,
    /// The marker of an `if`'s second arm, or the first break to a block.
    middle: Option<Value>,
    /// For an `if` without a marker: whether its second arm is reachable.
    takes_else: bool,
    carried: Vec<Var>,
    /// The earliest loop that one of the edges leaves.
    left_loop: Option<Value>,
    last_break: Option<Value>,
}

fn is_filler(inst: &Inst) -> bool {
    inst.op == Op::Nop || inst.is_constant()
}

impl Builder {
    /// How many constructs are open.
    pub fn depth(&self) -> usize {
        self.frames.len()
    }

    /// The marker of the innermost open loop.
    pub fn innermost_loop(&self) -> Option<Value> {
        let mut markers = self.frames.iter().filter_map(|frame| frame.start);
        markers.rfind(|&start| self.function[start].op == Op::Loop)
    }

    /// The conditions of the `if`s whose first arms are open.
    pub fn open_conditions(&self) -> impl Iterator<Item = Value> + '_ {
        let markers = self
            .frames
            .iter()
            .filter(|frame| frame.middle.is_none())
            .filter_map(|frame| frame.start);
        markers.filter_map(|start| self.unary(start, Op::If))
    }

    /// `hints` may hold `FLATTEN` or `KEEP`.
    pub fn begin_if(&mut self, condition: Value, hints: Flags) {
        let known = match self.function[condition] {
            inst if inst.is_constant() => Some(inst.imm != 0),
            _ if hints.contains(Flags::KEEP) => None,
            _ => self.decided_by_branch(condition),
        };
        if let Some(taken) = known {
            let takes_else = !taken && !self.unreachable;
            self.frames.push(Frame { mark: self.variables.mark(), takes_else, ..Frame::default() });
            self.unreachable |= !taken;
        } else {
            self.open(Inst::new(Op::If, Type::VOID, &[condition]).with_flags(hints));
        }
    }

    /// The truth of a condition that one of the nearest open `if`s has tested, or its opposite.
    fn decided_by_branch(&self, condition: Value) -> Option<bool> {
        self.frames.iter().rev().take(SEARCHED_CONSTRUCTS).find_map(|frame| {
            let (tested, holds) = (self.unary(frame.start?, Op::If)?, frame.middle.is_none());
            match tested == condition {
                true => Some(holds),
                false => self.are_opposite(tested, condition).then_some(!holds),
            }
        })
    }

    pub fn begin_else(&mut self) {
        let falls = self.close_arm();
        let Some(frame) = self.frames.last_mut() else { return };
        let Some(start) = frame.start else {
            self.unreachable = !frame.takes_else;
            frame.middle = Some(Value::NONE);
            return;
        };
        frame.middle = Some(self.function.end());
        self.hide_after(start);
        self.push_marker(Op::Else, start, 0, falls);
        self.unreachable = false;
    }

    pub fn end_if(&mut self) {
        if self.frames.last().is_some_and(|frame| frame.middle.is_none()) {
            self.begin_else();
        }
        let else_falls = self.close_arm();
        let Some(frame) = self.frames.pop() else { return };
        self.unreachable = frame.edges.is_empty();
        self.variables.merge(&frame.edges, &mut self.steps);
        let (Some(start), Some(middle)) = (frame.start, frame.middle) else {
            return self.assign_merged(&frame);
        };
        if (frame.edges.len() == 2 && self.flatten(start, middle))
            || self.make_conditional_break(&frame, start, middle)
        {
            return;
        }
        if self.function.falls_into(middle) {
            self.hide_after(start);
        }
        let end = self.push_marker(Op::EndIf, start, 0, else_falls);
        self.function.insts[start.index()].set_links(middle.0, end.0);
        self.assign_merged(&frame);
        // Only late, since guards are joined by their phis.
        if self.expands && frame.edges.len() == 2 {
            self.choose_instead_of_phis(start, end);
        }
    }

    /// A selection is cheaper than a phi of two constants, or of booleans from before the `if`.
    fn choose_instead_of_phis(&mut self, start: Value, end: Value) {
        let condition = self.function[start].args[0];
        for row in 0..self.variables.merged.len() {
            let var = self.variables.merged[row];
            let phi = self.get(var);
            let Some(&[taken, other]) = (phi > end).then(|| self.function.args(phi)) else {
                continue;
            };
            let is_at_hand = |value: Value| {
                self.function[value].op == Op::Const
                    || (value < start && self.ty(value) == Type::BOOL)
            };
            if is_at_hand(taken) && is_at_hand(other) {
                let chosen = self.select(condition, taken, other);
                self.set(var, chosen);
            }
        }
    }

    pub fn begin_block(&mut self) -> Label {
        self.open(Inst::new(Op::Block, Type::VOID, &[]))
    }

    pub fn end_block(&mut self) {
        let mut falls = self.close_arm();
        let Some(frame) = self.frames.pop() else { return };
        let Some(start) = frame.start else { return };
        self.unreachable = frame.edges.is_empty();
        // A last break that nothing follows is the fall-through.
        if let Some(last) = frame.last_break
            && !falls
            && self.function.constant(self.function[last].args[0]).is_some()
            && self.is_empty_between(last, self.function.end())
        {
            self.erase(last);
            falls = true;
        }
        let breaks = frame.edges.len() - usize::from(falls);
        if let Some(first_break) = frame.middle.filter(|_| breaks > 0) {
            self.hide_after(first_break.min(frame.left_loop.unwrap_or(Value::NONE)));
            self.close(Op::EndBlock, start, breaks, falls);
        } else {
            self.erase(start);
        }
        self.variables.merge(&frame.edges, &mut self.steps);
        self.assign_merged(&frame);
    }

    /// `carried` lists the variables whose new values the next iteration may read, each once.
    pub fn begin_loop(&mut self, carried: &[Var], hints: Flags) -> Label {
        let label = self.open(Inst::new(Op::Loop, Type::VOID, &[]).with_flags(hints));
        if !self.unreachable {
            for &var in carried {
                let phi = self.push_phi(&[self.get(var), self.function.end()]);
                self.set(var, phi);
            }
            self.frames[label.0 as usize].carried = carried.to_vec();
        }
        label
    }

    /// Goes round again from here. What follows is reached through the loop's breaks.
    pub fn end_loop(&mut self) {
        let Some(frame) = self.frames.pop() else { return };
        let Some(start) = frame.start else { return self.variables.roll_back(frame.mark) };
        if !self.unreachable {
            for (&var, phi) in frame.carried.iter().zip(start.0 + 1..) {
                self.function.args_mut(Value(phi))[1] = self.get(var);
            }
        }
        self.variables.roll_back(frame.mark);
        self.hide_after(start);
        self.close(Op::EndLoop, start, frame.edges.len(), !self.unreachable);
        self.unreachable = frame.edges.is_empty();
        self.variables.merge(&frame.edges, &mut self.steps);
        self.assign_merged(&frame);
    }

    pub fn break_to(&mut self, target: Label) {
        let always = self.bool(true);
        self.break_if(always, target);
    }

    pub fn break_if(&mut self, condition: Value, target: Label) {
        let inst = self.function[condition];
        if self.unreachable || (inst.is_constant() && inst.imm == 0) {
            return;
        }
        let crossed = &self.frames[target.0 as usize..];
        let left_loop = crossed
            .iter()
            .filter_map(|frame| frame.start)
            .find(|&start| self.function[start].op == Op::Loop);
        let frame = &mut self.frames[target.0 as usize];
        let Some(start) = frame.start else { return };
        let mut jump = Inst::new(Op::Break, Type::VOID, &[condition]);
        jump.set_links(start.0, frame.edges.len() as u32);
        frame.edges.push(self.variables.edge(frame.mark, &mut self.steps));
        frame.left_loop = frame.left_loop.or(left_loop);
        frame.middle.get_or_insert(self.function.end());
        frame.last_break = Some(self.function.end());
        self.push_boundary(jump);
        self.unreachable = inst.is_constant();
    }

    fn open(&mut self, marker: Inst) -> Label {
        let start = (!self.unreachable).then(|| self.push_boundary(marker));
        self.frames.push(Frame { start, mark: self.variables.mark(), ..Frame::default() });
        Label(self.frames.len() as u32 - 1)
    }

    /// Records the fall-through edge, if there is one, and restores the variables.
    fn close_arm(&mut self) -> bool {
        if let Some(frame) = self.frames.last_mut() {
            if !self.unreachable {
                frame.edges.push(self.variables.edge(frame.mark, &mut self.steps));
            }
            self.variables.roll_back(frame.mark);
        }
        !self.unreachable
    }

    fn close(&mut self, op: Op, start: Value, breaks: usize, falls: bool) {
        let end = self.push_marker(op, start, breaks, falls);
        self.function.insts[start.index()].set_links(0, end.0);
    }

    fn push_marker(&mut self, op: Op, start: Value, breaks: usize, falls: bool) -> Value {
        let mut marker = Inst::new(op, Type::VOID, &[]);
        marker.set_links(start.0, breaks as u32);
        marker.flags.set(Flags::DEAD_END, !falls);
        self.push_boundary(marker)
    }

    fn push_phi(&mut self, operands: &[Value]) -> Value {
        let mut phi = Inst::new(Op::Phi, self.ty(operands[0]), &[]);
        phi.args = self.function.pool_operands(operands);
        self.append(phi)
    }

    pub(super) fn erase(&mut self, value: Value) {
        let inst = &mut self.function.insts[value.index()];
        *inst = Inst { position: inst.position, ..Inst::new(Op::Nop, Type::VOID, &[]) };
    }

    /// Gives each merged variable its phi, or the one value that reaches it.
    fn assign_merged(&mut self, frame: &Frame) {
        let table = std::mem::take(&mut self.variables.table);
        for (row, operands) in table.chunks(frame.edges.len().max(1)).enumerate() {
            let value = self.sole_value(frame, operands).unwrap_or_else(|| {
                let phi = self.push_phi(operands);
                self.merge_facts(phi);
                phi
            });
            self.set(self.variables.merged[row], value);
        }
        self.variables.table = table;
    }

    fn sole_value(&self, frame: &Frame, operands: &[Value]) -> Option<Value> {
        let mut defined = operands.iter().filter(|&&value| self.function[value].op != Op::Undef);
        let Some(&first) = defined.next() else { return Some(operands[0]) };
        if defined.any(|&value| value != first) {
            return None;
        }
        let on_every_edge = operands.iter().all(|&value| value == first);
        let must_precede = if on_every_edge { frame.left_loop } else { frame.start };
        (self.function[first].is_constant() || must_precede.is_none_or(|place| first < place))
            .then_some(first)
    }

    /// Whether no code stands strictly between two places.
    fn is_empty_between(&self, after: Value, before: Value) -> bool {
        self.function.insts[after.index() + 1..before.index()].iter().all(is_filler)
    }

    /// Replaces an `if` that only breaks in one arm by a conditional break.
    fn make_conditional_break(&mut self, frame: &Frame, start: Value, middle: Value) -> bool {
        let end = self.function.end();
        let breaks_first = !self.function.falls_into(middle);
        let (arm, other) = if breaks_first {
            ((start, middle), (middle, end))
        } else {
            ((middle, end), (start, middle))
        };
        if frame.edges.len() != 1 || !self.is_empty_between(other.0, other.1) {
            return false;
        }
        let mut body =
            (arm.0.0 + 1..arm.1.0).map(Value).filter(|&at| !is_filler(&self.function[at]));
        let (Some(jump), None) = (body.next(), body.next()) else { return false };
        let mut inst = self.function[jump];
        let target = Some(self.function.start_of(jump));
        let condition = self.function[start].args[0];
        for value in [start, middle, jump] {
            self.erase(value);
        }
        inst.args[0] = if breaks_first { condition } else { self.not(condition) };
        let moved = self.push_boundary(inst);
        if let Some(target) = self.frames.iter_mut().rfind(|frame| frame.start == target) {
            target.last_break = Some(moved);
        }
        self.assign_merged(frame);
        true
    }
}
