//! A stage of a ray pipeline that is a shader of its own. All of them start with the same registers.

use wavec_abi::Parameter;
use wavec_ir::{Op, RayArea, RayWord, Rebuild, Value};

use crate::Result;
use crate::arguments::Arguments;
use crate::hardware_stage::SystemSgpr;
use crate::lowering::Lowering;

impl Lowering<'_> {
    /// Returns the size of the workgroup.
    pub fn ray_shader(&mut self, r: &mut Rebuild) -> Result<u32> {
        for half in 0..2 {
            self.parameter(r.b, Parameter::RayLaunch(half));
        }
        for id in [SystemSgpr::WorkgroupIdX, SystemSgpr::WorkgroupIdY, SystemSgpr::WorkgroupIdZ] {
            self.arguments.enable(id);
        }
        // The stack is in scratch memory, which the code sets up only if it has some of its own.
        self.locals.scratch_bytes = 16;
        self.compute_shader(r)
    }

    pub fn ray_register(&mut self, r: &mut Rebuild, old: Value) -> Value {
        let inst = r.source[old];
        let RayWord { area, index } = inst.imm.into();
        match (inst.op, area) {
            (Op::LoadRayWord, RayArea::Vgpr) => return self.arguments.left_vgpr(r.b, index as u8),
            (Op::LoadRayWord, _) => return Arguments::left_sgpr(r.b, index as u8),
            (_, RayArea::Vgpr) => self.exchange.left.push((index as u8, r.get(inst.args[0]))),
            _ => self.exchange.left_sgprs.push((index as u8, r.get(inst.args[0]))),
        }
        Value::NONE
    }
}
