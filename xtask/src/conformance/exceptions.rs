//! The list of scripts that do not pass. `tests/exceptions.txt` describes its form.

use std::path::Path;

use anyhow::{Context, Result};
use wavec::{Backend, Gpu, Options};
use wavec_script::Status;

pub struct Exception<'a> {
    script: &'a Path,
    /// All must hold.
    conditions: Vec<&'a str>,
    status: &'a str,
    message_part: &'a str,
}

impl Exception<'_> {
    pub fn foresees(&self, status: Status, message: &str) -> bool {
        status.name() == self.status && message.contains(self.message_part)
    }
}

pub struct Exceptions<'a>(Vec<Exception<'a>>);

impl<'a> Exceptions<'a> {
    pub fn parse(text: &'a str) -> Result<Self> {
        let (mut exceptions, mut heading) = (Vec::new(), None);
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            let mut words = line.split_whitespace();
            if let Some(rest) = line.strip_prefix('[') {
                heading = rest.split_once("] ");
            } else if let Some(script) = words.next() {
                let (status, message_part) = heading
                    .with_context(|| format!("{script} is under no `[status] message` line"))?;
                let (script, conditions) = (Path::new(script), words.collect());
                exceptions.push(Exception { script, conditions, status, message_part });
            }
        }
        Ok(Self(exceptions))
    }

    pub fn find(&self, script: &Path, options: &Options) -> Option<&Exception<'a>> {
        let (gpu, lanes) = (options.gpu, options.wave_size?);
        let script = std::path::absolute(script).ok()?;
        let holds =
            |condition: &&str| match condition.strip_prefix("before-").map(str::parse::<Gpu>) {
                Some(later) => later.is_ok_and(|later| gpu.generation() < later.generation()),
                None if *condition == "llvm" => options.backend != Backend::Native,
                None => *condition == gpu.name() || *condition == format!("wave{lanes}"),
            };
        self.0.iter().find(|e| script.ends_with(e.script) && e.conditions.iter().all(holds))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exception_covers_only_its_script_conditions_and_result() {
        let list =
            Exceptions::parse("# why\n[fail] at byte 4\ncompute/a.amber wave32 before-gfx1100\n")
                .unwrap();
        let find_on = |gpu, path, lanes| {
            let mut options = Options::new(gpu);
            options.wave_size = Some(lanes);
            list.find(Path::new(path), &options)
        };
        let find = |path, lanes| find_on(Gpu::Gfx1030, path, lanes);
        assert!(find("suite/compute/a.amber", 64).is_none());
        assert!(find("suite/graphics/a.amber", 32).is_none());
        assert!(find_on(Gpu::Gfx1100, "compute/a.amber", 32).is_none());
        let exception = find("suite/compute/a.amber", 32).unwrap();
        assert!(exception.foresees(Status::Fail, "line 3: `b` at byte 4: wrong"));
        assert!(!exception.foresees(Status::Fail, "line 3: `b` at byte 8: wrong"));
        assert!(!exception.foresees(Status::Error, "at byte 4"));
    }
}
