//! The device memory that calls share. They may, because one stream runs them one after another.
//!
//! With a scratch allocator they share only a little, and borrow the rest.

use std::{
    mem, ptr,
    sync::{Mutex, MutexGuard},
};

use super::{ALIGNMENT, Allocation, Gpu, allocation::Borrowed, device_struct, stream::ALLOCATE};
use crate::{Error, Result, base::lock};

/// The capacity of the mailbox for one launch.
pub const MAILBOX_WORDS: usize = 1 << 15;
/// An arena keeps so much even if it could borrow, which spares small calls that and the clearing.
const MOST_KEPT_BYTES: usize = 1 << 20;

device_struct! {
    /// `grid/prefix/mailbox.cuh` explains it.
    pub struct MailboxMemory {
        /// The last tag that was used, above it the bank in use, and above that the tickets drawn.
        epoch: u64,
        padding: [u64; 31],
        /// Before tags run out, the idle bank is cleared and takes over with tags from 1.
        banks: [[u64; MAILBOX_WORDS]; 2],
    }
}

/// A call that needs several arenas takes them in this order.
#[derive(Default)]
pub(super) struct Scratch {
    lengths: Arena<false>,
    intermediates: [Arena<false>; 3],
    workspace: Arena<false>,
    counters: Arena<true>,
    mailbox: Arena<true>,
    long_mailbox: Arena<false>,
}

/// Hands out the parts of a call's scratch.
#[derive(Default)]
pub struct ScratchLayout {
    zeroed: *mut u8,
    uninit: *mut u8,
    counters: *mut u8,
}

impl ScratchLayout {
    /// Items that start as anything.
    pub fn uninit<T>(&mut self, count: usize) -> *mut T {
        take(&mut self.uninit, count)
    }

    /// Items that are cleared first, which takes one launch for all.
    pub fn zeroed<T>(&mut self, count: usize) -> *mut T {
        take(&mut self.zeroed, count)
    }

    /// Items that are zero at no cost, because each call leaves them so.
    pub fn counters<T>(&mut self, count: usize) -> *mut T {
        take(&mut self.counters, count)
    }
}

fn take<T>(next: &mut *mut u8, count: usize) -> *mut T {
    let bytes = (count * size_of::<T>()).next_multiple_of(ALIGNMENT);
    mem::replace(next, next.wrapping_add(bytes)).cast()
}

/// Scratch that is one call's alone. The call keeps it until all its work is enqueued.
pub struct Lease<'a, Parts> {
    pub parts: Parts,
    _claims: [Claim<'a>; 2],
}

/// What keeps other calls out of some scratch.
#[derive(Default)]
struct Claim<'a> {
    _lock: Option<MutexGuard<'a, Vec<Block>>>,
    _loan: Option<Borrowed<'a>>,
}

impl Gpu {
    /// The parts that `lay_out` asks for. That runs twice: first only to measure them.
    pub(crate) fn scratch<Parts>(
        &self,
        lay_out: impl Fn(&mut ScratchLayout) -> Parts,
    ) -> Result<Lease<'_, Parts>> {
        self.lend(&self.scratch.workspace, Need::Required, lay_out)
    }

    /// The same for scratch that only saves time. If it cannot be had, other calls keep theirs.
    pub(crate) fn optional_scratch<Parts>(
        &self,
        lay_out: impl Fn(&mut ScratchLayout) -> Parts,
    ) -> Result<Option<Lease<'_, Parts>>> {
        match self.lend(&self.scratch.workspace, Need::Optional, lay_out) {
            Err(Error::OutOfMemory { .. } | Error::Capturing { .. }) => Ok(None),
            lease => lease.map(Some),
        }
    }

    /// The same for what passes between the steps of a call, each of which may ask for scratch of its
    /// own. The call holds `depth` of these already. They have no counters.
    pub(crate) fn intermediate<Parts>(
        &self,
        depth: usize,
        lay_out: impl Fn(&mut ScratchLayout) -> Parts,
    ) -> Result<Lease<'_, Parts>> {
        self.lend(&self.scratch.intermediates[depth], Need::Required, lay_out)
    }

    fn lend<'a, Parts>(
        &'a self,
        arena: &'a Arena<false>,
        need: Need,
        lay_out: impl Fn(&mut ScratchLayout) -> Parts,
    ) -> Result<Lease<'a, Parts>> {
        let mut ends = ScratchLayout::default();
        lay_out(&mut ends);
        let cleared = ends.zeroed.addr();
        let (zeroed, first) = arena.lend(self, cleared + ends.uninit.addr(), need)?;
        let (counters, second) = self.scratch.counters.lend(self, ends.counters.addr(), need)?;
        // SAFETY: the range is the start of the arena.
        unsafe { self.zero(zeroed, cleared) }?;
        let mut starts = ScratchLayout { zeroed, uninit: zeroed.wrapping_add(cleared), counters };
        Ok(Lease { parts: lay_out(&mut starts), _claims: [first, second] })
    }

    /// Room for the lengths that a call's limits give, beside which it may ask for other scratch.
    pub(crate) fn lengths<const N: usize>(&self) -> Result<Lease<'_, *mut [u64; N]>> {
        let (start, claim) =
            self.scratch.lengths.lend(self, size_of::<[u64; N]>(), Need::Required)?;
        Ok(Lease { parts: start.cast(), _claims: [claim, Claim::default()] })
    }

    /// A [`MailboxMemory`] with so many words. If a bank has too few, it is a fresh one whose first goes on.
    pub(crate) fn mailbox(&self, words: usize) -> Result<Lease<'_, *mut u8>> {
        let (parts, claim) = if words <= MAILBOX_WORDS {
            self.scratch.mailbox.lend(self, size_of::<MailboxMemory>(), Need::Required)?
        } else {
            let bytes = mem::offset_of!(MailboxMemory, banks) + words * size_of::<u64>();
            let (start, claim) = self.scratch.long_mailbox.lend(self, bytes, Need::Required)?;
            // SAFETY: the range is the start of the arena.
            unsafe { self.zero(start, bytes) }?;
            (start, claim)
        };
        Ok(Lease { parts, _claims: [claim, Claim::default()] })
    }

    pub(crate) fn scratch_bytes(&self) -> usize {
        self.scratch
            .blocks()
            .map(lock)
            .iter()
            .flat_map(|it| it.iter())
            .map(|it| it.memory.bytes())
            .sum()
    }

    pub(crate) fn release_scratch(&self) {
        self.scratch.blocks().iter().for_each(|it| lock(it).retain(|block| block.is_captured));
    }
}

impl Scratch {
    fn blocks(&self) -> [&Mutex<Vec<Block>>; 8] {
        let Self { lengths, intermediates: [a, b, c], workspace, counters, mailbox, long_mailbox } =
            self;
        [&lengths.0, &a.0, &b.0, &c.0, &workspace.0, &counters.0, &mailbox.0, &long_mailbox.0]
    }
}

/// Whether a call can do without some scratch.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Required,
    Optional,
}

/// Memory that grows as calls need it. Calls use the last block.
#[derive(Default)]
struct Arena<const STARTS_ZEROED: bool>(Mutex<Vec<Block>>);

struct Block {
    memory: Allocation,
    /// If so, a graph may use it at any time, and it stays.
    is_captured: bool,
}

impl<const STARTS_ZEROED: bool> Arena<STARTS_ZEROED> {
    /// At least so many bytes.
    fn lend<'a>(&'a self, gpu: &'a Gpu, bytes: usize, need: Need) -> Result<(*mut u8, Claim<'a>)> {
        if bytes == 0 {
            return Ok((ptr::null_mut(), Claim::default()));
        }
        let is_capturing = gpu.stream.is_capturing();
        if let Some(pool) = &gpu.settings.scratch_allocator
            && (is_capturing || bytes > MOST_KEPT_BYTES)
        {
            let loan = Borrowed::new(&gpu.stream, &**pool, bytes)?;
            // SAFETY: the range is the loan.
            unsafe { gpu.zero(loan.start(), if STARTS_ZEROED { bytes } else { 0 }) }?;
            return Ok((loan.start(), Claim { _lock: None, _loan: Some(loan) }));
        }
        let mut blocks = lock(&self.0);
        if blocks.last().is_none_or(|block| block.memory.bytes() < bytes) {
            gpu.stream.refuse_in_capture(ALLOCATE)?;
            if need == Need::Required {
                // The old one may be too large to fit beside the new.
                blocks.retain(|block| block.is_captured);
            }
            let memory =
                if STARTS_ZEROED { gpu.allocate_zeroed(bytes) } else { gpu.allocate(bytes) }?;
            blocks.retain(|block| block.is_captured);
            blocks.push(Block { memory, is_captured: false });
        }
        let block = blocks.last_mut().expect("there is one by now");
        block.is_captured |= is_capturing;
        Ok((block.memory.start().as_ptr(), Claim { _lock: Some(blocks), _loan: None }))
    }
}
