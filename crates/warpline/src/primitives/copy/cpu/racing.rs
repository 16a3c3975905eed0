//! Copies short ranges while other threads may write the same targets.
//!
//! A masked store in assembly is, for Rust, a relaxed atomic store of each of its bytes. So it is no data race.

use super::ranges::Ranges;
use crate::primitives::copy::job::Job;

/// Copies the ranges of up to so many `items`, and returns whether there are longer ones.
///
/// # Safety
///
/// The processor must be one that [`has_masks`](super::moves::has_masks). The ranges must be the job's and checked, and other threads may
/// write their targets only in this way.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,bmi2")]
pub unsafe fn move_racing(job: &Job, ranges: &Ranges, items: u64) -> bool {
    use std::arch::{
        asm,
        x86_64::{_bzhi_u64, _mm512_maskz_loadu_epi8},
    };

    const LINE: usize = 64;
    let (sources, positions, lengths) = (ranges.sources(), ranges.positions(), ranges.lengths());
    let (source, target, size) = (job.source.first, job.target.first, job.item_bytes);
    for (first, group) in (0..).step_by(64).zip(lengths.chunks(64)) {
        // A branch on each length would be mispredicted where many are zero.
        let mut left = group.iter().enumerate().fold(0u64, |left, (at, length)| {
            left | u64::from(length.wrapping_sub(1) < items) << at
        });
        while left != 0 {
            let at = first + left.trailing_zeros() as usize;
            let (from, to) = (
                source.wrapping_add(sources[at] as usize * size),
                target.wrapping_add(positions[at] as usize * size),
            );
            // SAFETY: the mask keeps both accesses within the range.
            let copy = |at: usize, mask: u64| unsafe {
                let part = _mm512_maskz_loadu_epi8(mask, from.add(at).cast());
                asm!("vmovdqu8 [{}] {{{}}}, {}", in(reg) to.add(at), in(kreg) mask, in(zmm_reg) part, options(nostack, preserves_flags));
            };
            let bytes = lengths[at] as usize * size;
            let (last, mask) = (bytes.saturating_sub(LINE), _bzhi_u64(!0, bytes.min(LINE) as u32));
            // Two stores cover most without a branch, and are the same one for up to a line.
            copy(0, mask);
            for at in (LINE..last).step_by(LINE) {
                copy(at, mask);
            }
            copy(last, mask);
            left &= left - 1;
        }
    }
    lengths.iter().fold(false, |any, &length| any | (length > items))
}

#[cfg(not(target_arch = "x86_64"))]
pub unsafe fn move_racing(_: &Job, _: &Ranges, _: u64) -> bool {
    unreachable!("only x86-64 can race")
}
