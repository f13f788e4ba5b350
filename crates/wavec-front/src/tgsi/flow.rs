//! Control flow. Subroutines are inlined where they are called.

use super::Translator;
use super::arithmetic::{Kind, against_zero, is_nonzero};
use super::body::too_deep;
use super::error::{Result, invalid, require};
use super::opcode::{Flow, Opcode};
use std::collections::BTreeSet;
use wavec_ir::limits::NESTING;
use wavec_ir::{Compare, Flags, Label, Value, Var};

/// A construct that can be left from within.
pub(super) struct Exit {
    kind: ExitKind,
    label: Label,
    /// [`Translator::writes`] at its start.
    writes: u32,
    /// The ways that lead to its end.
    edges: u32,
}

#[derive(Clone, Copy)]
enum ExitKind {
    /// With the block that `CONT` leaves.
    Loop(Label),
    /// With whether an earlier case has run and fallen through.
    Switch { selector: Value, falls: Var },
    /// The main program, or the subroutine that starts here.
    Call(Option<usize>),
}

impl Translator<'_> {
    /// Translates the main program or a subroutine, up to its end.
    pub(super) fn call(&mut self, subroutine: Option<usize>) -> Result<()> {
        let label = self.b.begin_block();
        self.open(ExitKind::Call(subroutine), label);
        let mut index = subroutine.map_or(0, |start| start + 1);
        loop {
            let instruction = &self.body.instructions[index];
            self.b.position = instruction.at;
            self.spend(4)?;
            if self.b.depth() > NESTING {
                return Err(too_deep(instruction.at));
            }
            match instruction.opcode {
                Opcode::Flow(Flow::End | Flow::EndSubroutine) => break,
                Opcode::Flow(Flow::Subroutine) => index = instruction.partner,
                Opcode::Flow(flow) => self.flow(flow, index)?,
                _ => self.instruction(instruction)?,
            }
            index += 1;
        }
        self.close()?;
        self.b.end_block();
        Ok(())
    }

    fn open(&mut self, kind: ExitKind, label: Label) {
        self.exits.push(Exit { kind, label, writes: self.writes, edges: 1 });
    }

    /// The most variables that can have changed since a construct started.
    fn changed_since(&self, exit: &Exit) -> u32 {
        (self.writes - exit.writes).min(self.b.next_variable().0)
    }

    /// Pays for the phis at the end of the innermost construct.
    fn close(&mut self) -> Result<()> {
        let Some(exit) = self.exits.pop() else { return Ok(()) };
        self.spend(self.changed_since(&exit).saturating_mul(exit.edges))
    }

    fn flow(&mut self, flow: Flow, index: usize) -> Result<()> {
        let instruction = &self.body.instructions[index];
        let operands = self.body.operands(instruction);
        self.b.float_flags = Flags::empty();
        match flow {
            Flow::IfFloat => {
                let value = self.read_x(&operands[0], Kind::Float)?;
                let differs = Compare::NE.or_unordered();
                let holds = against_zero(self.b, value, |b, x, zero| b.fcmp(differs, x, zero));
                self.b.begin_if(holds, Flags::empty());
            }
            Flow::IfInteger => {
                let value = self.read_x(&operands[0], Kind::Integer)?;
                let holds = is_nonzero(self.b, value);
                self.b.begin_if(holds, Flags::empty());
            }
            Flow::Else => self.b.begin_else(),
            Flow::EndIf => self.b.end_if(),
            Flow::Loop => {
                let carried = self.written_within(index)?;
                let label = self.b.begin_loop(&carried, Flags::empty());
                let round = self.b.begin_block();
                self.open(ExitKind::Loop(round), label);
                self.writes += carried.len() as u32;
            }
            Flow::EndLoop => {
                self.close()?;
                self.b.end_block();
                self.b.end_loop();
            }
            Flow::Switch => {
                let selector = self.read_x(&operands[0], Kind::Integer)?;
                let (label, never) = (self.b.begin_block(), self.b.bool(false));
                let falls = self.b.declare_with(never);
                self.open(ExitKind::Switch { selector, falls }, label);
                // Nothing runs before the first case.
                self.b.begin_if(never, Flags::empty());
            }
            Flow::Case | Flow::Default => self.begin_case(index)?,
            Flow::EndSwitch => {
                self.b.end_if();
                self.close()?;
                self.b.end_block();
            }
            Flow::Break | Flow::Continue | Flow::Return => self.leave(flow)?,
            Flow::Call if self.b.is_reachable() => {
                let start = Some(instruction.partner);
                let is_running = |exit: &Exit| matches!(exit.kind, ExitKind::Call(s) if s == start);
                let recurses = self.exits.iter().any(is_running);
                require(!recurses, instruction.at, "a subroutine cannot call itself")?;
                self.call(start)?;
            }
            Flow::Call | Flow::Subroutine | Flow::EndSubroutine | Flow::End => {}
        }
        Ok(())
    }

    /// Each case is an `if`, taken by its own value and by what falls through from the one before.
    fn begin_case(&mut self, index: usize) -> Result<()> {
        let Some(&Exit { kind: ExitKind::Switch { selector, falls }, .. }) = self.exits.last()
        else {
            return Ok(());
        };
        let always = self.b.bool(true);
        self.b.set(falls, always);
        self.b.end_if();
        let body = self.body;
        let mut case = &body.instructions[index];
        let matches = if let [value] = body.operands(case) {
            let value = self.read_constant(value)?;
            self.equals(selector, value)
        } else {
            // The lanes of the earlier cases have either left or are falling through.
            let mut later = self.b.bool(false);
            loop {
                case = &body.instructions[case.partner];
                let [value] = body.operands(case) else { break self.b.not(later) };
                let value = self.read_constant(value)?;
                let own = self.equals(selector, value);
                later = self.b.or(later, own);
            }
        };
        let runs = self.b.or(self.b.get(falls), matches);
        self.b.begin_if(runs, Flags::empty());
        Ok(())
    }

    fn leave(&mut self, flow: Flow) -> Result<()> {
        for place in (0..self.exits.len()).rev() {
            let exit = &self.exits[place];
            let label = match (flow, exit.kind) {
                (Flow::Continue, ExitKind::Loop(round)) => round,
                (Flow::Break, ExitKind::Loop(_) | ExitKind::Switch { .. })
                | (Flow::Return, ExitKind::Call(_)) => exit.label,
                (_, ExitKind::Call(_)) => break,
                _ => continue,
            };
            self.spend(self.changed_since(exit))?;
            self.exits[place].edges += 1;
            self.b.break_to(label);
            return Ok(());
        }
        let around = if flow == Flow::Break { "loop or SWITCH" } else { "loop" };
        Err(invalid(self.b.position, format_args!("this is not within a {around}")))
    }

    /// The variables that the loop at `start` writes, through its calls too.
    fn written_within(&mut self, start: usize) -> Result<Vec<Var>> {
        let body = self.body;
        let (mut written, mut pending, mut called) = (Vec::new(), vec![start], BTreeSet::new());
        while let Some(start) = pending.pop() {
            let instructions = &body.instructions[start..body.instructions[start].partner];
            self.spend(instructions.len() as u32)?;
            for instruction in instructions {
                let is_call = matches!(instruction.opcode, Opcode::Flow(Flow::Call));
                if is_call && called.insert(instruction.partner) {
                    pending.push(instruction.partner);
                }
                if let Some(destination) = body.written(instruction) {
                    written.extend(self.variables(destination));
                }
            }
        }
        written.sort_unstable();
        written.dedup();
        Ok(written)
    }
}
