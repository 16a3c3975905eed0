//! An unstable sort of signed integers: a quicksort that partitions in SIMD, and ends in sorting networks.

#[cfg(target_arch = "x86_64")]
mod kernels;
mod parallel;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::Range;

use super::{for_each_mut, lanes::with_avx2, threads};

/// A range of up to so many keys stays on one thread, and in its cache.
const CACHED: usize = 1 << 14;
/// A thread takes at least so many keys of a partition that it shares with others.
const FEWEST_SHARED: usize = 1 << 16;
const SHARES_PER_THREAD: usize = 2;
/// A network sorts fewer in about the time that it takes to see whether they are in order.
const FEWEST_CHECKED: usize = 24;
/// The keys of which a pivot is the median, in a range up to that length and beyond it.
const SAMPLES: [usize; 2] = [16, 64];

pub trait Key: Copy + Ord + Into<i64> + Send + Sync + 'static {
    fn truncated(number: i64) -> Self;

    /// Those that this processor can run, from the fastest down.
    fn kernels() -> impl Iterator<Item = &'static Kernels<Self>>;
}

macro_rules! keys {
    ($($t:ty: $kernels:ident),*) => {$(
        impl Key for $t {
            #[inline(always)]
            fn truncated(number: i64) -> Self {
                number as Self
            }

            #[inline]
            fn kernels() -> impl Iterator<Item = &'static Kernels<Self>> {
                #[cfg(target_arch = "x86_64")]
                let all = &x86::$kernels;
                #[cfg(not(target_arch = "x86_64"))]
                let all: &[Kernels<Self>] = &[];
                all.iter().filter(|it| (it.is_supported)())
            }
        }
    )*};
}
keys!(i32: OF_32_BITS, i64: OF_64_BITS);

/// The parts that are in SIMD. They may be called only if they are supported.
pub struct Kernels<T> {
    is_supported: fn() -> bool,
    /// The most keys that `sort_short` takes. `partition` needs more.
    short: usize,
    sort_short: unsafe fn(&mut [T]),
    /// Puts the keys below a pivot first, and counts them.
    partition: unsafe fn(&mut [T], T) -> usize,
}

type Finish<'a, T> = &'a (dyn Fn(&mut [T]) + Sync);

/// Sorts on this thread.
#[inline]
pub fn sort<T: Key>(keys: &mut [T]) {
    match T::kernels().next() {
        Some(kernels) => kernels.sort(keys, depth_for(keys)),
        None => keys.sort_unstable(),
    }
}

/// Puts in their places only the keys that have some ranks, on this thread.
#[inline]
pub fn sort_ranks<T: Key>(keys: &mut [T], ranks: Range<usize>) {
    match T::kernels().next() {
        Some(kernels) => kernels.sort_ranks(keys, ranks, depth_for(keys)),
        None => select_and_sort(keys, ranks),
    }
}

/// The same by the standard library, for any items. `ranks` must not be empty.
pub fn select_and_sort<T: Ord>(items: &mut [T], ranks: Range<usize>) {
    let before = items.select_nth_unstable(ranks.end - 1).0;
    if ranks.start > 0 && ranks.len() > 1 {
        before.select_nth_unstable(ranks.start);
    }
    before[ranks.start..].sort_unstable();
}

/// Sorts the keys up to each end from the one before, on this thread.
#[inline]
pub fn sort_each<T: Key>(keys: &mut [T], ends: &mut dyn Iterator<Item = usize>) {
    let (kernels, mut start) = (T::kernels().next(), 0);
    for end in ends {
        let end = end.clamp(start, keys.len());
        let keys = &mut keys[std::mem::replace(&mut start, end)..end];
        match kernels {
            Some(_) if keys.len() >= FEWEST_CHECKED && sort_if_monotonic(keys) => {}
            Some(kernels) => kernels.sort(keys, depth_for(keys)),
            None => keys.sort_unstable(),
        }
    }
}

/// Returns whether they only rose or only fell. For random keys, the first few nearly always say no.
fn sort_if_monotonic<T: Key>(keys: &mut [T]) -> bool {
    with_avx2!({
        let steps = |keys: &[T]| {
            let pairs = keys.iter().zip(&keys[1..]);
            pairs.fold((false, false), |(rises, falls), (a, b)| (rises | (a < b), falls | (a > b)))
        };
        let (rises, falls) =
            Some(steps(&keys[..9])).filter(|&it| it == (true, true)).unwrap_or_else(|| steps(keys));
        if falls && !rises {
            keys.reverse();
        }
        !(rises && falls)
    })
}

/// Sorts on all threads, and hands each finished range to `finish` while it is in the cache.
#[inline]
pub fn sort_in_parallel<T: Key>(keys: &mut [T], finish: Finish<'_, T>) {
    if let Some(kernels) = T::kernels().next() {
        let share = keys.len() / (SHARES_PER_THREAD * threads::at_most(keys.len() / FEWEST_SHARED));
        return kernels.fork(keys, depth_for(keys), share.max(FEWEST_SHARED), finish);
    }
    keys.sort_unstable();
    finish(keys);
}

pub fn has_simd() -> bool {
    i32::kernels().next().is_some()
}

/// An endless sample of some keys. Multiples of the golden ratio spread evenly, and keep step with no period.
#[inline(always)]
pub fn spread<T: Copy>(keys: &[T]) -> impl Iterator<Item = T> {
    let shares = (1u64..).map(|k| u128::from(k.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    shares.map(|share| keys[((share * keys.len() as u128) >> 64) as usize])
}

/// After so many partitions, the pivots have been bad and the standard library takes over.
fn depth_for<T>(keys: &[T]) -> u32 {
    2 * (keys.len() | 1).ilog2()
}

impl<T: Key> Kernels<T> {
    /// While the ranges are too few to keep all threads busy, those partition one together, a `share` of its keys at a time.
    fn fork(&self, keys: &mut [T], depth: u32, share: usize, finish: Finish<'_, T>) {
        if keys.len() <= CACHED || depth == 0 {
            self.sort(keys, depth);
            return finish(keys);
        }
        let done = self.split(keys, (keys.len() + share / 2) / share);
        let (rest, right) = keys.split_at_mut(done.end);
        let (left, done) = rest.split_at_mut(done.start);
        finish(done);
        for_each_mut(&mut [left, right], &|half| self.fork(half, depth - 1, share, finish));
    }

    fn sort(&self, keys: &mut [T], depth: u32) {
        if keys.len() <= self.short {
            // SAFETY: only supported kernels are handed out, and the keys are few enough.
            return unsafe { (self.sort_short)(keys) };
        }
        if depth == 0 {
            return keys.sort_unstable();
        }
        let done = self.split(keys, 1);
        self.sort(&mut keys[..done.start], depth - 1);
        self.sort(&mut keys[done.end..], depth - 1);
    }

    fn sort_ranks(&self, keys: &mut [T], ranks: Range<usize>, depth: u32) {
        if keys.len() <= self.short.max(ranks.len()) {
            return self.sort(keys, depth);
        }
        if depth == 0 {
            return select_and_sort(keys, ranks);
        }
        let done = self.split(keys, 1);
        for side in [0..done.start, done.end..keys.len()] {
            let own = ranks.start.saturating_sub(side.start)
                ..ranks.end.min(side.end).saturating_sub(side.start);
            if !own.is_empty() {
                self.sort_ranks(&mut keys[side], own, depth - 1);
            }
        }
    }

    /// Divides more than `short` keys round some that are equal and in their places, which may be none.
    fn split(&self, keys: &mut [T], threads: usize) -> Range<usize> {
        let mut sample = [keys[0]; SAMPLES[1]];
        let sample = &mut sample[..SAMPLES[usize::from(keys.len() > CACHED / 4)]];
        sample.iter_mut().zip(spread(keys)).for_each(|(to, key)| *to = key);
        self.sort(sample, 0);
        // Where an even split would leave two networks half empty, one is filled and the other is smaller.
        let pivot = match keys.len() < self.short * 3 / 2 {
            true => sample[sample.len() * self.short * 7 / 8 / keys.len()],
            false => sample[sample.len() / 2],
        };
        let next = T::truncated(pivot.into().wrapping_add(1));
        // SAFETY: only supported kernels are handed out, and the keys are enough.
        let alone = |keys: &mut [T], pivot| unsafe { (self.partition)(keys, pivot) };
        let partition = |keys: &mut [T], pivot| match threads {
            0 | 1 => alone(keys, pivot),
            _ => parallel::partition(keys, threads, &|chunk| alone(chunk, pivot)),
        };
        let is_uniform = |keys: &[T]| keys.iter().fold(true, |all, &key| all & (key == pivot));
        let at = if sample[0] < pivot {
            partition(keys, pivot)
        } else if pivot < sample[sample.len() - 1] {
            partition(keys, next)
        } else if with_avx2!(keys.chunks(256).all(is_uniform)) {
            return 0..keys.len();
        } else {
            match partition(keys, pivot) {
                0 => return 0..partition(keys, next),
                at => at,
            }
        };
        at..at
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::SmallRng};

    use super::{Key, depth_for};

    /// The conformance suite reaches only the fastest kernels.
    fn check_all_kernels<T: Key + std::fmt::Debug>() {
        let (rng, top) = (&mut SmallRng::seed_from_u64(1), 1i64 << (8 * size_of::<T>() - 1));
        for length in (0..700).chain([5000, 40_001]) {
            let shapes: [&dyn Fn(i64) -> i64; 4] = [
                &|bits| bits,
                &|bits| bits & 3,
                &|bits| [top, top.wrapping_sub(1)][bits as usize % 2],
                &|bits| if bits % 50 == 0 { bits } else { 7 },
            ];
            for shape in shapes {
                let keys = Vec::from_iter((0..length).map(|_| T::truncated(shape(rng.random()))));
                let (mut want, mut got) = (keys.clone(), keys.clone());
                want.sort_unstable();
                super::sort_in_parallel(&mut got, &|_| {});
                assert_eq!(got, want);
                for (kernels, depth) in
                    T::kernels().flat_map(|it| [(it, 1), (it, depth_for(&keys))])
                {
                    got.copy_from_slice(&keys);
                    kernels.sort(&mut got, depth);
                    assert_eq!(got, want);
                    if length > 0 {
                        let first = rng.random_range(0..length);
                        let ranks = first..rng.random_range(first..length) + 1;
                        got.copy_from_slice(&keys);
                        kernels.sort_ranks(&mut got, ranks.clone(), depth);
                        assert_eq!(got[ranks.clone()], want[ranks]);
                    }
                }
            }
        }
    }

    #[test]
    fn every_instruction_set_sorts_any_length() {
        check_all_kernels::<i32>();
        check_all_kernels::<i64>();
    }
}
