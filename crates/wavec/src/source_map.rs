//! From machine code back to source lines.

use borsh::{BorshDeserialize, BorshSerialize};
use wavec_front::spirv::{LineTable, embedded_texts};
use wavec_ir::{Function, Position};

use crate::StageInput;
use crate::source::unix_text;

/// A module has fewer words than this many bits count, so the bits above can name the input.
const WORD_BITS: u32 = 28;

/// The source line of each instruction of a shader.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct SourceMap {
    /// The files that the instructions come from.
    pub files: Vec<SourceFile>,
    /// The line from each byte offset on.
    spans: Vec<(u32, Option<SourceLine>)>,
}

/// A file that a module's debug information names.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct SourceFile {
    pub name: String,
    /// Its text, with `\n` after each line, if the module holds it.
    pub text: Option<String>,
}

/// A line of one of [`SourceMap::files`].
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, BorshSerialize, BorshDeserialize,
)]
#[non_exhaustive]
pub struct SourceLine {
    /// The file's index.
    pub file: usize,
    /// Counted from 1.
    pub line: u32,
}

impl SourceMap {
    /// The line that the instruction at a byte offset of the code was made for, if there is one.
    pub fn line_at(&self, offset: u32) -> Option<SourceLine> {
        self.spans[..self.spans.partition_point(|span| span.0 <= offset)].last()?.1
    }

    /// `positions` are by word of the code, from functions that went through [`name_input`].
    pub(crate) fn new(positions: &[(u32, Position)], inputs: &[StageInput<'_>]) -> Self {
        let mut map = Self::default();
        let mut modules: Vec<_> = inputs.iter().map(|_| None).collect();
        let mut tgsi_files: Vec<Option<(usize, Vec<usize>)>> =
            inputs.iter().map(|_| None).collect();
        for &(code_word, position) in positions {
            let input = (position.0 >> WORD_BITS) as usize;
            if let Some(text) = inputs[input].code.tgsi() {
                let stage = inputs[input].code.tgsi_stage().map_or("", |stage| stage.short_name());
                let (file, starts) = tgsi_files[input].get_or_insert_with(|| {
                    let name = format!("{stage}.tgsi");
                    (map.add(SourceFile { name, text: Some(unix_text(text)) }), line_starts(text))
                });
                let line = starts.partition_point(|&start| start < word(position) as usize) as u32;
                map.extend(code_word, (line > 0).then_some(SourceLine { file: *file, line }));
                continue;
            }
            let (table, texts, known) = modules[input].get_or_insert_with(|| {
                let words = inputs[input].code.spirv().unwrap_or_default();
                (LineTable::new(words), embedded_texts(words), Vec::<(String, usize)>::new())
            });
            let found = table.find(word(position)).filter(|found| found.line != 0);
            let line = found.map(|found| {
                let index = known.iter().position(|(name, _)| *name == found.file);
                let index = index.unwrap_or_else(|| {
                    let text = texts.get(&found.file).map(|text| unix_text(text));
                    let file = map.add(SourceFile { name: found.file.clone(), text });
                    known.push((found.file, file));
                    known.len() - 1
                });
                SourceLine { file: known[index].1, line: found.line }
            });
            map.extend(code_word, line);
        }
        map
    }

    /// Adds the lines of code that follows from the byte offset `start` on.
    pub(crate) fn append(&mut self, other: &Self, start: u32) {
        if !self.spans.is_empty() {
            self.extend(start / 4, None);
        }
        let files = Vec::from_iter(other.files.iter().map(|file| self.add(file.clone())));
        for &(offset, line) in &other.spans {
            let line = line.map(|line| SourceLine { file: files[line.file], ..line });
            self.extend((start + offset) / 4, line);
        }
    }

    fn extend(&mut self, code_word: u32, line: Option<SourceLine>) {
        if self.spans.last().is_none_or(|last| last.1 != line) {
            self.spans.push((4 * code_word, line));
        }
    }

    fn add(&mut self, file: SourceFile) -> usize {
        self.files.iter().position(|known| *known == file).unwrap_or_else(|| {
            self.files.push(file);
            self.files.len() - 1
        })
    }
}

/// The byte offset of each line.
fn line_starts(text: &str) -> Vec<usize> {
    let ends = text.match_indices(['\n', '\r']).filter(|end| !text[end.0..].starts_with("\r\n"));
    [0].into_iter().chain(ends.map(|end| end.0 + 1)).collect()
}

/// Makes the positions say which input they are in, as two stages can become one hardware shader.
pub(crate) fn name_input(function: &mut Function, input: usize) {
    function.insts.iter_mut().for_each(|inst| inst.position.0 |= (input as u32) << WORD_BITS);
}

/// The place in its own input.
pub(crate) fn word(position: Position) -> u32 {
    position.0 & ((1 << WORD_BITS) - 1)
}
