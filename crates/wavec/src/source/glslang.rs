//! GLSL and HLSL to SPIR-V through glslang, and its log to diagnostics.

use std::collections::BTreeMap;

use glslang::error::GlslangError;
use glslang::limits::ResourceLimits;
use glslang::{
    CompilerOptions, Shader, ShaderInput, ShaderMessage, ShaderSource, ShaderStage, SourceLanguage,
    SpirvVersion, Target, VulkanVersion,
};

use super::includes::{Files, clean};
use super::{Diagnostic, Language, SourceError, SourceOptions, Stage, Translation};
use super::{debug_lines, directive, skip_comments, statements, unix_text};

pub(super) fn translate(
    original: &str,
    options: &SourceOptions,
) -> Result<Translation, SourceError> {
    let mut text = clean(original).map_err(|cause| options.error(cause))?;
    if options.language == Language::Glsl {
        text = enable_includes(&text).ok_or_else(|| {
            options.error("GLSL must begin with a `#version` line, such as `#version 450`")
        })?;
    }
    let mut files = Files::new(options);
    let (words, code) = compile(text, &mut files, options)
        .map_err(|error| name_stray_character(error, original, options))?;
    let again = |marked| Some(compile(marked, &mut Files::new(options), options).ok()?.0);
    Ok(finish(words, &code, original, files, options, again))
}

/// Text from a web page brings characters such as a no-break space, which look like any other.
fn name_stray_character(
    mut error: SourceError,
    text: &str,
    options: &SourceOptions,
) -> SourceError {
    let text = unix_text(text);
    if let Some(first) = error.diagnostics.first_mut().filter(|first| first.path == options.path)
        && let Some(index) = first.line.and_then(|line| line.checked_sub(options.lines_before + 1))
        && let Some(line) = text.lines().nth(index as usize)
        && let Some(code) = line.split("//").flat_map(|code| code.split("/*")).next()
        && let Some(stray) = code.chars().find(|character| !character.is_ascii())
    {
        first.message +=
            &format!("; the line holds U+{:04X}, which is not ASCII", u32::from(stray));
    }
    error
}

/// Adds the source lines, if they are asked for. `code` is the preprocessed form of the `original`
/// text, and `translate` takes such code.
pub(super) fn finish(
    mut words: Vec<u32>,
    code: &str,
    original: &str,
    files: Files,
    options: &SourceOptions,
    translate: impl FnOnce(String) -> Option<Vec<u32>>,
) -> Translation {
    if options.source_lines {
        words = with_lines(&words, code, original, &files, options, translate).unwrap_or(words);
    }
    let includes = files.included.into_iter().filter(|file| file.2).map(|file| file.0).collect();
    Translation { words, includes }
}

fn with_lines(
    module: &[u32],
    code: &str,
    original: &str,
    files: &Files,
    options: &SourceOptions,
    translate: impl FnOnce(String) -> Option<Vec<u32>>,
) -> Option<Vec<u32>> {
    let (marked, places) = statements::mark(code, options.language == Language::Hlsl)?;
    let marked = translate(marked)?;
    let own_text = "\n".repeat(options.lines_before as usize) + &unix_text(original);
    let mut named = vec![(options.path.display().to_string(), Some(own_text))];
    let included = files.included.iter();
    named.extend(included.map(|(path, text, _)| (path.display().to_string(), Some(text.clone()))));
    let numbered = places.into_iter().map(|(file, line)| {
        let name = files.path(file).display().to_string();
        let index = named.iter().position(|known| known.0 == name).unwrap_or_else(|| {
            named.push((name, None));
            named.len() - 1
        });
        (index, line.saturating_add(if index == 0 { options.lines_before } else { 0 }))
    });
    let places: Vec<_> = numbered.collect();
    Some(debug_lines::add(module, &marked, &places, &named))
}

/// The module and the preprocessed text.
fn compile(
    text: String,
    files: &mut Files,
    options: &SourceOptions,
) -> Result<(Vec<u32>, String), SourceError> {
    let settings = settings(options)?;
    let preamble = preamble(options)?;
    let entry_point = options.entry_point.as_deref().unwrap_or("main");
    if !is_identifier(entry_point) {
        return Err(options.error(format!("{entry_point:?} is not a function name")));
    }
    let compiler =
        glslang::Compiler::acquire().ok_or_else(|| options.error("glslang did not start"))?;

    let source = ShaderSource::from(text);
    let limits = limits();
    let no_defines: Option<&[(&str, Option<&str>)]> = None;
    let stage = stage(options.stage);
    ShaderInput::new_with_limits(&source, &limits, stage, &settings, no_defines, Some(&mut *files))
        .and_then(|input| {
            let mut shader = Shader::new(compiler, input);
            shader.preamble(&preamble);
            shader.entry_point(entry_point);
            shader.source_entry_point(entry_point);
            shader.parse()
        })
        .map_err(|error| explain(error, files, options))
        .and_then(|shader| {
            let code = shader.get_preprocessed_code();
            // For HLSL glslang would make up an empty function.
            if options.language == Language::Hlsl && !declares(&code, entry_point) {
                return Err(options.error(format!("there is no function `{entry_point}`")));
            }
            Ok((shader.compile().map_err(|error| explain(error, files, options))?, code))
        })
}

/// Turns `#include` on after the `#version` line, keeping the line numbers. A preamble cannot do
/// this: the crate parses the preprocessor's output, where it would precede `#version`.
fn enable_includes(text: &str) -> Option<String> {
    let mut lines: Vec<&str> = text.lines().collect();
    let mut in_comment = false;
    let (index, version) = lines.iter().enumerate().find_map(|(index, line)| {
        Some((index, directive(skip_comments(line, &mut in_comment), "version")?))
    })?;
    if !lines.iter().any(|line| directive(line, "include").is_some()) {
        return Some(text.to_owned());
    }
    // Before desktop GLSL 3.30, `#line` numbers its own line, not the next.
    let numbers_itself = version.starts_with('1');
    let next_line = index + if numbers_itself { 1 } else { 2 };
    let switch = format!("#extension GL_GOOGLE_include_directive : enable\n#line {next_line}");
    lines.insert(index + 1, &switch);
    Some(lines.join("\n") + "\n")
}

fn declares(code: &str, function: &str) -> bool {
    code.match_indices(function).any(|(at, _)| {
        code[..at].ends_with(char::is_whitespace)
            && code[at + function.len()..].trim_start().starts_with('(')
    })
}

fn is_identifier(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub(super) fn preamble(options: &SourceOptions) -> Result<String, SourceError> {
    let defines: BTreeMap<_, _> =
        options.defines.iter().map(|(name, value)| (name, value)).collect();
    let lines = defines.into_iter().map(|(name, value)| {
        let line = format!("#define {name} {value}");
        let is_one_line =
            line.chars().all(|c| c == '\t' || (' '..='~').contains(&c)) && !line.ends_with('\\');
        if is_identifier(name.split('(').next().unwrap_or(name)) && is_one_line {
            Ok(line + "\n")
        } else {
            Err(options.error(format!("cannot define the macro {name:?} as {value:?}")))
        }
    });
    lines.collect()
}

pub(super) fn settings(options: &SourceOptions) -> Result<CompilerOptions, SourceError> {
    let (version, spirv_version) = match options.spirv_version {
        (1, 0) => (VulkanVersion::Vulkan1_0, SpirvVersion::SPIRV1_0),
        (1, 1) => (VulkanVersion::Vulkan1_1, SpirvVersion::SPIRV1_1),
        (1, 2) => (VulkanVersion::Vulkan1_1, SpirvVersion::SPIRV1_2),
        (1, 3) => (VulkanVersion::Vulkan1_1, SpirvVersion::SPIRV1_3),
        (1, 4) => (VulkanVersion::Vulkan1_1, SpirvVersion::SPIRV1_4),
        (1, 5) => (VulkanVersion::Vulkan1_2, SpirvVersion::SPIRV1_5),
        (1, 6) => (VulkanVersion::Vulkan1_3, SpirvVersion::SPIRV1_6),
        (major, minor) => return Err(options.error(format!("there is no SPIR-V {major}.{minor}"))),
    };
    let rules = ShaderMessage::SPV_RULES | ShaderMessage::VULKAN_RULES;
    let (source_language, messages) = match options.language {
        Language::Hlsl => {
            (SourceLanguage::HLSL, rules | ShaderMessage::READ_HLSL | ShaderMessage::HLSL_OFFSETS)
        }
        _ => (SourceLanguage::GLSL, rules),
    };
    let target = Target::Vulkan { version, spirv_version };
    Ok(CompilerOptions { source_language, target, version_profile: None, messages })
}

/// glslang's limits, raised where AMD hardware has more.
pub(super) fn limits() -> ResourceLimits {
    let mut limits = ResourceLimits::default();
    limits.set_max_compute_work_group_size_z(1024);
    limits.set_min_program_texel_offset(-32);
    limits.set_max_program_texel_offset(31);
    limits.set_max_samples(8);
    limits
}

pub(super) fn stage(stage: Stage) -> ShaderStage {
    match stage {
        Stage::Vertex => ShaderStage::Vertex,
        Stage::TessellationControl => ShaderStage::TesselationControl,
        Stage::TessellationEvaluation => ShaderStage::TesselationEvaluation,
        Stage::Geometry => ShaderStage::Geometry,
        Stage::Task => ShaderStage::Task,
        Stage::Mesh => ShaderStage::Mesh,
        Stage::Fragment => ShaderStage::Fragment,
        _ => ShaderStage::Compute,
    }
}

pub(super) fn explain(error: GlslangError, files: &Files, options: &SourceOptions) -> SourceError {
    let log = match error {
        GlslangError::PreprocessError(log)
        | GlslangError::ParseError(log)
        | GlslangError::LinkError(log) => log.log,
        GlslangError::InvalidProfile(..) | GlslangError::VersionUnsupported(..) => {
            return options.error(
                "this `#version` is not for Vulkan: it takes 140 to 460 without `compatibility`, 310 es and 320 es",
            );
        }
        other => return options.error(other.to_string()),
    };
    let is_summary = |line: &str| {
        line.contains("compilation errors.") || line.contains("compilation terminated")
    };
    // A choice of extensions goes on in lines of its own.
    let log = log.replace("\nGL_", " GL_");
    let mut diagnostics: Vec<Diagnostic> = log
        .lines()
        .filter_map(|line| line.strip_prefix("ERROR: "))
        .filter(|line| !is_summary(line))
        .map(|line| diagnostic(line, files))
        .collect();
    if let Some(cause) = &files.failure
        && let Some(at) = diagnostics.iter().position(|found| found.message.contains("'#include'"))
    {
        diagnostics[at].message = cause.clone();
        diagnostics.truncate(at + 1);
    }
    diagnostics.dedup();
    if diagnostics.is_empty() { options.error(log.trim()) } else { SourceError { diagnostics } }
}

/// Reads `FILE:LINE: MESSAGE`, or a message without a place.
fn diagnostic(text: &str, files: &Files) -> Diagnostic {
    let placed = text.split_once(": ").and_then(|(place, message)| {
        let (file, line) = place.rsplit_once(':')?;
        Some((file, line.parse().ok().filter(|&line| line > 0), message))
    });
    let (file, line, message) = placed.unwrap_or(("", None, text));
    let message = message.trim_start_matches("'' :").trim().replace("' : ", "': ");
    // This is what its parser says when its own stack is full.
    let message = message.replace("memory exhausted", "the code is nested too deeply");
    Diagnostic { path: files.path(file).to_owned(), line, message }
}
