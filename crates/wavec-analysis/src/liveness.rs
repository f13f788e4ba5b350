//! The live registers of one register file at each instruction.

use std::collections::{HashSet, VecDeque};

use wavec_isa::{
    Dim, Fields, Generation, Half, Inst, Modifiers, Op, Operand, Reg, SdwaSel, SdwaUnused, Target,
};

use crate::{Graph, Instruction};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RegisterFile {
    Vector,
    /// The numbered SGPRs, without `vcc` and the like.
    Scalar,
}

/// A set of the registers of one file, by number.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Registers([u64; 4]);

impl Registers {
    pub fn contains(self, register: u32) -> bool {
        self.0.get(register as usize / 64).is_some_and(|word| word >> (register % 64) & 1 != 0)
    }

    fn insert(&mut self, register: u32) {
        if let Some(word) = self.0.get_mut(register as usize / 64) {
            *word |= 1 << (register % 64);
        }
    }

    fn with(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }

    pub fn iter(self) -> impl Iterator<Item = u32> {
        (0..256).filter(move |&register| self.contains(register))
    }
}

/// The use of one register file.
pub struct Liveness {
    pub file: RegisterFile,
    /// What each instruction reads.
    pub reads: Vec<Registers>,
    /// What each instruction writes.
    pub writes: Vec<Registers>,
    /// One more than the highest register that the code names.
    pub used: u32,
    /// What is live before or after each instruction, and what it writes.
    occupied: Vec<Registers>,
    forwards: Graph,
    backwards: Graph,
}

impl Liveness {
    pub(crate) fn new(
        code: &[Instruction],
        graph: Graph,
        file: RegisterFile,
        target: Target,
    ) -> Self {
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        let (mut written, mut unread, mut spill_homes) = <[Registers; 3]>::default().into();
        let add = |set: &mut Registers, first: Reg, dwords: u32| {
            let is_numbered = u32::from(first.0) < target.gpu.addressable_sgprs();
            if if file == RegisterFile::Vector { first.is_vgpr() } else { is_numbered } {
                (0..dwords).for_each(|dword| set.insert(first.index() + dword));
            }
        };
        for line in code {
            let inst = with_image_shape(line.inst, target, unread);
            let (mut read, mut write) = <[Registers; 2]>::default().into();
            inst.for_each_read(target, |first, dwords| add(&mut read, first, dwords));
            inst.for_each_write(target, |first, dwords| add(&mut write, first, dwords));
            if file == RegisterFile::Vector && inst.op == Op::v_writelane_b32 {
                // The first SGPR that is spilled to a VGPR keeps nothing of it.
                read = read.without(write.without(spill_homes));
                spill_homes = spill_homes.with(write);
            } else if file == RegisterFile::Vector && writes_part(&inst) {
                read = read.with(write.without(write.without(written)));
            }
            (written, unread) = (written.with(write), unread.without(read).with(write));
            reads.push(read);
            writes.push(write);
        }

        let mut before = vec![Registers::default(); code.len()];
        let mut occupied = before.clone();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for at in (0..code.len()).rev() {
                let after = graph.0[at].iter().fold(writes[at], |set, &to| set.with(before[to]));
                let live = after.without(writes[at]).with(reads[at]);
                changed |= std::mem::replace(&mut before[at], live) != live;
                occupied[at] = live.with(after);
                // The lanes that it turns on bring their registers.
                if code[at].inst.defs[0] == Operand::EXEC && at + 1 < code.len() {
                    occupied[at] = occupied[at].with(before[at + 1]);
                }
            }
        }
        let named = reads.iter().fold(written, |set, &read| set.with(read));
        let used = named.iter().last().map_or(0, |highest| highest + 1);
        Self { file, reads, writes, used, occupied, backwards: graph.reversed(), forwards: graph }
    }

    /// How many registers are [`live`](Self::live) at an instruction.
    pub fn count(&self, at: usize) -> u32 {
        self.occupied[at].0.iter().map(|word| word.count_ones()).sum()
    }

    /// The registers that are live before or after an instruction, or that it writes.
    pub fn live(&self, at: usize) -> impl Iterator<Item = u32> {
        self.occupied[at].iter()
    }

    pub fn is_live(&self, at: usize, register: u32) -> bool {
        self.occupied[at].contains(register)
    }

    /// The instructions whose results a register may hold just before `at`, the nearest first.
    pub fn writers(&self, at: usize, register: u32) -> Vec<usize> {
        let mut queue = VecDeque::from_iter(self.backwards.0[at].iter().copied());
        let (mut writers, mut branches) = (Vec::new(), HashSet::new());
        while let Some(at) = queue.pop_front() {
            // Two ways back meet only at a branch.
            if self.forwards.0[at] != [at + 1] && !branches.insert(at) {
                continue;
            }
            match self.writes[at].contains(register) {
                true => writers.push(at),
                false => queue.extend(&self.backwards.0[at]),
            }
        }
        writers
    }

    /// The nearest instruction from `at` on that reads a register.
    pub fn next_read(&self, at: usize, register: u32) -> Option<usize> {
        let reads = |at: usize| self.reads[at].contains(register);
        let ends_here = reads(at) && !self.writes[at].contains(register);
        if ends_here { Some(at) } else { self.forwards.nearest(at, reads) }
    }
}

/// Whether some bits or lanes of the result's register stay as they were.
fn writes_part(inst: &Inst) -> bool {
    match inst.fields {
        Fields::Sdwa(sdwa) => {
            sdwa.dst_sel != SdwaSel::Dword && sdwa.dst_unused == SdwaUnused::Preserve
        }
        Fields::Dpp16(dpp) => dpp.row_mask & dpp.bank_mask != 0xf,
        _ => {
            inst.mods.op_sel & Modifiers::OP_SEL_DST != 0
                || inst.op.memory().is_some_and(|memory| memory.half == Some(Half::High))
        }
    }
}

/// Before GFX10 only the descriptor tells how many coordinates an image has. This takes two, or
/// three if the next register holds a value that nothing has read yet.
fn with_image_shape(inst: Inst, target: Target, unread: Registers) -> Inst {
    let Fields::Image(image) = inst.fields else { return inst };
    if target.generation() >= Generation::Gfx10 {
        return inst;
    }
    let shaped = |dim| inst.with_fields(Fields::Image(wavec_isa::Image { dim, ..image }));
    let last = shaped(Dim::D3).image_address_vgprs(target).last();
    match image.dim.is_layered() {
        true => shaped(Dim::D2Array),
        false if last.is_some_and(|last| unread.contains(last.index())) => shaped(Dim::D3),
        false => shaped(Dim::D2),
    }
}
