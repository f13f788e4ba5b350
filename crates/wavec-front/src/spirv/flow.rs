//! Control flow: follows the merge instructions, inlines calls and turns phis into variables.
//!
//! A region is a run of blocks and whole constructs, with an [`End`] that falling off it leads to.
//! A branch there costs nothing; a branch to any other enclosing target is a break. The structure
//! keeps SPIR-V's dominance, also around the instructions that end an invocation.

use super::Translator;
use super::calls::CallTable;
use super::error::{Result, invalid, past_limit, require, unsupported};
use super::ids::Def;
use super::types::{Scalar, TypeId};
use super::usage::Block;
use super::words::{Id, Instruction};
use smallvec::SmallVec;
use spirv::{LoopControl, Op as Spv, SelectionControl};
use std::collections::BTreeMap;
use wavec_ir::{Flags, Inst, Label, Op, Position, Stage, Type, Value, Var, limits};

/// Up to this depth, the code after an early exit becomes the other arm of its `if`.
const MAX_FOLDED_DEPTH: usize = 32;

/// A phi with more edges gets an index.
const MAX_SEARCHED_EDGES: usize = 32;
/// The most debug instructions that are looked past.
const MAX_DEBUG_RUN: usize = 32;
const CYCLE: &str = "blocks form a cycle without an OpLoopMerge";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    Block(Id),
    Return,
    /// The lanes that get here no longer matter.
    Dead,
}

/// A block that branches from within a construct may name.
#[derive(Clone, Copy)]
pub(super) struct Target {
    pub block: Id,
    /// The first of the variables that stand for its phis.
    pub phis: Var,
    /// `None` if it can be reached only by falling.
    pub label: Option<Label>,
}

#[derive(Clone, Copy)]
struct Call {
    exit: Label,
    result: Var,
    ty: TypeId,
    first_target: usize,
    /// Counted from 1.
    number: u32,
}

/// The open constructs and calls.
#[derive(Default)]
pub(super) struct Flow {
    pub targets: Vec<Target>,
    call: Option<Call>,
    /// How many calls have been inlined.
    calls: u32,
    pub inlined: CallTable,
    /// What makes positions of the offsets in the current function.
    shift: u32,
    /// By the offset of a phi with many edges: its blocks in order, each with its value.
    wide_phis: BTreeMap<u32, Vec<(u32, u32)>>,
}

impl Flow {
    pub fn reset(&mut self, module_words: usize) {
        self.inlined.reset(module_words);
        self.targets.clear();
        self.wide_phis.clear();
        (self.call, self.calls, self.shift) = (None, 0, 0);
    }
}

/// The block that comes next in a region, with its phis defined.
pub(super) type Next = Result<Option<Id>>;

fn hints(flatten: bool, keep: bool) -> Flags {
    let flag = |wanted: bool, flag: Flags| if wanted { flag } else { Flags::empty() };
    flag(flatten, Flags::FLATTEN) | flag(keep, Flags::KEEP)
}

impl<'a> Translator<'a> {
    #[inline]
    pub(super) fn block(&self, id: Id) -> Result<Block> {
        Ok(self.survey.blocks[self.ids.index(id, Def::Block, "label")? as usize])
    }

    /// Inlines a function, and gives the place of its result in the arena.
    pub(super) fn call(&mut self, function: Id, arguments: &[Id], ty: TypeId) -> Result<u32> {
        let index = self.ids.index(function, Def::Function, "function")?;
        let callee = self.survey.functions[index as usize].clone();
        self.surveyor().spend_on_heading(&callee)?;
        let mut arguments = arguments.iter();
        for parameter in callee.parameters(self.words) {
            let [declared, id] = parameter.first()?;
            let argument = *arguments.next().ok_or_else(|| invalid("too few arguments"))?;
            let entry = *self.ids.used(argument)?;
            if entry.def != Def::Pointer {
                self.ids.run(argument)?;
            }
            self.ids.types.require_alike(self.ids.ty(declared)?, entry.ty)?;
            self.ids.define(id, entry.def, entry.ty, entry.index)?;
        }

        let result = self.declare_registers(ty)?;
        let exit = self.b.begin_block();
        self.flow.calls += 1;
        let call = Call {
            exit,
            result,
            ty,
            first_target: self.flow.targets.len(),
            number: self.flow.calls,
        };
        let (caller, shift) = (self.flow.call.replace(call), self.flow.shift);
        if self.request.tracks_calls && caller.is_some() {
            let end = self.survey.blocks[callee.blocks.end as usize - 1].terminator + 1;
            self.flow.shift = self.flow.inlined.add(callee.offset..end, self.b.position);
        }
        self.region(self.survey.blocks[callee.blocks.start as usize].id, End::Return)?;
        (self.flow.call, self.flow.shift) = (caller, shift);
        self.b.end_block();
        let start = self.ids.end();
        self.read_registers(result, self.ids.types[ty].slots)?;
        Ok(start)
    }

    pub(super) fn region(&mut self, first: Id, end: End) -> Result<()> {
        self.rest_of_region(self.b.depth(), Some(first), end)
    }

    /// Also closes the `if`s above `depth`, which hold the rest of the region.
    fn rest_of_region(&mut self, depth: usize, mut next: Option<Id>, end: End) -> Result<()> {
        let region = self.ids.begin_region();
        let mut steps = 0..self.survey.blocks.len();
        while let Some(id) = next.filter(|_| self.b.is_reachable()) {
            require(steps.next().is_some(), CYCLE)?;
            if self.b.depth().max(self.flow.targets.len()) > limits::NESTING {
                return Err(super::work::too_deep());
            }
            let block = self.block(id)?;
            require(block.scope != 0, "a branch is not structured")?;
            self.note_translation(&block)?;
            next = if block.is_loop {
                self.translate_loop(&block, end).map_err(|fault| fault.at(block.merge))?
            } else {
                self.translate_block(&block, end)?
            };
        }
        while self.b.depth() > depth {
            self.b.end_if();
        }
        self.ids.end_region(region);
        Ok(())
    }

    /// A block that several cases or arms share is translated for each. That is right as long as
    /// its values are not used after them, where each id could stand for only one of the copies.
    fn note_translation(&mut self, block: &Block) -> Result<()> {
        let call = self.flow.call.map_or(0, |call| call.number);
        let index = self.ids.index(block.id, Def::Block, "label")? as usize;
        if std::mem::replace(&mut self.survey.blocks[index].translated_in, call) == call {
            for inst in Instruction::stream(&self.words[..block.terminator as usize], block.start) {
                if let &[ty, id, ..] = inst.operands
                    && self.ids.get(ty).is_ok_and(|entry| entry.def == Def::Type)
                    && let Ok(entry) = self.ids.get_mut(id)
                {
                    entry.repeated = true;
                }
            }
        }
        Ok(())
    }

    /// The region that a branch leads to.
    pub(super) fn arm(&mut self, from: Id, to: Id, end: End) -> Result<()> {
        let next = self.jump(from, to, end)?;
        self.rest_of_region(self.b.depth(), next, end)
    }

    fn translate_block(&mut self, block: &Block, end: End) -> Next {
        self.spend(1 + (block.terminator - block.start) / 4)?;
        let body = &self.words[..block.terminator as usize];
        let mut offset = block.phis_end;
        while offset < block.terminator {
            let inst = Instruction::at(body, offset)?;
            self.b.position = Position(offset + self.flow.shift);
            if inst.opcode == Spv::FunctionCall as u16 {
                self.call_instruction(inst).map_err(|fault| fault.at(offset))?;
                if !self.b.is_reachable() {
                    return Ok(None);
                }
            } else {
                self.instruction(inst).map_err(|fault| fault.at(offset))?;
                if self.b.is_full() {
                    return Err(past_limit(limits::TOO_LARGE));
                }
            }
            offset = inst.end();
        }
        self.b.position = Position(block.terminator + self.flow.shift);
        self.terminator(block, end).map_err(|fault| fault.at(block.terminator))
    }

    fn call_instruction(&mut self, inst: Instruction) -> Result<()> {
        let [ty, id, function] = inst.first()?;
        let ty = self.ids.ty(ty)?;
        if self.request.opengl.is_some() && self.spread_comparison(inst)? {
            return Ok(());
        }
        let start = self.call(function, inst.rest(3), ty)?;
        self.ids.finish(id, ty, start)
    }

    fn terminator(&mut self, block: &Block, end: End) -> Next {
        let inst = Instruction::at(self.words, block.terminator)?;
        let selects = block.merge != 0 && !block.is_loop;
        match inst.op() {
            Spv::Branch => self.jump(block.id, inst.word(0)?, end),
            Spv::BranchConditional => {
                let [condition, taken, other] = inst.first()?;
                let (condition, scalar) = self.ids.scalar(condition)?;
                require(scalar == Scalar::BOOL, "the condition is not a boolean")?;
                if selects {
                    self.selection(block, condition, [taken, other], end)
                } else {
                    self.conditional_exit(block.id, condition, [taken, other], end)
                }
            }
            Spv::Switch => {
                require(selects, "a switch has no OpSelectionMerge")?;
                self.switch(block, inst, end)
            }
            Spv::Return => self.leave_function(end == End::Return),
            Spv::ReturnValue => {
                let value = self.value(inst.word(0)?)?;
                if let Some(call) = self.flow.call {
                    self.ids.types.require_alike(call.ty, value.ty)?;
                    self.write_registers(call.result, value)?;
                }
                self.leave_function(end == End::Return)
            }
            Spv::Kill | Spv::TerminateInvocation | Spv::Unreachable => {
                let always = self.b.bool(true);
                self.end_lanes(inst.op(), always)?;
                self.leave_function(matches!(end, End::Return | End::Dead))
            }
            Spv::EmitMeshTasksEXT => self.emit_mesh_tasks(inst).map(|()| None),
            Spv::IgnoreIntersectionKHR | Spv::TerminateRayKHR => {
                self.end_any_hit(inst).map(|()| None)
            }
            _ => Err(unsupported(inst.name())),
        }
    }

    pub(super) fn end_lanes(&mut self, op: Spv, condition: Value) -> Result<()> {
        let op = match op {
            Spv::Unreachable => return Ok(()),
            Spv::DemoteToHelperInvocation => Op::Demote,
            Spv::Kill => Op::Discard,
            _ => Op::Terminate,
        };
        require(self.interface.stage == Stage::Fragment, "only a fragment shader can discard")?;
        self.b.emit(Inst::new(op, Type::VOID, &[condition]));
        Ok(())
    }

    fn leave_function(&mut self, falls: bool) -> Next {
        if let Some(call) = self.flow.call.filter(|_| !falls) {
            self.b.break_to(call.exit);
        }
        Ok(None)
    }

    #[inline]
    pub(super) fn target(&self, block: Id) -> Option<Target> {
        let first = self.flow.call.map_or(0, |call| call.first_target);
        self.flow.targets[first..].iter().rfind(|target| target.block == block).copied()
    }

    pub(super) fn jump(&mut self, from: Id, to: Id, end: End) -> Next {
        if !self.b.is_reachable() {
            return Ok(None);
        }
        if let Some(target) = self.target(to) {
            self.set_phis(from, target)?;
            return self.go_to(target, end);
        }
        for phi in self.phis(to)? {
            let [ty, id] = phi.first()?;
            let source = self.incoming(phi, from)?;
            let value = self.value(source)?;
            self.ids.types.require_alike(self.ids.ty(ty)?, value.ty)?;
            self.ids.define(id, Def::Value, value.ty, value.start)?;
        }
        Ok(Some(to))
    }

    fn go_to(&mut self, target: Target, end: End) -> Next {
        if end != End::Block(target.block) {
            self.b.break_to(break_label(target)?);
        }
        Ok(None)
    }

    #[inline]
    fn phis(&mut self, block: Id) -> Result<impl Iterator<Item = Instruction<'a>> + use<'a>> {
        let block = self.block(block)?;
        self.spend(block.heading)?;
        let phis = Instruction::stream(&self.words[..block.phis_end as usize], block.start);
        Ok(phis.filter(|inst| inst.opcode == Spv::Phi as u16))
    }

    fn incoming(&mut self, phi: Instruction, from: Id) -> Result<Id> {
        let mut edges = phi.rest(2).chunks_exact(2).map(|pair| (pair[1], pair[0]));
        let edge = if edges.len() <= MAX_SEARCHED_EDGES {
            edges.find(|edge| edge.0 == from)
        } else {
            let sorted = self.flow.wide_phis.entry(phi.offset).or_insert_with(|| {
                let mut sorted = Vec::from_iter(edges);
                sorted.sort_unstable();
                sorted
            });
            sorted.binary_search_by_key(&from, |edge| edge.0).ok().map(|index| sorted[index])
        };
        edge.map(|edge| edge.1)
            .ok_or_else(|| invalid(format_args!("a phi has no value for %{from}")))
    }

    pub(super) fn declare_phis(&mut self, block: Id) -> Result<Var> {
        let first = self.b.next_variable();
        for phi in self.phis(block)? {
            self.declare_registers(self.ids.ty(phi.word(0)?)?)?;
        }
        Ok(first)
    }

    pub(super) fn set_phis(&mut self, from: Id, target: Target) -> Result<()> {
        self.assign_phis(target, |this, phi| this.incoming(phi, from))
    }

    fn assign_phis(
        &mut self,
        target: Target,
        source: impl Fn(&mut Self, Instruction) -> Result<Id>,
    ) -> Result<()> {
        let mut var = target.phis;
        for phi in self.phis(target.block)? {
            let mut assign = |this: &mut Self| {
                let source = source(this, phi)?;
                let value = this.value(source)?;
                this.ids.types.require_alike(this.ids.ty(phi.word(0)?)?, value.ty)?;
                this.write_registers(var, value)?;
                var.0 += this.ids.types[value.ty].slots;
                Ok(())
            };
            assign(self).map_err(|fault: super::error::Fault| fault.at(phi.offset))?;
        }
        Ok(())
    }

    pub(super) fn define_phis(&mut self, target: Target) -> Result<()> {
        let mut var = target.phis;
        for phi in self.phis(target.block)? {
            let [ty, id] = phi.first()?;
            let (ty, start) = (self.ids.ty(ty)?, self.ids.end());
            self.read_registers(var, self.ids.types[ty].slots)?;
            self.ids.finish(id, ty, start)?;
            var.0 += self.ids.types[ty].slots;
        }
        Ok(())
    }

    /// Old modules let one block be the target of several constructs; they share its variables.
    pub(super) fn new_target(&mut self, block: Id) -> Result<Target> {
        match self.target(block) {
            Some(outer) => Ok(outer),
            None => Ok(Target { block, phis: self.declare_phis(block)?, label: None }),
        }
    }

    /// Goes on with the innermost target, whose construct has ended.
    pub(super) fn close_target(&mut self, end: End) -> Next {
        let Some(target) = self.flow.targets.pop().filter(|_| self.b.is_reachable()) else {
            return Ok(None);
        };
        if let Some(outer) = self.target(target.block) {
            return self.go_to(outer, end);
        }
        self.define_phis(target)?;
        Ok(Some(target.block))
    }

    /// The condition for one side of a branch.
    fn side(&mut self, condition: Value, side: usize) -> Value {
        if side == 0 { condition } else { self.b.not(condition) }
    }

    fn conditional_exit(&mut self, from: Id, condition: Value, to: [Id; 2], end: End) -> Next {
        if let Some(side) = self.decided(condition, to) {
            return self.jump(from, to[side], end);
        }
        let targets = to.map(|block| self.target(block));
        let breaks = |&side: &usize| targets[side].is_some() && end != End::Block(to[side]);
        let exit = (0..2).find(breaks).or((0..2).find(|&side| targets[side].is_some()));
        let Some((side, target)) = exit.and_then(|side| Some((side, targets[side]?))) else {
            if let Some(join) = self.meeting_block(to)? {
                return self.diamond(from, condition, to, join, end);
            }
            self.b.begin_if(condition, Flags::empty());
            self.arm(from, to[0], end)?;
            self.b.begin_else();
            return self.jump(from, to[1], end);
        };
        self.set_phis(from, target)?;
        if breaks(&side) || (target.label.is_some() && self.b.depth() > MAX_FOLDED_DEPTH) {
            let leaves = self.side(condition, side);
            self.b.break_if(leaves, break_label(target)?);
        } else {
            let stays = self.side(condition, 1 - side);
            self.b.begin_if(stays, Flags::empty());
        }
        self.jump(from, to[1 - side], end)
    }

    fn decided(&self, condition: Value, to: [Id; 2]) -> Option<usize> {
        let inst = &self.b.function[condition];
        (inst.is_constant() || to[0] == to[1]).then_some(usize::from(inst.imm == 0))
    }

    /// Where the arm that starts at a block leads, if it cannot reach `merge`.
    fn fate(&mut self, mut id: Id, merge: Id, end: End) -> Result<Option<End>> {
        let mut steps = 0..self.survey.blocks.len();
        while self.target(id).is_none() {
            require(steps.next().is_some(), CYCLE)?;
            let block = self.block(id)?;
            let inst = Instruction::at(self.words, block.terminator)?;
            self.spend(1 + inst.operands.len() as u32 / 16)?;
            id = match (inst.op(), inst.operands) {
                (Spv::BranchConditional | Spv::Switch, [_, to @ ..]) if to.contains(&merge) => {
                    merge
                }
                _ if block.merge != 0 => Instruction::at(self.words, block.merge)?.word(0)?,
                (Spv::Branch, &[to]) => to,
                (Spv::Return | Spv::ReturnValue, _) => return Ok(Some(End::Return)),
                (Spv::Unreachable, _) if end == End::Return => return Ok(Some(End::Return)),
                (Spv::Kill | Spv::TerminateInvocation | Spv::Unreachable, _) => {
                    return Ok(Some(End::Dead));
                }
                _ => merge,
            };
        }
        Ok((id != merge).then_some(End::Block(id)))
    }

    /// Where the arms of a branch meet again before any merge block or continue target.
    fn meeting_block(&mut self, to: [Id; 2]) -> Result<Option<Id>> {
        if to[0] == to[1] || to.iter().any(|&block| self.target(block).is_some()) {
            return Ok(None);
        }
        let (mut first, second) = (self.path_from(to[0])?, self.path_from(to[1])?);
        first.sort_unstable();
        Ok(second.into_iter().find(|id| first.binary_search(id).is_ok()))
    }

    /// The blocks that follow each other from `first` to the end of the region, without those that
    /// are inside its constructs.
    fn path_from(&mut self, first: Id) -> Result<SmallVec<[Id; 16]>> {
        let (mut path, mut next) = (SmallVec::new(), Some(first));
        while let Some(id) = next.filter(|&id| self.target(id).is_none()) {
            require(path.len() < self.survey.blocks.len(), CYCLE)?;
            self.spend(1)?;
            path.push(id);
            let block = self.block(id)?;
            let inst = Instruction::at(self.words, block.terminator)?;
            next = match (inst.op(), inst.operands) {
                _ if block.merge != 0 => Some(Instruction::at(self.words, block.merge)?.word(0)?),
                (Spv::Branch, &[to]) => Some(to),
                (Spv::BranchConditional, &[_, taken, other, ..]) => {
                    Some(if self.target(taken).is_some() { other } else { taken })
                }
                _ => None,
            };
        }
        Ok(path)
    }

    fn diamond(&mut self, from: Id, condition: Value, to: [Id; 2], join: Id, end: End) -> Next {
        let target = self.new_target(join)?;
        let label = Some(self.b.begin_block());
        self.flow.targets.push(Target { label, ..target });
        self.b.begin_if(condition, Flags::empty());
        self.arm(from, to[0], End::Block(join))?;
        self.b.begin_else();
        self.arm(from, to[1], End::Block(join))?;
        self.b.end_if();
        self.b.end_block();
        self.close_target(end)
    }

    /// The terminator of a block that holds nothing else.
    pub(super) fn sole_instruction(&self, id: Id) -> Result<Option<Spv>> {
        let is_debug = |inst: &Instruction| match inst.op() {
            Spv::ExtInst => inst.word(2).is_ok_and(|set| self.is_non_semantic(set)),
            op => matches!(op, Spv::Line | Spv::NoLine),
        };
        let block = self.block(id)?;
        let first = Instruction::stream(self.words, block.start)
            .take(MAX_DEBUG_RUN)
            .find(|inst| !is_debug(inst));
        let alone = |inst: &Instruction| inst.offset == block.terminator;
        Ok(first.filter(|inst| alone(inst) && self.target(id).is_none()).map(|inst| inst.op()))
    }

    fn selection(&mut self, header: &Block, condition: Value, to: [Id; 2], end: End) -> Next {
        let [merge, control] = Instruction::at(self.words, header.merge)?.first()?;
        let control = SelectionControl::from_bits_truncate(control);
        let hints = hints(
            control.contains(SelectionControl::FLATTEN),
            control.contains(SelectionControl::DONT_FLATTEN),
        );
        let target = self.new_target(merge)?;
        self.flow.targets.push(target);
        if let Some(join) = self.meeting_block(to)? {
            // An arm may also go straight to the merge block, past the place where they meet.
            self.flow.targets.pop();
            self.flow.targets.push(Target { label: Some(self.b.begin_block()), ..target });
            let depth = self.b.depth();
            let next = self.diamond(header.id, condition, to, join, End::Block(merge))?;
            self.rest_of_region(depth, next, End::Block(merge))?;
            self.b.end_block();
            return self.close_target(end);
        }
        let fates = [self.fate(to[0], merge, end)?, self.fate(to[1], merge, end)?];
        let leaves = |side: usize| fates[side] == Some(end);
        let sole = [self.sole_instruction(to[0])?, self.sole_instruction(to[1])?];
        let never = (0..2).find(|&side| sole[side] == Some(Spv::Unreachable));

        // One arm is dealt with first; the other then continues the region.
        let main = if let Some(side) = self.decided(condition, to).or(never.map(|side| 1 - side)) {
            side
        } else if let Some(side) = (0..2).find(|&side| fates[side] == Some(End::Dead)) {
            let dies = self.side(condition, side);
            if let Some(op @ (Spv::Kill | Spv::TerminateInvocation)) = sole[side] {
                self.end_lanes(op, dies)?;
            } else {
                self.b.begin_if(dies, hints);
                self.arm(header.id, to[side], End::Dead)?;
                self.b.end_if();
            }
            1 - side
        } else if let Some(side) = (0..2).find(|&side| leaves(side))
            && (self.b.depth() <= MAX_FOLDED_DEPTH || self.target_needs_fall(end))
        {
            let empty = sole[side] == Some(Spv::Return);
            let first = self.side(condition, if empty { 1 - side } else { side });
            self.b.begin_if(first, hints);
            if !empty {
                self.arm(header.id, to[side], end)?;
                self.b.begin_else();
            }
            1 - side
        } else if leaves(0) && leaves(1) {
            // Too deep to nest, so the first arm breaks to the region's end.
            self.b.begin_if(condition, hints);
            self.arm(header.id, to[0], End::Block(merge))?;
            self.b.end_if();
            1
        } else if self.b.depth() > MAX_FOLDED_DEPTH
            && let Some(exit) = self.chain_exit(to, merge, end)?
        {
            return self.chain_link(header.id, (condition, hints), to, exit);
        } else {
            let first = usize::from(to[0] == merge);
            let enters = self.side(condition, first);
            self.b.begin_if(enters, hints);
            self.arm(header.id, to[first], End::Block(merge))?;
            self.b.begin_else();
            self.arm(header.id, to[1 - first], End::Block(merge))?;
            self.b.end_if();
            return self.close_target(end);
        };
        let is_long_chain = main == 1 && self.flow.targets.len() > MAX_FOLDED_DEPTH;
        if leaves(main) || is_long_chain && self.chain_exit(to, merge, end)?.is_some() {
            self.flow.targets.pop();
            return self.jump(header.id, to[main], end);
        }
        self.arm(header.id, to[main], End::Block(merge))?;
        self.close_target(end)
    }

    fn target_needs_fall(&self, end: End) -> bool {
        matches!(end, End::Block(id) if self.target(id).is_some_and(|target| target.label.is_none()))
    }

    fn translate_loop(&mut self, header: &Block, end: End) -> Next {
        let [merge, next, control] = Instruction::at(self.words, header.merge)?.first()?;
        let control = LoopControl::from_bits_truncate(control);
        let hints = hints(
            control.contains(LoopControl::UNROLL),
            control.contains(LoopControl::DONT_UNROLL),
        );
        let top = Target { block: header.id, phis: self.declare_phis(header.id)?, label: None };
        self.assign_phis(top, |_, phi| phi.word(1))?;
        let mut carried = SmallVec::<[Var; 32]>::new();
        self.list_registers(top.phis.0..self.b.next_variable().0, &mut carried);
        self.list_stored(header, &mut carried)?;
        let exit = self.new_target(merge)?;

        self.b.position = Position(header.merge + self.flow.shift);
        let label = Some(self.b.begin_loop(&carried, hints));
        self.define_phis(top)?;
        self.flow.targets.extend([Target { label, ..exit }, top]);
        let continuing = self.new_target(next)?;
        let label = Some(self.b.begin_block());
        self.flow.targets.push(Target { label, ..continuing });
        let depth = self.b.depth();
        let first = self.translate_block(header, End::Block(next))?;
        self.rest_of_region(depth, first, End::Block(next))?;
        self.b.end_block();
        let first = self.close_target(End::Block(header.id))?;
        self.rest_of_region(self.b.depth(), first, End::Block(header.id))?;
        self.flow.targets.pop();
        self.b.end_loop();
        self.close_target(end)
    }
}

fn break_label(target: Target) -> Result<Label> {
    let id = target.block;
    target.label.ok_or_else(|| invalid(format_args!("the branch to %{id} is not structured")))
}
