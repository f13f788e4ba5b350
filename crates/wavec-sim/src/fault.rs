//! Why a run stopped.

use std::fmt;

use crate::memory::Unmapped;

/// What went wrong. A register is named as in a listing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FaultKind {
    #[error("the step budget of {0} is spent: a loop may never end")]
    StepBudget(u64),
    #[error(transparent)]
    Unmapped(#[from] Unmapped),
    #[error("{register} is used before the {counter} wait for the instruction at {producer:#x}")]
    MissingWait { register: String, counter: &'static str, producer: u32 },
    #[error("hazard: {0}")]
    Hazard(&'static str),
    #[error("{register} is beyond the allocation of {allocated} registers")]
    BeyondAllocation { register: String, allocated: u32 },
    #[error("LDS address {address:#x} is outside the workgroup's {size} bytes")]
    OutsideLds { address: u32, size: u32 },
    #[error("scratch offset {offset:#x} is outside the lane's {size} bytes")]
    OutsideScratch { offset: i64, size: u32 },
    #[error("the scratch base {0:#x} is not this wave's part of the scratch ring")]
    ScratchBase(u64),
    #[error("a scalar load of {0:#x} may be stale: a vector store wrote it in this launch")]
    StaleScalarCache(u64),
    #[error("a load of {0:#x} hits a stale L0 line: another wave wrote it before the barrier")]
    StaleVectorCache(u64),
    #[error(
        "a load of {space} address {address:#x} meets a store that was not waited for before the barrier"
    )]
    UnfinishedStore { space: &'static str, address: u64 },
    #[error("a mesh asks for more room than the registers allow")]
    MeshTooLarge,
    /// The hardware does not define what the instruction does.
    #[error("illegal instruction: {0}")]
    Illegal(String),
    /// The registers or a descriptor make no sense.
    #[error("invalid state: {0}")]
    InvalidState(String),
    /// The hardware has it, and the simulator does not.
    #[error("not simulated: {0}")]
    Unsupported(String),
}

/// A stopped run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    pub kind: FaultKind,
    /// The instruction's byte offset from the start of its shader, and its text. A fault of the
    /// fixed function has none.
    pub instruction: Option<(u32, String)>,
}

impl From<FaultKind> for Fault {
    fn from(kind: FaultKind) -> Self {
        Self { kind, instruction: None }
    }
}

impl From<Unmapped> for Fault {
    fn from(error: Unmapped) -> Self {
        FaultKind::from(error).into()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some((offset, text)) = &self.instruction {
            write!(f, "at {offset:#x} `{text}`: ")?;
        }
        self.kind.fmt(f)
    }
}

impl std::error::Error for Fault {}
