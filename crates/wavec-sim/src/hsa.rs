//! ROCm code objects, from any compiler: what the runtime and the command processor do to run one.

mod launch;
mod load;

use serde::Deserialize;

pub use load::code_object_gpu;

use crate::fault::{Fault, FaultKind};

/// A code object in a device's memory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeObject {
    /// The allocation that holds it.
    pub address: u64,
    pub kernels: Vec<Kernel>,
}

impl CodeObject {
    /// The kernel with this name.
    pub fn kernel(&self, name: &str) -> Result<&Kernel, Fault> {
        self.kernels.iter().find(|kernel| kernel.name == name).ok_or_else(|| {
            let known: Vec<_> = self.kernels.iter().map(|kernel| kernel.name.as_str()).collect();
            invalid(format!("there is no kernel `{name}`, only: {}", known.join(", ")))
        })
    }
}

/// A kernel, as its code object's metadata describes it.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct Kernel {
    #[serde(rename = ".name")]
    pub name: String,
    /// The only workgroup size that it may have, if it says.
    #[serde(rename = ".reqd_workgroup_size")]
    pub workgroup_size: Option<[u32; 3]>,
    /// The address of its first instruction.
    #[serde(skip)]
    pub entry: u64,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_invocations: u32,
    #[serde(rename = ".symbol")]
    symbol: String,
    #[serde(rename = ".kernarg_segment_size")]
    argument_bytes: u32,
    #[serde(rename = ".args", default)]
    arguments: Vec<Argument>,
    /// The address of its descriptor.
    #[serde(skip)]
    descriptor: u64,
}

#[derive(Clone, Debug, Deserialize)]
struct Argument {
    #[serde(rename = ".offset")]
    offset: u32,
    #[serde(rename = ".size")]
    size: u32,
    #[serde(rename = ".value_kind")]
    kind: String,
    #[serde(rename = ".pointee_align")]
    pointee_alignment: Option<u32>,
}

/// The shape of a kernel's launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub groups: [u32; 3],
    pub group_size: [u32; 3],
}

fn invalid(cause: impl Into<String>) -> Fault {
    FaultKind::InvalidState(cause.into()).into()
}
