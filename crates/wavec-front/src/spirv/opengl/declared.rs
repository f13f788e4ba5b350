//! The variables that a module declares, with their names and the shapes of their types.

use super::program::{NumberType, ScalarType};
use crate::spirv::Translator;
use crate::spirv::error::{Result, invalid, unsupported};
use crate::spirv::pointer::Space;
use crate::spirv::types::lay_out;
use crate::spirv::types::{Class, Kind, Layout, TypeId};
use crate::spirv::words::{HEADER_WORDS, Id, Instruction};
use spirv::{Decoration, Op as Spv, StorageClass};
use std::collections::BTreeMap;
use wavec_ir::{ResourceKind, Stage};

/// What one stage brings to the link.
#[derive(Clone, Debug)]
pub struct Declarations {
    pub(super) stage: Stage,
    pub(super) variables: Vec<Variable>,
    pub(super) shadow_result: Option<Id>,
}

impl Declarations {
    pub fn stage(&self) -> Stage {
        self.stage
    }
}

#[derive(Clone, Debug)]
pub(super) struct Variable {
    pub id: Id,
    /// Empty if it has none.
    pub name: String,
    /// The name of its type, if it is a block or an array of blocks.
    pub block_name: Option<String>,
    /// `StorageBuffer` also where the module says so with a decoration.
    pub class: StorageClass,
    /// Without the array of vertices around an input or output, or the members of a storage block.
    pub shape: Shape,
    /// Of the whole, or of one element if it is a block.
    pub bytes: u32,
    pub location: Option<u32>,
    pub binding: u32,
    pub has_binding: bool,
    pub per_patch: bool,
    /// Whether transform feedback takes any of it.
    pub is_captured: bool,
    pub is_referenced: bool,
    /// Empty without an initialiser.
    pub initial: Vec<u8>,
}

impl Variable {
    /// The name by which other stages know it.
    pub fn link_name(&self) -> &str {
        self.block_name.as_deref().unwrap_or(&self.name)
    }

    /// Whether it stands for a built-in of the compatibility profile.
    pub fn is_legacy(&self) -> bool {
        self.name.starts_with("gl_")
    }
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Numbers(NumberType),
    Texture { is_image: bool },
    Array { element: Box<Shape>, length: u32, stride: u32 },
    Struct(Vec<Member>),
}

#[derive(Clone, Debug)]
pub(super) struct Member {
    pub name: String,
    pub shape: Shape,
    pub offset: u32,
    /// 0 if columns follow each other without a gap.
    pub matrix_stride: u32,
    pub row_major: bool,
    pub location: Option<u32>,
}

impl Shape {
    /// What lies below all levels of arrays, and how many of it there are.
    pub fn innermost(&self) -> (&Shape, u32) {
        match self {
            Shape::Array { element, length, .. } => {
                let (shape, count) = element.innermost();
                (shape, count.saturating_mul(*length))
            }
            _ => (self, 1),
        }
    }

    pub fn matches(&self, other: &Shape) -> bool {
        match (self, other) {
            (Shape::Numbers(a), Shape::Numbers(b)) => a == b,
            (Shape::Texture { is_image: a }, Shape::Texture { is_image: b }) => a == b,
            (Shape::Array { length: a, .. }, Shape::Array { length: b, .. }) => {
                a == b && self.matches_but_for_length(other)
            }
            (Shape::Struct(a), Shape::Struct(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.shape.matches(&b.shape))
            }
            _ => false,
        }
    }

    /// An array that is declared without a length gets one in each stage from its uses there.
    pub fn matches_but_for_length(&self, other: &Shape) -> bool {
        match (self, other) {
            (Shape::Array { element: a, .. }, Shape::Array { element: b, .. }) => a.matches(b),
            _ => self.matches(other),
        }
    }
}

#[derive(Default)]
struct Names {
    variables: BTreeMap<Id, String>,
    /// By type, and member if it is one's.
    types: BTreeMap<(u32, Option<u32>), String>,
}

impl Names {
    fn of_type(&self, ty: TypeId, member: Option<u32>) -> String {
        self.types.get(&(ty.0, member)).cloned().unwrap_or_default()
    }
}

impl Translator<'_> {
    pub(in crate::spirv) fn list_variables(&mut self) -> Result<Declarations> {
        self.survey_module()?;
        let (names, mut variables) = (self.names()?, Vec::new());
        for index in 0..self.homes.globals.len() {
            let inst = Instruction::at(self.words, self.homes.globals[index])?;
            variables.extend(self.variable(inst, &names).map_err(|fault| fault.at(inst.offset))?);
        }
        let shadow_result =
            names.variables.iter().find(|(_, name)| name.starts_with("gl_ShadowResult("));
        let shadow_result = shadow_result.map(|(&id, _)| id);
        Ok(Declarations { stage: self.interface.stage, variables, shadow_result })
    }

    fn names(&self) -> Result<Names> {
        let mut names = Names::default();
        let declarations = Instruction::stream(self.words, HEADER_WORDS);
        for inst in declarations.take_while(|inst| inst.op() != Spv::Function) {
            let (member, name) = match inst.op() {
                Spv::Name => (None, inst.string(1)),
                Spv::MemberName => (Some(inst.word(1)?), inst.string(2)),
                _ => continue,
            };
            match self.ids.ty(inst.word(0)?) {
                Ok(ty) => names.types.insert((ty.0, member), name),
                Err(_) => names.variables.insert(inst.word(0)?, name),
            };
        }
        Ok(names)
    }

    fn variable(&mut self, inst: Instruction, names: &Names) -> Result<Option<Variable>> {
        let (pointer, id, mut ty, initializer) = self.variable_parts(inst)?;
        let Kind::Pointer(mut class) = self.ids.types[pointer].kind else { return Ok(None) };
        let (marks, is_referenced) = (self.ids.marks(id), self.usage(id)?.referenced);
        let inner = self.ids.types.innermost(ty);
        let members = self.ids.types.members(inner);
        let has = |mark| marks.has(mark) || members.iter().any(|member| member.marks.has(mark));
        let (per_patch, is_captured) = (has(Decoration::Patch), has(Decoration::Offset));
        let mut layout = Layout::Dwords;
        match class {
            StorageClass::Input | StorageClass::Output => {
                self.spend(self.entry.variables.len() as u32 / 16)?;
                if has_built_in(self, id, inner)
                    || !is_referenced && !self.entry.variables.contains(&id)
                {
                    return Ok(None);
                }
                if self.port_space(id, ty, class == StorageClass::Output) == Space::Vertices {
                    ty = self.ids.types[ty].element;
                }
            }
            StorageClass::Uniform | StorageClass::StorageBuffer => {
                if self.resource_kind(class, ty) == Some(ResourceKind::StorageBuffer) {
                    class = StorageClass::StorageBuffer;
                }
                layout = Layout::Explicit;
            }
            StorageClass::UniformConstant if !marks.has(Decoration::BuiltIn) => {}
            _ => return Ok(None),
        }
        let with_members = class != StorageClass::StorageBuffer;
        if with_members {
            self.admit(ty)?;
        }
        let types = &self.ids.types;
        let is_block = layout == Layout::Explicit || types[inner].marks.has(Decoration::Block);
        let bytes = types[if is_block { inner } else { ty }].size[layout as usize];
        let mut initial = Vec::new();
        if let Some(value) = initializer.filter(|_| class == StorageClass::UniformConstant) {
            let value = self.ids.run(value)?;
            types.require_alike(ty, value.ty)?;
            if !types[ty].opaque && !is_block {
                initial.resize(bytes as usize, 0);
                lay_out(types, &self.b.function, ty, self.ids.values(value), &mut initial);
            }
        }
        Ok(Some(Variable {
            id,
            name: names.variables.get(&id).cloned().unwrap_or_default(),
            block_name: is_block.then(|| names.of_type(inner, None)),
            class,
            shape: self.shape(ty, layout, names, with_members)?,
            bytes,
            location: self.ids.decoration(id, Decoration::Location),
            binding: self.ids.decoration(id, Decoration::Binding).unwrap_or(0),
            has_binding: self.ids.decoration(id, Decoration::Binding).is_some(),
            per_patch,
            is_captured,
            is_referenced,
            initial,
        }))
    }

    fn shape(
        &self,
        ty: TypeId,
        layout: Layout,
        names: &Names,
        with_members: bool,
    ) -> Result<Shape> {
        let info = &self.ids.types[ty];
        Ok(match info.kind {
            Kind::Scalar | Kind::Vector | Kind::Matrix => {
                let scalar = match info.scalar.class {
                    Class::Encoded(_) => {
                        return Err(unsupported("bfloat16 or an 8-bit float in OpenGL"));
                    }
                    Class::Bool => ScalarType::Bool,
                    Class::Float => ScalarType::Float,
                    Class::Int if info.signed => ScalarType::Sint,
                    Class::Int => ScalarType::Uint,
                };
                let columns = if info.kind == Kind::Matrix { info.length } else { 1 };
                let (bits, rows) = (info.scalar.bits.into(), info.rows.into());
                Shape::Numbers(NumberType { scalar, bits, rows, columns })
            }
            Kind::Image | Kind::SampledImage => Shape::Texture { is_image: info.image.storage },
            Kind::Array => Shape::Array {
                element: Box::new(self.shape(info.element, layout, names, with_members)?),
                length: info.length,
                stride: info.stride[layout as usize],
            },
            Kind::Struct => {
                let is_explicit = layout == Layout::Explicit;
                let members = (0..).zip(self.ids.types.members(ty)).filter(|_| with_members);
                let members = members.map(|(index, member)| {
                    Ok(Member {
                        name: names.of_type(ty, Some(index)),
                        shape: self.shape(member.ty, layout, names, true)?,
                        offset: member.offset[layout as usize],
                        matrix_stride: if is_explicit { member.matrix_stride } else { 0 },
                        row_major: is_explicit && member.marks.has(Decoration::RowMajor),
                        location: member.location,
                    })
                });
                Shape::Struct(members.collect::<Result<_>>()?)
            }
            _ => return Err(invalid("OpenGL has no variable of this type")),
        })
    }
}

fn has_built_in(translator: &Translator<'_>, id: Id, ty: TypeId) -> bool {
    let ids = &translator.ids;
    ids.marks(id).has(Decoration::BuiltIn)
        || ids.types.members(ty).iter().any(|member| member.built_in.is_some())
}
