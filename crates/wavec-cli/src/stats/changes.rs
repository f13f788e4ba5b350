//! `stats --watch`: after each save, the figures that it changed.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use wavec::{Gpu, Statistics};

use super::table::COLUMNS;
use super::{Args, Measured, Printer, Row};
use crate::case::{Case, Errors};
use crate::discover::{Job, STANDARD_INPUT};
use crate::output::{self, one_line};
use crate::usage;
use crate::watch::{Watcher, identity};

/// More would hide the shaders that did change.
const NAMED_UNCHANGED: usize = 4;

/// What is remembered of a pipeline.
#[derive(Default)]
struct Known {
    /// The job, as text.
    description: String,
    files: BTreeSet<PathBuf>,
    /// From the last time that it compiled.
    rows: HashMap<Gpu, Vec<Row>>,
    errors: HashMap<Gpu, String>,
}

#[derive(Default)]
struct History(HashMap<String, Known>);

pub fn watch(args: &Args, jobs: Vec<Job>) -> Result<bool> {
    let pipeline = &args.pipeline;
    ensure!(
        pipeline.paths.iter().all(|path| path != STANDARD_INPUT),
        usage("standard input cannot be watched")
    );
    let mut watcher = Watcher::new(
        pipeline.paths()?.iter().chain(&pipeline.shaders.include_dirs).chain(&pipeline.state),
    );
    let mut history = History::default();
    let (mut printer, mut errors) = (Printer::new(args, &jobs)?, Errors::default());
    args.measure_all(&jobs, |case, result| {
        history.remember(case, result);
        printer.print(case, result, &mut errors)
    })?;
    history.add_files(&mut watcher);
    output::note("watching for changes; Ctrl-C ends it");
    loop {
        let changed = watcher.wait();
        match history.update(args, &changed, &mut printer) {
            Err(error) if !crate::is_closed_pipe(&error) => output::report(&error),
            outcome => outcome?,
        }
        history.add_files(&mut watcher);
    }
}

impl History {
    fn add_files(&self, watcher: &mut Watcher) {
        self.0.values().flat_map(|known| &known.files).for_each(|file| watcher.add(file));
    }

    /// Compiles again what the `changed` files may affect.
    fn update(
        &mut self,
        args: &Args,
        changed: &BTreeSet<PathBuf>,
        printer: &mut Printer,
    ) -> Result<()> {
        let mut jobs = output::quietly(|| args.pipeline.jobs())?;
        let names = BTreeSet::from_iter(jobs.iter().map(|job| &job.name));
        let gone = self.0.extract_if(|name, _| !names.contains(name));
        // One that never compiled may only have stood for an error in a manifest.
        let gone = BTreeSet::from_iter(gone.filter(|it| !it.1.rows.is_empty()).map(|it| it.0));
        for name in gone.iter().filter(|_| !args.json) {
            output::print(&format!("{}: gone\n", one_line(name)))?;
        }
        let is_touched = |known: &Known, job: &Job| {
            !known.files.is_disjoint(changed) || known.description != format!("{job:?}")
        };
        // What failed may have lacked a file that is there now.
        jobs.retain(|job| {
            self.0.get(&job.name).is_none_or(|it| is_touched(it, job) || !it.errors.is_empty())
        });
        let touched =
            jobs.iter().filter(|job| self.0.get(&job.name).is_none_or(|it| is_touched(it, job)));
        let touched = BTreeSet::from_iter(touched.map(|job| &job.name));
        let (mut errors, mut unchanged) = (Errors::default(), Vec::new());
        args.measure_all(&jobs, |case, result| {
            let (name, gpu) = (&case.input.name, case.options.gpu);
            let known = self.0.get(name);
            let old = known.and_then(|it| it.rows.get(&gpu)).cloned().unwrap_or_default();
            let old_error = known.and_then(|it| it.errors.get(&gpu)).cloned();
            self.remember(case, result);
            match result {
                Err(error)
                    if !touched.contains(name) && old_error == Some(format!("{error:#}")) =>
                {
                    Ok(())
                }
                Ok(measured) if !args.json => {
                    printer.check(case, result, &mut errors);
                    let pipeline = format!("{} for {gpu}", one_line(name));
                    output::print(&describe(&pipeline, &old, &measured.rows(), &mut unchanged))
                }
                _ => printer.print(case, result, &mut errors),
            }
        })?;
        match unchanged.len() {
            ..=NAMED_UNCHANGED => output::print(&unchanged.concat()),
            count => output::print(&format!("{count} shaders: no change\n")),
        }
    }

    fn remember(&mut self, case: &Case<Job>, result: &Result<Measured>) {
        let (job, gpu) = (case.input, case.options.gpu);
        let known = self.0.entry(job.name.clone()).or_default();
        known.description = format!("{job:?}");
        match result {
            Ok(measured) => {
                known.files = measured.files.iter().map(|file| identity(file)).collect();
                known.rows.insert(gpu, measured.rows());
                known.errors.remove(&gpu);
            }
            Err(error) => {
                let text = format!("{error:#}");
                // A message starts with the file at fault, which may be a header.
                let blamed = text.lines().filter_map(|line| line.split(':').next()).map(Path::new);
                let own = job.files.iter().flatten().map(|file| &*file.path);
                known.files.extend(blamed.chain(own).filter(|path| path.is_file()).map(identity));
                known.errors.insert(gpu, text);
            }
        }
    }
}

/// A line for each shader that changed. Those of the others go into `unchanged`.
fn describe(pipeline: &str, old: &[Row], new: &[Row], unchanged: &mut Vec<String>) -> String {
    let (has_peer, mut text) = (new.iter().any(|row| row.is_peer), String::new());
    for row in new {
        let before = old.iter().find(|it| (&it.stages, it.is_peer) == (&row.stages, row.is_peer));
        let compiler = if has_peer { format!(" in {}", row.compiler()) } else { String::new() };
        let name = format!("{pipeline}: {}{compiler}", row.stages);
        match &differences(before.map(|it| &it.statistics), &row.statistics)[..] {
            [] => unchanged.push(format!("{name}: no change\n")),
            figures => text += &format!("{name}: {}\n", figures.join(", ")),
        }
    }
    text
}

/// Without an `old`, all that are not zero.
fn differences(old: Option<&Statistics>, new: &Statistics) -> Vec<String> {
    let differences =
        COLUMNS.iter().filter_map(|(name, figure)| match (old.map(figure), figure(new)) {
            (None, 0) => None,
            (None, new) => Some(format!("{name} {new}")),
            (Some(old), new) => (old != new)
                .then(|| format!("{name} {old} -> {new} ({:+})", i64::from(new) - i64::from(old))),
        });
    differences.collect()
}
