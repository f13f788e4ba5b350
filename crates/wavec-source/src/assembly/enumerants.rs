//! Named operands: values of enumerations, and masks joined by `|`.

use rspirv::binary::Assemble;
use rspirv::dr::Operand;
use rspirv::grammar::OperandKind;
use rspirv::spirv;

/// `name`, then `name` without its vendor suffix: promotion to the core drops the suffix, and the
/// tables list few of the older spellings.
pub(super) fn spellings(name: &str) -> impl Iterator<Item = &str> {
    ["", "KHR", "EXT", "GOOGLE"].into_iter().filter_map(move |suffix| name.strip_suffix(suffix))
}

fn is_flag(constant: &str, name: &str) -> bool {
    spellings(name).any(|name| constant.replace('_', "").eq_ignore_ascii_case(name))
}

macro_rules! named_operands {
    (values: $($value:ident)*; masks: $($mask:ident)*;) => {
        fn parse_one(kind: OperandKind, name: &str) -> Option<Operand> {
            match kind {
                // Rust names cannot start with a digit, so these carry a prefix.
                OperandKind::Dim => format!("Dim{name}").parse().ok().map(Operand::Dim),
                $(OperandKind::$value => {
                    spellings(name).find_map(|name| name.parse().ok()).map(Operand::$value)
                })*
                $(OperandKind::$mask if name == "None" => Some(spirv::$mask::empty().into()),
                OperandKind::$mask => spirv::$mask::all()
                    .iter_names()
                    .find(|(constant, _)| is_flag(constant, name))
                    .map(|(_, flag)| flag.into()),)*
                _ => None,
            }
        }
    };
}

named_operands! {
    values: SourceLanguage ExecutionModel AddressingModel MemoryModel ExecutionMode StorageClass
        SamplerAddressingMode SamplerFilterMode ImageFormat FPRoundingMode FPEncoding LinkageType
        AccessQualifier FunctionParameterAttribute Decoration BuiltIn Scope GroupOperation
        Capability PackedVectorFormat;
    masks: ImageOperands FPFastMathMode SelectionControl LoopControl FunctionControl
        MemorySemantics MemoryAccess RawAccessChainOperands CooperativeMatrixOperands;
}

/// The values that `text` names, lowest first, which is the order of their parameters.
pub(super) fn parse(kind: OperandKind, text: &str) -> Option<Vec<Operand>> {
    let values: Option<Vec<Operand>> = text.split('|').map(|name| parse_one(kind, name)).collect();
    let mut values = values?;
    values.sort_by_key(Assemble::assemble);
    Some(values)
}
