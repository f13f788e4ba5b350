//! Mutants of single files, in any format that wavec parses.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::readers::{self, Outcome};
use super::{Subject, text, words};

/// Larger samples cost more and show no more.
const MAX_SAMPLE_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// `.spv`, one module at a time
    Spirv,
    /// `.spvasm`, and such shaders in `.amber`
    SpirvAssembly,
    /// `.tgsi`, and such shaders in `.shader_test`
    Tgsi,
    /// `.ir`
    Ir,
    /// `.amber` and `.vkscript`
    Script,
    /// `.shader_test`
    ShaderTest,
    /// `.bin`
    MachineCode,
    /// `.elf`
    Elf,
    /// `.foz`
    Fossilize,
}

impl Format {
    /// The samples of this format in a file.
    fn samples(self, extension: &str, bytes: Vec<u8>) -> Vec<Vec<u8>> {
        let between = |start: &str, end: &str| {
            let text = String::from_utf8_lossy(&bytes);
            let bodies = text.split(start).skip(1).filter_map(|rest| rest.split_once('\n'));
            bodies.filter_map(|(_, body)| body.split(end).next()).map(Vec::from).collect()
        };
        match (self, extension) {
            (Format::SpirvAssembly, "amber") => between(" SPIRV-ASM", "\nEND"),
            (Format::Tgsi, "shader_test") => between("shader tgsi]", "\n["),
            (Format::Spirv, "spv")
            | (Format::SpirvAssembly, "spvasm")
            | (Format::Tgsi, "tgsi")
            | (Format::Ir, "ir")
            | (Format::Script, "amber" | "vkscript")
            | (Format::ShaderTest, "shader_test")
            | (Format::MachineCode, "bin")
            | (Format::Elf, "elf") => vec![bytes],
            _ => Vec::new(),
        }
    }
}

pub struct Files {
    format: Format,
    samples: Vec<Vec<u8>>,
    mutant: Vec<u8>,
}

impl Files {
    pub fn load(format: Format, trees: &[PathBuf]) -> Result<Files> {
        let mut samples = Vec::new();
        for entry in trees.iter().flat_map(|tree| walkdir::WalkDir::new(tree).sort_by_file_name()) {
            let path = entry?.into_path();
            if let Some(extension) = path.extension().filter(|_| path.is_file()) {
                samples.extend(format.samples(&extension.to_string_lossy(), fs::read(&path)?));
            }
        }
        samples.retain(|sample| (1..MAX_SAMPLE_BYTES).contains(&sample.len()));
        ensure!(!samples.is_empty(), "there are no small files of that format");
        Ok(Files { format, samples, mutant: Vec::new() })
    }
}

pub fn damage_bytes(bytes: &mut [u8], random: &mut Rng) {
    let at = random.usize(..bytes.len());
    let end = bytes.len().min(at + (1 << random.u32(..4)));
    match random.u32(..4) {
        0 => bytes[at..end].fill(0xff),
        1 => random.fill(&mut bytes[at..end]),
        _ => bytes[at] ^= 1 << random.u32(..8),
    }
}

impl Subject for Files {
    fn mutate(&mut self, random: &mut Rng) {
        let [sample, donor] = [0; 2].map(|_| &self.samples[random.usize(..self.samples.len())]);
        self.mutant = match self.format {
            Format::Spirv => {
                let mut module = readers::words(sample);
                words::mutate(&mut module, random);
                module.into_iter().flat_map(u32::to_le_bytes).collect()
            }
            Format::MachineCode | Format::Elf => {
                let mut bytes = sample.clone();
                (0..1 << random.u32(..6)).for_each(|_| damage_bytes(&mut bytes, random));
                bytes
            }
            _ => {
                let (mut text, donor) =
                    (String::from_utf8_lossy(sample), String::from_utf8_lossy(donor));
                (0..1 + random.u32(..4) / 2)
                    .for_each(|_| text::mutate(text.to_mut(), &donor, random));
                text.as_bytes().to_vec()
            }
        };
    }

    fn read(&mut self) -> Outcome {
        let reader = match self.format {
            Format::Spirv => readers::spirv,
            Format::SpirvAssembly => readers::spirv_assembly,
            Format::Tgsi => readers::tgsi,
            Format::Ir => readers::ir,
            Format::Script => readers::script,
            Format::ShaderTest => readers::shader_test,
            Format::MachineCode => readers::machine_code,
            Format::Elf => readers::elf,
            Format::Fossilize => readers::fossilize,
        };
        reader(&self.mutant)
    }

    fn save(&self, folder: &Path) -> Result<String> {
        fs::write(folder.join("mutant"), &self.mutant)?;
        Ok(format!("{} bytes", self.mutant.len()))
    }
}
