//! A survey of the functions before they are translated: where the blocks are, which variables each
//! loop stores, which are indexed dynamically, and which live only from one store on.
//!
//! Blocks are grouped in scopes. A scope is a run of blocks that follow each other, and a
//! construct in that run opens a child scope for each arm. One pass finds them, taking each
//! block after all that lead to it, in whatever order the module has them.

use super::error::{Result, invalid, require, unsupported};
use super::ids::{Def, Ids};
use super::ray_query::{changes_query, property_of};
use super::synchronization::is_atomic;
use super::types::{Kind, TypeId};
use super::words::{Id, Instruction};
use super::work::{Work, too_deep, too_much_work};
use spirv::{GlslStd450Op as Glsl, Op as Spv, StorageClass};
use std::ops::Range;
use wavec_ir::{Function, limits};

/// How a variable or a pointer parameter is used.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub id: Id,
    pointee: TypeId,
    /// Whether callers see its stores.
    outlives_call: bool,
    pub referenced: bool,
    /// Whether an array in it gets an index that is not constant.
    pub dynamic: bool,
    pub writes: u32,
    /// What its last whole store stores, or 0.
    pub stored: Id,
    /// The offset of a whole store whose scope holds all other uses, after it; or 0.
    pub birth: u32,
    birth_scope: u32,
    scopes_at_birth: u32,
    /// The store list that it was last put on.
    listed: u32,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Block {
    pub id: Id,
    /// Word offsets: after the label, after the phis, of the merge instruction (or 0), of the last.
    pub start: u32,
    pub phis_end: u32,
    pub merge: u32,
    pub terminator: u32,
    pub is_loop: bool,
    /// About how many instructions it has up to its last phi.
    pub heading: u32,
    /// Its place in the order of the survey, counted from the last; 0 if nothing leads to it.
    rank: u32,
    /// 0 if nothing leads to it.
    pub scope: u32,
    /// For a loop header: the list of the loop's stores.
    pub stores: u32,
    is_case: bool,
    /// Whether a branch leads to it, and it is no case, merge block or continue target.
    is_plain: bool,
    /// The number of the call in which it was last translated.
    pub translated_in: u32,
    /// For a case: the case that it falls through to, or 0.
    pub falls_to: Id,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Unseen,
    Open,
    Done,
}

#[derive(Clone)]
pub(super) struct Callee {
    pub offset: u32,
    pub blocks: Range<u32>,
    stores: u32,
    progress: Progress,
}

impl Callee {
    pub fn parameters<'a>(
        &self,
        words: &'a [u32],
    ) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        Instruction::stream(words, self.offset)
            .take_while(|inst| inst.opcode != Spv::Label as u16)
            .filter(|inst| inst.opcode == Spv::FunctionParameter as u16)
    }
}

#[derive(Clone, Copy, Default)]
struct Scope {
    parent: u32,
    depth: u32,
    first_block: u32,
    /// The store list of the innermost loop, or else of the function.
    stores: u32,
}

#[derive(Clone, Copy, Default)]
struct StoreList {
    /// The list of the enclosing loop or function; 0 for a function.
    parent: u32,
    last: u32,
}

/// Index 0 of the tables of usages, scopes, lists and links means none.
#[derive(Default)]
pub(super) struct Survey {
    pub usages: Vec<Usage>,
    pub blocks: Vec<Block>,
    pub functions: Vec<Callee>,
    scopes: Vec<Scope>,
    lists: Vec<StoreList>,
    /// A usage, and the previous link of its list.
    links: Vec<(u32, u32)>,
    /// The blocks of each function that is being surveyed, in post-order.
    order: Vec<u32>,
    /// The blocks still to visit in a search, and whether their successors have been.
    pending: Vec<(u32, bool)>,
    /// Whether arms meet at a block that no merge instruction names, or share a scope.
    arms_meet: bool,
    /// The usages up to this one are of the module's variables.
    global_usages: u32,
}

#[inline]
fn shapes_blocks(op: Spv) -> bool {
    use Spv::*;
    matches!(op, Function | Label | Phi | LoopMerge | SelectionMerge)
        || matches!(op, Branch | BranchConditional | Switch | Return | ReturnValue | Unreachable)
        || matches!(op, Kill | TerminateInvocation)
        || matches!(op, IgnoreIntersectionKHR | TerminateRayKHR | EmitMeshTasksEXT)
}

/// A quick test for most of what does not [shape blocks](shapes_blocks).
#[inline]
fn is_operation(opcode: u16) -> bool {
    (Spv::FunctionCall as u16..Spv::Phi as u16).contains(&opcode)
}

/// A quick test for most of what takes no pointer.
#[inline]
fn is_arithmetic(opcode: u16) -> bool {
    let within = |first: Spv, last: Spv| (first as u16..=last as u16).contains(&opcode);
    within(Spv::VectorShuffle, Spv::CompositeInsert) || within(Spv::ConvertFToU, Spv::LogicalNot)
}

fn restart<T: Default>(table: &mut Vec<T>) {
    table.clear();
    table.push(T::default());
}

fn append<T>(table: &mut Vec<T>, item: T) -> u32 {
    table.push(item);
    table.len() as u32 - 1
}

impl Survey {
    pub fn reset(&mut self) {
        restart(&mut self.usages);
        restart(&mut self.scopes);
        restart(&mut self.lists);
        restart(&mut self.links);
        self.blocks.clear();
        self.functions.clear();
        self.order.clear();
        self.pending.clear();
        self.arms_meet = false;
    }

    /// Where arms meet early, a scope outlasts the arm that it began in, so no variable can be
    /// born there.
    fn settle_births(&mut self) {
        if self.arms_meet {
            self.usages.iter_mut().for_each(|usage| usage.birth = 0);
        }
    }

    /// The variables on a store list, some perhaps more than once.
    pub fn stored(&self, list: u32) -> impl Iterator<Item = &Usage> {
        let first = Some(self.links[self.lists[list as usize].last as usize]);
        std::iter::successors(first, |link| Some(self.links[link.1 as usize]))
            .take_while(|link| link.0 != 0)
            .map(|link| &self.usages[link.0 as usize])
    }

    fn child_scope(&mut self, parent: u32, first_block: u32, stores: u32) -> Result<u32> {
        let depth = self.scopes[parent as usize].depth + 1;
        if depth as usize > 2 * limits::NESTING {
            return Err(too_deep());
        }
        Ok(append(&mut self.scopes, Scope { parent, depth, first_block, stores }))
    }

    #[inline]
    fn touch(&mut self, root: u32, mut scope: u32) {
        let usage = &mut self.usages[root as usize];
        usage.referenced = true;
        if usage.birth != 0 {
            while scope >= usage.scopes_at_birth {
                scope = self.scopes[scope as usize].parent;
            }
            if scope != usage.birth_scope {
                usage.birth = 0;
            }
        }
    }

    fn write(&mut self, root: u32, scope: u32, count: u32) {
        if root != 0 {
            self.touch(root, scope);
            let usage = &mut self.usages[root as usize];
            usage.writes = usage.writes.saturating_add(count);
            self.list(root, scope);
        }
    }

    fn list(&mut self, root: u32, scope: u32) {
        let usage = &mut self.usages[root as usize];
        let mut list = self.scopes[scope as usize].stores;
        let known = std::mem::replace(&mut usage.listed, list);
        while list != 0 && list != known {
            let StoreList { parent, last } = &mut self.lists[list as usize];
            if *parent != 0 || usage.outlives_call {
                *last = append(&mut self.links, (root, *last));
            }
            list = *parent;
        }
    }
}

/// Fills a [`Survey`].
pub(super) struct Surveyor<'a, 'w> {
    pub words: &'w [u32],
    pub ids: &'a mut Ids,
    pub survey: &'a mut Survey,
    /// It holds the module's constants.
    pub constants: &'a Function,
    pub work: &'a mut Work,
}

impl<'a> Surveyor<'_, 'a> {
    /// Surveys the function `entry` and its callees. The functions start at `offset`.
    pub(super) fn run(&mut self, offset: u32, entry: Id) -> Result<()> {
        self.survey.global_usages = self.survey.usages.len() as u32 - 1;
        self.index_functions(offset)?;
        self.survey_function(entry, 0)?;
        self.survey.settle_births();
        Ok(())
    }

    /// Finds the functions and their blocks, from the first `OpFunction` on.
    fn index_functions(&mut self, mut offset: u32) -> Result<()> {
        let (mut open, mut is_whole): (Option<Block>, _) = (None, true);
        while (offset as usize) < self.words.len() {
            let inst = Instruction::at(self.words, offset)?;
            offset = inst.end();
            if is_operation(inst.opcode) {
                continue;
            }
            is_whole |= inst.op() == Spv::FunctionEnd;
            if shapes_blocks(inst.op()) {
                is_whole = false;
                self.work.spend(1)?;
                self.index_instruction(inst, &mut open).map_err(|fault| fault.at(inst.offset))?;
            }
        }
        require(open.is_none(), "the module ends within a block")?;
        require(is_whole, "the module ends within a function")
    }

    fn index_instruction(&mut self, inst: Instruction, open: &mut Option<Block>) -> Result<()> {
        let count = self.survey.blocks.len() as u32;
        match (inst.op(), open.as_mut()) {
            (Spv::Function, None) => {
                let progress = Progress::Unseen;
                let callee =
                    Callee { offset: inst.offset, blocks: count..count, stores: 0, progress };
                let index = append(&mut self.survey.functions, callee);
                self.ids.define(inst.word(1)?, Def::Function, TypeId::default(), index)?;
            }
            (Spv::Label, None) => {
                let (id, start) = (inst.word(0)?, inst.end());
                require(self.ids.get(id)?.def == Def::Nothing, "an id is defined twice")?;
                self.ids.define(id, Def::Block, TypeId::default(), count)?;
                *open = Some(Block { id, start, phis_end: start, ..Block::default() });
            }
            (Spv::Function | Spv::Label, Some(_)) => return Err(invalid("a block has no end")),
            (_, None) => return Err(invalid("an instruction is outside any block")),
            (Spv::Phi, Some(block)) => {
                block.heading += 1 + (inst.offset - block.phis_end) / 4;
                block.phis_end = inst.end();
            }
            (op @ (Spv::LoopMerge | Spv::SelectionMerge), Some(block)) => {
                (block.merge, block.is_loop) = (inst.offset, op == Spv::LoopMerge);
            }
            (_, Some(block)) => {
                self.survey.blocks.push(Block { terminator: inst.offset, ..*block });
                if let Some(function) = self.survey.functions.last_mut() {
                    function.blocks.end = count + 1;
                }
                *open = None;
            }
        }
        Ok(())
    }

    /// Starts to follow the uses of a variable or a parameter, if it can live in registers.
    pub(super) fn track(&mut self, inst: Instruction, outlives_call: bool) -> Result<()> {
        let [ty, id] = inst.first()?;
        let ty = &self.ids.types[self.ids.ty(ty)?];
        if matches!(ty.kind, Kind::Pointer(class) if class != StorageClass::PhysicalStorageBuffer) {
            // The survey does not follow casts, which an untyped pointer may meet.
            let referenced = ty.element == TypeId::default();
            let usage =
                Usage { id, pointee: ty.element, outlives_call, referenced, ..Usage::default() };
            let in_memory = matches!(
                ty.kind,
                Kind::Pointer(StorageClass::StorageBuffer | StorageClass::Uniform)
            );
            if !in_memory {
                self.ids.get_mut(id)?.root = append(&mut self.survey.usages, usage);
            }
        }
        Ok(())
    }

    /// Surveys a function and those that it calls.
    fn survey_function(&mut self, id: Id, depth: usize) -> Result<Callee> {
        let index = self.ids.index(id, Def::Function, "function")? as usize;
        let callee = self.survey.functions[index].clone();
        match callee.progress {
            Progress::Done => return Ok(callee),
            Progress::Open => return Err(invalid("functions call each other recursively")),
            Progress::Unseen if depth > limits::NESTING => return Err(too_deep()),
            Progress::Unseen if callee.blocks.is_empty() => {
                return Err(unsupported("a call to a function without a body"));
            }
            Progress::Unseen => self.survey.functions[index].progress = Progress::Open,
        }
        for parameter in callee.parameters(self.words) {
            self.track(parameter, true)?;
        }
        let stores = append(&mut self.survey.lists, StoreList::default());
        let first = callee.blocks.start;
        self.survey.blocks[first as usize].scope = self.survey.child_scope(0, first, stores)?;
        let outer = self.survey.order.len();
        self.order_blocks(&callee.blocks)?;
        for at in (outer..self.survey.order.len()).rev() {
            self.survey_block(self.survey.order[at], &callee.blocks, depth)?;
        }
        self.survey.order.truncate(outer);
        let done = Callee { stores, progress: Progress::Done, ..callee };
        self.survey.functions[index] = done.clone();
        Ok(done)
    }

    /// A depth-first search that takes merge blocks and continue targets first, so that in reverse
    /// post-order they follow the rest of their construct.
    fn order_blocks(&mut self, function: &Range<u32>) -> Result<()> {
        self.survey.pending.push((function.start, false));
        while let Some((index, is_done)) = self.survey.pending.pop() {
            let block = &mut self.survey.blocks[index as usize];
            if is_done {
                block.rank = 1 + append(&mut self.survey.order, index);
            } else if block.rank == 0 {
                block.rank = u32::MAX;
                let block = *block;
                self.survey.pending.push((index, true));
                self.push_successors(&block, function)
                    .map_err(|fault| fault.at(block.terminator))?;
            }
        }
        Ok(())
    }

    fn push_successors(&mut self, block: &Block, function: &Range<u32>) -> Result<()> {
        let (targets, step) =
            self.branch_targets(Instruction::at(self.words, block.terminator)?)?;
        let named = match block.merge {
            0 => &[],
            merge => {
                let operands = Instruction::at(self.words, merge)?.operands;
                operands.get(..1 + usize::from(block.is_loop)).unwrap_or_default()
            }
        };
        for &id in targets.iter().step_by(step).chain(named.iter().rev()) {
            let index = self.block_in(id, function)?;
            self.survey.pending.push((index, false));
        }
        Ok(())
    }

    fn survey_block(&mut self, index: u32, function: &Range<u32>, depth: usize) -> Result<()> {
        let block = self.survey.blocks[index as usize];
        let mut scope = block.scope;
        if scope == 0 {
            return Ok(());
        }
        if block.merge != 0 {
            scope = self.survey_merge(index, function).map_err(|fault| fault.at(block.merge))?;
        }
        let body = &self.words[..Instruction::at(self.words, block.terminator)?.end() as usize];
        for inst in Instruction::stream(body, block.start).filter(|it| !is_arithmetic(it.opcode)) {
            self.survey_instruction(inst, scope, depth).map_err(|fault| fault.at(inst.offset))?;
            if self.survey.links.len() > limits::READING_WORK as usize {
                return Err(too_much_work());
            }
        }
        self.survey_branch(&block, scope, function).map_err(|fault| fault.at(block.terminator))
    }

    /// Gives the scope of the header's own instructions.
    fn survey_merge(&mut self, header: u32, function: &Range<u32>) -> Result<u32> {
        let Block { scope, merge, is_loop, .. } = self.survey.blocks[header as usize];
        let merge = Instruction::at(self.words, merge)?;
        self.claim(header, self.block_in(merge.word(0)?, function)?, scope);
        if !is_loop {
            return Ok(scope);
        }
        let parent = self.survey.scopes[scope as usize].stores;
        let stores = append(&mut self.survey.lists, StoreList { parent, last: 0 });
        self.survey.blocks[header as usize].stores = stores;
        let next = self.block_in(merge.word(1)?, function)?;
        let continuing = self.survey.child_scope(scope, next, stores)?;
        self.claim(header, next, continuing);
        self.survey.child_scope(scope, header, stores)
    }

    fn block_in(&self, id: Id, function: &Range<u32>) -> Result<u32> {
        let index = self.ids.index(id, Def::Block, "label")?;
        require(function.contains(&index), "a branch leaves its function")?;
        Ok(index)
    }

    /// A block that the survey has passed gets no scope, so nothing may lead to it.
    fn claim(&mut self, header: u32, block: u32, scope: u32) {
        let first = self.survey.blocks[header as usize].rank;
        let block = &mut self.survey.blocks[block as usize];
        if block.scope == 0 && block.rank < first {
            block.scope = scope;
        }
    }

    /// The operands from the first label on, and the distance between labels.
    fn branch_targets(&mut self, inst: Instruction<'a>) -> Result<(&'a [Id], usize)> {
        Ok(match inst.op() {
            Spv::Branch => (inst.operands, 1),
            Spv::BranchConditional => (inst.operands.get(1..3).unwrap_or_default(), 1),
            Spv::Switch => (inst.rest(1), self.case_words(inst)?),
            _ => (&[], 1),
        })
    }

    fn survey_branch(&mut self, block: &Block, scope: u32, function: &Range<u32>) -> Result<()> {
        let inst = Instruction::at(self.words, block.terminator)?;
        let is_switch = inst.op() == Spv::Switch;
        let (targets, step) = self.branch_targets(inst)?;
        let mut fresh = 0;
        for &target in targets.iter().step_by(step) {
            let target = self.block_in(target, function)?;
            fresh += usize::from(self.survey.blocks[target as usize].scope == 0);
        }
        let forks = fresh > 1 || (block.merge != 0 && !block.is_loop);
        for &id in targets.iter().step_by(step) {
            let index = self.block_in(id, function)?;
            let target = self.survey.blocks[index as usize];
            if target.scope == 0 {
                require(target.rank < block.rank, "a branch is not structured")?;
                let Scope { stores, depth, .. } = self.survey.scopes[scope as usize];
                // A chain of `else if`s has no limit, so deep arms share their scope.
                let shares = forks && !is_switch && depth as usize > limits::NESTING;
                self.survey.arms_meet |= shares;
                let own = match forks && !shares {
                    true => self.survey.child_scope(scope, index, stores)?,
                    false => scope,
                };
                let target = &mut self.survey.blocks[index as usize];
                (target.scope, target.is_case, target.is_plain) = (own, is_switch, !is_switch);
            } else if target.is_case {
                self.note_fall_through(scope, &target);
            } else if target.is_plain && !(target.is_loop && target.rank >= block.rank) {
                self.survey.arms_meet = true;
            }
        }
        Ok(())
    }

    fn note_fall_through(&mut self, mut scope: u32, target: &Block) {
        let Survey { scopes, blocks, .. } = &mut *self.survey;
        let switch = scopes[target.scope as usize].parent;
        while scope != 0 && scopes[scope as usize].parent != switch {
            scope = scopes[scope as usize].parent;
        }
        if scope != 0 && scope != target.scope {
            blocks[scopes[scope as usize].first_block as usize].falls_to = target.id;
        }
    }

    /// The words of each literal and label pair of a switch. The selector's type is not known yet,
    /// but the places of the labels tell.
    pub(super) fn case_words(&mut self, switch: Instruction) -> Result<usize> {
        let cases = switch.rest(2);
        let is_label = |&id: &u32| self.ids.get(id).is_ok_and(|entry| entry.def == Def::Block);
        let fits = |words: usize| {
            cases.len().is_multiple_of(words)
                && cases.iter().skip(words - 1).step_by(words).all(is_label)
        };
        match (fits(2), fits(3)) {
            (true, true) if !cases.is_empty() => self.selector_words(switch),
            (true, _) => Ok(2),
            (_, true) => Ok(3),
            _ => Err(invalid("the cases of a switch are malformed")),
        }
    }

    /// Settles the rare ambiguous switch by finding the definition of its selector.
    #[cold]
    fn selector_words(&mut self, switch: Instruction) -> Result<usize> {
        self.work.spend(switch.offset / 64)?;
        let selector = switch.word(0)?;
        let before = &self.words[..switch.offset as usize];
        let bits = Instruction::all(before).find_map(|inst| {
            let [ty, id] = inst.operands.first_chunk().copied()?;
            let declares = inst.op().is_type() || inst.op().is_annotation() || inst.opcode <= 17;
            let defines =
                id == selector && (!declares || matches!(inst.op(), Spv::Undef | Spv::ExtInst));
            defines.then(|| self.ids.ty(ty).ok()).flatten().map(|ty| self.ids.types[ty].scalar.bits)
        });
        Ok(if bits == Some(64) { 3 } else { 2 })
    }

    #[inline]
    fn root(&self, id: Id) -> Result<u32> {
        Ok(self.ids.get(id)?.root)
    }

    #[inline]
    fn survey_instruction(&mut self, inst: Instruction, scope: u32, depth: usize) -> Result<()> {
        match inst.op() {
            Spv::Variable => self.track(inst, false)?,
            Spv::Load | Spv::ImageTexelPointer => {
                self.survey.touch(self.root(inst.word(2)?)?, scope)
            }
            Spv::Store => {
                let [pointer, value] = inst.first()?;
                self.note_references(&[value]);
                let root = self.root(pointer)?;
                let scopes = self.survey.scopes.len() as u32;
                let usage = &mut self.survey.usages[root as usize];
                if usage.id == pointer {
                    usage.stored = value;
                    if !usage.referenced && !usage.outlives_call {
                        (usage.birth, usage.birth_scope) = (inst.offset, scope);
                        usage.scopes_at_birth = scopes;
                    }
                }
                self.survey.write(root, scope, 1);
            }
            Spv::CopyMemory => {
                let [to, from] = inst.first()?;
                self.survey.touch(self.root(from)?, scope);
                self.survey.write(self.root(to)?, scope, 2);
            }
            Spv::CopyObject
            | Spv::AccessChain
            | Spv::InBoundsAccessChain
            | Spv::PtrAccessChain
            | Spv::InBoundsPtrAccessChain => self.survey_chain(inst, scope)?,
            Spv::ExtInst => {
                // It may interpolate an input.
                self.note_references(inst.rest(4).get(..1).unwrap_or_default());
                if let &[_, _, set, op, _, pointer] = inst.operands
                    && (op == Glsl::Modf as u32 || op == Glsl::Frexp as u32)
                    && self.ids.get(set)?.def == Def::GlslSet
                {
                    self.survey.write(self.root(pointer)?, scope, 2);
                }
            }
            Spv::FunctionCall => self.survey_call(inst, scope, depth)?,
            Spv::UntypedAccessChainKHR
            | Spv::UntypedInBoundsAccessChainKHR
            | Spv::UntypedPtrAccessChainKHR
            | Spv::UntypedInBoundsPtrAccessChainKHR => self.note_references(&[inst.word(3)?]),
            Spv::CopyMemorySized => self.note_references(&inst.first::<2>()?),
            Spv::CooperativeMatrixLoadKHR => self.note_references(&[inst.word(2)?]),
            Spv::CooperativeMatrixStoreKHR => self.note_references(&[inst.word(0)?]),
            Spv::AtomicStore | Spv::ReturnValue => self.note_references(inst.operands),
            Spv::Select | Spv::Phi | Spv::PtrEqual | Spv::PtrNotEqual | Spv::PtrDiff => {
                self.note_references(inst.rest(2));
            }
            op if is_atomic(op) => self.note_references(inst.rest(2)),
            Spv::TraceRayKHR => self.survey.write(self.root(inst.word(10)?)?, scope, 2),
            Spv::ExecuteCallableKHR => self.survey.write(self.root(inst.word(1)?)?, scope, 2),
            Spv::RayQueryProceedKHR => self.survey.write(self.root(inst.word(2)?)?, scope, 2),
            op if changes_query(op) => self.survey.write(self.root(inst.word(0)?)?, scope, 2),
            op if property_of(op).is_some() => self.survey.touch(self.root(inst.word(2)?)?, scope),
            _ => {}
        }
        Ok(())
    }

    /// Any of `ids` may be a variable in shared memory, which then needs a place.
    #[inline]
    fn note_references(&mut self, ids: &[Id]) {
        for entry in ids.iter().filter_map(|&id| self.ids.get(id).ok()) {
            self.survey.usages[entry.root as usize].referenced = true;
        }
    }

    fn survey_chain(&mut self, inst: Instruction, scope: u32) -> Result<()> {
        let [_, id, base] = inst.first()?;
        let root = self.root(base)?;
        if root == 0 {
            return Ok(());
        }
        self.ids.get_mut(id)?.root = root;
        self.survey.touch(root, scope);
        let usage = &mut self.survey.usages[root as usize];
        let indices = inst.rest(3);
        let types = &self.ids.types;
        if !types[usage.pointee].has_array || indices.iter().all(|&id| self.ids.is_constant(id)) {
            return Ok(());
        }
        // A chain from the variable itself may show that the index is only into a vector.
        let mut ty = usage.pointee;
        for &index in indices.iter().take_while(|_| usage.id == base) {
            let number = self.ids.is_constant(index).then(|| self.ids.scalar(index).ok()).flatten();
            match number.and_then(|(value, _)| self.constants.constant(value)) {
                Some(number) => ty = types.part(ty, number as u32).map_or(ty, |part| part.0),
                None => break,
            }
        }
        usage.dynamic |= types[ty].has_array;
        Ok(())
    }

    /// Accounts for a walk through a function's parameters, and whatever stands among them.
    pub(super) fn spend_on_heading(&mut self, callee: &Callee) -> Result<()> {
        require(!callee.blocks.is_empty(), "the function has no body")?;
        self.work.spend(
            self.survey.blocks[callee.blocks.start as usize].start.saturating_sub(callee.offset)
                / 4,
        )
    }

    #[inline(never)]
    fn survey_call(&mut self, inst: Instruction, scope: u32, depth: usize) -> Result<()> {
        let callee = self.survey_function(inst.word(2)?, depth + 1)?;
        self.spend_on_heading(&callee)?;
        for (parameter, &argument) in callee.parameters(self.words).zip(inst.rest(3)) {
            let inner = self.survey.usages[self.root(parameter.word(1)?)? as usize];
            let root = self.root(argument)?;
            self.survey.touch(root, scope);
            self.survey.usages[root as usize].dynamic |= inner.dynamic;
            if inner.writes > 0 {
                self.survey.write(root, scope, 2);
            }
        }
        let mut link = self.survey.lists[callee.stores as usize].last;
        while link != 0 {
            self.work.spend(1)?;
            let (root, previous) = self.survey.links[link as usize];
            if root <= self.survey.global_usages {
                self.survey.list(root, scope);
            }
            link = previous;
        }
        Ok(())
    }
}
