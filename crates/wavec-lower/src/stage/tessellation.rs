//! The control shader as the hull stage, and the inputs of the evaluation shader.
//!
//! An input that an invocation reads of its own vertex stays in a register, if both shaders run in
//! one lane. LDS holds the rest of the workgroup's input patches, and after them those outputs that the control shader
//! itself reads. The off-chip ring holds the outputs that the evaluation shader reads, in slots of
//! four dwords: the first slot of every vertex, then the second, and last the patches' own slots.

use wavec_abi::Ring;
use wavec_ir::{
    Barrier, Builder, Compare, Domain, Flags, Inst, Io, Op, Rebuild, Scope, Stage, SystemValue,
    SystemValueKind as Kind, Type, Value,
};
use wavec_isa::Generation;
use wavec_isa::registers::vgt_ls_hs_config;

use super::handover::{
    LDS_BARRIER, Place, begin_where, dword, load_dword, load_input, offset, store_dword,
};
use super::{end_if, send_message};
use crate::Result;
use crate::chain::{Patches, all_levels};
use crate::hardware_stage::{SystemSgpr, VertexVgpr};
use crate::lowering::Lowering;

/// Up to GFX8, a workgroup's factors follow this word.
const FACTOR_HEADER: u32 = 0x8000_0000;
const MESSAGE_LEVELS: u64 = 2;
const SLOT_BYTES: u32 = 16;

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn hull_shader(&mut self, r: &mut Rebuild, patches: &Patches) -> Result<u32> {
        self.second_half(r, |this, r| {
            if patches.keeps_levels_in_registers {
                this.values.levels = all_levels().map(|io| (io, r.b.declare(Type::B32))).collect();
            }
            this.body(r)?;
            if patches.writes_factors {
                if !patches.keeps_levels_in_registers {
                    this.meet_in_patch(r.b);
                }
                match this.common_level(r.b, patches) {
                    Some(level) => this.announce_level(r.b, level),
                    None => this.store_factors(r.b, patches),
                }
            }
            Ok(())
        })?;
        let registers = &mut self.registers;
        registers.set(vgt_ls_hs_config::NUM_PATCHES, patches.count);
        registers.set(vgt_ls_hs_config::HS_NUM_INPUT_CP, patches.input_points);
        registers.set(vgt_ls_hs_config::HS_NUM_OUTPUT_CP, patches.output_points);
        Ok(patches.invocations())
    }

    /// A control shader's barrier concerns one patch, so it is a wave's own if no patch is in two.
    pub fn control_barrier(&self, b: &mut Builder, mut barrier: Barrier) -> Value {
        let lanes = self.target.wave_size.lanes();
        if self.hull_patches().is_some_and(|patches| lanes.is_multiple_of(patches.output_points)) {
            barrier.execution = barrier.execution.min(Scope::Subgroup);
            if barrier.memory == Scope::Workgroup {
                barrier.memory = Scope::Subgroup;
            }
        }
        b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(barrier))
    }

    /// Lets the invocations of a patch see what each has stored in LDS.
    pub(super) fn meet_in_patch(&self, b: &mut Builder) {
        self.control_barrier(b, LDS_BARRIER);
    }

    /// 0 or 1, if every level of every patch is that, and the GPU takes a message that says so.
    fn common_level(&mut self, b: &mut Builder, patches: &Patches) -> Option<u32> {
        let is_level = |io: Io, level: f32| {
            let is_it = |own: &Io| (own.semantic, own.component) == (io.semantic, io.component);
            let own = self.values.levels.iter().find(|own| is_it(&own.0));
            own.and_then(|own| b.function.constant(b.get(own.1))) == Some(level.to_bits().into())
        };
        let level = (0..2).find(|&level| patches.levels().all(|io| is_level(io, level as f32)));
        level.filter(|_| self.target.generation() >= Generation::Gfx11)
    }

    fn announce_level(&mut self, b: &mut Builder, level: u32) {
        let (wave, level) = (self.hull_wave(b), b.u32(level));
        begin_where(b, wave, Compare::EQ, 0);
        send_message(b, MESSAGE_LEVELS, level);
        end_if(b);
    }

    /// The first invocation of each patch hands its levels to the tessellator.
    fn store_factors(&mut self, b: &mut Builder, patches: &Patches) {
        let (patch, invocation, zero) =
            (self.patch_in_workgroup(b), self.control_invocation(b), b.u32(0));
        begin_where(b, invocation, Compare::EQ, 0);
        let ring = self.ring(b, Ring::TessellationFactors);
        let base = self.arguments.sgpr(b, SystemSgpr::FactorRingOffset);
        let flags = self.front_end_flags();
        let has_header = self.target.generation() <= Generation::Gfx8;
        if has_header {
            begin_where(b, patch, Compare::EQ, 0);
            let header = b.u32(FACTOR_HEADER);
            b.store(Op::StoreBuffer, &[ring, base, header], dword(0), flags);
            end_if(b);
        }
        let start = offset(b, Some(base), &[(patch, 4 * patches.levels().count() as u32)]);
        let load = |io| {
            let place = Place { io, vertex: zero, locations: zero };
            self.patch_io(b, patches, Op::LoadStageOutput, place, None).unwrap_or(zero)
        };
        let levels: Vec<_> = patches.levels().map(load).collect();
        for (index, level) in (u32::from(has_header)..).zip(levels) {
            b.store(Op::StoreBuffer, &[ring, start, level], dword(4 * index), flags);
        }
        end_if(b);
    }

    /// Loads, or stores `data`. Nothing happens to what no one reads.
    pub(super) fn patch_io(
        &mut self,
        b: &mut Builder,
        patches: &Patches,
        op: Op,
        place: Place,
        data: Option<Value>,
    ) -> Option<Value> {
        let Place { io, vertex, locations } = place;
        let patch = self.patch_in_workgroup(b);
        if self.interface.stage == Stage::TessellationEvaluation {
            let (address, constant) = self.ring_address(b, patches, place)?;
            return Some(b.load(
                Op::LoadBuffer,
                &address,
                dword(constant),
                Flags::COHERENT | Flags::INVARIANT | Flags::NO_WRAP,
            ));
        }
        if op == Op::LoadStageInput {
            let (stride, (_, index)) = (patches.inputs.vertex_stride(), patches.inputs.place(io)?);
            let terms =
                [(patch, patches.input_points * stride), (locations, SLOT_BYTES), (vertex, stride)];
            let start = offset(b, None, &terms);
            return Some(load_input(b, start, 4 * index));
        }
        let is_it = |level: &Io| (level.semantic, level.component) == (io.semantic, io.component);
        match (self.values.levels.iter().find(|level| is_it(&level.0)), data) {
            (Some(&(_, variable)), Some(data)) => b.set(variable, data),
            (Some(&(_, variable)), None) => return Some(b.get(variable)),
            _ => {}
        }
        if let Some(data) = data
            && let Some(([ring, start], constant)) = self.ring_address(b, patches, place)
        {
            b.store(
                Op::StoreBuffer,
                &[ring, start, data],
                dword(constant),
                Flags::COHERENT | Flags::NO_WRAP,
            );
        }
        let (stride, (is_patch, index)) = (patches.kept.vertex_stride(), patches.kept.place(io)?);
        let terms = [(patch, patches.kept_bytes()), (locations, SLOT_BYTES), (vertex, stride)];
        let start = offset(b, None, &terms[..3 - usize::from(is_patch)]);
        let vertices = u32::from(is_patch) * patches.output_points * stride;
        let constant = patches.kept_start() + vertices + 4 * index;
        let Some(data) = data else { return Some(load_dword(b, start, constant)) };
        store_dword(b, start, constant, data);
        None
    }

    /// The descriptor, the offset and the constant offset of a place in the off-chip ring.
    fn ring_address(
        &mut self,
        b: &mut Builder,
        patches: &Patches,
        place: Place,
    ) -> Option<([Value; 2], u32)> {
        let (is_patch, index) = patches.passed.place(place.io)?;
        let (ring, patch) = (self.ring(b, Ring::Patches), self.patch_in_workgroup(b));
        let base = self.arguments.sgpr(b, SystemSgpr::PatchRingOffset);
        let patch_bytes = SLOT_BYTES * if is_patch { 1 } else { patches.output_points };
        let slot_bytes = patches.count * patch_bytes;
        let terms =
            [(patch, patch_bytes), (place.locations, slot_bytes), (place.vertex, SLOT_BYTES)];
        let start = offset(b, Some(base), &terms[..3 - usize::from(is_patch)]);
        let vertex_slots = patches.passed.vertex_dwords().div_ceil(4) * patches.output_points;
        let skipped = u32::from(is_patch) * vertex_slots * slot_bytes;
        Some(([ring, start], skipped + index / 4 * slot_bytes + index % 4 * 4))
    }

    fn patch_in_workgroup(&mut self, b: &mut Builder) -> Value {
        if self.interface.stage == Stage::TessellationEvaluation {
            return self.arguments.vertex_vgpr(b, VertexVgpr::LocalPatch);
        }
        let ids = self.arguments.vertex_vgpr(b, VertexVgpr::ControlIds);
        b.bit_field(ids, 0, 8, false)
    }

    fn control_invocation(&mut self, b: &mut Builder) -> Value {
        let ids = self.arguments.vertex_vgpr(b, VertexVgpr::ControlIds);
        b.bit_field(ids, 8, 5, false)
    }

    pub(super) fn tessellation_value(
        &mut self,
        b: &mut Builder,
        value: SystemValue,
    ) -> Option<Value> {
        let patches = self.linkage.chain.patches?;
        let controls = self.interface.stage == Stage::TessellationControl;
        Some(match (value.kind, controls) {
            (Kind::InvocationId, true) => self.control_invocation(b),
            (Kind::PrimitiveId, true) => self.arguments.vertex_vgpr(b, VertexVgpr::ControlPatchId),
            (Kind::PrimitiveId, false) => self.arguments.vertex_vgpr(b, VertexVgpr::PatchId),
            (Kind::PatchVertices, true) => b.u32(patches.input_points),
            (Kind::PatchVertices, false) => b.u32(patches.output_points),
            (Kind::TessCoord, false) => {
                let [u, v] = [VertexVgpr::DomainU, VertexVgpr::DomainV]
                    .map(|vgpr| self.arguments.vertex_vgpr(b, vgpr));
                match (value.component, patches.domain) {
                    (0, _) => u,
                    (1, _) => v,
                    (_, Domain::Triangles) => {
                        let (one, sum) = (b.f32(1.0), b.fadd(u, v));
                        b.fsub(one, sum)
                    }
                    _ => b.u32(0),
                }
            }
            _ => return None,
        })
    }
}
