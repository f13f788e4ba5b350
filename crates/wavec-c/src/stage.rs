//! The stages of the API and of the hardware.

use wavec::{HardwareStage, Stage};

use crate::arguments::numbered;

#[repr(C)]
pub enum WavecStage {
    Vertex,
    TessellationControl,
    TessellationEvaluation,
    Geometry,
    Task,
    Mesh,
    Fragment,
    Compute,
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
    /// As a next stage: there is none, or it is unknown but no control or geometry shader.
    None = 0x7fff_ffff,
}

pub(crate) const STAGES: &[(u32, Stage)] = numbered!(WavecStage => Stage:
    Vertex, TessellationControl, TessellationEvaluation, Geometry, Task, Mesh, Fragment, Compute,
    RayGeneration, Intersection, AnyHit, ClosestHit, Miss, Callable,
);

/// The part of the GPU that launches a shader; see docs/drivers.md.
#[repr(C)]
pub enum WavecHardwareStage {
    Compute,
    Local,
    Hull,
    Export,
    Geometry,
    Vertex,
    Ngg,
    Pixel,
}

pub(crate) const HARDWARE_STAGES: &[(u32, HardwareStage)] = numbered!(
    WavecHardwareStage => HardwareStage: Compute, Local, Hull, Export, Geometry, Vertex, Ngg, Pixel,
);
