//! AmberScript, as `docs/amber_script.md` of Amber describes it.

mod buffers;
mod commands;
mod pipelines;
mod rays;

use std::collections::HashMap;

use std::path::{Path, PathBuf};

use wavec::Stage;
use wavec_isa::descriptor::{AddressMode, BorderColor, CompareOp, Filter, SamplerDescriptor};

pub(super) use buffers::built_in_type;

use super::layout::DataType;
use super::names::Named;
use super::words::Words;
use super::{Code, Language, Origin, PASSTHROUGH_VERTEX_SHADER, Script, Shader, clean};

use crate::error::{Error, Result};

struct Parser<'a> {
    words: Words<'a>,
    folder: &'a Path,
    script: Script,
    structs: HashMap<&'a str, DataType>,
    samplers: HashMap<&'a str, SamplerDescriptor>,
}

pub(super) fn parse(text: &str, folder: &Path) -> Result<Script> {
    let mut parser = Parser {
        words: Words::new(text, 1),
        folder,
        script: Script::default(),
        structs: HashMap::new(),
        samplers: HashMap::new(),
    };
    while parser.words.seek_word() {
        let line = parser.words.line();
        parser
            .statement()
            .and_then(|()| parser.script.check_size())
            .map_err(|error| error.at(line))?;
        parser.words.end_statement()?;
    }
    Ok(parser.script)
}

/// The SPIR-V version of a name such as `spv1.3`, `vulkan1.2` or `vulkan1.1spv1.4`.
fn target_version(name: &str) -> Option<(u8, u8)> {
    let minor = match name.split_once("spv1.") {
        Some((_, minor)) => minor.parse().ok().filter(|&minor| minor <= 6)?,
        None => *[0, 3, 5, 6, 6].get(name.strip_prefix("vulkan1.")?.parse::<usize>().ok()?)?,
    };
    Some((1, minor))
}

fn address_mode(word: &str) -> Option<AddressMode> {
    Some(match word {
        "repeat" => AddressMode::Repeat,
        "mirrored_repeat" => AddressMode::Mirror,
        "clamp_to_edge" => AddressMode::ClampToEdge,
        "clamp_to_border" => AddressMode::ClampToBorder,
        "mirror_clamp_to_edge" | "mirrored_clamp_to_edge" => AddressMode::MirrorOnceToEdge,
        _ => return None,
    })
}

fn filter(word: &str) -> Option<Filter> {
    match word {
        "nearest" => Some(Filter::Nearest),
        "linear" => Some(Filter::Linear),
        _ => None,
    }
}

fn border_color(word: &str) -> Option<BorderColor> {
    match word.strip_prefix("float_").or_else(|| word.strip_prefix("int_"))? {
        "transparent_black" => Some(BorderColor::TransparentBlack),
        "opaque_black" => Some(BorderColor::OpaqueBlack),
        "opaque_white" => Some(BorderColor::OpaqueWhite),
        _ => None,
    }
}

impl<'a> Parser<'a> {
    fn statement(&mut self) -> Result<()> {
        let before = self.words.clone();
        match self.words.word("a command")? {
            "DEVICE_FEATURE" | "DEVICE_PROPERTY" | "DEVICE_EXTENSION" | "INSTANCE_EXTENSION" => {
                let name = self.words.word("the name of a feature or extension")?;
                self.script.requirements.push((self.words.line(), name.to_owned()));
            }
            "SET" => {
                // The simulator counts steps instead of time.
                self.words.expect("ENGINE_DATA")?;
                self.words.labelled("fence_timeout_ms")?;
            }
            "VIRTUAL_FILE" => self.virtual_file()?,
            "SHADER" => self.shader()?,
            "SAMPLER" => self.sampler()?,
            "STRUCT" => self.structure()?,
            "BUFFER" => self.buffer()?,
            "IMAGE" => self.image()?,
            "ACCELERATION_STRUCTURE" => self.acceleration_structure()?,
            "PIPELINE" => self.pipeline()?,
            "DERIVE_PIPELINE" => self.derived_pipeline()?,
            _ => {
                self.words = before;
                let command = self.command(true)?;
                self.script.commands.push(command);
            }
        }
        Ok(())
    }

    /// Reads the name of a new object; `taken` says whether one of its kind has it already.
    fn new_name(&mut self, kind: &str, taken: impl Fn(&Self, &str) -> bool) -> Result<&'a str> {
        let name = self.words.word(&format!("a name for the {kind}"))?;
        if taken(self, name) {
            return Err(self.words.error(format!("there is already a {kind} `{name}`")));
        }
        Ok(name)
    }

    fn read_file(&self, name: &str) -> Result<Vec<u8>> {
        let path = self.folder.join(name);
        crate::read_file(&path)
            .map_err(|cause| Error::invalid(format!("{}: {cause}", path.display())))
    }

    fn read_text_file(&self, name: &str) -> Result<String> {
        Ok(clean(&String::from_utf8_lossy(&self.read_file(name)?)))
    }

    fn find_virtual_file(&self, name: &str) -> Option<&String> {
        let path = self.folder.join(name);
        self.script.virtual_files.iter().find(|file| file.0 == path).map(|file| &file.1)
    }

    fn virtual_file(&mut self) -> Result<()> {
        let name =
            self.new_name("file", |parser, name| parser.find_virtual_file(name).is_some())?;
        let (text, _) = self.words.verbatim_block("VIRTUAL_FILE")?;
        self.script.virtual_files.push((self.folder.join(name), text.to_owned()));
        Ok(())
    }

    fn find_shader(&self, name: &str) -> Option<usize> {
        self.script.shaders.iter().position(|shader| shader.name == name)
    }

    fn stage(&mut self) -> Result<Stage> {
        self.words.take("a shader type", |word| {
            Stage::ALL.iter().copied().find(|stage| stage.to_string().replace(' ', "_") == word)
        })
    }

    fn shader(&mut self) -> Result<()> {
        let line = self.words.line();
        let stage = if self.words.accept("multi") { None } else { Some(self.stage()?) };
        let name = self.new_name("shader", |parser, name| parser.find_shader(name).is_some())?;
        let mut spirv_version = None;
        let (code, origin) = if stage == Some(Stage::Vertex) && self.words.accept("PASSTHROUGH") {
            (Code::Text(Language::Glsl, PASSTHROUGH_VERTEX_SHADER.into()), Origin::Inline(line))
        } else {
            if self.words.accept("OPENCL-C") {
                return Err(self.words.error("OpenCL C is not implemented"));
            }
            let language = self.words.take("a shader format", |word| match word {
                "GLSL" if stage.is_some() => Some(Some(Language::Glsl)),
                "HLSL" if stage.is_some() => Some(Some(Language::Hlsl)),
                "WGSL" => Some(Some(Language::Wgsl)),
                "SPIRV-ASM" => Some(Some(Language::Assembly)),
                "SPIRV-HEX" => Some(Some(Language::Hex)),
                "SPIRV-BIN" => Some(None),
                _ => None,
            })?;
            if self.words.accept("TARGET_ENV") {
                spirv_version = Some(self.words.take("a target environment", target_version)?);
            }
            self.shader_code(language)?
        };
        let name = name.to_owned();
        self.script.shaders.push(Shader { name, stage, code, spirv_version, line, origin });
        Ok(())
    }

    /// Without a language, the code is binary.
    fn shader_code(&mut self, language: Option<Language>) -> Result<(Code, Origin)> {
        let file = |name: &str| -> PathBuf { self.folder.join(name) };
        if self.words.accept("FILE") {
            let name = self.words.word("a file name")?;
            let code = match language {
                Some(language) => Code::Text(language, self.read_text_file(name)?),
                None => Code::Binary(self.read_file(name)?),
            };
            return Ok((code, Origin::File(file(name))));
        }
        let language = language.ok_or_else(|| self.words.unexpected("`FILE`"))?;
        if self.words.accept("VIRTUAL_FILE") {
            let name = self.words.word("a file name")?;
            let text = self.find_virtual_file(name).cloned();
            let text =
                text.ok_or_else(|| Error::invalid(format!("no virtual file is `{name}`")))?;
            return Ok((Code::Text(language, text), Origin::File(file(name))));
        }
        let (text, first_line) = self.words.verbatim_block("SHADER")?;
        Ok((Code::Text(language, text.to_owned()), Origin::Inline(first_line)))
    }

    fn sampler(&mut self) -> Result<()> {
        let name = self.new_name("sampler", |parser, name| parser.samplers.contains_key(name))?;
        let mut sampler = SamplerDescriptor { max_lod: 1.0, ..SamplerDescriptor::default() };
        let words = &mut self.words;
        while let Some(option) = words.next() {
            let mut mode = || words.take("an address mode", address_mode);
            match option {
                "ADDRESS_MODE_U" => sampler.address_modes[0] = mode()?,
                "ADDRESS_MODE_V" => sampler.address_modes[1] = mode()?,
                "ADDRESS_MODE_W" => sampler.address_modes[2] = mode()?,
                "MAG_FILTER" => sampler.mag_filter = words.take("a filter", filter)?,
                "MIN_FILTER" => sampler.min_filter = words.take("a filter", filter)?,
                "BORDER_COLOR" => sampler.border = words.take("a border colour", border_color)?,
                "MIN_LOD" => sampler.min_lod = words.float()?,
                "MAX_LOD" => sampler.max_lod = words.float()?,
                "NORMALIZED_COORDS" => sampler.unnormalized = false,
                "UNNORMALIZED_COORDS" => sampler.unnormalized = true,
                // On this hardware the instruction decides whether to compare.
                "COMPARE" => _ = words.switch()?,
                "COMPARE_OP" => sampler.compare = CompareOp::read(words)?,
                _ => return Err(words.error(format!("a sampler has no option `{option}`"))),
            }
        }
        if sampler.unnormalized {
            (sampler.min_lod, sampler.max_lod) = (0.0, 0.0);
        }
        self.samplers.insert(name, sampler);
        Ok(())
    }
}
