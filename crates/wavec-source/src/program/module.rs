//! Changes to a program's SPIR-V, which may hold instructions that `rspirv` does not know yet.

mod statics;

use std::collections::HashMap;

use spirv::{Capability, Decoration, ExecutionMode, Op, SourceLanguage};

use super::arguments::{CLASS_SHIFT, CLASSES, shifts_registers};
use super::copies::Copies;
use crate::SourceOptions;
use crate::registers::{Place, Resource};
use crate::search::Closure;
use crate::text::source_parts;

const HEADER_WORDS: usize = 5;

pub struct Module {
    header: Vec<u32>,
    instructions: Vec<Instruction>,
}

struct Instruction {
    opcode: u32,
    operands: Vec<u32>,
}

impl Instruction {
    fn new(op: Op, operands: &[u32]) -> Self {
        Self { opcode: op as u32, operands: operands.into() }
    }

    fn with_string(op: Op, operands: &[u32], text: &str) -> Self {
        let bytes = [text.as_bytes(), &[0; 4]].concat();
        let words = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        Self { opcode: op as u32, operands: operands.iter().copied().chain(words).collect() }
    }

    fn words(&self) -> impl Iterator<Item = u32> {
        let first = (self.operands.len() as u32 + 1) << 16 | self.opcode;
        [first].into_iter().chain(self.operands.iter().copied())
    }

    fn is(&self, ops: &[Op]) -> bool {
        ops.iter().any(|&op| op as u32 == self.opcode)
    }

    /// The id and the text of an `OpString` or an `OpName`.
    fn named(&self, op: Op) -> Option<(u32, String)> {
        let (&id, words) = self.operands.split_first().filter(|_| self.is(&[op]))?;
        let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
        Some((id, String::from_utf8_lossy(&Vec::from_iter(bytes)).into_owned()))
    }

    fn decoration(&self, wanted: Decoration) -> Option<(u32, u32)> {
        match self.operands[..] {
            [id, kind, value] if self.is(&[Op::Decorate]) && kind == wanted as u32 => {
                Some((id, value))
            }
            _ => None,
        }
    }
}

/// The changes that glslang's HLSL needs too.
#[cfg(feature = "glsl")]
pub fn with_statics_and_wave_size(words: Vec<u32>, wave_size: Option<u32>) -> Vec<u32> {
    let Some(mut module) = Module::of_words(&words) else { return words };
    module.zero_statics([]);
    if let Some(lanes) = wave_size {
        module.require_wave_size(lanes);
    }
    let instructions = module.instructions.iter().flat_map(Instruction::words);
    module.header.iter().copied().chain(instructions).collect()
}

impl Module {
    pub fn new(bytes: &[u8]) -> Option<Self> {
        Self::of_words(&Vec::from_iter(
            bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)),
        ))
    }

    fn of_words(words: &[u32]) -> Option<Self> {
        let (header, mut rest) = words.split_at_checked(HEADER_WORDS)?;
        let mut instructions = Vec::new();
        while let Some(first) = rest.first() {
            let own;
            (own, rest) = rest.split_at_checked((first >> 16) as usize)?;
            instructions
                .push(Instruction { opcode: first & 0xffff, operands: own.get(1..)?.into() });
        }
        (header[0] == spirv::MAGIC_NUMBER).then(|| Self { header: header.into(), instructions })
    }

    fn insert_after(&mut self, op: Op, new: Vec<Instruction>) {
        let at = self.instructions.iter().rposition(|inst| inst.is(&[op])).map_or(0, |at| at + 1);
        self.instructions.splice(at..at, new);
    }

    pub fn require_wave_size(&mut self, lanes: u32) {
        let mode = ExecutionMode::SubgroupSize as u32;
        let is_old = |inst: &Instruction| {
            inst.is(&[Op::ExecutionMode]) && inst.operands.get(1) == Some(&mode)
        };
        self.instructions.retain(|inst| !is_old(inst));
        let entries = self.instructions.iter().filter(|inst| inst.is(&[Op::EntryPoint]));
        let entries = entries.filter_map(|inst| inst.operands.get(1));
        let modes = entries.map(|&id| Instruction::new(Op::ExecutionMode, &[id, mode, lanes]));
        self.insert_after(Op::EntryPoint, modes.collect());
        let capability = Instruction::new(Op::Capability, &[Capability::SubgroupDispatch as u32]);
        self.insert_after(Op::Capability, vec![capability]);
    }

    pub fn strip_lines(&mut self) {
        let ops = [Op::Line, Op::NoLine, Op::Source, Op::SourceContinued, Op::ModuleProcessed];
        self.instructions.retain(|inst| !inst.is(&ops));
    }

    /// Gives the names and texts of the files in place of their copies'.
    pub fn name_files(&mut self, copies: &Copies<'_>, options: &SourceOptions) {
        self.instructions
            .retain(|it| !it.is(&[Op::Source, Op::SourceContinued, Op::ModuleProcessed]));
        let (mut sources, mut own_ids) = (Vec::new(), Vec::new());
        for inst in &mut self.instructions {
            let Some((id, name)) = inst.named(Op::String) else { continue };
            let Some(file) = copies.original(&name) else { continue };
            *inst = Instruction::with_string(Op::String, &[id], &file.path.to_string_lossy());
            let mut text = file.text.clone();
            if file.path == options.path {
                own_ids.push(id);
                text.insert_str(0, &"\n".repeat(options.lines_before as usize));
            }
            sources.extend(source_parts(&text).enumerate().map(|(index, part)| match index {
                0 => Instruction::with_string(
                    Op::Source,
                    &[SourceLanguage::HLSL as u32, 600, id],
                    part,
                ),
                _ => Instruction::with_string(Op::SourceContinued, &[], part),
            }));
        }
        self.insert_after(Op::String, sources);
        for inst in self.instructions.iter_mut().filter(|inst| inst.is(&[Op::Line])) {
            if let [file, number, ..] = &mut inst.operands[..]
                && own_ids.contains(file)
            {
                *number = number.saturating_add(options.lines_before);
            }
        }
    }

    /// The words, and the resources that are still to be given their bindings.
    pub fn finish(self, sources: &Closure, options: &SourceOptions) -> (Vec<u32>, Vec<Resource>) {
        let all = || self.instructions.iter();
        let sets: HashMap<_, _> =
            all().filter_map(|inst| inst.decoration(Decoration::DescriptorSet)).collect();
        let names: HashMap<_, _> = all().filter_map(|inst| inst.named(Op::Name)).collect();
        let is_shifted = shifts_registers(sources, options);
        let (has_registers, has_bindings) =
            (sources.mentions("register"), sources.mentions("vk::binding"));
        let (mut words, mut resources) = (self.header.clone(), Vec::new());
        for inst in all() {
            words.extend(inst.words());
            let Some((id, number)) = inst.decoration(Decoration::Binding).filter(|_| is_shifted)
            else {
                continue;
            };
            let class =
                (number / CLASS_SHIFT).checked_sub(1).and_then(|at| CLASSES.get(at as usize));
            let place = match (class, names.get(&id)) {
                (Some(&(class, _)), _) if has_registers => {
                    Place::Register(class, number % CLASS_SHIFT)
                }
                (None, _) if has_bindings => Place::Binding(number),
                // Each file has its own loose uniforms.
                (_, Some(name)) if !matches!(&**name, "$Globals" | "globalParams") => {
                    Place::Unplaced(name.clone())
                }
                _ => Place::Unplaced(format!("{number} of {}", options.path.display())),
            };
            let set = sets.get(&id).copied().unwrap_or(0);
            resources.push(Resource { word: words.len() - 1, set, place });
        }
        (words, resources)
    }
}
