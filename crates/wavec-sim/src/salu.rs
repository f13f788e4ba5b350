//! The scalar ALU.

use wavec_isa::{Inst, InstFormat, Op, OpFlags, OperandType};

use crate::fault::FaultKind;
use crate::valu::cross_lane::relative_offsets;
use crate::valu::extend;
use crate::wave::{EXEC, VCC, Wave, index_of};

/// Executes a scalar instruction that computes a value or SCC.
pub(crate) fn execute(inst: &Inst, wave: &mut Wave) -> Result<(), FaultKind> {
    use Op::*;
    let info = inst.op.info();
    let is_wide = |ty: OperandType| matches!(ty, OperandType::B64 | OperandType::I64);
    let bits = if is_wide(info.srcs[0]) { 64 } else { 32 };
    let [a, mut b] = [0, 1].map(|index| wave.scalar_as(inst.srcs[index], info.srcs[index]));
    let compare = inst.op.compare();
    if info.format == InstFormat::Sopk {
        let signed = compare.is_none_or(|compare| compare.ty.is_signed());
        b = extend(inst.imm().into(), 16, signed) & 0xffff_ffff;
    }
    let signed = |value: u64| extend(value, bits, true) as i64;
    if let Some(compare) = compare.filter(|compare| !compare.ty.is_float()) {
        let order = if compare.ty.is_signed() { signed(a).cmp(&signed(b)) } else { a.cmp(&b) };
        wave.scc = compare.condition.holds(Some(order));
        return Ok(());
    }

    let mut destination = index_of(inst.defs[0]);
    let wide_result = is_wide(info.defs[0]);
    let result_mask = if wide_result { u64::MAX } else { 0xffff_ffff };
    let old = wave.pair(destination) & result_mask;
    let scc = u64::from(wave.scc);
    let place = |value: u64| value as u32 & (bits - 1);
    let old_place = a & if wide_result { 63 } else { 31 };
    let carrying = |exact: u64| (exact, Some(exact >> 32 != 0));
    let overflowing = |exact: i64| (exact as u64, Some(exact != i64::from(exact as i32)));
    let choosing = |first: bool| (if first { a } else { b }, Some(first));
    let (result, flag) = match inst.op {
        s_add_u32 => carrying(a + b),
        s_addc_u32 => carrying(a + b + scc),
        s_sub_u32 => carrying(a.wrapping_sub(b)),
        s_subb_u32 => carrying(a.wrapping_sub(b + scc)),
        s_lshl1_add_u32 => carrying((a << 1) + b),
        s_lshl2_add_u32 => carrying((a << 2) + b),
        s_lshl3_add_u32 => carrying((a << 3) + b),
        s_lshl4_add_u32 => carrying((a << 4) + b),
        s_add_i32 | s_addk_i32 => overflowing(signed(a) + signed(b)),
        s_sub_i32 => overflowing(signed(a) - signed(b)),
        s_min_i32 => choosing(signed(a) < signed(b)),
        s_min_u32 => choosing(a < b),
        s_max_i32 => choosing(signed(a) > signed(b)),
        s_max_u32 => choosing(a > b),
        s_bitcmp0_b32 | s_bitcmp0_b64 => (0, Some(a >> place(b) & 1 == 0)),
        s_bitcmp1_b32 | s_bitcmp1_b64 => (0, Some(a >> place(b) & 1 != 0)),
        s_cselect_b32 | s_cselect_b64 => (if wave.scc { a } else { b }, None),
        s_cmov_b32 | s_cmov_b64 => (if wave.scc { a } else { old }, None),
        s_cmovk_i32 => (if wave.scc { b } else { old }, None),
        s_bitset0_b32 | s_bitset0_b64 => (old & !(1 << old_place), None),
        s_bitset1_b32 | s_bitset1_b64 => (old | 1 << old_place, None),
        op if info.has(OpFlags::WRITES_EXEC) => {
            let exec = wave.pair(EXEC) & result_mask;
            let new = exec_logic(op, a, exec).ok_or_else(|| unsupported(op))? & result_mask;
            if wide_result {
                wave.set_pair(EXEC, new)
            } else {
                wave.set_sgpr(EXEC, new as u32)
            }
            let saves_new = matches!(
                op,
                s_andn1_wrexec_b32 | s_andn1_wrexec_b64 | s_andn2_wrexec_b32 | s_andn2_wrexec_b64
            );
            // The new `exec` wins where it is the destination too.
            (if saves_new || destination == EXEC { new } else { exec }, Some(new != 0))
        }
        op => match relative_offsets(op, wave.m0()) {
            Some([from, to]) => {
                destination = indexed(destination, to)?;
                let indexes_source = from != 0;
                (
                    if indexes_source {
                        wave.pair(indexed(index_of(inst.srcs[0]), from)?)
                    } else {
                        a
                    },
                    None,
                )
            }
            None => (value(op, a, b, bits).ok_or_else(|| unsupported(op))?, None),
        },
    };
    if info.has(OpFlags::WRITES_SCC) {
        wave.scc = flag.unwrap_or(result & result_mask != 0);
    }
    match info.defs[0] {
        OperandType::None => {}
        _ if wide_result => wave.set_pair(destination, result),
        _ => wave.set_sgpr(destination, result as u32),
    }
    Ok(())
}

fn unsupported(op: Op) -> FaultKind {
    FaultKind::Unsupported(op.to_string())
}

fn indexed(sgpr: usize, offset: usize) -> Result<usize, FaultKind> {
    match sgpr + offset {
        index if offset == 0 || index < VCC => Ok(index),
        index => Err(FaultKind::BeyondAllocation {
            register: format!("s{index}"),
            allocated: VCC as u32,
        }),
    }
}

fn exec_logic(op: Op, source: u64, exec: u64) -> Option<u64> {
    use Op::*;
    Some(match op {
        s_and_saveexec_b32 | s_and_saveexec_b64 => source & exec,
        s_or_saveexec_b32 | s_or_saveexec_b64 => source | exec,
        s_xor_saveexec_b32 | s_xor_saveexec_b64 => source ^ exec,
        s_nand_saveexec_b32 | s_nand_saveexec_b64 => !(source & exec),
        s_nor_saveexec_b32 | s_nor_saveexec_b64 => !(source | exec),
        s_xnor_saveexec_b32 | s_xnor_saveexec_b64 => !(source ^ exec),
        s_orn1_saveexec_b32 | s_orn1_saveexec_b64 => !source | exec,
        s_orn2_saveexec_b32 | s_orn2_saveexec_b64 => source | !exec,
        s_andn1_saveexec_b32 | s_andn1_saveexec_b64 | s_andn1_wrexec_b32 | s_andn1_wrexec_b64 => {
            !source & exec
        }
        s_andn2_saveexec_b32 | s_andn2_saveexec_b64 | s_andn2_wrexec_b32 | s_andn2_wrexec_b64 => {
            source & !exec
        }
        _ => return None,
    })
}

/// The result of an opcode whose SCC, if it writes one, says that the result is not zero.
/// `bits` is the width of `a`.
fn value(op: Op, a: u64, b: u64, bits: u32) -> Option<u64> {
    use Op::*;
    let signed = |value: u64| extend(value, bits, true) as i64;
    let inverted = extend(!a, bits, false);
    let shift = b as u32 & (bits - 1);
    let width = (b >> 16 & 0x7f) as u32;
    let lowest = |value: u64| if value == 0 { u64::MAX } else { value.trailing_zeros().into() };
    let highest =
        |value: u64| value.checked_ilog2().map_or(u64::MAX, |top| (bits - 1 - top).into());
    let quads = (a | a >> 1 | a >> 2 | a >> 3) & 0x1111_1111_1111_1111;
    Some(match op {
        s_mov_b32 | s_mov_b64 => a,
        s_movk_i32 => b,
        s_not_b32 | s_not_b64 => !a,
        s_and_b32 | s_and_b64 => a & b,
        s_or_b32 | s_or_b64 => a | b,
        s_xor_b32 | s_xor_b64 => a ^ b,
        s_nand_b32 | s_nand_b64 => !(a & b),
        s_nor_b32 | s_nor_b64 => !(a | b),
        s_xnor_b32 | s_xnor_b64 => !(a ^ b),
        s_andn2_b32 | s_andn2_b64 => a & !b,
        s_orn2_b32 | s_orn2_b64 => a | !b,
        s_lshl_b32 | s_lshl_b64 => a << shift,
        s_lshr_b32 | s_lshr_b64 => a >> shift,
        s_ashr_i32 | s_ashr_i64 => (signed(a) >> shift) as u64,
        s_bfe_u32 | s_bfe_u64 | s_bfe_i32 | s_bfe_i64 if width == 0 => 0,
        s_bfe_u32 | s_bfe_u64 => extend(a >> shift, width.min(64), false),
        s_bfe_i32 | s_bfe_i64 => extend((signed(a) >> shift) as u64, width.min(64), true),
        s_bfm_b32 => ((1 << (a & 31)) - 1) << (b & 31),
        s_bfm_b64 => ((1 << (a & 63)) - 1) << (b & 63),
        s_mul_i32 | s_mulk_i32 => a * b,
        s_add_nc_u64 => a.wrapping_add(b),
        s_sub_nc_u64 => a.wrapping_sub(b),
        s_mul_u64 => a.wrapping_mul(b),
        s_mul_hi_u32 => (a * b) >> 32,
        s_mul_hi_i32 => ((signed(a) * signed(b)) >> 32) as u64,
        s_abs_i32 => signed(a).unsigned_abs(),
        s_absdiff_i32 => signed(a.wrapping_sub(b)).unsigned_abs(),
        s_pack_ll_b32_b16 => a & 0xffff | b << 16,
        s_pack_lh_b32_b16 => a & 0xffff | b & 0xffff_0000,
        s_pack_hl_b32_b16 => a >> 16 | b << 16,
        s_pack_hh_b32_b16 => a >> 16 | b & 0xffff_0000,
        s_sext_i32_i8 => extend(a, 8, true),
        s_sext_i32_i16 => extend(a, 16, true),
        s_brev_b32 | s_brev_b64 => a.reverse_bits() >> (64 - bits),
        s_bcnt0_i32_b32 | s_bcnt0_i32_b64 => inverted.count_ones().into(),
        s_bcnt1_i32_b32 | s_bcnt1_i32_b64 => a.count_ones().into(),
        s_ff0_i32_b32 | s_ff0_i32_b64 => lowest(inverted),
        s_ff1_i32_b32 | s_ff1_i32_b64 => lowest(a),
        s_flbit_i32_b32 | s_flbit_i32_b64 => highest(a),
        s_flbit_i32 | s_flbit_i32_i64 => highest(if signed(a) < 0 { inverted } else { a }),
        s_wqm_b32 | s_wqm_b64 => quads * 15,
        s_quadmask_b32 | s_quadmask_b64 => (0..16).map(|i| (quads >> (4 * i) & 1) << i).sum(),
        s_bitreplicate_b64_b32 => (0..32).map(|i| ((a >> i & 1) * 3) << (2 * i)).sum(),
        _ => return None,
    })
}
