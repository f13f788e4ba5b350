//! `s_delay_alu`, from GFX11 on: lets another wave issue while this one waits for an ALU result.
//!
//! It is a hint, so the search ends at labels. Two hints at most five instructions apart share one
//! instruction.

use super::line::Line;
use wavec_isa::{OpFlags, Reg, Target};

/// A VALU result is ready after this many other VALU instructions; a transcendental one after this
/// many other transcendental ones, or VALU ones.
const VALU_LATENCY: u32 = 4;
const TRANSCENDENTAL_LATENCY: (u32, u32) = (3, 9);
const MOST_SKIPPED: usize = 5;

#[derive(Clone, Copy, Default)]
struct Stamp {
    /// The number of the VALU instruction that wrote the register.
    valu: u32,
    /// Its number among the transcendental ones, or 0.
    transcendental: u32,
}

pub fn insert(lines: &mut [Line], target: Target) {
    let mut stamps = [Stamp::default(); Reg::COUNT];
    // The latest instructions, and the latest whose results are known to be ready.
    let (mut now, mut ready) = (Stamp::default(), Stamp::default());
    // A hint with room for a second, and the instructions since.
    let mut open: Option<(usize, usize)> = None;
    for at in 0..lines.len() {
        let line = &lines[at];
        if line.is_target || line.target().is_some() {
            (ready, open) = (now, None);
        }
        if !line.makes_code() || !line.inst.op.info().format.is_valu() {
            open = None;
            continue;
        }
        let (inst, is_padded) = (line.inst, !line.is_bare());
        let mut hint = 0;
        let mut awaited = ready;
        inst.for_each_read(target, |register, dwords| {
            for stamp in &stamps[register.0 as usize..][..dwords as usize] {
                let distance = now.transcendental.wrapping_sub(stamp.transcendental);
                if stamp.transcendental > awaited.transcendental
                    && distance < TRANSCENDENTAL_LATENCY.0
                    && now.valu - stamp.valu < TRANSCENDENTAL_LATENCY.1
                {
                    (awaited.transcendental, hint) =
                        (stamp.transcendental, VALU_LATENCY + 1 + distance);
                } else if stamp.transcendental == 0
                    && stamp.valu > awaited.valu
                    && now.valu - stamp.valu < VALU_LATENCY
                    && hint <= VALU_LATENCY
                {
                    (awaited.valu, hint) = (stamp.valu, 1 + now.valu - stamp.valu);
                }
            }
        });
        ready = awaited;
        open = open
            .map(|(first, since)| (first, since + 1))
            .filter(|&(_, since)| since <= MOST_SKIPPED && !is_padded);
        if hint != 0 {
            match open.take() {
                Some((first, since)) => {
                    lines[first].delay |= (since as u16) << 4 | (hint as u16) << 7
                }
                None => (lines[at].delay, open) = (hint as u16, Some((at, 0))),
            }
        }
        let is_transcendental = inst.op.has(OpFlags::TRANSCENDENTAL);
        now = Stamp {
            valu: now.valu + 1,
            transcendental: now.transcendental + u32::from(is_transcendental),
        };
        let stamp =
            Stamp { transcendental: if is_transcendental { now.transcendental } else { 0 }, ..now };
        inst.for_each_write(target, |register, dwords| {
            stamps[register.0 as usize..][..dwords as usize].fill(stamp)
        });
    }
}
