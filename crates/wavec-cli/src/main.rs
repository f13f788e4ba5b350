//! The `wavec` command.

fn main() -> std::process::ExitCode {
    wavec_cli::main()
}
