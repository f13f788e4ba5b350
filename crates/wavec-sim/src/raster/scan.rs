//! Which samples a polygon covers, and the values across it.

/// Positions on the screen have eight fractional bits.
const SUBPIXELS: i64 = 256;
/// Keeps the edge functions within 64 bits.
const MAX_COORDINATE: f64 = (1 << 20) as f64;
/// Quads are visited by tiles of this many pixels each way, one wave64 to a full tile.
const TILE: usize = 8;

/// The offsets of a quad's four lanes.
pub(super) const QUAD: [[u32; 2]; 4] = [[0, 0], [1, 0], [0, 1], [1, 1]];

/// Vulkan's standard sample locations, in sixteenths of a pixel.
pub fn sample_locations(samples: u32) -> Option<&'static [[u8; 2]]> {
    Some(match samples {
        1 => &[[8, 8]],
        2 => &[[12, 12], [4, 4]],
        4 => &[[6, 2], [14, 6], [2, 10], [10, 14]],
        8 => &[[9, 5], [7, 11], [13, 9], [5, 3], [3, 13], [1, 7], [11, 15], [15, 1]],
        _ => return None,
    })
}

/// A corner of a polygon on the screen.
#[derive(Clone, Copy, Debug)]
pub(super) struct Corner {
    pub x: i64,
    pub y: i64,
    pub z: f64,
    pub inverse_w: f64,
    /// The weights of the primitive's second and third vertex, with perspective and without.
    pub weights: [f64; 2],
    pub linear_weights: [f64; 2],
}

impl Corner {
    /// This corner some pixels away, snapped to the subpixel grid.
    pub fn moved(self, right: f64, down: f64) -> Self {
        let snap = |pixels: f64| {
            (pixels.clamp(-MAX_COORDINATE, MAX_COORDINATE) * SUBPIXELS as f64).round_ties_even()
                as i64
        };
        Self { x: self.x + snap(right), y: self.y + snap(down), ..self }
    }
}

/// A value that is linear on the screen.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Plane {
    origin: [f64; 2],
    value: f64,
    /// The change from one pixel to the next, to the right and down.
    pub slopes: [f64; 2],
}

impl Plane {
    #[inline]
    pub fn at(&self, [x, y]: [f64; 2]) -> f64 {
        self.value + self.slopes[0] * (x - self.origin[0]) + self.slopes[1] * (y - self.origin[1])
    }

    pub fn raise(&mut self, amount: f64) {
        self.value += amount;
    }
}

/// All that is interpolated across a polygon.
#[derive(Clone, Copy, Debug)]
pub(super) struct Planes {
    pub z: Plane,
    pub inverse_w: Plane,
    pub weights_over_w: [Plane; 2],
    pub linear_weights: [Plane; 2],
}

/// Zero or more for the points that an edge lets in.
struct Edge {
    per_x: i64,
    per_y: i64,
    constant: i64,
}

/// A triangle or a parallelogram.
pub(super) struct Polygon {
    edges: Vec<Edge>,
    /// The first pixel that it may touch, and the one after the last.
    bounds: [[i64; 2]; 2],
    pub planes: Planes,
}

impl Polygon {
    /// Gives `None` if the corners enclose nothing.
    pub fn new(corners: &[Corner]) -> Option<Self> {
        let &[a, b, c, ..] = corners else { return None };
        let area = (b.x - a.x) * (c.y - a.y) - (c.x - a.x) * (b.y - a.y);
        if area == 0 {
            return None;
        }
        let edge = |(from, to): (&Corner, &Corner)| {
            let (per_x, per_y) = ((from.y - to.y) * area.signum(), (to.x - from.x) * area.signum());
            let is_top_or_left = per_x > 0 || per_x == 0 && per_y > 0;
            Edge {
                per_x,
                per_y,
                constant: -per_x * from.x - per_y * from.y - i64::from(!is_top_or_left),
            }
        };
        let plane = |value: &dyn Fn(&Corner) -> f64| {
            let (to_b, to_c) = (value(&b) - value(&a), value(&c) - value(&a));
            let scale = SUBPIXELS as f64 / area as f64;
            Plane {
                origin: [a.x, a.y].map(|at| at as f64 / SUBPIXELS as f64),
                value: value(&a),
                slopes: [
                    (to_b * (c.y - a.y) as f64 - to_c * (b.y - a.y) as f64) * scale,
                    (to_c * (b.x - a.x) as f64 - to_b * (c.x - a.x) as f64) * scale,
                ],
            }
        };
        let mut bounds = [[i64::MAX; 2], [i64::MIN; 2]];
        for pixel in
            corners.iter().map(|corner| [corner.x, corner.y].map(|at| at.div_euclid(SUBPIXELS)))
        {
            bounds = [
                [0, 1].map(|i| bounds[0][i].min(pixel[i])),
                [0, 1].map(|i| bounds[1][i].max(pixel[i] + 1)),
            ];
        }
        Some(Self {
            edges: corners.iter().zip(corners.iter().cycle().skip(1)).map(edge).collect(),
            bounds,
            planes: Planes {
                z: plane(&|corner| corner.z),
                inverse_w: plane(&|corner| corner.inverse_w),
                weights_over_w: [0, 1]
                    .map(|i| plane(&|corner| corner.weights[i] * corner.inverse_w)),
                linear_weights: [0, 1].map(|i| plane(&|corner| corner.linear_weights[i])),
            },
        })
    }

    /// Calls `visit` with the first pixel of each quad that has samples inside the polygon and the
    /// `scissor`, and with each lane's mask of those samples.
    pub fn for_each_quad<E>(
        &self,
        scissor: [[u32; 2]; 2],
        locations: &[[u8; 2]],
        mut visit: impl FnMut([u32; 2], [u8; 4]) -> Result<(), E>,
    ) -> Result<(), E> {
        let [low, high] = self.bounds.map(|pixel| pixel.map(|at| at.max(0) as u32));
        let [left, top] = [0, 1].map(|axis| low[axis].max(scissor[0][axis]));
        let [right, bottom] = [0, 1].map(|axis| high[axis].min(scissor[1][axis]));
        let tile = TILE as u32;
        for tile_y in (top - top % tile..bottom).step_by(TILE) {
            for tile_x in (left - left % tile..right).step_by(TILE) {
                let Some(is_whole) = self.touches_tile([tile_x, tile_y]) else { continue };
                for quad in 0..tile * tile / 4 {
                    let first = [tile_x + quad % (tile / 2) * 2, tile_y + quad / (tile / 2) * 2];
                    let masks = QUAD.map(|[dx, dy]| match [first[0] + dx, first[1] + dy] {
                        [x, y] if x < left || x >= right || y < top || y >= bottom => 0,
                        _ if is_whole => u8::MAX >> (8 - locations.len()),
                        pixel => self.coverage(pixel, locations),
                    });
                    if masks != [0; 4] {
                        visit(first, masks)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// `None` for a tile that is outside, and otherwise whether it is wholly inside.
    fn touches_tile(&self, first: [u32; 2]) -> Option<bool> {
        let [x, y] = first.map(|at| i64::from(at) * SUBPIXELS);
        let span = TILE as i64 * SUBPIXELS;
        self.edges.iter().try_fold(true, |is_whole, edge| {
            let at_first = edge.per_x * x + edge.per_y * y + edge.constant;
            let most = at_first + span * (edge.per_x.max(0) + edge.per_y.max(0));
            let least = at_first + span * (edge.per_x.min(0) + edge.per_y.min(0));
            (most >= 0).then_some(is_whole && least >= 0)
        })
    }

    fn coverage(&self, pixel: [u32; 2], locations: &[[u8; 2]]) -> u8 {
        locations.iter().rev().fold(0, |mask, location| {
            let [x, y] = [0, 1].map(|i| {
                i64::from(pixel[i]) * SUBPIXELS + i64::from(location[i]) * (SUBPIXELS / 16)
            });
            let is_inside =
                self.edges.iter().all(|edge| edge.per_x * x + edge.per_y * y + edge.constant >= 0);
            mask << 1 | u8::from(is_inside)
        })
    }
}

/// The point of a pixel at a sample location.
#[inline]
pub(super) fn point_in(pixel: [u32; 2], location: [u8; 2]) -> [f64; 2] {
    let along = |axis: usize| f64::from(pixel[axis]) + f64::from(location[axis]) / 16.0;
    [along(0), along(1)]
}
