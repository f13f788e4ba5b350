//! WGSL to SPIR-V through naga.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};

use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::back::{PipelineConstants, spv};
use naga::proc::BoundsCheckPolicy;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{ImageClass, Module, ShaderStage, SourceLocation, TypeInner};

use crate::search::{Closure, File};
use crate::text::{code_lines, directive};
use crate::tokens::Tokens;
use crate::{FrontEnd, Language, Outline, SourceError, SourceOptions, Stage, Translation};

/// WGSL has no includes, so programs join files. The order of declarations does not matter.
struct Joined(Vec<File>);

impl Joined {
    fn text(&self) -> String {
        let lines = self.0.iter().flat_map(|file| file.text.lines().zip(code_lines(&file.text)));
        let kept =
            lines.map(|(line, code)| if directive(code, "include").is_some() { "" } else { line });
        kept.flat_map(|line| [line, "\n"]).collect()
    }

    fn fault(&self, location: Option<SourceLocation>, message: String) -> SourceError {
        let mut line = location.map(|location| location.line_number);
        for file in &self.0 {
            match line.and_then(|line| line.checked_sub(file.text.lines().count() as u32)) {
                Some(rest @ 1..) => line = Some(rest),
                _ => return SourceError::new(&file.path, line, message),
            }
        }
        SourceError::new(&self.0[0].path, None, message)
    }

    /// The only file in the first one's folder that has no entry point and declares `name`.
    fn header_with(&self, name: &str) -> Option<File> {
        let folder = self.0[0].path.parent().filter(|_| self.0[0].path.is_file())?;
        let entries = fs::read_dir(Path::new(".").join(folder)).ok()?.flatten();
        let paths = entries.map(|entry| folder.join(entry.file_name()));
        let is_wgsl =
            |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("wgsl"));
        let files = paths.filter(|path| is_wgsl(path) && path.is_file()).flat_map(File::read);
        let mut headers = files.filter(|file| {
            let tokens = Tokens::new(&file.text);
            let keywords = ["fn", "struct", "const", "alias", "override", "var", ">"];
            self.0.iter().all(|known| known.identity != file.identity)
                && !Outline::of(&file.text, Language::Wgsl).is_shader()
                && tokens
                    .indices()
                    .any(|at| tokens.get(at) == name && keywords.contains(&tokens.before(at)))
        });
        headers.next().filter(|_| headers.next().is_none())
    }

    fn parse(&mut self) -> Result<(Module, String), SourceError> {
        loop {
            let text = self.text();
            let error = match naga::front::wgsl::parse_str(&text) {
                Ok(module) => return Ok((module, text)),
                Err(error) => error,
            };
            let message = error.message();
            let unknown =
                message.split('`').nth(1).filter(|_| message.starts_with("no definition"));
            match unknown.and_then(|name| self.header_with(name)) {
                Some(header) => self.0.push(header),
                None => return Err(self.fault(error.location(&text), message.into())),
            }
        }
    }
}

pub(super) fn translate(text: &str, options: &SourceOptions) -> Result<Translation, SourceError> {
    let sources = Closure::of(text, options);
    for (file, links) in sources.files.iter().zip(&sources.links) {
        for (index, code) in code_lines(&file.text).enumerate() {
            if let Some(name) =
                directive(code, "include").filter(|_| links.iter().all(|it| it.0 != index))
            {
                let message = format!("cannot find the included file {name}");
                return Err(SourceError::new(&file.path, Some(index as u32 + 1), message));
            }
        }
    }
    let mut joined = Joined(sources.files);
    let (module, text) = &joined.parse()?;
    let is_external =
        |ty: &naga::Type| matches!(ty.inner, TypeInner::Image { class: ImageClass::External, .. });
    if module.types.iter().any(|(_, ty)| is_external(ty)) {
        return Err(options.error("`texture_external` is not supported: it has no form in SPIR-V"));
    }
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(module)
        .map_err(|error| {
            let innermost = error.spans().last().map(|(span, _)| span.location(text));
            joined.fault(innermost, causes(error.as_inner()))
        })?;
    let entry = entry_point(module, options)?;
    let chosen = Some((entry.shader_stage, entry.entry_point.as_str()));
    let (module, info) = process_overrides(module, &info, chosen, &overrides(module, options)?)
        .map_err(|error| match error {
            PipelineConstantError::MissingValue(name) => options.error(format!(
                "the override `{name}` has no default, so it must be given a value"
            )),
            error => options.error(causes(&error)),
        })?;

    let file_name = &options.path.to_string_lossy();
    let mut settings = spv::Options {
        lang_version: options.spirv_version,
        force_loop_bounding: false,
        debug_info: options.source_lines.then_some(spv::DebugInfo {
            source_code: text,
            file_name,
            language: spv::SourceLanguage::WGSL,
        }),
        ..spv::Options::default()
    };
    settings.flags = spv::WriterFlags::DEBUG | spv::WriterFlags::ADJUST_COORDINATE_SPACE;
    // Buffers and images are left to the hardware's range checks.
    settings.bounds_check_policies.index = BoundsCheckPolicy::Restrict;
    let words = spv::write_vec(&module, &info, &settings, Some(&entry))
        .map_err(|error| options.error(causes(&error)))?;
    let includes =
        joined.0.into_iter().filter(|file| file.is_on_disk).map(|file| file.path).collect();
    Ok(Translation { words, includes, front_end: FrontEnd::Naga, ..Translation::default() })
}

fn entry_point(
    module: &Module,
    options: &SourceOptions,
) -> Result<spv::PipelineOptions, SourceError> {
    let (wanted, name) = (options.stage, options.entry_point.as_ref());
    let found = module.entry_points.iter().filter(|entry| {
        stage(entry.stage) == Some(wanted) && name.is_none_or(|name| *name == entry.name)
    });
    match (&found.collect::<Vec<_>>()[..], name) {
        ([entry], _) => {
            Ok(spv::PipelineOptions { shader_stage: entry.stage, entry_point: entry.name.clone() })
        }
        ([], Some(name)) => {
            Err(options.error(format!("there is no {wanted} entry point `{name}`")))
        }
        ([], None) => Err(options.error(format!("there is no {wanted} entry point"))),
        (several, _) => {
            let names: Vec<_> = several.iter().map(|entry| entry.name.as_str()).collect();
            Err(options.error(format!("name one of the entry points {}", names.join(", "))))
        }
    }
}

/// naga knows an override with an `@id` by that alone.
fn overrides(module: &Module, options: &SourceOptions) -> Result<PipelineConstants, SourceError> {
    let with_nagas_key = |(key, value): &(String, f64)| {
        let found = module.overrides.iter().find_map(|(_, known)| {
            let id = known.id.map(|id| id.to_string());
            let matches = id.as_ref() == Some(key) || known.name.as_ref() == Some(key);
            matches.then(|| (id.unwrap_or_else(|| key.clone()), *value))
        });
        found.ok_or_else(|| options.error(format!("there is no override `{key}`")))
    };
    let all = options.overrides.iter().map(with_nagas_key);
    all.filter(|found| found.is_ok() || !options.overrides_are_optional).collect()
}

fn stage(stage: ShaderStage) -> Option<Stage> {
    match stage {
        ShaderStage::Vertex => Some(Stage::Vertex),
        ShaderStage::Task => Some(Stage::Task),
        ShaderStage::Mesh => Some(Stage::Mesh),
        ShaderStage::Fragment => Some(Stage::Fragment),
        ShaderStage::Compute => Some(Stage::Compute),
        _ => None,
    }
}

fn causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |&error| error.source());
    chain.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
