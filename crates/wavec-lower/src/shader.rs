//! A shader as lowering gets it, and the outputs that its stores mean.

use wavec_ir::{Function, Interface, Io};

/// One of the shaders that make up a hardware shader.
pub struct ShaderMut<'a> {
    pub function: &'a mut Function,
    pub interface: &'a Interface,
}

pub type Shader<'a> = (&'a Function, &'a Interface);

pub fn is_same_output(a: Io, b: Io) -> bool {
    (a.semantic, a.location, a.component, a.stream)
        == (b.semantic, b.location, b.component, b.stream)
}

/// The components that an access can reach, with all their neighbours if its location varies.
pub fn span(io: Io) -> impl Iterator<Item = Io> {
    let components = if io.reach == 0 { io.component..io.component + 1 } else { 0..4 };
    (io.location..=io.location.saturating_add(io.reach)).flat_map(move |location| {
        components.clone().map(move |component| Io { location, component, reach: 0, ..io })
    })
}

/// The components that a store may write.
pub fn targets(io: Io) -> impl Iterator<Item = Io> {
    span(io).filter(move |target| target.component == io.component)
}
