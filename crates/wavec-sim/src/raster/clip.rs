//! From a primitive in clip space to convex polygons on the screen.

use super::scan::Corner;
use super::{Draw, LineMode, PolygonMode, Vertex, Viewport};

/// Triangles and lines are clipped only this many pixels from the viewport's centre.
const GUARD_BAND: f64 = 32768.0;
const MAX_POINT_SIZE: f32 = 8191.875;
/// Keeps a vertex away from the eye, where it has no projection.
const MIN_W: f64 = 1e-30;
/// Left, right, top, bottom, near, far, the eye, and the shader's eight.
const PLANES: usize = 15;
const FIRST_USER_PLANE: usize = 7;

/// A point of a primitive: its position, its weights of the second and third vertex, and its
/// distance from each plane.
#[derive(Clone, Copy)]
struct ClipPoint {
    position: [f64; 4],
    weights: [f64; 2],
    distances: [f64; PLANES],
    hides_edge: bool,
}

impl ClipPoint {
    /// Where the edge from this point, which is inside, to `outside` crosses a plane.
    fn crossing(&self, outside: &Self, plane: usize) -> Self {
        fn mix<const N: usize>(from: [f64; N], to: [f64; N], share: f64) -> [f64; N] {
            std::array::from_fn(|i| from[i] + share * (to[i] - from[i]))
        }
        let share = self.distances[plane] / (self.distances[plane] - outside.distances[plane]);
        Self {
            position: mix(self.position, outside.position, share),
            weights: mix(self.weights, outside.weights, share),
            distances: mix(self.distances, outside.distances, share),
            hides_edge: false,
        }
    }
}

/// What a primitive leaves on the screen.
#[derive(Default)]
pub(super) struct Shapes {
    /// Triangles and parallelograms.
    pub polygons: Vec<Vec<Corner>>,
    pub is_back: bool,
}

pub(super) struct Clipper<'a> {
    pub draw: &'a Draw,
    pub viewport: &'a Viewport,
    /// `CLIP_DIST_ENA` and `CULL_DIST_ENA`.
    pub clip_mask: u32,
    pub cull_mask: u32,
}

impl Clipper<'_> {
    /// The shapes of a point, a line or a triangle.
    pub fn shapes(&self, vertices: &[&Vertex]) -> Shapes {
        let mut shapes = Shapes::default();
        let is_culled = (0..8).any(|i| {
            self.cull_mask >> i & 1 != 0 && vertices.iter().all(|vertex| vertex.distances[i] < 0.0)
        });
        if is_culled
            || vertices.iter().any(|vertex| vertex.position.iter().any(|at| !at.is_finite()))
        {
            return shapes;
        }
        let points = self.clip(vertices);
        let corners: Vec<Corner> =
            points.iter().map(|point| self.project(point, vertices)).collect();
        let point_size = vertices[0]
            .point_size
            .filter(|_| !self.draw.rasterizer.overrides_point_size)
            .unwrap_or(self.draw.rasterizer.point_size);
        match (vertices.len(), &corners[..]) {
            (1, &[centre]) => {
                // The weights of a point's corners are its sprite coordinates.
                let first = f64::from(self.draw.rasterizer.mirrors_sprites);
                let sprite = [[0.0, first], [1.0, first], [1.0, 1.0 - first], [0.0, 1.0 - first]];
                let weigh =
                    |(corner, weights)| Corner { weights, linear_weights: weights, ..corner };
                shapes
                    .polygons
                    .push(square(centre, point_size).into_iter().zip(sprite).map(weigh).collect());
            }
            (2, &[start, end]) => shapes.polygons.push(self.line(start, end)),
            (3, [_, _, _, ..]) => self.polygon(&points, &corners, point_size, &mut shapes),
            _ => {}
        }
        shapes
    }

    fn polygon(
        &self,
        points: &[ClipPoint],
        corners: &[Corner],
        point_size: f32,
        shapes: &mut Shapes,
    ) {
        let state = &self.draw.rasterizer;
        let edges = || corners.iter().zip(corners.iter().cycle().skip(1));
        let area: i64 = edges().map(|(from, to)| from.x * to.y - to.x * from.y).sum();
        shapes.is_back = (area > 0) != state.front_is_clockwise;
        if if shapes.is_back { state.cull_back } else { state.cull_front } {
            return;
        }
        let boundary = edges().zip(points).filter(|(_, point)| !point.hides_edge);
        match state.polygon_mode {
            PolygonMode::Fill => {
                let fan = corners[1..].windows(2).map(|edge| vec![corners[0], edge[0], edge[1]]);
                shapes.polygons.extend(fan);
            }
            PolygonMode::Line => {
                shapes.polygons.extend(boundary.map(|((from, to), _)| self.line(*from, *to)))
            }
            PolygonMode::Point => {
                shapes.polygons.extend(boundary.map(|((at, _), _)| square(*at, point_size)))
            }
        }
    }

    /// A rectangle, or the line widened along its minor axis.
    fn line(&self, start: Corner, end: Corner) -> Vec<Corner> {
        let half = f64::from(self.draw.rasterizer.line_width.clamp(0.0, MAX_POINT_SIZE)) / 2.0;
        let (run, rise) = ((end.x - start.x) as f64, (end.y - start.y) as f64);
        let is_rectangle = match self.draw.rasterizer.line_mode {
            LineMode::Default => self.draw.multisample.samples > 1,
            mode => mode == LineMode::Rectangular,
        };
        let [x, y] = if is_rectangle {
            [-rise, run].map(|part| half * part / run.hypot(rise))
        } else if run.abs() >= rise.abs() {
            [0.0, half]
        } else {
            [half, 0.0]
        };
        vec![start.moved(-x, -y), end.moved(-x, -y), end.moved(x, y), start.moved(x, y)]
    }

    fn clip(&self, vertices: &[&Vertex]) -> Vec<ClipPoint> {
        let weights = [[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]];
        let mut points: Vec<ClipPoint> = (vertices.iter().zip(weights))
            .map(|(vertex, weights)| ClipPoint {
                position: vertex.position.map(f64::from),
                weights,
                distances: self.distances(vertex, vertices.len() == 1),
                hides_edge: vertex.hides_edge,
            })
            .collect();
        for plane in 0..PLANES {
            let is_inside = |point: &ClipPoint| point.distances[plane] >= 0.0;
            if points.iter().all(is_inside) {
                continue;
            }
            let mut kept = Vec::with_capacity(points.len() + 1);
            for (index, from) in points.iter().enumerate() {
                if is_inside(from) {
                    kept.push(*from);
                }
                // Only a polygon has an edge back to its first point.
                let closing = points.first().filter(|_| vertices.len() == 3);
                match points.get(index + 1).or(closing) {
                    Some(to) if is_inside(from) && !is_inside(to) => {
                        kept.push(from.crossing(to, plane))
                    }
                    Some(to) if !is_inside(from) && is_inside(to) => kept.push(ClipPoint {
                        hides_edge: from.hides_edge,
                        ..to.crossing(from, plane)
                    }),
                    _ => {}
                }
            }
            points = kept;
        }
        points
    }

    fn distances(&self, vertex: &Vertex, is_point: bool) -> [f64; PLANES] {
        let state = &self.draw.rasterizer;
        let [x, y, z, w] = vertex.position.map(f64::from);
        let band = |size: f32| (2.0 * GUARD_BAND / f64::from(size.abs().max(1.0))).max(1.0);
        let [width, height] =
            self.viewport.size.map(|size| if is_point { w } else { band(size) * w });
        let near = if state.symmetric_depth { z + w } else { z };
        let [near, far] = if state.clips_depth() { [near, w - z] } else { [1.0; 2] };
        let fixed = [width + x, width - x, height + y, height - y, near, far, w - MIN_W];
        std::array::from_fn(|plane| match plane.checked_sub(FIRST_USER_PLANE) {
            None => fixed[plane],
            Some(user) if self.clip_mask >> user & 1 != 0 => vertex.distances[user].into(),
            Some(_) => 1.0,
        })
    }

    fn project(&self, point: &ClipPoint, vertices: &[&Vertex]) -> Corner {
        let Viewport { origin, size, depth_range, .. } = self.viewport;
        let inverse_w = 1.0 / point.position[3];
        let [x, y] = [0, 1].map(|axis| {
            f64::from(origin[axis])
                + f64::from(size[axis]) * (point.position[axis] * inverse_w + 1.0) / 2.0
        });
        let z = point.position[2] * inverse_w;
        let z = if self.draw.rasterizer.symmetric_depth { (z + 1.0) / 2.0 } else { z };
        let [near, far] = depth_range.map(f64::from);
        let w_of = |corner: usize| {
            vertices.get(corner).map_or(0.0, |vertex| f64::from(vertex.position[3]))
        };
        let at_origin = Corner {
            x: 0,
            y: 0,
            z: near + z * (far - near),
            inverse_w,
            weights: point.weights,
            linear_weights: [0, 1].map(|i| point.weights[i] * w_of(i + 1) * inverse_w),
        };
        at_origin.moved(x, y)
    }
}

fn square(centre: Corner, size: f32) -> Vec<Corner> {
    let half = f64::from(size.clamp(0.0, MAX_POINT_SIZE)) / 2.0;
    [[-half, -half], [half, -half], [half, half], [-half, half]]
        .map(|[x, y]| centre.moved(x, y))
        .to_vec()
}
