//! `-D X={0,1}` and `--spec X={0,1}`: a pipeline for each combination of values.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::discover::Job;
use crate::load::ShaderArgs;
use crate::output::{note, one_line};

/// Of one pipeline.
pub const MOST_PERMUTATIONS: usize = 1 << 16;

/// The value that a permutation gives to a macro or a specialisation constant.
#[derive(Clone, Debug)]
pub struct Choice {
    pub is_macro: bool,
    pub name: String,
    pub value: String,
}

/// The values of `{a,b}`. Commas within brackets separate nothing, so `{{1,2}}` is one value.
pub fn values(text: &str) -> Option<Vec<&str>> {
    let mut depth = 0;
    let separates = |character| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        character == ',' && depth == 0
    };
    let (all, mut seen) = (text.strip_prefix('{')?.strip_suffix('}')?, HashSet::new());
    Some(all.split(separates).map(str::trim).filter(|&value| seen.insert(value)).collect())
}

/// `NAME[A=0,B=1]`, which may become the name of a folder.
pub fn name_with(name: &str, assignments: impl Iterator<Item = String>) -> String {
    match Vec::from_iter(assignments).join(",").replace(['/', '\\'], "_") {
        list if list.is_empty() => name.into(),
        list => format!("{name}[{list}]"),
    }
}

/// The last name changes fastest.
pub fn expand(job: Job, command_line: &ShaderArgs) -> Vec<Job> {
    let args = command_line.over(&job.own.settings.shaders);
    let macros = args.macros().map(|(name, value)| (true, name, value));
    let constants = args.constants.iter().map(|(name, value)| (false, &**name, &**value));
    let all = Vec::from_iter(macros.chain(constants));
    let is_last = |at: usize| all[at + 1..].iter().all(|it| (it.0, it.1) != (all[at].0, all[at].1));
    let axes = (0..all.len()).filter(|&at| is_last(at));
    let axes =
        Vec::from_iter(axes.filter_map(|at| Some((all[at].0, all[at].1, values(all[at].2)?))));
    if axes.is_empty() || !job.files.as_ref().is_ok_and(|files| !files.is_empty()) {
        return vec![job];
    }
    let count = axes.iter().fold(1usize, |count, axis| count.saturating_mul(axis.2.len()));
    if count > MOST_PERMUTATIONS {
        let cause = format!("there are more permutations than the limit of {MOST_PERMUTATIONS}");
        return vec![Job { files: Err(cause), ..job }];
    }
    let permutation = |index: usize| {
        let (mut job, mut step, mut shown) = (job.clone(), count, Vec::new());
        for (is_macro, name, values) in &axes {
            step /= values.len();
            let value = values[index / step % values.len()];
            shown.extend((values.len() > 1).then(|| format!("{name}={value}")));
            job.own.choices.push(Choice {
                is_macro: *is_macro,
                name: (*name).into(),
                value: value.into(),
            });
        }
        job.name = name_with(&job.name, shown.into_iter());
        job.named_directly &= count == 1;
        job
    };
    (0..count).map(permutation).collect()
}

/// A shell makes `-D X=0 X=1` of `-D X={0,1}`. This puts the values together again.
pub fn undo_brace_expansion(paths: &mut Vec<PathBuf>, args: &mut ShaderArgs) {
    let extend = |list: &mut String, value: &str| {
        let known = values(list).map_or(list.clone(), |known| known.join(","));
        *list = format!("{{{known},{value}}}");
    };
    paths.retain(|path| {
        let assignment = path.to_str().and_then(|text| text.split_once('='));
        let Some((name, value)) = assignment.filter(|_| !path.exists()) else { return true };
        let start = format!("{name}=");
        if let Some(define) = args.defines.iter_mut().rfind(|it| it.starts_with(&start)) {
            let mut list = define.split_off(start.len());
            extend(&mut list, value);
            *define += &list;
        } else if let Some(constant) = args.constants.iter_mut().rfind(|it| it.0 == name) {
            extend(&mut constant.1, value);
        } else {
            return true;
        }
        false
    });
    // `-DX=0 -DX=1` may come from `-DX={0,1}`, but it has a meaning of its own.
    let macros = Vec::from_iter(args.macros());
    let repeats = macros.windows(2).find(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1);
    if let Some(&[(name, _), _]) = repeats {
        note(&one_line(&format!(
            "note: the last value of {name} holds; for permutations, quote them: '-D{name}={{0,1}}'"
        )));
    }
}
