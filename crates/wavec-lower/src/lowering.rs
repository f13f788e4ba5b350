//! What all of lowering shares: the target, the shader, the driver and the registers.

use wavec_abi::{AbiBuilder, Handle, PipelineState, ShaderAbi};
use wavec_ir::analysis::Divergence;
use wavec_ir::{Builder, Flags, Function, Interface, Io, Type, Value};
use wavec_isa::registers::RegisterValues;
use wavec_isa::{Feature, Quirk, Target};

use crate::arguments::Arguments;
use crate::atomic::Atomics;
use crate::local::Locals;
use crate::recent_descriptors::RecentDescriptors;
use crate::signature::Exchange;
use crate::stage_values::StageValues;
use crate::survey::Survey;
use crate::{Assumptions, Linkage};

/// What the code depends on besides the model of the GPU.
#[derive(Clone, Copy, Default)]
pub struct Platform {
    /// The firmware has turned conformant truncation on.
    pub conformant_truncation: bool,
    /// The shader is an HSA kernel: the firmware dispatches it, and sizes bound all its accesses.
    pub is_hsa: bool,
    /// A quirk whose workaround is left out, for tests.
    pub ignored_quirk: Option<Quirk>,
}

pub(crate) struct Lowering<'a> {
    pub target: Target,
    pub interface: &'a Interface,
    pub state: &'a PipelineState,
    pub linkage: &'a mut Linkage,
    pub survey: &'a Survey,
    pub arguments: Arguments,
    pub registers: RegisterValues,
    pub locals: Locals,
    pub descriptors: RecentDescriptors,
    /// The outputs that have been stored, with their new values.
    pub outputs: &'a mut Vec<(Io, Value)>,
    pub values: StageValues,
    pub lds_bytes: u32,
    pub platform: Platform,
    pub assumptions: Assumptions,
    pub exchange: Exchange,
    pub abi: &'a mut dyn ShaderAbi,
    pub divergence: &'a mut Divergence,
    pub knows_divergence: bool,
}

impl<'a> Lowering<'a> {
    /// Forgets the first shader of a merged wave.
    pub fn turn_to(&mut self, interface: &'a Interface, survey: &'a Survey) {
        (self.interface, self.survey, self.knows_divergence) = (interface, survey, false);
        self.descriptors = RecentDescriptors::default();
        self.outputs.clear();
    }

    /// Of the primitives that reach the rasteriser. The code is then right for no others.
    pub fn assume_corners(&mut self) -> u32 {
        *self.assumptions.corners.insert(self.linkage.chain.corners(self.state))
    }

    pub fn atomics(&self) -> Atomics<'a> {
        Atomics { gpu: self.target.gpu, interface: self.interface }
    }

    /// Whether to work around `quirk`.
    pub fn has_quirk(&self, quirk: Quirk) -> bool {
        let (gpu, platform) = (self.target.gpu, self.platform);
        gpu.has_quirk(quirk)
            && platform.ignored_quirk != Some(quirk)
            && !(platform.conformant_truncation && gpu.conformant_truncation_ends(quirk))
    }

    /// The flags of a store that the tessellator or the command processor reads.
    pub fn front_end_flags(&self) -> Flags {
        let mut flags = Flags::COHERENT | Flags::NO_WRAP;
        flags.set(Flags::SYSTEM_SCOPE, self.has_quirk(Quirk::FrontEndBypassesCache));
        flags
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.target.gpu.has(feature)
    }

    /// Lets the driver emit something.
    pub fn ask<T>(
        &mut self,
        b: &mut Builder,
        question: impl FnOnce(&mut dyn ShaderAbi, &mut AbiBuilder<'_>) -> T,
    ) -> T {
        question(
            self.abi,
            &mut AbiBuilder::new(self.target.gpu, self.state, b, &mut self.arguments.user),
        )
    }

    /// Asks the driver for a value of type `ty`. A refusal surfaces when arguments are assigned.
    pub fn ask_for(
        &mut self,
        b: &mut Builder,
        ty: Type,
        question: impl FnOnce(
            &mut dyn ShaderAbi,
            &mut AbiBuilder<'_>,
        ) -> std::result::Result<Handle, String>,
    ) -> Value {
        self.ask(b, |abi, b| {
            let answer = question(abi, b);
            b.accept(answer, ty)
        })
    }

    /// Whether a value of the source may differ between lanes. Few shaders need the analysis.
    pub fn is_divergent(&mut self, source: &Function, value: Value) -> bool {
        if !source.loops_closed {
            return true;
        }
        if !std::mem::replace(&mut self.knows_divergence, true) {
            self.divergence.compute(source);
        }
        self.divergence.is_divergent(value)
    }
}
