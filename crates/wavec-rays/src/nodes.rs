//! Finds the [nodes](wavec_isa::bvh) of an acceleration structure, and reads their fields.

use wavec_ir::{Builder, Op, Value};
use wavec_isa::bvh::NodeKind;

use crate::shorthand::Shorthand;

/// A node in memory.
#[derive(Clone, Copy)]
pub struct Node {
    /// With the node's kind in bits 3 to 5, which the offsets of loads take out again.
    address: Value,
    kind: NodeKind,
}

/// What the hardware takes for the node `id` of the tree that starts at the pointer `base`.
pub fn pointer(b: &mut Builder, base: Value, id: Value) -> Value {
    let zero = b.u32(0);
    let id = b.pack64(id, zero);
    b.iadd(base, id)
}

/// The pointer to the start of a tree: an eighth of its 48-bit address.
pub fn base_at(b: &mut Builder, address: Value) -> Value {
    let high = b.int_op_by(Op::Shl, address, 16);
    b.int_op_by(Op::UShr, high, 19)
}

fn address_of(b: &mut Builder, pointer: Value) -> Value {
    let high = b.int_op_by(Op::Shl, pointer, 19);
    b.int_op_by(Op::SShr, high, 16)
}

impl Node {
    pub fn at(b: &mut Builder, pointer: Value, kind: NodeKind) -> Self {
        Self { address: address_of(b, pointer), kind }
    }

    /// The dwords from the field at `offset` on.
    pub fn read<const N: usize>(self, b: &mut Builder, offset: u32) -> [Value; N] {
        b.fetch(self.address, offset as i32 - 8 * self.kind as i32)
    }
}

/// The links lie before the tree, backwards.
pub fn parent(b: &mut Builder, base: Value, id: Value) -> Value {
    let (start, zero) = (address_of(b, base), b.u32(0));
    let index = b.int_op_by(Op::UShr, id, 3);
    let distance = b.int_op_by(Op::Shl, index, 2);
    let distance = b.pack64(distance, zero);
    let link = b.isub(start, distance);
    b.fetch::<1>(link, -4)[0]
}

/// A matrix of three rows times a direction or, if `moves`, a point.
pub fn transform(
    b: &mut Builder,
    rows: &[Value; 12],
    vector: [Value; 3],
    moves: bool,
) -> [Value; 3] {
    [0, 4, 8].map(|row| {
        let mut sum = moves.then_some(rows[row + 3]);
        for (&factor, component) in rows[row..].iter().zip(vector) {
            sum = Some(match sum {
                Some(sum) if b.prefers_fused => b.float_op(Op::FFma, &[factor, component, sum]),
                _ => {
                    let product = b.fmul(factor, component);
                    sum.map_or(product, |sum| b.fadd(sum, product))
                }
            });
        }
        sum.unwrap_or(Value::NONE)
    })
}
