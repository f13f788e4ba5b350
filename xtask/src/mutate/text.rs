//! Damage to text, by words and by lines.

use std::ops::Range;

use fastrand::Rng;

const NUMBERS: [&str; 12] =
    ["0", "1", "3", "-1", "33", "255", "4096", "65535", "2147483647", "4294967295", "1e39", "0.5"];
const ODD_TEXTS: [&str; 9] = ["", " ", "\n", "\"", "[", "]", "\\", "é", "\0"];

/// The longest run around a random place whose characters all `belong`.
fn run(text: &str, random: &mut Rng, belongs: fn(char) -> bool) -> Range<usize> {
    let from = text.floor_char_boundary(random.usize(..=text.len()));
    let inside = text[from..].find(belongs).map_or(from, |distance| from + distance);
    let start = text[..inside].trim_end_matches(belongs).len();
    start..text.len() - text[inside..].trim_start_matches(belongs).len()
}

fn word(text: &str, random: &mut Rng) -> Range<usize> {
    run(text, random, |c| c.is_alphanumeric() || c == '_')
}

fn line(text: &str, random: &mut Rng) -> Range<usize> {
    run(text, random, |c| c != '\n')
}

/// `donor` is another text of the same format.
pub fn mutate(text: &mut String, donor: &str, random: &mut Rng) {
    let source = if random.bool() { donor } else { text.as_str() };
    let (place, new) = match random.u32(..16) {
        0..5 => {
            let number = NUMBERS[random.usize(..NUMBERS.len())];
            (run(text, random, |c| c.is_ascii_digit()), number.to_owned())
        }
        5..10 => (word(text, random), source[word(source, random)].to_owned()),
        10 | 11 => (word(text, random), ODD_TEXTS[random.usize(..ODD_TEXTS.len())].to_owned()),
        12 => (line(text, random), String::new()),
        13 | 14 => {
            let start = line(text, random).start;
            (start..start, format!("{}\n", &source[line(source, random)]))
        }
        _ => (word(text, random).end..text.len(), String::new()),
    };
    text.replace_range(place, &new);
}
