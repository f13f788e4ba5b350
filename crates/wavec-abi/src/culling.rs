//! What a shader that culls triangles is told of each draw.

/// The number of [`UserData::Culling`](crate::UserData::Culling) words.
pub const CULLING_WORDS: usize = 5;

/// The hardware snaps a vertex to this fraction of a pixel.
const SUBPIXEL: f32 = 1.0 / 256.0;
/// The shader's rounding errors, as a share of the viewport's size.
const ROUNDING: f32 = 1.0 / (1 << 20) as f32;

/// The tests, each by its bit in the first word. The rest of that word is a float: how far a vertex
/// may lie from where the shader puts it.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub enum CullingTest {
    Clockwise,
    Counterclockwise,
    /// Without area, or beside the viewport.
    Unseen,
    BetweenSamples,
    Depth,
    /// The near plane is at -w.
    SymmetricDepth,
}

/// The state of a draw that decides which triangles can be seen. Each part means what it means in
/// Vulkan. The default, like words that are all zero, is right for any state but culls little.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Culling {
    /// The first viewport's x, y, width and height, in pixels.
    pub viewport: [f32; 4],
    pub cull_front: bool,
    pub cull_back: bool,
    pub front_is_clockwise: bool,
    /// Polygons are filled, and not rasterised conservatively.
    pub fills_polygons: bool,
    /// The samples of a pixel, if they lie at the standard locations.
    pub standard_samples: Option<u32>,
    /// Primitives are clipped at the near and the far plane.
    pub clips_depth: bool,
    /// The near plane is at -w, as in OpenGL, instead of 0.
    pub symmetric_depth: bool,
}

impl Culling {
    /// The value of each [`UserData::Culling`](crate::UserData::Culling).
    pub fn words(&self) -> [u32; CULLING_WORDS] {
        use CullingTest::*;
        // Each of N standard samples lies midway in a row and a column that are 1/N pixel wide.
        let cells = self.standard_samples.unwrap_or(1) as f32;
        let [x, y, width, height] = self.viewport;
        let margin = cells * (SUBPIXEL + ROUNDING * width.abs().max(height.abs()));
        let is_culled = |is_front| if is_front { self.cull_front } else { self.cull_back };
        let tests = [
            (Clockwise, is_culled(self.front_is_clockwise)),
            (Counterclockwise, is_culled(!self.front_is_clockwise)),
            (Unseen, self.fills_polygons),
            (BetweenSamples, self.fills_polygons && self.standard_samples.is_some()),
            (Depth, self.clips_depth),
            (SymmetricDepth, self.symmetric_depth),
        ];
        let tests: u32 = tests.into_iter().map(|(test, on)| u32::from(on) << test as u32).sum();
        let [scale_x, scale_y] = [width, height].map(|size| (cells * size / 2.0).to_bits());
        // Only the place of the viewport's centre within its cell matters.
        let [centre_x, centre_y] = [x + width / 2.0, y + height / 2.0]
            .map(|centre| (cells * centre).rem_euclid(1.0).to_bits());
        [margin.to_bits() & !0xff | tests, scale_x, scale_y, centre_x, centre_y]
    }
}
