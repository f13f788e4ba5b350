//! An address without memory, at which instrumented code talks to the host.

use std::any::Any;

use wavec_isa::{Inst, InstFormat, OpFlags};

use crate::stage::Stage;
use crate::wave::{Wave, index_of, lanes_of};

/// Takes the vector stores and atomics that name its address.
pub trait Mailbox: Any + Send + Sync {
    /// No allocation may cover it.
    fn address(&self) -> u64;

    /// The waves that follow share LDS and barriers. `shader` is their code's address, without sign extension.
    fn begin_workgroup(&mut self, shader: u64);

    /// Takes the four dwords that each active lane of a wave stores.
    fn receive(&mut self, sender: &Sender);

    /// What an atomic returns to a lane.
    fn reply(&self, wave: usize, lane: usize) -> u32;
}

/// A wave that stores to the mailbox.
pub struct Sender<'a> {
    wave: &'a Wave,
    stage: &'a dyn Stage,
    data: usize,
}

impl Sender<'_> {
    /// Its place in its workgroup.
    pub fn wave(&self) -> usize {
        self.wave.index
    }

    /// Each active lane, with what it stores.
    pub fn lanes(&self) -> impl Iterator<Item = (usize, [u32; 4])> {
        let dword = |index: usize, lane: usize| {
            self.wave.vgprs.get(self.data + index).map_or(0, |vgpr| vgpr[lane])
        };
        lanes_of(self.wave.exec()).map(move |lane| (lane, [0, 1, 2, 3].map(|at| dword(at, lane))))
    }

    /// The pixel or the global invocation ID of a lane of any wave of its workgroup.
    pub fn invocation(&self, wave: usize, lane: usize) -> Option<[u32; 3]> {
        self.stage.invocation(wave, self.wave.size, lane)
    }
}

/// Executes an instruction that has been found to name the mailbox.
#[cold]
pub(crate) fn deliver(mailbox: &mut dyn Mailbox, inst: &Inst, wave: &mut Wave, stage: &dyn Stage) {
    if inst.defs[0].is_none() {
        // What is left of a question whose answer the shader has no use for.
        if inst.op.info().has(OpFlags::ATOMIC) {
            return;
        }
        let is_buffer = inst.op.info().format == InstFormat::Mubuf;
        let data = index_of(inst.srcs[if is_buffer { 3 } else { 2 }]);
        return mailbox.receive(&Sender { wave, stage, data });
    }
    for lane in lanes_of(wave.exec()) {
        wave.vgprs[index_of(inst.defs[0])][lane] = mailbox.reply(wave.index, lane);
    }
}
