//! The sections of a script, and its requirements.

use std::path::PathBuf;

use wavec::{Specialization, Stage};

use super::line::Line;
use crate::{Error, Result};

const PASSTHROUGH: &str = "in vec4 piglit_vertex; void main() { gl_Position = piglit_vertex; }";
const MAX_WINDOW_SIDE: u32 = 16384;
/// Other makers' fixed function.
const MISSING_HARDWARE: [&str; 4] = [
    "GL_NV_fill_rectangle",
    "GL_NV_viewport_array2",
    "GL_NV_viewport_swizzle",
    "GL_KHR_blend_equation_advanced_coherent",
];
/// The limits that come from the hardware. Whatever else a script asks for is tried.
const LIMITS: [(&str, u32); 3] = [
    ("GL_MAX_VERTEX_ATTRIBS", 32),
    ("GL_MAX_VARYING_COMPONENTS", 128),
    ("GL_MAX_VERTEX_OUTPUT_COMPONENTS", 128),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Glsl,
    Assembly,
    Tgsi,
}

pub struct Shader<'a> {
    pub stage: Stage,
    pub language: Language,
    /// The line of its section's heading.
    pub line: u32,
    pub text: &'a str,
}

pub struct Script<'a> {
    pub size: [u32; 2],
    pub has_depth_buffer: bool,
    /// What follows `#version` in a shader that has no such line.
    pub version: String,
    pub is_es: bool,
    /// Whether the SPIR-V sections replace the GLSL ones.
    pub uses_spirv: bool,
    pub shaders: Vec<Shader<'a>>,
    pub specializations: Vec<(Stage, Specialization)>,
    /// The lines that give names to the registers of TGSI.
    pub bindings: Vec<(Stage, Line<'a>)>,
    pub included_files: Vec<(PathBuf, String)>,
    pub include_dirs: Vec<PathBuf>,
    pub vertex_data: Vec<Line<'a>>,
    pub commands: Vec<Line<'a>>,
}

/// The heading, its line and the text after it, for each section. `[test]` takes all the rest.
fn sections(text: &str) -> Vec<(&str, u32, &str)> {
    let (mut starts, mut at) = (Vec::new(), 0);
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        if let Some(rest) = line.strip_prefix('[') {
            let heading = rest.split(']').next().unwrap_or(rest).trim();
            starts.push((heading, number, at, at + line.len()));
            if heading == "test" {
                break;
            }
        }
        at += line.len();
    }
    let ends = starts.iter().skip(1).map(|next| next.2).chain([text.len()]);
    starts.iter().zip(ends).map(|(start, end)| (start.0, start.1, &text[start.3..end])).collect()
}

fn lines(text: &str, heading: u32) -> impl Iterator<Item = Line<'_>> {
    let lines = (heading + 1..).zip(text.lines()).map(|(number, text)| Line::new(text, number));
    lines.filter(|line| line.peek().is_some())
}

impl<'a> Script<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let mut script = Self {
            size: [250, 250],
            has_depth_buffer: false,
            version: "110".into(),
            is_es: false,
            uses_spirv: false,
            shaders: Vec::new(),
            specializations: Vec::new(),
            bindings: Vec::new(),
            included_files: Vec::new(),
            include_dirs: Vec::new(),
            vertex_data: Vec::new(),
            commands: Vec::new(),
        };
        let sections = sections(text);
        if sections.is_empty() {
            return Err(Error::invalid("the script has no `[section]`"));
        }
        for (heading, line, text) in sections {
            script.section(heading, line, text).map_err(|error| error.at(line))?;
        }
        let spirv = script.shaders.iter().filter(|shader| shader.language == Language::Assembly);
        let replaced: Vec<Stage> = spirv.map(|shader| shader.stage).collect();
        let has_tgsi = script.has_tgsi();
        script.shaders.retain(|shader| match shader.language {
            Language::Tgsi => true,
            _ if has_tgsi => false,
            Language::Glsl => !script.uses_spirv || !replaced.contains(&shader.stage),
            Language::Assembly => script.uses_spirv,
        });
        Ok(script)
    }

    pub fn has_tgsi(&self) -> bool {
        self.shaders.iter().any(|shader| shader.language == Language::Tgsi)
    }

    pub fn has_command(&self, words: &str) -> bool {
        self.commands.iter().any(|line| { *line }.accept(words))
    }

    fn section(&mut self, heading: &str, line: u32, text: &'a str) -> Result<()> {
        let staged = Stage::ALL.iter().find_map(|&stage| {
            Some((stage, heading.strip_prefix(&format!("{stage} shader"))?.trim_start()))
        });
        let mut add =
            |stage, language, text| self.shaders.push(Shader { stage, language, line, text });
        match (heading, staged) {
            (_, Some((stage, ""))) => add(stage, Language::Glsl, text),
            (_, Some((stage, "spirv"))) => add(stage, Language::Assembly, text),
            (_, Some((stage, "tgsi"))) => add(stage, Language::Tgsi, text),
            (_, Some((stage, "bindings"))) => {
                self.bindings.extend(lines(text, line).map(|line| (stage, line)))
            }
            (_, Some((Stage::Vertex, "passthrough"))) => {
                add(Stage::Vertex, Language::Glsl, PASSTHROUGH)
            }
            (_, Some((stage, "specializations"))) => {
                for mut line in lines(text, line) {
                    let is_float = line.choice(&[("float", true), ("uint", false)])?;
                    let value = Specialization::new(line.unsigned()?, line.bits(is_float, 32)?);
                    self.specializations.push((stage, value));
                }
            }
            ("require", _) => lines(text, line).try_for_each(|line| self.require(line))?,
            ("vertex data", _) => self.vertex_data.extend(lines(text, line)),
            ("test", _) => self.commands.extend(lines(text, line)),
            ("shader include", _) => {
                let (path, text) = text.trim_start().split_once('\n').unwrap_or((text, ""));
                // Of two with the same path, the later is found.
                self.included_files.insert(0, (path.trim().into(), text.into()));
            }
            ("shader include paths", _) => {
                let paths = text.lines().map(str::trim).filter(|path| !path.is_empty());
                self.include_dirs.extend(paths.map(PathBuf::from));
            }
            ("vertex program" | "fragment program", _) => {
                return Err(Error::invalid("ARB assembly programs are not implemented"));
            }
            ("geometry layout", _) => {
                return Err(Error::invalid("GL_ARB_geometry_shader4 is not implemented"));
            }
            _ => return Err(Error::invalid(format!("there is no section `[{heading}]`"))),
        }
        Ok(())
    }

    fn require(&mut self, mut line: Line<'_>) -> Result<()> {
        line.accept("INT");
        let lacks = |what: String| Err(Error::unsupported(format!("the hardware lacks {what}")));
        let number = line.number;
        match line.word("a requirement")? {
            "SIZE" => {
                self.size = line.unsigneds()?;
                if self.size.iter().any(|side| !(1..=MAX_WINDOW_SIDE).contains(side)) {
                    let message = format!("a window has 1 to {MAX_WINDOW_SIDE} pixels a side");
                    return Err(Error::invalid(message).at(number));
                }
            }
            "depthbuffer" => self.has_depth_buffer = true,
            "SPIRV" => self.uses_spirv = true,
            "GLSL" => {
                self.is_es = line.accept("ES");
                let digits = std::iter::from_fn(|| line.next()).flat_map(str::chars);
                self.version = digits.filter(char::is_ascii_digit).chain(['0']).take(3).collect();
                if self.is_es && self.version != "100" {
                    self.version += " es";
                }
            }
            name if MISSING_HARDWARE.contains(&name) => {
                return lacks(name.into()).map_err(|e| e.at(number));
            }
            name => {
                if let Some(&(_, most)) = LIMITS.iter().find(|limit| limit.0 == name)
                    && line.accept(">=")
                    && line.unsigned()? > most
                {
                    return lacks(format!("a {name} above {most}")).map_err(|e| e.at(number));
                }
            }
        }
        Ok(())
    }
}
