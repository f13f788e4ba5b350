//! OpenGL's GLSL to SPIR-V.
//!
//! glslang makes SPIR-V only of recent versions of the core profile. So the text is first
//! [adapted](adapt) to version 450, and the names that this changes are restored afterwards.
//! Locations and bindings are left to the link, which sees all the stages.

mod adapt;
mod extensions;
mod legacy;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Decoration, Op};

use crate::glslang::ffi::Shader;
use crate::glslang::{self, lines};
use crate::includes::{Files, clean};
use crate::tokens::{self, Tokens};
use crate::{SourceError, SourceOptions, Translation};
use adapt::{Adapter, original_name};

pub fn translate(texts: &[&str], options: &SourceOptions) -> Result<Translation, SourceError> {
    if options.entry_point.as_deref().is_some_and(|name| name != "main") {
        return Err(options.error("an OpenGL shader starts at `main`"));
    }
    let parsed = texts.iter().map(|text| parse(text, options)).collect::<Result<Vec<_>, _>>();
    let (shaders, files): (Vec<_>, Vec<_>) = parsed.map_err(restore_messages)?.into_iter().unzip();
    // Several texts have one path, so their lines could not be told apart.
    let with_lines = options.source_lines && texts.len() == 1;
    let words = glslang::link(&shaders, &files[0], with_lines).map_err(restore_messages)?;
    let mut module = glslang::load(&words, options)?;
    restore(&mut module);
    if with_lines {
        lines::name_files(&mut module, texts[0], &files[0], options);
    }
    let includes = files.into_iter().flat_map(Files::on_disk).collect();
    Ok(Translation {
        words: glslang::assemble(&module, &words),
        includes,
        ..Translation::default()
    })
}

fn parse<'a>(text: &str, options: &'a SourceOptions) -> Result<(Shader, Files<'a>), SourceError> {
    let text = clean(text).map_err(|cause| options.error(cause))?;
    let mut adapter = Adapter::new(&text, options).map_err(|cause| options.error(cause))?;
    let mut settings = glslang::settings(options)?;
    // Each has room for `raise_bindings`.
    settings.limits.set_max_atomic_counter_bindings(16 + 1);
    settings.limits.set_max_combined_texture_image_units(192 + 1);
    settings.limits.set_max_draw_buffers(8);

    // An included file may need declarations that the first attempt did not have.
    loop {
        let (adapted, mut files) = (adapter.adapt(&text), Files::new(options));
        let adapt = |included: String| adapter.rewrite(&included);
        match glslang::parse_with(&adapted, &settings, &mut files, adapt, |code| {
            Ok(raise_bindings(code))
        }) {
            Err(_) if adapter.adapt(&text).len() > adapted.len() => {}
            outcome => return Ok((outcome?, files)),
        }
    }
}

/// glslang gives the binding 0 to what has none, so each stated binding becomes one more.
fn raise_bindings(code: String) -> String {
    if !code.contains("binding") {
        return code;
    }
    let mut tokens = Tokens::new(&code);
    for at in tokens.indices() {
        let qualifiers =
            if tokens.get(at) == "layout" { tokens.arguments(at + 1) } else { Vec::new() };
        for qualifier in qualifiers {
            if qualifier.len() > 2 && tokens.get(qualifier.start) == "binding" {
                tokens.replace(qualifier.start + 1, "= 1 + (");
                tokens.replace(qualifier.end - 1, format!("{})", tokens.get(qualifier.end - 1)));
            }
        }
    }
    tokens.into_text()
}

fn restore_messages(mut error: SourceError) -> SourceError {
    for diagnostic in &mut error.diagnostics {
        let words = diagnostic.message.split_inclusive(|c| !tokens::is_word_part(c));
        diagnostic.message = words.map(original_name).collect();
    }
    error
}

/// Restores the names and the bindings.
fn restore(module: &mut Module) {
    for operand in module.debug_names.iter_mut().flat_map(|name| &mut name.operands) {
        if let Operand::LiteralString(name) = operand {
            *name = original_name(name);
        }
    }
    module.annotations.retain_mut(|Instruction { class, operands, .. }| match &mut operands[..] {
        [_, Operand::Decoration(Decoration::Binding), Operand::LiteralBit32(binding)]
            if class.opcode == Op::Decorate =>
        {
            binding.checked_sub(1).map(|stated| *binding = stated).is_some()
        }
        _ => true,
    });
}
