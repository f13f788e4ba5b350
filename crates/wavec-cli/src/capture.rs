//! The pipelines of Fossilize archives, as jobs.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use wavec_capture::fossilize::{Archive, Item};

use crate::discover::{Job, Own};
use crate::load::{Module, Shaders};
use crate::output::{note, one_line};

/// One pipeline of an archive.
#[derive(Clone)]
pub struct Capture {
    /// Those that were named or found together, which complete each other.
    archives: Arc<[Archive]>,
    index: usize,
    item: Item,
}

impl fmt::Debug for Capture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.item.fmt(f)
    }
}

pub fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("foz"))
}

/// The pipelines of archives that were found below `root`, or else named.
pub fn jobs(paths: &[PathBuf], root: Option<&Path>) -> Vec<Job> {
    let (mut opened, mut archives, mut failures) = (Vec::new(), Vec::new(), Vec::new());
    for path in paths {
        match Archive::open(path) {
            Ok(archive) => {
                opened.push(path);
                archives.push(archive);
            }
            Err(error) => failures.push(Job::failed(path, error)),
        }
    }
    let (archives, mut jobs) = (Arc::<[_]>::from(archives), Vec::new());
    let own_settings = Own::default();
    let has_pipelines = archives.iter().any(|archive| !archive.items().is_empty());
    for (index, path) in opened.into_iter().enumerate() {
        let items = archives[index].items();
        if items.is_empty() && root.is_none() && !has_pipelines {
            failures.push(Job::failed(path, "the archive holds no pipeline"));
        } else if items.is_empty() {
            note(&one_line(&format!("note: {} holds no pipeline", path.display())));
        }
        let below_root = root.and_then(|root| path.strip_prefix(root).ok());
        let own = below_root.or(path.file_name().map(Path::new)).unwrap_or(path).with_extension("");
        // A name also becomes a path below the output folder.
        let own = Vec::from_iter(own.iter().map(|part| part.to_string_lossy().replace("..", "__")));
        let own = own.join("/");
        jobs.extend(items.iter().map(|&item| Job {
            name: format!("{own}/{item}"),
            path: path.clone(),
            named_directly: false,
            files: Ok(Vec::new()),
            capture: Some(Capture { archives: archives.clone(), index, item }),
            own: own_settings.clone(),
        }));
    }
    jobs.extend(failures);
    jobs
}

impl Capture {
    /// `path` is the archive's.
    pub fn load(&self, path: &Path) -> Result<Shaders> {
        let place = PathBuf::from(format!("{}: {}", path.display(), self.item));
        let pipeline = self.archives[self.index].pipeline(self.item, &self.archives);
        let pipeline = pipeline.with_context(|| place.display().to_string())?;
        let modules = pipeline.shaders.into_iter().map(|shader| Module {
            path: place.clone(),
            words: shader.spirv,
            stage: Some(shader.stage),
            entry_point: Some(shader.entry_point),
            specializations: shader.specializations,
            subgroup_size: shader.subgroup_size,
            ..Module::default()
        });
        Ok(Shaders {
            modules: modules.collect(),
            path: place,
            recorded: Some(pipeline.state),
            inlines_rays: false,
        })
    }
}
