//! Who has touched each byte of a workgroup's shared memory, and whether a barrier came between.
//!
//! The rules are those of Vulkan's memory model, so a race within one wave counts, although it
//! cannot show on a GPU with waves of that size.

use std::collections::HashSet;

use wavec::probes::{Message, Topic, UNDEFINED_SHIFT};

use super::Site;

const MAX_BYTES: usize = 1 << 16;
const MAX_WAVES: usize = 32;
const LANES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    Load,
    Store,
    Atomic,
}

/// An access that nothing orders after an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Race {
    pub action: Action,
    pub earlier_action: Action,
    pub earlier_word: u32,
}

#[derive(Clone, Copy, Default)]
struct Access {
    /// 0 for none.
    time: u64,
    word: u32,
    wave: u8,
    lane: u8,
}

#[derive(Clone, Copy, Default)]
struct Byte {
    store: Access,
    atomic: Access,
    /// The last, and another that is as far from it as any: of another wave, or else another lane.
    loads: [Access; 2],
    digest: u32,
    is_defined: bool,
    /// Several invocations have stored the same value at once, so each may rely on its own store.
    is_agreed: bool,
}

#[derive(Clone)]
struct Wave {
    /// The times of its last two barriers of the workgroup, the later first, and how many it has reached.
    barriers: [u64; 2],
    barrier_count: u64,
    subgroup_barrier: u64,
    fence: u64,
    /// For each wave, the last of its fences that this one may have learnt of through an atomic.
    known_fences: [u64; MAX_WAVES],
    /// By lane: the word and the address of its last access, if that was a load.
    loaded: [(u32, usize); LANES],
    undefined_dwords: [u8; LANES],
}

#[derive(Default)]
pub(super) struct Shared {
    /// Counts the instructions that send messages.
    now: u64,
    bytes: Vec<Byte>,
    waves: Vec<Wave>,
    /// The loads that only take a look before an atomic, as in `if (x > most) atomicMax(most, x)`.
    pub previews: HashSet<Site>,
}

impl Shared {
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.waves.clear();
    }

    pub fn tick(&mut self) {
        self.now += 1;
    }

    pub fn undefined_dwords(&self, wave: usize, lane: usize) -> u32 {
        self.waves.get(wave).map_or(0, |wave| wave.undefined_dwords[lane].into())
    }

    /// Gives any race, with the wave and the lane of the earlier access.
    pub fn take(
        &mut self,
        wave: usize,
        lane: usize,
        site: Site,
        message: &Message,
    ) -> Option<(Race, [usize; 2])> {
        let (now, wave) = (self.now, wave.min(MAX_WAVES - 1));
        self.waves.resize_with(self.waves.len().max(wave + 1), || Wave {
            barriers: [0; 2],
            barrier_count: 0,
            subgroup_barrier: 0,
            fence: 0,
            known_fences: [0; _],
            loaded: [(0, 0); _],
            undefined_dwords: [0; _],
        });
        if matches!(
            message.topic,
            Topic::Signal | Topic::AtomicLoad | Topic::AtomicStore | Topic::AtomicUpdate
        ) {
            for other in 0..self.waves.len() {
                self.waves[wave].known_fences[other] = self.waves[other].fence;
            }
        }
        let own = &mut self.waves[wave];
        match message.topic {
            Topic::WorkgroupBarrier if own.barriers[0] != now => {
                (own.barriers, own.barrier_count) = ([now, own.barriers[0]], own.barrier_count + 1);
            }
            Topic::SubgroupBarrier => own.subgroup_barrier = now,
            Topic::Fence => own.fence = now,
            Topic::WorkgroupBarrier | Topic::Signal => {}
            _ => {
                let access =
                    Access { time: now, word: site.word, wave: wave as u8, lane: lane as u8 };
                return self.access(access, site, message);
            }
        }
        None
    }

    fn access(
        &mut self,
        access: Access,
        site: Site,
        message: &Message,
    ) -> Option<(Race, [usize; 2])> {
        let (wave, lane, [start, digest]) =
            (usize::from(access.wave), usize::from(access.lane), message.operands);
        let (start, size) =
            (start as usize, message.detail as usize & ((1 << UNDEFINED_SHIFT) - 1));
        let end = (start + size).min(MAX_BYTES);
        self.bytes.resize(self.bytes.len().max(end), Byte::default());
        let action = match message.topic {
            Topic::SharedLoad => Action::Load,
            Topic::SharedStore => Action::Store,
            _ => Action::Atomic,
        };
        let own = &mut self.waves[wave];
        let loaded = if action == Action::Load { (site.word, start) } else { (0, 0) };
        let (word, address) = std::mem::replace(&mut own.loaded[lane], loaded);
        if action == Action::Atomic && word != 0 && address == start {
            self.previews.insert(Site { word, ..site });
        }

        let is_unordered = |earlier: &Access| !is_ordered(earlier, &access, &self.waves);
        let (mut race, mut undefined) = (None, 0);
        for (index, byte) in self.bytes[start.min(end)..end].iter_mut().enumerate() {
            undefined |= u8::from(!byte.is_defined) << (index / 4 % 8);
            let meets_store = is_unordered(&byte.store);
            let agrees = match action {
                Action::Store => meets_store && byte.digest == digest,
                _ => byte.is_agreed,
            };
            let loads = byte
                .loads
                .iter()
                .filter(|_| action != Action::Load && message.topic != Topic::AtomicLoad);
            race = race.or_else(|| match () {
                () if agrees => None,
                () if meets_store => Some((Action::Store, byte.store)),
                () if action != Action::Atomic && is_unordered(&byte.atomic) => {
                    Some((Action::Atomic, byte.atomic))
                }
                () => loads.copied().find(is_unordered).map(|load| (Action::Load, load)),
            });
            let stores_defined = message.detail >> UNDEFINED_SHIFT >> (index / 4) & 1 == 0;
            match message.topic {
                Topic::SharedLoad => {
                    let [last, other] = byte.loads;
                    let keeps_other = last.wave == access.wave
                        && is_unordered(&other)
                        && (other.wave != access.wave || last.lane == access.lane);
                    byte.loads = [access, if keeps_other { other } else { last }];
                }
                Topic::SharedStore => {
                    (byte.store, byte.digest) = (access, digest);
                    (byte.is_defined, byte.is_agreed) = (stores_defined, agrees);
                }
                Topic::AtomicStore => (byte.atomic, byte.is_defined) = (access, stores_defined),
                Topic::AtomicUpdate => byte.atomic = access,
                _ => {}
            }
        }
        // A load that races is reported as that, and not also for what it finds.
        self.waves[wave].undefined_dwords[lane] = if race.is_some() { 0 } else { undefined };
        race.map(|(earlier_action, earlier)| {
            let race = Race { action, earlier_action, earlier_word: earlier.word };
            (race, [earlier.wave.into(), earlier.lane.into()])
        })
    }
}

fn is_ordered(earlier: &Access, later: &Access, waves: &[Wave]) -> bool {
    if earlier.time == 0 || (earlier.wave, earlier.lane) == (later.wave, later.lane) {
        return true;
    }
    let (first, own) = (&waves[usize::from(earlier.wave)], &waves[usize::from(later.wave)]);
    let last_common_barrier = match first.barrier_count.checked_sub(own.barrier_count) {
        // It has ended, and the others have gone on through a barrier.
        None => u64::MAX,
        // It may already wait at the next.
        Some(ahead) => first.barriers[usize::from(ahead > 0)],
    };
    earlier.time < last_common_barrier
        || earlier.time < own.known_fences[usize::from(earlier.wave)]
        || earlier.wave == later.wave && earlier.time < own.subgroup_barrier
}
