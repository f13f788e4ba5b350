//! Fences, semaphores and events, and the waiting for any of them.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::{Condvar, Mutex};

use crate::device::Device;
use crate::ffi::{self, Allocator, Out, Result};
use crate::object::{Handle, created};

pub const FOREVER: u64 = u64::MAX;

/// Wakes whoever waits for anything on one device.
#[derive(Default)]
pub struct Signals {
    lock: Mutex<()>,
    changed: Condvar,
    is_lost: AtomicBool,
}

impl Signals {
    /// Call it after a change.
    pub fn notify(&self) {
        drop(self.lock.lock());
        self.changed.notify_all();
    }

    pub fn lose(&self) {
        self.is_lost.store(true, SeqCst);
        self.notify();
    }

    pub fn check(&self) -> Result {
        if self.is_lost.load(SeqCst) { Err(vk::Result::ERROR_DEVICE_LOST) } else { Ok(()) }
    }

    pub fn wait(&self, nanoseconds: u64, mut is_done: impl FnMut() -> bool) -> Result {
        let deadline = Instant::now().checked_add(Duration::from_nanos(nanoseconds));
        let mut lock = self.lock.lock();
        loop {
            self.check()?;
            match deadline {
                _ if is_done() => return Ok(()),
                Some(deadline) if Instant::now() >= deadline => return Err(vk::Result::TIMEOUT),
                Some(deadline) => drop(self.changed.wait_until(&mut lock, deadline)),
                None => self.changed.wait(&mut lock),
            }
        }
    }
}

#[derive(Default)]
pub struct Flag(AtomicBool);

impl Flag {
    pub fn is_set(&self) -> bool {
        self.0.load(SeqCst)
    }

    pub fn set(&self, signals: &Signals, value: bool) {
        self.0.store(value, SeqCst);
        signals.notify();
    }
}

pub struct Fence(pub Flag);

pub fn create_fence(
    _: &Device,
    info: &vk::FenceCreateInfo,
    _: Allocator,
    out: Out<vk::Fence>,
) -> Result {
    created(out, Fence(Flag(info.flags.contains(vk::FenceCreateFlags::SIGNALED).into())))
}

pub unsafe fn reset_fences(device: &Device, count: u32, fences: *const vk::Fence) -> Result {
    ffi::slice(fences, count).iter().for_each(|fence| fence.get().0.set(&device.signals, false));
    Ok(())
}

pub fn fence_status(device: &Device, fence: &Fence) -> Result {
    device.signals.check()?;
    fence.0.is_set().then_some(()).ok_or(vk::Result::NOT_READY)
}

pub unsafe fn wait_for_fences(
    device: &Device,
    count: u32,
    fences: *const vk::Fence,
    all: vk::Bool32,
    timeout: u64,
) -> Result {
    let states = || ffi::slice(fences, count).iter().map(|fence| fence.get().0.is_set());
    device
        .signals
        .wait(timeout, || if all != 0 { states().all(|it| it) } else { states().any(|it| it) })
}

/// A binary one has the value 1 from its signal to the wait for it.
pub struct Semaphore {
    is_timeline: bool,
    value: AtomicU64,
}

impl Semaphore {
    /// A binary semaphore ignores `value`.
    pub fn signal(&self, signals: &Signals, value: u64) {
        self.value.fetch_max(if self.is_timeline { value } else { 1 }, SeqCst);
        signals.notify();
    }

    /// A queue's wait.
    pub fn wait(&self, signals: &Signals, value: u64) -> Result {
        signals.wait(FOREVER, || match self.is_timeline {
            true => self.value.load(SeqCst) >= value,
            false => self.value.swap(0, SeqCst) != 0,
        })
    }
}

pub unsafe fn create_semaphore(
    _: &Device,
    info: &vk::SemaphoreCreateInfo,
    _: Allocator,
    out: Out<vk::Semaphore>,
) -> Result {
    let timeline = ffi::extension::<vk::SemaphoreTypeCreateInfo>(info.p_next)
        .filter(|it| it.semaphore_type == vk::SemaphoreType::TIMELINE);
    created(
        out,
        Semaphore {
            is_timeline: timeline.is_some(),
            value: timeline.map_or(0, |it| it.initial_value).into(),
        },
    )
}

pub fn semaphore_value(device: &Device, semaphore: &Semaphore, out: Out<u64>) -> Result {
    out.write(semaphore.value.load(SeqCst));
    device.signals.check()
}

pub unsafe fn signal_semaphore(device: &Device, info: &vk::SemaphoreSignalInfo) -> Result {
    info.semaphore.get().signal(&device.signals, info.value);
    Ok(())
}

pub unsafe fn wait_for_semaphores(
    device: &Device,
    info: &vk::SemaphoreWaitInfo,
    timeout: u64,
) -> Result {
    let states = || {
        let goals = ffi::slice(info.p_semaphores, info.semaphore_count)
            .iter()
            .zip(ffi::slice(info.p_values, info.semaphore_count));
        goals.map(|(semaphore, &value)| semaphore.get().value.load(SeqCst) >= value)
    };
    let takes_any = info.flags.contains(vk::SemaphoreWaitFlags::ANY);
    device
        .signals
        .wait(timeout, || if takes_any { states().any(|it| it) } else { states().all(|it| it) })
}

pub struct Event(pub Flag);

pub fn create_event(
    _: &Device,
    _: &vk::EventCreateInfo,
    _: Allocator,
    out: Out<vk::Event>,
) -> Result {
    created(out, Event(Flag::default()))
}

pub fn event_status(device: &Device, event: &Event) -> Result {
    device.signals.check()?;
    Err(if event.0.is_set() { vk::Result::EVENT_SET } else { vk::Result::EVENT_RESET })
}

pub fn set_event<const VALUE: bool>(device: &Device, event: &Event) -> Result {
    event.0.set(&device.signals, VALUE);
    Ok(())
}
