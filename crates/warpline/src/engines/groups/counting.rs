//! A counting sort by group, on the CPU. It needs no array of keys, and its counts are the offsets.
//!
//! With many groups, the places that are being written would outgrow the caches. So the items first go to
//! buckets of neighbouring groups, and each bucket is then sorted on its own.

use std::{ops::Range, slice};

use super::indices::Indices;
use crate::{
    Result,
    access::{IntegerArray, Payload},
    cpu::{
        Shared, for_each_mut,
        memory::{LINE_BYTES, prefer_huge_pages, prefetch, try_zeroed},
        parallel_for_with, threads, try_with_capacity,
    },
};

/// Up to so many groups, each is a bucket.
const FEW_GROUPS: usize = 1 << 16;
/// The top bits of a group's number that make its bucket, if the rest fit a record.
const BUCKET_BITS: u32 = 10;
/// Fewer are not worth a thread's waking.
const FEWEST_ITEMS: usize = 1 << 15;

/// Some neighbouring positions. It has how many of those each bucket has, and later where the next goes.
type Part = (Range<usize>, Vec<u64>);

/// An item in a bucket, with the low bits of its group.
#[repr(C, packed)]
struct Record<const BYTES: usize>([u8; BYTES], u16);

/// The payload is the positions if it has no input, and else items of up to 8 bytes.
pub fn sort(indices: &Indices<'_>, payload: &Payload, offsets: &IntegerArray<'_>) -> Result<()> {
    let (count, groups) = (indices.length.most, indices.groups);
    let shift = match groups {
        ..=FEW_GROUPS => 0,
        _ => (groups.next_power_of_two().ilog2() - BUCKET_BITS).min(u16::BITS),
    };
    let buckets = (groups >> shift) + 1;
    let parts = threads::at_most(count / FEWEST_ITEMS.max(buckets));
    let part = |k: usize| Ok((count * k / parts..count * (k + 1) / parts, try_zeroed(buckets)?));
    let mut parts = (0..parts).map(part).collect::<Result<Vec<Part>>>()?;
    for_each_mut(&mut parts, &|(positions, counts)| {
        indices.for_each_batch(positions.clone(), |_, numbers| {
            let (counts, shift) = (&mut counts[..], shift);
            numbers.iter().for_each(|&group| counts[group as usize >> shift] += 1)
        });
    });
    let (mut starts, mut place) = (try_with_capacity(buckets + 1)?, 0);
    for bucket in 0..buckets {
        starts.push(place);
        for (_, counts) in &mut parts {
            (counts[bucket], place) = (place, place + counts[bucket]);
        }
    }
    starts.push(place);
    let finish = [
        Buckets::fill::<1>,
        Buckets::fill::<2>,
        Buckets::fill::<3>,
        Buckets::fill::<4>,
        Buckets::fill::<5>,
        Buckets::fill::<6>,
        Buckets::fill::<7>,
        Buckets::fill::<8>,
    ][payload.item_bytes - 1];
    let prefetches =
        parts.len() == 1 || count * payload.item_bytes >= parts.len() * buckets * 2 * LINE_BYTES;
    finish(&Buckets { indices, payload, offsets, shift, starts, prefetches }, &mut parts)
}

struct Buckets<'a> {
    indices: &'a Indices<'a>,
    payload: &'a Payload,
    offsets: &'a IntegerArray<'a>,
    /// The bits of a group's number within its bucket.
    shift: u32,
    /// Also the end of the last.
    starts: Vec<u64>,
    /// Not where a part has so little of a bucket that the next cache line is another thread's.
    prefetches: bool,
}

impl Buckets<'_> {
    fn fill<const BYTES: usize>(&self, parts: &mut [Part]) -> Result<()> {
        let (count, buckets) = (self.indices.length.most, self.starts.len() - 1);
        if self.shift == 0 {
            let output = Shared::new(self.payload.output.first.cast::<[u8; BYTES]>());
            // SAFETY: the output has every place, and there is an offset for each group and for the end.
            unsafe {
                for_each_mut(parts, &|part| self.scatter(part, output, |item, _| item));
                self.offsets.write(0, &self.starts[..buckets]);
            }
            return Ok(());
        }
        // If the indices change meanwhile, some records are never written. Zeros are valid ones.
        let mut room = try_zeroed((count * size_of::<Record<BYTES>>()).div_ceil(8))?;
        prefer_huge_pages(room.as_mut_ptr().cast(), size_of_val(&*room));
        let (records, mask) =
            (Shared::new(room.as_mut_ptr().cast::<Record<BYTES>>()), (1 << self.shift) - 1);
        let record = move |item, group| Record(item, (group & mask) as u16);
        // SAFETY: there is room for every place.
        for_each_mut(parts, &|part| unsafe { self.scatter(part, records, record) });
        let bytes = size_of::<Record<BYTES>>() * count / buckets + (size_of::<u64>() << self.shift);
        parallel_for_with(buckets, bytes, &|| try_zeroed(1 << self.shift), &|places, buckets| {
            // SAFETY: there is a record for every place, and each bucket is in one range.
            buckets.for_each(|bucket| unsafe { self.sort_bucket(bucket, records.at(0), places) });
        })
    }

    /// Writes what is made of each of a part's items, and its group, to its bucket's next place.
    ///
    /// # Safety
    ///
    /// The output must have a place for each index.
    #[inline(always)]
    unsafe fn scatter<const BYTES: usize, T>(
        &self,
        (positions, places): &mut Part,
        output: Shared<T>,
        make: impl Fn([u8; BYTES], u32) -> T,
    ) {
        let (&Self { indices, payload, shift, prefetches, .. }, places) = (self, &mut places[..]);
        let (mut room, last) = ([0u64; Indices::BATCH], indices.length.most.saturating_sub(1));
        indices.for_each_batch(positions.clone(), |first, numbers| {
            let mut items = room.as_mut_ptr().cast::<[u8; BYTES]>();
            // SAFETY: the input has those items, and the output has every place up to the last. A place is this part's
            // unless the indices have changed since they were counted.
            unsafe {
                if payload.input.is_lazy() {
                    payload.input.load_bytes(first, numbers.len(), BYTES, items.cast());
                } else if payload.input.first.is_null() {
                    (0..numbers.len()).for_each(|k| {
                        *items.add(k) =
                            *(first + k).to_le_bytes().first_chunk().expect("it is short")
                    });
                } else {
                    items = payload.input.skip(first).first.cast();
                }
                for (k, &group) in numbers.iter().enumerate() {
                    let place = &mut places[group as usize >> shift];
                    let at = last.min(*place as usize);
                    *place += 1;
                    if prefetches {
                        prefetch(output.at(at).cast::<u8>().wrapping_add(LINE_BYTES), 1);
                    }
                    output.at(at).write(make(*items.add(k), group));
                }
            }
        });
    }

    /// Writes a bucket's offsets and items. It takes a counter for each of its groups.
    ///
    /// # Safety
    ///
    /// There must be a record for each of its places, and no other thread may have it.
    unsafe fn sort_bucket<const BYTES: usize>(
        &self,
        bucket: usize,
        records: *const Record<BYTES>,
        places: &mut [u64],
    ) {
        let (start, end, first) =
            (self.starts[bucket], self.starts[bucket + 1], bucket << self.shift);
        let output = self.payload.output.first.cast::<[u8; BYTES]>();
        // SAFETY: the caller vouches for the records. Their places, and the bucket's offsets, are this thread's.
        unsafe {
            let records =
                slice::from_raw_parts(records.add(start as usize), (end - start) as usize);
            places.fill(0);
            records.iter().for_each(|record| places[usize::from(record.1)] += 1);
            places.iter_mut().fold(start, |place, count| place + std::mem::replace(count, place));
            self.offsets.write(first, &places[..places.len().min(self.offsets.count - first)]);
            for record in records {
                let place = &mut places[usize::from(record.1)];
                let at = *place as usize;
                *place += 1;
                *output.add(at) = record.0;
            }
        }
    }
}
