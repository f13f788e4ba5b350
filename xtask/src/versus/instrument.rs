//! Makes a shader report an index past the end of an array, an integer division by zero, a
//! derivative in a divergent quad, or arguments for which a function of GLSL.std.450 is undefined.
//! Also gives its uninitialised variables a value that a run can vary.
//!
//! The simulator can see none of these, yet each compiler may do with them as it likes.
//! The report only ever rejects an input.

use std::collections::HashMap;

use spirv::{Decoration, GlslStd450Op, Op, Scope, StorageClass};
use wavec::{Compiler, Options, PipelineState, StageInput};

use super::module::{HEADER_WORDS, instructions};
use super::side::Side;

/// The set and binding of the buffer whose first word gets all its bits set. Its second word is
/// what variables start with.
pub const FLAG_BINDING: (u32, u32) = (31, 0);
const ID_BOUND: usize = 3;
const MAX_FILLED_LENGTH: u32 = 32;

pub fn compile(stages: &[StageInput], state: &PipelineState, options: &Options) -> Option<Side> {
    let modules = stages.iter().map(|stage| stage.code.spirv().map(instrument));
    let modules: Vec<Vec<u32>> = modules.collect::<Option<_>>()?;
    let stages: Vec<StageInput> = modules.iter().map(|words| StageInput::new(words)).collect();
    let pipeline = Compiler::new().compile(&stages, state, options).ok()?;
    Some(Side::from_pipeline(&pipeline))
}

/// The ids of what the checks need.
struct Ids {
    boolean: u32,
    word: u32,
    block: u32,
    block_pointer: u32,
    word_pointer: u32,
    flag: u32,
    zero: u32,
    ones: u32,
    scope: u32,
    one: u32,
    ballot: u32,
    subgroup: u32,
    /// A mask of the first three lanes of each quad.
    leading_lanes: u32,
    /// The constants 2, 3 and 4.
    vector_lengths: [u32; 3],
}

#[derive(Default)]
struct Writer<'a> {
    words: Vec<u32>,
    types: HashMap<u32, (Op, &'a [u32])>,
    constants: HashMap<u32, u32>,
    value_types: HashMap<u32, u32>,
}

fn instrument(module: &[u32]) -> Vec<u32> {
    let mut writer = Writer { words: module[..HEADER_WORDS].to_vec(), ..Writer::default() };
    let [boolean, word, block, block_pointer, word_pointer, flag, zero, ones, scope] =
        writer.new_ids();
    let ([one, ballot, subgroup, leading_lanes], vector_lengths) =
        (writer.new_ids(), writer.new_ids());
    let ids = Ids {
        boolean,
        word,
        block,
        block_pointer,
        word_pointer,
        flag,
        zero,
        ones,
        scope,
        one,
        ballot,
        subgroup,
        leading_lanes,
        vector_lengths,
    };
    let (mut is_declared, mut is_in_function) = (false, false);
    let mut undefined = Vec::new();
    for (op, instruction) in instructions(module) {
        let operands = &instruction[1..];
        match op {
            Op::TypeVoid | Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeForwardPointer
                if !is_declared =>
            {
                writer.declare(&ids);
                is_declared = true;
            }
            Op::Undef if is_in_function => {
                writer.define(&ids, operands);
                continue;
            }
            Op::Undef => {
                undefined.push(operands);
                continue;
            }
            Op::AccessChain | Op::InBoundsAccessChain => writer.check_chain(&ids, &operands[2..]),
            Op::DPdx
            | Op::DPdy
            | Op::Fwidth
            | Op::DPdxFine
            | Op::DPdyFine
            | Op::FwidthFine
            | Op::DPdxCoarse
            | Op::DPdyCoarse
            | Op::FwidthCoarse => writer.check_quads(&ids),
            Op::UDiv | Op::SDiv | Op::UMod | Op::SMod | Op::SRem => {
                writer.check_divisor(&ids, operands[0], operands[3]);
            }
            Op::ExtInst => writer.check_function(&ids, operands),
            Op::VectorExtractDynamic | Op::VectorInsertDynamic => {
                if let Some((Op::TypeVector, &[_, count])) = writer.type_of(operands[2]) {
                    writer.check_component(&ids, operands[operands.len() - 1], count);
                }
            }
            _ => {}
        }
        writer.note(op, operands);
        writer.words.extend(instruction);
        if op == Op::Label {
            // Optimised modules have one function, so a global `OpUndef` can move into it.
            undefined.drain(..).for_each(|operands| writer.define(&ids, operands));
            is_in_function = true;
        }
        if let (Op::Variable, &[_, variable, class]) = (op, operands)
            && class == StorageClass::Function as u32
        {
            writer.fill(&ids, variable);
        }
    }
    writer.words
}

impl<'a> Writer<'a> {
    fn new_ids<const N: usize>(&mut self) -> [u32; N] {
        let first = self.words[ID_BOUND];
        self.words[ID_BOUND] += N as u32;
        std::array::from_fn(|index| first + index as u32)
    }

    fn emit(&mut self, op: Op, operands: &[u32]) {
        self.words.push((operands.len() as u32 + 1) << 16 | op as u32);
        self.words.extend(operands);
    }

    fn declare(&mut self, ids: &Ids) {
        let class = StorageClass::StorageBuffer as u32;
        self.emit(Op::Decorate, &[ids.block, Decoration::Block as u32]);
        self.emit(Op::MemberDecorate, &[ids.block, 0, Decoration::Offset as u32, 0]);
        self.emit(Op::MemberDecorate, &[ids.block, 1, Decoration::Offset as u32, 4]);
        self.emit(Op::Decorate, &[ids.flag, Decoration::DescriptorSet as u32, FLAG_BINDING.0]);
        self.emit(Op::Decorate, &[ids.flag, Decoration::Binding as u32, FLAG_BINDING.1]);
        self.emit(Op::TypeBool, &[ids.boolean]);
        self.emit(Op::TypeInt, &[ids.word, 32, 0]);
        self.emit(Op::TypeStruct, &[ids.block, ids.word, ids.word]);
        self.emit(Op::TypePointer, &[ids.block_pointer, class, ids.block]);
        self.emit(Op::TypePointer, &[ids.word_pointer, class, ids.word]);
        self.emit(Op::Constant, &[ids.word, ids.zero, 0]);
        self.emit(Op::Constant, &[ids.word, ids.ones, u32::MAX]);
        self.emit(Op::Constant, &[ids.word, ids.scope, Scope::Device as u32]);
        self.emit(Op::TypeVector, &[ids.ballot, ids.word, 4]);
        self.emit(Op::Constant, &[ids.word, ids.subgroup, Scope::Subgroup as u32]);
        self.emit(Op::Constant, &[ids.word, ids.leading_lanes, 0x7777_7777]);
        for (value, id) in (1..).zip([ids.one].into_iter().chain(ids.vector_lengths)) {
            self.emit(Op::Constant, &[ids.word, id, value]);
            self.value_types.insert(id, ids.word);
        }
        self.types.insert(ids.word, (Op::TypeInt, &[32, 0]));
        self.emit(Op::Variable, &[ids.block_pointer, ids.flag, class]);
    }

    fn note(&mut self, op: Op, operands: &'a [u32]) {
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
                self.types.insert(*id, (op, rest));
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

    fn type_of(&self, value: u32) -> Option<(Op, &'a [u32])> {
        self.types.get(self.value_types.get(&value)?).copied()
    }

    /// `chain` is the base pointer and then the indices.
    fn check_chain(&mut self, ids: &Ids, chain: &[u32]) {
        let Some((Op::TypePointer, &[_, mut ty])) = self.type_of(chain[0]) else { return };
        for &index in &chain[1..] {
            let member = self.constants.get(&index).map(|&member| member as usize);
            ty = match (self.types.get(&ty).copied(), member) {
                (Some((Op::TypeStruct, members)), Some(member)) => members[member],
                (Some((Op::TypeRuntimeArray, &[element])), _) => element,
                (Some((Op::TypeArray, &[element, length])), _) => {
                    self.check_index(ids, index, length);
                    element
                }
                (Some((Op::TypeVector, &[_, count])), _) => {
                    return self.check_component(ids, index, count);
                }
                _ => return,
            };
        }
    }

    fn check_component(&mut self, ids: &Ids, index: u32, count: u32) {
        if let Some(&length) = ids.vector_lengths.get((count as usize).wrapping_sub(2)) {
            self.check_index(ids, index, length);
        }
    }

    fn fill(&mut self, ids: &Ids, variable: u32) {
        let Some((Op::TypePointer, &[_, ty])) = self.type_of(variable) else { return };
        if let Some(filler) = self.load_filler(ids, ty) {
            self.emit(Op::Store, &[variable, filler]);
        }
    }

    /// Replaces an `OpUndef`, whose operands are its type and its id.
    fn define(&mut self, ids: &Ids, undefined: &[u32]) {
        match self.load_filler(ids, undefined[0]) {
            Some(filler) => self.emit(Op::CopyObject, &[undefined, &[filler]].concat()),
            None => self.emit(Op::Undef, undefined),
        }
    }

    fn load_filler(&mut self, ids: &Ids, ty: u32) -> Option<u32> {
        let pointer = self.value(Op::AccessChain, ids.word_pointer, &[ids.flag, ids.one]);
        let word = self.value(Op::Load, ids.word, &[pointer]);
        self.filler(ids, ty, word)
    }

    /// A value with `word` in each scalar, unless the type has something else or a long array.
    fn filler(&mut self, ids: &Ids, ty: u32, word: u32) -> Option<u32> {
        let parts = match self.types.get(&ty).copied()? {
            (Op::TypeBool, _) => return Some(self.value(Op::INotEqual, ty, &[word, ids.zero])),
            (Op::TypeFloat, _) => return Some(self.value(Op::ConvertUToF, ty, &[word])),
            (Op::TypeInt, [32, _]) => return Some(self.value(Op::Bitcast, ty, &[word])),
            (Op::TypeInt, _) => return Some(self.value(Op::SConvert, ty, &[word])),
            (Op::TypeVector | Op::TypeMatrix, &[part, count]) => {
                vec![self.filler(ids, part, word)?; count as usize]
            }
            (Op::TypeArray, &[part, length]) => {
                let length =
                    *self.constants.get(&length).filter(|&&length| length <= MAX_FILLED_LENGTH)?;
                vec![self.filler(ids, part, word)?; length as usize]
            }
            (Op::TypeStruct, members) => members
                .iter()
                .map(|&member| self.filler(ids, member, word))
                .collect::<Option<_>>()?,
            _ => return None,
        };
        Some(self.value(Op::CompositeConstruct, ty, &parts))
    }

    fn check_index(&mut self, ids: &Ids, index: u32, length: u32) {
        let is_word = |value| matches!(self.type_of(value), Some((Op::TypeInt, [32, _])));
        if self.constants.contains_key(&index) || !is_word(index) || !is_word(length) {
            return;
        }
        let is_past = self.value(Op::UGreaterThanEqual, ids.boolean, &[index, length]);
        self.report(ids, is_past);
    }

    /// The scalar type of a number or a vector, and how many it has.
    fn components(&self, ty: u32) -> Option<(u32, u32)> {
        match self.types.get(&ty)? {
            (Op::TypeVector, [scalar, count]) => Some((*scalar, *count)),
            _ => Some((ty, 1)),
        }
    }

    fn check_divisor(&mut self, ids: &Ids, ty: u32, divisor: u32) {
        let Some((scalar, components)) = self.components(ty) else { return };
        for component in 0..components {
            let part = match components {
                1 => divisor,
                _ => self.value(Op::CompositeExtract, scalar, &[divisor, component]),
            };
            let zero = self.value(Op::ISub, scalar, &[part, part]);
            let is_zero = self.value(Op::IEqual, ids.boolean, &[part, zero]);
            self.report(ids, is_zero);
        }
    }

    /// Functions of other sets, such as those of debug information, return no number.
    fn check_function(&mut self, ids: &Ids, operands: &[u32]) {
        let &[ty, _, _, function, .., a, b] = operands else { return };
        let comparison = match GlslStd450Op::from_u32(function) {
            Some(GlslStd450Op::Atan2) => Op::FOrdEqual,
            Some(GlslStd450Op::FClamp | GlslStd450Op::NClamp) => Op::FOrdGreaterThan,
            Some(GlslStd450Op::SClamp) => Op::SGreaterThan,
            Some(GlslStd450Op::UClamp) => Op::UGreaterThan,
            _ => return,
        };
        let Some((scalar, components)) = self.components(ty) else { return };
        for component in 0..components {
            let [a, b] = [a, b].map(|whole| match components {
                1 => whole,
                _ => self.value(Op::CompositeExtract, scalar, &[whole, component]),
            });
            let mut is_undefined = self.value(comparison, ids.boolean, &[a, b]);
            if comparison == Op::FOrdEqual {
                let negated = self.value(Op::FNegate, scalar, &[b]);
                let is_zero = self.value(Op::FOrdEqual, ids.boolean, &[b, negated]);
                is_undefined = self.value(Op::LogicalAnd, ids.boolean, &[is_undefined, is_zero]);
            }
            self.report(ids, is_undefined);
        }
    }

    /// Reports a quad of which only some lanes, helpers included, are here.
    fn check_quads(&mut self, ids: &Ids) {
        let is_here = self.value(Op::IEqual, ids.boolean, &[ids.zero, ids.zero]);
        let ballot = self.value(Op::GroupNonUniformBallot, ids.ballot, &[ids.subgroup, is_here]);
        let [low, high] = [0, 1].map(|half| {
            let lanes = self.value(Op::CompositeExtract, ids.word, &[ballot, half]);
            let next = self.value(Op::ShiftRightLogical, ids.word, &[lanes, ids.one]);
            self.value(Op::BitwiseXor, ids.word, &[lanes, next])
        });
        let changes = self.value(Op::BitwiseOr, ids.word, &[low, high]);
        let within_quads = self.value(Op::BitwiseAnd, ids.word, &[changes, ids.leading_lanes]);
        let is_split = self.value(Op::INotEqual, ids.boolean, &[within_quads, ids.zero]);
        self.report(ids, is_split);
    }

    fn report(&mut self, ids: &Ids, condition: u32) {
        let bits = self.value(Op::Select, ids.word, &[condition, ids.ones, ids.zero]);
        let pointer = self.value(Op::AccessChain, ids.word_pointer, &[ids.flag, ids.zero]);
        self.value(Op::AtomicOr, ids.word, &[pointer, ids.scope, ids.zero, bits]);
    }

    fn value(&mut self, op: Op, ty: u32, operands: &[u32]) -> u32 {
        let [id] = self.new_ids();
        self.emit(op, &[&[ty, id], operands].concat());
        id
    }
}
