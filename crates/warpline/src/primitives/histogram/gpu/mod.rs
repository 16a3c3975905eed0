//! Histograms on a GPU: lays out the channels' tables, and launches.

mod buckets;
mod find_bins;
mod shape;

use std::{array, sync::Arc};

pub(super) use self::find_bins::find_bins;
use self::{
    buckets::Buckets,
    shape::{Knobs, Problem},
};
use super::{
    bin_map::{BinMap, Method},
    job::{Job, MOST_CHANNELS},
    key::Key,
};
use crate::{
    Device, Result,
    access::{Array, Length, Strided},
    gpu::{Gpu, Grid, Program, device_struct, variant},
    types::Kind,
};

/// The tables of a few thousand bins then fit in shared memory.
pub(super) const CELLS_PER_BIN: u32 = 4;

device_struct! {
    #[derive(Clone, Copy, Default)]
    struct Tables<K> {
        thresholds: *const K,
        cells: *const u32,
    }

    #[derive(Clone, Copy, Default)]
    struct Channel<K> {
        map: BinMap<K>,
        tables: Tables<K>,
        counts: *mut u8 as "Count*",
        /// The tables' lengths, or zero where an earlier channel brings the same ones to shared memory.
        threshold_count: u32,
        cell_count: u32,
        /// In words of shared memory.
        thresholds_at: u32,
        cells_at: u32,
        counters_at: u32,
        first_bucket: u32,
    }

    #[derive(Clone, Copy)]
    struct Arguments<K> {
        channels: [Channel<K>; MOST_CHANNELS],
        samples: Strided,
        /// A limit overrides the sizes below.
        length: Length,
        rows: usize,
        /// In samples, which spares the kernel a division in its loop.
        row_stride: usize,
        /// In pixels.
        row_length: usize,
        /// Every row has so many whole units, after the few pixels that align them.
        row_units: usize,
        /// Every thread of the grid takes so many units, and so many threads one more.
        units_each: u32,
        units_over: u32,
        counter_words: u32,
        copies: u32,
        buckets: Buckets,
    }

    /// Counts that are to be cleared.
    #[derive(Clone, Copy, Default)]
    struct Stale {
        counts: [*mut u8; MOST_CHANNELS] as "ArrayOf<Count*, 4>",
        lengths: [usize; MOST_CHANNELS],
    }
}

const CLEAR: Program<Stale, 1> = Program::new("primitives/histogram/gpu/clear.cuh", [c"clear"]);

/// `sample` is the name of the samples' type.
pub(super) fn histogram<K: Key>(
    device: &Device,
    gpu: &Gpu,
    sample: &'static str,
    job: &Job<'_, K>,
) -> Result<()> {
    let plan_of = |channel: usize| job.targets.get(channel).map(|target| &target.prepared.plan);
    let methods =
        array::from_fn(|channel| plan_of(channel).map_or(Method::Nothing, |it| it.method));
    if job.rows.items() == 0 || methods == [Method::Nothing; _] {
        // SAFETY: the job borrows the counts exclusively.
        let clear = |it: &Array| unsafe { gpu.zero(it.items.first, it.count * job.count_bytes) };
        return job.stale.iter().try_for_each(clear);
    }
    let (mut channels, table_words) = channels(device, job)?;
    let (raw, sample_bytes) = (job.sample_bytes == 1, job.sample_bytes);
    let bins = array::from_fn(|at| match methods[at] {
        Method::Nothing => 0,
        _ => channels[at].map.top as usize + 1,
    });
    // The gaps spread the counters over the banks.
    let slots = bins.map(|bins| match bins {
        0 => 0,
        _ if raw => 256,
        _ => bins + bins / 32 + 1,
    });
    let problem = Problem { methods, bins, slots, raw, table_words };
    let has_many_bins = 4 * slots.iter().sum::<usize>() > gpu.card().shared_bytes_per_block;
    let kind = if sample.contains('f') { "floats" } else { "integers" };
    let workload = (sample_bytes, kind, if has_many_bins { "many" } else { "few" });
    let name = |(bytes, kind, bins)| format!("{bytes}-byte {kind}, {bins} bins");

    let count = if job.count_bytes == 8 { Kind::U64 } else { Kind::U32 };
    let program =
        Program::new("primitives/histogram/gpu/kernel.cuh", [c"histogram", c"count_buckets"]);
    let (shape, program) = gpu.prepare_tuned((workload, name), Knobs::DEFAULT, |knobs| {
        let (variant, shape) = shape::plan(gpu.card(), knobs, job, &problem);
        let variant = variant! { sample, key: K::NAME, count, variant };
        let program = program.load(gpu, (variant, shape.fusion.forms()))?;
        Ok((shape, program))
    })?;
    let counter_words = shape.counter_words as u32;
    for (at, channel) in channels.iter_mut().enumerate() {
        channel.counters_at = (slots[..at].iter().sum::<usize>() * shape.copies) as u32;
        channel.first_bucket = shape.buckets.counts[..at].iter().sum::<usize>() as u32;
        channel.thresholds_at += counter_words;
        channel.cells_at += counter_words;
    }
    let (buckets, lists) = shape.buckets.lay_out(gpu, &shape)?;
    let units = job.rows.count() * shape.row_units;
    let arguments = Arguments {
        channels,
        samples: job.samples,
        length: job.length,
        rows: job.rows.count(),
        row_stride: (job.samples.stride / job.samples.inc) as usize,
        row_length: job.rows.length,
        row_units: shape.row_units,
        units_each: (units / shape.threads) as u32,
        units_over: (units % shape.threads) as u32,
        counter_words,
        copies: shape.copies as u32,
        buckets,
    };
    let grid = if job.stale.is_empty() {
        shape.grid
    } else {
        clear(gpu, count, job.stale).map(|()| shape.grid.early(gpu))?
    };
    // SAFETY: the job has been checked, and the shape was planned for it.
    unsafe {
        program[0].launch(grid, &arguments, &[shape.fusion.leaves()])?;
        lists.map_or(Ok(()), |_lists| {
            program[1].launch(shape.buckets.grid().early(gpu), &arguments, &[])
        })
    }
}

fn clear(gpu: &Gpu, count: Kind, buffers: &[Array<'_>]) -> Result<()> {
    let mut stale = Stale::default();
    for (at, buffer) in buffers.iter().enumerate() {
        (stale.counts[at], stale.lengths[at]) = (buffer.items.first, buffer.count);
    }
    let longest = stale.lengths.into_iter().fold(0, usize::max);
    let grid = Grid::new(longest.div_ceil(1024).min(4 * gpu.card().processors) as u32, 256);
    // SAFETY: the job borrows the counts exclusively.
    unsafe { CLEAR.load(gpu, variant! { count })?[0].launch(grid, &stale, &[]) }
}

/// With the size of their tables, whose places count from the end of the counters.
fn channels<K: Key>(
    device: &Device,
    job: &Job<'_, K>,
) -> Result<([Channel<K>; MOST_CHANNELS], usize)> {
    let (mut channels, mut words) = ([Channel::default(); MOST_CHANNELS], 0);
    for (at, target) in job.targets.iter().enumerate() {
        let (prepared, counts) = (&target.prepared, target.counts.first);
        let twin = job.targets[..at].iter().position(|it| Arc::ptr_eq(&it.prepared, prepared));
        channels[at] = match twin {
            Some(twin) => Channel { counts, threshold_count: 0, cell_count: 0, ..channels[twin] },
            None if prepared.plan.thresholds.is_empty() => {
                Channel { map: prepared.plan.map, counts, ..Channel::default() }
            }
            None => {
                // The bins keep the tables, and a buffer's free follows the work that uses it.
                let tables = prepared.tables(device)?;
                let thresholds_at = words;
                let cells_at = words + size_of_val(&prepared.plan.thresholds[..]) / 4;
                words = (cells_at + tables.cells.len()).next_multiple_of(2);
                Channel {
                    map: prepared.plan.map,
                    tables: Tables {
                        thresholds: tables.thresholds.as_ptr(),
                        cells: tables.cells.as_ptr(),
                    },
                    counts,
                    threshold_count: tables.thresholds.len() as u32,
                    cell_count: tables.cells.len() as u32,
                    thresholds_at: thresholds_at as u32,
                    cells_at: cells_at as u32,
                    ..Channel::default()
                }
            }
        };
    }
    Ok((channels, words))
}
