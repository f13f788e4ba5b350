//! Spares the driver's ABI the same question for each access to a resource.

use wavec_abi::DescriptorKind;
use wavec_ir::{Builder, Value};

const ENTRIES: usize = 16;

/// The resource, the kind and the constant index.
pub type Key = (u64, DescriptorKind, u32);

#[derive(Default)]
pub struct RecentDescriptors([Option<(Key, Value)>; ENTRIES]);

fn place((resource, kind, _): Key) -> usize {
    (resource as usize + usize::from(kind == DescriptorKind::Sampler) * ENTRIES / 2) % ENTRIES
}

impl RecentDescriptors {
    #[inline]
    pub fn find(&self, b: &Builder, key: Key) -> Option<Value> {
        let (known, value) = self.0[place(key)]?;
        (known == key && b.is_in_scope(value)).then_some(value)
    }

    pub fn note(&mut self, key: Key, value: Value) {
        self.0[place(key)] = Some((key, value));
    }
}
