//! One line of a script, word by word. Numbers are read as C reads them.

use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Line<'a> {
    pub number: u32,
    rest: &'a str,
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | '(' | ')')
}

fn hex_digits(word: &str) -> Option<&str> {
    word.strip_prefix("0x").or(word.strip_prefix("0X"))
}

/// A leading 0 makes it octal. It ends at the first character that is no digit.
pub fn parse_integer(word: &str) -> Option<i128> {
    let digits = word.trim_start_matches(['-', '+']);
    let (radix, digits) = match hex_digits(digits) {
        Some(digits) => (16, digits),
        None => (if digits.starts_with('0') { 8 } else { 10 }, digits),
    };
    let end = digits.find(|c: char| !c.is_digit(radix)).unwrap_or(digits.len());
    let value = i128::from(u64::from_str_radix(&digits[..end], radix).ok()?);
    Some(if word.starts_with('-') { -value } else { value })
}

/// The bits of a float of `bits` bits, which hexadecimal gives directly.
fn parse_float(word: &str, bits: u32) -> Option<u64> {
    if hex_digits(word).is_some() {
        return parse_integer(word).map(|value| value as u64);
    }
    let mut starts = (1..=word.len().min(400)).rev().filter_map(|end| word.get(..end));
    let value: f64 = starts.find_map(|start| start.parse().ok())?;
    Some(match bits {
        16 => half::f16::from_f64(value).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    })
}

impl<'a> Line<'a> {
    pub fn new(text: &'a str, number: u32) -> Self {
        Self { number, rest: text.split('#').next().unwrap_or(text) }
    }

    pub fn next(&mut self) -> Option<&'a str> {
        let text = self.rest.trim_start_matches(is_separator);
        let (word, rest) = text.split_at(text.find(is_separator).unwrap_or(text.len()));
        self.rest = rest;
        (!word.is_empty()).then_some(word)
    }

    pub fn peek(mut self) -> Option<&'a str> {
        self.next()
    }

    /// An error about the word that comes next.
    pub fn unexpected(self, expected: &str) -> Error {
        let message = match self.peek() {
            Some(word) => format!("expected {expected}, found `{word}`"),
            None => format!("expected {expected} before the end of the line"),
        };
        Error::invalid(message).at(self.number)
    }

    /// Takes `words` if all of them come next.
    pub fn accept(&mut self, words: &str) -> bool {
        let mut ahead = *self;
        let follows = words.split(' ').all(|word| ahead.next() == Some(word));
        if follows {
            *self = ahead;
        }
        follows
    }

    pub fn expect(&mut self, words: &str) -> Result<()> {
        self.accept(words).then_some(()).ok_or_else(|| self.unexpected(&format!("`{words}`")))
    }

    pub fn take_if<T>(&mut self, parse: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let value = self.peek().and_then(parse)?;
        self.next();
        Some(value)
    }

    pub fn take<T>(&mut self, what: &str, parse: impl FnOnce(&'a str) -> Option<T>) -> Result<T> {
        self.take_if(parse).ok_or_else(|| self.unexpected(what))
    }

    pub fn word(&mut self, what: &str) -> Result<&'a str> {
        self.take(what, Some)
    }

    pub fn choice<T: Copy>(&mut self, choices: &[(&str, T)]) -> Result<T> {
        choices.iter().find(|(words, _)| self.accept(words)).map(|choice| choice.1).ok_or_else(
            || {
                let names: Vec<_> = choices.iter().map(|(words, _)| format!("`{words}`")).collect();
                self.unexpected(&format!("one of {}", names.join(", ")))
            },
        )
    }

    pub fn integer(&mut self) -> Result<i128> {
        self.take("an integer", parse_integer)
    }

    pub fn optional_unsigned(&mut self) -> Option<u32> {
        self.take_if(|word| word.parse().ok().or_else(|| parse_integer(word)?.try_into().ok()))
    }

    pub fn unsigned(&mut self) -> Result<u32> {
        self.optional_unsigned().ok_or_else(|| self.unexpected("an unsigned 32-bit integer"))
    }

    /// One of `count` things.
    pub fn index(&mut self, count: usize) -> Result<usize> {
        let below = |word| parse_integer(word)?.try_into().ok().filter(|&index| index < count);
        self.take(&format!("a number below {count}"), below)
    }

    pub fn unsigneds<const N: usize>(&mut self) -> Result<[u32; N]> {
        let mut values = [0; N];
        values.iter_mut().try_for_each(|value| self.unsigned().map(|read| *value = read))?;
        Ok(values)
    }

    /// The bits of a number, of which a narrower integer is the lowest.
    pub fn bits(&mut self, is_float: bool, bits: u32) -> Result<u64> {
        if is_float {
            self.take("a number", |word| parse_float(word, bits))
        } else {
            self.integer().map(|value| value as u64)
        }
    }

    pub fn float(&mut self) -> Result<f32> {
        Ok(f32::from_bits(self.bits(true, 32)? as u32))
    }

    pub fn floats<const N: usize>(&mut self) -> Result<[f32; N]> {
        let mut values = [0.0; N];
        if self.some_floats(&mut values) < N {
            Err(self.unexpected("a number"))
        } else {
            Ok(values)
        }
    }

    /// Fills as many of `values` as there are numbers, and says how many that is.
    pub fn some_floats(&mut self, values: &mut [f32]) -> usize {
        values.iter_mut().map_while(|value| self.float().map(|read| *value = read).ok()).count()
    }
}
