//! The names and types in a SPIR-V module that let a user give and read values as text.
//!
//! Whatever is malformed is passed over: the compiler reports it. That rules out `rspirv`, whose
//! parser panics on a module that is cut short.

mod members;

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, Result};
use spirv::{Decoration, Dim, ExecutionModel, ImageFormat, Op, StorageClass};
use wavec::Stage;
use wavec_front::spirv::{Instruction, stage_of_model};
use wavec_isa::format::VulkanFormat;

pub use members::Member;

/// The types of a sane block nest less deep, and number less, than this.
const MAX_TYPE_VISITS: u32 = 4096;

/// A scalar type, with its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Uint(u32),
    Int(u32),
    Float(u32),
}

impl Scalar {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Bool => 4,
            Self::Uint(bits) | Self::Int(bits) | Self::Float(bits) => bits / 8,
        }
    }

    /// The bits of the value that `text` spells.
    pub fn parse(self, text: &str) -> Result<u64> {
        let lower = text.to_ascii_lowercase();
        let integer = match lower.strip_prefix("0x") {
            Some(digits) => i128::from_str_radix(digits, 16).ok(),
            None => lower.parse().ok(),
        };
        let within = |low: i128, end: i128| integer.filter(|value| (low..end).contains(value));
        let bits = match self {
            Self::Bool => {
                lower.parse::<bool>().ok().map(u64::from).or(within(0, 2).map(|value| value as u64))
            }
            Self::Uint(bits) => within(0, 1 << bits).map(|value| value as u64),
            Self::Int(bits) => within(-1 << (bits - 1), 1 << (bits - 1))
                .map(|value| value as u64 & u64::MAX >> (64 - bits)),
            Self::Float(16) => {
                lower.parse().ok().map(|value| half::f16::from_f64(value).to_bits().into())
            }
            Self::Float(32) => lower.parse().ok().map(|value: f32| value.to_bits().into()),
            Self::Float(_) => lower.parse().ok().map(f64::to_bits),
        };
        bits.with_context(|| format!("`{text}` is no value of type {self}"))
    }
}

/// As AmberScript names the type.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("bool"),
            Self::Uint(bits) => write!(f, "uint{bits}"),
            Self::Int(bits) => write!(f, "int{bits}"),
            Self::Float(32) => f.write_str("float"),
            Self::Float(64) => f.write_str("double"),
            Self::Float(bits) => write!(f, "float{bits}"),
        }
    }
}

/// A uniform, storage or push constant block.
pub struct Block {
    /// The names of the variable, its type and a lone member, where they have one.
    pub names: Vec<String>,
    /// The type of all its numbers, or `None` if they differ.
    pub scalar: Option<Scalar>,
    pub bytes: u64,
}

/// A texture, a storage image or a texel buffer.
pub struct ImageDeclaration {
    pub name: Option<String>,
    pub dim: Dim,
    pub is_arrayed: bool,
    pub texel: Scalar,
    pub format: Option<VulkanFormat>,
}

impl ImageDeclaration {
    /// One that holds all that a shader can read or write.
    pub fn widest_format(&self) -> VulkanFormat {
        known_format(match self.texel {
            Scalar::Uint(_) => "R32G32B32A32_UINT",
            Scalar::Int(_) => "R32G32B32A32_SINT",
            _ => "R32G32B32A32_SFLOAT",
        })
    }
}

pub fn known_format(name: &str) -> VulkanFormat {
    VulkanFormat::from_name(name).expect("the name is one of Vulkan's")
}

fn vulkan_format(declared: ImageFormat) -> Option<VulkanFormat> {
    match declared {
        ImageFormat::R11fG11fB10f => return Some(known_format("B10G11R11_UFLOAT_PACK32")),
        ImageFormat::Rgb10A2 => return Some(known_format("A2B10G10R10_UNORM_PACK32")),
        ImageFormat::Rgb10a2ui => return Some(known_format("A2B10G10R10_UINT_PACK32")),
        _ => {}
    }
    // The others are spelt as their channels, their bits and their kind of number.
    let name = format!("{declared:?}").to_uppercase();
    let (channels, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let (bits, kind) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
    let number = match kind {
        "" => "UNORM",
        "F" => "SFLOAT",
        "I" => "SINT",
        "UI" => "UINT",
        other => other,
    };
    let channels: String = channels.chars().map(|channel| format!("{channel}{bits}")).collect();
    VulkanFormat::from_name(&format!("{channels}_{number}"))
}

#[derive(Default)]
pub struct Declarations {
    /// The operands after the result id; for a constant or variable, its type comes first.
    definitions: HashMap<u32, (Op, Vec<u32>)>,
    /// By (id, member), as are the decorations.
    names: HashMap<(u32, Option<u32>), String>,
    decorations: HashMap<(u32, Option<u32>, u32), u32>,
    pub entry_points: Vec<(Stage, String)>,
    /// In the order of the module.
    values: Vec<u32>,
}

impl Declarations {
    pub fn new(module: &[u32]) -> Self {
        let mut found = Self::default();
        Instruction::all(module)
            .take_while(|inst| inst.op() != Op::Function)
            .for_each(|inst| found.declare(inst));
        found
    }

    fn declare(&mut self, inst: Instruction) {
        let op = inst.op();
        match (op, inst.operands) {
            (Op::EntryPoint, &[model, ..]) => {
                let stage = ExecutionModel::from_u32(model).and_then(stage_of_model);
                self.entry_points.extend(stage.map(|stage| (stage, inst.string(2))));
            }
            (Op::Name, &[id, ..]) => _ = self.names.insert((id, None), inst.string(1)),
            (Op::MemberName, &[id, member, ..]) => {
                _ = self.names.insert((id, Some(member)), inst.string(2));
            }
            (Op::Decorate, &[id, kind, value]) => {
                _ = self.decorations.insert((id, None, kind), value);
            }
            (Op::MemberDecorate, &[id, member, kind, ref value @ ..]) => {
                self.decorations
                    .insert((id, Some(member), kind), value.first().copied().unwrap_or(0));
            }
            (_, &[ty, id, ref rest @ ..]) if op.is_constant() || op == Op::Variable => {
                self.definitions.insert(id, (op, [&[ty], rest].concat()));
                self.values.push(id);
            }
            (_, &[id, ref rest @ ..]) if op.is_type() => {
                _ = self.definitions.insert(id, (op, rest.to_vec()));
            }
            _ => {}
        }
    }

    fn definition(&self, id: u32) -> Option<(Op, &[u32])> {
        self.definitions.get(&id).map(|(op, operands)| (*op, operands.as_slice()))
    }

    fn decoration(&self, id: u32, member: Option<u32>, kind: Decoration) -> Option<u32> {
        self.decorations.get(&(id, member, kind as u32)).copied()
    }

    fn name(&self, id: u32, member: Option<u32>) -> Option<String> {
        self.names.get(&(id, member)).filter(|name| !name.is_empty()).cloned()
    }

    /// The first compute, vertex or fragment entry point that has this stage and name.
    pub fn entry_point(&self, stage: Option<Stage>, name: Option<&str>) -> Option<(Stage, String)> {
        let fits = |entry: &&(Stage, String)| {
            matches!(entry.0, Stage::Compute | Stage::Vertex | Stage::Fragment)
                && stage.is_none_or(|stage| stage == entry.0)
                && name.is_none_or(|name| name == entry.1)
        };
        self.entry_points.iter().find(fits).cloned()
    }

    fn scalar(&self, ty: u32) -> Option<Scalar> {
        match self.definition(ty)? {
            (Op::TypeBool, _) => Some(Scalar::Bool),
            (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), 0]) => Some(Scalar::Uint(bits)),
            (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), _]) => Some(Scalar::Int(bits)),
            (Op::TypeFloat, &[bits @ (16 | 32 | 64)]) => Some(Scalar::Float(bits)),
            (Op::TypePointer, _) => Some(Scalar::Uint(64)),
            _ => None,
        }
    }

    /// The id and type of the specialisation constant with this id or name.
    pub fn spec_constant(&self, key: &str) -> Option<(u32, Scalar)> {
        self.values.iter().find_map(|&value| {
            let id = self.decoration(value, None, Decoration::SpecId)?;
            let is_meant = key.parse() == Ok(id) || self.name(value, None).as_deref() == Some(key);
            Some((id, self.scalar(self.definition(value)?.1[0])?)).filter(|_| is_meant)
        })
    }

    fn variable(&self, place: Option<(u32, u32)>) -> Option<(u32, u32)> {
        self.variables(place).next()
    }

    /// The variables at (set, binding), or that of the push constants, each with the type of one descriptor.
    fn variables(&self, place: Option<(u32, u32)>) -> impl Iterator<Item = (u32, u32)> {
        // What lies in a heap has only a type, whose id stands for its binding.
        let in_heap = place.filter(|place| wavec::Heap::of_set(place.0).is_some());
        in_heap.map(|(_, ty)| (ty, ty)).into_iter().chain(self.values.iter().filter_map(
            move |&id| {
                let (Op::Variable, &[pointer, class, ..]) = self.definition(id)? else {
                    return None;
                };
                let set = self.decoration(id, None, Decoration::DescriptorSet).unwrap_or(0);
                let is_meant = match place {
                    Some(_) => {
                        self.decoration(id, None, Decoration::Binding).map(|binding| (set, binding))
                            == place
                    }
                    None => class == StorageClass::PushConstant as u32,
                };
                is_meant.then_some(())?;
                let element = |&ty: &u32| match self.definition(ty)? {
                    (
                        Op::TypeArray | Op::TypeRuntimeArray | Op::TypeSampledImage,
                        &[element, ..],
                    ) => Some(element),
                    _ => None,
                };
                let types =
                    std::iter::successors(self.definition(pointer)?.1.get(1).copied(), element);
                Some((id, types.take(MAX_TYPE_VISITS as usize).last()?))
            },
        ))
    }

    /// The image at (set, binding), unless it is multisampled.
    pub fn image(&self, place: (u32, u32)) -> Option<ImageDeclaration> {
        // A sampler may share its binding.
        let is_image =
            |(_, ty): &(u32, u32)| matches!(self.definition(*ty), Some((Op::TypeImage, _)));
        let (variable, ty) = self.variables(Some(place)).find(is_image)?;
        let (Op::TypeImage, &[texel, dim, _, arrayed, 0, _, format, ..]) = self.definition(ty)?
        else {
            return None;
        };
        Some(ImageDeclaration {
            name: self.name(variable, None),
            dim: Dim::from_u32(dim)?,
            is_arrayed: arrayed != 0,
            texel: self.scalar(texel)?,
            format: ImageFormat::from_u32(format).and_then(vulkan_format),
        })
    }

    /// The block at (set, binding), or the push constants; a runtime array gets `length` elements.
    pub fn block(&self, place: Option<(u32, u32)>, length: u64) -> Option<Block> {
        let (variable, ty) = self.variable(place)?;
        let lone_member = self.name(ty, Some(0)).filter(|_| self.name(ty, Some(1)).is_none());
        let names = [self.name(variable, None), lone_member, self.name(ty, None)];

        let mut walk = Walk { declarations: self, length, scalars: Vec::new(), visits: 0 };
        let bytes = walk.size(ty, None)?;
        walk.scalars.dedup();
        let scalar = if let [only] = walk.scalars[..] { Some(only) } else { None };
        Some(Block { names: names.into_iter().flatten().collect(), scalar, bytes })
    }
}

/// Measures a block, and lists its scalar types.
struct Walk<'a> {
    declarations: &'a Declarations,
    length: u64,
    scalars: Vec<Scalar>,
    visits: u32,
}

impl Walk<'_> {
    /// `member` is the structure member that has this type, whose decorations lay out a matrix.
    fn size(&mut self, ty: u32, member: Option<(u32, u32)>) -> Option<u64> {
        let all = self.declarations;
        self.visits = Some(self.visits + 1).filter(|&visits| visits < MAX_TYPE_VISITS)?;
        if let Some(scalar) = all.scalar(ty) {
            self.scalars.push(scalar);
            return Some(scalar.bytes().into());
        }
        let array_stride = all.decoration(ty, None, Decoration::ArrayStride);
        let of_member = |kind| member.and_then(|(id, index)| all.decoration(id, Some(index), kind));
        let (element, count, stride) = match all.definition(ty)? {
            (Op::TypeStruct, members) => {
                return members.iter().zip(0..).try_fold(0, |end: u64, (&field, index)| {
                    let offset = all.decoration(ty, Some(index), Decoration::Offset)?;
                    Some(
                        end.max(self.size(field, Some((ty, index)))?.saturating_add(offset.into())),
                    )
                });
            }
            (Op::TypeVector, &[element, count]) => (element, count.into(), None),
            (Op::TypeMatrix, &[column, columns]) => {
                let rows = *all.definition(column)?.1.get(1)?;
                let count = if of_member(Decoration::RowMajor).is_some() { rows } else { columns };
                (column, count.into(), of_member(Decoration::MatrixStride))
            }
            (Op::TypeArray, &[element, length]) => match all.definition(length)? {
                (Op::Constant | Op::SpecConstant, &[_, count, ..]) => {
                    (element, count.into(), array_stride)
                }
                _ => (element, self.length, array_stride),
            },
            (Op::TypeRuntimeArray, &[element]) => (element, self.length, array_stride),
            _ => return None,
        };
        let size = self.size(element, member)?;
        Some(stride.map_or(size, u64::from).saturating_mul(count))
    }
}
