//! What the Vulkan driver tells `wavec vulkan` about a program's pipelines.
//!
//! Every event is appended to a file at once, so a crash loses nothing that came before it, and
//! several processes can share the file.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

use borsh::{BorshDeserialize, BorshSerialize};
use wavec::Pipeline;

use crate::{Error, Result};

/// The environment variable with the file's path.
pub const VARIABLE: &str = "WAVEC_JOURNAL";

/// Pipelines are numbered by each process. Dynamic state can give one several variants.
#[derive(BorshSerialize, BorshDeserialize)]
pub enum Event {
    Named {
        pipeline: u32,
        name: String,
    },
    /// With the bytes of the compiled pipeline, or the error.
    Compiled {
        pipeline: u32,
        variant: u32,
        compile_us: f64,
        outcome: std::result::Result<Vec<u8>, String>,
    },
    Ran {
        pipeline: u32,
        variant: u32,
        work: Work,
    },
}

/// What a pipeline has executed.
#[derive(Clone, Copy, Debug, Default, BorshSerialize, BorshDeserialize)]
pub struct Work {
    pub waves: u64,
    pub instructions: u64,
}

impl std::ops::AddAssign for Work {
    fn add_assign(&mut self, other: Self) {
        self.waves += other.waves;
        self.instructions += other.instructions;
    }
}

pub struct Journal(File);

impl Journal {
    pub fn open(path: &Path) -> io::Result<Self> {
        File::options().append(true).create(true).open(path).map(Self)
    }

    pub fn write(&self, event: &Event) -> io::Result<()> {
        (&self.0).write_all(&borsh::to_vec(&(std::process::id(), event))?)
    }
}

/// One variant of a pipeline.
pub struct Entry {
    pub name: String,
    pub compile_us: f64,
    pub outcome: std::result::Result<Pipeline, String>,
    pub work: Work,
}

/// The name of a pipeline that its program has not named.
pub fn default_name(pipeline: u32) -> String {
    format!("pipeline {pipeline}")
}

/// The entries in the order of their compilation. An event that a crash cut short is left out.
pub fn read(path: &Path) -> Result<Vec<Entry>> {
    let file = File::open(path).map_err(|error| Error::invalid(error.to_string()))?;
    let (mut file, mut compiled) = (BufReader::new(file), Vec::new());
    let (mut names, mut totals) = (HashMap::new(), HashMap::<_, Work>::new());
    while let Ok((process, event)) = <(u32, Event)>::deserialize_reader(&mut file) {
        match event {
            Event::Named { pipeline, name } => drop(names.insert((process, pipeline), name)),
            Event::Compiled { pipeline, variant, compile_us, outcome } => {
                compiled.push(((process, pipeline, variant), compile_us, outcome));
            }
            Event::Ran { pipeline, variant, work } => {
                *totals.entry((process, pipeline, variant)).or_default() += work;
            }
        }
    }
    let mut entries = Vec::new();
    for (key @ (process, pipeline, variant), compile_us, outcome) in compiled {
        let name = names.get(&(process, pipeline)).cloned();
        let name = name.unwrap_or_else(|| default_name(pipeline));
        let outcome = match outcome {
            Ok(bytes) => Ok(Pipeline::from_bytes(&bytes)?),
            Err(message) => Err(message),
        };
        entries.push(Entry {
            name: if variant == 0 { name } else { format!("{name}, variant {}", variant + 1) },
            compile_us,
            outcome,
            work: totals.get(&key).copied().unwrap_or_default(),
        });
    }
    Ok(entries)
}
