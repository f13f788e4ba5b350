//! The simulated GPU that a device's queues share, and its memory.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::thread;

use ash::vk;
use parking_lot::{Mutex, MutexGuard};
use wavec_driver::Driver;

use crate::ffi::{HostPointer, Result};
use crate::physical::MAX_ALLOCATION_BYTES;
use crate::settings::Settings;

/// What an object leaves behind. It may be dropped while a draw holds the simulator.
pub enum Garbage {
    Memory(u64),
    Code(Box<wavec_driver::Pipeline>),
}

pub struct Simulator {
    driver: Mutex<Driver>,
    garbage: Mutex<Vec<Garbage>>,
}

/// Whether 32-bit pointers must reach an allocation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Near,
    Far,
}

impl Simulator {
    pub fn new(options: &wavec::Options, settings: &Settings) -> Arc<Self> {
        let mut driver = Driver::new(options);
        let own = &mut driver.device.options;
        own.step_budget = settings.max_steps.unwrap_or(own.step_budget);
        own.check_coherence = settings.checks_coherence;
        own.profile = settings.profiles;
        own.threads =
            settings.threads.or(thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN);
        Arc::new(Self { driver: Mutex::new(driver), garbage: Mutex::default() })
    }

    /// Hold it for one command at most: other threads need it to allocate.
    pub fn lock(&self) -> MutexGuard<'_, Driver> {
        let mut driver = self.driver.lock();
        self.collect(&mut driver);
        driver
    }

    pub fn discard(&self, garbage: Garbage) {
        self.garbage.lock().push(garbage);
        if let Some(mut driver) = self.driver.try_lock() {
            self.collect(&mut driver);
        }
    }

    fn collect(&self, driver: &mut Driver) {
        let all = std::mem::take(&mut *self.garbage.lock());
        for garbage in all {
            let freed = match garbage {
                Garbage::Memory(address) => driver.device.memory.free(address).map_err(Into::into),
                Garbage::Code(pipeline) => driver.unload_pipeline(&pipeline),
            };
            freed.expect("only its owner frees an allocation");
        }
    }

    /// Zeroed memory that the host can write.
    pub fn allocate(self: &Arc<Self>, size: u64, reach: Reach) -> Result<Allocation> {
        let refusal = vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        if size > MAX_ALLOCATION_BYTES {
            return Err(refusal);
        }
        let mut driver = self.lock();
        let window = (reach == Reach::Near).then(|| driver.near_window());
        let memory = &mut driver.device.memory;
        let address = memory.allocate_pages(window, size as usize).map_err(|_| refusal)?;
        let host = HostPointer(memory.bytes_mut(address, 0).map_err(|_| refusal)?.as_mut_ptr());
        let allocation = Allocation { simulator: self.clone(), address, host, size };
        let is_reached = window.is_none_or(|window| (address + size) >> 32 == window >> 32);
        is_reached.then_some(allocation).ok_or(refusal)
    }
}

pub struct Allocation {
    simulator: Arc<Simulator>,
    pub address: u64,
    pub host: HostPointer,
    pub size: u64,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.simulator.discard(Garbage::Memory(self.address));
    }
}
