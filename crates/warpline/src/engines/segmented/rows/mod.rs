//! The runs of rows on a GPU: gives each warp a window, and launches `reduce.cuh` or `scan.cuh`.

use super::{Work, lines::Slots};
use crate::{
    Result,
    access::{Lines, SegmentTable, SlotWindow},
    engines::scan::{Job, gpu::Types},
    gpu::{Gpu, Grid, Program, device_struct, variant},
};

/// Of a lane's results, which pass through shared memory.
const MOST_STAGED_BYTES: usize = 128;

crate::knobs! {
    struct Knobs for "independent runs of rows" {
        threads: usize = [64, 128],
        /// Of the items of a slot.
        slot_bytes: usize = [16, 32, 64],
        /// How many threads an SM should hold, which limits their registers.
        resident_threads: usize = [512, 768, 1024, 1280, 1536],
        /// The runs are cut until each SM has up to so many windows.
        windows_per_processor: usize = [32, 64, 128, 256],
    }
}

const DEFAULTS: Knobs =
    Knobs { threads: 128, slot_bytes: 64, resident_threads: 1024, windows_per_processor: 128 };

device_struct! {
    #[derive(Clone, Copy)]
    struct Arguments {
        segments: SegmentTable,
        lines: usize,
        length: usize,
        inner: usize,
        /// The most that a line has. Each leaves where it starts, and may have a node.
        windows: usize,
        starts: *mut SlotWindow,
        nodes: *mut u8,
        /// If not, the kernels for whole pieces are left out.
        has_long_runs: bool,
        job: Job,
    }
}

const REDUCE: Program<Arguments, 2> =
    Program::new("engines/segmented/rows/reduce.cuh", [c"reduce_windows", c"finish_long_runs"]);
const SCAN: Program<Arguments, 3> = Program::new(
    "engines/segmented/rows/scan.cuh",
    [c"reduce_pieces", c"scan_pieces", c"scan_windows"],
);

pub fn reduce(gpu: &Gpu, types: &Types, work: Work<'_>) -> Result<()> {
    run(gpu, types, work, (&REDUCE, 0), false)
}

pub fn scan(gpu: &Gpu, types: &Types, work: Work<'_>) -> Result<()> {
    run(gpu, types, work, (&SCAN, 2), true)
}

/// The `main` kernel visits all runs, and the others only long ones.
fn run<const N: usize>(
    gpu: &Gpu,
    types: &Types,
    (job, lines, segments): Work<'_>,
    (program, main): (&Program<Arguments, N>, usize),
    scans: bool,
) -> Result<()> {
    let (card, sizes) = (gpu.card(), types.sizes);
    let name = |(scans, input, value)| {
        format!("{} of {input} bytes into {value}", if scans { "scans" } else { "reductions" })
    };
    let staged_bytes = if scans { sizes.output } else { 0 };
    // Runs that are shorter than a slot should still fill a strip.
    let fitting = segments.mean_length().map_or(usize::MAX, |it| it.max(1).saturating_mul(4));
    let fitting = fitting.min(MOST_STAGED_BYTES / staged_bytes.max(1));
    let (program, knobs, slots, fusion, shared_bytes) =
        gpu.prepare_tuned(((scans, sizes.input, sizes.value), name), DEFAULTS, |knobs| {
            let slots = Slots::new(sizes, (job, lines), fitting, knobs.slot_bytes).along_rows(job);
            let (fusion, shared_bytes) =
                (slots.fusion(job), knobs.threads * slots.items / 32 * 33 * staged_bytes);
            let variant = variant! {
                traced: types.traced, slots: slots.variant(), threads: knobs.threads, shared_bytes,
                blocks_per_sm: knobs.resident_threads / knobs.threads,
            };
            Ok((program.load(gpu, (variant, fusion.forms()))?, knobs, slots, fusion, shared_bytes))
        })?;

    let (Lines { length, inner, .. }, count) = (lines, lines.count());
    // If the runs are enough to fill the card, a piece should hold the usual one.
    let (runs, most) = (segments.runs() * count, card.processors * knobs.windows_per_processor);
    let most = if 4 * runs < most { most } else { most.min(runs / 3 * 2) };
    let windows =
        (length / slots.items + segments.runs()).div_ceil(card.warp_size).min(most.div_ceil(count));
    let scratch =
        gpu.scratch(|it| (it.uninit(count * windows), it.uninit(count * windows * slots.node)))?;
    let ((starts, nodes), has_long_runs) = (scratch.parts, length >= slots.items * card.warp_size);
    let arguments = Arguments {
        segments: segments.table,
        lines: count,
        length,
        inner,
        windows,
        starts,
        nodes,
        has_long_runs,
        job: *job,
    };
    let grid =
        Grid::at_least((count * windows * card.warp_size).div_ceil(knobs.threads), knobs.threads)
            .early(gpu);
    let [a, b, c] = job.bindings.host_values();
    (0..N).filter(|&kernel| has_long_runs || kernel == main).try_for_each(|kernel| {
        let grid = grid.shared_bytes(if kernel == main { shared_bytes as u32 } else { 0 });
        // SAFETY: the job and the segments have been checked, and the scratch has room for every window.
        unsafe {
            program[kernel].launch(
                grid,
                &arguments,
                &[job.init.host_value(), a, b, c, fusion.leaves()],
            )
        }
    })
}
