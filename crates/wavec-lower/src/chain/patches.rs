//! Plans tessellation: where each value of a patch goes, and how many patches a workgroup has.

use wavec_abi::{PipelineState, TessellationDomain, TessellationLayout};
use wavec_ir::{
    Compare, Domain, Function, Inst, Io, Op, Semantic, Stage, SystemValue, SystemValueKind,
    Tessellation, Value,
};
use wavec_isa::{Feature, Gpu, Quirk};

use super::{Handover, MAX_LOCATIONS, Shader, accesses, located};
use crate::{ErrorKind, Result};

const MAX_PATCH_POINTS: u32 = 32;
const MAX_HULL_INVOCATIONS: u32 = 256;
/// More is legal, but slower.
const MAX_PATCHES: u32 = 64;
/// One workgroup's part of the off-chip ring, on the GPU that has the smallest.
const PATCH_RING_BLOCK_BYTES: u32 = 16 * 1024;
/// The larger wave size, of which the other is a divisor.
const WAVE_LANES: u32 = 64;

/// Tessellation, as both of its stages and the state declare it.
#[derive(Clone, Copy)]
pub struct Patches {
    pub domain: Domain,
    pub modes: Tessellation,
    pub writes_factors: bool,
    pub input_points: u32,
    pub output_points: u32,
    /// In one workgroup of the hull stage.
    pub count: u32,
    /// Whether a shader may read the primitive ID, which then is the patch's.
    pub id_is_read: bool,
    /// Whether each control invocation runs in the lane that has just run its own vertex.
    pub shares_lanes: bool,
    /// All that the control shader reads of the vertex shader.
    pub read: Handover,
    /// Those of them that go through LDS. The others stay in registers.
    pub inputs: Handover,
    /// Whether each invocation that needs a level knows it without asking the others.
    pub keeps_levels_in_registers: bool,
    /// The control shader's outputs in LDS: those that it reads, and the levels if need be.
    pub kept: Handover,
    /// Its outputs in the off-chip ring.
    pub passed: Handover,
}

fn level_components(outer: &'static [u8], inner: &'static [u8]) -> impl Iterator<Item = Io> {
    let level = |semantic| move |&component| Io { semantic, component, ..Io::default() };
    let outer = outer.iter().map(level(Semantic::TessLevelOuter));
    outer.chain(inner.iter().map(level(Semantic::TessLevelInner)))
}

pub fn all_levels() -> impl Iterator<Item = Io> {
    level_components(&[0, 1, 2, 3], &[0, 1])
}

pub fn is_tessellation_level(io: Io) -> bool {
    matches!(io.semantic, Semantic::TessLevelOuter | Semantic::TessLevelInner)
}

fn is_invocation(function: &Function, value: Value) -> bool {
    function[value].op == Op::LoadSystemValue
        && SystemValue::from(function[value].imm).kind == SystemValueKind::InvocationId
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

    /// The levels in the order that the tessellator reads them.
    pub fn levels(&self) -> impl Iterator<Item = Io> + use<> {
        match self.domain {
            Domain::Isolines => level_components(&[1, 0], &[]),
            Domain::Triangles => level_components(&[0, 1, 2], &[0]),
            Domain::Quads => level_components(&[0, 1, 2, 3], &[0, 1]),
        }
    }

    /// Whether a control shader's `load` of an input finds it in a register.
    pub fn is_forwarded(&self, function: &Function, load: &Inst) -> bool {
        self.shares_lanes && Io::from(load.imm).reach == 0 && is_invocation(function, load.args[0])
    }

    /// `None` if `shaders` have no part in tessellation.
    pub(super) fn plan(
        gpu: Gpu,
        state: &PipelineState,
        shaders: &[Shader],
        is_part: bool,
    ) -> Result<Option<Self>> {
        let [vertex, control, evaluation] =
            [Stage::Vertex, Stage::TessellationControl, Stage::TessellationEvaluation]
                .map(|stage| shaders.iter().copied().find(|shader| shader.1.stage == stage));
        let layout = state.tessellation_layout;
        let is_local = layout.is_some() && vertex.is_some() && shaders.len() == 1;
        if control.is_none() && evaluation.is_none() && !is_local {
            return Ok(None);
        }
        let is_merged = gpu.has(Feature::MergedStages);
        let is_second_half = is_part && is_merged && control.is_some();
        if is_merged && vertex.is_some() != control.is_some() && !is_second_half {
            return Err(ErrorKind::MissingHardware.because(format!(
                "{gpu} runs a tessellation control shader and its vertex shader as one, so they are compiled together or as parts"
            )));
        }
        let mut patches = Self::declared(state, control, evaluation)?;
        patches.shares_lanes = is_merged && patches.input_points == patches.output_points;
        // With a layout, the stages on the tessellator's other side may be any.
        patches.id_is_read = layout.is_some() || reads_patch_id(shaders);
        let mut widest = patches;
        if let Some((function, _)) = control {
            patches.follow_control_shader(function)?;
        }
        if let Some((function, _)) = evaluation {
            accesses(function, Op::LoadStageInput)?
                .for_each(|load| patches.passed.add(load.imm.into()));
        }
        match layout {
            Some(layout) => {
                widest.reserve(layout)?;
                patches.fit_into(&widest, control)?;
                if vertex.is_none() && !is_second_half || control.is_none() {
                    (patches.read, patches.inputs) = (widest.inputs, widest.inputs);
                }
                // The vertex shader's registers give the size of LDS for both.
                if is_local {
                    patches.kept = widest.kept;
                }
            }
            None => {
                control
                    .iter()
                    .for_each(|(function, _)| patches.passed.cover(&stored_arrays(function)));
                widest = patches;
            }
        }
        let lds_bytes = patches.lds_bytes();
        if lds_bytes > gpu.max_lds_bytes() {
            let message = format!("a patch takes {lds_bytes} bytes of LDS, more than {gpu} has");
            return Err(ErrorKind::MissingHardware.because(message));
        }
        patches.count = widest.fitting_count(gpu);
        Ok(Some(patches))
    }

    /// The least room that serves this `control` shader and its neighbours when compiled apart.
    pub(crate) fn layout(&self, control: &Function) -> Result<TessellationLayout> {
        let mut outputs = self.passed;
        for op in [Op::StoreStageOutput, Op::LoadStageOutput] {
            accesses(control, op)?.for_each(|access| outputs.add(access.imm.into()));
        }
        let mut layout = TessellationLayout::default();
        layout.input_locations = self.read.locations(false);
        layout.output_locations = outputs.locations(false);
        layout.patch_locations = outputs.locations(true);
        layout.distances = self.read.has_distances() || outputs.has_distances();
        layout.output_points = self.output_points;
        layout.factors = Some(TessellationDomain::from_ir(self.domain));
        Ok(layout)
    }

    /// One patch that holds nothing.
    fn declared(
        state: &PipelineState,
        control: Option<Shader>,
        evaluation: Option<Shader>,
    ) -> Result<Self> {
        let [first, second] = [control, evaluation]
            .map(|shader| shader.map_or(Tessellation::default(), |shader| shader.1.tessellation));
        let layout = state.tessellation_layout;
        let factors = layout.and_then(|layout| layout.factors).map(|domain| domain.to_ir());
        let modes = first.with(second);
        let domain = modes.domain.or(factors);
        let Some(domain) = domain.or(evaluation.is_none().then_some(Domain::Quads)) else {
            return Err(ErrorKind::InvalidShader.because("no tessellation shader names a domain"));
        };
        let declared = control.iter().chain(&evaluation).map(|it| it.1.primitives.output_vertices);
        let output_points = declared.chain(layout.map(|it| it.output_points)).find(|&n| n != 0);
        let (input_points, output_points) =
            (state.patch_control_points.unwrap_or(3), output_points.unwrap_or(0));
        for points in [input_points, output_points] {
            if !(1..=MAX_PATCH_POINTS).contains(&points) {
                let message = format!("a patch has 1 to {MAX_PATCH_POINTS} vertices, not {points}");
                return Err(ErrorKind::InvalidState.because(message));
            }
        }
        if layout.is_some_and(|layout| layout.output_points != output_points)
            || factors.is_some_and(|factors| factors != domain)
        {
            return Err(ErrorKind::InvalidState.because(format!(
                "the shaders declare patches of {output_points} vertices in the domain {domain:?}, unlike the tessellation layout"
            )));
        }
        let nothing = Handover::default();
        Ok(Self {
            domain,
            modes: Tessellation { domain: Some(domain), ..modes },
            writes_factors: layout.is_none() || factors.is_some(),
            input_points,
            output_points,
            count: 1,
            id_is_read: false,
            shares_lanes: false,
            keeps_levels_in_registers: false,
            read: nothing,
            inputs: nothing,
            kept: nothing,
            passed: nothing,
        })
    }

    fn follow_control_shader(&mut self, function: &Function) -> Result<()> {
        for load in accesses(function, Op::LoadStageInput)? {
            self.read.add(load.imm.into());
            if !self.is_forwarded(function, &load) {
                self.inputs.add(load.imm.into());
            }
        }
        self.keeps_levels_in_registers = levels_need_no_sharing(function);
        let read_back = accesses(function, Op::LoadStageOutput)?.map(|load| Io::from(load.imm));
        for io in read_back.chain(self.levels().filter(|_| self.writes_factors).collect::<Vec<_>>())
        {
            if !(self.keeps_levels_in_registers && is_tessellation_level(io)) {
                self.kept.add(io);
            }
        }
        self.kept.cover(&stored_arrays(function));
        // This checks their locations.
        accesses(function, Op::StoreStageOutput).map(drop)
    }

    /// Takes all the room that `layout` gives.
    fn reserve(&mut self, layout: TessellationLayout) -> Result<()> {
        let TessellationLayout { input_locations, output_locations, patch_locations, .. } = layout;
        if input_locations.max(output_locations).max(patch_locations) > MAX_LOCATIONS {
            let message = format!("a tessellation layout has at most {MAX_LOCATIONS} locations");
            return Err(ErrorKind::Limit.because(message));
        }
        self.inputs = Handover::of_vertex(input_locations, layout.distances);
        self.passed = Handover::of_vertex(output_locations, layout.distances);
        located(patch_locations, true).chain(all_levels()).for_each(|io| self.passed.add(io));
        self.kept = self.passed;
        Ok(())
    }

    /// Lays the ring out as `reserved` does, which must have room for all that is used.
    fn fit_into(&mut self, reserved: &Self, control: Option<Shader>) -> Result<()> {
        let stores = control.map(|(function, _)| accesses(function, Op::StoreStageOutput));
        stores
            .transpose()?
            .into_iter()
            .flatten()
            .for_each(|store| self.passed.add(store.imm.into()));
        let parts = [
            ("inputs of the control shader", &self.read, &reserved.inputs),
            ("outputs of the control shader", &self.kept, &reserved.passed),
            ("outputs of the control shader", &self.passed, &reserved.passed),
        ];
        if let Some((what, ..)) = parts.iter().find(|(_, used, room)| !room.contains(used)) {
            let message = format!("the tessellation layout has too little room for the {what}");
            return Err(ErrorKind::InvalidState.because(message));
        }
        self.passed = reserved.passed;
        Ok(())
    }

    /// How many patches like this one a workgroup should have.
    fn fitting_count(&self, gpu: Gpu) -> u32 {
        if self.id_is_read && gpu.has_quirk(Quirk::PatchIdIgnoresInstanceBreak) {
            return 1;
        }
        let ring_slots = self.output_points * self.passed.vertex_dwords().div_ceil(4)
            + self.passed.patch_dwords().div_ceil(4);
        let is_one_wave = gpu.has_quirk(Quirk::HullGroupIsOneWave);
        let lanes = if is_one_wave { WAVE_LANES } else { MAX_HULL_INVOCATIONS };
        let points = self.invocations();
        let count = (lanes / points)
            .min(PATCH_RING_BLOCK_BYTES / (16 * ring_slots).max(1))
            // Two workgroups are to fit a compute unit.
            .min(gpu.max_lds_bytes() / 2 / self.lds_bytes().max(1))
            .clamp(1, MAX_PATCHES);
        // A last wave that is a quarter empty or more is not worth its place.
        let (waves, rest) = (count * points / WAVE_LANES, count * points % WAVE_LANES);
        if waves > 0 && 4 * rest <= 3 * WAVE_LANES { waves * WAVE_LANES / points } else { count }
    }
}

fn reads_patch_id(shaders: &[Shader]) -> bool {
    let has = |stage| shaders.iter().any(|shader| shader.1.stage == stage);
    // A geometry shader gives the fragment shader an ID of its own.
    let reaches_pixels = !has(Stage::Geometry);
    let loads_it = |inst: &Inst| match inst.op {
        Op::LoadSystemValue => SystemValue::from(inst.imm).kind == SystemValueKind::PrimitiveId,
        Op::LoadInput => reaches_pixels && Io::from(inst.imm).semantic == Semantic::PrimitiveId,
        _ => false,
    };
    reaches_pixels && !has(Stage::Fragment)
        || shaders.iter().any(|(function, _)| function.insts.iter().any(loads_it))
}

/// The arrays among a control shader's outputs that it indexes at run time.
fn stored_arrays(function: &Function) -> Vec<Io> {
    let stores = function.insts.iter().filter(|inst| inst.op == Op::StoreStageOutput);
    stores.map(|inst| Io::from(inst.imm)).filter(|io| io.reach != 0).collect()
}

/// Whether every store of a level is outside loops, and either outside all control flow or within
/// `if (invocation == 0)`; and whether only the first invocation reads what it alone stores.
fn levels_need_no_sharing(function: &Function) -> bool {
    let is_first = |condition: Value| {
        let Inst { op, imm, args: [id, constant, _], .. } = function[condition];
        op == Op::ICmp
            && Compare::from(imm).outcomes() == Compare::EQ.outcomes()
            && function.constant(constant) == Some(0)
            && is_invocation(function, id)
    };
    // Where the outermost construct, such an `if` and the outermost loop end.
    let (mut nested, mut guarded, mut looping) = (Value(0), Value(0), Value(0));
    let (mut first_stores, mut others_load) = (false, false);
    for (at, inst) in function.values().zip(&function.insts) {
        if matches!(inst.op, Op::If | Op::Block | Op::Loop) {
            nested = nested.max(function.end_of(at));
        }
        match inst.op {
            Op::If if is_first(inst.args[0]) => guarded = guarded.max(function.else_of(at)),
            Op::Loop => looping = looping.max(function.end_of(at)),
            Op::StoreStageOutput if is_tessellation_level(inst.imm.into()) => {
                if at < looping || (at < nested && at >= guarded) {
                    return false;
                }
                first_stores |= at < guarded;
            }
            Op::LoadStageOutput if is_tessellation_level(inst.imm.into()) => {
                others_load |= at >= guarded
            }
            _ => {}
        }
    }
    !(first_stores && others_load)
}
