//! Reductions: a launch of `reduce.cuh` for each level that a run may reach.

use crate::{
    Result,
    access::{Lines, SegmentTable, SlotWindow, VECTOR_BYTES},
    engines::{
        scan::{Job, gpu::Types},
        segmented::{Work, lines::Slots},
    },
    gpu::{DeviceType, Gpu, Grid, Program, Traced, device_struct, round_down, variant},
};

/// A node stands for so many of the level below.
const FAN: usize = 64;
/// With fewer, the nodes would be a large share of the data.
const FEWEST_PLACES: usize = 32;
const MOST_DEPTH: usize = 16;

crate::knobs! {
    struct Knobs for "reduce of independent runs of columns" {
        threads: usize = [64, 128, 256],
        /// What a thread reads before it uses any of it.
        bytes_in_flight: usize = [32, 64, 128, 256],
        /// What it reads of a long run.
        piece_bytes: usize = [256, 512, 1024, 2048],
        /// How many threads an SM should hold, which limits their registers.
        resident_threads: usize = [512, 768, 1024, 1536],
        /// They stride through the work.
        threads_per_processor: usize = [2048, 8192, 32768],
    }
}

const DEFAULTS: Knobs = Knobs {
    threads: 128,
    bytes_in_flight: 64,
    piece_bytes: 512,
    resident_threads: 768,
    threads_per_processor: 8192,
};

device_struct! {
    #[derive(Clone, Copy)]
    struct Arguments {
        segments: SegmentTable,
        lines: usize,
        length: usize,
        inner: usize,
        /// Those of each level in turn, and how many levels have been made.
        nodes: *mut u8,
        levels: u32,
        threads_per_line: usize,
        job: Job,
    }
}

const PROGRAM: Program<Arguments, 3> = Program::new(
    "engines/segmented/columns/reduce.cuh",
    [c"reduce_pieces", c"reduce_nodes", c"reduce_runs"],
);

pub fn run(gpu: &Gpu, types: &Types, (job, lines, segments): Work<'_>) -> Result<()> {
    let name = |(input, value)| format!("{input} bytes into {value}");
    let workload = (types.sizes.input, types.sizes.value);
    let (program, fusion, knobs, slots, piece) = gpu.prepare_tuned((workload, name), DEFAULTS, |mut knobs| {
        let slots = Slots::new(types.sizes, (job, lines), 1, 0);
        // A thread keeps a node for each level, and wide ones would spill.
        if slots.node > VECTOR_BYTES {
            knobs.resident_threads = knobs.resident_threads.min(512);
        }
        let (fusion, piece) = (slots.fusion(job), round_down(knobs.piece_bytes / slots.loaded).max(FEWEST_PLACES));
        let depth = |bytes| round_down(knobs.bytes_in_flight / bytes).min(MOST_DEPTH);
        let variant = variant! {
            traced: types.traced, window: Traced::new::<SlotWindow>(|config| _ = SlotWindow::declare(config)),
            slots: slots.variant(), threads: knobs.threads, blocks_per_sm: knobs.resident_threads / knobs.threads,
            depth: depth(slots.loaded.max(slots.node / 2)).min(piece), node_depth: depth(slots.node),
            piece_bits: piece.ilog2() as usize, fan_bits: FAN.ilog2() as usize,
            sharing: 1usize << ((lines.inner / slots.columns) | gpu.card().warp_size).trailing_zeros(),
        };
        Ok((PROGRAM.load(gpu, (variant, fusion.forms()))?, fusion, knobs, slots, piece))
    })?;

    let Lines { length, inner, .. } = lines;
    let levels = std::iter::successors(Some(length / piece), |nodes| Some(nodes / FAN))
        .take_while(|&it| it > 0);
    let (units, [a, b, c]) = (lines.count() / slots.columns, job.bindings.host_values());
    let scratch =
        gpu.scratch(|it| it.uninit(levels.clone().sum::<usize>() * units * slots.node))?;
    let mut arguments = Arguments {
        segments: segments.table,
        lines: lines.count(),
        length,
        inner,
        nodes: scratch.parts,
        levels: 0,
        threads_per_line: 0,
        job: *job,
    };
    let most_per_line = (gpu.card().processors * knobs.threads_per_processor).div_ceil(units);
    let mut launch = |kernel: usize, count: usize| {
        arguments.threads_per_line = count.min(most_per_line);
        let grid = Grid::at_least(
            (arguments.threads_per_line * units).div_ceil(knobs.threads),
            knobs.threads,
        );
        let grid = if arguments.levels > 0 { grid.early(gpu) } else { grid };
        // SAFETY: the job and the segments have been checked, and the scratch has room for every level.
        unsafe {
            program[kernel].launch(
                grid,
                &arguments,
                &[job.init.host_value(), a, b, c, fusion.leaves()],
            )
        }
        .map(|()| arguments.levels += 1)
    };
    levels.enumerate().try_for_each(|(level, count)| launch(level.min(1), count))?;
    launch(2, segments.runs())
}
