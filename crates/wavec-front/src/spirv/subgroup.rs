//! Subgroup operations, derivatives and clocks.

use super::Translator;
use super::error::{Result, invalid, require, unsupported};
use super::math::bits::{Scalars, is_nonzero, one_or_zero};
use super::math::integer::{extend, highest_bit};
use super::types::{Class, Scalar};
use super::words::{Id, Instruction};
use spirv::{BuiltIn, GroupOperation, Op as Spv};
use wavec_ir::{
    Builder, Compare, Derivative, Flags, Inst, Op, Reduction, Scan, Scope, SystemValueKind, Type,
    Value,
};

fn any(b: &mut Builder, condition: Value) -> Value {
    b.emit(Inst::new(Op::VoteAny, Type::BOOL, &[condition]))
}

fn all(b: &mut Builder, condition: Value) -> Value {
    let fails = b.not(condition);
    let some_fail = any(b, fails);
    b.not(some_fail)
}

fn any_in_quad(b: &mut Builder, condition: Value) -> Value {
    let (number, reduction) =
        (one_or_zero(b, condition), Reduction { op: Op::Or, scan: Scan::Total, cluster: 4 });
    let reduce = Inst::new(Op::Reduce, Type::B32, &[number]).with_imm(reduction);
    let total = b.emit(reduce.with_flags(Flags::NEEDS_QUADS));
    is_nonzero(b, total)
}

pub(super) fn ballot(b: &mut Builder, condition: Value) -> Value {
    b.emit(Inst::new(Op::Ballot, Type::B64, &[condition]))
}

fn count_bits(b: &mut Builder, op: Op, mask: Value) -> Value {
    b.emit(Inst::new(op, Type::B32, &[mask]))
}

/// Moves data between lanes; `how` lacks its type and its first operand.
pub(super) fn exchange(b: &mut Builder, how: Inst, data: Value) -> Value {
    if b.ty(data) == Type::BOOL {
        let number = one_or_zero(b, data);
        let moved = exchange(b, how, number);
        return is_nonzero(b, moved);
    }
    b.emit(Inst { ty: b.ty(data), args: [data, how.args[1], Value::NONE], ..how })
}

fn reduce_bool(b: &mut Builder, reduction: Reduction, data: Value) -> Value {
    // A conjunction holds where no lane fails.
    let inverts = reduction.op == Op::And;
    let counted = if inverts { b.not(data) } else { data };
    let op = if inverts { Op::Or } else { reduction.op };
    let found = if reduction.cluster != 0 {
        let number = one_or_zero(b, counted);
        let total = b.emit(
            Inst::new(Op::Reduce, Type::B32, &[number]).with_imm(Reduction { op, ..reduction }),
        );
        is_nonzero(b, total)
    } else if reduction.scan == Scan::Total && op == Op::Or {
        any(b, counted)
    } else {
        let mask = ballot(b, counted);
        let mut count = count_bits(
            b,
            if reduction.scan == Scan::Total { Op::BitCount } else { Op::BitsBelowLane },
            mask,
        );
        if op == Op::Xor {
            count = b.int_op_by(Op::And, count, 1);
        }
        let others = is_nonzero(b, count);
        if reduction.scan == Scan::Inclusive { b.int_op(op, &[others, counted]) } else { others }
    };
    if inverts { b.not(found) } else { found }
}

fn reduce(b: &mut Builder, reduction: Reduction, data: Value, scalar: Scalar) -> Value {
    if scalar == Scalar::BOOL {
        return reduce_bool(b, reduction, data);
    }
    // At the top of the dword, a narrow integer compares rightly and meets the right identity.
    let compares = matches!(reduction.op, Op::SMin | Op::SMax | Op::UMin | Op::UMax);
    let spare = if compares { 32u8.saturating_sub(scalar.bits) } else { 0 };
    let data = if spare > 0 { b.int_op_by(Op::Shl, data, spare.into()) } else { data };
    let total = b.emit(Inst::new(Op::Reduce, b.ty(data), &[data]).with_imm(reduction));
    if spare > 0 { b.int_op_by(Op::UShr, total, spare.into()) } else { total }
}

fn reduction_op(op: Spv) -> Option<(Op, Class)> {
    use Spv::*;
    Some(match op {
        GroupNonUniformIAdd | GroupIAddNonUniformAMD | GroupIAdd => (Op::IAdd, Class::Int),
        GroupNonUniformIMul => (Op::IMul, Class::Int),
        GroupNonUniformSMin | GroupSMinNonUniformAMD | GroupSMin => (Op::SMin, Class::Int),
        GroupNonUniformUMin | GroupUMinNonUniformAMD | GroupUMin => (Op::UMin, Class::Int),
        GroupNonUniformSMax | GroupSMaxNonUniformAMD | GroupSMax => (Op::SMax, Class::Int),
        GroupNonUniformUMax | GroupUMaxNonUniformAMD | GroupUMax => (Op::UMax, Class::Int),
        GroupNonUniformBitwiseAnd => (Op::And, Class::Int),
        GroupNonUniformBitwiseOr => (Op::Or, Class::Int),
        GroupNonUniformBitwiseXor => (Op::Xor, Class::Int),
        GroupNonUniformFAdd | GroupFAddNonUniformAMD | GroupFAdd => (Op::FAdd, Class::Float),
        GroupNonUniformFMul => (Op::FMul, Class::Float),
        GroupNonUniformFMin | GroupFMinNonUniformAMD | GroupFMin => (Op::FMin, Class::Float),
        GroupNonUniformFMax | GroupFMaxNonUniformAMD | GroupFMax => (Op::FMax, Class::Float),
        GroupNonUniformLogicalAnd => (Op::And, Class::Bool),
        GroupNonUniformLogicalOr => (Op::Or, Class::Bool),
        GroupNonUniformLogicalXor => (Op::Xor, Class::Bool),
        _ => return None,
    })
}

/// The operations of extensions that name no scope.
fn is_unscoped(op: Spv) -> bool {
    use Spv::*;
    matches!(op, SubgroupBallotKHR | SubgroupFirstInvocationKHR | SubgroupReadInvocationKHR)
        || matches!(op, SubgroupAllKHR | SubgroupAnyKHR | SubgroupAllEqualKHR)
        || matches!(op, GroupNonUniformQuadAllKHR | GroupNonUniformQuadAnyKHR)
}

pub(super) fn is_subgroup_op(op: Spv) -> bool {
    (Spv::GroupNonUniformElect as u32..=Spv::GroupNonUniformQuadSwap as u32).contains(&(op as u32))
        || matches!(
            op,
            Spv::GroupNonUniformRotateKHR | Spv::GroupAll | Spv::GroupAny | Spv::GroupBroadcast
        )
        || is_unscoped(op)
        || reduction_op(op).is_some()
}

impl Translator<'_> {
    pub(super) fn lane_id(&mut self) -> Value {
        self.interface.uses_subgroups = true;
        self.b.emit(Inst::new(Op::LaneId, Type::B32, &[]))
    }

    /// Clears the bits of lanes that the subgroup does not have.
    fn within_subgroup(&mut self, mask: Value) -> Value {
        if self.b.function[mask].op == Op::Ballot {
            return mask;
        }
        let size = self.system_value(SystemValueKind::SubgroupSize, 0);
        let (ones, width) = (self.b.constant(Type::B64, u64::MAX), self.b.u32(64));
        let spare = self.b.isub(width, size);
        let lanes = self.b.ushr(ones, spare);
        self.b.and(mask, lanes)
    }

    pub(super) fn lane_mask(&mut self, which: BuiltIn) -> Value {
        let (seed, inverted) = match which {
            BuiltIn::SubgroupEqMask => (1, false),
            BuiltIn::SubgroupGeMask => (!0, false),
            BuiltIn::SubgroupGtMask => (!1, false),
            BuiltIn::SubgroupLeMask => (!1, true),
            _ => (!0, true),
        };
        let (lane, bits) = (self.lane_id(), self.b.constant(Type::B64, seed));
        let mask = self.b.shl(bits, lane);
        match seed {
            _ if inverted => self.b.not(mask),
            1 => mask,
            _ => self.within_subgroup(mask),
        }
    }

    fn mask_operand(&mut self, id: Id) -> Result<Value> {
        let words = self.words_of(id, 2)?;
        Ok(self.b.pack64(words[0], words[1]))
    }

    fn condition_operand(&self, id: Id) -> Result<Value> {
        let (value, scalar) = self.ids.scalar(id)?;
        require(scalar == Scalar::BOOL, "an operand is not a boolean")?;
        Ok(value)
    }

    pub(super) fn subgroup(&mut self, inst: Instruction) -> Result<()> {
        use Spv::*;
        let [ty, id] = inst.first()?;
        let (ty, op) = (self.ids.ty(ty)?, inst.op());
        self.interface.uses_subgroups = true;
        if !is_unscoped(op) && self.scope(inst.word(2)?)? != Scope::Subgroup {
            return Err(unsupported("a group operation beyond the subgroup"));
        }
        let rest = Instruction { operands: inst.rest(if is_unscoped(op) { 2 } else { 3 }), ..inst };
        let result = match op {
            GroupNonUniformElect => self.b.emit(Inst::new(Op::Elect, Type::BOOL, &[])),
            GroupNonUniformAny | SubgroupAnyKHR | GroupAny => {
                any(self.b, self.condition_operand(rest.word(0)?)?)
            }
            GroupNonUniformAll | SubgroupAllKHR | GroupAll => {
                all(self.b, self.condition_operand(rest.word(0)?)?)
            }
            GroupNonUniformQuadAnyKHR => {
                any_in_quad(self.b, self.condition_operand(rest.word(0)?)?)
            }
            GroupNonUniformQuadAllKHR => {
                let fails = self.b.not(self.condition_operand(rest.word(0)?)?);
                let some_fail = any_in_quad(self.b, fails);
                self.b.not(some_fail)
            }
            GroupNonUniformAllEqual | SubgroupAllEqualKHR => {
                let equal = self.equals_first(rest.word(0)?)?;
                all(self.b, equal)
            }
            GroupNonUniformBallot | SubgroupBallotKHR => {
                let condition = self.condition_operand(rest.word(0)?)?;
                let (mask, zero) = (ballot(self.b, condition), self.b.u32(0));
                let words = [self.b.extract(mask, 0), self.b.extract(mask, 1), zero, zero];
                return self.define_numbers(id, ty, &words);
            }
            GroupNonUniformInverseBallot => {
                let mask = self.mask_operand(rest.word(0)?)?;
                self.b.emit(Inst::new(Op::InverseBallot, Type::BOOL, &[mask]))
            }
            GroupNonUniformBallotBitExtract => {
                let (mask, lane) =
                    (self.mask_operand(rest.word(0)?)?, self.words_of(rest.word(1)?, 1)?[0]);
                let shifted = self.b.ushr(mask, lane);
                let low = self.b.extract(shifted, 0);
                let bit = self.b.int_op_by(Op::And, low, 1);
                is_nonzero(self.b, bit)
            }
            GroupNonUniformBallotBitCount => self.count_ballot(rest)?,
            GroupNonUniformBallotFindLSB => {
                let mask = self.mask_operand(rest.word(0)?)?;
                count_bits(self.b, Op::FindLsb, mask)
            }
            GroupNonUniformBallotFindMSB => {
                let mask = self.mask_operand(rest.word(0)?)?;
                let mask = self.within_subgroup(mask);
                highest_bit(self.b, Op::LeadingZeros, mask)
            }
            _ => {
                let results = match reduction_op(op) {
                    Some((op, class)) => self.reduction(op, class, rest)?,
                    None => self.movement(rest)?,
                };
                return self.define_numbers(id, ty, &results);
            }
        };
        self.define_numbers(id, ty, &[result])
    }

    pub(super) fn equals_first(&mut self, id: Id) -> Result<Value> {
        let numbers = self.ids.numbers(id)?;
        let b = &mut *self.b;
        b.float_flags = Flags::PRESERVE_SPECIALS;
        let mut equal = b.bool(true);
        for &value in numbers.values {
            let value = match numbers.scalar.class {
                Class::Bool => one_or_zero(b, value),
                Class::Int => extend(b, value, numbers.scalar, false),
                Class::Float => value,
                Class::Encoded(_) => return Err(invalid("an operand has the wrong type")),
            };
            let first = exchange(b, Inst::new(Op::ReadFirstLane, Type::VOID, &[]), value);
            let same = match numbers.scalar.class {
                Class::Float => b.fcmp(Compare::EQ, value, first),
                _ => b.icmp(Compare::EQ, value, first),
            };
            equal = b.and(equal, same);
        }
        Ok(equal)
    }

    fn count_ballot(&mut self, rest: Instruction) -> Result<Value> {
        let [operation, mask] = rest.first()?;
        let mask = self.mask_operand(mask)?;
        Ok(match GroupOperation::from_u32(operation) {
            Some(GroupOperation::Reduce) => {
                let mask = self.within_subgroup(mask);
                count_bits(self.b, Op::BitCount, mask)
            }
            Some(GroupOperation::ExclusiveScan) => count_bits(self.b, Op::BitsBelowLane, mask),
            Some(GroupOperation::InclusiveScan) => {
                let (below, lane) = (count_bits(self.b, Op::BitsBelowLane, mask), self.lane_id());
                let shifted = self.b.ushr(mask, lane);
                let low = self.b.extract(shifted, 0);
                let own = self.b.int_op_by(Op::And, low, 1);
                self.b.iadd(below, own)
            }
            _ => return Err(invalid("a ballot cannot be counted with this group operation")),
        })
    }

    fn reduction(&mut self, op: Op, class: Class, rest: Instruction) -> Result<Scalars> {
        use GroupOperation::*;
        let [operation, data] = rest.first()?;
        let kind = GroupOperation::from_u32(operation)
            .ok_or_else(|| invalid("unknown group operation"))?;
        let (scan, cluster) = match kind {
            Reduce | PartitionedReduceEXT => (Scan::Total, 64),
            InclusiveScan | PartitionedInclusiveScanEXT => (Scan::Inclusive, 64),
            ExclusiveScan | PartitionedExclusiveScanEXT => (Scan::Exclusive, 64),
            ClusteredReduce => (Scan::Total, self.constant_bits(rest.word(2)?)?),
        };
        require(cluster.is_power_of_two(), "a cluster's size is not a power of two")?;
        let numbers = self.ids.numbers(data)?;
        require(numbers.scalar.class == class, "an operand has the wrong type")?;
        let reduction =
            Reduction { op, scan, cluster: if cluster < 64 { cluster as u8 } else { 0 } };
        let (values, scalar) = (Scalars::from_slice(numbers.values), numbers.scalar);
        let serve = |this: &mut Self| {
            let each = |&value: &Value| {
                if cluster == 1 { value } else { reduce(this.b, reduction, value, scalar) }
            };
            Ok(values.iter().map(each).collect())
        };
        if matches!(kind, Reduce | InclusiveScan | ExclusiveScan | ClusteredReduce) {
            return serve(self);
        }
        let mask = self.mask_operand(rest.word(2)?)?;
        self.within_mask(mask, &vec![scalar.ir(); values.len()], serve)
    }

    /// Broadcasts and shuffles.
    fn movement(&mut self, rest: Instruction) -> Result<Scalars> {
        use Spv::*;
        let (op, imm, lane) = match rest.op() {
            GroupNonUniformBroadcastFirst | SubgroupFirstInvocationKHR => {
                (Op::ReadFirstLane, 0, None)
            }
            op => {
                let operand = self.words_of(rest.word(1)?, 1)?[0];
                match (op, self.b.function.constant(operand)) {
                    (GroupNonUniformBroadcast | SubgroupReadInvocationKHR | GroupBroadcast, _)
                    | (GroupNonUniformShuffle, Some(_)) => (Op::ReadLane, 0, Some(operand)),
                    (GroupNonUniformShuffleXor, Some(bits)) => (Op::ShuffleXor, bits & 63, None),
                    (GroupNonUniformQuadSwap, Some(direction @ 0..=2)) => {
                        (Op::QuadSwizzle, 0b11_10_01_00 ^ ((direction + 1) * 0x55), None)
                    }
                    (GroupNonUniformQuadSwap, _) => {
                        return Err(invalid("the direction is not 0, 1 or 2"));
                    }
                    (GroupNonUniformQuadBroadcast, Some(lane)) => {
                        (Op::QuadSwizzle, (lane & 3) * 0x55, None)
                    }
                    _ => (Op::Shuffle, 0, Some(self.source_lane(rest, operand)?)),
                }
            }
        };
        let data = self.ids.numbers(rest.word(0)?)?.values;
        let mut how =
            Inst::new(op, Type::VOID, &[Value::NONE, lane.unwrap_or(Value::NONE)]).with_imm(imm);
        how.flags.set(
            Flags::NEEDS_QUADS,
            op == Op::Shuffle && rest.op() == GroupNonUniformQuadBroadcast,
        );
        Ok(data.iter().map(|&value| exchange(self.b, how, value)).collect())
    }

    fn source_lane(&mut self, rest: Instruction, operand: Value) -> Result<Value> {
        let own = self.lane_id();
        let (target, cluster) = match rest.op() {
            Spv::GroupNonUniformShuffle => return Ok(operand),
            Spv::GroupNonUniformShuffleXor => return Ok(self.b.xor(own, operand)),
            Spv::GroupNonUniformShuffleUp => return Ok(self.b.isub(own, operand)),
            Spv::GroupNonUniformShuffleDown => return Ok(self.b.iadd(own, operand)),
            Spv::GroupNonUniformQuadBroadcast => (operand, self.b.u32(4)),
            _ => {
                let cluster = match rest.word(2) {
                    Ok(size) => self.words_of(size, 1)?[0],
                    Err(_) => self.system_value(SystemValueKind::SubgroupSize, 0),
                };
                (self.b.iadd(own, operand), cluster)
            }
        };
        let within = self.b.int_op_by(Op::ISub, cluster, 1);
        Ok(self.b.int_op(Op::BitSelect, &[within, target, own]))
    }

    pub(super) fn derivative(&mut self, inst: Instruction) -> Result<()> {
        use Derivative::*;
        let [ty, id, operand] = inst.first()?;
        require(self.entry.has_quads, "this stage has no derivatives")?;
        let directions: &[Derivative] = match inst.op() {
            Spv::DPdx | Spv::DPdxCoarse => &[CoarseX],
            Spv::DPdy | Spv::DPdyCoarse => &[CoarseY],
            Spv::DPdxFine => &[FineX],
            Spv::DPdyFine => &[FineY],
            Spv::FwidthFine => &[FineX, FineY],
            _ => &[CoarseX, CoarseY],
        };
        let numbers = self.ids.numbers(operand)?;
        require(
            matches!(numbers.scalar, Scalar::F16 | Scalar::F32),
            "an operand has the wrong type",
        )?;
        let b = &mut *self.b;
        let mut results = Scalars::new();
        for &value in numbers.values {
            let mut slope = |direction: Derivative| {
                let slope = Inst::new(Op::Derivative, b.ty(value), &[value]).with_imm(direction);
                b.emit(slope.with_flags(b.float_flags & Flags::PRESERVE_SPECIALS))
            };
            let mut result = slope(directions[0]);
            if let Some(&second) = directions.get(1) {
                let [x, y] = [result, slope(second)].map(|slope| b.float_op(Op::FAbs, &[slope]));
                result = b.fadd(x, y);
            }
            results.push(result);
        }
        self.define_numbers(id, self.ids.ty(ty)?, &results)
    }

    pub(super) fn read_clock(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, scope] = inst.first()?;
        let (ty, of_device) = (self.ids.ty(ty)?, self.scope(scope)? == Scope::Device);
        let time = self.b.emit(Inst::new(Op::Clock, Type::B64, &[]).with_imm(of_device));
        if self.ids.types[ty].slots == 1 {
            return self.define_numbers(id, ty, &[time]);
        }
        let words = [self.b.extract(time, 0), self.b.extract(time, 1)];
        self.define_numbers(id, ty, &words)
    }
}
