//! The traversal loop. Each iteration visits one node:
//!
//! ```text
//! if the ray has left its instance or lost its stack: find the next node; stop if there is none
//! triangle: commit it if it is opaque, or else offer it      box of a procedural primitive: offer it
//! inner box: push the children that the ray meets            instance: move the ray into its tree
//! pop the next node; stop if there is a candidate to offer
//! ```

use smallvec::SmallVec;
use wavec_ir::{Builder, Compare, Flags, Inst, Op, Type, Value, Var};
use wavec_isa::bvh::{self, END_OF_STACK, NO_NODE, NodeKind, instance};
use wavec_isa::{Feature, Gpu};

use crate::Stack;
use crate::intersect::Test;
use crate::nodes::{self, Node};
use crate::query::{Hit, Query, flags, inverse, is_opaque, kind, word};
use crate::shorthand::Shorthand;
use crate::stack::LaneStack;

/// How to traverse.
#[derive(Clone, Copy)]
pub struct Search {
    pub gpu: Gpu,
    pub stack: Stack,
    /// Ray flags that hold for every ray, though shaders may not see them.
    pub added_flags: u32,
    /// Whether anything could reject a triangle that is not opaque.
    pub offers_triangles: bool,
}

/// The words that are one variable, by their first.
const RUNS: [(usize, Type); 4] = [
    (word::BASE, Type::B64),
    (word::LOCAL_ORIGIN, Type::dwords(3)),
    (word::LOCAL_DIRECTION, Type::dwords(3)),
    (word::LOCAL_INVERSE, Type::dwords(3)),
];

/// The variables of the loop, by their first words.
fn changing() -> impl Iterator<Item = (usize, Type)> {
    let singles = (word::NODE..Query::WORDS).chain([word::T_MAX]);
    RUNS.into_iter().chain(singles.map(|at| (at, Type::B32)))
}

/// What deals with candidates within the loop.
pub(crate) struct Judge<'a> {
    /// Its own variables.
    pub changes: &'a [Var],
    /// Emits what may commit the candidate, or end the ray.
    pub emit: &'a mut dyn FnMut(&mut Builder, Query) -> Query,
}

/// The loop while it is emitted.
struct Loop<'a> {
    search: Search,
    /// For the words that do not change.
    ray: &'a Query,
    flags: Value,
    /// By word; a run has its variable at its first.
    vars: [Var; Query::WORDS],
    found: Var,
    /// `None` where an instruction steps it.
    stack: Option<LaneStack>,
}

impl Search {
    pub(crate) fn offers_boxes(self) -> bool {
        self.added_flags & flags::SKIP_BOXES == 0
    }

    /// Whether any ray can have a candidate that a shader must judge.
    pub fn has_candidates(self) -> bool {
        self.offers_triangles || self.offers_boxes()
    }

    /// For a ray that is known to have these flags.
    pub(crate) fn of_ray(self, known: u32) -> Self {
        let offers_triangles = self.offers_triangles && known & flags::OPAQUE == 0;
        Self { added_flags: self.added_flags | known, offers_triangles, ..self }
    }

    pub(crate) fn runs_closest_hit(self) -> bool {
        self.added_flags & flags::SKIP_CLOSEST_HIT == 0
    }

    /// Traverses up to the next candidate that a shader must judge, and says whether there is one.
    pub fn proceed(self, b: &mut Builder, query: &mut Query) -> Value {
        self.traverse(b, query, None)
    }

    /// With a judge, it goes on to the end.
    pub(crate) fn traverse(
        self,
        b: &mut Builder,
        query: &mut Query,
        judge: Option<Judge>,
    ) -> Value {
        let (undef, no) = (b.undef(Type::B32), b.bool(false));
        query.0[Hit::CANDIDATE.t..].fill(undef);
        let (mut vars, mut carried) = ([Var(0); Query::WORDS], SmallVec::<[Var; 32]>::new());
        for (first, ty) in changing() {
            let value = match ty {
                Type::B64 => query.pointer(b, first),
                _ => b.vec(&query.0[first..][..ty.dword_count()]),
            };
            vars[first] = b.declare_with(value);
            carried.extend((first < Hit::CANDIDATE.t).then_some(vars[first]));
        }
        carried.extend(judge.iter().flat_map(|judge| judge.changes).copied());
        let found = b.declare_with(no);
        let flags = b.int_op_by(Op::Or, query[word::FLAGS], self.added_flags.into());
        let stack = (!self.stack.has_instruction()).then(|| self.stack.of_lane(b));
        let exit = b.begin_loop(&carried, Flags::KEEP | Flags::NON_UNIFORM);
        let body = Loop { search: self, ray: query, flags, vars, found, stack };
        b.with_floats(Flags::PRESERVE_SPECIALS, |b| {
            let visited = body.find_node(b);
            let is_done = b.is(body.get(b, word::NODE), END_OF_STACK);
            b.break_if(is_done, exit);
            body.visit(b, visited);
            match judge {
                None => b.break_if(b.get(found), exit),
                Some(judge) => b.when(b.get(found), |b| body.ask(b, judge)),
            }
        });
        b.end_loop();
        *query = body.query(b);
        b.get(found)
    }
}

impl Loop<'_> {
    fn get(&self, b: &Builder, word: usize) -> Value {
        b.get(self.vars[word])
    }

    fn set(&self, b: &mut Builder, word: usize, value: Value) {
        b.set(self.vars[word], value);
    }

    fn set_constant(&self, b: &mut Builder, word: usize, constant: u32) {
        let value = b.u32(constant);
        self.set(b, word, value);
    }

    fn query(&self, b: &mut Builder) -> Query {
        let mut query = *self.ray;
        for (first, ty) in changing() {
            for dword in 0..ty.dword_count() {
                query[first + dword] = b.extract(self.get(b, first), dword);
            }
        }
        query
    }

    fn ask(&self, b: &mut Builder, judge: Judge) {
        let query = self.query(b);
        let judged = (judge.emit)(b, query);
        for word in Query::judged_words() {
            self.set(b, word, judged[word]);
        }
    }

    /// Each `if` around a change of tree costs a dozen phis, so the kinds of node are not nested.
    fn visit(&self, b: &mut Builder, visited: Value) {
        let id = self.get(b, word::NODE);
        self.set(b, word::PREVIOUS, id);
        self.set_constant(b, word::NODE, NO_NODE);
        let test = Test {
            node: nodes::pointer(b, self.get(b, word::BASE), id),
            t_max: self.get(b, word::T_MAX),
            origin: self.get(b, word::LOCAL_ORIGIN),
            direction: self.get(b, word::LOCAL_DIRECTION),
            inverse: self.get(b, word::LOCAL_INVERSE),
        };
        let result = self.search.gpu.has(Feature::RayTraversal).then(|| test.in_hardware(b));

        let (kind, first_box) = (b.int_op_by(Op::And, id, 7), b.u32(NodeKind::Box16 as u32));
        let is_instance = b.is(kind, NodeKind::Instance as u32);
        b.when(is_instance, |b| self.instance(b, test.node));
        if self.search.offers_boxes() {
            let is_procedural = b.is(kind, NodeKind::Procedural as u32);
            b.when(is_procedural, |b| self.procedural(b, test.node));
        }
        let is_triangle = b.icmp(Compare::LT, kind, first_box);
        b.when(is_triangle, |b| {
            let hit = result.map(|all| b.words(all)).unwrap_or_else(|| test.triangle(b));
            self.triangle(b, test.node, hit);
        });
        let pair = b.int_op_by(Op::And, id, 6);
        let is_box = b.icmp(Compare::EQ, pair, first_box);
        let (top, node) = (self.vars[word::STACK], self.vars[word::NODE]);
        match self.stack {
            Some(stack) => {
                b.when(is_box, |b| {
                    let children = result.map(|all| b.words(all)).unwrap_or_else(|| test.boxes(b));
                    self.descend(b, stack, children, visited);
                });
                stack.pop(b, top, node);
            }
            None => {
                let needs_node = b.is(b.get(node), NO_NODE);
                b.when(needs_node, |b| {
                    // It pushes nothing if no child is the one that is said to be visited.
                    let no_child = b.u32(END_OF_STACK);
                    let visited = b.select(is_box, visited, no_child);
                    let operands = [b.get(top), visited, result.unwrap_or(Value::NONE)];
                    let stepped = b.emit(Inst::new(Op::StepNodeStack, Type::dwords(2), &operands));
                    let [next, new_top] = b.words(stepped);
                    b.set(top, new_top);
                    b.set(node, next);
                });
            }
        }
    }

    /// Deals with all that a pop can give besides a node of the present tree. If the ray goes back
    /// to a parent, gives the child that it comes from, and else `NO_NODE`.
    fn find_node(&self, b: &mut Builder) -> Value {
        let (node, top) = (self.get(b, word::NODE), self.get(b, word::STACK));
        let (none, end) = (b.u32(NO_NODE), b.u32(END_OF_STACK));
        let visited = b.declare_with(none);
        let has_left = b.icmp(Compare::LT, top, self.get(b, word::FLOOR));
        let is_lost = b.icmp(Compare::GT, node, end);
        let is_unusual = b.or(has_left, is_lost);
        b.when(is_unusual, |b| {
            let at_root = b.is(self.get(b, word::PREVIOUS), bvh::ROOT);
            let has_no_parent = b.and(is_lost, at_root);
            let leaves = b.or(has_left, has_no_parent);
            b.begin_if(leaves, Flags::KEEP);
            self.leave_instance(b);
            b.end_if();
            b.when(is_lost, |b| {
                let child = self.get(b, word::PREVIOUS);
                // The lost entry stays, so that every pop down to here finds it.
                let restored = b.int_op_by(Op::IAdd, top, 1);
                self.set(b, word::STACK, restored);
                let parent = nodes::parent(b, self.get(b, word::BASE), child);
                // The root's parent is `NO_NODE`.
                let parent = b.int_op(Op::UMin, &[parent, end]);
                self.set(b, word::NODE, parent);
                b.set(visited, child);
            });
        });
        b.get(visited)
    }

    fn leave_instance(&self, b: &mut Builder) {
        self.set(b, word::PREVIOUS, self.get(b, word::INSTANCE));
        self.set_constant(b, word::INSTANCE, bvh::ROOT);
        self.set_constant(b, word::FLOOR, 0);
        let top = self.ray.pointer(b, word::TOP);
        self.enter_tree(b, top, self.ray.vector(word::ORIGIN), self.ray.vector(word::DIRECTION));
    }

    fn enter_tree(&self, b: &mut Builder, base: Value, origin: [Value; 3], direction: [Value; 3]) {
        self.set(b, word::BASE, base);
        let vectors = [origin, direction, inverse(b, direction)];
        for (vector, (first, _)) in vectors.into_iter().zip(&RUNS[1..]) {
            let whole = b.vec(&vector);
            self.set(b, *first, whole);
        }
    }

    /// A ray enters even an instance that its mask hides, and leaves it with the next pop. Looking at
    /// the mask first would make every other ray wait for memory twice.
    fn instance(&self, b: &mut Builder, pointer: Value) {
        let node = Node::at(b, pointer, NodeKind::Instance);
        let [low, high, index_and_mask, record_and_flags] = node.read(b, instance::BASE);
        let rows = node.read(b, instance::WORLD_TO_OBJECT);
        // At the top level the local ray is the world's.
        let [origin, direction] = [(word::ORIGIN, true), (word::DIRECTION, false)]
            .map(|(first, moves)| nodes::transform(b, &rows, self.ray.vector(first), moves));
        let base = b.pack64(low, high);
        self.enter_tree(b, base, origin, direction);
        self.set(b, word::INSTANCE, self.get(b, word::PREVIOUS));
        self.set(b, word::INSTANCE_FLAGS, record_and_flags);
        self.set(b, word::FLOOR, self.get(b, word::STACK));
        // The masks are in the top byte.
        let common = b.and(index_and_mask, self.ray[word::MASK]);
        let is_visible = b.is_not(common, 0);
        let first = b.choose(is_visible, bvh::ROOT, NO_NODE);
        self.set(b, word::NODE, first);
    }

    /// Goes to the first of `children`, and pushes the others. A ray that comes back from `visited`
    /// goes to the one after it, and will come back again.
    fn descend(&self, b: &mut Builder, stack: LaneStack, children: [Value; 4], visited: Value) {
        let is_new = b.is(visited, NO_NODE);
        b.begin_if(is_new, Flags::empty());
        for &child in children[1..].iter().rev() {
            stack.push(b, self.vars[word::STACK], child);
        }
        self.set(b, word::NODE, children[0]);
        b.begin_else();
        let mut next = b.u32(NO_NODE);
        for pair in children.windows(2) {
            let is_it = b.icmp(Compare::EQ, pair[0], visited);
            next = b.select(is_it, pair[1], next);
        }
        self.set(b, word::NODE, next);
        b.end_if();
    }

    fn triangle(&self, b: &mut Builder, pointer: Value, [distance, determinant, u, v]: [Value; 4]) {
        let scale = b.float_op(Op::FRcp, &[determinant]);
        let t = b.fmul(distance, scale);
        let after_start = b.fcmp(Compare::GT, t, self.ray[word::T_MIN]);
        let before_end = b.fcmp(Compare::LT, t, self.get(b, word::T_MAX));
        let in_range = b.and(after_start, before_end);

        let (instance, zero) = (self.get(b, word::INSTANCE_FLAGS), b.f32(0.0));
        let (faces, flips) =
            (b.fcmp(Compare::GT, determinant, zero), b.has(instance, bvh::FLIP_FACING));
        let is_front = b.xor(faces, flips);
        let is_culled = self.flag_by(b, is_front, flags::CULL_FRONT, flags::CULL_BACK);
        let (is_kept, is_exempt) = (b.not(is_culled), b.has(instance, bvh::NO_FACE_CULLING));
        let is_kept = b.or(is_kept, is_exempt);
        let counts = b.and(in_range, is_kept);

        let hit = if self.search.offers_triangles { Hit::CANDIDATE } else { Hit::COMMITTED };
        self.leaf(b, counts, (pointer, NodeKind::Triangle), hit, |b, is_opaque| {
            let kind = b.choose(is_front, kind::FRONT, kind::BACK);
            let [u, v] = [u, v].map(|weight| b.fmul(weight, scale));
            let Hit { t: distance, kind: which, weights, .. } = hit;
            for (word, value) in [(distance, t), (which, kind), (weights, u), (weights + 1, v)] {
                self.set(b, word, value);
            }
            let commits = if self.search.offers_triangles { is_opaque } else { b.bool(true) };
            b.when(commits, |b| self.commit(b, hit));
            let offers = b.not(commits);
            b.set(self.found, offers);
        });
    }

    /// The parent has tested its bounds.
    fn procedural(&self, b: &mut Builder, pointer: Value) {
        let always = b.bool(true);
        self.leaf(b, always, (pointer, NodeKind::Procedural), Hit::CANDIDATE, |b, _| {
            self.set_constant(b, Hit::CANDIDATE.kind, kind::BOX);
            b.set(self.found, always);
        });
    }

    /// Makes a leaf the `hit` where it `counts` and the flags let it, and emits `rest` there,
    /// which is told whether it is opaque.
    fn leaf(
        &self,
        b: &mut Builder,
        counts: Value,
        (pointer, kind): (Value, NodeKind),
        hit: Hit,
        rest: impl FnOnce(&mut Builder, Value),
    ) {
        let (skip, field) = match kind {
            NodeKind::Triangle => (flags::SKIP_TRIANGLES, bvh::TRIANGLE_IDS),
            _ => (flags::SKIP_BOXES, 0),
        };
        let is_skipped = b.has(self.flags, skip);
        let is_wanted = b.not(is_skipped);
        let counts = b.and(counts, is_wanted);
        b.when(counts, |b| {
            let [primitive, geometry] = Node::at(b, pointer, kind).read(b, field);
            let is_opaque = is_opaque(b, self.flags, self.get(b, word::INSTANCE_FLAGS), geometry);
            let is_culled = self.flag_by(b, is_opaque, flags::CULL_OPAQUE, flags::CULL_NO_OPAQUE);
            let is_kept = b.not(is_culled);
            b.when(is_kept, |b| {
                self.set(b, hit.primitive, primitive);
                self.set(b, hit.geometry, geometry);
                rest(b, is_opaque);
            });
        });
    }

    /// Commits the present leaf, of which `hit` tells the rest.
    fn commit(&self, b: &mut Builder, hit: Hit) {
        let hit = Hit { instance: word::INSTANCE, leaf: word::PREVIOUS, ..hit };
        for (to, from) in Hit::COMMITTED.words().into_iter().zip(hit.words()) {
            self.set(b, to, self.get(b, from));
        }
        let ends = b.has(self.flags, flags::FIRST_HIT);
        let end = b.u32(END_OF_STACK);
        let next = b.select(ends, end, self.get(b, word::NODE));
        self.set(b, word::NODE, next);
    }

    /// Whether the ray has the flag that `condition` picks.
    fn flag_by(&self, b: &mut Builder, condition: Value, taken: u32, other: u32) -> Value {
        let (taken, other) = (b.has(self.flags, taken), b.has(self.flags, other));
        b.select(condition, taken, other)
    }
}
