//! The instructions, with their constructs matched and their calls resolved.

use super::cursor::Cursor;
use super::error::{Result, invalid, past_limit, require, unsupported};
use super::header::{Directive, Header, is_format};
use super::opcode::{Flow, Opcode};
use super::operand::Operand;
use super::target::Target;
use std::collections::BTreeMap;
use std::ops::Range;
use wavec_ir::limits::NESTING;
use wavec_ir::{Flags, Position};

pub(super) struct Instruction {
    pub at: Position,
    pub opcode: Opcode,
    pub saturate: bool,
    pub precise: bool,
    /// In [`Body::operands`]: the destination if there is one, the sources, then texel offsets.
    operands: Range<u32>,
    pub target: Option<Target>,
    pub has_format: bool,
    pub qualifiers: Flags,
    /// The instruction that ends this construct or case, or the subroutine that is called.
    pub partner: usize,
}

#[derive(Default)]
pub(super) struct Body {
    pub instructions: Vec<Instruction>,
    operands: Vec<Operand>,
}

/// An open construct: the instruction that began it or its latest arm.
struct Open {
    start: usize,
    flow: Flow,
    has_default: bool,
}

impl Body {
    pub fn operands(&self, instruction: &Instruction) -> &[Operand] {
        &self.operands[instruction.operands.start as usize..instruction.operands.end as usize]
    }

    /// The register that an instruction writes.
    pub fn written(&self, instruction: &Instruction) -> Option<&Operand> {
        let writes =
            instruction.opcode.operands().0 && !matches!(instruction.opcode, Opcode::Store);
        writes.then(|| &self.operands(instruction)[0])
    }

    pub fn read(&mut self, mut cursor: Cursor, header: &mut Header) -> Result<()> {
        self.instructions.clear();
        self.operands.clear();
        let (mut open, mut subroutines, mut has_ended) = (Vec::new(), BTreeMap::new(), false);
        while cursor.peek().is_some() {
            let (at, index) = (cursor.position(), self.instructions.len());
            match cursor.accept(Directive::named) {
                Some(Directive::Immediate) => {
                    header.immediate(&mut cursor)?;
                    continue;
                }
                Some(_) => return Err(invalid(at, "this belongs before the first instruction")),
                None => {}
            }
            let mut label = index;
            if cursor.at_digit() {
                label = cursor.unsigned()? as usize;
                cursor.expect(":")?;
            }
            let instruction = self.instruction(&mut cursor)?;
            let (at, opcode) = (instruction.at, instruction.opcode);
            self.instructions.push(instruction);
            let is_subroutine = matches!(opcode, Opcode::Flow(Flow::Subroutine));
            let may_follow = is_subroutine || !open.is_empty() || !has_ended;
            require(may_follow, at, "only subroutines may follow END")?;
            if is_subroutine {
                subroutines.insert(label, index);
            }
            if let Opcode::Flow(flow) = opcode {
                has_ended |= flow == Flow::End;
                self.nest(&mut open, flow, at)?;
            }
        }
        if let Some(unclosed) = open.last() {
            return Err(self.unclosed(unclosed));
        }
        if !has_ended {
            return Err(cursor.expected("END"));
        }
        let is_call = |call: &&mut Instruction| matches!(call.opcode, Opcode::Flow(Flow::Call));
        for call in self.instructions.iter_mut().filter(is_call) {
            let missing = || invalid(call.at, format_args!("no BGNSUB is at {}", call.partner));
            call.partner = *subroutines.get(&call.partner).ok_or_else(missing)?;
        }
        Ok(())
    }

    fn instruction(&mut self, cursor: &mut Cursor) -> Result<Instruction> {
        let at = cursor.position();
        let (opcode, saturate, precise) = cursor.word("an opcode", |word| {
            let imprecise = word.strip_suffix("_PRECISE");
            let plain = imprecise.unwrap_or(word).strip_suffix("_SAT");
            let name = plain.or(imprecise).unwrap_or(word);
            Some(match Opcode::named(name)? {
                Opcode::Unsupported => Err(unsupported(at, format_args!("the opcode {name}"))),
                opcode => Ok((opcode, plain.is_some(), imprecise.is_some())),
            })
        })??;
        let first = self.operands.len() as u32;
        let (has_destination, sources) = opcode.operands();
        for place in 0..usize::from(has_destination) + sources {
            if place > 0 {
                cursor.expect(",")?;
            }
            let is_destination = has_destination && place == 0;
            self.operands.push(if is_destination {
                cursor.destination()
            } else {
                cursor.source()
            }?);
        }
        let mut instruction = Instruction {
            at,
            opcode,
            saturate,
            precise,
            operands: first..first,
            target: None,
            has_format: false,
            qualifiers: Flags::empty(),
            partner: 0,
        };
        match opcode {
            Opcode::Texture(_) => {
                cursor.expect(",")?;
                instruction.target = Some(cursor.word("a texture target", Target::named)?);
                for _ in 0..4 {
                    if cursor.eat(",") {
                        self.operands.push(cursor.source()?);
                    }
                }
            }
            Opcode::Flow(Flow::Call) => {
                cursor.expect(":")?;
                instruction.partner = cursor.unsigned()? as usize;
            }
            // Constructs are matched by their nesting, whatever their labels say.
            Opcode::Flow(_) if cursor.eat(":") => _ = cursor.unsigned()?,
            _ if opcode.accesses_memory() => {
                while cursor.eat(",") {
                    cursor
                        .word("a qualifier, target or format", |word| instruction.qualify(word))?;
                }
            }
            _ => {}
        }
        require(cursor.peek() != Some(b','), cursor.position(), "there are too many operands")?;
        instruction.operands.end = self.operands.len() as u32;
        Ok(instruction)
    }

    /// Fits the last instruction into the `open` constructs.
    fn nest(&mut self, open: &mut Vec<Open>, flow: Flow, at: Position) -> Result<()> {
        use Flow::*;
        let start = self.instructions.len() - 1;
        let (follows, opener): (&[Flow], _) = match flow {
            Break | Continue | Call | Return => return Ok(()),
            End | Subroutine if let Some(unclosed) = open.last() => {
                return Err(self.unclosed(unclosed));
            }
            End => return Ok(()),
            IfFloat | IfInteger | Loop | Switch | Subroutine => {
                if open.len() == NESTING {
                    return Err(too_deep(at));
                }
                open.push(Open { start, flow, has_default: false });
                return Ok(());
            }
            Else => (&[IfFloat, IfInteger], "IF"),
            EndIf => (&[IfFloat, IfInteger, Else], "IF"),
            EndLoop => (&[Loop], "BGNLOOP"),
            EndSubroutine => (&[Subroutine], "BGNSUB"),
            Case | Default | EndSwitch => (&[Switch, Case, Default], "SWITCH"),
        };
        let Some(last) = open.pop().filter(|last| follows.contains(&last.flow)) else {
            return Err(invalid(at, format_args!("this matches no open {opener}")));
        };
        self.instructions[last.start].partner = start;
        require(!last.has_default || flow != Default, at, "a SWITCH has only one DEFAULT")?;
        if matches!(flow, Else | Case | Default) {
            open.push(Open { start, flow, has_default: last.has_default || flow == Default });
        }
        Ok(())
    }

    fn unclosed(&self, open: &Open) -> super::Error {
        let end = match open.flow {
            Flow::Loop => "ENDLOOP",
            Flow::Subroutine => "ENDSUB",
            Flow::Switch | Flow::Case | Flow::Default => "ENDSWITCH",
            _ => "ENDIF",
        };
        invalid(self.instructions[open.start].at, format_args!("this has no {end}"))
    }
}

pub(super) fn too_deep(at: Position) -> super::Error {
    past_limit(at, format_args!("constructs and calls nest past the limit of {NESTING}"))
}

impl Instruction {
    fn qualify(&mut self, word: &str) -> Option<()> {
        match word {
            "COHERENT" => self.qualifiers |= Flags::COHERENT,
            "RESTRICT" => self.qualifiers |= Flags::RESTRICT,
            "VOLATILE" => self.qualifiers |= Flags::VOLATILE | Flags::COHERENT,
            "STREAM_CACHE_POLICY" => self.qualifiers |= Flags::NON_TEMPORAL,
            _ if is_format(word) => self.has_format = true,
            _ => self.target = Some(Target::named(word)?),
        }
        Some(())
    }
}
