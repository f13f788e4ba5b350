//! Plans what the stages before the rasteriser hand each other through LDS and rings.
//!
//! Only the components that the receiver reads are kept, one dword each and without gaps. An array
//! that is indexed at run time keeps all four components of each of its locations.

use wavec_abi::PipelineState;
use wavec_ir::analysis::Uses;
use wavec_ir::{
    Compare, Domain, Function, Inst, Interface, Io, Op, Primitives, Semantic, Spacing, Stage,
    SystemValue, SystemValueKind, Value,
};
use wavec_isa::{Generation, Gpu};

use crate::{ErrorKind, Result};

/// Memory has room for more locations than the rasteriser.
const LOCATION_KEYS: usize = 4 * 64;
/// The keys of a patch's own values start here.
const PATCH_KEYS: usize = LOCATION_KEYS + 64;
const MAX_PATCH_POINTS: u32 = 32;
const MAX_HULL_INVOCATIONS: u32 = 256;
/// More is legal, but slower.
const MAX_PATCHES: u32 = 64;
/// One workgroup's part of the off-chip ring, on the GPU that has the smallest.
const PATCH_RING_BLOCK_BYTES: u32 = 16 * 1024;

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
        Semantic::ClipDistance => LOCATION_KEYS + 16 + component,
        Semantic::CullDistance => LOCATION_KEYS + 24 + component,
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

impl Handover {
    fn has(&self, key: usize) -> bool {
        self.0[key / 64] >> (key % 64) & 1 != 0
    }

    fn add(&mut self, io: Io) {
        keys_of(io).for_each(|key| self.0[key / 64] |= 1 << (key % 64));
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

/// Tessellation, as both of its stages and the state declare it.
#[derive(Clone, Copy)]
pub struct Patches {
    pub domain: Domain,
    pub spacing: Spacing,
    pub clockwise: bool,
    pub point_mode: bool,
    pub input_points: u32,
    pub output_points: u32,
    /// In one workgroup of the hull stage.
    pub count: u32,
    /// From the vertex shader, in LDS.
    pub inputs: Handover,
    /// Whether the first invocation of a patch knows all its levels without asking the others.
    pub keeps_levels_in_registers: bool,
    /// The control shader's outputs in LDS: those that it reads, and the levels if need be.
    pub kept: Handover,
    /// Its outputs in the off-chip ring.
    pub passed: Handover,
}

impl Patches {
    /// The bytes of one patch's outputs in LDS.
    pub fn kept_bytes(&self) -> u32 {
        self.output_points * self.kept.vertex_stride() + 4 * self.kept.patch_dwords()
    }

    /// Where the outputs start in LDS.
    pub fn kept_start(&self) -> u32 {
        self.count * self.input_points * self.inputs.vertex_stride()
    }

    pub fn lds_bytes(&self) -> u32 {
        self.kept_start() + self.count * self.kept_bytes()
    }

    pub fn invocations(&self) -> u32 {
        self.count * self.input_points.max(self.output_points)
    }

    pub fn corners(&self) -> u32 {
        match self.domain {
            _ if self.point_mode => 1,
            Domain::Isolines => 2,
            _ => 3,
        }
    }

    /// The levels in the order that the tessellator reads them.
    pub fn levels(&self) -> impl Iterator<Item = Io> + use<> {
        let (outer, inner): (&[u8], &[u8]) = match self.domain {
            Domain::Isolines => (&[1, 0], &[]),
            Domain::Triangles => (&[0, 1, 2], &[0]),
            Domain::Quads => (&[0, 1, 2, 3], &[0, 1]),
        };
        let level = |semantic| move |&component| Io { semantic, component, ..Io::default() };
        let outer = outer.iter().map(level(Semantic::TessLevelOuter));
        outer.chain(inner.iter().map(level(Semantic::TessLevelInner)))
    }

    fn plan(gpu: Gpu, state: &PipelineState, control: Shader, evaluation: Shader) -> Result<Self> {
        let [first, second] = [control, evaluation].map(|shader| shader.1.tessellation);
        let Some(domain) = second.domain.or(first.domain) else {
            return Err(ErrorKind::InvalidShader.because("no tessellation shader names a domain"));
        };
        let input_points = state.patch_control_points.unwrap_or(3);
        let [first_points, second_points] =
            [control, evaluation].map(|s| s.1.primitives.output_vertices);
        let output_points = if first_points != 0 { first_points } else { second_points };
        for points in [input_points, output_points] {
            if !(1..=MAX_PATCH_POINTS).contains(&points) {
                let message = format!("a patch has 1 to {MAX_PATCH_POINTS} vertices, not {points}");
                return Err(ErrorKind::InvalidState.because(message));
            }
        }
        let [inputs, kept] = reads(control.0)?;
        let mut patches = Self {
            domain,
            spacing: second.spacing.or(first.spacing).unwrap_or(Spacing::Equal),
            clockwise: second.clockwise.or(first.clockwise).unwrap_or(false),
            point_mode: first.point_mode || second.point_mode,
            input_points,
            output_points,
            count: 1,
            keeps_levels_in_registers: first_invocation_writes_levels(control.0),
            inputs,
            kept,
            passed: reads(evaluation.0)?[0],
        };
        if !patches.keeps_levels_in_registers {
            patches.levels().for_each(|level| patches.kept.add(level));
        }
        let stores = control.0.insts.iter().filter(|inst| inst.op == Op::StoreStageOutput);
        let arrays: Vec<_> =
            stores.map(|inst| Io::from(inst.imm)).filter(|io| io.reach != 0).collect();
        patches.kept.cover(&arrays);
        patches.passed.cover(&arrays);

        let lds_bytes = patches.lds_bytes();
        if lds_bytes > gpu.max_lds_bytes() {
            let message = format!("a patch takes {lds_bytes} bytes of LDS, more than {gpu} has");
            return Err(ErrorKind::MissingHardware.because(message));
        }
        let ring_slots = output_points * patches.passed.vertex_dwords().div_ceil(4)
            + patches.passed.patch_dwords().div_ceil(4);
        // GFX6 can hang with more than one wave.
        let lanes = if gpu.generation() == Generation::Gfx6 { 64 } else { MAX_HULL_INVOCATIONS };
        patches.count = (lanes / patches.invocations())
            .min(PATCH_RING_BLOCK_BYTES / (16 * ring_slots).max(1))
            // Two workgroups are to fit a compute unit.
            .min(gpu.max_lds_bytes() / 2 / lds_bytes.max(1))
            .clamp(1, MAX_PATCHES);
        Ok(patches)
    }
}

pub type Shader<'a> = (&'a Function, &'a Interface);

/// Whether every store of a level is outside loops, and either outside all control flow or within
/// `if (invocation == 0)`.
fn first_invocation_writes_levels(function: &Function) -> bool {
    let is_first = |condition: Value| {
        let Inst { op, imm, args: [id, constant, _], .. } = function[condition];
        op == Op::ICmp
            && Compare::from(imm).outcomes() == Compare::EQ.outcomes()
            && function.constant(constant) == Some(0)
            && function[id].op == Op::LoadSystemValue
            && SystemValue::from(function[id].imm).kind == SystemValueKind::InvocationId
    };
    // Where the outermost construct, such an `if` and the outermost loop end.
    let (mut nested, mut guarded, mut looping) = (Value(0), Value(0), Value(0));
    function.values().all(|at| {
        let inst = &function[at];
        if matches!(inst.op, Op::If | Op::Block | Op::Loop) {
            nested = nested.max(function.end_of(at));
        }
        match inst.op {
            Op::If if is_first(inst.args[0]) => guarded = guarded.max(function.else_of(at)),
            Op::Loop => looping = looping.max(function.end_of(at)),
            Op::StoreStageOutput if is_level(inst.imm.into()) => {
                return at >= looping && (at >= nested || at < guarded);
            }
            _ => {}
        }
        true
    })
}

fn is_level(io: Io) -> bool {
    matches!(io.semantic, Semantic::TessLevelOuter | Semantic::TessLevelInner)
}

/// What a function reads of its inputs, and of its own outputs.
fn reads(function: &Function) -> Result<[Handover; 2]> {
    let mut uses = Uses::default();
    uses.compute(function);
    let mut read = [Handover::default(); 2];
    for inst in function.values().filter(|&at| uses.is_live(at)).map(|at| &function[at]) {
        if matches!(inst.op, Op::LoadStageInput | Op::LoadStageOutput | Op::StoreStageOutput) {
            let io = Io::from(inst.imm);
            if io.semantic == Semantic::Location && key_of(io).is_none() {
                return Err(ErrorKind::Limit
                    .because(format!("location {} is past the limit of 64", io.location)));
            }
            if inst.op != Op::StoreStageOutput {
                read[usize::from(inst.op == Op::LoadStageOutput)].add(io);
            }
        }
    }
    Ok(read)
}

/// The optional stages of a pipeline.
#[derive(Clone, Copy, Default)]
pub struct Chain {
    pub patches: Option<Patches>,
    /// A geometry shader's primitives, and its inputs.
    pub geometry: Option<(Primitives, Handover)>,
    mesh: Option<Primitives>,
}

impl Chain {
    pub fn plan(gpu: Gpu, state: &PipelineState, shaders: &[Shader]) -> Result<Self> {
        let find = |stage| shaders.iter().copied().find(|shader| shader.1.stage == stage);
        let tessellation =
            find(Stage::TessellationControl).zip(find(Stage::TessellationEvaluation));
        let patches = tessellation
            .map(|(control, evaluation)| Patches::plan(gpu, state, control, evaluation));
        let geometry = find(Stage::Geometry)
            .map(|(function, interface)| Ok((interface.primitives, reads(function)?[0])));
        Ok(Self {
            patches: patches.transpose()?,
            geometry: geometry.transpose()?,
            mesh: find(Stage::Mesh).map(|shader| shader.1.primitives),
        })
    }

    /// The stage that follows a vertex or evaluation shader, unless the rasteriser does, and what
    /// it reads.
    pub fn receiver(&self, stage: Stage) -> Option<(Stage, &Handover)> {
        match (stage, &self.patches, &self.geometry) {
            (Stage::Vertex, Some(patches), _) => {
                Some((Stage::TessellationControl, &patches.inputs))
            }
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
        let made = geometry.or(self.patches.map(|patches| patches.corners()));
        made.unwrap_or(state.topology.unwrap_or_default().corners())
    }
}
