//! Gives the two sides of a copy one name, where they are equally wide and could share registers.
//!
//! This comes before spilling. A phi and its sources then count once towards the pressure and have
//! one slot, so nothing is copied from memory to memory.

use super::check::check_sharing;
use super::coalesce::Coalescing;
use crate::Error;
use crate::liveness::Ranges;
use crate::mir::{File, Program, Temp};

pub fn merge_copies(
    program: &mut Program,
    ranges: &mut Ranges,
    file: File,
    verify: bool,
) -> Result<(), Error> {
    let mut coalescing = Coalescing::default();
    let is_plain = |temp: Temp| temp.file == file && program.units[temp.unit as usize].spillable;
    coalescing.run(program, ranges, |a, b| a.dwords == b.dwords && is_plain(a) && is_plain(b));
    let hosts = Vec::from_iter((0..program.units.len()).map(|unit| coalescing.host(unit)));
    if verify {
        let (mut shared, mut count) = (vec![None; hosts.len()], 0..);
        for (unit, &host) in hosts.iter().enumerate().filter(|&(unit, &host)| unit != host) {
            shared[host] = shared[host].or_else(|| count.next());
            shared[unit] = shared[host];
        }
        check_sharing(program, &shared, false).map_err(Error::Internal)?;
    }
    let host = |temp: Temp| Temp { unit: hosts[temp.unit as usize] as u32, ..temp };
    program.rename(0..program.insts.len(), host);
    program.rewrite_blocks(|program, block, out| {
        let insts = program.insts[program.block_range(block)].iter();
        out.extend(insts.filter(|inst| inst.copied().is_none_or(|(to, from)| to != from)));
    });
    program.reuses_temps[file as usize] = true;
    Ok(())
}
