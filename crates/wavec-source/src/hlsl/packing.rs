//! Direct3D packs the elements of a structured buffer without the padding that glslang gives them.

use std::collections::{HashMap, HashSet};

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Decoration, Op, StorageClass};

/// A type, or a member of it, and one of its decorations.
type Place = (u32, Option<u32>, Decoration);

struct Packer<'a> {
    types: HashMap<u32, &'a Instruction>,
    given: HashSet<Place>,
    packed: HashMap<Place, u32>,
    /// Of structures, which are packed once.
    sizes: HashMap<u32, (u32, u32)>,
}

/// `false` if push constants, which keep their padding, have a structure that must change.
pub fn pack_structured_buffers(module: &mut Module) -> bool {
    let declarations = || module.types_global_values.iter();
    let mut packer = Packer {
        types: declarations().filter_map(|it| Some((it.result_id?, it))).collect(),
        given: module.annotations.iter().filter_map(place).collect(),
        packed: HashMap::new(),
        sizes: HashMap::new(),
    };
    // A buffer is a structure with just the array, whose stride tells it from an array of resources.
    for inst in declarations().filter(|it| it.class.opcode == Op::TypeStruct) {
        if let (Some(id), &[Operand::IdRef(array)]) = (inst.result_id, &inst.operands[..])
            && packer.types[&array].class.opcode == Op::TypeRuntimeArray
            && packer.given.contains(&(array, None, Decoration::ArrayStride))
        {
            packer.pack(id, (id, None));
        }
    }
    // A type is declared before all that use it.
    let mut pushed = HashSet::new();
    for inst in declarations().rev() {
        let is_pushed = inst.operands.contains(&StorageClass::PushConstant.into());
        if is_pushed || inst.result_id.is_some_and(|id| pushed.contains(&id)) {
            pushed.extend(inst.operands.iter().filter_map(Operand::id_ref_any));
        }
    }
    let (packed, mut is_apart) = (packer.packed, true);
    for inst in &mut module.annotations {
        if let Some((place, &bytes)) = place(inst).and_then(|it| Some((it, packed.get(&it)?)))
            && let Some(Operand::LiteralBit32(old)) = inst.operands.last_mut()
        {
            is_apart &= std::mem::replace(old, bytes) == bytes || !pushed.contains(&place.0);
        }
    }
    is_apart
}

fn place(inst: &Instruction) -> Option<Place> {
    use Operand::{IdRef, LiteralBit32};
    match inst.operands[..] {
        [IdRef(id), Operand::Decoration(kind), ..] => Some((id, None, kind)),
        [IdRef(id), LiteralBit32(member), Operand::Decoration(kind), ..] => {
            Some((id, Some(member), kind))
        }
        _ => None,
    }
}

impl Packer<'_> {
    /// Gives the size and the alignment of a type. `holder` has the decorations of its matrices.
    fn pack(&mut self, id: u32, holder: (u32, Option<u32>)) -> (u32, u32) {
        use Operand::{IdRef, LiteralBit32};
        let inst = self.types[&id];
        match (inst.class.opcode, &inst.operands[..]) {
            (Op::TypeInt | Op::TypeFloat, &[LiteralBit32(bits), ..]) => (bits / 8, bits / 8),
            (Op::TypeVector, &[IdRef(scalar), LiteralBit32(count)]) => {
                let (bytes, alignment) = self.pack(scalar, holder);
                (bytes * count, alignment)
            }
            (Op::TypeMatrix, &[IdRef(column), LiteralBit32(count)]) => {
                let (bytes, scalar) = self.pack(column, holder);
                let by_rows = self.given.contains(&(holder.0, holder.1, Decoration::RowMajor));
                let stride = if by_rows { scalar * count } else { bytes };
                self.packed.insert((holder.0, holder.1, Decoration::MatrixStride), stride);
                (bytes * count, scalar)
            }
            (Op::TypeArray | Op::TypeRuntimeArray, &[IdRef(element), ref length @ ..]) => {
                let (bytes, alignment) = self.pack(element, holder);
                self.packed.insert((id, None, Decoration::ArrayStride), bytes);
                let constant = length.first().and_then(|it| self.types.get(&it.id_ref_any()?));
                match constant.map(|it| &it.operands[..]) {
                    Some(&[LiteralBit32(count)]) => (bytes.saturating_mul(count), alignment),
                    _ => (0, alignment),
                }
            }
            (Op::TypeStruct, _) if let Some(&known) = self.sizes.get(&id) => known,
            (Op::TypeStruct, members) => {
                let (mut end, mut alignment) = (0u32, 1);
                for (index, member) in (0..).zip(members.iter().filter_map(Operand::id_ref_any)) {
                    let (bytes, own) = self.pack(member, (id, Some(index)));
                    let offset = end.checked_next_multiple_of(own).unwrap_or(end);
                    self.packed.insert((id, Some(index), Decoration::Offset), offset);
                    (end, alignment) = (offset.saturating_add(bytes), alignment.max(own));
                }
                let size = (end.checked_next_multiple_of(alignment).unwrap_or(end), alignment);
                self.sizes.insert(id, size);
                size
            }
            _ => (4, 4),
        }
    }
}
