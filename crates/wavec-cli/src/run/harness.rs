//! Runs shaders that are given without a script, on data from the command line.

mod buffers;
mod draw;
mod heaps;
mod textures;

use std::collections::HashSet;
use std::num::NonZeroU32;

use anyhow::{Context, Result, bail, ensure};
use wavec::{DescriptorType, Heap, Options, Pipeline, PipelineState, Resource, Stage, StageInput};
use wavec_driver::{Bindings, Descriptor, Driver};
use wavec_isa::format::VulkanFormat;
use wavec_script::{BufferContents, Controls, Report};

use super::images::MAX_SIDE;
use crate::declarations::Declarations;
use crate::load::{Shaders, parse_assignment};
use buffers::Buffer;
use textures::{FilterName, Texture, Wrap};

const DEFAULT_SIZE: [u32; 2] = [256, 256];
/// The length of a runtime array where there is no count of invocations to go by.
const ARRAY_LENGTH: u32 = 64;
const MAX_DESCRIPTORS: u32 = 1 << 20;

#[derive(clap::Args, Clone, Default, PartialEq)]
#[group(id = "harness")]
#[command(next_help_heading = "Running shader files")]
pub struct Args {
    /// Begin a buffer with these values, or with the bytes of @FILE; the rest is zero. BUFFER is a
    /// name, [SET:]BINDING or `push`
    #[arg(long = "buffer", value_name = "BUFFER=V,V,...|@FILE", value_parser = parse_assignment)]
    buffers: Vec<(String, String)>,
    /// Set a member of a block, such as `time` or `lights[1].color`, in its own type and layout
    #[arg(long = "uniform", value_name = "MEMBER=V,V,...", value_parser = parse_assignment)]
    uniforms: Vec<(String, String)>,
    /// Fill a texture or storage image from a PNG, OpenEXR or PFM file; repeat it for each layer, face or slice
    #[arg(long = "texture", value_name = "NAME=FILE", value_parser = parse_assignment)]
    textures: Vec<(String, String)>,
    /// The Vulkan format of an image or texel buffer, or of `target`, such as R8G8B8A8_SRGB
    #[arg(long = "format", value_name = "NAME=FORMAT", value_parser = parse_format)]
    formats: Vec<(String, VulkanFormat)>,
    /// How samplers filter [default: linear]
    #[arg(long, value_enum, ignore_case = true)]
    filter: Option<FilterName>,
    /// What samplers find outside a texture [default: repeat]
    #[arg(long, value_enum, ignore_case = true)]
    wrap: Option<Wrap>,
    /// Elements in each runtime array [default: one for each invocation]
    #[arg(long, value_name = "N")]
    length: Option<NonZeroU32>,
    /// Workgroups to dispatch [default: 1, or enough to cover a storage image]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent::<3>)]
    groups: Option<[u32; 3]>,
    /// The size of the picture [default: that of the first texture, or 256x256]
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<[u32; 2]>,
    /// Vertices to draw as triangles, for a vertex shader without inputs [default: 3]
    #[arg(long, value_name = "N")]
    vertices: Option<NonZeroU32>,
    /// The results go to a file of floats, so an image of no given format keeps them.
    #[arg(skip)]
    pub keeps_floats: bool,
}

pub fn parse_extent<const N: usize>(text: &str) -> Result<[u32; N]> {
    let mut extent = [1; N];
    for (index, part) in text.split([',', 'x', 'X']).enumerate() {
        let side = extent.get_mut(index).with_context(|| format!("more than {N} numbers"))?;
        *side = part.trim().parse::<NonZeroU32>()?.get();
    }
    Ok(extent)
}

fn parse_size(text: &str) -> Result<[u32; 2]> {
    let size = parse_extent(text)?;
    ensure!(text.contains([',', 'x', 'X']), "give width and height, as in 640x480");
    ensure!(size.iter().all(|&side| side <= MAX_SIDE), "a side is at most {MAX_SIDE}");
    Ok(size)
}

fn parse_format(text: &str) -> Result<(String, VulkanFormat)> {
    let (name, format) = parse_assignment(text)?;
    let format =
        VulkanFormat::from_name(format.to_ascii_uppercase().trim_start_matches("VK_FORMAT_"));
    let is_plain = |format: &VulkanFormat| format.hardware().is_some_and(|it| !it.data.is_block());
    Ok((
        name,
        format
            .filter(is_plain)
            .context("give an uncompressed format, such as R16G16B16A16_SFLOAT")?,
    ))
}

enum Content {
    Buffer(Buffer),
    Texture(Texture),
    Sampler,
}

/// All that a run needs, read from the options and their files.
struct Plan<'a> {
    args: &'a Args,
    modules: Vec<Declarations>,
    size: [u32; 2],
    array_length: u64,
    resources: Vec<(Resource, Content)>,
    push_constants: Option<Buffer>,
    heaps: heaps::Layout,
    /// The names that results go by.
    names: HashSet<String>,
    /// The options that have found what they name, by flag and key.
    used: HashSet<(&'static str, &'a str)>,
    notes: Vec<String>,
}

enum Work {
    Dispatch([u32; 3]),
    Draw(draw::Scene),
}

impl Args {
    pub fn is_empty(&self) -> bool {
        *self == Self { keeps_floats: self.keeps_floats, ..Self::default() }
    }

    /// Whether an access out of range may be the run's fault: a buffer may have been cut short on
    /// purpose, a texture has a size that was made up, or all uniforms are zero.
    pub fn has_stand_ins(&self, pipeline: &Pipeline) -> bool {
        use DescriptorType::*;
        let reflection = &pipeline.reflection;
        let count = |types: &[DescriptorType]| {
            reflection.resources.iter().filter(|it| types.contains(&it.ty)).count()
        };
        let has_uniforms = count(&[UniformBuffer]) > 0 || reflection.push_constant_bytes > 0;
        self.length.is_some()
            || self.textures.len() < count(&[SampledImage, CombinedImageSampler])
            || has_uniforms && self.uniforms.is_empty() && self.buffers.is_empty()
    }

    /// `pipeline` is what the shaders compile to without any state.
    pub fn run(
        &self,
        shaders: &Shaders,
        pipeline: &Pipeline,
        options: &Options,
        controls: Controls,
    ) -> Result<Report> {
        ensure!(
            shaders.modules.iter().all(|module| module.tgsi.is_none()),
            "TGSI runs only from a `.shader_test` script, in a section such as `[compute shader tgsi]`"
        );
        ensure!(pipeline.program.is_none(), "OpenGL's shaders run from a `.shader_test` script");
        let runs =
            |stage: &Stage| matches!(stage, Stage::Compute | Stage::Vertex | Stage::Fragment);
        ensure!(
            pipeline.shaders.iter().flat_map(|shader| shader.stages).all(runs),
            "only compute, vertex and fragment shaders run without a script"
        );
        let (plan, work) = Plan::new(self, shaders, pipeline)?;
        let mut inputs = shaders.inputs();
        for (input, module) in inputs.iter_mut().zip(&plan.modules) {
            input.stage = module.entry_point(input.stage, input.entry_point).map(|entry| entry.0);
        }
        let mut report = controls.observe(options, |options, controls| {
            let (mut driver, mut results) = (controls.driver(options), Vec::new());
            let outcome = plan.execute(&mut driver, &inputs, &work, &mut results);
            let image = results.iter().find_map(BufferContents::picture);
            Report { buffers: results, image, ..Report::of(driver, outcome.map_err(Into::into)) }
        });
        if matches!(&work, Work::Draw(scene) if scene.has_own_vertex_shader()) {
            report.observed.profiled.iter_mut().for_each(|it| it.profiles[0] = Default::default());
        }
        report.observed.notes.splice(..0, plan.notes);
        Ok(report)
    }
}

impl<'a> Plan<'a> {
    fn new(args: &'a Args, shaders: &Shaders, pipeline: &Pipeline) -> Result<(Self, Work)> {
        let (reflection, files) = (&pipeline.reflection, textures::Files::read(&args.textures)?);
        let size @ [width, height] = args.size.or(files.first_size()).unwrap_or(DEFAULT_SIZE);
        let resources = heaps::with_heap_resources(reflection);
        let has_image = resources.iter().any(|it| it.ty == DescriptorType::StorageImage);
        let groups = args.groups.unwrap_or(match reflection.workgroup_size {
            Some([x, y, _]) if has_image => [width.div_ceil(x), height.div_ceil(y), 1],
            _ => [1; 3],
        });
        let invocations = reflection.workgroup_size.map_or(ARRAY_LENGTH.into(), |size| {
            size.iter()
                .chain(&groups)
                .fold(1, |product: u64, &side| product.saturating_mul(side.into()))
        });
        let mut plan = Self {
            args,
            modules: shaders
                .modules
                .iter()
                .map(|module| Declarations::new(&module.words))
                .collect(),
            size,
            array_length: args.length.map_or(invocations, |length| length.get().into()),
            resources: Vec::new(),
            push_constants: None,
            heaps: heaps::lay_out(reflection, args.length.map_or(ARRAY_LENGTH, NonZeroU32::get))?,
            names: HashSet::from(["target".into()]),
            used: HashSet::new(),
            notes: Vec::new(),
        };
        for resource in resources {
            use DescriptorType::*;
            let Resource { set, binding, ty, count, .. } = resource;
            ensure!(
                count.unwrap_or(0) <= MAX_DESCRIPTORS,
                "an array is limited to {MAX_DESCRIPTORS} descriptors"
            );
            let content = match ty {
                Sampler => Content::Sampler,
                UniformBuffer | StorageBuffer => {
                    Content::Buffer(plan.buffer(Some((set, binding)))?)
                }
                UniformTexelBuffer | StorageTexelBuffer => {
                    Content::Buffer(plan.texel_buffer((set, binding))?)
                }
                SampledImage | CombinedImageSampler | StorageImage => {
                    Content::Texture(plan.texture(resource, &files)?)
                }
                _ if Heap::of_set(set).is_some() => {
                    bail!("`run` cannot put descriptors of type {ty:?} into a heap")
                }
                _ => bail!(
                    "set {set}, binding {binding} is of the type {ty:?}: it takes an AmberScript to fill it"
                ),
            };
            plan.resources.push((resource, content));
        }
        plan.push_constants =
            (reflection.push_constant_bytes > 0).then(|| plan.buffer(None)).transpose()?;
        let work = match reflection.workgroup_size {
            Some(_) => Work::Dispatch(groups),
            None => Work::Draw(plan.scene(pipeline)?),
        };
        plan.check_options_are_used()?;
        Ok((plan, work))
    }

    /// A name of its own for what is at `place`, and all that it answers to.
    fn name(
        &mut self,
        kind: &str,
        place: Option<(u32, u32)>,
        mut names: Vec<String>,
    ) -> (String, Vec<String>) {
        let fallback = match place {
            None => "push".into(),
            Some((set, ty)) if Heap::of_set(set).is_some() => format!("heap_{kind}_{ty}"),
            Some((set, binding)) => format!("{kind}_{set}_{binding}"),
        };
        let is_fit = |name: &&String| is_plain(name) && !self.names.contains(*name);
        let name = names.iter().find(is_fit).unwrap_or(&fallback).clone();
        self.names.insert(name.clone());
        names.push(fallback);
        names.extend(place.map(|(set, binding)| format!("{set}:{binding}")));
        names.extend(place.filter(|&(set, _)| set == 0).map(|(_, binding)| binding.to_string()));
        (name, names)
    }

    /// The values of the options that have one of `names` as their key.
    fn given<T>(
        &mut self,
        flag: &'static str,
        options: &'a [(String, T)],
        names: &[String],
    ) -> Vec<&'a T> {
        let found = options.iter().filter(|(key, _)| names.contains(key));
        self.used.extend(found.clone().map(|(key, _)| (flag, key.as_str())));
        found.map(|(_, value)| value).collect()
    }

    fn format(&mut self, names: &[String]) -> Option<VulkanFormat> {
        self.given("image", &self.args.formats, names).pop().copied()
    }

    fn check_options_are_used(&self) -> Result<()> {
        let Args { buffers, uniforms, textures, formats, .. } = self.args;
        let texts = [("buffer", buffers), ("member", uniforms), ("texture", textures)];
        let keys = texts
            .into_iter()
            .flat_map(|(flag, options)| options.iter().map(move |it| (flag, &*it.0)));
        let mut keys = keys.chain(formats.iter().map(|it| ("image", &*it.0)));
        let Some((flag, key)) = keys.find(|key| !self.used.contains(key)) else { return Ok(()) };
        let contents = self.resources.iter().map(|it| &it.1);
        let (mut buffers, mut known) = (Vec::from_iter(&self.push_constants), Vec::new());
        for content in contents {
            match content {
                Content::Buffer(buffer) => buffers.push(buffer),
                Content::Texture(texture) if matches!(flag, "texture" | "image") => {
                    known.push(&*texture.name)
                }
                _ => {}
            }
        }
        known.extend(buffers.iter().filter(|_| flag == "buffer").map(|it| &*it.name));
        known.extend(
            buffers
                .iter()
                .filter(|_| flag == "member")
                .flat_map(|it| &it.members)
                .map(String::as_str),
        );
        let only =
            if known.is_empty() { String::new() } else { format!(", only: {}", known.join(", ")) };
        bail!("the shaders have no {flag} `{key}`{only}")
    }

    /// The colour targets come first among the results.
    fn execute(
        &self,
        driver: &mut Driver,
        inputs: &[StageInput],
        work: &Work,
        results: &mut Vec<BufferContents>,
    ) -> wavec_driver::Result<()> {
        let (mut bindings, mut bound) = (Bindings::default(), Vec::new());
        bindings.push_constants =
            self.push_constants.as_ref().map_or(Vec::new(), |it| it.bytes.clone());
        for (resource, content) in &self.resources {
            let descriptor = match content {
                Content::Sampler => Descriptor::Sampler(self.sampler()),
                Content::Buffer(buffer) => buffer.upload(driver)?,
                Content::Texture(texture)
                    if resource.ty == DescriptorType::CombinedImageSampler =>
                {
                    Descriptor::CombinedImageSampler(texture.upload(driver)?, self.sampler())
                }
                Content::Texture(texture) => Descriptor::Image(texture.upload(driver)?),
            };
            bound.push(descriptor);
            if Heap::of_set(resource.set).is_some() {
                let places = self.heaps.iter().filter(|(_, it)| it.resource() == *resource);
                bindings.heaps.extend(places.map(|(&place, _)| (place, (resource.ty, descriptor))));
                continue;
            }
            let count =
                resource.count.unwrap_or(self.args.length.map_or(ARRAY_LENGTH, NonZeroU32::get));
            bindings.bind(
                resource.set,
                resource.binding,
                resource.ty,
                vec![descriptor; count.min(MAX_DESCRIPTORS) as usize],
            );
        }
        let mut state = PipelineState::default();
        state.descriptor_sets = Some(bindings.set_layouts()?);
        match work {
            Work::Dispatch(groups) => {
                let pipeline = driver.create_pipeline(inputs, &state)?;
                driver.dispatch(&pipeline, &bindings, *groups)?;
            }
            Work::Draw(scene) => results.extend(scene.draw(driver, inputs, &bindings, state)?),
        }
        for ((resource, content), descriptor) in self.resources.iter().zip(bound) {
            use DescriptorType::{StorageBuffer, StorageImage, StorageTexelBuffer};
            results.extend(match (content, descriptor) {
                (
                    Content::Buffer(own),
                    Descriptor::Buffer(buffer) | Descriptor::TexelBuffer(buffer, _),
                ) => {
                    let is_storage = matches!(resource.ty, StorageBuffer | StorageTexelBuffer);
                    own.contents(driver.read_buffer(buffer)?, is_storage)
                }
                (Content::Texture(own), Descriptor::Image(view)) if resource.ty == StorageImage => {
                    textures::contents(&own.name, &view.image, driver)?
                }
                _ => None,
            });
        }
        results.extend(self.push_constants.as_ref().and_then(|it| it.contents(&it.bytes, false)));
        Ok(())
    }
}

/// Whether a name from a shader is one that a user can type.
fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_:.".contains(c))
}
