//! Takes the fields of one instruction apart.

use super::{CacheLayout, DecodeError, LITERAL_CODE};
use crate::bits::Bits;
use crate::{
    Cache, Generation, Inline, Inst, Op, OpFlags, OpInfo, Operand, OperandType, Reg, Target,
};

pub(super) struct Reader<'a> {
    pub target: Target,
    pub generation: Generation,
    code: &'a [u32],
    /// The first four dwords, with zeros past the end of the code.
    pub word: u128,
    /// The length without the literal. It must be final before a source is read.
    pub dwords: usize,
    pub inst: Inst,
    has_literal: bool,
    invalid_field: Option<&'static str>,
}

impl<'a> Reader<'a> {
    pub fn new(target: Target, code: &'a [u32]) -> Self {
        Self {
            target,
            generation: target.generation(),
            code,
            word: code.iter().take(4).rev().fold(0, |word, &dword| word << 32 | u128::from(dword)),
            dwords: 1,
            inst: Inst::new(Op::s_nop, &[], &[]),
            has_literal: false,
            invalid_field: None,
        }
    }

    pub fn finish(mut self) -> Result<(Inst, usize), DecodeError> {
        let dwords = self.dwords + usize::from(self.has_literal);
        if dwords > self.code.len() {
            return Err(DecodeError::Truncated);
        }
        if let Some(tied) = self.info().tied_src() {
            self.inst.srcs[tied] = self.inst.defs[0];
        }
        match self.invalid_field {
            Some(field) => Err(DecodeError::InvalidField { word: self.code[0], field }),
            None => Ok((self.inst, dwords)),
        }
    }

    pub fn info(&self) -> &'static OpInfo {
        self.inst.op.info()
    }

    /// `value`, or any value after noting that `field` is invalid.
    pub fn valid<T: Default>(&mut self, value: Option<T>, field: &'static str) -> T {
        value.unwrap_or_else(|| {
            self.invalid_field.get_or_insert(field);
            T::default()
        })
    }

    pub fn dword(&self, index: usize) -> u32 {
        self.code.get(index).copied().unwrap_or(0)
    }

    pub fn get(&self, field: Bits) -> u32 {
        field.get(self.word)
    }

    pub fn byte(&self, field: Bits) -> u8 {
        self.get(field) as u8
    }

    pub fn flag(&self, field: Bits) -> bool {
        self.get(field) != 0
    }

    pub fn signed(&self, field: Bits) -> i32 {
        let unused = 32 - field.width();
        self.get(field).checked_shl(unused).map_or(0, |high| high as i32 >> unused)
    }

    pub fn cache(&self, layout: CacheLayout) -> Cache {
        let hint = self.byte(layout.glc) | self.byte(layout.slc) << 1 | self.byte(layout.dlc) << 2;
        Cache::gfx12(hint, self.byte(layout.scope))
    }

    pub fn vgpr(&self, field: Bits) -> Operand {
        Operand::vgpr(self.get(field))
    }

    /// The scalar register with this code.
    pub fn sgpr(&mut self, code: u32) -> Operand {
        let reg = Reg(code as u16).swapped_for(self.generation);
        self.valid(reg.is_scalar().then_some(reg.into()), "scalar register")
    }

    pub fn literal(&mut self) -> u32 {
        self.has_literal = true;
        self.dword(self.dwords)
    }

    /// The source with this code.
    pub fn source(&mut self, code: u32) -> Operand {
        let reg = Reg(code as u16);
        if code == LITERAL_CODE {
            Operand::Literal(self.literal())
        } else if let Some(inline) = Inline::from_code(code) {
            Operand::Inline(inline)
        } else if reg.is_scalar() {
            self.sgpr(code)
        } else {
            let exists = reg.is_vgpr() || reg.special_name(1, self.target.gpu).is_some();
            self.valid(exists.then_some(reg.into()), "source")
        }
    }

    pub fn takes_src(&self, index: usize) -> bool {
        self.info().srcs[index] != OperandType::None
    }

    pub fn takes_def(&self, index: usize) -> bool {
        self.info().defs[index] != OperandType::None
    }

    pub fn untied_srcs(&self) -> usize {
        self.info().src_count() - usize::from(self.info().has(OpFlags::TIED))
    }

    /// Sets the result of a memory instruction, if it has one.
    pub fn returns(&mut self, result: Operand, cache: Cache, into_lds: bool) {
        let silent_atomic = self.info().has(OpFlags::ATOMIC) && !cache.contains(Cache::GLC);
        if self.takes_def(0) && !silent_atomic && !into_lds {
            self.inst.defs[0] = result;
        }
    }

    /// Sets `srcs[index]` if the opcode has it.
    pub fn optional_src(&mut self, index: usize, operand: Operand) {
        if self.takes_src(index) {
            self.inst.srcs[index] = operand;
        }
    }
}
