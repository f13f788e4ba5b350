//! Makes a [`SourceMap`] from the positions that the instructions have kept through the passes.

use std::collections::{BTreeMap, HashMap};

use wavec_front::spirv::{CallTable, LineTable, Names, Variable, embedded_texts};
use wavec_ir::analysis::Uses;
use wavec_ir::{Access, Function, Op, Position};

use super::{
    Origin, SourceCall, SourceFile, SourceLine, SourceMap, SourceVariable, WORD_BITS, word,
};
use crate::StageInput;
use crate::source::unix_text;

/// The locals that lowering will put in scratch memory: their bytes, and the position of a store.
pub(crate) fn scratch_locals(function: &Function) -> Vec<(u32, Position)> {
    if function.locals.is_empty() {
        return Vec::new();
    }
    let mut uses = Uses::default();
    uses.compute(function);
    let mut accesses = BTreeMap::<u16, [Option<Position>; 2]>::new();
    for (at, inst) in function.values().zip(&function.insts) {
        if matches!(inst.op, Op::LoadLocal | Op::StoreLocal) && uses.is_live(at) {
            let firsts = accesses.entry(Access::from(inst.imm).object).or_default();
            firsts[usize::from(inst.op == Op::StoreLocal)].get_or_insert(inst.position);
        }
    }
    let in_scratch = |(local, [load, store]): (u16, [Option<Position>; 2])| {
        Some((function.locals[usize::from(local)].bytes, load.and(store)?))
    };
    accesses.into_iter().filter_map(in_scratch).collect()
}

/// What is known of one input.
enum Module<'a> {
    /// The file, and the byte offset of each line.
    Tgsi(usize, Vec<usize>),
    Spirv(Box<Spirv<'a>>),
}

struct Spirv<'a> {
    lines: LineTable,
    names: Names<'a>,
    texts: HashMap<String, String>,
    /// The indices of what is in the map already; calls by their position.
    files: HashMap<String, usize>,
    calls: HashMap<u32, usize>,
    variables: HashMap<(String, u32, Option<usize>), usize>,
    /// By name and first use.
    declarations: HashMap<(String, u32), Option<SourceLine>>,
}

pub(crate) struct Tracer<'a> {
    pub inputs: &'a [StageInput<'a>],
    /// By input.
    pub calls: &'a [CallTable],
}

impl Tracer<'_> {
    /// `positions` are by word of the code. All are from functions that went through
    /// [`name_input`](super::name_input).
    pub fn source_map(
        &self,
        positions: &[(u32, Position)],
        arrays: &[(u32, Position)],
    ) -> SourceMap {
        let mut map = SourceMap::default();
        let mut modules = Vec::from_iter(self.inputs.iter().map(|_| None));
        let mut origin = |map: &mut SourceMap, position: Position| {
            let input = (position.0 >> WORD_BITS) as usize;
            let origin =
                match modules[input].get_or_insert_with(|| Module::new(&self.inputs[input], map)) {
                    Module::Tgsi(file, starts) => {
                        let line =
                            starts.partition_point(|&start| start < word(position) as usize) as u32;
                        Origin {
                            line: (line > 0).then_some(SourceLine { file: *file, line }),
                            ..Origin::default()
                        }
                    }
                    Module::Spirv(module) => {
                        module.origin(map, &self.calls[input], Position(word(position)))
                    }
                };
            Origin { is_spill: position.0 & Position::SPILL != 0, ..origin }
        };
        let mut known = HashMap::new();
        for &(code_word, position) in positions {
            let origin = *known.entry(position.0).or_insert_with(|| origin(&mut map, position));
            map.extend(4 * code_word, origin);
        }
        map.scratch_arrays =
            arrays.iter().map(|&(bytes, store)| (bytes, origin(&mut map, store))).collect();
        map
    }
}

impl<'a> Module<'a> {
    fn new(input: &StageInput<'a>, map: &mut SourceMap) -> Self {
        if let Some(text) = input.code.tgsi() {
            let stage = input.code.tgsi_stage().map_or("", |stage| stage.short_name());
            let file = SourceFile { name: format!("{stage}.tgsi"), text: Some(unix_text(text)) };
            return Self::Tgsi(map.add(file), line_starts(text));
        }
        let words = input.code.spirv().unwrap_or_default();
        let (lines, names, texts) =
            (LineTable::new(words), Names::new(words), embedded_texts(words));
        let (files, calls, variables, declarations) = Default::default();
        Self::Spirv(Box::new(Spirv { lines, names, texts, files, calls, variables, declarations }))
    }
}

impl Spirv<'_> {
    fn origin(&mut self, map: &mut SourceMap, table: &CallTable, position: Position) -> Origin {
        let (positions, chain): (Vec<_>, Vec<_>) = table.chain(position).unzip();
        // For each place in the chain, the call that it stands in.
        let mut calls = vec![None; chain.len()];
        for depth in (1..chain.len()).rev() {
            calls[depth - 1] = self.calls.get(&positions[depth].0).copied().or_else(|| {
                let function =
                    self.names.function(chain[depth - 1]).map_or("", |it| it.0).to_owned();
                let line = self.line(map, chain[depth]);
                map.calls.push(SourceCall { function, line, caller: calls[depth] });
                self.calls.insert(positions[depth].0, map.calls.len() - 1);
                Some(map.calls.len() - 1)
            });
        }
        let line = self.line(map, chain[0]);
        let variable = self.names.assigned(&chain).map(|variable| {
            let call = variable.depth.and_then(|depth| calls[depth]);
            let key = (variable.name.clone(), variable.first_use, call);
            self.variables.get(&key).copied().unwrap_or_else(|| {
                let line = self.declaration(map, &variable);
                map.variables.push(SourceVariable { name: variable.name, line, call });
                *self.variables.entry(key).or_insert(map.variables.len() - 1)
            })
        });
        Origin { line, call: calls[0], variable, is_spill: false }
    }

    fn line(&mut self, map: &mut SourceMap, offset: u32) -> Option<SourceLine> {
        let found = self.lines.find(offset).filter(|found| found.line != 0)?;
        let file = *self.files.entry(found.file).or_insert_with_key(|name| {
            let text = self.texts.get(name).map(|text| unix_text(text));
            map.add(SourceFile { name: name.clone(), text })
        });
        Some(SourceLine { file, line: found.line })
    }

    /// A variable has no line of its own, so the text is searched from its first use upwards.
    fn declaration(&mut self, map: &mut SourceMap, variable: &Variable) -> Option<SourceLine> {
        let key = (variable.name.clone(), variable.first_use);
        if let Some(&known) = self.declarations.get(&key) {
            return known;
        }
        let used = self.line(map, variable.first_use)?;
        let function = variable.depth.and_then(|_| self.names.function(variable.first_use));
        let heading =
            function.and_then(|function| self.lines.find(function.1)).map_or(0, |it| it.line);
        let text = map.files[used.file].text.as_deref().unwrap_or_default();
        let above = text.lines().zip(1..=used.line).skip(heading.saturating_sub(1) as usize);
        let found = above.filter(|(text, _)| declares(text, &variable.name)).last();
        *self
            .declarations
            .entry(key)
            .or_insert(Some(SourceLine { line: found.map_or(used.line, |it| it.1), ..used }))
    }
}

/// Whether a line has `name` right after a type or `var`, or in a list of declarations.
fn declares(line: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let code = line.split("//").next().unwrap_or_default();
    code.match_indices(name).any(|(at, _)| {
        let (before, after) = (code[..at].trim_end(), code[at + name.len()..].trim_start());
        let follows_type = before.len() < at
            && before.ends_with(is_word)
            && !before.ends_with("return")
            && !before.ends_with("else");
        let is_listed =
            before.ends_with(',') && after.starts_with(['=', ';']) && !after.starts_with("==");
        is_listed || follows_type && after.starts_with(['=', ';', '[', ',', ')', ':'])
    })
}

/// The byte offset of each line.
fn line_starts(text: &str) -> Vec<usize> {
    let ends = text.match_indices(['\n', '\r']).filter(|end| !text[end.0..].starts_with("\r\n"));
    [0].into_iter().chain(ends.map(|end| end.0 + 1)).collect()
}
