//! Shaders in TGSI. They have no names, so a script gives registers by number, or else names them
//! in a `[STAGE shader bindings]` section.

use wavec::Stage;
use wavec::opengl::{self, Attribute, Block, NumberType, ScalarType, Texture, Uniform};

use super::line::Line;
use super::program::Scope;
use super::script::Script;
use super::uniforms::parse_type;
use crate::Result;

/// The 4096 registers of a constant buffer.
pub const CONSTANT_BYTES: usize = 4096 * 16;

const REGISTER_BYTES: u32 = 16;
const MAX_REGISTERS: usize = 1 << 16;
/// Of each kind, this many slots read the unit or the binding point of their own number.
const NUMBERED_SLOTS: u32 = 32;

/// The uniform that starts at a register. Each column and element starts at a register too.
pub fn uniform_at(register: u32, ty: NumberType) -> Uniform {
    let mut uniform = Uniform::default();
    (uniform.ty, uniform.length) = (ty, 1);
    uniform.offset = register.saturating_mul(REGISTER_BYTES);
    uniform.column_stride = ty.column_locations() * REGISTER_BYTES;
    uniform.array_stride = ty.columns * uniform.column_stride;
    uniform
}

fn attribute(name: &str, ty: NumberType, register: u32, length: u32) -> Attribute {
    let mut attribute = Attribute::default();
    (attribute.name, attribute.ty, attribute.length) = (name.into(), ty, length);
    (attribute.location, attribute.api_location) = (register, register);
    attribute
}

fn texture(name: &str, is_image: bool, slot: u32, length: u32) -> Texture {
    let mut texture = Texture::default();
    (texture.name, texture.is_image) = (name.into(), is_image);
    (texture.slot, texture.length) = (slot, length);
    texture
}

fn type_named(name: &str) -> Option<NumberType> {
    let rows = (1..).zip(["bool", "bvec2", "bvec3", "bvec4"]).find(|known| known.1 == name);
    rows.map(|(rows, _)| NumberType::new(ScalarType::Bool, 32, rows, 1))
        .or_else(|| parse_type(name))
}

fn bind(mut line: Line<'_>, names: &mut opengl::Program) -> Result<()> {
    let kinds = ["attribute", "uniform", "sampler", "image"].map(|kind| (kind, kind));
    let kind = line.choice(&kinds)?;
    let has_type = matches!(kind, "attribute" | "uniform");
    let ty = if has_type { line.take("a type", type_named)? } else { NumberType::default() };
    let (name, register) = (line.word("a name")?, line.index(MAX_REGISTERS)? as u32);
    let length = if line.peek().is_some() { line.index(MAX_REGISTERS)? as u32 } else { 1 };
    match kind {
        "attribute" => names.attributes.push(attribute(name, ty, register, length)),
        "uniform" => {
            let mut uniform = uniform_at(register, ty);
            (uniform.name, uniform.length) = (name.into(), length);
            names.uniforms.push(uniform);
        }
        _ => names.textures.push(texture(name, kind == "image", register, length)),
    }
    Ok(())
}

/// The names and slots of one stage.
pub fn scope(script: &Script<'_>, stage: Stage) -> Result<Scope> {
    let (mut names, mut buffers) = (opengl::Program::default(), Block::default());
    (buffers.is_storage, buffers.length) = (true, NUMBERED_SLOTS);
    names.blocks.push(buffers);
    names.textures.extend([false, true].map(|is_image| texture("", is_image, 0, NUMBERED_SLOTS)));
    for &(_, line) in script.bindings.iter().filter(|binding| binding.0 == stage) {
        bind(line, &mut names)?;
    }
    if stage == Stage::Vertex && names.attributes.is_empty() {
        let vector = NumberType::new(ScalarType::Float, 32, 4, 1);
        names.attributes.push(attribute("", vector, 0, NUMBERED_SLOTS));
    }
    Ok(Scope::new(Some(stage), names))
}
