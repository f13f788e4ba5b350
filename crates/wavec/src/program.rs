//! What some APIs do to a pipeline's stages as a whole: match them by name, and fill a gap.

use wavec_front::spirv::Reader;
use wavec_front::spirv::opengl::{self, Placement, Program};
use wavec_ir::Builder;

use crate::passes::Tools;
use crate::stages::ShaderIr;
use crate::{Error, ErrorKind, Options, PipelineState, Stage, StageInput, stages};

/// Links the inputs that are SPIR-V, and gives a placement for each of those.
pub(crate) fn link(
    reader: &mut Reader,
    builder: &mut Builder,
    inputs: &[StageInput<'_>],
    options: &Options,
) -> Result<(Program, Vec<Option<Placement>>), Error> {
    let (mut indices, mut modules) = (Vec::new(), Vec::new());
    for (index, input) in inputs.iter().enumerate() {
        let Some(words) = input.code.spirv() else { continue };
        let declared = stages::with_request(input, options, None, |request| {
            Ok(reader.declarations(words, request, builder)?)
        });
        modules.push(declared.map_err(|error| error.within(index, input.stage, input.code))?);
        indices.push(index);
    }
    let (program, placed) = opengl::link(&modules).map_err(|error| {
        let (index, stage) = (indices[error.module], modules[error.module].stage());
        Error::new(ErrorKind::InvalidPipeline, error.cause).within(
            index,
            Some(stage),
            inputs[index].code,
        )
    })?;
    let mut placements = vec![None; inputs.len()];
    indices.into_iter().zip(placed).for_each(|(index, placed)| placements[index] = Some(placed));
    Ok((program, placements))
}

/// Adds a control shader after the first `count` shaders if they tessellate without one. Returns
/// their number then.
pub(crate) fn add_control_shader(
    shaders: &mut Vec<ShaderIr>,
    count: usize,
    state: &PipelineState,
    Tools { builder, optimizer, .. }: &mut Tools,
) -> usize {
    let find = |stage| shaders[..count].iter().find(|shader| shader.stage() == stage);
    let (None, Some(evaluation)) =
        (find(Stage::TessellationControl), find(Stage::TessellationEvaluation))
    else {
        return count;
    };
    let (mut shader, points) = (
        ShaderIr { input: evaluation.input, ..ShaderIr::default() },
        state.patch_control_points.unwrap_or(3),
    );
    let evaluation = (&evaluation.function, &evaluation.interface);
    shader.interface =
        wavec_lower::default_control_shader(evaluation, points, builder, &mut shader.function);
    optimizer.optimize(builder, &mut shader.function);
    shaders.truncate(count);
    shaders.push(shader);
    count + 1
}
