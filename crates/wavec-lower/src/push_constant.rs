//! Push constants come from user SGPRs where the driver has put them there, or else from memory.

use smallvec::SmallVec;
use wavec_ir::{Access, Flags, Op, Rebuild, Type, Value};

use crate::bits;
use crate::lowering::Lowering;
use crate::survey::fixed_offset;

impl Lowering<'_> {
    pub fn load_push_constant(&mut self, r: &mut Rebuild, old: Value) -> Value {
        if let Some(inline) = self.inline_push_constant(r, old) {
            return inline;
        }
        let inst = &r.source[old];
        let base = self.ask_for(r.b, Type::B64, |abi, b| abi.push_constant_address(b));
        let mut access = Access { object: Access::UNKNOWN_OBJECT, ..inst.imm.into() };
        let mut offset = r.get(inst.args[0]);
        if let Some(fixed) = fixed_offset(r.source, old).and_then(|at| i32::try_from(at).ok()) {
            (offset, access.offset) = (r.b.u32(0), fixed);
        } else if !inst.flags.contains(Flags::NO_WRAP) {
            // The two offsets add modulo 2^32 here, but not in an address.
            let constant = std::mem::take(&mut access.offset) as u32;
            offset = r.b.int_op_by(Op::IAdd, offset, constant.into());
        }
        r.b.load(Op::LoadGlobal, &[base, offset], access, Flags::INVARIANT | Flags::NO_WRAP)
    }

    fn inline_push_constant(&mut self, r: &mut Rebuild, old: Value) -> Option<Value> {
        let words = self.survey.push_constant_words(r.source, r.uses(), old)?;
        let (inst, start) = (&r.source[old], fixed_offset(r.source, old)?);
        let mut dwords = SmallVec::<[Value; 16]>::from_elem(Value::NONE, inst.ty.dword_count());
        for word in bits(words) {
            let value = self.ask(r.b, |abi, b| abi.inline_push_constant(b, word as u32))?;
            dwords[word - start as usize / 4] = self.ask_for(r.b, Type::B32, |_, _| Ok(value));
        }
        if let [word] = dwords[..] {
            let width = 8 * u32::from(Access::from(inst.imm).bytes);
            return Some(r.b.bit_field(word, 8 * (start % 4), width, false));
        }
        for dword in dwords.iter_mut().filter(|dword| **dword == Value::NONE) {
            *dword = r.b.undef(Type::B32);
        }
        Some(r.b.vec(&dwords))
    }
}
