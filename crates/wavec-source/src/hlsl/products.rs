//! Refuses `*` between two matrices, which HLSL does by component and glslang as `mul`.
//!
//! In the module, `mul` is known by the two multiplications by 1 that `intrinsics` puts after it.

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::Op;

use super::place_of;
use crate::SourceError;
use crate::glslang::folding::is_matrix;
use crate::includes::Files;
use crate::tokens::Tokens;

pub const CAUSE: &str = "glslang would misread `*` between matrices as `mul`: multiply their rows";

/// As a half, a float and a double.
const ONES: [Operand; 3] = [
    Operand::LiteralBit32(0x3c00),
    Operand::LiteralBit32(1f32.to_bits()),
    Operand::LiteralBit64(1f64.to_bits()),
];

pub fn check(module: &Module, files: &Files) -> Result<(), SourceError> {
    for function in &module.functions {
        let insts = Vec::from_iter(function.all_inst_iter());
        let is = |inst: &Instruction, op| inst.class.opcode == op;
        for at in (0..insts.len()).filter(|&at| is(insts[at], Op::MatrixTimesMatrix)) {
            let mut next = insts[at + 1..].iter().filter(|inst| !is(inst, Op::Line));
            let is_marked = next.next().zip(next.next()).is_some_and(|(first, second)| {
                [first, second].iter().all(|inst| is(inst, Op::MatrixTimesScalar))
                    && first.operands[1] == second.operands[1]
                    && module
                        .types_global_values
                        .iter()
                        .filter(|constant| constant.result_id == first.operands[1].id_ref_any())
                        .any(|constant| ONES.iter().any(|one| constant.operands == [one.clone()]))
            });
            if !is_marked {
                return Err(files.error(place_of(module, &insts[..at]), CAUSE));
            }
        }
    }
    Ok(())
}

/// Whether the `*` at `at` is between two constructors, which glslang may fold.
pub fn joins_constructors(tokens: &Tokens<'_>, at: usize) -> bool {
    is_matrix(tokens.get(at + 1))
        && tokens.before(at) == ")"
        && tokens.partner(at - 1).is_some_and(|open| is_matrix(tokens.before(open)))
}
