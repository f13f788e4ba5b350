//! Words, numbers and punctuation. Line ends are white space like any other.

use super::error::{Error, Result, invalid, past_limit};
use std::borrow::Cow;
use std::fmt::Display;
use wavec_ir::Position;

/// How much of a word a message quotes.
const MAX_QUOTED: usize = 40;

/// It always rests on the start of a token, or at the end.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    offset: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Self { text, offset: 0 };
        cursor.advance(text.len() - text.trim_start_matches('\u{feff}').len());
        cursor
    }

    pub fn position(&self) -> Position {
        Position(self.offset as u32 + 1)
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.offset).copied()
    }

    fn run(&self, belongs: impl Fn(u8) -> bool) -> &'a str {
        let rest = &self.text[self.offset..];
        &rest[..rest.bytes().take_while(|&byte| belongs(byte)).count()]
    }

    fn advance(&mut self, bytes: usize) {
        self.offset += bytes;
        loop {
            self.offset += match self.peek() {
                // virgl ends its texts with a zero byte.
                Some(b' ' | b'\t' | b'\n' | b'\r' | 0) => 1,
                Some(b';' | b'#') => self.run(|byte| !matches!(byte, b'\n' | b'\r')).len(),
                _ => return,
            };
        }
    }

    pub fn eat(&mut self, mark: &str) -> bool {
        let found = self.text[self.offset..].starts_with(mark);
        if found {
            self.advance(mark.len());
        }
        found
    }

    pub fn expect(&mut self, mark: &str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(format_args!("`{mark}`"))) }
    }

    /// An error about the token at hand.
    #[cold]
    pub fn expected(&self, what: impl Display) -> Error {
        let word = self.run(is_word_byte);
        let found = match self.text[self.offset..].chars().next() {
            None => "the end of the text".into(),
            Some(mark) if word.is_empty() => format!("`{}`", mark.escape_debug()),
            Some(_) => format!("`{}`", &word[..word.len().min(MAX_QUOTED)]),
        };
        invalid(self.position(), format_args!("expected {what}, but found {found}"))
    }

    /// Takes the word at hand if `meaning` knows it. The word is given in capitals.
    pub fn accept<T>(&mut self, meaning: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        let word = self.run(is_word_byte);
        let mut capitals = Cow::Borrowed(word);
        if word.bytes().any(|byte| byte.is_ascii_lowercase()) {
            capitals.to_mut().make_ascii_uppercase();
        }
        let found = meaning(&capitals)?;
        self.advance(word.len());
        Some(found)
    }

    pub fn word<T>(&mut self, what: &str, meaning: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        self.accept(meaning).ok_or_else(|| self.expected(what))
    }

    /// The place of the word among `names`.
    pub fn one_of(&mut self, names: &[&str]) -> Result<usize> {
        let found = self.accept(|word| names.iter().position(|&name| name == word));
        found.ok_or_else(|| self.expected(format_args!("one of {}", names.join(", "))))
    }

    pub fn at_digit(&self) -> bool {
        self.peek().is_some_and(|byte| byte.is_ascii_digit())
    }

    pub fn unsigned(&mut self) -> Result<u32> {
        self.word("a number", |word| word.parse().ok())
    }

    /// A number less than `count`.
    pub fn below(&mut self, count: u32, what: impl Display) -> Result<u32> {
        let (at, number) = (self.position(), self.unsigned()?);
        if number >= count {
            let most = count - 1;
            return Err(past_limit(
                at,
                format_args!("{what} {number} is past the limit of {most}"),
            ));
        }
        Ok(number)
    }

    /// A number with sign, point and exponent, as `value` reads it.
    pub fn literal<T>(&mut self, what: &str, value: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let literal = self.run(|byte| is_word_byte(byte) || matches!(byte, b'.' | b'+' | b'-'));
        let found = value(literal).ok_or_else(|| self.expected(what))?;
        self.advance(literal.len());
        Ok(found)
    }
}
