//! Vector instructions that move data between lanes or between registers.

use wavec_isa::{DppControl, Fields, Gpu, Inst, Op, Operand, Reg};

use crate::fault::FaultKind;
use crate::wave::{LANES, Lanes, Wave, index_of, lanes_of};

/// The first source of a DPP instruction as its lanes see it, and the lanes that are written.
#[inline]
pub(super) fn dpp(inst: &Inst, wave: &Wave) -> Option<(Lanes, u64)> {
    let source = || &wave.vgprs[index_of(inst.srcs[0])];
    match inst.fields {
        Fields::Dpp16(dpp) => {
            let enabled = |&lane: &usize| {
                dpp.row_mask >> (lane / 16) & dpp.bank_mask >> (lane / 4 % 4) & 1 != 0
            };
            let enabled =
                lanes_of(wave.exec()).filter(enabled).fold(0, |mask, lane| mask | 1 << lane);
            let (values, found) =
                gather(wave, source(), dpp.fetch_inactive, |lane| dpp_lane(dpp.control, lane));
            Some((values, if dpp.bound_ctrl { enabled } else { enabled & found }))
        }
        Fields::Dpp8(dpp) => {
            let from = |lane: usize| Some(lane & !7 | usize::from(dpp.lanes[lane & 7]));
            Some((gather(wave, source(), dpp.fetch_inactive, from).0, wave.exec()))
        }
        _ => None,
    }
}

/// What each active lane finds in the lane that `from` names, and the lanes that found one.
/// The others get 0.
pub(crate) fn gather(
    wave: &Wave,
    source: &Lanes,
    fetch_inactive: bool,
    from: impl Fn(usize) -> Option<usize>,
) -> (Lanes, u64) {
    let readable = if fetch_inactive { wave.all_lanes() } else { wave.exec() };
    let (mut values, mut found) = ([0; LANES], 0);
    for lane in lanes_of(wave.exec()) {
        if let Some(other) = from(lane).filter(|&other| other < LANES && readable >> other & 1 != 0)
        {
            values[lane] = source[other];
            found |= 1 << lane;
        }
    }
    (values, found)
}

fn dpp_lane(control: DppControl, lane: usize) -> Option<usize> {
    let (row, place) = (lane & !15, lane & 15);
    match control {
        DppControl::QuadPerm(lanes) => Some(lane & !3 | usize::from(lanes) >> (2 * (lane & 3)) & 3),
        DppControl::RowShl(n) => {
            Some(place + usize::from(n)).filter(|&to| to < 16).map(|to| row + to)
        }
        DppControl::RowShr(n) => place.checked_sub(n.into()).map(|to| row + to),
        DppControl::RowRor(n) => Some(row + (place + 16 - usize::from(n)) % 16),
        DppControl::WaveShl1 => Some(lane + 1),
        DppControl::WaveRol1 => Some((lane + 1) % LANES),
        DppControl::WaveShr1 => lane.checked_sub(1),
        DppControl::WaveRor1 => Some((lane + LANES - 1) % LANES),
        DppControl::RowMirror => Some(lane ^ 15),
        DppControl::RowHalfMirror => Some(lane ^ 7),
        DppControl::RowBcast15 => row.checked_sub(1),
        DppControl::RowBcast31 => (lane >= 32).then_some(31),
        DppControl::RowShare(n) => Some(row + usize::from(n)),
        DppControl::RowXmask(n) => Some(lane ^ usize::from(n)),
    }
}

/// Whether [`execute`] knows the opcode.
pub(crate) fn handles(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        v_nop
            | v_clrexcp
            | v_pipeflush
            | v_readfirstlane_b32
            | v_readlane_b32
            | v_writelane_b32
            | v_permlane16_b32
            | v_permlanex16_b32
            | v_permlane64_b32
            | v_swap_b32
            | v_swap_b16
            | v_permlane16_var_b32
            | v_permlanex16_var_b32
    ) || relative_offsets(op, 0).is_some()
}

/// What `m0` adds to the source's and to the destination's register number.
pub(crate) fn relative_offsets(op: Op, m0: u32) -> Option<[usize; 2]> {
    use Op::*;
    let whole = m0 as usize;
    match op {
        v_movrels_b32 | s_movrels_b32 | s_movrels_b64 => Some([whole, 0]),
        v_movreld_b32 | s_movreld_b32 | s_movreld_b64 => Some([0, whole]),
        v_movrelsd_b32 => Some([whole, whole]),
        v_movrelsd_2_b32 | v_swaprel_b32 | s_movrelsd_2_b32 => {
            Some([whole & 0x3ff, whole >> 16 & 0x3ff])
        }
        _ => None,
    }
}

/// Moves the VGPR operands that `m0` names while VGPR indexing is on.
pub(crate) fn index_operands(inst: &mut Inst, m0: u32) -> Result<(), FaultKind> {
    let operands = inst.srcs[..3].iter_mut().chain(&mut inst.defs[..1]);
    for (bit, operand) in (12..).zip(operands).filter(|(_, operand)| operand.is_vgpr()) {
        let vgpr = index_of(*operand) as u32 + (m0 >> bit & 1) * (m0 & 0xff);
        if vgpr >= Gpu::MAX_VGPRS {
            let register = format!("v{vgpr}");
            return Err(FaultKind::BeyondAllocation { register, allocated: Gpu::MAX_VGPRS });
        }
        *operand = Reg::vgpr(vgpr).into();
    }
    Ok(())
}

/// The lanes of its VGPRs that an instruction reads or writes.
pub(crate) fn touched_lanes(inst: &Inst, wave: &Wave) -> u64 {
    use Op::*;
    match (inst.op, inst.fields) {
        (v_readlane_b32 | v_writelane_b32 | v_readfirstlane_b32, _) => 1 << chosen_lane(inst, wave),
        (v_permlane16_b32 | v_permlanex16_b32, _) if inst.mods.op_sel & 1 != 0 => u64::MAX,
        (_, Fields::Dpp16(dpp)) if dpp.fetch_inactive => with_sources(wave.exec(), dpp.control),
        _ => wave.exec(),
    }
}

fn with_sources(exec: u64, control: DppControl) -> u64 {
    let read =
        lanes_of(exec).filter_map(|lane| dpp_lane(control, lane)).filter(|&lane| lane < LANES);
    read.fold(exec, |mask, lane| mask | 1 << lane)
}

fn chosen_lane(inst: &Inst, wave: &Wave) -> usize {
    match inst.op {
        Op::v_readfirstlane_b32 => wave.exec().trailing_zeros() as usize % LANES,
        _ => wave.scalar(inst.srcs[1]) as usize % wave.size,
    }
}

fn lanes(operand: Operand, wave: &Wave) -> Lanes {
    if operand.is_vgpr() { wave.vgprs[index_of(operand)] } else { [wave.scalar(operand); LANES] }
}

pub(crate) fn execute(inst: &Inst, wave: &mut Wave) -> Result<(), FaultKind> {
    use Op::*;
    let (destination, exec) = (index_of(inst.defs[0]), wave.exec());
    match inst.op {
        v_nop | v_clrexcp | v_pipeflush => {}
        v_readfirstlane_b32 | v_readlane_b32 => {
            wave.set_sgpr(destination, lanes(inst.srcs[0], wave)[chosen_lane(inst, wave)]);
        }
        v_writelane_b32 => {
            let lane = chosen_lane(inst, wave);
            wave.vgprs[destination][lane] = wave.scalar(inst.srcs[0]);
        }
        v_swap_b16 => {
            let source = index_of(inst.srcs[0]);
            let [from, to] = [0, 3].map(|bit| 16 * (inst.mods.op_sel >> bit & 1));
            for lane in lanes_of(exec) {
                let differing =
                    wave.vgprs[source][lane] >> from ^ wave.vgprs[destination][lane] >> to;
                wave.vgprs[source][lane] ^= (differing & 0xffff) << from;
                wave.vgprs[destination][lane] ^= (differing & 0xffff) << to;
            }
        }
        v_permlane16_b32 | v_permlanex16_b32 | v_permlane16_var_b32 | v_permlanex16_var_b32 => {
            let selects = [1, 2].map(|index| lanes(inst.srcs[index], wave));
            let select = |lane: usize| match inst.op {
                v_permlane16_var_b32 | v_permlanex16_var_b32 => selects[0][lane],
                _ => selects[lane >> 3 & 1][0] >> (4 * (lane & 7)),
            };
            let crosses = matches!(inst.op, v_permlanex16_b32 | v_permlanex16_var_b32);
            let other_row = if crosses { 16 } else { 0 };
            let from = |lane: usize| Some(lane & !15 ^ other_row | select(lane) as usize & 15);
            let (fetch_inactive, bound_ctrl) =
                (inst.mods.op_sel & 1 != 0, inst.mods.op_sel & 2 != 0);
            let (values, found) = gather(wave, &lanes(inst.srcs[0], wave), fetch_inactive, from);
            wave.write_lanes(destination, &values, if bound_ctrl { exec } else { found })?;
        }
        v_permlane64_b32 if wave.size == 32 => {}
        v_permlane64_b32 => {
            let (values, _) =
                gather(wave, &lanes(inst.srcs[0], wave), true, |lane| Some(lane ^ 32));
            wave.write_lanes(destination, &values, exec)?;
        }
        op => {
            if inst.fields != Fields::None {
                return Err(FaultKind::Unsupported("an indexed move with SDWA or DPP".into()));
            }
            let [from, to] = relative_offsets(op, wave.m0()).unwrap_or_default();
            let (source, destination) = (index_of(inst.srcs[0]) + from, destination + to);
            let values = match inst.srcs[0].is_vgpr() {
                true => *wave.vgpr_mut(source)?,
                false => lanes(inst.srcs[0], wave),
            };
            if matches!(op, v_swap_b32 | v_swaprel_b32) {
                let old = *wave.vgpr_mut(destination)?;
                wave.write_lanes(source, &old, exec)?;
            }
            wave.write_lanes(destination, &values, exec)?;
        }
    }
    Ok(())
}
