//! Parts, and linking them.

use std::mem::MaybeUninit;

use wavec::{Part, PartInput, Pipeline};

use crate::WavecCompiler;
use crate::arguments::{array, create, decode, unknown};
use crate::error::{WavecError, required};
use crate::pipeline::WavecPipeline;
use crate::request::WavecRequest;
use crate::stage::{STAGES, WavecStage};
use crate::state::{self, WavecTopology};

/// A flag of a part: a vertex shader leaves the fetching of its inputs to a prolog.
pub const WAVEC_WITH_PROLOG: u32 = 1;
/// A flag of a part: a fragment shader leaves its exports to an epilog.
pub const WAVEC_WITH_EPILOG: u32 = 2;

/// One stage, a prolog or an epilog, compiled alone. docs/parts.md says on which state each depends.
pub struct WavecPart(pub(crate) Part);

pub(crate) fn stage_input(
    request: &WavecRequest,
    stage: u32,
    next_stage: u32,
    flags: u32,
) -> Result<PartInput<'_>, WavecError> {
    let inputs = request.inputs();
    let [input] = inputs[..] else {
        let count = inputs.len();
        return Err(WavecError::argument(format!("a part takes one shader, not {count}")));
    };
    if flags & !(WAVEC_WITH_PROLOG | WAVEC_WITH_EPILOG) != 0 {
        return Err(unknown("part with the flags", flags));
    }
    let next_stage =
        (next_stage != WavecStage::None as u32).then(|| decode(STAGES, next_stage, "stage"));
    let mut input =
        PartInput::stage(input, decode(STAGES, stage, "stage")?, next_stage.transpose()?);
    if flags & WAVEC_WITH_PROLOG != 0 {
        input = input.with_prolog();
    }
    if flags & WAVEC_WITH_EPILOG != 0 {
        input = input.with_epilog();
    }
    Ok(input)
}

pub(crate) fn prolog_input(vertex: Option<&WavecPart>) -> Result<PartInput<'_>, WavecError> {
    Ok(PartInput::prolog(&required(vertex, "vertex")?.0))
}

pub(crate) fn epilog_input(fragment: Option<&WavecPart>) -> Result<PartInput<'_>, WavecError> {
    Ok(PartInput::epilog(&required(fragment, "fragment")?.0))
}

fn compile<'a>(
    compiler: Option<&mut WavecCompiler>,
    request: Option<&'a WavecRequest>,
    input: impl FnOnce(&'a WavecRequest) -> Result<PartInput<'a>, WavecError>,
) -> Result<WavecPart, WavecError> {
    let (compiler, request) =
        (&mut required(compiler, "compiler")?.0, required(request, "request")?);
    let (input, state, options) = (input(request)?, &request.state, &request.options);
    Ok(WavecPart(match &request.own_abi {
        Some(own) => own.lend(|abi| compiler.compile_part_with_abi(&input, state, options, abi))?,
        None => compiler.compile_part(&input, state, options)?,
    }))
}

/// Compiles the request's only shader as a part, for `wavec_part_free` to free. `stage` and
/// `next_stage` are each a `WavecStage`, and `flags` is an OR of the `WAVEC_WITH_` constants.
/// Sets `*part` to NULL after an error, as do the other functions that make an object.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_compile_stage(
    compiler: Option<&mut WavecCompiler>,
    request: Option<&WavecRequest>,
    stage: u32,
    next_stage: u32,
    flags: u32,
    part: Option<&mut MaybeUninit<Option<Box<WavecPart>>>>,
) -> Option<Box<WavecError>> {
    let input = |request| stage_input(request, stage, next_stage, flags);
    create(part, "part", || compile(compiler, request, input))
}

/// Compiles the code that fetches the inputs of a `vertex` part, from the request's vertex input.
/// The request's shaders do not matter.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_compile_prolog(
    compiler: Option<&mut WavecCompiler>,
    request: Option<&WavecRequest>,
    vertex: Option<&WavecPart>,
    prolog: Option<&mut MaybeUninit<Option<Box<WavecPart>>>>,
) -> Option<Box<WavecError>> {
    create(prolog, "prolog", || compile(compiler, request, |_| prolog_input(vertex)))
}

/// Compiles the code that exports the outputs of a `fragment` part, to the request's colour targets.
/// The request's shaders do not matter.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_compile_epilog(
    compiler: Option<&mut WavecCompiler>,
    request: Option<&WavecRequest>,
    fragment: Option<&WavecPart>,
    epilog: Option<&mut MaybeUninit<Option<Box<WavecPart>>>>,
) -> Option<Box<WavecError>> {
    create(epilog, "epilog", || compile(compiler, request, |_| epilog_input(fragment)))
}

/// Compiles the launch and the traversal, which the parts of a ray pipeline are linked with. The
/// request's shaders do not matter.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_compile_ray_launch(
    compiler: Option<&mut WavecCompiler>,
    request: Option<&WavecRequest>,
    launch: Option<&mut MaybeUninit<Option<Box<WavecPart>>>>,
) -> Option<Box<WavecError>> {
    create(launch, "launch", || compile(compiler, request, |_| Ok(PartInput::ray_launch())))
}

/// Whether it links only with a prolog. A shader without inputs needs none.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_part_needs_prolog(part: Option<&WavecPart>) -> bool {
    part.is_some_and(|part| part.0.needs_prolog())
}

/// Whether it links only with an epilog.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_part_needs_epilog(part: Option<&WavecPart>) -> bool {
    part.is_some_and(|part| part.0.needs_epilog())
}

/// The pipelines that it was linked into stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn wavec_part_free(part: Option<Box<WavecPart>>) {
    drop(part);
}

/// Joins `count` parts, in any order, into a pipeline that draws a `WavecTopology`. It runs no pass,
/// and needs no compiler. A NULL among the parts is passed over.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn wavec_link(
    parts: *const Option<&WavecPart>,
    count: usize,
    topology: u32,
    pipeline: Option<&mut MaybeUninit<Option<Box<WavecPipeline>>>>,
) -> Option<Box<WavecError>> {
    create(pipeline, "pipeline", || {
        // SAFETY: the caller passes that many pointers, each to a part or NULL.
        let parts = unsafe { array(parts, count, "parts") }?;
        let parts: Vec<_> = parts.iter().flatten().map(|part| &part.0).collect();
        let topology =
            (topology != WavecTopology::OfParts as u32).then(|| state::topology(topology));
        Ok(WavecPipeline::new(Pipeline::link(&parts, topology.transpose()?)?))
    })
}
