//! Shaders that are made to exhaust the compiler's stack, time or memory.

use spirv::{Decoration, Op, StorageClass};

use super::Shape;
use super::growing::{
    branches, early_returns, hold_values, live_values, nested_branches, resources,
};
use super::writer::{Id, Loop, Writer};

const BILLION: u32 = 1_000_000_000;
const TOO_DEEP: &str = "nested more than 256 deep";
const TOO_LARGE: &str = "with its calls inlined, the shader is past the limit";

pub const HOSTILE: &[Shape] = &[
    Shape::new("a long module", 9_000_000, padding).refused("limit of 32 MiB"),
    Shape::new("a high bound on ids", 5_000_000, |w, ids| w.last_id = ids).refused("bound on ids"),
    Shape::new("the highest bound on ids", 4_194_000, |w, ids| w.last_id = ids),
    Shape::new("repeated decorations", 50_000, repeated_decorations),
    Shape::new("too many resources", 66_000, resources).refused("65535 resources"),
    // Depth.
    Shape::new("recursion", 3, recursion).refused("recursively"),
    Shape::new("a chain of calls", 100_000, chain_of_calls).refused(TOO_DEEP),
    Shape::new("the deepest calls", 255, chain_of_calls),
    Shape::new("nested branches", 100_000, bare_branches).refused(TOO_DEEP),
    Shape::new("the deepest branches", 255, nested_branches),
    Shape::new("nested loops", 100_000, nested_loops).refused(TOO_DEEP),
    Shape::new("the deepest loops", 85, nested_loops),
    Shape::new("nested switches", 1000, nested_switches).refused(TOO_DEEP),
    Shape::new("the deepest switches", 127, nested_switches),
    Shape::new("nested early returns", 12, nested_early_returns),
    Shape::new("nested types", 100_000, nested_types).refused("types are nested"),
    // Size after inlining, unrolling and expansion.
    Shape::new("empty calls that double", 100, empty_calls).refused(TOO_LARGE),
    Shape::new("calls that double", 100, working_calls).refused(TOO_LARGE),
    Shape::new("padded calls that double", 30, padded_calls).refused(TOO_LARGE),
    Shape::new("divisions that double", 15, wide_divisions).refused(TOO_LARGE),
    Shape::new("loops that double", 80, doubling_loops),
    Shape::new("a variable for each case", 16_000, variable_for_each_case).refused(TOO_LARGE),
    Shape::new("a shift register", 5000, shift_register),
    // Aggregates.
    Shape::new("a huge local array", BILLION, private_array).refused("local array"),
    Shape::new("a local array beyond scratch", 200_000, private_array).refused("120 KiB"),
    Shape::new("many local arrays", 10_000, private_arrays).refused("local arrays"),
    Shape::new("a huge shared array", BILLION, shared_array).refused("shared memory"),
    Shape::new("a huge constant", BILLION, huge_constant).refused("262144 parts"),
    Shape::new("a huge array of nothing", BILLION, array_of_nothing).refused("262144 parts"),
    Shape::new("a copy of a huge buffer", BILLION, buffer_copy),
    Shape::new("structures that double", 60, doubling_structures).refused("262144 parts"),
    // Registers.
    Shape::new("values beyond scratch", 34_000, live_values).refused("scratch memory"),
    Shape::new("values across branches", 12_000, values_across_branches).refused("live across"),
];

fn padding(w: &mut Writer, words: u32) {
    (0..words).for_each(|_| w.emit(Op::Nop, &[]));
}

/// The decoration that is looked up is the first of a long list.
fn repeated_decorations(w: &mut Writer, count: u32) {
    let (function, decorated) = (w.id(), w.id());
    w.decorate(decorated, Decoration::FPFastMathMode, &[0]);
    (0..count).for_each(|_| w.decorate(decorated, Decoration::Alignment, &[4]));
    let one = w.constant(1);
    w.function(function, |w| w.emit(Op::Not, &[w.uint, decorated, one]));
    (0..count).for_each(|_| w.call(function));
}

fn recursion(w: &mut Writer, count: u32) {
    let functions: Vec<Id> = (0..count).map(|_| w.id()).collect();
    for (&caller, &callee) in functions.iter().zip(functions.iter().cycle().skip(1)) {
        w.function(caller, |w| w.call(callee));
    }
    w.call(functions[0]);
}

/// Each of `depth` functions does `level` with the one below it, and the lowest does `leaf`.
fn call_tree(w: &mut Writer, depth: u32, leaf: impl Fn(&mut Writer), level: fn(&mut Writer, Id)) {
    let mut callee = w.id();
    w.function(callee, leaf);
    for _ in 1..depth {
        let caller = w.id();
        w.function(caller, |w| level(w, callee));
        callee = caller;
    }
    w.call(callee);
}

fn one_statement(w: &mut Writer) {
    w.work(0);
}

fn call_twice(w: &mut Writer, callee: Id) {
    w.call(callee);
    w.call(callee);
}

fn chain_of_calls(w: &mut Writer, depth: u32) {
    call_tree(w, depth, one_statement, Writer::call);
}

fn empty_calls(w: &mut Writer, depth: u32) {
    call_tree(w, depth, |_| {}, call_twice);
}

fn working_calls(w: &mut Writer, depth: u32) {
    call_tree(w, depth, one_statement, call_twice);
}

/// The padding stands before a phi, where it is passed on each edge but never translated.
fn padded_calls(w: &mut Writer, depth: u32) {
    let leaf = |w: &mut Writer| {
        let (before, block, one) = (w.block, w.id(), w.constant(1));
        w.fall_into(block);
        padding(w, 100_000);
        w.value(Op::Phi, w.uint, &[one, before]);
    };
    call_tree(w, depth, leaf, call_twice);
}

/// Few enough to be read, but each becomes some two hundred instructions.
fn wide_divisions(w: &mut Writer, depth: u32) {
    let leaf = |w: &mut Writer| {
        let (wide, sum) = (w.ty(Op::TypeInt, &[64, 0]), w.load(w.sum));
        let divisor = w.value(Op::SConvert, wide, &[sum]);
        let dividend = w.value(Op::IMul, wide, &[divisor, divisor]);
        let quotient = w.value(Op::UDiv, wide, &[dividend, divisor]);
        let low = w.value(Op::UConvert, w.uint, &[quotient]);
        w.store(w.sum, low);
    };
    call_tree(w, depth, leaf, call_twice);
}

/// A rebuild turns each function's returns into nested `if`s, with the next call in the innermost.
fn nested_early_returns(w: &mut Writer, depth: u32) {
    call_tree(w, depth, one_statement, |w, callee| {
        let open = |level: u32| {
            let condition = w.test(level);
            w.begin_if(condition)
        };
        let merges: Vec<Id> = (0..4).map(open).collect();
        early_returns(w, 200);
        w.call(callee);
        for merge in merges.into_iter().rev() {
            w.fall_into(merge);
            w.work(0);
        }
    });
}

fn bare_branches(w: &mut Writer, depth: u32) {
    let condition = w.test(0);
    let merges: Vec<Id> = (0..depth).map(|_| w.begin_if(condition)).collect();
    merges.into_iter().rev().for_each(|merge| w.fall_into(merge));
}

fn loop_nest(w: &mut Writer, depth: u32, trips: Id) {
    let open: Vec<Loop> = (0..depth).map(|_| w.begin_loop()).collect();
    for open in open.into_iter().rev() {
        let sum = w.stir(open.counter);
        w.output(0, sum);
        w.end_loop(open, trips);
    }
}

fn nested_loops(w: &mut Writer, depth: u32) {
    let trips = w.input(1);
    loop_nest(w, depth, trips);
}

/// Each is short enough to be unrolled.
fn doubling_loops(w: &mut Writer, depth: u32) {
    let trips = w.constant(2);
    loop_nest(w, depth, trips);
}

fn nested_switches(w: &mut Writer, depth: u32) {
    let case = |w: &mut Writer, _| {
        w.work(depth);
        nested_switches(w, depth - 1);
        w.work(depth)
    };
    if depth > 0 {
        w.switch(1, case);
    }
}

fn nested_types(w: &mut Writer, depth: u32) {
    (0..depth).fold(w.uint, |inner, _| w.ty(Op::TypeStruct, &[inner]));
}

fn private_words(w: &mut Writer, count: u32) -> Vec<Id> {
    let declare = |number: u32| {
        let (variable, first) = (w.variable(StorageClass::Private, w.uint), w.constant(number));
        w.store(variable, first);
        variable
    };
    (0..count).map(declare).collect()
}

/// The phis have the square of the number of cases as operands.
fn variable_for_each_case(w: &mut Writer, cases: u32) {
    let variables = private_words(w, cases);
    w.switch(cases, |w, case| {
        let sum = w.work(case);
        w.store(variables[case as usize], sum);
        sum
    });
    for variable in variables {
        let value = w.load(variable);
        w.stir(value);
    }
}

/// Each round of the loop lets divergence reach one more variable.
fn shift_register(w: &mut Writer, length: u32) {
    let variables = [private_words(w, length), vec![w.sum]].concat();
    let (trips, open) = (w.input(1), w.begin_loop());
    for pair in variables.windows(2) {
        let value = w.load(pair[1]);
        w.store(pair[0], value);
    }
    let oldest = w.load(variables[0]);
    w.stir(oldest);
    w.end_loop(open, trips);
}

fn indexed_array(w: &mut Writer, class: StorageClass, length: u32) {
    let ty = w.array(w.uint, length);
    let (array, sum, other) = (w.variable(class, ty), w.load(w.sum), w.input(1));
    let [written, read] = [sum, other].map(|index| w.word_in(class, &[array, index]));
    w.store(written, sum);
    let value = w.load(read);
    w.stir(value);
}

fn private_array(w: &mut Writer, length: u32) {
    indexed_array(w, StorageClass::Private, length);
}

fn private_arrays(w: &mut Writer, count: u32) {
    (0..count).for_each(|_| private_array(w, 250_000));
}

fn shared_array(w: &mut Writer, length: u32) {
    indexed_array(w, StorageClass::Workgroup, length);
}

fn huge_constant(w: &mut Writer, length: u32) {
    let ty = w.array(w.uint, length);
    w.null(ty);
}

fn array_of_nothing(w: &mut Writer, length: u32) {
    let void = w.ty(Op::TypeVoid, &[]);
    let row = w.array(void, length);
    let ty = w.array(row, length);
    w.null(ty);
}

fn buffer_copy(w: &mut Writer, length: u32) {
    let buffers = [0; 2].map(|_| w.buffer_of(Some(length)));
    w.emit(Op::CopyMemory, &buffers);
}

fn doubling_structures(w: &mut Writer, depth: u32) {
    let ty = (0..depth).fold(w.uint, |inner, _| w.ty(Op::TypeStruct, &[inner, inner]));
    w.null(ty);
}

fn values_across_branches(w: &mut Writer, count: u32) {
    hold_values(w, count, |w| branches(w, count));
}
