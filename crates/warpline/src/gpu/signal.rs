//! Signals between the host and a stream: events from it, and flags to it.

use std::{
    fmt,
    ops::Deref,
    sync::{Arc, atomic::AtomicU32},
    time::Duration,
};

use super::{Handle, Mapped, Stream, library::returned};
use crate::{Error, Result};

/// A point in a stream's work, with the time at which the GPU reached it.
pub struct Event {
    stream: Arc<Stream>,
    handle: Handle,
}

impl Event {
    pub(super) fn new(stream: &Arc<Stream>) -> Result<Self> {
        // SAFETY: the only pointer is to the result.
        let handle = stream.enter(|driver| returned(|to| unsafe { driver.create_event(to, 0) }))?;
        Ok(Self { stream: stream.clone(), handle })
    }

    /// Moves the event to the end of the work that is enqueued so far.
    pub fn record(&mut self) -> Result<()> {
        // SAFETY: both handles are alive.
        self.stream.enter(|driver| unsafe { driver.record_event(self.handle, self.stream.handle) })
    }

    /// Waits until the GPU has reached it.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is alive.
        self.stream.enter(|driver| unsafe { driver.await_event(self.handle) })
    }

    /// Waits for this event, and returns how long after `earlier` the GPU reached it.
    /// Both must be events of one device.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        if !Arc::ptr_eq(&self.stream, &earlier.stream) {
            return Err(Error::wrong_device("earlier", &earlier.stream.name, &self.stream.name));
        }
        self.wait()?;
        // SAFETY: both events are alive, and the only pointer is to the result.
        let milliseconds = self.stream.enter(|driver| unsafe {
            returned(|to| driver.elapsed(to, earlier.handle, self.handle))
        })?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Event({})", self.stream.name)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: nothing uses the handle again.
        self.stream.clean_up(|driver| unsafe { driver.destroy_event(self.handle) });
    }
}

/// An atomic word of host memory that a running kernel can reach at the same address.
pub struct HostFlag(Mapped<AtomicU32>);

impl HostFlag {
    pub(super) fn new(stream: &Arc<Stream>) -> Result<Self> {
        // SAFETY: zero is a valid atomic.
        unsafe { Mapped::shared(stream) }.map(Self)
    }
}

impl Deref for HostFlag {
    type Target = AtomicU32;

    fn deref(&self) -> &AtomicU32 {
        &self.0
    }
}

impl fmt::Debug for HostFlag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HostFlag").field(&**self).finish()
    }
}
