//! Sort on the CPU: brings a job to the few types that `radix.rs` knows, and shares out its segments.

mod arrays;
mod entries;
mod few;
mod merge;
mod part;
mod plain;
mod radix;
mod shortcuts;
mod ties;
mod trend;

use std::ptr;

use arrays::{ANY_SIZE, Arrays};
use part::Part;
use radix::Radix;

use super::job::Job;
use crate::{
    Result,
    access::{Payload, Strided},
    cpu::{parallel_for, try_with_capacity},
    types::{Bits, with_bits},
};

/// What sorting an item costs, in bytes of a stream.
const ITEM_COST: usize = 64;
/// Segments of up to this mean length are not worth a look at their order.
const SHORT: usize = 128;

/// Generic, so that a program compiles the sorts of only the widths that it uses.
pub fn sort<Key>(job: &Job<'_>) -> Result<()> {
    let nothing = Strided::dense(ptr::dangling::<u8>(), 0);
    let none = Payload { input: nothing, output: nothing, item_bytes: 0 };
    let values = job.payload.unwrap_or(none);
    with_bits!(const { size_of::<Key>() }, K => match values.item_bytes {
        0 => sort_segments::<K, 0>(job, values),
        4 => sort_segments::<K, 4>(job, values),
        8 => sort_segments::<K, 8>(job, values),
        _ => sort_segments::<K, ANY_SIZE>(job, values),
    })
}

fn sort_segments<K: Bits, const V: usize>(job: &Job<'_>, values: Payload) -> Result<()> {
    let mut unwanted =
        try_with_capacity::<K>(if job.output.first.is_null() { job.items() } else { 0 })?;
    let keys =
        if job.output.first.is_null() { unwanted.as_mut_ptr() } else { job.output.first.cast() };
    // In place of a lazy array stands an address that is no other's.
    let first = |items: Strided| {
        if items.is_lazy() {
            ptr::without_provenance(usize::MAX / 2)
        } else {
            items.first.cast_const()
        }
    };
    let from = Arrays::<K, V>::new(first(job.keys).cast(), first(values.input), values.item_bytes);
    let streams = job.streams();
    let all = Part {
        from,
        lazy: streams.any_is_lazy().then_some((&streams, 0)),
        to: Arrays::new(keys, values.output.first, values.item_bytes),
        count: job.items(),
        order: &job.order,
        mask: job.mask(),
        is_plain: job.is_plain(),
    };
    let (order, count) = (job.order, job.segment_count());
    // SAFETY: each segment lies within all the arrays, and no other overlaps it.
    parallel_for(count, ITEM_COST * all.count.div_ceil(count.max(1)), &|segments| unsafe {
        let start = job.segment(segments.start).start;
        let length = job.segment(segments.end - 1).end.saturating_sub(start);
        let ends = &mut segments.clone().map(|at| job.segment(at).end.saturating_sub(start));
        if length <= SHORT * segments.len()
            && all.lazy.is_none()
            && all.slice(start..start + length).sort_segments(ends)
        {
            return;
        }
        for segment in segments.map(|at| job.segment(at)) {
            let mut part = all.slice(segment.clone());
            part.from = part.from.numbered_from(segment.start - job.index_origin(&segment));
            match order.is_a_flip() {
                true => Radix(move |key| order.flipped(key)).sort(part),
                false => Radix(move |key| order.rank(key)).sort(part),
            }
        }
    });
    Ok(())
}
