//! The user data of a shader that culls triangles.

use std::mem::MaybeUninit;

use wavec::Culling;

use crate::error::{WavecError, guard, required};

/// The state of a draw that decides which triangles can be seen, with Vulkan's meanings. All zeros
/// are right for any draw, but cull little.
#[repr(C)]
pub struct WavecCulling {
    /// The first viewport's x, y, width and height, in pixels.
    pub viewport: [f32; 4],
    /// The samples of a pixel if they lie at the standard locations, or else 0.
    pub standard_samples: u32,
    pub cull_front: bool,
    pub cull_back: bool,
    pub front_is_clockwise: bool,
    /// Polygons are filled, and not rasterised conservatively.
    pub fills_polygons: bool,
    /// Primitives are clipped at the near and the far plane.
    pub clips_depth: bool,
    /// The near plane is at -w, as in OpenGL.
    pub symmetric_depth: bool,
}

/// The values of `WAVEC_USER_DATA_CULLING`, by index.
#[repr(C)]
pub struct WavecCullingWords {
    pub words: [u32; 5],
}

/// Works out what a shader that was compiled with "ngg_culling" is told of a draw.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_culling_words(
    draw: Option<&WavecCulling>,
    words: Option<&mut MaybeUninit<WavecCullingWords>>,
) -> Option<Box<WavecError>> {
    guard(|| {
        let (draw, mut culling) = (required(draw, "draw")?, Culling::default());
        culling.viewport = draw.viewport;
        culling.standard_samples = Some(draw.standard_samples).filter(|&samples| samples != 0);
        (culling.cull_front, culling.cull_back) = (draw.cull_front, draw.cull_back);
        culling.front_is_clockwise = draw.front_is_clockwise;
        culling.fills_polygons = draw.fills_polygons;
        (culling.clips_depth, culling.symmetric_depth) = (draw.clips_depth, draw.symmetric_depth);
        required(words, "words")?.write(WavecCullingWords { words: culling.words() });
        Ok(())
    })
}
