//! Collects the bits of one instruction, and the first thing that is wrong with it.

use super::{CacheLayout, LITERAL_CODE, Problem, header};
use crate::bits::Bits;
use crate::{
    Cache, Feature, Generation, Inline, Inst, InstFormat, OpFlags, OpInfo, Operand, OperandType,
    Reg, Target,
};

pub(super) struct Writer<'a> {
    pub target: Target,
    pub generation: Generation,
    pub inst: &'a Inst,
    pub info: &'static OpInfo,
    word: u128,
    /// The fifth dword of the longest image instructions.
    pub fifth_dword: u32,
    pub dwords: usize,
    pub literal: Option<u32>,
    problem: Option<Problem>,
}

impl<'a> Writer<'a> {
    #[inline]
    pub fn new(target: Target, inst: &'a Inst) -> Self {
        Self {
            target,
            generation: target.generation(),
            inst,
            info: inst.op.info(),
            word: 0,
            fifth_dword: 0,
            dwords: 0,
            literal: None,
            problem: None,
        }
    }

    #[inline]
    pub fn start(&mut self, format: InstFormat, number: u32) {
        let header = header::of(format, self.generation);
        self.word = header.word(number);
        self.dwords = header.dwords.into();
    }

    pub fn is_valid(&self) -> bool {
        self.problem.is_none()
    }

    #[inline]
    pub fn finish(self, code: &mut Vec<u32>) -> Result<(), Problem> {
        if let Some(problem) = self.problem {
            return Err(problem);
        }
        let (end, dword) =
            (code.len() + self.dwords, |index: u32| (self.word >> (32 * index)) as u32);
        code.extend([dword(0), dword(1), dword(2), dword(3), self.fifth_dword]);
        code.truncate(end);
        if let Some(literal) = self.literal {
            code.push(literal);
        }
        Ok(())
    }

    #[cold]
    fn report(&mut self, problem: Problem) {
        self.problem.get_or_insert(problem);
    }

    #[inline]
    pub fn fail(&mut self, rule: &'static str) {
        self.report(Problem::Rule(rule));
    }

    #[inline(always)]
    pub fn require(&mut self, holds: bool, rule: &'static str) {
        if !holds {
            self.fail(rule);
        }
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.target.gpu.has(feature)
    }

    /// Writes a value that is known to fit, or whose field may be absent.
    #[inline(always)]
    pub fn set(&mut self, field: Bits, value: u32) {
        self.word |= field.place(value);
    }

    pub fn replace(&mut self, field: Bits, value: u32) {
        self.word = self.word & !field.place(u32::MAX) | field.place(value);
    }

    /// Writes a value after checking that it fits.
    #[inline(always)]
    pub fn put(&mut self, field: Bits, value: impl Into<u32>, name: &'static str) {
        let value = value.into();
        if value > field.max() {
            self.report(Problem::Field(name));
        }
        self.set(field, value);
    }

    pub fn put_cache(&mut self, layout: CacheLayout, cache: Cache) {
        self.put(layout.glc, cache.contains(Cache::GLC), "glc");
        self.put(layout.slc, cache.contains(Cache::SLC), "slc");
        self.put(layout.dlc, cache.contains(Cache::DLC), "dlc");
        self.put(layout.scope, cache.scope(), "scope");
        if self.info.has(OpFlags::ATOMIC)
            && self.target.gpu.is_between(Generation::Gfx10, Generation::Gfx10_3)
        {
            self.require(!cache.contains(Cache::DLC), "an atomic takes no dlc");
        }
        if self.generation == Generation::Gfx12 {
            let named = cache.temporal_hint_name(self.inst.op).is_some();
            self.require(named, "the temporal hint is reserved");
        }
    }

    /// The number of a run of VGPRs within their file.
    #[inline(always)]
    pub fn vgprs(&mut self, operand: Operand, dwords: u32) -> u32 {
        match operand {
            Operand::Reg(reg) if reg.is_vgpr() => {
                let end = u32::from(reg.0) + dwords;
                self.require(end <= Reg::COUNT as u32, "an operand runs past v255");
                reg.index()
            }
            _ => {
                self.fail("an operand must be a VGPR");
                0
            }
        }
    }

    /// The code of a run of scalar registers.
    #[inline]
    pub fn sgprs(&mut self, operand: Operand, dwords: u32) -> u32 {
        match operand {
            Operand::Reg(reg) if reg.is_scalar() => self.scalar_code(reg, dwords),
            _ => {
                self.fail("an operand must be a scalar register");
                0
            }
        }
    }

    #[inline]
    fn scalar_code(&mut self, reg: Reg, dwords: u32) -> u32 {
        let code = u32::from(reg.0);
        if code + dwords <= self.target.gpu.addressable_sgprs() {
            let alignment = dwords.next_power_of_two().min(4);
            self.require(code & (alignment - 1) == 0, "an SGPR tuple is misaligned");
            return code;
        }
        let exists = reg.special_name(dwords, self.target.gpu).is_some();
        self.require(exists, "the GPU has no such scalar register at this width");
        reg.swapped_for(self.generation).0.into()
    }

    /// The code of any source: a register, an inline constant or a literal.
    #[inline(always)]
    pub fn source(&mut self, operand: Operand, ty: OperandType, dwords: u32) -> u32 {
        match operand {
            Operand::Reg(reg) if reg.is_vgpr() => self.vgprs(operand, dwords) + 256,
            Operand::Reg(reg) => self.scalar_code(reg, dwords),
            Operand::Inline(inline) => {
                let exists = inline != Inline::INV_TWO_PI || self.has(Feature::InlineInvTwoPi);
                self.require(exists, "the GPU lacks the inline constant 1/(2π)");
                inline.code().into()
            }
            Operand::Literal(value) => {
                self.require(!ty.is_16_bit() || value <= 0xffff, "a 16-bit literal is too large");
                self.require(self.literal.is_none_or(|old| old == value), "it has two literals");
                self.literal = Some(value);
                LITERAL_CODE
            }
            Operand::None => {
                self.fail("a source is missing");
                0
            }
        }
    }

    /// The code of `srcs[index]`, whose width the table gives.
    #[inline(always)]
    pub fn src(&mut self, index: usize) -> u32 {
        let ty = self.info.srcs[index];
        self.source(self.inst.srcs[index], ty, ty.dwords(self.target.wave_size))
    }

    #[inline]
    pub fn scalar_src(&mut self, index: usize) -> u32 {
        let code = self.src(index);
        self.require(code < 256, "a scalar source is a VGPR");
        code
    }

    pub fn src_sgprs(&mut self, index: usize) -> u32 {
        self.sgprs(self.inst.srcs[index], self.inst.src_dwords(index, self.target))
    }

    pub fn src_vgprs(&mut self, index: usize) -> u32 {
        self.vgprs(self.inst.srcs[index], self.inst.src_dwords(index, self.target))
    }

    #[inline]
    pub fn def_sgprs(&mut self, index: usize) -> u32 {
        self.sgprs(self.inst.defs[index], self.info.defs[index].dwords(self.target.wave_size))
    }

    #[inline(always)]
    pub fn def_vgprs(&mut self) -> u32 {
        self.vgprs(self.inst.defs[0], self.inst.def_dwords(0, self.target))
    }

    /// Whether the opcode has this source; if not, the instruction must not either.
    #[inline]
    pub fn takes_src(&mut self, index: usize) -> bool {
        let takes = self.info.srcs[index] != OperandType::None;
        self.require(takes || self.inst.srcs[index].is_none(), "it has a source too many");
        takes
    }

    #[inline(always)]
    pub fn takes_def(&mut self, index: usize) -> bool {
        let takes = self.info.defs[index] != OperandType::None;
        self.require(takes || self.inst.defs[index].is_none(), "it has a result too many");
        takes
    }

    /// The sources before the tied one, which is checked.
    #[inline(always)]
    pub fn untied_srcs(&mut self) -> usize {
        let count = self.info.src_count();
        let surplus = self.inst.srcs[count..].iter().any(|src| !src.is_none());
        self.require(!surplus, "it has a source too many");
        if !self.info.has(OpFlags::TIED) {
            return count;
        }
        let tied = self.inst.srcs[count - 1];
        self.require(
            tied.is_none() || tied == self.inst.defs[0],
            "the tied source is not the result",
        );
        count - 1
    }

    /// Whether a memory instruction writes `defs[0]`.
    pub fn returns(&mut self, cache: Cache, into_lds: bool) -> bool {
        let silent_atomic = self.info.has(OpFlags::ATOMIC) && !cache.contains(Cache::GLC);
        let returns = self.takes_def(0) && !silent_atomic && !into_lds;
        let agrees = returns != self.inst.defs[0].is_none();
        self.require(agrees, "it must have a result exactly when it loads or has glc");
        returns
    }

    /// The one field that holds both the result and `srcs[stored]`, as operand and length.
    pub fn shared_data(
        &mut self,
        stored: usize,
        cache: Cache,
        into_lds: bool,
    ) -> Option<(Operand, u32)> {
        let inst = self.inst;
        let returns = self.returns(cache, into_lds);
        let result = (inst.defs[0], inst.def_dwords(0, self.target));
        if !self.takes_src(stored) {
            return returns.then_some(result);
        }
        let same = !returns || result.0 == inst.srcs[stored];
        self.require(same, "an atomic returns in the register of its data");
        Some((inst.srcs[stored], inst.src_dwords(stored, self.target).max(result.1)))
    }

    /// Makes a constant source the literal, even if it could be inline.
    pub fn forced_literal(&mut self, index: usize) {
        let ty = self.info.srcs[index];
        let literal = match self.inst.srcs[index] {
            Operand::Inline(inline) => Operand::Literal(inline.bits(ty) as u32),
            other => other,
        };
        let code = self.source(literal, ty, 1);
        self.require(code == LITERAL_CODE, "a source must be the literal");
    }
}
