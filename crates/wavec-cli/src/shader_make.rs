//! ShaderMake's `.cfg` files, whose lines are like `blur.hlsl -T cs -E Blur -D WIDE={0,1}`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use wavec::Stage;

use crate::discover::{Job, Kind, Search, Settings, ShaderFile, name_below, stage_of};
use crate::input::read_text;
use crate::permutations::{MOST_PERMUTATIONS, name_with};

pub fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cfg"))
}

/// Many other programs have `.cfg` files.
pub fn is_config(path: &Path) -> bool {
    let lists_shader = |line: &str| {
        let mut words = line.split_whitespace();
        words.next().is_some_and(|source| ShaderFile::new(source.as_ref()).kind.is_some())
            && words.any(|word| word.starts_with("-T") || word.starts_with("--profile"))
    };
    has_extension(path)
        && path.is_file()
        && read_text(path).is_ok_and(|text| text.lines().any(lists_shader))
}

/// Their names are those of ShaderMake's output, with the macros of their line.
pub fn jobs(path: &Path, search: &Search<'_>) -> Vec<Job> {
    let text = match read_text(path) {
        Ok(text) => text,
        Err(error) => return vec![Job::failed(path, error)],
    };
    let (mut jobs, mut conditions) = (Vec::new(), Vec::<bool>::new());
    for (number, line) in (1..).zip(text.lines()) {
        let line = line.split("//").next().unwrap_or(line).trim();
        let outcome = match line.strip_prefix('#') {
            Some(directive) => follow(directive, &mut conditions, search),
            None if line.is_empty() || conditions.contains(&false) => Ok(()),
            None => permutations(line).and_then(|lines| {
                lines
                    .iter()
                    .try_for_each(|line| line_jobs(line, path, search).map(|own| jobs.extend(own)))
            }),
        };
        if let Err(error) = outcome {
            let failed = Job::failed(path, format!("line {number}: {error:#}"));
            jobs.push(Job { name: format!("{}:{number}", failed.name), ..failed });
        }
    }
    let mut uses = HashMap::<String, usize>::new();
    jobs.iter().for_each(|job| *uses.entry(job.name.clone()).or_default() += 1);
    for job in jobs.iter_mut().filter(|job| uses[&job.name] > 1) {
        let stages = job.files.iter().flatten().filter_map(|file| file.stage);
        job.name.extend(stages.flat_map(|stage| [".", stage.short_name()]));
    }
    if jobs.is_empty() { vec![Job::failed(path, "it lists no shader")] } else { jobs }
}

fn follow(directive: &str, conditions: &mut Vec<bool>, search: &Search<'_>) -> Result<()> {
    let is_defined = |name| search.args.macros().any(|known| known.0 == name);
    match directive.split_whitespace().collect::<Vec<_>>()[..] {
        ["ifdef", name] => conditions.push(is_defined(name)),
        ["if", value @ ("0" | "1")] => conditions.push(value == "1"),
        ["else"] => *conditions.last_mut().context("`#else` has no `#if`")? ^= true,
        ["endif"] => _ = conditions.pop().context("`#endif` has no `#if`")?,
        _ => bail!("ShaderMake has no `#{directive}`"),
    }
    Ok(())
}

/// Braces may stand anywhere in a line.
fn permutations(line: &str) -> Result<Vec<String>> {
    let (mut lines, mut rest) = (vec![String::new()], line);
    while let Some((before, after)) = rest.split_once('{') {
        let values;
        (values, rest) = after.split_once('}').context("a `}` is missing")?;
        ensure!(
            lines.len() * values.split(',').count() <= MOST_PERMUTATIONS,
            "there are more permutations than the limit of {MOST_PERMUTATIONS}"
        );
        let with_each =
            |start| values.split(',').map(move |value| format!("{start}{before}{}", value.trim()));
        lines = lines.iter().flat_map(with_each).collect();
    }
    Ok(lines.into_iter().map(|start| start + rest).collect())
}

fn line_jobs(line: &str, config: &Path, search: &Search<'_>) -> Result<Vec<Job>> {
    let words = shlex::split(&line.replace('\\', "/")).context("a quotation does not end")?;
    let mut words = words.iter().map(String::as_str);
    let root = config.parent().unwrap_or(config);
    let mut file = ShaderFile::new(&root.join(words.next().unwrap_or_default()));
    let mut settings =
        Settings { root: Some(root.into()), read: vec![config.into()], ..Settings::default() };
    let (mut profile, mut entry, mut suffix) = (None, "main", "");
    while let Some(word) = words.next() {
        let (option, attached) = match word.starts_with("--") {
            true => word.split_once('=').unwrap_or((word, "")),
            false => {
                word.split_at_checked(2).filter(|_| word.starts_with('-')).unwrap_or((word, "?"))
            }
        };
        let value = Some(attached).filter(|it| !it.is_empty()).or_else(|| words.next());
        let value = value.with_context(|| format!("`{option}` has no value"))?;
        match option {
            "-T" | "--profile" => profile = value.split('_').next(),
            "-E" | "--entryPoint" => entry = value,
            "-D" | "--define" => settings.shaders.defines.push(value.into()),
            "-s" | "--outputSuffix" => suffix = value,
            "-o" | "--output" | "-O" | "--optimization" | "-m" | "--shaderModel" => {}
            "--compilerOptionsDXIL" | "--compilerOptionsSPIRV" => {
                settings.shaders.hlsl.has_16_bit_types |= value.contains("-enable-16bit-types");
                settings.shaders.hlsl.is_row_major |= value.contains("-Zpr");
            }
            _ => bail!("ShaderMake has no option `{option}`"),
        }
    }
    file.kind = file.kind.or(Some(Kind::Hlsl));
    file.stage = match profile.context("there is no `-T`")? {
        "lib" => None,
        "ms" => Some(Stage::Mesh),
        "as" => Some(Stage::Task),
        other => Some(stage_of(other).with_context(|| format!("`{other}` is no profile"))?),
    };
    file.entry_point = file.stage.map(|_| entry.into());

    let mut name = name_below(root, &file.path.with_extension(""));
    name.extend(if entry == "main" { ["", ""] } else { ["_", entry] });
    let name =
        name_with(&(name + &suffix.replace('/', "_")), settings.shaders.defines.iter().cloned());
    let search = search.with(Arc::new(settings));
    let job = Job { named_directly: false, ..search.job(name, file.path.clone(), Ok(vec![file])) };
    Ok(search.split(job))
}
