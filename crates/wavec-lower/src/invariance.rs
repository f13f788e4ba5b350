//! Marks the loads of memory that the shader never writes, so that they may be merged, moved and
//! made on the scalar unit.
//!
//! Buffers, texel buffers and device addresses can be views of the same memory, as can images among
//! themselves, and anything with an aliased resource. GLSL lets any two variables share memory, so a
//! write spares only a load that is `RESTRICT`, if they name different bindings and neither is aliased.

use smallvec::SmallVec;
use wavec_ir::{Access, Dim, Flags, Function, ImageInfo, Inst, Interface, Op};

/// Runs in place, on a function that may hold dead code.
pub fn infer_invariance(function: &mut Function, interface: &Interface) {
    let binding_of = |object: u16| {
        let resource = interface.resources.get(usize::from(object));
        resource.filter(|resource| !resource.aliased).map(|r| (r.set, r.binding))
    };
    let is_aliased =
        |object: u16| interface.resources.get(usize::from(object)).is_some_and(|r| r.aliased);
    let mut written = SmallVec::<[(u32, u32); 8]>::new();
    // For buffers and for images: whether any is written, and whether one that may be any other is.
    let (mut any_written, mut unknown_written) = ([false; 2], [false; 2]);
    let mut has_candidates = false;
    for inst in &function.insts {
        match inst.op {
            Op::StoreGlobal | Op::AtomicGlobal => {
                (any_written[0], unknown_written[0]) = (true, true)
            }
            Op::StoreBuffer | Op::AtomicBuffer | Op::ImageWrite => {
                let (family, object) = memory_of(inst);
                any_written[family] = true;
                match binding_of(object) {
                    Some(binding) if written.last() == Some(&binding) => {}
                    Some(binding) => written.push(binding),
                    None => unknown_written[family] = true,
                }
            }
            _ => has_candidates |= is_candidate(inst),
        }
    }
    if !has_candidates {
        return;
    }
    written.sort_unstable();
    for inst in function.insts.iter_mut().filter(|inst| is_candidate(inst)) {
        let invariant = if inst.op == Op::LoadGlobal {
            !any_written[0] && !unknown_written[1]
        } else {
            let (family, object) = memory_of(inst);
            let is_apart = inst.flags.contains(Flags::RESTRICT)
                && !unknown_written[family]
                && binding_of(object).is_some_and(|own| written.binary_search(&own).is_err());
            (!any_written[family] || is_apart)
                && !(is_aliased(object) && unknown_written[1 - family])
        };
        inst.flags.set(Flags::INVARIANT, invariant);
    }
}

/// Another stage may write what is coherent or volatile.
fn is_candidate(inst: &Inst) -> bool {
    matches!(inst.op, Op::LoadBuffer | Op::LoadGlobal | Op::ImageRead)
        && !inst.flags.intersects(Flags::INVARIANT | Flags::COHERENT | Flags::VOLATILE)
}

/// 0 for a buffer and 1 for an image, and the resource.
fn memory_of(inst: &Inst) -> (usize, u16) {
    if matches!(inst.op, Op::ImageRead | Op::ImageWrite) {
        let info = ImageInfo::from(inst.imm);
        (usize::from(info.dim != Dim::Buffer), info.object)
    } else {
        (0, Access::from(inst.imm).object)
    }
}
