//! WGSL to SPIR-V through naga.

use std::error::Error;
use std::path::Path;

use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::proc::BoundsCheckPolicy;
use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{ImageClass, Module, ShaderStage, SourceLocation, TypeInner};

use crate::text::unix_text;
use crate::{EntryPoint, SourceError, SourceOptions, Stage};

pub(super) fn entry_points(text: &str, path: &Path) -> Result<Vec<EntryPoint>, SourceError> {
    let entries = parse(&unix_text(text), path)?.entry_points.into_iter();
    let known = entries.filter_map(|entry| Some((stage(entry.stage)?, entry.name)));
    Ok(known.map(|(stage, name)| EntryPoint { stage, name }).collect())
}

pub(super) fn translate(text: &str, options: &SourceOptions) -> Result<Vec<u32>, SourceError> {
    let text = &unix_text(text);
    let module = parse(text, &options.path)?;
    let is_external =
        |ty: &naga::Type| matches!(ty.inner, TypeInner::Image { class: ImageClass::External, .. });
    if module.types.iter().any(|(_, ty)| is_external(ty)) {
        return Err(options.error("`texture_external` is not supported: it has no form in SPIR-V"));
    }
    let info = Validator::new(ValidationFlags::all(), Capabilities::all())
        .validate(&module)
        .map_err(|error| {
            let innermost = error.spans().last().map(|(span, _)| span.location(text));
            fault(&options.path, innermost, causes(error.as_inner()))
        })?;
    let entry = entry_point(&module, options)?;
    let chosen = Some((entry.shader_stage, entry.entry_point.as_str()));
    let (module, info) = process_overrides(&module, &info, chosen, &overrides(&module, options)?)
        .map_err(|error| options.error(causes(&error)))?;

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
    spv::write_vec(&module, &info, &settings, Some(&entry))
        .map_err(|error| options.error(causes(&error)))
}

fn parse(text: &str, path: &Path) -> Result<Module, SourceError> {
    naga::front::wgsl::parse_str(text)
        .map_err(|error| fault(path, error.location(text), error.message().into()))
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
    options.overrides.iter().map(with_nagas_key).collect()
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

fn fault(path: &Path, location: Option<SourceLocation>, message: String) -> SourceError {
    SourceError::new(path, location.map(|location| location.line_number), message)
}
