//! The buffers, images and push constants that both sides get, made from a recipe.

mod images;
mod structure;
mod values;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;
use std::rc::Rc;

use serde::{Deserialize, Serialize};
use wavec::{DescriptorType, Gpu};
use wavec_isa::descriptor::BufferDescriptor;
use wavec_sim::Memory;

use super::compare::{Output, Role};
use super::element::Form;
use super::instrument::{CONTROL_BINDING, Controls};
use super::module::{Leaf, Module, Scalar};
use super::side::Binding;
pub use images::SAMPLED_LEVELS;
use images::Texture;
pub use values::{Data, Parameters};

const BUFFER_BYTES: u32 = 128 << 10;
const PUSH_CONSTANT_BYTES: u32 = 256;
/// The elements of a longer array of descriptors take turns at this many resources.
const MAX_RESOURCES_PER_BINDING: u32 = 3;
/// Addresses that have no type share this many buffers.
const UNTYPED_BUFFERS: u32 = 4;
/// So many scalars at the start of an array of integers count as parameters too.
const LEADING_PARAMETERS: usize = 4;

/// All that decides an input.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub data: Data,
    pub parameters: Parameters,
    /// The parameters that have a value of their own, by their number.
    pub overrides: BTreeMap<usize, f64>,
    /// Which of its grids or draws the workload takes.
    pub shape: usize,
    /// What RADV's code may execute.
    pub step_budget: u64,
}

struct Buffer {
    name: String,
    size: u32,
    leaves: Rc<[Leaf]>,
    address: u64,
    /// For each pointer among the leaves, in their order, the buffer that it points to.
    targets: Vec<usize>,
}

#[derive(Clone, Copy)]
enum Resource {
    Buffer(usize),
    Texture(usize),
    Sampler,
    /// An acceleration structure, by its address.
    Structure(u64),
}

/// The resources of a pipeline.
pub struct Inputs {
    pub gpu: Gpu,
    /// The first holds the push constants.
    buffers: Vec<Buffer>,
    textures: Vec<Texture>,
    bound: HashMap<(u32, u32), Vec<Resource>>,
    /// The buffer and the scalar of each parameter.
    parameters: Vec<(usize, Leaf)>,
    /// Every resource, allocated, and zero but for the acceleration structures.
    blank: Memory,
    filled: RefCell<HashMap<Data, Memory>>,
}

/// The resources with the contents of one recipe.
pub struct Scene<'a> {
    inputs: &'a Inputs,
    /// What a run starts with.
    pub memory: Rc<Memory>,
    pub push_constants: Vec<u32>,
}

/// What tells apart the buffers that pointers lead to: the module, and the type or a turn.
type Pointee = (usize, Result<u32, u32>);

struct Builder {
    inputs: Inputs,
    modules: Vec<Module>,
    pointees: HashMap<Pointee, usize>,
    untyped_pointers: u32,
    has_candidates: bool,
}

impl Builder {
    /// Adds a buffer that has any of `types`, each with the number of its module.
    fn add_buffer(&mut self, name: String, size: u32, types: &[(usize, u32)]) -> usize {
        // Of the views of one buffer, that with the most floats keeps NaN out of them all.
        let floats =
            |leaves: &[Leaf]| leaves.iter().filter(|leaf| leaf.scalar == Scalar::Float).count();
        let views =
            types.iter().map(|&(module, ty)| (module, self.modules[module].leaves(ty, size)));
        let best = views.max_by_key(|(_, leaves)| (floats(leaves), leaves.len()));
        let (module, mut leaves) = best.unwrap_or_else(|| (0, values::untyped_leaves(size)));
        leaves.sort_by_key(|leaf| leaf.offset);

        let index = self.inputs.buffers.len();
        let is_parameter = |(place, leaf): &(usize, &Leaf)| match leaf.scalar {
            Scalar::Float => leaf.is_parameter,
            Scalar::Integer => leaf.is_parameter || *place < LEADING_PARAMETERS && leaf.bytes == 4,
            _ => false,
        };
        let parameters = leaves.iter().enumerate().filter(is_parameter);
        self.inputs.parameters.extend(parameters.map(|(_, leaf)| (index, *leaf)));
        let leaves: Rc<[Leaf]> = leaves.into();
        let address = self.inputs.blank.allocate(size as usize);
        self.inputs.buffers.push(Buffer {
            name,
            size,
            leaves: leaves.clone(),
            address,
            targets: Vec::new(),
        });
        for leaf in leaves.iter() {
            if let Scalar::Pointer(ty) = leaf.scalar {
                self.untyped_pointers += u32::from(ty.is_none());
                let target =
                    self.pointee((module, ty.ok_or(self.untyped_pointers % UNTYPED_BUFFERS)));
                self.inputs.buffers[index].targets.push(target);
            }
        }
        index
    }

    fn pointee(&mut self, key: Pointee) -> usize {
        if let Some(&index) = self.pointees.get(&key) {
            return index;
        }
        let index = self.inputs.buffers.len();
        self.pointees.insert(key, index);
        let types: Vec<_> = key.1.into_iter().map(|ty| (key.0, ty)).collect();
        self.add_buffer(format!("addressed buffer {index}"), BUFFER_BYTES, &types)
    }

    fn add_resource(&mut self, binding: &Binding, element: u32) -> Resource {
        let name = format!("binding {}:{}[{element}]", binding.set, binding.binding);
        let types: Vec<(usize, u32)> = (self.modules.iter().enumerate())
            .flat_map(|(index, module)| {
                module.bound_types(binding.set, binding.binding).map(move |ty| (index, ty))
            })
            .collect();
        let image = types.iter().find_map(|&(module, ty)| self.modules[module].image(ty));
        match (binding.ty, image) {
            (DescriptorType::Sampler, _) => Resource::Sampler,
            (DescriptorType::AccelerationStructure, _) => Resource::Structure(structure::build(
                self.inputs.gpu,
                &mut self.inputs.blank,
                self.has_candidates,
            )),
            (_, Some(image)) => {
                let inputs = &mut self.inputs;
                inputs.textures.push(Texture::new(
                    inputs.gpu,
                    name,
                    binding.ty,
                    image,
                    &mut inputs.blank,
                ));
                Resource::Texture(inputs.textures.len() - 1)
            }
            (_, None) => Resource::Buffer(self.add_buffer(name, BUFFER_BYTES, &types)),
        }
    }
}

impl Inputs {
    pub fn new(gpu: Gpu, modules: &[rspirv::dr::Module], bindings: &[Binding]) -> Self {
        let inputs = Self {
            gpu,
            buffers: Vec::new(),
            textures: Vec::new(),
            bound: HashMap::new(),
            parameters: Vec::new(),
            blank: Memory::default(),
            filled: RefCell::default(),
        };
        let has_candidates = modules.iter().any(structure::judges_candidates);
        let modules: Vec<Module> = modules.iter().map(Module::parse).collect();
        let push_types: Vec<(usize, u32)> = (modules.iter().enumerate())
            .flat_map(|(index, module)| module.push_constant_types().map(move |ty| (index, ty)))
            .collect();
        let mut builder = Builder {
            inputs,
            modules,
            pointees: HashMap::new(),
            untyped_pointers: 0,
            has_candidates,
        };
        builder.add_buffer("push constants".into(), PUSH_CONSTANT_BYTES, &push_types);
        for binding in bindings {
            let elements = 0..binding.count.min(MAX_RESOURCES_PER_BINDING);
            let resources =
                elements.map(|element| builder.add_resource(binding, element)).collect();
            builder.inputs.bound.insert((binding.set, binding.binding), resources);
        }
        let size = size_of_val(&Controls::default().bytes()) as u32;
        let controls = builder.add_buffer("controls".into(), size, &[]);
        builder.inputs.bound.insert(CONTROL_BINDING, vec![Resource::Buffer(controls)]);
        builder.inputs
    }

    /// Where an instrumented shader has its flag and its controls: in the last buffer.
    fn controls_address(&self) -> u64 {
        self.buffers[self.buffers.len() - 1].address
    }

    pub fn is_flagged(&self, memory: &Memory) -> bool {
        memory.read(self.controls_address(), 4).is_ok_and(|flag| flag != [0; 4])
    }

    pub fn set_controls(&self, memory: &mut Memory, controls: Controls) {
        let written = memory.write(self.controls_address(), controls.bytes().as_flattened());
        written.expect("the buffer is allocated");
    }

    /// The scalars whose values a recipe can choose.
    pub fn parameters(&self) -> impl ExactSizeIterator<Item = &Leaf> {
        self.parameters.iter().map(|(_, leaf)| leaf)
    }

    /// Every buffer and image, but for the controls.
    pub fn outputs(&self) -> Vec<Output> {
        let buffers = self.buffers[..self.buffers.len() - 1].iter().map(|buffer| Output {
            role: Role::Result,
            name: buffer.name.clone(),
            address: buffer.address,
            size: buffer.size as usize,
            form: Form::Scalars(buffer.leaves.clone()),
        });
        buffers.chain(self.textures.iter().map(Texture::output)).collect()
    }

    pub fn scene(&self, recipe: &Recipe) -> Scene<'_> {
        let mut filled = self.filled.borrow_mut();
        let data = filled.entry(recipe.data).or_insert_with(|| self.fill(recipe.data));
        let mut memory = data.clone();
        for (buffer, leaf, value) in self.parameter_values(recipe) {
            let address = self.buffers[buffer].address + u64::from(leaf.offset);
            let bytes = memory.bytes_mut(address, leaf.bytes.into());
            values::encode(leaf, value, bytes.expect("a parameter lies in its buffer"));
        }
        let push = memory.read(self.buffers[0].address, PUSH_CONSTANT_BYTES as usize);
        let (words, _) = push.expect("the buffer is allocated").as_chunks();
        let push_constants = words.iter().copied().map(u32::from_le_bytes).collect();
        Scene { inputs: self, memory: Rc::new(memory), push_constants }
    }

    /// The buffer, scalar and value of each parameter that the recipe sets.
    fn parameter_values(&self, recipe: &Recipe) -> impl Iterator<Item = (usize, &Leaf, f64)> {
        self.parameters.iter().enumerate().filter_map(|(number, (buffer, leaf))| {
            let value = recipe.overrides.get(&number).copied();
            Some((*buffer, leaf, value.or(recipe.parameters.value(leaf, number))?))
        })
    }

    fn fill(&self, data: Data) -> Memory {
        let mut memory = self.blank.clone();
        for (seed, buffer) in (0..).zip(&self.buffers) {
            let bytes = memory.bytes_mut(buffer.address, buffer.size as usize);
            let addresses = buffer.targets.iter().map(|&target| self.buffers[target].address);
            data.fill(seed, &buffer.leaves, addresses, bytes.expect("the buffer is allocated"));
        }
        for (seed, texture) in (0..).zip(&self.textures) {
            texture.fill(seed, data, &mut memory);
        }
        memory
    }

    /// The recipe and the places of the resources, for whoever reads a trace.
    pub fn describe(&self, recipe: &Recipe) -> String {
        let mut text = format!("{:?}\nshape {}\n", recipe.data, recipe.shape);
        for Output { name, address, size, .. } in self.outputs() {
            let _ = writeln!(text, "{name}: {size} bytes at {address:#x}");
        }
        for (buffer, leaf, value) in self.parameter_values(recipe) {
            let _ = writeln!(text, "{} + {:#x} = {value}", self.buffers[buffer].name, leaf.offset);
        }
        text
    }
}

impl Scene<'_> {
    /// Fills the slot of one element of a binding.
    pub fn write_descriptor(&self, binding: &Binding, element: usize, slot: &mut [u32]) {
        let inputs = self.inputs;
        let generation = inputs.gpu.generation();
        let Some(resources) = inputs.bound.get(&(binding.set, binding.binding)) else { return };
        match resources[element % resources.len()] {
            Resource::Buffer(index) => {
                let Buffer { address, size, .. } = inputs.buffers[index];
                slot[..4].copy_from_slice(&BufferDescriptor::raw(address, size).encode(generation));
            }
            Resource::Texture(index) => inputs.textures[index].write_descriptor(slot),
            Resource::Sampler => {}
            Resource::Structure(address) => {
                slot[..2].copy_from_slice(&[address as u32, (address >> 32) as u32])
            }
        }
        if let Some(offset) = binding.ty.sampler_offset() {
            let is_integer = match resources[0] {
                Resource::Texture(index) => inputs.textures[index].is_integer(),
                _ => false,
            };
            let sampler = images::sampler(binding.binding, is_integer).encode(generation);
            slot[offset as usize / 4..][..4].copy_from_slice(&sampler);
        }
    }
}
