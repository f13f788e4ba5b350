//! Which values the SALU computes, and which products every user can fuse.
//!
//! A value is scalar if it is uniform, the SALU has its operation, and its operands are
//! scalar. Other uniform values stay in VGPRs until something needs an SGPR, unless reading one
//! into an SGPR moves enough integer arithmetic to the SALU, as in a division. A scalar `Bool` is a
//! lane mask of all ones or all zeros; any other mask has arbitrary bits for inactive lanes.

use wavec_ir::analysis::{Divergence, Uses};
use wavec_ir::{Access, Class, Flags, Function, Inst, Op, Type, Value};
use wavec_isa::{Feature, Generation, Gpu, Quirk};

/// The vector instructions that one `v_readfirstlane_b32` must save.
const LEAST_GAIN: u8 = 3;

#[derive(Clone, Copy)]
struct Facts {
    last_user: Value,
    is_scalar: bool,
    /// Something other than an inexact addition needs the value.
    is_needed_unfused: bool,
    /// How many vector instructions read it beside another scalar.
    contests: u8,
}

#[derive(Default)]
pub struct Banks {
    /// By value: the instructions that become scalar if it does.
    gains: Vec<u8>,
    /// By value, or empty: it is made in a VGPR, and then read into an SGPR.
    moved: Vec<bool>,
    /// The uniform values that are in VGPRs, and whether any of them could move.
    candidates: Vec<Value>,
    has_source: bool,
    has_scalar_floats: bool,
    /// The flags that keep a load from being scalar.
    vector_only: Flags,
    /// By value.
    facts: Vec<Facts>,
    /// The live negations.
    negations: Vec<Value>,
    /// Whether a half may be converted to a single anywhere.
    pub widens_halves: bool,
    /// The last instruction that needs the helper lanes of its quad.
    pub last_quad_user: Option<Value>,
}

impl Banks {
    #[inline]
    pub fn is_scalar(&self, value: Value) -> bool {
        self.facts[value.index()].is_scalar
    }

    #[inline]
    pub fn moves_to_sgpr(&self, value: Value) -> bool {
        self.moved.get(value.index()) == Some(&true)
    }

    #[inline]
    pub fn last_user(&self, value: Value) -> Value {
        self.facts[value.index()].last_user
    }

    #[inline]
    pub fn only_feeds_additions(&self, value: Value) -> bool {
        !self.facts[value.index()].is_needed_unfused
    }

    #[inline]
    pub fn contests(&self, value: Value) -> u8 {
        self.facts[value.index()].contests
    }

    pub fn compute(&mut self, function: &Function, uses: &Uses, divergence: &Divergence, gpu: Gpu) {
        self.has_scalar_floats = gpu.has(Feature::ScalarFloat);
        self.vector_only = Flags::VOLATILE;
        self.vector_only.set(Flags::MAY_OVERRUN, gpu.has_quirk(Quirk::ScalarLoadIgnoresRange));
        let fresh =
            Facts { last_user: Value(0), is_scalar: true, is_needed_unfused: false, contests: 0 };
        self.facts.clear();
        self.facts.resize(function.insts.len(), fresh);
        self.negations.clear();
        self.moved.clear();
        self.last_quad_user = None;
        self.widens_halves = false;
        self.has_source = false;
        self.classify(function, uses, divergence);
        for negation in &self.negations {
            let is_needed = self.facts[negation.index()].is_needed_unfused;
            self.facts[function[*negation].args[0].index()].is_needed_unfused |= is_needed;
        }
        // Before GFX9 the SALU lacks the high half of a product, and with it division.
        if self.has_source && gpu.generation() >= Generation::Gfx9 {
            self.move_to_sgprs(function, divergence);
        }
    }

    /// Tries moving every value that could, to see what each gains, and then moves the worthwhile.
    fn move_to_sgprs(&mut self, function: &Function, divergence: &Divergence) {
        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.clear();
        candidates.extend(
            function.values().filter(|&at| !self.is_scalar(at) && !divergence.is_divergent(at)),
        );
        self.moved.resize(function.insts.len(), false);
        self.gains.clear();
        self.gains.resize(function.insts.len(), 0);
        self.reclassify(function, &candidates, 0);
        for &at in candidates.iter().rev() {
            if std::mem::take(&mut self.facts[at.index()].is_scalar) && !self.moved[at.index()] {
                let gain = self.gains[at.index()]
                    .saturating_add(saves_vector_work(function[at].op).into());
                for operand in function.args(at) {
                    self.gains[operand.index()] = self.gains[operand.index()].saturating_add(gain);
                }
            }
        }
        self.reclassify(function, &candidates, LEAST_GAIN);
        self.candidates = candidates;
    }

    /// A loop's phis stay as they are.
    fn reclassify(&mut self, function: &Function, candidates: &[Value], least_gain: u8) {
        for &at in candidates {
            let inst = &function[at];
            let scalar_operands = function.args(at).iter().all(|&operand| self.is_scalar(operand));
            let is_scalar = self.has_scalar_form(function, inst, scalar_operands);
            let moves =
                !is_scalar && is_source(function, inst) && self.gains[at.index()] >= least_gain;
            (self.moved[at.index()], self.facts[at.index()].is_scalar) =
                (moves, is_scalar || moves);
        }
    }

    /// For a uniform instruction.
    #[inline(always)]
    fn has_scalar_form(&self, function: &Function, inst: &Inst, scalar_operands: bool) -> bool {
        is_scalar(function, inst, scalar_operands, self.vector_only)
            || self.has_scalar_floats
                && scalar_operands
                && super::scalar_opcodes::exists(function, inst)
    }

    fn classify(&mut self, function: &Function, uses: &Uses, divergence: &Divergence) {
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
            } else if uses.is_live(at) & !inst.is_constant() {
                self.visit(function, at, !divergence.is_divergent(at));
            }
            at = at.next();
        }
    }

    #[inline]
    fn visit(&mut self, function: &Function, at: Value, uniform: bool) {
        let inst = &function[at];
        let fuses = matches!(inst.op, Op::FAdd | Op::PairAdd | Op::FNeg | Op::PairNeg)
            & !inst.flags.contains(Flags::EXACT);
        let mut scalar_operands = true;
        for &operand in function.args(at) {
            let facts = &mut self.facts[operand.index()];
            scalar_operands &= facts.is_scalar;
            facts.last_user = at;
            facts.is_needed_unfused |= !fuses;
        }
        if matches!(inst.op, Op::FNeg | Op::PairNeg) {
            self.negations.push(at);
        }
        self.widens_halves |= inst.op == Op::FToF;
        if inst.needs_quads() {
            self.last_quad_user = self.last_quad_user.max(Some(at));
        }
        let is_scalar = uniform && self.has_scalar_form(function, inst, scalar_operands);
        self.facts[at.index()].is_scalar = is_scalar;
        if scalar_operands && !is_scalar && matches!(inst.op, Op::FMul | Op::FAdd) {
            for operand in &inst.args[..2] {
                let contests = &mut self.facts[operand.index()].contests;
                *contests = contests.saturating_add(1);
            }
        }
        self.has_source |= uniform && !is_scalar && is_source(function, inst);
    }
}

/// Whether it makes an integer, or what may be one, out of what only the VALU has.
#[inline]
fn is_source(function: &Function, inst: &Inst) -> bool {
    let may = match inst.op {
        Op::FToS | Op::FToU | Op::LoadBuffer | Op::LoadGlobal | Op::LoadShared => true,
        Op::Extract => function[inst.args[0]].op.class() == Class::Load,
        _ => false,
    };
    may && inst.ty == Type::B32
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
        Const | Undef | Argument | ConstantDataAddress | Clock | Interlock => true,
        Ballot | VoteAny | ReadFirstLane | ReadLane | Reduce | Shuffle => true,
        LoadBuffer | LoadGlobal => {
            inst.flags.intersects(Flags::AS_AT_START)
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
        FunnelShift | ShuffleXor | QuadSwizzle => scalar_operands,
        ICmp => {
            scalar_operands
                && (function[inst.args[0]].ty == Type::B32 || matches!(inst.imm & 7, 2 | 5))
        }
        _ => false,
    }
}
