//! Fences and barriers.

use wavec_ir::{Barrier, Scope};

use super::Translator;
use crate::operand::{Operand, Ty};

impl Translator<'_> {
    pub(super) fn barrier(&mut self, barrier: Barrier) -> Operand {
        // As in the native back end, every fence waits for the accesses before it.
        self.fence(barrier, "release");
        let meets_group = barrier.execution >= Scope::Workgroup;
        let name = if meets_group { "amdgcn.s.barrier" } else { "amdgcn.wave.barrier" };
        self.b.call(name, &[], Ty::Void, &[]);
        if barrier.acquire {
            self.fence(barrier, "acquire");
        }
        Operand::VOID
    }

    fn fence(&mut self, barrier: Barrier, ordering: &str) {
        let (scope, memory) = match (barrier.device_memory, barrier.shared_memory) {
            (false, false) => return,
            (false, true) => (barrier.memory.min(Scope::Workgroup), ", !mmra !1"),
            (true, false) => (barrier.memory, ", !mmra !2"),
            (true, true) => (barrier.memory, ""),
        };
        let scope = match scope {
            Scope::Invocation => "singlethread",
            Scope::Subgroup => "wavefront",
            Scope::Workgroup => "workgroup",
            Scope::Device => "agent",
        };
        self.b.emit(Ty::Void, format_args!("fence syncscope(\"{scope}\") {ordering}{memory}"));
    }
}
