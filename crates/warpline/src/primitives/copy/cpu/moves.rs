//! Moves a batch of ranges' bytes. Short ones are copied inline, with as few branches as may be.

use std::ptr;

use super::ranges::Ranges;
use crate::{
    cpu::memory::{end_streaming, prefetch, stream},
    primitives::copy::job::{Job, Origin},
};

const LINE: usize = 64;
const SHORTEST_STREAM: usize = 2048;

/// # Safety
///
/// The ranges must be the job's, checked, and no other thread may write their targets.
#[inline(always)]
pub unsafe fn move_all(job: &Job, ranges: &Ranges, streams: bool) {
    let (sources, positions, lengths) = (ranges.sources(), ranges.positions(), ranges.lengths());
    let (Some(last), size) = (lengths.len().checked_sub(1), job.item_bytes) else { return };
    let bytes = |items: u64| (items as usize).wrapping_mul(size);
    let moves = sources.iter().zip(positions).zip(lengths).map(|((&from, &to), &length)| Move {
        from: job.source.first.wrapping_add(bytes(from)),
        to: job.target.first.wrapping_add(bytes(to)),
        bytes: bytes(length),
    });
    let touch = |starts: &[u64]| {
        let gaps = starts.iter().zip(lengths).zip(&starts[1..]);
        gaps.fold(0, |gaps, ((&start, &length), &next)| gaps | start.wrapping_add(length) ^ next)
            == 0
    };
    // SAFETY: the caller vouches for the moves.
    unsafe {
        if let Origin::Values = job.origin {
            return moves.filter(|it| it.bytes > 0).for_each(|it| it.fill(size));
        }
        if let Origin::Pointers(_) = job.origin {
            let addresses = sources.iter().zip(ranges.targets()).zip(lengths);
            let moves = addresses.map(|((&from, &to), &length)| Move {
                from: ptr::with_exposed_provenance(from as usize),
                to: ptr::with_exposed_provenance_mut(to as usize),
                bytes: bytes(length),
            });
            return move_exactly(moves, streams);
        }
        // The processor foresees only ranges that touch. The others' misses are all started first.
        let targets_touch = touch(positions);
        if !touch(sources) {
            moves.clone().for_each(|it| prefetch_ends(it.from, it.bytes));
        }
        if !targets_touch {
            moves.clone().for_each(|it| prefetch_ends(it.to, it.bytes));
        }
        if !targets_touch || has_masks() {
            return move_exactly(moves, streams);
        }
        let end = positions[last] + lengths[last];
        let ends = [
            job.source.first.addr() + bytes(job.source_length),
            job.target.first.addr().wrapping_add(bytes(end)),
        ];
        if bytes(end - positions[0]) < 16 * lengths.len() {
            for it in moves {
                it.generously::<32>(ends, streams);
            }
        } else {
            for it in moves {
                it.generously::<128>(ends, streams);
            }
        }
    }
}

/// The loops here are plain ones: an iterator's own would be compiled apart, without wide registers.
///
/// # Safety
///
/// Both ends of every move must be valid, and apart.
#[inline(always)]
unsafe fn move_exactly(moves: impl Iterator<Item = Move>, streams: bool) {
    // SAFETY: the caller vouches for the moves, and the processor for the instructions.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        if has_masks() {
            return move_by_masks(moves, streams);
        }
        for it in moves {
            it.exactly(streams);
        }
    }
}

pub fn has_masks() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("bmi2");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// AVX-512 copies any short range with no branch on its size.
///
/// # Safety
///
/// As for `move_exactly`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,bmi2")]
unsafe fn move_by_masks(moves: impl Iterator<Item = Move>, streams: bool) {
    use std::arch::x86_64::{_bzhi_u64, _mm512_mask_storeu_epi8, _mm512_maskz_loadu_epi8};
    for Move { from, to, bytes } in moves {
        // SAFETY: the masks keep every access within the move.
        unsafe {
            if bytes > 2 * LINE {
                copy_long(from, to, bytes, streams);
            } else if bytes > 0 {
                // A second half that is empty repeats the first's address, whose line is at hand.
                let second = if bytes > LINE { LINE } else { 0 };
                for (at, length) in [(0, bytes), (second, bytes.saturating_sub(LINE))] {
                    let mask = _bzhi_u64(!0, length as u32);
                    let part = _mm512_maskz_loadu_epi8(mask, from.add(at).cast());
                    _mm512_mask_storeu_epi8(to.add(at).cast(), mask, part);
                }
            }
        }
    }
}

#[inline(always)]
fn prefetch_ends(start: *const u8, bytes: usize) {
    prefetch(start, 1);
    prefetch(start.wrapping_add(bytes), 1);
}

#[derive(Clone, Copy)]
struct Move {
    from: *const u8,
    to: *mut u8,
    bytes: usize,
}

/// Each method needs both ends of the move to be valid, and apart.
impl Move {
    /// Copies `N` bytes whatever the size, if that stays before both `ends`. Later moves must write
    /// all of the target up to its end.
    #[inline(always)]
    unsafe fn generously<const N: usize>(
        self,
        [source_end, target_end]: [usize; 2],
        streams: bool,
    ) {
        // SAFETY: the bytes lie within the source, and within the batch's targets.
        unsafe {
            if self.bytes <= N
                && self.from.addr() < source_end.saturating_sub(N)
                && self.to.addr() < target_end.saturating_sub(N)
            {
                ptr::copy_nonoverlapping(self.from, self.to, N);
            } else {
                self.exactly(streams);
            }
        }
    }

    #[inline(always)]
    unsafe fn exactly(self, streams: bool) {
        // SAFETY: each gets a size that it takes.
        unsafe {
            match self.bytes {
                32..=128 => self.in_four::<32>(),
                8..32 => self.in_four::<8>(),
                2..8 => self.in_four::<2>(),
                1 => self.to.write(self.from.read()),
                0 => {}
                _ => copy_long(self.from, self.to, self.bytes, streams),
            }
        }
    }

    /// Of `N` to `4 * N` bytes, as four pieces that overlap as much as they must.
    #[inline(always)]
    unsafe fn in_four<const N: usize>(self) {
        let last = self.bytes - N;
        for at in [0, N.min(last), (2 * N).min(last), last] {
            // SAFETY: the piece lies within the move.
            unsafe { ptr::copy_nonoverlapping(self.from.add(at), self.to.add(at), N) };
        }
    }

    /// The source is one item.
    #[inline(always)]
    unsafe fn fill(self, item_bytes: usize) {
        // SAFETY: the target is whole items, and what is doubled has been written.
        unsafe {
            match item_bytes {
                1 => self.fill_with::<u8>(),
                2 => self.fill_with::<u16>(),
                4 => self.fill_with::<u32>(),
                8 => self.fill_with::<u64>(),
                _ => {
                    ptr::copy_nonoverlapping(self.from, self.to, item_bytes);
                    let mut done = item_bytes;
                    while done < self.bytes {
                        let more = done.min(64 * item_bytes).min(self.bytes - done);
                        ptr::copy_nonoverlapping(self.to, self.to.add(done), more);
                        done += more;
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn fill_with<T: Copy>(self) {
        // SAFETY: the source is one `T`, and the target whole ones.
        unsafe {
            let value = self.from.cast::<T>().read_unaligned();
            (0..self.bytes / size_of::<T>())
                .for_each(|at| self.to.cast::<T>().add(at).write_unaligned(value));
        }
    }
}

/// # Safety
///
/// As for [`ptr::copy_nonoverlapping`].
#[inline(never)]
unsafe fn copy_long(from: *const u8, to: *mut u8, bytes: usize, streams: bool) {
    // SAFETY: the three parts make up the move, and the second is whole lines of the target.
    unsafe {
        if !streams || bytes < SHORTEST_STREAM {
            return ptr::copy_nonoverlapping(from, to, bytes);
        }
        let head = to.addr().wrapping_neg() % LINE;
        let end = bytes - (bytes - head) % LINE;
        ptr::copy_nonoverlapping(from, to, head);
        for at in (head..end).step_by(LINE) {
            prefetch(from.wrapping_add(at + SHORTEST_STREAM), 1);
            stream(to.add(at), from.add(at), LINE);
        }
        ptr::copy_nonoverlapping(from.add(end), to.add(end), bytes - end);
        // Another range of this span may overlap this one.
        end_streaming();
    }
}
