//! The GPU behind a [`Device`](crate::Device): its description, your own kernels, and timing.
//!
//! The primitives need none of this. Reach it through [`Device::gpu`](crate::Device::gpu).

mod allocation;
mod cache;
mod card;
mod compiler;
mod driver;
mod faults;

mod kernel;
mod library;
mod mapped;
mod module;
mod programs;
mod recording;
mod scratch;
mod signal;
mod source;
mod stream;
pub(crate) mod tuned;
mod vendor;

use std::{
    ffi::{c_int, c_void},
    fmt,
    path::PathBuf,
    sync::Arc,
};

pub(crate) use allocation::Allocation;
pub use allocation::Allocator;
use allocation::Pool;
use cache::Cache;
pub use card::Card;
use compiler::Compiler;
use driver::{Driver, Handle};
use faults::Faults;
pub(crate) use faults::{BufferNumbers, Reporter, new_buffer_number};
pub use kernel::{Argument, Grid, Kernel};
use library::returned;
pub(crate) use mapped::Mapped;
pub use module::{Module, Variable};
use programs::Programs;
pub(crate) use recording::Recording;
use scratch::{MAILBOX_BYTES, Scratch};
pub(crate) use scratch::{MAILBOX_WORDS, WORKSPACE_HEADER_BYTES};
pub use signal::{Event, HostFlag};
pub use source::Source;
pub(crate) use source::constants;
pub(crate) use stream::Direction;
use stream::Stream;
use tuned::Choices;
use vendor::Attribute;
pub(crate) use vendor::Vendor;

use crate::{Element, Error, Result, device::ALIGNMENT, tuning::Tuning};

/// The largest power of two up to `n`, or 1.
pub(crate) fn round_down(n: usize) -> usize {
    1 << n.max(1).ilog2()
}

/// How to open a GPU. [`DeviceOptions`](crate::DeviceOptions) documents each field.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub driver: Option<PathBuf>,
    pub compiler: Option<PathBuf>,
    pub cache: Option<PathBuf>,
    pub portable: bool,
    pub tuning: Tuning,
    pub allocator: Option<Arc<dyn Allocator>>,
}

impl Default for Settings {
    fn default() -> Self {
        let portable =
            std::env::var_os("WARPLINE_PORTABLE").is_some_and(|on| on != "0" && !on.is_empty());
        Self {
            driver: None,
            compiler: None,
            cache: Cache::default_folder(),
            portable,
            tuning: Tuning::default(),
            allocator: None,
        }
    }
}

/// A card and one stream on it.
pub struct Gpu {
    stream: Arc<Stream>,
    ordinal: usize,
    settings: Settings,
    pool: Pool,
    card: Card,
    compiler: Compiler,
    cache: Option<Cache>,
    overlaps_launches: bool,
    choices: Choices,
    programs: Programs,
    scratch: Scratch,
    faults: Faults,
}

impl Gpu {
    /// What the card is and has.
    pub fn card(&self) -> &Card {
        &self.card
    }

    /// The run-time compiler's name and version, such as `NVRTC 13.0`.
    pub fn compiler(&self) -> &str {
        &self.compiler.name
    }

    /// Whether the primitives use Hopper's bulk copies, rather than the portable path.
    pub fn uses_bulk_copies(&self) -> bool {
        self.card.has_bulk_copies() && !self.settings.portable
    }

    /// The `CUstream` or `hipStream_t` on which all of this device's work is enqueued.
    pub fn raw_stream(&self) -> *mut c_void {
        self.stream.handle.0
    }

    /// Compiles source for this card, through the disk cache, and loads it.
    ///
    /// A source that includes files is compiled every time, since they may have changed.
    pub fn compile(&self, source: impl Into<Source>) -> Result<Module> {
        let source = source.into();
        let code = match self.choices.tuner().and_then(|tuner| tuner.machine_code(&source)) {
            Some(code) => code?,
            None => self.compiler.build(&source, self.cache.as_ref())?.into(),
        };
        // SAFETY: the code is a whole image, as the compiler made it.
        unsafe { Module::load(self, &code) }
    }

    /// Loads code that was compiled elsewhere: PTX, a cubin or a fat binary, or AMD's code object.
    ///
    /// # Safety
    ///
    /// A binary must be whole and undamaged, since the driver trusts the sizes in it.
    pub unsafe fn load(&self, code: &[u8]) -> Result<Module> {
        // The zeros end a text, and give the driver a header's worth to look at.
        // SAFETY: the caller vouches for a binary.
        unsafe { Module::load(self, &[code, &[0; 64]].concat()) }
    }

    /// Runs `calls`, and orders the work that they enqueue on this device as if it were on another library's
    /// `stream`: after what that has so far, and before what it gets later. It does not wait.
    ///
    /// # Safety
    ///
    /// `stream` must be a `CUstream` or `hipStream_t` of this card, in its primary context.
    pub unsafe fn as_if_on<T, E: From<Error>>(
        &self,
        stream: *mut c_void,
        calls: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if stream == self.raw_stream() {
            return calls();
        }
        // SAFETY: the contract is the same.
        unsafe { self.stream.join(Handle(stream), calls) }
    }

    /// Waits for this process's work on all streams of the card, other libraries' included.
    pub fn synchronize_card(&self) -> Result<()> {
        // SAFETY: it takes no argument.
        self.stream.enter(|driver| unsafe { driver.await_card() })
    }

    /// An event on this device's stream, not yet recorded.
    pub fn event(&self) -> Result<Event> {
        Event::new(&self.stream)
    }

    /// A flag through which the host can signal a running kernel. It starts at zero.
    pub fn host_flag(&self) -> Result<HostFlag> {
        HostFlag::new(&self.stream)
    }
}

impl Gpu {
    /// How many cards a vendor's driver has. That there are none is an error, which says why.
    pub(crate) fn count(vendor: Vendor, settings: &Settings) -> Result<usize> {
        let loaded = Driver::load(vendor, settings.driver.as_deref());
        let device = vendor.backend().into();
        loaded.map(|(_, count)| count).map_err(|reason| Error::Unavailable { device, reason })
    }

    /// Another stream on the same card.
    pub(crate) fn fork(&self) -> Result<Self> {
        // SAFETY: no stream is given.
        unsafe { Self::open(self.stream.vendor(), self.ordinal, &self.settings, None) }
    }

    /// # Safety
    ///
    /// A stream that is given must be as [`DeviceOptions::open_on_stream`](crate::DeviceOptions::open_on_stream) says.
    pub(crate) unsafe fn open(
        vendor: Vendor,
        ordinal: usize,
        settings: &Settings,
        stream: Option<*mut c_void>,
    ) -> Result<Self> {
        let name = format!("{}:{ordinal}", vendor.backend());
        let unavailable = |reason| Error::Unavailable { device: name.clone(), reason };
        let (driver, count) =
            Driver::load(vendor, settings.driver.as_deref()).map_err(unavailable)?;
        if ordinal >= count {
            return Err(unavailable(format!(
                "the last card is {}:{}",
                vendor.backend(),
                count - 1
            )));
        }
        // SAFETY: the only pointers are to the results.
        let (device, version) = unsafe {
            (
                returned(|to| driver.device(to, ordinal as c_int))?,
                returned(|to| driver.version(to))?,
            )
        };
        let card = Card::query(&driver, device)?;
        if let Some(shortcoming) = card.shortcoming() {
            return Err(unavailable(shortcoming));
        }
        let compiler = Compiler::find(vendor, &card, version, settings.compiler.as_deref());
        let compiler = compiler.map_err(|reason| Error::NoCompiler {
            device: name.clone(),
            compiler: vendor.compiler_name(),
            reason,
            install: Compiler::install_command(vendor, &card, version),
        })?;
        Ok(Self {
            stream: Arc::new(Stream::new(driver, device, name, stream.map(Handle))?),
            pool: settings
                .allocator
                .clone()
                .map_or(if card.pooled { Pool::Ordered } else { Pool::Plain }, Pool::Callers),
            // Older drivers cannot capture such launches in a graph.
            overlaps_launches: card.has_bulk_copies() && !settings.portable && version >= 12_030,
            choices: Choices::new(&card, &settings.tuning),
            card,
            compiler,
            cache: settings.cache.clone().map(|folder| Cache { folder }),
            ordinal,
            settings: settings.clone(),
            programs: Programs::default(),
            scratch: Scratch::default(),
            faults: Faults::default(),
        })
    }

    pub(crate) fn name(&self) -> &str {
        &self.stream.name
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        self.stream.synchronize().and_then(|()| self.faults.report())
    }

    pub(crate) fn record<E: From<Error>>(
        &self,
        enqueue: impl FnOnce() -> Result<(), E>,
    ) -> Result<Recording, E> {
        Recording::capture(&self.stream, enqueue)
    }

    #[cfg(feature = "cudarc")]
    pub(crate) fn keep_alive(&self, stream: Arc<cudarc::driver::CudaStream>) {
        _ = self.stream.owner.set(stream);
    }

    pub(crate) fn follow(&self, other: &Self) -> Result<()> {
        self.stream.follow(&other.stream)
    }

    /// This stream must follow the memory's last one.
    pub(crate) fn adopt(&self, memory: &mut Allocation) {
        memory.stream = self.stream.clone();
    }

    pub(crate) fn pin<T: Element>(&self, length: usize) -> Result<Mapped<T>> {
        // SAFETY: all zeros is a valid element.
        unsafe { Mapped::zeroed(&self.stream, length, 0) }
    }

    pub(crate) fn fault(&self) -> Option<Error> {
        self.faults.peek()
    }

    pub(crate) fn fault_log(&self) -> Result<*const u8> {
        self.faults.log(&self.stream)
    }

    /// What lets a kernel mark these buffers with a fault.
    pub(crate) fn reporter(&self, buffers: BufferNumbers) -> Result<Reporter> {
        Ok(Reporter { log: self.fault_log()?, buffers })
    }

    pub(crate) fn watch_buffer(&self, buffer: u64) -> u64 {
        self.faults.watch(buffer)
    }

    pub(crate) fn forget_buffer(&self, buffer: u64) {
        self.faults.forget(buffer);
    }

    /// Reports a fault that has marked this buffer, in the work that has been waited for.
    pub(crate) fn check_buffer(&self, buffer: u64) -> Result<()> {
        self.faults.report_for(buffer)
    }

    pub(crate) fn wait(&self) -> Result<()> {
        self.stream.synchronize()
    }

    pub(crate) fn programs(&self) -> &Programs {
        &self.programs
    }

    pub(crate) fn with_mailbox(&self, enqueue: impl FnOnce(*mut u8) -> Result<()>) -> Result<()> {
        self.scratch.mailbox.lend(self, [MAILBOX_BYTES; 2], enqueue)
    }

    /// The first `cleared` of the bytes are zero. They may be left as anything.
    pub(crate) fn with_room(
        &self,
        bytes: usize,
        cleared: usize,
        enqueue: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<()> {
        self.with_workspace(ALIGNMENT + bytes, |workspace| {
            let start = workspace.wrapping_add(ALIGNMENT);
            if cleared > 0 {
                // SAFETY: the range is part of the workspace.
                unsafe { self.zero(start, cleared) }?;
            }
            enqueue(start)
        })
    }

    /// Lends bytes that are zero, apart from the workspace.
    pub(crate) fn with_flags(
        &self,
        count: usize,
        enqueue: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<()> {
        let bytes = count.max(1);
        self.scratch.flags.lend(self, [bytes, 1], |start| {
            // SAFETY: the range is part of the region.
            unsafe { self.zero(start, bytes) }.and_then(|()| enqueue(start))
        })
    }

    pub(crate) fn with_workspace(
        &self,
        bytes: usize,
        enqueue: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<()> {
        self.scratch.workspace.lend(self, [bytes, WORKSPACE_HEADER_BYTES], enqueue)
    }

    /// Lends words that are zero, and must be left so.
    pub(crate) fn with_counters(
        &self,
        count: usize,
        enqueue: impl FnOnce(*mut u32) -> Result<()>,
    ) -> Result<()> {
        self.scratch.counters.lend(self, [4 * count; 2], |start| enqueue(start.cast()))
    }

    pub(crate) fn scratch_bytes(&self) -> usize {
        self.scratch.bytes()
    }

    pub(crate) fn release_scratch(&self) {
        self.scratch.release();
    }

    /// Uninitialised memory of one byte or more.
    pub(crate) fn allocate(&self, bytes: usize) -> Result<Allocation> {
        Allocation::new(&self.stream, &self.pool, bytes)
    }

    pub(crate) fn allocate_zeroed(&self, bytes: usize) -> Result<Allocation> {
        let memory = self.allocate(bytes)?;
        // SAFETY: the range is the allocation.
        unsafe { self.zero(memory.start().as_ptr(), bytes) }.map(|()| memory)
    }

    /// # Safety
    ///
    /// The range must be this device's memory, and not empty.
    pub(crate) unsafe fn zero(&self, start: *mut u8, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        self.stream.enter(|driver| unsafe { driver.fill(start, 0, bytes, self.stream.handle) })
    }

    /// # Safety
    ///
    /// Both ranges must be valid, apart, and where `direction` says. One of the host's must stay so until
    /// the copy has been waited for.
    pub(crate) unsafe fn start_copy(
        &self,
        to: *mut u8,
        from: *const u8,
        bytes: usize,
        direction: Direction,
    ) -> Result<()> {
        // SAFETY: the contract is the same.
        unsafe { self.stream.start_copy(to, from, bytes, direction) }
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name(), self.card.name)
    }
}
