//! A chain of calls that is recorded once and replayed.

use std::fmt;

use super::Device;
use crate::{Error, Result, gpu::Recording};

/// Calls on some state `S`, from [`Device::capture`]. A GPU starts them all with one launch.
pub struct Graph<'a, S, E = Error>(Form<'a, S, E>);

enum Form<'a, S, E> {
    Gpu(Recording),
    Cpu(Box<Calls<'a, S, E>>),
}

type Calls<'a, S, E> = dyn FnMut(&mut S) -> Result<(), E> + 'a;

impl Device {
    /// Records the work that `calls` enqueues on this device, without running it. The CPU has nothing to
    /// record, and calls it at each replay instead.
    ///
    /// ```
    /// use warpline::{Buffer, Device, Scan, op::Sum};
    ///
    /// let device = Device::best();
    /// let step = |items: &mut Buffer<u32>| Scan::inclusive(Sum).run_in_place(&device, items);
    /// let mut items = device.upload(&[1, 0, 0])?;
    /// step(&mut items)?;
    /// // SAFETY: no other thread has the device, and `items` stays the same buffer.
    /// unsafe {
    ///     let mut graph = device.capture(&mut items, step)?;
    ///     graph.replay(&mut items)?;
    ///     graph.replay(&mut items)?;
    /// }
    /// assert_eq!(items.to_vec()?, [1, 3, 6]);
    /// # Ok::<(), warpline::Error>(())
    /// ```
    ///
    /// Values from the host are fixed by the capture, so keep in buffers what should change between
    /// replays. The scratch that the calls use stays for as long as the device does.
    ///
    /// # Errors
    ///
    /// If the calls wait, allocate or free. A primitive's first call allocates, so run them once before.
    ///
    /// # Safety
    ///
    /// No other thread may use the device meanwhile: its work would be recorded instead of run.
    pub unsafe fn capture<'a, S, E: From<Error>>(
        &self,
        state: &mut S,
        mut calls: impl FnMut(&mut S) -> Result<(), E> + 'a,
    ) -> Result<Graph<'a, S, E>, E> {
        Ok(Graph(match self.gpu() {
            Some(gpu) => Form::Gpu(gpu.record(|| calls(state))?),
            None => Form::Cpu(Box::new(calls)),
        }))
    }
}

impl<S, E: From<Error>> Graph<'_, S, E> {
    /// Enqueues the recorded work.
    ///
    /// # Safety
    ///
    /// The buffers and modules that the calls used must still be there, and free to be used as they
    /// were. No other thread may be in a call on the device.
    pub unsafe fn replay(&mut self, state: &mut S) -> Result<(), E> {
        match &mut self.0 {
            // SAFETY: the contract is the same.
            Form::Gpu(recording) => Ok(unsafe { recording.replay() }?),
            Form::Cpu(calls) => calls(state),
        }
    }
}

impl<S, E> fmt::Debug for Graph<'_, S, E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Graph").finish_non_exhaustive()
    }
}
