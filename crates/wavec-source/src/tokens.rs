//! GLSL or HLSL as tokens that can be replaced while every line stays where it is.

use std::cell::OnceCell;
use std::ops::Range;

pub fn is_word_part(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

pub struct Tokens<'a> {
    text: &'a str,
    /// Words and single signs, without blanks and comments.
    spans: Vec<Range<usize>>,
    /// For each token of a preprocessor line, the index of that line's `#`.
    directives: Vec<Option<usize>>,
    replacements: Vec<Option<String>>,
    partners: OnceCell<Vec<Option<usize>>>,
}

/// A function's definition, by its tokens.
pub struct Function {
    pub name: usize,
    /// All before its body, attributes included.
    pub heading: Range<usize>,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Self {
        let (mut spans, mut directives, mut directive, mut at) = (Vec::new(), Vec::new(), None, 0);
        while let Some(first) = text[at..].chars().next() {
            let rest = &text[at..];
            let (length, is_token) = if rest.starts_with("//") {
                let ends = |&(end, _): &(usize, &str)| !rest[..end].ends_with('\\');
                (rest.match_indices('\n').find(ends).map_or(rest.len(), |end| end.0), false)
            } else if let Some(comment) = rest.strip_prefix("/*") {
                (comment.find("*/").map_or(rest.len(), |end| end + 4), false)
            } else if rest.starts_with("\\\n") {
                (2, false)
            } else if is_word_part(first) {
                (rest.find(|c| !is_word_part(c)).unwrap_or(rest.len()), true)
            } else {
                (first.len_utf8(), !first.is_whitespace())
            };
            directive = match first {
                '\n' => None,
                '#' => directive.or(Some(spans.len())),
                _ => directive,
            };
            if is_token {
                spans.push(at..at + length);
                directives.push(directive);
            }
            at += length;
        }
        Self {
            text,
            replacements: vec![None; spans.len()],
            spans,
            directives,
            partners: OnceCell::new(),
        }
    }

    pub fn indices(&self) -> Range<usize> {
        0..self.spans.len()
    }

    /// The token as it was written; empty past either end.
    pub fn get(&self, index: usize) -> &'a str {
        self.spans.get(index).map_or("", |span| &self.text[span.clone()])
    }

    pub fn before(&self, index: usize) -> &'a str {
        self.get(index.wrapping_sub(1))
    }

    /// The name of the directive that the token is in.
    pub fn directive(&self, index: usize) -> Option<&'a str> {
        Some(self.get(self.directives[index]? + 1))
    }

    /// The tokens of the directive that the token is in.
    pub fn directive_tokens(&self, index: usize) -> Range<usize> {
        let start = self.directives[index].unwrap_or(index);
        let own = self.directives[start..].iter().take_while(|&&other| other == Some(start));
        start..start + own.count()
    }

    /// The tokens of the declaration that the token is in, with its semicolon.
    pub fn statement(&self, index: usize) -> Range<usize> {
        let ends =
            |&at: &usize| matches!(self.get(at), ";" | "{" | "}") || self.directives[at].is_some();
        let start = (0..index).rfind(ends).map_or(0, |end| end + 1);
        start..(index..self.spans.len()).find(ends).map_or(index, |end| end + 1)
    }

    /// The functions that are defined outside any braces.
    pub fn functions(&self) -> Vec<Function> {
        let (mut functions, mut start, mut name) = (Vec::new(), 0, None);
        let (mut braces, mut brackets) = (0, 0);
        for at in self.indices().filter(|&at| self.directives[at].is_none()) {
            match self.get(at) {
                "(" | "[" => {
                    let is_name = self.get(at) == "(" && self.before(at) != "register";
                    if is_name && braces == 0 && brackets == 0 {
                        name = at.checked_sub(1);
                    }
                    brackets += 1;
                }
                ")" | "]" => brackets = 0.max(brackets - 1),
                "{" => {
                    functions.extend(name.take().map(|name| Function { name, heading: start..at }));
                    braces += 1;
                }
                "}" => (braces, start) = (0.max(braces - 1), at + 1),
                ";" => (start, name) = (at + 1, None),
                _ => {}
            }
        }
        functions
    }

    /// The arguments between the brackets that open at `index`.
    pub fn arguments(&self, index: usize) -> Vec<Range<usize>> {
        let end = self.partner(index).unwrap_or(index);
        let (mut arguments, mut start, mut at) = (Vec::new(), index + 1, index + 1);
        while at <= end {
            match self.get(at) {
                "(" | "[" | "{" => at = self.partner(at).unwrap_or(at),
                word if word == "," || at == end => {
                    arguments.push(start..at);
                    start = at + 1;
                }
                _ => {}
            }
            at += 1;
        }
        arguments
    }

    /// The file's name and the line of a token, by the `#line` directives of preprocessed text.
    pub fn place(&self, index: usize) -> (&'a str, u32) {
        let (mut file, mut line) = ("", 1u32);
        for text in self.text[..self.spans[index].start].split_inclusive('\n') {
            match crate::text::directive(text, "line") {
                Some(rest) => {
                    let (number, name) = rest.split_once(' ').unwrap_or((rest, file));
                    (file, line) = (name.trim_matches('"'), number.parse().unwrap_or(line));
                }
                None => line = line.saturating_add(text.ends_with('\n').into()),
            }
        }
        (file, line)
    }

    /// The bracket that goes with the one at `index`.
    pub fn partner(&self, index: usize) -> Option<usize> {
        let partners = self.partners.get_or_init(|| {
            let (mut partners, mut open) = (vec![None; self.spans.len()], Vec::new());
            for at in self.indices() {
                match self.get(at) {
                    "(" | "[" | "{" => open.push(at),
                    ")" | "]" | "}" if let Some(start) = open.pop() => {
                        (partners[start], partners[at]) = (Some(at), Some(start));
                    }
                    _ => {}
                }
            }
            partners
        });
        *partners.get(index)?
    }

    pub fn replace(&mut self, index: usize, text: impl Into<String>) {
        self.replacements[index] = Some(text.into());
    }

    pub fn remove(&mut self, tokens: Range<usize>) {
        self.replacements[tokens].fill(Some(String::new()));
    }

    pub fn is_replaced(&self, index: usize) -> bool {
        self.replacements[index].is_some()
    }

    pub fn into_text(self) -> String {
        let (mut text, mut copied) = (String::with_capacity(self.text.len()), 0);
        for (span, replacement) in self.spans.into_iter().zip(self.replacements) {
            if let Some(replacement) = replacement {
                text.extend([&self.text[copied..span.start], &replacement]);
                copied = span.end;
            }
        }
        text + &self.text[copied..]
    }
}

/// The value of a register's number or the like.
pub fn literal(word: &str) -> Result<u32, String> {
    const LIMIT: u32 = 1 << 24;
    let digits = word.trim_end_matches(['u', 'U']);
    let number =
        digits.strip_prefix("0x").map_or(digits.parse(), |hex| u32::from_str_radix(hex, 16));
    let number = number.ok().filter(|&number| number < LIMIT);
    number.ok_or_else(|| format!("`{word}` is no number below {LIMIT}"))
}
