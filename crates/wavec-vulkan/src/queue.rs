//! Queues. Each has a thread that does its work in the order of submission.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};

use ash::vk;

use crate::command::{self, Recording};
use crate::device::Context;
use crate::ffi::{self, Result};
use crate::object::{Handle, Shared};
use crate::sync::{FOREVER, Semaphore};
use crate::{entry, report};

/// The compiler runs here too, for state that is known only at a draw.
const STACK_BYTES: usize = 8 << 20;

/// An error loses the device.
type Job = Box<dyn FnOnce(&Context) -> Result + Send>;

pub struct Queue {
    context: Arc<Context>,
    unfinished: Arc<AtomicU64>,
    worker: Option<(mpsc::Sender<Job>, JoinHandle<()>)>,
}

impl Queue {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let unfinished = Arc::new(AtomicU64::new(0));
        let work = {
            let (context, unfinished) = (context.clone(), unfinished.clone());
            move || {
                for job in jobs {
                    let run =
                        AssertUnwindSafe(|| context.signals.check().and_then(|()| job(&context)));
                    if !matches!(panic::catch_unwind(run), Ok(Ok(()))) {
                        context.signals.lose();
                    }
                    unfinished.fetch_sub(1, SeqCst);
                    context.signals.notify();
                }
            }
        };
        let thread =
            thread::Builder::new().name("wavec queue".into()).stack_size(STACK_BYTES).spawn(work);
        let thread = thread.map_err(|_| vk::Result::ERROR_OUT_OF_HOST_MEMORY)?;
        Ok(Self { context: context.clone(), unfinished, worker: Some((sender, thread)) })
    }

    pub fn push(&self, job: impl FnOnce(&Context) -> Result + Send + 'static) -> Result {
        if entry::has_dropped_a_command() {
            report::error("the device is lost, since an earlier command failed");
            self.context.signals.lose();
        }
        self.context.signals.check()?;
        self.unfinished.fetch_add(1, SeqCst);
        let sent = self.worker.as_ref().and_then(|(sender, _)| sender.send(Box::new(job)).ok());
        sent.ok_or(vk::Result::ERROR_DEVICE_LOST)
    }

    pub fn wait_idle(&self) -> Result {
        self.context.signals.wait(FOREVER, || self.unfinished.load(SeqCst) == 0)
    }

    unsafe fn submit(&self, batches: Vec<Batch>, fence: vk::Fence) -> Result {
        let fence = fence.find().map(|_| fence.share());
        self.push(move |context| {
            batches.into_iter().try_for_each(|batch| batch.run(context))?;
            fence.inspect(|fence| fence.0.set(&context.signals, true));
            Ok(())
        })
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.worker.take() {
            drop(sender);
            let _ = thread.join();
        }
    }
}

/// Semaphores, each with the value that matters if it is a timeline.
type Points = Vec<(Shared<Semaphore>, u64)>;

struct Batch {
    waits: Points,
    recordings: Vec<Recording>,
    signals: Points,
}

impl Batch {
    fn run(self, context: &Context) -> Result {
        self.waits
            .iter()
            .try_for_each(|(semaphore, value)| semaphore.wait(&context.signals, *value))?;
        self.recordings
            .into_iter()
            .try_for_each(|recording| command::execute(context, &recording))?;
        self.signals
            .iter()
            .for_each(|(semaphore, value)| semaphore.signal(&context.signals, *value));
        Ok(())
    }
}

pub unsafe fn submit(
    queue: &Queue,
    count: u32,
    infos: *const vk::SubmitInfo,
    fence: vk::Fence,
) -> Result {
    let points = |semaphores: &[vk::Semaphore], values: &[u64]| {
        let values = values.iter().copied().chain(std::iter::repeat(0));
        semaphores.iter().map(|semaphore| semaphore.share()).zip(values).collect()
    };
    let batch = |info: &vk::SubmitInfo| {
        let values = ffi::extension::<vk::TimelineSemaphoreSubmitInfo>(info.p_next)
            .copied()
            .unwrap_or_default();
        Batch {
            waits: points(
                ffi::slice(info.p_wait_semaphores, info.wait_semaphore_count),
                ffi::slice(values.p_wait_semaphore_values, values.wait_semaphore_value_count),
            ),
            recordings: ffi::slice(info.p_command_buffers, info.command_buffer_count)
                .iter()
                .map(|it| it.get().recording())
                .collect(),
            signals: points(
                ffi::slice(info.p_signal_semaphores, info.signal_semaphore_count),
                ffi::slice(values.p_signal_semaphore_values, values.signal_semaphore_value_count),
            ),
        }
    };
    queue.submit(ffi::slice(infos, count).iter().map(batch).collect(), fence)
}

pub unsafe fn submit2(
    queue: &Queue,
    count: u32,
    infos: *const vk::SubmitInfo2,
    fence: vk::Fence,
) -> Result {
    let points = |infos: *const vk::SemaphoreSubmitInfo, count: u32| {
        ffi::slice(infos, count).iter().map(|it| (it.semaphore.share(), it.value)).collect()
    };
    let batch = |info: &vk::SubmitInfo2| Batch {
        waits: points(info.p_wait_semaphore_infos, info.wait_semaphore_info_count),
        recordings: ffi::slice(info.p_command_buffer_infos, info.command_buffer_info_count)
            .iter()
            .map(|it| it.command_buffer.get().recording())
            .collect(),
        signals: points(info.p_signal_semaphore_infos, info.signal_semaphore_info_count),
    };
    queue.submit(ffi::slice(infos, count).iter().map(batch).collect(), fence)
}
