//! Makes a ray pipeline of parts: gives each shader its place, and the launch the registers of all.

use std::collections::BTreeMap;

use wavec_isa::{Inst, Op, Operand, Target};
use wavec_lower::{Engine, Role};
use wavec_rays::pipeline::{self as compose, END, ID_STEP, sgpr};

use super::{MAX_DEPTH, RayPipeline, RayStage};
use crate::infer::invalid;
use crate::piece::{self, Piece, encode};
use crate::{Error, ErrorKind, Part, Pipeline, PipelineForm, Reflection, Stage};

/// A wave goes to the shader that lies last. So the lanes finish their traversals together before any
/// is shaded, and are all back before the ray generation shader goes on. `None` is the traversal.
fn rank(stage: Option<Stage>) -> u32 {
    match stage {
        Some(Stage::RayGeneration) => 0,
        Some(Stage::Miss | Stage::ClosestHit) => 1,
        Some(Stage::Callable) => 2,
        None => 3,
        Some(Stage::Intersection) => 4,
        Some(_) => 5,
    }
}

pub(crate) fn link(parts: &[&Part]) -> Result<Pipeline, Error> {
    let (launches, stages): (Vec<&Part>, Vec<&Part>) =
        parts.iter().partition(|part| part.place.role == Role::RayStage);
    let layout = check(parts, &launches, &stages)?;
    let (first, launch) = (parts[0], launches.first());
    let target = first.target();
    let mut state = first.state.clone();
    launch.iter().for_each(|it| it.place.copy_state(&it.state, &mut state, target.gpu));

    let own = (0..).zip(&stages).map(|(index, part)| (Some(index), &part.pieces[0]));
    let mut called = Vec::from_iter(own.chain(launch.map(|part| (None, &part.pieces[1]))));
    called.sort_by_key(|&(index, _)| rank(index.map(|index: usize| stages[index].stage())));
    let (engine, jump) = (piece::engine([&first.pieces[0]]), jump(target)?);
    let mut shaders = Vec::with_capacity(called.len() + 1);
    let mut counts = BTreeMap::new();
    let changes_mode = piece::float_modes_differ(stages.iter().map(|part| &part.pieces[0]));
    for &(_, piece) in &called {
        let piece = if changes_mode { piece.setting_float_mode()? } else { piece.clone() };
        let shader = piece.between(&[], &jump).assemble(&[], None, &engine);
        let earlier = counts.entry(shader.stages).and_modify(|count| *count += 1).or_insert(0);
        shaders.push(shader.called(*earlier));
    }
    let stack_bytes = stack_bytes(&stages, state.ray_recursion_depth.unwrap_or(MAX_DEPTH));

    // The launch's size does not depend on the numbers in its first instructions.
    let start = |traversal| {
        let pieces = called.iter().map(|&(_, piece)| piece);
        launch
            .map(|part| start(&part.pieces[0], pieces, stack_bytes, traversal, &engine))
            .transpose()
    };
    let mut end = start(0)?.map_or(ID_STEP as usize, |shader| shader.placed_bytes());
    let (mut ids, mut traversal) = (vec![(0, 0); stages.len()], 0);
    for (at, (shader, &(index, _))) in shaders.iter().zip(&called).enumerate() {
        let id = u32::try_from(end)
            .map_err(|_| Error::new(ErrorKind::Limit, "the code is past 4 GiB"))?;
        match index {
            Some(index) => ids[index] = (id, at + usize::from(launch.is_some())),
            None => traversal = id,
        }
        end += shader.placed_bytes();
    }
    shaders.splice(..0, start(traversal)?);

    let describe = |(part, (id, shader)): (&&Part, _)| RayStage {
        stage: part.stage(),
        shader,
        stack_bytes: own_stack(part),
        id,
    };
    let tile = compose::workgroup_size(target.wave_size.lanes());
    let rays =
        RayPipeline { stages: stages.iter().zip(ids).map(describe).collect(), tile, stack_bytes };
    Ok(Pipeline {
        gpu: target.gpu,
        abi: first.binding.abi,
        form: if launch.is_some() { PipelineForm::Complete } else { PipelineForm::RayLibrary },
        shaders,
        layout,
        kernel_arguments: None,
        state,
        reflection: Reflection::joined(&Vec::from_iter(stages.iter().map(|part| &part.reflection))),
        program: None,
        rays: Some(rays),
        passes: Vec::new(),
    })
}

/// Gives the parts' common layout.
fn check(
    parts: &[&Part],
    launches: &[&Part],
    stages: &[&Part],
) -> Result<crate::DescriptorLayout, Error> {
    if let Some(other) = parts.iter().find(|part| !part.stage().is_for_rays()) {
        return Err(invalid(format!("a ray pipeline has no {} shader", other.stage())));
    }
    let generates = stages.iter().any(|part| part.stage() == Stage::RayGeneration);
    if launches.len() > usize::from(generates) {
        return Err(invalid("a ray pipeline has one launch, which needs a ray generation shader"));
    }
    let (first, mut layout) = (parts[0], parts[0].binding.layout.clone());
    for part in parts {
        let user_sgprs = |part: &Part| part.pieces[0].lowered.launch.user_sgprs.clone();
        let difference = match () {
            _ if part.target() != first.target() => "GPUs or wave sizes",
            _ if part.binding.abi != first.binding.abi => "binding models",
            _ if user_sgprs(part) != user_sgprs(first) => "user SGPRs",
            _ if layout.join(&part.binding.layout).is_err() => "values of `descriptor_sets`",
            _ => continue,
        };
        return Err(invalid(format!("the parts were compiled for different {difference}")));
    }
    Ok(layout)
}

fn own_stack(part: &Part) -> u32 {
    part.pieces[0].statistics.stack_bytes.unwrap_or(0)
}

/// Vulkan's default, which allows callable shaders to nest twice.
fn stack_bytes(stages: &[&Part], depth: u32) -> u32 {
    let most = |stage| {
        let parts = stages.iter().filter(|part| part.stage() == stage);
        parts.map(|part| own_stack(part)).max().unwrap_or(0)
    };
    let shading = most(Stage::ClosestHit).max(most(Stage::Miss));
    let judging = most(Stage::Intersection) + most(Stage::AnyHit);
    // A shader at the deepest level cannot trace, but has its frame all the same.
    let levels = shading * depth + judging * depth.min(1);
    most(Stage::RayGeneration) + levels + 2 * most(Stage::Callable)
}

/// The launch, with room for the registers, the scratch memory and the stack of all that it calls.
fn start<'a>(
    launch: &Piece,
    called: impl Iterator<Item = &'a Piece>,
    stack_bytes: u32,
    traversal: u32,
    engine: &Engine,
) -> Result<crate::Shader, Error> {
    let (mut whole, target) = (launch.clone(), launch.target);
    for piece in called {
        whole.make_room_for(piece);
    }
    let lanes = target.wave_size.lanes();
    let stack = (whole.statistics.scratch_bytes / lanes).next_multiple_of(16);
    whole.statistics.scratch_bytes =
        piece::wave_scratch_bytes(target, stack.saturating_add(stack_bytes))?;
    whole.statistics.stack_bytes = Some(stack_bytes);

    let [low, high] = [0, 1].map(|half| Operand::sgpr((sgpr::CODE + half) as u32));
    let set = |to: usize, value: u32| {
        Inst::new(Op::s_mov_b32, &[Operand::sgpr(to as u32)], &[Operand::Literal(value)])
    };
    // The word at the ID `END` ends the wave.
    const { assert!(END == 4) };
    let first = [
        Inst::sopp(Op::s_branch, 1),
        Inst::new(Op::s_endpgm, &[], &[]),
        Inst::new(Op::s_getpc_b64, &[low], &[]),
        // That is the address after it. Code starts at a multiple of 256.
        Inst::new(Op::s_sub_u32, &[low], &[low, Operand::int(12)]),
        // From GFX12 on the address comes without its sign.
        Inst::new(Op::s_sext_i32_i16, &[high], &[high]),
        set(sgpr::TRAVERSAL, traversal),
        set(sgpr::STACK, stack),
    ];
    Ok(whole.between(&encode(target, &first)?, &jump(target)?).assemble(&[], None, engine))
}

fn jump(target: Target) -> Result<Vec<u32>, Error> {
    encode(target, &[Inst::new(Op::s_setpc_b64, &[], &[Operand::sgpr(sgpr::JUMP as u32)])])
}
