//! The values that a stage prepares before the shader's own code, for the operations in it.

use smallvec::SmallVec;
use wavec_ir::{Io, Value, Var};

#[derive(Default)]
pub struct StageValues {
    /// By location; in a vertex shader.
    pub vertex_inputs: SmallVec<[[Value; 4]; 16]>,
    pub prologue: PixelPrologue,
    /// A geometry shader's, one for each stream that is taken.
    pub emitters: Vec<Emitter>,
    /// The outputs of the first shader of a merged wave.
    pub forwarded: Vec<(Io, Value)>,
    /// A control shader's tessellation levels, unless they go through LDS.
    pub levels: Vec<(Io, Var)>,
}

/// Values that are right only while every lane of a quad is active.
#[derive(Default)]
pub struct PixelPrologue {
    pub is_helper: Option<Value>,
    /// Where the hardware's needs a correction.
    pub depth: Option<Value>,
    /// For smooth and for linear inputs: the planes of the barycentrics, each as its value at the
    /// pixel's centre and its slopes along X and Y.
    pub planes: [Vec<[Value; 3]>; 2],
}

/// What a geometry shader has emitted to one stream so far.
#[derive(Clone, Copy)]
pub struct Emitter {
    pub vertices: Var,
    /// Those since the last cut.
    pub in_strip: Var,
    /// Where this invocation's vertices go, in LDS or in the ring.
    pub start: Value,
}
