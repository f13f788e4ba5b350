//! Runs pipelines on the simulator, as `docs/drivers.md` tells any driver to.
//!
//! Work runs when it is submitted, and its results are in memory when the call returns. The
//! simulator gets only what a GPU would get: code, register values, user data and memory.
//!
//! [`Driver::dispatch`] and [`Driver::draw`] take a [`Pipeline`] and [`Bindings`], for the binding
//! models that come with the compiler. They are built on [`Driver::dispatch_program`] and
//! [`Driver::draw_program`], which take any compiler's [`Program`] and any [`BindingModel`].

mod bindings;
mod builtin;
mod capture;
mod checks;
mod draw;
pub mod encode;
mod error;
mod explain;
mod image;
pub mod journal;
mod kernel;
mod launch;
mod mesh;
mod observe;
mod program;
mod rays;
mod rings;
mod slots;
mod state;
mod structure;
mod surface;

use wavec::{Backend, Compiler, Options, Part, PipelineState, Split, StageInput};
use wavec_sim::Device;

pub use bindings::{Bindings, Descriptor};
pub use checks::{Bug, BugKind, Place};
pub use draw::{Draw, Framebuffer, Indices, hardware_topology};
pub use error::{Error, ErrorKind, Result};
pub use image::{Image, ImageInfo, Plane, View};
pub use launch::{BindingModel, Command};
pub use observe::{Observations, Profiled};
pub use program::{Program, ProgramShader};
pub use rays::{RayLaunch, Table};
pub use rings::Ring;
pub use slots::Slot;
pub use state::FixedFunction;
pub use structure::{Contents, Geometry, Instance, Primitives, structure_room};
pub use surface::{Corners, Region, Resolve, Surface};

const MAX_MEMORY_BYTES: u64 = 1 << 31;

/// A range of the GPU's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// What a shader sees as the buffer's device address.
    pub address: u64,
    pub size: u64,
}

impl Buffer {
    /// The part from `offset` on, cut to `size` if that is less.
    pub fn slice(self, offset: u64, size: Option<u64>) -> Result<Self> {
        let past_end = || Error::invalid(format!("offset {offset} is past the buffer's end"));
        let rest = self.size.checked_sub(offset).ok_or_else(past_end)?;
        Ok(Self { address: self.address + offset, size: size.map_or(rest, |size| size.min(rest)) })
    }
}

/// A compiled pipeline whose code is in the GPU's memory.
pub struct Pipeline {
    pub compiled: wavec::Pipeline,
    /// The address of each hardware shader. Those of a ray pipeline are in one allocation.
    pub code_addresses: Vec<u64>,
}

pub struct Driver {
    pub device: Device,
    /// Pipelines are linked from such parts, instead of compiled whole.
    pub split: Option<Split>,
    compiler: Compiler,
    options: Options,
    /// The allocations that last until a program is next bound.
    tables: Vec<u64>,
    rings: rings::Rings,
    border_colors: Option<Buffer>,
    captured_bytes: [u32; 4],
    /// The table that the bound program counts its primitives in.
    primitive_counts: Option<u64>,
    /// The shaders in memory, if the options ask for source lines.
    loaded: Vec<explain::LoadedShader>,
    watched: observe::Watched,
}

impl Driver {
    pub fn new(options: &Options) -> Self {
        let mut device = Device::new(options.gpu);
        device.options.llvm_rules = options.backend != Backend::Native;
        device.options.conformant_truncation = options.conformant_truncation;
        Self {
            device,
            split: None,
            compiler: Compiler::new(),
            options: options.clone(),
            tables: Vec::new(),
            rings: rings::Rings::default(),
            border_colors: None,
            captured_bytes: [0; 4],
            primitive_counts: None,
            loaded: Vec::new(),
            watched: observe::Watched::default(),
        }
    }

    /// Compiles a pipeline and loads it.
    pub fn create_pipeline(
        &mut self,
        stages: &[StageInput],
        state: &PipelineState,
    ) -> Result<Pipeline> {
        let compiled = compile(&mut self.compiler, stages, state, &self.options, self.split)?;
        let pipeline = self.load_pipeline(compiled);
        self.watch(&pipeline, stages, state);
        Ok(pipeline)
    }

    /// Puts the code of a pipeline in memory.
    pub fn load_pipeline(&mut self, compiled: wavec::Pipeline) -> Pipeline {
        if compiled.rays.is_some() {
            let code = Vec::from_iter(compiled.ray_code().into_iter().flat_map(u32::to_le_bytes));
            let start = self.upload_near(&code);
            let code_addresses = Vec::from_iter(compiled.ray_offsets().map(|it| start + it as u64));
            code_addresses
                .iter()
                .zip(&compiled.shaders)
                .for_each(|(&at, it)| self.remember(at, it));
            return Pipeline { code_addresses, compiled };
        }
        let upload = |shader: &wavec::Shader| {
            let address = self.upload_near(&shader.bytes());
            self.remember(address, shader);
            address
        };
        Pipeline { code_addresses: compiled.shaders.iter().map(upload).collect(), compiled }
    }

    /// Frees the code of a pipeline.
    pub fn unload_pipeline(&mut self, pipeline: &Pipeline) -> Result<()> {
        for (index, &address) in pipeline.code_addresses.iter().enumerate() {
            self.forget(address);
            if index < pipeline.compiled.bound_shaders().len() {
                self.device.free_code(address)?;
            }
        }
        Ok(())
    }

    /// Refuses `bytes` more, if the GPU's memory would then be past its limit.
    pub fn check_room(&self, bytes: u64) -> Result<()> {
        match self.device.memory.allocated_bytes().saturating_add(bytes) {
            ..=MAX_MEMORY_BYTES => Ok(()),
            _ => Err(Error::invalid("the simulated GPU's memory is limited to 2 GiB")),
        }
    }

    /// Allocates a copy of `bytes`.
    pub fn create_buffer(&mut self, bytes: &[u8]) -> Buffer {
        // Descriptors cover whole words.
        let mut padded = bytes.to_vec();
        padded.resize(bytes.len().next_multiple_of(4).max(4), 0);
        Buffer { address: self.device.memory.upload(&padded), size: bytes.len() as u64 }
    }

    pub fn destroy_buffer(&mut self, buffer: Buffer) -> Result<()> {
        Ok(self.device.memory.free(buffer.address)?)
    }

    pub fn read_buffer(&self, buffer: Buffer) -> Result<&[u8]> {
        Ok(self.device.memory.read(buffer.address, buffer.size as usize)?)
    }

    /// Allocates a copy of `words` that 32-bit pointers reach, until a program is next bound.
    pub fn upload_table(&mut self, words: &[u32]) -> u64 {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let address = self.upload_near(&bytes);
        *self.tables.push_mut(address)
    }

    /// Allocates a copy of `bytes` where 32-bit pointers reach it.
    fn upload_near(&mut self, bytes: &[u8]) -> u64 {
        self.device.memory.upload_from(self.near_window(), bytes)
    }

    /// The start of the 4 GiB that 32-bit pointers reach.
    pub fn near_window(&self) -> u64 {
        u64::from(self.device.gpu().address_high()) << 32
    }
}

/// With a `split`, the parts go through the bytes of a cache before they are linked.
pub fn compile(
    compiler: &mut Compiler,
    stages: &[StageInput],
    state: &PipelineState,
    options: &Options,
    split: Option<Split>,
) -> std::result::Result<wavec::Pipeline, wavec::Error> {
    let Some(split) = split else { return compiler.compile(stages, state, options) };
    let mut parts = Vec::new();
    for part in compiler.compile_parts(stages, state, options, split)? {
        parts.push(Part::from_bytes(&part.to_bytes())?);
    }
    wavec::Pipeline::link(&Vec::from_iter(&parts), state.topology)
}
