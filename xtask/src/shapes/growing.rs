//! The shapes of the growth benchmark, at the smaller of their two sizes.

use spirv::Op;

use super::Shape;
use super::writer::{Id, Writer};

pub const GROWING: &[Shape] = &[
    Shape::new("straight code", 4000, straight_code),
    Shape::new("branches", 2000, branches),
    Shape::new("nesting", 25, nested_branches),
    Shape::new("loops", 1000, loops),
    Shape::new("switch cases", 1500, |w, cases| w.switch(cases, Writer::work)),
    Shape::new("live values", 2000, live_values),
    Shape::new("resources", 1000, resources),
    Shape::new("early returns", 1000, early_returns),
    Shape::new("calls", 2000, calls),
];

pub fn straight_code(w: &mut Writer, size: u32) {
    for step in 0..size {
        let input = w.input(16 + step);
        w.stir(input);
        w.work(step);
    }
}

pub fn branches(w: &mut Writer, size: u32) {
    for step in 0..size {
        let condition = w.test(step);
        let merge = w.begin_if(condition);
        w.work(step);
        w.fall_into(merge);
    }
}

pub fn nested_branches(w: &mut Writer, depth: u32) {
    let open = |level: u32| {
        let condition = w.test(level);
        let merge = w.begin_if(condition);
        w.work(level);
        merge
    };
    let merges: Vec<Id> = (0..depth).map(open).collect();
    for (level, merge) in (0..).zip(merges.into_iter().rev()) {
        w.fall_into(merge);
        w.work(level);
    }
}

/// Each has a value that is used after its end, as the output of `spirv-opt` does.
fn loops(w: &mut Writer, size: u32) {
    for step in 0..size {
        let (trips, open) = (w.input(step % 16), w.begin_loop());
        let last = w.work(step);
        w.end_loop(open, trips);
        w.stir(last);
    }
}

/// A store that may change them all stands between the loads and their uses.
pub fn hold_values(w: &mut Writer, count: u32, meanwhile: impl FnOnce(&mut Writer)) {
    let values: Vec<Id> = (0..count).map(|row| w.input(row)).collect();
    let other = w.new_buffer();
    let cell = w.cell(other, 0);
    w.store(cell, values[0]);
    meanwhile(w);
    for value in values.into_iter().rev() {
        w.stir(value);
    }
}

pub fn live_values(w: &mut Writer, size: u32) {
    hold_values(w, size, |_| {});
}

pub fn resources(w: &mut Writer, size: u32) {
    for _ in 0..size {
        let buffer = w.new_buffer();
        let cell = w.cell(buffer, 0);
        let (old, sum) = (w.load(cell), w.load(w.sum));
        let new = w.integer(Op::IAdd, old, sum);
        w.store(cell, new);
    }
}

pub fn early_returns(w: &mut Writer, size: u32) {
    for step in 0..size {
        let condition = w.test(step);
        w.return_if(condition);
        w.work(step);
    }
}

fn calls(w: &mut Writer, size: u32) {
    for step in 0..size {
        let function = w.id();
        w.function(function, |w| {
            let condition = w.test(step);
            w.return_if(condition);
            w.work(step);
        });
        w.call(function);
    }
}
