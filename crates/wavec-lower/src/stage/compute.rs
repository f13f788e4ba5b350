//! Compute shaders.

use wavec_ir::{Builder, Op, Rebuild, Value};
use wavec_isa::registers::{
    compute_dispatch_initiator, compute_num_thread_x, compute_num_thread_y, compute_num_thread_z,
};
use wavec_isa::{Feature, Generation, Quirk, WaveSize};

use crate::arguments::Arguments;
use crate::hardware_stage::SystemSgpr;
use crate::lowering::Lowering;
use crate::{ErrorKind, Result};

const MAX_INVOCATIONS: u32 = 1024;

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn compute_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        let invocations = self.set_workgroup_registers()?;
        self.body(r)?;
        Ok(invocations)
    }

    /// Returns the size of the workgroup.
    pub(super) fn set_workgroup_registers(&mut self) -> Result<u32> {
        let [x, y, z] = self.interface.workgroup_size;
        let invocations = x.saturating_mul(y).saturating_mul(z);
        if invocations == 0 {
            return Err(ErrorKind::InvalidShader.because("the workgroup has no invocations"));
        }
        if invocations > MAX_INVOCATIONS {
            let message = format!("a workgroup of {x} x {y} x {z} is past the hardware's 1024");
            return Err(ErrorKind::MissingHardware.because(message));
        }
        let (shared, limit) = (self.interface.shared_bytes, self.target.gpu.max_lds_bytes());
        if shared > limit {
            let message =
                format!("{shared} bytes of shared memory are past the hardware's {limit}");
            return Err(ErrorKind::MissingHardware.because(message));
        }
        self.registers.set(compute_num_thread_x::NUM_THREAD_FULL, x);
        self.registers.set(compute_num_thread_y::NUM_THREAD_FULL, y);
        self.registers.set(compute_num_thread_z::NUM_THREAD_FULL, z);
        self.registers.set_flag(compute_dispatch_initiator::COMPUTE_SHADER_EN, true);
        let is_wave32 = self.target.wave_size == WaveSize::Wave32;
        self.registers.set_flag(compute_dispatch_initiator::CS_W32_EN, is_wave32);
        Ok(invocations)
    }

    pub(super) fn waves_per_workgroup(&self) -> u32 {
        let invocations: u32 = self.interface.workgroup_size.iter().product();
        invocations.div_ceil(self.target.wave_size.lanes())
    }

    pub(super) fn local_id(&mut self, b: &mut Builder, axis: usize) -> Value {
        match self.interface.workgroup_size[axis] {
            1 => b.u32(0),
            _ => self.arguments.local_id(b, axis, self.interface.workgroup_size),
        }
    }

    pub(super) fn local_index(&mut self, b: &mut Builder) -> Value {
        let (mut index, mut stride) = (b.u32(0), 1);
        for (axis, size) in self.interface.workgroup_size.into_iter().enumerate() {
            if size > 1 {
                let id = self.local_id(b, axis);
                let term = b.int_op_by(Op::IMul, id, stride);
                index = b.iadd(term, index);
                stride *= u64::from(size);
            }
        }
        index
    }

    pub(super) fn workgroup_id(&mut self, b: &mut Builder, axis: usize) -> Value {
        use SystemSgpr::{WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ};
        let sgpr = [WorkgroupIdX, WorkgroupIdY, WorkgroupIdZ][axis];
        if !self.has(Feature::IdsInTrapRegisters) {
            let id = self.arguments.sgpr(b, sgpr);
            // Dispatches are limited to this along Y and Z, as GFX12's 16 bits demand.
            b.assume_at_most(id, if axis == 0 { u32::MAX } else { 0xffff });
            return id;
        }
        self.arguments.enable(sgpr);
        if axis == 0 {
            return Arguments::trap_register(b, 9);
        }
        let y_and_z = Arguments::trap_register(b, 7);
        b.bit_field(y_and_z, 16 * (axis as u32 - 1), 16, false)
    }

    pub(super) fn wave_index(&mut self, b: &mut Builder) -> Value {
        if self.waves_per_workgroup() == 1 {
            return b.u32(0);
        }
        if self.has(Feature::IdsInTrapRegisters) {
            let info = Arguments::trap_register(b, 8);
            return b.bit_field(info, 25, 5, false);
        }
        if self.platform.is_hsa && self.has_quirk(Quirk::WaveIdIsOrderedAppendTerm) {
            let own = self.local_index(b);
            let first = b.int_op(Op::ReadFirstLane, &[own]);
            return b.int_op_by(Op::UShr, first, self.target.wave_size.lanes().ilog2().into());
        }
        let info = self.arguments.sgpr(b, SystemSgpr::WorkgroupInfo);
        let has_own_field = self.target.generation() >= Generation::Gfx10_3;
        let (offset, width) = if has_own_field { (20, 5) } else { (6, 6) };
        b.bit_field(info, offset, width, false)
    }
}
