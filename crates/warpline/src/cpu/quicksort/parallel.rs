//! A partition on several threads: each takes a chunk, and then the keys on the wrong sides trade places.

use std::{iter, ops::Range, ptr};

use crate::cpu::{Shared, for_each_mut, threads};

/// Puts first the keys that `partition` does in each of so many `chunks`, and counts them. The chunks
/// differ in length by one key at most.
pub fn partition<T: Send>(
    keys: &mut [T],
    chunks: usize,
    partition: &(dyn Fn(&mut [T]) -> usize + Sync),
) -> usize {
    let (length, all) = (keys.len(), Shared::new(keys.as_mut_ptr()));
    let start = |chunk: usize| chunk * length / chunks;
    // Each chunk's start, split and end.
    let mut bounds = Vec::from_iter((0..chunks).map(|chunk| [start(chunk), 0, start(chunk + 1)]));
    for_each_mut(&mut bounds, &|[start, split, end]| {
        // SAFETY: the chunks lie apart, within the keys.
        let own = unsafe { &mut *ptr::slice_from_raw_parts_mut(all.at(*start), *end - *start) };
        *split = *start + partition(own);
    });
    let middle = bounds.iter().map(|[start, split, _]| split - start).sum::<usize>();
    let high = bounds.iter().map(|&[_, split, end]| split..end.min(middle));
    let low = bounds.iter().map(|&[start, split, _]| start.max(middle)..split);
    let swaps = pair_off(high, low);
    threads::for_each(swaps.len(), &|at| {
        let [left, right, count] = swaps[at];
        // SAFETY: no two swaps share a key, and the middle lies between the sides of each.
        unsafe { ptr::swap_nonoverlapping(all.at(left), all.at(right), count) };
    });
    middle
}

/// Cuts two lists of ranges with the same total into equal pieces: their starts, and their length.
fn pair_off(
    left: impl Iterator<Item = Range<usize>>,
    right: impl Iterator<Item = Range<usize>>,
) -> Vec<[usize; 3]> {
    let mut left = left.filter(|it| !it.is_empty()).peekable();
    let mut right = right.filter(|it| !it.is_empty()).peekable();
    Vec::from_iter(iter::from_fn(|| {
        let (a, b) = (left.peek_mut()?, right.peek_mut()?);
        let count = a.len().min(b.len()).min(super::FEWEST_SHARED);
        let piece = [a.start, b.start, count];
        (a.start, b.start) = (a.start + count, b.start + count);
        _ = (left.next_if(Range::is_empty), right.next_if(Range::is_empty));
        Some(piece)
    }))
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    #[test]
    fn any_chunks_make_one_partition() {
        let rng = &mut SmallRng::seed_from_u64(1);
        for (length, chunks) in [(2, 2), (1000, 7), (1001, 32), (400_003, 2), (400_003, 5)] {
            for pivot in [0, 1, 500, 999, 1000] {
                let mut keys = Vec::from_iter((0..length).map(|_| rng.random_range(0..1000)));
                let mut want = keys.clone();
                let middle = super::partition(&mut keys, chunks, &|chunk| {
                    chunk.sort_unstable();
                    chunk.partition_point(|&key| key < pivot)
                });
                want.sort_unstable();
                assert_eq!(middle, want.partition_point(|&key| key < pivot));
                keys[..middle].sort_unstable();
                keys[middle..].sort_unstable();
                assert_eq!(keys, want);
            }
        }
    }
}
