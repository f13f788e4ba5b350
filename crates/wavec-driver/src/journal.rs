//! What the Vulkan driver tells `wavec vulkan` about a program's pipelines.
//!
//! Every event is appended to a file at once, so a crash loses nothing that came before it, and
//! several processes can share the file.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;
use std::sync::Mutex;

use borsh::{BorshDeserialize, BorshSerialize};
use wavec::Pipeline;
use wavec_sim::{Cost, CostPicture, Profile};

use crate::{Error, Result};

/// The environment variable with the file's path.
pub const VARIABLE: &str = "WAVEC_JOURNAL";
/// With this one set to 1, the journal also gets profiles.
pub const PROFILE_VARIABLE: &str = "WAVEC_PROFILE";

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
    /// What one hardware shader has executed in one command buffer.
    Profiled {
        pipeline: u32,
        variant: u32,
        shader: u32,
        profile: StoredProfile,
    },
}

#[derive(BorshSerialize, BorshDeserialize)]
pub struct StoredProfile {
    waves: u64,
    instructions: Vec<(u32, [u64; 5])>,
    picture: ([u32; 2], Vec<Vec<f32>>),
}

impl From<Profile> for StoredProfile {
    fn from(Profile { waves, instructions, picture }: Profile) -> Self {
        let stored = |(offset, Cost { executed, cycles, waiting, active_lanes, lanes })| {
            (offset, [executed, cycles, waiting, active_lanes, lanes])
        };
        Self {
            waves,
            instructions: instructions.into_iter().map(stored).collect(),
            picture: (picture.size, picture.rows),
        }
    }
}

impl StoredProfile {
    /// Pictures of different frames do not add up, so the costliest is kept.
    fn add_to(self, sum: &mut Profile) {
        let cost = |(offset, [executed, cycles, waiting, active_lanes, lanes]): (u32, [u64; 5])| {
            (offset, Cost { executed, cycles, waiting, active_lanes, lanes })
        };
        let pictures = [
            std::mem::take(&mut sum.picture),
            CostPicture { size: self.picture.0, rows: self.picture.1 },
        ];
        let instructions = self.instructions.into_iter().map(cost).collect();
        sum.add(Profile { waves: self.waves, instructions, picture: CostPicture::default() });
        let cycles = |picture: &CostPicture| {
            picture.rows.iter().flatten().map(|&it| f64::from(it)).sum::<f64>()
        };
        sum.picture =
            pictures.into_iter().max_by(|a, b| cycles(a).total_cmp(&cycles(b))).unwrap_or_default();
    }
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

pub struct Journal {
    file: File,
    /// How often each hardware shader has been profiled.
    runs: Mutex<HashMap<[u32; 3], u64>>,
}

impl Journal {
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().append(true).create(true).open(path)?;
        Ok(Self { file, runs: Mutex::default() })
    }

    /// Pictures are large, so only those of a shader's 1st, 2nd, 4th, 8th... run are written.
    pub fn write(&self, mut event: Event) -> io::Result<()> {
        if let Event::Profiled { pipeline, variant, shader, profile } = &mut event
            && let Ok(mut runs) = self.runs.lock()
        {
            let count = runs.entry([*pipeline, *variant, *shader]).or_default();
            *count += 1;
            if !count.is_power_of_two() {
                profile.picture = Default::default();
            }
        }
        (&self.file).write_all(&borsh::to_vec(&(std::process::id(), event))?)
    }
}

/// One variant of a pipeline.
pub struct Entry {
    pub name: String,
    pub compile_us: f64,
    pub outcome: std::result::Result<Pipeline, String>,
    pub work: Work,
    /// For each hardware shader; without waves unless profiles were asked for.
    pub profiles: Vec<Profile>,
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
    let mut profiles = HashMap::<_, Profile>::new();
    while let Ok((process, event)) = <(u32, Event)>::deserialize_reader(&mut file) {
        match event {
            Event::Named { pipeline, name } => drop(names.insert((process, pipeline), name)),
            Event::Compiled { pipeline, variant, compile_us, outcome } => {
                compiled.push(((process, pipeline, variant), compile_us, outcome));
            }
            Event::Ran { pipeline, variant, work } => {
                *totals.entry((process, pipeline, variant)).or_default() += work;
            }
            Event::Profiled { pipeline, variant, shader, profile } => {
                profile.add_to(profiles.entry(((process, pipeline, variant), shader)).or_default());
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
        let shaders = 0..outcome.as_ref().map_or(0, |pipeline| pipeline.shaders.len() as u32);
        entries.push(Entry {
            profiles: shaders
                .map(|shader| profiles.remove(&(key, shader)).unwrap_or_default())
                .collect(),
            name: if variant == 0 { name } else { format!("{name}, variant {}", variant + 1) },
            compile_us,
            outcome,
            work: totals.get(&key).copied().unwrap_or_default(),
        });
    }
    Ok(entries)
}
