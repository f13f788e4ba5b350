//! Damage to SPIR-V. Most of it keeps the instructions whole and takes its material from the module
//! itself, so that a mutant gets past the first checks.

use std::ops::Range;

use fastrand::Rng;
use wavec_front::spirv::Instruction;

const EDGES: [u32; 14] =
    [0, 1, 2, 3, 4, 31, 32, 64, 255, 4096, 65535, 0x7fff_ffff, 0x8000_0000, u32::MAX];

/// The words of each instruction that is more than debug information.
fn instructions(words: &[u32]) -> Vec<Range<usize>> {
    let matters = Instruction::all(words).filter(|inst| !inst.op().is_debug());
    matters.map(|inst| inst.offset as usize..inst.end() as usize).collect()
}

pub fn mutate(words: &mut Vec<u32>, random: &mut Rng) {
    let all = instructions(words);
    let opcode = |inst: &Range<usize>| words[inst.start] & 0xffff;
    // Half of the time each opcode is as likely as any other, however rare it is.
    let mut opcodes: Vec<u32> = all.iter().map(opcode).collect();
    if random.bool() {
        opcodes.sort_unstable();
        opcodes.dedup();
    }
    let Some(chosen) = random.choice(opcodes) else { return };
    let alike: Vec<&Range<usize>> = all.iter().filter(|inst| opcode(inst) == chosen).collect();
    let [inst, sibling] = [0; 2].map(|_| alike[random.usize(..alike.len())].clone());
    let other = all[random.usize(..all.len())].clone();
    let place = random.usize(inst.start + usize::from(inst.len() > 1)..inst.end);
    let last = inst.end - 1;

    match random.u32(..20) {
        0..6 => words[place] = words[(sibling.start + place - inst.start).min(sibling.end - 1)],
        6 | 7 => words[place] = words[place].wrapping_add_signed(random.i32(-4..=4)),
        8 => words[place] = words[random.usize(other)],
        9 | 10 => words[last] = EDGES[random.usize(..EDGES.len())],
        11 => words[last] ^= 1 << random.u32(..32),
        12 => words[inst.start] = words[inst.start] & !0xffff | words[other.start] & 0xffff,
        13 | 14 => words[inst.start] = words[inst.start].wrapping_add_signed(random.i32(-6..=6)),
        15 => drop(words.drain(inst)),
        16 => {
            let copy = words[inst].to_vec();
            words.splice(other.start..other.start, copy);
        }
        17 if other.start < inst.start => words[other.start..inst.end].rotate_right(inst.len()),
        17 => words[inst.start..other.end].rotate_left(inst.len()),
        18 => {
            words[inst.start] -= 1 << 16;
            words.remove(last);
        }
        _ if random.u32(..8) == 0 => words.truncate(place),
        _ => {
            let anywhere = random.usize(..words.len());
            words[anywhere] ^= 1 << random.u32(..32);
        }
    }
}
