//! Arguments are fixed to their registers, so only copies of them can be spilled.

use crate::mir::{Draft, Kind, Program, Temp};

/// Copies the arguments where they arrive, and has all later code read the copies. Nothing but the
/// markers that open the program may write an argument.
pub fn copy_arguments(program: &mut Program) {
    let arguments = program.arguments;
    let is_argument =
        |part: Temp| arguments.iter().any(|all| all.units().contains(&(part.unit as usize)));
    let markers =
        program.insts.iter().take_while(|inst| inst.defs[0].temp().is_some_and(is_argument));
    let body = markers.count()..program.insts.len();
    let mut read = Vec::new();
    for inst in &program.insts[body.clone()] {
        inst.for_each_use(&program.lists, |part| {
            if is_argument(part) && !read.contains(&part) {
                read.push(part);
            }
        });
    }
    let copies = Vec::from_iter(
        read.into_iter().map(|part| (part, program.temp(part.file, part.dwords.into()))),
    );
    program.rename(body.clone(), |part| {
        let copy = is_argument(part).then(|| copies.iter().find(|copy| copy.0 == part));
        copy.flatten().map_or(part, |copy| copy.1)
    });
    let mut added = Vec::new();
    for (part, copy) in copies {
        for dword in 0..part.dwords.into() {
            added.push(program.pack(&Draft::pseudo(
                Kind::Copy,
                copy.dword(dword),
                part.dword(dword),
            )));
        }
    }
    program.blocks[1..].iter_mut().for_each(|block| block.start += added.len() as u32);
    program.insts.splice(body.start..body.start, added);
}
