//! Which values the scalar unit computes, and which products every user can fuse.
//!
//! A value is scalar if it is uniform, the scalar unit has its operation, and its operands are
//! scalar. Other uniform values stay in VGPRs until something needs an SGPR, unless reading one
//! into an SGPR moves enough integer arithmetic to the scalar unit, as in a division. A scalar `Bool` is a
//! lane mask of all ones or all zeros; any other mask has arbitrary bits for inactive lanes.

use wavec_ir::analysis::{Divergence, Uses};
use wavec_ir::{Access, Class, Flags, Function, Inst, Op, Type, Value};
use wavec_isa::{Feature, Generation, Gpu, Quirk};

/// The vector instructions that one `v_readfirstlane_b32` must save.
const LEAST_GAIN: u8 = 3;

#[derive(Default)]
pub struct Banks {
    /// By value, or empty: the instructions that become scalar if it does.
    gains: Vec<u8>,
    /// By value, or empty: it is made in a VGPR, and then read into an SGPR.
    moved: Vec<bool>,
    /// The uniform instructions that only their operands keep from the scalar unit.
    missed: u32,
    has_scalar_floats: bool,
    /// The flags that keep a load from the scalar unit.
    vector_only: Flags,
    scalar: Vec<bool>,
    /// Something other than an inexact addition needs the value.
    needed_unfused: Vec<bool>,
    /// The last instruction that needs the helper lanes of its quad.
    pub last_quad_user: Option<Value>,
}

impl Banks {
    #[inline]
    pub fn is_scalar(&self, value: Value) -> bool {
        self.scalar[value.index()]
    }

    #[inline]
    pub fn moves_to_sgpr(&self, value: Value) -> bool {
        self.moved.get(value.index()) == Some(&true)
    }

    #[inline]
    pub fn only_feeds_additions(&self, value: Value) -> bool {
        !self.needed_unfused[value.index()]
    }

    pub fn compute(&mut self, function: &Function, uses: &Uses, divergence: &Divergence, gpu: Gpu) {
        self.has_scalar_floats = gpu.has(Feature::ScalarFloat);
        self.vector_only = Flags::VOLATILE;
        self.vector_only.set(Flags::MAY_OVERRUN, gpu.has_quirk(Quirk::ScalarLoadIgnoresRange));
        self.needed_unfused.clear();
        self.needed_unfused.resize(function.insts.len(), false);
        self.last_quad_user = None;
        self.gains.clear();
        self.moved.clear();
        self.classify(function, uses, divergence);
        // Before GFX9 the scalar unit lacks the high half of a product, and with it division.
        if self.missed < LEAST_GAIN.into() || gpu.generation() < Generation::Gfx9 {
            return;
        }
        let was_scalar = self.scalar.clone();
        self.gains.resize(function.insts.len(), LEAST_GAIN);
        self.moved.resize(function.insts.len(), false);
        self.classify(function, uses, divergence);
        self.find_gains(function, &was_scalar);
        self.classify(function, uses, divergence);
    }

    /// Follows a classification in which every value that could move to an SGPR did.
    fn find_gains(&mut self, function: &Function, was_scalar: &[bool]) {
        self.gains.fill(0);
        for (index, inst) in function.insts.iter().enumerate().rev() {
            if self.scalar[index] && !was_scalar[index] && !self.moved[index] {
                let gain = self.gains[index].saturating_add(saves_vector_work(inst.op).into());
                for operand in function.operands(inst) {
                    self.gains[operand.index()] = self.gains[operand.index()].saturating_add(gain);
                }
            }
        }
    }

    fn classify(&mut self, function: &Function, uses: &Uses, divergence: &Divergence) {
        self.scalar.clear();
        self.scalar.resize(function.insts.len(), true);
        self.missed = 0;
        let mut at = Value(0);
        while at < function.end() {
            let inst = &function[at];
            if inst.op == Op::EndLoop {
                let start = function.start_of(at);
                let stale =
                    |phi: Value| self.is_scalar(phi) && !self.is_scalar(function.args(phi)[1]);
                if function.phis_after(start).any(|phi| uses.is_live(phi) && stale(phi)) {
                    at = start;
                }
            } else if uses.is_live(at) {
                self.visit(function, at, !divergence.is_divergent(at));
            }
            at = at.next();
        }
    }

    #[inline]
    fn visit(&mut self, function: &Function, at: Value, uniform: bool) {
        let inst = &function[at];
        let fuses = matches!(inst.op, Op::FAdd | Op::PairAdd | Op::FNeg | Op::PairNeg)
            && !inst.flags.contains(Flags::EXACT);
        let mut scalar_operands = true;
        for &operand in function.args(at) {
            scalar_operands &= self.is_scalar(operand);
            if !fuses {
                self.needed_unfused[operand.index()] = true;
                if matches!(function[operand].op, Op::FNeg | Op::PairNeg) {
                    self.needed_unfused[function[operand].args[0].index()] = true;
                }
            }
        }
        if inst.needs_quads() {
            self.last_quad_user = self.last_quad_user.max(Some(at));
        }
        self.scalar[at.index()] = uniform
            && (is_scalar(function, inst, scalar_operands, self.vector_only)
                || self.has_scalar_floats
                    && scalar_operands
                    && super::scalar_float::exists(function, inst));
        if uniform && !self.is_scalar(at) {
            self.missed += u32::from(
                saves_vector_work(inst.op) && is_scalar(function, inst, true, self.vector_only),
            );
        }
        if let Some(moved) = self.moved.get_mut(at.index()) {
            let is_source = match inst.op {
                Op::FToS | Op::FToU | Op::LoadBuffer | Op::LoadGlobal | Op::LoadShared => true,
                Op::Extract => function[inst.args[0]].op.class() == Class::Load,
                _ => false,
            };
            let is_vector = uniform && !self.scalar[at.index()] && inst.ty == Type::B32;
            *moved = is_source && is_vector && self.gains[at.index()] >= LEAST_GAIN;
            self.scalar[at.index()] |= *moved;
        }
    }
}

/// A scalar comparison or selection takes more instructions than it saves.
#[inline]
fn saves_vector_work(op: Op) -> bool {
    !op.is_free() && !matches!(op, Op::Phi | Op::ICmp | Op::Select | Op::Not | Op::PackHalves)
}

/// For a uniform instruction.
#[inline]
fn is_scalar(function: &Function, inst: &Inst, scalar_operands: bool, vector_only: Flags) -> bool {
    use Op::*;
    match inst.op {
        Const | Undef | Argument | ConstantDataAddress | Clock => true,
        Ballot | VoteAny | ReadFirstLane | ReadLane | Reduce | Shuffle => true,
        LoadBuffer | LoadGlobal => {
            inst.flags.contains(Flags::INVARIANT)
                && !inst.flags.intersects(vector_only)
                && Access::from(inst.imm).align_log2 >= 2
        }
        Phi | Vec | Extract | Pack64 | Half | PackHalves | Select | And | Or | Xor | Not => {
            scalar_operands
        }
        IAdd | ISub | IMul | UMul24 | SMul24 | UMulHigh | SMulHigh | Shl | UShr | SShr => {
            scalar_operands
        }
        UMin | UMax | SMin | SMax | IAbs | UAddSat | USubSat | UBfe | SBfe => scalar_operands,
        BitCount | FindLsb | LeadingZeros | LeadingSigns | BitReverse => scalar_operands,
        ShuffleXor | QuadSwizzle => scalar_operands,
        ICmp => {
            scalar_operands
                && (function[inst.args[0]].ty == Type::B32 || matches!(inst.imm & 7, 2 | 5))
        }
        _ => false,
    }
}
