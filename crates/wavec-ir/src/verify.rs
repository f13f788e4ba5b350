//! Checks a function. It holds that:
//!
//! - markers nest and link to each other, and a break names an open block or loop and its own edge;
//! - `DEAD_END` marks exactly the markers that nothing falls into, and no code is unreachable;
//! - phis follow a loop or an end marker, with one operand for each edge;
//! - every operand has the right type, and its definition dominates the use;
//! - where loops are closed, no value is used after its loop except on the edge of a break.

use crate::op::Shape;
use crate::{Access, Function, Inst, Op, Type, Value};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid IR at `{line}`: {cause}")]
pub struct VerifyError {
    pub line: String,
    pub cause: &'static str,
}

type Check = Result<(), &'static str>;

fn require(holds: bool, cause: &'static str) -> Check {
    if holds { Ok(()) } else { Err(cause) }
}

pub fn verify(function: &Function) -> Result<(), VerifyError> {
    let mut verifier =
        Verifier { function, places: Vec::new(), open: Vec::new(), last: Some(Value::NONE) };
    for at in function.values() {
        verifier.visit(at).map_err(|cause| VerifyError { line: function.line(at), cause })?;
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Place {
    /// The nearest instruction that dominates this one.
    dominator: Value,
    /// An earlier dominator, so that long straight runs are skipped at once.
    run_start: Value,
    /// At the start of a run: how many runs dominate it, and the start of one of them. These links
    /// skip as in Myers's random-access stack (1983), so that a search takes logarithmic time.
    runs_above: u32,
    skip: Value,
    /// The end of the innermost loop around it.
    loop_end: Value,
}

struct Construct {
    start: Value,
    /// The last instruction on each edge to its end.
    edges: Vec<Value>,
}

struct Verifier<'a> {
    function: &'a Function,
    places: Vec<Place>,
    open: Vec<Construct>,
    /// The instruction from which control comes; `None` if it is unreachable.
    last: Option<Value>,
}

impl Verifier<'_> {
    fn visit(&mut self, at: Value) -> Check {
        let function = self.function;
        let inst = &function[at];
        require(
            function.args(at).iter().all(|&operand| operand < function.end()),
            "an operand is missing",
        )?;
        let before = self.last;
        if matches!(inst.op, Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop) {
            self.close(at)?;
        } else {
            require(
                before.is_some() || inst.is_constant() || inst.op == Op::Nop,
                "it is unreachable",
            )?;
        }
        self.add_place(at);
        match inst.op {
            Op::Phi => {
                let previous = at.0.checked_sub(1).map(|previous| function[Value(previous)].op);
                let placed = matches!(
                    previous,
                    Some(Op::Phi | Op::Loop | Op::EndIf | Op::EndBlock | Op::EndLoop)
                );
                require(placed, "the phi follows no marker")?;
            }
            _ => {
                function.args(at).iter().try_for_each(|&operand| self.check_use(operand, before))?
            }
        }
        match inst.op {
            Op::If | Op::Block | Op::Loop => {
                require(
                    at < function.end_of(at) && function.end_of(at) < function.end(),
                    "it has no end",
                )?;
                self.open.push(Construct { start: at, edges: Vec::new() });
            }
            Op::Break => {
                let target = self.open.iter_mut().find(|open| open.start == function.start_of(at));
                let target = target
                    .filter(|open| function[open.start].op != Op::If)
                    .ok_or("its target is not open")?;
                require(function.edge_of(at) == target.edges.len(), "its edge is out of order")?;
                target.edges.push(at);
                if function.constant(inst.args[0]) == Some(1) {
                    self.last = None;
                }
            }
            _ => {}
        }
        require(has_right_types(function, inst), "a type is wrong")
    }

    fn add_place(&mut self, at: Value) {
        let innermost = self.open.iter().rfind(|open| self.function[open.start].op == Op::Loop);
        let loop_end = innermost.map_or(Value::NONE, |open| self.function.end_of(open.start));
        let dominator = self.last.unwrap_or(Value::NONE);
        let follows = dominator != Value::NONE && dominator.next() == at;
        let run_start = if follows { self.places[dominator.index()].run_start } else { at };
        let (mut runs_above, mut skip) = (0, at);
        if !follows && dominator != Value::NONE {
            let parent = self.places[dominator.index()].run_start;
            let near = self.places[parent.index()];
            let far = self.places[near.skip.index()];
            let is_even =
                near.runs_above + self.places[far.skip.index()].runs_above == 2 * far.runs_above;
            (runs_above, skip) = (near.runs_above + 1, if is_even { far.skip } else { parent });
        }
        self.places.push(Place { dominator, run_start, runs_above, skip, loop_end });
        self.last = self.last.map(|_| at);
    }

    /// The last dominator of `place` that is not after `limit`.
    fn dominator_up_to(&self, mut place: Value, limit: Value) -> Value {
        while place != Value::NONE && place > limit {
            let run_start = self.places[place.index()].run_start;
            let Place { dominator, skip, .. } = self.places[run_start.index()];
            place = match () {
                _ if run_start <= limit => limit,
                _ if limit < skip && skip < run_start => skip,
                _ => dominator,
            };
        }
        place
    }

    fn common_dominator(&self, mut a: Value, mut b: Value) -> Value {
        while a != b {
            (a, b) = (self.dominator_up_to(a.max(b), a.min(b)), a.min(b));
        }
        a
    }

    /// Checks a use that comes right after the instruction `after`.
    fn check_use(&self, operand: Value, after: Option<Value>) -> Check {
        let Some(after) = after.filter(|_| !self.function[operand].is_constant()) else {
            return require(operand.index() < self.places.len(), "a constant comes after its use");
        };
        require(
            self.dominator_up_to(after, operand) == operand,
            "an operand does not dominate it",
        )?;
        let escapes = self.function.loops_closed && self.places[operand.index()].loop_end <= after;
        require(!escapes, "an operand leaves its loop without a phi")
    }

    fn check_phis(&self, marker: Value, edges: &[Value]) -> Check {
        for phi in self.function.phis_after(marker) {
            let operands = self.function.args(phi);
            let never_repeats = self.function[marker].op == Op::Loop && edges.len() == 1;
            require(
                operands.len() == edges.len() + usize::from(never_repeats),
                "a phi has not one operand for each edge",
            )?;
            operands
                .iter()
                .zip(edges)
                .try_for_each(|(&operand, &edge)| self.check_use(operand, Some(edge)))?;
        }
        Ok(())
    }

    fn close(&mut self, at: Value) -> Check {
        let function = self.function;
        let op = function[at].op;
        let mut construct = self.open.pop().ok_or("nothing is open")?;
        let start = construct.start;
        let matches = match (function[start].op, op) {
            (Op::If, Op::Else) => function.else_of(start) == at,
            (Op::If, Op::EndIf) => function.end_of(start) == at && function.else_of(start) > start,
            (Op::Block, Op::EndBlock) | (Op::Loop, Op::EndLoop) => {
                function.end_of(start) == at && function.edge_of(at) == construct.edges.len()
            }
            _ => false,
        };
        require(matches && function.start_of(at) == start, "it does not match its construct")?;
        require(function.falls_into(at) == self.last.is_some(), "its dead-end flag is wrong")?;
        if op == Op::EndLoop {
            self.check_phis(start, &Vec::from_iter([start].into_iter().chain(self.last)))?;
        } else {
            construct.edges.extend(self.last);
        }
        if op == Op::Else {
            self.open.push(construct);
            self.last = Some(start);
            return Ok(());
        }
        self.last = construct.edges.iter().copied().reduce(|a, b| self.common_dominator(a, b));
        self.check_phis(at, &construct.edges)
    }
}

fn has_right_types(function: &Function, inst: &Inst) -> bool {
    let (row, operands) = (inst.op.row(), function.operands(inst));
    let mut shared = None;
    let mut fits = |shape: Shape, ty: Type| {
        let is_integer = ty == Type::B32 || ty == Type::B64;
        let mut is_shared = || *shared.get_or_insert(ty) == ty;
        match shape {
            Shape::Void => ty == Type::VOID,
            Shape::Bool => ty == Type::BOOL,
            Shape::B16 => ty == Type::B16,
            Shape::B32 | Shape::F32 | Shape::Halves | Shape::Offset => ty == Type::B32,
            Shape::B64 => ty == Type::B64,
            Shape::Data => {
                ty.dword_count() == usize::from(Access::from(inst.imm).bytes).div_ceil(4)
            }
            Shape::Same => is_shared(),
            Shape::Int => is_integer && is_shared(),
            Shape::Logic => (is_integer || ty == Type::BOOL) && is_shared(),
            Shape::Float => (is_integer || ty == Type::B16) && is_shared(),
            Shape::Short => (ty == Type::B32 || ty == Type::B16) && is_shared(),
            Shape::AnyInt => is_integer,
            Shape::AnyFloat => is_integer || ty == Type::B16,
            Shape::Any => true,
        }
    };
    let shapes = row.operands.iter().chain(row.operands.last().into_iter().cycle());
    let operands_fit = operands.iter().zip(shapes).all(|(&operand, &shape)| {
        function[operand].ty != Type::VOID && fits(shape, function[operand].ty)
    });
    let has_all = row.offset_operand().is_none() || operands.len() >= row.operands.len();
    let is_in_range = match inst.op {
        Op::Vec => inst.ty == Type::dwords(operands.len()),
        Op::Extract | Op::Half => {
            inst.imm < (function[operands[0]].ty.bits() / inst.ty.bits().max(1)).into()
        }
        _ => true,
    };
    operands_fit && fits(row.result, inst.ty) && has_all && is_in_range
}
