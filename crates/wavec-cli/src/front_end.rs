//! Which compiler reads HLSL and Slang.

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::Deserialize;
use wavec::source::{FrontEnd, Language, Program, SourceError};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Choice {
    /// dxc if there is one; or else slangc, and glslang for what that refuses
    Auto,
    Dxc,
    Slangc,
    Glslang,
}

#[derive(clap::Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "HLSL and Slang")]
pub struct FrontEndArgs {
    /// The compiler of HLSL [default: auto]
    #[arg(long, value_enum, ignore_case = true, value_name = "NAME")]
    pub front_end: Option<Choice>,
    /// Microsoft's compiler [default: WAVEC_DXC, or dxc on the PATH]
    #[arg(long, value_name = "PROGRAM")]
    pub dxc: Option<PathBuf>,
    /// Slang's compiler [default: WAVEC_SLANGC, or slangc on the PATH]
    #[arg(long, value_name = "PROGRAM")]
    slangc: Option<PathBuf>,
    /// Give this argument to dxc or slangc
    #[arg(short = 'X', value_name = "ARGUMENT", allow_hyphen_values = true)]
    pub arguments: Vec<OsString>,
    /// `half` and `min16float` have 16 bits
    #[arg(long = "16bit-types")]
    pub has_16_bit_types: bool,
    /// Matrices in buffers lie by rows
    #[arg(long = "row-major")]
    pub is_row_major: bool,
}

impl FrontEndArgs {
    fn program(&self, front_end: FrontEnd) -> Option<Program> {
        static DXC: LazyLock<Option<Program>> = LazyLock::new(|| Program::find(FrontEnd::Dxc));
        static SLANGC: LazyLock<Option<Program>> =
            LazyLock::new(|| Program::find(FrontEnd::Slangc));
        let mut program = match front_end {
            FrontEnd::Dxc => self.dxc.as_ref().map(Program::dxc).or_else(|| DXC.clone()),
            _ => self.slangc.as_ref().map(Program::slangc).or_else(|| SLANGC.clone()),
        }?;
        program.arguments.clone_from(&self.arguments);
        Some(program)
    }

    pub fn slangc(&self) -> Option<Program> {
        self.program(FrontEnd::Slangc)
    }

    /// What to try for HLSL, in order. `None` is glslang.
    pub fn for_hlsl(&self) -> Result<Vec<Option<Program>>> {
        let required = |front_end| {
            let program = self.program(front_end).map(|program| vec![Some(program)]);
            program.with_context(|| {
                format!("there is no `{front_end}` on the PATH: name it with `--{front_end}`")
            })
        };
        match self.front_end.unwrap_or(Choice::Auto) {
            Choice::Dxc => required(FrontEnd::Dxc),
            Choice::Slangc => required(FrontEnd::Slangc),
            Choice::Glslang => Ok(vec![None]),
            Choice::Auto => Ok(match (self.program(FrontEnd::Dxc), self.slangc()) {
                (Some(dxc), _) => vec![Some(dxc)],
                (None, Some(slangc)) => vec![Some(slangc), None],
                (None, None) => vec![None],
            }),
        }
    }
}

/// Adds to an error of another front end that `dxc` would help, unless it would fail likewise.
pub fn advise(
    mut error: SourceError,
    language: Language,
    program: Option<&Program>,
) -> SourceError {
    let (front_end, first) = (program.map(Program::front_end), &error.diagnostics[0].message);
    // The names of HLSL's own variables and functions that are missing start with a capital.
    let is_own_name =
        first.split('\'').nth(1).is_some_and(|name| name.starts_with(char::is_lowercase));
    let is_misspelt = is_own_name
        && ["unknown variable", "undefined identifier"].iter().any(|it| first.contains(it));
    let faults =
        ["include", "#error", "there is no function", "cannot define", "cannot run", "not ASCII"];
    if language == Language::Hlsl
        && front_end != Some(FrontEnd::Dxc)
        && !is_misspelt
        && !faults.iter().any(|fault| first.contains(fault))
    {
        let others = if program.is_some() { "`dxc`" } else { "`dxc` or `slangc`" };
        let mut advice = error.diagnostics[0].clone();
        advice.line = None;
        advice.message = format!(
            "{} reads only a part of HLSL: if this text is valid, {others} on the PATH would help",
            front_end.unwrap_or_default()
        );
        error.diagnostics.push(advice);
    }
    error
}
