//! Reads a function from text, exactly as it is written. `#` starts a comment.

use super::{COMPARISONS, fields};
use crate::immediate::Spelling;
use crate::{Compare, Flags, Function, Inst, Local, Op, Type, Value};
use std::collections::HashMap;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct ParseError {
    pub line: usize,
    pub cause: String,
}

impl FromStr for Function {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Function, ParseError> {
        let mut parser = Parser::default();
        // Constants come first, since nothing may interrupt a run of phis.
        for word in text.lines().flat_map(words) {
            if let (false, Ok(constant)) = (parser.names.contains_key(word), parse_constant(word)) {
                let value = parser.push(constant);
                parser.names.insert(word, value);
            }
        }
        for (line, content) in (1..).zip(text.lines()) {
            parser.line = line;
            parser
                .statement(&Vec::from_iter(words(content)))
                .map_err(|cause| ParseError { line, cause })?;
        }
        parser.finish()
    }
}

#[derive(Default)]
struct Parser<'a> {
    function: Function,
    line: usize,
    /// Results and labels, with their sigils, and constants.
    names: HashMap<&'a str, Value>,
    /// The open constructs, each with its number of breaks.
    open: Vec<(Value, u32)>,
    /// Named operands as (user, index, name, line). They are looked up last, for the back edges.
    operands: Vec<(Value, usize, &'a str, usize)>,
}

impl<'a> Parser<'a> {
    fn statement(&mut self, words: &[&'a str]) -> Result<(), String> {
        match *words {
            [] => {}
            ["local", bytes, ref initial @ ..] => {
                let initial = Some(parse_bytes(initial)?).filter(|initial| !initial.is_empty());
                self.function.locals.push(Local { bytes: parse_number(bytes)? as u32, initial });
            }
            ["constant_data", ref bytes @ ..] => self.function.constant_data = parse_bytes(bytes)?,
            [name, ty, "=", op, ref rest @ ..] => {
                let value = self.instruction(op, parse_type(ty)?, rest)?;
                self.names.insert(name.trim_end_matches(':'), value);
            }
            [op, ref rest @ ..] => drop(self.instruction(op, Type::VOID, rest)?),
        }
        Ok(())
    }

    fn instruction(&mut self, name: &str, ty: Type, words: &[&'a str]) -> Result<Value, String> {
        let op = Op::ALL
            .iter()
            .find(|op| op.name() == name)
            .ok_or_else(|| unknown("operation", name))?;
        let mut inst = Inst::new(*op, ty, &[]);
        let (mut operands, mut named, mut label) = (Vec::new(), Vec::new(), None);
        for &word in words {
            if word.starts_with('@') {
                label = Some(word);
            } else if word.starts_with('%') {
                named.push((operands.len(), word));
                operands.push(Value::NONE);
            } else if let Some(flag) = word.strip_prefix('!') {
                inst.flags |=
                    Flags::from_name(&flag.to_uppercase()).ok_or_else(|| unknown("flag", flag))?;
            } else if let Some((field, value)) = word.split_once('=') {
                inst.imm |= parse_field(*op, field, value)?;
            } else if let Some(compare) = parse_compare(word) {
                inst.imm = compare.into();
            } else {
                operands.push(*self.names.get(word).ok_or_else(|| unknown("word", word))?);
            }
        }
        match op.arity() {
            Some(count) if count == operands.len() => inst.args[..count].copy_from_slice(&operands),
            Some(count) => return Err(format!("`{name}` takes {count} operands")),
            None => inst.args = self.function.pool_operands(&operands),
        }
        self.link(&mut inst, label)?;
        let value = self.push(inst);
        self.operands
            .extend(named.into_iter().map(|(index, name)| (value, index, name, self.line)));
        Ok(value)
    }

    /// Ties a marker or a break, which will stand at the end, to its construct.
    fn link(&mut self, inst: &mut Inst, label: Option<&'a str>) -> Result<(), String> {
        let at = self.function.end();
        let misplaced = || format!("`{}` belongs to no open construct", inst.op.name());
        match inst.op {
            Op::If | Op::Block | Op::Loop => {
                self.names.extend(label.map(|label| (label, at)));
                self.open.push((at, 0));
            }
            Op::Break => {
                let target = label.and_then(|label| self.names.get(label));
                let (start, breaks) = self
                    .open
                    .iter_mut()
                    .find(|(start, _)| Some(start) == target)
                    .ok_or_else(misplaced)?;
                inst.set_links(start.0, *breaks);
                *breaks += 1;
            }
            Op::Else => {
                let &(start, _) = self.open.last().ok_or_else(misplaced)?;
                self.function.insts[start.index()].set_links(at.0, 0);
                inst.set_links(start.0, 0);
            }
            Op::EndIf | Op::EndBlock | Op::EndLoop => {
                let (start, breaks) = self.open.pop().ok_or_else(misplaced)?;
                let middle = self.function.else_of(start);
                self.function.insts[start.index()].set_links(middle.0, at.0);
                inst.set_links(start.0, breaks);
            }
            _ => {}
        }
        Ok(())
    }

    fn push(&mut self, inst: Inst) -> Value {
        self.function.insts.push(inst);
        Value(self.function.end().0 - 1)
    }

    fn finish(mut self) -> Result<Function, ParseError> {
        if !self.open.is_empty() {
            return Err(ParseError { line: self.line, cause: "a construct is not closed".into() });
        }
        for (user, index, name, line) in self.operands {
            let value = self
                .names
                .get(name)
                .ok_or_else(|| ParseError { line, cause: unknown("value", name) })?;
            self.function.args_mut(user)[index] = *value;
        }
        Ok(self.function)
    }
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    let content = line.split('#').next().unwrap_or_default();
    content.split([' ', '\t', ',']).filter(|word| !word.is_empty())
}

fn unknown(what: &str, word: &str) -> String {
    format!("unknown {what} `{word}`")
}

fn parse_number(word: &str) -> Result<u64, String> {
    let number = match word.strip_prefix("0x") {
        Some(digits) => i128::from_str_radix(digits, 16),
        None => word.parse(),
    };
    number.map(|number| number as u64).map_err(|_| unknown("word", word))
}

fn parse_bytes(words: &[&str]) -> Result<Vec<u8>, String> {
    words
        .iter()
        .map(|word| u8::from_str_radix(word, 16).map_err(|_| unknown("byte", word)))
        .collect()
}

fn parse_type(word: &str) -> Result<Type, String> {
    let mut types =
        (0..=Type::MAX_DWORDS).map(Type::dwords).chain([Type::BOOL, Type::B16, Type::B64]);
    types.find(|ty| ty.to_string() == word).ok_or_else(|| unknown("type", word))
}

fn parse_compare(word: &str) -> Option<Compare> {
    let index =
        COMPARISONS.iter().position(|&name| name == word.strip_prefix('s').unwrap_or(word))?;
    Some(if word.starts_with('s') { Compare(index as u8).signed() } else { Compare(index as u8) })
}

fn parse_constant(word: &str) -> Result<Inst, String> {
    let (word, ty) = word.split_once(':').unwrap_or((word, "b32"));
    let (ty, bits) = match (word, word.parse::<bool>()) {
        ("undef", _) => return Ok(Inst::new(Op::Undef, parse_type(ty)?, &[])),
        (_, Ok(truth)) => (Type::BOOL, truth.into()),
        _ => (parse_type(ty)?, parse_number(word)?),
    };
    Ok(Inst::new(Op::Const, ty, &[]).with_imm(bits & ty.mask()))
}

fn parse_field(op: Op, name: &str, word: &str) -> Result<u64, String> {
    let mut at = 0;
    for field in fields(op) {
        if field.name == name {
            let named = match field.spelling {
                Spelling::Named(names) => names.iter().position(|&name| name == word),
                _ => None,
            };
            let bits = named.map_or_else(|| parse_number(word), |index| Ok(index as u64))?;
            return Ok((bits & ((1 << field.width) - 1)) << at);
        }
        at += field.width;
    }
    Err(unknown("field", name))
}
