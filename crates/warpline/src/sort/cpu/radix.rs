//! A stable radix sort. All threads split the keys by their highest digit that varies, until each part
//! fits a core's cache. There it is sorted from the lowest digit up.

use std::{cell::RefCell, mem::MaybeUninit, ops::Range};

use rayon::prelude::*;

use crate::{
    Result,
    cpu::{Shared, share},
    device::room_for,
    order::Bits,
};

/// Up to this size a part is sorted in the cache, and a split aims at a quarter of it.
const CACHED_BYTES: usize = 512 << 10;
/// More places to write to at once would thrash the caches and the TLB.
const MOST_SPLIT_BITS: u32 = 10;
const INSERTED: usize = 32;
const CHUNKS_PER_THREAD: usize = 4;

/// What moves with a key.
pub trait Value: Copy + Send + Sync + 'static {
    fn of_index(index: usize) -> Self;
}

impl Value for () {
    fn of_index(_: usize) {}
}

impl Value for u32 {
    #[inline(always)]
    fn of_index(index: usize) -> u32 {
        index as u32
    }
}

impl Value for u64 {
    #[inline(always)]
    fn of_index(index: usize) -> u64 {
        index as u64
    }
}

/// Keys and their values. Where the values are null, they are indices.
#[derive(Clone, Copy)]
pub struct Arrays<K, V> {
    keys: Shared<K>,
    values: Option<Shared<V>>,
    first_index: usize,
}

impl<K: Bits, V: Value> Arrays<K, V> {
    pub fn new(keys: *mut K, values: *mut V) -> Self {
        Self {
            keys: Shared::new(keys),
            values: (!values.is_null()).then_some(Shared::new(values)),
            first_index: 0,
        }
    }

    pub fn skip(self, count: usize) -> Self {
        let values = self.values.map(|values| Shared::new(values.at(count)));
        Self {
            keys: Shared::new(self.keys.at(count)),
            values,
            first_index: self.first_index + count,
        }
    }

    pub fn numbered_from(self, first_index: usize) -> Self {
        Self { first_index, ..self }
    }

    fn overlaps(self, other: Self) -> bool {
        let values = self
            .values
            .zip(other.values)
            .is_some_and(|(a, b)| size_of::<V>() > 0 && a.at(0) == b.at(0));
        values || self.keys.at(0) == other.keys.at(0)
    }

    #[inline(always)]
    unsafe fn key(self, at: usize) -> K {
        // SAFETY: here and below, the caller vouches for the items.
        unsafe { *self.keys.at(at) }
    }

    #[inline(always)]
    unsafe fn get(self, at: usize) -> (K, V) {
        // SAFETY: as above.
        unsafe {
            (
                self.key(at),
                self.values.map_or(V::of_index(self.first_index + at), |values| *values.at(at)),
            )
        }
    }

    /// The values must not be indices.
    #[inline(always)]
    unsafe fn set(self, at: usize, (key, value): (K, V)) {
        // SAFETY: as above.
        unsafe {
            self.keys.at(at).write(key);
            self.values.unwrap_unchecked().at(at).write(value);
        }
    }

    unsafe fn copy_to(self, to: Self, range: Range<usize>) {
        // SAFETY: as above.
        range.for_each(|at| unsafe { to.set(at, self.get(at)) });
    }
}

/// Sorts by what the function makes of a key.
#[derive(Clone, Copy)]
pub struct Radix<F>(pub F);

thread_local! {
    /// Room for two copies of a part.
    static ROOM: RefCell<Vec<MaybeUninit<u64>>> = const { RefCell::new(Vec::new()) };
}

impl<F: Copy + Send + Sync> Radix<F> {
    /// Sorts by the bits of `mask`, which are adjacent.
    ///
    /// # Safety
    ///
    /// All four arrays must have `count` items, which no other thread uses. Each input is its output, or apart from both.
    pub unsafe fn sort<K: Bits, V: Value>(
        self,
        from: Arrays<K, V>,
        to: Arrays<K, V>,
        count: usize,
        mask: u64,
    ) -> Result<()>
    where
        F: Fn(K) -> u64,
    {
        // SAFETY: here and below, the contract is the same, for all items or for a part.
        unsafe {
            if count <= INSERTED {
                self.insert(from, to, count, mask);
            } else if count * (size_of::<K>() + size_of::<V>()) <= CACHED_BYTES {
                self.sort_in_cache(from, to, count, mask);
            } else {
                let (ends, lower_bits) = self.split(from, to, count, mask)?;
                return (0..ends.len()).into_par_iter().filter(|_| lower_bits != 0).try_for_each(
                    |part| {
                        let start = part.checked_sub(1).map_or(0, |before| ends[before]);
                        self.sort(to.skip(start), to.skip(start), ends[part] - start, lower_bits)
                    },
                );
            }
        }
        Ok(())
    }

    unsafe fn insert<K: Bits, V: Value>(
        self,
        from: Arrays<K, V>,
        to: Arrays<K, V>,
        count: usize,
        mask: u64,
    ) where
        F: Fn(K) -> u64,
    {
        for mut at in 0..count {
            // SAFETY: as in `sort`. In place, an item is read before its place is written.
            unsafe {
                let item = from.get(at);
                while at > 0 && self.0(to.key(at - 1)) & mask > self.0(item.0) & mask {
                    to.set(at, to.get(at - 1));
                    at -= 1;
                }
                to.set(at, item);
            }
        }
    }

    unsafe fn sort_in_cache<K: Bits, V: Value>(
        self,
        mut from: Arrays<K, V>,
        to: Arrays<K, V>,
        count: usize,
        mask: u64,
    ) where
        F: Fn(K) -> u64,
    {
        let low = mask.trailing_zeros() % 64;
        let rank = move |key| (self.0(key) & mask) >> low;
        let mut counts = [[0u32; 256]; 8];
        let counts = &mut counts[..size_of::<K>()];
        let digits = (mask.count_ones() as usize).div_ceil(8);
        for at in 0..count {
            // SAFETY: as in `sort`.
            let bytes = rank(unsafe { from.key(at) }).to_le_bytes();
            for digit in 0..size_of::<K>() {
                if digit < digits {
                    counts[digit][bytes[digit] as usize] += 1;
                }
            }
        }
        let varies = |digit: &usize| !counts[*digit].contains(&(count as u32));
        let passes: arrayvec::ArrayVec<_, 8> = (0..digits).filter(varies).collect();

        ROOM.with_borrow_mut(|room| {
            let (key_words, value_words) =
                ((count * size_of::<K>()).div_ceil(8), (count * size_of::<V>()).div_ceil(8));
            room.reserve(2 * (key_words + value_words));
            let start = room.as_mut_ptr();
            let spare = [0, key_words + value_words].map(|at| {
                Arrays::new(
                    start.wrapping_add(at).cast(),
                    start.wrapping_add(at + key_words).cast(),
                )
            });
            for (pass, &digit) in passes.iter().enumerate() {
                let target = if pass + 1 == passes.len() && !from.overlaps(to) {
                    to
                } else {
                    spare[pass % 2]
                };
                let (mut places, mut before) = (counts[digit], 0);
                places.iter_mut().for_each(|place| before += std::mem::replace(place, before));
                let (source, shift) = (from, low + 8 * digit as u32);
                let digit_mask = (mask >> shift) as u8;
                for at in 0..count {
                    // SAFETY: as in `sort`, and the counts were taken from the same keys.
                    unsafe {
                        let item = source.get(at);
                        let place =
                            &mut places[((self.0(item.0) >> shift) as u8 & digit_mask) as usize];
                        let slot = *place;
                        *place += 1;
                        target.set(slot as usize, item);
                    }
                }
                from = target;
            }
            if passes.is_empty() || !from.overlaps(to) {
                // SAFETY: as in `sort`.
                unsafe { from.copy_to(to, 0..count) };
            }
        });
    }

    /// Returns where each part ends, and the bits that are left to sort by.
    unsafe fn split<K: Bits, V: Value>(
        self,
        mut from: Arrays<K, V>,
        to: Arrays<K, V>,
        count: usize,
        mask: u64,
    ) -> Result<(Vec<usize>, u64)>
    where
        F: Fn(K) -> u64,
    {
        let item_bytes = size_of::<K>() + size_of::<V>();
        let chunk = count
            .div_ceil(CHUNKS_PER_THREAD * rayon::current_num_threads())
            .max(CACHED_BYTES / 4 / item_bytes);
        let chunks = || {
            (0..count.div_ceil(chunk))
                .into_par_iter()
                .map(|at| at * chunk..count.min((at + 1) * chunk))
        };
        // SAFETY: as in `sort`.
        let rank = move |at| self.0(unsafe { from.key(at) });
        let differences =
            |range: Range<usize>| range.fold(0, |bits, at| bits | rank(at) ^ rank(0)) & mask;
        // A few keys normally show that the top bit varies, which saves a trip through them all.
        let varying = match differences(0..256).leading_zeros() == mask.leading_zeros() {
            true => mask,
            false => chunks().map(differences).reduce(|| 0, |a, b| a | b),
        };
        let top = u64::BITS - varying.leading_zeros();
        let wanted = (count * item_bytes)
            .div_ceil(CACHED_BYTES / 4)
            .next_power_of_two()
            .ilog2()
            .clamp(8, MOST_SPLIT_BITS);
        let shift = top.saturating_sub(wanted).max(varying.trailing_zeros().min(top)) % 64;
        let parts = 1usize << (top - shift.min(top));
        let part_of =
            move |key| (self.0(key) >> shift) as usize & (parts - 1) & ((1 << MOST_SPLIT_BITS) - 1);

        let count_chunk = move |range: Range<usize>| {
            let mut counts = [0usize; 1 << MOST_SPLIT_BITS];
            // SAFETY: as in `sort`.
            range.for_each(|at| counts[part_of(unsafe { from.key(at) })] += 1);
            Box::new(counts)
        };
        let (mut places, mut end): (Vec<_>, _) = (chunks().map(count_chunk).collect(), 0);
        let end_of = |part| {
            places.iter_mut().for_each(|counts| end += std::mem::replace(&mut counts[part], end));
            end
        };
        let ends = (0..parts).map(end_of).collect();

        let copied = if from.overlaps(to) { count } else { 0 };
        let (mut keys, mut values) = (room_for::<K>(copied)?, room_for::<V>(copied)?);
        if copied > 0 {
            let copy = Arrays::new(keys.as_mut_ptr(), values.as_mut_ptr());
            // SAFETY: as in `sort`, and the copy has room for all.
            share(count, item_bytes, &|range| unsafe { from.copy_to(copy, range) });
            from = copy;
        }
        chunks().zip(places).for_each(move |(range, mut places)| {
            let (from, to, part_of) = (from, to, part_of);
            for at in range {
                // SAFETY: as in `sort`, and the counts give each item a place of its own.
                unsafe {
                    let item = from.get(at);
                    let place = &mut places[part_of(item.0)];
                    let slot = *place;
                    *place += 1;
                    to.set(slot, item);
                }
            }
        });
        let below = (1 << shift) - 1;
        Ok((ends, if varying & below == 0 { 0 } else { mask & below }))
    }
}
