//! Transform feedback.

use ash::vk;
use wavec::CaptureBuffer;
use wavec_sim::Tally;

use super::{CommandBuffer, bind};
use crate::buffer::Range;
use crate::ffi;
use crate::object::Handle;

const BUFFERS: usize = 4;

/// For each stream, the primitives that were written and those that would have been with room.
pub type StreamCounts = [[u64; 2]; 4];

#[derive(Default)]
pub struct Captures {
    buffers: [Option<Range>; BUFFERS],
    /// While it is active, the bytes in each buffer.
    written: Option<[u64; BUFFERS]>,
}

impl Captures {
    /// What is left of each buffer.
    pub fn room(&self) -> [Option<Range>; BUFFERS] {
        std::array::from_fn(|at| {
            let (buffer, written) = (self.buffers[at]?, self.written?[at]);
            // A full buffer must stop its stream, and one of size zero would not.
            Some(Range {
                address: buffer.address + written,
                size: buffer.size.saturating_sub(written).max(1),
            })
        })
    }

    /// Takes note of a draw that has written so many bytes of primitives with so many corners.
    pub fn advance(
        &mut self,
        declared: &[CaptureBuffer],
        (bytes, corners): ([u32; BUFFERS], u64),
        [before, after]: &[Tally; 2],
    ) -> StreamCounts {
        let mut streams = StreamCounts::default();
        let Some(written) = &mut self.written else { return streams };
        for capture in declared.iter().filter(|it| self.buffers[it.buffer as usize].is_some()) {
            let (at, stream) = (capture.buffer as usize, capture.stream as usize);
            written[at] += u64::from(bytes[at]);
            let primitive_bytes = (u64::from(capture.stride) * corners).max(1);
            let requested = after.requested_capture_bytes[at] - before.requested_capture_bytes[at];
            let generated = after.stream_primitives[stream] - before.stream_primitives[stream];
            streams[stream] = [
                u64::from(bytes[at]) / primitive_bytes,
                generated.max(requested / primitive_bytes),
            ];
        }
        streams
    }
}

pub unsafe fn bind_buffers(
    buffer: &CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
    sizes: *const u64,
) {
    let ranges = Vec::from_iter(bind::ranges(count, buffers, offsets, sizes).into_iter().map(Some));
    buffer.record_change(move |executor| {
        executor.captures.buffers[first as usize..][..ranges.len()].copy_from_slice(&ranges)
    });
}

/// The address of each counter that there is, with the number of its buffer.
unsafe fn counters(
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) -> Vec<(usize, u64)> {
    let counter = |(at, buffer): (usize, &vk::Buffer)| {
        let offset = ffi::slice(offsets, count).get(at).copied().unwrap_or(0);
        Some((first as usize + at, buffer.find()?.address(offset)))
    };
    ffi::slice(buffers, count).iter().enumerate().filter_map(counter).collect()
}

pub unsafe fn begin(
    buffer: &CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    let counters = counters(first, count, buffers, offsets);
    buffer.record(move |executor| {
        let mut written = [0; BUFFERS];
        for &(at, address) in &counters {
            [written[at]] = executor.read(address)?.map(u64::from);
        }
        executor.captures.written = Some(written);
        Ok(())
    });
}

pub unsafe fn end(
    buffer: &CommandBuffer,
    first: u32,
    count: u32,
    buffers: *const vk::Buffer,
    offsets: *const u64,
) {
    let counters = counters(first, count, buffers, offsets);
    buffer.record(move |executor| {
        let written = executor.captures.written.take().unwrap_or_default();
        executor.with_memory(|memory| {
            Ok(counters.iter().try_for_each(|&(at, address)| {
                memory.write(address, &(written[at] as u32).to_le_bytes())
            })?)
        })
    });
}
