//! The ordered section of a pixel wave (POPS).
//!
//! Waves run one after the other here, so the order always holds. A wave is nevertheless told that
//! the one it overlaps is still inside, and must go through the steps that the hardware needs.

use wavec_isa::{Feature, Fields, Generation, Gpu, Op, OpFlags, Quirk};

use crate::fault::FaultKind;
use crate::program::Step;
use crate::scoreboard::Scoreboard;
use crate::wave::Wave;

pub(crate) const ORDERED_PS_DONE: u16 = 7;
pub(crate) const WAVE_IDS: u32 = 1 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Section {
    id: u32,
    /// The newest earlier wave that covers one of its pixels.
    overlapped: Option<u32>,
    /// From GFX10 on, the register `POPS_PACKER`.
    pub packer: u32,
    has_waited: bool,
    has_stored: bool,
    is_released: bool,
}

impl Section {
    /// The waves are numbered from the start of the draw. The IDs wrap after the first.
    pub fn new(number: u32, overlapped: Option<u32>) -> Self {
        let id = |number: u32| number.wrapping_sub(1) % WAVE_IDS;
        let (id, overlapped) = (id(number), overlapped.map(id));
        Self { id, overlapped, packer: 0, has_waited: false, has_stored: false, is_released: false }
    }

    /// The packers take turns, so that no constant passes for one.
    fn own_packer(&self, gpu: Gpu) -> u32 {
        self.id % if gpu.generation() == Generation::Gfx9 { 2 } else { 4 }
    }

    /// The SGPR of `LOAD_COLLISION_WAVEID`.
    pub fn collision(&self, gpu: Gpu) -> u32 {
        let overlap = self.overlapped.map_or(self.id << 16, |other| {
            let is_short = other > self.id && gpu.has_quirk(Quirk::OverlappedWaveIdOffByOne);
            1 << 31 | (other - u32::from(is_short)) << 16
        });
        overlap | self.own_packer(gpu) << 28 | self.id
    }

    pub fn exiting_wave(&self) -> u32 {
        self.overlapped.filter(|_| !self.has_waited).unwrap_or(self.id)
    }
}

/// Sees an instruction of an ordered wave before it runs.
#[cold]
pub(crate) fn follow(
    step: &Step,
    wave: &mut Wave,
    scoreboard: &Scoreboard,
) -> Result<(), FaultKind> {
    let (gpu, inst, has_lanes) = (wave.target.gpu, &step.inst, wave.exec() != 0);
    let Some(section) = &mut wave.section else { return Ok(()) };
    let demand = |holds: bool, fault| if holds { Ok(()) } else { Err(FaultKind::Hazard(fault)) };
    let has_event = gpu.has(Feature::ExportReadyEvent);
    let (packer, own_packer) = match gpu.generation() {
        Generation::Gfx9 => (wave.mode >> 24 & 3, 1 << section.own_packer(gpu)),
        _ => (section.packer, section.own_packer(gpu) << 1 | 1),
    };
    let is_done = matches!(inst.fields, Fields::Export(export) if export.done);
    let releases = match inst.op {
        Op::s_sendmsg => !has_event && inst.imm() == ORDERED_PS_DONE,
        _ => has_event && is_done,
    };
    section.has_stored |=
        has_lanes && step.format.is_vmem() && inst.op.has(OpFlags::STORE | OpFlags::ATOMIC);
    if is_done && has_lanes && section.has_stored && section.overlapped.is_some() {
        demand(
            section.has_waited,
            "an ordered pixel wave stores, and never waits for the wave that it overlaps",
        )?;
    }
    if releases {
        demand(!section.is_released, "a wave ends its ordered section twice")?;
        demand(
            !scoreboard.is_storing_to_memory(),
            "an ordered section ends before its stores have",
        )?;
        section.is_released = true;
    }
    match inst.op {
        Op::s_sleep if !has_event => {
            demand(section.overlapped.is_some(), "a wave that overlaps none waits for ever")?;
            demand(packer == own_packer, "an ordered pixel wave waits without naming its packer")?;
            demand(!section.is_released, "a wave waits after the end of its ordered section")?;
            section.has_waited = true;
        }
        Op::s_wait_event if gpu.generation() >= Generation::Gfx12 => {
            section.has_waited |= inst.imm() & 2 != 0
        }
        Op::s_wait_event => section.has_waited |= inst.imm() & 1 == 0,
        Op::s_endpgm if has_event || packer != 0 => {
            demand(
                section.is_released,
                "a wave ends inside its ordered section, and later ones hang",
            )?;
        }
        _ => {}
    }
    Ok(())
}
