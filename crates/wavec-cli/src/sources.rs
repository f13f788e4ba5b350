//! The text of the source files that a shader's code comes from.

use std::path::Path;

use wavec::{Shader, SourceFile, SourceLine};

use crate::discover::is_shader_name;
use crate::input::read_text;
use crate::load::Shaders;
use crate::output::one_line;

/// Besides those of shaders. A module from elsewhere must not draw any other file into a report.
const SOURCE_EXTENSIONS: [&str; 9] =
    ["slang", "hlsli", "glsli", "glslh", "fx", "fxh", "h", "inc", "rs"];

#[derive(serde::Serialize)]
pub struct Source {
    pub name: String,
    /// Empty if the text is neither in the module nor on the disk.
    pub lines: Vec<String>,
}

/// In the order of the shader's source map.
#[derive(serde::Serialize)]
pub struct Sources(pub Vec<Source>);

impl Sources {
    pub fn new(shader: &Shader, inputs: &Shaders) -> Self {
        let source = |file: &SourceFile| {
            let text = file.text.clone().or_else(|| from_disk(&file.name, inputs));
            let lines = text.iter().flat_map(|text| text.lines()).map(str::to_owned).collect();
            // The library is not told the names of TGSI's files.
            let mut modules = inputs.modules.iter().filter(|module| module.tgsi.is_some());
            let module = modules.find(|module| module.tgsi == file.text);
            let name = module.map_or(file.name.clone(), |module| module.path.display().to_string());
            Source { name, lines }
        };
        Self(shader.source_map.files.iter().map(source).collect())
    }

    /// `FILE:LINE`, safe for a comment.
    pub fn place(&self, at: SourceLine) -> String {
        format!("{}:{}", one_line(&self.0[at.file].name), at.line)
    }

    /// The line's text, safe for a comment.
    pub fn text(&self, at: SourceLine) -> Option<String> {
        let text = self.0[at.file].lines.get(at.line as usize - 1)?;
        Some(one_line(&text.trim().replace('\t', " ")))
    }

    /// Both of the above.
    pub fn quote(&self, at: SourceLine) -> String {
        match self.text(at) {
            Some(text) => format!("{}: {text}", self.place(at)),
            None => self.place(at),
        }
    }
}

/// Looks from the working folder, and then beside each module.
fn from_disk(name: &str, inputs: &Shaders) -> Option<String> {
    let name = Path::new(name);
    let extension = name.extension()?;
    let is_source = SOURCE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known));
    let folders = inputs.modules.iter().filter_map(|module| module.path.parent());
    let beside = folders.flat_map(|folder| {
        [Some(folder.join(name)), name.file_name().map(|file| folder.join(file))]
    });
    let path = [name.to_owned()].into_iter().chain(beside.flatten()).find(|path| path.is_file())?;
    (is_source || is_shader_name(name)).then(|| read_text(&path).ok())?
}
