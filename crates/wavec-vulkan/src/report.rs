//! What the driver tells its user: messages on standard error, and the journal of pipelines.

use std::env;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;

use wavec_driver::journal::{self, Event, Journal};

static JOURNAL: LazyLock<Option<Journal>> = LazyLock::new(|| {
    let path = env::var_os(journal::VARIABLE)?;
    Journal::open(path.as_ref())
        .inspect_err(|cause| error(format_args!("cannot open the journal: {cause}")))
        .ok()
});

/// Names and source lines are the application's text, and must not steer a terminal.
pub fn error(message: impl Display) {
    let shown = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    let line: String = message.to_string().chars().map(shown).collect();
    let _ = writeln!(io::stderr(), "wavec: {line}");
}

/// `event` is called only if someone keeps a journal.
pub fn record(event: impl FnOnce() -> Event) {
    if let Some(Err(cause)) = JOURNAL.as_ref().map(|journal| journal.write(event())) {
        error(format_args!("cannot write the journal: {cause}"));
    }
}
