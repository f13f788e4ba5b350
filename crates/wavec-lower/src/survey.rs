//! What the live part of a function asks for. Arguments, fetches and slots are planned from it.

use wavec_ir::analysis::Uses;
use wavec_ir::{
    Access, Flags, Function, Heap, Interface, Interpolation, Io, Op, Sampling, Semantic,
    SystemValue, SystemValueKind, Type, Value,
};

use crate::link::slot_kind;

#[derive(Default)]
pub struct Survey {
    /// By value.
    readers: Vec<Readers>,
    /// The set and binding of each resource in use.
    pub bindings: Vec<(u32, u32)>,
    /// Each component that is read, at least once.
    pub inputs: Vec<Io>,
    /// For each local: whether it is read, and whether it is written.
    pub locals: Vec<(bool, bool)>,
    pub facts: Facts,
}

#[derive(Clone, Copy, Default)]
struct Readers {
    /// The dwords that are extracted, and the number of such uses.
    dwords: u16,
    extracts: u32,
    /// The uses that only lead to conversions to a half, which may round either way.
    narrowing: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Facts {
    system_values: u32,
    /// A bit for each axis whose workgroup count is read.
    pub workgroup_counts: u8,
    pub push_constant_words: u64,
    pub loads_push_constants: bool,
    /// For smooth and for linear inputs: whether one is interpolated away from the usual places.
    pub interpolates_elsewhere: [bool; 2],
    /// For the same two: whether the barycentrics of the pixel's centre are asked for.
    pub interpolates_at_center: [bool; 2],
    pub reads_depth: bool,
    /// Whether it names something that makes it run for each sample, in dead code too.
    pub per_sample: bool,
    pub discards: bool,
    pub reads_framebuffer_height: bool,
    pub writes_memory: bool,
    /// By [`Heap`].
    pub heaps: [bool; 2],
}

impl Facts {
    pub fn reads(&self, kind: SystemValueKind) -> bool {
        self.system_values >> kind as u32 & 1 != 0
    }
}

impl Survey {
    pub fn compute(&mut self, function: &Function, interface: &Interface, uses: &Uses) {
        self.readers.clear();
        self.readers.resize(function.insts.len(), Readers::default());
        self.bindings.clear();
        self.inputs.clear();
        self.locals.clear();
        self.locals.resize(function.locals.len(), (false, false));
        let per_sample = interface.runs_per_sample
            || interface.inputs.iter().any(|io| io.sampling == Sampling::Sample);
        let reads_framebuffer_height = interface.mirrored_origin;
        self.facts = Facts { per_sample, reads_framebuffer_height, ..Facts::default() };
        // Backwards, so that a load's extracts are known when the load is met.
        for at in function.values().rev().filter(|&at| uses.is_live(at)) {
            let inst = &function[at];
            match inst.op {
                Op::Extract => {
                    let narrows = self.is_only_narrowed(uses, at);
                    let readers = &mut self.readers[inst.args[0].index()];
                    readers.dwords |= 1 << inst.imm;
                    readers.extracts += 1;
                    readers.narrowing += u32::from(narrows);
                }
                Op::FToF if inst.ty == Type::B16 && !inst.flags.contains(Flags::EXACT) => {
                    self.readers[inst.args[0].index()].narrowing += 1;
                }
                Op::BufferDescriptor | Op::ImageDescriptor | Op::SamplerDescriptor => {
                    let resource = &interface.resources[inst.imm as usize];
                    let binding = (resource.set, resource.binding);
                    if self.bindings.last() != Some(&binding) {
                        match Heap::of_set(resource.set) {
                            Some(heap) => self.facts.heaps[heap as usize] = true,
                            None => self.bindings.push(binding),
                        }
                    }
                }
                Op::LoadPushConstant => match self.push_constant_words(function, uses, at) {
                    Some(words) => self.facts.push_constant_words |= words,
                    None => self.facts.loads_push_constants = true,
                },
                Op::LoadSystemValue => self.note_system_value(inst.imm.into()),
                Op::LoadInput => {
                    let io = Io::from(inst.imm);
                    self.inputs.push(io);
                    let linear = io.interpolation == Interpolation::NoPerspective;
                    self.facts.interpolates_at_center[usize::from(linear)] |=
                        io.sampling == Sampling::Center && slot_kind(io).varies();
                }
                Op::InterpolateAtOffset | Op::InterpolateAtSample => {
                    let io = Io::from(inst.imm);
                    self.inputs.extend((io.semantic != Semantic::Barycentric).then_some(io));
                    let linear = io.interpolation == Interpolation::NoPerspective;
                    self.facts.interpolates_elsewhere[usize::from(linear)] = true;
                }
                Op::LoadLocal => self.locals[usize::from(Access::from(inst.imm).object)].0 = true,
                Op::StoreLocal => self.locals[usize::from(Access::from(inst.imm).object)].1 = true,
                Op::Demote | Op::Terminate | Op::Discard => self.facts.discards = true,
                Op::StoreBuffer | Op::AtomicBuffer | Op::StoreGlobal | Op::AtomicGlobal => {
                    self.facts.writes_memory = true;
                }
                Op::ImageWrite | Op::Interlock => self.facts.writes_memory = true,
                _ => {}
            }
        }
    }

    /// Adds what `other` needs of the user SGPRs, which the shaders of a merged wave share.
    pub fn share_user_data(&mut self, other: &Survey) {
        self.bindings.extend_from_slice(&other.bindings);
        self.facts.push_constant_words |= other.facts.push_constant_words;
        self.facts.loads_push_constants |= other.facts.loads_push_constants;
        self.facts.heaps = [0, 1].map(|heap| self.facts.heaps[heap] || other.facts.heaps[heap]);
    }

    fn note_system_value(&mut self, value: SystemValue) {
        self.facts.system_values |= 1 << value.kind as u32;
        let facts = &mut self.facts;
        let at_center = value.sampling == Sampling::Center;
        match value.kind {
            SystemValueKind::NumWorkgroups => facts.workgroup_counts |= 1 << value.component,
            SystemValueKind::ResourceHeap => facts.heaps[Heap::Resources as usize] = true,
            SystemValueKind::SamplerHeap => facts.heaps[Heap::Samplers as usize] = true,
            SystemValueKind::FragCoord => facts.reads_depth |= value.component == 2,
            SystemValueKind::Barycentric => facts.interpolates_at_center[0] |= at_center,
            SystemValueKind::BarycentricNoPerspective => {
                facts.interpolates_at_center[1] |= at_center
            }
            _ => {}
        }
        self.facts.per_sample |= value.sampling == Sampling::Sample
            || matches!(value.kind, SystemValueKind::SampleId | SystemValueKind::SamplePosition);
    }

    /// A bit for each dword of `value` that matters.
    pub fn used_dwords(&self, function: &Function, uses: &Uses, value: Value) -> u32 {
        match self.readers[value.index()] {
            Readers { dwords, extracts, .. } if extracts == uses.count(value) => dwords.into(),
            _ => (1 << function[value].ty.dword_count()) - 1,
        }
    }

    pub fn is_only_narrowed(&self, uses: &Uses, value: Value) -> bool {
        self.readers[value.index()].narrowing == uses.count(value)
    }

    /// The words that a push constant load needs, if they can be passed in SGPRs.
    pub fn push_constant_words(
        &self,
        function: &Function,
        uses: &Uses,
        load: Value,
    ) -> Option<u64> {
        let (start, bytes) =
            (fixed_offset(function, load)?, Access::from(function[load].imm).bytes);
        let is_aligned = start % u32::from(bytes).min(4) == 0;
        (is_aligned && start <= 256 - u32::from(bytes))
            .then(|| u64::from(self.used_dwords(function, uses, load)) << (start / 4))
    }
}

/// The whole offset of a push constant load, if it is a constant.
pub fn fixed_offset(function: &Function, load: Value) -> Option<u32> {
    let offset = function.constant(function[load].args[0])? as u32;
    Some(offset.wrapping_add_signed(Access::from(function[load].imm).offset))
}
