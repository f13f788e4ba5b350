//! A task shader: a compute shader whose workgroups each fill one entry of two rings. One entry
//! holds the payload; the other tells the command processor how many mesh workgroups to launch.

use wavec_abi::{Parameter, Ring, TASK_DRAW_BYTES, TASK_PAYLOAD_BYTES, TASK_RING_ENTRIES};
use wavec_ir::{
    Access, Barrier, Builder, Compare, Flags, Inst, Op, Rebuild, Rewrite, Scope, Stage, Type, Value,
};

use super::handover::begin_where;
use super::vertex_output::wait_for_stores;
use crate::lowering::Lowering;
use crate::{Error, Result};

struct TaskBody<'a, 'b>(&'a mut Lowering<'b>);

impl Rewrite for TaskBody<'_, '_> {
    type Error = Error;

    fn instruction(&mut self, r: &mut Rebuild, old: Value) -> Result<Value> {
        match r.source[old].op {
            Op::PayloadAddress => Ok(self.0.payload_address(r.b)),
            Op::EmitMeshTasks => {
                let grid = r.operands(old);
                self.0.launch_meshes(r.b, &grid);
                Ok(grid[0])
            }
            _ => self.0.instruction(r, old),
        }
    }
}

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn task_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        let invocations = self.set_workgroup_registers()?;
        self.workgroup_counts(r.b);
        self.locals.place(r, self.survey)?;
        r.run(&mut TaskBody(self)).map_err(|error| Error { position: r.b.position, ..error })?;
        Ok(invocations)
    }

    /// The command processor writes the three to consecutive SGPRs, so they are asked for together.
    pub(super) fn workgroup_counts(&mut self, b: &mut Builder) -> [Value; 3] {
        [0, 1, 2].map(|axis| self.parameter(b, Parameter::WorkgroupCount(axis)))
    }

    /// The number of the workgroup's entry, counted since the rings began.
    fn ring_entry(&mut self, b: &mut Builder) -> Value {
        let first = self.parameter(b, Parameter::TaskRingEntry);
        if self.interface.stage == Stage::Mesh {
            return first;
        }
        let [width, height, _] = self.workgroup_counts(b);
        let [x, y, z] = [0, 1, 2].map(|axis| self.workgroup_id(b, axis));
        let index = [(height, y), (width, x)].into_iter().fold(z, |outer, (count, id)| {
            let before = b.imul(outer, count);
            b.iadd(before, id)
        });
        b.iadd(first, index)
    }

    fn entry_offset(&mut self, b: &mut Builder, entry_bytes: u32) -> Value {
        let entry = self.ring_entry(b);
        let place = b.int_op_by(Op::And, entry, (TASK_RING_ENTRIES - 1).into());
        b.int_op_by(Op::IMul, place, entry_bytes.into())
    }

    pub(super) fn payload_address(&mut self, b: &mut Builder) -> Value {
        let ring = self.ring(b, Ring::TaskPayload);
        let (low, high) = (b.extract(ring, 0), b.extract(ring, 1));
        let (high, zero) = (b.bit_field(high, 0, 16, true), b.u32(0));
        let offset = self.entry_offset(b, TASK_PAYLOAD_BYTES);
        let (base, offset) = (b.pack64(low, high), b.pack64(offset, zero));
        b.iadd(base, offset)
    }

    fn launch_meshes(&mut self, b: &mut Builder, grid: &[Value]) {
        // Every wave's part of the payload must have arrived before a mesh shader starts.
        let barrier = Barrier {
            execution: Scope::Workgroup,
            memory: Scope::Device,
            release: true,
            device_memory: true,
            ..Barrier::default()
        };
        b.emit(Inst::new(Op::Barrier, Type::VOID, &[]).with_imm(barrier));
        let index = self.local_index(b);
        begin_where(b, index, Compare::EQ, 0);
        let ring = self.ring(b, Ring::TaskDraw);
        let offset = self.entry_offset(b, TASK_DRAW_BYTES);
        let flags = self.front_end_flags() | Flags::VOLATILE;
        let object = Access::UNKNOWN_OBJECT;
        let access = Access { bytes: 12, align_log2: 2, object, ..Access::default() };
        let counts = b.vec(grid);
        b.store(Op::StoreBuffer, &[ring, offset, counts], access, flags);
        wait_for_stores(b);

        // The bit that says "ready" flips with each pass through the ring.
        let entry = self.ring_entry(b);
        let ready = b.bit_field(entry, TASK_RING_ENTRIES.ilog2(), 1, false);
        b.store(
            Op::StoreBuffer,
            &[ring, offset, ready],
            Access { offset: 12, bytes: 1, ..access },
            flags,
        );
        b.end_if();
    }
}
