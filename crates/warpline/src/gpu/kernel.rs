//! Loaded machine code, and launching it.

use std::{
    ffi::{CStr, c_int, c_void},
    fmt,
    marker::PhantomData,
    ptr,
    sync::Arc,
};

use super::{Handle, Stream, Vendor, driver::MAX_DYNAMIC_SHARED_BYTES, library::returned};
use crate::Result;

/// Compiled source, loaded on a GPU. See [`Gpu::compile`](super::Gpu::compile).
#[derive(Clone, Debug)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    stream: Arc<Stream>,
    handle: Handle,
}

impl Module {
    pub(super) fn load(stream: &Arc<Stream>, code: &[u8]) -> Result<Self> {
        // SAFETY: the code is a whole image, as the compiler made it.
        let handle = stream
            .enter(|driver| returned(|to| unsafe { driver.load_module(to, code.as_ptr()) }))?;
        Ok(Self(Arc::new(Loaded { stream: stream.clone(), handle })))
    }

    /// The `extern "C" __global__` function of this name.
    pub fn kernel(&self, name: &CStr) -> Result<Kernel> {
        let Loaded { stream, handle } = &*self.0;
        let function = stream.enter(|driver| {
            // SAFETY: the module is alive.
            returned(|to| unsafe { driver.function(to, *handle, name.as_ptr()) })
        })?;
        Ok(Kernel { module: self.clone(), function })
    }
}

impl fmt::Debug for Loaded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} on {}", self.handle.0, self.stream.name)
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: no kernel of the module is left, and its launches are waited for.
        self.stream.clean_up(|driver| unsafe {
            driver.await_stream(self.stream.handle).and(driver.unload_module(self.handle))
        });
    }
}

/// A function of a [`Module`].
#[derive(Clone, Debug)]
pub struct Kernel {
    module: Module,
    function: Handle,
}

impl Kernel {
    /// Enqueues the kernel on its device's stream.
    ///
    /// # Safety
    ///
    /// The arguments must match the kernel's parameters in number and layout. The kernel may
    /// read only this device's memory that is borrowed during the call, and write only what is
    /// borrowed exclusively.
    pub unsafe fn launch(&self, grid: Grid, arguments: &[Argument<'_>]) -> Result<()> {
        let (stream, function) = (self.stream(), self.function);
        let Grid { blocks, threads, shared_bytes, cooperative } = grid;
        let arguments = arguments.as_ptr().cast_mut().cast();
        // SAFETY: the driver only reads the arguments, and the caller vouches for them.
        stream.enter(|driver| unsafe {
            let on = stream.handle;
            if cooperative {
                driver.launch_cooperative(
                    function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    shared_bytes,
                    on,
                    arguments,
                )
            } else {
                driver.launch(
                    function,
                    blocks,
                    1,
                    1,
                    threads,
                    1,
                    1,
                    shared_bytes,
                    on,
                    arguments,
                    ptr::null_mut(),
                )
            }
        })
    }

    /// Allows the kernel the grid's shared memory, and says how many such blocks a processor holds.
    pub(crate) fn fit(&self, grid: Grid) -> Result<usize> {
        let (function, bytes) = (self.function, grid.shared_bytes);
        // SAFETY: the function is alive, and the only pointer is to the result.
        self.stream().enter(|driver| unsafe {
            if driver.vendor == Vendor::Nvidia {
                driver.set_function_attribute(
                    function,
                    MAX_DYNAMIC_SHARED_BYTES,
                    bytes as c_int,
                )?;
            }
            let threads = grid.threads as c_int;
            Ok(returned(|to| driver.occupancy(to, function, threads, bytes as usize))? as usize)
        })
    }

    fn stream(&self) -> &Stream {
        &self.module.0.stream
    }
}

/// The size of a launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub(crate) blocks: u32,
    pub(crate) threads: u32,
    pub(crate) shared_bytes: u32,
    /// Whether all blocks must be resident at once, because they wait for each other.
    pub(crate) cooperative: bool,
}

impl Grid {
    /// A row of `blocks` blocks, of `threads` threads each.
    pub fn new(blocks: u32, threads: u32) -> Self {
        Self { blocks, threads, shared_bytes: 0, cooperative: false }
    }
}

/// One argument of a launch, which the driver copies.
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Argument<'a>(*const c_void, PhantomData<&'a ()>);

impl<'a, T: Copy> From<&'a T> for Argument<'a> {
    fn from(value: &'a T) -> Self {
        Self(ptr::from_ref(value).cast(), PhantomData)
    }
}
