//! Reads the text form of `print.rs`. A `#` starts a comment.

use super::attributes::{self, blank_fields};
use super::print::{KINDS, inline_name, register_name};
use super::{Arg, Block, Draft, File, Kind, Label, Pin, Program, Temp, Traits};
use std::collections::HashMap;
use std::str::FromStr;
use wavec_isa::{Inline, Nsa, Op, Reg};

/// Block `n` has the label after this one by `n`.
const FIRST_LABEL: u32 = Program::END.0 + 1;

struct Parser<'a> {
    program: Program,
    temps: HashMap<&'a str, Temp>,
    block_count: u32,
}

fn register(name: &str) -> Option<Reg> {
    (0..Reg::COUNT as u16).map(Reg).find(|&register| register_name(register) == name)
}

impl<'a> Parser<'a> {
    fn whole_temp(&mut self, name: &'a str) -> Option<Temp> {
        let (file, rest) = match name.split_at_checked(2)? {
            ("%s", rest) => (File::Scalar, rest),
            ("%v", rest) => (File::Vector, rest),
            _ => return None,
        };
        if rest == "args" {
            return Some(self.program.arguments[file as usize]);
        }
        let dwords = rest.rsplit_once('x').map_or(Some(1), |(_, dwords)| dwords.parse().ok());
        let dwords = dwords.filter(|dwords| (1..Temp::WIDEST.into()).contains(dwords))?;
        Some(*self.temps.entry(name).or_insert_with(|| self.program.temp(file, dwords)))
    }

    fn temp(&mut self, text: &'a str) -> Option<Temp> {
        let (name, range) = text.split_once('[').unwrap_or((text, ""));
        let whole = self.whole_temp(name)?;
        let (first, last) = match range.strip_suffix(']') {
            Some(range) => {
                let (first, last) = range.split_once(':').unwrap_or((range, range));
                (first.parse().ok()?, last.parse().ok()?)
            }
            None if name == text => (0, usize::from(whole.dwords) - 1),
            None => return None,
        };
        let fits = first <= last && last < whole.dwords.into() && first / 64 == last / 64;
        (fits && last - first < Temp::WIDEST.into()).then(|| whole.slice(first, last + 1 - first))
    }

    fn label(&self, text: &str) -> Option<Label> {
        let block: u32 = text.strip_prefix('b')?.parse().ok()?;
        (block <= self.block_count).then(|| Label(FIRST_LABEL + block))
    }

    fn arg(&mut self, text: &'a str) -> Option<Arg> {
        if let Some(list) = text.strip_prefix('(') {
            let start = self.program.lists.len();
            for name in list.strip_suffix(')')?.split_whitespace() {
                let temp = self.temp(name)?;
                self.program.lists.push(temp);
            }
            let len =
                Some(self.program.lists.len() - start).filter(|&len| len <= Nsa::CAPACITY + 1)?;
            return Some(Arg::List { start: start as u32, len: len as u8 });
        }
        let mut inlines = (0..=u8::MAX.into()).filter_map(Inline::from_code);
        match text {
            "-" => Some(Arg::None),
            _ if text.starts_with('%') => self.temp(text).map(Arg::Temp),
            _ if text.starts_with('b') => self.label(text).map(Arg::Label),
            _ if text.starts_with("0x") => {
                u32::from_str_radix(&text[2..], 16).ok().map(Arg::Literal)
            }
            _ if text.starts_with(char::is_alphabetic) => register(text).map(Arg::Reg),
            _ => inlines.find(|&inline| inline_name(inline) == text).map(Arg::Inline),
        }
    }

    fn args(&mut self, text: &'a str, args: &mut [Arg]) -> Option<()> {
        for (index, word) in text.split_terminator(',').enumerate() {
            *args.get_mut(index)? = self.arg(word.trim())?;
        }
        Some(())
    }

    fn instruction(&mut self, line: &'a str) -> Option<()> {
        let (line, notes) = line.split_once('|').unwrap_or((line, ""));
        let (defs, mut rest) = line.split_once('=').unwrap_or(("", line));
        let first_word = |text: &'a str| text.trim().split_once(' ').unwrap_or((text.trim(), ""));
        let mut draft = Draft::new(Op::s_nop, Arg::None, &[]);
        if let Some(&(kind, _)) = KINDS.iter().find(|kind| kind.1 == first_word(rest).0) {
            (draft.kind, rest) = (kind, first_word(rest).1);
        }
        let (name, after) = first_word(rest);
        match Op::ALL.iter().find(|op| op.name() == name) {
            Some(&op) => (draft.op, rest) = (op, after),
            None if draft.kind == Kind::Machine => return None,
            None => {}
        }
        self.args(defs.trim(), &mut draft.defs)?;
        self.args(rest.trim(), &mut draft.srcs)?;
        for note in notes.split_whitespace() {
            if let Some((key, text)) = note.split_once('=') {
                let mut outcome = None;
                attributes::for_each(&mut draft, |name, value| {
                    outcome = if name == key { value.read(text) } else { outcome };
                });
                outcome?;
            } else if let Some(traits) = Traits::from_name(&note.to_uppercase()) {
                draft.traits |= traits;
            } else {
                draft.fields = blank_fields().iter().find(|blank| blank.0 == note)?.1;
            }
        }
        self.program.push(&draft);
        Some(())
    }

    fn block(&mut self, name: &str, notes: &[&str]) -> Option<()> {
        let index = self.program.labels.len() as u32 - FIRST_LABEL;
        (name == format!("b{index}:")).then_some(())?;
        let mut block = Block { start: self.program.insts.len() as u32, ..Block::default() };
        let successor =
            |text: &str| if text == "-" { Some(None) } else { self.label(text).map(Some) };
        let successors = |text: &str| {
            let (first, second) = text.split_once(',')?;
            Some([successor(first)?, successor(second)?])
        };
        for note in notes {
            match note.split_once('=')? {
                ("lanes", text) => block.lane_successors = successors(text)?,
                ("wave", text) => block.wave_successors = successors(text)?,
                ("loop_end", text) => block.loop_end = Some(self.label(text)?),
                ("depth", text) => block.loop_depth = text.parse().ok()?,
                _ => return None,
            }
        }
        self.program.labels.push(index);
        self.program.blocks.truncate(index as usize);
        self.program.blocks.push(block);
        Some(())
    }

    fn line(&mut self, line: &'a str) -> Option<()> {
        let is_first = self.temps.is_empty() && self.program.labels.len() == FIRST_LABEL as usize;
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            [] => {}
            ["arguments", sgprs, vgprs] if is_first => {
                self.program.clear([sgprs.parse().ok()?, vgprs.parse().ok()?])
            }
            ["pin", temp, from, until] => {
                let (temp, from, until) = (self.temp(temp)?, self.label(from)?, self.label(until)?);
                self.program.pins.push(Pin { temp, from, until });
            }
            ["scratch_descriptor", temp] => {
                self.program.scratch_descriptor = Some(self.temp(temp)?)
            }
            ["fixed", temp, name] => {
                let temp = self.whole_temp(temp)?;
                self.program.fix(temp, register(name)?);
            }
            [property @ ("unspillable" | "whole_wave"), temp] => {
                let temp = self.whole_temp(temp)?;
                for unit in &mut self.program.units[temp.units()] {
                    (unit.spillable, unit.whole_wave) = (false, property == "whole_wave");
                }
            }
            ["in_steps", temp] => {
                let temp = self.whole_temp(temp)?;
                self.program.build_in_steps(temp);
            }
            ["taken_over", temp] => {
                let temp = self.whole_temp(temp)?;
                self.program.take_over(temp);
            }
            [name, ref notes @ ..] if name.ends_with(':') => self.block(name, notes)?,
            _ => self.instruction(line)?,
        }
        Some(())
    }
}

impl FromStr for Program {
    type Err = String;

    fn from_str(text: &str) -> Result<Program, String> {
        let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
        let opens_block =
            |line: &&str| line.split_whitespace().next().is_some_and(|word| word.ends_with(':'));
        let block_count = lines.clone().filter(opens_block).count() as u32;
        if block_count == 0 {
            return Err("there is no block `b0:`".into());
        }
        let mut parser = Parser { program: Program::default(), temps: HashMap::new(), block_count };
        parser.program.clear([0; 2]);
        for (line, number) in lines.zip(1..) {
            parser.line(line).ok_or_else(|| format!("line {number} is no machine IR: {line}"))?;
        }
        let mut program = parser.program;
        program.blocks.push(Block { start: program.insts.len() as u32, ..Block::default() });
        program.labels.push(block_count);
        program.labels[Program::END.0 as usize] = block_count;
        Ok(program)
    }
}
