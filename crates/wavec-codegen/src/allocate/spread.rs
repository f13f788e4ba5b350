//! Keeps SGPRs apart, for [`wavec_isa::Quirk::ValuReadSgpr`].
//!
//! A pair of SGPRs that the VALU has ever read needs a wait between each later write and its read.
//! So what only the SALU reads has the last registers to itself, and what the VALU reads takes the
//! others in turn.

use super::coalesce::Coalescing;
use crate::mir::{File, Program, Temp};

/// The registers that are kept from the VALU.
const SCALAR_ONLY: u32 = 16;

#[derive(Default)]
pub struct Spread {
    /// By the first unit of a temporary.
    is_read_by_valu: Vec<bool>,
    /// The registers that are taken in turn, and the next.
    turns: [u32; 2],
    next: u32,
}

impl Spread {
    /// `taken` registers hold arguments and wide temporaries.
    pub fn start(
        &mut self,
        program: &Program,
        coalescing: &mut Coalescing,
        taken: u32,
        limit: u32,
    ) {
        let end = limit.saturating_sub(SCALAR_ONLY) & !1;
        self.turns = [taken.next_multiple_of(2).min(end / 4 * 2), end];
        self.next = self.turns[0];
        self.is_read_by_valu.clear();
        self.is_read_by_valu.resize(program.units.len(), false);
        for inst in &program.insts {
            let is_move = inst.copied().is_some_and(|(to, _)| to.file == File::Vector);
            if is_move || inst.op.info().format.is_valu() {
                let sources = inst.srcs.iter().filter_map(|source| source.temp());
                for temp in sources.filter(|temp| temp.file == File::Scalar) {
                    let host = program.units[coalescing.host(temp.unit as usize)].temp;
                    self.is_read_by_valu[host.unit as usize] = true;
                }
            }
        }
    }

    /// The register from which to look for a place.
    pub fn first_choice(&self, temp: Temp) -> usize {
        (if self.is_read_by_valu[temp.unit as usize] { self.next } else { self.turns[1] }) as usize
    }

    pub fn note(&mut self, temp: Temp, register: u32) {
        if self.is_read_by_valu[temp.unit as usize] && register < wavec_isa::Reg::VCC.index() {
            let next = (register | 1) + 1;
            self.next = if next < self.turns[1] { next } else { self.turns[0] };
        }
    }
}
