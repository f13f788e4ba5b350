//! A listing with its source lines, for `compile --source`.

use wavec::{Pipeline, Shader};
use wavec_analysis::{Analysis, Occupancy};

use crate::sources::Sources;

/// The lines that are named as making a peak.
const HOLDERS_SHOWN: usize = 3;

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

/// The occupancy, the peak of live VGPRs and the lines whose values make it.
pub fn summary(analysis: &Analysis, occupancy: &Occupancy, sources: &Sources) -> Vec<String> {
    let peak = analysis.peak(&analysis.vgprs);
    let at = &analysis.code[peak.at];
    let place = at.line.map_or(format!("offset {:#x}", at.offset), |line| sources.place(line));
    let Occupancy { waves, most_waves, .. } = occupancy;
    let mut lines = vec![
        format!("{waves} of {most_waves} waves per SIMD; {}", occupancy.advice()),
        format!("live VGPRs peak at {} in {place}", peak.count),
    ];
    let holders = peak.holders.iter().filter_map(|holder| {
        Some(format!("{:5} from {}", holder.registers.len(), sources.quote(holder.line?)))
    });
    lines.extend(holders.take(HOLDERS_SHOWN));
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
    let summary = summary(&analysis, &Occupancy::new(pipeline, shader, &analysis), sources);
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
