//! The nodes of active primitives and instances.

use wavec::bvh::{self, NodeKind, instance};

use super::tree::Bounds;
use super::{Geometry, Header, Instance, Primitives, base_of};
use crate::Result;

/// The hardware gives the weights of the second and the third corner.
const PLAIN_ORDER: u32 = 1 | 2 << 2;
/// A ray is rounded as it enters an instance, so the instance's box is this much larger.
const MARGIN: f64 = 1.0 / (1 << 21) as f64;

#[derive(Default)]
pub struct Leaves {
    pub kinds: Vec<NodeKind>,
    pub bounds: Vec<Bounds>,
    /// All the nodes.
    pub words: Vec<u32>,
}

impl Leaves {
    /// Each field has its byte offset.
    fn add(&mut self, kind: NodeKind, bounds: Bounds, fields: &[(u32, &[u32])]) {
        self.kinds.push(kind);
        self.bounds.push(bounds);
        let start = self.words.len();
        self.words.resize(start + kind.bytes() as usize / 4, 0);
        for &(offset, words) in fields {
            self.words[start + offset as usize / 4..][..words.len()].copy_from_slice(words);
        }
    }
}

pub fn of_geometries(geometries: &[Geometry]) -> Leaves {
    let mut leaves = Leaves::default();
    for (index, geometry) in (0..).zip(geometries) {
        let word = index | (u32::from(geometry.is_opaque) * bvh::OPAQUE);
        match &geometry.primitives {
            Primitives::Triangles(triangles) => {
                let is_active = |corners: &[[f32; 3]; 3]| corners.iter().all(|it| !it[0].is_nan());
                for (primitive, corners) in (0..).zip(triangles).filter(|it| is_active(it.1)) {
                    let words = corners.map(|corner| corner.map(f32::to_bits));
                    let fields = [
                        (0, words.as_flattened()),
                        (bvh::TRIANGLE_IDS, &[primitive, word]),
                        (bvh::TRIANGLE_ORDER, &[PLAIN_ORDER]),
                    ];
                    leaves.add(NodeKind::Triangle, Bounds::around(*corners), &fields);
                }
            }
            Primitives::Boxes(boxes) => {
                for (primitive, &corners) in (0..).zip(boxes).filter(|it| !it.1[0][0].is_nan()) {
                    leaves.add(NodeKind::Procedural, Bounds(corners), &[(0, &[primitive, word])]);
                }
            }
        }
    }
    leaves
}

pub fn of_instances(
    instances: &[Instance],
    header: impl Fn(u64) -> Result<Header>,
) -> Result<Leaves> {
    let mut leaves = Leaves::default();
    for (index, own) in (0..).zip(instances).filter(|(_, own)| own.structure != 0) {
        let bottom = header(own.structure)?;
        let base = base_of(own.structure + u64::from(bottom.tree_offset));
        let matrix = own.transform.map(f64::from);
        let fields: [(u32, &[u32]); 7] = [
            (instance::BASE, &[base as u32, (base >> 32) as u32]),
            (instance::CUSTOM_INDEX_AND_MASK, &[own.custom_index_and_mask]),
            (instance::RECORD_AND_FLAGS, &[with_own_flags(own.record_offset_and_flags)]),
            (instance::WORLD_TO_OBJECT, &inverse(matrix).map(|it| (it as f32).to_bits())),
            (instance::INDEX, &[index]),
            (instance::TREE_OFFSET, &[bottom.tree_offset]),
            (instance::OBJECT_TO_WORLD, &own.transform.map(f32::to_bits)),
        ];
        let bounds = bottom.bounds.map(|corner| corner.map(f32::from_bits));
        leaves.add(NodeKind::Instance, moved(matrix, bounds), &fields);
    }
    Ok(leaves)
}

/// Vulkan's flags are: no culling by face, flipped faces, forced opaque, and forced not opaque.
fn with_own_flags(vulkan: u32) -> u32 {
    let flags = [bvh::NO_FACE_CULLING, bvh::FLIP_FACING, bvh::OPAQUE, bvh::MAY_BE_OPAQUE];
    let given = (24..).zip(flags).filter(|(bit, _)| vulkan >> bit & 1 != 0);
    given.fold(vulkan & 0xff_ffff | bvh::MAY_BE_OPAQUE, |word, (_, flag)| word ^ flag)
}

/// Of an affine map, by cofactors.
fn inverse(matrix: [f64; 12]) -> [f64; 12] {
    let at = |row: usize, column: usize| matrix[row % 3 * 4 + column % 3];
    let cofactor = |row, column| {
        at(row + 1, column + 1) * at(row + 2, column + 2)
            - at(row + 1, column + 2) * at(row + 2, column + 1)
    };
    let determinant: f64 = (0..3).map(|column| at(0, column) * cofactor(0, column)).sum();
    let linear = |row, column| cofactor(column, row) / determinant;
    std::array::from_fn(|index| match (index / 4, index % 4) {
        (row, 3) => -(0..3).map(|axis| linear(row, axis) * matrix[4 * axis + 3]).sum::<f64>(),
        (row, column) => linear(row, column),
    })
}

/// The box around a box that has been transformed. That of an empty structure stays NaN.
fn moved(matrix: [f64; 12], bounds: [[f32; 3]; 2]) -> Bounds {
    let finite = bounds.map(|corner| corner.map(|it| f64::from(it.clamp(f32::MIN, f32::MAX))));
    Bounds([-1.0, 1.0].map(|outwards: f64| {
        [0, 4, 8].map(|row| {
            let reach = |axis: usize| {
                let factor = matrix[row + axis];
                factor * finite[usize::from(factor * outwards > 0.0)][axis]
            };
            let terms = [reach(0), reach(1), reach(2), matrix[row + 3]];
            terms.iter().map(|term| term + outwards * MARGIN * term.abs()).sum::<f64>() as f32
        })
    }))
}
