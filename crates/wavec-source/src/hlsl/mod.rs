//! HLSL to SPIR-V through glslang, which reads some of it otherwise than Microsoft's compilers do.
//! That is mended, before the parser or in the module, or else refused.

mod constants;
mod effects;
mod intrinsics;
mod modern;
mod offsets;
mod packing;
mod products;
mod rewrite;
mod widening;

use std::collections::HashMap;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::{Decoration, GroupOperation, Op};

use crate::glslang::{self, lines, log};
use crate::includes::{Files, MAIN_FILE, clean};
use crate::program::with_statics_and_wave_size;
use crate::registers::{Place, Resource};
use crate::{SourceError, SourceOptions, Translation, share_bindings};
use rewrite::Findings;

pub fn translate(original: &str, options: &SourceOptions) -> Result<Translation, SourceError> {
    let text = clean(original).map_err(|cause| options.error(cause))?;
    let settings = glslang::settings(options)?;
    let packing = if options.is_row_major { "#pragma pack_matrix(row_major)\n" } else { "" };
    let text = format!("{packing}#line 1 \"{MAIN_FILE}\"\n{text}");
    let parse = |is_thorough| {
        let mut files = Files::new(options);
        let mut findings = Findings { is_thorough, ..Findings::default() };
        let rewrite = |code: String| findings.rewrite(&code, options);
        let shader = glslang::parse(&text, &settings, &mut files, rewrite)?;
        Ok((shader, files, findings))
    };
    let (shader, files, findings) = parse(true)
        .or_else(|_: SourceError| parse(false))
        .map_err(|error| log::name_stray_character(error, original, options))?;
    let words = glslang::link(&[shader], &files, true)?;

    let mut module = glslang::load(&words, options)?;
    effects::check(&module, &findings.words, &files)?;
    if findings.is_thorough {
        products::check(&module, &files)?;
    }
    if !packing::pack_structured_buffers(&mut module) {
        return Err(
            options.error(rewrite::unread("a structure of both push constants and a buffer"))
        );
    }
    if !offsets::are_followed(&module, &findings.offsets) {
        return Err(options.error(rewrite::unread("vk::offset")));
    }
    mend_arithmetic(&mut module);
    match options.source_lines {
        true => lines::name_files(&mut module, original, &files, options),
        false => lines::strip(&mut module),
    }
    let words = with_statics_and_wave_size(glslang::assemble(&module, &words), findings.wave_size);
    let resources = resources(&glslang::load(&words, options)?, &findings.places);
    let mut translation =
        Translation { words, includes: files.on_disk(), resources, ..Translation::default() };
    share_bindings([&mut translation]);
    Ok(translation)
}

/// The file and the line of what follows `insts`.
fn place_of<'a>(module: &'a Module, insts: &[&Instruction]) -> (&'a str, u32) {
    let place = || {
        let line = &insts.iter().rfind(|inst| inst.class.opcode == Op::Line)?.operands;
        let mut strings = module.debug_string_source.iter();
        let file = strings.find(|inst| inst.result_id == line[0].id_ref_any())?;
        Some((file.operands[0].unwrap_literal_string(), line[1].unwrap_literal_bit32()))
    };
    place().unwrap_or_default()
}

/// In HLSL a remainder has the sign of the dividend, and a prefix leaves out the lane's own value.
fn mend_arithmetic(module: &mut Module) {
    for inst in module.all_inst_iter_mut() {
        match inst.class.opcode {
            Op::FMod => inst.class = INSTRUCTION_TABLE.get(Op::FRem),
            Op::SMod => inst.class = INSTRUCTION_TABLE.get(Op::SRem),
            _ => {}
        }
        if let Some(Operand::GroupOperation(scan @ GroupOperation::InclusiveScan)) =
            inst.operands.get_mut(1)
        {
            *scan = GroupOperation::ExclusiveScan;
        }
    }
}

/// A binding in the module is one more than its index in `places`, or 0 for a resource without one.
fn resources(module: &Module, places: &[Place]) -> Vec<Resource> {
    use rspirv::binary::Assemble;
    let decoration = |inst: &Instruction, wanted| match inst.operands[..] {
        [Operand::IdRef(id), Operand::Decoration(kind), Operand::LiteralBit32(value)]
            if kind == wanted =>
        {
            Some((id, value))
        }
        _ => None,
    };
    let sets =
        module.annotations.iter().filter_map(|inst| decoration(inst, Decoration::DescriptorSet));
    let sets: HashMap<u32, u32> = sets.collect();
    let (mut end, mut resources) =
        (module.header.as_ref().map_or(0, |header| header.assemble().len()), Vec::new());
    for inst in module.global_inst_iter() {
        end += inst.assemble().len();
        if let Some((variable, number)) = decoration(inst, Decoration::Binding) {
            let stated = number.checked_sub(1).and_then(|index| places.get(index as usize));
            let place =
                stated.cloned().unwrap_or_else(|| Place::Unplaced(name_of(module, variable)));
            resources.push(Resource {
                word: end - 1,
                set: sets.get(&variable).copied().unwrap_or(0),
                place,
            });
        }
    }
    resources
}

/// A `cbuffer` has its name on its type. That of the loose uniforms is known by its members.
fn name_of(module: &Module, variable: u32) -> String {
    let name = |id: u32| {
        let names = module.debug_names.iter();
        let mut names = names.filter_map(|inst| match &inst.operands[..] {
            [Operand::IdRef(named), Operand::LiteralString(name)] if *named == id => Some(name),
            _ => None,
        });
        names.find(|name| !name.is_empty()).cloned()
    };
    let definition =
        |id: u32| module.types_global_values.iter().find(|inst| inst.result_id == Some(id));
    let block = || definition(definition(variable)?.result_type?)?.operands.get(1)?.id_ref_any();
    let name = name(variable).or_else(|| name(block()?)).unwrap_or_else(|| variable.to_string());
    let members = module.debug_names.iter().filter_map(|inst| match &inst.operands[..] {
        [Operand::IdRef(ty), _, Operand::LiteralString(member)] if Some(*ty) == block() => {
            Some(member.as_str())
        }
        _ => None,
    });
    if name == "$Global" { format!("${}", Vec::from_iter(members).join(",")) } else { name }
}
