//! Lays out the default uniform block, and gives slots to blocks, samplers and images.
//!
//! A resource gets the slot that its binding names if that is free, and else the first that is.

use super::declared::{Member, Shape, Variable};
use super::program::{Block, Texture, Uniform};
use super::{Entry, LinkError, Linker, Place, Space, refuse};
use spirv::StorageClass;
use std::collections::BTreeMap;

/// Of the default block. OpenGL asks for 4 KiB in each stage.
const MAX_DEFAULT_BYTES: u32 = 1 << 20;

/// The declarations of one uniform or block in all the stages.
struct Shared<'a> {
    entries: Vec<Entry<'a>>,
    /// The one with the longest array.
    largest: &'a Variable,
    binding: u32,
}

/// What identifies a uniform or a block in other stages.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key<'a> {
    Location(u32),
    Name(&'a str),
    Binding(u32),
    /// By module and id.
    Nothing(usize, u32),
}

/// The state of a walk through the type of a uniform or a block.
#[derive(Clone, Copy, Default)]
struct Cursor<'a> {
    block: Option<usize>,
    offset: u32,
    member: Option<&'a Member>,
    /// The first slot of each sampler or image member from here on.
    slots: &'a [u32],
    /// The index into all the arrays around it, as if they were one.
    element: u32,
    binding: Option<u32>,
}

impl Shape {
    /// For each sampler or image member: whether it is an image, and how many of it there are.
    fn textures(&self) -> Vec<(bool, u32)> {
        match self.innermost() {
            (&Shape::Texture { is_image }, count) => vec![(is_image, count)],
            (Shape::Struct(members), count) => {
                let inner = members.iter().flat_map(|member| member.shape.textures());
                inner.map(|(is_image, own)| (is_image, own.saturating_mul(count))).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Space {
    fn allocate_at(&mut self, wish: u32, count: u32) -> u32 {
        if !self.is_free(wish, count) {
            return self.allocate(count);
        }
        self.take(wish, count);
        wish
    }
}

impl<'a> Linker<'a> {
    pub(super) fn link_uniforms(&mut self, order: &[usize]) -> Result<(), LinkError> {
        self.place_loose(self.merge(order, StorageClass::UniformConstant)?)?;
        self.place_blocks(self.merge(order, StorageClass::Uniform)?, false);
        self.place_blocks(self.merge(order, StorageClass::StorageBuffer)?, true);
        Ok(())
    }

    /// Those with a binding come first: no binding at all also reads as 0.
    fn merge(&self, order: &[usize], class: StorageClass) -> Result<Vec<Shared<'a>>, LinkError> {
        let (mut merged, mut known) = (Vec::<Shared<'a>>::new(), BTreeMap::new());
        for entry @ (module, variable) in order.iter().flat_map(|&m| self.variables(m, class)) {
            let name = Some(variable.link_name()).filter(|name| !name.is_empty()).map(Key::Name);
            let mut keys =
                Vec::from_iter(variable.location.map(Key::Location).into_iter().chain(name));
            if keys.is_empty() {
                keys.push(match variable.block_name {
                    Some(_) => Key::Binding(variable.binding),
                    None => Key::Nothing(module, variable.id),
                });
            }
            let is_same = |&index: &usize| {
                let Shared { entries, largest, binding } = &merged[index];
                let bindings = [*binding, variable.binding];
                let locations = largest.location.zip(variable.location);
                entries.last().is_some_and(|last| last.0 != module)
                    && (bindings[0] == bindings[1] || bindings.contains(&0))
                    && locations.is_none_or(|(own, other)| own == other)
            };
            let found = keys.iter().find_map(|key| known.get(key).copied()).filter(is_same);
            let index = found.unwrap_or(merged.len());
            known.extend(keys.into_iter().map(|key| (key, index)));
            let Some(shared) = merged.get_mut(index) else {
                merged.push(Shared {
                    entries: vec![entry],
                    largest: variable,
                    binding: variable.binding,
                });
                continue;
            };
            if !shared.largest.shape.matches_but_for_length(&variable.shape) {
                return Err(refuse(entry, "has another type in an earlier stage"));
            }
            let initial =
                |entry: &Entry<'a>| Some(&entry.1.initial).filter(|bytes| !bytes.is_empty());
            if shared
                .entries
                .iter()
                .find_map(initial)
                .zip(initial(&entry))
                .is_some_and(|(a, b)| a != b)
            {
                return Err(refuse(entry, "has another initial value in an earlier stage"));
            }
            if variable.shape.innermost().1 > shared.largest.shape.innermost().1 {
                shared.largest = variable;
            }
            shared.binding = shared.binding.max(variable.binding);
            shared.entries.push(entry);
        }
        merged.sort_by_key(|shared| shared.binding == 0);
        Ok(merged)
    }

    fn place_loose(&mut self, uniforms: Vec<Shared<'a>>) -> Result<(), LinkError> {
        let (mut spaces, mut bytes) = ([Space::default(), Space::default()], Vec::new());
        for Shared { entries, largest, binding } in uniforms {
            // Alignment to 16 lets the loads of a vector or a matrix be as wide as they can.
            let align = if largest.bytes > 8 { 16 } else { largest.bytes.max(4) };
            let offset = (bytes.len() as u32).next_multiple_of(align);
            if offset.saturating_add(largest.bytes) > MAX_DEFAULT_BYTES {
                return Err(refuse(entries[0], "and the other uniforms take more than 1 MiB"));
            }
            bytes.resize((offset + largest.bytes) as usize, 0);
            let textures = largest.shape.textures().into_iter();
            let slots: Vec<u32> = textures
                .map(|(is_image, count)| spaces[usize::from(is_image)].allocate_at(binding, count))
                .collect();
            for &entry @ (_, variable) in &entries {
                for (byte, &initial) in bytes[offset as usize..].iter_mut().zip(&variable.initial) {
                    *byte = initial;
                }
                self.place(entry, Place::Loose { offset, slots: slots.clone() });
            }
            let mut location = entries.iter().find_map(|(_, variable)| variable.location);
            let binding = entries.iter().any(|entry| entry.1.has_binding).then_some(binding);
            let cursor = Cursor { offset, slots: &slots, binding, ..Cursor::default() };
            self.list(&largest.shape, largest.name.clone(), cursor, &mut location);
        }
        let words = bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        self.program.default_block = words.collect();
        Ok(())
    }

    fn place_blocks(&mut self, blocks: Vec<Shared<'a>>, is_storage: bool) {
        // The default block is constant buffer 0.
        let (mut space, first) = (Space::default(), u32::from(!is_storage));
        space.take(0, first);
        for Shared { entries, largest, binding } in blocks {
            let ((shape, length), name) = (largest.shape.innermost(), largest.link_name());
            let slot = space.allocate_at(binding.saturating_add(first), length);
            entries.into_iter().for_each(|entry| self.place(entry, Place::Block(slot)));
            let cursor = Cursor { block: Some(self.program.blocks.len()), ..Cursor::default() };
            let prefix = if largest.name.is_empty() { "" } else { name };
            self.list(shape, prefix.into(), cursor, &mut None);
            let (name, bytes) = (name.into(), largest.bytes);
            self.program.blocks.push(Block { name, is_storage, slot, length, binding, bytes });
        }
    }

    /// Adds the leaves of `shape` to the program. Each of their elements takes a location.
    fn list(&mut self, shape: &Shape, name: String, at: Cursor<'_>, next: &mut Option<u32>) {
        let (leaf, length, array_stride) = match shape {
            Shape::Array { element, length, stride } => (&**element, *length, *stride),
            _ => (shape, 1, 0),
        };
        let location = *next;
        match (shape, leaf) {
            (_, &Shape::Numbers(ty)) => {
                let scalar = if at.block.is_some() { ty.bits / 8 } else { ty.bits.max(32) / 8 };
                let given = at.member.filter(|member| member.matrix_stride != 0 && ty.columns > 1);
                let (column_stride, row_stride) = match given {
                    Some(member) if member.row_major => (scalar, member.matrix_stride),
                    Some(member) => (member.matrix_stride, scalar),
                    None => (scalar * ty.rows, scalar),
                };
                let Cursor { block, offset, .. } = at;
                self.program.uniforms.push(Uniform {
                    name,
                    location,
                    block,
                    ty,
                    length,
                    offset,
                    array_stride,
                    column_stride,
                    row_stride,
                });
            }
            (_, &Shape::Texture { is_image }) => {
                let first = at.element * length;
                let slot = at.slots.first().map_or(0, |slot| slot.saturating_add(first));
                let binding = at.binding.map_or(0, |binding| binding.saturating_add(first));
                self.program.textures.push(Texture {
                    name,
                    location,
                    is_image,
                    slot,
                    length,
                    binding,
                    is_unbound: at.binding.is_none(),
                });
            }
            (Shape::Struct(members), _) => {
                let mut slots = at.slots;
                for member in members {
                    let dot = if name.is_empty() { "" } else { "." };
                    let offset = at.offset.wrapping_add(member.offset);
                    let at = Cursor { offset, member: Some(member), slots, ..at };
                    self.list(&member.shape, format!("{name}{dot}{}", member.name), at, next);
                    slots = slots.get(member.shape.textures().len()..).unwrap_or_default();
                }
                return;
            }
            _ => {
                for index in 0..length {
                    let offset = at.offset.wrapping_add(index.wrapping_mul(array_stride));
                    let at = Cursor { offset, element: at.element * length + index, ..at };
                    self.list(leaf, format!("{name}[{index}]"), at, next);
                }
                return;
            }
        }
        *next = location.map(|location| location.saturating_add(length));
    }
}
