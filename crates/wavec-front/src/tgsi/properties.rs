//! `PROPERTY` lines.

use super::cursor::Cursor;
use super::error::{Result, invalid, require, unsupported};
use wavec_ir::{DepthChange, Domain, Interface, Position, Spacing, Stage};

pub(super) const STAGE_NAMES: [&str; 6] =
    ["VERT", "TESS_CTRL", "TESS_EVAL", "GEOM", "FRAG", "COMP"];

/// In the order of their numbers.
const PRIMITIVES: [&str; 13] = [
    "POINTS",
    "LINES",
    "LINE_LOOP",
    "LINE_STRIP",
    "TRIANGLES",
    "TRIANGLE_STRIP",
    "TRIANGLE_FAN",
    "QUADS",
    "QUAD_STRIP",
    "POLYGON",
    "LINES_ADJACENCY",
    "LINE_STRIP_ADJACENCY",
    "TRIANGLES_ADJACENCY",
];

pub(super) const MAX_DISTANCES: u32 = 8;
pub(super) const MAX_PATCH_VERTICES: u32 = 32;
const MAX_EMITTED_VERTICES: u32 = 256;
const MAX_GEOMETRY_INVOCATIONS: u32 = 32;
const MAX_INVOCATIONS: u32 = 1024;

/// How the channels of the `CLIPDIST` registers are divided: clip distances come first.
#[derive(Clone, Copy, Default)]
pub(super) struct Distances {
    pub clip: u32,
    pub cull: u32,
}

/// The properties that are no part of an [`Interface`].
#[derive(Clone, Copy, Default)]
pub(super) struct Properties {
    pub distances: Option<Distances>,
    /// Zero times anything is zero.
    pub zero_wins: bool,
}

/// A value that is given by its name or by its number.
fn choice(cursor: &mut Cursor, names: &[&'static str]) -> Result<&'static str> {
    let number = |word: &str| word.parse::<usize>().ok().filter(|&number| number < names.len());
    Ok(names[cursor.accept(number).map_or_else(|| cursor.one_of(names), Ok)?])
}

fn flag(cursor: &mut Cursor) -> Result<bool> {
    Ok(cursor.unsigned()? != 0)
}

impl Properties {
    pub fn read(&mut self, cursor: &mut Cursor, interface: &mut Interface) -> Result<()> {
        let start = *cursor;
        let name = cursor.word("a property", |word| Some(word.to_owned()))?;
        let at = cursor.position();
        let unfit = |value: &str| invalid(at, format_args!("{name} cannot be {value}"));
        let prefixes = [
            ("GS_", Stage::Geometry),
            ("FS_", Stage::Fragment),
            ("CS_", Stage::Compute),
            ("TCS_", Stage::TessellationControl),
        ];
        let is_foreign = |&(prefix, stage)| name.starts_with(prefix) && stage != interface.stage;
        let is_own = !prefixes.iter().any(is_foreign);
        require(is_own, start.position(), "this property belongs to another stage")?;
        let Interface { primitives, tessellation, workgroup_size, .. } = interface;
        match name.as_str() {
            "GS_INPUT_PRIMITIVE" => {
                primitives.input_vertices = match choice(cursor, &PRIMITIVES)? {
                    "POINTS" => 1,
                    "LINES" => 2,
                    "TRIANGLES" => 3,
                    "LINES_ADJACENCY" => 4,
                    "TRIANGLES_ADJACENCY" => 6,
                    other => return Err(unfit(other)),
                }
            }
            "GS_OUTPUT_PRIMITIVE" => {
                primitives.corners = match choice(cursor, &PRIMITIVES)? {
                    "POINTS" => 1,
                    "LINE_STRIP" => 2,
                    "TRIANGLE_STRIP" => 3,
                    other => return Err(unfit(other)),
                }
            }
            "GS_MAX_OUTPUT_VERTICES" => {
                primitives.output_vertices = cursor.below(MAX_EMITTED_VERTICES + 1, &name)?
            }
            "GS_INVOCATIONS" => {
                primitives.invocations = cursor.below(MAX_GEOMETRY_INVOCATIONS + 1, &name)?
            }
            "TCS_VERTICES_OUT" => {
                primitives.output_vertices = cursor.below(MAX_PATCH_VERTICES + 1, &name)?
            }
            "TES_PRIM_MODE" => {
                tessellation.domain = Some(match choice(cursor, &PRIMITIVES)? {
                    "LINES" => Domain::Isolines,
                    "TRIANGLES" => Domain::Triangles,
                    "QUADS" => Domain::Quads,
                    other => return Err(unfit(other)),
                })
            }
            "TES_SPACING" => {
                let names = ["FRACTIONAL_ODD", "FRACTIONAL_EVEN", "EQUAL"];
                tessellation.spacing = Some(match choice(cursor, &names)? {
                    "FRACTIONAL_ODD" => Spacing::FractionalOdd,
                    "FRACTIONAL_EVEN" => Spacing::FractionalEven,
                    _ => Spacing::Equal,
                })
            }
            // OpenGL's domain is upside down.
            "TES_VERTEX_ORDER_CW" => tessellation.clockwise = Some(!flag(cursor)?),
            "TES_POINT_MODE" => tessellation.point_mode = flag(cursor)?,
            "CS_FIXED_BLOCK_WIDTH" => workgroup_size[0] = cursor.unsigned()?,
            "CS_FIXED_BLOCK_HEIGHT" => workgroup_size[1] = cursor.unsigned()?,
            "CS_FIXED_BLOCK_DEPTH" => workgroup_size[2] = cursor.unsigned()?,
            "FS_COORD_ORIGIN" => {
                interface.mirrored_origin =
                    choice(cursor, &["UPPER_LEFT", "LOWER_LEFT"])? == "LOWER_LEFT"
            }
            "FS_COORD_PIXEL_CENTER" => {
                interface.integer_pixel_centers =
                    choice(cursor, &["HALF_INTEGER", "INTEGER"])? == "INTEGER"
            }
            "FS_COLOR0_WRITES_ALL_CBUFS" => interface.broadcasts_color = flag(cursor)?,
            "FS_EARLY_DEPTH_STENCIL" => interface.early_fragment_tests = flag(cursor)?,
            "FS_POST_DEPTH_COVERAGE" => interface.post_depth_coverage = flag(cursor)?,
            "FS_DEPTH_LAYOUT" => {
                let names = ["NONE", "ANY", "GREATER", "LESS", "UNCHANGED"];
                interface.depth_change = match choice(cursor, &names)? {
                    "GREATER" => DepthChange::Greater,
                    "LESS" => DepthChange::Less,
                    "UNCHANGED" => DepthChange::Unchanged,
                    _ => DepthChange::Any,
                }
            }
            "NUM_CLIPDIST_ENABLED" | "NUM_CULLDIST_ENABLED" => {
                let count = cursor.below(MAX_DISTANCES + 1, &name)?;
                let Distances { clip, cull } = self.distances.get_or_insert_default();
                *(if name.contains("CLIP") { &mut *clip } else { &mut *cull }) = count;
                let fits = *clip + *cull <= MAX_DISTANCES;
                require(fits, at, "clip and cull distances number more than 8")?;
            }
            "LEGACY_MATH_RULES" | "MUL_ZERO_WINS" => self.zero_wins = flag(cursor)?,
            // These tell the driver how to set up the pipeline, and leave the code as it is.
            "NEXT_SHADER" => _ = choice(cursor, &STAGE_NAMES)?,
            "VS_PROHIBIT_UCPS"
            | "VS_WINDOW_SPACE_POSITION"
            | "SEPARABLE_PROGRAM"
            | "FS_BLEND_EQUATION_ADVANCED" => _ = cursor.unsigned()?,
            "VS_BLIT_SGPRS_AMD" | "CS_USER_DATA_COMPONENTS_AMD" | "LAYER_VIEWPORT_RELATIVE" => {
                if flag(cursor)? {
                    return Err(unsupported(start.position(), name));
                }
            }
            _ => return Err(start.expected("a property")),
        }
        Ok(())
    }
}

/// Checks that the stage, which is named `at` this place, has the properties that it needs.
pub(super) fn settle(interface: &mut Interface, at: Position) -> Result<()> {
    let primitives = &mut interface.primitives;
    let missing = match interface.stage {
        Stage::Geometry if primitives.input_vertices == 0 => "GS_INPUT_PRIMITIVE",
        Stage::Geometry if primitives.corners == 0 => "GS_OUTPUT_PRIMITIVE",
        Stage::TessellationControl if primitives.output_vertices == 0 => "TCS_VERTICES_OUT",
        Stage::Compute if interface.workgroup_size == [0; 3] => {
            let feature = "a compute shader without CS_FIXED_BLOCK_WIDTH, _HEIGHT and _DEPTH";
            return Err(unsupported(at, feature));
        }
        Stage::Compute => {
            interface.workgroup_size = interface.workgroup_size.map(|size| size.max(1));
            let invocations = interface.invocations();
            return require(invocations <= MAX_INVOCATIONS, at, "a block has at most 1024 threads");
        }
        Stage::TessellationEvaluation => {
            interface.tessellation.clockwise.get_or_insert(true);
            return Ok(());
        }
        Stage::Geometry => {
            primitives.invocations = primitives.invocations.max(1);
            return Ok(());
        }
        _ => return Ok(()),
    };
    Err(invalid(at, format_args!("the property {missing} is missing")))
}
