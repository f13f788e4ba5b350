//! The commands of queries.

use std::sync::Arc;

use ash::vk;
use wavec_sim::Tally;

use super::capture::StreamCounts;
use super::{CommandBuffer, Executor};
use crate::buffer::Buffer;
use crate::entry::Unused;
use crate::object::Shared;
use crate::query::{Counts, QueryPool};

pub struct ActiveQuery {
    pool: Shared<QueryPool>,
    query: u32,
    stream: usize,
    counts: Counts,
}

/// The pipeline statistics of draws, in the order of their flags. That of dispatches follows.
fn draw_statistics(tally: &Tally) -> [u64; 10] {
    [
        tally.input_vertices,
        tally.input_primitives,
        tally.vertex_invocations,
        tally.geometry_invocations,
        tally.geometry_primitives,
        tally.clipper_inputs,
        tally.clipper_outputs,
        tally.fragment_invocations,
        tally.patches,
        tally.evaluation_invocations,
    ]
}

impl Executor<'_> {
    pub(super) fn counts_primitives(&self) -> bool {
        self.queries.iter().any(|it| it.pool.kind == vk::QueryType::PRIMITIVES_GENERATED_EXT)
    }

    /// `generated` is what the shader has counted itself.
    pub(super) fn count_draw(
        &mut self,
        [before, after]: &[Tally; 2],
        streams: StreamCounts,
        generated: Option<[u64; 4]>,
    ) {
        for ActiveQuery { pool, stream, counts, .. } in &mut self.queries {
            let mut add = |old: &[u64], new: &[u64]| {
                counts
                    .iter_mut()
                    .zip(old.iter().zip(new))
                    .for_each(|(sum, (old, new))| *sum += new - old);
            };
            match pool.kind {
                vk::QueryType::OCCLUSION => add(&[before.samples_passed], &[after.samples_passed]),
                vk::QueryType::PIPELINE_STATISTICS => {
                    add(&draw_statistics(before), &draw_statistics(after))
                }
                vk::QueryType::TRANSFORM_FEEDBACK_STREAM_EXT => add(&[0; 2], &streams[*stream]),
                _ if let Some(generated) = generated => add(&[0], &[generated[*stream]]),
                _ => add(&[before.stream_primitives[*stream]], &[after.stream_primitives[*stream]]),
            }
        }
    }

    pub(super) fn count_dispatch(&mut self, [before, after]: &[Tally; 2]) {
        for ActiveQuery { counts: [.., invocations], .. } in &mut self.queries {
            *invocations += after.compute_invocations - before.compute_invocations;
        }
    }

    fn finish_query(&self, pool: &QueryPool, query: u32, counts: Counts) {
        pool.finish(&self.context.signals, query, self.rendering.views().count() as u32, counts);
    }
}

pub fn begin(
    buffer: &CommandBuffer,
    pool: Shared<QueryPool>,
    query: u32,
    flags: vk::QueryControlFlags,
) {
    begin_indexed(buffer, pool, query, flags, 0);
}

pub fn begin_indexed(
    buffer: &CommandBuffer,
    pool: Shared<QueryPool>,
    query: u32,
    _: vk::QueryControlFlags,
    stream: u32,
) {
    buffer.record_change(move |executor| {
        executor.queries.push(ActiveQuery {
            pool: pool.clone(),
            query,
            stream: stream as usize,
            counts: Counts::default(),
        });
    });
}

pub fn end(buffer: &CommandBuffer, pool: Shared<QueryPool>, query: u32) {
    buffer.record_change(move |executor| {
        let is_it =
            |active: &ActiveQuery| Arc::ptr_eq(&active.pool, &pool) && active.query == query;
        if let Some(at) = executor.queries.iter().position(is_it) {
            let counts = executor.queries.swap_remove(at).counts;
            executor.finish_query(&pool, query, counts);
        }
    });
}

pub fn end_indexed(buffer: &CommandBuffer, pool: Shared<QueryPool>, query: u32, _: u32) {
    end(buffer, pool, query);
}

pub fn reset(buffer: &CommandBuffer, pool: Shared<QueryPool>, first: u32, count: u32) {
    buffer.record_change(move |_| pool.reset(first, count));
}

/// The time is the host's, in nanoseconds.
pub fn write_timestamp(buffer: &CommandBuffer, _: Unused, pool: Shared<QueryPool>, query: u32) {
    buffer.record_change(move |executor| {
        executor.finish_query(
            &pool,
            query,
            [executor.context.epoch.elapsed().as_nanos() as u64; _],
        );
    });
}

pub fn copy_results(
    buffer: &CommandBuffer,
    pool: Shared<QueryPool>,
    first: u32,
    count: u32,
    target: &Buffer,
    offset: u64,
    stride: u64,
    flags: vk::QueryResultFlags,
) {
    let address = target.address(offset);
    buffer.record(move |executor| {
        let mut numbers = Vec::new();
        // A result that is not ready is left out, and is no error here.
        let _ = pool.read(
            &executor.context.signals,
            first..first + count,
            stride,
            flags,
            |offset, bytes| numbers.push((address + offset, bytes.to_vec())),
        );
        executor.with_memory(|memory| {
            Ok(numbers.iter().try_for_each(|(at, bytes)| memory.write(*at, bytes))?)
        })
    });
}
