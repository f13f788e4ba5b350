//! Works through many inputs on several threads, with the results in the order of the inputs.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, PoisonError, mpsc};
use std::thread;

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// glslang and the compiler's walks recurse as deep as a shader nests.
const STACK_BYTES: usize = 256 << 20;
/// With a worker on each core, the thread that takes the results seldom runs.
const RESULTS_AHEAD: usize = 16;
/// While one item takes long, the results of those after it wait in memory.
const MOST_WAITING: usize = 2048;
/// A shorter batch shows no progress.
const LONG_BATCH: usize = 8;

/// Calls `work` for each item, with a `State` for each thread, and `finish` on this thread for each
/// result. A panic in `work` becomes that item's error. An error from `finish` ends the batch.
pub fn for_each<Item: Sync, State: Default, Output: Send>(
    items: &[Item],
    threads: Option<NonZeroUsize>,
    work: impl Fn(&mut State, &Item) -> Result<Output> + Sync,
    mut finish: impl FnMut(&Item, Result<Output>) -> Result<()>,
) -> Result<()> {
    let threads = threads.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
    let (next, window) = (AtomicUsize::new(0), Window::default());
    let worker = |results: mpsc::SyncSender<_>| {
        let mut state = State::default();
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { return };
            window.wait_for(index);
            let result = catch_unwind(AssertUnwindSafe(|| work(&mut state, item)));
            let result = result.unwrap_or_else(|panic| {
                state = State::default();
                let text = panic.downcast_ref::<String>().map(String::as_str);
                let text = text.or(panic.downcast_ref::<&str>().copied());
                Err(anyhow!("internal error: {}", text.unwrap_or("a panic")))
            });
            if results.send((index, result)).is_err() {
                return;
            }
        }
    };

    thread::scope(|scope| {
        let _opener = OpenAtEnd(&window);
        let threads = threads.min(items.len());
        let (sender, receiver) = mpsc::sync_channel(RESULTS_AHEAD * threads);
        for _ in 0..threads {
            let sender = sender.clone();
            thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, || worker(sender))?;
        }
        drop(sender);

        let (mut early, mut due, progress) = (BTreeMap::new(), 0, progress(items.len())?);
        for (index, result) in receiver {
            progress.inc(1);
            early.insert(index, result);
            while let Some(result) = early.remove(&due) {
                progress.suspend(|| finish(&items[due], result))?;
                due += 1;
            }
            window.start_at(due);
        }
        Ok(())
    })
}

/// The items that may be started.
#[derive(Default)]
struct Window {
    start: Mutex<usize>,
    moved: Condvar,
}

impl Window {
    fn start_at(&self, index: usize) {
        *self.start.lock().unwrap_or_else(PoisonError::into_inner) = index;
        self.moved.notify_all();
    }

    fn wait_for(&self, index: usize) {
        let start = self.start.lock().unwrap_or_else(PoisonError::into_inner);
        drop(self.moved.wait_while(start, |start| index.saturating_sub(*start) >= MOST_WAITING));
    }
}

/// Lets the workers end, however the batch does.
struct OpenAtEnd<'a>(&'a Window);

impl Drop for OpenAtEnd<'_> {
    fn drop(&mut self) {
        self.0.start_at(usize::MAX);
    }
}

/// A bar on standard error, if that is a terminal.
fn progress(items: usize) -> Result<ProgressBar> {
    if items < LONG_BATCH {
        return Ok(ProgressBar::hidden());
    }
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left")?;
    Ok(ProgressBar::new(items as u64).with_style(style).with_finish(ProgressFinish::AndClear))
}
