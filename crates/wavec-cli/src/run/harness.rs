//! Writes the AmberScript that runs shaders given without one.

use std::collections::HashSet;
use std::num::NonZeroU32;

use anyhow::{Context, Result, bail, ensure};
use wavec::{DescriptorType, Pipeline, Resource, Stage};
use wavec_script::Report;

use crate::declarations::{Block, Declarations, Scalar};
use crate::load::{Module, Shaders, parse_assignment};

const DEFAULT_SIZE: [u32; 2] = [256, 256];
const MAX_SIDE: u32 = 16384;
const MAX_BUFFER_MIB: u64 = 256;
/// The length of a runtime array in a draw, which has no count of invocations to go by.
const DRAW_ARRAY_LENGTH: u64 = 64;

#[derive(clap::Args, Default, PartialEq)]
#[group(id = "harness")]
#[command(next_help_heading = "Running shader files")]
pub struct Args {
    /// Begin a buffer with these values; the rest is zero. BUFFER is a name, [SET:]BINDING or `push`
    #[arg(long = "buffer", value_name = "BUFFER=V,V,...", value_parser = parse_assignment)]
    buffers: Vec<(String, String)>,
    /// Elements in each runtime array [default: one for each invocation]
    #[arg(long, value_name = "N")]
    length: Option<NonZeroU32>,
    /// Workgroups to dispatch [default: 1, or enough to cover a storage image]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = parse_extent::<3>)]
    groups: Option<[u32; 3]>,
    /// The size of the picture [default: 256x256]
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<[u32; 2]>,
    /// Vertices to draw as triangles, for a vertex shader without inputs [default: 3]
    #[arg(long, value_name = "N")]
    vertices: Option<NonZeroU32>,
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

/// The report without its line number, which is in a script that the user never sees.
pub fn without_line(mut report: Report) -> Report {
    if let Some((_, cause)) =
        report.message.strip_prefix("line ").and_then(|rest| rest.split_once(": "))
    {
        report.message = cause.into();
    }
    report
}

/// A script in the making.
struct Script<'a> {
    args: &'a Args,
    modules: Vec<Declarations>,
    array_length: u64,
    /// The lines before the pipeline, and those inside it.
    objects: Vec<String>,
    pipeline: Vec<String>,
    names: HashSet<String>,
    used_buffer_options: HashSet<&'a str>,
}

impl Args {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn script(&self, shaders: &Shaders, pipeline: &Pipeline) -> Result<String> {
        ensure!(
            shaders.modules.iter().all(|module| module.tgsi.is_none()),
            "TGSI runs only from a `.shader_test` script, in a section such as `[compute shader tgsi]`"
        );
        ensure!(pipeline.program.is_none(), "OpenGL's shaders run from a `.shader_test` script");
        let reflection = &pipeline.reflection;
        let [width, height] = self.size.unwrap_or(DEFAULT_SIZE);
        let has_image =
            reflection.resources.iter().any(|resource| resource.ty == DescriptorType::StorageImage);
        let groups = self.groups.unwrap_or(match reflection.workgroup_size {
            Some([x, y, _]) if has_image => [width.div_ceil(x), height.div_ceil(y), 1],
            _ => [1; 3],
        });
        let invocations = reflection.workgroup_size.map_or(DRAW_ARRAY_LENGTH, |size| {
            size.iter()
                .chain(&groups)
                .fold(1, |product: u64, &side| product.saturating_mul(side.into()))
        });
        let mut script = Script {
            args: self,
            modules: shaders
                .modules
                .iter()
                .map(|module| Declarations::new(&module.words))
                .collect(),
            array_length: self.length.map_or(invocations, |length| length.get().into()),
            objects: Vec::new(),
            pipeline: Vec::new(),
            names: HashSet::from(["target".into()]),
            used_buffer_options: HashSet::new(),
        };

        for (index, module) in shaders.modules.iter().enumerate() {
            script.attach(index, module)?;
        }
        for resource in &reflection.resources {
            script.bind(resource)?;
        }
        if reflection.push_constant_bytes > 0 {
            let name = script.buffer(None)?;
            script.pipeline.push(format!("BIND BUFFER {name} AS push_constant"));
        }
        if let Some((key, _)) =
            self.buffers.iter().find(|(key, _)| !script.used_buffer_options.contains(key.as_str()))
        {
            bail!("the shaders have no buffer `{key}`");
        }

        let (kind, commands) = match reflection.workgroup_size {
            Some(_) => ("compute", format!("RUN main {} {} {}", groups[0], groups[1], groups[2])),
            None => ("graphics", script.draw(pipeline)?),
        };
        let (objects, body) = (script.objects.join("\n"), script.pipeline.join("\n"));
        Ok(format!("#!amber\n{objects}\nPIPELINE {kind} main\n{body}\nEND\n{commands}\n"))
    }
}

impl Script<'_> {
    fn attach(&mut self, index: usize, module: &Module) -> Result<()> {
        let (stage, entry_point) = self.modules[index]
            .entry_point(module.stage, module.entry_point.as_deref())
            .context("only compute, vertex and fragment shaders run without a script")?;
        ensure!(
            is_plain(&entry_point),
            "the entry point {entry_point:?} needs a plainer name to be run"
        );
        let bytes = module.words.iter().flat_map(|word| word.to_le_bytes());
        let hex: String = bytes.map(|byte| format!("{byte:#04x} ")).collect();
        self.objects.push(format!("SHADER {stage} shader{index} SPIRV-HEX\n{hex}\nEND"));
        let values = module.specializations.iter().map(|constant| {
            let bits = if constant.bits >> 32 == 0 { 32 } else { 64 };
            format!(" SPECIALIZE {} AS uint{bits} {}", constant.id, constant.bits)
        });
        self.pipeline.push(format!(
            "ATTACH shader{index} ENTRY_POINT {entry_point}{}",
            values.collect::<String>()
        ));
        Ok(())
    }

    fn bind(&mut self, resource: &Resource) -> Result<()> {
        let Resource { set, binding, .. } = *resource;
        let (name, kind) = match (resource.ty, resource.count) {
            (DescriptorType::StorageBuffer, Some(1)) => {
                (self.buffer(Some((set, binding)))?, "storage")
            }
            (DescriptorType::UniformBuffer, Some(1)) => {
                (self.buffer(Some((set, binding)))?, "uniform")
            }
            (DescriptorType::StorageImage, Some(1)) => {
                let mut formats =
                    self.modules.iter().filter_map(|it| it.image_format((set, binding)));
                let format = formats.next().with_context(|| {
                    format!("set {set}, binding {binding} is no plain 2D image: it takes an AmberScript to make one")
                })?;
                (self.image(format!("image_{set}_{binding}"), &format), "storage_image")
            }
            _ => bail!(
                "set {set}, binding {binding} is a texture, sampler, texel buffer or array: \
                 it takes an AmberScript to say what is in it"
            ),
        };
        self.pipeline
            .push(format!("BIND BUFFER {name} AS {kind} DESCRIPTOR_SET {set} BINDING {binding}"));
        Ok(())
    }

    fn image(&mut self, name: String, format: &str) -> String {
        let [width, height] = self.args.size.unwrap_or(DEFAULT_SIZE);
        self.objects.push(format!(
            "IMAGE {name} FORMAT {format} DIM_2D WIDTH {width} HEIGHT {height} FILL 0"
        ));
        name
    }

    /// Declares the buffer at (set, binding), or the push constants, and gives its name.
    fn buffer(&mut self, place: Option<(u32, u32)>) -> Result<String> {
        let fallback =
            place.map_or("push".into(), |(set, binding)| format!("buffer_{set}_{binding}"));
        let blocks =
            self.modules.iter().filter_map(|module| module.block(place, self.array_length));
        let Block { mut names, scalar, bytes } = blocks
            .max_by_key(|block| block.bytes)
            .with_context(|| format!("{fallback} has no layout"))?;
        let name = names
            .iter()
            .find(|&name| is_plain(name) && !self.names.contains(name))
            .unwrap_or(&fallback)
            .clone();
        ensure!(
            bytes <= MAX_BUFFER_MIB << 20,
            "`{name}` would be larger than the limit of {MAX_BUFFER_MIB} MiB"
        );
        self.names.insert(name.clone());

        names.push(fallback);
        names.extend(place.map(|(set, binding)| format!("{set}:{binding}")));
        names.extend(place.filter(|&(set, _)| set == 0).map(|(_, binding)| binding.to_string()));
        let mut given = "";
        for (key, values) in self.args.buffers.iter().filter(|(key, _)| names.contains(key)) {
            self.used_buffer_options.insert(key);
            given = values;
        }
        let values = given.split([',', ' ']).filter(|text| !text.is_empty());
        let values = values.map(|text| Ok(script_value(value_bits(text, scalar)?, scalar) + " "));
        let mut values =
            values.collect::<Result<Vec<_>>>().with_context(|| format!("buffer `{name}`"))?;

        let scalar = scalar.unwrap_or(Scalar::Uint(32));
        let count = bytes.next_multiple_of(4).div_ceil(scalar.bytes().into()).max(1) as usize;
        self.objects.push(if values.is_empty() {
            format!("BUFFER {name} DATA_TYPE {scalar} SIZE {count} FILL 0")
        } else {
            values.resize(count.max(values.len()), "0 ".into());
            format!("BUFFER {name} DATA_TYPE {scalar} DATA {}END", values.concat())
        });
        Ok(name)
    }

    /// Adds the target and any missing vertex shader, and gives the commands that draw.
    fn draw(&mut self, pipeline: &Pipeline) -> Result<String> {
        ensure!(pipeline.shader(Stage::Fragment).is_some(), "a draw needs a fragment shader");
        let inputs = &pipeline.reflection.inputs;
        let has_vertex_shader = pipeline.shader(Stage::Vertex).is_some();
        if !has_vertex_shader {
            ensure!(
                inputs.is_empty(),
                "the fragment shader has inputs, so name a vertex shader too"
            );
            self.objects.push("SHADER vertex passthrough PASSTHROUGH".into());
            self.pipeline.push("ATTACH passthrough".into());
        }
        ensure!(
            inputs.iter().all(|input| input.location == 0),
            "the vertex shader has inputs besides location 0: it takes an AmberScript to give them"
        );
        let [width, height] = self.args.size.unwrap_or(DEFAULT_SIZE);
        let target = self.image("target".into(), "R8G8B8A8_UNORM");
        self.pipeline.push(format!(
            "FRAMEBUFFER_SIZE {width} {height}\nBIND BUFFER {target} AS color LOCATION 0"
        ));
        let draw = if has_vertex_shader && inputs.is_empty() {
            let count = self.args.vertices.map_or(3, NonZeroU32::get);
            format!("DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT {count}")
        } else {
            format!("DRAW_RECT POS 0 0 SIZE {width} {height}")
        };
        Ok(format!("CLEAR_COLOR main 0 0 0 255\nCLEAR main\nRUN main {draw}"))
    }
}

/// In a block of mixed types each value is a 32-bit word, and its spelling tells its type.
fn value_bits(text: &str, scalar: Option<Scalar>) -> Result<u64> {
    match scalar {
        Some(scalar) => scalar.parse(text),
        None => Scalar::Uint(32)
            .parse(text)
            .or_else(|_| Scalar::Int(32).parse(text))
            .or_else(|_| Scalar::Float(32).parse(text)),
    }
}

/// The number that a script turns into exactly these bits.
fn script_value(bits: u64, scalar: Option<Scalar>) -> String {
    let float = match scalar {
        Some(Scalar::Float(16)) => half::f16::from_bits(bits as u16).to_f64(),
        Some(Scalar::Float(32)) => f32::from_bits(bits as u32).into(),
        Some(Scalar::Float(_)) => f64::from_bits(bits),
        _ => return bits.to_string(),
    };
    format!("{float:?}")
}

/// Whether a name from a shader is one word in a script.
fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_:.".contains(c))
}
