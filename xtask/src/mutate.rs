//! Damages real inputs at random, and checks that each still gets an answer.
//!
//! A mutant follows from its number and the inputs alone, so `--first N --count 1` repeats one.

mod archives;
mod files;
mod pipelines;
mod readers;
mod text;
mod words;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use fastrand::Rng;

use crate::usage;
use archives::Archives;
use files::{Files, Format};
use pipelines::Pipelines;
use readers::Outcome;

/// Compiles mutants of a corpus, and looks for panics, internal errors, hangs and runaway memory
#[derive(clap::Args)]
pub struct Args {
    /// Trees of pipeline folders or, with --format, of files
    #[arg(required = true)]
    inputs: Vec<PathBuf>,
    /// Mutate single files of this format
    #[arg(long)]
    format: Option<Format>,
    /// The number of the first mutant
    #[arg(long, default_value_t = 0, value_name = "N")]
    first: u64,
    #[arg(long, default_value_t = 100_000, value_name = "N")]
    count: u64,
    /// Where the first mutant of each kind of fault is kept
    #[arg(short, long, default_value = "target/mutants", value_name = "DIR")]
    output: PathBuf,
}

const PATIENCE: Duration = Duration::from_secs(30);
const MOST_BYTES: u64 = 1_000_000_000;

/// Makes mutants of one kind of input, and gives them to whatever reads that kind.
trait Subject: Send {
    fn mutate(&mut self, random: &mut Rng);
    fn read(&mut self) -> Outcome;
    /// Writes the mutant into a folder, and says how it was read.
    fn save(&self, folder: &Path) -> Result<String>;
}

#[derive(Default)]
struct Tally {
    accepted: u64,
    refused: u64,
    /// By message, less its numbers.
    faults: BTreeMap<String, u64>,
}

static LAST_PANIC: Mutex<Option<String>> = Mutex::new(None);

pub fn run(args: Args) -> Result<bool> {
    let mut subject: Box<dyn Subject> = match args.format {
        Some(Format::Fossilize) => Box::new(Archives::load(&args.inputs)?),
        Some(format) => Box::new(Files::load(format, &args.inputs)?),
        None => Box::new(Pipelines::load(&args.inputs)?),
    };
    fs::create_dir_all(&args.output)?;
    panic::set_hook(Box::new(|info| {
        LAST_PANIC.lock().into_iter().for_each(|mut last| *last = Some(info.to_string()));
    }));
    let (sender, started) = mpsc::channel();
    let numbers = args.first..args.first + args.count;
    let worker = thread::Builder::new()
        .stack_size(usage::SMALL_STACK_BYTES)
        .spawn(move || work(subject.as_mut(), numbers, &args.output, &sender))?;
    let mut number = args.first;
    loop {
        match started.recv_timeout(PATIENCE) {
            Ok(next) => number = next,
            Err(mpsc::RecvTimeoutError::Timeout) => bail!("mutant {number} hangs"),
            Err(mpsc::RecvTimeoutError::Disconnected) => break,
        }
    }
    let Tally { accepted, refused, faults } =
        worker.join().map_err(|_| anyhow!("making mutant {number} panicked"))??;
    faults.iter().for_each(|(fault, count)| println!("{count:6}  {fault}"));
    let (faults, peak) = (faults.values().sum::<u64>(), usage::peak_bytes()? / 1_000_000);
    println!("{accepted} accepted, {refused} refused, {faults} faults; at most {peak} MB");
    Ok(faults == 0)
}

fn work(
    subject: &mut dyn Subject,
    numbers: Range<u64>,
    output: &Path,
    started: &mpsc::Sender<u64>,
) -> Result<Tally> {
    // After an abort, this file tells which mutant it was.
    let mut current = File::create(output.join("current"))?;
    let mut tally = Tally::default();
    for number in numbers {
        started.send(number)?;
        current.rewind()?;
        current.write_all(format!("{number}\n").as_bytes())?;
        subject.mutate(&mut Rng::with_seed(number));
        let result = panic::catch_unwind(AssertUnwindSafe(|| subject.read()));
        let panic = LAST_PANIC.lock().ok().and_then(|mut last| last.take());
        match panic.map(Err).or(result.ok()).unwrap_or(Err("a panic".into())) {
            Ok(true) => tally.accepted += 1,
            Ok(false) => tally.refused += 1,
            Err(fault) => {
                let count = tally.faults.entry(kind_of(&fault)).or_default();
                *count += 1;
                if *count == 1 {
                    let folder = output.join(number.to_string());
                    fs::create_dir_all(&folder)?;
                    println!("{} ({}): {fault}", folder.display(), subject.save(&folder)?);
                }
            }
        }
        if usage::peak_bytes()? > MOST_BYTES {
            bail!("mutant {number} takes more than 1 GB");
        }
    }
    Ok(tally)
}

/// A panic is told by its place, and any other fault by its first words.
fn kind_of(fault: &str) -> String {
    match fault.split_once('\n') {
        Some((place, _)) => place.into(),
        None => fault.chars().filter(|c| !c.is_ascii_digit()).take(90).collect(),
    }
}
