//! A mesh shader as an NGG shader that the hardware launches once for each workgroup.
//!
//! An output that only its exporting lane touches stays in a register. The others go to LDS or, if
//! that is too small, to a ring in memory. A lane exports only one vertex and one primitive, so the
//! hardware's workgroup is as large as the largest of the shader's own, its vertices and its
//! primitives. The spare waves do nothing but keep step with the barriers.

mod export;
mod layout;
mod outputs;

use smallvec::SmallVec;
use wavec_abi::Parameter;
use wavec_ir::{
    Barrier, Builder, Compare, Flags, Inst, Op, Rebuild, Rewrite, Scope, SystemValue,
    SystemValueKind as Kind, Type, Value, Var,
};
use wavec_isa::Generation;
use wavec_isa::registers::*;

use super::group::NggGroup;
use super::handover::{begin_where, dword};
use crate::hardware_stage::{SystemSgpr, VertexVgpr};
use crate::lowering::Lowering;
use crate::{Error, ErrorKind, Result};
use outputs::Outputs;

const MAX_INVOCATIONS: u32 = 256;

// The header, which follows the shader's shared memory.
const COUNTS: u32 = 0;
const FINISHED: u32 = 8;
const HEADER_BYTES: u32 = 16;

struct Mesh<'a, 'b> {
    lowering: &'a mut Lowering<'b>,
    outputs: Outputs,
    /// The lane's place in the workgroup, and its wave's.
    index: Value,
    wave: Value,
    /// The waves that run the shader's own code.
    own_waves: u32,
    /// Whether spare waves must join the shader's barriers.
    keeps_step: bool,
}

fn load_dword(b: &mut Builder, address: Value, offset: u32) -> Value {
    b.load(Op::LoadShared, &[address], dword(offset), Flags::NO_WRAP)
}

fn store_dword(b: &mut Builder, address: Value, offset: u32, data: Value) {
    b.store(Op::StoreShared, &[address, data], dword(offset), Flags::NO_WRAP);
}

fn begin_if_below(b: &mut Builder, value: Value, limit: u32, all: u32) {
    let bound = b.u32(limit);
    let holds = if limit < all { b.icmp(Compare::LT, value, bound) } else { b.bool(true) };
    b.begin_if(holds, Flags::KEEP);
}

impl Lowering<'_> {
    /// Returns the size of the hardware's workgroup.
    pub fn mesh_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        let (declared, lanes) = (self.interface.primitives, self.target.wave_size.lanes());
        let invocations: u32 = self.interface.workgroup_size.iter().product();
        if invocations > MAX_INVOCATIONS {
            let message = format!(
                "a mesh workgroup of {invocations} is past the hardware's {MAX_INVOCATIONS}"
            );
            return Err(ErrorKind::MissingHardware.because(message));
        }
        let size = invocations
            .max(declared.output_vertices)
            .max(declared.output_primitives)
            .next_multiple_of(lanes);
        let (waves, own_waves) = (size / lanes, invocations.div_ceil(lanes));
        let outputs = self.plan_mesh_outputs(r, waves)?;

        let info = self.arguments.sgpr(r.b, SystemSgpr::MergedWaveInfo);
        let wave = r.b.bit_field(info, 24, waves.next_power_of_two().ilog2(), false);
        let (first, lane) = (
            r.b.int_op_by(Op::IMul, wave, lanes.into()),
            r.b.emit(Inst::new(Op::LaneId, Type::B32, &[])),
        );
        let index = r.b.iadd(lane, first);
        let waits = |inst: &Inst| {
            inst.op == Op::Barrier && Barrier::from(inst.imm).execution >= Scope::Workgroup
        };
        let keeps_step = (2..waves).contains(&own_waves) && r.source.insts.iter().any(waits);
        let mut mesh = Mesh { lowering: self, outputs, index, wave, own_waves, keeps_step };

        if keeps_step {
            mesh.set_finished(r.b, false);
        }
        mesh.clear_outputs(r.b, size);
        begin_if_below(r.b, wave, own_waves, waves);
        begin_if_below(r.b, index, invocations, own_waves * lanes);
        mesh.lowering.locals.place(r, mesh.lowering.survey)?;
        r.run(&mut mesh).map_err(|error| Error { position: r.b.position, ..error })?;
        r.b.float_flags = Flags::empty();
        r.b.end_if();
        if keeps_step {
            mesh.meet_spare_waves(r.b);
        }
        r.b.end_if();
        if !keeps_step && mesh.outputs.pass_through_memory() {
            mesh.synchronize(r.b);
        }
        mesh.lowering.set_mesh_registers(size);
        mesh.export(r.b)?;
        Ok(size)
    }

    fn set_mesh_registers(&mut self, size: u32) {
        let declared = self.interface.primitives;
        let (vertices, primitives) = (declared.output_vertices, declared.output_primitives);
        // Each workgroup stands for one point that is drawn.
        self.set_ngg_group(NggGroup::plain(1, 1, vertices));
        let registers = &mut self.registers;
        let knows_grids = self.target.generation() >= Generation::Gfx11;
        registers.set(vgt_shader_stages_en::GS_FAST_LAUNCH, 1 + u32::from(knows_grids));
        registers.set(vgt_gs_max_vert_out::MAX_VERT_OUT, if knows_grids { vertices } else { size });
        registers.set(ge_ngg_subgrp_cntl::PRIM_AMP_FACTOR, primitives);
        if knows_grids {
            registers.set(spi_shader_gs_meshlet_dim::NUM_THREAD_X, size - 1);
            registers.set(spi_shader_gs_meshlet_dim::THREADGROUP_SIZE, size - 1);
            registers.set(spi_shader_gs_meshlet_exp_alloc::MAX_EXP_VERTS, vertices);
            registers.set(spi_shader_gs_meshlet_exp_alloc::MAX_EXP_PRIMS, primitives);
        }
        if self.target.generation() >= Generation::Gfx12 {
            registers.set_word(spi_shader_gs_meshlet_ctrl::REGISTER, 0);
        }
    }
}

impl Mesh<'_, '_> {
    fn begin_first_lane(&self, b: &mut Builder) {
        begin_where(b, self.index, Compare::EQ, 0);
    }

    fn set_finished(&self, b: &mut Builder, is_finished: bool) {
        let (zero, flag) = (b.u32(0), b.u32(is_finished.into()));
        self.begin_first_lane(b);
        store_dword(b, zero, self.outputs.header + FINISHED, flag);
        b.end_if();
    }

    /// Ends the arm of the shader's own waves, and makes that of the spare ones.
    ///
    /// Barriers come in pairs. A spare wave looks at the flag within each pair, when no wave can
    /// be setting it, and so leaves after exactly the last one.
    fn meet_spare_waves(&self, b: &mut Builder) {
        let zero = b.u32(0);
        self.set_finished(b, true);
        self.synchronize(b);
        self.synchronize(b);
        b.begin_else();
        let exit = b.begin_loop(&[], Flags::KEEP);
        self.synchronize(b);
        let flag = load_dword(b, zero, self.outputs.header + FINISHED);
        self.synchronize(b);
        let finished = b.icmp(Compare::NE, flag, zero);
        b.break_if(finished, exit);
        b.end_loop();
    }

    /// What orders shared memory orders the outputs too, wherever they lie.
    fn emit_barrier(&self, b: &mut Builder, mut barrier: Barrier) -> Value {
        barrier.device_memory |= barrier.shared_memory && self.outputs.use_ring();
        b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(barrier))
    }

    /// Waits for all waves, and for their accesses to LDS and to the outputs.
    fn synchronize(&self, b: &mut Builder) {
        let (execution, memory) = (Scope::Workgroup, Scope::Workgroup);
        let (acquire, release, shared_memory, device_memory) = (true, true, true, false);
        let barrier = Barrier { execution, memory, acquire, release, shared_memory, device_memory };
        self.emit_barrier(b, barrier);
    }

    fn barrier(&self, b: &mut Builder, mut barrier: Barrier) -> Value {
        if self.own_waves == 1 {
            barrier.execution = barrier.execution.min(Scope::Subgroup);
        } else if self.keeps_step && barrier.execution >= Scope::Workgroup {
            self.synchronize(b);
        }
        self.emit_barrier(b, barrier)
    }

    fn workgroup_id(&mut self, b: &mut Builder, axis: usize) -> Value {
        let lowering = &mut *self.lowering;
        if lowering.target.generation() >= Generation::Gfx11 {
            let sgpr = if axis == 2 {
                SystemSgpr::AttributeRingOffset
            } else {
                SystemSgpr::PatchRingOffset
            };
            let pair = lowering.arguments.sgpr(b, sgpr);
            return b.bit_field(pair, if axis == 0 { 0 } else { 16 }, 16, false);
        }
        // The workgroups are counted as vertices.
        let vertex = lowering.arguments.vertex_vgpr(b, VertexVgpr::VertexId);
        let linear = b.emit(Inst::new(Op::ReadFirstLane, Type::B32, &[vertex]));
        let counts = lowering.workgroup_counts(b);
        coordinate(b, linear, counts, axis)
    }

    fn system_value(&mut self, b: &mut Builder, value: SystemValue) -> Result<Value> {
        let axis = usize::from(value.component).min(2);
        Ok(match value.kind {
            Kind::LocalInvocationIndex => self.index,
            Kind::LocalInvocationId => {
                let sizes = self.lowering.interface.workgroup_size;
                let is_last = sizes[axis + 1..].iter().all(|&size| size == 1);
                let sizes = sizes.map(|size| b.u32(size));
                if is_last {
                    outer_part(b, self.index, sizes, axis)
                } else {
                    coordinate(b, self.index, sizes, axis)
                }
            }
            Kind::WorkgroupId => self.workgroup_id(b, axis),
            Kind::NumWorkgroups => self.lowering.workgroup_counts(b)[axis],
            Kind::SubgroupId => self.wave,
            Kind::NumSubgroups => b.u32(self.own_waves),
            Kind::DrawIndex => self.lowering.parameter(b, Parameter::DrawIndex),
            _ => self.lowering.system_value(b, value)?,
        })
    }
}

/// What is left of a place in a grid without the axes before `axis`.
fn outer_part(b: &mut Builder, linear: Value, sizes: [Value; 3], axis: usize) -> Value {
    sizes[..axis].iter().fold(linear, |rest, &size| b.int_op(Op::UDiv, &[rest, size]))
}

fn coordinate(b: &mut Builder, linear: Value, sizes: [Value; 3], axis: usize) -> Value {
    let rest = outer_part(b, linear, sizes, axis);
    if axis == 2 { rest } else { b.int_op(Op::URem, &[rest, sizes[axis]]) }
}

impl Rewrite for Mesh<'_, '_> {
    type Error = Error;

    fn carried(&mut self, r: &Rebuild, start: Value) -> SmallVec<[Var; 16]> {
        self.outputs.set_by(&r.source.insts[start.index()..r.source.end_of(start).index()])
    }

    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value> {
        let inst = r.source[old];
        Ok(match inst.op {
            Op::Barrier => self.barrier(r.b, inst.imm.into()),
            Op::LoadSystemValue => self.system_value(r.b, inst.imm.into())?,
            Op::PayloadAddress => self.lowering.payload_address(r.b),
            Op::LoadStageOutput => {
                let at = [0, 1].map(|n| r.get(inst.args[n]));
                self.load_output(r.b, inst.imm.into(), at)
            }
            Op::StoreStageOutput => {
                let [row, locations, data] = inst.args.map(|operand| r.get(operand));
                self.store_output(r.b, inst.imm.into(), [row, locations], data);
                data
            }
            Op::SetMeshOutputs => {
                let counts = [0, 1].map(|n| r.get(inst.args[n]));
                self.set_counts(r.b, counts);
                counts[0]
            }
            _ => self.lowering.instruction(r, old)?,
        })
    }
}
