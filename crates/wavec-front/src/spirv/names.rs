//! The source's names for what an instruction touches and computes, from a module's debug names.
//!
//! A `chain` is the word offset of an instruction, then that of each call that it is inlined through.

use super::lines::DEBUG_SET;
use super::synchronization::is_atomic;
use super::words::{Id, Instruction};
use spirv::{NonsemanticShaderDebuginfo100Op as DebugOp, Op as Spv, StorageClass};
use std::collections::HashMap;

/// How far a pointer or a value is followed. A module may hold a cycle.
const MAX_STEPS: usize = 64;

/// A variable, a parameter, or a value that has kept its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    /// The offset of its first use.
    pub first_use: u32,
    /// The place in the chain of the function that declares it; `None` for the module's own.
    pub depth: Option<usize>,
}

/// Where an undefined value may come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OriginKind {
    /// A declaration.
    Variable,
    /// A load from an array or from shared memory.
    Memory,
    Texel,
}

#[derive(Default)]
pub struct Names<'a> {
    definitions: HashMap<Id, Instruction<'a>>,
    /// By id and member.
    names: HashMap<(Id, Option<u32>), String>,
    /// What each value is handed to unchanged, or as a part; a store if there is one.
    receivers: HashMap<Id, Instruction<'a>>,
    first_uses: HashMap<Id, u32>,
    /// Each with its parameters.
    functions: Vec<(Instruction<'a>, Vec<Id>)>,
    words: &'a [u32],
}

fn is_access_chain(op: Spv) -> bool {
    matches!(op, Spv::AccessChain | Spv::InBoundsAccessChain | Spv::PtrAccessChain)
}

/// The pointer, or the image, that an instruction goes through.
fn pointer_of(inst: Instruction) -> Option<Id> {
    use Spv::*;
    let place = match inst.op() {
        Store | CopyMemory | AtomicStore => 0,
        Variable => 1,
        Load | ImageFetch | ImageRead | ArrayLength => 2,
        op if is_access_chain(op) || is_atomic(op) => 2,
        _ => return None,
    };
    inst.operands.get(place).copied()
}

/// The values that an instruction hands on without computing with them.
fn handed_on<'a>(inst: Instruction<'a>) -> &'a [Id] {
    use Spv::*;
    let range = match inst.op() {
        ReturnValue => 0..1,
        Store => 1..2,
        CompositeExtract | CopyObject | CopyLogical | Bitcast | FConvert => 2..3,
        CompositeInsert | VectorShuffle => 2..4,
        Select => 3..5,
        CompositeConstruct | Phi => return inst.rest(2),
        FunctionCall => return inst.rest(3),
        _ => 0..0,
    };
    inst.operands.get(range).unwrap_or_default()
}

impl<'a> Names<'a> {
    pub fn new(words: &'a [u32]) -> Self {
        let mut names = Self { words, ..Self::default() };
        Instruction::all(words).for_each(|inst| names.learn(inst));
        names.name_arguments();
        names
    }

    fn learn(&mut self, inst: Instruction<'a>) {
        let (op, is_in_function) = (inst.op(), !self.functions.is_empty());
        match (op, inst.operands) {
            (Spv::Name, &[id, ..]) => drop(self.names.insert((id, None), inst.string(1))),
            (Spv::MemberName, &[id, member, ..]) => {
                self.names.insert((id, Some(member)), inst.string(2));
            }
            (_, &[id, ..]) if op.is_type() || matches!(op, Spv::String | Spv::ExtInstImport) => {
                self.definitions.insert(id, inst);
            }
            (_, &[ty, id, ..])
                if !op.is_annotation()
                    && self.definition(ty).is_some_and(|it| it.op().is_type()) =>
            {
                self.definitions.insert(id, inst);
                match (op, self.functions.last_mut()) {
                    (Spv::Function, _) => self.functions.push((inst, Vec::new())),
                    (Spv::FunctionParameter, Some(function)) => function.1.push(id),
                    (Spv::ExtInst, Some(_)) => drop(self.name_debug_value(inst)),
                    _ => {}
                }
            }
            _ => {}
        }
        if !is_in_function {
            return;
        }
        for &id in handed_on(inst) {
            let receiver = self.receivers.entry(id).or_insert(inst);
            if op == Spv::Store && receiver.op() != Spv::Store {
                *receiver = inst;
            }
        }
        let arguments = if op == Spv::FunctionCall { inst.rest(3) } else { &[] };
        for &id in pointer_of(inst).iter().filter(|_| op != Spv::Variable).chain(arguments) {
            self.first_uses.entry(id).or_insert(inst.offset);
        }
    }

    /// An optimiser leaves these in place of a variable.
    fn name_debug_value(&mut self, inst: Instruction) -> Option<()> {
        let &[_, _, set, op, variable, value, ..] = inst.operands else { return None };
        (op == DebugOp::DebugValue as u32 && self.definition(set)?.string_is(1, DEBUG_SET))
            .then_some(())?;
        let name = self.definition(*self.definition(variable)?.operands.get(4)?)?.string(1);
        self.names.entry((value, None)).or_insert(name);
        Some(())
    }

    /// glslang and DXC pass each argument in a variable of their own.
    fn name_arguments(&mut self) {
        let is_temporary = |name: &str| name == "param" || name.starts_with("param.var.");
        let temporaries = self.names.iter().filter(|(_, name)| is_temporary(name));
        let renamed = Vec::from_iter(temporaries.filter_map(|(&key, _)| {
            let parameter = self.parameter_for(*self.receivers.get(&key.0)?, key.0)?;
            Some((key, self.name(parameter, None)?.to_owned()))
        }));
        self.names.extend(renamed);
    }

    fn parameter_for(&self, call: Instruction, argument: Id) -> Option<Id> {
        let callee =
            self.definition(*call.operands.get(2)?).filter(|it| it.op() == Spv::Function)?;
        let place = call.rest(3).iter().position(|&id| id == argument)?;
        self.function_around(callee.offset)?.1.get(place).copied()
    }

    fn definition(&self, id: Id) -> Option<Instruction<'a>> {
        self.definitions.get(&id).copied()
    }

    fn name(&self, id: Id, member: Option<u32>) -> Option<&str> {
        self.names.get(&(id, member)).map(String::as_str).filter(|name| !name.is_empty())
    }

    fn function_around(&self, offset: u32) -> Option<&(Instruction<'a>, Vec<Id>)> {
        self.functions[..self.functions.partition_point(|it| it.0.offset <= offset)].last()
    }

    fn instruction(&self, offset: u32) -> Option<Instruction<'a>> {
        Instruction::at(self.words, offset).ok()
    }

    /// The name, without its signature, and the offset of the function that holds an instruction.
    pub fn function(&self, offset: u32) -> Option<(&str, u32)> {
        let function = self.function_around(offset)?.0;
        let name = self.name(*function.operands.get(1)?, None)?;
        Some((name.split('(').next()?.trim_start_matches('@'), function.offset))
    }

    /// The format of the `DebugPrintf` at an offset.
    pub fn format(&self, offset: u32) -> Option<String> {
        Some(self.definition(*self.instruction(offset)?.operands.get(4)?)?.string(1))
    }

    /// `None` if no such instruction is at the offset.
    pub fn origin_kind(&self, offset: u32) -> Option<OriginKind> {
        Some(match self.instruction(offset)?.op() {
            Spv::Variable => OriginKind::Variable,
            Spv::ImageFetch | Spv::ImageRead => OriginKind::Texel,
            op if is_atomic(op) || matches!(op, Spv::Load | Spv::CopyMemory) => OriginKind::Memory,
            _ => return None,
        })
    }

    /// Whether the instruction at an offset stores a whole structure.
    pub fn stores_structure(&self, offset: u32) -> bool {
        let store =
            self.instruction(offset).filter(|it| matches!(it.op(), Spv::Store | Spv::CopyMemory));
        let pointee = store.and_then(pointer_of).and_then(|pointer| self.pointee(pointer));
        pointee.is_some_and(|ty| ty.op() == Spv::TypeStruct)
    }

    /// Whether the source's language defines what a texel outside its image reads as.
    pub fn defines_outside_texels(&self) -> bool {
        use spirv::SourceLanguage::{HLSL, Slang, WGSL};
        let mut header = Instruction::all(self.words).take_while(|inst| !inst.op().is_type());
        let language = header.find(|inst| inst.op() == Spv::Source).and_then(|it| it.word(0).ok());
        matches!(language.and_then(spirv::SourceLanguage::from_u32), Some(HLSL | Slang | WGSL))
    }

    fn pointee(&self, pointer: Id) -> Option<Instruction<'a>> {
        let ty = self.definition(*self.definition(pointer)?.operands.first()?)?;
        self.definition(*ty.operands.get(2).filter(|_| ty.op() == Spv::TypePointer)?)
    }

    /// The variable that an instruction declares, indexes, loads or stores.
    pub fn accessed(&self, chain: &[u32]) -> Option<Variable> {
        let inst = self.instruction(*chain.first()?)?;
        let pointer =
            if is_access_chain(inst.op()) { *inst.operands.get(1)? } else { pointer_of(inst)? };
        self.root(pointer, chain, 0)
    }

    fn root(&self, mut pointer: Id, chain: &[u32], mut depth: usize) -> Option<Variable> {
        let mut first_index = None;
        for _ in 0..MAX_STEPS {
            let inst = self.definition(pointer)?;
            pointer = match inst.op() {
                Spv::Variable => return self.variable(inst, first_index, depth),
                Spv::FunctionParameter => {
                    let Some(&call) = chain.get(depth + 1) else {
                        return self.named(pointer, depth);
                    };
                    let parameters = &self.function_around(inst.offset)?.1;
                    let place = parameters.iter().position(|&id| id == pointer)?;
                    depth += 1;
                    *self.instruction(call)?.operands.get(3 + place)?
                }
                op if is_access_chain(op) => {
                    first_index = inst.operands.get(3).copied();
                    *inst.operands.get(2)?
                }
                Spv::CopyObject | Spv::Load | Spv::Image | Spv::SampledImage => {
                    *inst.operands.get(2)?
                }
                _ => return None,
            };
        }
        None
    }

    /// A block goes by the member that is reached.
    fn variable(&self, inst: Instruction, index: Option<Id>, depth: usize) -> Option<Variable> {
        let &[_, id, class, ..] = inst.operands else { return None };
        let class = StorageClass::from_u32(class)?;
        if class == StorageClass::Function {
            return self.named(id, depth);
        }
        let member = || {
            let index = self.definition(index?).filter(|it| it.op() == Spv::Constant)?;
            self.name(*self.pointee(id)?.operands.first()?, Some(*index.operands.get(2)?))
        };
        let name = match (self.name(id, None), member().filter(|_| class != StorageClass::Private))
        {
            (Some(block), Some(member)) if !member.starts_with('@') => format!("{block}.{member}"),
            (block, member) => block.or(member)?.to_owned(),
        };
        Some(Variable { name, first_use: self.first_use(id)?, depth: None })
    }

    fn first_use(&self, id: Id) -> Option<u32> {
        self.first_uses.get(&id).copied().or(self.definition(id).map(|inst| inst.offset))
    }

    fn named(&self, id: Id, depth: usize) -> Option<Variable> {
        let name = self.name(id, None)?.to_owned();
        Some(Variable { name, first_use: self.first_use(id)?, depth: Some(depth) })
    }

    /// The variable that gets an instruction's result, here or in a caller; or else the one that it loads.
    pub fn assigned(&self, chain: &[u32]) -> Option<Variable> {
        let inst = self.instruction(*chain.first()?)?;
        let loaded = || self.accessed(chain).filter(|_| inst.op() == Spv::Load);
        self.receiver(inst, chain).or_else(loaded)
    }

    fn receiver(&self, mut inst: Instruction<'a>, chain: &[u32]) -> Option<Variable> {
        let mut depth = 0;
        for _ in 0..MAX_STEPS {
            if inst.op() == Spv::Store {
                let pointer = pointer_of(inst)?;
                let class =
                    self.definition(self.definition(pointer)?.word(0).ok()?)?.word(1).ok()?;
                let is_own = [StorageClass::Function, StorageClass::Private, StorageClass::Output]
                    .map(|class| class as u32)
                    .contains(&class);
                return self.root(pointer, chain, depth).filter(|_| is_own);
            }
            if inst.op() == Spv::ReturnValue {
                depth += 1;
                inst = self.instruction(*chain.get(depth)?)?;
            }
            let id = *inst.operands.get(1)?;
            (self.definition(id)?.offset == inst.offset).then_some(())?;
            if let Some(variable) = self.named(id, depth) {
                return Some(variable);
            }
            inst = *self.receivers.get(&id)?;
            if inst.op() == Spv::FunctionCall {
                let name = self.name(self.parameter_for(inst, id)?, None)?.to_owned();
                return Some(Variable { name, first_use: inst.offset, depth: Some(depth) });
            }
        }
        None
    }
}
