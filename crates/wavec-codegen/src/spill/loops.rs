//! Keeps spills out of loops. Where a loop has room, a victim that it refers to gets a stand-in
//! for all of it: copied in before the loop and, if the loop writes it, copied out after.

use super::excess::Excess;
use crate::liveness::Liveness;
use crate::liveness::units::word_of;
use crate::mir::{Arg, Draft, File, Inst, Kind, Program, Temp, Traits};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

/// The registers that a loop keeps for the reloads of other victims.
const RESERVE: i32 = 4;

/// How a loop refers to a victim.
#[derive(Clone, Copy, Default)]
struct References {
    count: u32,
    is_written: bool,
    is_phi: bool,
}

fn references(
    program: &Program,
    body: &Range<usize>,
    is_victim: &[bool],
) -> BTreeMap<u32, References> {
    let mut found = BTreeMap::<u32, References>::new();
    for block in body.clone() {
        for inst in &program.insts[program.block_range(block)] {
            let mut refer = |temp: Temp, writes: bool| {
                let unit = program.whole(temp).unit;
                if is_victim.get(unit as usize) == Some(&true) {
                    let entry = found.entry(unit).or_default();
                    entry.count += 1;
                    entry.is_written |= writes;
                    entry.is_phi |= writes && block == body.start && inst.kind == Kind::Define;
                }
            };
            inst.for_each_use(&program.lists, |temp| refer(temp, false));
            inst.for_each_def(|temp| refer(temp, true));
        }
    }
    found
}

/// The dwords of `temp` that are live into a block.
fn live_dwords(liveness: &Liveness, block: usize, temp: Temp) -> Vec<usize> {
    let (word, set) = (word_of(temp).0, liveness.live_in.get(block));
    let bits = set.binary_search_by_key(&word, |entry| entry.0).map_or(0, |at| set[at].1);
    (0..temp.dwords.into())
        .filter(|dword| bits >> (temp.unit as usize % 64 + dword) & 1 != 0)
        .collect()
}

/// The blocks that a loop leads to, other than the one right after it.
fn far_exits(program: &Program, body: &Range<usize>, file: File) -> Vec<usize> {
    let blocks = program.blocks[body.clone()].iter();
    let labels =
        blocks.flat_map(|block| [block.wave_successors, block.lane_successors][file as usize]);
    let mut exits = Vec::from_iter(labels.flatten().map(|label| program.block_of(label)));
    exits.retain(|&exit| exit > body.end);
    exits.sort_unstable();
    exits.dedup();
    exits
}

/// The place after a loop from which all its lanes run again.
fn rejoining_place(program: &Program, end: usize, file: File) -> usize {
    let (last, mut places) = (&program.blocks[end - 1], program.block_range(end));
    let (start, is_divergent) = (places.start, last.wave_successors[0] != last.lane_successors[0]);
    let restores = |&at: &usize| program.arg(program.insts[at].defs[0]) == Arg::EXEC;
    let restored = (is_divergent && file == File::Vector).then(|| places.find(restores)).flatten();
    restored.map_or(start, |at| at + 1)
}

/// Returns whether the program has changed.
pub fn keep_in_registers(
    program: &mut Program,
    liveness: &Liveness,
    victims: &[Temp],
    excess: &Excess,
    file: File,
) -> bool {
    let mut is_victim = vec![false; program.units.len()];
    victims.iter().for_each(|temp| is_victim[temp.unit as usize] = true);
    // What goes before each (block, place), and the open loops: their ends and what they have taken.
    let mut added = BTreeMap::<(usize, usize), Vec<Inst>>::new();
    let mut open: Vec<(usize, i32)> = Vec::new();
    for header in 1..program.block_count() {
        let Some(end) = program.blocks[header].loop_end else { continue };
        let body = header..program.block_of(end);
        let places = program.blocks[header].start as usize..program.place_of(end) as usize;
        open.truncate(open.partition_point(|&(end, _)| header < end));
        let mut taken = open.last().map_or(0, |open| open.1);
        let room = excess.most_in(places.clone()).saturating_neg() - RESERVE;
        // Nothing can be put after the branch that ends a block.
        let may_skip = program.blocks[header - 1].wave_successors[1].is_some();
        if room <= taken || may_skip || body.end == program.block_count() {
            open.push((body.end, taken));
            continue;
        }
        let mut ranked = Vec::from_iter(references(program, &body, &is_victim));
        ranked.sort_by_key(|(_, references)| Reverse(references.count));
        let (exits, mut stand_ins) = (far_exits(program, &body, file), BTreeMap::new());
        // From their `Keep` to the header, the phis' registers count as free.
        let preheader = program.insts[program.block_range(header - 1)].iter();
        let keeps = preheader.rev().take_while(|inst| inst.kind == Kind::Keep).count();
        let before = (header - 1, places.start - keeps);
        let after = (body.end, rejoining_place(program, body.end, file));
        for (unit, References { is_written, is_phi, .. }) in ranked {
            let temp = program.units[unit as usize].temp;
            let live_at = |block: usize| live_dwords(liveness, block, temp);
            let entering = if is_phi { (0..temp.dwords.into()).collect() } else { live_at(header) };
            let escapes = is_written && exits.iter().any(|&exit| !live_at(exit).is_empty());
            if escapes || entering.is_empty() || taken + i32::from(temp.dwords) > room {
                continue;
            }
            taken += i32::from(temp.dwords);
            let stand_in = program.temp(file, temp.dwords.into());
            stand_ins.insert(unit, stand_in);
            let mut add = |at: (usize, usize), draft: Draft| {
                added.entry(at).or_default().push(program.pack(&draft))
            };
            let copy = |to: Temp, from: Temp, dword: usize| {
                Draft::pseudo(Kind::Copy, to.dword(dword), from.dword(dword))
            };
            entering.into_iter().for_each(|dword| add(before, copy(stand_in, temp, dword)));
            if is_phi {
                add(
                    (header - 1, places.start),
                    Draft::pseudo(Kind::Keep, Arg::None, stand_in).with_traits(Traits::EFFECT),
                );
            }
            for dword in live_at(body.end).into_iter().filter(|_| is_written) {
                add(after, copy(temp, stand_in, dword));
            }
        }
        let wholes =
            Vec::from_iter(stand_ins.keys().map(|&unit| program.units[unit as usize].temp));
        program.rename(places, |part| {
            let next = wholes.partition_point(|whole| whole.units().end <= part.unit as usize);
            let whole = wholes.get(next).filter(|whole| whole.unit <= part.unit);
            whole.map_or(part, |whole| {
                stand_ins[&whole.unit].slice((part.unit - whole.unit) as usize, part.dwords.into())
            })
        });
        open.push((body.end, taken));
    }
    if added.is_empty() {
        return false;
    }
    program.rewrite_blocks(|program, block, out| {
        let places = program.block_range(block);
        for place in places.start..=places.end {
            out.extend(added.get(&(block, place)).into_iter().flatten());
            out.extend(program.insts[..places.end].get(place));
        }
    });
    true
}
