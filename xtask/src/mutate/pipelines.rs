//! Mutants of whole pipelines, with one stage damaged, for any GPU and wave size.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fastrand::Rng;
use wavec::{Compiler, Gpu, Options, StageInput};
use wavec_cli::discover;

use super::readers::{self, Outcome};
use super::{Subject, words};

/// A larger pipeline is drawn less often, so that each takes about the same share of the time.
const USUAL_WORDS: usize = 2000;
/// The verifiers take longer than the compilation, so only one mutant in this many has them.
const VERIFIED_SHARE: u32 = 4;

pub struct Pipelines {
    originals: Vec<Vec<Vec<u32>>>,
    mutant: Vec<Vec<u32>>,
    options: Options,
    compiler: Compiler,
}

impl Pipelines {
    pub fn load(trees: &[PathBuf]) -> Result<Pipelines> {
        let mut originals = Vec::new();
        for files in discover::pipelines(trees, true).into_iter().filter_map(|job| job.files.ok()) {
            let mut modules = Vec::new();
            for file in files.iter().filter(|file| file.path.extension() == Some("spv".as_ref())) {
                modules.push(readers::words(&fs::read(&file.path)?));
            }
            originals.extend((!modules.is_empty()).then_some(modules));
        }
        ensure!(!originals.is_empty(), "there are no pipelines of `.spv` files");
        let (options, compiler) = Default::default();
        Ok(Pipelines { originals, mutant: Vec::new(), options, compiler })
    }
}

impl Subject for Pipelines {
    fn mutate(&mut self, random: &mut Rng) {
        self.mutant = loop {
            let original = &self.originals[random.usize(..self.originals.len())];
            if random.usize(..=original.iter().map(Vec::len).sum::<usize>()) < USUAL_WORDS {
                break original.clone();
            }
        };
        let stage = random.usize(..self.mutant.len());
        for _ in 0..1 + random.u32(..4) / 2 {
            words::mutate(&mut self.mutant[stage], random);
        }
        self.options = Options::new(Gpu::ALL[random.usize(..Gpu::ALL.len())]);
        self.options.wave_size =
            random.choice(self.options.gpu.wave_sizes()).map(|size| size.lanes());
        self.options.verify = random.u32(..VERIFIED_SHARE) == 0;
    }

    fn read(&mut self) -> Outcome {
        let inputs: Vec<StageInput> =
            self.mutant.iter().map(|words| StageInput::new(words)).collect();
        readers::compile(&mut self.compiler, &inputs, &self.options)
    }

    fn save(&self, folder: &Path) -> Result<String> {
        for (index, words) in self.mutant.iter().enumerate() {
            let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
            fs::write(folder.join(format!("{index}.spv")), bytes)?;
        }
        Ok(format!("--gpu {} --wave {}", self.options.gpu, self.options.wave_size.unwrap_or(64)))
    }
}
