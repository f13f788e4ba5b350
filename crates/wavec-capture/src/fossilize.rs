//! Fossilize archives. Only an index stays in memory, and each pipeline is read when it is asked for.

mod container;
mod payload;

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ash::vk::{self, StructureType};
use wavec::{PipelineState, Specialization, Stage};
use wavec_vulkan_state::{Graphics, Sets, constant_bits, stage_of, subgroup_size};

use crate::create_info::{self, Hash, PipelineLayout, RenderPass, SetLayout, ShaderStage};
use crate::graphics::{Resolved, recorded_state};
use container::Entry;
pub use container::{pack, tag};

/// Of one pipeline, at any depth. There are four parts to share among them.
const MAX_LIBRARIES: u32 = 32;
/// A ray pipeline may have one for each material.
const MAX_RAY_LIBRARIES: usize = 1 << 14;

/// A pipeline as the program made it.
pub struct Pipeline {
    pub shaders: Vec<Shader>,
    pub state: PipelineState,
}

#[derive(Clone)]
pub struct Shader {
    pub stage: Stage,
    pub spirv: Vec<u32>,
    pub entry_point: String,
    pub specializations: Vec<Specialization>,
    pub subgroup_size: Option<u32>,
}

/// Something in an archive that should give figures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Item {
    Pipeline {
        tag: u8,
        hash: u64,
    },
    /// Bytes that are no entry, and may have been a pipeline.
    Damage {
        offset: u64,
    },
}

impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pipeline { hash, .. } => write!(f, "{hash:016x}"),
            Self::Damage { offset } => write!(f, "byte-{offset}"),
        }
    }
}

/// The features of the device that code depends on.
#[derive(Clone, Copy, Default, PartialEq)]
struct Features {
    robust_buffer_access: bool,
    null_descriptors: bool,
}

pub struct Archive {
    path: PathBuf,
    entries: HashMap<(u8, u64), Entry>,
    items: Vec<Item>,
    /// Those of its first application, and of the pipelines of any other that differs.
    features: Features,
    other_features: HashMap<Item, Features>,
}

impl Archive {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let mut contents = container::scan(&file)?;
        contents.entries.retain(|entry| !entry.is_empty());
        let (entries, items, features, other_features) = Default::default();
        let mut archive = Self { path: path.into(), entries, items, features, other_features };
        let mut only_state = HashSet::new();
        for &entry @ Entry { tag, hash, .. } in
            contents.entries.iter().filter(|it| it.tag != tag::LINK)
        {
            let is_new = archive.entries.insert((tag, hash), entry).is_none();
            let is_pipeline = matches!(tag, tag::GRAPHICS | tag::COMPUTE | tag::RAY_TRACING);
            if tag == tag::GRAPHICS && is_only_state(&entry, &file, &only_state) {
                only_state.insert(hash);
            } else if is_new && is_pipeline {
                archive.items.push(Item::Pipeline { tag, hash });
            }
        }
        // Mesa's and Steam's other caches have the same header, and entries of their own.
        if !archive.entries.is_empty() {
            archive
                .items
                .extend(contents.damaged_offsets.iter().map(|&offset| Item::Damage { offset }));
        }
        archive.read_features(&contents.entries, &file);
        Ok(archive)
    }

    /// Its pipelines in their order, but for libraries without a shader; then its damage.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    fn read_features(&mut self, entries: &[Entry], file: &File) {
        let of_kind = |tag| entries.iter().filter(move |entry| entry.tag == tag);
        let application = |entry: &Entry| {
            let given: payload::Application = payload::document(&entry.payload(file)?)?;
            let given = given.physical_device_features;
            let second =
                given.p_next.find(StructureType::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT);
            anyhow::Ok(Features {
                robust_buffer_access: given.robust_buffer_access != 0,
                null_descriptors: second.is_some_and(|it| it.null_descriptor != 0),
            })
        };
        let mut applications = Vec::new();
        for entry in of_kind(tag::APPLICATION) {
            match application(entry) {
                Ok(features) => applications.push((entry.hash, features)),
                Err(_) => self.items.push(Item::Pipeline { tag: entry.tag, hash: entry.hash }),
            }
        }
        self.features = applications.first().map(|first| first.1).unwrap_or_default();
        let others: HashMap<_, _> =
            applications.into_iter().filter(|it| it.1 != self.features).collect();
        for entry in of_kind(tag::LINK).filter(|_| !others.is_empty()) {
            if let Ok(payload::LinkEntry { link }) =
                entry.payload(file).and_then(|it| payload::document(&it))
                && let Some(&features) = others.get(&link.application.0)
            {
                self.other_features
                    .insert(Item::Pipeline { tag: link.tag, hash: link.hash.0 }, features);
            }
        }
    }

    /// The layer leaves out what an earlier archive has, so what this one lacks is sought in `others`.
    pub fn pipeline(&self, item: Item, others: &[Self]) -> Result<Pipeline> {
        let reader = Reader { archive: self, file: File::open(&self.path)?, others };
        let (shaders, mut state, robustness) = match item {
            Item::Pipeline { tag: tag::COMPUTE, hash } => reader.compute(Hash(hash))?,
            Item::Pipeline { tag: tag::GRAPHICS, hash } => {
                let (graphics, robustness) = reader.graphics(Hash(hash), &mut 0)?;
                let state = recorded_state(&graphics);
                (
                    graphics.stages.into_iter().map(|it| Rc::unwrap_or_clone(it.1)).collect(),
                    state,
                    robustness,
                )
            }
            Item::Pipeline { tag: tag::RAY_TRACING, hash } => reader.rays(Hash(hash))?,
            Item::Pipeline { .. } => bail!("the record of the device's features is damaged"),
            Item::Damage { offset } => bail!("the entry at byte {offset} is damaged"),
        };
        let features = self.other_features.get(&item).unwrap_or(&self.features);
        state.robust_buffer_access = robustness.unwrap_or(features.robust_buffer_access);
        state.null_descriptors = features.null_descriptors;
        Ok(Pipeline { shaders, state })
    }
}

/// The tag, hash and payload of each whole entry.
pub fn unpack(path: &Path) -> Result<Vec<(u8, u64, Vec<u8>)>> {
    let file = File::open(path)?;
    let entries = container::scan(&file)?.entries.into_iter();
    Ok(entries.filter_map(|it| Some((it.tag, it.hash, it.payload(&file).ok()?))).collect())
}

/// Whether it is a library of vertex input or of colour outputs. Its own libraries come before it.
fn is_only_state(entry: &Entry, file: &File, earlier: &HashSet<u64>) -> bool {
    let info = entry.payload(file).and_then(|it| payload::object::<create_info::Pipeline>(&it));
    info.is_ok_and(|it| {
        it.is_library()
            && it.stages.is_empty()
            && it.libraries().iter().all(|hash| earlier.contains(&hash.0))
    })
}

/// Whether a pipeline asks for robust buffers, if it does not leave that to the device.
type Robustness = Option<bool>;

fn robustness(info: &create_info::Pipeline) -> Robustness {
    let stages = info.stages.iter().chain(&info.stage);
    stages.filter_map(|it| it.p_next.robustness().or(info.p_next.robustness())).max()
}

struct Reader<'a> {
    archive: &'a Archive,
    file: File,
    others: &'a [Archive],
}

impl Reader<'_> {
    fn read<T>(
        &self,
        tag: u8,
        what: &str,
        Hash(hash): Hash,
        parse: fn(&[u8]) -> Result<T>,
    ) -> Result<T> {
        let payload = match self.archive.entries.get(&(tag, hash)) {
            Some(entry) => entry.payload(&self.file),
            None => {
                let mut others = self.others.iter();
                let found = others.find_map(|it| Some((it.entries.get(&(tag, hash))?, &it.path)));
                let (entry, path) = found.ok_or_else(|| {
                    anyhow!("{what} {hash:016x} is missing: name the program's other archives too")
                })?;
                entry.payload(&File::open(path)?)
            }
        };
        payload.and_then(|it| parse(&it)).with_context(|| format!("{what} {hash:016x} is damaged"))
    }

    fn sets(&self, layout: Hash) -> Result<Sets> {
        if layout.0 == 0 {
            return Ok(Sets::new());
        }
        let layout: PipelineLayout =
            self.read(tag::PIPELINE_LAYOUT, "pipeline layout", layout, payload::object)?;
        ensure!(layout.set_layouts.len() <= 32, "there are more than 32 descriptor sets");
        let set = |&hash: &Hash| match hash.0 {
            0 => Ok(Vec::new()),
            _ => Ok(self
                .read::<SetLayout>(tag::SET_LAYOUT, "set layout", hash, payload::object)?
                .compiled()),
        };
        layout.set_layouts.iter().map(set).collect()
    }

    fn shader(&self, info: &ShaderStage) -> Result<Shader> {
        let stage = stage_of(vk::ShaderStageFlags::from_raw(info.stage));
        let stage = stage.with_context(|| format!("the stage {:#x} is unknown", info.stage))?;
        let spirv = self.read(tag::MODULE, "shader module", info.module, payload::spirv)?;
        let data = payload::base64(&info.specialization_info.data)?;
        let constants = info.specialization_info.map_entries.iter();
        let specializations = constants
            .map(|it| Specialization::new(it.id, constant_bits(&data, it.offset, it.size)))
            .collect();
        let required = info
            .p_next
            .find(StructureType::PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO);
        let flags = vk::PipelineShaderStageCreateFlags::from_raw(info.flags);
        let subgroup_size =
            subgroup_size(required.map(|it| it.required_subgroup_size), flags, &spirv);
        Ok(Shader { stage, spirv, entry_point: info.name.clone(), specializations, subgroup_size })
    }

    fn compute(&self, hash: Hash) -> Result<(Vec<Shader>, PipelineState, Robustness)> {
        let info: create_info::Pipeline =
            self.read(tag::COMPUTE, "pipeline", hash, payload::object)?;
        let shader = self.shader(info.stage.as_ref().context("the pipeline has no shader")?)?;
        let mut state = PipelineState::default();
        state.descriptor_sets = Some(self.sets(info.layout)?).filter(|sets| !sets.is_empty());
        Ok((vec![shader], state, robustness(&info)))
    }

    fn rays(&self, hash: Hash) -> Result<(Vec<Shader>, PipelineState, Robustness)> {
        use vk::PipelineCreateFlags as Flags;
        let read = |what, hash| self.read(tag::RAY_TRACING, what, hash, payload::object);
        let info: create_info::Pipeline = read("pipeline", hash)?;
        let mut shaders =
            info.stages.iter().map(|it| self.shader(it)).collect::<Result<Vec<_>>>()?;
        let (mut libraries, mut seen) = (info.libraries().to_vec(), HashSet::from([hash.0]));
        while let Some(hash) = libraries.pop() {
            ensure!(
                seen.len() <= MAX_RAY_LIBRARIES,
                "it has more than {MAX_RAY_LIBRARIES} libraries"
            );
            if seen.insert(hash.0) {
                let library = read("library", hash)?;
                libraries.extend(library.libraries());
                for stage in &library.stages {
                    shaders.push(self.shader(stage)?);
                }
            }
        }
        // They share their waves.
        let subgroup_size = shaders.iter().filter_map(|it| it.subgroup_size).max();
        shaders.iter_mut().for_each(|it| it.subgroup_size = subgroup_size);
        let (mut state, flags) = (PipelineState::default(), Flags::from_raw(info.flags));
        state.descriptor_sets = Some(self.sets(info.layout)?).filter(|sets| !sets.is_empty());
        state.ray_recursion_depth = Some(info.max_pipeline_ray_recursion_depth);
        state.rays_skip_triangles = flags.contains(Flags::RAY_TRACING_SKIP_TRIANGLES_KHR);
        state.rays_skip_boxes = flags.contains(Flags::RAY_TRACING_SKIP_AABBS_KHR);
        Ok((shaders, state, robustness(&info)))
    }

    /// `visited` counts the libraries.
    fn graphics(
        &self,
        hash: Hash,
        visited: &mut u32,
    ) -> Result<(Graphics<Rc<Shader>>, Robustness)> {
        let what = if *visited == 0 { "pipeline" } else { "library" };
        ensure!(*visited <= MAX_LIBRARIES, "it has more than {MAX_LIBRARIES} libraries");
        *visited += 1;
        let info: create_info::Pipeline = self.read(tag::GRAPHICS, what, hash, payload::object)?;
        let libraries = info.libraries().iter().map(|&library| self.graphics(library, visited));
        let libraries = libraries.collect::<Result<Vec<_>>>()?;
        ensure!(info.stages.len() <= Stage::ALL.len(), "it has {} stages", info.stages.len());
        let stages = info.stages.iter().map(|it| self.shader(it).map(|it| (it.stage, Rc::new(it))));
        let pass: Option<RenderPass> = (info.render_pass.0 != 0)
            .then(|| self.read(tag::RENDER_PASS, "render pass", info.render_pass, payload::object))
            .transpose()?;
        let resolved = Resolved::new(
            &info,
            stages.collect::<Result<_>>()?,
            self.sets(info.layout)?,
            pass.as_ref(),
        )?;
        let graphics = Graphics::new(&resolved, &Vec::from_iter(libraries.iter().map(|it| &it.0)));
        Ok((graphics, libraries.iter().map(|it| it.1).fold(robustness(&info), Option::max)))
    }
}
