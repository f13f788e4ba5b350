//! Moves the constant terms of an address into the access, so that neighbours share the rest.

use crate::{Access, Builder, Flags, Inst, Op, Type, Value};

/// How far into an address expression constants are looked for.
const DEPTH: u32 = 5;

/// A value as `rest + constant`, modulo its width.
#[derive(Clone, Copy)]
struct Terms {
    rest: Value,
    constant: u64,
    /// Whether the sum is known not to wrap.
    no_wrap: bool,
}

impl Builder {
    /// `address` ends with the offset operand.
    #[inline(always)]
    pub(in crate::builder) fn fold_address(&mut self, inst: &mut Inst, address: &mut [Value]) {
        let is_settled = matches!(inst.op, Op::LoadBuffer | Op::LoadPushConstant)
            && inst.flags.contains(Flags::NO_WRAP)
            && Access::from(inst.imm).align_log2 >= 2
            && address.last().is_some_and(|&offset| self.is_zero(offset));
        if !is_settled {
            self.move_constant_terms(inst, address);
        }
    }

    fn move_constant_terms(&mut self, inst: &mut Inst, address: &mut [Value]) {
        let mut access = Access::from(inst.imm);
        if let (Op::LoadGlobal | Op::StoreGlobal | Op::AtomicGlobal, [base, offset]) =
            (inst.op, &mut *address)
        {
            self.fold_global_address(&mut access, base, offset);
        } else if let Some(offset) = address.last_mut()
            && let Some(terms) = self.terms(*offset, DEPTH)
        {
            let earlier = inst.flags.contains(Flags::NO_WRAP) || access.offset == 0;
            access.offset = access.offset.wrapping_add(terms.constant as i32);
            *offset = terms.rest;
            inst.flags.set(Flags::NO_WRAP, earlier && terms.no_wrap && access.offset >= 0);
        }
        if address.last().is_some_and(|&offset| {
            u32::try_from(access.offset)
                .is_ok_and(|constant| self.facts(offset).max.checked_add(constant).is_some())
        }) {
            inst.flags |= Flags::NO_WRAP;
        }
        // Nothing is known here of a device address, and of a buffer only that it starts at a dword.
        let start_zeros = match inst.op {
            Op::LoadGlobal | Op::StoreGlobal | Op::AtomicGlobal => 0,
            Op::LoadBuffer | Op::StoreBuffer | Op::AtomicBuffer | Op::LoadPushConstant => 2,
            _ => 4,
        };
        let ones =
            address.last().map_or(0, |&offset| self.facts(offset).ones) | access.offset as u32;
        access.align_log2 = access.align_log2.max(ones.trailing_zeros().min(start_zeros) as u8);
        inst.imm = access.into();
    }

    /// The address is `base + offset + access.offset` in 64 bits.
    fn fold_global_address(&mut self, access: &mut Access, base: &mut Value, offset: &mut Value) {
        let mut absorb = |constant: i64| {
            let total = i32::try_from(constant.checked_add(access.offset.into())?).ok()?;
            access.offset = total;
            Some(())
        };
        if let Some(terms) = self.terms(*base, DEPTH)
            && absorb(terms.constant as i64).is_some()
        {
            *base = terms.rest;
        }
        if let Some((a, b)) = self.binary(*base, Op::IAdd).filter(|_| self.is_zero(*offset)) {
            for (one, other) in [(a, b), (b, a)] {
                if let Some((low, 0)) = self.by_constant(one, Op::Pack64) {
                    (*base, *offset) = (other, low);
                    break;
                }
            }
        }
        if let Some(terms) = self.terms(*offset, DEPTH)
            && (terms.no_wrap
                || self.facts(terms.rest).max.checked_add(terms.constant as u32).is_some())
            && absorb(terms.constant as i64).is_some()
        {
            *offset = terms.rest;
        }
    }

    /// `None` if no constant term is found.
    #[inline(always)]
    fn terms(&mut self, value: Value, depth: u32) -> Option<Terms> {
        match self.function[value] {
            Inst { op: Op::Const, imm: 0, .. }
            | Inst { op: Op::Argument | Op::Phi | Op::Extract, .. } => None,
            _ => self.search_terms(value, depth),
        }
    }

    fn search_terms(&mut self, value: Value, depth: u32) -> Option<Terms> {
        let Inst { op, ty, args: [a, b, _], flags, imm, .. } = self.function[value];
        let is_sum =
            op == Op::IAdd || (op == Op::Or && self.facts(a).ones & self.facts(b).ones == 0);
        if op == Op::Const {
            return Some(Terms { rest: self.constant(ty, 0), constant: imm, no_wrap: true });
        }
        let depth = depth.checked_sub(1)?;
        if is_sum {
            let (first, second) = (self.terms(a, depth), self.terms(b, depth));
            first.or(second)?;
            let whole = |rest: Value| Terms { rest, constant: 0, no_wrap: true };
            let (first, second) = (first.unwrap_or(whole(a)), second.unwrap_or(whole(b)));
            let no_wrap =
                (op == Op::Or || flags.contains(Flags::NO_WRAP)) && first.no_wrap && second.no_wrap;
            let constant = first.constant.wrapping_add(second.constant) & ty.mask();
            return Some(Terms { rest: self.iadd(first.rest, second.rest), constant, no_wrap });
        }
        if op == Op::Pack64 && self.is_zero(b) {
            let low = self.terms(a, depth).filter(|low| low.no_wrap)?;
            return Some(Terms { rest: self.zero_extend(low.rest), ..low });
        }
        let (x, factor) = self.scaled(value)?;
        let inner = self.terms(x, depth)?;
        let fits = ty == Type::B32 && u64::from(self.facts(x).max) * factor <= ty.mask();
        Some(Terms {
            rest: self.int_op_by(Op::IMul, inner.rest, factor),
            constant: inner.constant.wrapping_mul(factor) & ty.mask(),
            no_wrap: inner.no_wrap && (fits || flags.contains(Flags::NO_WRAP)),
        })
    }
}
