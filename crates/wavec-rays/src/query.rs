//! The state of one ray, as words.

use std::ops::{Index, IndexMut};

use wavec_ir::{Builder, Flags, Op, Type, Value};
use wavec_isa::bvh::{self, NodeKind};

use crate::nodes;
use crate::shorthand::Shorthand;

/// SPIR-V's ray flags.
pub mod flags {
    pub const OPAQUE: u32 = 1;
    pub const NO_OPAQUE: u32 = 1 << 1;
    pub const FIRST_HIT: u32 = 1 << 2;
    pub const SKIP_CLOSEST_HIT: u32 = 1 << 3;
    pub const CULL_BACK: u32 = 1 << 4;
    pub const CULL_FRONT: u32 = 1 << 5;
    pub const CULL_OPAQUE: u32 = 1 << 6;
    pub const CULL_NO_OPAQUE: u32 = 1 << 7;
    pub const SKIP_TRIANGLES: u32 = 1 << 8;
    pub const SKIP_BOXES: u32 = 1 << 9;
}

/// The place of each value among the words. Pointers take two, and vectors three.
pub(crate) mod word {
    /// The pointer to the top level's tree.
    pub const TOP: usize = 0;
    pub const FLAGS: usize = 2;
    pub const MASK: usize = 3;
    pub const T_MIN: usize = 4;
    pub const ORIGIN: usize = 5;
    pub const DIRECTION: usize = 8;
    /// The words from here on change during traversal.
    pub const T_MAX: usize = 11;
    /// The pointer to the tree that the ray is in, and the ray in that tree's space.
    pub const BASE: usize = 12;
    pub const LOCAL_ORIGIN: usize = 14;
    pub const LOCAL_DIRECTION: usize = 17;
    pub const LOCAL_INVERSE: usize = 20;
    /// The node to visit next, and the one that was visited last.
    pub const NODE: usize = 23;
    pub const PREVIOUS: usize = 24;
    /// The top of the stack, and where that was when the ray entered its instance; or else 0.
    pub const STACK: usize = 25;
    pub const FLOOR: usize = 26;
    /// The instance's node, or the root at the top level; and its record offset with its flags.
    pub const INSTANCE: usize = 27;
    pub const INSTANCE_FLAGS: usize = 28;
}

/// The places of the words that describe a hit.
#[derive(Clone, Copy)]
pub(crate) struct Hit {
    pub instance: usize,
    pub leaf: usize,
    pub t: usize,
    pub primitive: usize,
    /// With its flags.
    pub geometry: usize,
    pub kind: usize,
    /// Two words: a triangle's barycentrics, or the start of an intersection shader's attributes.
    pub weights: usize,
}

impl Hit {
    pub const COMMITTED: Self = Self {
        instance: 29,
        leaf: 30,
        t: word::T_MAX,
        primitive: 31,
        geometry: 32,
        kind: 33,
        weights: 34,
    };
    /// Its own words are the last, and hold nothing while the traversal loop runs.
    pub const CANDIDATE: Self = Self {
        instance: word::INSTANCE,
        leaf: word::PREVIOUS,
        t: 36,
        primitive: 37,
        geometry: 38,
        kind: 39,
        weights: 40,
    };

    pub fn words(self) -> [usize; 8] {
        let Self { instance, leaf, t, primitive, geometry, kind, weights } = self;
        [instance, leaf, t, primitive, geometry, kind, weights, weights + 1]
    }
}

/// The kinds of hit. An intersection shader's are below 128.
pub(crate) mod kind {
    pub const BOX: u32 = 0;
    pub const FRONT: u32 = 0xfe;
    pub const BACK: u32 = 0xff;
    pub const NONE: u32 = u32::MAX;
}

/// The committed instance before a hit. It names the root, so shaders can read it all the same.
pub(crate) const NO_INSTANCE: u32 = NodeKind::Instance.at(0);

/// What a shader asks to trace.
#[derive(Clone, Copy)]
pub struct Ray {
    /// The two halves of the top level's address.
    pub structure: [Value; 2],
    pub flags: Value,
    pub mask: Value,
    pub origin: [Value; 3],
    pub t_min: Value,
    pub direction: [Value; 3],
    pub t_max: Value,
}

impl Ray {
    /// As the first words of a query that has yet to [start](Query::start).
    pub(crate) fn words(self) -> [Value; word::BASE] {
        let Self { structure: [low, high], flags, mask, t_min, t_max, .. } = self;
        let ([x, y, z], [u, v, w]) = (self.origin, self.direction);
        [low, high, flags, mask, t_min, x, y, z, u, v, w, t_max]
    }
}

#[derive(Clone, Copy)]
pub struct Query(pub [Value; Query::WORDS]);

impl Index<usize> for Query {
    type Output = Value;

    fn index(&self, word: usize) -> &Value {
        &self.0[word]
    }
}

impl IndexMut<usize> for Query {
    fn index_mut(&mut self, word: usize) -> &mut Value {
        &mut self.0[word]
    }
}

impl Query {
    /// Those that a verdict on the candidate can change.
    pub(crate) fn judged_words() -> impl Iterator<Item = usize> {
        Hit::COMMITTED.words().into_iter().chain([word::NODE])
    }

    pub const WORDS: usize = 42;

    /// A ray that has yet to visit a node. With a null structure it has none to visit.
    pub fn new(b: &mut Builder, ray: Ray, stack: crate::Stack) -> Self {
        Self::start(b, ray.words(), stack)
    }

    pub(crate) fn start(b: &mut Builder, ray: [Value; word::BASE], stack: crate::Stack) -> Self {
        let mut query = Self([b.undef(Type::B32); Self::WORDS]);
        query.put(0, ray);
        let structure = query.pointer(b, word::TOP);
        let (exists, zero) = (b.is_not(structure, 0), b.u32(0));
        let offset = b.declare_with(zero);
        b.when(exists, |b| {
            let [distance] = b.fetch(structure, 0);
            b.set(offset, distance);
        });
        let offset = b.pack64(b.get(offset), zero);
        let tree = b.iadd(structure, offset);
        let top = nodes::base_at(b, tree);
        query.put(word::TOP, b.words::<2>(top));
        query.put(word::BASE, b.words::<2>(top));
        query.put(word::LOCAL_ORIGIN, query.vector(word::ORIGIN));
        query.put(word::LOCAL_DIRECTION, query.vector(word::DIRECTION));
        query.put(word::LOCAL_INVERSE, inverse(b, query.vector(word::DIRECTION)));
        query[word::MASK] = b.int_op_by(Op::Shl, query[word::MASK], 24);
        query[word::NODE] = b.choose(exists, bvh::ROOT, bvh::END_OF_STACK);
        query[word::STACK] = stack.empty(b);
        query[word::FLOOR] = zero;
        query[word::INSTANCE] = b.u32(bvh::ROOT);
        query[Hit::COMMITTED.kind] = b.u32(kind::NONE);
        query[Hit::COMMITTED.instance] = b.u32(NO_INSTANCE);
        query
    }

    pub fn terminate(&mut self, b: &mut Builder) {
        self[word::NODE] = b.u32(bvh::END_OF_STACK);
    }

    /// Commits the candidate.
    pub fn confirm(&mut self, b: &mut Builder) {
        for (to, from) in Hit::COMMITTED.words().into_iter().zip(Hit::CANDIDATE.words()) {
            self[to] = self[from];
        }
        let (ends, end) = (b.has(self[word::FLAGS], flags::FIRST_HIT), b.u32(bvh::END_OF_STACK));
        self[word::NODE] = b.select(ends, end, self[word::NODE]);
    }

    /// Commits the candidate, which is a box, at the distance `t`.
    pub fn generate(&mut self, b: &mut Builder, t: Value) {
        self[Hit::CANDIDATE.t] = t;
        self.confirm(b);
    }

    /// Tells the ray that another has used the stack.
    pub fn lose_stack(&self, b: &mut Builder, stack: crate::Stack) {
        stack.of_lane(b).forget(b, self[word::STACK]);
    }

    pub(crate) fn put<const N: usize>(&mut self, first: usize, values: [Value; N]) {
        self.0[first..first + N].copy_from_slice(&values);
    }

    pub(crate) fn vector(&self, first: usize) -> [Value; 3] {
        [self[first], self[first + 1], self[first + 2]]
    }

    pub(crate) fn pointer(&self, b: &mut Builder, first: usize) -> Value {
        b.pack64(self[first], self[first + 1])
    }
}

pub(crate) fn inverse(b: &mut Builder, direction: [Value; 3]) -> [Value; 3] {
    b.with_floats(Flags::PRESERVE_SPECIALS, |b| direction.map(|it| b.float_op(Op::FRcp, &[it])))
}

/// From the ray's flags, and the words of an instance and a geometry that hold theirs.
pub(crate) fn is_opaque(b: &mut Builder, ray: Value, instance: Value, geometry: Value) -> Value {
    let (both, least) = (b.or(instance, geometry), b.u32(bvh::OPAQUE | bvh::MAY_BE_OPAQUE));
    let as_built = b.icmp(wavec_ir::Compare::GE, both, least);
    let (forced, barred) = (b.has(ray, flags::OPAQUE), b.has(ray, flags::NO_OPAQUE));
    let (allowed, wanted) = (b.not(barred), b.or(as_built, forced));
    b.and(allowed, wanted)
}
