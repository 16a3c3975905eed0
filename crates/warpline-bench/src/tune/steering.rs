//! Takes over a device's choice of knobs, and compiles its variants on all cores.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError, RwLock},
};

use rayon::ThreadPool;
use warpline::{
    __private::{NOT_YET_COMPILED, Space, Tuner},
    Device,
    gpu::{Gpu, Source},
};

use super::search::Point;
use crate::Result;

type Code = Arc<OnceLock<warpline::Result<Arc<[u8]>>>>;

/// The knobs that a workload's cases ask for.
#[derive(Clone)]
pub(super) struct Request {
    pub space: Space,
    pub usual: Vec<String>,
    /// The names under which they ask.
    pub workloads: Vec<String>,
}

#[derive(Default)]
pub(super) struct Wheel {
    /// The variant, while the cases run. Their checks keep the usual knobs.
    held: Option<Option<Point>>,
    /// If so, a source that is new is queued, and the call that wants it fails.
    pub is_scouting: bool,
    pub has_queued: bool,
    /// The first kernel that asked.
    pub request: Option<Request>,
}

struct Shared {
    device: Device,
    wheel: Mutex<Wheel>,
    codes: Mutex<HashMap<Source, Code>>,
    pool: ThreadPool,
    /// Whether code is still wanted. Each compilation holds it, so that the end can wait for them.
    is_open: Arc<RwLock<bool>>,
}

/// In force until it is dropped.
pub(super) struct Steering(Arc<Shared>);

impl Steering {
    pub fn take(device: &Device) -> Result<Self> {
        let threads = rayon::current_num_threads().saturating_sub(1).max(1);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
        let (wheel, codes, is_open) = (Mutex::default(), Mutex::default(), Arc::new(true.into()));
        let shared = Arc::new(Shared { device: device.clone(), wheel, codes, pool, is_open });
        // SAFETY: each source's code is what this GPU compiled of it.
        unsafe { gpu_of(device).set_tuner(Some(shared.clone())) };
        Ok(Self(shared))
    }

    /// Does `work` with a variant's knobs, or with the usual ones.
    pub fn under<T>(&self, point: Option<&Point>, work: impl FnOnce() -> T) -> T {
        self.wheel().held = Some(point.cloned());
        let result = work();
        self.wheel().held = None;
        result
    }

    pub fn wheel(&self) -> MutexGuard<'_, Wheel> {
        lock(&self.0.wheel)
    }

    pub fn threads(&self) -> usize {
        self.0.pool.current_num_threads()
    }
}

/// A compiler that is still at work could crash the process's exit.
impl Drop for Steering {
    fn drop(&mut self) {
        // SAFETY: there is no tuner to vouch for.
        unsafe { gpu_of(&self.0.device).set_tuner(None) };
        *self.0.is_open.write().unwrap_or_else(PoisonError::into_inner) = false;
    }
}

impl Shared {
    fn queue(&self, source: Source, code: Code) {
        let (device, is_open) = (self.device.clone(), self.is_open.clone());
        self.pool.spawn_fifo(move || {
            if let Ok(is_open) = is_open.read()
                && *is_open
            {
                compile(&device, &source, &code);
            }
        });
    }
}

impl Tuner for Shared {
    fn choose(&self, space: Space, workload: &str, usual: Vec<String>) -> Option<Point> {
        let mut wheel = Some(lock(&self.wheel)).filter(|wheel| wheel.held.is_some())?;
        let kernel = space.kernel;
        let request = wheel.request.get_or_insert(Request { space, usual, workloads: Vec::new() });
        if request.space.kernel != kernel {
            return None;
        }
        if !request.workloads.iter().any(|known| known == workload) {
            request.workloads.push(workload.into());
        }
        wheel.held.clone()?
    }

    fn machine_code(&self, source: &Source) -> Option<warpline::Result<Arc<[u8]>>> {
        let (is_new, code) = match lock(&self.codes).entry(source.clone()) {
            Entry::Occupied(known) => (false, known.get().clone()),
            Entry::Vacant(place) => (true, place.insert(Code::default()).clone()),
        };
        let mut wheel = lock(&self.wheel);
        if wheel.is_scouting && code.get().is_none() {
            wheel.has_queued = true;
            if is_new {
                self.queue(source.clone(), code);
            }
            return Some(Err(NOT_YET_COMPILED));
        }
        drop(wheel);
        Some(compile(&self.device, source, &code).clone())
    }
}

/// Waits instead, if another thread is at it.
fn compile<'a>(
    device: &Device,
    source: &Source,
    code: &'a Code,
) -> &'a warpline::Result<Arc<[u8]>> {
    code.get_or_init(|| gpu_of(device).machine_code(source).map(Into::into))
}

fn gpu_of(device: &Device) -> &Gpu {
    device.gpu().expect("only GPUs are tuned")
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
