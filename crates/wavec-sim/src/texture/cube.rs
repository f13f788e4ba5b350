//! The geometry of a cube's faces.

/// For each face, the directions of growing s and t and of its centre.
const FACES: [[[f32; 3]; 3]; 6] = [
    [[0.0, 0.0, -1.0], [0.0, -1.0, 0.0], [1.0, 0.0, 0.0]],
    [[0.0, 0.0, 1.0], [0.0, -1.0, 0.0], [-1.0, 0.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, 1.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, -1.0, 0.0]],
    [[1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, 1.0]],
    [[-1.0, 0.0, 0.0], [0.0, -1.0, 0.0], [0.0, 0.0, -1.0]],
];

/// The direction of a point on a face, whose coordinates run from 0 to 1.
fn direction(face: u32, [s, t]: [f32; 2]) -> [f32; 3] {
    let [along_s, along_t, centre] = FACES[face as usize];
    std::array::from_fn(|i| (2.0 * s - 1.0) * along_s[i] + (2.0 * t - 1.0) * along_t[i] + centre[i])
}

fn dot(a: [f32; 3], b: [f32; 3]) -> f32 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// Where a point of face `from` lies in the plane of face `onto`.
pub(super) fn project(from: u32, point: [f32; 2], onto: u32) -> [f32; 2] {
    if from == onto {
        return point;
    }
    let [s, t, major] = FACES[onto as usize].map(|axis| dot(axis, direction(from, point)));
    [s, t].map(|minor| 0.5 * minor / major.abs() + 0.5)
}

/// The face and texel that a texel just beyond one edge of `face` stands for.
pub(super) fn across_edge(face: u32, texel: [i32; 2], size: u32) -> (u32, [u32; 2]) {
    let point = texel.map(|at| (at as f32 + 0.5) / size as f32);
    let nearness = |other: u32| dot(FACES[other as usize][2], direction(face, point));
    let next = (0..6).max_by(|&a, &b| nearness(a).total_cmp(&nearness(b))).unwrap_or(face);
    // On the edge itself, both faces agree on the position along it.
    let on_edge = point.map(|at| at.clamp(0.0, 1.0));
    (next, project(face, on_edge, next).map(|at| ((at * size as f32) as u32).min(size - 1)))
}
