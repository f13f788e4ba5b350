//! Puts findings into the source's terms.

use std::collections::HashMap;
use std::fmt;

use wavec::Stage;
use wavec::probes::{LineTable, Names, OriginKind, embedded_texts};

use super::shared::{Action, Race};
use super::{Checker, Fault, Finding, Invocation, Site, printf};
use crate::Observations;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BugKind {
    OutOfRange,
    Race,
    NeverWritten,
}

impl BugKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::OutOfRange => "out of range",
            Self::Race => "race",
            Self::NeverWritten => "never written",
        }
    }
}

/// Where in a shader.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    /// With its text, if the module holds that.
    Line { file: String, line: u32, text: Option<String> },
    /// Of a module without source lines.
    Word(Stage, u32),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line { file, line, .. } => write!(f, "{file}:{line}"),
            Self::Word(stage, word) => write!(f, "{stage} shader, SPIR-V word {word}"),
        }
    }
}

/// A mistake of a shader's own.
#[derive(Clone, Debug)]
pub struct Bug {
    pub kind: BugKind,
    pub place: Place,
    /// About the first time that it happened.
    pub message: String,
    pub count: u64,
}

struct Module<'a> {
    names: Names<'a>,
    lines: LineTable,
    texts: HashMap<String, String>,
}

impl Module<'_> {
    fn place(&self, stage: Stage, word: u32) -> Place {
        let Some(found) = self.lines.find(word).filter(|it| it.line > 0) else {
            return Place::Word(stage, word);
        };
        let text =
            self.texts.get(&found.file).and_then(|text| text.lines().nth(found.line as usize - 1));
        Place::Line {
            text: text.map(|text| text.trim().to_owned()),
            file: found.file,
            line: found.line,
        }
    }

    fn name(&self, word: u32, nameless: &str) -> String {
        self.names.accessed(&[word]).map_or(nameless.into(), |it| format!("`{}`", it.name))
    }
}

fn who(stage: Stage, invocation: Invocation, nameless: &str) -> String {
    match invocation {
        Some([x, y, _]) if stage == Stage::Fragment => format!("pixel ({x}, {y})"),
        Some([x, 0, 0]) => format!("invocation {x}"),
        Some([x, y, 0]) => format!("invocation ({x}, {y})"),
        Some([x, y, z]) => format!("invocation ({x}, {y}, {z})"),
        None => nameless.into(),
    }
}

fn verb(action: Action) -> &'static str {
    match action {
        Action::Load => "reads",
        Action::Store => "writes",
        Action::Atomic => "updates",
    }
}

impl Checker {
    pub(crate) fn describe(&self, into: &mut Observations) {
        let mut modules = HashMap::new();
        let sites = self.findings.iter().map(|it| it.site).chain(self.prints.iter().map(|it| it.0));
        for Site { module, .. } in sites {
            let words = &self.modules[module];
            modules.entry(module).or_insert_with(|| Module {
                names: Names::new(words),
                lines: LineTable::new(words),
                texts: embedded_texts(words),
            });
        }
        // One mistake shows in many instructions of its line.
        let mut subjects = Vec::new();
        for finding in &self.findings {
            let Some((subject, bug)) = self.bug(finding, &modules[&finding.site.module]) else {
                continue;
            };
            if !subjects.contains(&(bug.place.clone(), subject.clone())) {
                subjects.push((bug.place.clone(), subject));
                into.bugs.push(bug);
            }
        }
        let print = |(site, arguments): &(Site, Vec<_>)| {
            printf::format(
                &modules[&site.module].names.format(site.word).unwrap_or_default(),
                arguments,
            )
        };
        into.printed.extend(self.prints.iter().map(print));
        into.notes.extend(
            (self.dropped_prints > 0)
                .then(|| format!("{} more prints are left out", self.dropped_prints)),
        );
    }

    /// With what tells it from the other bugs of its line. `None` if it is harmless, or follows from another.
    fn bug(&self, finding: &Finding, module: &Module) -> Option<(String, Bug)> {
        let &Finding { site, message, invocations: [own, other], count, .. } = finding;
        let (stage, [first, second]) = (message.stage, message.operands);
        let own = who(stage, own, "an invocation");
        let name = |word| module.names.accessed(&[word]).map(|it| it.name);
        let has = |word, is_it: fn(Fault) -> bool| {
            self.findings.iter().any(|it| {
                it.site.module == site.module && is_it(it.fault) && name(it.site.word) == name(word)
            })
        };
        let (kind, subject, text) = match finding.fault {
            Fault::Index => {
                let (array, index) = (module.name(site.word, "an array"), first as i32);
                let text =
                    format!("{own} indexes {array} with {index}, but its length is {second}");
                (BugKind::OutOfRange, text.clone(), text)
            }
            Fault::Bytes if has(site.word, |fault| fault == Fault::Index) => return None,
            Fault::Bytes => {
                let (buffer, end) = (
                    module.name(site.word, "a buffer"),
                    u64::from(first) + u64::from(message.detail),
                );
                let text = format!(
                    "{own} reaches bytes {first} to {end} of {buffer}, but its buffer has {second}"
                );
                (BugKind::OutOfRange, buffer, text)
            }
            Fault::Undefined { is_never_assigned: true, .. }
                if module.names.stores_structure(site.word) =>
            {
                return None;
            }
            Fault::Undefined { origin, .. } => {
                let read_at = Some(module.place(stage, origin))
                    .filter(|it| *it != module.place(stage, site.word));
                let read_at = read_at.map_or(String::new(), |place| format!(", read at {place}"));
                let follows = |fault| matches!(fault, Fault::Race(_) | Fault::Index);
                match module.names.origin_kind(origin)? {
                    OriginKind::Texel if module.names.defines_outside_texels() => return None,
                    OriginKind::Texel => {
                        let image = module.name(origin, "an image");
                        (
                            BugKind::OutOfRange,
                            image.clone(),
                            format!("{own} uses a texel from outside {image}{read_at}"),
                        )
                    }
                    OriginKind::Memory if has(origin, follows) => return None,
                    kind => {
                        let variable = module.name(origin, "a variable");
                        let read_at = if kind == OriginKind::Memory { &read_at } else { "" };
                        let text = format!(
                            "{own} uses a value of {variable} that nothing has written{read_at}"
                        );
                        (BugKind::NeverWritten, variable, text)
                    }
                }
            }
            Fault::Race(Race { action, earlier_action, earlier_word }) => {
                let previews = |word| self.shared.previews.contains(&Site { word, ..site });
                if earlier_action == Action::Atomic && previews(site.word)
                    || action == Action::Atomic && previews(earlier_word)
                {
                    return None;
                }
                let (variable, other) =
                    (module.name(site.word, "shared memory"), who(stage, other, "another"));
                let (does, did, there) =
                    (verb(action), verb(earlier_action), module.place(stage, earlier_word));
                let text = format!(
                    "{own} {does} {variable} where {other} {did} it at {there}, with no barrier between"
                );
                (BugKind::Race, format!("{variable} {there}"), text)
            }
        };
        Some((subject, Bug { kind, place: module.place(stage, site.word), message: text, count }))
    }
}
