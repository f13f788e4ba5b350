//! What the parts of one hardware shader leave each other, and in which registers.
//!
//! Linking puts the parts' code one after the other. Each part keeps the registers that the
//! hardware filled for later ones, so that every part can start as if the wave were new.
//!
//! | Part | Its user SGPRs | Leaves in VGPRs |
//! |---|---|---|
//! | Prolog | The first 4 | The attributes that are read, after the hardware's own |
//! | First half of a merged shader | Up to the 16th | All its outputs, each at [`output_vgpr`] |
//! | Second half | The rest | |
//! | Fragment shader before an epilog | All | The outputs that it writes, from `v0` on |

use borsh::{BorshDeserialize, BorshSerialize};
use wavec_ir::{DepthChange, Interface, Io, Semantic, Stage, Value};

use crate::{HardwareStage, bits};

/// The base vertex and the base instance, which an indirect draw writes to one place only, serve
/// both a prolog and its shader.
pub const SHARED_USER_SGPRS: u32 = 2;
/// The locations that pass to a stage which is compiled apart.
pub const LOCATIONS: u32 = 32;
/// The hardware gives a vertex or evaluation shader at most so many.
pub const FEEDER_VGPRS: u8 = 4;
/// After those of the second half of any merged shader.
const FIRST_OUTPUT_VGPR: u8 = 5;

/// What is made. A copy shader, a prolog and an epilog come from an empty function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub enum Role {
    Shader,
    /// Of the legacy geometry shader that was lowered last, whose interface it has.
    CopyShader,
    Prolog(PrologKey),
    /// Its interface is [`EpilogKey::interface`].
    Epilog(EpilogKey),
    /// A compute shader that `wavec_rays` has made of one stage. It ends where a jump is to follow.
    RayStage,
}

/// What a stage that is compiled alone is told of the rest of its pipeline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct Surroundings {
    /// The control or geometry stage, if one of them comes next.
    pub receiver: Option<Stage>,
    pub has_prolog: bool,
    pub has_epilog: bool,
}

/// Where the first half of a merged shader leaves an output.
pub fn output_vgpr(io: Io) -> Option<u8> {
    const DISTANCES: u8 = 5 + 4 * LOCATIONS as u8;
    let first = match io.semantic {
        Semantic::Position => 0,
        Semantic::PointSize => 4,
        Semantic::Location if u32::from(io.location) < LOCATIONS => 5 + 4 * io.location,
        Semantic::ClipDistance => DISTANCES,
        Semantic::CullDistance => DISTANCES + 8,
        _ => return None,
    };
    Some(FIRST_OUTPUT_VGPR + first + io.component)
}

/// All that a prolog knows of its vertex shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct PrologKey {
    pub(crate) stage: HardwareStage,
    /// The SGPRs to keep.
    pub(crate) sgprs: u32,
    pub(crate) attributes: Attributes,
}

/// The vertex inputs that a shader reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub(crate) struct Attributes {
    /// For each location, a bit for each component.
    pub components: [u8; LOCATIONS as usize],
    /// A bit for each location that holds integers.
    pub integers: u32,
}

impl Attributes {
    /// The location and the component of each, in the order of their VGPRs.
    pub fn each(&self) -> impl Iterator<Item = (usize, usize)> {
        let locations = self.components.iter().enumerate();
        locations.flat_map(|(location, &mask)| bits(mask).map(move |index| (location, index)))
    }
}

impl PrologKey {
    pub fn reads(&self, location: u32) -> bool {
        self.attributes.components.get(location as usize).is_some_and(|&mask| mask != 0)
    }
}

/// All that an epilog knows of its fragment shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, BorshSerialize, BorshDeserialize)]
pub struct EpilogKey {
    /// A bit for each [`pixel_output`] that is written. They lie in this order.
    pub(crate) outputs: u64,
    pub(crate) discards: bool,
    pub(crate) writes_memory: bool,
    pub(crate) early_fragment_tests: bool,
    pub(crate) post_depth_coverage: bool,
    pub(crate) broadcasts_color: bool,
    pub(crate) interlock: Option<wavec_ir::Interlock>,
    pub(crate) depth_change: DepthChange,
}

impl EpilogKey {
    /// That of a fragment shader which only exports.
    pub fn interface(&self) -> Interface {
        Interface {
            stage: Stage::Fragment,
            early_fragment_tests: self.early_fragment_tests,
            post_depth_coverage: self.post_depth_coverage,
            broadcasts_color: self.broadcasts_color,
            interlock: self.interlock,
            depth_change: self.depth_change,
            ..Interface::default()
        }
    }
}

/// What a part has asked of the parts around it, and what it leaves them.
#[derive(Default)]
pub(crate) struct Exchange {
    /// The vertex inputs that come from a prolog.
    pub attributes: Attributes,
    pub epilog: Option<EpilogKey>,
    /// By VGPR, what the next part gets.
    pub left: Vec<(u8, Value)>,
    pub left_sgprs: Vec<(u8, Value)>,
}

pub const PIXEL_OUTPUTS: usize = 39;

/// Eight colours, the second source of blending, depth, stencil and the sample mask.
pub fn pixel_output(number: usize) -> Io {
    let (location, component) = (number as u8 / 4, number as u8 % 4);
    let built_in = |semantic| Io { semantic, ..Io::default() };
    match number {
        ..32 => Io { location, component, ..Io::default() },
        32..36 => Io { component, second_source: true, ..Io::default() },
        36 => built_in(Semantic::FragDepth),
        37 => built_in(Semantic::FragStencilRef),
        _ => built_in(Semantic::SampleMask),
    }
}
