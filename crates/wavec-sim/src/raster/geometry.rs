//! What the geometry stages hand to the rasteriser.

/// Shaded vertices, and the primitives between them.
#[derive(Clone, Debug)]
pub struct Geometry {
    /// 1 for points, 2 for lines and 3 for triangles.
    pub corners: usize,
    pub vertices: Vec<Vertex>,
    pub primitives: Vec<Primitive>,
}

impl Geometry {
    pub fn new(corners: usize) -> Self {
        Self { corners, vertices: Vec::new(), primitives: Vec::new() }
    }

    /// Adds primitives of the same kind, or any to none.
    pub fn append(&mut self, other: Self) {
        self.corners = other.corners;
        let base = self.vertices.len();
        self.vertices.extend(other.vertices);
        self.primitives.extend(other.primitives.into_iter().map(|primitive| Primitive {
            vertices: primitive.vertices.map(|index| base + index),
            ..primitive
        }));
    }
}

/// A vertex's exports. `PA_CL_VS_OUT_CNTL` says which of them count; the others are `None` or zero.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Vertex {
    pub position: [f32; 4],
    pub point_size: Option<f32>,
    pub layer: u32,
    pub viewport: u32,
    /// As [`Rasterizer::coarse_shading`](super::Rasterizer).
    pub coarse_shading: [bool; 2],
    /// The clip and cull distances.
    pub distances: [f32; 8],
    /// The triangle's edge that starts here is not drawn as a line, nor this corner as a point.
    pub hides_edge: bool,
    pub parameters: Vec<[u32; 4]>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Primitive {
    /// A point or line repeats its last vertex.
    pub vertices: [usize; 3],
    /// Its own parameters, numbered together with the vertices'.
    pub parameters: Vec<[u32; 4]>,
}
