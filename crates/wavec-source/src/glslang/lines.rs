//! Gives glslang's source lines their files.

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Op, SourceLanguage};

use crate::includes::Files;
use crate::text::{source_parts, unix_text};
use crate::{Language, SourceOptions};

/// Replaces the numbers by which glslang knows files with their paths, and adds their texts.
pub fn name_files(module: &mut Module, original: &str, files: &Files, options: &SourceOptions) {
    let is_line = |inst: &&mut Instruction| inst.class.opcode == Op::Line;
    let mut named: Vec<u32> = module
        .all_inst_iter_mut()
        .filter(is_line)
        .map(|line| line.operands[0].unwrap_id_ref())
        .collect();
    named.sort_unstable();
    named.dedup();
    let own_text = "\n".repeat(options.lines_before as usize) + &unix_text(original);
    let (mut sources, mut own_ids, mut written) = (Vec::new(), Vec::new(), Vec::new());
    let debug = &mut module.debug_string_source;
    debug.retain(|inst| !matches!(inst.class.opcode, Op::Source | Op::SourceContinued));
    for inst in debug.iter_mut() {
        let (Some(id), [Operand::LiteralString(name)]) = (inst.result_id, &mut inst.operands[..])
        else {
            continue;
        };
        if !named.contains(&id) {
            continue;
        }
        let path = files.path(name).to_owned();
        *name = path.display().to_string();
        let text = if path == options.path {
            own_ids.push(id);
            Some(&own_text)
        } else {
            files.included.iter().find(|file| file.path == path).map(|file| &file.text)
        };
        if let Some(text) = text.filter(|_| !written.contains(&path)) {
            push_source(&mut sources, id, text, options.language);
            written.push(path);
        }
    }
    debug.extend(sources);
    for line in module.all_inst_iter_mut().filter(is_line) {
        if let [Operand::IdRef(file), Operand::LiteralBit32(number), ..] = &mut line.operands[..]
            && own_ids.contains(file)
        {
            *number = number.saturating_add(options.lines_before);
        }
    }
}

fn push_source(out: &mut Vec<Instruction>, file: u32, text: &str, language: Language) {
    let (language, version) = match language {
        Language::Hlsl => (SourceLanguage::HLSL, 500),
        _ => (SourceLanguage::GLSL, 450),
    };
    let mut op = Op::Source;
    let mut operands = vec![language.into(), Operand::LiteralBit32(version), Operand::IdRef(file)];
    for part in source_parts(text) {
        operands.push(part.into());
        out.push(Instruction::new(op, None, None, std::mem::take(&mut operands)));
        op = Op::SourceContinued;
    }
}

/// Takes the lines out again.
pub fn strip(module: &mut Module) {
    let stays = |inst: &Instruction| !matches!(inst.class.opcode, Op::Line | Op::NoLine);
    module.types_global_values.retain(stays);
    let blocks = module.functions.iter_mut().flat_map(|function| &mut function.blocks);
    blocks.for_each(|block| block.instructions.retain(stays));
    module.debug_string_source.retain(|inst| inst.class.opcode == Op::String);
}
