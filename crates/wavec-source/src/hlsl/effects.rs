//! Refuses side effects after `&&`, `||` and `?`.
//!
//! HLSL 2021 skips an operand that is not needed, and glslang, like older HLSL, evaluates it. The text
//! does not say which is meant. glslang emits an operand's instructions together, just before their user.

use std::collections::{HashMap, HashSet};

use rspirv::dr::{Function, Instruction, Module, Operand};
use rspirv::spirv::{Op, StorageClass};

use super::place_of;
use crate::SourceError;
use crate::includes::Files;

struct Effects {
    /// The types of pointers to a function's own variables.
    local_pointers: HashSet<u32>,
    /// The variables that the author declared, unlike those that carry arguments.
    named: HashSet<u32>,
    impure_functions: HashSet<u32>,
}

/// `words` are those of the text.
pub fn check(module: &Module, words: &HashSet<String>, files: &Files) -> Result<(), SourceError> {
    let effects = Effects::of(module, words);
    for function in &module.functions {
        let body = Body::of(function);
        for (at, inst) in body.insts.iter().enumerate() {
            let (Op::LogicalAnd | Op::LogicalOr | Op::Select, [condition, skipped @ ..]) =
                (inst.class.opcode, &inst.operands[..])
            else {
                continue;
            };
            // An assignment of a constant leaves no value to start from.
            let starts = skipped.iter().filter_map(|operand| body.start_of(operand));
            let start = starts.chain(body.end_of(condition)).min().unwrap_or(at);
            let keeps_condition = |inst: &Instruction| {
                inst.class.opcode == Op::Store && inst.operands[1] == *condition
            };
            let mut between = body.insts[start..at].iter().filter(|inst| !keeps_condition(inst));
            if between.any(|inst| effects.is_effect(inst, &body, true)) {
                let message = "an operand of `&&`, `||` or `?:` has a side effect, which HLSL 2021 may \
                               skip (short circuit) and older HLSL does not: write it with `if`";
                return Err(files.error(place_of(module, &body.insts[..at]), message));
            }
        }
    }
    Ok(())
}

/// A function's instructions, and where the expression behind each value starts and ends.
struct Body<'a> {
    insts: Vec<&'a Instruction>,
    spans: HashMap<u32, (usize, usize)>,
    /// For a pointer to a variable or a parameter of the function: that, and the pointer's type.
    roots: HashMap<u32, (u32, u32)>,
}

impl<'a> Body<'a> {
    fn of(function: &'a Function) -> Self {
        let insts = function.all_inst_iter().collect();
        let mut body = Self { insts, spans: HashMap::new(), roots: HashMap::new() };
        for (at, inst) in function.all_inst_iter().enumerate() {
            let (Some(id), Some(ty)) = (inst.result_id, inst.result_type) else { continue };
            match inst.class.opcode {
                Op::Variable | Op::FunctionParameter => _ = body.roots.insert(id, (id, ty)),
                Op::Function => {}
                op => {
                    if op == Op::AccessChain
                        && let Some(root) = body.root_of(&inst.operands[0])
                    {
                        body.roots.insert(id, root);
                    }
                    let start =
                        inst.operands.iter().filter_map(|operand| body.start_of(operand)).min();
                    body.spans.insert(id, (start.unwrap_or(at), at));
                }
            }
        }
        body
    }

    fn start_of(&self, operand: &Operand) -> Option<usize> {
        Some(self.spans.get(&operand.id_ref_any()?)?.0)
    }

    fn end_of(&self, operand: &Operand) -> Option<usize> {
        Some(self.spans.get(&operand.id_ref_any()?)?.1 + 1)
    }

    fn root_of(&self, pointer: &Operand) -> Option<(u32, u32)> {
        self.roots.get(&pointer.id_ref_any()?).copied()
    }
}

impl Effects {
    fn of(module: &Module, words: &HashSet<String>) -> Self {
        let is_local = |inst: &&Instruction| {
            inst.class.opcode == Op::TypePointer
                && inst.operands[0] == StorageClass::Function.into()
        };
        let calls = module.all_inst_iter().filter(|inst| inst.class.opcode == Op::FunctionCall);
        let arguments = calls.flat_map(|call| &call.operands).filter_map(Operand::id_ref_any);
        let arguments = HashSet::<u32>::from_iter(arguments);
        let named = module.debug_names.iter().filter_map(|inst| match &inst.operands[..] {
            [Operand::IdRef(id), Operand::LiteralString(name)] => {
                (words.contains(name) && !arguments.contains(id)).then_some(*id)
            }
            _ => None,
        });
        let mut effects = Self {
            local_pointers: module
                .types_global_values
                .iter()
                .filter(is_local)
                .filter_map(|ty| ty.result_id)
                .collect(),
            named: named.collect(),
            impure_functions: HashSet::new(),
        };
        let bodies = Vec::from_iter(module.functions.iter().map(Body::of));
        loop {
            let known = effects.impure_functions.len();
            for (function, body) in module.functions.iter().zip(&bodies) {
                if body.insts.iter().any(|inst| effects.is_effect(inst, body, false)) {
                    effects.impure_functions.extend(function.def_id());
                }
            }
            if effects.impure_functions.len() == known {
                return effects;
            }
        }
    }

    /// A store to a function's own variable is an effect only if seen `from_inside`. An `out`
    /// parameter is such a variable, which the caller then copies to one of its own.
    fn is_effect(&self, inst: &Instruction, body: &Body<'_>, from_inside: bool) -> bool {
        match inst.class.opcode {
            Op::Store => match body.root_of(&inst.operands[0]) {
                Some((root, ty)) if self.local_pointers.contains(&ty) => {
                    from_inside && self.named.contains(&root)
                }
                _ => true,
            },
            Op::FunctionCall => self.impure_functions.contains(&inst.operands[0].unwrap_id_ref()),
            Op::ImageWrite | Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation => {
                true
            }
            Op::ControlBarrier | Op::EmitVertex | Op::EndPrimitive => true,
            _ => inst.class.opname.starts_with("Atomic"),
        }
    }
}
