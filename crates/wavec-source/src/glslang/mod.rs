//! Vulkan's GLSL to SPIR-V through glslang, and the steps that HLSL and OpenGL's GLSL share with it.

pub mod ffi;
pub mod folding;
pub mod lines;
pub mod log;

use glslang::limits::ResourceLimits;
use rspirv::binary::{self, Assemble, Consumer, ParseAction};
use rspirv::dr::{self, Module};
use rspirv::spirv::Op;

use crate::includes::{Files, MAIN_FILE, clean};
use crate::text::{directive, skip_comments};
use crate::{SourceError, SourceOptions, Translation};
use ffi::{Settings, Shader};

/// Lets `#include` be used, and `#line` name a file.
pub const LINE_NAMES: &str = "#extension GL_GOOGLE_include_directive : enable\n";

pub fn translate(original: &str, options: &SourceOptions) -> Result<Translation, SourceError> {
    let text = clean(original).and_then(|text| enable_includes(&text));
    let text = text.map_err(|cause| options.error(cause))?;
    translate_prepared(&text, original, Files::new(options), Ok)
}

/// `text` is made from `original` and `files`. `rewrite` is that of [`parse`].
pub fn translate_prepared(
    text: &str,
    original: &str,
    mut files: Files<'_>,
    rewrite: impl FnOnce(String) -> Result<String, (String, u32, String)>,
) -> Result<Translation, SourceError> {
    let options = files.options;
    let shader = parse(text, &settings(options)?, &mut files, rewrite)
        .map_err(|error| log::name_stray_character(error, original, options))?;
    let mut words = link(&[shader], &files, options.source_lines)?;
    // What rspirv cannot read, the compiler refuses with a better message.
    if options.source_lines
        && let Ok(mut module) = load(&words, options)
    {
        lines::name_files(&mut module, original, &files, options);
        words = assemble(&module, &words);
    }
    Ok(Translation { words, includes: files.on_disk(), ..Translation::default() })
}

/// Preprocesses `text`, and parses what `rewrite` makes of that.
pub fn parse(
    text: &str,
    settings: &Settings<'_>,
    files: &mut Files,
    rewrite: impl FnOnce(String) -> Result<String, (String, u32, String)>,
) -> Result<Shader, SourceError> {
    parse_with(text, settings, files, |text| text, rewrite)
}

/// As [`parse`], and each included text goes through `adapt`.
pub fn parse_with(
    text: &str,
    settings: &Settings<'_>,
    files: &mut Files,
    mut adapt: impl FnMut(String) -> String,
    rewrite: impl FnOnce(String) -> Result<String, (String, u32, String)>,
) -> Result<Shader, SourceError> {
    let options = files.options;
    let mut shader = Shader::new(text, settings).map_err(|cause| options.error(cause))?;
    let code = shader.preprocess(&mut |is_quoted, name, includer, depth| {
        let ffi::Included { name, text } = files.include(is_quoted, name, includer, depth)?;
        Some(ffi::Included { name, text: adapt(text) })
    });
    let code = code.map_err(|log| log::explain(log, files, options))?;
    folding::check(&code, files)?;
    let code = rewrite(code).map_err(|(file, line, cause)| files.error((&file, line), cause))?;
    shader.parse(&code).map_err(|log| log::explain(log, files, options))?;
    Ok(shader)
}

pub fn link(shaders: &[Shader], files: &Files, with_lines: bool) -> Result<Vec<u32>, SourceError> {
    // Lines keep this name in a module that rspirv cannot read.
    let path = files.options.path.to_str().filter(|_| files.included.is_empty());
    ffi::link(shaders, with_lines.then_some(path.unwrap_or(MAIN_FILE)))
        .map_err(|log| log::explain(log, files, files.options))
}

pub fn load(words: &[u32], options: &SourceOptions) -> Result<Module, SourceError> {
    let mut loader = Loader::default();
    binary::parse_words(words, &mut loader)
        .map_err(|cause| options.error(format!("glslang's SPIR-V cannot be read: {cause}")))?;
    let mut module = loader.rest.module();
    module.execution_modes.extend(loader.modes);
    Ok(module)
}

/// rspirv's own refuses `OpExecutionModeId`, which gives a workgroup's size from SPIR-V 1.6 on.
#[derive(Default)]
struct Loader {
    rest: dr::Loader,
    modes: Vec<dr::Instruction>,
}

impl Consumer for Loader {
    fn initialize(&mut self) -> ParseAction {
        self.rest.initialize()
    }

    fn finalize(&mut self) -> ParseAction {
        self.rest.finalize()
    }

    fn consume_header(&mut self, header: dr::ModuleHeader) -> ParseAction {
        self.rest.consume_header(header)
    }

    fn consume_instruction(&mut self, inst: dr::Instruction) -> ParseAction {
        if inst.class.opcode != Op::ExecutionModeId {
            return self.rest.consume_instruction(inst);
        }
        self.modes.push(inst);
        ParseAction::Continue
    }
}

/// The words of a changed module, which still names glslang as its generator.
pub fn assemble(module: &Module, original: &[u32]) -> Vec<u32> {
    let mut words = module.assemble();
    words[..3].copy_from_slice(&original[..3]);
    words
}

/// Turns `#include` on after the `#version` line, keeping the line numbers. A preamble cannot do
/// this: the preprocessor's output is parsed again, and there it would precede `#version`.
fn enable_includes(text: &str) -> Result<String, &'static str> {
    let mut lines: Vec<&str> = text.lines().collect();
    let mut in_comment = false;
    let found = lines.iter().enumerate().find_map(|(index, line)| {
        Some((index, directive(skip_comments(line, &mut in_comment), "version")?))
    });
    let (index, version) =
        found.ok_or("GLSL must begin with a `#version` line, such as `#version 450`")?;
    if version < "140" || version.starts_with("300") || version.ends_with("compatibility") {
        return Err(
            "this `#version` is not for Vulkan: it takes 140 to 460 without `compatibility`, 310 es and 320 es",
        );
    }
    if !lines.iter().any(|line| directive(line, "include").is_some()) {
        return Ok(text.to_owned());
    }
    // Before desktop GLSL 3.30, `#line` numbers its own line, not the next.
    let numbers_itself = version.starts_with('1');
    let next_line = index + if numbers_itself { 1 } else { 2 };
    // Without a name, its lines would count as those of the last included file.
    let switch = format!("{LINE_NAMES}#line {next_line} \"{MAIN_FILE}\"");
    lines.insert(index + 1, &switch);
    Ok(lines.join("\n") + "\n")
}

pub fn settings(options: &SourceOptions) -> Result<Settings<'_>, SourceError> {
    let macros = options.macros()?.into_iter();
    Ok(Settings {
        language: options.language,
        stage: options.stage,
        is_opengl: options.is_opengl(),
        has_16_bit_types: options.has_16_bit_types,
        spirv_minor: options.spirv_minor()?,
        limits: limits(),
        preamble: macros.map(|(name, value)| format!("#define {name} {value}\n")).collect(),
        entry_point: options.entry(),
    })
}

/// glslang's limits, raised where AMD hardware has more.
fn limits() -> ResourceLimits {
    let mut limits = ResourceLimits::default();
    limits.set_max_compute_work_group_size_z(1024);
    limits.set_min_program_texel_offset(-32);
    limits.set_max_program_texel_offset(31);
    limits.set_max_samples(8);
    limits
}
