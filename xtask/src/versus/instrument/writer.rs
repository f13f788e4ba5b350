//! Writes a SPIR-V module, and knows the types of what it has written.

use std::collections::HashMap;

use spirv::Op;
use wavec_front::spirv::Instruction;

use crate::versus::module::HEADER_WORDS;

const ID_BOUND: usize = 3;

#[derive(Default)]
pub struct Writer {
    pub words: Vec<u32>,
    /// The opcode of each type, and its operands after the id.
    types: HashMap<u32, (Op, Vec<u32>)>,
    /// The module's own types without members, which may be declared only once.
    unique_types: HashMap<(Op, Vec<u32>), u32>,
    constants: HashMap<u32, u32>,
    value_types: HashMap<u32, u32>,
}

impl Writer {
    /// Starts with the header of `module`, whose ids stay free for its instructions.
    pub fn new(module: &[u32]) -> Self {
        let is_unique =
            |op| matches!(op, Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector);
        let unique_types = Instruction::all(module)
            .filter(|inst| is_unique(inst.op()))
            .map(|inst| ((inst.op(), inst.operands[1..].to_vec()), inst.operands[0]))
            .collect();
        Self { words: module[..HEADER_WORDS].to_vec(), unique_types, ..Self::default() }
    }

    pub fn new_id(&mut self) -> u32 {
        self.words[ID_BOUND] += 1;
        self.words[ID_BOUND] - 1
    }

    pub fn emit(&mut self, op: Op, operands: &[u32]) {
        self.words.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.words.extend(operands);
        match (op, operands) {
            (
                Op::TypeBool
                | Op::TypeInt
                | Op::TypeFloat
                | Op::TypeVector
                | Op::TypeMatrix
                | Op::TypeArray
                | Op::TypeRuntimeArray
                | Op::TypeStruct
                | Op::TypePointer,
                [id, rest @ ..],
            ) => {
                self.types.insert(*id, (op, rest.to_vec()));
            }
            // An instruction that starts with a type gives a value of that type.
            (_, &[ty, id, ref rest @ ..]) if self.types.contains_key(&ty) => {
                self.value_types.insert(id, ty);
                if let (Op::Constant, &[value]) = (op, rest) {
                    self.constants.insert(id, value);
                }
            }
            _ => {}
        }
    }

    pub fn new_type(&mut self, op: Op, operands: &[u32]) -> u32 {
        let own = self.unique_types.get(&(op, operands.to_vec())).copied();
        let id = own.unwrap_or_else(|| self.new_id());
        self.emit(op, &[&[id], operands].concat());
        id
    }

    pub fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let id = self.new_id();
        self.emit(op, &[&[ty, id], operands].concat());
        id
    }

    pub fn definition(&self, ty: u32) -> Option<(Op, &[u32])> {
        self.types.get(&ty).map(|(op, operands)| (*op, &operands[..]))
    }

    pub fn type_of(&self, value: u32) -> Option<u32> {
        self.value_types.get(&value).copied()
    }

    pub fn constant(&self, value: u32) -> Option<u32> {
        self.constants.get(&value).copied()
    }

    /// The storage class and the type behind a pointer.
    pub fn pointee(&self, pointer: u32) -> Option<(u32, u32)> {
        match self.definition(self.type_of(pointer)?)? {
            (Op::TypePointer, &[class, ty]) => Some((class, ty)),
            _ => None,
        }
    }

    pub fn is_word(&self, value: u32) -> bool {
        let definition = self.type_of(value).and_then(|ty| self.definition(ty));
        matches!(definition, Some((Op::TypeInt, [32, _])))
    }

    /// The scalar type of a number or a vector, and how many it has.
    pub fn components(&self, ty: u32) -> (u32, u32) {
        match self.definition(ty) {
            Some((Op::TypeVector, &[scalar, count])) => (scalar, count),
            _ => (ty, 1),
        }
    }

    /// One component of `whole`, a number or a vector of type `ty`.
    pub fn component(&mut self, ty: u32, whole: u32, index: u32) -> u32 {
        match self.components(ty) {
            (_, 1) => whole,
            (scalar, _) => self.value(Op::CompositeExtract, scalar, &[whole, index]),
        }
    }
}
