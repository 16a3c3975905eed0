//! Taking memory without aborting, and moving data past the caches, which only x86-64 does.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64 as arch;
use std::{
    alloc::{self, Layout},
    ptr::NonNull,
};

use crate::{Error, Result};

pub const LINE_BYTES: usize = 64;
#[cfg(target_os = "linux")]
const HUGE_PAGE_BYTES: usize = 2 << 20;

/// A streaming store's size and alignment.
pub const STREAM_BYTES: usize = 16;

/// A larger output would not stay in the caches anyway.
pub const STREAMING_BYTES: usize = 16 << 20;

/// An empty vector with that capacity, or an error where a plain one would abort.
pub fn try_with_capacity<T>(length: usize) -> Result<Vec<T>> {
    let mut items = Vec::<T>::new();
    items.try_reserve_exact(length).map_err(|_| Error::out_of_memory::<T>(&"cpu", length))?;
    prefer_huge_pages(items.spare_capacity_mut().as_mut_ptr().cast(), length * size_of::<T>());
    Ok(items)
}

/// Advice for new memory that is about to be filled. A fault for each small page takes longer than most passes over it.
pub fn prefer_huge_pages(_start: *mut u8, _bytes: usize) {
    #[cfg(target_os = "linux")]
    if _bytes >= 2 * HUGE_PAGE_BYTES {
        let head = _start.align_offset(HUGE_PAGE_BYTES);
        let whole = (_bytes - head) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
        // SAFETY: it changes no contents, and a refusal does no harm.
        unsafe { libc::madvise(_start.wrapping_add(head).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

/// The same, of zeros. The system gives a page of a large one only once it is touched.
pub fn try_zeroed(length: usize) -> Result<Vec<u64>> {
    let no_room = || Error::out_of_memory::<u64>(&"cpu", length);
    let layout = Layout::array::<u64>(length.max(1)).map_err(|_| no_room())?;
    // SAFETY: the layout is not empty, and is that of a vector of so many.
    unsafe {
        let first = NonNull::new(alloc::alloc_zeroed(layout)).ok_or_else(no_room)?;
        Ok(Vec::from_raw_parts(first.as_ptr().cast(), length, length.max(1)))
    }
}

/// Evaluates `$body` with `$size` a constant if it is a common one, so that a copy is one move.
macro_rules! with_size {
    ($bytes:expr, $size:ident => $body:expr) => {
        with_size!($bytes, $size => $body; 1 2 4 8)
    };
    ($bytes:expr, $size:ident => $body:expr; $($known:literal)*) => {
        match $bytes {
            $($known => {
                let $size: usize = $known;
                $body
            })*
            $size => $body,
        }
    };
}
pub(crate) use with_size;

/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`].
#[inline(always)]
pub unsafe fn copy_item(from: *const u8, to: *mut u8, bytes: usize) {
    // SAFETY: the contract is the same.
    with_size!(bytes, size => unsafe { from.copy_to_nonoverlapping(to, size) })
}

/// Asks for `count` items to be brought into L2. Any address will do.
#[inline(always)]
pub fn prefetch<T>(start: *const T, count: usize) {
    prefetch_lines::<false>(start.cast(), count * size_of::<T>());
}

/// The same into L1, for items that are read very soon.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn prefetch_to_l1<T>(start: *const T, count: usize) {
    prefetch_lines::<true>(start.cast(), count * size_of::<T>());
}

#[inline(always)]
fn prefetch_lines<const TO_L1: bool>(start: *const i8, bytes: usize) {
    for line in 0..bytes.div_ceil(LINE_BYTES) {
        let _address = start.wrapping_add(line * LINE_BYTES);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: a prefetch is a hint, and never faults.
        unsafe {
            match TO_L1 {
                true => arch::_mm_prefetch::<{ arch::_MM_HINT_T0 }>(_address),
                false => arch::_mm_prefetch::<{ arch::_MM_HINT_T1 }>(_address),
            }
        }
    }
}

/// Takes the end of so many bytes that are about to be read, in a long stream. A core's prefetcher starts anew on
/// each page, so the first lines of the pages that follow are asked for, a few at a time.
#[inline(always)]
pub fn prefetch_next_pages(end: *const u8, bytes: usize) {
    const PAGE_BYTES: usize = 4096;
    const STEPS: usize = 4;
    const STEP_BYTES: usize = 4 * LINE_BYTES;
    for page in (end.addr() - bytes) / PAGE_BYTES..end.addr() / PAGE_BYTES {
        for step in 0..STEPS {
            let ahead = bytes / PAGE_BYTES + 2 * (STEPS - step);
            let address = (page + ahead) * PAGE_BYTES + step * STEP_BYTES;
            prefetch(end.with_addr(address), STEP_BYTES);
        }
    }
}

/// Whether that helps even a loop with no branches to miss. AMD's cores, which alone have SSE4a, lose a tenth by it.
#[inline(always)]
pub fn streams_need_prefetches() -> bool {
    #[cfg(target_arch = "x86_64")]
    return !is_x86_feature_detected!("sse4a");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// Copies without first reading the target's lines, which saves a third of a scan's traffic.
///
/// # Safety
///
/// As for [`std::ptr::copy_nonoverlapping`]. `to` and `bytes` must be multiples of [`STREAM_BYTES`], and
/// the thread must call [`end_streaming`] before anything else touches the target.
#[inline(always)]
pub unsafe fn stream(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the caller vouches for the ranges and the alignment.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        for at in (0..bytes).step_by(STREAM_BYTES) {
            arch::_mm_stream_si128(to.add(at).cast(), arch::_mm_loadu_si128(from.add(at).cast()));
        }
        #[cfg(not(target_arch = "x86_64"))]
        std::ptr::copy_nonoverlapping(from, to, bytes);
    }
}

/// The same for any range, whose ends go through the caches.
///
/// # Safety
///
/// As for [`stream`], without the multiples.
#[inline]
pub unsafe fn stream_any(to: *mut u8, from: *const u8, bytes: usize) {
    let head = to.align_offset(STREAM_BYTES).min(bytes);
    let end = bytes - (bytes - head) % STREAM_BYTES;
    // SAFETY: the caller vouches for the ranges, and the middle is aligned.
    unsafe {
        to.copy_from_nonoverlapping(from, head);
        stream(to.add(head), from.add(head), end - head);
        to.add(end).copy_from_nonoverlapping(from.add(end), bytes - end);
    }
}

/// Orders this thread's streaming stores before whatever it does next, such as a join.
#[inline(always)]
pub fn end_streaming() {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has SSE.
    unsafe {
        arch::_mm_sfence();
    }
}
