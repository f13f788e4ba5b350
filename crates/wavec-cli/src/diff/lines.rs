//! Pairs the source lines of two profiles. An edit moves lines, so they are known by their text.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Line {
    file: Option<String>,
    line: Option<u32>,
    text: Option<String>,
    cycles: f64,
}

/// A line's old and new cycles, of which one is 0 if it came or went.
pub struct LineChange {
    pub place: String,
    pub text: String,
    pub cycles: [f64; 2],
}

impl Line {
    fn place(&self) -> String {
        self.file
            .as_ref()
            .zip(self.line)
            .map_or("(no line)".into(), |(file, line)| format!("{file}:{line}"))
    }
}

/// Lines with the same text are paired in their order. A line has its new place, if it has one.
pub fn changes(profiles: [&[Line]; 2]) -> Vec<LineChange> {
    let mut alike = BTreeMap::<_, [Vec<&Line>; 2]>::new();
    for (side, lines) in profiles.into_iter().enumerate() {
        for line in lines {
            let words = line.text.as_ref().map(|text| Vec::from_iter(text.split_whitespace()));
            alike.entry(words.ok_or_else(|| line.place())).or_default()[side].push(line);
        }
    }
    let mut changes = Vec::new();
    for mut sides in alike.into_values() {
        sides.iter_mut().for_each(|lines| lines.sort_by_key(|it| (&it.file, it.line)));
        for index in 0..sides[0].len().max(sides[1].len()) {
            let [old, new] = sides.each_ref().map(|lines| lines.get(index));
            let cycles = [old, new].map(|line| line.map_or(0.0, |line| line.cycles));
            if let Some(line) = new.or(old).filter(|_| cycles[0] != cycles[1]) {
                let place =
                    if new.is_some() { line.place() } else { format!("was {}", line.place()) };
                changes.push(LineChange {
                    place,
                    text: line.text.clone().unwrap_or_default(),
                    cycles,
                });
            }
        }
    }
    changes
}
