//! Plans what the stages before the rasteriser hand each other through LDS and rings.
//!
//! Only the components that the receiver reads are kept, one dword each and without gaps. An array
//! that is indexed at run time keeps all four components of each of its locations.

mod patches;
mod propagate;

pub use patches::{Patches, all_levels};
pub use propagate::simplify_handovers;

use wavec_abi::{PipelineState, Topology};
use wavec_ir::analysis::Uses;
use wavec_ir::{Function, Inst, Interface, Io, Op, Primitives, Semantic, Stage};
use wavec_isa::{Feature, Gpu};

use crate::shader::Shader;
use crate::signature::{LOCATIONS, Surroundings};
use crate::{ErrorKind, Result};

/// Memory has room for more locations than the rasteriser.
const MAX_LOCATIONS: u32 = 64;
const LOCATION_KEYS: usize = 4 * MAX_LOCATIONS as usize;
const DISTANCE_KEYS: usize = LOCATION_KEYS + 16;
/// The keys of a patch's own values start here.
const PATCH_KEYS: usize = LOCATION_KEYS + 64;
/// The most vertices that an NGG workgroup exports, and the LDS that surely holds them and more.
const MAX_NGG_VERTICES: u32 = 256;
const NGG_OUTPUT_BYTES: u32 = 48 << 10;

/// A set of components, each with its place among those of a vertex or of a patch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Handover([u64; 2 * PATCH_KEYS / 64]);

fn key_of(io: Io) -> Option<usize> {
    let component = usize::from(io.component);
    let location = 4 * usize::from(io.location) + component;
    Some(match io.semantic {
        Semantic::Location if location + 4 * usize::from(io.reach) >= LOCATION_KEYS => return None,
        Semantic::Location if io.per_patch => PATCH_KEYS + location,
        Semantic::Location => location,
        Semantic::Position => LOCATION_KEYS + component,
        Semantic::PointSize => LOCATION_KEYS + 8,
        Semantic::ClipDistance => DISTANCE_KEYS + component,
        Semantic::CullDistance => DISTANCE_KEYS + 8 + component,
        Semantic::TessLevelOuter => PATCH_KEYS + LOCATION_KEYS + component,
        Semantic::TessLevelInner => PATCH_KEYS + LOCATION_KEYS + 8 + component,
        _ => return None,
    })
}

/// Every key that an access may touch.
fn keys_of(io: Io) -> std::ops::Range<usize> {
    match key_of(io) {
        Some(key) if io.reach != 0 => key & !3..(key & !3) + 4 * (usize::from(io.reach) + 1),
        Some(key) => key..key + 1,
        None => 0..0,
    }
}

/// Every component of the first `count` locations.
fn located(count: u32, per_patch: bool) -> impl Iterator<Item = Io> {
    let io = move |key| Io {
        location: (key / 4) as u8,
        component: key as u8 % 4,
        per_patch,
        ..Io::default()
    };
    (0..4 * count).map(io)
}

impl Handover {
    fn has(&self, key: usize) -> bool {
        self.0[key / 64] >> (key % 64) & 1 != 0
    }

    fn add(&mut self, io: Io) {
        keys_of(io).for_each(|key| self.0[key / 64] |= 1 << (key % 64));
    }

    /// All that a vertex with this many locations can have.
    pub fn components(locations: u32, has_distances: bool) -> impl Iterator<Item = Io> {
        use Semantic::*;
        let distances = 8 * u8::from(has_distances);
        let built_ins =
            [(Position, 4), (PointSize, 1), (ClipDistance, distances), (CullDistance, distances)];
        let each = |(semantic, count)| {
            (0..count).map(move |component| Io { semantic, component, ..Io::default() })
        };
        located(locations, false).chain(built_ins.into_iter().flat_map(each))
    }

    fn of_vertex(locations: u32, has_distances: bool) -> Self {
        let mut all = Self::default();
        Self::components(locations, has_distances).for_each(|io| all.add(io));
        all
    }

    /// One more than its last location.
    fn locations(&self, per_patch: bool) -> u32 {
        let last = located(MAX_LOCATIONS, per_patch).filter(|&io| self.place(io).is_some()).last();
        last.map_or(0, |io| u32::from(io.location) + 1)
    }

    fn has_distances(&self) -> bool {
        (DISTANCE_KEYS..PATCH_KEYS).any(|key| self.has(key))
    }

    fn contains(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).all(|(own, other)| other & !own == 0)
    }

    fn count_below(&self, key: usize) -> u32 {
        let whole: u32 = self.0[..key / 64].iter().map(|word| word.count_ones()).sum();
        whole + (self.0[key / 64] & ((1 << (key % 64)) - 1)).count_ones()
    }

    /// Whether `io` is a patch's, and its place in dwords.
    pub fn place(&self, io: Io) -> Option<(bool, u32)> {
        let key = key_of(io).filter(|&key| self.has(key))?;
        let is_patch = key >= PATCH_KEYS;
        Some((is_patch, self.count_below(key) - if is_patch { self.vertex_dwords() } else { 0 }))
    }

    pub fn vertex_dwords(&self) -> u32 {
        self.count_below(PATCH_KEYS)
    }

    pub fn patch_dwords(&self) -> u32 {
        self.0[PATCH_KEYS / 64..].iter().map(|word| word.count_ones()).sum()
    }

    /// The bytes from one vertex to the next in LDS: an odd number of dwords, against bank conflicts.
    pub fn vertex_stride(&self) -> u32 {
        odd_stride(self.vertex_dwords())
    }

    /// Takes in the whole of each array that `stores` index and of which it has a part.
    fn cover(&mut self, stores: &[Io]) {
        loop {
            let before = *self;
            for &io in stores.iter().filter(|io| keys_of(**io).any(|key| before.has(key))) {
                self.add(io);
            }
            if *self == before {
                return;
            }
        }
    }
}

pub fn odd_stride(dwords: u32) -> u32 {
    if dwords == 0 { 0 } else { 4 * (dwords | 1) }
}

/// A function's live accesses to inputs or outputs with the operation `op`.
fn accesses(function: &Function, op: Op) -> Result<impl Iterator<Item = Inst> + use<>> {
    let mut uses = Uses::default();
    uses.compute(function);
    let live = function.values().filter(|&at| function[at].op == op && uses.is_live(at));
    let accesses: Vec<Inst> = live.map(|at| function[at]).collect();
    let mut ios = accesses.iter().map(|inst| Io::from(inst.imm));
    match ios.find(|&io| io.semantic == Semantic::Location && key_of(io).is_none()) {
        Some(io) => Err(ErrorKind::Limit
            .because(format!("location {} is past the limit of {MAX_LOCATIONS}", io.location))),
        None => Ok(accesses.into_iter()),
    }
}

/// Whether the invocations of one primitive may emit more than one NGG workgroup holds.
pub fn exceeds_ngg_group(geometry: &Interface) -> bool {
    let Primitives { output_vertices, invocations, .. } = geometry.primitives;
    let vertices = output_vertices.saturating_mul(invocations);
    let bytes = vertices.saturating_mul(odd_stride(geometry.outputs.len() as u32 + 2));
    invocations > 1 && (vertices > MAX_NGG_VERTICES || bytes > NGG_OUTPUT_BYTES)
}

/// The optional stages of a pipeline.
#[derive(Clone, Copy, Default)]
pub struct Chain {
    pub patches: Option<Patches>,
    /// A geometry shader's primitives, and its inputs.
    pub geometry: Option<(Primitives, Handover)>,
    pub mesh: Option<Primitives>,
    /// For the first half of a merged shader that is compiled alone: the stage of the second, and
    /// all that it could read.
    pub leaves_for: Option<(Stage, Handover)>,
    /// Whether the last stage has transform feedback.
    pub captures: bool,
    /// Whether NGG is only for a GPU that has nothing else.
    pub prefers_legacy: bool,
}

impl Chain {
    pub fn plan(
        gpu: Gpu,
        state: &PipelineState,
        shaders: &[Shader],
        surroundings: Option<Surroundings>,
    ) -> Result<Self> {
        let find = |stage| shaders.iter().copied().find(|shader| shader.1.stage == stage);
        let mut chain = Self {
            patches: Patches::plan(gpu, state, shaders, surroundings.is_some())?,
            mesh: find(Stage::Mesh).map(|shader| shader.1.primitives),
            ..Self::default()
        };
        if let Some((function, interface)) = find(Stage::Geometry) {
            let mut inputs = Handover::default();
            accesses(function, Op::LoadStageInput)?.for_each(|load| inputs.add(load.imm.into()));
            chain.geometry = Some((interface.primitives, inputs));
            // A workgroup for each invocation hangs GFX10 after tessellation.
            let tessellates = state.topology == Some(Topology::PatchList);
            chain.prefers_legacy = tessellates && exceeds_ngg_group(interface);
        }
        if let Some(surroundings) = surroundings {
            chain.open_up(gpu, shaders[0].1.stage, surroundings.receiver)?;
        }
        let last = shaders.iter().rfind(|shader| shader.1.stage <= Stage::Geometry);
        if let Some((_, interface)) = last.filter(|last| chain.receiver(last.1.stage).is_none()) {
            crate::capture_layout::check_captures(interface)?;
            chain.captures = !interface.captures.is_empty();
            chain.prefers_legacy |= chain.captures;
        }
        Ok(chain)
    }

    /// Makes room for whatever the unknown neighbours of a lone `stage` write or read.
    fn open_up(&mut self, gpu: Gpu, stage: Stage, receiver: Option<Stage>) -> Result<()> {
        if receiver.is_none() && !matches!(stage, Stage::TessellationControl | Stage::Geometry) {
            return Ok(());
        }
        let (all, is_merged) =
            (Handover::of_vertex(LOCATIONS, true), gpu.has(Feature::MergedStages));
        match (receiver, &mut self.geometry, &self.patches) {
            (Some(next), ..) if is_merged => self.leaves_for = Some((next, all)),
            (Some(Stage::Geometry), geometry, _) => *geometry = Some((Primitives::default(), all)),
            (None, &mut Some((_, read)), _) | (None, _, &Some(Patches { read, .. }))
                if !all.contains(&read) && (is_merged || stage == Stage::Geometry) =>
            {
                let message =
                    format!("a stage that is compiled alone takes at most {LOCATIONS} locations");
                return Err(ErrorKind::Limit.because(message));
            }
            (None, Some((_, read)), _) if !is_merged => *read = all,
            _ => {}
        }
        Ok(())
    }

    /// The stage that follows a vertex or evaluation shader, unless the rasteriser does, and what
    /// it reads.
    pub fn receiver(&self, stage: Stage) -> Option<(Stage, &Handover)> {
        match (stage, &self.patches, &self.geometry) {
            (Stage::Vertex | Stage::TessellationEvaluation, ..)
                if let Some((next, all)) = &self.leaves_for =>
            {
                Some((*next, all))
            }
            (Stage::Vertex, Some(patches), _) => Some((Stage::TessellationControl, &patches.read)),
            (Stage::Vertex | Stage::TessellationEvaluation, _, Some((_, inputs))) => {
                Some((Stage::Geometry, inputs))
            }
            _ => None,
        }
    }

    /// The corners of the primitives that reach the rasteriser.
    pub fn corners(&self, state: &PipelineState) -> u32 {
        let geometry =
            self.mesh.or(self.geometry.map(|(primitives, _)| primitives)).map(|made| made.corners);
        let made = geometry.or(self.patches.map(|patches| patches.modes.corners()));
        made.unwrap_or(state.topology.unwrap_or_default().corners())
    }
}
