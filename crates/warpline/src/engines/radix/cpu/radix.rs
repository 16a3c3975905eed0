//! A stable radix sort. All threads split the keys by their highest digit that varies (MSD), until each
//! part fits a core's cache. There it is sorted from the lowest digit up (LSD), unless a shortcut applies.
//!
//! It cannot fail half way: a part for which memory has run out is sorted in halves, and merged in place.
//!
//! Keys are read once to count and again to move. In another language a thread may change them in between, so
//! a split checks every slot, and the passes in the cache work on a copy.

use std::{
    cell::RefCell,
    ops::Range,
    ptr,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{
    arrays::{ANY_SIZE, Arrays},
    merge::merge_in_place,
    part::Part,
};
use crate::{
    cpu::{TASK_BYTES, collect, parallel_for, threads, try_with_capacity},
    types::Bits,
};

/// Up to this size a part is sorted in the cache, and a split aims at a quarter of it.
const CACHED_BYTES: usize = 512 << 10;
/// More places to write to at once would thrash the caches and the TLB.
const MOST_SPLIT_BITS: u32 = 10;
/// Up to so many keys, each finds its place by counting those before it.
const COUNTED: usize = 16;
const CHUNKS_PER_THREAD: usize = 4;

type Counts = [usize; 1 << MOST_SPLIT_BITS];

thread_local! {
    /// For two copies of a part.
    static SCRATCH: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// Sorts by what the function makes of a key.
#[derive(Clone, Copy)]
pub struct Radix<F>(pub F);

impl<F: Copy + Send + Sync> Radix<F> {
    pub unsafe fn sort<K: Bits, const V: usize>(self, part: Part<'_, K, V>)
    where
        F: Fn(K) -> u64,
    {
        // SAFETY: each method gets the caller's part, or a slice of it, and the scratch that it asks for.
        unsafe {
            let is_cached = part.count * part.item_bytes() <= CACHED_BYTES;
            let part = if is_cached && part.lazy.is_some() { part.stored() } else { part };
            let sorted = if part.count <= COUNTED && V != ANY_SIZE {
                return self.sort_by_counting(part);
            } else if part.count <= 1 {
                return part.from.copy_to(part.to, 0..part.count);
            } else if part.lazy.is_none() && part.sort_without_scratch() {
                return;
            } else if !is_cached {
                self.split(part)
            } else {
                SCRATCH.with_borrow_mut(|scratch| {
                    if part.sort_by_entries(scratch) {
                        return Some(());
                    }
                    scratch.try_reserve_exact(part.count * part.item_bytes() / 4 + 8).ok()?;
                    match const { V == ANY_SIZE } {
                        true => self.sort_by_indices(part, scratch.as_mut_ptr()),
                        false => self.sort_in_cache(part, scratch.as_mut_ptr()),
                    }
                    Some(())
                })
            };
            if sorted.is_none() {
                let middle = part.count / 2;
                self.sort(part.slice(0..middle));
                self.sort(part.slice(middle..part.count));
                merge_in_place(part.to, [0, middle, part.count], &|key| self.0(key) & part.mask);
            }
        }
    }

    /// Unlike insertion, it has no branch to mispredict.
    unsafe fn sort_by_counting<K: Bits, const V: usize>(
        self,
        Part { from, to, count, mask, .. }: Part<'_, K, V>,
    ) where
        F: Fn(K) -> u64,
    {
        let (mut keys, mut values) = ([K::default(); COUNTED], [0u64; COUNTED]);
        let (mut codes, mut slots, count) = ([0; COUNTED], [0u32; COUNTED], count.min(COUNTED));
        for at in 0..count {
            // SAFETY: the caller vouches for the item, whose value fits a word.
            unsafe {
                keys[at] = from.key(at);
                from.move_value(at, (&raw mut values[at]).cast());
            }
            let (code, mut slot) = (self.0(keys[at]) & mask, at as u32);
            for earlier in 0..at {
                let is_passed = u32::from(code < codes[earlier]);
                (slots[earlier], slot) = (slots[earlier] + is_passed, slot - is_passed);
            }
            (codes[at], slots[at]) = (code, slot);
        }
        for (at, &slot) in slots[..count].iter().enumerate() {
            // SAFETY: each item has another slot, below the count.
            unsafe {
                to.keys.at(slot as usize).write(keys[at]);
                ptr::copy((&raw const values[at]).cast(), to.value(slot as usize), V);
            }
        }
    }

    /// The scratch must hold two copies of the part.
    unsafe fn sort_in_cache<K: Bits, const V: usize>(self, part: Part<'_, K, V>, scratch: *mut u64)
    where
        F: Fn(K) -> u64,
    {
        let Part { mut from, to, count, mask, .. } = part;
        let low = mask.trailing_zeros() % 64;
        let rank = move |key| (self.0(key) & mask) >> low;
        let mut counts = [[0u32; 256]; 8];
        let counts = &mut counts[..size_of::<K>()];
        let digits = (mask.count_ones() as usize).div_ceil(8);
        let spare = [0, to.words(count)].map(|at| to.within(scratch.wrapping_add(at), count));
        let copy = spare[1].keys;
        for at in 0..count {
            // SAFETY: the caller vouches for the item.
            let key = unsafe { from.key(at) };
            // SAFETY: the spare has room for it.
            unsafe { copy.at(at).write(key) };
            let bytes = rank(key).to_le_bytes();
            for digit in 0..size_of::<K>() {
                if digit < digits {
                    counts[digit][bytes[digit] as usize] += 1;
                }
            }
        }
        let varies = |digit: &usize| !counts[*digit].contains(&(count as u32));
        let passes: arrayvec::ArrayVec<_, 8> = (0..digits).filter(varies).collect();

        from = from.with_keys(copy.at(0));
        for (pass, &digit) in passes.iter().enumerate() {
            let is_last = pass + 1 == passes.len() && !from.overlaps(to);
            let target = if is_last { to } else { spare[pass % 2] };
            let (mut places, mut before) = (counts[digit], 0);
            places.iter_mut().for_each(|place| before += std::mem::replace(place, before));
            let (source, shift) = (from, low + 8 * digit as u32);
            let digit_mask = (mask >> shift) as u8;
            for at in 0..count {
                // SAFETY: the item is below the count, and so is its slot, since these keys were counted.
                unsafe {
                    let key = source.key(at);
                    let place = &mut places[((self.0(key) >> shift) as u8 & digit_mask) as usize];
                    let slot = *place;
                    *place += 1;
                    source.move_item((at, key), target, slot as usize);
                }
            }
            from = target;
        }
        if passes.is_empty() || !from.overlaps(to) {
            // SAFETY: both have all the items.
            unsafe { from.copy_to(to, 0..count) };
        }
    }

    /// Sorts the keys with their indices, and then moves each value once.
    unsafe fn sort_by_indices<K: Bits, const V: usize>(
        self,
        part: Part<'_, K, V>,
        scratch: *mut u64,
    ) where
        F: Fn(K) -> u64,
    {
        let Part { mut from, to, count, order, mask, .. } = part;
        let (indices, scratch) = (scratch.cast::<u32>(), scratch.wrapping_add(count.div_ceil(2)));
        let keys = Part::<K, 4> {
            from: Arrays::new(from.keys.at(0), ptr::null(), 4),
            to: Arrays::new(to.keys.at(0), indices.cast(), 4),
            lazy: None,
            count,
            order,
            mask,
            is_plain: false,
        };
        // SAFETY: `item_bytes` counts the indices and two copies of `keys`, in which the values fit afterwards.
        unsafe {
            self.sort_in_cache(keys, scratch);
            if from.shares_values_with(to) {
                ptr::copy_nonoverlapping(from.value(0), scratch.cast(), count * from.value_bytes());
                from = Arrays::new(ptr::null(), scratch.cast(), from.value_bytes());
            }
            for at in 0..count {
                from.move_value((*indices.add(at) as usize).min(count - 1), to.value(at));
            }
        }
    }

    /// Moves the items into parts by one digit, and sorts each. Without the memory for it, it writes nothing.
    unsafe fn split<K: Bits, const V: usize>(self, mut part: Part<'_, K, V>) -> Option<()>
    where
        F: Fn(K) -> u64,
    {
        let (Part { from, to, count, mask, .. }, item_bytes) = (part, part.item_bytes());
        let chunk =
            count.div_ceil(CHUNKS_PER_THREAD * threads::count()).max(CACHED_BYTES / 4 / item_bytes);
        let (chunks, range_of) =
            (count.div_ceil(chunk), |at: usize| at * chunk..count.min((at + 1) * chunk));
        let mut copy =
            try_with_capacity::<u64>(if from.overlaps(to) { to.words(count) } else { 0 }).ok()?;

        // SAFETY: it is asked of the part's items alone.
        let differences = |range: Range<usize>| unsafe {
            let (mut first, mut bits) = (0, 0);
            part.for_tiles(0..1, &mut |from, _| first = self.0(from.key(0)));
            part.for_tiles(range, &mut |from, tile| {
                bits = tile.fold(bits, |bits, at| bits | self.0(from.key(at)) ^ first)
            });
            bits & mask
        };
        // A few keys normally show that the top bit varies, which saves a trip through them all.
        let varying = AtomicU64::new(mask);
        if differences(0..256).leading_zeros() != mask.leading_zeros() {
            // Relaxed: the threads' join publishes it.
            varying.store(0, Relaxed);
            threads::for_each(chunks, &|at| {
                _ = varying.fetch_or(differences(range_of(at)), Relaxed)
            });
        }
        let varying = varying.into_inner();
        let top = u64::BITS - varying.leading_zeros();
        let wanted = (count * item_bytes).div_ceil(CACHED_BYTES / 4).next_power_of_two().ilog2();
        let wanted = wanted.clamp(8, MOST_SPLIT_BITS);
        let shift = top.saturating_sub(wanted).max(varying.trailing_zeros().min(top)) % 64;
        let parts = 1usize << (top - shift.min(top));
        let part_of =
            move |key| (self.0(key) >> shift) as usize & (parts - 1) & ((1 << MOST_SPLIT_BITS) - 1);

        let count_chunk = move |at| {
            let mut counts: Counts = [0; _];
            // SAFETY: the chunk lies within the part.
            unsafe {
                part.for_tiles(range_of(at), &mut |from, tile| {
                    count_keys(from, tile, part_of, &mut counts)
                });
            }
            counts
        };
        let mut places = collect(chunks, TASK_BYTES, count_chunk).ok()?;
        let mut end = 0;
        for part in 0..parts {
            places.iter_mut().for_each(|counts| end += std::mem::replace(&mut counts[part], end));
        }

        if from.overlaps(to) {
            let copy = to.within(copy.as_mut_ptr(), count);
            // SAFETY: the copy has room for all the items.
            parallel_for(count, item_bytes, &|range| unsafe {
                part.for_tiles(range, &mut |from, tile| from.copy_to(copy, tile));
            });
            (part.from, part.lazy) = (copy, None);
        }
        // SAFETY: the counts give each item a slot of its own, and no slot passes the count.
        threads::for_each(chunks, &|at| unsafe {
            let mut places = places[at];
            part.for_tiles(range_of(at), &mut |from, tile| {
                move_items((from, tile), (to, count), part_of, &mut places)
            });
        });
        drop(copy);

        let below = (1 << shift) - 1;
        let start = |part: usize| if part < parts { places[0][part] } else { count };
        let rest = Part { from: to, lazy: None, mask: mask & below, ..part };
        // SAFETY: the parts lie apart, within the output.
        let sort_part = |part| unsafe { self.sort(rest.slice(start(part)..start(part + 1))) };
        threads::for_each(if varying & below == 0 { 0 } else { parts }, &sort_part);
        Some(())
    }
}

unsafe fn count_keys<K: Bits, const V: usize>(
    from: Arrays<K, V>,
    range: Range<usize>,
    part_of: impl Fn(K) -> usize,
    counts: &mut Counts,
) {
    // SAFETY: the caller vouches for the items.
    range.for_each(|at| counts[part_of(unsafe { from.key(at) })] += 1);
}

/// Moves each item to its part's next place, in arrays of `count` items.
unsafe fn move_items<K: Bits, const V: usize>(
    (from, range): (Arrays<K, V>, Range<usize>),
    (to, count): (Arrays<K, V>, usize),
    part_of: impl Fn(K) -> usize,
    places: &mut Counts,
) {
    for at in range {
        // SAFETY: the caller vouches for the items, and no slot passes the count.
        unsafe {
            let key = from.key(at);
            let place = &mut places[part_of(key)];
            let slot = *place;
            *place += 1;
            if slot < count {
                from.move_item((at, key), to, slot);
            }
        }
    }
}
