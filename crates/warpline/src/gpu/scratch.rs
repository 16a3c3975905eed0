//! The device memory that calls share. They may, because one stream runs them one after another.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Allocation, Gpu};
use crate::Result;

/// The capacity of the mailbox for one launch: `kBankWords` in `mailbox.cuh`.
pub(crate) const MAILBOX_WORDS: usize = 1 << 15;
/// `sizeof(MailboxMemory)`.
const MAILBOX_BYTES: usize = 256 + 2 * MAILBOX_WORDS * size_of::<u64>();

#[derive(Default)]
pub(super) struct Scratch {
    mailbox: Mutex<Option<Allocation>>,
}

impl Scratch {
    /// Lends `enqueue` the mailbox. The lock keeps other calls out of the middle of this one.
    pub fn with_mailbox(
        &self,
        gpu: &Gpu,
        enqueue: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<()> {
        let mut slot = self.lock();
        let mailbox = match &mut *slot {
            Some(mailbox) => mailbox,
            empty => empty.insert(gpu.allocate_zeroed(MAILBOX_BYTES)?),
        };
        enqueue(mailbox.start().as_ptr())
    }

    pub fn bytes(&self) -> usize {
        self.lock().as_ref().map_or(0, |_| MAILBOX_BYTES)
    }

    pub fn release(&self) {
        *self.lock() = None;
    }

    fn lock(&self) -> MutexGuard<'_, Option<Allocation>> {
        self.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
