//! A script's shaders as one linked program, with the values of its uniforms.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use wavec::opengl::{self, Attribute, SlotKind};
use wavec::source::{self, SourceOptions, assembly};
use wavec::{Abi, Compiler, PipelineState, Specialization, Stage, StageInput};

use super::Runner;
use super::script::{Language, Script, Shader};
use super::tgsi;
use crate::{Controls, Error, Options, Result};

/// What the fixed function does where a stage has no shader, without lighting or texturing.
const FIXED_VERTEX: &str = "void main() {
    gl_Position = ftransform();
    gl_ClipVertex = gl_ModelViewMatrix * gl_Vertex;
    gl_FrontColor = gl_Color;
    gl_FrontSecondaryColor = gl_SecondaryColor;
    gl_TexCoord = vec4[](gl_MultiTexCoord0, gl_MultiTexCoord1, gl_MultiTexCoord2, gl_MultiTexCoord3,
        gl_MultiTexCoord4, gl_MultiTexCoord5, gl_MultiTexCoord6, gl_MultiTexCoord7);
}";
const FIXED_FRAGMENT: &str = "void main() { gl_FragColor = gl_Color; }";
const MAX_BLOCK_BYTES: u32 = 1 << 20;

pub struct Program {
    modules: Vec<Module>,
    /// The macros of the fixed function that `modules` were translated with.
    macros: Vec<&'static str>,
    source_lines: bool,
    pub attributes: Vec<Attribute>,
    pub scopes: Vec<Scope>,
    compiled: Vec<(PipelineState, Vec<Specialization>, Rc<wavec_driver::Pipeline>)>,
}

struct Module {
    stage: Stage,
    code: Code,
    specializations: Vec<Specialization>,
}

enum Code {
    Spirv(Vec<u32>),
    Tgsi(String),
}

/// The names and slots of one stage or, without one, of all.
pub struct Scope {
    pub stage: Option<Stage>,
    pub names: opengl::Program,
    /// The contents of each constant buffer, by slot.
    pub constants: BTreeMap<u32, Vec<u8>>,
    /// The unit that each sampler and image slot reads.
    pub units: BTreeMap<(SlotKind, u32), u32>,
}

impl Scope {
    pub fn new(stage: Option<Stage>, names: opengl::Program) -> Self {
        let default_block = names.default_block.iter().flat_map(|word| word.to_le_bytes());
        let mut constants = BTreeMap::from([(0, default_block.collect())]);
        for block in names.blocks.iter().filter(|block| !block.is_storage) {
            let zeros = vec![0; block.bytes.min(MAX_BLOCK_BYTES) as usize];
            let slots = (block.slot..SlotKind::ConstantBuffer.slots()).take(block.length as usize);
            constants.extend(slots.map(|slot| (slot, zeros.clone())));
        }
        let mut units = BTreeMap::new();
        for texture in &names.textures {
            let kind = if texture.is_image { SlotKind::Image } else { SlotKind::Sampler };
            let slots = (texture.slot..kind.slots()).take(texture.length as usize);
            let first_units =
                (texture.binding..).map(|unit| if texture.is_unbound { 0 } else { unit });
            units.extend(slots.map(|slot| (kind, slot)).zip(first_units));
        }
        Self { stage, names, constants, units }
    }
}

impl Module {
    fn input(&self) -> StageInput<'_> {
        let mut input = match &self.code {
            Code::Spirv(words) => StageInput::new(words),
            Code::Tgsi(text) => StageInput::tgsi(text),
        };
        (input.stage, input.specializations) = (Some(self.stage), &self.specializations);
        input
    }
}

/// Blank lines before it give the text the line numbers of the script.
fn numbered_text(shader: &Shader<'_>, script: &Script<'_>) -> String {
    let blank = "\n".repeat(shader.line as usize);
    let has_version = shader.text.lines().any(|line| {
        line.trim_start()
            .strip_prefix('#')
            .is_some_and(|rest| rest.trim_start().starts_with("version"))
    });
    let version = if has_version { String::new() } else { format!("#version {}", script.version) };
    version + &blank + shader.text
}

fn translate(
    script: &Script<'_>,
    path: &Path,
    macros: &[&str],
    source_lines: bool,
    controls: Controls,
) -> Result<Vec<Module>> {
    let mut texts: BTreeMap<Stage, Vec<String>> = BTreeMap::new();
    let mut modules = Vec::new();
    let mut add = |stage, code| {
        let own = script.specializations.iter().filter(|value| value.0 == stage);
        modules.push(Module { stage, code, specializations: own.map(|value| value.1).collect() });
    };
    for shader in &script.shaders {
        match shader.language {
            Language::Glsl => {
                texts.entry(shader.stage).or_default().push(numbered_text(shader, script))
            }
            Language::Tgsi => {
                add(shader.stage, Code::Tgsi("\n".repeat(shader.line as usize) + shader.text))
            }
            Language::Assembly => {
                // A script's own comments may stand between its sections.
                let lines = shader
                    .text
                    .lines()
                    .map(|line| if line.trim_start().starts_with('#') { "" } else { line });
                let words = assembly::assemble(&lines.collect::<Vec<_>>().join("\n"), (1, 0));
                add(
                    shader.stage,
                    words
                        .map(Code::Spirv)
                        .map_err(|e| Error::invalid(e.message).at(shader.line + e.line))?,
                );
            }
        }
    }
    let has = |stage| script.shaders.iter().any(|shader| shader.stage == stage);
    if !has(Stage::Compute)
        && !script.has_tgsi()
        && (script.has_command("draw")
            || script.has_command("xfb draw")
            || script.shaders.is_empty())
    {
        for (stage, text) in [(Stage::Vertex, FIXED_VERTEX), (Stage::Fragment, FIXED_FRAGMENT)] {
            if !has(stage) {
                texts.insert(stage, vec![text.into()]);
            }
        }
    }
    let last_vertex_stage = texts.keys().copied().rfind(|&stage| stage < Stage::Fragment);
    let has_planes = script.has_command("clip plane")
        && !script.shaders.iter().any(|shader| shader.text.contains("gl_ClipDistance"));
    for (stage, texts) in texts {
        let mut options = SourceOptions::new(source::Language::Glsl, stage, path);
        (options.abi, options.source_lines) = (Abi::OpenGl, source_lines);
        options.virtual_files.clone_from(&script.included_files);
        options.include_dirs.clone_from(&script.include_dirs);
        let clips = (has_planes && Some(stage) == last_vertex_stage).then_some("WAVEC_CLIP_PLANES");
        options.defines =
            macros.iter().copied().chain(clips).map(|name| (name.into(), "1".into())).collect();
        controls.add_to(&mut options);
        let words =
            source::link_to_spirv(&Vec::from_iter(texts.iter().map(String::as_str)), &options);
        add(
            stage,
            words.map(Code::Spirv).map_err(|error| match error.diagnostics.first() {
                Some(first) if first.path == path => Error {
                    line: first.line,
                    ..Error::invalid(format!("{stage} shader: {}", first.message))
                },
                _ => Error::invalid(error.to_string()),
            })?,
        );
    }
    Ok(modules)
}

impl Program {
    pub fn link(
        script: &Script<'_>,
        path: &Path,
        options: &Options,
        controls: Controls,
    ) -> Result<Self> {
        let modules = translate(script, path, &[], options.source_lines, controls)?;
        let inputs: Vec<_> = modules.iter().map(Module::input).collect();
        let scopes = if script.has_tgsi() {
            // Only compiling shows whether TGSI is sound.
            Compiler::new().compile(&inputs, &PipelineState::default(), options)?;
            modules.iter().map(|module| tgsi::scope(script, module.stage)).collect::<Result<_>>()?
        } else {
            vec![Scope::new(None, Compiler::new().link(&inputs, options)?)]
        };
        Ok(Self {
            modules,
            macros: Vec::new(),
            source_lines: options.source_lines,
            attributes: scopes.iter().flat_map(|scope| scope.names.attributes.clone()).collect(),
            scopes,
            compiled: Vec::new(),
        })
    }

    pub fn has(&self, stage: Stage) -> bool {
        self.modules.iter().any(|module| module.stage == stage)
    }
}

impl Runner<'_> {
    /// The program's code for `state`, with the values of further specialisation constants.
    pub(super) fn pipeline(
        &mut self,
        state: PipelineState,
        constants: Vec<Specialization>,
    ) -> Result<Rc<wavec_driver::Pipeline>> {
        let program = self.program.as_mut().map_err(|error| error.clone())?;
        let macros = self.state.macros();
        if program.macros != macros {
            program.modules =
                translate(self.script, self.path, &macros, program.source_lines, self.controls)?;
            program.compiled.clear();
            program.macros = macros;
        }
        if let Some((.., known)) =
            program.compiled.iter().find(|c| c.0 == state && c.1 == constants)
        {
            return Ok(known.clone());
        }
        let mut inputs: Vec<_> = program.modules.iter().map(Module::input).collect();
        if !constants.is_empty() {
            inputs.iter_mut().for_each(|input| input.specializations = &constants);
        }
        let pipeline = Rc::new(self.driver.create_pipeline(&inputs, &state)?);
        program.compiled.push((state, constants, pipeline.clone()));
        Ok(pipeline)
    }
}
