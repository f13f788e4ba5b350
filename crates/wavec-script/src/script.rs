//! A test script, whichever format it was written in.

mod amber;
pub(crate) mod layout;
mod names;
pub(crate) mod rays;
mod vkscript;
mod words;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use wavec::{DescriptorType, Specialization, Stage, Topology};
use wavec_driver::FixedFunction;
use wavec_isa::descriptor::SamplerDescriptor;
use wavec_isa::format::VulkanFormat;

use crate::error::{Error, Result};
use layout::{Element, Number};

/// The most bytes in one buffer or image.
pub(crate) const MAX_BUFFER_BYTES: u64 = 256 << 20;
/// The most in all of them.
const MAX_SCRIPT_BYTES: usize = 512 << 20;
/// The hardware's longest image side.
const MAX_IMAGE_SIDE: u32 = 16384;
const DEFAULT_FRAMEBUFFER_SIZE: [u32; 2] = [250, 250];
const DEFAULT_COLOR_FORMAT: &str = "B8G8R8A8_UNORM";

const PASSTHROUGH_VERTEX_SHADER: &str = "#version 450
layout(location = 0) in vec4 position;
void main() { gl_Position = position; }
";

/// Buffers, shaders and pipelines are named by their index here.
#[derive(Debug, Default)]
pub(crate) struct Script {
    /// Features, properties and extensions, each with its line.
    pub requirements: Vec<(u32, String)>,
    pub virtual_files: Vec<(PathBuf, String)>,
    pub shaders: Vec<Shader>,
    pub buffers: Vec<Buffer>,
    pub structures: Vec<rays::Structure>,
    pub pipelines: Vec<Pipeline>,
    pub commands: Vec<Command>,
}

impl Script {
    /// The first line decides the format. `FILE` names are relative to the folder of `path`.
    pub fn parse(text: &str, path: &Path) -> Result<Self> {
        let text = script_text(text)?;
        if text.starts_with("#!amber") {
            amber::parse(&text, path.parent().unwrap_or(path))
        } else {
            vkscript::parse(&text)
        }
    }

    pub fn requires(&self, name: &str) -> bool {
        self.requirements.iter().any(|(_, required)| required == name)
    }

    pub fn check_size(&self) -> Result<()> {
        match self.buffers.iter().map(|buffer| buffer.bytes.len()).sum() {
            ..=MAX_SCRIPT_BYTES => Ok(()),
            _ => Err(Error::invalid("a script's buffers and images are limited to 512 MiB in all")),
        }
    }

    fn add_buffer(&mut self, buffer: Buffer) -> usize {
        self.buffers.push(buffer);
        self.buffers.len() - 1
    }

    /// Sizes the pipeline's attachments to its framebuffer.
    fn size_attachments(&mut self, pipeline: &Pipeline) -> Result<()> {
        let others = pipeline.depth_stencil.iter().chain(&pipeline.resolve_targets);
        let colors = pipeline.color_targets.values().map(|target| (target.buffer, target.level));
        for (buffer, level) in colors.chain(others.map(|&buffer| (buffer, 0))) {
            let [width, height] = pipeline.size.map(|side| side.saturating_mul(1 << level));
            self.buffers[buffer].set_extent([width, height, 1])?;
            self.check_size()?;
        }
        Ok(())
    }
}

/// The element of a built-in type of AmberScript.
pub(crate) fn element(name: &str) -> Option<Element> {
    Some(amber::built_in_type(name)?.element(layout::Layout::Std430))
}

/// The size of `count` elements, if it is within the limit.
fn byte_size(count: u64, element: &Element) -> Result<usize> {
    match count.saturating_mul(element.stride as u64) {
        size @ ..=MAX_BUFFER_BYTES => Ok(size as usize),
        _ => Err(Error::invalid("a buffer or image is limited to 256 MiB")),
    }
}

/// The [`clean`] text of a script in any format.
pub(crate) fn script_text(text: &str) -> Result<String> {
    match clean(text) {
        text if text.contains('\0') => {
            Err(Error::invalid("the text holds a NUL byte: it must be UTF-8, not UTF-16 or binary"))
        }
        text if text.trim().is_empty() => Err(Error::invalid("the script is empty")),
        text => Ok(text),
    }
}

/// Without a byte-order mark, and with Unix line ends.
fn clean(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Glsl,
    Hlsl,
    Wgsl,
    Assembly,
    Hex,
}

#[derive(Debug)]
pub(crate) enum Code {
    Text(Language, String),
    Binary(Vec<u8>),
}

#[derive(Debug)]
pub(crate) struct Shader {
    pub name: String,
    /// A module with several entry points has none.
    pub stage: Option<Stage>,
    pub code: Code,
    pub spirv_version: Option<(u8, u8)>,
    /// The script line of its declaration.
    pub line: u32,
    pub origin: Origin,
}

#[derive(Debug)]
pub(crate) enum Origin {
    /// In the script, from this line on.
    Inline(u32),
    File(PathBuf),
}

/// Memory that a pipeline may see as a buffer or as an image.
#[derive(Debug)]
pub(crate) struct Buffer {
    pub name: String,
    pub element: Element,
    pub bytes: Vec<u8>,
    /// Width, height and depth as an image.
    pub extent: [u32; 3],
    pub dimensions: u32,
    pub levels: u32,
    pub samples: u32,
}

impl Buffer {
    fn new(name: &str, element: Element) -> Self {
        let name = name.to_owned();
        Self {
            name,
            element,
            bytes: Vec::new(),
            extent: [1; 3],
            dimensions: 2,
            levels: 1,
            samples: 1,
        }
    }

    fn default_framebuffer() -> Result<Self> {
        let element = Element::of_format(DEFAULT_COLOR_FORMAT);
        Ok(Self::new("framebuffer", element.ok_or(Error::invalid("no default colour format"))?))
    }

    pub fn count(&self) -> usize {
        self.bytes.len() / self.element.stride
    }

    /// New elements are zero.
    fn set_count(&mut self, count: u64) -> Result<()> {
        self.bytes.resize(byte_size(count, &self.element)?, 0);
        Ok(())
    }

    fn set_extent(&mut self, extent: [u32; 3]) -> Result<()> {
        if extent.iter().any(|&side| side > MAX_IMAGE_SIDE) {
            let message =
                format!("`{}` is past the limit of {MAX_IMAGE_SIDE} texels a side", self.name);
            return Err(Error::invalid(message));
        }
        self.extent = extent;
        self.set_count(extent.map(u64::from).iter().product())
    }

    pub fn format(&self) -> Result<VulkanFormat> {
        let format = self.element.format.as_deref().and_then(VulkanFormat::from_name);
        format.ok_or_else(|| Error::invalid(format!("the type of `{}` is not a format", self.name)))
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Pipeline {
    pub name: String,
    pub is_compute: bool,
    pub rays: Option<rays::RayPipeline>,
    pub stages: Vec<Attachment>,
    /// By set and binding number.
    pub bindings: BTreeMap<(u32, u32), Binding>,
    pub push_constants: Option<usize>,
    pub size: [u32; 2],
    /// By location.
    pub color_targets: BTreeMap<u32, ColorTarget>,
    pub depth_stencil: Option<usize>,
    pub resolve_targets: Vec<usize>,
    pub vertex_data: Vec<VertexData>,
    pub indices: Option<usize>,
    /// The buffers of transform feedback.
    pub captures: [Option<usize>; 4],
    pub patch_control_points: u32,
    pub fixed: FixedFunction,
}

impl Pipeline {
    fn new(name: &str, is_compute: bool) -> Self {
        Self {
            name: name.to_owned(),
            is_compute,
            rays: None,
            stages: Vec::new(),
            bindings: BTreeMap::new(),
            push_constants: None,
            size: DEFAULT_FRAMEBUFFER_SIZE,
            color_targets: BTreeMap::new(),
            depth_stencil: None,
            resolve_targets: Vec::new(),
            vertex_data: Vec::new(),
            indices: None,
            captures: [None; 4],
            patch_control_points: 3,
            fixed: FixedFunction::default(),
        }
    }

    fn is_graphics(&self) -> bool {
        !self.is_compute && self.rays.is_none()
    }

    /// A rectangle in pixels as one in clip space.
    fn to_clip_space(&self, [x, y, width, height]: [f32; 4]) -> [f32; 4] {
        let [across, down] = self.size.map(|side| side as f32);
        [x / across * 2.0 - 1.0, y / down * 2.0 - 1.0, width / across * 2.0, height / down * 2.0]
    }
}

/// A shader as one stage of a pipeline.
#[derive(Debug, Clone)]
pub(crate) struct Attachment {
    pub shader: usize,
    pub stage: Stage,
    pub entry_point: String,
    pub specializations: Vec<Specialization>,
    pub subgroup_size: Option<SubgroupSize>,
}

impl Attachment {
    fn new(shader: usize, stage: Stage) -> Self {
        let entry_point = "main".to_owned();
        Self { shader, stage, entry_point, specializations: Vec::new(), subgroup_size: None }
    }
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum SubgroupSize {
    Smallest,
    Largest,
    Exactly(u32),
}

#[derive(Debug, Clone)]
pub(crate) struct Binding {
    pub ty: DescriptorType,
    pub entries: Vec<Entry>,
}

/// What one descriptor refers to.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Entry {
    pub buffer: Option<usize>,
    pub sampler: Option<SamplerDescriptor>,
    pub structure: Option<usize>,
    pub base_level: u32,
    pub offset: u64,
    pub dynamic_offset: u32,
    /// None reaches to the end of the buffer.
    pub range: Option<u64>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct ColorTarget {
    pub buffer: usize,
    pub level: u32,
    /// The script named no target.
    pub is_default: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct VertexData {
    pub buffer: usize,
    pub location: u32,
    pub format: VulkanFormat,
    pub offset: u32,
    pub stride: u32,
    pub per_instance: bool,
}

#[derive(Debug)]
pub(crate) struct Command {
    pub line: u32,
    pub action: Action,
}

#[derive(Debug)]
pub(crate) enum Action {
    Dispatch {
        pipeline: usize,
        groups: [u32; 3],
    },
    Trace {
        pipeline: usize,
        tables: [Option<usize>; 4],
        size: [u32; 3],
    },
    Draw {
        pipeline: usize,
        topology: Topology,
        geometry: Geometry,
    },
    SetClearValue {
        pipeline: usize,
        value: ClearValue,
    },
    Clear {
        pipeline: usize,
    },
    Copy {
        from: usize,
        to: usize,
    },
    /// Grows the buffer if need be.
    Write {
        buffer: usize,
        offset: usize,
        bytes: Vec<u8>,
    },
    Repeat {
        count: u32,
        commands: Vec<Command>,
    },
    Expect {
        buffer: usize,
        expectation: Expectation,
    },
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum ClearValue {
    Color([f32; 4]),
    Depth(f32),
    Stencil(u8),
}

#[derive(Debug)]
pub(crate) enum Geometry {
    /// X, Y, width and height in clip space, as four vertices.
    Rectangle([f32; 4]),
    /// The same, as two triangles for each of so many columns and rows.
    Grid([f32; 4], [u32; 2]),
    /// A grid of task or mesh workgroups.
    Meshes([u32; 3]),
    /// The pipeline's vertex data. In an indexed draw `first` is added to each index.
    Arrays { indexed: bool, first: u32, count: u32, first_instance: u32, instances: u32 },
}

#[derive(Debug)]
pub(crate) enum Expectation {
    Values {
        element: Element,
        offset: usize,
        comparison: Comparison,
        values: Vec<Number>,
        tolerances: Vec<Tolerance>,
    },
    /// The rectangle is X, Y, width and height; the colour has three or four components.
    Pixels {
        rectangle: [u32; 4],
        color: Vec<f32>,
        tolerances: Vec<Tolerance>,
    },
    SameAs {
        other: usize,
        metric: Metric,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Tolerance {
    Absolute(f64),
    Percent(f64),
}

impl Tolerance {
    /// Up to four tolerances, one for each component.
    fn list(words: &mut words::Words) -> Result<Vec<Self>> {
        let mut tolerances = Vec::new();
        while let Some((value, percent)) = words.take_if(|word| {
            Some((Number::parse(word.trim_end_matches('%'))?.to_f64(), word.ends_with('%')))
        }) {
            let percent = percent || words.accept("%");
            tolerances.push(if percent { Self::Percent(value) } else { Self::Absolute(value) });
        }
        match tolerances.len() {
            0 => Err(words.unexpected("a tolerance")),
            1..=4 => Ok(tolerances),
            _ => Err(words.error("there are at most four tolerances")),
        }
    }
}

/// How two buffers are compared, with the greatest distance that passes.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Metric {
    Identical,
    RootMeanSquare(f64),
    HistogramDistance(f64),
}
