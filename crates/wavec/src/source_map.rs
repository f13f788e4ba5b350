//! From machine code back to source lines, inlined calls and variables.

mod trace;

use borsh::{BorshDeserialize, BorshSerialize};
use wavec_ir::{Function, Position};

pub(crate) use trace::{Tracer, scratch_locals};

/// A position has fewer bits than this, so those above can name the input.
const WORD_BITS: u32 = 28;
pub(crate) const MAX_INPUTS: usize = 1 << (32 - WORD_BITS);

/// Where each instruction of a shader comes from.
#[derive(Clone, Debug, Default, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct SourceMap {
    /// The files that the instructions come from.
    pub files: Vec<SourceFile>,
    /// The inlined calls that have left code. A caller stands before its callees.
    pub calls: Vec<SourceCall>,
    /// The variables that instructions compute.
    pub variables: Vec<SourceVariable>,
    /// The arrays that lie in scratch memory: the bytes of one lane, and the origin of a store.
    pub scratch_arrays: Vec<(u32, Origin)>,
    /// The origin from each byte offset on.
    spans: Vec<(u32, Origin)>,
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

/// One inlined copy of a function.
#[derive(Clone, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct SourceCall {
    /// The function that is called; empty if the module does not name it.
    pub function: String,
    /// Where it is called.
    pub line: Option<SourceLine>,
    /// The index of the call that this one stands in, if it is not in the entry point.
    pub caller: Option<usize>,
}

/// A variable of the source. Each inlined copy of a function has its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct SourceVariable {
    pub name: String,
    /// Where it is declared or, if the text does not show that, first used.
    pub line: Option<SourceLine>,
    /// The index of the call whose function declares it.
    pub call: Option<usize>,
}

/// What an instruction was made for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
#[non_exhaustive]
pub struct Origin {
    pub line: Option<SourceLine>,
    /// The index of the innermost of the [calls](SourceMap::calls) that it stands in.
    pub call: Option<usize>,
    /// The index of the [variable](SourceMap::variables) whose value it helps to compute.
    pub variable: Option<usize>,
    /// It spills a register or loads one again. The rest is then about the instruction that it serves.
    pub is_spill: bool,
}

impl SourceMap {
    /// The line that the instruction at a byte offset of the code was made for, if there is one.
    pub fn line_at(&self, offset: u32) -> Option<SourceLine> {
        self.origin_at(offset).line
    }

    /// All that is known of the instruction at a byte offset of the code.
    pub fn origin_at(&self, offset: u32) -> Origin {
        let before = &self.spans[..self.spans.partition_point(|span| span.0 <= offset)];
        before.last().map(|span| span.1).unwrap_or_default()
    }

    /// The call with this index, and then each that it stands in.
    pub fn chain(&self, call: Option<usize>) -> impl Iterator<Item = &SourceCall> {
        let get = |index: Option<usize>| self.calls.get(index?);
        std::iter::successors(get(call), move |call| get(call.caller))
    }

    /// Adds the lines of code that follows from the byte offset `start` on.
    pub(crate) fn append(&mut self, other: &Self, start: u32) {
        if !self.spans.is_empty() {
            self.extend(start, Origin::default());
        }
        let files = Vec::from_iter(other.files.iter().map(|file| self.add(file.clone())));
        let (calls, variables) = (self.calls.len(), self.variables.len());
        let line =
            |line: Option<SourceLine>| line.map(|it| SourceLine { file: files[it.file], ..it });
        let call = |index: Option<usize>| index.map(|index| calls + index);
        let origin = |origin: Origin| Origin {
            line: line(origin.line),
            call: call(origin.call),
            variable: origin.variable.map(|index| variables + index),
            ..origin
        };
        let moved =
            |it: SourceCall| SourceCall { line: line(it.line), caller: call(it.caller), ..it };
        self.calls.extend(other.calls.iter().cloned().map(moved));
        let moved =
            |it: SourceVariable| SourceVariable { line: line(it.line), call: call(it.call), ..it };
        self.variables.extend(other.variables.iter().cloned().map(moved));
        self.scratch_arrays.extend(other.scratch_arrays.iter().map(|it| (it.0, origin(it.1))));
        other.spans.iter().for_each(|span| self.extend(start + span.0, origin(span.1)));
    }

    fn extend(&mut self, offset: u32, origin: Origin) {
        if self.spans.last().is_none_or(|last| last.1 != origin) {
            self.spans.push((offset, origin));
        }
    }

    fn add(&mut self, file: SourceFile) -> usize {
        self.files.iter().position(|known| *known == file).unwrap_or_else(|| {
            self.files.push(file);
            self.files.len() - 1
        })
    }
}

/// Makes the positions say which input they are in, as two stages can become one hardware shader.
pub(crate) fn name_input(function: &mut Function, input: usize) {
    function.insts.iter_mut().for_each(|inst| inst.position.0 |= (input as u32) << WORD_BITS);
}

/// Makes the positions those of the first input.
pub(crate) fn unname_input(function: &mut Function) {
    function.insts.iter_mut().for_each(|inst| inst.position.0 = word(inst.position));
}

/// The place in its own input.
pub(crate) fn word(position: Position) -> u32 {
    position.0 & (Position::SPILL - 1)
}
