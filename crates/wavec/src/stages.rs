//! The stages of one pipeline: reading them, their order and their wave sizes.

use smallvec::SmallVec;
use wavec_front::spirv::{self, opengl::Placement};
use wavec_front::tgsi;
use wavec_ir::{Function, Interface};
use wavec_isa::{Gpu, Target, WaveSize};
use wavec_lower::{Linkage, ShaderMut, Surroundings};

use crate::passes::Tools;
use crate::{
    Error, ErrorKind, Options, PipelineForm, PipelineState, Reflection, ShaderCode, Stage,
    StageInput,
};

/// A ray pipeline may have any stage many times.
const MAX_SHADERS: usize = 1 << 16;

/// One stage on its way through the passes.
#[derive(Default)]
pub(crate) struct ShaderIr {
    /// Its place among the inputs.
    pub input: usize,
    pub function: Function,
    pub interface: Interface,
}

impl ShaderIr {
    pub fn stage(&self) -> Stage {
        self.interface.stage
    }

    pub fn as_mut(&mut self) -> ShaderMut<'_> {
        ShaderMut { function: &mut self.function, interface: &self.interface }
    }

    /// An error that this stage is to blame for.
    pub fn error(&self, kind: ErrorKind, message: impl Into<String>) -> Error {
        Error { input: Some(self.input), stage: Some(self.stage()), ..Error::new(kind, message) }
    }
}

/// A shader for each of `count` inputs.
pub(crate) fn reserve(shaders: &mut Vec<ShaderIr>, count: usize) -> Result<&mut [ShaderIr], Error> {
    if !(1..=MAX_SHADERS).contains(&count) {
        let message = format!("{count} shaders do not form a pipeline");
        return Err(Error::new(ErrorKind::InvalidPipeline, message));
    }
    shaders.resize_with(count.max(shaders.len()), ShaderIr::default);
    for (input, shader) in shaders.iter_mut().enumerate() {
        shader.input = input;
    }
    Ok(&mut shaders[..count])
}

pub(crate) fn read(
    Tools { reader, tgsi_reader, builder, .. }: &mut Tools,
    ShaderIr { input: index, function, interface }: &mut ShaderIr,
    inputs: &[StageInput<'_>],
    placement: Option<&Placement>,
    state: &PipelineState,
    options: &Options,
) -> Result<(), Error> {
    let input = &inputs[*index];
    match input.code {
        ShaderCode::Spirv(words) => with_request(input, options, placement, |request| {
            Ok(reader.read(words, request, builder, function, interface)?)
        }),
        ShaderCode::Tgsi(text) => {
            let others = inputs[..*index].iter().chain(&inputs[*index + 1..]);
            let others: SmallVec<[_; 4]> = others.filter_map(|other| other.code.tgsi()).collect();
            let request = tgsi::Request {
                stage: input.stage,
                others: &others,
                shared_bytes: input.shared_bytes,
                samples: state.samples,
                dual_source_blending: state.dual_source_blending == Some(true),
            };
            Ok(tgsi_reader.read(text, &request, builder, function, interface)?)
        }
    }
}

pub(crate) fn with_request<T>(
    input: &StageInput<'_>,
    options: &Options,
    placement: Option<&Placement>,
    work: impl FnOnce(&spirv::Request<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let specialization: Vec<_> = input.specializations.iter().map(|s| (s.id, s.bits)).collect();
    work(&spirv::Request {
        gpu: Some(options.gpu),
        stage: input.stage,
        entry_point: input.entry_point,
        specialization: &specialization,
        subgroup_sizes: Some(
            wave_sizes(input.required_subgroup_size, options)?.map(WaveSize::lanes),
        ),
        opengl: placement,
        tracks_calls: options.maps_source(),
        probes: options.probes,
    })
}

pub(crate) fn reflection(shaders: &[ShaderIr]) -> Reflection {
    Reflection::of(&SmallVec::<[_; 5]>::from_iter(shaders.iter().map(|shader| &shader.interface)))
}

/// `shaders` are in order.
pub(crate) fn has_rays(shaders: &[ShaderIr]) -> bool {
    shaders.first().is_some_and(|shader| shader.stage().is_for_rays())
}

pub(crate) fn form_of(shaders: &[ShaderIr]) -> Result<PipelineForm, Error> {
    form(&SmallVec::<[_; 8]>::from_iter(shaders.iter().map(ShaderIr::stage)))
}

/// What `stages`, which are in order, form.
pub(crate) fn form(stages: &[Stage]) -> Result<PipelineForm, Error> {
    use Stage::*;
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

/// Takes the one or two shaders of the last hardware shader off `shaders`.
pub(crate) fn take_last<'a>(
    shaders: &mut &'a mut [ShaderIr],
    gpu: Gpu,
) -> Option<&'a mut [ShaderIr]> {
    let is_merged = wavec_lower::merges_with_previous(shaders.last()?.stage(), gpu);
    shaders.split_off_mut(shaders.len().saturating_sub(1 + usize::from(is_merged))..)
}

/// With `surroundings`, the only shader is a part.
pub(crate) fn linkage(
    shaders: &[ShaderIr],
    inputs: &[StageInput<'_>],
    state: &PipelineState,
    options: &Options,
    surroundings: Option<Surroundings>,
) -> Result<Linkage, Error> {
    // An evaluation shader without its control shader takes that to have its own size.
    let mut hull_wave_size = wave_size(&shaders[0], &inputs[shaders[0].input], options)?;
    for [first, second] in shaders.array_windows() {
        let [first_size, size] =
            [first, second].map(|shader| wave_size(shader, &inputs[shader.input], options));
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
    let each: SmallVec<[_; 5]> =
        shaders.iter().map(|shader| (&shader.function, &shader.interface)).collect();
    let mut linkage = Linkage::new(options.gpu, state, &each, hull_wave_size, surroundings)?;
    linkage.avoids_ngg =
        options.no_ngg && shaders.iter().all(|shader| shader.stage() != Stage::Mesh);
    linkage.culls = options.ngg_culling;
    Ok(linkage)
}

/// The GPU and the wave size of a hardware shader. The options' size gives way to the only one that
/// the hardware stage has, unless a shader can tell.
pub(crate) fn target(
    merged: &[ShaderIr],
    inputs: &[StageInput<'_>],
    linkage: &Linkage,
    options: &Options,
) -> Result<Target, Error> {
    let last = &merged[merged.len() - 1];
    let asked = wave_size(last, &inputs[last.input], options)?;
    let is_free = |shader: &ShaderIr| {
        let required =
            shader.interface.subgroup_size.or(inputs[shader.input].required_subgroup_size);
        !shader.interface.uses_subgroups && required.is_none()
    };
    let gives_way =
        linkage.needs_wave64(options.gpu, last.interface.stage) && merged.iter().all(is_free);
    Ok(Target::new(options.gpu, if gives_way { WaveSize::Wave64 } else { asked }))
}

pub(crate) fn wave_size(
    shader: &ShaderIr,
    input: &StageInput<'_>,
    options: &Options,
) -> Result<WaveSize, Error> {
    if let Some((own, given)) = shader.interface.subgroup_size.zip(input.required_subgroup_size)
        && own != given
    {
        let cause = format!("the shader is for subgroups of {own}, and {given} are required");
        return Err(Error::new(ErrorKind::InvalidPipeline, cause));
    }
    let required = shader.interface.subgroup_size.or(input.required_subgroup_size);
    Ok(wave_sizes(required, options)?[usize::from(!shader.interface.prefers_small_waves())])
}

/// For a shader that prefers small waves, and for any other.
pub(crate) fn wave_sizes(required: Option<u32>, options: &Options) -> Result<[WaveSize; 2], Error> {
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
