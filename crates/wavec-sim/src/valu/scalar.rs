//! Float arithmetic with a scalar result, which computes what one lane of the VALU would.

use wavec_isa::{Gpu, Inst, InstFormat, Modifiers, Op, Reg};

use super::{Plan, Work, extend, plan};
use crate::wave::{Wave, index_of};

/// The plan of an `s_*` float or a `v_s_*` instruction.
pub(crate) fn plan_scalar(inst: &Inst, gpu: Gpu) -> Option<Plan> {
    let (info, mut mods) = (inst.op.info(), inst.mods);
    let is_float = info.defs[0].is_float() || info.srcs[0].is_float();
    let name = match inst.op {
        Op::s_cvt_pk_rtz_f16_f32 => "cvt_pkrtz_f16_f32",
        Op::s_cvt_hi_f32_f16 => {
            mods = Modifiers { op_sel: 1, ..mods };
            "cvt_f32_f16"
        }
        _ if !is_float || info.format == InstFormat::Smem => return None,
        _ => info.name.strip_prefix("s_").or(info.name.strip_prefix("v_s_"))?,
    };
    let op = match inst.op.compare() {
        Some(compare) => Op::v_cmp(compare.condition, compare.ty)?,
        None => *Op::ALL.iter().find(|op| op.name().strip_prefix("v_") == Some(name))?,
    };
    let result = if inst.defs[0].is_none() { Reg::VCC } else { Reg::V0 };
    plan(&Inst::new(op, &[result.into()], &inst.srcs).with_mods(mods), gpu)
}

impl Plan {
    /// Runs a plan from [`plan_scalar`], whatever `exec` is.
    pub fn execute_scalar(&self, inst: &Inst, wave: &mut Wave, work: &mut Work) {
        self.evaluate(wave, None, 1, work);
        if inst.defs[0].is_none() {
            wave.scc = work.mask_out & 1 != 0;
        } else {
            let bits = if self.high_sources.is_empty() { self.output.bits } else { 32 };
            wave.set_sgpr(index_of(inst.defs[0]), extend(work.results[0], bits, false) as u32);
        }
    }
}
