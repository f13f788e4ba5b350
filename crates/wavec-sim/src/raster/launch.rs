//! What the launches of all geometry stages share: groups of primitives, and first registers.

use wavec_isa::{Generation, Gpu};

use super::user_data;
use crate::device::Device;
use crate::fault::FaultKind;
use crate::registers::Register;
use crate::wave::{Shader, Wave};

pub(super) const MAX_GROUP_SIZE: usize = 256;
const FIRST_MERGED_USER_SGPR: usize = 8;
/// A merged stage must make its own `exec` from the counts.
const JUNK_EXEC: u64 = 0x9249_2492_4924_9248;

/// What a vertex brings. From a draw: its index, its instance, its primitive's ID and its place in
/// a hull group. From the tessellator: `u`, `v`, its patch's place in the group and that patch's ID.
pub(super) type VertexInput = [u32; 4];

const INDEX: Option<usize> = Some(0);
const INSTANCE: Option<usize> = Some(1);
const PRIMITIVE_ID: Option<usize> = Some(2);
const PLACE: Option<usize> = Some(3);

/// What kind of stage shades a vertex.
#[derive(Clone, Copy)]
pub(super) enum Role {
    Evaluation,
    BeforeHull,
    Ngg,
    Other,
}

/// Which part of its input each of a vertex's VGPRs gets.
#[derive(Clone, Copy)]
pub(super) struct VertexVgprs {
    parts: [Option<usize>; 4],
    count: usize,
}

impl VertexVgprs {
    /// `last` is the stage's `VGPR_COMP_CNT`.
    pub fn new(gpu: Gpu, role: Role, last: u32) -> Self {
        let generation = gpu.generation();
        let parts = match role {
            Role::Evaluation => [0, 1, 2, 3].map(Some),
            _ if generation >= Generation::Gfx12 => [INDEX, INSTANCE, None, None],
            _ if generation >= Generation::Gfx11 => [INDEX, None, None, INSTANCE],
            Role::Ngg => [INDEX, None, None, INSTANCE],
            Role::BeforeHull if generation >= Generation::Gfx10 => [INDEX, PLACE, None, INSTANCE],
            Role::BeforeHull => [INDEX, PLACE, INSTANCE, None],
            Role::Other if generation >= Generation::Gfx10 => [INDEX, None, PRIMITIVE_ID, INSTANCE],
            Role::Other => [INDEX, INSTANCE, PRIMITIVE_ID, None],
        };
        Self { parts, count: last as usize + 1 }
    }

    /// Gives a wave its share of a group's vertices, from the VGPR `first` on.
    pub fn load(
        self,
        wave: &mut Wave,
        first: usize,
        vertices: &[VertexInput],
    ) -> Result<(), FaultKind> {
        let vertices = share(wave, vertices);
        for (vgpr, part) in (first..).zip(self.parts).take(self.count) {
            for (word, vertex) in wave.vgpr_mut(vgpr)?.iter_mut().zip(vertices) {
                *word = part.map_or(*word, |part| vertex[part]);
            }
        }
        Ok(())
    }
}

/// The items of a group that fall to a wave's lanes.
pub(super) fn share<'a, T>(wave: &Wave, all: &'a [T]) -> &'a [T] {
    all.chunks(wave.size).nth(wave.index).unwrap_or_default()
}

/// A hardware stage's shader and its user data.
pub(super) struct StageProgram {
    pub shader: Shader,
    user_data: Vec<u32>,
}

impl StageProgram {
    pub fn new(
        device: &Device,
        shader: Shader,
        resources2: Register,
        first_user_data: Register,
    ) -> Result<Self, FaultKind> {
        Ok(Self { shader, user_data: user_data(device, resources2, first_user_data)? })
    }

    pub fn waves_for(&self, threads: usize) -> usize {
        threads.div_ceil(self.shader.wave_size.lanes() as usize)
    }

    /// Starts a wave that runs one stage, in a group of `threads`. `system` follows the user data.
    pub fn start(&self, wave: &mut Wave, threads: usize, system: &[u32]) {
        let scratch = (self.shader.scratch_bytes != 0).then_some(wave.scratch_offset);
        let values = self.user_data.iter().chain(system).copied().chain(scratch);
        wave.sgprs.iter_mut().zip(values).for_each(|(sgpr, value)| *sgpr = value);
        let active = (threads - wave.index * wave.size).min(wave.size);
        wave.set_exec(u64::MAX >> (64 - active));
    }

    /// Starts a wave that runs two stages, with `s0` to `s4`.
    pub fn start_merged(&self, wave: &mut Wave, system: [u32; 5]) {
        wave.sgprs[..5].copy_from_slice(&system);
        wave.sgprs[5] = wave.scratch_offset;
        wave.sgprs[FIRST_MERGED_USER_SGPR..][..self.user_data.len()]
            .copy_from_slice(&self.user_data);
        wave.set_exec(JUNK_EXEC & wave.all_lanes());
    }
}

/// One primitive of a group or, with a geometry shader, one invocation for it.
#[derive(Clone, Copy)]
pub(super) struct PrimitiveInput {
    /// The places of its vertices in the group.
    pub places: [u32; 6],
    pub id: u32,
    pub invocation: u32,
}

/// The primitives that are launched together, and their vertices.
#[derive(Default)]
pub(super) struct Group {
    pub vertices: Vec<VertexInput>,
    pub primitives: Vec<PrimitiveInput>,
    /// Where the patches of these vertices lie in the off-chip ring.
    pub patch_offset: u32,
    pub vertices_per_primitive: usize,
    /// For transform feedback, each corner of each primitive is a vertex of its own.
    pub repeats_vertices: bool,
}

impl Group {
    /// Adds a primitive. A vertex that the group already has is shaded once.
    pub fn push(
        &mut self,
        vertices: &[VertexInput],
        id: u32,
        invocations: impl Iterator<Item = u32>,
    ) {
        self.vertices_per_primitive = vertices.len();
        let mut places = [0; 6];
        for (place, vertex) in places.iter_mut().zip(vertices) {
            let known = self.vertices.iter().rposition(|known| known == vertex);
            *place = known.filter(|_| !self.repeats_vertices).unwrap_or_else(|| {
                self.vertices.push(*vertex);
                self.vertices.len() - 1
            }) as u32;
        }
        self.primitives.extend(invocations.map(|invocation| PrimitiveInput {
            places,
            id,
            invocation,
        }));
    }
}
