//! Whose values are in the registers at a peak, and in spill slots: by variable, and by call site.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::ops::Range;

use serde::Serialize;
use wavec::{SourceLine, SourceMap};
use wavec_isa::{Fields, Op, OpFlags, OperandType};

use crate::{Analysis, Instruction, Liveness, RegisterFile};

/// How many instructions are asked about one value.
const MAX_WRITERS: usize = 24;

/// The instruction with the most live registers of one file.
#[derive(Serialize)]
pub struct Peak {
    pub at: usize,
    pub count: u32,
    /// The largest first.
    pub holders: Vec<Holder>,
}

/// The registers that hold one variable. Values without one are grouped by their line and call, or
/// else by their instruction.
#[derive(Serialize)]
pub struct Holder {
    /// An index of [`SourceMap::variables`].
    pub variable: Option<usize>,
    /// Of `written`, as is the call.
    #[serde(skip)]
    pub line: Option<SourceLine>,
    pub call: Option<usize>,
    /// Their numbers or, for spilled values, those of their slots.
    pub registers: Vec<u32>,
    /// An instruction that computed one; none for what the wave started with.
    pub written: Option<usize>,
    /// The furthest instruction that is the next to read one.
    pub read: Option<usize>,
}

/// A line that calls a function, with the registers whose values are computed in there.
#[derive(Serialize)]
pub struct CallSite {
    /// An index of [`SourceMap::calls`], for one of the line's calls.
    pub call: usize,
    pub registers: u32,
}

/// What an instruction spills or loads again.
#[derive(Clone)]
pub(crate) struct Transfer {
    file: RegisterFile,
    /// In dwords of scratch memory, or in lanes of VGPRs.
    slots: Range<u32>,
    /// For a store, the first register.
    stored: Option<u32>,
}

/// By instruction.
pub(crate) fn transfers(
    code: &[Instruction],
    sgprs: &Liveness,
    lanes: u32,
) -> BTreeMap<usize, Transfer> {
    let transfer = |at: usize| {
        let inst = &code[at].inst;
        let number = |source: usize| inst.srcs[source].reg().map(|reg| reg.index());
        let constant = |source: usize| match number(source) {
            None => inst.srcs[source].constant_bits(OperandType::B32).unwrap_or(0) as u32,
            Some(sgpr) => (0..at).rfind(|&at| sgprs.writes[at].contains(sgpr)).map_or(0, |at| {
                let copy = &code[at].inst;
                copy.srcs[0]
                    .constant_bits(OperandType::B32)
                    .map_or(copy.imm().into(), |bits| bits as u32)
            }),
        };
        let lane = |vgpr: u32, stored| {
            let slot = vgpr * lanes + constant(1);
            Some(Transfer { file: RegisterFile::Scalar, slots: slot..slot + 1, stored })
        };
        let (offset, data) = match (inst.op, inst.fields) {
            (Op::v_writelane_b32, _) => return lane(inst.defs[0].reg()?.index(), number(0)),
            (Op::v_readlane_b32, _) => return lane(number(0)?, None),
            (_, Fields::Flat(fields)) => (constant(1).wrapping_add_signed(fields.offset), 2),
            (_, Fields::Buffer(fields)) => (constant(2) / lanes + fields.offset, 3),
            _ => return None,
        };
        let slots = offset / 4..offset / 4 + u32::from(inst.op.memory()?.bytes) / 4;
        Some(Transfer {
            file: RegisterFile::Vector,
            slots,
            stored: number(data).filter(|_| inst.op.has(OpFlags::STORE)),
        })
    };
    let spills = (0..code.len()).filter(|&at| code[at].origin.is_spill);
    spills.filter_map(|at| Some((at, transfer(at)?))).collect()
}

impl Analysis {
    /// The peak of [`vgprs`](Self::vgprs) or of [`sgprs`](Self::sgprs).
    pub fn peak(&self, registers: &Liveness) -> Peak {
        let rank = |&at: &usize| (registers.count(at), self.code[at].line.is_some());
        let at = (0..self.code.len()).rev().max_by_key(rank).unwrap_or(0);
        let values = registers.live(at).map(|register| {
            let after = if registers.writes[at].contains(register) {
                vec![at]
            } else {
                registers.writers(at, register)
            };
            (register, self.author(registers, after, register), registers.next_read(at, register))
        });
        Peak { at, count: registers.count(at), holders: self.holders(values) }
    }

    /// The values of [`vgprs`](Self::vgprs) or of [`sgprs`](Self::sgprs) that are spilled, the largest first.
    pub fn spills(&self, registers: &Liveness) -> Vec<Holder> {
        let mut values = Vec::new();
        for (&at, Transfer { slots, stored, .. }) in
            self.transfers.iter().filter(|it| it.1.file == registers.file)
        {
            for (slot, register) in stored.iter().flat_map(|&first| slots.clone().zip(first..)) {
                values.push((
                    slot,
                    self.author(registers, registers.writers(at, register), register),
                    None,
                ));
            }
        }
        self.holders(values.into_iter())
    }

    /// From each register's number, author and next reader.
    fn holders(
        &self,
        values: impl Iterator<Item = (u32, Option<usize>, Option<usize>)>,
    ) -> Vec<Holder> {
        let mut holders = BTreeMap::new();
        for (register, written, read) in values {
            let origin = written.map(|at| self.code[at].origin).unwrap_or_default();
            let (variable, line, call) = (origin.variable, origin.line, origin.call);
            let key = variable.ok_or(line.map(|line| (line, call)).ok_or(written));
            let new =
                || Holder { variable, line, call, registers: Vec::new(), written, read: None };
            let holder = holders.entry(key).or_insert_with(new);
            holder.registers.extend((!holder.registers.contains(&register)).then_some(register));
            holder.read = holder.read.max(read);
        }
        let mut holders: Vec<_> = holders.into_values().collect();
        holders.sort_by_key(|holder| Reverse(holder.registers.len()));
        holders
    }

    /// Of the instructions whose results reach a register through `writers`, the one that says the most
    /// about its value. Copies, spills and the selects of a flattened `if` only hand a value on.
    fn author(&self, registers: &Liveness, writers: Vec<usize>, register: u32) -> Option<usize> {
        let mut queue = VecDeque::from_iter(writers.into_iter().map(|at| (at, register)));
        let (mut seen, mut computed, mut copied) = (HashSet::new(), None, None);
        while let Some((at, register)) = queue.pop_front().filter(|_| seen.len() < MAX_WRITERS) {
            if !seen.insert((at, register)) {
                continue;
            }
            let Instruction { inst, origin, .. } = &self.code[at];
            let dword = registers.writes[at].iter().position(|own| own == register).unwrap_or(0);
            let sources = match inst.op {
                _ if let Some(reload) =
                    self.transfers.get(&at).filter(|it| it.file == registers.file) =>
                {
                    Vec::from_iter(self.spill_of(at, reload, reload.slots.start + dword as u32))
                }
                Op::v_mov_b32 | Op::s_mov_b32 | Op::s_mov_b64 => {
                    let source = Vec::from_iter(
                        registers.reads[at].iter().nth(dword).map(|source| (at, source)),
                    );
                    // What comes from the other file has its consumer's place, at best.
                    copied = copied.or(source.is_empty().then_some(at));
                    source
                }
                _ if origin.variable.is_some() => return Some(at),
                Op::v_cndmask_b32 | Op::s_cselect_b32 => {
                    copied = copied.or(Some(at));
                    registers.reads[at].iter().map(|source| (at, source)).collect()
                }
                _ => {
                    computed = computed.or(Some(at));
                    Vec::new()
                }
            };
            for (at, source) in sources {
                queue.extend(
                    registers.writers(at, source).into_iter().map(|writer| (writer, source)),
                );
            }
        }
        computed.or(copied)
    }

    /// The last store to a slot before a reload, and the register that it takes.
    fn spill_of(&self, at: usize, reload: &Transfer, slot: u32) -> Option<(usize, u32)> {
        self.transfers.range(..at).rev().find_map(|(&at, Transfer { file, slots, stored })| {
            let is_it = *file == reload.file && slots.contains(&slot);
            stored.filter(|_| is_it).map(|first| (at, first + slot - slots.start))
        })
    }
}

/// The lines whose calls compute the values of `holders`, the largest first. One that only leads to
/// another with the same registers is left out.
pub fn call_sites(map: &SourceMap, holders: &[Holder]) -> Vec<CallSite> {
    let site = |call: usize| (map.calls[call].line, map.calls[call].function.as_str());
    let chain =
        |holder: &Holder| std::iter::successors(holder.call, |&call| map.calls[call].caller);
    let mut sites = BTreeMap::new();
    for holder in holders {
        for (key, call) in HashMap::<_, _>::from_iter(chain(holder).map(|call| (site(call), call)))
        {
            sites.entry(key).or_insert(CallSite { call, registers: 0 }).registers +=
                holder.registers.len() as u32;
        }
    }
    let only_caller = |inner: &CallSite| {
        map.calls[inner.call]
            .caller
            .map(site)
            .filter(|outer| sites[outer].registers == inner.registers)
    };
    let leading = BTreeSet::from_iter(sites.values().filter_map(only_caller));
    let mut sites =
        Vec::from_iter(sites.into_iter().filter(|it| !leading.contains(&it.0)).map(|it| it.1));
    sites.sort_by_key(|site| Reverse(site.registers));
    sites
}
