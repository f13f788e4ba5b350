//! The members of a block, by paths such as `lights[2].color`.

use spirv::{Decoration, Op};

use super::{Declarations, MAX_TYPE_VISITS, Scalar};

/// A part of a block.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    declarations: &'a Declarations,
    ty: u32,
    pub offset: u64,
    /// The structure and the index of the member that it is in, whose decorations lay out a matrix.
    owner: Option<(u32, u32)>,
    /// Of a column of a row-major matrix.
    scalar_stride: Option<u32>,
}

impl Declarations {
    /// What `path` names in the block at (set, binding), or in the push constants. It may start with
    /// one of `block_names`.
    pub fn member(
        &self,
        place: Option<(u32, u32)>,
        block_names: &[String],
        path: &str,
    ) -> Option<Member<'_>> {
        let ty = self.variable(place)?.1;
        let block = Member { declarations: self, ty, offset: 0, owner: None, scalar_stride: None };
        let steps = Vec::from_iter(path.split(['.', '[', ']']).filter(|step| !step.is_empty()));
        let follow =
            |steps: &[&str]| steps.iter().try_fold(block, |member, step| member.step(step));
        let (first, rest) = steps.split_first()?;
        let by_name = follow(&steps).filter(|_| first.parse::<u32>().is_err());
        by_name.or_else(|| follow(rest).filter(|_| block_names.iter().any(|name| name == first)))
    }

    /// The names of a block's own members.
    pub fn member_names(&self, place: Option<(u32, u32)>) -> Vec<String> {
        let block =
            |ty| Member { declarations: self, ty, offset: 0, owner: None, scalar_stride: None };
        let ty = self.variable(place).map_or(0, |(_, ty)| block(ty).unwrapped().ty);
        (0..).map_while(|index| self.name(ty, Some(index))).collect()
    }
}

impl Member<'_> {
    /// Compilers wrap a value in a structure to make it a block.
    fn unwrapped(self) -> Self {
        let all = self.declarations;
        let is_nameless =
            all.name(self.ty, Some(0)).is_none_or(|name| name.starts_with(['@', '_']));
        let is_wrapper =
            is_nameless && matches!(all.definition(self.ty), Some((Op::TypeStruct, [_])));
        self.part(0).filter(|_| is_wrapper).unwrap_or(self)
    }

    fn step(self, step: &str) -> Option<Self> {
        let whole = self.unwrapped();
        let all = self.declarations;
        whole.part(match all.definition(whole.ty)? {
            (Op::TypeStruct, members) => (0..members.len() as u32)
                .find(|&index| all.name(whole.ty, Some(index)).as_deref() == Some(step))?,
            (Op::TypeVector, _)
                if step.len() == 1
                    && let Some(at) = "xyzwrgba".find(step) =>
            {
                at as u32 % 4
            }
            _ => step.parse().ok()?,
        })
    }

    fn part(self, index: u32) -> Option<Self> {
        let all = self.declarations;
        let of_owner =
            |kind| self.owner.and_then(|(id, index)| all.decoration(id, Some(index), kind));
        let at = |ty, stride: u32| Self {
            ty,
            offset: self.offset.saturating_add(u64::from(index) * u64::from(stride)),
            ..self
        };
        let array_stride = || all.decoration(self.ty, None, Decoration::ArrayStride);
        match all.definition(self.ty)? {
            (Op::TypeStruct, members) => {
                let offset = self.offset.saturating_add(
                    all.decoration(self.ty, Some(index), Decoration::Offset)?.into(),
                );
                Some(Self {
                    ty: *members.get(index as usize)?,
                    offset,
                    owner: Some((self.ty, index)),
                    ..self
                })
            }
            (Op::TypeVector, &[element, count]) if index < count => {
                Some(at(element, self.scalar_stride.unwrap_or(all.scalar(element)?.bytes())))
            }
            (Op::TypeMatrix, &[column, count]) if index < count => {
                let stride = of_owner(Decoration::MatrixStride)?;
                let scalar = all.scalar(*all.definition(column)?.1.first()?)?;
                Some(match of_owner(Decoration::RowMajor) {
                    Some(_) => Self { scalar_stride: Some(stride), ..at(column, scalar.bytes()) },
                    None => at(column, stride),
                })
            }
            (Op::TypeArray, &[element, length]) => match all.definition(length)? {
                (Op::Constant, &[_, count, ..]) if index >= count => None,
                _ => Some(at(element, array_stride()?)),
            },
            (Op::TypeRuntimeArray, &[element]) => Some(at(element, array_stride()?)),
            _ => None,
        }
    }

    /// The offsets and types of its first `count` numbers, in the order that a constructor takes them.
    pub fn scalars(self, count: usize) -> Vec<(u64, Scalar)> {
        let (mut scalars, mut open) = (Vec::new(), vec![(self, 0)]);
        let mut idle_steps = 0;
        while let Some((member, index)) =
            open.pop().filter(|_| scalars.len() < count && idle_steps < MAX_TYPE_VISITS)
        {
            idle_steps += 1;
            if let Some(scalar) = self.declarations.scalar(member.ty) {
                scalars.push((member.offset, scalar));
                idle_steps = 0;
            } else if let Some(part) = member.part(index) {
                open.extend([(member, index + 1), (part, 0)]);
            }
        }
        scalars
    }
}
