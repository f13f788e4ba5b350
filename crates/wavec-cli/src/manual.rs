//! `wavec completions` and `wavec man`: what a package installs beside the command.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;
use clap_mangen::Man;

use crate::files;
use crate::{Command, output};

/// Print the completion script for a shell
#[derive(clap::Args)]
pub struct CompletionsArgs {
    #[arg(value_enum, ignore_case = true)]
    shell: clap_complete::Shell,
}

/// Print the manual page, or write one for each subcommand too
#[derive(clap::Args)]
pub struct ManArgs {
    /// Write wavec.1, wavec-compile.1 and so on here
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

pub fn completions(args: CompletionsArgs) -> Result<bool> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Command::command(), "wavec", &mut script);
    output::print(&String::from_utf8(script)?).map(|()| true)
}

pub fn man(args: ManArgs) -> Result<bool> {
    let mut command = Command::command().disable_help_subcommand(true);
    command.build();
    let page = |command: &clap::Command| -> Result<(String, String)> {
        let (manual, mut text) = (Man::new(command.clone()), Vec::new());
        manual.render(&mut text)?;
        Ok((manual.get_filename(), String::from_utf8(text)?))
    };
    let Some(folder) = args.output else { return output::print(&page(&command)?.1).map(|()| true) };
    for command in [&command].into_iter().chain(command.get_subcommands()) {
        let (name, text) = page(command)?;
        files::write_file(&folder.join(name), |path| fs::write(path, text))?;
    }
    Ok(true)
}
