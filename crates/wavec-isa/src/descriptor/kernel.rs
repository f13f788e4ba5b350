//! The sixteen words from which the command processor launches an HSA kernel.

use super::{Field, field};

const SHARED_BYTES: Field = field(0, 0, 32);
const PRIVATE_BYTES: Field = field(1, 0, 32);
const ARGUMENT_BYTES: Field = field(2, 0, 32);
const ENTRY_LOW: Field = field(4, 0, 32);
const ENTRY_HIGH: Field = field(5, 0, 32);
/// `COMPUTE_PGM_RSRC1`, 2 and 3.
const RESOURCES: [Field; 3] = [field(12, 0, 32), field(13, 0, 32), field(11, 0, 32)];
const INPUTS: Field = field(14, 0, 7);
const WAVE32: Field = field(14, 10, 1);
const DYNAMIC_STACK: Field = field(14, 11, 1);

/// What the command processor can put in a kernel's user SGPRs, in the order that it does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KernelInput {
    /// Four SGPRs.
    ScratchDescriptor,
    /// The addresses of the dispatch packet, the queue and the argument block.
    Packet,
    Queue,
    Arguments,
    /// Two SGPRs each.
    DispatchId,
    FlatScratch,
    /// One SGPR: the scratch memory of a lane.
    PrivateBytes,
}

impl KernelInput {
    pub const ALL: [Self; 7] = {
        use KernelInput::*;
        [ScratchDescriptor, Packet, Queue, Arguments, DispatchId, FlatScratch, PrivateBytes]
    };

    /// Its bit in [`KernelDescriptor::inputs`].
    pub const fn bit(self) -> u32 {
        1 << self as u32
    }
}

/// A kernel descriptor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KernelDescriptor {
    /// LDS for one workgroup, without what a launch adds.
    pub shared_bytes: u32,
    /// Scratch memory for one lane.
    pub private_bytes: u32,
    pub argument_bytes: u32,
    /// Bytes from the descriptor to the first instruction.
    pub entry_offset: i64,
    /// `COMPUTE_PGM_RSRC1`, 2 and 3. The command processor fills in `LDS_SIZE`.
    pub resources: [u32; 3],
    /// The bits of each [`KernelInput`] that is passed.
    pub inputs: u32,
    pub is_wave32: bool,
    /// Whether calls take more scratch memory than `private_bytes`.
    pub has_dynamic_stack: bool,
}

impl KernelDescriptor {
    /// Its size and its alignment.
    pub const BYTES: usize = 64;

    pub fn encode(&self) -> [u32; 16] {
        let mut words = [0; 16];
        SHARED_BYTES.set(&mut words, self.shared_bytes);
        PRIVATE_BYTES.set(&mut words, self.private_bytes);
        ARGUMENT_BYTES.set(&mut words, self.argument_bytes);
        ENTRY_LOW.set(&mut words, self.entry_offset as u32);
        ENTRY_HIGH.set(&mut words, (self.entry_offset >> 32) as u32);
        for (field, value) in RESOURCES.into_iter().zip(self.resources) {
            field.set(&mut words, value);
        }
        INPUTS.set(&mut words, self.inputs);
        WAVE32.set(&mut words, self.is_wave32);
        DYNAMIC_STACK.set(&mut words, self.has_dynamic_stack);
        words
    }

    pub fn decode(words: &[u32; 16]) -> Self {
        Self {
            shared_bytes: SHARED_BYTES.get(words),
            private_bytes: PRIVATE_BYTES.get(words),
            argument_bytes: ARGUMENT_BYTES.get(words),
            entry_offset: (ENTRY_HIGH.get_wide(words) << 32 | ENTRY_LOW.get_wide(words)) as i64,
            resources: RESOURCES.map(|field| field.get(words)),
            inputs: INPUTS.get(words),
            is_wave32: WAVE32.get(words) != 0,
            has_dynamic_stack: DYNAMIC_STACK.get(words) != 0,
        }
    }
}
