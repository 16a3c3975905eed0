//! Signals between the host and a stream: events from it, and flags to it.

use std::{
    alloc::Layout,
    fmt,
    ops::Deref,
    ptr::NonNull,
    sync::{Arc, atomic::AtomicU32},
    time::Duration,
};

use super::{Handle, Stream, driver::OUT_OF_MEMORY, library::returned, stream::ALLOCATE};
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

/// One value or more in pinned host memory.
pub(crate) struct Mapped<T> {
    stream: Arc<Stream>,
    value: NonNull<T>,
}

// SAFETY: it owns the value.
unsafe impl<T: Send> Send for Mapped<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Mapped<T> {}

impl<T> Mapped<T> {
    /// A value that running kernels can reach at the same address.
    ///
    /// # Safety
    ///
    /// All zeros must be a valid `T`.
    pub(super) unsafe fn shared(stream: &Arc<Stream>) -> Result<Self> {
        // SAFETY: the contract is the same.
        unsafe { Self::zeroed(stream, 1, stream.vendor().mapped_flags()) }
    }

    /// # Safety
    ///
    /// As for `shared`.
    pub(super) unsafe fn zeroed(stream: &Arc<Stream>, count: usize, flags: u32) -> Result<Self> {
        stream.refuse_in_capture(ALLOCATE)?;
        let too_large = || Error::OutOfMemory {
            device: "cpu".into(),
            bytes: count as u128 * size_of::<T>() as u128,
        };
        let bytes = Layout::array::<T>(count.max(1)).map_err(|_| too_large())?.size();
        // SAFETY: the only pointer is to the result.
        let value = match stream
            .enter(|driver| returned(|to| unsafe { driver.allocate_host(to, bytes, flags) }))
        {
            Err(Error::Driver { code: OUT_OF_MEMORY, .. }) => None,
            start => NonNull::new(start?.cast::<T>()),
        };
        let value = value.ok_or_else(too_large)?;
        // SAFETY: the memory is fresh, and aligned to a page.
        unsafe { value.write_bytes(0, count.max(1)) };
        Ok(Self { stream: stream.clone(), value })
    }

    pub fn as_ptr(&self) -> *const T {
        self.value.as_ptr()
    }
}

impl<T> Deref for Mapped<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: it was initialised in `zeroed`, and is freed only in `drop`.
        unsafe { self.value.as_ref() }
    }
}

impl<T> Drop for Mapped<T> {
    fn drop(&mut self) {
        // SAFETY: kernels that may use the value are waited for.
        self.stream.release(|driver| unsafe {
            driver
                .await_stream(self.stream.handle)
                .and(driver.free_host(self.value.as_ptr().cast()))
        });
    }
}
