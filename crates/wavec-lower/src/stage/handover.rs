//! The shaders that feed a control or geometry shader, and what those stages have in common.

use wavec_abi::Ring;
use wavec_ir::{
    Access, Barrier, Builder, Compare, Flags, Inst, Io, Op, Rebuild, Scope, Stage, Type, Value,
};
use wavec_isa::{Feature, Quirk};

use super::{begin_lanes, end_if};
use crate::Result;
use crate::chain::{Handover, Patches};
use crate::hardware_stage::{HardwareStage, SystemSgpr, VertexVgpr};
use crate::lowering::Lowering;
use crate::shader::is_same_output;

/// In the ring that feeds a legacy geometry shader, a wave keeps each dword of its lanes together.
pub const RING_DWORD_STRIDE: u32 = 4 * 64;

const MAX_GROUP_LANES: u32 = 256;

/// A dword at a constant offset.
pub fn dword(offset: u32) -> Access {
    let object = Access::UNKNOWN_OBJECT;
    Access { offset: offset as i32, bytes: 4, align_log2: 2, object, ..Access::default() }
}

/// What the first shader of a merged wave leaves for the second, and what else stages keep in LDS.
/// As two objects, they do not keep each other's accesses from merging.
const INPUTS: u16 = 0;
const OTHERS: u16 = 1;

pub fn load_input(b: &mut Builder, address: Value, offset: u32) -> Value {
    b.load(Op::LoadShared, &[address], Access { object: INPUTS, ..dword(offset) }, Flags::NO_WRAP)
}

pub fn load_dword(b: &mut Builder, address: Value, offset: u32) -> Value {
    b.load(Op::LoadShared, &[address], Access { object: OTHERS, ..dword(offset) }, Flags::NO_WRAP)
}

pub fn store_dword(b: &mut Builder, address: Value, offset: u32, data: Value) {
    let access = Access { object: OTHERS, ..dword(offset) };
    b.store(Op::StoreShared, &[address, data], access, Flags::NO_WRAP);
}

/// A half takes the low bits.
pub fn as_dword(b: &mut Builder, value: Value) -> Value {
    if b.ty(value) != Type::B16 {
        return value;
    }
    let upper = b.undef(Type::B16);
    b.pack_halves(value, upper)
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

pub const LDS_BARRIER: Barrier = Barrier {
    execution: Scope::Workgroup,
    memory: Scope::Workgroup,
    acquire: true,
    release: true,
    device_memory: false,
    shared_memory: true,
};

/// Lets the workgroup see what its waves have stored in LDS.
pub fn meet(b: &mut Builder) {
    b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(LDS_BARRIER));
}

/// Opens an `if` for the lanes where `value` compares so with `constant`.
pub fn begin_where(b: &mut Builder, value: Value, compare: Compare, constant: u32) {
    let constant = b.u32(constant);
    let holds = b.icmp(compare, value, constant);
    b.begin_if(holds, Flags::KEEP);
}

/// A component of a patch or of one of its vertices.
#[derive(Clone, Copy)]
pub struct Place {
    pub io: Io,
    pub vertex: Value,
    /// Added to the location.
    pub locations: Value,
}

impl Lowering<'_> {
    /// The first half of a merged shader. If the second runs in the same lanes, its `if` stays open.
    pub fn merged_feeder(
        &mut self,
        r: &mut Rebuild,
        feed: fn(&mut Self, &mut Rebuild) -> Result<()>,
    ) -> Result<()> {
        let hull = self.hull_patches();
        self.arguments.may_be_shifted = self.has_quirk(Quirk::LsVgprsShifted)
            && hull.is_some_and(|patches| patches.input_points > patches.output_points);
        let wave = self.arguments.sgpr(r.b, SystemSgpr::MergedWaveInfo);
        begin_lanes(r.b, wave, 0);
        feed(self, r)?;
        self.arguments.may_be_shifted = false;
        match hull.filter(|patches| patches.shares_lanes) {
            Some(patches) if patches.inputs.vertex_dwords() == 0 => {}
            Some(_) => self.meet_in_patch(r.b),
            None => {
                end_if(r.b);
                if hull.is_none_or(|patches| patches.inputs.vertex_dwords() != 0) {
                    meet(r.b);
                }
            }
        }
        Ok(())
    }

    /// The patches, in the stages before the tessellator.
    pub(super) fn hull_patches(&self) -> Option<Patches> {
        let is_before = matches!(self.arguments.stage, HardwareStage::Local | HardwareStage::Hull);
        self.linkage.chain.patches.filter(|_| is_before)
    }

    /// Runs a vertex or evaluation shader, and hands on what the next stage reads of it.
    pub fn feeder(&mut self, r: &mut Rebuild) -> Result<()> {
        self.fetch_vertex(r.b)?;
        self.body(r)?;
        if let Some((_, &read)) = self.linkage.chain.receiver(self.interface.stage) {
            self.hand_on(r.b, read);
        }
        Ok(())
    }

    /// Puts the outputs where the next stage, which `read`s these of them, looks.
    pub(super) fn hand_on(&mut self, b: &mut Builder, read: Handover) {
        let handover = self.hull_patches().map_or(read, |patches| patches.inputs);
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
        for &(io, value) in self.outputs.iter() {
            let value = as_dword(b, value);
            self.values.forwarded.push((io, value));
            let Some((_, place)) = handover.place(io) else { continue };
            match ring {
                Some(ring) => {
                    let (access, flags) = (dword(place * RING_DWORD_STRIDE), Flags::COHERENT);
                    b.store(Op::StoreBuffer, &[ring, start, value], access, flags | Flags::NO_WRAP);
                }
                None => {
                    let access = Access { object: INPUTS, ..dword(4 * place) };
                    b.store(Op::StoreShared, &[start, value], access, Flags::NO_WRAP);
                }
            }
        }
    }

    pub(super) fn ring(&mut self, b: &mut Builder, ring: Ring) -> Value {
        self.ask_for(b, Type::dwords(4), |abi, b| abi.ring(b, ring))
    }

    /// From GFX11 on: the wave's number in its workgroup.
    pub(super) fn hull_wave(&mut self, b: &mut Builder) -> Value {
        let info = self.arguments.sgpr(b, SystemSgpr::HullWaveId);
        b.bit_field(info, 0, 3, false)
    }

    /// The lane's number among all of its workgroup.
    pub(super) fn index_in_workgroup(&mut self, b: &mut Builder) -> Value {
        let wave = match self.arguments.stage {
            HardwareStage::Hull if self.has(Feature::ArchitectedScratch) => self.hull_wave(b),
            HardwareStage::Local | HardwareStage::Hull => {
                return self.arguments.vertex_vgpr(b, VertexVgpr::LocalVertex);
            }
            _ => {
                let info = self.arguments.sgpr(b, SystemSgpr::MergedWaveInfo);
                b.bit_field(
                    info,
                    24,
                    (MAX_GROUP_LANES / self.target.wave_size.lanes()).ilog2(),
                    false,
                )
            }
        };
        let lane = b.emit(Inst::new(Op::LaneId, Type::B32, &[]));
        let first_lane = b.int_op_by(Op::IMul, wave, self.target.wave_size.lanes().into());
        b.iadd(lane, first_lane)
    }

    /// Runs `work` in the lanes of the second shader of a merged wave, or in all of another.
    pub(super) fn second_half(
        &mut self,
        r: &mut Rebuild,
        work: impl FnOnce(&mut Self, &mut Rebuild) -> Result<()>,
    ) -> Result<()> {
        if !self.arguments.is_merged() {
            return work(self, r);
        }
        if !self.hull_patches().is_some_and(|patches| patches.shares_lanes) {
            let wave = self.arguments.sgpr(r.b, SystemSgpr::MergedWaveInfo);
            begin_lanes(r.b, wave, 8);
        }
        work(self, r)?;
        end_if(r.b);
        Ok(())
    }

    /// A load or store of another invocation's input or output.
    pub fn stage_io(&mut self, r: &mut Rebuild, old: Value) -> Value {
        let (inst, operands) = (&r.source[old], r.operands(old));
        let (io, vertex, locations) = (inst.imm.into(), operands[0], operands[1]);
        let loaded = match (self.interface.stage, self.linkage.chain.patches) {
            (Stage::Geometry, _) => self.geometry_input(r.b, io, vertex, locations),
            (Stage::TessellationControl, Some(patches))
                if inst.op == Op::LoadStageInput && patches.is_forwarded(r.source, inst) =>
            {
                let output =
                    self.values.forwarded.iter().rfind(|output| is_same_output(output.0, io));
                output.map(|&(_, value)| value)
            }
            (_, Some(patches)) => {
                let place = Place { io, vertex, locations };
                self.patch_io(r.b, &patches, inst.op, place, operands.get(2).copied())
            }
            _ => None,
        };
        loaded.unwrap_or_else(|| r.b.undef(Type::B32))
    }
}
