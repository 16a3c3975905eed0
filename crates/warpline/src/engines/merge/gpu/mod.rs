//! Merges on a GPU. A merge sort is a kernel that sorts tiles, and then a merge for each doubling of the runs.

mod tile;

use std::ptr;

use tile::{Tile, Workload};

use super::job::{self, Job};
use crate::{
    Element, Operator, Result,
    access::{Call, Fusion, IntegerArray, Integers, Length, Payload, Sorting, Strided, offsets},
    gpu::{Config, Constant, Entry, Gpu, Grid, Program, Traced, device_struct, variant},
    types::Order,
};

device_struct! {
    /// Keys that are null are not wanted.
    #[derive(Clone, Copy, Default)]
    struct Arrays {
        keys: *mut u8 as "Key*",
        values: *mut u8 as "WordOf<kWordBytes>*",
    }

    #[derive(Clone, Copy, Default)]
    struct Side {
        arrays: Arrays,
        length: Length,
        offsets: Integers,
    }

    /// Where a tile starts.
    struct Split {
        segment: u64,
        in_a: u64,
    }

    #[derive(Clone, Copy, Default)]
    struct Arguments {
        a: Side,
        /// A sort has none.
        b: Side,
        to: Arrays,
        rows: Length,
        has_bad_offsets: *mut u32,
        splits: *mut Split,
        /// Of a sort: the length of the runs that are made first, or merged now.
        run: u64,
        /// For each tile, whether both of its buffers hold the same.
        are_same: *mut u8,
    }
}

const MERGE: Program<Arguments, 2> =
    Program::new("engines/merge/gpu/merge.cuh", [c"find_splits", c"merge_tiles"]);
const SORT: Program<Arguments, 1> = Program::new("engines/merge/gpu/sort.cuh", [c"sort_tiles"]);

/// What `path.cuh` makes `less` of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Numbers(Order),
    Operator(Traced),
}

impl Comparison {
    pub fn by<T: Element, F: Operator<(T, T), Output = bool>>() -> Self {
        Self::Operator(Traced::new::<(T, F, Self)>(|config| {
            config.line("#define BY_OPERATOR");
            config.alias::<T>("Key");
            config.binary("less", |a, b| F::default().apply((a, b)));
        }))
    }
}

impl Constant for Comparison {
    fn define(&self, name: &str, config: &mut Config) {
        match self {
            Self::Numbers(order) => order.define(name, config),
            Self::Operator(traced) => traced.define(name, config),
        }
    }
}

pub fn merge(call: &Call<'_>, gpu: &Gpu, comparison: Comparison, job: &Job<'_>) -> Result<()> {
    let has_rows = job.rows.most > 1 || job.rows.is_limited();
    let has_origins = job.value_bytes > 0 || has_rows || job.sides[0].offsets.is_some();
    let workload = Workload { task: "merging", key_bytes: job.key_bytes, has_origins };
    let (tile, program) = workload.prepare(gpu, |tile| {
        let variant = variant! {
            common: tile.variant(comparison, job.value_bytes, job.word_bytes()), sorts: false,
            by_offsets: job.sides[0].offsets.is_some(), has_rows,
            makes_indices: job.sides[0].values.is_absent(),
        };
        Ok((tile, MERGE.load(gpu, variant)?))
    })?;
    let tiles = job.items().div_ceil(tile.length());
    let by_offsets = usize::from(job.sides[0].offsets.is_some());
    let scratch = gpu.scratch(|it| (it.zeroed(by_offsets), it.uninit(tiles)))?;
    let ((has_bad_offsets, splits), [a, b]) = (scratch.parts, job.sides.map(Side::of));
    let to = Arrays { keys: job.output.first, values: job.moved.first };
    let arguments =
        Arguments { a, b, to, rows: job.rows, has_bad_offsets, splits, ..Arguments::default() };
    // SAFETY: the job has been checked, and the scratch was laid out for it.
    unsafe {
        job.sides.iter().try_for_each(|side| check_offsets(call, gpu, side, has_bad_offsets))?;
        tile.merge(gpu, &program, tiles, &arguments)
    }
}

pub fn sort(
    call: &Call<'_>,
    gpu: &Gpu,
    (comparison, key_bytes): (Comparison, usize),
    job: &Sorting<'_>,
) -> Result<()> {
    let (by_offsets, has_rows) =
        (job.offsets.is_some(), job.rows.most > 1 || job.rows.is_limited());
    let has_origins = job.payload.is_some() || has_rows || by_offsets;
    let (items, length) = (job.items(), job.length.most);
    let values = |side: fn(Payload) -> Strided| job.payload.map(side).unwrap_or_default();
    let (value_bytes, word_bytes) =
        job.payload.map_or((0, 1), |it| (it.item_bytes, it.word_bytes()));
    let variant = |tile: Tile, makes_indices: bool| {
        variant! {
            common: tile.variant(comparison, value_bytes, word_bytes), sorts: true,
            by_offsets, has_rows, makes_indices,
        }
    };
    let (fusion, side) = (
        Fusion::itemwise(job.streams()),
        job::Side {
            keys: job.keys,
            values: values(|it| it.input),
            length: job.length,
            offsets: job.offsets,
        },
    );
    let workload = Workload { task: "sorting", key_bytes, has_origins };
    let ([first_tile, tile], run, passes, sort, merge) = workload.prepare(gpu, |tile| {
        let tile =
            if has_rows || by_offsets { tile } else { tile.for_one_line(gpu.card(), length) };
        let first_tile = tile.for_first_runs(gpu.card(), length);
        // Rows that fit a tile need no merge, so none straddles two.
        let (run, passes) = match first_tile.length() {
            most if length <= most => (most - most % length.max(1), 0),
            most => (most, items.div_ceil(most).next_power_of_two().ilog2() as usize),
        };
        let sort =
            SORT.load(gpu, (variant(first_tile, side.values.is_absent()), fusion.forms()))?;
        let merge = (passes > 0).then(|| MERGE.load(gpu, variant(tile, false))).transpose()?;
        Ok(([first_tile, tile], run, passes, sort, merge))
    })?;

    let (merged, output) = (items * passes.min(1), job.output.first);
    let tiles = merged.div_ceil(tile.length());
    let scratch = gpu.scratch(|it| {
        let (has_bad_offsets, are_same, splits) =
            (it.zeroed(by_offsets.into()), it.zeroed(tiles), it.uninit(tiles));
        let spare =
            Arrays { keys: it.uninit(merged * key_bytes), values: it.uninit(merged * value_bytes) };
        let keys =
            if output.is_null() && passes > 1 { it.uninit(merged * key_bytes) } else { output };
        (Arguments { has_bad_offsets, are_same, splits, ..Arguments::default() }, spare, keys)
    })?;
    let (arguments, spare, keys) = scratch.parts;
    let last = Arrays { keys: output, values: values(|it| it.output).first };
    let target =
        |left: usize| if left == 0 { last } else { [Arrays { keys, ..last }, spare][left % 2] };
    let mut arguments = Arguments {
        a: Side::of(side),
        to: target(passes),
        rows: job.rows,
        run: run as u64,
        ..arguments
    };
    // SAFETY: the job has been checked, and the scratch was laid out for it.
    unsafe {
        check_offsets(call, gpu, &side, arguments.has_bad_offsets)?;
        sort[0].launch(
            first_tile.grid(items.div_ceil(run).max(1)),
            &arguments,
            &[fusion.leaves()],
        )?;
        let Some(merge) = merge else { return Ok(()) };
        (0..passes).rev().try_for_each(|left| {
            (arguments.a.arrays, arguments.to) = (arguments.to, target(left));
            tile.merge(gpu, &merge, tiles, &arguments).map(|()| arguments.run *= 2)
        })
    }
}

/// Any offsets must have passed the host's checks, and then the word must be cleared.
unsafe fn check_offsets(
    call: &Call<'_>,
    gpu: &Gpu,
    side: &job::Side<'_>,
    is_bad: *mut u32,
) -> Result<()> {
    let Some(offsets) = side.offsets else { return Ok(()) };
    // SAFETY: the contract is the same.
    unsafe { offsets::check_on_gpu(call, gpu, offsets, side.length, ptr::null_mut(), is_bad) }
}

impl Side {
    fn of(job::Side { keys, values, length, offsets }: job::Side<'_>) -> Self {
        let offsets = offsets.map(IntegerArray::for_kernel).unwrap_or_default();
        Self { arrays: Arrays { keys: keys.first, values: values.first }, length, offsets }
    }
}

impl Tile {
    /// The arguments must be checked, and have room for so many tiles.
    unsafe fn merge(
        self,
        gpu: &Gpu,
        [find_splits, merge]: &[Entry<Arguments>; 2],
        tiles: usize,
        arguments: &Arguments,
    ) -> Result<()> {
        if tiles == 0 {
            return Ok(());
        }
        // SAFETY: the caller vouches for them.
        unsafe {
            find_splits.launch(
                Grid::at_least(tiles.div_ceil(self.threads), self.threads).early(gpu),
                arguments,
                &[],
            )?;
            merge.launch(self.grid(tiles).early(gpu), arguments, &[])
        }
    }
}
