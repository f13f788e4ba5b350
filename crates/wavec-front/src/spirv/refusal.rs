//! Puts a fault in the user's terms: the feature that is missing, and the line that needs it.
//!
//! A module may declare what its entry point never uses, so a declaration alone refuses nothing.

use super::error::{Error, ErrorKind, Fault, Result};
use super::features::SpirvFeature;
use super::lines::LineTable;
use super::words::Instruction;
use spirv::{Capability, Op as Spv};
use wavec_isa::Gpu;

/// Refuses a capability that is in use, if `gpu` lacks it.
pub(super) fn require_capability(capability: Capability, gpu: Option<Gpu>) -> Result<()> {
    if let Some((feature, gpu)) = SpirvFeature::of_capability(capability as u32).zip(gpu)
        && let Some(first) = feature.first_gpu().filter(|_| !feature.is_on(gpu))
    {
        let cause = format!("{} need {first} or later, not {gpu}", feature.name());
        return Err(Fault::new(ErrorKind::MissingHardware, cause));
    }
    Ok(())
}

#[cold]
pub(super) fn explain(fault: Fault, words: &[u32]) -> Error {
    let mut error = fault.into_error();
    let Some(offset) = error.offset else { return error };
    error.opcode = Instruction::at(words, offset).ok().map(|inst| inst.name());
    error.line = LineTable::new(words).find(offset);
    // What an unknown feature defines is missing later, so the module can also seem invalid.
    if matches!(error.kind, ErrorKind::Invalid | ErrorKind::Unsupported)
        && let Some(missing) = unsupported_declaration(words)
    {
        error.cause = match error.kind {
            ErrorKind::Unsupported => format!("{missing}: {}", error.cause),
            _ => missing,
        };
        error.kind = ErrorKind::Unsupported;
    }
    error
}

/// The words that refuse the first feature of the table, or else the first unknown capability.
fn unsupported_declaration(words: &[u32]) -> Option<String> {
    let is_declaration = |inst: &Instruction| {
        matches!(inst.op(), Spv::Capability | Spv::Extension | Spv::ExtInstImport)
    };
    let (mut features, mut unknown) = (Vec::new(), None);
    for inst in Instruction::all(words).take_while(is_declaration) {
        match (inst.op(), inst.operands) {
            (Spv::Capability, &[number]) => match SpirvFeature::of_capability(number) {
                Some(feature) => features.push(feature.name()),
                None => unknown = unknown.or(Some(number)),
            },
            (op, _) => {
                let name = inst.string(usize::from(op == Spv::ExtInstImport));
                features.extend(SpirvFeature::of_extension(&name).map(SpirvFeature::name));
            }
        }
    }
    let mut absent = SpirvFeature::ALL.iter().filter(|feature| feature.first_gpu().is_none());
    if let Some(feature) = absent.find(|feature| features.contains(&feature.name())) {
        return Some(format!("{} are not supported", feature.name()));
    }
    unknown.map(|number| match Capability::from_u32(number) {
        Some(capability) => format!("the capability {capability:?} is not supported"),
        None => format!("capability {number} is not supported"),
    })
}
