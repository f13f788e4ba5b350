//! Marks the loads of memory that the shader never writes, so that they may be merged, moved and
//! made on the scalar unit.
//!
//! Buffers, texel buffers and device addresses can be views of the same memory, as can images among
//! themselves, and anything with an aliased resource. GLSL lets any two variables share memory, so a
//! write spares only a load that is `RESTRICT`, if they name different bindings and neither is aliased.
//!
//! A load from a binding that is not written itself gains nearly as much if it comes before all
//! writes of its invocation, and is then marked `UNWRITTEN`.

use smallvec::SmallVec;
use wavec_ir::{Access, Barrier, Dim, Flags, Function, ImageInfo, Inst, Interface, Op, Value};

/// Runs in place, on a function that may hold dead code. Returns whether a loop's writes count for
/// a load in it, which may then gain if the loop is unrolled.
pub fn infer_invariance(function: &mut Function, interface: &Interface) -> bool {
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
            Op::CallShader => (any_written, unknown_written) = ([true; 2], [true; 2]),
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
        return false;
    }
    written.sort_unstable();
    let is_unwritten =
        |object| binding_of(object).is_some_and(|own| written.binary_search(&own).is_err());
    let mut changes = Changes::default();
    let (writes, mut may_gain) = (any_written != [false; 2], false);
    for at in function.values() {
        if writes {
            changes.visit(function, at);
        }
        let inst = &mut function.insts[at.index()];
        if !is_candidate(inst) {
            continue;
        }
        let invariant = if inst.op == Op::LoadGlobal {
            !any_written[0] && !unknown_written[1]
        } else {
            let (family, object) = memory_of(inst);
            let is_apart = inst.flags.contains(Flags::RESTRICT)
                && !unknown_written[family]
                && is_unwritten(object);
            (!any_written[family] || is_apart)
                && !(is_aliased(object) && unknown_written[1 - family])
        };
        inst.flags.set(Flags::INVARIANT, invariant);
        if !invariant
            && inst.op == Op::LoadBuffer
            && let Access { bytes: 4.., align_log2: 2.., object, .. } = inst.imm.into()
            && is_unwritten(object)
        {
            inst.flags.set(Flags::UNWRITTEN, !changes.may_precede);
            may_gain |= changes.may_precede && at.0 < changes.searched;
        }
    }
    may_gain
}

/// Whether it writes, or is a barrier that shows what others have written.
fn changes_memory(inst: &Inst) -> bool {
    match inst.op {
        Op::Barrier => Barrier::from(inst.imm).device_memory,
        Op::StoreBuffer | Op::AtomicBuffer | Op::StoreGlobal | Op::AtomicGlobal => true,
        op => op == Op::ImageWrite || op == Op::CallShader,
    }
}

/// Follows the paths of an invocation through a function.
#[derive(Default)]
struct Changes {
    /// Whether a change to memory may have run before the present place.
    may_precede: bool,
    open: Vec<Construct>,
    /// The end of the last loop that was searched for changes, which covers the loops in it.
    searched: u32,
}

/// Whether a change may precede the start of an open construct, and the edges to its end so far.
struct Construct {
    start: Value,
    at_start: bool,
    at_end: bool,
}

impl Changes {
    #[inline]
    fn visit(&mut self, function: &Function, at: Value) {
        let inst = &function[at];
        let falls = self.may_precede && function.falls_into(at);
        match (inst.op, self.open.last_mut()) {
            (Op::If | Op::Block | Op::Loop, _) => {
                if inst.op == Op::Loop && !self.may_precede && at.0 >= self.searched {
                    self.searched = function.end_of(at).0;
                    let inside = &function.insts[at.index()..self.searched as usize];
                    self.may_precede = inside.iter().any(changes_memory);
                }
                self.open.push(Construct { start: at, at_start: self.may_precede, at_end: false });
            }
            (Op::Else, Some(open)) => (open.at_end, self.may_precede) = (falls, open.at_start),
            (Op::Break, _) => {
                let depth = self.open.partition_point(|open| open.start < function.start_of(at));
                self.open[depth].at_end |= self.may_precede;
            }
            (Op::EndIf | Op::EndBlock | Op::EndLoop, Some(open)) => {
                self.may_precede = falls || open.at_end || open.at_start;
                self.open.pop();
            }
            _ => self.may_precede |= changes_memory(inst),
        }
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
