//! OpenGL's GLSL to SPIR-V.
//!
//! glslang makes SPIR-V only of recent versions of the core profile. So the text is first
//! [adapted](adapt) to version 450, and the names that this changes are restored afterwards.
//! Locations and bindings are left to the link, which sees all the stages.

mod adapt;
mod extensions;
mod legacy;
mod tokens;

use std::collections::BTreeSet;

use glslang::include::{IncludeHandler, IncludeResult, IncludeType};
use glslang::{
    OpenGlVersion, Shader, ShaderInput, ShaderMessage, ShaderOptions, ShaderSource, Target,
};
use spirv::{Decoration, Op};

use super::glslang::{explain, finish, limits, preamble, settings, stage};
use super::includes::{Files, clean};
use super::{SourceError, SourceOptions, Translation};
use adapt::{Adapter, original_name};

const HEADER_WORDS: usize = 5;

pub(super) fn translate(
    texts: &[&str],
    options: &SourceOptions,
) -> Result<Translation, SourceError> {
    if options.entry_point.as_deref().is_some_and(|name| name != "main") {
        return Err(options.error("an OpenGL shader starts at `main`"));
    }
    let compiler =
        glslang::Compiler::acquire().ok_or_else(|| options.error("glslang did not start"))?;
    let shaders = texts.iter().map(|text| parse(compiler, text, Text::Original, options));
    let mut shaders = shaders.collect::<Result<Vec<_>, _>>().map_err(restore_messages)?;
    let mut program = compiler.create_program();
    shaders.iter().for_each(|(shader, _)| program.add_shader(shader));
    let words = program.compile(stage(options.stage));
    let words = words.map_err(|error| explain(error, &Files::new(options), options));
    let code: String = shaders.iter().map(|(shader, _)| shader.get_preprocessed_code()).collect();
    let words = restore(&words.map_err(restore_messages)?, &bound_names(&code));
    // Several texts have one path, so their lines could not be told apart.
    let (&[original], Some((_, files))) = (texts, shaders.pop()) else {
        return Ok(Translation { words, includes: Vec::new() });
    };
    let again =
        |marked: String| parse(compiler, &marked, Text::Adapted, options).ok()?.0.compile().ok();
    Ok(finish(words, &code, original, files, options, again))
}

/// The words of the declarations that give a binding.
fn bound_names(code: &str) -> BTreeSet<&str> {
    let statements = code.split(';').filter(|statement| statement.contains("binding"));
    statements.flat_map(|statement| statement.split(|c| !tokens::is_word_part(c))).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Text {
    Original,
    Adapted,
}

/// Adapts each included file as glslang opens it.
struct Includes<'a, 'b, 'c> {
    files: Files<'a>,
    adapter: &'b mut Adapter<'c>,
}

impl IncludeHandler for Includes<'_, '_, '_> {
    fn include(
        &mut self,
        kind: IncludeType,
        name: &str,
        includer: &str,
        depth: usize,
    ) -> Option<IncludeResult> {
        let IncludeResult { name, data } = self.files.include(kind, name, includer, depth)?;
        Some(IncludeResult { name, data: self.adapter.rewrite(&data) })
    }
}

fn parse<'a>(
    compiler: &'a glslang::Compiler,
    text: &str,
    kind: Text,
    options: &'a SourceOptions,
) -> Result<(Shader<'a>, Files<'a>), SourceError> {
    let text = clean(text).map_err(|cause| options.error(cause))?;
    let mut adapter = Adapter::new(&text, options).map_err(|cause| options.error(cause))?;
    let mut settings = settings(options)?;
    if let Target::Vulkan { spirv_version, .. } = settings.target {
        let (version, spirv_version) = (OpenGlVersion::OpenGL4_5, Some(spirv_version));
        settings.target = Target::OpenGL { version, spirv_version };
    }
    settings.messages.remove(ShaderMessage::VULKAN_RULES);
    let (mut limits, preamble) = (limits(), preamble(options)?);
    limits.set_max_atomic_counter_bindings(16);
    limits.set_max_combined_texture_image_units(192);
    limits.set_max_draw_buffers(8);

    // An included file may need declarations that the first attempt did not have.
    loop {
        let adapted = if kind == Text::Adapted { text.clone() } else { adapter.adapt(&text) };
        let source = ShaderSource::from(adapted.as_str());
        let mut includes = Includes { files: Files::new(options), adapter: &mut adapter };
        let no_defines: Option<&[(&str, Option<&str>)]> = None;
        let (stage, handler) = (stage(options.stage), &mut includes);
        let parsed = ShaderInput::new_with_limits(
            &source,
            &limits,
            stage,
            &settings,
            no_defines,
            Some(handler),
        )
        .and_then(|input| {
            let mut shader = Shader::new(compiler, input);
            shader.preamble(&preamble);
            shader.options(ShaderOptions::AUTO_MAP_BINDINGS | ShaderOptions::AUTO_MAP_LOCATIONS);
            shader.parse()
        });
        let files = includes.files;
        match parsed.map_err(|error| explain(error, &files, options)) {
            Err(_) if kind == Text::Original && adapter.adapt(&text).len() > adapted.len() => {}
            outcome => return Ok((outcome?, files)),
        }
    }
}

fn restore_messages(mut error: SourceError) -> SourceError {
    for diagnostic in &mut error.diagnostics {
        let words = diagnostic.message.split_inclusive(|c| !tokens::is_word_part(c));
        diagnostic.message = words.map(original_name).collect();
    }
    error
}

/// Restores the names, and takes away the binding 0 that glslang gives to what has none.
fn restore(words: &[u32], bound_names: &BTreeSet<&str>) -> Vec<u32> {
    let mut unbound = BTreeSet::new();
    let (header, mut rest) = words.split_at(HEADER_WORDS.min(words.len()));
    let mut restored = header.to_vec();
    while let Some(&first) = rest.first() {
        let (inst, later) = rest.split_at((first as usize >> 16).clamp(1, rest.len()));
        rest = later;
        let (fixed, text) = match Op::from_u32(first & 0xffff) {
            Some(Op::Name) => inst.split_at(2),
            Some(Op::MemberName) => inst.split_at(3),
            Some(Op::Decorate)
                if inst[2..] == [Decoration::Binding as u32, 0] && unbound.contains(&inst[1]) =>
            {
                continue;
            }
            _ => {
                restored.extend_from_slice(inst);
                continue;
            }
        };
        let text = text.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
        let name = String::from_iter(text.map(char::from));
        if !bound_names.contains(name.as_str()) {
            unbound.insert(fixed[1]);
        }
        let mut name = original_name(&name).into_bytes();
        name.resize((name.len() + 1).next_multiple_of(4), 0);
        restored.push(((fixed.len() + name.len() / 4) as u32) << 16 | first & 0xffff);
        restored.extend_from_slice(&fixed[1..]);
        restored.extend(name.as_chunks().0.iter().copied().map(u32::from_le_bytes));
    }
    restored
}
