//! Lowering of API concepts to AMD hardware concepts.
//!
//! [`Lowerer::lower`] copies a function once through the optimising builder, and replaces each
//! operation of the API on the way. Stages are linked beforehand, by a [`Linkage`].

mod arguments;
mod atomic;
mod capture_layout;
mod chain;
mod default_control;
mod denormal;
mod descriptor;
mod emitted;
mod emulate;
mod engine;
mod float_mode;
mod hardware_stage;
mod heap;
mod image;
mod invariance;
mod link;
mod local;
mod lowered;
mod lowerer;
mod lowering;
mod push_constant;
mod recent_descriptors;
mod registers;
mod replace;
mod seams;
mod shader;
mod signature;
mod stage;
mod stage_values;
mod survey;

pub use chain::simplify_handovers;
pub use default_control::default_control_shader;
pub use emulate::emulate;
pub use engine::Engine;
pub use float_mode::float_mode;
pub use hardware_stage::{HardwareStage, merges_with_previous};
pub use invariance::infer_invariance;
pub use link::{Linkage, carry_uniforms};
pub use lowered::{Assumptions, Lowered};
pub use lowerer::{Context, Lowerer};
pub use lowering::Platform;
pub use registers::Allocation;
pub use shader::ShaderMut;
pub use signature::{EpilogKey, PrologKey, Role, Surroundings};
pub use stage::without_pixel_shader;

use wavec_ir::{Position, Stage};

/// Why a shader cannot be lowered.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub position: Position,
    /// The shader that the position is in.
    pub stage: Option<Stage>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    InvalidShader,
    /// The pipeline's state does not suit the shader.
    InvalidState,
    Unimplemented,
    MissingHardware,
    Limit,
}

impl ErrorKind {
    /// An error without a position; the lowering adds that of the instruction at hand.
    fn because(self, message: impl Into<String>) -> Error {
        Error { kind: self, message: message.into(), position: Position::default(), stage: None }
    }
}

type Result<T> = std::result::Result<T, Error>;

/// The numbers of the set bits, lowest first.
fn bits(mask: impl Into<u64>) -> impl Iterator<Item = usize> {
    let mut mask = mask.into();
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
