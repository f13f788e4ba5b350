//! From word offsets to source lines, through `OpLine` or the non-semantic `DebugLine`.

use super::error::SourceLine;
use super::words::{Id, Instruction};
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv};
use std::collections::HashMap;

pub(super) const DEBUG_SET: &str = "NonSemantic.Shader.DebugInfo.100";

/// Turns the [`Position`](wavec_ir::Position)s of a module's instructions into source lines.
#[derive(Clone, Debug, Default)]
pub struct LineTable {
    files: HashMap<Id, String>,
    /// From each offset on: the file's string and the line.
    spans: Vec<(u32, Option<(Id, u32)>)>,
}

impl LineTable {
    pub fn new(words: &[u32]) -> LineTable {
        let mut table = LineTable::default();
        let mut debug_set = None;
        // A constant's value, or a `DebugSource`'s file.
        let mut named = HashMap::<Id, u32>::new();
        for inst in Instruction::all(words) {
            match (inst.op(), inst.operands) {
                (Spv::String, &[id, ..]) => drop(table.files.insert(id, inst.string(1))),
                (Spv::Line, &[file, line, ..]) => {
                    table.spans.push((inst.offset, Some((file, line))))
                }
                (Spv::NoLine | Spv::FunctionEnd, _) => table.spans.push((inst.offset, None)),
                (Spv::Constant, &[_, id, value]) => drop(named.insert(id, value)),
                (Spv::ExtInstImport, &[id, ..]) if inst.string_is(1, DEBUG_SET) => {
                    debug_set = Some(id);
                }
                (Spv::ExtInst, &[_, id, set, op, ref rest @ ..]) if Some(set) == debug_set => {
                    match (DebugOp::from_u32(op), rest) {
                        (Some(DebugOp::DebugSource), &[file, ..]) => drop(named.insert(id, file)),
                        (Some(DebugOp::DebugLine), [source, line, ..]) => {
                            let place = named.get(source).copied().zip(named.get(line).copied());
                            table.spans.push((inst.offset, place));
                        }
                        (Some(DebugOp::DebugNoLine), _) => table.spans.push((inst.offset, None)),
                        _ => {}
                    }
                }
                _ => {}
            }
        }
        table
    }

    pub fn find(&self, offset: u32) -> Option<SourceLine> {
        let after = self.spans.partition_point(|span| span.0 <= offset);
        let (file, line) = self.spans[..after].last()?.1?;
        Some(SourceLine { file: self.files.get(&file)?.clone(), line })
    }
}

/// The source texts that a module holds, by the name of their file.
pub fn embedded_texts(words: &[u32]) -> HashMap<String, String> {
    let mut strings = HashMap::<Id, String>::new();
    let mut texts = Vec::<(Id, String)>::new();
    let mut debug_set = None;
    for inst in Instruction::all(words) {
        let mut more = String::new();
        match (inst.op(), inst.operands) {
            (Spv::Function, _) => break,
            (Spv::String, &[id, ..]) => drop(strings.insert(id, inst.string(1))),
            (Spv::Source, &[_, _, file, _, ..]) => texts.push((file, inst.string(3))),
            (Spv::SourceContinued, _) => more = inst.string(0),
            (Spv::ExtInstImport, &[id, ..]) if inst.string_is(1, DEBUG_SET) => debug_set = Some(id),
            (Spv::ExtInst, &[_, _, set, op, ref rest @ ..]) if Some(set) == debug_set => {
                let mut take = |id| strings.remove(id).unwrap_or_default();
                match (DebugOp::from_u32(op), rest) {
                    (Some(DebugOp::DebugSource), [file, text]) => texts.push((*file, take(text))),
                    (Some(DebugOp::DebugSourceContinued), [text]) => more = take(text),
                    _ => {}
                }
            }
            _ => {}
        }
        if let Some((_, text)) = texts.last_mut() {
            text.push_str(&more);
        }
    }
    let named =
        texts.into_iter().filter(|(_, text)| !text.is_empty()).filter_map(|(file, text)| {
            // For SPIR-V 1.0, glslang puts its options before the first line.
            let own =
                text.split_once("#line 1\n").filter(|_| text.starts_with("// OpModuleProcessed"));
            Some((strings.get(&file)?.clone(), own.map_or(&*text, |parts| parts.1).to_owned()))
        });
    named.collect()
}
