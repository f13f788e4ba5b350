//! `s_delay_alu`, from GFX11 on: lets another wave issue while this one waits for an ALU result.
//!
//! It is a hint, so the search ends at labels. Two hints at most five instructions apart share one
//! instruction.

use super::line::Line;
use wavec_isa::{InstFormat, Op, OpFlags, Reg, Target, WaveSize};

/// The cycles from the issue of an instruction until the next can read its result.
const VALU_LATENCY: u32 = 5;
const TRANSCENDENTAL_LATENCY: u32 = 10;
/// A hint names one of so many latest VALU instructions, or transcendental ones.
const VALU_REACH: u32 = 4;
const TRANSCENDENTAL_REACH: u32 = 3;
const MOST_SKIPPED: usize = 5;

/// The instruction that wrote a register.
#[derive(Clone, Copy, Default)]
struct Stamp {
    /// The cycle in which the result is ready.
    ready: u32,
    /// Its number among the transcendental instructions if it is one, else among the VALU ones.
    number: u32,
    is_transcendental: bool,
}

/// Wave64 takes two passes, except for the simple operations that both halves of the VALU have.
#[inline]
fn passes(op: Op, target: Target) -> u32 {
    let is_simple = op.dual_number().is_some() || op == Op::v_fma_f32;
    if target.wave_size == WaveSize::Wave32 || is_simple { 1 } else { 2 }
}

pub fn insert(lines: &mut [Line], target: Target) {
    let mut stamps = [Stamp::default(); Reg::COUNT];
    let (mut now, mut valu, mut transcendental) = (0, 0, 0);
    // A hint with room for a second, and the instructions since.
    let mut open: Option<(usize, usize)> = None;
    for at in 0..lines.len() {
        let line = &lines[at];
        if line.is_target || line.target().is_some() {
            (now, open) = (now + 2 * TRANSCENDENTAL_LATENCY, None);
        }
        if !line.makes_code() {
            open = open.filter(|_| line.is_bare());
            continue;
        }
        let (op, format) = (line.inst.op, line.inst.op.info().format);
        if !line.is_bare() {
            (now, open) = (now + 1, None);
        }
        let is_alu = format.is_valu() || format.is_salu() && format != InstFormat::Sopp;
        open = open
            .map(|(first, since)| (first, since + 1))
            .filter(|open| is_alu && open.1 <= MOST_SKIPPED);
        if !format.is_valu() {
            now += 1;
            continue;
        }
        let mut last = Stamp { ready: now, ..Stamp::default() };
        line.for_each_read(
            target,
            #[inline(always)]
            |register, dwords| {
                for stamp in &stamps[register.0 as usize..][..dwords as usize] {
                    if stamp.ready > last.ready {
                        last = *stamp;
                    }
                }
            },
        );
        let hint = match last.is_transcendental {
            _ if last.ready == now => None,
            true => Some(transcendental - last.number)
                .filter(|&distance| distance < TRANSCENDENTAL_REACH)
                .map(|distance| VALU_REACH + 1 + distance),
            false => Some(valu - last.number + 1).filter(|&distance| distance <= VALU_REACH),
        };
        let is_transcendental = op.has(OpFlags::TRANSCENDENTAL);
        (valu, transcendental) = (valu + 1, transcendental + u32::from(is_transcendental));
        now = last.ready + passes(op, target);
        let stamp = match is_transcendental {
            true => Stamp {
                ready: now - 1 + TRANSCENDENTAL_LATENCY,
                number: transcendental,
                is_transcendental,
            },
            false => Stamp { ready: now - 1 + VALU_LATENCY, number: valu, is_transcendental },
        };
        line.for_each_write(
            target,
            #[inline(always)]
            |register, dwords| stamps[register.0 as usize..][..dwords as usize].fill(stamp),
        );
        if let Some(hint) = hint {
            match open.take() {
                Some((first, since)) => {
                    lines[first].delay |= (since as u16) << 4 | (hint as u16) << 7
                }
                None => (lines[at].delay, open) = (hint as u16, Some((at, 0))),
            }
        }
    }
}
