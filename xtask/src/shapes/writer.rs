//! Writes a compute shader as SPIR-V words. glslang would take minutes for these, or overflow.

use std::collections::HashMap;

use spirv::{BuiltIn, Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

pub type Id = u32;

#[derive(Default)]
pub struct Writer {
    decorations: Vec<u32>,
    declarations: Vec<u32>,
    /// The finished functions, and the body of the open one.
    functions: Vec<u32>,
    code: Vec<u32>,
    /// The ids in use are those up to this one.
    pub last_id: Id,
    /// By opcode and operands.
    declared: HashMap<(Op, Vec<u32>), Id>,
    bindings: u32,
    buffer: Id,
    lane: Id,
    /// The open block.
    pub block: Id,
    pub uint: Id,
    /// A private variable for the patterns to work on. The shader ends by storing it.
    pub sum: Id,
}

fn push(section: &mut Vec<u32>, op: Op, operands: &[u32]) {
    assert!(operands.len() < 0xffff, "too many operands for {op:?}");
    section.push((operands.len() as u32 + 1) << 16 | op as u32);
    section.extend_from_slice(operands);
}

impl Writer {
    pub fn new() -> Writer {
        let mut w = Writer::default();
        w.uint = w.ty(Op::TypeInt, &[32, 0]);
        w.lane = w.variable(StorageClass::Input, w.uint);
        w.decorate(w.lane, Decoration::BuiltIn, &[BuiltIn::LocalInvocationIndex as u32]);
        w.sum = w.variable(StorageClass::Private, w.uint);
        w.buffer = w.new_buffer();
        let entry = w.id();
        w.label(entry);
        let first = w.input(0);
        w.store(w.sum, first);
        w
    }

    pub fn finish(mut self) -> Vec<u32> {
        let sum = self.load(self.sum);
        self.output(0, sum);
        let main = self.id();
        self.end_function(main);
        let mut words = vec![spirv::MAGIC_NUMBER, 0x1_0300, 0, self.last_id + 1, 0];
        push(&mut words, Op::Capability, &[Capability::Shader as u32]);
        push(&mut words, Op::MemoryModel, &[0, 1]);
        let (model, name) = (ExecutionModel::GLCompute as u32, u32::from_le_bytes(*b"main"));
        push(&mut words, Op::EntryPoint, &[model, main, name, 0, self.lane]);
        push(&mut words, Op::ExecutionMode, &[main, ExecutionMode::LocalSize as u32, 64, 1, 1]);
        [words, self.decorations, self.declarations, self.functions].concat()
    }

    pub fn id(&mut self) -> Id {
        self.last_id += 1;
        self.last_id
    }

    pub fn decorate(&mut self, id: Id, decoration: Decoration, values: &[u32]) {
        push(&mut self.decorations, Op::Decorate, &[&[id, decoration as u32], values].concat());
    }

    /// Declares something once; its id is the operand at `place`.
    fn declare(&mut self, op: Op, operands: &[u32], place: usize) -> Id {
        let (declarations, last_id) = (&mut self.declarations, &mut self.last_id);
        *self.declared.entry((op, operands.to_vec())).or_insert_with(|| {
            *last_id += 1;
            push(declarations, op, &[&operands[..place], &[*last_id], &operands[place..]].concat());
            *last_id
        })
    }

    pub fn ty(&mut self, op: Op, operands: &[u32]) -> Id {
        self.declare(op, operands, 0)
    }

    pub fn array(&mut self, element: Id, length: u32) -> Id {
        let length = self.constant(length);
        self.ty(Op::TypeArray, &[element, length])
    }

    pub fn constant(&mut self, value: u32) -> Id {
        self.declare(Op::Constant, &[self.uint, value], 1)
    }

    pub fn null(&mut self, ty: Id) -> Id {
        self.declare(Op::ConstantNull, &[ty], 1)
    }

    pub fn variable(&mut self, class: StorageClass, ty: Id) -> Id {
        let (pointer, id) = (self.ty(Op::TypePointer, &[class as u32, ty]), self.id());
        push(&mut self.declarations, Op::Variable, &[pointer, id, class as u32]);
        id
    }

    /// A storage buffer that holds an array of `length` words, or a runtime array.
    pub fn buffer_of(&mut self, length: Option<u32>) -> Id {
        let known = self.last_id;
        let array = match length {
            Some(length) => self.array(self.uint, length),
            None => self.ty(Op::TypeRuntimeArray, &[self.uint]),
        };
        let block = self.ty(Op::TypeStruct, &[array]);
        if block > known {
            self.decorate(array, Decoration::ArrayStride, &[4]);
            self.decorate(block, Decoration::Block, &[]);
            let offset = [block, 0, Decoration::Offset as u32, 0];
            push(&mut self.decorations, Op::MemberDecorate, &offset);
        }
        let buffer = self.variable(StorageClass::StorageBuffer, block);
        self.decorate(buffer, Decoration::DescriptorSet, &[0]);
        self.decorate(buffer, Decoration::Binding, &[self.bindings]);
        self.bindings += 1;
        buffer
    }

    pub fn new_buffer(&mut self) -> Id {
        self.buffer_of(None)
    }

    pub fn emit(&mut self, op: Op, operands: &[u32]) {
        push(&mut self.code, op, operands);
    }

    pub fn value(&mut self, op: Op, ty: Id, operands: &[u32]) -> Id {
        let id = self.id();
        self.emit(op, &[&[ty, id], operands].concat());
        id
    }

    pub fn integer(&mut self, op: Op, a: Id, b: Id) -> Id {
        self.value(op, self.uint, &[a, b])
    }

    pub fn less(&mut self, a: Id, b: Id) -> Id {
        let bool = self.ty(Op::TypeBool, &[]);
        self.value(Op::ULessThan, bool, &[a, b])
    }

    pub fn load(&mut self, pointer: Id) -> Id {
        self.value(Op::Load, self.uint, &[pointer])
    }

    pub fn store(&mut self, pointer: Id, value: Id) {
        self.emit(Op::Store, &[pointer, value]);
    }

    /// A pointer to a word within a variable.
    pub fn word_in(&mut self, class: StorageClass, variable_and_indices: &[Id]) -> Id {
        let pointer = self.ty(Op::TypePointer, &[class as u32, self.uint]);
        self.value(Op::AccessChain, pointer, variable_and_indices)
    }

    /// A pointer to this lane's word in a row of a buffer.
    pub fn cell(&mut self, buffer: Id, row: u32) -> Id {
        let (zero, first, lane) = (self.constant(0), self.constant(64 * row), self.load(self.lane));
        let index = self.integer(Op::IAdd, lane, first);
        self.word_in(StorageClass::StorageBuffer, &[buffer, zero, index])
    }

    pub fn input(&mut self, row: u32) -> Id {
        let cell = self.cell(self.buffer, row);
        self.load(cell)
    }

    pub fn output(&mut self, row: u32, value: Id) {
        let cell = self.cell(self.buffer, row);
        self.store(cell, value);
    }

    /// Changes the sum in a way that no rewrite undoes, and gives its new value.
    pub fn stir(&mut self, value: Id) -> Id {
        let sum = self.load(self.sum);
        let square = self.integer(Op::IMul, sum, sum);
        let stirred = self.integer(Op::BitwiseXor, square, value);
        self.store(self.sum, stirred);
        stirred
    }

    /// A statement with an effect, so that a branch around it stays.
    pub fn work(&mut self, number: u32) -> Id {
        let constant = self.constant(number + 1);
        let sum = self.stir(constant);
        self.output(number % 16, sum);
        sum
    }

    /// A divergent condition.
    pub fn test(&mut self, number: u32) -> Id {
        let (bound, sum) = (self.constant(number + 1), self.load(self.sum));
        self.less(bound, sum)
    }

    pub fn label(&mut self, block: Id) {
        self.emit(Op::Label, &[block]);
        self.block = block;
    }

    pub fn fall_into(&mut self, block: Id) {
        self.emit(Op::Branch, &[block]);
        self.label(block);
    }

    /// Opens an `if`, and gives its merge block.
    pub fn begin_if(&mut self, condition: Id) -> Id {
        let (taken, merge) = (self.id(), self.id());
        self.emit(Op::SelectionMerge, &[merge, 0]);
        self.emit(Op::BranchConditional, &[condition, taken, merge]);
        self.label(taken);
        merge
    }

    pub fn return_if(&mut self, condition: Id) {
        let merge = self.begin_if(condition);
        self.emit(Op::Return, &[]);
        self.label(merge);
    }

    /// Opens a loop that runs at least once.
    pub fn begin_loop(&mut self) -> Loop {
        let (before, [header, body, next, merge, counted]) =
            (self.block, [0; 5].map(|_| self.id()));
        self.fall_into(header);
        let zero = self.constant(0);
        let counter = self.value(Op::Phi, self.uint, &[zero, before, counted, next]);
        self.emit(Op::LoopMerge, &[merge, next, 0]);
        self.fall_into(body);
        Loop { header, next, merge, counter, counted }
    }

    pub fn end_loop(&mut self, Loop { header, next, merge, counter, counted }: Loop, trips: Id) {
        self.fall_into(next);
        let one = self.constant(1);
        self.emit(Op::IAdd, &[self.uint, counted, counter, one]);
        let repeats = self.less(counted, trips);
        self.emit(Op::BranchConditional, &[repeats, header, merge]);
        self.label(merge);
    }

    /// Defines `id` as a function without parameters, whose code `body` writes.
    pub fn function(&mut self, id: Id, body: impl FnOnce(&mut Writer)) {
        let (code, block, entry) = (std::mem::take(&mut self.code), self.block, self.id());
        self.label(entry);
        body(self);
        self.end_function(id);
        (self.code, self.block) = (code, block);
    }

    fn end_function(&mut self, id: Id) {
        let void = self.ty(Op::TypeVoid, &[]);
        let ty = self.ty(Op::TypeFunction, &[void]);
        self.emit(Op::Return, &[]);
        self.emit(Op::FunctionEnd, &[]);
        push(&mut self.functions, Op::Function, &[void, id, 0, ty]);
        self.functions.append(&mut self.code);
    }

    pub fn call(&mut self, function: Id) {
        let void = self.ty(Op::TypeVoid, &[]);
        self.value(Op::FunctionCall, void, &[function]);
    }

    /// A switch on the sum, with a case for each number below `cases`. `body` writes a case and
    /// gives a value; the one of the case that ran is stirred into the sum.
    pub fn switch(&mut self, cases: u32, mut body: impl FnMut(&mut Writer, u32) -> Id) {
        let (selector, merge) = (self.load(self.sum), self.id());
        let targets: Vec<[u32; 2]> = (0..cases).map(|case| [case, self.id()]).collect();
        let mut edges = vec![selector, self.block];
        self.emit(Op::SelectionMerge, &[merge, 0]);
        self.emit(Op::Switch, &[&[selector, merge], targets.as_flattened()].concat());
        for [case, block] in targets {
            self.label(block);
            edges.extend([body(self, case), self.block]);
            self.emit(Op::Branch, &[merge]);
        }
        self.label(merge);
        let chosen = self.value(Op::Phi, self.uint, &edges);
        self.stir(chosen);
    }
}

pub struct Loop {
    header: Id,
    next: Id,
    merge: Id,
    pub counter: Id,
    counted: Id,
}
