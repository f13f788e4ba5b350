//! The host's side of [`wavec::probes`]: finds a shader's own bugs, and collects what it prints.

mod describe;
mod printf;
mod shared;

use std::collections::HashMap;

use wavec::probes::{MAILBOX, Message, Topic};
use wavec::{Stage, StageInput};
use wavec_sim::{Mailbox, Sender};

pub use describe::{Bug, BugKind, Place};

/// More prints than these are only counted.
const MAX_PRINTS: usize = 1 << 20;

/// A SPIR-V instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Site {
    module: usize,
    word: u32,
}

/// A pixel or a global invocation ID, in the stages that have one.
type Invocation = Option<[u32; 3]>;

/// One way in which an instruction goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Fault {
    Index,
    Bytes,
    /// With the word of the value's origin.
    Undefined {
        origin: u32,
        is_never_assigned: bool,
    },
    Race(shared::Race),
}

/// A fault as it was first seen.
struct Finding {
    site: Site,
    fault: Fault,
    message: Message,
    /// The one at fault, and the one that it races with.
    invocations: [Invocation; 2],
    count: u64,
}

#[derive(Default)]
pub(crate) struct Checker {
    modules: Vec<Vec<u32>>,
    /// By the address of a hardware shader: the stage and the module of each input of its pipeline.
    shaders: HashMap<u64, Vec<(Option<Stage>, usize)>>,
    running: Vec<(Option<Stage>, usize)>,
    /// The shaders that may pass the end of a buffer, and whether the running one is among them.
    robust: Vec<u64>,
    is_robust: bool,
    shared: shared::Shared,
    findings: Vec<Finding>,
    places: HashMap<(Site, Fault), usize>,
    /// By wave and lane, for the next print.
    arguments: HashMap<(usize, usize), Vec<printf::Component>>,
    prints: Vec<(Site, Vec<printf::Component>)>,
    dropped_prints: u64,
}

impl Checker {
    /// Learns what the probes in the code at `addresses` refer to.
    pub fn add(
        &mut self,
        addresses: impl Iterator<Item = u64>,
        inputs: &[StageInput],
        is_robust: bool,
    ) {
        let mut modules = Vec::new();
        for (stage, words) in inputs.iter().filter_map(|it| Some((it.stage, it.code.spirv()?))) {
            let known = self.modules.iter().position(|known| known == words);
            modules.push((stage, known.unwrap_or(self.modules.len())));
            self.modules.extend(known.is_none().then(|| words.to_vec()));
        }
        for address in addresses {
            self.shaders.insert(address, modules.clone());
            self.robust.extend(is_robust.then_some(address));
        }
    }

    fn note(&mut self, site: Site, fault: Fault, message: Message, invocations: [Invocation; 2]) {
        let index = *self.places.entry((site, fault)).or_insert_with(|| {
            self.findings.push(Finding { site, fault, message, invocations, count: 0 });
            self.findings.len() - 1
        });
        self.findings[index].count += 1;
    }

    fn take(&mut self, sender: &Sender, lane: usize, message: Message) {
        let serves =
            |input: &&(Option<Stage>, usize)| input.0.is_none_or(|own| own == message.stage);
        let Some(&(_, module)) = self.running.iter().find(serves) else { return };
        let (site, wave) = (Site { module, word: message.site }, sender.wave());
        let fault = match message.topic {
            Topic::Index if message.detail != 0 && self.is_robust => return,
            Topic::Bytes if self.is_robust => return,
            Topic::Index => Fault::Index,
            Topic::Bytes => Fault::Bytes,
            Topic::Undefined => Fault::Undefined {
                origin: message.operands[0],
                is_never_assigned: message.detail != 0,
            },
            Topic::Argument => {
                return self.arguments.entry((wave, lane)).or_default().push(message.into());
            }
            Topic::Print => {
                let arguments = self.arguments.remove(&(wave, lane)).unwrap_or_default();
                return match self.prints.len() {
                    MAX_PRINTS => self.dropped_prints += 1,
                    _ => self.prints.push((site, arguments)),
                };
            }
            _ => {
                if let Some((race, [other_wave, other_lane])) =
                    self.shared.take(wave, lane, site, &message)
                {
                    let both =
                        [sender.invocation(wave, lane), sender.invocation(other_wave, other_lane)];
                    self.note(site, Fault::Race(race), message, both);
                }
                return;
            }
        };
        self.note(site, fault, message, [sender.invocation(wave, lane), None]);
    }
}

impl Mailbox for Checker {
    fn address(&self) -> u64 {
        MAILBOX
    }

    fn begin_workgroup(&mut self, shader: u64) {
        self.running = self.shaders.get(&shader).cloned().unwrap_or_default();
        self.is_robust = self.robust.contains(&shader);
        self.shared.clear();
    }

    fn receive(&mut self, sender: &Sender) {
        self.shared.tick();
        for (lane, words) in sender.lanes() {
            if let Some(message) = Message::decode(words) {
                self.take(sender, lane, message);
            }
        }
    }

    fn reply(&self, wave: usize, lane: usize) -> u32 {
        self.shared.undefined_dwords(wave, lane)
    }
}
