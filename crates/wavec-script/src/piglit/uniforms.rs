//! The `uniform` command, and the commands that say where in a block it writes.

use wavec::opengl::{NumberType, ScalarType, SlotKind, Uniform};

use super::Runner;
use super::line::Line;
use super::program::Scope;
use super::tgsi;
use crate::{Error, Result};

/// SPIR-V needs no names, so a script that uses it gives the place of a block's member itself.
#[derive(Default)]
pub struct BlockCursor {
    element: u32,
    binding: Option<u32>,
    offset: u32,
    matrix_stride: u32,
    row_major: bool,
}

/// Numbers as a script gives them, column after column.
pub struct Numbers {
    pub ty: NumberType,
    pub bits: Vec<u64>,
}

/// An element of an array, or a lone uniform.
#[derive(Clone, Copy)]
enum Selector<'a> {
    Name(&'a str),
    Location(u32),
}

impl BlockCursor {
    pub fn command(&mut self, mut line: Line<'_>) -> Result<()> {
        if line.accept("array index") {
            self.element = line.unsigned()?;
        } else if line.accept("binding") {
            self.binding = Some(line.unsigned()?);
        } else if line.accept("offset") {
            self.offset = line.unsigned()?;
        } else if line.accept("matrix stride") {
            self.matrix_stride = line.unsigned()?;
        } else {
            line.expect("row major")?;
            self.row_major = line.unsigned()? != 0;
        }
        Ok(())
    }
}

/// The type that GLSL calls `name`.
pub fn parse_type(name: &str) -> Option<NumberType> {
    use ScalarType::*;
    let scalars = [
        ("float", "", Float, 32),
        ("double", "d", Float, 64),
        ("int", "i", Sint, 32),
        ("uint", "u", Uint, 32),
        ("int64_t", "i64", Sint, 64),
        ("uint64_t", "u64", Uint, 64),
    ];
    let size = |text: &str| text.parse().ok().filter(|size| (2..=4).contains(size));
    scalars.into_iter().find_map(|(alone, prefix, scalar, bits)| {
        let (rows, columns) =
            match name.strip_prefix(prefix).and_then(|rest| rest.split_at_checked(3)) {
                _ if name == alone => (1, 1),
                Some(("vec", rows)) => (size(rows)?, 1),
                Some(("mat", sizes)) => {
                    let (columns, rows) = sizes.split_once('x').unwrap_or((sizes, sizes));
                    (size(rows)?, size(columns)?)
                }
                _ => return None,
            };
        Some(NumberType::new(scalar, bits, rows, columns))
    })
}

/// `name` without a last index, and that index.
pub fn split_index(name: &str) -> (&str, u32) {
    let split = name.strip_suffix(']').and_then(|rest| rest.rsplit_once('['));
    split.and_then(|(array, index)| Some((array, index.parse().ok()?))).unwrap_or((name, 0))
}

impl Selector<'_> {
    /// Which element of an array with this name and location is meant, if any.
    fn element(self, name: &str, location: Option<u32>, length: u32) -> Option<u32> {
        match self {
            Self::Name(whole) if whole == name => Some(0),
            Self::Name(whole) => Some(split_index(whole)).filter(|s| s.0 == name).map(|s| s.1),
            Self::Location(wanted) => wanted.checked_sub(location?),
        }
        .filter(|&element| element < length)
    }
}

impl Numbers {
    pub fn floats(values: &[f32], columns: u32) -> Self {
        let ty = NumberType::new(ScalarType::Float, 32, values.len() as u32 / columns, columns);
        Self { ty, bits: values.iter().map(|value| value.to_bits().into()).collect() }
    }

    pub fn integer(value: u32) -> Self {
        Self { ty: NumberType::new(ScalarType::Sint, 32, 1, 1), bits: vec![value.into()] }
    }

    /// Writes them to an element of `uniform`.
    fn write(&self, memory: &mut Vec<u8>, uniform: &Uniform, element: u32) -> Result<()> {
        let Self { ty, bits } = self;
        let is_float = |ty: NumberType| ty.scalar == ScalarType::Float;
        // A handle is one 64-bit number, or two of 32 bits.
        let is_convertible =
            uniform.ty.scalar == ScalarType::Bool || is_float(*ty) == is_float(uniform.ty);
        let has_room = ty.bits * ty.rows <= uniform.ty.bits * uniform.ty.rows
            && ty.columns <= uniform.ty.columns;
        if uniform.block.is_none() && !(is_convertible && has_room) {
            return Err(Error::invalid(format!("the uniform `{}` has another type", uniform.name)));
        }
        let size = ty.bits / 8;
        for (index, &bits) in (0..).zip(bits) {
            let bits = match uniform.ty.scalar {
                // TGSI takes only all ones for true.
                ScalarType::Bool if is_float(*ty) => {
                    u64::from(f32::from_bits(bits as u32) != 0.0).wrapping_neg()
                }
                ScalarType::Bool => u64::from(bits != 0).wrapping_neg(),
                _ => bits,
            };
            let steps = [
                (element, uniform.array_stride),
                (index / ty.rows, uniform.column_stride),
                (index % ty.rows, uniform.row_stride.max(size)),
            ];
            let distance: u64 =
                steps.into_iter().map(|(n, step)| u64::from(n) * u64::from(step)).sum();
            let start = (u64::from(uniform.offset) + distance) as usize;
            if start >= 1 << 20 {
                return Err(Error::invalid("a uniform lies past the limit of 1 MiB"));
            }
            memory.resize(memory.len().max(start + size as usize), 0);
            memory[start..][..size as usize].copy_from_slice(&bits.to_le_bytes()[..size as usize]);
        }
        Ok(())
    }
}

impl Scope {
    /// Says whether there is such a uniform.
    fn set(
        &mut self,
        selector: Selector<'_>,
        numbers: &Numbers,
        block_element: u32,
    ) -> Result<bool> {
        let mut found = false;
        for uniform in &self.names.uniforms {
            let Some(element) = selector.element(&uniform.name, uniform.location, uniform.length)
            else {
                continue;
            };
            let block = uniform.block.map(|block| &self.names.blocks[block]);
            let slot = block.map_or(0, |block| block.slot + block_element.min(block.length - 1));
            numbers.write(self.constants.entry(slot).or_default(), uniform, element)?;
            found = true;
        }
        for texture in &self.names.textures {
            if let Some(element) = selector.element(&texture.name, texture.location, texture.length)
            {
                let kind = if texture.is_image { SlotKind::Image } else { SlotKind::Sampler };
                self.units.insert((kind, texture.slot + element), numbers.bits[0] as u32);
                found = true;
            }
        }
        Ok(found)
    }

    fn set_in_block(&mut self, at: &BlockCursor, binding: u32, numbers: &Numbers) -> Result<bool> {
        let (mut uniform, size) = (Uniform::default(), numbers.ty.bits / 8);
        (uniform.ty, uniform.offset, uniform.block) = (numbers.ty, at.offset, Some(0));
        (uniform.column_stride, uniform.row_stride) = match at.row_major && numbers.ty.columns > 1 {
            true => (size, at.matrix_stride),
            false => (at.matrix_stride, size),
        };
        let mut found = false;
        for block in self.names.blocks.iter().filter(|block| !block.is_storage) {
            let element = binding.saturating_add(at.element).checked_sub(block.binding);
            if let Some(element) = element.filter(|&element| element < block.length) {
                numbers.write(
                    self.constants.entry(block.slot + element).or_default(),
                    &uniform,
                    0,
                )?;
                found = true;
            }
        }
        Ok(found)
    }
}

impl Runner<'_> {
    pub(super) fn set_uniform(&mut self, mut line: Line<'_>) -> Result<()> {
        let is_handle = line.accept("handle");
        let ty = if is_handle { parse_type("uint64_t") } else { line.take_if(parse_type) };
        let ty = ty.ok_or_else(|| line.unexpected("the type of a uniform"))?;
        let name = line.word("the name of a uniform")?;
        let mut bits = vec![0; (ty.rows * ty.columns) as usize];
        if is_handle {
            bits[0] = self.textures.handle(line.unsigned()?)?;
        } else {
            // Some scripts leave the last numbers out.
            for (index, value) in bits.iter_mut().enumerate() {
                match line.bits(ty.scalar == ScalarType::Float, ty.bits) {
                    Err(_) if index > 0 => break,
                    read => *value = read?,
                }
            }
        }
        let (numbers, at) = (Numbers { ty, bits }, &self.block);
        let selector = name.parse().map_or(Selector::Name(name), Selector::Location);
        let binding = at.binding.filter(|_| self.script.uses_spirv);
        let mut found = false;
        for scope in &mut self.program.as_mut().map_err(|error| error.clone())?.scopes {
            found |= match (selector, binding) {
                (Selector::Name(_), Some(binding)) => scope.set_in_block(at, binding, &numbers)?,
                (Selector::Location(register), _) if self.script.has_tgsi() => {
                    let buffer = scope.constants.entry(at.element).or_default();
                    // A script need not set all registers, and a buffer must hold all that are read.
                    buffer.resize(buffer.len().max(tgsi::CONSTANT_BYTES), 0);
                    numbers.write(buffer, &tgsi::uniform_at(register, ty), 0)?;
                    true
                }
                _ => scope.set(selector, &numbers, at.element)?,
            };
        }
        found.then_some(()).ok_or_else(|| Error::invalid(format!("there is no uniform `{name}`")))
    }

    /// Sets a part of OpenGL's own state, in the programs that read it.
    pub(super) fn set_built_in(&mut self, name: &str, numbers: &Numbers) -> Result<()> {
        let mut scopes = self.program.iter_mut().flat_map(|program| &mut program.scopes);
        scopes.try_for_each(|scope| scope.set(Selector::Name(name), numbers, 0).map(drop))
    }
}
