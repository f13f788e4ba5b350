//! Partitioned subgroups. A loop serves the first waiting lane's partition in each round.

use super::Translator;
use super::error::Result;
use super::math::bits::Scalars;
use super::subgroup::{ballot, exchange};
use super::words::Instruction;
use smallvec::SmallVec;
use wavec_ir::{Flags, Inst, Op, Type, Value, Var};

impl Translator<'_> {
    pub(super) fn partition(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, data] = inst.first()?;
        let mask = self.by_partition(
            &[Type::B64],
            |this| this.equals_first(data),
            |this| {
                let always = this.b.bool(true);
                Ok(Scalars::from_slice(&[ballot(this.b, always)]))
            },
        )?[0];
        let zero = self.b.u32(0);
        let words = [self.b.extract(mask, 0), self.b.extract(mask, 1), zero, zero];
        self.define_numbers(id, self.ids.ty(ty)?, &words)
    }

    /// Runs `serve` with only the lanes of one `mask` active.
    pub(super) fn within_mask(
        &mut self,
        mask: Value,
        types: &[Type],
        serve: impl FnOnce(&mut Self) -> Result<Scalars>,
    ) -> Result<Scalars> {
        let is_member = |this: &mut Self| {
            let first = exchange(this.b, Inst::new(Op::ReadFirstLane, Type::VOID, &[]), mask);
            Ok(this.b.emit(Inst::new(Op::InverseBallot, Type::BOOL, &[first])))
        };
        self.by_partition(types, is_member, serve)
    }

    fn by_partition(
        &mut self,
        types: &[Type],
        is_with_first: impl FnOnce(&mut Self) -> Result<Value>,
        serve: impl FnOnce(&mut Self) -> Result<Scalars>,
    ) -> Result<Scalars> {
        self.interface.uses_subgroups = true;
        let results: SmallVec<[Var; 4]> = types.iter().map(|&ty| self.b.declare(ty)).collect();
        let exit = self.b.begin_loop(&[], Flags::KEEP);
        // The first lane goes in any case, as a NaN equals nothing.
        let (is_member, is_first) =
            (is_with_first(self)?, self.b.emit(Inst::new(Op::Elect, Type::BOOL, &[])));
        let is_served = self.b.or(is_member, is_first);
        self.b.begin_if(is_served, Flags::empty());
        for (&result, value) in results.iter().zip(serve(self)?) {
            self.b.set(result, value);
        }
        self.b.break_to(exit);
        self.b.end_if();
        self.b.end_loop();
        Ok(results.iter().map(|&result| self.b.get(result)).collect())
    }
}
