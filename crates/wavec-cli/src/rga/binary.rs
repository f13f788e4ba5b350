//! RGA's `bin` mode: the outputs for a code object from any compiler.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use object::read::elf::{ElfFile64, SectionHeader};
use object::{Endianness, elf};
use serde::Deserialize;
use wavec::{Gpu, Stage};
use wavec_analysis::Analysis;
use wavec_isa::WaveSize;

use super::formats::Facts;
use super::outputs::{Files, Name, Outputs, stage_suffix};
use crate::disasm;

const NT_AMDGPU_METADATA: u32 = 32;
/// Longer names, as C++ gives them, would not fit a file's.
const MAX_NAME_BYTES: usize = 160;

/// The note that ROCm's and PAL's code objects have.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<Resources>,
    #[serde(rename = "amdpal.pipelines")]
    pipelines: Vec<PalPipeline>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PalPipeline {
    #[serde(rename = ".api")]
    api: String,
    #[serde(rename = ".hardware_stages")]
    hardware_stages: BTreeMap<String, Resources>,
    #[serde(rename = ".shaders")]
    shaders: BTreeMap<String, PalShader>,
}

#[derive(Deserialize)]
struct PalShader {
    #[serde(rename = ".hardware_mapping", default)]
    hardware_stages: Vec<String>,
}

/// Of a kernel or a hardware stage.
#[derive(Default, Deserialize)]
struct Resources {
    #[serde(rename = ".name", alias = ".entry_point_symbol")]
    name: Option<String>,
    #[serde(rename = ".entry_point")]
    entry_point: Option<String>,
    #[serde(rename = ".group_segment_fixed_size", alias = ".lds_size")]
    lds_bytes: Option<u32>,
    #[serde(rename = ".private_segment_fixed_size", alias = ".scratch_memory_size")]
    lane_scratch_bytes: Option<u32>,
    #[serde(rename = ".reqd_workgroup_size", alias = ".threadgroup_dimensions")]
    workgroup: Option<[u32; 3]>,
    #[serde(rename = ".wavefront_size")]
    wave_size: Option<u32>,
    #[serde(rename = ".vgpr_count")]
    vgprs: Option<u32>,
    #[serde(rename = ".sgpr_count")]
    sgprs: Option<u32>,
    #[serde(rename = ".vgpr_spill_count")]
    spilled_vgprs: Option<u32>,
    #[serde(rename = ".sgpr_spill_count")]
    spilled_sgprs: Option<u32>,
}

impl Metadata {
    /// Linking leaves one note for each object file.
    fn read(bytes: &[u8]) -> Result<Self> {
        let file = ElfFile64::<Endianness>::parse(bytes)?;
        let mut all = Self::default();
        for section in file.elf_section_table().iter() {
            for note in section.notes(file.endian(), bytes)?.into_iter().flatten() {
                let note = note?;
                if note.name() == b"AMDGPU" && note.n_type(file.endian()).0 == NT_AMDGPU_METADATA {
                    let own: Self = rmp_serde::from_slice(note.desc())?;
                    all.kernels.extend(own.kernels);
                    all.pipelines.extend(own.pipelines);
                }
            }
        }
        Ok(all)
    }

    /// What is said of a function, and RGA's names for the API's stages that it runs.
    fn find(&self, symbol: &str) -> Option<(&Resources, Vec<&'static str>)> {
        let is_named = |it: &Resources| {
            [&it.name, &it.entry_point].iter().any(|name| name.as_deref() == Some(symbol))
        };
        let of_pipeline = self.pipelines.iter().find_map(|pipeline| {
            let mut stages = pipeline.hardware_stages.iter();
            let (hardware, resources) = stages.find(|(key, it)| {
                is_named(it) || symbol == format!("_amdgpu_{}_main", key.trim_start_matches('.'))
            })?;
            let shaders =
                pipeline.shaders.iter().filter(|it| it.1.hardware_stages.contains(hardware));
            let is_directx = pipeline.api.to_ascii_lowercase().starts_with("d");
            let stages = shaders.filter_map(|(name, _)| pal_stage(name));
            Some((resources, stages.map(|stage| stage_suffix(stage, is_directx)).collect()))
        });
        of_pipeline.or_else(|| Some((self.kernels.iter().find(|it| is_named(it))?, Vec::new())))
    }
}

fn pal_stage(name: &str) -> Option<Stage> {
    Some(match name {
        ".vertex" => Stage::Vertex,
        ".hull" => Stage::TessellationControl,
        ".domain" => Stage::TessellationEvaluation,
        ".geometry" => Stage::Geometry,
        ".task" => Stage::Task,
        ".mesh" => Stage::Mesh,
        ".pixel" => Stage::Fragment,
        ".compute" => Stage::Compute,
        _ => return None,
    })
}

/// The file's GPU, and the outputs for each of its functions.
pub fn analyse(bytes: &[u8], outputs: &Outputs) -> Result<(Gpu, Files)> {
    ensure!(bytes.starts_with(&elf::ELFMAG), "not a code object: it is no ELF file");
    let elf = object::File::parse(bytes).context("invalid ELF file")?;
    let (gpu, functions) = (disasm::elf_gpu(&elf, None)?, disasm::elf_functions(&elf)?);
    let metadata = Metadata::read(bytes).context("its metadata is damaged")?;
    let (mut files, unknown, mut analysed) = (Files::new(), Resources::default(), 0);
    let has_names = functions.iter().any(|function| function.name.is_some());
    for (index, function) in
        functions.iter().filter(|it| it.name.is_some() || !has_names).enumerate()
    {
        let symbol = function.name.unwrap_or("main");
        let (resources, stages) = metadata.find(symbol).unwrap_or((&unknown, Vec::new()));
        let (target, words, end) =
            function.code(gpu, resources.wave_size.and_then(WaveSize::from_lanes))?;
        let analysis = Analysis::of_code(target, &words[..end]);
        if analysis.code.is_empty() {
            continue;
        }
        let facts = Facts {
            symbol: symbol.into(),
            code_bytes: 4 * end as u32,
            lane_scratch_bytes: resources.lane_scratch_bytes,
            lds_bytes: resources.lds_bytes,
            workgroup: resources.workgroup,
            spilled_vgprs: resources.spilled_vgprs,
            spilled_sgprs: resources.spilled_sgprs,
            allocated_vgprs: gpu.allocated_vgprs(
                target.wave_size,
                resources.vgprs.unwrap_or(analysis.vgprs.used).min(Gpu::MAX_VGPRS),
            ),
            allocated_sgprs: gpu
                .allocated_sgprs(resources.sgprs.unwrap_or(analysis.sgprs.used).min(128)),
        };
        let kernel = match symbol.len() > MAX_NAME_BYTES {
            true => format!("amdgpu_kernel_{index}"),
            false => symbol.replace(|c: char| !c.is_ascii_alphanumeric(), "_"),
        };
        let names = match stages.is_empty() {
            true => vec![Name::Kernel(&kernel)],
            false => stages.into_iter().map(Name::Stage).collect(),
        };
        outputs.add_code(&mut files, &names, &analysis, &facts, None)?;
        analysed += 1;
    }
    ensure!(analysed > 0, "it holds no code");
    Ok((gpu, files))
}
