//! Reads the lines of `stats --json`, and pairs the shaders of two files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::MEASURED;
use super::lines::{self, Line, LineChange};
use crate::input::{read_text, shown};
use crate::metric::METRICS;

/// Later releases may add fields.
#[derive(Deserialize)]
pub struct Record {
    #[serde(alias = "script")]
    pipeline: String,
    gpu: String,
    error: Option<String>,
    compile_us: Option<f64>,
    /// Those of a run.
    status: Option<String>,
    message: Option<String>,
    #[serde(default, alias = "profile")]
    shaders: Vec<ShaderRecord>,
}

#[derive(Deserialize)]
pub struct ShaderRecord {
    stages: Vec<String>,
    #[serde(default)]
    copy_shader: bool,
    name: Option<String>,
    pipeline_number: Option<u32>,
    /// Of a profile.
    lines: Option<Vec<Line>>,
    #[serde(flatten)]
    figures: BTreeMap<String, Value>,
}

impl ShaderRecord {
    fn name(&self) -> String {
        let name = if self.copy_shader { "geom-copy".into() } else { self.stages.join("+") };
        let name = self.name.clone().unwrap_or(name);
        self.pipeline_number.map_or(name.clone(), |number| format!("pipeline {number} {name}"))
    }
}

pub fn read(path: &Path) -> Result<Vec<Record>> {
    let place = shown(path).display();
    let text = read_text(path).with_context(|| place.to_string())?;
    let records: Result<Vec<Record>, _> =
        serde_json::Deserializer::from_str(&text).into_iter().collect();
    let command = if text.starts_with(r#"{"script""#) { "run --profile" } else { "stats" };
    let mut records =
        records.with_context(|| format!("{place}: not the output of `{command} --json`"))?;
    for run in records.iter_mut().filter(|it| it.status.as_deref() == Some("error")) {
        run.error = run.message.take();
    }
    ensure!(!records.is_empty(), "{place}: the file is empty");
    for record in &records {
        for (name, value) in record.shaders.iter().flat_map(|shader| &shader.figures) {
            let is_sound = value.is_number()
                || value.is_null()
                || !METRICS.iter().chain(&MEASURED).any(|known| known == name);
            ensure!(is_sound, "{place}: {}: `{name}` is {value}, not a number", record.pipeline);
        }
    }
    Ok(records)
}

/// One shader in both files.
pub struct Pair<'a> {
    pub name: String,
    shaders: [&'a ShaderRecord; 2],
}

impl Pair<'_> {
    /// The old and the new figure, if both files have it.
    pub fn figures(&self, metric: &str) -> Option<[f64; 2]> {
        let [old, new] = self.shaders.map(|shader| shader.figures.get(metric)?.as_f64());
        Some([old?, new?])
    }

    pub fn line_changes(&self) -> Vec<LineChange> {
        let [old, new] = self.shaders.map(|shader| shader.lines.as_deref());
        old.zip(new).map_or(Vec::new(), |both| lines::changes(both.into()))
    }
}

#[derive(Default)]
pub struct Pairing<'a> {
    pub pairs: Vec<Pair<'a>>,
    /// Summed over the pipelines that both files have timed.
    pub compile_us: [f64; 2],
    /// What only the old file has, and what only the new one has.
    pub alone: [Vec<String>; 2],
    /// The pipelines that no longer compile, with the cause.
    pub broken: Vec<String>,
    pub mended: Vec<String>,
}

impl<'a> Pairing<'a> {
    /// Records are paired by pipeline and GPU. But files with one GPU each are paired whichever
    /// these are, and so are files with one pipeline each.
    pub fn new(files: [&'a [Record]; 2]) -> Self {
        let varies = |field: fn(&Record) -> &String| {
            files.iter().any(|file| file.iter().map(field).collect::<BTreeSet<_>>().len() > 1)
        };
        let (by_name, by_gpu) = (varies(|record| &record.pipeline), varies(|record| &record.gpu));
        let mut groups = BTreeMap::<_, [Vec<&Record>; 2]>::new();
        for (side, file) in files.into_iter().enumerate() {
            for record in file {
                let key = (by_name.then_some(&record.pipeline), by_gpu.then_some(&record.gpu));
                groups.entry(key).or_default()[side].push(record);
            }
        }
        let name = |record: &Record| match by_gpu {
            true => format!("{} {}", record.pipeline, record.gpu),
            false => record.pipeline.clone(),
        };
        let mut pairing = Self::default();
        for mut sides in groups.into_values() {
            let common = sides[0].len().min(sides[1].len());
            for new in sides[1].extract_if(common.., |new| new.error.is_some()) {
                pairing
                    .broken
                    .extend(new.error.iter().map(|cause| format!("{}: {cause}", name(new))));
            }
            for (old, new) in sides[0].iter().zip(&sides[1]) {
                pairing.add(name(new), [old, new]);
            }
            for (alone, side) in pairing.alone.iter_mut().zip(sides) {
                alone.extend(side[common..].iter().copied().map(name));
            }
        }
        pairing
    }

    fn add(&mut self, name: String, [old, new]: [&'a Record; 2]) {
        match (&old.error, &new.error) {
            (None, None) => {}
            (None, Some(cause)) => return self.broken.push(format!("{name}: {cause}")),
            (Some(_), None) => return self.mended.push(name),
            (Some(_), Some(_)) => return,
        }
        if let (Some(old), Some(new)) = (old.compile_us, new.compile_us) {
            self.compile_us = [self.compile_us[0] + old, self.compile_us[1] + new];
        }
        for (side, [own, other]) in [[old, new], [new, old]].into_iter().enumerate() {
            for shader in &own.shaders {
                let name = format!("{name} {}", shader.name());
                match other.shaders.iter().find(|other| other.name() == shader.name()) {
                    Some(other) if side == 0 => {
                        self.pairs.push(Pair { name, shaders: [shader, other] })
                    }
                    Some(_) => {}
                    None => self.alone[side].push(name),
                }
            }
        }
    }
}
