//! Translation in processes of its own.
//!
//! A worker reads requests from its standard input and answers on its standard output, in
//! MessagePack. It watches its own processor time, so that a busy machine refuses no more than an
//! idle one.

use std::io::{self, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{env, thread};

use cpu_time::ProcessTime;
use serde::{Deserialize, Serialize};

use crate::{SourceError, SourceOptions, Translation, portable};

/// It makes a process a worker. Its value is the version whose messages are spoken.
const MARK: &str = "WAVEC_TRANSLATION_WORKER";
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// For each text, and again for each whole MiB of it.
const TIME_LIMIT: Duration = Duration::from_secs(4);
const MEMORY_LIMIT_MIB: u64 = 1024;
const WATCH_INTERVAL: Duration = Duration::from_millis(100);
/// glslang fills 75 MB with its built-in symbols before it reads a first text. With these, glibc
/// takes that from the kernel in huge pages, and not one small page at a time.
const MALLOC_SETTINGS: &str = "glibc.malloc.arena_max=1:glibc.malloc.hugetlb=1";

/// Processes that translate text, so that a text which hangs, aborts or exhausts glslang or naga
/// costs one error. They start when needed, one for each thread that asks at once, and are reused.
/// Clones share them.
///
/// A text gets 4 seconds of processor time, 4 more for each MiB, and on Unix 1 GiB of memory.
///
/// ```no_run
/// use wavec_source::{Language, SourceOptions, Stage, Workers, to_spirv};
///
/// Workers::serve_if_asked(); // first in `main`
/// let mut options = SourceOptions::new(Language::Glsl, Stage::Compute, "a.comp");
/// options.workers = Some(Workers::new(std::env::current_exe()?));
/// let words = to_spirv("#version 450\nvoid main() {}", &options)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Workers {
    program: PathBuf,
    idle: Arc<Mutex<Vec<Worker>>>,
}

#[derive(Serialize, Deserialize)]
struct Request {
    /// What relative paths start from.
    #[serde(with = "portable")]
    folder: PathBuf,
    texts: Vec<String>,
    options: SourceOptions,
}

type Answer = Result<Translation, SourceError>;

impl Workers {
    /// `program` is the `wavec` command, or any program that calls [`Self::serve_if_asked`].
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), idle: Arc::default() }
    }

    /// If this process was started as a worker, works until its parent has done, and exits.
    pub fn serve_if_asked() {
        match env::var_os(MARK) {
            None => return,
            Some(version) if version == VERSION => serve(),
            Some(_) => eprintln!("the worker is of another version, {VERSION}"),
        }
        process::exit(0);
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn translate(&self, texts: &[&str], options: &SourceOptions) -> Answer {
        let refusal = |cause| Err(options.error(cause));
        let kept = self.idle().pop();
        let mut worker = match kept.map_or_else(|| Worker::start(&self.program), Ok) {
            Ok(worker) => worker,
            Err(cause) => {
                return refusal(format!("cannot start {}: {cause}", self.program.display()));
            }
        };
        let request = Request {
            folder: env::current_dir().unwrap_or_default(),
            texts: texts.iter().map(|&text| text.into()).collect(),
            options: options.clone(),
        };
        let Some(answer) = worker.ask(&request) else { return refusal(worker.cause_of_death()) };
        self.idle().push(worker);
        answer
    }
}

#[derive(Debug)]
struct Worker {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Worker {
    fn start(program: &Path) -> io::Result<Self> {
        let mut command = Command::new(program);
        command
            .env(MARK, VERSION)
            .env("RUST_BACKTRACE", "0")
            .env("GLIBC_TUNABLES", MALLOC_SETTINGS);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn()?;
        let answers = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        Ok(Self { child, answers: BufReader::new(answers) })
    }

    fn ask(&mut self, request: &Request) -> Option<Answer> {
        self.child.stdin.as_mut()?.write_all(&rmp_serde::to_vec(request).ok()?).ok()?;
        rmp_serde::from_read(&mut self.answers).ok()
    }

    fn cause_of_death(mut self) -> String {
        let _ = self.child.kill();
        let mut last_words = Vec::new();
        let _ = self.child.stderr.as_mut().map(|pipe| pipe.read_to_end(&mut last_words));
        let last_words = String::from_utf8_lossy(&last_words);
        let has = |words| last_words.contains(words);
        if has("bad_alloc") || has("memory allocation of") {
            format!("translating it takes more than the limit of {MEMORY_LIMIT_MIB} MiB of memory")
        } else if has("overflow") {
            "the code is nested too deeply".into()
        } else if has("the limit of") {
            last_words.trim().into()
        } else {
            let status = self.child.wait().map(|status| status.to_string()).unwrap_or_default();
            // An assertion comes after the place in glslang's own source.
            let line = last_words.lines().last().unwrap_or(&status);
            let cause = line.find("Assertion").map_or(line, |at| &line[at..]);
            format!("the translator crashed on this text ({cause})")
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn serve() {
    // Where a limit cannot be lowered to this, it is lower already.
    #[cfg(unix)]
    for (resource, bytes) in
        [(rlimit::Resource::DATA, MEMORY_LIMIT_MIB << 20), (rlimit::Resource::CORE, 0)]
    {
        let _ = resource.set(bytes, bytes);
    }
    // A panic becomes the answer.
    std::panic::set_hook(Box::new(|_| {}));
    let mut requests = io::stdin().lock();
    while let Ok(request) = rmp_serde::from_read::<_, Request>(&mut requests) {
        let _ = env::set_current_dir(&request.folder);
        let texts = Vec::from_iter(request.texts.iter().map(String::as_str));
        let mib = request.texts.iter().map(String::len).sum::<usize>() >> 20;
        let answer = within(TIME_LIMIT * (1 + mib as u32), || {
            crate::translate_stage(&texts, &request.options)
        });
        let mut answers = io::stdout().lock();
        let bytes = rmp_serde::to_vec(&answer).unwrap_or_default();
        if answers.write_all(&bytes).and_then(|()| answers.flush()).is_err() {
            return;
        }
    }
}

/// Ends the process if `work` takes more processor time than `limit`.
fn within<T>(limit: Duration, work: impl FnOnce() -> T) -> T {
    let (start, (_running, ended)) = (ProcessTime::now(), mpsc::channel::<()>());
    thread::spawn(move || {
        while ended.recv_timeout(WATCH_INTERVAL) == Err(RecvTimeoutError::Timeout) {
            if start.elapsed() > limit {
                eprintln!(
                    "translating it takes more than the limit of {} seconds",
                    limit.as_secs()
                );
                process::abort();
            }
        }
    });
    work()
}
