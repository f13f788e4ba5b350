//! The files that a run writes.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wavec_script::{BufferContents, Picture, Report};

use super::images::{self, Kind};
use crate::declarations::known_format;
use crate::files;
use crate::load::parse_assignment;
use crate::profile::Heat;

#[derive(clap::Args)]
#[group(id = "results")]
pub struct Args {
    /// Write the picture that the run drew: as floats to .exr or .pfm, as it is to .bin, or else as PNG
    #[arg(long, value_name = "FILE")]
    pub image: Option<PathBuf>,
    /// Write the bytes of a buffer or an image; to .png, .exr or .pfm, its picture
    #[arg(long = "save", value_name = "NAME=FILE", value_parser = parse_assignment)]
    saved: Vec<(String, String)>,
    /// Write the cycles spent on each pixel: as colours to .png, or as floats to .exr, .pfm or .bin
    #[arg(long, value_name = "FILE")]
    pub cost_image: Option<PathBuf>,
}

pub fn find<'a>(report: &'a Report, name: &str) -> Result<&'a BufferContents> {
    report.buffers.iter().find(|buffer| buffer.name == name).with_context(|| {
        let known: Vec<_> = report.buffers.iter().map(|buffer| buffer.name.as_str()).collect();
        format!("there is no buffer `{name}`, only: {}", known.join(", "))
    })
}

impl Args {
    pub fn is_empty(&self) -> bool {
        self.image.is_none() && self.saved.is_empty() && self.cost_image.is_none()
    }

    pub fn saves(&self, name: &str) -> bool {
        self.saved.iter().any(|saved| saved.0 == name)
    }

    pub fn has_float_image(&self) -> bool {
        let mut paths =
            self.image.as_deref().into_iter().chain(self.saved.iter().map(|it| Path::new(&it.1)));
        paths.any(|path| matches!(Kind::of(path), Some(Kind::Exr | Kind::Pfm)))
    }

    pub fn write(&self, report: &Report) -> Result<()> {
        let no_picture =
            |path: &Path| format!("the run made no picture to write to {}", path.display());
        if let Some(path) = &self.image {
            let picture = report.image.as_ref().with_context(|| no_picture(path))?;
            images::write(path, Kind::of(path).unwrap_or(Kind::Png), picture)?;
        }
        for (name, path) in &self.saved {
            let (buffer, path) = (find(report, name)?, Path::new(path));
            match Kind::of(path).unwrap_or(Kind::Raw) {
                Kind::Raw => files::write_file(path, |path| fs::write(path, &buffer.bytes))?,
                kind => images::write(
                    path,
                    kind,
                    &buffer.picture().with_context(|| format!("`{name}` is no image"))?,
                )?,
            }
        }
        let Some(path) = &self.cost_image else { return Ok(()) };
        let profiles = report.observed.profiled.iter().flat_map(|it| &it.profiles);
        let costs = profiles
            .map(|it| &it.picture)
            .rfind(|it| it.size[1] > 1)
            .with_context(|| no_picture(path))?;
        match Kind::of(path).unwrap_or(Kind::Png) {
            Kind::Png => {
                let heat = Heat::new(costs)?.with_context(|| no_picture(path))?;
                files::write_file(path, |path| fs::write(path, &heat.png))
            }
            kind => {
                let bytes = Vec::from_iter(costs.pixels().flat_map(f32::to_le_bytes));
                let picture = Picture::new(known_format("R32_SFLOAT"), costs.size, &bytes);
                images::write(path, kind, &picture.with_context(|| no_picture(path))?)
            }
        }
    }
}
