//! Drops the branches and `exec` writes that the final code does not need.

use super::line::{Line, Role};
use smallvec::SmallVec;
use wavec_isa::{InstFormat, Op, OpFlags, Operand, Quirk, Target};

/// Code that no lane runs is not skipped if it has at most this many instructions.
const CHEAPER_THAN_A_BRANCH: usize = 12;

/// The lines' targets must be marked, and are so afterwards.
pub fn simplify(lines: &mut [Line], controls: &[usize], target: Target) {
    let (mov, differs) = match target.wave_size.lanes() {
        32 => (Op::s_mov_b32, Op::s_cmp_lg_u32),
        _ => (Op::s_mov_b64, Op::s_cmp_lg_u64),
    };
    let restores_exec = |line: &Line| {
        line.inst.op == mov && line.inst.defs[0] == Operand::EXEC && line.role == Role::Plain
    };
    let targets: SmallVec<[usize; 32]> =
        controls.iter().filter_map(|&at| lines[at].target()).collect();
    for &at in controls.iter().rev() {
        let next = next_code(lines, at + 1);
        let line = lines[at];
        let is_needless = match line.role {
            Role::Skip(to) => is_harmless(lines, at + 1, to as usize),
            Role::Branch(to) => next_code(lines, to as usize) == next,
            _ => restores_exec(&line) && replaces_exec_unread(&lines[next..], mov),
        };
        if is_needless {
            lines[at].role = Role::Removed;
        } else if let Role::Branch(to) = line.role {
            branch_over_jump(lines, at, next, to as usize);
            if at > 0
                && !line.is_target
                && lines[at - 1].inst.op == differs
                && !target.gpu.has_quirk(Quirk::SmemCorruptsVccz)
            {
                branch_on_vcc(lines, at);
            }
        }
    }
    if lines.first().is_some_and(restores_exec) && starts_without_lanes(lines) {
        lines[0].role = Role::Removed;
    }
    targets.into_iter().for_each(|at| lines[at].is_target = false);
    mark_targets(lines, controls);
    for &at in controls {
        if lines[at].makes_code() && matches!(lines[at].inst.op, Op::s_branch | Op::s_endpgm) {
            let unreachable = lines[at + 1..].iter_mut().take_while(|line| !line.is_target);
            unreachable.for_each(|line| line.role = Role::Removed);
        }
    }
}

/// Whether the code soon ends, or sets all of `exec`, without having read it.
fn replaces_exec_unread(lines: &[Line], mov: Op) -> bool {
    for line in lines.iter().filter(|line| line.makes_code()).take(6) {
        let (inst, info) = (&line.inst, line.inst.op.info());
        let reads_exec = info.has(OpFlags::READS_EXEC) || inst.srcs.contains(&Operand::EXEC);
        if inst.op == Op::s_endpgm
            || inst.defs[0] == Operand::EXEC && info.defs[0] == mov.info().defs[0] && !reads_exec
        {
            return true;
        }
        if reads_exec || !info.format.is_salu() || info.format == InstFormat::Sopp {
            return false;
        }
    }
    false
}

/// Whether a wave that opens by setting `exec` chooses its lanes again before any of them matters.
/// An NGG wave first asks for room, which it does whatever its lanes.
fn starts_without_lanes(lines: &[Line]) -> bool {
    let mut furthest = 0;
    for (at, line) in lines.iter().enumerate().skip(1).filter(|(_, line)| line.makes_code()) {
        let (inst, info) = (&line.inst, line.inst.op.info());
        match line.role {
            _ if matches!(inst.op, Op::s_sendmsg | Op::s_barrier) => {}
            Role::Branch(to) if matches!(inst.op, Op::s_cbranch_scc0 | Op::s_cbranch_scc1) => {
                furthest = furthest.max(to as usize)
            }
            _ if info.has(OpFlags::READS_EXEC) || !info.format.is_salu() => return false,
            _ if inst.srcs.contains(&Operand::EXEC) => return false,
            _ if inst.defs[0] == Operand::EXEC => {
                return furthest <= at && info.defs[0] == lines[0].inst.op.info().defs[0];
            }
            _ if info.format == InstFormat::Sopp => return false,
            _ => {}
        }
    }
    false
}

pub fn mark_targets(lines: &mut [Line], controls: &[usize]) {
    for &at in controls {
        if let Some(target) = lines[at].target() {
            lines[target].is_target = true;
        }
    }
}

fn next_code(lines: &[Line], from: usize) -> usize {
    lines[from..]
        .iter()
        .position(|line| line.role != Role::Removed)
        .map_or(lines.len(), |offset| from + offset)
}

/// Whether running from `from` without lanes soon and safely ends up as jumping to `to` would.
fn is_harmless(lines: &[Line], from: usize, to: usize) -> bool {
    let mut cost = 0;
    for line in lines[from..to].iter().filter(|line| line.makes_code()) {
        let info = line.inst.op.info();
        match line.inst.op {
            Op::s_endpgm => return true,
            // It is not taken, and it ends the loop that the skip leaves.
            Op::s_cbranch_execnz => {}
            // It takes no notice of `exec`.
            op if op.multiplies_matrices() => return false,
            // A scalar result of no lane could be an address, or a loop's bound.
            _ if info.has(OpFlags::SCALAR_DEF)
                || info.has(OpFlags::WRITES_EXEC) && !is_narrowing(line.inst.op) =>
            {
                return false;
            }
            _ if info.format == InstFormat::Sopp
                || line.inst.defs[0] == Operand::EXEC && line.inst.srcs[0].is_constant() =>
            {
                return false;
            }
            _ if info.format.is_valu() || info.format.is_salu() => cost += 1,
            _ if info.format == InstFormat::Ds
                || info.format.is_vmem() && line.inst.defs[0].is_none() =>
            {
                cost += 3
            }
            _ => return false,
        }
        if cost > CHEAPER_THAN_A_BRANCH {
            return false;
        }
    }
    true
}

pub fn is_narrowing(op: Op) -> bool {
    matches!(
        op,
        Op::s_and_saveexec_b32
            | Op::s_and_saveexec_b64
            | Op::s_andn1_saveexec_b32
            | Op::s_andn1_saveexec_b64
    )
}

/// A conditional branch over a jump becomes the opposite branch to the jump's target.
fn branch_over_jump(lines: &mut [Line], at: usize, jump: usize, to: usize) {
    let opposite = match lines[at].inst.op {
        Op::s_cbranch_scc0 => Op::s_cbranch_scc1,
        Op::s_cbranch_scc1 => Op::s_cbranch_scc0,
        _ => return,
    };
    let is_lone_jump = lines.get(jump).is_some_and(|line| line.inst.op == Op::s_branch)
        && !lines[at + 1..=jump].iter().any(|line| line.is_target);
    if is_lone_jump && next_code(lines, to) == next_code(lines, jump + 1) {
        (lines[at].inst.op, lines[at].role) = (opposite, lines[jump].role);
        lines[jump].role = Role::Removed;
    }
}

/// A branch needs no comparison to test VCC.
fn branch_on_vcc(lines: &mut [Line], at: usize) {
    let direct = match lines[at].inst.op {
        Op::s_cbranch_scc0 => Op::s_cbranch_vccz,
        Op::s_cbranch_scc1 => Op::s_cbranch_vccnz,
        _ => return,
    };
    if lines[at - 1].inst.srcs[..2] == [Operand::VCC, Operand::ZERO] {
        lines[at].inst.op = direct;
        lines[at - 1].role = Role::Removed;
    }
}
