//! Splits assembly text into words and quoted strings.

use super::{AssemblyError, Result};

pub(super) struct Token<'a> {
    /// As written, with any quotes.
    pub text: &'a str,
    line: u32,
    column: u32,
}

impl Token<'_> {
    pub fn error(&self, message: impl Into<String>) -> AssemblyError {
        AssemblyError { line: self.line, column: self.column, message: message.into() }
    }

    pub fn unexpected(&self, expected: &str) -> AssemblyError {
        self.error(format!("expected {expected}, found `{}`", self.text))
    }

    /// The value of a string token. A backslash only protects the character after it.
    pub fn unquoted(&self) -> Option<String> {
        let mut characters = self.text.strip_prefix('"')?.strip_suffix('"')?.chars();
        let mut value = String::new();
        while let Some(character) = characters.next() {
            value.push(if character == '\\' { characters.next()? } else { character });
        }
        Some(value)
    }
}

/// The length of the string that opens `text`, with both quotes.
fn string_length(text: &str) -> Option<usize> {
    let mut escaped = true;
    let closing = text.find(|character| {
        let closes = character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
        closes
    });
    closing.map(|position| position + 1)
}

pub(super) fn split(mut text: &str) -> Result<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    let (mut line, mut column) = (1, 1);
    while let Some(first) = text.chars().next() {
        let length = match first {
            ';' => text.find('\n').unwrap_or(text.len()),
            '"' => string_length(text)
                .ok_or_else(|| Token { text, line, column }.error("this string is not closed"))?,
            _ if first.is_whitespace() => first.len_utf8(),
            _ => text.find(|c: char| c.is_whitespace() || c == ';').unwrap_or(text.len()),
        };
        let (piece, rest) = text.split_at(length);
        if first != ';' && !first.is_whitespace() {
            tokens.push(Token { text: piece, line, column });
        }
        for character in piece.chars() {
            (line, column) = if character == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        text = rest;
    }
    Ok(tokens)
}
