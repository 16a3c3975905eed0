//! Finding and opening devices.

use std::{path::PathBuf, sync::Arc};

use super::{Backend, Device};
use crate::{
    Error, Result,
    gpu::{Gpu, Settings, Vendor},
    tuning::Tuning,
};

/// Settings with which to open a [`Device`]. Each overrides an environment variable, and none
/// changes a result. The CPU ignores them.
///
/// ```
/// let device = warpline::Device::options().cache_dir(None).best();
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct DeviceOptions(Settings);

impl DeviceOptions {
    /// Whether to use the portable kernels even on a card that has a path of its own
    /// (`WARPLINE_PORTABLE=1`).
    pub fn portable(mut self, portable: bool) -> Self {
        self.0.portable = portable;
        self
    }

    /// Where compiled kernels are kept between runs, if anywhere (`WARPLINE_CACHE_DIR`). The
    /// default is `warpline/kernels` in the user's cache folder.
    pub fn cache_dir(mut self, folder: Option<PathBuf>) -> Self {
        self.0.cache = folder;
        self
    }

    /// Which [tuned](crate::tuning) values the kernels use (`WARPLINE_TUNING`).
    pub fn tuning(mut self, tuning: Tuning) -> Self {
        self.0.tuning = tuning;
        self
    }

    /// The driver's shared library, instead of a search for it (`WARPLINE_CUDA_DRIVER`,
    /// `WARPLINE_HIP_RUNTIME`).
    ///
    /// # Safety
    ///
    /// The file is loaded and called, so it must implement the vendor's API.
    pub unsafe fn driver(mut self, library: impl Into<PathBuf>) -> Self {
        self.0.driver = Some(library.into());
        self
    }

    /// The run-time compiler's shared library, likewise (`WARPLINE_NVRTC`, `WARPLINE_HIPRTC`).
    ///
    /// # Safety
    ///
    /// As for [`driver`](Self::driver).
    pub unsafe fn compiler(mut self, library: impl Into<PathBuf>) -> Self {
        self.0.compiler = Some(library.into());
        self
    }

    /// Opens `cpu`, `cuda:N` or `hip:N`. Without a number, it opens card 0.
    pub fn open(&self, name: &str) -> Result<Device> {
        if name == "cpu" {
            return Ok(Device::cpu());
        }
        let (backend, ordinal) = name.split_once(':').unwrap_or((name, "0"));
        match (Vendor::ALL.into_iter().find(|vendor| vendor.backend() == backend), ordinal.parse())
        {
            (Some(vendor), Ok(ordinal)) => self.open_gpu(vendor, ordinal),
            _ => Err(Error::UnknownDevice { name: name.into() }),
        }
    }

    /// Opens every GPU in turn, as the iterator advances. A back end with no card, or a card that
    /// cannot be used, gives the error that says why.
    pub fn gpus(&self) -> impl Iterator<Item = Result<Device>> {
        Vendor::ALL.into_iter().flat_map(move |vendor| {
            let count = Gpu::count(vendor, &self.0);
            let cards = (0..*count.as_ref().unwrap_or(&0)).map(move |k| self.open_gpu(vendor, k));
            cards.chain(count.err().map(Err))
        })
    }

    /// As [`Device::best`].
    pub fn best(&self) -> Device {
        let mut reasons = Vec::new();
        for gpu in self.gpus() {
            match gpu {
                Ok(device) => return device,
                Err(reason) => reasons.push(reason),
            }
        }
        reasons.iter().for_each(|reason| log::info!("using the CPU: {reason}"));
        Device(Backend::Cpu { fallback_reasons: Some(reasons.into()) })
    }

    fn open_gpu(&self, vendor: Vendor, ordinal: usize) -> Result<Device> {
        Ok(Device(Backend::Gpu(Arc::new(Gpu::open(vendor, ordinal, &self.0)?))))
    }
}
