//! Tests a ray against one node: with the BVH instruction, or the same in plain arithmetic.

use wavec_ir::{Builder, Compare, Flags, Inst, Op, Type, Value};
use wavec_isa::bvh::{self, NO_NODE, NodeKind};

use crate::nodes::Node;
use crate::shorthand::Shorthand;

const EXACT: Flags = Flags::EXACT.union(Flags::PRESERVE_SPECIALS);

/// The instruction's operands. The vectors are whole, so that they stay in runs of registers.
#[derive(Clone, Copy)]
pub struct Test {
    pub node: Value,
    pub t_max: Value,
    pub origin: Value,
    pub direction: Value,
    pub inverse: Value,
}

impl Test {
    /// Gives what [`Self::boxes`] or [`Self::triangle`] would, as the node's kind says.
    pub fn in_hardware(self, b: &mut Builder) -> Value {
        let descriptor = bvh::DESCRIPTOR.map(|word| b.u32(word));
        let Self { node, t_max, origin, direction, inverse } = self;
        let operands = [b.vec(&descriptor), node, t_max, origin, direction, inverse];
        let inst = Inst::new(Op::IntersectNode, Type::dwords(4), &[]);
        b.emit_many(inst.with_flags(Flags::INVARIANT), &operands)
    }

    /// The children whose boxes the ray meets, nearest first, and `NO_NODE` for the others.
    pub fn boxes(self, b: &mut Builder) -> [Value; 4] {
        let node = Node::at(b, self.node, NodeKind::Box32);
        let children = node.read::<4>(b, 0);
        let bounds = [0, 48].map(|half| node.read::<12>(b, bvh::BOUNDS + half));
        b.with_floats(EXACT, |b| {
            let mut hits: [_; 4] = std::array::from_fn(|child| {
                let (meets, distance) = self.slabs(b, &bounds.as_flattened()[6 * child..]);
                // The NaN bounds of an absent child meet every ray, and it must not sort before others.
                let exists = b.is_not(children[child], NO_NODE);
                let meets = b.and(meets, exists);
                let (none, never) = (b.u32(NO_NODE), b.f32(f32::INFINITY));
                (b.select(meets, children[child], none), b.select(meets, distance, never))
            });
            for [left, right] in [[0, 2], [1, 3], [0, 1], [2, 3], [1, 2]] {
                let ((first, near), (second, far)) = (hits[left], hits[right]);
                let swaps = b.fcmp(Compare::LT, far, near);
                hits[left] = (b.select(swaps, second, first), b.fmin(near, far));
                hits[right] = (b.select(swaps, first, second), b.fmax(near, far));
            }
            hits.map(|(child, _)| child)
        })
    }

    /// Whether the ray meets a box, and where. A ray that runs within a face gives NaN for it, which
    /// the minimum and the maximum pass over.
    fn slabs(self, b: &mut Builder, bounds: &[Value]) -> (Value, Value) {
        let zero = b.f32(0.0);
        let (mut near, mut far) = (zero, self.t_max);
        for axis in 0..3 {
            let (origin, inverse) = (b.extract(self.origin, axis), b.extract(self.inverse, axis));
            let backwards = b.fcmp(Compare::LT, inverse, zero);
            let [entry, exit] = [[3, 0], [0, 3]].map(|[first, second]| {
                let plane = b.select(backwards, bounds[axis + first], bounds[axis + second]);
                let distance = b.fsub(plane, origin);
                b.fmul(distance, inverse)
            });
            (near, far) = (b.fmax(near, entry), b.fmin(far, exit));
        }
        let growth = b.f32(1.0 + bvh::BOX_GROWTH as f32 * f32::EPSILON / 2.0);
        let far = b.fmul(far, growth);
        (b.fcmp(Compare::LE, near, far), near)
    }

    /// The distance, the determinant, and the weights of the second and third corner. The other
    /// three are to be divided by the determinant, which is positive for a front face. A miss is
    /// infinitely far.
    ///
    /// This follows Woop, Benthin and Wald, "Watertight Ray/Triangle Intersection" (2013). Where they
    /// take more precision for a ray through an edge, it is given to just one of the two triangles.
    pub fn triangle(self, b: &mut Builder) -> [Value; 4] {
        let corners = Node::at(b, self.node, NodeKind::Triangle).read::<9>(b, 0);
        let (origin, direction) = (b.words::<3>(self.origin), b.words::<3>(self.direction));
        b.with_floats(EXACT, |b| {
            let rotate = longest_axis_last(b, direction);
            let [dx, dy, dz] = rotate(b, direction);
            let shear = [dx, dy].map(|slope| b.fdiv(slope, dz));
            let [p, q, r] = [0, 3, 6].map(|corner| {
                let relative = [0, 1, 2].map(|axis| b.fsub(corners[corner + axis], origin[axis]));
                let [x, y, z] = rotate(b, relative);
                let shifts = shear.map(|slope| b.fmul(slope, z));
                [b.fsub(x, shifts[0]), b.fsub(y, shifts[1]), z]
            });
            let [(u, u_side), (v, v_side), (w, w_side)] =
                [[r, q], [p, r], [q, p]].map(|[from, to]| edge(b, from, to));
            let differences = [b.xor(u_side, v_side), b.xor(u_side, w_side)];
            let differences = b.or(differences[0], differences[1]);
            let (zero, never) = (b.u32(0), b.f32(f32::INFINITY));
            let misses = b.icmp(Compare::LT.signed(), differences, zero);
            b.float_flags = Flags::PRESERVE_SPECIALS;
            let depths = [(u, p), (v, q), (w, r)].map(|(weight, [.., z])| b.fmul(weight, z));
            let [distance, area] = [depths, [u, v, w]].map(|[first, second, third]| {
                let sum = b.fadd(first, second);
                b.fadd(sum, third)
            });
            [b.select(misses, never, distance), b.fmul(area, dz), b.fmul(v, dz), b.fmul(w, dz)]
        })
    }
}

/// Rotates the axes of any vector so that `direction` is longest along the last.
fn longest_axis_last(
    b: &mut Builder,
    direction: [Value; 3],
) -> impl Fn(&mut Builder, [Value; 3]) -> [Value; 3] + use<> {
    let [x, y, z] = direction.map(|component| b.float_op(Op::FAbs, &[component]));
    let others = b.fmax(y, z);
    let (is_x, is_y) = (b.fcmp(Compare::GT, x, others), b.fcmp(Compare::GT, y, z));
    move |b, vector| {
        [0, 1, 2].map(|axis| {
            let other = b.select(is_y, vector[(axis + 2) % 3], vector[axis]);
            b.select(is_x, vector[(axis + 1) % 3], other)
        })
    }
}

/// Twice the area between an edge and the ray, and a float whose sign tells the ray's side of it.
/// Both are exactly opposite for the same edge taken backwards. A ray on the edge counts as moved
/// a little along X, and far less along Y.
fn edge(b: &mut Builder, from: [Value; 3], to: [Value; 3]) -> (Value, Value) {
    let products = [b.fmul(from[0], to[1]), b.fmul(from[1], to[0])];
    let area = b.fsub(products[0], products[1]);
    let (zero, mut side) = (b.f32(0.0), b.fsub(to[0], from[0]));
    for decisive in [b.fsub(from[1], to[1]), area] {
        let is_tie = b.fcmp(Compare::EQ, decisive, zero);
        side = b.select(is_tie, side, decisive);
    }
    (area, side)
}
