//! Lays out descriptor heaps. All descriptors of one type refer to the same thing, as in an array.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use wavec::{Heap, HeapDescriptor, Reflection, Resource};

const MAX_HEAP_BYTES: u64 = 64 << 20;

/// By heap and offset.
pub type Layout = BTreeMap<(Heap, u32), HeapDescriptor>;

/// Those of the sets, then one for each type in the heaps.
pub fn with_heap_resources(reflection: &Reflection) -> Vec<Resource> {
    let mut all = reflection.resources.clone();
    for resource in reflection.heap_descriptors.iter().map(HeapDescriptor::resource) {
        if !all.contains(&resource) {
            all.push(resource);
        }
    }
    all
}

/// A variable index reaches `length` descriptors, less those that a constant index takes.
pub fn lay_out(reflection: &Reflection, length: u32) -> Result<Layout> {
    let mut layout = Layout::new();
    let (fixed, indexed): (Vec<_>, Vec<&HeapDescriptor>) =
        reflection.heap_descriptors.iter().partition(|it| it.stride == 0);
    for &new in fixed.into_iter().chain(indexed) {
        let (bytes, count) = (new.ty.bytes(), if new.stride == 0 { 1 } else { length });
        let stride = new.stride.max(bytes);
        let end = u64::from(new.offset) + u64::from(count) * u64::from(stride);
        ensure!(end <= MAX_HEAP_BYTES, "a heap is limited to {} MiB", MAX_HEAP_BYTES >> 20);
        for offset in (new.offset..end as u32).step_by(stride as usize) {
            let before = layout.range((new.heap, 0)..(new.heap, offset + bytes)).next_back();
            match before.filter(|((_, start), old)| start + old.ty.bytes() > offset) {
                None => _ = layout.insert((new.heap, offset), new),
                Some((_, old)) => ensure!(
                    old.resource() == new.resource() || old.stride == 0 && new.stride != 0,
                    "descriptors of two types may both lie at byte {offset} of a heap, which `run` cannot lay out"
                ),
            }
        }
    }
    Ok(layout)
}
