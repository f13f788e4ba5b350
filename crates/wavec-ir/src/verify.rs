//! Checks a function. It holds that:
//!
//! - markers nest and link to each other, and a break names an open block or loop and its own edge;
//! - `DEAD_END` marks exactly the markers that nothing falls into, and no code is unreachable;
//! - phis follow a loop or an end marker, with one operand for each edge;
//! - every operand has the right type, and its definition dominates the use;
//! - where loops are closed, no value is used after its loop except on the edge of a break.

use crate::{Access, Function, Inst, Op, Type, Value};
use smallvec::SmallVec;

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
    use Op::*;
    const B32: Type = Type::B32;
    let types: SmallVec<[Type; 16]> =
        function.operands(inst).iter().map(|&operand| function[operand].ty).collect();
    let (ty, first) = (inst.ty, types.first().copied().unwrap_or(Type::VOID));
    let all = |ty: Type| types.iter().all(|&operand| operand == ty);
    let is_integer = |ty: Type| ty == B32 || ty == Type::B64;
    let is_float = |ty: Type| is_integer(ty) || ty == Type::B16;
    match inst.op {
        _ if types.contains(&Type::VOID) => false,
        If | Break | Demote | Terminate | Discard => all(Type::BOOL),
        Phi => all(ty),
        Op::Vec => all(B32) && ty == Type::dwords(types.len()),
        Extract => ty == B32 && (inst.imm as usize) < first.bits() as usize / 32,
        Pack64 => all(B32) && ty == Type::B64,
        Half => all(B32) && ty == Type::B16 && inst.imm < 2,
        PackHalves => all(Type::B16) && ty == B32,
        Select => types[..] == [Type::BOOL, ty, ty],
        And | Or | Xor | Not => all(ty) && (is_integer(ty) || ty == Type::BOOL),
        Shl | UShr | SShr => types[..] == [ty, B32] && is_integer(ty),
        ICmp => all(first) && is_integer(first) && ty == Type::BOOL,
        FCmp => all(first) && is_float(first) && ty == Type::BOOL,
        IAdd | ISub | IMul | UMulHigh | SMulHigh | UMin | UMax | SMin | SMax | IAbs | UAddSat
        | USubSat | SAddSat | BitReverse | UDiv | URem | SDiv | SRem => all(ty) && is_integer(ty),
        BitCount | FindLsb | LeadingZeros | LeadingSigns => is_integer(first) && ty == B32,
        UMul24 | SMul24 | UBfe | SBfe | BitSelect | BytePermute | IDot | FMulZeroWins | PairAdd
        | PairMul | PairFma | PairMin | PairMax | PairNeg | PackConvert | Cube => {
            all(B32) && ty == B32
        }
        FLdexp => types[..] == [ty, B32] && is_float(ty),
        FrexpExponent => is_float(first) && ty == B32,
        FExp2 | FLog2 | FSinTurns | FCosTurns | FMed3 => all(ty) && (ty == B32 || ty == Type::B16),
        FToF => is_float(first) && is_float(ty),
        FToS | FToU => is_float(first) && is_integer(ty),
        SToF | UToF => is_integer(first) && is_float(ty),
        op if op.reads_floats() => all(ty) && is_float(ty),
        Ballot => all(Type::BOOL) && ty == Type::B64,
        VoteAny => all(Type::BOOL) && ty == Type::BOOL,
        FirstLanes => all(B32) && ty == Type::BOOL,
        Leave => all(B32),
        BitsBelowLane | InverseBallot => all(Type::B64),
        ReadFirstLane | ShuffleXor | QuadSwizzle | Reduce | Op::Derivative => all(ty),
        ReadLane | Shuffle => types[..] == [ty, B32],
        op => op.offset_operand().is_none_or(|at| {
            let data = types.get(at + 1).copied().unwrap_or(ty);
            types.get(at) == Some(&B32)
                && data.dword_count() == usize::from(Access::from(inst.imm).bytes).div_ceil(4)
        }),
    }
}
