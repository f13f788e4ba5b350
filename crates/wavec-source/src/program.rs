//! HLSL and Slang through their own compilers, which run as programs.

mod arguments;
mod copies;
mod log;
mod module;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fmt, fs, io};

use serde::{Deserialize, Serialize};

use crate::search::Closure;
use crate::{Language, SourceError, SourceOptions, Translation, share_bindings, wave_size};
use copies::Copies;
use module::Module;
#[cfg(feature = "glsl")]
pub(crate) use module::with_statics_and_wave_size;

#[cfg(target_os = "linux")]
const LIMITS: [(rlimit::Resource, u64); 3] =
    [(rlimit::Resource::CPU, 60), (rlimit::Resource::DATA, 4 << 30), (rlimit::Resource::CORE, 0)];

/// What turns a source text into SPIR-V.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FrontEnd {
    #[default]
    Glslang,
    Naga,
    Dxc,
    Slangc,
}

impl fmt::Display for FrontEnd {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Glslang => "glslang",
            Self::Naga => "naga",
            Self::Dxc => "dxc",
            Self::Slangc => "slangc",
        })
    }
}

/// `dxc` or `slangc`, for [`SourceOptions::program`].
///
/// On Linux a run gets 60 seconds of processor time and 4 GiB of memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Program {
    front_end: FrontEnd,
    pub path: PathBuf,
    /// More for its command line.
    pub arguments: Vec<OsString>,
}

impl Program {
    /// Microsoft's compiler, in a build that writes SPIR-V. It reads HLSL.
    pub fn dxc(path: impl Into<PathBuf>) -> Self {
        Self { front_end: FrontEnd::Dxc, path: path.into(), arguments: Vec::new() }
    }

    /// Slang's compiler. It reads Slang and most HLSL.
    pub fn slangc(path: impl Into<PathBuf>) -> Self {
        Self { front_end: FrontEnd::Slangc, ..Self::dxc(path) }
    }

    /// The program that `WAVEC_DXC` or `WAVEC_SLANGC` names, or else the one on the `PATH`. An empty
    /// variable means none.
    pub fn find(front_end: FrontEnd) -> Option<Self> {
        let new = match front_end {
            FrontEnd::Dxc => Self::dxc,
            FrontEnd::Slangc => Self::slangc,
            FrontEnd::Glslang | FrontEnd::Naga => return None,
        };
        let name = front_end.to_string();
        match env::var_os(format!("WAVEC_{}", name.to_uppercase())) {
            Some(path) => (!path.is_empty()).then(|| new(path.into())),
            None => which::which(name).ok().map(new),
        }
    }

    pub fn front_end(&self) -> FrontEnd {
        self.front_end
    }

    pub(crate) fn translate(
        &self,
        text: &str,
        options: &SourceOptions,
    ) -> Result<Translation, SourceError> {
        let sources = Closure::of(text, options);
        let failed = |cause: io::Error| {
            options.error(format!("cannot run {}: {cause}", self.path.display()))
        };
        let copies = Copies::write(&sources).map_err(failed)?;
        let [result, imports] = ["result", "imports"].map(|name| copies.folder().join(name));
        let run = |task: &[&Path]| {
            let mut command = Command::new(&self.path);
            arguments::add(&mut command, self, &sources, options)?;
            let output =
                run_within_limits(command.args(task).arg(copies.main())).map_err(failed)?;
            match output.status.success() {
                true => Ok(output.stdout),
                false => Err(log::explain(self.front_end, &output, &copies, options)),
            }
        };
        let is_dxc = self.front_end == FrontEnd::Dxc;
        // The other front ends refuse such a text, and so ask for 16-bit types. slangc would mix widths.
        if !is_dxc
            && options.language == Language::Hlsl
            && !options.has_16_bit_types
            && sources.mentions("16_t")
            && String::from_utf8_lossy(&run(&["-E".as_ref()])?).contains("16_t")
        {
            return Err(options.error("`float16_t` and its like need 16-bit types"));
        }
        if is_dxc {
            // HLSL 2021 refuses `&&`, `||` and `?:` on vectors, so such a text is older.
            run(&["-Fo".as_ref(), &result]).or_else(|error| {
                match error.mentions("short-circuit") {
                    true => run(&["-HV".as_ref(), "2018".as_ref(), "-Fo".as_ref(), &result]),
                    false => Err(error),
                }
            })?;
        } else {
            // In HLSL, slangc lets a loop's variable outlive the loop, as only the oldest HLSL does.
            let task: [&Path; 6] = [
                "-depfile".as_ref(),
                &imports,
                "-o".as_ref(),
                &result,
                "-lang".as_ref(),
                "slang".as_ref(),
            ];
            run(&task[..4]).or_else(|error| match error.mentions("ambiguous reference") {
                true => run(&task),
                false => Err(error),
            })?;
        }
        let module = fs::read(&result).ok().and_then(|bytes| Module::new(&bytes));
        let mut module =
            module.ok_or_else(|| options.error(format!("{} wrote no SPIR-V", self.front_end)))?;

        if !is_dxc {
            module.zero_statics(sources.files.iter().map(|file| &*file.text));
        }
        // Both pass over the attribute, which may come from a macro.
        let texts = sources.files.iter().map(|file| &file.text);
        let mut texts = texts.chain(options.defines.iter().map(|define| &define.1));
        if texts.any(|text| text.to_ascii_lowercase().contains("[wavesize")) {
            let code = match is_dxc {
                true => run(&["-P".as_ref(), "-Fi".as_ref(), &result])
                    .and_then(|_| fs::read(&result).map_err(failed))?,
                false => run(&["-E".as_ref()])?,
            };
            let lanes = wave_size::of_entry_point(&String::from_utf8_lossy(&code), options.entry());
            if let Some(lanes) = lanes.map_err(|cause| options.error(cause))? {
                module.require_wave_size(lanes);
            }
        }
        match options.source_lines {
            true => module.name_files(&copies, options),
            false => module.strip_lines(),
        }
        let mut includes = sources.on_disk();
        if options.language == Language::Slang {
            includes.extend(copies.others_in(&fs::read_to_string(imports).unwrap_or_default()));
        }
        let (words, resources) = module.finish(&sources, options);
        let mut translation = Translation { words, includes, front_end: self.front_end, resources };
        share_bindings([&mut translation]);
        Ok(translation)
    }
}

fn run_within_limits(command: &mut Command) -> io::Result<Output> {
    let child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    // Where a limit cannot be set, it is lower already, or the program has ended.
    #[cfg(target_os = "linux")]
    for (resource, most) in LIMITS {
        let _ = rlimit::prlimit(child.id() as i32, resource, Some((most, most)), None);
    }
    child.wait_with_output()
}
