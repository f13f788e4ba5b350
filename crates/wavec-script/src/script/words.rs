//! Reads a script word by word, and knows the line that it is on.

use super::layout::Number;
use crate::error::{Error, Result};

/// A statement ends with its line, unless the line ends with a backslash.
#[derive(Clone)]
pub(crate) struct Words<'a> {
    rest: &'a str,
    line: u32,
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | '(' | ')')
}

impl<'a> Words<'a> {
    pub fn new(text: &'a str, line: u32) -> Self {
        Self { rest: text, line }
    }

    pub fn line(&self) -> u32 {
        self.line
    }

    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::invalid(message).at(self.line)
    }

    /// An error about the word that comes next.
    pub fn unexpected(&self, expected: &str) -> Error {
        self.error(match self.peek() {
            Some(word) => format!("expected {expected}, found `{word}`"),
            None => format!("expected {expected} before the end of the line"),
        })
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start_matches(|c| c != '\n' && is_separator(c));
            if self.rest.starts_with('#') {
                self.rest = self.rest.trim_start_matches(|c| c != '\n');
            }
            let continued = self.rest.strip_prefix('\\').map(|s| s.trim_start_matches([' ', '\t']));
            let Some(next_line) = continued.and_then(|s| s.strip_prefix('\n')) else { return };
            self.rest = next_line;
            self.line += 1;
        }
    }

    /// The next word of this statement. A quoted word comes without its quotes.
    pub fn next(&mut self) -> Option<&'a str> {
        self.skip_blanks();
        let quoted = self.rest.strip_prefix('"').and_then(|s| s.split_once('"'));
        // Empty quotes stay a word, as no word means that the statement has ended.
        let quoted = quoted.filter(|(word, _)| !word.is_empty() && !word.contains('\n'));
        let (word, rest) = quoted.unwrap_or_else(|| {
            self.rest.split_at(self.rest.find(is_separator).unwrap_or(self.rest.len()))
        });
        self.rest = rest;
        (!word.is_empty()).then_some(word)
    }

    pub fn peek(&self) -> Option<&'a str> {
        self.clone().next()
    }

    /// Moves to the next word, on whichever line, and says whether there is one.
    pub fn seek_word(&mut self) -> bool {
        loop {
            self.skip_blanks();
            let Some(next_line) = self.rest.strip_prefix('\n') else {
                return !self.rest.is_empty();
            };
            self.rest = next_line;
            self.line += 1;
        }
    }

    /// Moves to the next word of a block, or past the block's `END` with the answer `false`.
    pub fn seek_in_block(&mut self, block: &str) -> Result<bool> {
        if !self.seek_word() {
            return Err(self.error(format!("{block} has no END")));
        }
        Ok(!self.accept("END"))
    }

    pub fn end_statement(&mut self) -> Result<()> {
        self.peek().map_or(Ok(()), |_| Err(self.unexpected("the end of the line")))
    }

    /// Takes the next word if `parse` understands it.
    pub fn take_if<T>(&mut self, parse: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut ahead = self.clone();
        let value = ahead.next().and_then(parse)?;
        *self = ahead;
        Some(value)
    }

    pub fn take<T>(&mut self, what: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.take_if(parse).ok_or_else(|| self.unexpected(what))
    }

    pub fn accept(&mut self, keyword: &str) -> bool {
        self.take_if(|word| (word == keyword).then_some(())).is_some()
    }

    pub fn expect(&mut self, keyword: &str) -> Result<()> {
        self.accept(keyword).then_some(()).ok_or_else(|| self.unexpected(&format!("`{keyword}`")))
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        self.take(what, Some)
    }

    pub fn number(&mut self) -> Result<Number> {
        self.take("a number", Number::parse)
    }

    /// One or more numbers, up to the end of the statement.
    pub fn numbers(&mut self) -> Result<Vec<Number>> {
        let mut numbers = vec![self.number()?];
        while self.peek().is_some() {
            numbers.push(self.number()?);
        }
        Ok(numbers)
    }

    pub fn float(&mut self) -> Result<f32> {
        Ok(self.number()?.to_f64() as f32)
    }

    pub fn floats<const N: usize>(&mut self) -> Result<[f32; N]> {
        let mut values = [0.0; N];
        for value in &mut values {
            *value = self.float()?;
        }
        Ok(values)
    }

    pub fn unsigned(&mut self) -> Result<u32> {
        self.take("an unsigned 32-bit integer", parse_unsigned)
    }

    pub fn positive(&mut self) -> Result<u32> {
        self.take("a positive integer", |word| parse_unsigned(word).filter(|&value| value > 0))
    }

    pub fn byte(&mut self) -> Result<u8> {
        self.take("an integer from 0 to 255", |word| parse_unsigned(word)?.try_into().ok())
    }

    /// `keyword` and the integer after it.
    pub fn labelled(&mut self, keyword: &str) -> Result<u32> {
        self.expect(keyword)?;
        self.unsigned()
    }

    /// The integer after `keyword`, if `keyword` comes next.
    pub fn optional(&mut self, keyword: &str) -> Result<Option<u32>> {
        self.accept(keyword).then(|| self.unsigned()).transpose()
    }

    pub fn switch(&mut self) -> Result<bool> {
        self.take("`on` or `off`", |word| match word.to_ascii_lowercase().as_str() {
            "on" | "true" | "1" => Some(true),
            "off" | "false" | "0" => Some(false),
            _ => None,
        })
    }

    /// The lines after this one, verbatim, up to an `END` that closes a line.
    /// Returns them with the number of the first.
    pub fn verbatim_block(&mut self, block: &str) -> Result<(&'a str, u32)> {
        self.end_statement()?;
        self.skip_blanks();
        let text = self.rest.strip_prefix('\n').unwrap_or(self.rest);
        let closes = |&position: &usize| {
            !text[..position].ends_with(|c: char| c.is_alphanumeric() || c == '_')
                && Words::new(&text[position + 3..], 0).peek().is_none()
        };
        let end = text.match_indices("END").map(|(position, _)| position).find(closes);
        let end = end.ok_or_else(|| self.error(format!("{block} has no END")))?;
        let first_line = self.line + 1;
        self.line = first_line + text[..end].matches('\n').count() as u32;
        self.rest = &text[end + 3..];
        Ok((&text[..end], first_line))
    }
}

pub(crate) fn parse_unsigned(word: &str) -> Option<u32> {
    match Number::parse(word)? {
        Number::Integer(value) => value.try_into().ok(),
        Number::Float(_) => None,
    }
}
