//! VkScript, as `docs/vk_script.md` of Amber describes it.

mod state;
mod test;
mod types;

use wavec::Stage;
use wavec_isa::format::VulkanFormat;

use super::layout::{DataType, Kind, Layout, Scalar};
use super::words::{Words, parse_unsigned};
use super::{
    Attachment, Buffer, Code, ColorTarget, Language, Origin, PASSTHROUGH_VERTEX_SHADER, Pipeline,
    Script, Shader, VertexData, names,
};
use crate::error::{Error, Result};

/// The colour buffer is the script's first.
const FRAMEBUFFER: usize = 0;

struct Section<'a> {
    name: &'a str,
    /// The line of its heading.
    line: u32,
    body: &'a str,
}

fn sections(text: &str) -> Result<Vec<Section<'_>>> {
    let mut sections: Vec<Section> = Vec::new();
    let (mut position, mut body_start) = (0, 0);
    for (line, content) in (1..).zip(text.split_inclusive('\n')) {
        position += content.len();
        // GLSL's attributes, such as `[[unroll]]`, may open a line too.
        let heading = content.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        if let Some((name, _)) = heading.filter(|(name, _)| name.starts_with(char::is_alphabetic)) {
            sections.push(Section { name, line, body: "" });
            body_start = position;
        } else if let Some(section) = sections.last_mut() {
            section.body = &text[body_start..position];
        } else if Words::new(content, line).peek().is_some() {
            let message = "expected a `[section]` of VkScript, or `#!amber` on the first line";
            return Err(Error::invalid(message).at(line));
        }
    }
    Ok(sections)
}

struct Parser {
    script: Script,
    /// The state so far. Commands refer to copies of it.
    pipeline: Pipeline,
}

pub(super) fn parse(text: &str) -> Result<Script> {
    let mut parser = Parser { script: Script::default(), pipeline: Pipeline::new("test", false) };
    parser.script.add_buffer(Buffer::default_framebuffer()?);
    let (tests, others): (Vec<_>, Vec<_>) =
        sections(text)?.into_iter().partition(|section| section.name == "test");
    if tests.is_empty() && others.is_empty() {
        return Err(Error::invalid("the script is empty"));
    }
    for section in others {
        parser.section(&section).map_err(|error| error.at(section.line))?;
    }
    let Parser { mut script, mut pipeline } = parser;
    let stages = || pipeline.stages.iter().map(|attachment| attachment.stage);
    let only_computes = stages().eq([Stage::Compute]);
    let target = ColorTarget { buffer: FRAMEBUFFER, level: 0, is_default: true };
    pipeline.color_targets.insert(0, target);
    pipeline.is_compute = only_computes;
    script.size_attachments(&pipeline)?;
    let bodies = tests.iter().map(|section| Words::new(section.body, section.line + 1));
    test::parse(script, pipeline, bodies)
}

/// The stage that `text` begins with, and the rest.
fn split_stage(text: &str) -> Option<(Stage, &str)> {
    Stage::ALL.iter().find_map(|&stage| Some((stage, text.strip_prefix(&stage.to_string())?)))
}

impl Parser {
    fn section(&mut self, section: &Section) -> Result<()> {
        let mut words = Words::new(section.body, section.line + 1);
        match section.name {
            "comment" => Ok(()),
            "require" => self.require(&mut words),
            "indices" => self.indices(&mut words),
            "vertex data" => self.vertex_data(&mut words),
            _ => self.shader(section),
        }
    }

    fn shader(&mut self, &Section { name, line, body }: &Section) -> Result<()> {
        let (stage, language, text) = match split_stage(name) {
            Some((stage, " shader")) => (stage, Language::Glsl, body),
            Some((stage, " shader wgsl")) => (stage, Language::Wgsl, body),
            Some((stage, " shader spirv")) => (stage, Language::Assembly, body),
            Some((stage, " shader spirv hex")) => (stage, Language::Hex, body),
            Some((Stage::Vertex, " shader passthrough")) => {
                (Stage::Vertex, Language::Glsl, PASSTHROUGH_VERTEX_SHADER)
            }
            _ => return Err(Error::invalid(format!("unknown section `[{name}]`"))),
        };
        self.pipeline.stages.retain(|earlier| earlier.stage != stage);
        self.pipeline.stages.push(Attachment::new(self.script.shaders.len(), stage));
        self.script.shaders.push(Shader {
            name: stage.to_string(),
            stage: Some(stage),
            code: Code::Text(language, text.to_owned()),
            spirv_version: None,
            line,
            origin: Origin::Inline(line + 1),
        });
        Ok(())
    }

    fn require(&mut self, words: &mut Words) -> Result<()> {
        while words.seek_word() {
            match words.word("a requirement")? {
                "framebuffer" => self.script.buffers[FRAMEBUFFER].element = names::format(words)?,
                "depthstencil" => {
                    let buffer = Buffer::new("depth_buffer", names::format(words)?);
                    self.pipeline.depth_stencil = Some(self.script.add_buffer(buffer));
                }
                "GL" | "GLSL" => {
                    return Err(words.error("a piglit script's name must end in `.shader_test`"));
                }
                "fbsize" => self.pipeline.size = [words.positive()?, words.positive()?],
                // The simulator counts steps instead of time.
                "fence_timeout" => _ = words.unsigned()?,
                name => self.script.requirements.push((words.line(), name.to_owned())),
            }
            words.end_statement()?;
        }
        Ok(())
    }

    fn indices(&mut self, words: &mut Words) -> Result<()> {
        let index = DataType::vector(Scalar::new(Kind::Unsigned, 32), 1);
        let mut buffer = Buffer::new("indices", index.element(Layout::Std430));
        while words.seek_word() {
            buffer.bytes.extend(words.unsigned()?.to_le_bytes());
        }
        self.pipeline.indices = Some(self.script.add_buffer(buffer));
        Ok(())
    }

    /// Each column becomes a buffer.
    fn vertex_data(&mut self, words: &mut Words) -> Result<()> {
        let first_buffer = self.script.buffers.len();
        words.seek_word();
        while words.peek().is_some() {
            let (location, format, element) = words.take("`location/format`", |word| {
                let (location, format) = word.split_once('/')?;
                let element = types::vertex_element(format)?;
                let format = VulkanFormat::from_name(element.format.as_deref()?)?;
                Some((parse_unsigned(location)?, format, element))
            })?;
            let stride = element.stride as u32;
            let buffer =
                self.script.add_buffer(Buffer::new(&format!("vertices {location}"), element));
            let data =
                VertexData { buffer, location, format, offset: 0, stride, per_instance: false };
            self.pipeline.vertex_data.push(data);
        }
        while words.seek_word() {
            for Buffer { element, bytes, .. } in &mut self.script.buffers[first_buffer..] {
                let numbers: Result<Vec<_>> =
                    element.fields.iter().map(|_| words.number()).collect();
                bytes.extend(element.encode(numbers?.into_iter()));
            }
            words.end_statement()?;
        }
        Ok(())
    }
}
