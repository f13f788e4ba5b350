//! libretro's `.slang` files: Vulkan's GLSL, in which `#pragma stage` gives each stage its lines.
//!
//! As in RetroArch, includes and pragmas are read before the preprocessor runs, whatever its conditions.

use crate::glslang::{self, LINE_NAMES};
use crate::includes::{Files, MAIN_FILE, clean};
use crate::search::Request;
use crate::text::{code_lines, directive};
use crate::{SourceError, SourceOptions, Translation};

/// They are for RetroArch, and their text need not be tokens of GLSL.
const PRAGMAS: [&str; 4] = ["parameter", "name", "format", "alias"];
/// RetroArch tells by these which uniforms it has.
const MACROS: &str = "#define _HAS_ORIGINALASPECT_UNIFORMS\n#define _HAS_FRAMETIME_UNIFORMS\n\
                      #define _HAS_SENSOR_UNIFORMS\n";

pub fn translate(original: &str, options: &SourceOptions) -> Result<Translation, SourceError> {
    let text = clean(original).map_err(|cause| options.error(cause))?;
    let mut stage =
        Stage { files: Files::new(options), text: String::new(), is_on: true, is_found: false };
    stage.add(&text, MAIN_FILE, 0)?;
    if !stage.is_found {
        return Err(options.error(format!("there is no `#pragma stage {}`", options.stage)));
    }
    glslang::translate_prepared(&stage.text, original, stage.files, Ok)
}

/// The text of one stage, as it is gathered.
struct Stage<'a> {
    files: Files<'a>,
    text: String,
    /// Whether the next line belongs to it.
    is_on: bool,
    is_found: bool,
}

impl Stage<'_> {
    fn add(&mut self, text: &str, file: &str, depth: usize) -> Result<(), SourceError> {
        for (number, (line, code)) in (1..).zip(text.lines().zip(code_lines(text))) {
            let pragma = |name| Some(directive(code, "pragma")?.strip_prefix(name)?.trim_start());
            let optional = pragma("include_optional");
            let request = optional.or(directive(code, "include")).and_then(Request::parse);
            let end_of_comment = &line[..line.len() - code.len()];
            let mut restates_line = false;
            if let Some(request) = request {
                self.text += end_of_comment;
                self.text.push('\n');
                match self.files.include(true, request.name, file, depth + 1) {
                    Some(included) => {
                        self.text += &format!("#line 1 \"{}\"\n", included.name);
                        self.add(&included.text, &included.name, depth + 1)?;
                    }
                    None => {
                        let cause = self.files.failure.take().unwrap_or_default();
                        if optional.is_none() || !cause.starts_with("cannot find") {
                            return Err(self.files.error((file, number), cause));
                        }
                    }
                }
                restates_line = true;
            } else if let Some(name) = pragma("stage") {
                self.is_on = name.starts_with(&self.files.options.stage.to_string());
                self.is_found |= self.is_on;
                self.text += end_of_comment;
            } else if PRAGMAS.into_iter().any(|name| pragma(name).is_some()) {
                self.text += end_of_comment;
            } else if self.is_on {
                self.text += line;
                let is_version = depth == 0 && directive(code, "version").is_some();
                if is_version {
                    self.text.extend(["\n", LINE_NAMES, MACROS]);
                }
                // The preprocessor may have skipped a `#line`.
                let ends_branch =
                    ["endif", "else", "elif"].iter().any(|it| directive(code, it).is_some());
                restates_line = is_version || ends_branch && !line.ends_with('\\');
            }
            self.text.push('\n');
            if restates_line {
                self.text += &format!("#line {} \"{file}\"\n", number + 1);
            }
        }
        Ok(())
    }
}
