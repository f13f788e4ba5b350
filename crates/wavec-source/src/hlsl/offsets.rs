//! `[[vk::offset]]`, as the `packoffset` that glslang follows in most blocks.

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::Decoration;

use crate::tokens::{Tokens, literal};

pub struct Offset {
    structure: String,
    member: String,
    bytes: u32,
}

/// `at` is the `vk` of an attribute that stands alone before a structure's member.
pub fn rewrite(tokens: &mut Tokens<'_>, at: usize) -> Option<Offset> {
    let bytes = literal(tokens.get(at + 5)).ok().filter(|bytes| bytes % 4 == 0)?;
    let (statement, is_alone) = (tokens.statement(at), tokens.partner(at - 1) == Some(at + 7));
    let end = statement.end - 1;
    let is_plain = (at + 9..end).all(|at| !matches!(tokens.get(at), "," | ":"));
    let member = (at + 9..=end).find(|&at| matches!(tokens.get(at), "[" | ";"))? - 1;
    let structure =
        (0..at).rfind(|&at| tokens.get(at) == "{").filter(|_| is_alone && is_plain)? - 1;
    if tokens.before(structure) != "struct" {
        return None;
    }
    tokens.remove(at - 2..at + 9);
    let component = ["x", "y", "z", "w"][bytes as usize / 4 % 4];
    tokens.replace(end, format!(" : packoffset(c{}.{component});", bytes / 16));
    Some(Offset {
        structure: tokens.get(structure).into(),
        member: tokens.get(member).into(),
        bytes,
    })
}

/// Whether every layout of each structure has its members where they should be.
pub fn are_followed(module: &Module, offsets: &[Offset]) -> bool {
    let has_name = |operands: &[Operand], name: &str| {
        module
            .debug_names
            .iter()
            .any(|inst| inst.operands.split_last() == Some((&name.into(), operands)))
    };
    module.annotations.iter().all(|inst| match &inst.operands[..] {
        all @ [_, _, Operand::Decoration(Decoration::Offset), Operand::LiteralBit32(bytes)] => {
            // A `ConstantBuffer` has its own name in place of the structure's.
            let is_of = |it: &Offset| {
                let is_block = |inst: &Instruction| {
                    inst.operands == [all[0].clone(), Decoration::Block.into()]
                };
                has_name(&all[..2], &it.member)
                    && (has_name(&all[..1], &it.structure)
                        || module.annotations.iter().any(is_block))
            };
            offsets.iter().all(|it| it.bytes == *bytes || !is_of(it))
        }
        _ => true,
    })
}
