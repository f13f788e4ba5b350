//! The stages of one pipeline: reading them, their order and their wave sizes.

use smallvec::SmallVec;
use wavec_front::spirv::{self, opengl::Placement};
use wavec_front::tgsi;
use wavec_ir::{self as ir, Builder};
use wavec_isa::{Gpu, Target, WaveSize};
use wavec_lower::{Linkage, Part};

use crate::compiler::Unit;
use crate::{Error, ErrorKind, Options, PipelineForm, PipelineState, Stage, StageInput};

/// The IR's stages, in the order of [`Stage::ALL`].
const IR_STAGES: [ir::Stage; 8] = {
    use ir::Stage::*;
    [Vertex, TessellationControl, TessellationEvaluation, Geometry, Task, Mesh, Fragment, Compute]
};

impl Unit {
    pub fn stage(&self) -> Stage {
        Stage::from_ir(self.interface.stage)
    }

    /// An error that this stage is to blame for.
    pub fn error(&self, kind: ErrorKind, message: impl Into<String>) -> Error {
        Error { input: Some(self.input), stage: Some(self.stage()), ..Error::new(kind, message) }
    }
}

/// A unit for each of `count` inputs.
pub(crate) fn reserve(units: &mut Vec<Unit>, count: usize) -> Result<&mut [Unit], Error> {
    if !(1..=Stage::ALL.len()).contains(&count) {
        let message = format!("{count} shaders do not form a pipeline");
        return Err(Error::new(ErrorKind::InvalidPipeline, message));
    }
    units.resize_with(count.max(units.len()), Unit::default);
    for (input, unit) in units.iter_mut().enumerate() {
        unit.input = input;
    }
    Ok(&mut units[..count])
}

pub(crate) fn read(
    reader: &mut spirv::Reader,
    builder: &mut Builder,
    words: &[u32],
    input: &StageInput<'_>,
    options: &Options,
    placement: Option<&Placement>,
    unit: &mut Unit,
) -> Result<(), Error> {
    with_request(input, options, placement, |request| {
        Ok(reader.read(words, request, builder, &mut unit.function, &mut unit.interface)?)
    })
}

pub(crate) fn read_tgsi(
    reader: &mut tgsi::Reader,
    builder: &mut Builder,
    text: &str,
    inputs: &[StageInput<'_>],
    state: &PipelineState,
    unit: &mut Unit,
) -> Result<(), Error> {
    let others = inputs[..unit.input].iter().chain(&inputs[unit.input + 1..]);
    let others: SmallVec<[_; 4]> = others.filter_map(|other| other.code.tgsi()).collect();
    let request = tgsi::Request {
        stage: inputs[unit.input].stage.map(|stage| IR_STAGES[stage as usize]),
        others: &others,
        shared_bytes: inputs[unit.input].shared_bytes,
        samples: state.samples,
        dual_source_blending: state.dual_source_blending == Some(true),
    };
    Ok(reader.read(text, &request, builder, &mut unit.function, &mut unit.interface)?)
}

pub(crate) fn with_request<T>(
    input: &StageInput<'_>,
    options: &Options,
    placement: Option<&Placement>,
    work: impl FnOnce(&spirv::Request<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let specialization: Vec<_> = input.specializations.iter().map(|s| (s.id, s.bits)).collect();
    work(&spirv::Request {
        stage: input.stage.map(|stage| IR_STAGES[stage as usize]),
        entry_point: input.entry_point,
        specialization: &specialization,
        subgroup_sizes: Some(
            wave_sizes(input.required_subgroup_size, options)?.map(WaveSize::lanes),
        ),
        opengl: placement,
    })
}

/// Puts the stages in the order that they run, and says what they form.
pub(crate) fn order(units: &mut [Unit]) -> Result<PipelineForm, Error> {
    use Stage::*;
    units.sort_by_key(Unit::stage);
    let mut stages = [Compute; Stage::ALL.len()];
    stages.iter_mut().zip(&*units).for_each(|(stage, unit)| *stage = unit.stage());
    let stages = &stages[..units.len()];
    let before_rasteriser = stages.strip_suffix(&[Fragment]);
    match (before_rasteriser.unwrap_or(stages), before_rasteriser.is_some()) {
        ([Compute], false) => Ok(PipelineForm::Complete),
        ([], true) => Ok(PipelineForm::FragmentLibrary),
        ([Vertex, TessellationControl] | [TessellationControl], false)
        | ([TessellationEvaluation] | [TessellationEvaluation, Geometry], _) => {
            Ok(PipelineForm::TessellationPart)
        }
        (
            [Vertex]
            | [Mesh]
            | [Task, Mesh]
            | [Vertex, Geometry]
            | [Vertex, TessellationControl, TessellationEvaluation]
            | [Vertex, TessellationControl, TessellationEvaluation, Geometry],
            is_complete,
        ) => Ok(if is_complete { PipelineForm::Complete } else { PipelineForm::PreRasterLibrary }),
        _ => {
            let names: Vec<_> = stages.iter().map(|stage| stage.short_name()).collect();
            let message = format!("the stages {} do not form a pipeline", names.join("+"));
            Err(Error::new(ErrorKind::InvalidPipeline, message))
        }
    }
}

/// Takes the shaders of the last hardware shader off `units`: the one that is merged into it, if
/// any, and its own.
pub(crate) fn take_last<'a>(
    units: &mut &'a mut [Unit],
    gpu: Gpu,
) -> Option<(Option<&'a mut Unit>, &'a mut Unit)> {
    let last = units.split_off_last_mut()?;
    let is_merged = wavec_lower::merges_with_previous(last.interface.stage, gpu);
    Some((is_merged.then(|| units.split_off_last_mut()).flatten(), last))
}

pub(crate) fn simplify_handovers(
    units: &mut [Unit],
    state: &PipelineState,
    builder: &mut Builder,
    buffers: &mut ir::RebuildBuffers,
) {
    let parts =
        units.iter_mut().map(|Unit { function, interface, .. }| Part { function, interface });
    wavec_lower::simplify_handovers(
        &mut parts.collect::<SmallVec<[_; 5]>>(),
        state,
        builder,
        buffers,
    );
}

pub(crate) fn link(
    units: &[Unit],
    inputs: &[StageInput<'_>],
    state: &PipelineState,
    options: &Options,
) -> Result<Linkage, Error> {
    // An evaluation shader without its control shader takes that to have its own size.
    let mut hull_wave_size = wave_size(&units[0], &inputs[units[0].input], options)?;
    for [first, second] in units.array_windows() {
        let [first_size, size] =
            [first, second].map(|unit| wave_size(unit, &inputs[unit.input], options));
        let (first_size, size) = (first_size?, size?);
        if first_size != size
            && wavec_lower::merges_with_previous(second.interface.stage, options.gpu)
        {
            let message = format!(
                "it runs as one with the {} shader, whose subgroup size differs",
                first.stage()
            );
            return Err(second.error(ErrorKind::InvalidPipeline, message));
        }
        if second.stage() == Stage::TessellationControl {
            hull_wave_size = size;
        }
    }
    let shaders: SmallVec<[_; 5]> =
        units.iter().map(|unit| (&unit.function, &unit.interface)).collect();
    let mut linkage = Linkage::new(options.gpu, state, &shaders, hull_wave_size)?;
    linkage.avoids_ngg = options.no_ngg && units.iter().all(|unit| unit.stage() != Stage::Mesh);
    linkage.culls = options.ngg_culling;
    Ok(linkage)
}

/// The GPU and the wave size of a hardware shader. The options' size gives way to the only one that
/// the hardware stage has, unless a shader can tell.
pub(crate) fn target(
    first: Option<&Unit>,
    last: &Unit,
    inputs: &[StageInput<'_>],
    linkage: &Linkage,
    options: &Options,
) -> Result<Target, Error> {
    let asked = wave_size(last, &inputs[last.input], options)?;
    let is_free = |unit: &Unit| {
        let required = unit.interface.subgroup_size.or(inputs[unit.input].required_subgroup_size);
        !unit.interface.uses_subgroups && required.is_none()
    };
    let gives_way = linkage.needs_wave64(options.gpu, last.interface.stage)
        && first.into_iter().chain([last]).all(is_free);
    Ok(Target::new(options.gpu, if gives_way { WaveSize::Wave64 } else { asked }))
}

fn wave_size(unit: &Unit, input: &StageInput<'_>, options: &Options) -> Result<WaveSize, Error> {
    let invocations = unit.interface.workgroup_size.into_iter().fold(1, u32::saturating_mul);
    let is_small = matches!(unit.stage(), Stage::Compute | Stage::Task) && invocations <= 32;
    if let Some((own, given)) = unit.interface.subgroup_size.zip(input.required_subgroup_size)
        && own != given
    {
        let cause = format!("the shader is for subgroups of {own}, and {given} are required");
        return Err(Error::new(ErrorKind::InvalidPipeline, cause));
    }
    let required = unit.interface.subgroup_size.or(input.required_subgroup_size);
    Ok(wave_sizes(required, options)?[usize::from(!is_small)])
}

/// For a workgroup of at most 32 invocations, and for any other shader.
fn wave_sizes(required: Option<u32>, options: &Options) -> Result<[WaveSize; 2], Error> {
    let available = options.gpu.wave_sizes();
    let Some(lanes) = required.or(options.wave_size) else {
        return Ok([available[0], WaveSize::Wave64]);
    };
    let size = WaveSize::from_lanes(lanes).filter(|size| available.contains(size));
    size.map(|size| [size; 2]).ok_or_else(|| {
        Error::new(
            ErrorKind::MissingHardware,
            format!("{} has no wave of {lanes} lanes", options.gpu),
        )
    })
}
