//! Puts instructions in the order in which the code generator should meet them, and drops dead ones.
//!
//! What is cheap to keep unmade (scalar loads, interpolation, comparisons, moves) sinks to its first
//! use. Other values sink only into a branch that has all their uses. Nothing sinks into a loop,
//! and what does not change in a loop rises out of it while registers allow. This is the late and
//! early placement of Click (1995) on the control-flow tree; it needs closed loops.

use super::discards::Discards;
use crate::analysis::{Divergence, Uses};
use crate::{Class, Flags, Function, Inst, Op, Type, Value};

/// The dwords that may be kept through a loop for what has left it.
const HOISTED_SCALARS: i32 = 32;
const HOISTED_VECTORS: i32 = 6;

/// The inside of a block, of a loop or of one arm of an `if`, with its closing marker.
#[derive(Clone, Copy)]
struct Region {
    /// The marker of the whole construct.
    construct: Value,
    end: Value,
    parent: u32,
    is_loop: bool,
}

#[derive(Clone, Copy)]
struct Node {
    region: u32,
    /// The places of the first and the last use.
    first_use: Value,
    last_use: Value,
    /// The loop before which it could stand, or else its own place.
    earliest: Value,
    is_hoisted: bool,
    /// Other lanes read it, so it must be made in all the lanes that have it now.
    crosses_lanes: bool,
    /// The first of the instructions that have moved here; and its successor, if it has moved itself.
    arrivals: Value,
    next: Value,
    is_placed_here: bool,
}

/// An open loop, and what may still leave it.
struct Loop {
    start: Value,
    scalars: i32,
    vectors: i32,
    /// Code before this place may be skipped by an iteration that goes on.
    optional_until: Value,
    has_exited: bool,
}

#[derive(Default)]
pub(super) struct Motion {
    regions: Vec<Region>,
    nodes: Vec<Node>,
    loops: Vec<Loop>,
    divergence: Divergence,
    knows_divergence: bool,
    /// As [`Builder::exact_loads`](crate::Builder::exact_loads).
    pub(super) exact_loads: bool,
    discards: Discards,
    order: Vec<Value>,
    map: Vec<Value>,
}

impl Motion {
    pub(super) fn run(&mut self, source: &Function, uses: &mut Uses, result: &mut Function) {
        self.knows_divergence = false;
        self.find_regions(source);
        if self.regions.iter().any(|region| region.is_loop) {
            uses.compute(source);
            self.find_divergence(source);
            self.hoist(source, uses);
        }
        self.order.clear();
        self.sink(source);
        self.arrange(source);
        self.discards.hoist(source, &mut self.order);
        self.write(source, result);
    }

    fn find_divergence(&mut self, source: &Function) -> &Divergence {
        if !std::mem::replace(&mut self.knows_divergence, true) {
            self.divergence.compute(source);
        }
        &self.divergence
    }

    fn find_regions(&mut self, source: &Function) {
        self.regions.clear();
        self.regions.push(Region {
            construct: Value(0),
            end: source.end(),
            parent: 0,
            is_loop: false,
        });
        let (regions, mut current) = (&mut self.regions, 0);
        self.nodes.clear();
        self.nodes.extend(source.values().zip(&source.insts).map(|(at, inst)| {
            let region = current;
            let mut open = |construct: Value, end: Value, parent: u32| {
                regions.push(Region { construct, end, parent, is_loop: inst.op == Op::Loop });
                regions.len() as u32 - 1
            };
            match inst.op {
                Op::If => current = open(at, source.else_of(at), region),
                Op::Block | Op::Loop => current = open(at, source.end_of(at), region),
                Op::Else => {
                    let then = regions[region as usize];
                    regions.push(Region { end: source.end_of(then.construct), ..then });
                    current = regions.len() as u32 - 1;
                }
                Op::EndIf | Op::EndBlock | Op::EndLoop => current = regions[region as usize].parent,
                _ => {}
            }
            Node {
                region,
                first_use: Value::NONE,
                last_use: Value(0),
                earliest: at,
                is_hoisted: false,
                crosses_lanes: false,
                arrivals: Value::NONE,
                next: Value::NONE,
                is_placed_here: false,
            }
        }));
    }

    fn hoist(&mut self, source: &Function, uses: &Uses) {
        for at in source.values().filter(|&at| uses.is_live(at)) {
            let inst = &source[at];
            match (inst.op, self.loops.last_mut()) {
                (Op::Loop, _) => self.loops.push(Loop {
                    start: at,
                    scalars: HOISTED_SCALARS,
                    vectors: HOISTED_VECTORS,
                    optional_until: at,
                    has_exited: false,
                }),
                (Op::EndLoop, _) => drop(self.loops.pop()),
                (Op::If, Some(open)) => {
                    open.optional_until = open.optional_until.max(source.end_of(at));
                    open.has_exited = true;
                }
                (Op::Break | Op::Demote | Op::Terminate, Some(open)) => open.has_exited = true,
                (_, Some(_)) if is_movable(inst) && !inst.is_constant() => {
                    self.hoist_one(source, uses, at)
                }
                _ => {}
            }
        }
    }

    fn hoist_one(&mut self, source: &Function, uses: &Uses, at: Value) {
        let inst = &source[at];
        let operands =
            source.args(at).iter().copied().filter(|&operand| !source[operand].is_constant());
        let ready = operands
            .clone()
            .map(|operand| self.nodes[operand.index()].earliest)
            .max()
            .unwrap_or(Value(0));
        let waits_for_user = inst.op.is_free() || inst.ty == Type::BOOL;
        let is_vector = |value: Value| {
            self.divergence.is_divergent(value)
                || (source[value].op.reads_floats() && !source[value].op.is_free())
        };
        // An operand that has no other use gives its registers back.
        let freed = operands
            .filter(|&operand| uses.count(operand) == 1 && is_vector(operand) == is_vector(at));
        let cost = inst.ty.dword_count() as i32 - freed.count().min(2) as i32;
        let needs_vectors = is_vector(at);
        let innermost = self.loops.len() - 1;
        for (depth, open) in self.loops.iter_mut().enumerate().rev() {
            let budget = if needs_vectors { &mut open.vectors } else { &mut open.scalars };
            let is_safe = inst.is_pure()
                || (depth == innermost && !open.has_exited)
                || may_load_early(source, inst, open.start, self.exact_loads);
            if ready > open.start || !is_safe {
                break;
            }
            if !waits_for_user {
                if at < open.optional_until || cost > *budget {
                    break;
                }
                *budget -= cost;
            }
            let node = &mut self.nodes[at.index()];
            (node.earliest, node.is_hoisted) = (open.start, !waits_for_user);
        }
    }

    /// Goes backward, so that every user has its place before its operands get theirs.
    fn sink(&mut self, source: &Function) {
        // Up to here the active lanes stay the same.
        let mut boundary = source.end();
        let mut next_effect = source.end();
        for at in source.values().rev() {
            let inst = &source[at];
            if self.nodes[at.index()].first_use == Value::NONE && !inst.has_effect() {
                continue;
            }
            if inst.is_constant() {
                self.order.push(at);
                continue;
            }
            if self.stays(source, at) {
                let node = &mut self.nodes[at.index()];
                node.is_placed_here = true;
                let crosses_lanes = node.crosses_lanes;
                for &operand in inst.args.iter().take_while(|&&operand| operand != Value::NONE) {
                    self.add_use(operand, at).crosses_lanes |= crosses_lanes;
                }
                continue;
            }
            let mut place = if is_movable(inst) { self.place_of(source, at, boundary) } else { at };
            if inst.op.class() == Class::Effect {
                next_effect = at;
            } else if inst.flags.contains(Flags::UNWRITTEN) && place > next_effect {
                place = at;
            }
            if place == at {
                self.nodes[at.index()].is_placed_here = true;
            } else {
                self.nodes[at.index()].next =
                    std::mem::replace(&mut self.nodes[place.index()].arrivals, at);
            }
            if inst.op == Op::Phi {
                continue;
            }
            let crosses_lanes = self.nodes[at.index()].crosses_lanes
                || inst.op.class() == Class::Convergent
                || inst.flags.contains(Flags::NEEDS_QUADS);
            for &operand in source.args(at) {
                self.add_use(operand, place).crosses_lanes |= crosses_lanes;
            }
            if inst.op.class() == Class::Structure || inst.op == Op::Terminate {
                boundary = at;
                self.add_phi_uses(source, at);
            }
        }
    }

    /// A quick test for most arithmetic, which is [heavy](Weight::Heavy) and so keeps its place.
    #[inline(always)]
    fn stays(&self, source: &Function, at: Value) -> bool {
        let (inst, node) = (&source[at], &self.nodes[at.index()]);
        matches!(inst.op, Op::FAdd | Op::FMul | Op::FFma)
            && !node.is_hoisted
            && node.first_use > at
            && !is_given(source, inst.args[0])
            && !is_given(source, inst.args[1])
    }

    #[inline]
    fn add_use(&mut self, value: Value, place: Value) -> &mut Node {
        let node = &mut self.nodes[value.index()];
        node.first_use = node.first_use.min(place);
        node.last_use = node.last_use.max(place);
        node
    }

    fn add_phi_uses(&mut self, source: &Function, at: Value) {
        let Some((marker, edge)) = source.edge_from(at) else { return };
        // An arm without code stays so.
        let mut place = at;
        if matches!(source[at].op, Op::Else | Op::EndIf) {
            let before = (0..at.0)
                .rev()
                .map(Value)
                .find(|&at| source[at].op != Op::Nop && !source[at].is_constant());
            if before.is_some_and(|before| matches!(source[before].op, Op::If | Op::Else)) {
                place = source.start_of(at);
            }
        }
        for phi in source.phis_after(marker) {
            // The uses of a loop's own phis are yet to be seen, so they count as live.
            if marker < at {
                self.add_use(phi, at);
            }
            if self.nodes[phi.index()].first_use != Value::NONE {
                self.add_use(source.args(phi)[edge], place);
            }
        }
    }

    /// The instruction before which a movable one should stand, or itself.
    #[inline]
    fn place_of(&mut self, source: &Function, at: Value, boundary: Value) -> Value {
        let node = self.nodes[at.index()];
        if node.is_hoisted {
            return node.earliest;
        }
        if node.first_use < at {
            return node.first_use;
        }
        if node.crosses_lanes
            && is_plain_interpolation(source, at)
            && let Some(place) = self.outside_branches(source, node.region)
        {
            return place;
        }
        let weight = self.weight(source, at);
        let is_straight = node.first_use <= boundary;
        if is_straight || (node.crosses_lanes && weight != Weight::Uniform) {
            return if weight <= Weight::Light { node.first_use.min(boundary) } else { at };
        }
        if weight == Weight::Heavy || node.last_use > self.regions[node.region as usize].end {
            return at;
        }
        let (mut place, mut region) = (node.first_use, self.nodes[node.first_use.index()].region);
        while region != node.region {
            let around = &self.regions[region as usize];
            if around.is_loop || around.end < node.last_use {
                place = around.construct;
            }
            region = around.parent;
        }
        // A load that runs anyway is better started early.
        let starts_early =
            source[at].op.class() == Class::Load && self.nodes[place.index()].region == node.region;
        if weight <= Weight::Light || place > boundary && !starts_early { place } else { at }
    }

    /// The outermost divergent construct around a region.
    fn outside_branches(&mut self, source: &Function, mut region: u32) -> Option<Value> {
        let mut place = None;
        while region != 0 {
            let Region { construct, parent, .. } = self.regions[region as usize];
            if self.find_divergence(source).is_divergent(construct) {
                place = Some(construct);
            }
            region = parent;
        }
        place
    }

    #[inline(always)]
    fn weight(&mut self, source: &Function, at: Value) -> Weight {
        let inst = &source[at];
        let is_fixed = || source[inst.args[1]].is_constant();
        match inst.op {
            Op::Extract | Op::Vec | Op::Pack64 | Op::Argument => Weight::Uniform,
            Op::LoadBuffer if is_fixed() => Weight::Uniform,
            Op::LoadGlobal if is_fixed() && source.is_given_address(inst.args[0]) => {
                Weight::Uniform
            }
            Op::LoadBuffer | Op::LoadGlobal if !self.find_divergence(source).is_divergent(at) => {
                Weight::Uniform
            }
            // It is a modifier of its operand's instruction, if they stay together.
            Op::FSat if self.stays(source, inst.args[0]) => Weight::Heavy,
            op if op.class() == Class::Load => Weight::Even,
            op if op.is_free() || inst.ty == Type::BOOL => Weight::Light,
            _ => {
                match source.args(at).iter().filter(|&&operand| !is_given(source, operand)).count()
                {
                    0 => Weight::Light,
                    1 => Weight::Even,
                    _ => Weight::Heavy,
                }
            }
        }
    }

    fn arrange(&mut self, source: &Function) {
        for (at, node) in source.values().zip(&self.nodes) {
            let mut arrival = node.arrivals;
            while arrival != Value::NONE {
                self.order.push(arrival);
                arrival = self.nodes[arrival.index()].next;
            }
            if node.is_placed_here {
                self.order.push(at);
            }
        }
    }

    fn write(&mut self, source: &Function, result: &mut Function) {
        self.map.clear();
        // The last entry stands for no operand.
        let spare = source.insts.len();
        self.map.resize(spare + 1, Value::NONE);
        for (new, old) in (0..).zip(&self.order) {
            self.map[old.index()] = Value(new);
        }
        let map = &self.map[..=spare];
        let new = |old: Value| map[old.index()];
        result.clear();
        result.inherit(source);
        if self.knows_divergence {
            result
                .divergent
                .extend(self.order.iter().map(|&old| self.divergence.is_divergent(old)));
        }
        let pool = &mut result.pool;
        result.insts.extend(self.order.iter().map(|&old| {
            let inst = &source[old];
            let (mut args, (mut low, mut high)) =
                (inst.slots(spare).map(|slot| map[slot]), inst.links());
            if !inst.op.is_arithmetic() {
                if inst.op.arity().is_none() {
                    args = [Value(pool.len() as u32), inst.args[1], Value::NONE];
                    pool.extend(source.args(old).iter().copied().map(new));
                }
                match inst.op {
                    Op::If => (low, high) = (new(Value(low)).0, new(Value(high)).0),
                    Op::Block | Op::Loop => (low, high) = (0, new(Value(high)).0),
                    Op::Else | Op::EndIf | Op::EndBlock | Op::EndLoop | Op::Break => {
                        low = new(Value(low)).0
                    }
                    _ => {}
                }
            }
            Inst { args, imm: u64::from(low) | u64::from(high) << 32, ..*inst }
        }));
    }
}

#[inline]
fn is_given(source: &Function, value: Value) -> bool {
    matches!(source[value].op, Op::Const | Op::Undef | Op::Argument)
}

#[inline]
fn is_movable(inst: &Inst) -> bool {
    inst.is_pure()
        || (inst.op.class() == Class::Load
            && inst.flags.intersects(Flags::AS_AT_START)
            && !inst.flags.intersects(Flags::NEEDS_QUADS | Flags::VOLATILE))
}

/// Shaders take derivatives of their inputs in divergent branches, although that is undefined. It
/// works if the inputs are interpolated outside, in whole quads.
fn is_plain_interpolation(source: &Function, at: Value) -> bool {
    source[at].op == Op::Interpolate
        && source.args(at).iter().all(|&operand| source[operand].op == Op::Argument)
}

/// Whether a load cannot fault if it runs before the loop at `start`, although that may end first.
fn may_load_early(source: &Function, inst: &Inst, start: Value, exact_loads: bool) -> bool {
    match inst.op {
        Op::LoadGlobal => {
            source.is_given_address(inst.args[0]) && source[inst.args[1]].is_constant()
        }
        Op::LoadBuffer => inst.args[0] < start && !exact_loads,
        _ => false,
    }
}

/// What it costs in registers to make a value later.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
    /// Nothing, and it does not matter which lanes are active.
    Uniform,
    Light,
    /// About as much as it saves.
    Even,
    Heavy,
}
