//! Merges accesses and applies the rewrites that need use counts, in one [copy](super::copy).

use super::copy::{Copied, Copier};
use super::factor::{factor_selection, join_comparisons};
use super::memory::Merge;
use super::products::Products;
use super::signs::{compare_terms, push_negation};
use super::sums::regroup;
use crate::analysis::Uses;
use crate::rebuild::is_idle;
use crate::{Class, Op};

/// Returns whether control flow can now be removed, for which the function must be rebuilt.
pub(super) fn run(
    copier: &mut Copier,
    uses: &Uses,
    merge: &mut Merge,
    products: &mut Products,
) -> bool {
    let source = copier.source;
    copier.b.start(0);
    copier.b.function.inherit(source);
    copier.map.clear();
    products.clear();
    let mut must_rebuild = merge.has_idle_stores;
    for (at, inst) in source.values().zip(&source.insts) {
        if !uses.is_live(at) {
            copier.map.push(Copied::NOTHING);
            continue;
        }
        copier.b.position = inst.position;
        let replaced = match inst.op {
            Op::FAdd => products.factor_sum(copier, at).or_else(|| regroup(copier, uses, at)),
            Op::FMul => Products::select_sign(copier, uses, inst)
                .or_else(|| products.share_factors(copier, uses, at)),
            Op::FNeg => push_negation(copier, uses, at),
            Op::FCmp => compare_terms(copier, uses, at),
            Op::And | Op::Or => join_comparisons(copier, uses, inst),
            Op::Select => factor_selection(copier, uses, inst),
            Op::Phi => Some(copier.with_pooled_operands(at)),
            _ if inst.is_pure() => None,
            op if op.class() == Class::Structure => {
                if matches!(op, Op::If | Op::Break) {
                    let condition = copier.map[inst.args[0].index()];
                    must_rebuild |=
                        condition.is_fresh && copier.b.function[condition.value].is_constant();
                }
                must_rebuild |= op == Op::Loop && is_idle(source, uses, at);
                products.pass_marker(at, copier.b.function.end());
                Some(copier.structure(at))
            }
            _ => merge.replace(copier, at),
        };
        let copied = replaced.unwrap_or_else(|| copier.instruction(at));
        if matches!(inst.op, Op::FAdd | Op::FMul | Op::FNeg) && uses.count(at) == 1 {
            products.note_sole_use(copied.value);
        }
        copier.map.push(copied);
    }
    must_rebuild
}
