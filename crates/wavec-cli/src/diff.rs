//! `wavec diff`: what changed between two runs of `stats --json` or of `run --profile --json`.

mod document;
mod lines;
mod records;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;

use crate::metric::{COSTS, METRICS, is_better_high};
use crate::output;
use document::Document;
use records::{Pair, Pairing};

const MAX_LINE_TEXT: usize = 60;
/// The figures of a profile, of which the first two are costs.
const MEASURED: [&str; 3] = ["cycles", "executed", "waiting"];

/// Compare two files from `stats --json`, or from `run --profile --json`
#[derive(clap::Args)]
pub struct Args {
    /// The statistics before the change; `-` is standard input
    old: PathBuf,
    /// The statistics after it
    new: PathBuf,
    /// The form of the output
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// The same as `--format markdown`
    #[arg(long, conflicts_with = "format")]
    markdown: bool,
    /// How many rows each list has at most
    #[arg(long, value_name = "N", default_value = "10")]
    top: usize,
    /// Exit with status 1 if any shader's cost got worse by more than this, or a pipeline broke
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    fail_above: Option<f64>,
    /// The costs that are listed and checked for each shader
    #[arg(long, value_name = "LIST", value_delimiter = ',', default_values = [COSTS, &MEASURED[..2]].concat(), value_parser = PossibleValuesParser::new([&METRICS[..], &MEASURED].concat()))]
    metrics: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    #[value(alias = "md")]
    Markdown,
}

fn parse_percent(text: &str) -> Result<f64> {
    let percent = text.trim_end_matches('%').trim().parse().ok();
    percent
        .filter(|percent| (0.0..f64::INFINITY).contains(percent))
        .context("give one such as `2%`")
}

/// A figure of one shader that is not what it was.
struct Change<'a> {
    shader: &'a str,
    metric: &'a str,
    figures: [f64; 2],
    /// In percent, and negative for a gain.
    loss: f64,
}

fn changes<'a>(pairs: &'a [Pair], metric: &'a str) -> impl Iterator<Item = Change<'a>> {
    pairs.iter().filter_map(move |pair| {
        let figures = pair.figures(metric).filter(|[old, new]| old != new)?;
        let loss = if is_better_high(metric) { -percent(figures) } else { percent(figures) };
        Some(Change { shader: &pair.name, metric, figures, loss })
    })
}

fn percent([old, new]: [f64; 2]) -> f64 {
    100.0 * (new - old) / old
}

/// The old figure, the new one and the change.
fn cells([old, new]: [f64; 2]) -> [String; 3] {
    let change = match () {
        () if old == new => "=".into(),
        () if old == 0.0 => "from 0".into(),
        () => format!("{:+.2}%", percent([old, new])),
    };
    [format!("{old:.0}"), format!("{new:.0}"), change]
}

pub fn run(args: Args) -> Result<bool> {
    let (old, new) = (records::read(&args.old)?, records::read(&args.new)?);
    let pairing = Pairing::new([&old, &new]);
    let Pairing { pairs, broken, mended, alone: [removed, added], .. } = &pairing;
    ensure!(
        pairs.len() + broken.len() + mended.len() > 0,
        "the files have no compiled shader in common"
    );
    let mut changed: Vec<_> =
        args.metrics.iter().flat_map(|metric| changes(pairs, metric)).collect();
    changed.sort_by(|a, b| b.loss.abs().total_cmp(&a.loss.abs()));
    let (losses, gains): (Vec<_>, Vec<_>) = changed.iter().partition(|change| change.loss > 0.0);

    let mut document = Document::new(args.markdown || args.format == Format::Markdown);
    let heading = |title: &str, count: usize| match count > args.top {
        true => format!("{title} ({} of {count})", args.top),
        false => title.into(),
    };
    write_totals(&mut document, &pairing);
    for (title, changes) in [("Worst changes", &losses), ("Best changes", &gains)] {
        if changes.len().min(args.top) > 0 {
            document.heading(&heading(title, changes.len()));
            let rows = changes.iter().take(args.top).map(|change| {
                let [old, new, percent] = cells(change.figures);
                [document.literal(change.shader), change.metric.into(), old, new, percent]
            });
            document.table(["shader", "metric", "old", "new", "change"], 2, rows.collect());
        }
    }
    let mut lines = Vec::from_iter(pairs.iter().flat_map(|pair| pair.line_changes()));
    let size = |line: &lines::LineChange| (line.cycles[1] - line.cycles[0]).abs();
    lines.sort_by(|a, b| size(b).total_cmp(&size(a)));
    if lines.len().min(args.top) > 0 {
        document.heading(&heading("Cycles by line", lines.len()));
        let rows = lines.iter().take(args.top).map(|line| {
            let [old, new, percent] = cells(line.cycles);
            let text = String::from_iter(line.text.chars().take(MAX_LINE_TEXT));
            [document.literal(&line.place), document.literal(&text), old, new, percent]
        });
        document.table(["line", "text", "old", "new", "change"], 2, rows.collect());
    }
    for (title, names) in [
        ("No longer compiles", broken),
        ("Compiles now", mended),
        ("Only in the old file", removed),
        ("Only in the new file", added),
    ] {
        if !names.is_empty() {
            document.heading(&heading(title, names.len()));
            names.iter().take(args.top).for_each(|name| document.item(name));
        }
    }
    output::outlive_reader();
    output::print(&document.text)?;

    let Some(allowed) = args.fail_above else { return Ok(true) };
    let over = losses.iter().filter(|change| change.loss > allowed).map(|change| {
        let [old, new, percent] = cells(change.figures);
        let Change { shader, metric, .. } = change;
        format!(
            "{shader}: {metric} went from {old} to {new} ({percent}), worse by more than {allowed}%"
        )
    });
    let failures: Vec<_> =
        broken.iter().map(|cause| format!("broke: {cause}")).chain(over).collect();
    for failure in failures.iter().take(args.top.max(1)) {
        output::report(&output::one_line(failure));
    }
    Ok(failures.is_empty())
}

fn write_totals(document: &mut Document, pairing: &Pairing) {
    let pairs = &pairing.pairs;
    let total = |metric: &str| {
        let figures = pairs.iter().filter_map(|pair| pair.figures(metric));
        let [old, new, change] = cells(figures.reduce(|a, b| [a[0] + b[0], a[1] + b[1]])?);
        let count = |hurt| changes(pairs, metric).filter(|c| (c.loss > 0.0) == hurt).count();
        Some([metric.into(), old, new, change, count(false).to_string(), count(true).to_string()])
    };
    let mut rows: Vec<_> = MEASURED.into_iter().chain(METRICS).filter_map(total).collect();
    if pairing.compile_us[0] > 0.0 {
        let [old, new, change] = cells(pairing.compile_us);
        rows.push(["compile_us".into(), old, new, change, String::new(), String::new()]);
    }
    let plural = if pairs.len() == 1 { "" } else { "s" };
    document.heading(&format!("Totals of {} shader{plural}", pairs.len()));
    document.table(["metric", "old", "new", "change", "helped", "hurt"], 1, rows);
}
