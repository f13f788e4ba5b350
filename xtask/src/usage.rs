//! The time, memory and stack that work takes, as Linux reports them.

use std::{fs, thread};

use anyhow::{Context, Result, anyhow};

/// The stack that the compiler promises to fit.
pub const SMALL_STACK_BYTES: usize = 1 << 20;

pub fn on_small_stack<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T> {
    thread::scope(|scope| {
        let thread = thread::Builder::new().stack_size(SMALL_STACK_BYTES);
        thread.spawn_scoped(scope, work)?.join().map_err(|_| anyhow!("the work panicked"))
    })
}

/// The processor time of this thread, which a busy machine does not lengthen.
pub fn thread_seconds() -> Result<f64> {
    let text = fs::read_to_string("/proc/thread-self/schedstat").context("this needs Linux")?;
    Ok(text.split(' ').next().unwrap_or_default().parse::<f64>()? / 1e9)
}

pub fn resident_bytes() -> Result<u64> {
    status_bytes("VmRSS:")
}

pub fn peak_bytes() -> Result<u64> {
    status_bytes("VmHWM:")
}

fn status_bytes(key: &str) -> Result<u64> {
    let status = fs::read_to_string("/proc/self/status").context("this needs Linux")?;
    let line = status.lines().find_map(|line| line.strip_prefix(key));
    let kib = line.and_then(|line| line.split_whitespace().next());
    Ok(kib.with_context(|| format!("the status has no {key}"))?.parse::<u64>()? << 10)
}
