//! A listing with its source lines, for `compile --source`.

use wavec::{Pipeline, Shader, SourceLine};
use wavec_analysis::{Analysis, Holder, Occupancy, Peak, call_sites};

use crate::output::one_line;
use crate::sources::Sources;

/// The rows of each list in a summary.
const HOLDERS_SHOWN: usize = 5;
const CALL_SITES_SHOWN: usize = 3;

/// The names in the `.file` directives of one output, where a number must keep its meaning.
#[derive(Default)]
pub struct FileNumbers(Vec<String>);

impl FileNumbers {
    /// The name's number; a new one gets its directive in `text`.
    fn number(&mut self, name: &str, text: &mut String) -> usize {
        1 + self.0.iter().position(|known| known == name).unwrap_or_else(|| {
            self.0.push(name.into());
            *text += &format!("\t.file {} \"{}\"\n", self.0.len(), quoted(name));
            self.0.len() - 1
        })
    }
}

/// As an assembler reads a string.
fn quoted(name: &str) -> String {
    let escaped = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_control() => c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect(),
        _ => c.into(),
    };
    name.chars().map(escaped).collect()
}

/// The occupancy, the peak of live VGPRs, and whose values make that, are spilled or lie in scratch.
pub fn summary(
    shader: &Shader,
    analysis: &Analysis,
    peak: &Peak,
    occupancy: &Occupancy,
    sources: &Sources,
) -> Vec<String> {
    let (map, at) = (&shader.source_map, &analysis.code[peak.at]);
    let place = at.line.map_or(format!("offset {:#x}", at.offset), |line| sources.place(line));
    let calls = |call: Option<usize>| {
        let sites =
            Vec::from_iter(map.chain(call).filter_map(|call| Some(sources.place(call.line?))));
        if sites.is_empty() { String::new() } else { format!(" (via {})", sites.join(" < ")) }
    };
    // A variable with its declaration, and below it where the value is computed.
    let rows = |amount: usize, variable: Option<usize>, line: Option<SourceLine>, call| {
        let from = line.map(|line| format!("from {}{}", sources.quote(line), calls(call)));
        let Some(it) = variable.map(|index| &map.variables[index]) else {
            return Vec::from_iter(from.map(|from| format!("{amount:5} {from}")));
        };
        let quote = it.line.map(|line| format!(", {}", sources.quote(line))).unwrap_or_default();
        let first = format!("{amount:5} in `{}`{quote}{}", one_line(&it.name), calls(it.call));
        [first]
            .into_iter()
            .chain(from.filter(|_| line != it.line).map(|from| format!("      {from}")))
            .collect()
    };
    let list = |holders: &[Holder]| {
        let all = holders.iter().map(|it| rows(it.registers.len(), it.variable, it.line, it.call));
        Vec::from_iter(all.filter(|rows| !rows.is_empty()).take(HOLDERS_SHOWN).flatten())
    };
    let Occupancy { waves, most_waves, .. } = occupancy;
    let mut lines = vec![
        format!("{waves} of {most_waves} waves per SIMD; {}", occupancy.advice()),
        format!("live VGPRs peak at {} in {place}{}", peak.count, calls(at.origin.call)),
    ];
    lines.extend(list(&peak.holders));
    let sites = call_sites(map, &peak.holders).into_iter().filter_map(|site| {
        let call = &map.calls[site.call];
        Some(format!(
            "{:5} in {}() at {}",
            site.registers,
            one_line(&call.function),
            sources.quote(call.line?)
        ))
    });
    let mut arrays = map.scratch_arrays.clone();
    arrays.sort_by_key(|array| std::cmp::Reverse(array.0));
    let arrays =
        arrays.into_iter().map(|(bytes, it)| rows(bytes as usize, it.variable, it.line, it.call));
    for (title, rows) in [
        ("of those, computed within calls", sites.take(CALL_SITES_SHOWN).collect()),
        (
            "arrays in scratch, in bytes for each lane",
            arrays.take(HOLDERS_SHOWN).flatten().collect(),
        ),
        ("spilled VGPRs", list(&analysis.spills(&analysis.vgprs))),
        ("spilled SGPRs", list(&analysis.spills(&analysis.sgprs))),
    ] {
        lines.extend((!Vec::is_empty(&rows)).then(|| format!("{title}:")));
        lines.extend(rows);
    }
    lines
}

/// It assembles to the same code as [`Shader::listing`].
pub fn listing(
    pipeline: &Pipeline,
    shader: &Shader,
    sources: &Sources,
    files: &mut FileNumbers,
) -> String {
    let analysis = Analysis::new(pipeline.gpu, shader);
    let (peak, occupancy) =
        (analysis.peak(&analysis.vgprs), Occupancy::new(pipeline, shader, &analysis));
    let summary = summary(shader, &analysis, &peak, &occupancy, sources);
    let mut text: String = summary.iter().map(|line| format!("; {line}\n")).collect();
    let numbers: Vec<_> =
        sources.0.iter().map(|file| files.number(&file.name, &mut text)).collect();
    if numbers.is_empty() {
        text += "; no source lines: they need debug information in the input, and the native back end\n";
    }
    let code_words = shader.statistics.code_bytes as usize / 4;
    let mut in_force = None;
    for line in wavec_isa::disassemble(analysis.target, &shader.code, code_words) {
        if let Some(label) = line.label {
            text += &format!("{label}:\n");
        }
        let source = shader.source_map.line_at(4 * line.words.start as u32);
        if line.inst.is_some() && in_force.replace(source) != Some(source) {
            text += &match (source, numbers.first()) {
                (Some(at), _) => {
                    format!("; {}\n\t.loc {} {} 0\n", sources.quote(at), numbers[at.file], at.line)
                }
                (None, Some(file)) => format!("\t.loc {file} 0 0\n"),
                (None, None) => String::new(),
            };
        }
        text.extend(["\t", &line.text, "\n"]);
    }
    text
}
