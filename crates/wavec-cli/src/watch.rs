//! Waits for files to change. It asks for their times, which also works on shared and remote disks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{fs, thread};

use walkdir::WalkDir;

const LEAST_PAUSE: Duration = Duration::from_millis(100);
/// A large tree is looked at less often, so that waiting takes about a twentieth of a core.
const PAUSE_PER_SCAN: u32 = 20;

type Stamps = BTreeMap<PathBuf, (SystemTime, u64)>;

pub struct Watcher {
    /// With the depth that each is followed to.
    roots: BTreeSet<(PathBuf, usize)>,
    stamps: Stamps,
    scanned: SystemTime,
}

/// The form in which [`Watcher::wait`] names a file.
pub fn identity(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.into())
}

fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    let metadata = fs::metadata(path).ok().filter(fs::Metadata::is_file)?;
    Some((metadata.modified().ok()?, metadata.len()))
}

impl Watcher {
    /// Watches each folder with all that is below it, and each file with its neighbours.
    pub fn new<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Self {
        let root = |path: &PathBuf| match identity(path) {
            folder if folder.is_dir() => (folder, usize::MAX),
            file => (file.with_file_name(""), 1),
        };
        let mut watcher = Self {
            roots: paths.map(root).collect(),
            stamps: Stamps::new(),
            scanned: SystemTime::now(),
        };
        watcher.stamps = watcher.scan();
        watcher
    }

    /// Also watches a file that has just been read.
    pub fn add(&mut self, file: &Path) {
        if self.stamps.contains_key(file) || !self.roots.insert((file.into(), 0)) {
            return;
        }
        // One that was saved meanwhile has changed.
        let is_old =
            |stamp: &(SystemTime, u64)| !(self.scanned..SystemTime::now()).contains(&stamp.0);
        self.stamps.extend(stamp(file).filter(is_old).map(|stamp| (file.into(), stamp)));
    }

    fn scan(&self) -> Stamps {
        let is_shown = |entry: &walkdir::DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let entries = self.roots.iter().flat_map(|(root, depth)| {
            WalkDir::new(root)
                .max_depth(*depth)
                .follow_links(true)
                .into_iter()
                .filter_entry(is_shown)
        });
        let paths = entries.flatten().map(walkdir::DirEntry::into_path);
        paths.filter_map(|path| stamp(&path).map(|stamp| (path, stamp))).collect()
    }

    /// The files that were changed, made or removed. An editor saves in several steps, so this
    /// waits a moment for the last.
    pub fn wait(&mut self) -> BTreeSet<PathBuf> {
        loop {
            let start = Instant::now();
            let is_same = self.scan() == self.stamps;
            thread::sleep(if is_same {
                LEAST_PAUSE.max(start.elapsed() * PAUSE_PER_SCAN)
            } else {
                LEAST_PAUSE / 2
            });
            if !is_same {
                break;
            }
        }
        self.scanned = SystemTime::now();
        let new = self.scan();
        let old = std::mem::replace(&mut self.stamps, new);
        let all = old.keys().chain(self.stamps.keys());
        all.filter(|&path| old.get(path) != self.stamps.get(path)).cloned().collect()
    }
}
