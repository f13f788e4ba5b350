//! Cooperative matrices of 16 by 16. Each lane holds a vector of elements, as WMMA wants them.
//!
//! A lane's elements lie in one *line*: a row of A, or a column of the others. The line's number is
//! the lane's within its group of 16, and the group decides which of the line's elements they are.

use super::Translator;
use super::error::{Result, invalid, require, unsupported};
use super::math::bits::{Scalars, pack, unpack};
use super::memory::apply_operands;
use super::pointer::{Pointer, Space};
use super::refusal::require_capability;
use super::types::{Class, Encoding, Kind, Layout, Scalar, TypeId, TypeInfo};
use super::words::{Id, Instruction};
use spirv::{Capability, CooperativeMatrixOperands as Operands, Op as Spv};
use wavec_ir::{Inst, MatrixKind, MatrixProduct, Op, Scope, Stage, Type, Value};
use wavec_isa::{Feature, Generation};

const SIDE: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    A,
    B,
    Accumulator,
    /// That of GFX11, whose elements take a dword each, and alternate between the groups.
    SpreadAccumulator,
}

/// The elements of a matrix in memory that belong to this lane.
struct Line {
    first: Pointer,
    /// In bytes; `None` if they are neighbours.
    distance: Option<Value>,
}

fn product_kind(scalars: [Scalar; 3]) -> Option<MatrixKind> {
    use {Class::*, Encoding::*};
    Some(match scalars.map(|scalar| (scalar.class, scalar.bits)) {
        [(Float, 16), (Float, 16), (Float, 32)] => MatrixKind::HalvesToFloats,
        [(Float, 16), (Float, 16), (Float, 16)] => MatrixKind::Halves,
        [(Int, 8), (Int, 8), (Int, 32)] => MatrixKind::Bytes,
        [(Encoded(BFloat16), _), (Encoded(BFloat16), _), (Encoded(BFloat16), _)] => {
            MatrixKind::BFloats
        }
        [(Encoded(a), _), (Encoded(b), _), (Float, 32)] => match (a, b) {
            (BFloat16, BFloat16) => MatrixKind::BFloatsToFloats,
            (E4M3, E4M3) => MatrixKind::E4M3ByE4M3,
            (E4M3, E5M2) => MatrixKind::E4M3ByE5M2,
            (E5M2, E4M3) => MatrixKind::E5M2ByE4M3,
            (E5M2, E5M2) => MatrixKind::E5M2ByE5M2,
            _ => return None,
        },
        _ => return None,
    })
}

impl Translator<'_> {
    /// `None` for a form that the GPU lacks.
    pub(super) fn matrix_type(&mut self, operands: &[Id]) -> Result<Option<TypeInfo>> {
        let &[element, scope, rows, columns, role] = operands else { return Ok(None) };
        let (gpu, sizes) = (self.request.gpu, self.request.subgroup_sizes);
        let part = &self.ids.types[self.ids.ty(element)?];
        let is_known = part.kind == Kind::Scalar
            && part.scalar != Scalar::BOOL
            && self.scope(scope)? == Scope::Subgroup
            && [self.constant_bits(rows)?, self.constant_bits(columns)?] == [SIDE.into(); 2];
        if !is_known || gpu.is_some_and(|gpu| !gpu.has(Feature::MatrixMultiply)) {
            return Ok(None);
        }
        self.interface.has_matrices = true;
        // The workgroup's size is not known yet. If this guess is wrong, the module is read again.
        let lanes = *self.entry.matrix_lanes.insert(sizes.map_or(64, |sizes| sizes[1]));
        let is_gfx11 = gpu.is_some_and(|gpu| gpu.generation() < Generation::Gfx12);
        let role = match self.constant_bits(role)? {
            0 => Role::A,
            1 => Role::B,
            2 if is_gfx11 => Role::SpreadAccumulator,
            2 => Role::Accumulator,
            _ => return Err(invalid("a cooperative matrix has an unknown use")),
        };
        let is_repeated = is_gfx11 && role != Role::SpreadAccumulator;
        let length = if is_repeated { SIDE } else { SIDE * SIDE / lanes };
        let vector = self.repeat(Kind::Vector, element, length)?;
        let signature = vector.signature ^ (role as u64 + 1);
        Ok(Some(TypeInfo { role: Some(role), signature, ..vector }))
    }

    /// Arithmetic works lane by lane, so it cannot change what a matrix is for.
    #[cold]
    pub(super) fn require_role(&self, role: Role, operands: &[Id]) -> Result<()> {
        for &operand in operands {
            if self.ids.types[self.ids.run(operand)?.ty].role.is_some_and(|own| own != role) {
                return Err(unsupported("a change of a cooperative matrix's use"));
            }
        }
        Ok(())
    }

    fn role_of(&mut self, ty: TypeId) -> Result<Role> {
        self.admit(ty)?;
        self.ids.types[ty].role.ok_or_else(|| invalid("a type is not a cooperative matrix"))
    }

    pub(super) fn matrix_length(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, matrix] = inst.first()?;
        let matrix = self.ids.ty(matrix)?;
        self.role_of(matrix)?;
        let length = self.b.u32(self.ids.types[matrix].length);
        self.define_numbers(id, self.ids.ty(ty)?, &[length])
    }

    pub(super) fn matrix_instruction(&mut self, inst: Instruction) -> Result<()> {
        if self.interface.stage != Stage::Compute {
            return Err(unsupported("a cooperative matrix outside a compute shader"));
        }
        match inst.op() {
            Spv::CooperativeMatrixLoadKHR => self.load_matrix(inst),
            Spv::CooperativeMatrixStoreKHR => self.store_matrix(inst),
            _ => self.multiply_matrices(inst),
        }
    }

    fn load_matrix(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, pointer] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        let line = self.line(ty, pointer, inst.rest(3))?;
        let start = self.ids.end();
        self.for_each_part(ty, &line, |this, part, _| this.load(part))?;
        self.ids.finish(id, ty, start)
    }

    fn store_matrix(&mut self, inst: Instruction) -> Result<()> {
        let [pointer, matrix] = inst.first()?;
        let matrix = self.ids.run(matrix)?;
        let line = self.line(matrix.ty, pointer, inst.rest(2))?;
        self.for_each_part(matrix.ty, &line, |this, part, index| {
            this.store(part, matrix.start + index)
        })
    }

    /// `operands` are the layout, the stride and the memory operands.
    fn line(&mut self, ty: TypeId, pointer: Id, operands: &[u32]) -> Result<Line> {
        let role = self.role_of(ty)?;
        let mut first = self.pointer_to(pointer, self.ids.types[ty].element)?;
        apply_operands(&mut first, operands.get(2..).unwrap_or_default());
        let (pointee, matrix) = (self.ids.types[first.ty], self.ids.types[ty]);
        let is_memory =
            matches!(first.space, Space::Buffer | Space::AnyBuffer | Space::Shared | Space::Global);
        require(is_memory && pointee.rows > 0, "a matrix must lie in an array of numbers")?;
        let &[layout, stride, ..] = operands else {
            return Err(invalid("an access to a matrix needs a layout and a stride"));
        };
        let is_along = match self.constant_bits(layout)? {
            layout @ 0..=1 => (layout == 0) == (role == Role::A),
            _ => return Err(unsupported("a matrix layout other than by rows or by columns")),
        };
        let (stride, lane) = (self.words_of(stride, 1)?[0], self.lane_id());
        let (b, size) = (&mut *self.b, matrix.scalar.bytes());
        let stride = b.int_op_by(Op::IMul, stride, pointee.size[Layout::Tight as usize].into());
        let size_value = b.u32(size);
        let [across, along] = if is_along { [stride, size_value] } else { [size_value, stride] };

        let (number, group) = (b.int_op_by(Op::And, lane, 15), b.int_op_by(Op::UShr, lane, 4));
        let groups = SIDE / matrix.length;
        let (start, step) = match (role, groups) {
            (_, 1) => (b.u32(0), 1),
            (Role::SpreadAccumulator, _) => (group, groups),
            (_, 2) => (b.int_op_by(Op::Shl, group, 3), 1),
            // The groups start at 0, 8, 4 and 12.
            _ => {
                let reversed = b.int_op(Op::BitReverse, &[group]);
                (b.int_op_by(Op::UShr, reversed, 28), 1)
            }
        };
        let (to_line, within) = (b.imul(number, across), b.imul(start, along));
        let own = b.iadd(to_line, within);
        let distance = (!is_along || step > 1).then(|| b.int_op_by(Op::IMul, along, step.into()));

        // Vulkan aligns the pointer and the stride to 16 bytes.
        let bytes = if distance.is_none() { size * matrix.length } else { size };
        let aligned = first.offset.trailing_zeros().min(4);
        if aligned < bytes.ilog2().min(4) {
            self.fold_offset(&mut first);
        }
        first.dynamic = self.add_offsets(first.dynamic, own);
        (first.align_log2, first.layout) = (bytes.ilog2().min(4) as u8, Layout::Explicit);
        (first.row_major, first.matrix_stride) = (false, 0);
        Ok(Line { first, distance })
    }

    /// Visits what can be accessed as one vector, with the index of its first element.
    fn for_each_part(
        &mut self,
        ty: TypeId,
        line: &Line,
        mut visit: impl FnMut(&mut Self, &Pointer, u32) -> Result<()>,
    ) -> Result<()> {
        let Some(distance) = line.distance else {
            return visit(self, &Pointer { ty, ..line.first }, 0);
        };
        let TypeInfo { element, length, .. } = self.ids.types[ty];
        (0..length).try_for_each(|index| {
            let offset = self.b.int_op_by(Op::IMul, distance, index.into());
            let dynamic = self.add_offsets(line.first.dynamic, offset);
            visit(self, &Pointer { ty: element, dynamic, ..line.first }, index)
        })
    }

    fn multiply_matrices(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, a, b, c] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        let runs = [self.ids.run(a)?, self.ids.run(b)?, self.ids.run(c)?];
        let role = self.role_of(ty)?;
        let roles = runs.map(|run| self.ids.types[run.ty].role);
        let fits =
            roles == [Role::A, Role::B, role].map(Some) && !matches!(role, Role::A | Role::B);
        require(fits, "the uses of the matrices do not fit their product")?;

        let scalars = runs.map(|run| self.ids.types[run.ty].scalar);
        let TypeInfo { scalar, length, .. } = self.ids.types[ty];
        let Some(kind) = product_kind(scalars).filter(|_| scalars[2] == scalar) else {
            return Err(unsupported("a product of matrices with these component types"));
        };
        if scalars[0].bits == 8 && kind != MatrixKind::Bytes {
            require_capability(Capability::Float8CooperativeMatrixEXT, self.request.gpu)?;
        }
        let operands = Operands::from_bits_truncate(inst.word(5).unwrap_or(0));
        let saturate = operands.contains(Operands::SATURATING_ACCUMULATION_KHR);
        let signed_sum = Operands::MATRIX_C_SIGNED_COMPONENTS_KHR
            | Operands::MATRIX_RESULT_SIGNED_COMPONENTS_KHR;
        if saturate && !operands.contains(signed_sum) {
            return Err(unsupported("a product of matrices that saturates and is not signed"));
        }
        let product = MatrixProduct {
            kind,
            a_signed: operands.contains(Operands::MATRIX_A_SIGNED_COMPONENTS_KHR),
            b_signed: operands.contains(Operands::MATRIX_B_SIGNED_COMPONENTS_KHR),
            saturate,
        };

        let sum_size = if role == Role::SpreadAccumulator { 4 } else { scalar.bytes() };
        let sizes = [scalars[0].bytes(), scalars[1].bytes(), sum_size];
        let args: [Value; 3] = std::array::from_fn(|index| {
            let dwords = pack(self.b, self.ids.values(runs[index]), scalars[index], sizes[index]);
            self.b.vec(&dwords)
        });
        let sum_type: Type = self.b.ty(args[2]);
        let sum = self.b.emit(Inst::new(Op::MatrixMulAdd, sum_type, &args).with_imm(product));
        let dwords: Scalars =
            (0..sum_type.dword_count()).map(|at| self.b.extract(sum, at)).collect();
        let elements = unpack(self.b, &dwords, scalar, sum_size, length as usize);
        self.define_numbers(id, ty, &elements)
    }
}
