//! What a SPIR-V module declares, read without the compiler so that its faults cannot shape the
//! inputs.

use std::collections::HashMap;

use rspirv::binary::{Assemble, ParseState};
use rspirv::dr::{self, Operand};
use spirv::{
    Capability, Decoration, Dim, ExecutionMode, ExecutionModel, ImageFormat, Op, StorageClass,
};
use wavec_front::spirv::Instruction;

pub const HEADER_WORDS: usize = 5;
/// The elements of a longer array are data, not parameters.
const MAX_PARAMETER_ARRAY: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Float,
    /// An element of a matrix, on its diagonal or off it.
    Matrix {
        diagonal: bool,
    },
    Integer,
    /// A device address, and the type that it points to if the module tells.
    Pointer(Option<u32>),
}

/// One scalar in a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Leaf {
    pub offset: u32,
    pub bytes: u8,
    pub scalar: Scalar,
    /// It lies in no long array, so it may be a size, a count or a switch.
    pub is_parameter: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub dim: Dim,
    pub is_arrayed: bool,
    pub is_multisampled: bool,
    pub format: ImageFormat,
    /// Whether its texels are signed, if they are integers.
    pub signed: Option<bool>,
}

/// Where a type lies, and how its matrices do.
#[derive(Clone, Copy)]
struct Place {
    offset: u32,
    is_parameter: bool,
    matrix_stride: u32,
    is_row_major: bool,
}

#[derive(Default)]
pub struct Module {
    types: HashMap<u32, (Op, Vec<u32>)>,
    constants: HashMap<u32, u32>,
    /// By target, member and kind: the first operand, or 0.
    decorations: HashMap<(u32, Option<u32>, u32), u32>,
    /// The id, storage class and type of each global variable.
    variables: Vec<(u32, u32, u32)>,
    has_addresses: bool,
}

/// Leaves out what `rspirv` rejects: `OpExecutionModeId`, and `OpSpecConstantOp` with several indices.
pub fn load(words: &[u32]) -> Result<dr::Module, ParseState> {
    let kept = Instruction::all(words)
        .filter(|inst| !matches!(inst.op(), Op::SpecConstantOp | Op::ExecutionModeId));
    let kept = kept.flat_map(|inst| &words[inst.offset as usize..inst.end() as usize]);
    dr::load_words(Vec::from_iter(words.iter().take(HEADER_WORDS).chain(kept).copied()))
}

fn has_operand(instructions: &[dr::Instruction], operand: Operand) -> bool {
    instructions.iter().any(|inst| inst.operands.contains(&operand))
}

pub fn has_stage(module: &dr::Module, model: ExecutionModel) -> bool {
    has_operand(&module.entry_points, model.into())
}

pub fn has_mode(module: &dr::Module, mode: ExecutionMode) -> bool {
    has_operand(&module.execution_modes, mode.into())
}

pub fn has_barycentrics(module: &dr::Module) -> bool {
    has_operand(&module.capabilities, Capability::FragmentBarycentricKHR.into())
}

/// What a shader fails to declare, and without which all that follows it is undefined.
pub fn omission(module: &dr::Module) -> Option<&'static str> {
    use spirv::BuiltIn::{self, *};
    let has_built_in = |built_in: BuiltIn| has_operand(&module.annotations, built_in.into());
    if has_stage(module, ExecutionModel::TessellationControl) && !has_built_in(TessLevelOuter) {
        return Some("the outer tessellation levels");
    }
    if has_stage(module, ExecutionModel::Geometry)
        && !has_mode(module, ExecutionMode::OutputVertices)
    {
        return Some("how many vertices it emits");
    }
    let indices = [PrimitivePointIndicesEXT, PrimitiveLineIndicesEXT, PrimitiveTriangleIndicesEXT];
    (has_stage(module, ExecutionModel::MeshEXT) && !indices.into_iter().any(has_built_in))
        .then_some("the indices of its primitives")
}

impl Module {
    pub fn parse(parsed: &dr::Module) -> Self {
        let mut module = Self::default();
        for inst in parsed.global_inst_iter() {
            module.declare(inst.class.opcode, &inst.assemble()[1..]);
        }
        module
    }

    fn declare(&mut self, op: Op, operands: &[u32]) {
        let first = |values: &[u32]| values.first().copied().unwrap_or(0);
        match (op, operands) {
            (Op::Capability, &[capability]) => {
                self.has_addresses |=
                    capability == Capability::PhysicalStorageBufferAddresses as u32;
            }
            (Op::Decorate, &[target, kind, ref values @ ..]) => {
                self.decorations.insert((target, None, kind), first(values));
            }
            (Op::MemberDecorate, &[target, member, kind, ref values @ ..]) => {
                self.decorations.insert((target, Some(member), kind), first(values));
            }
            (Op::Constant | Op::SpecConstant, &[_, id, value, ..]) => {
                self.constants.insert(id, value);
            }
            (Op::Variable, &[pointer, id, class, ..]) => {
                if let (Op::TypePointer, &[_, ty]) = self.ty(pointer) {
                    self.variables.push((id, class, ty));
                }
            }
            (
                Op::TypeInt
                | Op::TypeFloat
                | Op::TypeVector
                | Op::TypeMatrix
                | Op::TypeArray
                | Op::TypeRuntimeArray
                | Op::TypeStruct
                | Op::TypePointer
                | Op::TypeImage
                | Op::TypeSampledImage,
                &[id, ref rest @ ..],
            ) => {
                self.types.insert(id, (op, rest.to_vec()));
            }
            _ => {}
        }
    }

    fn ty(&self, id: u32) -> (Op, &[u32]) {
        self.types.get(&id).map_or((Op::Nop, &[]), |(op, operands)| (*op, operands))
    }

    fn decoration(&self, target: u32, member: Option<u32>, kind: Decoration) -> Option<u32> {
        self.decorations.get(&(target, member, kind as u32)).copied()
    }

    /// The type of one descriptor of each variable at a binding.
    pub fn bound_types(&self, set: u32, binding: u32) -> impl Iterator<Item = u32> + '_ {
        let is_bound = move |&&(id, ..): &&(u32, u32, u32)| {
            self.decoration(id, None, Decoration::DescriptorSet).unwrap_or(0) == set
                && self.decoration(id, None, Decoration::Binding) == Some(binding)
        };
        self.variables.iter().filter(is_bound).map(|&(_, _, mut ty)| {
            while let (Op::TypeArray | Op::TypeRuntimeArray, &[element, ..]) = self.ty(ty) {
                ty = element;
            }
            ty
        })
    }

    pub fn push_constant_types(&self) -> impl Iterator<Item = u32> + '_ {
        let class = StorageClass::PushConstant as u32;
        self.variables.iter().filter(move |variable| variable.1 == class).map(|variable| variable.2)
    }

    /// The components that the outputs at a location declare, the first in bit 0.
    pub fn output_mask(&self, location: u32) -> u8 {
        let mask = |&(id, _, ty): &(u32, u32, u32)| {
            let (element, length) = match self.ty(ty) {
                (Op::TypeArray, &[element, length]) => (element, *self.constants.get(&length)?),
                _ => (ty, 1),
            };
            let first = self.decoration(id, None, Decoration::Location)?;
            let count =
                if let (Op::TypeVector, &[_, count]) = self.ty(element) { count } else { 1 };
            let component = self.decoration(id, None, Decoration::Component).unwrap_or(0);
            (first..first + length).contains(&location).then_some(((1 << count) - 1) << component)
        };
        let outputs =
            self.variables.iter().filter(|variable| variable.1 == StorageClass::Output as u32);
        outputs.filter_map(mask).fold(0, |all, mask: u8| all | mask)
    }

    pub fn image(&self, ty: u32) -> Option<Image> {
        match self.ty(ty) {
            (Op::TypeSampledImage, &[image]) => self.image(image),
            (Op::TypeImage, &[texel, dim, _, arrayed, multisampled, _, format, ..]) => {
                Some(Image {
                    dim: Dim::from_u32(dim)?,
                    is_arrayed: arrayed != 0,
                    is_multisampled: multisampled != 0,
                    format: ImageFormat::from_u32(format)?,
                    signed: match self.ty(texel) {
                        (Op::TypeInt, &[_, signed]) => Some(signed != 0),
                        _ => None,
                    },
                })
            }
            _ => None,
        }
    }

    /// The scalars of a buffer of type `ty` that lie within its first `limit` bytes.
    pub fn leaves(&self, ty: u32, limit: u32) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        let start = Place { offset: 0, is_parameter: true, matrix_stride: 0, is_row_major: false };
        self.walk(ty, start, limit, &mut leaves);
        leaves
    }

    fn walk(&self, ty: u32, place: Place, limit: u32, leaves: &mut Vec<Leaf>) {
        let mut push = |offset: u32, bytes: u32, scalar| {
            if offset + bytes <= limit {
                leaves.push(Leaf {
                    offset,
                    bytes: bytes as u8,
                    scalar,
                    is_parameter: place.is_parameter,
                });
            }
        };
        let scalar_bytes = |scalar: u32| self.ty(scalar).1.first().map_or(4, |bits| bits / 8);
        match self.ty(ty) {
            (Op::TypeFloat, _) => push(place.offset, scalar_bytes(ty), Scalar::Float),
            (Op::TypeInt, [64, 0]) if self.has_addresses => {
                push(place.offset, 8, Scalar::Pointer(None))
            }
            (Op::TypeInt, _) => push(place.offset, scalar_bytes(ty), Scalar::Integer),
            (Op::TypePointer, &[_, target]) => push(place.offset, 8, Scalar::Pointer(Some(target))),
            (Op::TypeVector, &[element, count]) => {
                for index in 0..count {
                    let offset = place.offset + index * scalar_bytes(element);
                    self.walk(element, Place { offset, ..place }, limit, leaves);
                }
            }
            (Op::TypeMatrix, &[column, columns]) => {
                let &[element, rows] = self.ty(column).1 else { return };
                let (majors, minors) =
                    if place.is_row_major { (rows, columns) } else { (columns, rows) };
                let bytes = scalar_bytes(element);
                for (major, minor) in (0..majors * minors).map(|i| (i / minors, i % minors)) {
                    let offset = place.offset + major * place.matrix_stride + minor * bytes;
                    push(offset, bytes, Scalar::Matrix { diagonal: major == minor });
                }
            }
            (Op::TypeArray | Op::TypeRuntimeArray, &[element, ref length @ ..]) => {
                let Some(stride) = self.decoration(ty, None, Decoration::ArrayStride) else {
                    return;
                };
                let length =
                    length.first().and_then(|id| self.constants.get(id)).map_or(u32::MAX, |n| *n);
                let is_parameter = place.is_parameter && length <= MAX_PARAMETER_ARRAY;
                for offset in
                    (place.offset..limit).step_by(stride.max(1) as usize).take(length as usize)
                {
                    self.walk(element, Place { offset, is_parameter, ..place }, limit, leaves);
                }
            }
            (Op::TypeStruct, members) => {
                for (index, &member) in (0..).zip(members) {
                    let get = |kind| self.decoration(ty, Some(index), kind);
                    let place = Place {
                        offset: place.offset + get(Decoration::Offset).unwrap_or(0),
                        matrix_stride: get(Decoration::MatrixStride).unwrap_or(0),
                        is_row_major: get(Decoration::RowMajor).is_some(),
                        ..place
                    };
                    self.walk(member, place, limit, leaves);
                }
            }
            _ => {}
        }
    }
}
