//! Adds `OpLine`s and the source text to glslang's SPIR-V.
//!
//! The `glslang` crate has no safe way to ask for debug information. So the shader is translated a
//! second time with a marker before each statement. Both modules have the same instructions apart
//! from the markers, which tells the statement of each. The marked module is then dropped, so the
//! code cannot depend on it.

use std::collections::HashMap;

use spirv::Op;

use super::statements::MARKER;

const HEADER_WORDS: usize = 5;
const BOUND_WORD: usize = 3;
/// Well within the 65,535 words of an instruction.
const TEXT_BYTES_PER_INSTRUCTION: usize = 200_000;

/// A file's name, and its text if that is known.
pub(super) type File = (String, Option<String>);

/// `module` with lines. `places` has a file's index and a line for each marker in `marked`.
pub(super) fn add(
    module: &[u32],
    marked: &[u32],
    places: &[(usize, u32)],
    files: &[File],
) -> Vec<u32> {
    let first_file = module[BOUND_WORD];
    let mut out = module[..HEADER_WORDS].to_vec();
    out[BOUND_WORD] += files.len() as u32;
    let mut functions = statements(marked).into_iter();
    let mut function = Vec::new().into_iter();
    let mut in_force = None;
    for (op, words) in instructions(module) {
        match op {
            Op::Source => {
                push_files(&mut out, first_file, &words[1..3], files);
                continue;
            }
            Op::Function => function = functions.next().unwrap_or_default().into_iter(),
            Op::Label => in_force = None,
            _ if is_compared(op) => {
                let statement = match function.next() {
                    Some((same, statement)) if same == op => statement,
                    // The rest of a function that the markers have changed gets no lines.
                    _ => {
                        function = Default::default();
                        None
                    }
                };
                let place = statement.and_then(|index| places.get(index as usize));
                // Nothing may come between a merge instruction and its branch.
                if place != in_force && !matches!(op, Op::BranchConditional | Op::Switch) {
                    match place {
                        Some(&(file, line)) => {
                            push(&mut out, Op::Line, &[first_file + file as u32, line, 0])
                        }
                        None => push(&mut out, Op::NoLine, &[]),
                    }
                    in_force = place;
                }
            }
            _ => {}
        }
        out.extend(words);
    }
    out
}

/// A marker can give a block to a statement that had none, so jumps are passed over.
fn is_compared(op: Op) -> bool {
    !matches!(op, Op::Label | Op::Branch | Op::Unreachable | Op::Variable | Op::FunctionEnd)
}

/// For each function, its compared instructions with the number of their marker.
fn statements(marked: &[u32]) -> Vec<Vec<(Op, Option<u32>)>> {
    let name = string_words(MARKER);
    let (mut variable, mut statement) = (None, None);
    let (mut constants, mut continue_targets) = (HashMap::new(), HashMap::new());
    let mut functions = Vec::new();
    for (op, words) in instructions(marked) {
        let operands = &words[1..];
        match (op, operands) {
            (Op::Name, [id, text @ ..]) if *text == *name => variable = Some(id),
            (Op::Constant, [_, id, value]) => drop(constants.insert(id, *value)),
            (Op::Function, _) => {
                functions.push(Vec::new());
                statement = None;
            }
            (Op::Store, [pointer, value, ..]) if Some(pointer) == variable => {
                statement = constants.get(value).copied();
            }
            // The step of a `for` follows the body, but stands in the loop's own line.
            (Op::Label, [id]) => statement = continue_targets.remove(id).unwrap_or(statement),
            _ => {
                if let (Op::LoopMerge, [_, target, ..]) = (op, operands) {
                    continue_targets.insert(target, statement);
                }
                if let Some(function) = functions.last_mut().filter(|_| is_compared(op)) {
                    function.push((op, statement));
                }
            }
        }
    }
    functions
}

fn push_files(out: &mut Vec<u32>, first_id: u32, language: &[u32], files: &[File]) {
    for (id, (name, _)) in (first_id..).zip(files) {
        push(out, Op::String, &[&[id], &string_words(name)[..]].concat());
    }
    for (id, (_, text)) in (first_id..).zip(files) {
        let (mut op, mut operands) = (Op::Source, [language, &[id]].concat());
        let mut rest = text.as_deref().unwrap_or_default();
        while !rest.is_empty() {
            let part;
            (part, rest) = rest.split_at(rest.floor_char_boundary(TEXT_BYTES_PER_INSTRUCTION));
            operands.extend(string_words(part));
            push(out, op, &std::mem::take(&mut operands));
            op = Op::SourceContinued;
        }
    }
}

fn string_words(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((text.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

fn push(out: &mut Vec<u32>, op: Op, operands: &[u32]) {
    out.push((operands.len() as u32 + 1) << 16 | op as u32);
    out.extend(operands);
}

/// Each instruction's opcode and all its words.
fn instructions(module: &[u32]) -> impl Iterator<Item = (Op, &[u32])> {
    let mut rest = &module[HEADER_WORDS..];
    std::iter::from_fn(move || {
        let first = *rest.first()?;
        let words = rest.split_off(..(first as usize >> 16).max(1))?;
        Some((Op::from_u32(first & 0xffff).unwrap_or(Op::Nop), words))
    })
}
