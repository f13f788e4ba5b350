//! SPIR-V assembly text, in the syntax of `spirv-as`, to SPIR-V words.
//!
//! The grammar is rspirv's. Ids are numbered in order of first use, as `spirv-as` numbers them.

mod enumerants;
mod literals;
mod tokens;

use std::collections::HashMap;

use rspirv::binary::Assemble;
use rspirv::dr::Operand;
use rspirv::grammar::{
    INSTRUCTION_TABLE, Instruction, LogicalOperand, OperandKind, OperandQuantifier, ext_inst_table,
};
use rspirv::spirv::{MAGIC_NUMBER, Op};

use literals::NumberType;
use tokens::Token;

/// What is wrong with a piece of SPIR-V assembly, and where.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{line}:{column}: {message}")]
#[non_exhaustive]
pub struct AssemblyError {
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1, in characters.
    pub column: u32,
    /// The cause.
    pub message: String,
}

type Result<T> = std::result::Result<T, AssemblyError>;

/// Assembles `text` into a module whose header states the SPIR-V `version` (major, minor).
pub fn assemble(text: &str, version: (u8, u8)) -> Result<Vec<u32>> {
    let tokens = tokens::split(text.trim_start_matches('\u{feff}'))?;
    let version = u32::from(version.0) << 16 | u32::from(version.1) << 8;
    let mut assembler = Assembler {
        tokens: &tokens,
        opcodes: INSTRUCTION_TABLE.iter().map(|row| (row.opname, row)).collect(),
        ids: HashMap::new(),
        number_types: HashMap::new(),
        value_types: HashMap::new(),
        imports: HashMap::new(),
        words: vec![MAGIC_NUMBER, version, 0, 0, 0],
    };
    while !assembler.tokens.is_empty() {
        assembler.instruction()?;
    }
    assembler.words[3] = assembler.ids.len() as u32 + 1;
    Ok(assembler.words)
}

struct Assembler<'a> {
    /// The tokens not yet read.
    tokens: &'a [Token<'a>],
    opcodes: HashMap<&'static str, &'static Instruction<'static>>,
    ids: HashMap<&'a str, u32>,
    number_types: HashMap<u32, NumberType>,
    value_types: HashMap<u32, u32>,
    /// The name of each imported instruction set.
    imports: HashMap<u32, String>,
    words: Vec<u32>,
}

fn one(kind: OperandKind) -> LogicalOperand {
    LogicalOperand { kind, quantifier: OperandQuantifier::One }
}

fn any_ids() -> LogicalOperand {
    LogicalOperand { kind: OperandKind::IdRef, quantifier: OperandQuantifier::ZeroOrMore }
}

impl<'a> Assembler<'a> {
    fn take(&mut self) -> Option<&'a Token<'a>> {
        self.tokens.split_off_first()
    }

    fn at_assignment(&self) -> bool {
        self.tokens.get(1).is_some_and(|token| token.text == "=")
    }

    /// Instructions are not tied to lines: one ends where the next begins.
    fn take_operand(&mut self) -> Option<&'a Token<'a>> {
        let opcode = self.tokens.first()?.text.strip_prefix("Op");
        let is_opcode = opcode.is_some_and(|name| name.starts_with(char::is_uppercase));
        if is_opcode || self.at_assignment() { None } else { self.take() }
    }

    fn row(&self, name: &str) -> Option<&'static Instruction<'static>> {
        enumerants::spellings(name).find_map(|name| self.opcodes.get(name).copied())
    }

    fn instruction(&mut self) -> Result<()> {
        let result = self.at_assignment().then(|| &self.tokens[0]);
        if let Some(result) = result {
            self.tokens = &self.tokens[2..];
            if self.tokens.is_empty() {
                return Err(result.error("expected an opcode after `=`"));
            }
        }
        let Some(opcode) = self.take() else { return Ok(()) };
        let row = opcode.text.strip_prefix("Op").and_then(|name| self.row(name));
        let row = row.ok_or_else(|| opcode.unexpected("an opcode"))?;
        let has_result = row.operands.iter().any(|operand| operand.kind == OperandKind::IdResult);
        if let (Some(result), false) = (result, has_result) {
            return Err(result.error(format!("{} has no result", opcode.text)));
        }

        let start = self.words.len();
        self.words.push(row.opcode as u32);
        let mut expected: Vec<LogicalOperand> = row.operands.iter().rev().cloned().collect();
        while let Some(operand) = expected.pop() {
            let token =
                if operand.kind == OperandKind::IdResult { result } else { self.take_operand() };
            let Some(token) = token else {
                if operand.quantifier != OperandQuantifier::One {
                    continue;
                }
                let message = format!("{} lacks its {:?} operand", opcode.text, operand.kind);
                return Err(opcode.error(message));
            };
            if operand.quantifier == OperandQuantifier::ZeroOrMore {
                expected.push(operand.clone());
            }
            if operand.kind == OperandKind::LiteralExtInstInteger {
                // The instruction's own operands replace the generic list of ids.
                expected.clear();
            }
            let following = self.operand(operand.kind, token, start)?;
            expected.extend(following.into_iter().rev());
        }

        let length = u16::try_from(self.words.len() - start);
        let length =
            length.map_err(|_| opcode.error("an instruction is limited to 65535 words"))?;
        self.words[start] |= u32::from(length) << 16;
        self.remember(row, start);
        Ok(())
    }

    /// Encodes an operand of the instruction at `start`, and returns those it brings with it.
    fn operand(
        &mut self,
        kind: OperandKind,
        token: &'a Token<'a>,
        start: usize,
    ) -> Result<Vec<LogicalOperand>> {
        use OperandKind as Kind;
        if let Some(raw) = token.text.strip_prefix('!') {
            let word = NumberType::WORD.encode(raw).ok_or_else(|| token.unexpected("a word"))?;
            self.words.push(word as u32);
            return Ok(Vec::new());
        }
        match kind {
            Kind::IdResultType
            | Kind::IdResult
            | Kind::IdRef
            | Kind::IdScope
            | Kind::IdMemorySemantics => self.id(token)?,
            Kind::LiteralInteger => self.number(token, NumberType::WORD)?,
            Kind::LiteralFloat => self.number(token, NumberType::Float { bits: 32 })?,
            Kind::LiteralString => self.string(token, start)?,
            Kind::LiteralContextDependentNumber => {
                self.typed_number(token, Some(self.words[start + 1]))?;
            }
            Kind::PairLiteralIntegerIdRef => {
                self.typed_number(token, self.value_types.get(&self.words[start + 1]).copied())?;
                return Ok(vec![one(Kind::IdRef)]);
            }
            Kind::PairIdRefLiteralInteger => {
                self.id(token)?;
                return Ok(vec![one(Kind::LiteralInteger)]);
            }
            Kind::PairIdRefIdRef => {
                self.id(token)?;
                return Ok(vec![one(Kind::IdRef)]);
            }
            Kind::LiteralExtInstInteger => return self.extended_instruction(token, start),
            Kind::LiteralSpecConstantOpInteger => {
                let row = self.row(token.text).ok_or_else(|| token.unexpected("an operation"))?;
                self.words.push(row.opcode as u32);
                let is_input = |operand: &&LogicalOperand| {
                    !matches!(operand.kind, Kind::IdResultType | Kind::IdResult)
                };
                return Ok(row.operands.iter().filter(is_input).cloned().collect());
            }
            _ => {
                let values = enumerants::parse(kind, token.text);
                let values = values.ok_or_else(|| token.unexpected(&format!("a {kind:?}")))?;
                self.words.push(values.iter().fold(0, |word, value| word | value.assemble()[0]));
                return Ok(values.iter().flat_map(Operand::additional_operands).collect());
            }
        }
        Ok(Vec::new())
    }

    fn id(&mut self, token: &'a Token<'a>) -> Result<()> {
        if !token.text.starts_with('%') {
            return Err(token.unexpected("an id"));
        }
        let next = self.ids.len() as u32 + 1;
        self.words.push(*self.ids.entry(token.text).or_insert(next));
        Ok(())
    }

    fn string(&mut self, token: &Token, start: usize) -> Result<()> {
        let text = token.unquoted().ok_or_else(|| token.unexpected("a string"))?;
        if self.words[start] == Op::ExtInstImport as u32 {
            self.imports.insert(self.words[start + 1], text.clone());
        }
        Operand::LiteralString(text).assemble_into(&mut self.words);
        Ok(())
    }

    fn typed_number(&mut self, token: &Token, type_id: Option<u32>) -> Result<()> {
        let number_type = type_id.and_then(|id| self.number_types.get(&id).copied());
        let message = "this literal's type is not a declared integer or float type";
        self.number(token, number_type.ok_or_else(|| token.error(message))?)
    }

    fn number(&mut self, token: &Token, number_type: NumberType) -> Result<()> {
        let bits = number_type.encode(token.text);
        let bits = bits.ok_or_else(|| token.unexpected(&number_type.to_string()))?;
        self.words.push(bits as u32);
        if number_type.bits() > 32 {
            self.words.push((bits >> 32) as u32);
        }
        Ok(())
    }

    fn extended_instruction(&mut self, token: &Token, start: usize) -> Result<Vec<LogicalOperand>> {
        let set = self.imports.get(&self.words[start + 3]);
        let set = set.ok_or_else(|| token.error("this instruction's set is not imported"))?;
        let row =
            ext_inst_table(set).and_then(|table| table.iter().find(|row| row.opname == token.text));
        if let Some(row) = row {
            self.words.push(row.opcode.into());
            return Ok(row.operands.to_vec());
        }
        let number = token.text.parse();
        self.words.push(number.map_err(|_| token.unexpected(&format!("an instruction of {set}")))?);
        Ok(vec![any_ids()])
    }

    /// Keeps the types that decide how later literals are encoded.
    fn remember(&mut self, row: &Instruction, start: usize) {
        let has_type = row.operands.first().is_some_and(|o| o.kind == OperandKind::IdResultType);
        match (row.opcode, &self.words[start + 1..]) {
            (Op::TypeInt, &[id, bits @ 1..=64, signed]) => {
                self.number_types.insert(id, NumberType::Integer { bits, signed: signed != 0 });
            }
            (Op::TypeFloat, &[id, bits @ (16 | 32 | 64)]) => {
                self.number_types.insert(id, NumberType::Float { bits });
            }
            (_, &[type_id, id, ..]) if has_type => {
                self.value_types.insert(id, type_id);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body(text: &str) -> Vec<u32> {
        assemble(text, (1, 3)).unwrap()[5..].to_vec()
    }

    fn constant(number_type: &str, literal: &str) -> Vec<u32> {
        let declaration = format!("%t = {number_type}\n");
        body(&format!("{declaration} %c = OpConstant %t {literal}"))[body(&declaration).len() + 3..]
            .to_vec()
    }

    #[test]
    fn header_states_version_and_bound() {
        let words = assemble("%a = OpTypeVoid ; comment\r\n%b = OpTypeBool", (1, 4)).unwrap();
        assert_eq!(words, [0x0723_0203, 0x1_0400, 0, 3, 0, 0x2_0013, 1, 0x2_0014, 2]);
    }

    #[test]
    fn literals_follow_their_type() {
        assert_eq!(constant("OpTypeInt 16 1", "-2"), [0xffff_fffe]);
        assert_eq!(constant("OpTypeInt 16 1", "0x8000"), [0xffff_8000]);
        assert_eq!(constant("OpTypeInt 16 0", "0x8000"), [0x8000]);
        assert_eq!(constant("OpTypeInt 64 0", "4294967298"), [2, 1]);
        assert_eq!(constant("OpTypeFloat 32", "-0.0"), [0x8000_0000]);
        assert_eq!(constant("OpTypeFloat 32", "0x1.8p+128"), [0x7fc0_0000]);
        assert_eq!(constant("OpTypeFloat 32", "-0x1p+128"), [0xff80_0000]);
        assert_eq!(constant("OpTypeFloat 32", "0x1p-149"), [1]);
        assert_eq!(constant("OpTypeFloat 16", "1.5"), [0x3e00]);
        assert_eq!(constant("OpTypeFloat 16", "0x1.8p-15"), [0x0300]);
        assert_eq!(constant("OpTypeFloat 64", "0x1.8p1"), [0, 0x4008_0000]);
    }

    #[test]
    fn mask_operands_follow_in_bit_order() {
        let words = body("OpStore %p %v MakePointerAvailableKHR|Aligned 16 %scope");
        assert_eq!(words, [0x6_003e, 1, 2, 0xa, 16, 3]);
    }

    #[test]
    fn switch_cases_are_as_wide_as_the_selector() {
        let words = body("%t = OpTypeInt 64 1 %s = OpUndef %t OpSwitch %s %d -1 %d");
        assert_eq!(words[7..], [0x6_00fb, 2, 3, !0, !0, 3]);
    }

    #[test]
    fn extended_and_specialisation_operations_are_named() {
        let words = body("%g = OpExtInstImport \"GLSL.std.450\" %r = OpExtInst %t %g FMax %r %r");
        assert_eq!(words[6..], [0x7_000c, 2, 3, 1, 40, 3, 3]);
        assert_eq!(
            body("%r = OpSpecConstantOp %t CompositeExtract %v 2"),
            [0x6_0034, 1, 2, 81, 3, 2]
        );
    }

    #[test]
    fn errors_name_place_and_cause() {
        let error = |text| assemble(text, (1, 0)).unwrap_err().to_string();
        assert_eq!(error("\n  OpCapability Shady"), "2:16: expected a Capability, found `Shady`");
        assert_eq!(error("OpTypeVoid"), "1:1: OpTypeVoid lacks its IdResult operand");
        assert_eq!(error("OpName %a \"b"), "1:11: this string is not closed");
        assert_eq!(
            error("%t = OpTypeInt 8 0 %c = OpConstant %t 256"),
            "1:39: expected an unsigned integer of 8 bits, found `256`"
        );
    }
}
