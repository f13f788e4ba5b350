//! `Invariant` outputs, which must be the same in every shader that computes them the same way.
//!
//! The optimiser fuses and regroups by what else uses a value, so such a shader is read as exact,
//! and only the source's own shape fuses a product: within one instruction, such as `OpDot`, or
//! where the result of `OpFMul` is itself an operand of a sum. What then turns out to feed nothing
//! but other outputs is set free again.

use super::Translator;
use super::error::Result;
use super::math::{self, fuses_at_once};
use super::words::{Id, Instruction};
use spirv::Op as Spv;
use std::collections::BTreeMap;
use wavec_ir::analysis::Uses;
use wavec_ir::{Flags, Inst, Io, Op};

#[derive(Default)]
pub(super) struct Invariants {
    pub outputs: Vec<Io>,
    /// The factors of each product that a sum may take.
    products: BTreeMap<Id, [Id; 2]>,
}

impl Translator<'_> {
    /// Notes a product, or translates a sum that takes one. Says whether it has translated `inst`.
    pub(super) fn fuse_by_shape(&mut self, inst: Instruction) -> Result<bool> {
        let &[_, id, first, second] = inst.operands else { return Ok(false) };
        self.set_float_flags(id);
        let products = &mut self.invariants.products;
        let (side, [x, y], addend) = match inst.op() {
            _ if !fuses_at_once(self.b) => return Ok(false),
            Spv::FMul | Spv::VectorTimesScalar => {
                products.insert(id, [first, second]);
                return Ok(false);
            }
            Spv::FAdd | Spv::FSub if let Some(&factors) = products.get(&second) => {
                (1, factors, first)
            }
            Spv::FAdd | Spv::FSub if let Some(&factors) = products.get(&first) => {
                (0, factors, second)
            }
            _ => return Ok(false),
        };
        let negates = [1, 0].map(|subtracted| inst.op() == Spv::FSub && side == subtracted);
        self.arithmetic(inst, &[x, y, addend], |b, operation, out| {
            math::signed_multiply_add(b, negates, operation, out)
        })?;
        Ok(true)
    }

    /// Gives the usual freedom back to all that only the other outputs need.
    pub(super) fn relax_other_outputs(&mut self) {
        let (function, outputs) = (&mut self.b.function, &self.invariants.outputs);
        let is_other =
            |inst: &Inst| inst.op == Op::StoreOutput && !outputs.contains(&Io::from(inst.imm));
        let mut needed = Uses::default();
        needed.compute_for(function, |inst| inst.has_effect() && !is_other(inst));
        for (at, inst) in function.values().zip(&mut function.insts) {
            if inst.is_pure() && inst.flags.contains(Flags::INVARIANT) {
                inst.flags -= Flags::INVARIANT;
                inst.flags.set(Flags::EXACT, needed.is_live(at));
            }
        }
    }
}
