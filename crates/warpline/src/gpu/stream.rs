//! A stream on a card, and the memory that is allocated, moved and freed in its order.

use std::{
    ffi::c_int,
    ptr::NonNull,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::{
    Driver, Handle, Vendor,
    driver::{OUT_OF_MEMORY, STREAM_NON_BLOCKING},
    library::returned,
};
use crate::{Error, Result};

/// What a capture refuses most often.
pub(super) const ALLOCATE: &str = "allocate, as a first call does";

/// What a thread must have current to use a card.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Context {
    Cuda(Handle),
    Hip(c_int),
}

impl Context {
    fn current(driver: &Driver) -> Result<Self> {
        // SAFETY: the only pointer is to the result.
        unsafe {
            match driver.vendor {
                Vendor::Nvidia => returned(|context| driver.get_context(context)).map(Self::Cuda),
                Vendor::Amd => returned(|device| driver.get_device(device)).map(Self::Hip),
            }
        }
    }

    fn make_current(self, driver: &Driver) -> Result<()> {
        // SAFETY: the context is a retained primary one, or what the thread had a moment ago.
        unsafe {
            match self {
                Self::Cuda(context) => driver.set_context(context),
                Self::Hip(device) => driver.set_device(device),
            }
        }
    }

    /// Runs `work` in this context. The thread then gets its own back, unless it had none.
    fn around<T>(self, driver: &Driver, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let previous = Self::current(driver)?;
        if previous == self {
            return work();
        }
        self.make_current(driver)?;
        let result = work();
        if previous != Self::Cuda(Handle::default()) {
            previous.make_current(driver)?;
        }
        result
    }
}

pub(super) struct Stream {
    driver: Driver,
    context: Context,
    pub handle: Handle,
    /// The device's name, such as `cuda:0`.
    pub name: String,
    pooled: bool,
    /// Whether a graph is being recorded, and whether something that it may use was dropped.
    /// Relaxed: only the recording thread uses the device meanwhile.
    capturing: AtomicBool,
    spoiled: AtomicBool,
}

impl Stream {
    pub fn new(driver: Driver, device: c_int, name: String, pooled: bool) -> Result<Self> {
        // The primary context is shared with other libraries. It is never released, because making
        // it anew takes a large part of a second.
        let context = match driver.vendor {
            Vendor::Nvidia => {
                // SAFETY: the only pointer is to the result.
                Context::Cuda(returned(|to| unsafe { driver.retain_context(to, device) })?)
            }
            Vendor::Amd => Context::Hip(device),
        };
        // SAFETY: the only pointer is to the result.
        let create = || returned(|to| unsafe { driver.create_stream(to, STREAM_NON_BLOCKING) });
        let handle = context.around(&driver, create)?;
        let (capturing, spoiled) = Default::default();
        Ok(Self { driver, context, handle, name, pooled, capturing, spoiled })
    }

    /// Gives `work` the driver, with this stream's context current.
    pub fn enter<T>(&self, work: impl FnOnce(&Driver) -> Result<T>) -> Result<T> {
        self.context.around(&self.driver, || work(&self.driver))
    }

    /// As `enter`, for a destructor, which has nobody to tell of a failure.
    pub fn clean_up(&self, work: impl FnOnce(&Driver) -> Result<()>) {
        if let Err(error) = self.enter(work) {
            log::debug!("cleaning up on {}: {error}", self.name);
        }
    }

    /// As `clean_up`, for what recorded work may use. During a capture it leaks, and fails that.
    pub fn release(&self, work: impl FnOnce(&Driver) -> Result<()>) {
        if self.is_capturing() {
            self.spoiled.store(true, Relaxed);
        } else {
            self.clean_up(work);
        }
    }

    /// Returns whether anything was released during the capture before.
    pub fn set_capturing(&self, capturing: bool) -> bool {
        self.capturing.store(capturing, Relaxed);
        self.spoiled.swap(false, Relaxed)
    }

    pub fn is_capturing(&self) -> bool {
        self.capturing.load(Relaxed)
    }

    pub fn refuse_in_capture(&self, action: &'static str) -> Result<()> {
        if self.is_capturing() { Err(Error::Capturing { action }) } else { Ok(()) }
    }

    pub fn vendor(&self) -> Vendor {
        self.driver.vendor
    }

    pub fn synchronize(&self) -> Result<()> {
        self.refuse_in_capture("wait")?;
        // SAFETY: the stream is alive.
        self.enter(|driver| unsafe { driver.await_stream(self.handle) })
    }

    /// Copies within the device, or waits for a copy to or from the host: were the host's memory
    /// pinned, the copy would outlive its borrow.
    ///
    /// # Safety
    ///
    /// Both ranges must be valid, apart, and where `direction` says.
    pub unsafe fn copy(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        direction: Direction,
    ) -> Result<()> {
        if direction != Direction::Within {
            self.refuse_in_capture("copy to or from the host")?;
        }
        let on = self.handle;
        // SAFETY: the caller vouches for the ranges.
        self.enter(|driver| unsafe {
            match direction {
                Direction::Within => driver.copy(to, from, bytes, on),
                Direction::Up => driver.upload(to, from, bytes, on).and(driver.await_stream(on)),
                Direction::Down => {
                    driver.download(to, from, bytes, on).and(driver.await_stream(on))
                }
            }
        })
    }
}

/// Which way a copy goes: up is from the host to the device.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Up,
    Down,
    Within,
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: nothing uses the handle again, and the driver lets queued work finish.
        self.clean_up(|driver| unsafe { driver.destroy_stream(self.handle) });
    }
}

/// Device memory. Its free is ordered after all work that is on its stream by then.
pub(crate) struct Allocation {
    stream: Arc<Stream>,
    start: NonNull<u8>,
}

// SAFETY: the host never dereferences the address.
unsafe impl Send for Allocation {}
// SAFETY: as above.
unsafe impl Sync for Allocation {}

impl Allocation {
    /// Uninitialised memory of one byte or more.
    pub(super) fn new(stream: &Arc<Stream>, bytes: usize) -> Result<Self> {
        stream.refuse_in_capture(ALLOCATE)?;
        let start = stream.enter(|driver| {
            // SAFETY: the only pointer is to the result.
            returned(|to| unsafe {
                if stream.pooled {
                    driver.allocate_async(to, bytes, stream.handle)
                } else {
                    driver.allocate(to, bytes)
                }
            })
        });
        match start.map(NonNull::new) {
            Ok(Some(start)) => Ok(Self { stream: stream.clone(), start }),
            Ok(None) | Err(Error::Driver { code: OUT_OF_MEMORY, .. }) => {
                Err(Error::OutOfMemory { device: stream.name.clone(), bytes: bytes as u128 })
            }
            Err(error) => Err(error),
        }
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let (stream, start) = (&self.stream, self.start.as_ptr());
        // SAFETY: all uses of the memory are on this stream, ahead of the free.
        stream.release(|driver| unsafe {
            if stream.pooled {
                driver.free_async(start, stream.handle)
            } else {
                driver.await_stream(stream.handle).and(driver.free(start))
            }
        });
    }
}
