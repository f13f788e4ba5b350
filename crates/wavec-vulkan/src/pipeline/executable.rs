//! Compiles a set of stages for each state that it is used with.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use ash::vk;
use parking_lot::Mutex;
use wavec::{Compiler, Error, Key, Part, PartInput, Pipeline, PipelineState, Split, Stage};
use wavec_driver::journal::{self, Event};
use wavec_driver::{Driver, Program};
use wavec_vulkan_state::{MAX_VERTEX_BUFFERS, Sets};

use super::{Cache, StageCode};
use crate::device::Context;
use crate::report;
use crate::simulator::{Garbage, Simulator};

type Compiled<T> = std::result::Result<T, Error>;

thread_local! {
    static COMPILER: RefCell<Compiler> = RefCell::default();
}

/// Why there is no code.
pub enum Failure {
    /// The application allows no compilation, and the cache lacks it.
    NotCached,
    Refused(String),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Refused(error.to_string())
    }
}

impl Failure {
    pub fn report(self) -> vk::Result {
        let Self::Refused(cause) = self else { return vk::Result::PIPELINE_COMPILE_REQUIRED };
        report::error(cause);
        vk::Result::ERROR_UNKNOWN
    }
}

type Result<T> = std::result::Result<T, Failure>;

/// The circumstances of one creation or draw.
pub struct Request<'a> {
    pub context: &'a Context,
    pub cache: Option<&'a Cache>,
    pub may_compile: bool,
    /// The hits and the misses in the cache.
    pub lookups: Cell<[u32; 2]>,
}

impl<'a> Request<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, cache: None, may_compile: true, lookups: Cell::default() }
    }

    pub fn was_all_cached(&self) -> bool {
        matches!(self.lookups.get(), [hits, 0] if hits != 0)
    }

    fn cached<T>(
        &self,
        key: impl FnOnce() -> Key,
        (read, write): (impl Fn(&[u8]) -> Compiled<T>, impl Fn(&T) -> Vec<u8>),
        compile: impl FnOnce(&mut Compiler) -> Compiled<T>,
    ) -> Result<T> {
        let place = self.cache.map(|cache| (cache, key()));
        let found = place.and_then(|(cache, key)| read(cache.0.lock().get(&key)?).ok());
        self.lookups.update(
            |[hits, misses]| if found.is_some() { [hits + 1, misses] } else { [hits, misses + 1] },
        );
        match found {
            Some(found) => Ok(found),
            None if !self.may_compile => Err(Failure::NotCached),
            None => {
                let compiled = COMPILER.with_borrow_mut(compile)?;
                place.inspect(|(cache, key)| drop(cache.0.lock().insert(*key, write(&compiled))));
                Ok(compiled)
            }
        }
    }

    /// `owner` keeps it for later links.
    fn part(
        &self,
        owner: &StageCode,
        input: &PartInput,
        state: &PipelineState,
    ) -> Result<Arc<Part>> {
        let options = &self.context.options;
        let key = Key::of_part(input, state, options)?;
        if let Some(part) = owner.parts.lock().get(&key) {
            return Ok(part.clone());
        }
        let part = self.cached(
            || key,
            (Part::from_bytes, Part::to_bytes),
            |it| it.compile_part(input, state, options),
        )?;
        Ok(owner.parts.lock().entry(key).or_insert(Arc::new(part)).clone())
    }

    /// One stage alone, without its prolog or epilog.
    pub fn stage_part(
        &self,
        stage: &StageCode,
        next: Option<Stage>,
        state: &PipelineState,
    ) -> Result<Arc<Part>> {
        let (constants, mut state) = (stage.specializations(), self.context.completed(state));
        state.topology = None;
        let input = PartInput::stage(stage.input(&constants), stage.stage(), next);
        self.part(stage, &input.with_prolog().with_epilog(), &state)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linking {
    /// Optimised across the stages.
    Whole,
    /// From parts, where they fit together.
    Parts,
}

/// The state that names a variant. `skews` are the bytes by which each vertex buffer starts after a
/// multiple of 4.
pub fn variant_state(mut state: PipelineState, skews: &[u32; MAX_VERTEX_BUFFERS]) -> PipelineState {
    if let Some(input) = &mut state.vertex_input {
        input.attributes.iter_mut().for_each(|it| it.offset += skews[it.binding as usize]);
        // The descriptor has the stride. Code depends only on its alignment.
        input.bindings.iter_mut().for_each(|it| it.stride = 4 + it.stride % 4);
    }
    state
}

pub struct Executable {
    /// In the order that they run.
    pub stages: Vec<Arc<StageCode>>,
    sets: Sets,
    linking: Linking,
    pub number: u32,
    name: Mutex<String>,
    /// The states lack the descriptor sets, which are the same for all.
    variants: Mutex<Vec<(PipelineState, Arc<Code>)>>,
}

impl Executable {
    pub fn new(stages: Vec<Arc<StageCode>>, sets: Sets, linking: Linking) -> Arc<Self> {
        static CREATED: AtomicU32 = AtomicU32::new(0);
        let number = CREATED.fetch_add(1, Ordering::Relaxed) + 1;
        let executable = Self {
            stages,
            sets,
            linking,
            number,
            name: Mutex::default(),
            variants: Mutex::default(),
        };
        executable.rename(None);
        Arc::new(executable)
    }

    pub fn name(&self) -> String {
        self.name.lock().clone()
    }

    /// Without a name of its own, it goes by those of its shaders or by its number.
    pub fn rename(&self, name: Option<String>) {
        let mut of_stages =
            Vec::from_iter(self.stages.iter().filter_map(|stage| stage.name.lock().clone()));
        of_stages.dedup();
        let name = name.or((!of_stages.is_empty()).then(|| of_stages.join(" + ")));
        let name = name.unwrap_or_else(|| journal::default_name(self.number));
        report::record(|| Event::Named { pipeline: self.number, name: name.clone() });
        *self.name.lock() = name;
    }

    pub fn has(&self, stage: Stage) -> bool {
        self.stages.iter().any(|own| own.stage() == stage)
    }

    pub fn code(&self, request: &Request, state: &PipelineState) -> Result<Arc<Code>> {
        let mut variants = self.variants.lock();
        if let Some((_, code)) = variants.iter().find(|variant| variant.0 == *state) {
            return Ok(code.clone());
        }
        let (start, mut whole_state) = (Instant::now(), request.context.completed(state));
        whole_state.descriptor_sets = Some(self.sets.clone());

        let linked =
            (self.linking == Linking::Parts).then(|| self.link(request, &whole_state).ok());
        let outcome = match linked
            .flatten()
            .map_or_else(|| self.compile_together(request, &whole_state, None), Ok)
        {
            Ok(compiled) => Ok(compiled),
            Err(Failure::Refused(cause)) => Err(cause),
            Err(Failure::NotCached) => return Err(Failure::NotCached),
        };
        let (variant, compile_us) = (variants.len() as u32, start.elapsed().as_micros() as f64);
        report::record(|| {
            let outcome = outcome.as_ref().map(Pipeline::to_bytes).map_err(String::clone);
            Event::Compiled { pipeline: self.number, variant, compile_us, outcome }
        });
        let compiled =
            outcome.map_err(|cause| Failure::Refused(format!("{}: {cause}", self.name())))?;
        let code = Arc::new(Code {
            compiled,
            variant,
            simulator: request.context.simulator.clone(),
            loaded: OnceLock::new(),
        });
        variants.push((state.clone(), code.clone()));
        Ok(code)
    }

    fn compile_together(
        &self,
        request: &Request,
        state: &PipelineState,
        split: Option<Split>,
    ) -> Result<Pipeline> {
        let constants = Vec::from_iter(self.stages.iter().map(|stage| stage.specializations()));
        let mut inputs = Vec::from_iter(
            self.stages.iter().zip(&constants).map(|(stage, constants)| stage.input(constants)),
        );
        if let Some(size) = self.ray_subgroup_size() {
            inputs.iter_mut().for_each(|input| input.required_subgroup_size = Some(size));
        }
        let options = &request.context.options;
        request.cached(
            || Key::of_pipeline(&inputs, state, options).with(&[split.is_some().into()]),
            (Pipeline::from_bytes, Pipeline::to_bytes),
            |compiler| wavec_driver::compile(compiler, &inputs, state, options, split),
        )
    }

    /// The stages of a ray pipeline share their waves, so what one is promised holds for all.
    fn ray_subgroup_size(&self) -> Option<u32> {
        let for_rays = self.stages.iter().filter(|it| it.stage().is_for_rays());
        for_rays.filter_map(|it| it.subgroup_size).max()
    }

    fn link_rays(&self, request: &Request, state: &PipelineState) -> Result<Pipeline> {
        if self.ray_subgroup_size().is_some() {
            return self.compile_together(request, state, Some(Split::Stages));
        }
        let mut parts = Vec::new();
        for stage in &self.stages {
            let constants = stage.specializations();
            let input = PartInput::stage(stage.input(&constants), stage.stage(), None);
            parts.push(request.part(stage, &input, state)?);
        }
        if let Some(first) = self.stages.iter().find(|it| it.stage() == Stage::RayGeneration) {
            parts.push(request.part(first, &PartInput::ray_launch(), state)?);
        }
        Ok(Pipeline::link(&Vec::from_iter(parts.iter().map(Arc::as_ref)), None)?)
    }

    fn link(&self, request: &Request, state: &PipelineState) -> Result<Pipeline> {
        if self.stages.iter().any(|it| it.stage().is_for_rays()) {
            return self.link_rays(request, state);
        }
        // The layout of patches follows from both tessellation shaders.
        if self.has(Stage::TessellationControl) {
            return self.compile_together(request, state, Some(Split::StagesPrologAndEpilog));
        }
        let mut parts = Vec::new();
        for (at, stage) in self.stages.iter().enumerate() {
            let part = request.stage_part(
                stage,
                self.stages.get(at + 1).map(|next| next.stage()),
                state,
            )?;
            let ends = [
                part.needs_prolog().then(|| PartInput::prolog(&part)),
                part.needs_epilog().then(|| PartInput::epilog(&part)),
            ];
            for end in ends.iter().flatten() {
                parts.push(request.part(stage, end, state)?);
            }
            parts.push(part);
        }
        Ok(Pipeline::link(&Vec::from_iter(parts.iter().map(Arc::as_ref)), state.topology)?)
    }
}

/// An executable's code for one state. It goes into the GPU's memory when it first runs.
pub struct Code {
    pub compiled: Pipeline,
    pub variant: u32,
    simulator: Arc<Simulator>,
    loaded: OnceLock<(Program, wavec_driver::Pipeline)>,
}

impl Code {
    pub fn program(&self, driver: &mut Driver) -> &Program {
        let load = || {
            let pipeline = driver.load_pipeline(self.compiled.clone());
            (pipeline.program(), pipeline)
        };
        &self.loaded.get_or_init(load).0
    }

    /// Of each hardware shader, once it has run.
    pub fn addresses(&self) -> &[u64] {
        self.loaded.get().map_or(&[], |loaded| &loaded.1.code_addresses)
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        if let Some((_, pipeline)) = self.loaded.take() {
            self.simulator.discard(Garbage::Code(Box::new(pipeline)));
        }
    }
}
