//! Query pools and their results.

use std::ffi::c_void;
use std::ops::Range;

use ash::vk::{self, QueryResultFlags as Flags};
use parking_lot::Mutex;

use crate::device::Device;
use crate::ffi::{Allocator, HostPointer, Out, Result};
use crate::object::created;
use crate::sync::{FOREVER, Signals};

/// What a query has counted. Pipeline statistics have all of theirs, in the order of their flags.
pub type Counts = [u64; 11];

pub struct QueryPool {
    pub kind: vk::QueryType,
    /// A bit for each of the counts that the results have.
    reported: u32,
    /// `None` until it is available.
    results: Mutex<Vec<Option<Counts>>>,
}

impl QueryPool {
    pub fn reset(&self, first: u32, count: u32) {
        self.results.lock()[first as usize..][..count as usize].fill(None);
    }

    /// With multiview a query takes the place of one for each view, and the first has the sum.
    pub fn finish(&self, signals: &Signals, first: u32, views: u32, counts: Counts) {
        let mut results = self.results.lock();
        results[first as usize..][..views as usize].fill(Some(Counts::default()));
        results[first as usize] = Some(counts);
        drop(results);
        signals.notify();
    }

    /// Passes each number to `write`, with its offset. Gives `NOT_READY` if a query has no result.
    pub fn read(
        &self,
        signals: &Signals,
        queries: Range<u32>,
        stride: u64,
        flags: Flags,
        mut write: impl FnMut(u64, &[u8]),
    ) -> Result {
        let queries = queries.start as usize..queries.end as usize;
        let results = || self.results.lock()[queries.clone()].to_vec();
        if flags.contains(Flags::WAIT) {
            signals.wait(FOREVER, || results().iter().all(Option::is_some))?;
        }
        let (results, size) = (results(), if flags.contains(Flags::TYPE_64) { 8 } else { 4 });
        for (index, result) in (0..).zip(&results) {
            let mut put = |place: u64, value: u64| {
                write(index * stride + place * size, &value.to_le_bytes()[..size as usize])
            };
            if result.is_some() || flags.contains(Flags::PARTIAL) {
                let counts = (0..)
                    .zip(result.unwrap_or_default())
                    .filter(|(bit, _)| self.reported >> bit & 1 != 0);
                (0..).zip(counts).for_each(|(place, (_, count))| put(place, count));
            }
            if flags.contains(Flags::WITH_AVAILABILITY) {
                put(self.reported.count_ones().into(), result.is_some().into());
            }
        }
        signals.check()?;
        results.iter().all(Option::is_some).then_some(()).ok_or(vk::Result::NOT_READY)
    }
}

pub fn create_pool(
    _: &Device,
    info: &vk::QueryPoolCreateInfo,
    _: Allocator,
    out: Out<vk::QueryPool>,
) -> Result {
    let reported = match info.query_type {
        vk::QueryType::PIPELINE_STATISTICS => info.pipeline_statistics.as_raw(),
        vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => 0b11,
        _ => 1,
    };
    let mut results = Vec::new();
    results
        .try_reserve_exact(info.query_count as usize)
        .map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
    results.resize(info.query_count as usize, None);
    created(out, QueryPool { kind: info.query_type, reported, results: Mutex::new(results) })
}

pub fn reset(_: &Device, pool: &QueryPool, first: u32, count: u32) {
    pool.reset(first, count);
}

pub unsafe fn results(
    device: &Device,
    pool: &QueryPool,
    first: u32,
    count: u32,
    _: usize,
    data: *mut c_void,
    stride: u64,
    flags: Flags,
) -> Result {
    let write = |offset, bytes: &[u8]| HostPointer(data.cast()).at(offset).write(bytes);
    pool.read(&device.signals, first..first + count, stride, flags, write)
}
