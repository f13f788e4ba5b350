//! Decides which values pass through the rasteriser, and where.
//!
//! With both stages at hand, an output that is unread, constant or equal to another is not
//! exported, and the rest are packed four to a slot whatever their locations. A stage that is alone
//! keeps each location whole, and drops one only for an equal location or for a default value of
//! the pixel inputs. Exempt locations are left as they are. Every value passes as 32 bits.

mod flat;
mod uniforms;

pub use uniforms::carry_uniforms;

use smallvec::SmallVec;
use wavec_abi::{ConstantOutput, PipelineState, TessellationLayout, Varying, VaryingName};
use wavec_ir::{Function, Interpolation, Io, NumberKind, Op, Semantic, Stage, Type, Value};
use wavec_isa::registers::PIXEL_INPUT_COUNT;
use wavec_isa::{Feature, Gpu, Quirk, WaveSize};

use crate::chain::Chain;
use crate::emitted::Emitted;
use crate::shader::Shader;
use crate::{ErrorKind, HardwareStage, Result, Surroundings, merges_with_previous};
use flat::FlatSearch;

const LOCATIONS: usize = 32;
/// Locations, two each for clip and cull distances, viewport, point coordinate and primitive ID.
const KEYS: usize = 4 * (LOCATIONS + 7);
const CLIP: usize = 4 * LOCATIONS;
const CULL: usize = CLIP + 8;
const VIEWPORT: usize = CULL + 8;
const POINT_COORD: usize = VIEWPORT + 4;
const PRIMITIVE_ID: usize = POINT_COORD + 4;
/// What each value of `SPI_PS_INPUT_CNTL.DEFAULT_VAL` stands for.
const DEFAULTS: [[f32; 4]; 4] = [[0.0; 4], [0.0, 0.0, 0.0, 1.0], [1.0, 1.0, 1.0, 0.0], [1.0; 4]];

/// How the hardware fills a pixel input. Slots come in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SlotKind {
    Interpolated,
    Flat,
    PerVertex,
    PointCoord,
    PrimitiveId,
    /// Of a mesh shader's primitives.
    PerPrimitive,
}

impl SlotKind {
    /// Whether barycentrics weigh it.
    pub fn varies(self) -> bool {
        matches!(self, Self::Interpolated | Self::PointCoord)
    }
}

/// Where the fragment shader gets an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Constant(u32),
    Channel { slot: u8, channel: u8 },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Output {
    #[default]
    Unwritten,
    Constant(u32),
    Computed(Value, Type),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub kind: SlotKind,
    /// The key of the output in each channel.
    pub keys: [Option<u8>; 4],
}

/// The slots of one pipeline.
pub struct Linkage {
    pub(crate) chain: Chain,
    /// For a stage that is compiled as a part.
    pub(crate) surroundings: Option<Surroundings>,
    /// How many of [`DEFAULTS`] may stand in for an output.
    usable_defaults: usize,
    pub(crate) hull_is_wave32: bool,
    /// Whether to use the legacy stages where the GPU has both those and NGG.
    pub avoids_ngg: bool,
    /// Whether an NGG vertex or evaluation shader is to cull triangles, where it can.
    pub culls: bool,
    exempt_locations: u32,
    /// For each location of a stage that is alone, the default value that stands in for it.
    defaults: [Option<u8>; LOCATIONS],
    /// The outputs of each vertex that a geometry shader emits.
    pub(crate) emitted: Emitted,
    /// Whether the primitive ID is an output like any other, rather than the hardware's.
    id_is_output: bool,
    has_outputs: bool,
    has_inputs: bool,
    outputs: [Output; KEYS],
    sources: [Source; KEYS],
    exported: [bool; KEYS],
    /// The outputs that are equal at all corners of a primitive.
    flat: [bool; KEYS],
    /// The outputs that a mesh shader gives its primitives.
    per_primitive: [bool; KEYS],
    pub(crate) slots: SmallVec<[Slot; PIXEL_INPUT_COUNT as usize]>,
}

impl Default for Linkage {
    fn default() -> Self {
        Self {
            chain: Chain::default(),
            surroundings: None,
            usable_defaults: DEFAULTS.len(),
            hull_is_wave32: false,
            avoids_ngg: false,
            culls: false,
            exempt_locations: 0,
            defaults: [None; LOCATIONS],
            emitted: Emitted::default(),
            id_is_output: false,
            has_outputs: false,
            has_inputs: false,
            outputs: [Output::Unwritten; KEYS],
            sources: [Source::Constant(0); KEYS],
            exported: [false; KEYS],
            flat: [false; KEYS],
            per_primitive: [false; KEYS],
            slots: SmallVec::new(),
        }
    }
}

/// The number of a component that can pass through the rasteriser.
pub(crate) fn key_of(io: Io) -> Option<usize> {
    let (first, components) = match io.semantic {
        Semantic::Location if usize::from(io.location) < LOCATIONS => {
            (4 * usize::from(io.location), 4)
        }
        Semantic::ClipDistance => (CLIP, 8),
        Semantic::CullDistance => (CULL, 8),
        Semantic::ViewportIndex => (VIEWPORT, 1),
        Semantic::PointCoord => (POINT_COORD, 2),
        Semantic::PrimitiveId => (PRIMITIVE_ID, 1),
        _ => return None,
    };
    (io.component < components).then_some(first + usize::from(io.component))
}

/// The name and the component that a key stands for.
fn name_of(key: usize) -> (VaryingName, u32) {
    let (name, first) = match key {
        ..CLIP => (VaryingName::Location(key as u32 / 4), key & !3),
        CLIP..CULL => (VaryingName::ClipDistance, CLIP),
        CULL..VIEWPORT => (VaryingName::CullDistance, CULL),
        VIEWPORT..POINT_COORD => (VaryingName::ViewportIndex, VIEWPORT),
        POINT_COORD..PRIMITIVE_ID => (VaryingName::PointCoord, POINT_COORD),
        _ => (VaryingName::PrimitiveId, PRIMITIVE_ID),
    };
    (name, (key - first) as u32)
}

pub(crate) fn check_location(io: Io) -> Result<()> {
    if io.semantic == Semantic::Location && key_of(io).is_none() {
        let message = format!("location {} is past the hardware's {LOCATIONS}", io.location);
        return Err(ErrorKind::MissingHardware.because(message));
    }
    Ok(())
}

pub(crate) fn slot_kind(io: Io) -> SlotKind {
    match (io.semantic, io.interpolation) {
        (Semantic::PointCoord, _) => SlotKind::PointCoord,
        (Semantic::PrimitiveId, _) => SlotKind::PrimitiveId,
        _ if io.per_primitive => SlotKind::PerPrimitive,
        (_, Interpolation::PerVertex) => SlotKind::PerVertex,
        (Semantic::ViewportIndex, _) | (_, Interpolation::Flat) => SlotKind::Flat,
        _ if io.kind != NumberKind::Float => SlotKind::Flat,
        _ => SlotKind::Interpolated,
    }
}

impl Linkage {
    /// Starts the linkage of `shaders`, which are in order. They are lowered last to first, and must
    /// not change until then. `hull_wave_size` is that of the control shader, if there is one.
    /// With `surroundings`, the only shader is a part.
    pub fn new(
        gpu: Gpu,
        state: &PipelineState,
        shaders: &[Shader],
        hull_wave_size: WaveSize,
        surroundings: Option<Surroundings>,
    ) -> Result<Self> {
        let chain = Chain::plan(gpu, state, shaders, surroundings)?;
        let mut linkage =
            Self { chain, hull_is_wave32: hull_wave_size == WaveSize::Wave32, ..Self::default() };
        (linkage.exempt_locations, linkage.surroundings) = (state.exempt_locations, surroundings);
        if surroundings.is_some() {
            linkage.hull_is_wave32 &= shaders[0].1.stage == Stage::TessellationControl;
            // An input that is read per vertex gets a default value only in its first vertex.
            linkage.usable_defaults = 1;
        }
        if let Some((function, interface)) =
            shaders.iter().rfind(|shader| shader.1.stage < Stage::Fragment)
        {
            linkage.offer_outputs(function, interface.stage);
            if shaders.last().is_some_and(|shader| shader.1.stage == Stage::Fragment) {
                linkage.find_flat_outputs(function, state);
            }
        }
        Ok(linkage)
    }

    /// Notes what the last stage before the rasteriser writes.
    fn offer_outputs(&mut self, function: &Function, stage: Stage) {
        (self.has_outputs, self.id_is_output) =
            (true, !matches!(stage, Stage::Vertex | Stage::Mesh));
        // A value that equals no other.
        let unique = |key: usize| Output::Computed(Value(u32::MAX - key as u32), Type::B32);
        if stage == Stage::TessellationEvaluation {
            self.outputs[PRIMITIVE_ID] = unique(PRIMITIVE_ID);
        }
        let stores = function.insts.iter().filter(|inst| inst.op == Op::StoreStageOutput);
        for io in stores.flat_map(|inst| crate::shader::targets(inst.imm.into())) {
            if let Some(key) = key_of(io) {
                (self.outputs[key], self.per_primitive[key]) = (unique(key), io.per_primitive);
            }
        }
        for inst in function.insts.iter().filter(|inst| inst.op == Op::StoreOutput) {
            let (io, data) = (Io::from(inst.imm), &function[inst.args[0]]);
            let Some(key) = key_of(io).filter(|_| io.stream == 0 && data.op != Op::Undef) else {
                continue;
            };
            let output = match data.op {
                Op::Const if data.ty == Type::B32 => Output::Constant(data.imm as u32),
                // Each of its vertices may have other outputs equal.
                _ if stage == Stage::Geometry => unique(key),
                _ => Output::Computed(inst.args[0], data.ty),
            };
            let agrees = [Output::Unwritten, output].contains(&self.outputs[key]);
            self.outputs[key] = if agrees { output } else { unique(key) };
        }
    }

    fn find_flat_outputs(&mut self, function: &Function, state: &PipelineState) {
        let mut search = FlatSearch::new(function, state);
        for key in 0..CLIP {
            if let Output::Computed(value, _) = self.outputs[key]
                && value < function.end()
            {
                self.flat[key] = !self.is_exempt(key) && search.is_flat(value);
            }
        }
    }

    pub(crate) fn is_flat(&self, io: Io) -> bool {
        key_of(io).is_some_and(|key| self.flat[key])
    }

    /// Gives a source to each of the fragment shader's `inputs`.
    pub(crate) fn place_inputs(&mut self, inputs: &[Io]) -> Result<()> {
        self.has_inputs = true;
        let mut kinds = [None; KEYS];
        for &io in inputs {
            check_location(io)?;
            if let Some(key) = key_of(io) {
                kinds[key] = Some(if key == PRIMITIVE_ID && self.id_is_output {
                    SlotKind::Flat
                } else if key == VIEWPORT && self.surroundings.is_some() {
                    // Like the ID, it may come with vertices or with primitives.
                    SlotKind::PrimitiveId
                } else if key != PRIMITIVE_ID && self.per_primitive[key] {
                    SlotKind::PerPrimitive
                } else {
                    slot_kind(io)
                });
            }
        }
        let mut read: SmallVec<[(u8, u8, SlotKind); 64]> = (0..KEYS)
            .filter_map(|key| kinds[key].map(|kind| (kind as u8, key as u8, kind)))
            .collect();
        // Exempt inputs end their kind, so that nothing is packed into their slots.
        read.sort_unstable_by_key(|&(order, key, _)| (order, self.is_exempt(key.into()), key));
        for (_, key, kind) in read {
            let key = usize::from(key);
            let is_linked = self.has_outputs
                && !self.is_exempt(key)
                && !matches!(kind, SlotKind::PointCoord | SlotKind::PrimitiveId);
            self.sources[key] =
                if is_linked { self.pack(key, kind) } else { self.keep_location(key, kind) };
        }
        self.check_slot_count()
    }

    fn is_exempt(&self, key: usize) -> bool {
        key < CLIP && self.exempt_locations >> (key / 4) & 1 != 0
    }

    /// Without a fragment shader, gives a source to each output.
    pub(crate) fn place_outputs(&mut self, stage: Stage) -> Result<()> {
        if std::mem::replace(&mut self.has_inputs, true) {
            return Ok(());
        }
        for kind in [SlotKind::Interpolated, SlotKind::PerPrimitive] {
            for key in 0..KEYS {
                let is_of_kind = self.per_primitive[key] == (kind == SlotKind::PerPrimitive);
                // A fragment shader seldom reads a built-in, and joining tells if it does.
                let gives_way = key >= CLIP && !self.has_room() && !self.continues(key, kind);
                if self.outputs[key] != Output::Unwritten && is_of_kind && !gives_way {
                    let spared = self.stand_in(key);
                    self.sources[key] = spared.unwrap_or_else(|| self.keep_location(key, kind));
                }
            }
        }
        if stage == Stage::Vertex && self.surroundings.is_some() && self.has_room() {
            self.sources[PRIMITIVE_ID] = self.keep_location(PRIMITIVE_ID, SlotKind::PrimitiveId);
        }
        self.check_slot_count()
    }

    /// What gives an output without its export: a default value or an earlier location, either of
    /// which equals all that is written to its location.
    fn stand_in(&mut self, key: usize) -> Option<Source> {
        if key >= CLIP || self.is_exempt(key) {
            return None;
        }
        let (location, channel) = (key / 4, key % 4);
        let locations = self.outputs.as_chunks::<4>().0;
        let gives_all = |other: [Output; 4]| {
            let mut pairs = locations[location].into_iter().zip(other);
            pairs.all(|(own, other)| own == Output::Unwritten || own == other)
        };
        let constants = |values: [f32; 4]| values.map(|value| Output::Constant(value.to_bits()));
        if let Some(number) =
            DEFAULTS.into_iter().take(self.usable_defaults).map(constants).position(gives_all)
        {
            self.defaults[location] = Some(number as u8);
            return Some(Source::Constant(DEFAULTS[number][channel].to_bits()));
        }
        let is_shared = |key: usize| self.exported[key] && !self.is_exempt(key);
        let mut earlier = (channel..4 * location).step_by(4);
        let twin = earlier.find(|&other| is_shared(other) && gives_all(locations[other / 4]))?;
        Some(self.sources[twin])
    }

    fn has_room(&self) -> bool {
        self.slots.len() < PIXEL_INPUT_COUNT as usize
    }

    fn check_slot_count(&self) -> Result<()> {
        if self.slots.len() > PIXEL_INPUT_COUNT as usize {
            let message = format!("varyings take {} slots, of the hardware's 32", self.slots.len());
            return Err(ErrorKind::MissingHardware.because(message));
        }
        Ok(())
    }

    fn pack(&mut self, key: usize, kind: SlotKind) -> Source {
        let output = self.outputs[key];
        match output {
            Output::Unwritten => return Source::Constant(0),
            Output::Constant(bits) => return Source::Constant(bits),
            Output::Computed(..) => {}
        }
        for (slot, Slot { keys, .. }) in self.slots.iter().enumerate().filter(|s| s.1.kind == kind)
        {
            let is_same =
                |other: &Option<u8>| other.is_some_and(|k| self.outputs[usize::from(k)] == output);
            if let Some(channel) = keys.iter().position(is_same) {
                return Source::Channel { slot: slot as u8, channel: channel as u8 };
            }
        }
        let last = self.slots.last().filter(|slot| slot.kind == kind);
        let free = last.and_then(|slot| slot.keys.iter().position(Option::is_none));
        self.fill(key, kind, free.is_none(), free.unwrap_or(0))
    }

    /// Whether the last slot is that of the key's location.
    fn continues(&self, key: usize, kind: SlotKind) -> bool {
        self.slots.last().is_some_and(|slot| {
            slot.kind == kind && slot.keys.iter().flatten().any(|&k| usize::from(k) / 4 == key / 4)
        })
    }

    fn keep_location(&mut self, key: usize, kind: SlotKind) -> Source {
        self.fill(key, kind, !self.continues(key, kind), key % 4)
    }

    fn fill(&mut self, key: usize, kind: SlotKind, opens_slot: bool, channel: usize) -> Source {
        if opens_slot {
            self.slots.push(Slot { kind, keys: [None; 4] });
        }
        let slot = self.slots.len() - 1;
        self.slots[slot].keys[channel] = Some(key as u8);
        self.exported[key] = true;
        Source::Channel { slot: slot as u8, channel: channel as u8 }
    }

    pub(crate) fn source(&self, io: Io) -> Source {
        key_of(io).map_or(Source::Constant(0), |key| self.sources[key])
    }

    pub(crate) fn is_exported(&self, io: Io) -> bool {
        key_of(io).is_some_and(|key| self.exported[key])
    }

    /// The slots that each vertex exports. They come first, and keep their numbers as parameters.
    pub(crate) fn vertex_slots(&self) -> &[Slot] {
        let count =
            self.slots.partition_point(|slot| (slot.kind as u8) < SlotKind::PointCoord as u8);
        &self.slots[..count]
    }

    /// The numbers of the slots that each primitive exports, which come last.
    pub(crate) fn primitive_slots(&self) -> std::ops::Range<usize> {
        self.slots.partition_point(|slot| (slot.kind as u8) < SlotKind::PrimitiveId as u8)
            ..self.slots.len()
    }

    /// The one whose last shader is of `stage`.
    pub(crate) fn hardware_stage(&self, stage: Stage, gpu: Gpu) -> HardwareStage {
        let suits_ngg = self.allows_ngg(gpu);
        match (stage, self.chain.receiver(stage)) {
            (Stage::Compute | Stage::Task, _) => HardwareStage::Compute,
            (Stage::Mesh, _) => HardwareStage::Ngg,
            (Stage::Fragment, _) => HardwareStage::Pixel,
            (Stage::TessellationControl, _) => HardwareStage::Hull,
            (_, Some((next, _))) if merges_with_previous(next, gpu) => {
                self.hardware_stage(next, gpu)
            }
            (_, Some((Stage::TessellationControl, _))) => HardwareStage::Local,
            (_, Some(_)) => HardwareStage::Export,
            _ if suits_ngg => HardwareStage::Ngg,
            (Stage::Geometry, _) => HardwareStage::Geometry,
            _ => HardwareStage::Vertex,
        }
    }

    pub(crate) fn allows_ngg(&self, gpu: Gpu) -> bool {
        let prefers_legacy =
            self.avoids_ngg || self.chain.prefers_legacy || gpu.has_quirk(Quirk::NggHangs);
        gpu.has(Feature::Ngg) && !(prefers_legacy && gpu.has(Feature::LegacyGeometry))
    }

    /// Whether a shader of `stage` runs in a hardware stage that has no wave32.
    pub fn needs_wave64(&self, gpu: Gpu, stage: Stage) -> bool {
        let last = self.chain.leaves_for.as_ref().map_or(stage, |&(next, _)| next);
        last == Stage::Geometry && !self.allows_ngg(gpu)
    }

    /// Of the primitives that reach the rasteriser.
    pub fn corners(&self, state: &PipelineState) -> u32 {
        self.chain.corners(state)
    }

    /// The least room that the tessellation stages need when they are compiled apart.
    pub fn tessellation_layout(&self, control: &Function) -> Result<Option<TessellationLayout>> {
        self.chain.patches.map(|patches| patches.layout(control)).transpose()
    }

    /// The number of pixel inputs.
    pub(crate) fn slot_count(&self) -> u32 {
        self.slots.len() as u32
    }

    /// Whether the hardware's own primitive ID must be exported.
    pub(crate) fn has_primitive_id(&self) -> bool {
        self.exported[PRIMITIVE_ID] && !self.id_is_output
    }

    /// The primitive's parameters, its ID first, follow the vertices' parameters, of which the ring has at least one.
    pub(crate) fn primitive_id_parameter(&self, gpu: Gpu) -> u32 {
        (self.vertex_slots().len() as u32).max(gpu.has(Feature::AttributeRing).into())
    }

    /// Where each value lies among the pixel inputs, or else among the parameter exports.
    pub fn varyings(&self, gpu: Gpu, of_pixel_inputs: bool) -> Vec<Varying> {
        let mut varyings = Vec::with_capacity(4 * self.slots.len());
        for (key, &source) in self.sources.iter().enumerate() {
            let Source::Channel { slot, channel } = source else { continue };
            let mut slot = u32::from(slot);
            let (name, component) = name_of(key);
            if name == VaryingName::PointCoord && !of_pixel_inputs {
                continue;
            }
            let first_of_primitive = self.primitive_slots().start as u32;
            if slot >= first_of_primitive && !of_pixel_inputs {
                slot = slot - first_of_primitive + self.primitive_id_parameter(gpu);
            }
            varyings.push(Varying::new(name, component, slot, channel.into()));
        }
        varyings
    }

    /// The outputs that are constant, and are not exported.
    pub fn constant_outputs(&self) -> Vec<ConstantOutput> {
        let constant = |key: usize| {
            let (Output::Constant(bits), Source::Constant(_)) =
                (self.outputs[key], self.sources[key])
            else {
                return None;
            };
            let ((name, component), default) = (name_of(key), self.defaults[key / 4]);
            Some(ConstantOutput::new(name, component, bits, default.map(u32::from)))
        };
        (0..CLIP).filter_map(constant).collect()
    }
}
