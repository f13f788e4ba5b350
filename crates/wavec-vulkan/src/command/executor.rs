//! The state of a command buffer that is running.

use std::collections::BTreeMap;

use ash::vk;
use wavec_driver::journal::{Event, Work};
use wavec_driver::{Driver, Error, Program};
use wavec_sim::{Memory, Tally};
use wavec_vulkan_state::{MAX_VERTEX_BUFFERS, State};

use super::bind::{BindPoint, Model, point_index};
use super::capture::Captures;
use super::query::ActiveQuery;
use super::rendering::Rendering;
use super::{Outcome, Recording};
use crate::buffer::{NO_RANGE, Range};
use crate::device::Context;
use crate::ffi::Result;
use crate::physical::PUSH_CONSTANT_BYTES;
use crate::pipeline::{Code, Executable};
use crate::report;

pub struct Executor<'a> {
    pub context: &'a Context,
    /// For draws, dispatches and rays.
    pub bind_points: [BindPoint; 3],
    /// A pipeline has at least its default.
    pub ray_stack_bytes: u32,
    pub push_constants: [u32; PUSH_CONSTANT_BYTES / 4],
    pub state: State,
    pub vertex_buffers: [Range; MAX_VERTEX_BUFFERS],
    /// With the bytes of an index.
    pub index_buffer: (Range, u32),
    pub rendering: Rendering,
    pub captures: Captures,
    pub queries: Vec<ActiveQuery>,
    /// The condition of conditional rendering is not met.
    pub skips_work: bool,
    /// By pipeline and variant.
    work: BTreeMap<(u32, u32), Work>,
    /// Likewise: the addresses of the code, if it is profiled.
    profiled: BTreeMap<(u32, u32), Vec<u64>>,
}

/// Runs a command buffer, and reports why if it cannot.
pub fn execute(context: &Context, recording: &Recording) -> Result {
    let mut executor = Executor {
        context,
        bind_points: Default::default(),
        ray_stack_bytes: 0,
        push_constants: [0; _],
        state: State::default(),
        vertex_buffers: [NO_RANGE; _],
        index_buffer: (NO_RANGE, 4),
        rendering: Rendering::default(),
        captures: Captures::default(),
        queries: Vec::new(),
        skips_work: false,
        work: BTreeMap::new(),
        profiled: BTreeMap::new(),
    };
    let outcome = recording.iter().try_for_each(|command| {
        context.signals.check()?;
        command(&mut executor).map_err(|error| {
            report::error(format_args!("the device is lost: {error}"));
            vk::Result::ERROR_DEVICE_LOST
        })
    });
    for ((pipeline, variant), work) in executor.work {
        report::record(|| Event::Ran { pipeline, variant, work });
    }
    for ((pipeline, variant), addresses) in executor.profiled {
        for (shader, address) in (0..).zip(addresses) {
            let profile = context.simulator.lock().device.take_profile(address);
            profile.into_iter().for_each(|it| {
                report::record(|| Event::Profiled { pipeline, variant, shader, profile: it.into() })
            });
        }
    }
    outcome
}

pub fn read<T: bytemuck::Pod>(memory: &Memory, address: u64) -> Outcome<T> {
    Ok(bytemuck::pod_read_unaligned(memory.read(address, size_of::<T>())?))
}

impl Executor<'_> {
    pub fn with_memory<T>(&self, work: impl FnOnce(&mut Memory) -> Outcome<T>) -> Outcome<T> {
        work(&mut self.context.simulator.lock().device.memory)
    }

    pub fn read<const WORDS: usize>(&self, address: u64) -> Outcome<[u32; WORDS]> {
        self.with_memory(|memory| read(memory, address))
    }

    /// Runs a draw or a dispatch. Returns its result, and the tallies from before and after it.
    pub fn launch<T>(
        &mut self,
        bind_point: vk::PipelineBindPoint,
        (executable, code): (&Executable, &Code),
        start: impl FnOnce(&mut Driver, &Program, &Model) -> Outcome<T>,
    ) -> Outcome<(T, [Tally; 2])> {
        let mut driver = self.context.simulator.lock();
        let (before, program) = (driver.device.counters(), code.program(&mut driver));
        let sets = &self.bind_points[point_index(bind_point)].sets;
        let model =
            Model { sets, push_constants: &self.push_constants, layout: &code.compiled.layout };
        let outcome = start(&mut driver, program, &model);
        let after = driver.device.counters();
        let work = Work {
            waves: after.waves - before.waves,
            instructions: after.executed - before.executed,
        };
        *self.work.entry((executable.number, code.variant)).or_default() += work;
        if driver.device.options.profile {
            self.profiled.insert((executable.number, code.variant), code.addresses().to_vec());
        }
        let named = |error: Error| Error {
            message: format!("{}: {}", executable.name(), driver.explain(error.message)),
            ..error
        };
        Ok((outcome.map_err(named)?, [before.tally, after.tally]))
    }
}
