//! Zeros and NaNs, in the orders that give each kind one code. An unstable sort loses their bits.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::{
    cpu::{TASK_BYTES, collect, lanes::with_avx2, parallel_for, try_with_capacity},
    types::{Bits, Order},
};

/// One thread puts them back, which pays only if they are at most one key in so many.
const SHARE: usize = 8;

/// Whether any key has the code of another number: a NaN or a negative zero, where those are made equal.
pub fn any_is_merged<K: Bits>(keys: &[K], order: &Order) -> bool {
    let (magnitudes, infinity) = (K::truncated(order.negatives), K::truncated(order.infinity));
    let minus_zero = magnitudes ^ K::truncated(u64::MAX);
    let is_merged = |key: K| (key & magnitudes > infinity) | (key == minus_zero);
    // Relaxed: until the threads have joined, it only spares work.
    let found = AtomicBool::new(false);
    if order.infinity != 0 {
        parallel_for(keys.len(), size_of::<K>(), &|range| {
            let has_one =
                || with_avx2!(keys[range].iter().fold(false, |any, &key| any | is_merged(key)));
            if !found.load(Relaxed) && has_one() {
                found.store(true, Relaxed);
            }
        });
    }
    found.into_inner()
}

/// All of them in their order, by pieces of the keys.
pub struct Ties<K>(Vec<Option<Vec<K>>>);

impl<K: Bits> Ties<K> {
    /// Unless they are too many.
    pub fn of(keys: &[K], order: &Order) -> Option<Self> {
        let (magnitudes, infinity) = (K::truncated(order.negatives), K::truncated(order.infinity));
        let is_tie =
            move |key: &K| (*key & magnitudes > infinity) | (*key & magnitudes == K::default());
        let size = TASK_BYTES / size_of::<K>();
        let pieces = collect(keys.len().div_ceil(size), TASK_BYTES, |piece| {
            let keys = keys[piece * size..].chunks(size).next()?;
            let count =
                with_avx2!(keys.iter().map(|key| u32::from(is_tie(key))).sum::<u32>()) as usize;
            let mut ties = try_with_capacity(Some(count).filter(|&it| it <= size / SHARE)?).ok()?;
            ties.extend(keys.iter().copied().filter(is_tie).take(count));
            Some(ties)
        });
        pieces.ok().filter(|it| it.iter().all(Option::is_some)).map(Self)
    }

    /// Puts them where the same keys, sorted, have their codes.
    pub fn restore(self, sorted: &mut [K], order: &Order) {
        let codes = [0, order.negatives].map(|bits| order.encode(K::truncated(bits)));
        let mut places = codes.map(|code| sorted.partition_point(|&key| order.encode(key) < code));
        for key in self.0.into_iter().flatten().flatten() {
            let place = &mut places[usize::from(order.encode(key) == codes[1])];
            sorted[*place] = key;
            *place += 1;
        }
    }
}
