//! Groups boxes into a tree whose nodes have up to four children.

use std::time::Duration;

use obvhs::BvhBuildParams;
use obvhs::aabb::Aabb;
use obvhs::bvh2::builder::build_bvh2;

/// The builder compares areas, which must stay finite.
const FARTHEST: f32 = 1e15;

/// The least and the greatest corner.
#[derive(Clone, Copy)]
pub struct Bounds(pub [[f32; 3]; 2]);

#[derive(Clone, Copy)]
pub enum Child {
    Inner(u32),
    Leaf(u32),
}

pub type Node = Vec<(Child, Bounds)>;

impl Bounds {
    /// NaN if there are no points.
    pub fn around(points: impl IntoIterator<Item = [f32; 3]>) -> Self {
        Self(points.into_iter().fold([[f32::NAN; 3]; 2], |[least, greatest], point| {
            [
                [0, 1, 2].map(|axis| least[axis].min(point[axis])),
                [0, 1, 2].map(|axis| greatest[axis].max(point[axis])),
            ]
        }))
    }

    pub fn of(node: &Node) -> Self {
        Self::around(node.iter().flat_map(|(_, bounds)| bounds.0))
    }

    fn tamed(self) -> Aabb {
        let tame = |it: f32| if it.is_nan() { 0.0 } else { it.clamp(-FARTHEST, FARTHEST) };
        let [least, greatest] = self.0.map(|corner| corner.map(tame).into());
        Aabb::new(least, greatest)
    }
}

/// The root is first, and each node before its children.
pub fn build(leaves: &[Bounds]) -> Vec<Node> {
    if leaves.len() <= 4 {
        return vec![(0..).map(Child::Leaf).zip(leaves.iter().copied()).collect()];
    }
    let boxes = Vec::from_iter(leaves.iter().map(|bounds| bounds.tamed()));
    let parameters = BvhBuildParams { max_prims_per_leaf: 1, ..BvhBuildParams::fast_build() };
    let binary = build_bvh2(&boxes, parameters, &mut Duration::default());

    // Each node takes the place of a binary one, and opens its largest children.
    let (mut nodes, mut sources) = (Vec::<Node>::new(), vec![0]);
    while let Some(&source) = sources.get(nodes.len()) {
        let mut children = vec![&binary.nodes[source]];
        while children.len() < 4 {
            let inner = children.iter().enumerate().filter(|(_, child)| !child.is_leaf());
            let largest =
                inner.max_by(|a, b| a.1.aabb().half_area().total_cmp(&b.1.aabb().half_area()));
            let Some((at, _)) = largest else { break };
            let first = children.swap_remove(at).first_index as usize;
            children.extend(&binary.nodes[first..first + 2]);
        }
        let mut adopt = |child: &obvhs::bvh2::node::Bvh2Node| {
            if child.is_leaf() {
                let leaf = binary.primitive_indices[child.first_index as usize];
                return (Child::Leaf(leaf), leaves[leaf as usize]);
            }
            sources.push(binary.nodes.element_offset(child).unwrap_or(0));
            (Child::Inner(sources.len() as u32 - 1), Bounds::around([]))
        };
        nodes.push(children.into_iter().map(&mut adopt).collect());
    }
    for parent in (0..nodes.len()).rev() {
        for at in 0..nodes[parent].len() {
            if let Child::Inner(child) = nodes[parent][at].0 {
                nodes[parent][at].1 = Bounds::of(&nodes[child as usize]);
            }
        }
    }
    nodes
}
