//! Makes compute shaders of a ray pipeline's stages. Each workgroup is one wave.
//!
//! Two stages are the compiler's own: the [`launch`] and the [`traversal`]. With them, the stages
//! are either [`inline`]d into one shader, or each is made [`callable`].

mod built_in;
mod called;
mod frame;
mod inlined;
mod live;

pub use built_in::{launch, traversal};
pub use called::{END, ID_STEP, TRAVERSAL_STACK_BYTES, VGPRS, callable, sgpr};
pub use inlined::{InlineBuffers, can_inline, inline};

use wavec_ir::Stage;
use wavec_ir::{Call, Callee, Flags, Function, Inst, Interface, Local, Op, RayArea, RayWord};

use crate::Stack;

/// What a function is to its pipeline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Launch,
    Traversal,
    Stage(Stage),
}

impl Role {
    /// Whether it runs in the course of a traversal, whose state it must hand on.
    fn keeps_state(self) -> bool {
        matches!(self, Self::Traversal | Self::Stage(Stage::AnyHit | Stage::Intersection))
    }

    fn answers(self, callee: Callee) -> bool {
        use Stage::*;
        matches!(
            (callee, self),
            (Callee::Generation, Self::Stage(RayGeneration))
                | (Callee::Candidate, Self::Stage(AnyHit | Intersection))
                | (Callee::AnyHit, Self::Stage(AnyHit))
                | (Callee::ClosestHit, Self::Stage(ClosestHit))
                | (Callee::Miss, Self::Stage(Miss))
                | (Callee::Callable, Self::Stage(Callable))
        )
    }
}

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub role: Role,
    pub function: &'a Function,
    pub interface: &'a Interface,
}

/// The size of a workgroup of `lanes`, which is a tile of the launch.
pub fn workgroup_size(lanes: u32) -> [u32; 3] {
    [8, lanes / 8, 1]
}

/// What the calls of a function are for.
pub fn callees(function: &Function) -> impl Iterator<Item = Callee> + '_ {
    calls(function).map(|call| call.callee)
}

fn calls(function: &Function) -> impl Iterator<Item = Call> + '_ {
    function.insts.iter().filter(|inst| inst.op == Op::CallShader).map(|inst| inst.imm.into())
}

/// Whether any call of a function returns to it.
pub fn resumes(function: &Function) -> bool {
    calls(function).any(|call| !call.is_last)
}

/// That of a compute shader which runs `members`, without their resources.
fn compute_interface(members: &[Member<'_>], lanes: u32) -> Interface {
    let any = |has: fn(&Interface) -> bool| members.iter().any(|member| has(member.interface));
    let traces = members.iter().any(|it| {
        it.role == Role::Traversal || callees(it.function).any(|to| to == Callee::Traversal)
    });
    let stages = || members.iter().map(|member| member.interface);
    Interface {
        stage: Stage::Compute,
        workgroup_size: workgroup_size(lanes),
        subgroup_size: Some(lanes),
        shared_bytes: u32::from(traces || any(|it| it.has_ray_queries))
            * Stack::shared_bytes(lanes),
        push_constant_bytes: stages().filter_map(|it| it.push_constant_bytes).max(),
        float_controls: members[0].interface.float_controls,
        writes_global: any(|it| it.writes_global),
        uses_subgroups: any(|it| it.uses_subgroups),
        ..Interface::default()
    }
}

/// The size of an area that holds all that a function accesses in any of `areas`.
fn area_words(function: &Function, areas: &[RayArea]) -> u32 {
    let accesses =
        function.insts.iter().filter(|it| matches!(it.op, Op::LoadRayWord | Op::StoreRayWord));
    let words =
        accesses.map(|inst| RayWord::from(inst.imm)).filter(|word| areas.contains(&word.area));
    words.map(|word| word.index + 1).max().unwrap_or(0)
}

/// The rays of a wave go their own ways, so shaders cannot know that an index is uniform.
fn without_uniform_indices(inst: Inst) -> Inst {
    if inst.op.is_descriptor() { inst.with_flags(Flags::NON_UNIFORM) } else { inst }
}

fn is_written(function: &Function, local: usize) -> bool {
    let object = |inst: &Inst| usize::from(wavec_ir::Access::from(inst.imm).object);
    function.insts.iter().any(|inst| inst.op == Op::StoreLocal && object(inst) == local)
}

/// The byte offset and the value of each word that a local starts with.
fn initial_words(local: &Local) -> impl Iterator<Item = (u32, u32)> + '_ {
    let words = local.initial.as_deref().unwrap_or_default().as_chunks().0;
    (0..).step_by(4).zip(words.iter().map(|&bytes| u32::from_le_bytes(bytes)))
}
