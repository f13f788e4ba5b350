//! Control flow, `exec` and phis.
//!
//! A divergent construct saves the lanes that will go on after it. Lanes that break are taken out
//! of `exec` and out of the saved masks between the break and its target. When `exec` runs empty,
//! the wave skips to the innermost place where lanes wait.
//!
//! A phi is a temporary that each edge writes. No edge needs a block of its own: a phi is dead in
//! the lanes that do not take the edge, so the copy goes before the branch, for all active lanes.

use super::last_reads::{self, LastReads};
use super::{Selected, Selector};
use crate::WaveKind;
use crate::mir::Temp;
use crate::mir::{Arg, Block, Draft, File, Kind, Label, Pin, Traits, Unit};
use smallvec::SmallVec;
use wavec_ir::{Op as Ir, Type, Value};
use wavec_isa::Op;

#[derive(Clone, Copy)]
struct Construct {
    start: Value,
    /// If it is divergent: the lanes that go on after it.
    saved: Option<Arg>,
    /// The block in which it starts; for a loop, its header.
    entry: Label,
    /// Where its waiting lanes resume: the second arm of an `if`, and later the end.
    resume: Label,
    end: Label,
    /// Lanes may leave it for good, so `exec` can be empty after it.
    loses_lanes: bool,
}

type Phis = SmallVec<[(Value, Temp); 16]>;

/// The constructs around the present instruction.
#[derive(Default)]
pub(super) struct Nesting {
    /// The outermost comes first.
    constructs: Vec<Construct>,
    /// The temporaries of reductions within the outermost divergent construct.
    whole_wave: [Option<Temp>; 6],
    last_reads: LastReads,
}

impl Nesting {
    pub fn clear(&mut self) {
        self.constructs.clear();
        self.whole_wave = Default::default();
        self.last_reads.clear();
    }

    pub fn is_outermost(&self) -> bool {
        self.constructs.is_empty()
    }
}

impl Selector<'_> {
    pub(super) fn label(&mut self) -> Label {
        self.out.labels.push(u32::MAX);
        Label(self.out.labels.len() as u32 - 1)
    }

    pub(super) fn block(&mut self) -> &mut Block {
        let last = self.out.blocks.len() - 1;
        &mut self.out.blocks[last]
    }

    /// Starts a block. The successors of the one before must be set.
    pub(super) fn place(&mut self, label: Label) {
        self.out.labels[label.0 as usize] = self.out.blocks.len() as u32;
        let loop_depth = self.block().loop_depth;
        self.out.blocks.push(Block {
            start: self.out.insts.len() as u32,
            loop_depth,
            ..Block::default()
        });
        self.reusable.start_block();
    }

    /// Starts a block that the wave and the lanes fall into.
    pub(super) fn fall_into(&mut self, label: Label) {
        self.block().wave_successors[0] = Some(label);
        self.block().lane_successors[0] = Some(label);
        self.place(label);
    }

    pub(super) fn branch(&mut self, kind: Kind, op: Op, target: Label) {
        let branch = Draft { op, ..Draft::pseudo(kind, Arg::None, Arg::Label(target)) };
        self.push(branch.with_traits(Traits::EFFECT | Traits::BOUNDARY));
        self.block().wave_successors[1] = Some(target);
    }

    /// Ends the block with a conditional branch; some lanes may go to `lanes_to`.
    fn fork(&mut self, kind: Kind, op: Op, wave_to: Label, lanes_to: Option<Label>) {
        self.branch(kind, op, wave_to);
        self.block().lane_successors[1] = lanes_to;
        let next = self.label();
        self.fall_into(next);
    }

    /// Ends the block with a jump. What follows is reached only through labels.
    pub(super) fn jump(&mut self, wave_to: Label, lanes_to: Label) {
        self.branch(Kind::Branch, Op::s_branch, wave_to);
        self.block().lane_successors[1] = Some(lanes_to);
        let next = self.label();
        self.place(next);
    }

    fn branch_if(&mut self, condition: Value, holds: bool, target: Label) {
        let op =
            if self.test(condition) == holds { Op::s_cbranch_scc0 } else { Op::s_cbranch_scc1 };
        self.fork(Kind::Branch, op, target, Some(target));
    }

    /// Where the wave goes when no lane is active.
    fn resume_label(&mut self) -> Label {
        let waiting = self.nesting.constructs.iter().rfind(|construct| construct.saved.is_some());
        waiting.map(|construct| construct.resume).unwrap_or_else(|| self.early_exit())
    }

    pub(super) fn skip_if_no_lanes(&mut self) {
        let resume = self.resume_label();
        self.fork(Kind::Skip, Op::s_cbranch_execz, resume, None);
    }

    /// Applies `op` with `lanes` to the saved masks from `depth` inward.
    pub(super) fn remove_waiting_lanes(&mut self, depth: usize, op: Op, lanes: Arg) {
        for index in depth..self.nesting.constructs.len() {
            self.nesting.constructs[index].loses_lanes = true;
            if let Some(Arg::Temp(saved)) = self.nesting.constructs[index].saved {
                self.push(Draft::new(op, saved, &[saved.into(), lanes]));
            }
        }
    }

    pub(super) fn lanes_wait_from(&self, depth: usize) -> bool {
        self.nesting.constructs[depth..].iter().any(|construct| construct.saved.is_some())
    }

    fn live_phis(&self, marker: Value) -> SmallVec<[Value; 16]> {
        self.function.phis_after(marker).filter(|&phi| self.uses.is_live(phi)).collect()
    }

    /// Whether a phi after a construct collects its lanes' bits edge by edge.
    fn accumulates(&self, phi: Value, start: Value) -> bool {
        self.function[phi].ty == Type::BOOL && self.divergence.is_divergent(start)
    }

    /// Where an `if` with one arm changes what an earlier phi holds, and that is not read again, the
    /// arm overwrites its VGPRs. Such chains would otherwise be copies at every step.
    fn take_over_source(&mut self, phi: Value, start: Value, empty_arm: usize) -> Option<Temp> {
        let (function, source) = (self.function, self.function.args(phi)[empty_arm]);
        let temp = self.results[source.index()].arg.temp()?;
        let has_own = match function[source].op {
            Ir::Phi => function.args(source).len() > 1,
            op => op == Ir::Argument && self.request.falls_through,
        };
        let owns_vgprs = has_own && temp.file == File::Vector && !self.banks.is_scalar(phi);
        let mut around = self.nesting.constructs.iter().map(|construct| construct.start);
        if !owns_vgprs || around.rfind(|&it| function[it].op == Ir::Loop) > Some(source) {
            return None;
        }
        let arm_end = if empty_arm == 0 { function.end_of(start) } else { function.else_of(start) };
        self.nesting.last_reads.release(function, self.uses, source, arm_end).then(|| {
            self.out.take_over(temp);
            temp
        })
    }

    fn define_phis(&mut self, start: Value, empty_arm: Option<usize>) {
        for phi in self.live_phis(self.function.end_of(start)) {
            match empty_arm.and_then(|arm| self.take_over_source(phi, start, arm)) {
                Some(temp) => self.alias(phi, temp),
                None => _ = self.define(phi),
            }
        }
    }

    /// Empties the phis that collect bits and have none yet, before any code that may be skipped.
    fn clear_accumulators(&mut self, start: Value) {
        for phi in self.function.phis_after(self.function.end_of(start)) {
            if let Selected { arg: Arg::Temp(temp), has_bits: false, .. } =
                self.results[phi.index()]
                && self.accumulates(phi, start)
            {
                self.copy_mask(temp, Arg::ZERO);
            }
        }
    }

    fn assign(&mut self, to: Temp, value: Value) {
        if self.function[value].ty == Type::BOOL {
            self.copy_mask(to, self.mask_of(value));
        } else if self.results[value.index()].arg != to.into() {
            self.copy_value(to, value);
        }
    }

    /// A phi with one edge, as after most loops, needs no copy. The lanes that have left keep their
    /// part of a VGPR, but an SGPR changes while other lanes go on. VGPRs from before the construct, which
    /// are older than the phi's `own`, may yet be taken over.
    fn stands_for_phi(&self, phi: Value, start: Value, own: Temp) -> Option<Temp> {
        let &[source] = self.function.args(phi) else { return None };
        let source = self.results[source.index()].arg.temp()?;
        let is_kept = match own.file {
            File::Vector => source.unit > own.unit,
            File::Scalar => !self.divergence.is_divergent(start),
        };
        (source.file == own.file && is_kept && self.out.units[source.unit as usize].spillable)
            .then_some(source)
    }

    /// Writes the phis after a construct for one edge, which is taken where `taken` says: by all
    /// active lanes, or where a condition has the given truth.
    fn write_phis(&mut self, start: Value, edge: usize, taken: Option<(Value, bool)>) {
        let (mut lanes, mut taken_over) = (None, Phis::new());
        for phi in self.live_phis(self.function.end_of(start)) {
            let source = self.function.args(phi)[edge];
            let Arg::Temp(temp) = self.results[phi.index()].arg else { continue };
            if let Some(same) = self.stands_for_phi(phi, start, temp) {
                self.alias(phi, same);
                continue;
            }
            if self.out.units[temp.unit as usize].is_taken_over {
                taken_over.push((phi, temp));
                continue;
            }
            if !self.accumulates(phi, start) {
                self.assign(temp, source);
                continue;
            }
            let known = match taken {
                Some((condition, truth)) if condition == source => Some(truth.into()),
                _ => self.constant_of(source),
            };
            if known == Some(0) {
                continue;
            }
            let bits = match taken {
                None if known.is_none() => self.lanes_where(source),
                None => Arg::EXEC,
                Some((condition, truth)) => {
                    let lanes = *lanes.get_or_insert_with(|| match truth {
                        true => self.lanes_where(condition),
                        false => {
                            self.mask_op(self.mask.and_not, &[Arg::EXEC, self.mask_of(condition)])
                        }
                    });
                    if known.is_some() {
                        lanes
                    } else {
                        self.mask_op(self.mask.and, &[self.mask_of(source), lanes])
                    }
                }
            };
            let has_bits = std::mem::replace(&mut self.results[phi.index()].has_bits, true);
            if has_bits || self.loops_within(start) {
                self.push(Draft::new(self.mask.or, temp, &[temp.into(), bits]));
            } else if bits == Arg::EXEC {
                self.push(Draft::new(self.mask.mov, temp, &[bits]));
            } else {
                self.copy_mask(temp, bits);
            }
        }
        self.write_at_once(&taken_over, edge, |_, unit| unit.is_taken_over);
    }

    /// Whether the present place can be reached again before the construct at `start` ends.
    fn loops_within(&self, start: Value) -> bool {
        let mut inside = self.nesting.constructs.iter().rev().take_while(|it| it.start >= start);
        inside.any(|construct| self.function[construct.start].op == Ir::Loop)
    }

    fn empty_arm(&self, start: Value) -> Option<usize> {
        last_reads::empty_arm(self.function, self.uses, start)
    }

    fn open(&mut self, start: Value, empty_arm: Option<usize>) -> Construct {
        let (entry, end) = (self.label(), self.label());
        self.out.labels[entry.0 as usize] = self.out.blocks.len() as u32 - 1;
        self.define_phis(start, empty_arm);
        Construct { start, saved: None, entry, resume: end, end, loses_lanes: false }
    }

    pub(super) fn begin_if(&mut self, start: Value) {
        let condition = self.ir(start).args[0];
        let empty_arm = self.empty_arm(start);
        let mut construct = self.open(start, empty_arm);
        match empty_arm {
            Some(arm) => self.write_phis(start, arm, Some((condition, arm == 0))),
            None => construct.resume = self.label(),
        }
        self.clear_accumulators(start);
        let enters_if = empty_arm != Some(0);
        if self.divergence.is_divergent(start) {
            let (plain, inverted) = self.peel_not(condition);
            let op = if inverted == enters_if {
                self.mask.not_and_save_exec
            } else {
                self.mask.and_save_exec
            };
            let starts_full =
                self.request.kind == WaveKind::Geometry && self.nesting.is_outermost();
            construct.saved = Some(
                if starts_full && enters_if && self.function[condition].op == Ir::FirstLanes {
                    let op = if self.mask.dwords == 1 { Op::s_bfe_u32 } else { Op::s_bfe_u64 };
                    self.set_exec(op, &[Arg::int(-1), self.dword(self.ir(condition).args[0], 0)]);
                    Arg::int(-1)
                } else {
                    self.save_exec(op, self.mask_of(plain)).into()
                },
            );
            self.fork(Kind::Skip, Op::s_cbranch_execz, construct.resume, Some(construct.resume));
            self.reusable.change_lanes_after(start);
        } else {
            self.branch_if(condition, !enters_if, construct.resume);
        }
        self.nesting.constructs.push(construct);
    }

    pub(super) fn begin_else(&mut self, marker: Value) {
        let Some(&construct) = self.nesting.constructs.last() else { return };
        let empty_arm = self.empty_arm(construct.start);
        let falls = self.function.falls_into(marker);
        if falls && empty_arm != Some(0) {
            self.write_phis(construct.start, 0, None);
        }
        if empty_arm.is_some() {
            return;
        }
        if let Some(saved) = construct.saved {
            self.block().wave_successors[0] = Some(construct.resume);
            self.block().lane_successors[0] = falls.then_some(construct.end);
            self.place(construct.resume);
            self.set_exec(self.mask.and_not, &[saved, Arg::EXEC]);
            self.fork(Kind::Skip, Op::s_cbranch_execz, construct.end, None);
        } else {
            if falls {
                self.jump(construct.end, construct.end);
            }
            self.place(construct.resume);
        }
        self.reusable.change_lanes_after(marker);
        if let Some(construct) = self.nesting.constructs.last_mut() {
            construct.resume = construct.end;
        }
    }

    pub(super) fn begin_breakable(&mut self, start: Value) {
        let mut construct = self.open(start, None);
        self.clear_accumulators(start);
        if self.divergence.is_divergent(start) {
            construct.saved = Some(self.mask_op(self.mask.mov, &[Arg::EXEC]));
        }
        if self.ir(start).op == Ir::Loop {
            let phis = self.live_phis(start);
            let temps: SmallVec<[Temp; 16]> = phis.iter().map(|&phi| self.define(phi)).collect();
            self.write_loop_phis(start, 0);
            self.fall_into(construct.entry);
            self.block().loop_end = Some(construct.end);
            self.block().loop_depth = self.block().loop_depth.saturating_add(1);
            for temp in temps {
                self.push(
                    Draft::pseudo(Kind::Define, temp, Arg::None).with_traits(Traits::BOUNDARY),
                );
            }
            self.reusable.change_lanes_after(start);
        }
        self.nesting.constructs.push(construct);
    }

    fn write_loop_phis(&mut self, start: Value, edge: usize) {
        let with_temp = |phi: Value| Some((phi, self.results[phi.index()].arg.temp()?));
        let phis = Phis::from_iter(self.live_phis(start).into_iter().filter_map(with_temp));
        let (Some((_, first)), Some((_, last))) = (phis.first(), phis.last()) else { return };
        let units = first.unit as usize..last.units().end;
        self.write_at_once(&phis, edge, |unit, _| units.contains(&unit));
        for (_, temp) in phis {
            self.push(Draft::pseudo(Kind::Keep, Arg::None, temp).with_traits(Traits::EFFECT));
        }
    }

    /// For phis whose temporaries may hold each other's sources. Those are set aside first.
    fn write_at_once(
        &mut self,
        phis: &Phis,
        edge: usize,
        may_change: impl Fn(usize, Unit) -> bool,
    ) {
        let mut aside = SmallVec::<[Option<Temp>; 16]>::new();
        for &(phi, temp) in phis {
            let source = self.function.args(phi)[edge];
            let reads_phi = self.results[source.index()].arg != temp.into()
                && (0..self.function[source].ty.dword_count())
                    .filter_map(|index| Some(self.dword(source, index).temp()?.unit as usize))
                    .any(|unit| may_change(unit, self.out.units[unit]));
            aside.push(reads_phi.then(|| {
                let copy = self.out.temp(temp.file, temp.dwords.into());
                self.assign(copy, source);
                copy
            }));
        }
        for (&(phi, temp), aside) in phis.iter().zip(aside) {
            match aside {
                Some(copy) => self.copy_temp(temp, copy),
                None => self.assign(temp, self.function.args(phi)[edge]),
            }
        }
    }

    pub(super) fn end_construct(&mut self, marker: Value) {
        let Some(construct) = self.nesting.constructs.pop() else { return };
        let (start, falls) = (construct.start, self.function.falls_into(marker));
        match self.ir(marker).op {
            Ir::EndLoop => {
                if falls {
                    self.write_loop_phis(start, 1);
                    let op =
                        if construct.saved.is_some() { Op::s_cbranch_execnz } else { Op::s_branch };
                    self.branch(Kind::Branch, op, construct.entry);
                    self.block().lane_successors[1] = Some(construct.entry);
                }
                self.block().wave_successors[0] = construct.saved.map(|_| construct.end);
                self.place(construct.end);
                self.block().loop_depth = self.block().loop_depth.saturating_sub(1);
            }
            op => {
                let edge = if op == Ir::EndIf { 1 } else { self.function.edge_of(marker) };
                if falls && (op == Ir::EndBlock || self.empty_arm(start) != Some(1)) {
                    self.write_phis(start, edge, None);
                }
                self.fall_into(construct.end);
            }
        }
        self.reusable.change_lanes_after(marker);
        let Some(saved) = construct.saved else { return };
        self.set_exec(self.mask.mov, &[saved]);
        if !self.lanes_wait_from(0) {
            for temp in std::mem::take(&mut self.nesting.whole_wave).into_iter().flatten() {
                self.out.pins.push(Pin { temp, from: construct.entry, until: construct.end });
            }
        }
        if construct.loses_lanes {
            self.skip_if_no_lanes();
        }
    }

    pub(super) fn break_out(&mut self, jump: Value) {
        let start = self.function.start_of(jump);
        let depth = self.nesting.constructs.partition_point(|construct| construct.start < start);
        let target = self.nesting.constructs[depth].end;
        let condition =
            Some(self.ir(jump).args[0]).filter(|&condition| self.constant_of(condition).is_none());
        self.write_phis(
            start,
            self.function.edge_of(jump),
            condition.map(|condition| (condition, true)),
        );
        if !self.divergence.is_divergent(jump) {
            return match condition {
                Some(condition) => self.branch_if(condition, true, target),
                None => self.jump(target, target),
            };
        }
        let resume = self.resume_label();
        let Some(condition) = condition else {
            self.remove_waiting_lanes(depth + 1, self.mask.and_not, Arg::EXEC);
            return self.jump(resume, target);
        };
        if self.lanes_wait_from(depth + 1) {
            let leaving = self.lanes_where(condition);
            self.remove_waiting_lanes(depth + 1, self.mask.and_not, leaving);
        }
        self.deactivate(condition);
        self.fork(Kind::Skip, Op::s_cbranch_execz, resume, Some(target));
        self.reusable.change_lanes_after(jump);
    }

    /// Takes the lanes where a condition holds out of `exec`.
    pub(super) fn deactivate(&mut self, condition: Value) {
        let (plain, inverted) = self.peel_not(condition);
        self.set_exec(
            if inverted { self.mask.and } else { self.mask.and_not },
            &[Arg::EXEC, self.mask_of(plain)],
        );
    }

    /// A VGPR temporary whose inactive lanes may be written. `role` tells apart those in use at once.
    pub(super) fn whole_wave_temp(&mut self, role: usize, dwords: usize) -> Temp {
        if !self.lanes_wait_from(0) {
            return self.out.whole_wave_temp(dwords);
        }
        *self.nesting.whole_wave[2 * role + dwords - 1]
            .get_or_insert_with(|| self.out.whole_wave_temp(dwords))
    }

    /// A copy of a value that no reload will stand in for, as a reload fills active lanes only.
    pub(super) fn held_in_vgprs(&mut self, value: Value) -> Temp {
        let temp = self.out.unspillable_temp(File::Vector, self.function[value].ty.dword_count());
        self.copy_value(temp, value);
        temp
    }
}
