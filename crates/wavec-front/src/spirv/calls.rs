//! Tells the inlined copies of a function apart. Each gets positions of its own, after those of the
//! module's words, so a position still fits a word and no pass knows of calls.

use std::ops::Range;
use wavec_ir::Position;

/// One inlined copy of a function.
#[derive(Clone, Copy, Debug)]
struct Instance {
    first_position: u32,
    /// The offset of its `OpFunction`.
    function: u32,
    call: Position,
}

/// Leads from a position to its instruction, and to the calls that it was inlined through.
#[derive(Clone, Debug, Default)]
pub struct CallTable {
    instances: Vec<Instance>,
    used: u32,
}

impl CallTable {
    pub(super) fn reset(&mut self, module_words: usize) {
        self.instances.clear();
        self.used = module_words as u32;
    }

    /// Gives what to add to the offsets in `function`; 0 once the positions have run out.
    pub(super) fn add(&mut self, function: Range<u32>, call: Position) -> u32 {
        let first_position = self.used;
        if first_position + (function.end - function.start) >= Position::SPILL {
            return 0;
        }
        self.used += function.end - function.start;
        self.instances.push(Instance { first_position, function: function.start, call });
        first_position - function.start
    }

    /// The position and the word offset of an instruction, and then those of each call around it.
    pub fn chain(&self, position: Position) -> impl Iterator<Item = (Position, u32)> {
        let mut next = Some(position);
        std::iter::from_fn(move || {
            let position = next?;
            let after = self.instances.partition_point(|it| it.first_position <= position.0);
            let instance = self.instances[..after].last();
            next = instance.map(|instance| instance.call);
            let shift = instance.map_or(0, |it| it.first_position - it.function);
            Some((position, position.0 - shift))
        })
    }
}
