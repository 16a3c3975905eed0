//! The device memory that calls share. They may, because one stream runs them one after another.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Allocation, Gpu};
use crate::Result;

/// The capacity of the mailbox for one launch: `kBankWords` in `mailbox.cuh`.
pub(crate) const MAILBOX_WORDS: usize = 1 << 15;
/// `sizeof(MailboxMemory)`.
pub(super) const MAILBOX_BYTES: usize = 256 + 2 * MAILBOX_WORDS * size_of::<u64>();

/// The start of the workspace is zero between calls, and those that use it leave it so.
pub(crate) const WORKSPACE_HEADER_BYTES: usize = 32;

#[derive(Default)]
pub(super) struct Scratch {
    pub mailbox: Region,
    pub workspace: Region,
    pub counters: Region,
}

impl Scratch {
    pub fn bytes(&self) -> usize {
        self.regions().iter().filter_map(|it| Some(it.lock().as_ref()?.1)).sum()
    }

    pub fn release(&self) {
        self.regions().iter().for_each(|region| *region.lock() = None);
    }

    fn regions(&self) -> [&Region; 3] {
        [&self.mailbox, &self.workspace, &self.counters]
    }
}

/// Memory that grows as calls need it, and its size.
#[derive(Default)]
pub(super) struct Region(Mutex<Option<(Allocation, usize)>>);

impl Region {
    /// Lends `enqueue` at least `bytes`, of which a new allocation has the first `zeroed` cleared.
    /// The lock keeps other calls out of the middle of this one.
    pub fn lend(
        &self,
        gpu: &Gpu,
        [bytes, zeroed]: [usize; 2],
        enqueue: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<()> {
        let mut slot = self.lock();
        let (memory, _) = match &mut *slot {
            Some(region) if region.1 >= bytes => region,
            slot => {
                let memory = gpu.allocate(bytes)?;
                // SAFETY: the range is the start of the allocation.
                unsafe { gpu.zero(memory.start().as_ptr(), zeroed) }?;
                slot.insert((memory, bytes))
            }
        };
        enqueue(memory.start().as_ptr())
    }

    fn lock(&self) -> MutexGuard<'_, Option<(Allocation, usize)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
