//! Scans: finds the windows of `access/segments.cuh`, and launches `scan.cuh` on them.

use crate::{
    Error, Result,
    access::{Fusion, SegmentTable, SlotWindow},
    engines::{
        scan::{Job, gpu::Types},
        segmented::{Work, lines::Slots},
        single_pass::Sizes,
    },
    gpu::{Card, Gpu, Grid, Program, Variant, device_struct, round_down, variant},
};

const SEARCH_THREADS: usize = 128;
/// For the nodes of a tile's slots, and as much again for those that it looks back at.
const NODE_BYTES: usize = 32 << 10;

crate::knobs! {
    struct Knobs for "scan of independent runs of columns" {
        threads: usize = [128, 256, 512],
        /// Of a thread's items of a slot, at most.
        group_bytes: usize = [16, 32, 64, 128],
        /// The slots that a thread has in flight.
        depth: usize = [1, 2, 4],
        /// Of the columns that a tile spans.
        span_bytes: usize = [128, 256, 512],
        /// A bound on the registers.
        threads_per_processor: usize = [512, 768, 1024, 1536],
    }
}

const DEFAULTS: Knobs =
    Knobs { threads: 256, group_bytes: 64, depth: 2, span_bytes: 256, threads_per_processor: 768 };

device_struct! {
    #[derive(Clone, Copy)]
    struct Windows {
        segments: SegmentTable,
        /// It has one more after the last.
        windows: *mut SlotWindow,
        ticket: *mut u64,
        /// So many words for each whole piece that a line has room for.
        nodes: *mut u64,
        piece_words: usize,
        group_bits: u32,
        window_bits: u32,
    }

    #[derive(Clone, Copy)]
    struct Arguments {
        windows: Windows,
        lines: usize,
        length: usize,
        inner: usize,
        job: Job,
    }
}

const SEARCH: Program<Windows, 1> =
    Program::new("engines/segmented/columns/windows.cuh", [c"find_windows"]);
const PROGRAM: Program<Arguments, 1> =
    Program::new("engines/segmented/columns/scan.cuh", [c"scan_runs"]);

pub fn run(gpu: &Gpu, types: &Types, (job, lines, segments): Work<'_>) -> Result<()> {
    let (card, sizes) = (gpu.card(), types.sizes);
    let name = |value| format!("{value}-byte values");
    let (program, plan) = gpu.prepare_tuned((sizes.value, name), DEFAULTS, |mut knobs| {
        // Each place of a lazy column has an address of its own, which takes registers.
        if job.input.is_lazy() {
            knobs.threads_per_processor = knobs.threads_per_processor.min(512);
        }
        let (variant, plan) = plan(card, knobs, sizes, (job, lines, segments))?;
        Ok((PROGRAM.load(gpu, ((types.traced, variant), plan.fusion.forms()))?, plan))
    })?;
    let search = SEARCH.load(gpu, variant! { threads: SEARCH_THREADS })?;
    let Plan { items, slots, across, tile_words, block, fusion } = plan;
    let most_windows = (lines.length / items + segments.runs()).div_ceil(slots);
    let (piece_words, pieces) = (across * tile_words, lines.length / (items * slots));
    let blocks = (most_windows * across).min(program[0].resident_blocks(gpu, block(1))?);

    let scratch = gpu.scratch(|it| {
        (it.uninit(most_windows + 1), it.uninit(1), it.uninit(pieces * piece_words))
    })?;
    let ((windows, ticket, nodes), [a, b, c]) = (scratch.parts, job.bindings.host_values());
    let (segments, group_bits, window_bits) = (segments.table, items.ilog2(), slots.ilog2());
    let windows =
        Windows { segments, windows, ticket, nodes, piece_words, group_bits, window_bits };
    let grid =
        Grid::striding(gpu, (most_windows + 1).max(pieces * piece_words / 8), SEARCH_THREADS);
    let arguments = Arguments {
        windows,
        lines: lines.count(),
        length: lines.length,
        inner: lines.inner,
        job: *job,
    };
    // SAFETY: the job and the segments have been checked, and the scratch has room for all their windows and pieces.
    unsafe {
        search[0].launch(grid.early(gpu), &windows, &[])?;
        program[0].launch(
            block(blocks).early(gpu),
            &arguments,
            &[job.init.host_value(), a, b, c, fusion.leaves()],
        )
    }
}

struct Plan<Block> {
    /// Those of a slot, and the slots of a window.
    items: usize,
    slots: usize,
    /// How many tiles share a window, and the size of the nodes that one sends.
    across: usize,
    tile_words: usize,
    /// The grid of so many blocks.
    block: Block,
    fusion: Fusion,
}

/// `scan.cuh` explains the variant.
fn plan(
    card: &Card,
    knobs: Knobs,
    sizes: Sizes,
    (job, lines, segments): Work<'_>,
) -> Result<(impl Variant + use<>, Plan<impl Fn(usize) -> Grid + use<>>)> {
    // A run's last slot is half empty on average, so short runs get short ones.
    let fitting = segments.mean_length().map_or(usize::MAX, |it| it.max(2));
    let reader @ Slots { columns, items, node, .. } =
        Slots::new(sizes, (job, lines), fitting, knobs.group_bytes);
    // Enough for the pieces of any line, in few variants.
    let levels = (usize::BITS - (lines.length / items).leading_zeros())
        .clamp(1, 32)
        .next_multiple_of(8) as usize;

    let threads = knobs.threads.min(round_down(NODE_BYTES / 2 / node)).max(card.warp_size);
    let depth = knobs.depth.min(round_down(NODE_BYTES / 2 / (threads * node)));
    let units = lines.count() / columns;
    let span = knobs.span_bytes / (columns * job.input.stored_bytes(sizes.input));
    let team = round_down(span.min(NODE_BYTES / 2 / levels / node).min(threads / 4))
        .min(units.next_power_of_two());
    let slots = threads / team * depth;

    // At least `sizeof(Shared)`, which the kernel asserts.
    let shared_bytes = (2 * slots + levels) * team * node + 20 * slots + 128;
    let fits = shared_bytes <= card.shared_bytes_per_block;
    Error::unless_fits(fits, "a tile needs more shared memory than a block has")?;
    let variant = variant! {
        reader: reader.variant(), threads, team, depth, levels, shared_bytes,
        group_bits: items.ilog2() as usize, window_bits: slots.ilog2() as usize,
        blocks_per_sm: (knobs.threads_per_processor / knobs.threads).max(1),
    };
    let fusion = reader.fusion(job);
    let block =
        move |blocks| Grid::new(blocks as u32, threads as u32).shared_bytes(shared_bytes as u32);
    // Each 32 bits of a node share a word with a tag.
    let (across, tile_words) = (units.div_ceil(team), team * node.div_ceil(4));
    Ok((variant, Plan { items, slots, across, tile_words, block, fusion }))
}
