//! Instructions, viewed in place.

use super::error::{Result, invalid, past_limit, require, unsupported};
use spirv::Op as Spv;
use std::sync::LazyLock;
use wavec_ir::limits;

pub(super) type Id = u32;

pub(super) const HEADER_WORDS: u32 = 5;

/// A table is far quicker than the tests of ranges in [`op_of`].
static CORE_OPS: LazyLock<[Spv; 512]> =
    LazyLock::new(|| std::array::from_fn(|opcode| op_of(opcode as u32)));

/// Unknown opcodes give one that Vulkan forbids, so that every caller refuses them.
fn op_of(opcode: u32) -> Spv {
    Spv::from_u32(opcode).unwrap_or(Spv::TypeOpaque)
}

/// Checks the header and gives the bound on ids.
pub(super) fn id_bound(words: &[u32]) -> Result<usize> {
    let &[magic, version, _, bound, _, ..] = words else {
        return Err(invalid("not SPIR-V: shorter than a header"));
    };
    require(magic == spirv::MAGIC_NUMBER, "not SPIR-V: wrong magic number")?;
    let (major, minor) = (version >> 16, version >> 8 & 255);
    if major != 1 || minor > 6 {
        return Err(unsupported(format_args!("SPIR-V {major}.{minor}")));
    }
    if bound > limits::ID_BOUND {
        let most = limits::ID_BOUND;
        return Err(past_limit(format_args!(
            "the bound on ids is {bound}, past the limit of {most}"
        )));
    }
    if words.len() > limits::MODULE_WORDS {
        let most = limits::MODULE_WORDS >> 18;
        return Err(past_limit(format_args!("the module is past the limit of {most} MiB")));
    }
    Ok(bound as usize)
}

/// Unlike a parser of the whole grammar, this gives offsets and bears any damage.
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub offset: u32,
    pub opcode: u16,
    /// The words after the first.
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    #[inline]
    pub(super) fn at(words: &'a [u32], offset: u32) -> Result<Self> {
        let start = offset as usize;
        let first = words.get(start).copied().unwrap_or(0);
        match words.get(start + 1..start + (first >> 16) as usize) {
            Some(operands) => Ok(Instruction { offset, opcode: first as u16, operands }),
            None => Err(invalid("an instruction is empty or cut short").at(offset)),
        }
    }

    /// The instructions of a module, up to the first malformed one.
    pub fn all(words: &'a [u32]) -> impl Iterator<Item = Instruction<'a>> {
        Self::stream(words, HEADER_WORDS)
    }

    /// The instructions from `offset` on, up to the first malformed one.
    #[inline]
    pub fn stream(words: &'a [u32], mut offset: u32) -> impl Iterator<Item = Instruction<'a>> {
        std::iter::from_fn(move || {
            let first = *words.get(offset as usize)?;
            let operands = words.get(offset as usize + 1..(offset + (first >> 16)) as usize)?;
            let inst = Instruction { offset, opcode: first as u16, operands };
            offset = inst.end();
            Some(inst)
        })
    }

    /// The offset of the next instruction.
    #[inline]
    pub fn end(&self) -> u32 {
        self.offset + 1 + self.operands.len() as u32
    }

    #[inline]
    pub fn op(&self) -> Spv {
        CORE_OPS.get(usize::from(self.opcode)).copied().unwrap_or_else(|| op_of(self.opcode.into()))
    }

    pub fn name(&self) -> String {
        match Spv::from_u32(self.opcode.into()) {
            Some(op) => format!("Op{op:?}"),
            None => format!("opcode {}", self.opcode),
        }
    }

    #[inline]
    pub(super) fn word(&self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or_else(|| invalid("too few operands"))
    }

    /// The first `N` operands.
    #[inline]
    pub(super) fn first<const N: usize>(&self) -> Result<[u32; N]> {
        self.operands.first_chunk().copied().ok_or_else(|| invalid("too few operands"))
    }

    /// The operands from `index` on.
    #[inline]
    pub fn rest(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The bytes of the string that starts at an operand.
    pub fn bytes(&self, index: usize) -> impl Iterator<Item = u8> + Clone + use<'a> {
        self.rest(index).iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
    }

    pub fn string(&self, index: usize) -> String {
        String::from_utf8_lossy(&self.bytes(index).collect::<Vec<u8>>()).into_owned()
    }

    pub fn string_is(&self, index: usize, text: &str) -> bool {
        self.bytes(index).eq(text.bytes())
    }

    /// The operands after the string that starts at an operand.
    pub fn after_string(&self, index: usize) -> &'a [u32] {
        self.rest(index + self.bytes(index).count() / 4 + 1)
    }
}

/// The bits of a literal of one or two words.
#[inline]
pub(super) fn literal(words: &[u32]) -> u64 {
    words.iter().take(2).rev().fold(0, |bits, &word| bits << 32 | u64::from(word))
}
