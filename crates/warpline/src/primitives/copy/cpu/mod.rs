//! Batched copy on the CPU.
//!
//! A first pass sums up each block of ranges. Threads then own spans of the target, go through the
//! blocks that reach into theirs, and clip the ranges to it. So work is split by bytes, and
//! overlapping targets are no data race.
//!
//! Where the processor has stores that may race, the first pass also copies the short ranges, unless they are
//! packed. Often none is then left.

mod moves;
mod racing;
mod ranges;

use std::ops::Range;

use self::{
    moves::{has_masks, move_all},
    racing::move_racing,
    ranges::{BATCH, Ranges},
};
use super::job::{Job, Origin, Placement};
use crate::{
    Error, Result,
    cpu::{TASK_BYTES, collect, lanes::with_avx2, threads},
};

const BLOCK: usize = 8 * BATCH;
/// What going through a range costs, in bytes that could be copied meanwhile.
const RANGE_COST: u64 = 32;
/// Less than this is not worth a thread's waking.
const BYTES_PER_THREAD: u64 = 256 << 10;
/// More spans than threads even out their work, if that does not mean many more looks at each range.
const SPANS_PER_THREAD: u64 = 8;
/// Beyond this, the target would not stay in the caches anyway.
const STREAM_FROM_BYTES: u64 = 32 << 20;

/// A range is short up to so many bytes, or where the blocks are too few to keep the threads even, so many.
const SHORT_BYTES: [usize; 2] = [1024, 128];
const BLOCKS_PER_THREAD: usize = 4;

/// Positions are in items. Ranges by pointers get those that they would have if packed.
#[derive(Clone)]
struct Block {
    ranges: Range<usize>,
    reach: Range<u64>,
    items: u64,
    first_bad: Option<usize>,
}

pub(super) fn copy(job: &Job) -> Result<()> {
    let count = job.count.most;
    let short = longest_short(job);
    let block = |number: usize| survey(job, number * BLOCK..count.min((number + 1) * BLOCK), short);
    let cost = if short > 0 { TASK_BYTES } else { TASK_BYTES / 4 };
    let mut blocks = collect(count.div_ceil(BLOCK), cost, block)?;

    let (is_packed, mut items) = (!matches!(job.placement, Placement::Starts(_)), 0u64);
    for block in &mut blocks {
        let start = items;
        items = items.saturating_add(block.items);
        if is_packed {
            block.reach = start..items;
        }
    }
    if let Some(offsets) = job.offsets() {
        // SAFETY: it is the last of the offsets, and no other thread is at work.
        unsafe { offsets.write(count, &[items]) };
    }
    let bytes = items.saturating_mul(job.item_bytes as u64);
    let spans =
        if is_packed || items > 0 { spans(&blocks, bytes, job.capacity()) } else { Vec::new() };
    threads::for_each(spans.len(), &|at| {
        with_avx2!(copy_span(job, &blocks, &spans[at], short, bytes >= STREAM_FROM_BYTES));
    });

    if is_packed && items > job.capacity() {
        return Err(Error::OutputTooSmall { needed: items, capacity: job.capacity() as usize });
    }
    blocks
        .iter()
        .find_map(|block| block.first_bad)
        .map_or(Ok(()), |index| Err(Error::BadRange { index }))
}

/// Ranges of up to so many items are the first pass's to copy.
fn longest_short(job: &Job) -> u64 {
    let (Origin::Starts(_), Placement::Starts(_), true) = (job.origin, job.placement, has_masks())
    else {
        return 0;
    };
    let blocks = job.count.most / BLOCK;
    let is_uneven = blocks < BLOCKS_PER_THREAD * threads::at_most(blocks);
    (SHORT_BYTES[usize::from(is_uneven)] / job.item_bytes) as u64
}

/// The block that is left of some ranges, once the `short` ones are copied.
fn survey(job: &Job, indices: Range<usize>, short: u64) -> Block {
    with_avx2!({
        let (mut ranges, mut items, mut first_bad) = (Ranges::default(), 0, None);
        // Good ranges lie far below the sign bit, and AVX2 compares only signed numbers.
        let (mut low, mut high) = (i64::MAX, 0);
        for batch in batches(indices.clone()) {
            ranges.read(job, batch.clone());
            first_bad = first_bad.or(ranges.check(job).map(|at| batch.start + at));
            if short > 0 {
                // SAFETY: some are short only if the processor can race. They have been checked, and all stores of this pass are such.
                let has_long = unsafe { move_racing(job, &ranges, short) };
                if !has_long {
                    continue;
                }
                ranges.empty_up_to(short);
            }
            for (&position, &length) in ranges.positions().iter().zip(ranges.lengths()) {
                items += length;
                low = low.min(position as i64);
                high = high.max((position + length) as i64);
            }
        }
        Block { ranges: indices, reach: low.min(high) as u64..high as u64, items, first_bad }
    })
}

fn batches(indices: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    indices.clone().step_by(BATCH).map(move |start| start..indices.end.min(start + BATCH))
}

/// They are not empty, and between them hold every position.
fn spans(blocks: &[Block], bytes: u64, capacity: u64) -> Vec<Range<u64>> {
    let reaches = || blocks.iter().map(|block| &block.reach).filter(|reach| !reach.is_empty());
    let high = reaches().map(|reach| reach.end).max().unwrap_or(0).min(capacity);
    let low = reaches().map(|reach| reach.start).min().unwrap_or(0).min(high);
    let cost =
        bytes.saturating_add(RANGE_COST * blocks.last().map_or(0, |it| it.ranges.end as u64));
    let threads = threads::at_most((cost / BYTES_PER_THREAD) as usize) as u64;

    // How many blocks reach into a span, however short it is.
    let depth = reaches().map(|reach| (reach.end - reach.start) as f64).sum::<f64>()
        / (high - low).max(1) as f64;
    let cost_of_a_span =
        depth * (blocks.first().map_or(0, |it| it.ranges.len()) as u64 * RANGE_COST) as f64;
    let affordable = (cost as f64 / 8.0 / cost_of_a_span) as u64 / threads;
    let count = if threads == 1 { 1 } else { threads * affordable.clamp(1, SPANS_PER_THREAD) };

    let inner = (1..count)
        .map(|k| low + (u128::from(high - low) * u128::from(k) / u128::from(count)) as u64);
    // A block that lies within one span is gone through once, and needs no clipping.
    let snap = |end: u64| {
        let nearest = reaches().map(|reach| reach.start).min_by_key(|start| start.abs_diff(end));
        nearest.filter(|start| start.abs_diff(end) < (high - low) / count / 2).unwrap_or(end)
    };
    let mut ends: Vec<_> = [0].into_iter().chain(inner.map(snap)).chain([u64::MAX]).collect();
    ends.sort_unstable();
    ends.dedup();
    ends.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

#[inline(always)]
fn copy_span(job: &Job, blocks: &[Block], span: &Range<u64>, short: u64, streams: bool) {
    let mut ranges = Ranges::default();
    for block in blocks {
        let offsets = job.offsets().filter(|_| span.contains(&block.reach.start.min(u64::MAX - 1)));
        if offsets.is_none() && (block.reach.end <= span.start || block.reach.start >= span.end) {
            continue;
        }
        let (mut position, end) = (block.reach.start, span.end.min(job.capacity()));
        let is_plain =
            span.start <= position && block.reach.end <= end && block.first_bad.is_none();
        for batch in batches(block.ranges.clone()) {
            ranges.read(job, batch.clone());
            // Even those that passed the survey: in another language, a thread may have changed them since.
            ranges.check(job);
            ranges.empty_up_to(short);
            if !matches!(job.placement, Placement::Starts(_)) {
                position = ranges.pack(position, job.capacity());
            }
            // SAFETY: a block's offsets are written only for the span in which it starts.
            offsets.inspect(|offsets| unsafe { offsets.write(batch.start, ranges.positions()) });
            // That also drops the empty ranges, of which a sparse block has many.
            if !is_plain || short > 0 || block.items < block.ranges.len() as u64 {
                ranges.clip(job, span);
            }
            // SAFETY: the ranges have been checked, and lie in the span, which is this thread's alone.
            unsafe { move_all(job, &ranges, streams) };
        }
    }
}
