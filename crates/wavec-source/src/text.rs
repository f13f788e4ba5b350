//! Lines of source text.

/// The text without its byte-order mark, and with `\n` for every kind of line end.
pub fn unix_text(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

/// The line without the block comments that it starts with, or is inside.
pub fn skip_comments<'a>(mut line: &'a str, in_comment: &mut bool) -> &'a str {
    loop {
        if *in_comment {
            let Some((_, rest)) = line.split_once("*/") else { return "" };
            (line, *in_comment) = (rest, false);
        }
        let Some(rest) = line.trim_start().strip_prefix("/*") else { return line };
        (line, *in_comment) = (rest, true);
    }
}

/// Each line from its first code on.
pub fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    let mut in_comment = false;
    text.lines().map(move |line| {
        let code = skip_comments(line, &mut in_comment);
        let mut rest = code;
        while let Some((_, after)) = rest.split_once('/').filter(|parts| !parts.1.starts_with('/'))
        {
            in_comment = after.starts_with('*');
            rest = skip_comments(&after[in_comment.into()..], &mut in_comment);
        }
        code
    })
}

/// What follows `#name` on a line that holds this preprocessor directive.
pub fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?.trim();
    // A file's name may hold two slashes.
    let name_end = rest.strip_prefix('"').and_then(|name| name.find('"')).map_or(0, |at| at + 1);
    Some(rest[name_end..].find("//").map_or(rest, |at| rest[..name_end + at].trim_end()))
}

pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The text in parts that are well within the 65,535 words of a SPIR-V instruction.
pub fn source_parts(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let part;
        (part, text) = text.split_at(text.floor_char_boundary(200_000));
        (!part.is_empty()).then_some(part)
    })
}
