//! An HLSL `static` without an initialiser starts as zero. glslang and Slang leave it undefined.

use std::collections::{HashMap, HashSet};

use spirv::{Op, StorageClass};

use super::{Instruction, Module};

/// The words of each declaration of a static variable.
fn declared_words(text: &str) -> impl Iterator<Item = &str> {
    let declarations =
        text.split("static ").skip(1).filter_map(|it| it.split([';', '(', '{']).next());
    let variables = declarations.filter(|it| !it.starts_with("const "));
    variables.flat_map(|it| it.split(|c: char| !c.is_alphanumeric() && c != '_'))
}

impl Module {
    /// Slang makes them locals of the entry point, which only their names in `texts` tell apart.
    pub fn zero_statics<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) {
        let declared: HashSet<_> = texts.into_iter().flat_map(declared_words).collect();
        let names = self.instructions.iter().filter_map(|inst| inst.named(Op::Name));
        let named: HashSet<_> =
            names.filter(|it| declared.contains(&*it.1)).map(|it| it.0).collect();
        let is_static = |id: u32, class: u32| {
            class == StorageClass::Private as u32
                || class == StorageClass::Function as u32 && named.contains(&id)
        };
        let (mut numeric, mut pointees) = (HashSet::new(), HashMap::new());
        let initialised = self.stored_first();
        for mut inst in std::mem::take(&mut self.instructions) {
            match (Op::from_u32(inst.opcode), &inst.operands[..]) {
                (Some(Op::TypeBool | Op::TypeInt | Op::TypeFloat), &[id, ..]) => {
                    numeric.insert(id);
                }
                (Some(Op::TypeVector | Op::TypeMatrix | Op::TypeArray), &[id, element, _]) => {
                    numeric.extend(numeric.contains(&element).then_some(id));
                }
                (Some(Op::TypeStruct), &[id, ref members @ ..]) => {
                    numeric.extend(members.iter().all(|it| numeric.contains(it)).then_some(id));
                }
                (Some(Op::TypePointer), &[id, _, pointee]) => _ = pointees.insert(id, pointee),
                (Some(Op::Variable), &[pointer, id, class])
                    if is_static(id, class) && !initialised.contains(&id) =>
                {
                    if let Some(&ty) = pointees.get(&pointer).filter(|it| numeric.contains(*it)) {
                        let zero = self.new_id();
                        let end = self.instructions.iter().position(|it| it.is(&[Op::Function]));
                        let null = Instruction::new(Op::ConstantNull, &[ty, zero]);
                        self.instructions.insert(end.unwrap_or(self.instructions.len()), null);
                        inst.operands.push(zero);
                    }
                }
                _ => {}
            }
            self.instructions.push(inst);
        }
    }

    fn new_id(&mut self) -> u32 {
        const BOUND: usize = 3;
        self.header[BOUND] += 1;
        self.header[BOUND] - 1
    }

    /// What the entry point stores before anything could read it. Zeros before that would keep a
    /// table from being known as constant.
    fn stored_first(&self) -> HashSet<u32> {
        let entry = self.instructions.iter().find(|inst| inst.is(&[Op::EntryPoint]));
        let entry = entry.and_then(|inst| inst.operands.get(1));
        let is_entry =
            |inst: &Instruction| inst.is(&[Op::Function]) && inst.operands.get(1) == entry;
        let ends =
            [Op::FunctionCall, Op::Branch, Op::BranchConditional, Op::Switch, Op::FunctionEnd];
        let start = self.instructions.iter().skip_while(|inst| !is_entry(inst));
        let (mut stored, mut read) = (HashSet::new(), HashSet::new());
        for inst in start.take_while(|inst| !inst.is(&ends)) {
            match inst.operands.first().filter(|_| inst.is(&[Op::Store])) {
                Some(target) => stored.extend((!read.contains(target)).then_some(*target)),
                None if inst.is(&[Op::Line, Op::Variable]) => {}
                None => read.extend(inst.operands.iter().copied()),
            }
        }
        stored
    }
}
