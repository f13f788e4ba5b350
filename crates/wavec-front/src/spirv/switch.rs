//! A switch is one block that holds a flat chain of `if (matches) { case; break }`.

use super::Translator;
use super::error::{Result, require};
use super::flow::{End, Next, Target};
use super::math::integer::extend;
use super::types::Class;
use super::usage::Block;
use super::words::{Id, Instruction, literal};
use spirv::Op as Spv;
use std::ops::Range;
use wavec_ir::{Compare, Flags, Op, Value};

struct Case {
    block: Block,
    /// Its part of the sorted literals.
    literals: Range<usize>,
    falls_to: Option<usize>,
    fallen_into: bool,
}

struct Switch {
    header: Id,
    merge: Id,
    default: Id,
    selector: Value,
    /// The offset of a block, a value that leads there, and its label.
    literals: Vec<(u32, u64, Id)>,
    cases: Vec<Case>,
}

impl Translator<'_> {
    pub(super) fn switch(&mut self, header: &Block, inst: Instruction, end: End) -> Next {
        let switch = self.gather_cases(header, inst)?;
        let exit = self.new_target(switch.merge)?;
        let label = self.b.begin_block();
        self.flow.targets.push(Target { label: Some(label), ..exit });

        // Each chain is a run of cases that fall through; the default's needs no test.
        let mut chains: Vec<Vec<&Case>> = Vec::new();
        let mut placed = 0;
        for first in switch.cases.iter().filter(|case| !case.fallen_into) {
            let chain =
                std::iter::successors(Some(first), |case| Some(&switch.cases[case.falls_to?]));
            let chain: Vec<&Case> = chain.take(switch.cases.len() + 1).collect();
            placed += chain.len();
            require(placed <= switch.cases.len(), "several cases fall through to one")?;
            if self.sole_instruction(first.block.id)? != Some(Spv::Unreachable) {
                chains.push(chain);
            }
        }
        require(placed == switch.cases.len(), "cases fall through in a circle")?;
        chains.sort_by_key(|chain| chain.iter().any(|case| case.block.id == switch.default));
        if chains.is_empty() {
            self.arm(header.id, switch.default, End::Block(switch.merge))?;
        }
        for (index, chain) in chains.iter().enumerate() {
            if !self.b.is_reachable() {
                break;
            }
            if index + 1 == chains.len() {
                self.chain(&switch, chain)?;
            } else {
                let matches = self.matches(&switch, chain);
                self.b.begin_if(matches, Flags::empty());
                self.chain(&switch, chain)?;
                self.b.break_to(label);
                self.b.end_if();
            }
        }
        self.b.end_block();
        self.close_target(end)
    }

    fn gather_cases(&mut self, header: &Block, inst: Instruction) -> Result<Switch> {
        let merge = Instruction::at(self.words, header.merge)?.word(0)?;
        let [selector, default] = inst.first()?;
        let (selector, scalar) = self.ids.scalar(selector)?;
        let words = if scalar.bits == 64 { 3 } else { 2 };
        let fits = inst.rest(2).is_empty() || self.surveyor().case_words(inst)? == words;
        require(scalar.class == Class::Int && fits, "the selector does not fit the cases")?;
        self.spend(inst.operands.len() as u32)?;
        // The default's own literals are never tested, so one entry stands for them all.
        let mut literals = vec![(self.block(default)?.start, 0, default)];
        for case in inst.rest(2).chunks_exact(words).filter(|case| case[words - 1] != default) {
            let value = literal(&case[..words - 1]) & u64::MAX >> (64 - scalar.bits);
            literals.push((self.block(case[words - 1])?.start, value, case[words - 1]));
        }
        literals.sort_unstable();
        let mut cases = Vec::<Case>::new();
        for group in literals.chunk_by(|a, b| a.0 == b.0) {
            let start = cases.last().map_or(0, |case| case.literals.end);
            let (block, literals) = (self.block(group[0].2)?, start..start + group.len());
            cases.push(Case { block, literals, falls_to: None, fallen_into: false });
        }
        for index in 0..cases.len() {
            let Block { id, falls_to, .. } = cases[index].block;
            if falls_to != 0 && id != merge && self.target(id).is_none() {
                let start = self.block(falls_to)?.start;
                let next = cases.binary_search_by_key(&start, |case| case.block.start).ok();
                cases[index].falls_to = next;
                next.into_iter().for_each(|next| cases[next].fallen_into = true);
            }
        }
        let selector = extend(self.b, selector, scalar, false);
        Ok(Switch { header: header.id, merge, default, selector, literals, cases })
    }

    fn matches(&mut self, switch: &Switch, cases: &[&Case]) -> Value {
        let ty = self.b.ty(switch.selector);
        let mut any = self.b.bool(false);
        for case in cases {
            let literals = &switch.literals[case.literals.clone()];
            for run in literals.chunk_by(|a, b| a.1.checked_add(1) == Some(b.1)) {
                let first = self.b.constant(ty, run[0].1);
                let hit = if run.len() == 1 {
                    self.b.icmp(Compare::EQ, switch.selector, first)
                } else {
                    let distance = self.b.int_op(Op::ISub, &[switch.selector, first]);
                    let count = self.b.constant(ty, run.len() as u64);
                    self.b.icmp(Compare::LT, distance, count)
                };
                any = self.b.or(any, hit);
            }
        }
        any
    }

    fn chain(&mut self, switch: &Switch, chain: &[&Case]) -> Result<()> {
        let to_merge = End::Block(switch.merge);
        if let [case] = chain {
            return self.arm(switch.header, case.block.id, to_merge);
        }
        let mut entries = Vec::new();
        for case in chain {
            let block = case.block.id;
            let entry = Target { block, phis: self.declare_phis(block)?, label: None };
            self.set_phis(switch.header, entry)?;
            entries.push(entry);
        }
        let mut runs = self.b.bool(false);

        for (index, &entry) in entries.iter().enumerate() {
            let Some(&next) = entries.get(index + 1) else {
                self.define_phis(entry)?;
                return self.region(entry.block, to_merge);
            };
            runs = if entry.block == switch.default {
                let later = self.matches(switch, &chain[index + 1..]);
                self.b.not(later)
            } else {
                let own = self.matches(switch, &chain[index..=index]);
                self.b.or(runs, own)
            };
            let label = Some(self.b.begin_block());
            self.flow.targets.push(Target { label, ..next });
            self.b.begin_if(runs, Flags::empty());
            self.define_phis(entry)?;
            self.region(entry.block, End::Block(next.block))?;
            self.b.end_if();
            self.flow.targets.pop();
            self.b.end_block();
        }
        Ok(())
    }
}
