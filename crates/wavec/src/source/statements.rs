//! Puts a numbered marker before each statement of preprocessed GLSL or HLSL.
//!
//! A marker is an assignment of its number to one global variable. The text is one that glslang has
//! accepted, so only the outline of statements is parsed.

use super::directive;

pub(super) const MARKER: &str = "wavec_statement_marker";
const MAX_NESTING: u32 = 256;

/// A file as glslang names it, and a line in it.
pub(super) type Place<'a> = (&'a str, u32);

#[derive(Clone, Copy)]
struct Token<'a> {
    text: &'a str,
    start: usize,
    place: Place<'a>,
}

/// The marked text, and the place of each marker. `None` if the text has another outline than expected.
pub(super) fn mark(code: &str, is_hlsl: bool) -> Option<(String, Vec<Place<'_>>)> {
    let tokens = tokens(code);
    let mut marker =
        Marker { code, tokens, next: 0, copied: 0, text: String::new(), places: Vec::new() };
    marker.insert(&format!("{}int {MARKER}; ", if is_hlsl { "static " } else { "" }));
    let mut opened = Vec::new();
    // The token after the last parameter list.
    let mut after_parameters = None;
    while let Some(text) = marker.peek() {
        let trailer = after_parameters.map(|start| &marker.tokens[start..marker.next]);
        match (text, trailer) {
            ("{", Some([] | [Token { text: ":", .. }, _])) => marker.statement(0)?,
            _ => marker.next += 1,
        }
        if text == "(" {
            opened.push(marker.tokens[marker.next.checked_sub(2)?].text);
        } else if text == ")" && opened.pop()? != "register" {
            after_parameters = Some(marker.next);
        }
    }
    marker.text.push_str(&code[marker.copied..]);
    Some((marker.text, marker.places))
}

fn tokens(code: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut place, mut line_start) = (Vec::new(), ("", 1u32), 0);
    // Before desktop GLSL 3.30, `#line` numbers its own line, not the next.
    let mut numbers_itself = false;
    for line in code.split_inclusive('\n') {
        let mut next_line = place.1.saturating_add(1);
        if let Some(version) = directive(line, "version") {
            numbers_itself = version.starts_with('1') && !version.starts_with("100");
        } else if let Some(rest) = directive(line, "line") {
            let (number, file) = rest.split_once(' ').unwrap_or((rest, place.0));
            place.0 = file.trim_matches('"');
            next_line = number.parse().unwrap_or(0u32).saturating_add(numbers_itself.into());
        } else if directive(line, "").is_none() {
            let mut rest = line.trim_start();
            while !rest.is_empty() {
                let (text, after) = rest.split_at(token_length(rest));
                tokens.push(Token { text, start: line_start + line.len() - rest.len(), place });
                rest = after.trim_start();
            }
        }
        place.1 = next_line;
        line_start += line.len();
    }
    tokens
}

fn token_length(text: &str) -> usize {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut escaped = false;
    let ends_string = |c: char| {
        let ends = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        ends
    };
    let length = match text.strip_prefix('"') {
        Some(string) => string.find(ends_string).map(|end| end + 2),
        None if text.starts_with(is_word) => text.find(|c| !is_word(c)),
        None => text.chars().next().map(char::len_utf8),
    };
    length.unwrap_or(text.len())
}

struct Marker<'a> {
    code: &'a str,
    tokens: Vec<Token<'a>>,
    next: usize,
    /// How much of `code` is in `text`.
    copied: usize,
    text: String,
    places: Vec<Place<'a>>,
}

impl<'a> Marker<'a> {
    fn peek(&self) -> Option<&'a str> {
        self.tokens.get(self.next).map(|token| token.text)
    }

    fn take(&mut self, text: &str) -> bool {
        let found = self.peek() == Some(text);
        self.next += usize::from(found);
        found
    }

    /// Adds text before the next token.
    fn insert(&mut self, text: &str) {
        let end = self.tokens.get(self.next).map_or(self.code.len(), |token| token.start);
        self.text.extend([&self.code[self.copied..end], text]);
        self.copied = end;
    }

    fn insert_marker(&mut self, separator: char) -> Option<()> {
        let text = format!(" {MARKER} = {}{separator} ", self.places.len());
        self.places.push(self.tokens.get(self.next)?.place);
        self.insert(&text);
        Some(())
    }

    /// Passes the next `end` that is outside all brackets opened from here on.
    fn skip_past(&mut self, end: &str) -> Option<()> {
        let mut depth = 0u32;
        loop {
            let text = self.peek()?;
            self.next += 1;
            match text {
                _ if text == end && depth == 0 => return Some(()),
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth = depth.checked_sub(1)?,
                _ => {}
            }
        }
    }

    fn statement(&mut self, depth: u32) -> Option<()> {
        (depth < MAX_NESTING).then_some(())?;
        if self.take("{") {
            while !self.take("}") {
                self.statement(depth + 1)?;
            }
            return Some(());
        }
        if self.take("case") || self.take("default") {
            return self.skip_past(":");
        }
        if self.take(";") {
            return Some(());
        }
        self.insert_marker(';')?;
        while self.take("[") {
            self.skip_past("]")?;
        }
        match self.peek()? {
            keyword @ ("if" | "for" | "while" | "switch") => {
                self.next += 2;
                self.skip_past(")")?;
                self.body(depth)?;
                if keyword == "if" && self.take("else") {
                    self.body(depth)?;
                }
                Some(())
            }
            "do" => {
                self.next += 1;
                self.body(depth)?;
                (self.take("while") && self.take("(")).then_some(())?;
                self.insert_marker(',')?;
                self.skip_past(")")
            }
            "{" => self.statement(depth + 1),
            _ => self.skip_past(";"),
        }
    }

    /// A statement that must stay one when it is marked.
    fn body(&mut self, depth: u32) -> Option<()> {
        if self.peek()? == "{" {
            return self.statement(depth + 1);
        }
        self.insert("{");
        self.statement(depth + 1)?;
        self.insert("}");
        Some(())
    }
}
