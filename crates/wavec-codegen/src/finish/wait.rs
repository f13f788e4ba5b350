//! A wait for memory accesses, and its instructions on each generation.

use wavec_isa::{Feature, Fields, Inst, Op, Operand, Target, WaitCounts};

/// GFX12's counters. Earlier generations count samples and BVH tests as loads and scalar loads as LDS accesses,
/// and before GFX10 stores as loads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counter {
    Load,
    Sample,
    Store,
    Shared,
    Scalar,
    Export,
    Bvh,
}

/// One more than there are, so that a [`Wait`] is one word.
pub const COUNTERS: usize = 8;
pub const ANY: u8 = WaitCounts::NO_WAIT;

/// For each counter, how many accesses may stay in flight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait(pub [u8; COUNTERS]);

impl Wait {
    pub const NONE: Wait = Wait([ANY; COUNTERS]);

    pub fn limit(&mut self, counter: Counter, count: u8) {
        self.0[counter as usize] = self.0[counter as usize].min(count);
    }

    pub fn drain_stores(&mut self) {
        self.limit(Counter::Store, 0);
    }

    /// Whether all vector memory instructions have then read their operands.
    pub fn drains_vector_memory(self) -> bool {
        [Counter::Load, Counter::Store, Counter::Shared]
            .iter()
            .all(|&counter| self.0[counter as usize] == 0)
    }

    pub fn drains_scalar_loads(self) -> bool {
        self.0[Counter::Shared as usize] == 0
    }

    pub fn instructions(self, target: Target) -> impl Iterator<Item = Inst> {
        let [load, sample, store, shared, scalar, export, bvh, _] =
            self.0.map(|count| Some(u16::from(count)).filter(|_| count != ANY));
        let wait = |op: Op, count: Option<u16>| count.map(|count| Inst::sopp(op, count));
        let instructions = if target.gpu.has(Feature::SplitWaitCounters) {
            let both = load.zip(shared).map(|(load, shared)| load << 8 | shared);
            [
                wait(Op::s_wait_loadcnt_dscnt, both)
                    .or(wait(Op::s_wait_loadcnt, load))
                    .or(wait(Op::s_wait_dscnt, shared)),
                wait(Op::s_wait_samplecnt, sample),
                wait(Op::s_wait_storecnt, store),
                wait(Op::s_wait_kmcnt, scalar),
                wait(Op::s_wait_expcnt, export),
                wait(Op::s_wait_bvhcnt, bvh),
            ]
        } else {
            let [vm, lgkm, exp] = [Counter::Load, Counter::Shared, Counter::Export]
                .map(|counter| self.0[counter as usize]);
            let counts =
                Some(WaitCounts { vm, exp, lgkm }).filter(|&counts| counts != WaitCounts::NONE);
            let stores = store.map(|count| {
                Inst::new(Op::s_waitcnt_vscnt, &[], &[Operand::NULL])
                    .with_fields(Fields::Imm(count))
            });
            [
                wait(Op::s_waitcnt, counts.map(|counts| counts.pack(target.generation()))),
                stores,
                None,
                None,
                None,
                None,
            ]
        };
        instructions.into_iter().flatten()
    }
}
