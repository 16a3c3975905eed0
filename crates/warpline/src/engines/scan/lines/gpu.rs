//! Lines on a GPU: cuts them into tiles, and launches `kernel.cuh`.

use crate::{
    Error, Result,
    access::{Fusion, Length, Lines},
    engines::{
        scan::{
            gpu::{self as flat, Types},
            job::Job,
        },
        single_pass::Sizes,
    },
    gpu::{Card, Gpu, Grid, Program, Variant, device_struct, round_down, variant},
};

/// From here on, a launch for each row costs less than chaining its tiles.
const LONG_ROW_BYTES: usize = 32 << 20;
/// A line has fewer than two to the power of this many tiles.
const LEVELS: usize = 32;
/// A thread has a flag for each in one word.
const MOST_ITEMS: usize = 32;
/// A unit of fewer columns is not worth passing through shared memory.
const FEWEST_COLUMNS: usize = 8;
/// For a block's nodes of one kind.
const NODE_BYTES: usize = 16 << 10;

crate::knobs! {
    struct Knobs for "scan of lines" {
        threads: usize = [64, 128, 256, 512],
        /// Of the items that one thread holds.
        thread_bytes: usize = [32, 64, 128, 256],
        /// Of the columns that one tile spans, where they are long.
        span_bytes: usize = [64, 128, 256, 512],
        /// A bound on the registers.
        threads_per_processor: usize = [512, 768, 1024, 1280, 1536],
        /// How far ahead of its own tile a block asks L2 for one, if at all.
        prefetch_kib: usize = [0, 1024, 2048, 4096, 8192],
    }
}

const DEFAULTS: Knobs = Knobs {
    threads: 256,
    thread_bytes: 128,
    span_bytes: 128,
    threads_per_processor: 768,
    prefetch_kib: 0,
};

device_struct! {
    #[derive(Clone, Copy)]
    struct Arguments {
        lines: usize,
        length: usize,
        inner: usize,
        tiles: usize,
        ticket: *mut u64,
        nodes: *mut u64,
        job: Job,
        rows: Length,
    }
}

const PROGRAM: Program<Arguments, 1> =
    Program::new("engines/scan/lines/kernel.cuh", [c"scan_lines"]);

pub fn scan(gpu: &Gpu, types: &Types, job: &Job, lines: Lines, rows: Length) -> Result<()> {
    let (sizes, Lines { length, inner, .. }) = (types.sizes, lines);
    let has_long_rows = inner == 1 && length * sizes.output >= LONG_ROW_BYTES;
    if has_long_rows && !job.reverse && !rows.is_limited() && flat::takes(gpu, job) {
        return (0..lines.outer).try_for_each(|row| flat::scan(gpu, types, &job.row(row, length)));
    }
    let fused = job.streams().loaded_bytes();
    let workload = (if inner == 1 { "rows" } else { "columns" }, sizes.value, fused);
    let name = |(lines, value, fused)| match fused {
        0 => format!("{lines} of {value}-byte values"),
        _ => format!("{lines} of {value}-byte values, {fused} bytes fused"),
    };
    let (program, plan) = gpu.prepare_tuned((workload, name), DEFAULTS, |knobs| {
        let (variant, plan) = plan(gpu.card(), knobs, sizes, job, lines)?;
        let variant = variant! { traced: types.traced, variant, limits_rows: rows.is_limited() };
        Ok((PROGRAM.load(gpu, (variant, plan.fusion.forms()))?, plan))
    })?;
    let Plan { grid, tiles, words, fusion } = plan;
    let scratch = gpu.scratch(|it| (it.zeroed(words.min(1)), it.zeroed(words)))?;
    let ((ticket, nodes), [a, b, c]) = (scratch.parts, job.bindings.host_values());
    let arguments =
        Arguments { lines: lines.count(), length, inner, tiles, ticket, nodes, job: *job, rows };
    // SAFETY: the job has been checked, and each tile has room for its nodes.
    unsafe {
        program[0].launch(grid, &arguments, &[job.init.host_value(), a, b, c, fusion.leaves()])
    }
}

struct Plan {
    grid: Grid,
    tiles: usize,
    /// Of the tiles' nodes.
    words: usize,
    fusion: Fusion,
}

/// `kernel.cuh` explains the variant.
fn plan(
    card: &Card,
    knobs: Knobs,
    sizes: Sizes,
    job: &Job,
    lines: Lines,
) -> Result<(impl Variant + use<>, Plan)> {
    let (node, along_rows) = (sizes.node, lines.inner == 1);
    let threads = knobs.threads.min(round_down(NODE_BYTES / 2 / node)).max(card.warp_size);
    let length = lines.length.next_power_of_two();
    let streams = job.streams();
    let items = round_down(knobs.thread_bytes / node.max(sizes.input).max(streams.loaded_bytes()))
        .min(length.min(MOST_ITEMS));
    let resumes = job.carry.is_present();
    let output_bytes = job.output.stored_bytes(sizes.output);
    let span = if along_rows { 1 } else { round_down(knobs.span_bytes / output_bytes) };
    let fewest_lines = span
        .min(lines.count().next_power_of_two())
        .min(round_down(NODE_BYTES / LEVELS / node))
        .min(threads / 2);
    let groups = (length / items).min(threads / fewest_lines);
    let (tile_lines, stretch) = (threads / groups, groups * items);
    let unit_items = match unit_items(sizes, job, lines).min(items) {
        _ if resumes || !streams.any_is_lazy() => 1,
        unit if along_rows || (unit >= FEWEST_COLUMNS && tile_lines >= card.warp_size) => {
            unit.min(card.warp_size)
        }
        _ => 1,
    };
    let stretches = (lines.length + if resumes { stretch - 1 } else { 0 }).div_ceil(stretch).max(1);
    // Lines that fit one stretch are many to a tile, and leave no room for all levels.
    let (chained, levels) = (resumes || stretches > 1, if length > stretch { LEVELS } else { 2 });

    // At least `sizeof(Shared)`, which the kernel asserts.
    let is_staged = if along_rows { items > unit_items } else { unit_items > 1 };
    let staged = if is_staged { threads * (items + 1) } else { 1 };
    let found = if chained { levels * tile_lines } else { 1 };
    let shared_bytes = staged * sizes.value + (threads + found) * node + 64;
    let fits = shared_bytes <= card.shared_bytes_per_block;
    Error::unless_fits(fits, "a tile needs more shared memory than a block has")?;
    // A carry takes half as many registers again.
    let resident = knobs.threads_per_processor * if resumes { 2 } else { 3 } / 3;
    // Columns that straddle cache lines are bound by memory as it is.
    let bytes = if job.input.is_lazy() { streams.loaded_bytes().max(1) } else { sizes.input };
    let spanned = tile_lines.min(lines.inner);
    let prefetches = stretches > 1 && lines.inner.is_multiple_of(spanned);
    let ahead = usize::from(prefetches) * (knobs.prefetch_kib << 10) / (threads * items * bytes);
    let variant = variant! {
        ahead, items, groups, lines: tile_lines, along_rows, chained, levels, resumes, shared_bytes,
        keyed: sizes.key.is_some(), reverses_units: job.reverse && along_rows && unit_items > 1,
        blocks_per_sm: (resident / knobs.threads).max(1),
    };
    let tiles = lines.count().div_ceil(tile_lines) * stretches;
    // Each 32 bits of a node share a word with a tag.
    let words = if chained { tiles * tile_lines * node / 4 } else { 0 };
    let grid = Grid::at_least(tiles, threads).shared_bytes(shared_bytes as u32);
    Ok((variant, Plan { grid, tiles, words, fusion: Fusion::new(streams, unit_items, 0) }))
}

/// As many as suit both arrays, if every row is whole units. The narrow arrays that are often fused
/// would otherwise take a load and a store for each item.
fn unit_items(sizes: Sizes, job: &Job, lines: Lines) -> usize {
    let suiting = job.input.unit_items(sizes.input).min(job.output.unit_items(sizes.output));
    let row = if lines.inner == 1 { lines.length } else { lines.inner };
    if job.length.is_limited() { 1 } else { 1 << (suiting | row).trailing_zeros() }
}
