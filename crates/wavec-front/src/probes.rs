//! Code that tells a simulator's host what a shader prints, and what it does wrong.
//!
//! A probe stores four dwords to the [`MAILBOX`]: its site, a tag, and two operands. The site is the
//! word offset of a SPIR-V instruction. Probes go in before any pass has run, so they see the
//! accesses that the source asks for, and not those that optimising leaves.

mod shadow;
mod watch;

pub(crate) use watch::{unwritten, watch};

use crate::spirv::Instruction;
use wavec_ir::{Access, Builder, Flags, Inst, Op, Stage, Type, Value};

/// Below all memory that the simulator allocates.
pub const MAILBOX: u64 = 0xdeb0_6000;

/// What a probe says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, borsh::BorshDeserialize)]
pub enum Topic {
    /// (index, length): the first is not below the second. The detail is 1 in a buffer.
    Index,
    /// (offset, size): an access of as many bytes as the detail passes the end of its buffer.
    Bytes,
    /// (site of the value's origin): an undefined value decides something, or is stored. The detail
    /// is 1 if the shader never assigns to it.
    Undefined,
    /// (address, digest of the data). The detail has the bytes, and above [`UNDEFINED_SHIFT`] a bit
    /// for each dword that is undefined. The reply to a load has such bits too.
    SharedLoad,
    SharedStore,
    /// As those, but volatile or atomic. An update both loads and stores.
    AtomicLoad,
    AtomicStore,
    AtomicUpdate,
    WorkgroupBarrier,
    SubgroupBarrier,
    /// A memory barrier at which no one waits.
    Fence,
    /// An atomic on other memory, through which a fence may become known.
    Signal,
    /// (low, high): a component of an argument. The detail has its bits, and [`IS_FLOAT`], [`IS_FIRST`].
    Argument,
    /// The arguments are complete.
    Print,
}

pub const UNDEFINED_SHIFT: u32 = 8;
pub const IS_FLOAT: u32 = 1 << 8;
pub const IS_FIRST: u32 = 1 << 9;

/// What one lane has sent.
#[derive(Clone, Copy, Debug)]
pub struct Message {
    pub stage: Stage,
    pub site: u32,
    pub topic: Topic,
    pub detail: u32,
    pub operands: [u32; 2],
}

impl Message {
    pub fn decode([site, tag, first, second]: [u32; 4]) -> Option<Self> {
        let [topic, stage, ..] = tag.to_le_bytes();
        let stage = *Stage::ALL.iter().find(|&&known| known as u8 == stage)?;
        let topic = borsh::from_slice(&[topic]).ok()?;
        Some(Self { stage, site, topic, detail: tag >> 16, operands: [first, second] })
    }
}

pub(crate) const PRINT_SET: &str = "NonSemantic.DebugPrintf";

/// Whether a module may print.
pub fn has_prints(words: &[u32]) -> bool {
    let mut header = Instruction::all(words).take_while(|inst| inst.op() != spirv::Op::MemoryModel);
    header.any(|inst| inst.op() == spirv::Op::ExtInstImport && inst.string_is(1, PRINT_SET))
}

fn mailbox(b: &mut Builder, bytes: u8) -> ([Value; 2], Access) {
    let object = Access::UNKNOWN_OBJECT;
    let access = Access { bytes, align_log2: 4, object, ..Access::default() };
    ([b.constant(Type::B64, MAILBOX), b.u32(0)], access)
}

/// Sends a message about the instruction at the builder's position.
pub(crate) fn send(
    b: &mut Builder,
    stage: Stage,
    topic: Topic,
    detail: Value,
    operands: [Value; 2],
) {
    let detail = b.int_op_by(Op::Shl, detail, 16);
    let tag = b.int_op_by(Op::Or, detail, topic as u64 | (stage as u64) << 8);
    let site = b.u32(b.position.0);
    let data = b.vec(&[site, tag, operands[0], operands[1]]);
    let ([base, offset], access) = mailbox(b, 16);
    b.store(Op::StoreGlobal, &[base, offset, data], access, Flags::VOLATILE);
}

/// Likewise, in the lanes where `condition` holds.
pub(crate) fn send_if(
    b: &mut Builder,
    condition: Value,
    (stage, topic, detail): (Stage, Topic, u32),
    operands: [Value; 2],
) {
    if b.is_reachable() && b.function.constant(condition) != Some(0) {
        b.begin_if(condition, Flags::empty());
        let detail = b.u32(detail);
        send(b, stage, topic, detail, operands);
        b.end_if();
    }
}

/// The host's answer to the lane's last message.
fn reply(b: &mut Builder) -> Value {
    let ([base, zero], access) = mailbox(b, 4);
    let access = Access { atomic: wavec_ir::AtomicOp::Exchange, ..access };
    let inst = Inst::new(Op::AtomicGlobal, Type::B32, &[]).with_imm(access);
    b.emit_many(inst.with_flags(Flags::VOLATILE), &[base, zero, zero])
}
