//! The state of OpenGL's fixed function, and the commands that set it.

use wavec_driver::FixedFunction;
use wavec_isa::descriptor::CompareOp;
use wavec_sim::raster::{PolygonMode, Viewport};

use super::Runner;
use super::line::Line;
use super::script::Script;
use super::textures::COMPARISONS;
use super::uniforms::Numbers;
use crate::Result;

const VIEWPORTS: usize = 16;

/// By columns.
type Matrix = [[f32; 4]; 4];

pub struct State {
    pub fixed: FixedFunction,
    pub patch_vertices: u32,
    /// Four outer levels and two inner ones, for a program without a control shader.
    pub default_levels: [f32; 6],
    pub enabled_clip_planes: u8,
    two_sided_color: bool,
    flat_color: bool,
}

impl State {
    pub fn new(script: &Script<'_>) -> Self {
        let mut fixed = FixedFunction {
            viewports: vec![Viewport::whole(script.size); VIEWPORTS],
            depth_write: true,
            depth_compare: CompareOp::Less,
            ..FixedFunction::default()
        };
        let rasterizer = &mut fixed.rasterizer;
        // Rows count upwards, which mirrors the winding and the sprite coordinates.
        (rasterizer.front_is_clockwise, rasterizer.mirrors_sprites) = (true, true);
        (rasterizer.provoking_last, rasterizer.symmetric_depth) = (true, true);
        rasterizer.overrides_point_size = !script.is_es;
        Self {
            fixed,
            patch_vertices: 3,
            default_levels: [1.0; 6],
            enabled_clip_planes: 0,
            two_sided_color: false,
            flat_color: false,
        }
    }

    /// The macros that tell the shaders of the state that their code depends on.
    pub fn macros(&self) -> Vec<&'static str> {
        let two_sided = self.two_sided_color.then_some("WAVEC_TWO_SIDED_COLOR");
        two_sided.into_iter().chain(self.flat_color.then_some("WAVEC_FLAT_COLOR")).collect()
    }

    fn switch(&mut self, mut line: Line<'_>, is_on: bool) -> Result<()> {
        let name = line.peek().unwrap_or_default();
        let plane = name.strip_prefix("GL_CLIP_PLANE").or(name.strip_prefix("GL_CLIP_DISTANCE"));
        if let Some(plane) = plane {
            let bit = 1 << Line::new(plane, line.number).index(8)?;
            self.enabled_clip_planes =
                self.enabled_clip_planes & !bit | if is_on { bit } else { 0 };
        } else if line.accept("GL_VERTEX_PROGRAM_TWO_SIDE") {
            self.two_sided_color = is_on;
        } else if line.accept("GL_PROGRAM_POINT_SIZE") {
            self.fixed.rasterizer.overrides_point_size = !is_on;
        } else if line.accept("GL_DEPTH_TEST") {
            self.fixed.depth_test = is_on;
        } else if line.accept("GL_DEPTH_CLAMP") {
            self.fixed.rasterizer.depth_clamp = is_on;
        } else {
            return Err(line.unexpected("something that can be enabled"));
        }
        Ok(())
    }
}

/// The projection of a box, and its inverse.
fn orthographic([left, right, bottom, top]: [f32; 4]) -> [Matrix; 2] {
    let affine = |[x, y]: [f32; 2], [dx, dy]: [f32; 2]| {
        [[x, 0.0, 0.0, 0.0], [0.0, y, 0.0, 0.0], [0.0, 0.0, -1.0, 0.0], [dx, dy, 0.0, 1.0]]
    };
    let (half, centre) = (
        [right - left, top - bottom].map(|size| size / 2.0),
        [right + left, top + bottom].map(|sum| sum / 2.0),
    );
    [
        affine(half.map(f32::recip), [0, 1].map(|axis| -centre[axis] / half[axis])),
        affine(half, centre),
    ]
}

/// The projection of a frustum, and its inverse.
fn perspective([left, right, bottom, top, near, far]: [f32; 6]) -> [Matrix; 2] {
    let (x, y) = (2.0 * near / (right - left), 2.0 * near / (top - bottom));
    let (a, b) = ((right + left) / (right - left), (top + bottom) / (top - bottom));
    let (c, d) = ((far + near) / (near - far), 2.0 * far * near / (near - far));
    [
        [[x, 0.0, 0.0, 0.0], [0.0, y, 0.0, 0.0], [a, b, c, -1.0], [0.0, 0.0, d, 0.0]],
        [
            [1.0 / x, 0.0, 0.0, 0.0],
            [0.0, 1.0 / y, 0.0, 0.0],
            [0.0, 0.0, 0.0, 1.0 / d],
            [a / x, b / y, -1.0, c / d],
        ],
    ]
}

impl Runner<'_> {
    pub(super) fn set_state(&mut self, mut line: Line<'_>) -> Result<()> {
        let state = &mut self.state;
        if line.accept("enable") {
            state.switch(line, true)?;
        } else if line.accept("disable") {
            state.switch(line, false)?;
        } else if line.accept("depthfunc") {
            state.fixed.depth_compare = line.take("a function such as `GL_LESS`", |word| {
                let name = word.strip_prefix("GL_")?;
                COMPARISONS
                    .into_iter()
                    .find(|known| known.0.eq_ignore_ascii_case(name))
                    .map(|known| known.1)
            })?;
        } else if line.accept("shade model") {
            state.flat_color = line.choice(&[("flat", true), ("smooth", false)])?;
        } else if line.accept("provoking vertex") {
            state.fixed.rasterizer.provoking_last =
                line.choice(&[("first", false), ("last", true)])?;
        } else if line.accept("polygon mode") {
            line.expect("GL_FRONT_AND_BACK")?;
            state.fixed.rasterizer.polygon_mode = line.choice(&[
                ("GL_FILL", PolygonMode::Fill),
                ("GL_LINE", PolygonMode::Line),
                ("GL_POINT", PolygonMode::Point),
            ])?;
        } else if line.accept("patch parameter vertices") {
            state.patch_vertices = line.unsigned()?;
        } else if line.accept("patch parameter default level outer") {
            state.default_levels[..4].copy_from_slice(&line.floats::<4>()?);
        } else if line.accept("patch parameter default level inner") {
            state.default_levels[4..].copy_from_slice(&line.floats::<2>()?);
        } else if line.accept("viewport indexed") {
            let (viewport, [x, y, width, height]) = (line.index(VIEWPORTS)?, line.floats()?);
            let viewport = &mut state.fixed.viewports[viewport];
            (viewport.origin, viewport.size) = ([x, y], [width, height]);
        } else if line.accept("clip plane") {
            let name = format!("gl_ClipPlane[{}]", line.index(8)?);
            self.set_built_in(&name, &Numbers::floats(&line.floats::<4>()?, 1))?;
        } else if line.accept("light") {
            let light = line.index(8)?;
            let names = [
                ("GL_POSITION", "position"),
                ("GL_AMBIENT", "ambient"),
                ("GL_DIFFUSE", "diffuse"),
                ("GL_SPECULAR", "specular"),
            ];
            let name = format!("gl_LightSource[{light}].{}", line.choice(&names)?);
            line.expect("float")?;
            self.set_built_in(&name, &Numbers::floats(&line.floats::<4>()?, 1))?;
        } else if line.accept("ortho") {
            let [width, height] = self.targets.draw.size.map(|side| side as f32);
            self.project(orthographic(line.floats().unwrap_or([0.0, width, 0.0, height])))?;
        } else if line.accept("frustum") {
            self.project(perspective(line.floats()?))?;
        } else {
            return Err(line.unexpected("a command"));
        }
        Ok(())
    }

    /// No command moves the model or the view, so the projection is all of their product.
    fn project(&mut self, [matrix, inverse]: [Matrix; 2]) -> Result<()> {
        for (form, matrix) in [("", matrix), ("Inverse", inverse)] {
            let transposed: Matrix = std::array::from_fn(|row| matrix.map(|column| column[row]));
            for (order, matrix) in [("", matrix), ("Transpose", transposed)] {
                let numbers = Numbers::floats(matrix.as_flattened(), 4);
                for name in ["Projection", "ModelViewProjection"] {
                    self.set_built_in(&format!("gl_{name}Matrix{form}{order}"), &numbers)?;
                }
            }
        }
        Ok(())
    }
}
