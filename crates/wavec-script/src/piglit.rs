//! Runs piglit's `.shader_test` scripts: a small OpenGL on top of the driver.
//!
//! Row 0 of every image is its bottom row, as in a framebuffer object. Commands run as they are
//! read, and words after a command's last operand are ignored, as `shader_runner` has it.

mod buffers;
mod draw;
mod fixed;
mod framebuffer;
mod line;
mod probe;
mod program;
mod script;
mod textures;
mod tgsi;
mod uniforms;
mod vertices;

use std::path::Path;

use wavec::Abi;
use wavec_driver::Driver;

use crate::{Controls, Error, Options, Report, Result};
use line::Line;
use script::Script;

/// The commands that need no work here. Results are in memory after every command, and the others
/// ask only about the API's own bookkeeping.
const WITHOUT_EFFECT: [&str; 8] = [
    "memory barrier",
    "blend barrier",
    "fbfetch barrier",
    "hint",
    "program binary save restore",
    "active uniform",
    "active shader program",
    "verify",
];

struct Runner<'a> {
    script: &'a Script<'a>,
    path: &'a Path,
    controls: Controls<'a>,
    driver: Driver,
    /// Or why the shaders do not link.
    program: Result<program::Program>,
    buffers: buffers::Buffers,
    textures: textures::Textures,
    targets: framebuffer::Targets,
    state: fixed::State,
    vertices: vertices::Vertices,
    block: uniforms::BlockCursor,
    tolerance: [f32; 4],
    display_list: Vec<Line<'a>>,
    /// While the display list is being made: whether its commands also run.
    recording: Option<bool>,
}

pub(crate) fn run(
    text: &str,
    path: &Path,
    options: &Options,
    controls: Controls,
) -> Result<Report> {
    let text = crate::script::script_text(text)?;
    let script = Script::parse(&text)?;
    let mut options = options.clone();
    options.abi = Abi::OpenGl;
    let mut driver = controls.driver(&options);
    let mut runner = Runner {
        script: &script,
        path,
        controls,
        program: program::Program::link(&script, path, &options, controls),
        buffers: Default::default(),
        textures: Default::default(),
        targets: framebuffer::Targets::new(&mut driver, &script)?,
        state: fixed::State::new(&script),
        vertices: vertices::Vertices::parse(&script.vertex_data)?,
        block: Default::default(),
        tolerance: [0.01; 4],
        display_list: Vec::new(),
        recording: None,
        driver,
    };
    let outcome = runner.commands();
    let (buffers, image) = (runner.buffers.contents(&runner.driver)?, Some(runner.picture()?));
    Ok(Report { buffers, image, ..Report::of(runner.driver, outcome) })
}

impl<'a> Runner<'a> {
    fn commands(&mut self) -> Result<()> {
        if !self.script.has_command("link error") {
            self.program()?;
        }
        for &line in &self.script.commands {
            self.listed_command(line).map_err(|error| error.at(line.number))?;
        }
        Ok(())
    }

    fn program(&mut self) -> Result<&mut program::Program> {
        self.program.as_mut().map_err(|error| error.clone())
    }

    /// Runs a command, or adds it to the display list.
    fn listed_command(&mut self, mut line: Line<'a>) -> Result<()> {
        if line.accept("newlist") {
            self.recording =
                Some(line.choice(&[("GL_COMPILE", false), ("GL_COMPILE_AND_EXECUTE", true)])?);
            self.display_list.clear();
        } else if line.accept("endlist") {
            self.recording = None;
        } else if line.accept("deletelist") {
            self.display_list.clear();
        } else if line.accept("calllist") {
            self.display_list.clone().into_iter().try_for_each(|line| self.command(line))?;
        } else {
            let recording = self.recording.filter(|_| !probe::is_probe(line));
            self.display_list.extend(recording.map(|_| line));
            if recording != Some(false) {
                self.command(line)?;
            }
        }
        Ok(())
    }

    fn command(&mut self, mut line: Line<'a>) -> Result<()> {
        if WITHOUT_EFFECT.iter().any(|words| line.accept(words)) {
            return Ok(());
        }
        if probe::is_probe(line) {
            return self.probe(line);
        }
        let whole = line;
        match line.word("a command")? {
            "link" => {
                match (line.choice(&[("success", true), ("error", false)])?, self.program()) {
                    (true, linked) => linked.map(drop),
                    (false, Ok(_)) => Err(Error::failed("the shaders link, but should not")),
                    (false, Err(_)) => Ok(()),
                }
            }
            "uniform" => self.set_uniform(line),
            "block" | "ubo" => self.block.command(line),
            "vertex" | "color" | "texcoord" => self.set_current_attribute(whole),
            "atomic" | "ssbo" => self.buffer_command(whole),
            "xfb" if line.accept("draw") => self.draw(line, true),
            "xfb" => self.buffer_command(whole),
            "draw" => self.draw(line, false),
            "compute" => self.dispatch(line),
            "texture" => self.create_texture(line),
            "texparameter" => self.textures.set_parameter(line),
            "image" | "resident" => self.textures.bind(whole),
            "clear" => self.clear(line),
            "fb" => self.bind_framebuffer(line),
            "blit" => self.blit(line),
            "tolerance" => {
                line.some_floats(&mut self.tolerance);
                Ok(())
            }
            _ => self.set_state(whole),
        }
    }
}
