//! The shaders that feed a control or geometry shader, and what those stages have in common.

use wavec_abi::Ring;
use wavec_ir::{
    Access, Barrier, Builder, Compare, Flags, Inst, Op, Rebuild, Scope, Stage, Type, Value,
};
use wavec_isa::Feature;

use super::{begin_lanes, end_if};
use crate::Result;
use crate::hardware_stage::{HardwareStage, SystemSgpr, VertexVgpr};
use crate::lowering::Lowering;

/// In the ring that feeds a legacy geometry shader, a wave keeps each dword of its lanes together.
pub const RING_DWORD_STRIDE: u32 = 4 * 64;

/// A dword at a constant offset.
pub fn dword(offset: u32) -> Access {
    let object = Access::UNKNOWN_OBJECT;
    Access { offset: offset as i32, bytes: 4, align_log2: 2, object, ..Access::default() }
}

/// `base` and the sum of each value times its factor.
pub fn offset(b: &mut Builder, base: Option<Value>, terms: &[(Value, u32)]) -> Value {
    let base = base.unwrap_or_else(|| b.u32(0));
    terms.iter().fold(base, |sum, &(value, factor)| {
        let factor = b.u32(factor);
        let is_constant = b.function.constant(value).is_some();
        let term = b.int_op(if is_constant { Op::IMul } else { Op::UMul24 }, &[value, factor]);
        b.emit(Inst::new(Op::IAdd, Type::B32, &[term, sum]).with_flags(Flags::NO_WRAP))
    })
}

/// Lets the workgroup see what its waves have stored in LDS.
pub fn share_lds(b: &mut Builder, barrier: Barrier) {
    let memory = barrier.memory.max(Scope::Workgroup);
    let barrier = Barrier { memory, acquire: true, release: true, shared_memory: true, ..barrier };
    b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(barrier));
}

pub fn meet(b: &mut Builder) {
    share_lds(b, Barrier { execution: Scope::Workgroup, ..Barrier::default() });
}

/// Opens an `if` for the lanes where `value` compares so with `constant`.
pub fn begin_where(b: &mut Builder, value: Value, compare: Compare, constant: u32) {
    let constant = b.u32(constant);
    let holds = b.icmp(compare, value, constant);
    b.begin_if(holds, Flags::KEEP);
}

impl Lowering<'_> {
    /// The first part of a merged shader.
    pub fn merged_feeder(&mut self, r: &mut Rebuild) -> Result<()> {
        let wave = self.arguments.sgpr(r.b, SystemSgpr::MergedWaveInfo);
        begin_lanes(r.b, wave, 0);
        self.feeder(r)?;
        end_if(r.b);
        meet(r.b);
        Ok(())
    }

    /// Runs a vertex or evaluation shader, and stores what the next stage reads of it.
    pub fn feeder(&mut self, r: &mut Rebuild) -> Result<()> {
        self.fetch_vertex(r.b)?;
        self.body(r)?;
        let Some((_, &handover)) = self.linkage.chain.receiver(self.interface.stage) else {
            return Ok(());
        };
        let b = &mut *r.b;
        let ring = (self.arguments.stage == HardwareStage::Export)
            .then(|| self.ring(b, Ring::GeometryInput));
        let start = if ring.is_some() {
            let base = self.arguments.sgpr(b, SystemSgpr::GeometryInputOffset);
            let lane = b.emit(Inst::new(Op::LaneId, Type::B32, &[]));
            offset(b, Some(base), &[(lane, 4)])
        } else {
            let vertex = self.index_in_workgroup(b);
            offset(b, None, &[(vertex, handover.vertex_stride())])
        };
        for &(io, mut value) in self.outputs.iter() {
            let Some((_, place)) = handover.place(io) else { continue };
            if b.ty(value) == Type::B16 {
                let upper = b.undef(Type::B16);
                value = b.pack_halves(value, upper);
            }
            match ring {
                Some(ring) => {
                    let (access, flags) = (dword(place * RING_DWORD_STRIDE), Flags::COHERENT);
                    b.store(Op::StoreBuffer, &[ring, start, value], access, flags | Flags::NO_WRAP);
                }
                None => b.store(Op::StoreShared, &[start, value], dword(4 * place), Flags::NO_WRAP),
            }
        }
        Ok(())
    }

    pub(super) fn ring(&mut self, b: &mut Builder, ring: Ring) -> Value {
        self.ask_for(b, Type::dwords(4), |abi, b| abi.ring(b, ring))
    }

    /// The lane's number among all of its workgroup.
    pub(super) fn index_in_workgroup(&mut self, b: &mut Builder) -> Value {
        let wave = match self.arguments.stage {
            HardwareStage::Hull if self.has(Feature::ArchitectedScratch) => {
                let info = self.arguments.sgpr(b, SystemSgpr::HullWaveId);
                b.bit_field(info, 0, 3, false)
            }
            HardwareStage::Local | HardwareStage::Hull => {
                return self.arguments.vertex_vgpr(b, VertexVgpr::LocalVertex);
            }
            _ => {
                let info = self.arguments.sgpr(b, SystemSgpr::MergedWaveInfo);
                b.bit_field(info, 24, 4, false)
            }
        };
        let lane = b.emit(Inst::new(Op::LaneId, Type::B32, &[]));
        let first_lane = b.int_op_by(Op::IMul, wave, self.target.wave_size.lanes().into());
        b.iadd(lane, first_lane)
    }

    /// Runs `part` in the lanes of the second shader of a merged wave, or in all of another.
    pub(super) fn second_part(
        &mut self,
        r: &mut Rebuild,
        part: impl FnOnce(&mut Self, &mut Rebuild) -> Result<()>,
    ) -> Result<()> {
        if !self.arguments.is_merged() {
            return part(self, r);
        }
        let wave = self.arguments.sgpr(r.b, SystemSgpr::MergedWaveInfo);
        begin_lanes(r.b, wave, 8);
        part(self, r)?;
        end_if(r.b);
        Ok(())
    }

    /// A load or store of another invocation's input or output.
    pub fn stage_io(&mut self, r: &mut Rebuild, old: Value) -> Value {
        let (inst, operands) = (&r.source[old], r.operands(old));
        let (io, vertex, locations) = (inst.imm.into(), operands[0], operands[1]);
        let loaded = match (self.interface.stage, self.linkage.chain.patches) {
            (Stage::Geometry, _) => self.geometry_input(r.b, io, vertex, locations),
            (_, Some(patches)) => {
                let place = super::tessellation::Place { io, vertex, locations };
                self.patch_io(r.b, &patches, inst.op, place, operands.get(2).copied())
            }
            _ => None,
        };
        loaded.unwrap_or_else(|| r.b.undef(Type::B32))
    }
}
