//! Whole programs as text.

use std::fmt::Write;

use crate::{Inst, OpFlags, Target, decode, encode};

/// One line of a listing.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// The words that the line stands for.
    pub words: std::ops::Range<usize>,
    /// The label before it, if a branch leads here. Labels are the assembler's local numbers, so
    /// that listings can be joined: a branch to `3:` says `3f` forwards and `3b` backwards.
    pub label: Option<usize>,
    /// `None` for data and for words that are no instruction.
    pub inst: Option<Inst>,
    /// An instruction or a directive, without indentation.
    pub text: String,
}

/// The text of a program, from which `llvm-mc` makes the same words; see
/// [`Target::llvm_mc_arguments`]. The first `code_dwords` are instructions, the rest padding and
/// constants. Only the unused fields of another compiler's instructions may come out differently.
pub fn listing(target: Target, words: &[u32], code_dwords: usize) -> String {
    let mut text = String::with_capacity(words.len() * 32);
    for line in disassemble(target, words, code_dwords) {
        if let Some(label) = line.label {
            text.extend([&label.to_string(), ":\n"]);
        }
        text.extend(["\t", &line.text, "\n"]);
    }
    text
}

/// The lines of [`listing`], for callers that add their own columns or comments.
pub fn disassemble(target: Target, words: &[u32], code_dwords: usize) -> Vec<Line> {
    let code = &words[..code_dwords.min(words.len())];
    let mut lines = Vec::new();
    let mut start = 0;
    while start < code.len() {
        let (inst, dwords) =
            decode(target, &code[start..]).map_or((None, 1), |(i, n)| (Some(i), n));
        lines.push(Line { words: start..start + dwords, label: None, inst, text: String::new() });
        start += dwords;
    }
    push_data(&mut lines, words, start);

    let destinations: Vec<Option<usize>> =
        lines.iter().map(|line| destination(line, &lines)).collect();
    let mut labelled: Vec<usize> = destinations.iter().flatten().copied().collect();
    labelled.sort_unstable();
    labelled.dedup();
    for (number, index) in labelled.into_iter().enumerate() {
        lines[index].label = Some(number + 1);
    }

    let mut scratch = Vec::new();
    for (index, destination) in destinations.into_iter().enumerate() {
        let line = &lines[index];
        let own_words = &words[line.words.clone()];
        lines[index].text = match line.inst {
            Some(inst) => {
                let label = destination.and_then(|to| {
                    Some(format!("{}{}", lines[to].label?, if to > index { 'f' } else { 'b' }))
                });
                let text = super::print(&inst, target, label.as_deref());
                scratch.clear();
                // The assembler refuses what our encoder does, and another length would move branches.
                let assembles = encode(target, &inst, &mut scratch).is_ok()
                    && super::vector::has_spelling(&inst, target.generation());
                if assembles && scratch.len() == own_words.len() {
                    text
                } else {
                    format!("{} ; {text}", directive(own_words))
                }
            }
            None => directive(own_words),
        };
    }
    lines
}

/// The index of the line that `line` branches to.
fn destination(line: &Line, lines: &[Line]) -> Option<usize> {
    let inst = line.inst.filter(|inst| inst.op.has(OpFlags::BRANCH))?;
    let word = line.words.end.checked_add_signed((inst.imm() as i16).into())?;
    lines.binary_search_by_key(&word, |line| line.words.start).ok()
}

const WORDS_PER_LINE: usize = 4;

/// Adds lines for `words[start..]`: a run of equal words makes one line.
fn push_data(lines: &mut Vec<Line>, words: &[u32], mut start: usize) {
    while let Some(first) = words.get(start) {
        let run = words[start..].iter().take_while(|&word| word == first).count();
        let end = words.len().min(start + run.max(WORDS_PER_LINE));
        lines.push(Line { words: start..end, label: None, inst: None, text: String::new() });
        start = end;
    }
}

fn directive(words: &[u32]) -> String {
    if words.len() > WORDS_PER_LINE && words.iter().all(|&word| word == words[0]) {
        return format!(".fill {}, 4, {:#010x}", words.len(), words[0]);
    }
    let mut text = String::from(".long");
    for (position, word) in words.iter().enumerate() {
        let separator = if position == 0 { "" } else { "," };
        write!(text, "{separator} {word:#010x}").expect("writing to a string cannot fail");
    }
    text
}
