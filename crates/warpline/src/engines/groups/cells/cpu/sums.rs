//! Tables of exact sums, which have a plane of cells for each digit.

use std::{
    mem,
    ops::Range,
    slice,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{Cells, Work, bytes_of, digits, write_results};
use crate::{
    Result,
    cpu::{Shared, lanes::with_avx2, memory::try_zeroed, parallel_for_with},
    engines::{
        exact_sum::{self, Limbs},
        groups::Order,
    },
    types::{Arithmetic, Host, Value},
};

/// What rounding a sum costs, in bytes of a stream.
const ROUNDING_BYTES: usize = 64;

pub fn reduce<A: Arithmetic, O: Order>(work: &Work<'_>) -> Result<()> {
    let &Work { job, indices, tables, skips_empty, .. } = work;
    let (cells, format) = (const { Cells::of::<O>() }, O::EXACT.expect("it is exact"));
    let (stride, parts) = (indices.groups + 1, size_of::<A::Value>() / cells.number_bytes());
    // Tables that share a cache line would pass it to and fro.
    let [words, flags] = [parts * cells.planes() * stride * cells.host_words() + 16, stride + 128];
    let mut room = [
        try_zeroed(tables * words)?,
        try_zeroed(if skips_empty { tables * flags / 8 + 1 } else { 0 })?,
    ];
    let (first, touched) =
        (Shared::new(room[0].as_mut_ptr()), Shared::new(room[1].as_mut_ptr().cast::<bool>()));
    // As `digits::add` gives them. Relaxed: it is read after the threads have joined.
    let used = AtomicU64::new(0);
    // SAFETY: the job is on the CPU, and the table has every group and plane.
    work.for_each_batch::<A::Input>(&|table, groups, items| unsafe {
        if skips_empty {
            let touched = touched.at(table * flags);
            groups.iter().for_each(|&group| *touched.add(group as usize) = true);
        }
        let reached = with_avx2!({
            let (items, given) = (items.as_ptr(), job.bindings.read::<A::List>());
            let value = |at| A::widen::<Host>(Value::constant(*items.add(at)), given).get();
            digits::add(
                const { Cells::of::<O>() },
                (first.at(table * words), stride),
                groups,
                value,
            )
        });
        if reached & !used.load(Relaxed) != 0 {
            used.fetch_or(reached, Relaxed);
        }
    });

    let is_used = |plane: &usize| used.load(Relaxed) & digits::bit_of(plane % cells.planes()) != 0;
    let used = Vec::from_iter((0..parts * cells.planes()).filter(is_used));
    // SAFETY: the tables have every group, and are only read now.
    unsafe {
        let is_touched = |group| (0..tables).any(|table| *touched.at(table * flags + group));
        write::<A, O, _>(work, work.cost_of_reading(8 * used.len().max(parts)), is_touched, |_| {
            |group: usize, sums: &mut [Limbs]| {
                let cells = const { Cells::of::<O>() };
                for &plane in &used {
                    let (at, size) =
                        ((plane * stride + group) * cells.host_words(), cells.host_words());
                    let own = (0..tables)
                        .map(|table| slice::from_raw_parts(first.at(table * words + at), size));
                    digits::take(
                        format,
                        plane % cells.planes(),
                        own,
                        &mut sums[plane / cells.planes()],
                    );
                }
            }
        })
    }
}

/// Rounds and writes the results. For some groups, `reader` gives what adds each in turn to its sums, at a cost of so many bytes.
#[inline(always)]
pub fn write<A: Arithmetic, O: Order, Read: FnMut(usize, &mut [Limbs])>(
    &Work { job, indices, skips_empty, .. }: &Work<'_>,
    cost: usize,
    is_touched: impl Fn(usize) -> bool + Sync,
    reader: impl Fn(&Range<usize>) -> Read + Sync,
) -> Result<()> {
    // With these known, the rounding of an ordinary sum is a few instructions.
    let format = || O::EXACT.expect("it is exact");
    let parts = || size_of::<A::Output>() / format().bytes();
    let make = || Ok(vec![Limbs::default(); parts()]);
    // SAFETY: the job is on the CPU, and each group is in one range. All zeros is a valid element.
    parallel_for_with(indices.groups, cost + ROUNDING_BYTES, &make, &|sums, groups| unsafe {
        let (mut read, is_wanted) = (reader(&groups), |group| !skips_empty || is_touched(group));
        write_results::<A::Output>(&job.output, groups, is_wanted, |group| {
            let sums = &mut sums[..parts()];
            read(group, sums);
            let mut result = mem::zeroed();
            exact_sum::round(sums, format(), job, (0, group), bytes_of(&mut result));
            result
        });
    })
}
