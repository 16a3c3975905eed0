//! Moving data past the caches. Other processors than x86-64 get plain copies.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64 as arch;
use std::ptr;

pub const LINE_BYTES: usize = 64;

/// A streaming store's size and alignment.
pub const STREAM_BYTES: usize = 16;

/// Asks for a line to be brought into L2. Any address will do.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint, and never faults.
    unsafe {
        arch::_mm_prefetch::<{ arch::_MM_HINT_T1 }>(address.cast());
    }
    _ = address;
}

/// Copies without first reading the target's lines, which saves a third of a scan's traffic.
///
/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`]. `to` and `bytes` must be multiples of [`STREAM_BYTES`], and
/// the thread must call [`end_streaming`] before anything else touches the target.
#[inline(always)]
pub unsafe fn stream_aligned(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the caller vouches for the ranges and the alignment.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        for at in (0..bytes).step_by(STREAM_BYTES) {
            arch::_mm_stream_si128(to.add(at).cast(), arch::_mm_loadu_si128(from.add(at).cast()));
        }
        #[cfg(not(target_arch = "x86_64"))]
        ptr::copy_nonoverlapping(from, to, bytes);
    }
}

/// As [`stream_aligned`] for any range, calling `each_line` with the offset of every whole line.
///
/// # Safety
///
/// As for [`stream_aligned`], but for the multiples.
#[inline(always)]
pub unsafe fn stream(to: *mut u8, from: *const u8, bytes: usize, mut each_line: impl FnMut(usize)) {
    let head = to.align_offset(STREAM_BYTES).min(bytes);
    let lines_end = head + (bytes - head) / LINE_BYTES * LINE_BYTES;
    let body_end = head + (bytes - head) / STREAM_BYTES * STREAM_BYTES;
    // SAFETY: the pieces tile the range, and those between `head` and `body_end` are aligned.
    unsafe {
        if head > 0 {
            ptr::copy_nonoverlapping(from, to, head);
        }
        for at in (head..lines_end).step_by(LINE_BYTES) {
            each_line(at);
            stream_aligned(to.add(at), from.add(at), LINE_BYTES);
        }
        stream_aligned(to.add(lines_end), from.add(lines_end), body_end - lines_end);
        if body_end < bytes {
            ptr::copy_nonoverlapping(from.add(body_end), to.add(body_end), bytes - body_end);
        }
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
