//! What a module offers, read without translating it.

use super::error::{Error, Result, invalid, unsupported};
use super::words::{HEADER_WORDS, Id, Instruction, id_bound, literal};
use spirv::{Decoration, ExecutionModel, Op as Spv};
use std::collections::HashMap;
use wavec_ir::Stage;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryPoint {
    pub name: String,
    /// `None` for ray tracing and kernels.
    pub stage: Option<Stage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstantKind {
    Bool,
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    /// Its `SpecId`.
    pub id: u32,
    pub name: Option<String>,
    pub kind: ConstantKind,
    /// 32 for a boolean.
    pub bits: u32,
    pub default: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    pub entry_points: Vec<EntryPoint>,
    pub constants: Vec<SpecConstant>,
}

/// Lists the entry points and the specialisation constants.
pub fn summarize(words: &[u32]) -> std::result::Result<Summary, Error> {
    id_bound(words).map_err(|fault| fault.locate(words))?;
    let mut summary = Summary::default();
    let mut names = HashMap::<Id, Instruction>::new();
    let mut spec_ids = HashMap::<Id, u32>::new();
    let mut scalars = HashMap::<Id, (ConstantKind, u32)>::new();
    for inst in Instruction::stream(words, HEADER_WORDS) {
        match (inst.op(), inst.operands) {
            (Spv::Function, _) => break,
            (Spv::EntryPoint, &[model, ..]) => {
                let stage = stage_of(model).ok();
                summary.entry_points.push(EntryPoint { name: inst.string(2), stage });
            }
            (Spv::Name, &[id, ..]) => _ = names.insert(id, inst),
            (Spv::Decorate, &[id, kind, spec_id]) if kind == Decoration::SpecId as u32 => {
                spec_ids.insert(id, spec_id);
            }
            (Spv::TypeBool, &[id]) => _ = scalars.insert(id, (ConstantKind::Bool, 32)),
            (Spv::TypeInt, &[id, bits, 0]) => {
                _ = scalars.insert(id, (ConstantKind::Unsigned, bits))
            }
            (Spv::TypeInt, &[id, bits, _]) => _ = scalars.insert(id, (ConstantKind::Signed, bits)),
            (Spv::TypeFloat, &[id, bits]) => _ = scalars.insert(id, (ConstantKind::Float, bits)),
            (
                op @ (Spv::SpecConstant | Spv::SpecConstantTrue | Spv::SpecConstantFalse),
                [ty, result, value @ ..],
            ) => {
                if let (Some(&id), Some(&(kind, bits))) = (spec_ids.get(result), scalars.get(ty)) {
                    let name = names.get(result).map(|name| name.string(1));
                    let default = literal(value) | u64::from(op == Spv::SpecConstantTrue);
                    summary.constants.push(SpecConstant { id, name, kind, bits, default });
                }
            }
            _ => {}
        }
    }
    Ok(summary)
}

pub(super) fn stage_of(model: u32) -> Result<Stage> {
    Ok(match ExecutionModel::from_u32(model) {
        Some(ExecutionModel::Vertex) => Stage::Vertex,
        Some(ExecutionModel::TessellationControl) => Stage::TessellationControl,
        Some(ExecutionModel::TessellationEvaluation) => Stage::TessellationEvaluation,
        Some(ExecutionModel::Geometry) => Stage::Geometry,
        Some(ExecutionModel::Fragment) => Stage::Fragment,
        Some(ExecutionModel::GLCompute) => Stage::Compute,
        Some(ExecutionModel::TaskEXT) => Stage::Task,
        Some(ExecutionModel::MeshEXT) => Stage::Mesh,
        Some(other) => return Err(unsupported(format_args!("the execution model {other:?}"))),
        None => return Err(invalid(format_args!("unknown execution model {model}"))),
    })
}
