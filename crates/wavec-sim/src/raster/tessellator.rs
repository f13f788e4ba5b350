//! The tessellator: from a patch's levels to points of its domain, and the primitives between them.
//!
//! It follows Vulkan's rules. Where those leave a choice, such as how a ring is triangulated, it
//! need not choose as the hardware does.

use crate::fault::FaultKind;
use crate::registers::{RegisterFile, vgt_tf_param};

/// Coordinates are fixed-point, so that one minus a coordinate is exact.
const ONE: u32 = 1 << 16;
const MAX_LEVEL: f32 = 64.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Domain {
    Isolines,
    Triangles,
    Quads,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Spacing {
    Equal,
    Odd,
    Even,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Output {
    Points,
    Lines,
    Clockwise,
    CounterClockwise,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Tessellator {
    domain: Domain,
    spacing: Spacing,
    output: Output,
}

/// A tessellated patch. A point or a line repeats its last vertex.
#[derive(Default)]
pub(super) struct Mesh {
    points: Vec<[u32; 2]>,
    pub primitives: Vec<[usize; 3]>,
}

impl Mesh {
    /// The bits of a point's `u` and `v`.
    pub fn coordinates(&self, point: usize) -> [u32; 2] {
        self.points[point].map(|fixed| (fixed as f32 / ONE as f32).to_bits())
    }

    fn add(&mut self, point: [u32; 2]) -> usize {
        self.points.push(point);
        self.points.len() - 1
    }

    /// Adds a closed ring from the points of its sides, each of which ends where the next starts.
    /// Returns the points of each side.
    fn add_ring(&mut self, sides: &[Vec<[u32; 2]>]) -> Vec<Vec<usize>> {
        let first = self.points.len();
        let count: usize = sides.iter().map(|side| side.len() - 1).sum();
        if count == 0 {
            return vec![vec![self.add(sides[0][0])]; sides.len()];
        }
        let add_side = |side: &Vec<[u32; 2]>| {
            let start = self.points.len() - first;
            self.points.extend(&side[..side.len() - 1]);
            (start..start + side.len()).map(|at| first + at % count).collect()
        };
        sides.iter().map(add_side).collect()
    }

    /// Fills the band between two rings, whose insides lie to the left.
    fn stitch(&mut self, outer: &[Vec<usize>], inner: &[Vec<usize>]) {
        for (outer, inner) in outer.iter().zip(inner) {
            let (steps, inner_steps) = (outer.len() - 1, inner.len() - 1);
            let (mut i, mut j) = (0, 0);
            while i < steps || j < inner_steps {
                // Take the segment whose middle comes first. The inner side is two segments short.
                if j == inner_steps
                    || i < steps && (2 * i + 1) * (inner_steps + 2) <= (2 * j + 3) * steps
                {
                    self.primitives.push([outer[i], outer[i + 1], inner[j]]);
                    i += 1;
                } else {
                    self.primitives.push([outer[i], inner[j + 1], inner[j]]);
                    j += 1;
                }
            }
        }
    }
}

/// The places that divide an edge, both ends included.
fn divide(level: f32, spacing: Spacing) -> Vec<u32> {
    let clamp = |least: f32, most: f32| f64::from(level.max(least).min(most));
    let (level, count) = match spacing {
        Spacing::Equal => (clamp(1.0, MAX_LEVEL).ceil(), clamp(1.0, MAX_LEVEL).ceil()),
        Spacing::Even => (clamp(2.0, MAX_LEVEL), 2.0 * (clamp(2.0, MAX_LEVEL) / 2.0).ceil()),
        Spacing::Odd => {
            let level = clamp(1.0, MAX_LEVEL - 1.0);
            (level, 2.0 * ((level - 1.0) / 2.0).ceil() + 1.0)
        }
    };
    // The two short segments are the last of each half.
    let (short, count) = ((level - count + 2.0) / 2.0, count as usize);
    let in_first_half = |index: usize| {
        let length =
            if index > 0 && index == count / 2 { index as f64 - 1.0 + short } else { index as f64 };
        (length / level * f64::from(ONE)).round() as u32
    };
    let place = |index| {
        if 2 * index <= count { in_first_half(index) } else { ONE - in_first_half(count - index) }
    };
    (0..=count).map(place).collect()
}

impl Tessellator {
    pub fn new(registers: &RegisterFile) -> Result<Self, FaultKind> {
        use {Domain::*, Output::*, Spacing::*};
        let field = |field| registers.get(field) as usize;
        let decode = || {
            let domain = *[Isolines, Triangles, Quads].get(field(vgt_tf_param::TYPE))?;
            let spacings = [Some(Equal), None, Some(Odd), Some(Even)];
            let spacing = (*spacings.get(field(vgt_tf_param::PARTITIONING))?)?;
            let output =
                *[Points, Lines, Clockwise, CounterClockwise].get(field(vgt_tf_param::TOPOLOGY))?;
            (output == Points || (output == Lines) == (domain == Isolines)).then_some(Self {
                domain,
                spacing,
                output,
            })
        };
        decode().ok_or_else(|| FaultKind::InvalidState("VGT_TF_PARAM has no such mode".into()))
    }

    pub fn corners(self) -> usize {
        (self.output as usize + 1).min(3)
    }

    /// How many levels a patch has in the factor ring: the outer ones, then the inner ones.
    pub fn levels(self) -> usize {
        2 * (self.domain as usize + 1)
    }

    pub fn tessellate(self, levels: &[f32]) -> Mesh {
        let (outer, inner) = levels.split_at(self.domain as usize + 2);
        let mut mesh = Mesh::default();
        if !outer.iter().all(|&level| level > 0.0) {
            return mesh;
        }
        let edges = |levels: &[f32]| {
            levels.iter().map(|&level| divide(level, self.spacing)).collect::<Vec<_>>()
        };
        let (outer_edges, mut inner_edges) = (edges(outer), edges(inner));
        if outer_edges.iter().chain(&inner_edges).any(|edge| edge.len() > 2) {
            // Anything but a single primitive needs an inner ring.
            for edge in inner_edges.iter_mut().filter(|edge| edge.len() == 2) {
                *edge = divide(1f32.next_up(), self.spacing);
            }
        }
        match self.domain {
            // The ring has the two levels of isolines the other way round than the API.
            Domain::Isolines => {
                isolines(&mut mesh, &outer_edges[0], &divide(outer[1], Spacing::Equal))
            }
            Domain::Triangles => triangles(&mut mesh, &outer_edges, &inner_edges[0]),
            Domain::Quads => quads(&mut mesh, &outer_edges, &inner_edges[0], &inner_edges[1]),
        }
        match self.output {
            Output::Points => {
                mesh.primitives = (0..mesh.points.len()).map(|point| [point; 3]).collect()
            }
            // `v` runs downward.
            Output::CounterClockwise => {
                mesh.primitives.iter_mut().for_each(|corners| corners.swap(1, 2))
            }
            Output::Lines | Output::Clockwise => {}
        }
        mesh
    }
}

fn isolines(mesh: &mut Mesh, us: &[u32], vs: &[u32]) {
    for &v in &vs[..vs.len() - 1] {
        let line: Vec<usize> = us.iter().map(|&u| mesh.add([u, v])).collect();
        mesh.primitives.extend(line.array_windows().map(|&[a, b]| [a, b, b]));
    }
}

fn triangles(mesh: &mut Mesh, outer: &[Vec<u32>], inner: &[u32]) {
    // A ring's corners lie straight inward from the places `inset` along the edges.
    let side = |number: usize, places: &[u32], inset: u32| {
        let away = 2 * inset / 3;
        let point = |&place: &u32| {
            let toward = place - inset + away;
            let from = ONE - toward - away;
            [[toward, away], [from, toward], [away, from]][number]
        };
        places.iter().map(point).collect::<Vec<_>>()
    };
    let mut ring =
        mesh.add_ring(&[0, 1, 2].map(|number| side(number, &outer[(number + 1) % 3], 0)));
    let count = inner.len() - 1;
    for depth in 1..=count / 2 {
        let places = &inner[depth..=count - depth];
        let next = mesh.add_ring(&[0, 1, 2].map(|number| side(number, places, places[0])));
        mesh.stitch(&ring, &next);
        ring = next;
    }
    if count % 2 == 1 {
        mesh.primitives.push([0, 1, 2].map(|number| ring[number][0]));
    }
}

fn quads(mesh: &mut Mesh, outer: &[Vec<u32>], us: &[u32], vs: &[u32]) {
    let side = |number: usize| {
        let point = |&t: &u32| [[t, 0], [ONE, t], [ONE - t, ONE], [0, ONE - t]][number];
        outer[(number + 1) % 4].iter().map(point).collect()
    };
    let ring = mesh.add_ring(&[0, 1, 2, 3].map(side));
    let mut cell = |[a, b, c, d]: [usize; 4]| mesh.primitives.extend([[a, b, c], [a, c, d]]);
    if us.len() == 2 {
        return cell([0, 1, 2, 3]);
    }
    let (us, vs) = (&us[1..us.len() - 1], &vs[1..vs.len() - 1]);
    let first: usize = ring.iter().map(|side| side.len() - 1).sum();
    let at = |x: usize, y: usize| first + y * us.len() + x;
    let (right, last) = (us.len() - 1, vs.len() - 1);
    for (x, y) in (0..last).flat_map(|y| (0..right).map(move |x| (x, y))) {
        let mut corners = [at(x, y), at(x + 1, y), at(x + 1, y + 1), at(x, y + 1)];
        // Each diagonal points toward the centre, so the mesh is symmetric.
        corners.rotate_left(usize::from((2 * x < right) != (2 * y < last)));
        cell(corners);
    }
    mesh.points.extend(vs.iter().flat_map(|&v| us.iter().map(move |&u| [u, v])));
    let border = [
        (0..=right).map(|x| at(x, 0)).collect(),
        (0..=last).map(|y| at(right, y)).collect(),
        (0..=right).rev().map(|x| at(x, last)).collect(),
        (0..=last).rev().map(|y| at(0, y)).collect(),
    ];
    mesh.stitch(&ring, &border);
}

#[cfg(test)]
mod tests {
    use super::{Domain::*, Spacing::*, *};

    fn mesh(domain: Domain, spacing: Spacing, levels: &[f32]) -> Mesh {
        let output = if domain == Isolines { Output::Lines } else { Output::Clockwise };
        Tessellator { domain, spacing, output }.tessellate(levels)
    }

    #[test]
    fn the_inside_of_a_quad_is_its_own_mirror_image() {
        let Mesh { points, primitives } = mesh(Quads, Equal, &[8.0; 6]);
        let inside = |place: fn([u32; 2]) -> [u32; 2]| {
            let corners = |triangle: &[usize; 3]| {
                Vec::from_iter(triangle.iter().map(|&at| place(points[at])))
            };
            let mut triangles = Vec::from_iter(primitives.iter().map(corners));
            triangles.retain(|it| it.as_flattened().iter().all(|place| (1..ONE).contains(place)));
            triangles.iter_mut().for_each(|it| it.sort());
            triangles.sort();
            triangles
        };
        let plain = inside(|point| point);
        assert_eq!(plain.len(), 2 * 6 * 6);
        assert_eq!(inside(|[u, v]| [ONE - u, v]), plain);
        assert_eq!(inside(|[u, v]| [u, ONE - v]), plain);
    }

    #[test]
    fn edges_have_vulkans_segments() {
        let lengths = |level, spacing| {
            let places = divide(level, spacing);
            places
                .array_windows()
                .map(|[a, b]| ((b - a) as f32 * 100.0 / ONE as f32).round())
                .collect::<Vec<_>>()
        };
        assert_eq!(lengths(3.1, Equal), [25.0; 4]);
        assert_eq!(lengths(2.5, Even), [40.0, 10.0, 10.0, 40.0]);
        assert_eq!(lengths(2.0, Odd), [25.0, 50.0, 25.0]);
        assert_eq!(lengths(0.5, Odd), [100.0]);
        assert_eq!(lengths(f32::NAN, Even), [50.0; 2]);
        assert_eq!(lengths(1e9, Odd).len(), 63);
    }

    #[test]
    fn counts_of_points_and_primitives() {
        let counts = |domain, levels: &[f32]| {
            let mesh = mesh(domain, Equal, levels);
            (mesh.points.len(), mesh.primitives.len())
        };
        assert_eq!(counts(Triangles, &[1.0; 4]), (3, 1));
        assert_eq!(counts(Triangles, &[2.0, 1.0, 1.0, 1.0]), (5, 4));
        assert_eq!(counts(Triangles, &[3.0; 4]), (12, 13));
        assert_eq!(counts(Quads, &[1.0; 6]), (4, 2));
        assert_eq!(counts(Quads, &[4.0; 6]), (25, 32));
        assert_eq!(counts(Quads, &[4.0, 0.0, 4.0, 4.0, 4.0, 4.0]), (0, 0));
        assert_eq!(counts(Isolines, &[3.0, 2.0]), (8, 6));
    }

    #[test]
    fn each_outer_level_divides_its_own_edge() {
        let on =
            |mesh: &Mesh, edge: fn(&&[u32; 2]) -> bool| mesh.points.iter().filter(edge).count() - 1;
        let triangle = mesh(Triangles, Equal, &[2.0, 3.0, 4.0, 5.0]);
        let edges = [
            on(&triangle, |p| p[0] == 0),
            on(&triangle, |p| p[1] == 0),
            on(&triangle, |p| p[0] + p[1] == ONE),
        ];
        assert_eq!(edges, [2, 3, 4]);
        let quad = mesh(Quads, Equal, &[2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
        let edges = [
            on(&quad, |p| p[0] == 0),
            on(&quad, |p| p[1] == 0),
            on(&quad, |p| p[0] == ONE),
            on(&quad, |p| p[1] == ONE),
        ];
        assert_eq!(edges, [2, 3, 4, 5]);
    }

    #[test]
    fn triangles_cover_the_domain_once() {
        let values = [1.0, 1.5, 2.0, 3.0, 4.7, 9.0, 64.0];
        for seed in 0..400usize {
            let levels: [f32; 6] =
                std::array::from_fn(|i| values[(seed * 7919) / 7usize.pow(i as u32) % 7]);
            let spacing = [Equal, Odd, Even][seed % 3];
            for (domain, count, whole) in [(Triangles, 4, 1), (Quads, 6, 2)] {
                let mesh = mesh(domain, spacing, &levels[..count]);
                let doubled_area = |corners: &[usize; 3]| {
                    let [a, b, c] = corners.map(|at| mesh.points[at].map(i64::from));
                    (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
                };
                let areas: Vec<i64> = mesh.primitives.iter().map(doubled_area).collect();
                assert!(areas.iter().all(|&area| area >= 0), "{domain:?} {spacing:?} {levels:?}");
                assert_eq!(areas.iter().sum::<i64>(), whole << 32);
            }
        }
    }
}
