//! Cells on the CPU: divides the work between threads, and writes the results.

mod digits;
mod doubles;
mod sums;
mod values;

use std::{
    mem::MaybeUninit,
    ops::Range,
    slice,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::Cells;
use crate::{
    Element, Result,
    access::{Strided, TileReader},
    cpu::{compact, lanes::with_avx2, memory::prefetch, threads},
    engines::{
        groups::{Indices, Order},
        scan::Job,
    },
    types::Arithmetic,
};

/// A thread takes so many items at a time, and fewer are not worth its waking.
const PIECE: usize = 1 << 15;
/// A table of this size stays in a core's own cache, and tables of the second in one that the cores share.
const PRIVATE_BYTES: usize = 512 << 10;
const SHARED_BYTES: usize = 16 << 20;
/// A cell that another core has written takes so many times as long to read as its bytes of a stream.
const REMOTE_COST: usize = 8;

/// At most so many tables of cells, or of `f64`s, may be made. If those do not serve, it does nothing and returns false.
pub fn reduce<A: Arithmetic, O: Order>(
    job: &Job,
    indices: &Indices<'_>,
    [tables, of_doubles]: [usize; 2],
    skips_empty: bool,
) -> Result<bool> {
    let bytes =
        indices.groups * size_of::<A::Value>() * if const { O::EXACT.is_some() } { 2 } else { 1 };
    let work = |most_tables: usize| {
        let (count, threads) = (indices.length.most, threads::at_most(indices.length.most / PIECE));
        let worthwhile = threads.min(most_tables).min(count / indices.groups.max(1)).max(1);
        let is_cached =
            bytes <= PRIVATE_BYTES || worthwhile == threads && threads * bytes <= SHARED_BYTES;
        let tables = if is_cached { worthwhile } else { 1 };
        Work {
            job,
            indices,
            tables,
            threads: if tables > 1 { tables } else { threads },
            skips_empty,
            is_large: bytes > PRIVATE_BYTES,
        }
    };
    if const { O::EXACT.is_some() } && of_doubles > 0 && doubles::reduce::<A, O>(&work(of_doubles))?
    {
        return Ok(true);
    }
    if tables == 0 {
        return Ok(false);
    }
    if const { O::EXACT.is_some() } {
        sums::reduce::<A, O>(&work(tables))?;
    } else {
        let Cells::Atomic(atomic) = (const { Cells::of::<O>() }) else {
            unreachable!("it is not exact")
        };
        values::reduce::<A>(&work(tables), atomic)?;
    }
    Ok(true)
}

/// Either each thread has a table and takes some of the items, or there is one, and each takes some of its groups.
///
/// A table has one more group, for the items of none.
struct Work<'a> {
    job: &'a Job,
    indices: &'a Indices<'a>,
    tables: usize,
    threads: usize,
    skips_empty: bool,
    is_large: bool,
}

/// Takes a table's number, and some groups with their items. No other thread has those cells meanwhile.
type Add<'a, I> = &'a (dyn Fn(usize, &[u32], &[I]) + Sync);

impl Work<'_> {
    /// What it costs to read so many bytes of a group in each table, in bytes of a stream.
    fn cost_of_reading(&self, bytes: usize) -> usize {
        if self.tables > 1 { self.tables * bytes * REMOTE_COST } else { bytes }
    }

    /// Starts the misses of some groups in a large table, whose cells are so many bytes apart. More of them then overlap.
    #[inline(always)]
    fn prefetch<T>(&self, table: *const T, bytes: usize, groups: &[u32]) {
        if self.is_large {
            groups
                .iter()
                .for_each(|&group| prefetch(table.wrapping_byte_add(group as usize * bytes), 1));
        }
    }

    fn for_each_batch<I: Element>(&self, add: Add<'_, I>) {
        let (&Self { job, indices, .. }, next) = (self, AtomicUsize::new(0));
        let (count, each) = (indices.length.most, indices.groups.div_ceil(self.threads));
        threads::for_each(self.threads, &|thread| {
            TileReader::<I>::with([job.input], |[mut reader]| {
                let mut read = |positions, take: &dyn Fn(&[u32], &[I])| {
                    indices.for_each_batch(positions, |first, groups| {
                        job.input
                            .prefetch::<I>(first + 2 * Indices::BATCH..first + 3 * Indices::BATCH);
                        // SAFETY: the job is on the CPU, and has those items.
                        take(groups, unsafe {
                            slice::from_raw_parts(
                                reader.read(0, first..first + groups.len()),
                                groups.len(),
                            )
                        });
                    });
                };
                if self.tables < self.threads {
                    let own = indices.groups.min(thread * each) as u32
                        ..indices.groups.min((thread + 1) * each) as u32;
                    return read(0..count, &|groups, items| add_own(&own, groups, items, add));
                }
                // Relaxed: it only hands out distinct numbers.
                while let Some(start) =
                    Some(next.fetch_add(PIECE, Relaxed)).filter(|&start| start < count)
                {
                    read(start..count.min(start + PIECE), &|groups, items| {
                        add(thread, groups, items)
                    });
                }
            });
        });
    }
}

fn add_own<I: Element>(own: &Range<u32>, groups: &[u32], items: &[I], add: Add<'_, I>) {
    let (mut own_groups, mut own_items) =
        ([MaybeUninit::uninit(); Indices::BATCH], [MaybeUninit::uninit(); Indices::BATCH]);
    let (first, size) = (own.start, own.len() as u32);
    let count = with_avx2!({
        let mut count = 0;
        for (groups, items) in groups.chunks(64).zip(items.chunks(64)) {
            let mask =
                compact::mask_of(groups.len(), move |at| groups[at].wrapping_sub(first) < size);
            compact::for_each_bit(mask, |at| {
                own_groups[count % Indices::BATCH].write(groups[at]);
                own_items[count % Indices::BATCH].write(items[at]);
                count += 1;
            });
        }
        count
    });
    // SAFETY: so many of each have been written.
    unsafe {
        add(
            0,
            slice::from_raw_parts(own_groups.as_ptr().cast(), count),
            slice::from_raw_parts(own_items.as_ptr().cast(), count),
        )
    };
}

/// Writes the result of each of some groups that `is_wanted`.
///
/// # Safety
///
/// The output must be the CPU's, and have those groups for this thread alone.
#[inline(always)]
unsafe fn write_results<T: Element>(
    output: &Strided,
    groups: Range<usize>,
    is_wanted: impl Fn(usize) -> bool,
    mut result: impl FnMut(usize) -> T,
) {
    let (mut start, is_dense) = (groups.start, output.is_dense::<T>());
    while start < groups.end {
        // A finished output is written in runs, since it has no old item to keep.
        let end =
            (start..groups.end).find(|&group| !is_dense && !is_wanted(group)).unwrap_or(groups.end);
        // SAFETY: the contract is the same.
        unsafe {
            output.fill::<T>(start..end, |groups, to| {
                for (k, group) in groups.enumerate().filter(|it| is_wanted(it.1)) {
                    to.add(k).write(result(group));
                }
            });
        }
        start = end + 1;
    }
}

#[inline(always)]
fn bytes_of<T: Element>(value: &mut T) -> &mut [u8] {
    // SAFETY: an element has no padding, and any bytes are one.
    unsafe { slice::from_raw_parts_mut((&raw mut *value).cast(), size_of::<T>()) }
}
