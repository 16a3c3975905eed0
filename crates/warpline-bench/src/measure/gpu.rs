//! Takes one sample, by the host's clock or the GPU's.

use std::{
    sync::atomic::Ordering,
    time::{Duration, Instant},
};

use warpline::{
    Buffer, Device,
    gpu::{Event, Gpu, Grid, HostFlag, Kernel},
};

use crate::Result;

#[derive(Debug)]
pub(crate) struct Timer {
    device: Device,
    /// Made by the first sample that needs it.
    cold: Option<ColdTimer>,
}

impl Timer {
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), cold: None }
    }

    /// The time of `count` calls. The device then finishes their work, off the clock.
    pub fn on_host(&self, count: u32, mut run: impl FnMut() -> Result<()>) -> Result<Duration> {
        let start = Instant::now();
        (0..count).try_for_each(|_| run())?;
        let time = start.elapsed();
        self.device.synchronize()?;
        Ok(time)
    }

    pub fn cold_on_gpu(&mut self, run: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let gpu = self.device.gpu().ok_or("the CPU has no GPU clock")?;
        match &mut self.cold {
            Some(cold) => cold,
            empty => empty.insert(ColdTimer::new(&self.device, gpu)?),
        }
        .sample(run)
    }
}

#[derive(Debug)]
struct ColdTimer {
    overwrite: Kernel,
    block: Kernel,
    /// As large as L2.
    filler: Buffer<u64>,
    released: HostFlag,
    start: Event,
    stop: Event,
}

impl ColdTimer {
    fn new(device: &Device, gpu: &Gpu) -> Result<Self> {
        let module = gpu.compile(include_str!("timer.cuh"))?;
        Ok(Self {
            overwrite: module.kernel(c"overwrite")?,
            block: module.kernel(c"block")?,
            filler: device.zeros(gpu.card().l2_bytes / size_of::<u64>())?,
            released: gpu.host_flag()?,
            start: gpu.event()?,
            stop: gpu.event()?,
        })
    }

    /// The stream is held back until the events and the work between them are all enqueued.
    fn sample(&mut self, run: impl FnOnce() -> Result<()>) -> Result<Duration> {
        let (filler, words) = (self.filler.as_view_mut().as_mut_ptr(), self.filler.len() as u64);
        let grid = Grid::new(words.div_ceil(1 << 14).max(1) as u32, 256);
        // Both stores pair with the blocker's load. The flag guards no data, only a moment.
        self.released.store(0, Ordering::SeqCst);
        // SAFETY: the arguments are the kernels' parameters, and this timer owns their memory.
        unsafe {
            self.overwrite.launch(grid, &[(&filler).into(), (&words).into()])?;
            self.block.launch(Grid::new(1, 1), &[(&self.released.as_ptr()).into()])?;
        }
        let enqueued = (|| {
            self.start.record()?;
            run()?;
            Result::Ok(self.stop.record()?)
        })();
        self.released.store(1, Ordering::SeqCst);
        enqueued?;
        Ok(self.stop.since(&self.start)?)
    }
}
