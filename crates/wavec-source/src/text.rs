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

/// What follows `#name` on a line that holds this preprocessor directive.
pub fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    let rest = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?;
    Some(rest.split("//").next().unwrap_or(rest).trim())
}
