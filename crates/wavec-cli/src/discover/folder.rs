//! Which of a folder's files form a pipeline, and under what name.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wavec::Stage;

use super::{Job, Kind, Search, ShaderFile, name_below};
use crate::output::{note, one_line};
use crate::shader_file::Found;

/// A checkout writes a source and its SPIR-V in any order, within this time.
const CHECKOUT_TIME: Duration = Duration::from_secs(2);

/// Removes one of each source and its SPIR-V. Times cannot show that SPIR-V is current, since
/// includes change and checkouts touch files, so it gives way to any source that can be read.
pub fn take_doubles(found: &mut Vec<Found>, prefers_spirv: bool) -> Vec<PathBuf> {
    let modified = |file: &ShaderFile| fs::metadata(&file.path).and_then(|it| it.modified()).ok();
    let mut binaries: BTreeMap<&str, Vec<&ShaderFile>> = BTreeMap::new();
    for file in found.iter().filter_map(file_of).filter(|file| file.kind == Some(Kind::Spirv)) {
        binaries.entry(&file.stem).or_default().push(file);
    }
    let mut doubles = Vec::new();
    for entry in found.iter() {
        let Some(source) = file_of(entry).filter(|file| file.kind != Some(Kind::Spirv)) else {
            continue;
        };
        // `a.hlsl` may be compiled to `a.spv`, to `a.frag.spv` or to `a.hlsl.spv`.
        let whole_name = source.path.file_name().unwrap_or_default().to_string_lossy();
        let namesakes =
            [&*source.stem, &*whole_name].into_iter().filter_map(|stem| binaries.get(stem));
        let is_same =
            |binary: &&&ShaderFile| binary.stage.zip(source.stage).is_none_or(|(a, b)| a == b);
        let own = Vec::from_iter(namesakes.flatten().filter(is_same));
        let is_current = |binary: &&&ShaderFile| {
            modified(binary).map(|it| it + CHECKOUT_TIME) >= modified(source)
        };
        let stand_in = matches!(entry, Found::Unreadable(..)) && own.iter().all(is_current);
        for binary in own {
            doubles
                .push(if prefers_spirv || stand_in { &source.path } else { &binary.path }.clone());
        }
    }
    doubles.sort();
    doubles.dedup();
    found.retain(|entry| {
        file_of(entry).is_some_and(|file| doubles.binary_search(&file.path).is_err())
    });
    doubles
}

fn file_of(found: &Found) -> Option<&ShaderFile> {
    match found {
        Found::Shader(file) | Found::Unlabelled(file) | Found::Unreadable(file, _) => Some(file),
        Found::Header | Found::Copy | Found::Other => None,
    }
}

/// Files that share a stem form a pipeline of that name, whatever else the folder holds. So do all the
/// drawing stages of a folder that has one file for each, under the last stage's stem, and all the ray tracing
/// stages of a folder that has one ray generation shader, under its stem.
pub fn pipelines(root: &Path, folder: &Path, found: Vec<Found>, search: &Search<'_>) -> Vec<Job> {
    let labelled = Vec::from_iter(found.iter().filter_map(|found| match found {
        Found::Shader(file) => Some(file),
        _ => None,
    }));
    let is_ray = |file: &ShaderFile| file.stage.is_some_and(Stage::is_for_rays);
    let (rays, others): (Vec<&ShaderFile>, Vec<_>) = labelled.iter().partition(|file| is_ray(file));
    let is_compute = |file: &ShaderFile| file.stage == Some(Stage::Compute);
    let drawing = Vec::from_iter(others.iter().filter(|file| !is_compute(file)));
    let stages: HashSet<_> = drawing.iter().filter_map(|file| file.stage).collect();
    let last = drawing.iter().max_by_key(|it| it.stage).filter(|_| stages.len() == drawing.len());
    let common_stem = last.map(|file| file.stem.clone());
    let mut launchers = rays.iter().filter(|file| file.stage == Some(Stage::RayGeneration));
    let ray_stem =
        launchers.next().filter(|_| launchers.next().is_none()).map(|it| it.stem.clone());
    let drawn: HashSet<_> = drawing.iter().map(|file| file.stem.clone()).collect();
    let not_rays: HashSet<_> = others.iter().map(|file| file.stem.clone()).collect();
    let stems: HashSet<_> = labelled.iter().map(|file| file.stem.clone()).collect();

    let lenders = Vec::from_iter(found.iter().filter_map(file_of).cloned());
    let mut groups: BTreeMap<String, Result<Vec<ShaderFile>, String>> = BTreeMap::new();
    let mut first_files = BTreeMap::new();
    for entry in found {
        let whole_name = |file: &ShaderFile| {
            file.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
        };
        let (name, file, cause) = match entry {
            Found::Shader(file) if is_ray(&file) => {
                let stem = ray_stem.as_ref().unwrap_or(&file.stem);
                let suffix = if not_rays.contains(stem) { ".rays" } else { "" };
                (format!("{stem}{suffix}").trim_start_matches('.').into(), file, None)
            }
            Found::Shader(file) if let (Some(stem), false) = (&common_stem, is_compute(&file)) => {
                (stem.clone(), file, None)
            }
            Found::Shader(file) if is_compute(&file) && drawn.contains(&file.stem) => {
                (format!("{}.comp", file.stem).trim_start_matches('.').into(), file, None)
            }
            Found::Shader(file) => (file.stem.clone(), file, None),
            Found::Unlabelled(file)
                if stems.contains(&file.stem) || groups.contains_key(&file.stem) =>
            {
                (whole_name(&file), file, None)
            }
            Found::Unlabelled(file) => (file.stem.clone(), file, None),
            Found::Unreadable(file, cause)
                if file.kind == Some(Kind::Slang)
                    && !stems.contains(&file.stem)
                    && !groups.contains_key(&file.stem) =>
            {
                (file.stem.clone(), file, Some(cause))
            }
            Found::Unreadable(file, cause) => (whole_name(&file), file, Some(cause)),
            Found::Header | Found::Copy | Found::Other => continue,
        };
        let path = if name.is_empty() { folder } else { &file.path };
        first_files.entry(name.clone()).or_insert_with(|| path.to_owned());
        if let Ok(files) = groups.entry(name).or_insert(cause.map_or(Ok(Vec::new()), Err)) {
            files.push(file);
        }
    }

    let named_directly = folder == root && groups.len() == 1;
    // `bloom/bloom.frag` needs its name only once.
    let own_name = folder.file_name().filter(|_| folder != root && !groups.contains_key(""));
    let job = |((name, files), path): ((String, Result<_, _>), PathBuf)| {
        let is_own = own_name.is_some_and(|own| *own == *name);
        let name = name_below(root, &if is_own { folder.into() } else { folder.join(name) });
        let files = files.map(|files| with_missing_stages(files, &lenders, &name));
        Job { named_directly, ..search.job(name, path, files) }
    };
    groups.into_iter().zip(first_files.into_values()).map(job).collect()
}

/// Tessellation and geometry shaders run only beside other stages. A missing one comes from the file
/// with the most similar name, as `WaterVS` is to `WaterHS`, or from the folder's only one.
fn with_missing_stages(
    mut files: Vec<ShaderFile>,
    lenders: &[ShaderFile],
    name: &str,
) -> Vec<ShaderFile> {
    use Stage::{
        Geometry, TessellationControl as Control, TessellationEvaluation as Evaluation, Vertex,
    };
    let stage = |file: &ShaderFile| file.stage.or_else(|| file.stage_by_suffix());
    let stages = Vec::from_iter(files.iter().filter_map(stage));
    let needed: &[_] = match stages.iter().min() {
        _ if stages.len() < files.len() => &[],
        Some(Control | Evaluation) => &[Vertex, Control, Evaluation],
        Some(Geometry) => &[Vertex],
        _ => &[],
    };
    for &missing in needed.iter().filter(|stage| !stages.contains(stage)) {
        let own = &files[0].stem;
        let difference = |file: &&ShaderFile| {
            let pairs = own.chars().zip(file.stem.chars());
            pairs.filter(|(a, b)| a != b).count() + own.len().abs_diff(file.stem.len())
        };
        let candidates = Vec::from_iter(lenders.iter().filter(|file| stage(file) == Some(missing)));
        let lender = candidates.iter().copied().min_by_key(difference);
        if let Some(lender) = lender.filter(|file| candidates.len() == 1 || difference(file) <= 1) {
            note(&one_line(&format!(
                "note: {name} takes its {missing} shader from {}",
                lender.path.display()
            )));
            files.push(ShaderFile { stage: Some(missing), ..lender.clone() });
        }
    }
    files
}
