//! Stand-ins for the opcodes that selection uses freely and some generations lack.

use super::Selector;
use crate::Error;
use crate::mir::{Arg, Draft};
use wavec_isa::{Generation, Op};

impl Selector<'_> {
    #[cold]
    pub(super) fn substitute(&mut self, mut inst: Draft) {
        let ([result, _], [a, b, c, _]) = (inst.defs, inst.srcs);
        match inst.op {
            Op::v_add_nc_u32 | Op::v_sub_nc_u32 => {
                let adds = inst.op == Op::v_add_nc_u32;
                let carry = inst.defs[1].temp().unwrap_or_else(|| self.mask_temp());
                inst = Draft { op: if adds { Op::v_add_co_u32 } else { Op::v_sub_co_u32 }, ..inst }
                    .with_second_def(carry);
                if !inst.mods.clamp || self.gpu.generation() >= Generation::Gfx8 {
                    return self.push(inst);
                }
                let wrapped = self.vgpr();
                self.push_valu(Draft::new(inst.op, wrapped, &[a, b]).with_second_def(carry));
                self.push(Draft::new(
                    Op::v_cndmask_b32,
                    result,
                    &[wrapped.into(), Arg::int(-i32::from(adds)), carry.into()],
                ));
            }
            Op::v_lshlrev_b64 => self.push(Draft::new(Op::v_lshl_b64, result, &[b, a])),
            Op::v_lshrrev_b64 => self.push(Draft::new(Op::v_lshr_b64, result, &[b, a])),
            Op::v_ashrrev_i64 => self.push(Draft::new(Op::v_ashr_i64, result, &[b, a])),
            Op::v_lshl_or_b32 => {
                let shifted = self.valu(Op::v_lshlrev_b32, &[b, a]);
                self.push_valu(Draft::new(Op::v_or_b32, result, &[c, shifted]));
            }
            Op::s_andn1_saveexec_b64 => {
                let inverted = self.mask_op(Op::s_not_b64, &[a]);
                self.push(Draft {
                    op: Op::s_and_saveexec_b64,
                    srcs: [inverted, Arg::None, Arg::None, Arg::None],
                    ..inst
                });
            }
            Op::s_cmp_lg_u64 | Op::s_cmp_eq_u64 => {
                let difference = self.out.temp(crate::mir::File::Scalar, 2);
                self.push(Draft::new(Op::s_xor_b64, difference, &[a, b]));
                if inst.op == Op::s_cmp_eq_u64 {
                    let differs = self.salu(Op::s_cselect_b32, &[Arg::int(1), Arg::ZERO]);
                    self.push(Draft::new(Op::s_cmp_eq_u32, Arg::None, &[differs, Arg::ZERO]));
                }
            }
            Op::s_pack_ll_b32_b16 | Op::s_pack_lh_b32_b16 | Op::s_pack_hh_b32_b16 => {
                let low = match inst.op {
                    Op::s_pack_hh_b32_b16 => self.salu(Op::s_lshr_b32, &[a, Arg::int(16)]),
                    _ => self.salu(Op::s_and_b32, &[a, Arg::Literal(0xffff)]),
                };
                let high = match inst.op {
                    Op::s_pack_ll_b32_b16 => self.salu(Op::s_lshl_b32, &[b, Arg::int(16)]),
                    _ => self.salu(Op::s_and_b32, &[b, Arg::Literal(0xffff_0000)]),
                };
                self.salu_into(Op::s_or_b32, result, &[low, high]);
            }
            Op::s_mul_hi_u32 | Op::s_mul_hi_i32 => {
                let op =
                    if inst.op == Op::s_mul_hi_u32 { Op::v_mul_hi_u32 } else { Op::v_mul_hi_i32 };
                let product = self.valu(op, &[a, b]);
                self.push(Draft::new(Op::v_readfirstlane_b32, result, &[product]));
            }
            op => {
                let what = format!("an operation that needs `{op}` on {}", self.gpu);
                self.error.get_or_insert(Error::Unsupported { what, position: self.position });
            }
        }
    }
}
