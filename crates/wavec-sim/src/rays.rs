//! The BVH instructions: the test of a ray against a node in memory, and GFX11's stack in LDS.

use half::f16;
use wavec_isa::{Fields, ImageFlags, ImageKind, Inst};

use crate::access::lds::Lds;
use crate::coherence::Port;
use crate::fault::FaultKind;
use crate::wave::{Wave, index_of, lanes_of};

const INVALID: u32 = u32::MAX;
const TERMINAL: u32 = u32::MAX - 1;
const MISS: [u32; 4] = [f32::INFINITY.to_bits(), 1f32.to_bits(), 0, 0];

struct Ray {
    extent: f32,
    origin: [f32; 3],
    direction: [f32; 3],
    inverse: [f32; 3],
}

struct Descriptor {
    base: u64,
    /// A factor on the far side of each box.
    growth: f32,
    sorts: bool,
    last_node: u64,
    has_pointer_flags: bool,
    gives_barycentrics: bool,
}

impl Descriptor {
    fn decode(words: &[u32; 4]) -> Result<Self, FaultKind> {
        let all = words.iter().rev().fold(0u128, |all, &word| all << 32 | u128::from(word));
        let field = |low: u32, width: u32| (all >> low) as u64 & ((1 << width) - 1);
        if field(124, 4) != 8 {
            return Err(FaultKind::InvalidState(format!("BVH descriptor {words:08x?}")));
        }
        Ok(Self {
            base: field(0, 40) << 8,
            growth: 1.0 + field(55, 8) as f32 / (1 << 24) as f32,
            sorts: field(63, 1) != 0,
            last_node: field(64, 42),
            has_pointer_flags: field(119, 1) != 0,
            gives_barycentrics: field(120, 1) != 0,
        })
    }
}

/// `image_bvh_intersect_ray` and `image_bvh64_intersect_ray`.
pub(crate) fn intersect(
    inst: &Inst,
    kind: ImageKind,
    wave: &mut Wave,
    port: &mut Port,
) -> Result<(), FaultKind> {
    let has_halves = matches!(inst.fields, Fields::Image(it) if it.flags.contains(ImageFlags::A16));
    if has_halves || !matches!(kind, ImageKind::Bvh | ImageKind::Bvh64) {
        return Err(FaultKind::Unsupported(format!("this form of {}", inst.op)));
    }
    let descriptor = Descriptor::decode(wave.descriptor(inst.srcs[0]))?;
    if descriptor.has_pointer_flags {
        return Err(FaultKind::Unsupported("flags in the pointers to BVH nodes".into()));
    }
    let registers =
        Vec::from_iter(inst.image_address_vgprs(wave.target).map(|it| it.index() as usize));
    let (pointer, ray) = registers.split_at(registers.len() - 10);
    for lane in lanes_of(wave.exec()) {
        let float = |at: usize| f32::from_bits(wave.vgprs[ray[at]][lane]);
        let vector = |first: usize| [first, first + 1, first + 2].map(float);
        let ray =
            Ray { extent: float(0), origin: vector(1), direction: vector(4), inverse: vector(7) };
        let halves = pointer.iter().rev().map(|&vgpr| u64::from(wave.vgprs[vgpr][lane]));
        let result = test(&descriptor, halves.fold(0, |high, low| high << 32 | low), &ray, port)?;
        for (vgpr, word) in (index_of(inst.defs[0])..).zip(result) {
            wave.vgprs[vgpr][lane] = word;
        }
    }
    Ok(())
}

fn test(
    descriptor: &Descriptor,
    pointer: u64,
    ray: &Ray,
    port: &mut Port,
) -> Result<[u32; 4], FaultKind> {
    if pointer >> 3 > descriptor.last_node {
        return Err(FaultKind::InvalidState(format!("the BVH node pointer {pointer:#x}")));
    }
    let address = (((descriptor.base + (pointer >> 3 << 6)) << 16) as i64 >> 16) as u64;
    let kind = pointer as usize & 7;
    if kind > 5 {
        return Ok([INVALID; 4]);
    }
    let node = port.load(address, if kind == 5 { 128 } else { 64 })?;
    let word = |at: usize| u32::from_le_bytes(node.as_chunks().0[at]);
    let float = |at: usize| f32::from_bits(word(at));
    let half = |at: usize| f16::from_le_bytes(node.as_chunks().0[at]).to_f32();
    let children = [0, 1, 2, 3].map(word);
    Ok(match kind {
        5 => boxes(descriptor, ray, children, |at| float(4 + at)),
        4 => boxes(descriptor, ray, children, |at| half(8 + at)),
        0 | 1 => {
            let corners =
                [[0, 1, 2], [1, 3, 2]][kind].map(|it| [0, 1, 2].map(|axis| float(3 * it + axis)));
            let (order, hit) = (word(15) >> (8 * kind), triangle(ray, corners));
            match (hit, descriptor.gives_barycentrics) {
                (None, true) => MISS,
                (None, false) => [MISS[0], MISS[1], word(15) + kind as u32, 0],
                (Some((t, determinant, weights)), true) => {
                    let weight = |shift: u32| weights[(order as usize >> shift & 3).min(2)];
                    [t, determinant, weight(0), weight(2)].map(f32::to_bits)
                }
                (Some((t, determinant, _)), false) => {
                    [t.to_bits(), determinant.to_bits(), word(15) + kind as u32, 1]
                }
            }
        }
        _ => {
            return Err(FaultKind::Unsupported(
                "the third or fourth triangle of a BVH node".into(),
            ));
        }
    })
}

/// `bound` counts through the least and the greatest corner of each child.
fn boxes(
    descriptor: &Descriptor,
    ray: &Ray,
    children: [u32; 4],
    bound: impl Fn(usize) -> f32,
) -> [u32; 4] {
    let mut hits: [(u32, f32); 4] = std::array::from_fn(|child| {
        let (mut near, mut far) = (f32::NAN, f32::NAN);
        for axis in 0..3 {
            let [low, high] = [0, 3].map(|side| {
                (bound(6 * child + side + axis) - ray.origin[axis]) * ray.inverse[axis]
            });
            let (entry, exit) = if ray.inverse[axis] >= 0.0 { (low, high) } else { (high, low) };
            (near, far) = (near.max(entry), far.min(exit));
        }
        let is_number = !near.is_nan() && !far.is_nan();
        let (near, far) = (near.max(0.0), far.min(ray.extent));
        let meets = is_number && near <= far * descriptor.growth && children[child] != INVALID;
        if meets { (children[child], near) } else { (INVALID, f32::INFINITY) }
    });
    if descriptor.sorts {
        hits.sort_by(|a, b| a.1.total_cmp(&b.1));
    }
    hits.map(|(child, _)| child)
}

/// The distance and the corners' weights, each times the determinant, and that. The hardware's
/// rounding is not documented. Like it, this lets no ray slip between two triangles or hit both.
fn triangle(ray: &Ray, corners: [[f32; 3]; 3]) -> Option<(f32, f32, [f32; 3])> {
    let direction = ray.direction;
    let z = (0..3).max_by(|&a, &b| direction[a].abs().total_cmp(&direction[b].abs()))?;
    let project = |corner: [f32; 3]| {
        let along = |axis: usize| corner[axis] - ray.origin[axis];
        let across = |axis: usize| along(axis) - direction[axis] / direction[z] * along(z);
        [across((z + 1) % 3), across((z + 2) % 3), along(z)].map(f64::from)
    };
    let flat = corners.map(project);
    // Products of singles are exact in doubles, and so is the sign of their difference.
    let edges = [0, 1, 2].map(|opposite| (flat[(opposite + 2) % 3], flat[(opposite + 1) % 3]));
    let areas = edges.map(|(from, to)| from[0] * to[1] - from[1] * to[0]);
    let sides = [0, 1, 2].map(|at| {
        let (from, to) = edges[at];
        [areas[at], from[1] - to[1], to[0] - from[0]]
            .into_iter()
            .find(|&it| it != 0.0)
            .map(|it| it > 0.0)
    });
    let scale = f64::from(direction[z]);
    let determinant = areas.iter().sum::<f64>() * scale;
    let t = (0..3).map(|at| areas[at] * flat[at][2]).sum::<f64>();
    let is_inside = sides[0].is_some() && sides.iter().all(|&side| side == sides[0]);
    (is_inside && t / determinant >= 0.0)
        .then(|| (t as f32, determinant as f32, areas.map(|area| (area * scale) as f32)))
}

/// `ds_bvh_stack_rtn_b32`.
pub(crate) fn step_stack(
    inst: &Inst,
    wave: &mut Wave,
    lds: &mut Lds,
    port: &Port,
) -> Result<(), FaultKind> {
    const INDEX: u32 = (1 << 18) - 1;
    let (Fields::Ds(fields), false) =
        (inst.fields, wave.target.generation() >= wavec_isa::Generation::Gfx12)
    else {
        return Err(FaultKind::Unsupported("the BVH stack of GFX12".into()));
    };
    let entries = 8 << (fields.offset0 >> 12 & 3);
    let [top, visited, children] = [0, 1, 2].map(|at| index_of(inst.srcs[at]));
    for lane in lanes_of(wave.exec()) {
        let (start, mut index) = (wave.vgprs[top][lane] & !INDEX, wave.vgprs[top][lane] & INDEX);
        let mut swap = |index: u32, node: u32| {
            let cell = lds.written((start >> 16) + 128 * (index % entries), 4, port)?;
            let cell = &mut cell.as_chunks_mut().0[0];
            Ok::<_, FaultKind>(u32::from_le_bytes(std::mem::replace(cell, node.to_le_bytes())))
        };
        let mut nodes = [0, 1, 2, 3].map(|child| wave.vgprs[children + child][lane]);
        let visited = wave.vgprs[visited][lane];
        if visited != INVALID {
            let done = nodes.iter().rposition(|&node| node == visited).map_or(4, |at| at + 1);
            nodes[..done].fill(INVALID);
        }
        for &node in nodes[1..].iter().rev().filter(|&&node| node != INVALID) {
            swap(index, node)?;
            index = INDEX.min(index + 1);
        }
        let next = match (nodes[0], index) {
            (INVALID, 0) => TERMINAL,
            (INVALID, _) => {
                index -= 1;
                swap(index, INVALID)?
            }
            (first, _) => first,
        };
        wave.vgprs[top][lane] = start | index;
        wave.vgprs[index_of(inst.defs[0])][lane] = next;
    }
    Ok(())
}
